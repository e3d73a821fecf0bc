import { z } from "zod";
import { connectionInput } from "../platform/connections/model.ts";
import { intactText, matchesPattern, tagsInput } from "../platform/model/inputs.ts";
import { hoursInput, type Schedule, scheduleInput } from "../platform/model/schedule.ts";

export type NodeRole = "primary" | "standby";

/** What a running PostgreSQL says of itself. */
export interface NodeFacts {
  /** Shared by a primary, its standbys and its restored copies. Null if this role may not ask. */
  systemIdentifier: string | null;
  role: NodeRole;
  /** Tells one node from another, and changes with a restart. Null if the server would not say. */
  startedAt: string | null;
  /** Where a standby streams from. Null if it does not, or this role may not see. */
  upstream: { host: string; port: number } | null;
  /** How many physical standbys stream from it, with an Aurora writer's readers. Null if it would not say. */
  standbyCount: number | null;
}

/** Whether two connections reach the same running server. Null if one of them could not tell when it started. */
export function isSameInstance(a: NodeFacts | null, b: NodeFacts | null): boolean | null {
  return a?.startedAt && b?.startedAt ? a.startedAt === b.startedAt : null;
}

export interface ClusterMember {
  serverId: number;
  name: string;
  /** As last seen. Null if it has never been reached. */
  role: NodeRole | null;
  isReachable: boolean;
  /** The one node whose indexes are measured. The others give their usage. */
  isScanned: boolean;
  /** Why it may not belong here, with what to do. */
  warning: string | null;
}

/** A primary and its standbys. They share one history. */
export interface Cluster {
  id: number;
  systemIdentifier: string | null;
  members: ClusterMember[];
}

function whole(unit: string, least: number): z.ZodNumber {
  return z
    .number(`Give a number of ${unit}.`)
    .int(`Give a whole number of ${unit}.`)
    .min(least, `Allow at least ${least} ${unit}.`);
}

/** What a server may be asked to do. Null lifts a limit. */
export const budgetInput = z.strictObject({
  maxPagesPerRun: whole("pages", 1000)
    .nullable()
    .default(262_144)
    .describe("The most pages of indexes and tables that one run visits, cached or not."),
  maxMbPerSecond: z
    .number("Give a number of MB/s.")
    .min(0.1, "Allow at least 0.1 MB/s.")
    .nullable()
    .default(50)
    .describe("The average rate of reads from outside shared buffers. A megabyte is 1,048,576 bytes."),
  timeLimitSeconds: whole("seconds", 5)
    .max(86_400, "Allow at most a day.")
    .nullable()
    .default(600)
    .describe("After this long, a run starts no more statements that read pages."),
  allowedHours: hoursInput
    .nullable()
    .default(null)
    .describe("The hours in which schedules run. A run that a user asks for starts at any hour."),
  maxAgeHours: z
    .number("Give a number of hours.")
    .min(0, "Give 0 or more hours.")
    .default(24)
    .describe("An unchanged index is measured again after this long. 0 measures it every time."),
  fullScanHours: hoursInput
    .nullable()
    .default(null)
    .describe("The hours in which pgstattuple may read an index that exceeds the budget, once a day."),
  fullScanOnStandby: z
    .boolean()
    .default(false)
    .describe("Allows that daily full scan at any hour on a standby."),
});
export type Budget = z.output<typeof budgetInput>;

export const DEFAULT_BUDGET: Budget = budgetInput.parse({});
export const NO_BUDGET: Budget = {
  ...DEFAULT_BUDGET,
  maxPagesPerRun: null,
  maxMbPerSecond: null,
  timeLimitSeconds: null,
  maxAgeHours: 0,
};

/** What reading cost a server. */
export interface Cost {
  /** Pages of indexes and tables, wherever they were found. */
  pagesVisited: number;
  /** Pages asked of the operating system. */
  pagesRead: number;
  /** By the server's clock, without pauses. */
  scanMs: number;
}

