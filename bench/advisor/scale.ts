import { DEFAULT_BUDGET } from "../../server/clusters/model.ts";
import { runInterleaved } from "../../server/lab/sides.ts";
import { withClient } from "../../server/platform/local-postgres/client.ts";
import type { DatabaseAdvice } from "../../server/workload/model.ts";
import type { TestDatabase, TestServer } from "../../test/postgres.ts";
import { copyDatabase } from "./databases.ts";
import { runLeafwatch } from "./leafwatch.ts";

export const TABLE_COUNT = 1000;

/** Enough that no statement is rare, so that each table is searched and sampled. */
const CALLS = 16;

/** The command has no limits of its own, so it is given those of a server in the dashboard. */
const BUDGET_FLAGS = [
  `--max-pages=${DEFAULT_BUDGET.maxPagesPerRun}`,
  `--max-mb-per-second=${DEFAULT_BUDGET.maxMbPerSecond}`,
  `--time-limit=${DEFAULT_BUDGET.timeLimitSeconds}`,
];

/** A low fillfactor makes it large enough to deserve indexes, and quick to fill and to scan. */
const createTable = (table: string): string => `
  CREATE TABLE ${table} WITH (fillfactor = 10) AS
  SELECT g AS id, g * 7 % 500 AS owner_id, g * 13 % 1500 + 1 AS parent_id, 'Code' || g AS code, g * 31 % 997 AS amount,
    date '2025-01-01' + g % 365 AS day
  FROM generate_series(1, 1800) g;
  ALTER TABLE ${table} ADD PRIMARY KEY (id)`;

const statementsOn = (table: string, parent: string): string[] => [
  `SELECT * FROM ${table} WHERE id = 5`,
  `SELECT * FROM ${table} WHERE owner_id = 7 ORDER BY day DESC LIMIT 3`,
  `SELECT sum(amount) FROM ${table} WHERE day BETWEEN '2025-03-01' AND '2025-03-03'`,
  `SELECT c.code, p.code FROM ${table} c JOIN ${parent} p ON p.id = c.parent_id WHERE p.id = 14`,
  `UPDATE ${table} SET amount = amount + 1 WHERE code = 'Code9'`,
];

const TABLES = Array.from({ length: TABLE_COUNT }, (_, at) => `t${at}`);

export interface ScaleResult {
  statementCount: number;
  durationMs: number;
  suggestionCount: number;
  /** Includes those that the budget left out. */
  unplannedCount: number;
}

/** Resolves to the number of statements. */
function useTables(database: TestDatabase, tables: string[]): Promise<number> {
  const statements = tables.flatMap((table, at) => statementsOn(table, tables.at(at - 1) as string));
  return withClient(database.connection, async (client) => {
    for (const statement of statements) await client.query(`${statement};`.repeat(CALLS));
    return statements.length;
  });
}

/** Times `advise` in two copies of one schema. The statements of the first use a tenth of its tables. */
export async function measureScale(server: TestServer): Promise<Record<"few" | "many", ScaleResult>> {
  const many = await server.createDatabase("many");
  await withClient(many.connection, async (client) => {
    await client.query("CREATE EXTENSION pg_stat_statements");
    for (const table of TABLES) await client.query(createTable(table));
    await client.query("VACUUM (ANALYZE)");
    await client.query("SELECT pg_stat_statements_reset()");
  });
  const few = await copyDatabase(server, many, "few");
  const counts = {
    few: await useTables(few, TABLES.slice(0, TABLE_COUNT / 10)),
    many: await useTables(many, TABLES),
  };

  const time = (database: TestDatabase) => async () => {
    const start = performance.now();
    const json = await runLeafwatch("advise", database, "json", BUDGET_FLAGS);
    const durationMs = performance.now() - start;
    const { suggestions, unplanned }: DatabaseAdvice = JSON.parse(json);
    if (suggestions.length === 0)
      throw new Error("Nothing was suggested, so the time is not that of a real run.");
    return { durationMs, suggestionCount: suggestions.length, unplannedCount: unplanned.length };
  };
  const runs = await runInterleaved({ few: time(few), many: time(many) }, { rounds: 1 });
  const resultOf = (name: keyof typeof runs): ScaleResult => ({
    ...(runs[name][0] as (typeof runs)["few"][number]),
    statementCount: counts[name],
  });
  return { few: resultOf("few"), many: resultOf("many") };
}
