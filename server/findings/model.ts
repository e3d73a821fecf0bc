import { z } from "zod";
import type { UnscannedIndex, UnscannedIndexes } from "../catalog/model/table-counts.ts";
import type { Unread } from "../clusters/model.ts";
import { text } from "../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../platform/model/paging.ts";
import { instant } from "../platform/model/time.ts";

/** Those that are about an index. */
export const INDEX_FINDING_KINDS = [
  "bloat",
  "dead-entries",
  "dead-edge",
  "fragmented",
  "unused",
  "duplicate",
  "redundant",
  "invalid",
  "gin-pending",
  "low-recall",
  "brin-overlap",
  "corrupt",
  "collation-changed",
  "blocks-hot",
] as const;
export const FINDING_KINDS = [
  ...INDEX_FINDING_KINDS,
  "table-bloat",
  "damaged-table",
  "checksum-failures",
  "collation-version",
  "unindexed-foreign-key",
  "missing-index",
] as const;
export type FindingKind = (typeof FINDING_KINDS)[number];

/** Those that rest on the pages of an index or a table. The others rest on the catalog and its counters. */
export const PAGE_KINDS: readonly FindingKind[] = [
  "bloat",
  "dead-entries",
  "dead-edge",
  "fragmented",
  "gin-pending",
  "brin-overlap",
  "table-bloat",
];

/** Those that a rebuild ends, and that a partitioned index has only through its partitions. */
export const FILE_KINDS: readonly FindingKind[] = [...PAGE_KINDS, "corrupt"];