export interface Spent extends Cost {
  /** Until when to pause, so that the reads so far stay under the rate limit. It binds the next run too. */
  owedUntilMs: number;
}

const patterns = z
  .array(intactText(200).min(1, "A pattern cannot be empty."))
  .max(100, "Give at most 100 patterns.");

/** In a pattern, `*` stands for any text and `?` for one character. Letter case matters. */
const databaseFilterInput = z.strictObject({
  include: patterns.min(1, "Give at least one pattern, or * for every database.").default(["*"]),
  exclude: patterns.default([]),
});
export type DatabaseFilter = z.output<typeof databaseFilterInput>;

export const ALL_DATABASES: DatabaseFilter = databaseFilterInput.parse({});

export function isIncluded({ include, exclude }: DatabaseFilter, name: string): boolean {
  const matches = (pattern: string): boolean => matchesPattern(pattern, name);
  return include.some(matches) && !exclude.some(matches);
}

export const DEFAULT_SCHEDULE: Schedule = { kind: "interval", seconds: 3600 };
const DEFAULT_ADVISOR_SCHEDULE: Schedule = { kind: "interval", seconds: 86_400 };
export const DEFAULT_TIMING_MAX_BYTES = 256 * 1024 * 1024;

const name = intactText(100).trim().min(1, "Give the server a name.");
const sizeLimit = z.int("Give the size as a whole number of bytes.").min(8192, "Allow at least 8 kB.");

export const newServerInput = z.strictObject({
  name,
  /** Alerts are routed by these. */
  tags: tagsInput.optional(),
  connection: connectionInput,
  schedule: scheduleInput.default(DEFAULT_SCHEDULE),
  /** Null, the default, times indexes only on request. */
  timingSchedule: scheduleInput.nullable().default(null),
  /** A schedule never times an index larger than this. */
  timingMaxBytes: sizeLimit.default(DEFAULT_TIMING_MAX_BYTES),
  /** Null, the default, measures the recall of vector indexes only on request. */
  recallSchedule: scheduleInput.nullable().default(null),
  /** Null, the default, checks indexes for corruption on this node only on request. */
  integritySchedule: scheduleInput.nullable().default(null),
  /** Whether each snapshot reads pg_stat_statements on this node, with its query text. */
  readsStatements: z.boolean().default(false),
  /** Operators and admins always see query text. */
  viewersSeeQueryText: z.boolean().default(false),
  /** It applies while statements are read. Null runs the advisor only on request. */
  advisorSchedule: scheduleInput.nullable().default(DEFAULT_ADVISOR_SCHEDULE),
  /** The most that one run's suggested indexes may take together. Null is no limit. */
  advisorMaxBytes: sizeLimit.nullable().default(null),
  databases: databaseFilterInput.default(ALL_DATABASES),
  /** Scan this node of its cluster for as long as it answers. Otherwise the primary is scanned. */
  preferredForScans: z.boolean().default(false),
  budget: budgetInput.default(DEFAULT_BUDGET),
  /** Whether scans sample the table, to tell how many entries belong to dead tuples. */
  checksDeadRows: z.boolean().default(true),
  paused: z.boolean().default(false),
});
export type NewServer = z.output<typeof newServerInput>;

/** Absent fields keep their value. An object is replaced whole, except for the secrets of `connection`. */
export const serverChangeInput = z
  .strictObject({
    name,
    tags: tagsInput,
    connection: connectionInput,
    schedule: scheduleInput,
    timingSchedule: scheduleInput.nullable(),
    timingMaxBytes: sizeLimit,
    recallSchedule: scheduleInput.nullable(),
    integritySchedule: scheduleInput.nullable(),
    readsStatements: z.boolean(),
    viewersSeeQueryText: z.boolean(),
    advisorSchedule: scheduleInput.nullable(),
    advisorMaxBytes: sizeLimit.nullable(),
    databases: databaseFilterInput,
    preferredForScans: z.boolean(),
    budget: budgetInput,
    checksDeadRows: z.boolean(),
    paused: z.boolean(),
  })
  .partial();
