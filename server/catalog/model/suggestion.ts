import type { NewIndex } from "./new-index.ts";

// What the advisor says of one index. It holds no query text, so a finding, a report or an alert may show all of it.

/** A statement that a suggested index would make cheaper. */
export interface HelpedStatement {
  /** `queryid` of pg_stat_statements. It needs 64 bits. */
  queryId: string;
  /** Over the workload's window. */
  calls: number;
  /** As the server has counted them. */
  msPerCall: number;
  blocksPerCall: number;
  /** With all of the advice followed. Null if only the planner's cost is known. */
  predictedMsPerCall: number | null;
  predictedBlocksPerCall: number | null;
  /** How much of the statement's cost would go, from 0 to 100. */
  savedPercent: number;
}

export interface Benefit {
  /** `hypopg`: the server's planner chose a hypothetical copy. `estimate`: Leafwatch's own cost model. */
  basis: "hypopg" | "estimate";
  /** Over the workload's window, before the cost in writes. */
  savedMs: number;
  savedBlocks: number | null;
  /** `savedMs` as a share of the time of all the database's statements. */
  workloadPercent: number;
}

/** Over the workload's window. Null where the server does not count. */
export interface WriteCost {
  /** Entries that inserts and updates would write to the new index. */
  addedEntries: number | null;
  /** Updates that are HOT now and would no longer be. Each then writes to every index of the table. */
  endedHotUpdates: number | null;
  /** What both would cost. */
  addedMs: number | null;
}

export interface SuggestedIndex {
  /** The table's own. */
  schema: string;
  table: string;
  tableOid: number;
  /** The new index's name, with its schema, as written in SQL. */
  quotedName: string;
  /** Its definition, its table's partitions, and the indexes that it replaces. */
  index: NewIndex;
  /** So many leading keys are only compared for equality, and would serve in any order. Absent for none. */
  unorderedKeyCount?: number;
  sizeBytes: number | null;
  /** `rows` is a sample of the table's rows, and `estimate` the column statistics. */
  sizeSource: "rows" | "estimate" | null;
  benefit: Benefit;
  writeCost: WriteCost;
  /** The largest saving first. */
  statements: HelpedStatement[];
  /** What to weigh first. */
  cautions: string[];
}

/** Equal from run to run, whatever name the index would get. */
export function suggestionKey({ tableOid, index }: Pick<SuggestedIndex, "tableOid" | "index">): string {
  const { accessMethod, keys, included = [], predicate = null } = index;
  return JSON.stringify([tableOid, accessMethod, keys, included.toSorted(), predicate]);
}

/** A statement whose plan scans an index. It never shows that another index is unused. */
export interface IndexUse {
  queryId: string;
  /** For a partitioned table, the partitioned index or those of its partitions. */
  indexOid: number;
  /** The index that would serve the statement in its place. Null if none would, and absent if that is unknown. */
  fallbackOid?: number | null;
}
