import type pg from "pg";

/** An `INSERT ... SELECT` of rows `t` that changes some of their columns. All of it is SQL. */
export interface Copy {
  table: string;
  from: string;
  /** Null leaves a column to its default. */
  changes: Record<string, string | null>;
}

export async function copyRows(client: pg.ClientBase, { table, from, changes }: Copy): Promise<void> {
  const { fields } = await client.query(`SELECT * FROM ${table} LIMIT 0`);
  const columns = fields.map(({ name }) => name).filter((name) => changes[name] !== null);
  await client.query(`INSERT INTO ${table} (${columns.map((name) => `"${name}"`)})
    SELECT ${columns.map((name) => changes[name] ?? `t."${name}"`)} FROM ${from}`);
}
