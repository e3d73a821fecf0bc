import { z } from "zod";
import type { HelpedStatement, IndexUse, SuggestedIndex } from "../catalog/model/suggestion.ts";
import type { Check } from "../clusters/model.ts";
import type { Action } from "../findings/model.ts";
import { text } from "../platform/model/inputs.ts";
import { pageQuery } from "../platform/model/paging.ts";
import type { Run } from "../runs/model.ts";

/** What pg_stat_statements counts, summed over roles and nodes. */
export interface StatementCounters {
  calls: number;
  /** Of execution, without planning. */
  totalMs: number;
  rows: number;
  /** Shared blocks, found in shared buffers and not. */
  blocksHit: number;
  blocksRead: number;
  /** Null before version 1.8 of the extension. */
  walBytes: number | null;
}

export const NO_COUNTERS: StatementCounters = {
  ...{ calls: 0, totalMs: 0, rows: 0, blocksHit: 0, blocksRead: 0, walBytes: 0 },
};

export function blocksOf({ blocksHit, blocksRead }: StatementCounters): number {
  return blocksHit + blocksRead;
}

export function sumCounters(all: readonly StatementCounters[]): StatementCounters {
  const sum = { ...NO_COUNTERS };
  for (const one of all) {
    for (const name of ["calls", "totalMs", "rows", "blocksHit", "blocksRead"] as const)
      sum[name] += one[name];
    sum.walBytes = sum.walBytes === null || one.walBytes === null ? null : sum.walBytes + one.walBytes;
  }
  return sum;
}

/** A query or a write of one database, with what it cost over a window. Never a utility statement, or one of ours. */
export interface Statement extends StatementCounters {
  /** `queryid` of pg_stat_statements. It needs 64 bits. */
  queryId: string;
  /** Normalized, without comments. Null if it could not be cleared of literals, and was not kept. */
  text: string | null;
  /** The roles that have run it, the busiest first. Their settings hint at its `search_path`. */
  roles: string[];
}

/** The time that counters cover. */
export interface WorkloadWindow {
  /** `cumulative` counters are the server's own, since their last reset. `recent` ones are from stored history. */
  basis: "cumulative" | "recent";
  /** Null if the server does not say when they were reset. */
  since: string | null;
  until: string;
}

/** What the advisor is given for one database. */
export interface Workload {
  window: WorkloadWindow;
  /** The most time first. */
  statements: Statement[];
}

export interface UnplannedStatement extends Pick<Statement, "queryId" | "calls" | "totalMs"> {
  /** The reason as a name that a program can test. */
  reasonKind: string;
  /** A sentence, with the fix if there is one. It quotes nothing of the statement, since viewers see it. */
  reason: string;
}

export interface Suggestion extends SuggestedIndex {
  /** The first creates the index and blocks no writes. Each further one drops an index that it replaces. All have an undo. */
  actions: Action[];
}

/** What keeps costly statements from an index, where only the user can change that. It holds no query text. */
export interface AdviceNote {
  /** These three are null for statements whose plans show no table. */
  schema: string | null;
  table: string | null;
  quotedTable: string | null;
  message: string;
  queryIds: string[];
}

/** What the advisor found in one database. */
export interface DatabaseAdvice {
  /** The largest benefit first. */
  suggestions: Suggestion[];
  unplanned: UnplannedStatement[];
  served: IndexUse[];
  notes?: AdviceNote[];
}

// Before and after an index was created, dropped or rebuilt.

export interface PerCall {
  calls: number;
  msPerCall: number;
  blocksPerCall: number;
}

export interface ProvenStatement {
  statementId: number;
  queryId: string;
  /** Null if it was not called in that time. */
  before: PerCall | null;
  after: PerCall | null;
  /** Null unless the index was a suggestion. */
  predictedMsPerCall: number | null;
  predictedBlocksPerCall: number | null;
}

export interface Proof {
  indexId: number;
  change: "created" | "dropped" | "rebuilt";
  changedAt: string;
  /** `waiting`: there are too few calls yet. `unknown`: there will not be enough. */
  verdict: "waiting" | "improved" | "unchanged" | "regressed" | "unknown";
  /** The verdict, in a sentence. */
  summary: string;
  statements: ProvenStatement[];
  /** After over before, for the same calls: 0.1 is ten times cheaper. Null while unknown. */
  blocksRatio: number | null;
  timeRatio: number | null;
  predictedBlocksRatio: number | null;
  predictedTimeRatio: number | null;
  /** The same for the statements that the change cannot affect. Null if there are none. */
  control: { statementCount: number; blocksRatio: number | null; timeRatio: number | null } | null;
  undoStatement: string | null;
}

// As the API gives them.

