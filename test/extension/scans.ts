import type pg from "pg";

export const STOCK_FUNCTIONS = { btree: "pgstatindex", hash: "pgstathashindex" } as const;
export type IndexKind = keyof typeof STOCK_FUNCTIONS;

export const CREATE_EXTENSIONS = "CREATE EXTENSION leafwatch; CREATE EXTENSION pgstattuple";

/** The row, or the SQLSTATE of the refusal. */
type Outcome = pg.QueryResultRow | string;

async function outcome(client: pg.Client, call: string, index: string): Promise<Outcome> {
  return client.query(`SELECT * FROM ${call}`, [index]).then(
    ({ rows }) => rows[0],
    (error) => error.code,
  );
}

export async function scanEachWay(
  client: pg.Client,
  kind: IndexKind,
  index: string,
): Promise<{ stock: Outcome; on: Outcome; off: Outcome }> {
  const name = STOCK_FUNCTIONS[kind];
  return {
    stock: await outcome(client, `${name}($1::regclass)`, index),
    on: await outcome(client, `leafwatch_${name}($1, streaming => true)`, index),
    off: await outcome(client, `leafwatch_${name}($1, streaming => false)`, index),
  };
}

/** As JSON, so that bigints arrive as numbers. `options` are named arguments, in SQL. */
async function scan(
  client: pg.Client,
  name: string,
  index: string,
  options: string,
): Promise<pg.QueryResultRow> {
  const call = `${name}($1${options && `, ${options}`})`;
  return (await client.query(`SELECT to_json(${call}) AS row`, [index])).rows[0].row;
}

export const scanBtree = (client: pg.Client, index: string, options = "") =>
  scan(client, "leafwatch_btree", index, options);
export const scanPages = (client: pg.Client, index: string, options = "") =>
  scan(client, "leafwatch_pages", index, options);
export const scanTable = (client: pg.Client, table: string, options = "") =>
  scan(client, "leafwatch_table", table, options);
export const probeRange = (client: pg.Client, index: string, options = "") =>
  scan(client, "leafwatch_range_probe", index, options);

/** Without the columns that depend on the cache, the clock and chance. */
export function findings(row: pg.QueryResultRow): pg.QueryResultRow {
  const { pages_hit, pages_read, elapsed_ms, read_path, used_seed, ...rest } = row;
  return rest;
}

export async function numberFrom(client: pg.Client, sql: string, values?: unknown[]): Promise<number> {
  return Number((await client.query({ text: sql, values, rowMode: "array" })).rows[0][0]);
}

/** The size after a real REINDEX, which is then rolled back. */
export async function reindexedBytes(client: pg.Client, index: string): Promise<number> {
  await client.query(`BEGIN; REINDEX INDEX ${index}`);
  const sizeBytes = await numberFrom(client, "SELECT pg_relation_size($1)", [index]);
  await client.query("ROLLBACK");
  return sizeBytes;
}

/** For scripts with VACUUM in them, which cannot share a query with other statements. */
export async function runEach(client: pg.Client, script: string): Promise<void> {
  for (const statement of script.split(";")) await client.query(statement);
}
