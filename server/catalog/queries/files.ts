import type { NameReader } from "../../platform/connections/names.ts";
import { nullIfRefused, type Session } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import type { TableSpace } from "../model/table-space.ts";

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

export type TableSize = Pick<TableSpace, "sizeBytes" | "toastBytes">;

/** Leaves out what has been dropped. It needs no right on the tables. */
export async function readTableSizes(session: Session, oids: number[]): Promise<Map<number, TableSize>> {
  const rows = await session.read<{ oid: number; ownBytes: number | null; toastBytes: number }>(sql`
    SELECT oid, pg_relation_size(oid) AS "ownBytes", coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0) AS "toastBytes"
    FROM pg_class WHERE oid = ANY (${numbers(oids)}::oid[])`);
  return new Map(
    rows.flatMap(({ oid, ownBytes, toastBytes }) =>
      ownBytes === null ? [] : [[oid, { sizeBytes: ownBytes + toastBytes, toastBytes }]],
    ),
  );
}

/**
 * The locked relations, and those that `others` selects by them. This only saves waits: if the server refuses
 * pg_locks, each locked relation is found by its own lock time-out.
 */
async function findLocked(session: Session, others: Sql): Promise<Set<number>> {
  const statement = sql`
    WITH locked AS MATERIALIZED (
      SELECT relation FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    )
    SELECT relation AS oid FROM locked UNION ${others}`;
  const rows = await session.read<{ oid: number }>(statement).catch(nullIfRefused);
  return new Set(rows?.map(({ oid }) => oid));
}

/** Indexes that a reader would have to wait for, because they or their tables are locked or about to be. */
export function findLockedIndexes(session: Session): Promise<Set<number>> {
  return findLocked(session, sql`SELECT indexrelid FROM pg_index JOIN locked ON indrelid = relation`);
}

/** The same for tables. A query of a table waits for each of its indexes too. */
export function findLockedTables(session: Session): Promise<Set<number>> {
  return findLocked(session, sql`SELECT indrelid FROM pg_index JOIN locked ON indexrelid = relation`);
}
