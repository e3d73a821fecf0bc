import type pg from "pg";

/** The row of `leafwatch_verify`, as JSON so that bigints arrive as numbers. `options` are its other arguments, in SQL. */
export async function verify(client: pg.Client, index: string, options = ""): Promise<pg.QueryResultRow> {
  const call = `leafwatch_verify($1${options && `, ${options}`})`;
  return (await client.query(`SELECT to_json(${call}) AS row`, [index])).rows[0].row;
}
