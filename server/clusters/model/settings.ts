import { z } from "zod";
import type { Source } from "../../catalog/model/figures.ts";
import type { FindingCounts } from "../../findings/model/finding.ts";
import type { Verdict } from "../../findings/model/verdict.ts";
import { ALL_DATABASES, type DatabaseFilter, databaseFilterInput } from "../../model/database.ts";
import { type Address, connectionInput, intactText } from "../../platform/connections/model.ts";
import { tagsInput } from "../../platform/model/inputs.ts";
import { type Schedule, scheduleInput } from "../../platform/model/schedule.ts";
import type { Run } from "../../runs/model.ts";
import { type Budget, budgetInput, DEFAULT_BUDGET } from "./budget.ts";
import type { Cluster } from "./nodes.ts";
import type { Unread } from "./report.ts";

export const DEFAULT_SCHEDULE: Schedule = { kind: "interval", seconds: 3600 };
export const DEFAULT_TIMING_MAX_BYTES = 256 * 1024 * 1024;

const name = intactText(100).trim().min(1, "Give the server a name.");
const timingMaxBytes = z.int("Give the size as a whole number of bytes.").min(8192, "Allow at least 8 kB.");

export const newServerInput = z.strictObject({
  name,
  /** Alerts are routed by these. */
  tags: tagsInput.optional(),
  connection: connectionInput,
  schedule: scheduleInput.default(DEFAULT_SCHEDULE),
  /** Null, the default, times indexes only on request. */
  timingSchedule: scheduleInput.nullable().default(null),
  /** A schedule never times an index larger than this. */
  timingMaxBytes: timingMaxBytes.default(DEFAULT_TIMING_MAX_BYTES),
  databases: databaseFilterInput.default(ALL_DATABASES),
  /** Scan this node of its cluster for as long as it answers. Otherwise the primary is scanned. */
  preferredForScans: z.boolean().default(false),
  budget: budgetInput.default(DEFAULT_BUDGET),
  /** Whether scans sample the table, to tell how many entries belong to dead rows. */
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
    timingMaxBytes,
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
});
export type ConnectionTestRequest = z.output<typeof connectionTestInput>;

export interface Check {
  topic:
    | "connection"
    | "version"
    | "extension"
    | "pgstattuple"
    | "statistics"
    | "privileges"
    | "readings"
    | "streaming";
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

export interface Server {
  id: number;
  name: string;
  tags: string[];
  connection: Address & { hasPassword: boolean; hasSslKey: boolean };
  schedule: Schedule;
  timingSchedule: Schedule | null;
  timingMaxBytes: number;
  databases: DatabaseFilter;
  preferredForScans: boolean;
  /** Its indexes and totals are those of the whole cluster. */
  cluster: Cluster;
  budget: Budget;
  checksDeadRows: boolean;
  paused: boolean;
  isDemo: boolean;
  createdAt: string;
  /** Null while paused. */
  nextSnapshotAt: string | null;
  report: ConnectionReport | null;
  /** The latest snapshot of the whole server that ended by itself. A cancelled one says nothing of its health. */
  lastRun: Run | null;
  /** Queued or running, oldest first. */
  activeRuns: Run[];
  /** When the newest measurement of any of its indexes was taken. */
  measuredAt: string | null;
  /** Null until a snapshot has listed the indexes. */
  indexCount: number | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
  findingCounts: FindingCounts;
  /** Of its whole cluster. */
  verdict: Verdict;
  /** What the figures rest on, by size. An empty database, as `postgres` often is, has no say unless all are empty. */
  sources: Source[];
  /** Of the watched ones, those that could not be listed on the last try. */
  refusedDatabaseCount: number;
  /** Databases that it includes, and that are watched through another server for the same node. */
  duplicateDatabaseCount: number;
  /** Weighted by leaf pages. */
  leafDensityPercent: number | null;
}