export interface StoredStatement extends Statement {
  id: number;
  serverId: number;
  database: string;
  /** Null also if the reader may not see it, and `roles` is then empty. */
  text: string | null;
  isTextHidden: boolean;
  /** Of the time of all the cluster's statements in the window. Null if they took none. */
  workloadPercent: number | null;
  firstSeenAt: string;
  /** When a reading last found new calls. */
  lastSeenAt: string;
  /** Why the advisor's last run did not plan it. */
  unplannedReason: string | null;
  /** Those that its plan scans. Null if it has not been planned. */
  indexes: { id: number; schema: string; name: string }[] | null;
}

export const STATEMENT_ORDERS = ["time", "calls", "blocks", "wal"] as const;

export const statementQuery = pageQuery.extend({
  /** Its exact name. */
  database: text(200).optional(),
  /** The most comes first. */
  sort: z.enum(STATEMENT_ORDERS).default("time"),
  show: z.enum(["all", "unplanned"]).default("all"),
});
export type StatementQuery = z.output<typeof statementQuery>;

/** What all nodes counted between two times. */
export interface StatementPoint extends StatementCounters {
  from: string;
  at: string;
}

export interface StatementHistory {
  /** Oldest first. There is none for a time without calls, or one in which it was not among the top statements. */
  points: StatementPoint[];
}

export interface ServedStatement extends StoredStatement {
  /** The index that would serve it if this one were dropped. Null if none would, or that is unknown. */
  fallback: { id: number; schema: string; name: string } | null;
  isFallbackKnown: boolean;
}

export interface IndexStatements {
  /** Some node of its cluster has the reading of statements turned on. */
  isOn: boolean;
  /** When its database's statements were last planned. */
  plannedAt: string | null;
  window: WorkloadWindow | null;
  /** The most time first, and at most 100 of `total`. */
  statements: ServedStatement[];
  total: number;
}

export interface StoredSuggestion extends Suggestion {
  id: number;
  serverId: number;
  database: string;
  tableId: number;
  /** Its table's `missing-index`. */
  findingId: number | null;
  /** `followed`: an index that covers it exists. `withdrawn`: the advisor no longer suggests it. */
  state: "open" | "followed" | "withdrawn";
  /** The index that covers it. */
  indexId: number | null;
  firstSuggestedAt: string;
  suggestedAt: string;
  window: WorkloadWindow;
  /** `id` is null once the statement is no longer kept. `text` is null if the reader may not see it. */
  statements: (HelpedStatement & { id: number | null; text: string | null })[];
}

export interface UnplannedGroup extends Pick<UnplannedStatement, "reasonKind" | "reason"> {
  statementCount: number;
  totalMs: number;
}

/** What the advisor's last run covered of one database. */
export interface AdvisedDatabase {
  name: string;
  advisedAt: string;
  window: WorkloadWindow;
  statementCount: number;
  totalMs: number;
  /** The most time first. */
  unplanned: UnplannedGroup[];
  notes: AdviceNote[];
}

export interface WorkloadNode {
  serverId: number;
  name: string;
  isOn: boolean;
  /** The last reading that succeeded. */
  readAt: string | null;
  /** What the last try found missing, with the commands that fix it. */
  problem: Check | null;
  /** How often the server has evicted entries since its counters were reset. */
  evictionCount: number | null;
}

/** Chooses among the open suggestions. */
export const adviceQuery = z.object({
  /** All of them, unless it is given. */
  limit: z.coerce.number().int().min(0).max(500).optional(),
  offset: pageQuery.shape.offset.optional(),
  /** Only those that help this statement. */
  statementId: z.coerce.number().pipe(z.int().positive()).optional(),
});
export type AdviceQuery = z.output<typeof adviceQuery>;

export interface SuggestionTotals {
  count: number;
  savedMs: number;
  /** Null if the size of one is unknown. */
  sizeBytes: number | null;
  /** Those whose benefit is only an estimate. */
  estimatedCount: number;
}

/** Of a whole cluster. */
export interface Advice {
  /** Some node has the reading of statements turned on. */
  isOn: boolean;
  isTextHidden: boolean;
  nodes: WorkloadNode[];
  /** What the statements' counters cover now. Null before the first reading. */
  window: WorkloadWindow | null;
  /** Null before the advisor's first run. */
  advisedAt: string | null;
  databases: AdvisedDatabase[];
  /** Of the statements' time, over all databases. Null if there were none. */
  unplannedPercent: number | null;
  /** The open ones, with the largest benefit first. */
  suggestions: StoredSuggestion[];
  /** Of all that match, whatever the limit. */
  suggestionTotals: SuggestionTotals;
  /** The advisor's newest run, which may be under way. */
  lastRun: Run | null;
}
