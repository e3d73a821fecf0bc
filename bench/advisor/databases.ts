import type pg from "pg";
import { withClient } from "../../server/platform/local-postgres/client.ts";
import { NEWEST_MAJOR } from "../../server/platform/model/versions.ts";
import { startServer, type TestDatabase, type TestServer } from "../../test/postgres.ts";
import { type Call, loadWorkload, type Workload } from "./workload.ts";

/** The role that Leafwatch connects as. Its password is its name. */
export const READER = "reader";

/** As a provider would offer it: with `pg_stat_statements`, and without our extension. */
export async function withManagedServer<Result>(
  work: (server: TestServer) => Promise<Result>,
  major = NEWEST_MAJOR,
): Promise<Result> {
  const server = await startServer({
    major,
    extension: false,
    settings: {
      shared_preload_libraries: "pg_stat_statements",
      "pg_stat_statements.max": "20000",
      shared_buffers: "512MB",
      max_wal_size: "4GB",
    },
  });
  try {
    await server.query(
      `CREATE ROLE ${READER} LOGIN PASSWORD '${READER}' IN ROLE pg_monitor, pg_read_all_data`,
    );
    return await work(server);
  } finally {
    await server.stop();
  }
}

/** A database that holds the workload's tables, to be copied. */
export async function loadTemplate(server: TestServer, workload: Workload): Promise<TestDatabase> {
  await server.query("DROP DATABASE IF EXISTS loaded");
  const template = await server.createDatabase("loaded");
  await withClient(template.connection, (client) => loadWorkload(client, workload));
  return template;
}

/** Replaces any database of that name. A copy starts with no counters and no statements. */
export async function copyDatabase(
  server: TestServer,
  template: TestDatabase,
  name: string,
): Promise<TestDatabase> {
  await server.query(`DROP DATABASE IF EXISTS ${name}`);
  await server.query(`CREATE DATABASE ${name} TEMPLATE ${template.connection.database} STRATEGY FILE_COPY`);
  return server.database(name);
}

export interface IndexRow {
  schema: string;
  name: string;
  definition: string;
  sizeBytes: number;
}

/** Those that have storage: a partitioned index is listed as its partitions. */
export function listIndexes(database: TestDatabase): Promise<IndexRow[]> {
  return database.query<IndexRow>(`SELECT schemaname AS schema, indexrelname AS name,
    pg_get_indexdef(indexrelid) AS definition, pg_relation_size(indexrelid)::float8 AS "sizeBytes"
    FROM pg_stat_user_indexes ORDER BY 1, 2`);
}

/** The plan's text, which ends with the statement's identifier. */
export async function explain(client: pg.Client, { sql, values }: Call): Promise<string> {
  const { rows } = await client.query(`EXPLAIN (VERBOSE, COSTS OFF) ${sql}`, values);
  return rows.map((row) => row["QUERY PLAN"]).join("\n");
}

/** The pages that each statement touched, in shared buffers or temporary files, once `calls` have run. */
export async function readPages(client: pg.Client, calls: Call[]): Promise<Map<string, number>> {
  const { rows } = await client.query<{ id: string; calls: number; pages: number }>(
    `SELECT queryid AS id, calls::int,
       (shared_blks_hit + shared_blks_read + temp_blks_read + temp_blks_written)::float8 AS pages
     FROM pg_stat_statements JOIN pg_database ON oid = dbid WHERE datname = current_database()`,
  );
  const pages = new Map<string, number>();
  for (const call of calls) {
    if (pages.has(call.statement)) continue;
    const id = /Query Identifier: (\S+)/.exec(await explain(client, call))?.[1];
    const row = rows.find((row) => row.id === id);
    if (row?.calls !== calls.filter(({ statement }) => statement === call.statement).length)
      throw new Error(`The calls of ${call.statement} are not one entry of pg_stat_statements.`);
    pages.set(call.statement, row.pages);
  }
  return pages;
}
