import { afterAll, beforeAll, expect, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { connectionUrl, startServer } from "../../../test/postgres.ts";
import { claimVersion } from "../../../test/stand-ins.ts";

const LONG = { tags: "long" };

let server;
beforeAll(async () => {
  server = await startServer();
  await server.query("CREATE ROLE reader LOGIN PASSWORD 'p' IN ROLE pg_monitor, pg_read_all_data");
});
afterAll(() => server?.stop());

/** With both extensions, and an index that a rebuild would shrink by about three quarters. */
async function newerDatabase() {
  const database = await server.createDatabase();
  await database.query(`CREATE EXTENSION leafwatch; CREATE EXTENSION pgstattuple;
    CREATE TABLE t AS SELECT generate_series(1, 40000) AS k; CREATE INDEX t_k ON t (k); DELETE FROM t WHERE k % 4 > 0`);
  await database.query("VACUUM ANALYZE t");
  await claimVersion(database, "19beta2");
  return database;
}

/** The function keeps its place in its extension, and fails whenever it is called. */
async function breakFunction(database, name) {
  const rows = await database.query(
    `SELECT format('CREATE OR REPLACE FUNCTION %s(%s) RETURNS %s LANGUAGE plpgsql AS %L', proname,
       pg_get_function_arguments(oid), pg_get_function_result(oid), 'BEGIN RAISE ''unknown page layout''; END') AS change
     FROM pg_proc WHERE proname = $1`,
    [name],
  );
  for (const { change } of rows) await database.query(change);
}

async function run(command, database) {
  const url = connectionUrl({ ...database.connection, user: "reader", password: "p" });
  const { code, stdout, stderr } = await runCommand([command, url, "--format", "json"]);
  expect(code, stderr).toBe(0);
  return { ...JSON.parse(stdout), stderr };
}

async function scan(database) {
  const { indexes, tables, stderr, notChecked } = await run("scan", database);
  const index = indexes.find(({ name }) => name === "t_k");
  expect(stderr).toContain("PostgreSQL 19beta2, a primary. Leafwatch is tested with 14 to 18.");
  expect(index.skipReason).toBeNull();
  expect(index.rebuiltBytes / index.sizeBytes).toBeCloseTo(0.27, 1);
  return { index, table: tables.find(({ name }) => name === "t"), stderr, notChecked };
}

test("a newer server is measured by the best source that works", async () => {
  const database = await newerDatabase();
  const best = await scan(database);
  expect([best.index.source, best.table.source]).toEqual(["exact", "exact"]);

  await breakFunction(database, "leafwatch_btree");
  const second = await scan(database);
  expect(second.stderr).toMatch(/cannot run: unknown page layout\. .* supports PostgreSQL 19\./);
  expect(second.index).toMatchObject({ source: "rows", leafFragmentationPercent: 0 });
  expect(second.table.source).toBe("rows");

  await breakFunction(database, "pgstatindex");
  const third = await scan(database);
  expect(third.stderr).toContain("Stock pgstattuple is created but cannot run: unknown page layout.");
  expect(third.index).toMatchObject({ source: "rows", leafFragmentationPercent: null });
});

test("without a row sample it is pgstattuple, and then the estimate", LONG, async () => {
  const database = await newerDatabase();
  await breakFunction(database, "leafwatch_table");
  await database.query("ALTER FUNCTION pg_column_size RENAME TO new_column_size");
  expect((await scan(database)).index.source).toBe("pgstattuple");
  await breakFunction(database, "pgstatindex");
  expect((await scan(database)).index.source).toBe("estimate");
});

test("statistics views that have changed leave their figures unknown", LONG, async () => {
  const database = await newerDatabase();
  const views = await database.query(
    `SELECT relname FROM pg_class WHERE relkind = 'v' AND relnamespace = 'pg_catalog'::regnamespace
       AND relname ~ '^pg_(stat|replication|prepared|available)'`,
  );
  for (const { relname } of views)
    await database.query(`SET allow_system_table_mods = on; ALTER VIEW ${relname} RENAME TO new_${relname}`);
  const { index, notChecked } = await scan(database);
  expect(index.source).toBe("exact");
  expect(JSON.stringify(notChecked)).toContain("does not exist");
});

test("it is not told to install an extension that has not been run there", LONG, async () => {
  const bare = await startServer({ extension: false });
  try {
    await claimVersion(bare, "20.1");
    const { code, stderr } = await runCommand(["scan", bare.url]);
    expect(code, stderr).toBe(0);
    expect(stderr).toContain("has not been run on PostgreSQL 20");
    expect(stderr).not.toContain("make install");
  } finally {
    await bare.stop();
  }
});
