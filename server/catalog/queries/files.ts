import type { NameReader } from "../../platform/connections/names.ts";
import { nullIfRefused, type Session } from "../../platform/connections/session.ts";
import { numbers, sql } from "../../platform/connections/sql.ts";

export interface IndexFile {
  oid: number;
  fileNode: number;
  sizeBytes: number;
  tableBytes: number;
  definition: string | null;
}

/** A definition is run again as an undo, so its constants must mean the same under any session's settings. */
const PORTABLE_CONSTANTS = sql`SET LOCAL datestyle = ISO; SET LOCAL intervalstyle = postgres;
  SET LOCAL extra_float_digits = 3; SET LOCAL standard_conforming_strings = on;`;

/** Leaves out what has been dropped. Each function waits for its locks, and lets go of them as it returns. */
export async function describeIndexes(
  session: Session,
  names: NameReader,
  oids: number[],
): Promise<Map<number, IndexFile>> {
  const rows = await session.read<IndexFile>(sql`${PORTABLE_CONSTANTS}
    SELECT indexrelid AS oid, pg_relation_size(indexrelid) AS "sizeBytes", pg_relation_filenode(indexrelid) AS "fileNode",
      coalesce(pg_relation_size(indrelid), 0) AS "tableBytes", ${names.select(sql`pg_get_indexdef(indexrelid)`)} AS definition
    FROM pg_index WHERE indexrelid = ANY (${numbers(oids)}::oid[])`);
  const present = rows.filter(({ sizeBytes }) => sizeBytes !== null);
  return new Map((await names.translate(present, ["definition"])).map((file) => [file.oid, file]));
}

const LOCKED_INDEXES = sql`
  WITH locked AS MATERIALIZED (
    SELECT relation FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  )
  SELECT relation AS oid FROM locked UNION SELECT indexrelid FROM pg_index JOIN locked ON indrelid = relation`;

/**
 * Indexes that a reader would have to wait for, because they or their tables are locked or about to be. This only
 * saves waits: if the server refuses pg_locks, each locked index is found by its own lock time-out.
 */
export async function findLockedIndexes(session: Session): Promise<Set<number>> {
  const rows = await session.read<{ oid: number }>(LOCKED_INDEXES).catch(nullIfRefused);
  return new Set(rows?.map(({ oid }) => oid));
}
