import type { StatementCounters } from "../model.ts";

/** One row of pg_stat_statements. A statement has one for each role that runs it, and another where it is nested. */
export interface Entry extends StatementCounters {
  databaseOid: number;
  queryId: string;
  roleOid: number;
  role: string;
  isTopLevel: boolean;
  /** When it was made, by the server's clock. Null before version 1.11 of the extension. */
  sinceMs: number | null;
}

/** One node's counters at one moment. Times are by the server's clock. */
export interface Reading {
  atMs: number;
  /** When all entries were last removed, or the server last started without any. Null before version 1.9. */
  resetAtMs: number | null;
  evictionCount: number | null;
  /** Some entries belong to other roles, and this one may not see which statements they are. */
  isPartial: boolean;
  /** Those whose entries were asked for. */
  databaseOids: number[];
  entries: Entry[];
  /** Some entries were left out, because their texts wait for the next reading. */
  hasBacklog?: boolean;
}

export function statementKey({ databaseOid, queryId }: Pick<Entry, "databaseOid" | "queryId">): string {
  return `${databaseOid} ${queryId}`;
}

export function entryKey(entry: Pick<Entry, "databaseOid" | "queryId" | "roleOid" | "isTopLevel">): string {
  return `${statementKey(entry)} ${entry.roleOid} ${entry.isTopLevel}`;
}
