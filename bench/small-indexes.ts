import type { TestDatabase, TestServer } from "../test/postgres.ts";

export const INDEXES_PER_TABLE = 2;
const TABLES_PER_TRANSACTION = 10;
const BUILDERS = 2;

/** A database with our extension and many small tables. With few rows, 50,000 indexes take under a minute. */
export async function makeSmallIndexes(
  server: TestServer,
  indexCount: number,
  rowsPerTable = 10,
): Promise<TestDatabase> {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  const build = (_: unknown, builder: number): Promise<unknown> =>
    database.query(`DO $$ BEGIN FOR n IN ${builder + 1}..${indexCount / INDEXES_PER_TABLE} BY ${BUILDERS} LOOP
      EXECUTE format('CREATE TABLE t%s AS SELECT g AS id, g * 7 %% 1000 AS k FROM generate_series(1, ${rowsPerTable}) g;
        CREATE UNIQUE INDEX ON t%1$s (id); CREATE INDEX ON t%1$s (k)', n);
      IF n / ${BUILDERS} % ${TABLES_PER_TRANSACTION} = 0 THEN COMMIT; END IF; END LOOP; END $$`);
  await Promise.all(Array.from({ length: BUILDERS }, build));
  await database.query("ANALYZE pg_class, pg_index, pg_attribute, pg_depend, pg_type");
  return database;
}
