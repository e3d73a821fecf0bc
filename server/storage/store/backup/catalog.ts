import pg from "pg";
import { limitSilence } from "../../../platform/store/silent-sessions.ts";
import { type SqlClient, STORE_SCHEMA } from "../../../platform/store/version.ts";
import type { BackedUpTable, Manifest } from "./manifest.ts";

// The store's tables are found in the catalog, so that a new one cannot be left out of a backup.

const RANGE = /^FOR VALUES FROM \('([^']*)'\) TO \('([^']*)'\)$/;

export function qualified(name: string): string {
  return `${STORE_SCHEMA}.${pg.escapeIdentifier(name)}`;
}

export function copyTarget({ name, columns }: BackedUpTable): string {
  return `${qualified(name)} (${columns.map(pg.escapeIdentifier).join(", ")})`;
}

/** A backup or a restore may wait long for the other end of its pipe. */
const PIPE_SILENCE_SECONDS = 3600;

/** Lifts the limits that a role or a managed server may set, and pins how values are written. */
export async function prepareForCopy(sql: SqlClient): Promise<void> {
  await sql.query(`SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN
      ('statement_timeout', 'lock_timeout', 'transaction_timeout');
    SET extra_float_digits = 3; SET intervalstyle = postgres; SET row_security = off`);
  await limitSilence(sql, PIPE_SILENCE_SECONDS);
}

/** Plain and partitioned tables, without their partitions. */
export async function listTopTables(sql: SqlClient): Promise<string[]> {
  const { rows } = await sql.query<{ name: string }>(
    `SELECT relname AS name FROM pg_class
     WHERE relnamespace = to_regnamespace($1) AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY 1`,
    [STORE_SCHEMA],
  );
  return rows.map(({ name }) => name);
}

interface TableRow {
  name: string;
  columns: string[];
  sizeBytes: number;
  parent: string | null;
  bound: string | null;
}

/** The tables that hold rows. */
export async function listLeafTables(sql: SqlClient): Promise<{ table: BackedUpTable; sizeBytes: number }[]> {
  const { rows } = await sql.query<TableRow>(
    `SELECT c.relname AS name, pg_table_size(c.oid)::float8 AS "sizeBytes", p.relname AS parent,
       pg_get_expr(c.relpartbound, c.oid) AS bound,
       ARRAY(SELECT attname::text FROM pg_attribute
         WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum) AS columns
     FROM pg_class c LEFT JOIN pg_inherits ON inhrelid = c.oid LEFT JOIN pg_class p ON p.oid = inhparent
     WHERE c.relnamespace = to_regnamespace($1) AND c.relkind = 'r' ORDER BY 1`,
    [STORE_SCHEMA],
  );
  return rows.map(({ name, columns, sizeBytes, parent, bound }) => {
    if (parent === null) return { table: { name, columns, partition: null }, sizeBytes };
    const [, from, to] = RANGE.exec(bound ?? "") ?? [];
    if (!from || !to) throw new Error(`Leafwatch did not make the partition ${name}, and cannot back it up.`);
    return { table: { name, columns, partition: { parent, from, to } }, sizeBytes };
  });
}

/** Those that have been used. */
export async function listSequences(sql: SqlClient): Promise<Manifest["sequences"]> {
  const { rows } = await sql.query(
    `SELECT sequencename AS name, last_value::text AS "lastValue" FROM pg_sequences
     WHERE schemaname = $1 AND last_value IS NOT NULL ORDER BY 1`,
    [STORE_SCHEMA],
  );
  return rows;
}

/** The statements that take the foreign keys off, and those that put them back and check every row. */
export async function foreignKeyStatements(sql: SqlClient): Promise<{ drop: string; add: string }[]> {
  const { rows } = await sql.query(
    `SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS drop,
       format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)) AS add
     FROM pg_constraint WHERE connamespace = to_regnamespace($1) AND contype = 'f' AND conparentid = 0 ORDER BY 1`,
    [STORE_SCHEMA],
  );
  return rows;
}
