import pg from "pg";
import { type SqlClient, STORE_SCHEMA } from "../version.ts";

// Whatever the vault has sealed is in a column named encrypted_*. They are found in the catalog, so
// that a new one cannot be missed, and so that this works on the store of an earlier release too.

interface SealedColumn {
  table: string;
  column: string;
}

export interface SealedValue extends SealedColumn {
  stored: string;
}

function quoted({ table, column }: SealedColumn): [table: string, column: string] {
  return [`${STORE_SCHEMA}.${pg.escapeIdentifier(table)}`, pg.escapeIdentifier(column)];
}

async function sealedColumns(sql: SqlClient): Promise<SealedColumn[]> {
  const { rows } = await sql.query<SealedColumn>(
    `SELECT relname AS table, attname AS column FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
     WHERE relnamespace = to_regnamespace($1) AND relkind IN ('r', 'p') AND NOT relispartition
       AND starts_with(attname, 'encrypted_') AND NOT attisdropped ORDER BY 1, 2`,
    [STORE_SCHEMA],
  );
  return rows;
}

/** All in one statement, so that a rotation is seen whole or not at all. */
async function everySealed(sql: SqlClient): Promise<string> {
  const selects = (await sealedColumns(sql)).map((sealed) => {
    const [table, column] = quoted(sealed);
    const place = [sealed.table, sealed.column].map(pg.escapeLiteral).join(", ");
    return `UNION ALL SELECT ${place}, ${column} FROM ${table}`;
  });
  return `(SELECT '' AS table, '' AS column, NULL::text AS stored ${selects.join(" ")}) AS sealed WHERE stored IS NOT NULL`;
}

export async function readSealed(sql: SqlClient): Promise<SealedValue[]> {
  return (await sql.query<SealedValue>(`SELECT * FROM ${await everySealed(sql)}`)).rows;
}

export interface Secrets {
  count: number;
  /** The keys that they are sealed with: one, unless somebody has edited the store. */
  keyIds: string[];
}

export async function countSecrets(sql: SqlClient): Promise<Secrets> {
  const { rows } = await sql.query(`SELECT count(*)::int AS count,
    coalesce(array_agg(DISTINCT split_part(stored, '.', 2)), '{}') AS "keyIds" FROM ${await everySealed(sql)}`);
  return rows[0];
}

/** Until the transaction ends, nobody else writes a secret. */
export async function lockSealed(tx: SqlClient): Promise<void> {
  const tables = new Set((await sealedColumns(tx)).map((sealed) => quoted(sealed)[0]));
  await tx.query(`LOCK ${[...tables].join(", ")} IN EXCLUSIVE MODE`);
}

export async function replaceSealed(
  tx: SqlClient,
  values: SealedValue[],
  replacement: (stored: string) => string | null,
): Promise<void> {
  for (const sealed of await sealedColumns(tx)) {
    const before = values
      .filter((value) => value.table === sealed.table && value.column === sealed.column)
      .map(({ stored }) => stored);
    const [table, column] = quoted(sealed);
    await tx.query(
      `UPDATE ${table} SET ${column} = pair.after FROM unnest($1::text[], $2::text[]) AS pair (before, after)
       WHERE ${column} = pair.before`,
      [before, before.map(replacement)],
    );
  }
}