export type ServerChange = z.output<typeof serverChangeInput>;

export const connectionTestInput = z.strictObject({
  connection: connectionInput,
  /** While editing: borrow this server's stored password if none is given and the address is the same. */
  serverId: z.int32().positive().optional(),
  /** Also test what the reading of statements needs. With `serverId`, the default is that server's setting. */
  readsStatements: z.boolean().optional(),
});
export type ConnectionTestRequest = z.output<typeof connectionTestInput>;

export interface Check {
  topic:
    | "connection"
    | "version"
    | "extension"
    | "update"
    | "rows"
    | "pgstattuple"
    | "statistics"
    | "privileges"
    | "readings"
    | "streaming"
    | "integrity"
    | "statements";
  status: "ok" | "warning" | "failed";
  /** What was found, in a sentence. */
  summary: string;
  fix: string | null;
  /** What to run, in order, to apply the fix. */
  commands: { language: "sql" | "shell"; text: string }[];
}

/** What a server allowed when it was last contacted. */
export interface ConnectionReport {
  checkedAt: string;
  connected: boolean;
  /** Present if the server answered with an error, as for a wrong password or a missing database. */
  wasRefused?: true;
  /** Such as "18.6". */
  serverVersion: string | null;
  /** The best source in the connection's own database. Null if it could not be reached. */
  source: Source | null;
  /** Whether streaming on and off are different code there, so that timing them means something. */
  canStream: boolean;
  checks: Check[];
  /** What it would not tell of itself. */
  unread: Unread[];
}

/**
 * Where figures come from: `exact` and `sampled` are the leafwatch extension reading every page or
 * some, `rows` is a sample of the table's rows, `pgstattuple` is the stock extension, and `estimate` is the catalog.
 */
export type Source = "exact" | "sampled" | "rows" | "pgstattuple" | "estimate";

/**
 * What a server may refuse to tell. Without one of these, a snapshot still measures. A reading is a blind spot
 * if a finding could be missed, or be wrong, for want of it.
 */
export const OPTIONAL_READINGS = {
  counters: { label: "Index scans and dead tuples", isBlindSpot: true },
  standbys: { label: "Standbys", isBlindSpot: true },
  replay: { label: "Changes on the primary", isBlindSpot: true },
  collations: { label: "Collations", isBlindSpot: true },
  checksums: { label: "Checksum failures", isBlindSpot: false },
  horizon: { label: "What holds VACUUM back", isBlindSpot: false },
  builds: { label: "Index builds in progress", isBlindSpot: false },
  systemIdentifier: { label: "System identifier", isBlindSpot: false },
  startTime: { label: "Restarts", isBlindSpot: false },
  upstream: { label: "Upstream server", isBlindSpot: false },
  walPosition: { label: "WAL position", isBlindSpot: false },
  lineage: { label: "Signs of a restore", isBlindSpot: false },
  statisticsResets: { label: "Signs of lost counters", isBlindSpot: false },
  availableExtensions: { label: "Extensions that could be created", isBlindSpot: false },
  // An estimate that needed them is unknown, which is a blind spot of its own index.
  columnStatistics: { label: "Column statistics", isBlindSpot: false },
  databaseSize: { label: "Database size", isBlindSpot: false },
  bufferCounts: { label: "Cache hits of a scan", isBlindSpot: false },
} as const;
export type OptionalReading = keyof typeof OPTIONAL_READINGS;

export interface Unread {
  reading: OptionalReading;
  /** What the server said, and the fix if there is one. */
  reason: string;
}

export function isUnread({ unread }: { unread: Unread[] }, wanted: OptionalReading): boolean {
  return unread.some(({ reading }) => reading === wanted);
}

export function isBlindSpot({ reading }: Unread): boolean {
  return OPTIONAL_READINGS[reading].isBlindSpot;
}

export function describeUnread({ reading, reason }: Unread): string {
  return `${OPTIONAL_READINGS[reading].label}: not checked. ${reason}`;
}