/** Worst first. */
export const SEVERITIES = ["critical", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface Action {
  /** A `rebuild` is of an index. A `rewrite` is of a table, and rebuilds all of its indexes too. */
  effect: "drop" | "rebuild" | "rewrite" | "vacuum" | "other";
  /** It blocks writes for as long as it runs. A brief strong lock does not count. */
  blocksWrites: boolean;
  /** It ends somebody's work, changes a setting that somebody chose, or otherwise must not run unattended. */
  needsDecision: boolean;
  /** Of a finding's actions that have this, take only one. The most advisable comes first. */
  isAlternative: boolean;
  /** Of `statement`. A shell command must never be sent to the server. */
  language: "sql" | "shell";
  /** What it does, as an order: "Rebuild the index." */
  purpose: string;
  /** To be run in the finding's database on the primary, unless `purpose` says otherwise. */
  statement: string;
  lock: string;
  /** How to undo it, or why there is no need or no way. */
  undo: string;
  undoStatement: string | null;
  /** Present for a drop: a condition in SQL that is true while the catalog still supports the advice. */
  precondition?: string;
  /** Present if Leafwatch can run it. */
  operation?: IndexOperationKind;
  /** Present if the operation is needed for only these partitions of the index. */
  partitions?: string[];
  /** Present for a table: what the action frees in the table and its TOAST table, without their indexes. */
  reclaimableBytes?: number;
  /** Present for a table: the most disk space that the action needs while it runs, indexes included and WAL not. */
  extraDiskBytes?: number;
}

/** What most actions declare. */
export const ROUTINE_SQL = {
  blocksWrites: false,
  needsDecision: false,
  isAlternative: false,
  language: "sql",
} as const satisfies Partial<Action>;

/** What is wrong, why, and what to do. */
export interface Diagnosis {
  kind: FindingKind;
  severity: Severity;
  /** It rests on estimates or indirect signs. */
  isSuspected: boolean;
  /** The verdict, in a sentence. */
  summary: string;
  cause: string;
  /** The cause as a name that a program can test. */
  causeKind: string;
  evidence: { label: string; value: string }[];
  bytesAtStake: number | null;
  /** In the order to take them. */
  actions: Action[];
  /** What to weigh first. */
  cautions: string[];
}

/** `waiting`: it is raised, but often passes by itself, and opens only once it has lasted. */
export const FINDING_STATES = ["open", "waiting", "snoozed", "dismissed", "closed"] as const;
export type FindingState = (typeof FINDING_STATES)[number];

/** What a finding is about. */
export interface FindingSubject {
  subjectKind: "index" | "table" | "database";
  /** Null unless the subject is an index. */
  indexId: number | null;
  database: string;
  /** The subject's own. A database has no schema. */
  schema: string | null;
  name: string;
  /** The index's table, or the table itself. Null for a database. */
  table: string | null;
  tableSchema: string | null;
}

/** A subject has at most one of each kind, which can close and open again. A closed one keeps its last diagnosis. */
export interface Finding extends FindingSubject, Diagnosis {
  id: number;
  serverId: number;
  serverName: string;
  /** Of the index's table, or of the table itself. Null for a database. */
  tableId: number | null;
  state: FindingState;
  /** For one that is waiting, when its wait began. */
  openedAt: string;
  closedAt: string | null;
  /** When its evidence was taken. */
  observedAt: string;
  /** A snooze and a dismissal stay in force while the finding is closed or waiting. */
  snoozedUntil: string | null;
  isDismissed: boolean;
  /** Of the snooze or the dismissal. */
  note: string | null;
  /** Changes with the snooze or the dismissal and its note. Null while there is neither. */
  triageVersion: string | null;
  /** What following it frees: the bloat of an index or a table, or the size of an index to drop. It is 0 for any other advice, and once closed. */
  reclaimableBytes: number | null;
  /** An `info` finding that an index under 1 MB is a duplicate, redundant or unused. */
  isTrivial: boolean;
}

/** Below this size, an index that is only needless is not worth a DBA's time. */
export const TRIVIAL_BYTES = 1024 * 1024;

/** How many of a database's indexes stand for all that a collation has changed under. */
export const SHOWN_OF_COLLATION_CHANGE = 3;

export function isSetAside({
  isDismissed,
  snoozedUntil,
}: Pick<Finding, "isDismissed" | "snoozedUntil">): boolean {
  return isDismissed || snoozedUntil !== null;
}

export interface FindingEvent {
  kind: "opened" | "worsened" | "eased" | "closed" | "snoozed" | "dismissed" | "restored";
  at: string;
  /** Null when Leafwatch did it. */
  actor: string | null;
  /** The verdict at the time, the reason for closing, or the user's note. */
  detail: string | null;
}

export interface FindingWithHistory extends Finding {
  /** Newest first. */
  events: FindingEvent[];
}

/** Open findings that are neither snoozed nor dismissed. */
export type FindingCounts = Record<Severity, number>;

export function sumFindingCounts(all: Iterable<FindingCounts>): FindingCounts {
  const sum = { critical: 0, warning: 0, info: 0 };
  for (const counts of all) for (const severity of SEVERITIES) sum[severity] += counts[severity];
  return sum;
}

export function countBySeverity(findings: readonly Pick<Diagnosis, "severity">[]): FindingCounts {
  const counts = sumFindingCounts([]);
  for (const { severity } of findings) counts[severity] += 1;
  return counts;
}

export const findingFilters = z.object({
  serverId: idParameter.optional(),
  /** Its exact name, on any server unless one is given. */
  database: text(200).optional(),
  /** A partitioned index's findings include those of its partitions. */
  indexId: idParameter.optional(),
  /** Those about the table, its partitions, and their indexes. */
  tableId: idParameter.optional(),
  kind: z.enum(FINDING_KINDS).optional(),
  severity: z.enum(SEVERITIES).optional(),
  /** What to do with trivial findings. They are included unless this says otherwise. */
  trivial: z.enum(["include", "exclude", "only"]).optional(),
  /** `first` keeps only the first 3 open `collation-changed` findings of each database, which stand for the rest. */
  collations: z.enum(["all", "first"]).optional(),
  /** `snoozed` and `dismissed` also list those that have closed since, unless their subject is dropped. */
  state: z.enum([...FINDING_STATES, "all"]).default("open"),
});
export type FindingFilters = z.output<typeof findingFilters>;

/** Worst first: by severity, then corruption, then by `bytesAtStake`. Closed ones come newest first. */
export const findingQuery = pageQuery.extend(findingFilters.shape);
export type FindingQuery = z.output<typeof findingQuery>;

/** Of the findings that match some filters. A partitioned index or table counts as one. */
export interface FindingTotals {
  counts: FindingCounts;
  trivialCount: number;
  corruptCount: number;
  /** `rebuildBytes`, `rewriteBytes` and `dropBytes` together. Null if the only space to free is of unknown size. */
  reclaimableBytes: number | null;
  /** Bloated indexes, apart from those that a matching finding drops. */
  rebuildCount: number;
  rebuildBytes: number;
  /** Those of `rebuildCount` whose bloat is only suspected. */
  estimatedCount: number;
  /** Bloated tables. Their indexes count under the other two, so no byte counts twice. */
  rewriteCount: number;
  rewriteBytes: number;
  /** Indexes to drop, at their whole size. Those of no size are in `noSpaceCount`. */
  dropCount: number;
  dropBytes: number;
  /** Those of `dropCount` that have a bloat finding too. */
  bloatedDropCount: number;
  /** Further indexes to drop, whose size is unknown. */
  unknownSizeCount: number;
  /** Findings whose advice frees no space. */
  noSpaceCount: number;
  /** The watched databases that have had a finding. Only `serverId` narrows these. */
  databases: string[];
}

const note = text(2000).trim();

export const findingChangeInput = z.discriminatedUnion(
  "state",
  [
    z.strictObject({
      state: z.literal("snoozed"),
      until: instant.refine((until) => Date.parse(until) > Date.now(), "Give a time in the future."),
      note: note.default(""),
    }),
    z.strictObject({ state: z.literal("dismissed"), note: note.min(1, "Say why, for whoever comes next.") }),
    z.strictObject({ state: z.literal("open"), note: note.default("") }),
  ],
  'Give "snoozed", "dismissed" or "open".',
);
export type FindingChange = z.output<typeof findingChangeInput>;

/** The most findings that one request can change, or put in a script. */
export const MOST_SELECTED = 500;
const TOO_MANY = `Give at most ${MOST_SELECTED} findings.`;

export const findingsChangeInput = z.strictObject({
  /** Each with the `triageVersion` that it was read with. Without one, it must be neither snoozed nor dismissed. */
  findings: z
    .array(z.strictObject({ id: z.int32().positive(), triageVersion: text(32).nullable().default(null) }))
    .min(1, "Give at least one finding.")
    .max(MOST_SELECTED, TOO_MANY),
  change: findingChangeInput,
});
export type FindingsChange = z.output<typeof findingsChangeInput>;

export const scriptQuery = z.object({
  /** Of the findings, with commas between. */
  ids: z
    .string()
    .regex(/^[1-9]\d{0,8}(,[1-9]\d{0,8})*$/, "Give the findings' ids, with commas between.")
    .refine((ids) => ids.split(",").length <= MOST_SELECTED, TOO_MANY),
});
export type ScriptQuery = z.output<typeof scriptQuery>;

export const MOST_UNSCANNED = 100;

/** Only the largest `MOST_UNSCANNED` are listed. The count and the size are of all. */
export interface DatabaseUnscanned extends UnscannedIndexes<UnscannedIndex & { id: number }> {
  database: string;
  count: number;
  sizeBytes: number;
}

// An operation is a change to a watched server: a rebuild, a VACUUM, the upkeep of a GIN or BRIN index, or a new index.

/** Those that work on an index that exists. */
export const INDEX_OPERATION_KINDS = [
  "rebuild",
  "vacuum",
  "clean-pending-list",
  "trial-build",
  "summarize",
] as const;
export type IndexOperationKind = (typeof INDEX_OPERATION_KINDS)[number];

export const OPERATION_KINDS = [...INDEX_OPERATION_KINDS, "build"] as const;
export type OperationKind = (typeof OPERATION_KINDS)[number];

// What was checked, what was not, and why. Every page, command, report, metric and alert reads these.

export interface CheckedDatabase {
  name: string;
  /** Why it could not be listed on the last try. */
  problem: string | null;
  unread: Unread[];
  /** Null until its indexes have been judged. */
  unchecked: UncheckedIndexes[] | null;
  /** Its indexes that a check for corruption has passed or failed. */
  verifiedCount?: number;
}

/** A check that could not be made. */
export interface NotChecked {
  /** A sentence with no figures of one index in it, so that indexes can be counted by reason. */
  reason: string;
  /** A blind spot keeps a verdict from being OK. Anything else is a known limit, and is only named. */
  isBlindSpot: boolean;
}

/** How many names a gap gives as examples. */
export const MOST_EXAMPLES = 3;

/** Something that was not checked. */
export interface Gap extends NotChecked {
  /** `reading` is a view or function that the server refused. `product` is what has been checked nowhere. */
  scope: "server" | "database" | "reading" | "indexes" | "tables" | "product";
  /** What it is, as the start of a sentence: "Bloat of 3 indexes". */
  subject: string;
  /** The names of the first few indexes, tables or databases, where the subject only counts them. */
  examples: string[];
  /** The node that it is about, if it is about one. */
  serverId: number | null;
  /** Present if the check is that for corruption. */
  isCorruption?: true;
}

/** In the order of their exit codes, as monitoring plug-ins have them. */
export const VERDICT_STATUSES = ["ok", "warning", "critical", "unknown"] as const;
export type VerdictStatus = (typeof VERDICT_STATUSES)[number];

export interface Verdict {
  status: VerdictStatus;
  /** Findings that must last a while longer before they open. */
  waitingCount: number;
  /** Blind spots first. */
  notChecked: Gap[];
}

/** Checks that were not made, all for one reason. */
export interface UnmadeChecks extends NotChecked {
  kinds: FindingKind[];
}

/** How the checks of one index ended. Those that failed are its findings. */
export interface IndexChecks {
  passed: FindingKind[];
  notChecked: UnmadeChecks[];
  /** Present if it, or one of its partitions, has failed the check for corruption. */
  isCorrupt?: true;
}

/** The indexes, or for `table-bloat` the tables, of a database that miss the same checks for the same reason. */
export interface UncheckedIndexes extends UnmadeChecks {
  count: number;
  examples: string[];
}

export function blindSpots<Item extends NotChecked>(notChecked: readonly Item[]): Item[] {
  return notChecked.filter(({ isBlindSpot }) => isBlindSpot);
}

export function blindSpotsFirst<Item extends NotChecked>(notChecked: readonly Item[]): Item[] {
  return notChecked.toSorted((a, b) => Number(b.isBlindSpot) - Number(a.isBlindSpot));
}

/** A finding outranks a blind spot, since it is certain. */
export function statusOf(counts: FindingCounts, notChecked: readonly NotChecked[]): VerdictStatus {
  if (counts.critical > 0) return "critical";
  if (counts.warning > 0) return "warning";
  return blindSpots(notChecked).length > 0 ? "unknown" : "ok";
}
