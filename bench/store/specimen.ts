import type { TestDatabase, TestServer } from "../../test/postgres.ts";

/** A server's database in the generated fleet has 10 copies of each. */
export const SPECIMEN_INDEXES = 25;

/** A real database whose snapshot gives the generator its rows, so that they are as wide as real ones. */
export async function makeSpecimen(server: TestServer): Promise<TestDatabase> {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  // A column of unbounded text would add a TOAST index to each table.
  await database.query(`DO $$ BEGIN FOR n IN 1..10 LOOP
    EXECUTE format('CREATE TABLE t%s AS SELECT g AS id, md5(g::text)::varchar(32) AS k FROM generate_series(1, 10000) g;
      CREATE UNIQUE INDEX ON t%1$s (id); CREATE INDEX ON t%1$s (k)', n);
    END LOOP; END $$;
    CREATE INDEX repeated ON t1 (k);
    CREATE INDEX hashed ON t2 USING hash (k);
    CREATE INDEX inverted ON t3 USING gin ((ARRAY[id % 100]));
    CREATE TABLE large AS SELECT g AS id, md5(g::text)::varchar(32) AS k FROM generate_series(1, 300000) g;
    CREATE INDEX ON large (id); CREATE INDEX ON large (k);
    DELETE FROM large WHERE id % 10 > 0`);
  await database.query("VACUUM ANALYZE");
  return database;
}
