import { join } from "node:path";
import type pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runEach } from "../../../test/extension/scans.ts";
import { drawShapes } from "../../../test/extension/shapes.ts";
import { startPgBouncer } from "../../../test/pgbouncer.ts";
import { startServer, type TestServer } from "../../../test/postgres.ts";
import {
  asReader,
  beyond,
  CREATE_READER,
  coveredShare,
  indexMisses,
  type Miss,
  sampleTables,
  tableMisses,
} from "../../../test/row-sample.ts";
import { startStandby } from "../../../test/standby.ts";
import { PACKAGE_ROOT } from "../../platform/package.ts";

const USER_TABLES = "oid >= 16384";
let server: TestServer;

async function start(major?: number): Promise<TestServer> {
  const started = await startServer({
    major,
    extension: false,
    settings: { autovacuum: "off", shared_buffers: "512MB" },
  });
  await started.query(CREATE_READER);
  return started;
}

beforeAll(async () => {
  server = await start();
});
afterAll(() => server?.stop());

async function load(fixture?: string, on = server) {
  const database = await on.createDatabase();
  if (fixture) await database.psql(join(PACKAGE_ROOT, "test/fixtures", fixture));
  const client: pg.Client = await database.connect();
  const sample = (options = {}) => sampleTables(asReader(database.connection), USER_TABLES, options);
  return { database, client, sample };
}

/** Prints the figures that docs/methods/row-sample.md gives. An empty TOAST table's index would only pad them. */
function report(label: string, all: Miss[]): Miss[] {
  const misses = all.filter(({ name, marginPoints }) => !(name.startsWith("pg_toast") && marginPoints === 0));
  const sorted = misses
    .flatMap(({ points }) => (points === null ? [] : Math.abs(points)))
    .sort((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1);
  console.log(
    `${label}: ${misses.length} draws, ${misses.length - sorted.length} unknown, median ${at(0.5)}, 90% ${at(0.9)}, worst ${at(1)} points, ${(100 * coveredShare(misses)).toFixed(0)}% covered`,
  );
  return misses;
}

test.each(["index-zoo.sql", "verdicts/without-the-extension.sql"])(
  "every B-tree of %s is within 3 points of REINDEX",
  async (fixture) => {
    const { client, sample } = await load(fixture);
    const scans = () => client.query("SELECT indexrelname, idx_scan FROM pg_stat_user_indexes ORDER BY 1");
    const before = await scans();
    const samples = await sample({ draws: 3 });
    const misses = report(fixture, await indexMisses(client, samples));
    expect(beyond(misses, 3)).toEqual([]);
    expect(coveredShare(misses)).toBeGreaterThanOrEqual(0.9);
    expect((await scans()).rows).toEqual(before.rows);
  },
);

test.each([
  [18, 3, 24, 80_000],
  [14, 4, 8, 120_000],
])("on PostgreSQL %i, so is every one of the random shapes", async (major, seed, tables, rows) => {
  const own = await start(major);
  onTestFinished(own.stop);
  const { client, sample } = await load(undefined, own);
  const [ofIndexes, ofTables] = [[], []];
  for (const { table, statements } of drawShapes(seed, tables, rows)) {
    for (const statement of statements) await client.query(statement);
    const samples = await sample();
    ofIndexes.push(...(await indexMisses(client, samples)));
    ofTables.push(...(await tableMisses(client, samples)));
    await client.query(`DROP TABLE ${table}`);
  }
  expect(beyond(report(`Shapes on ${major}`, ofIndexes), 3)).toEqual([]);
  expect(beyond(report(`Their tables on ${major}`, ofTables), 5)).toEqual([]);
  expect(Math.min(coveredShare(ofIndexes), coveredShare(ofTables))).toBeGreaterThanOrEqual(0.9);
});

test("margins cover repeated keys in a table that is not read whole, which only unscanned indexes leave unknown", async () => {
  const { client, sample } = await load("repeated-keys.sql");
  const unscanned = report("Repeated keys, unscanned", await indexMisses(client, await sample({ draws: 3 })));
  const { rows } = await client.query(
    "SELECT pg_get_indexdef(indexrelid, 1, true) AS key FROM pg_index WHERE indrelid = 'repeats'::regclass",
  );
  await client.query("SET enable_seqscan = off; SELECT count(*) FROM repeats WHERE cycle = 7 OR cycle = 8");
  for (const { key } of rows) await client.query(`SELECT FROM repeats WHERE ${key} = '1'`);
  await client.query("SELECT pg_stat_force_next_flush()");
  const scanned = report("Repeated keys, scanned", await indexMisses(client, await sample({ draws: 3 })));
  expect(beyond(scanned, 5)).toEqual([]);
  expect(Math.min(coveredShare(unscanned), coveredShare(scanned))).toBeGreaterThanOrEqual(0.9);
});

test("margins cover clustered deletes, a drained queue and a rare predicate", async () => {
  const { client, sample } = await load();
  const kept = {
    pages: "hashint4(k / 22) % 2 = 0",
    stretches: "hashint4(k / 3000) % 3 = 0",
    few: "hashint4(k / 100) % 200 = 0",
    queue: "k > 399000",
  };
  for (const [name, condition] of Object.entries(kept)) {
    await runEach(
      client,
      `CREATE UNLOGGED TABLE ${name} WITH (fillfactor = 10) AS SELECT generate_series(1, 400000) AS k;
      CREATE UNIQUE INDEX ON ${name} (k); DELETE FROM ${name} WHERE NOT (${condition})`,
    );
  }
  const samples = await sample({ draws: 10 });
  const misses = report("Clustered deletes", await indexMisses(client, samples));
  expect(beyond(misses, 3).length).toBeLessThanOrEqual(1);
  expect(coveredShare(misses)).toBeGreaterThanOrEqual(0.9);
  expect(coveredShare(report("Their tables", await tableMisses(client, samples)))).toBeGreaterThanOrEqual(
    0.9,
  );

  await runEach(
    client,
    `DROP TABLE ${Object.keys(kept)}; CREATE UNLOGGED TABLE jobs WITH (fillfactor = 10) AS SELECT g AS k, g % 20000 = 0 AS is_open FROM generate_series(1, 400000) g;
    CREATE INDEX ON jobs (k) WHERE is_open; INSERT INTO jobs SELECT -g, true FROM generate_series(1, 6000) g;
    DELETE FROM jobs WHERE k + 0 < -1000;
    SELECT count(*) FROM jobs WHERE is_open AND k = 1; SELECT pg_stat_force_next_flush()`,
  );
  const rare = await indexMisses(client, await sample({ draws: 5 }));
  expect(rare.map(({ points }) => points)).toEqual([0, 0, 0, 0, 0]);
});

test("the tables of the zoo are within 5 points of VACUUM FULL, and no fresh one is called bloated", async () => {
  const { client, sample } = await load("table-zoo.sql");
  const [whole, small] = [await sample(), await sample({ maxPages: 300, draws: 10 })];
  for (const { table, space } of [...whole, ...small].filter(({ table }) =>
    table.quotedName.includes("fresh_"),
  ))
    expect((space.rebuiltBytes ?? space.sizeBytes) / space.sizeBytes, table.quotedName).toBeGreaterThan(0.9);
  expect(beyond(await indexMisses(client, whole), 3)).toEqual([]);
  const misses = await tableMisses(client, [...whole, ...small]);
  expect(beyond(report("Table zoo", misses.slice(0, whole.length)), 5)).toEqual([]);
  expect(coveredShare(report("Table zoo, 300 pages", misses.slice(whole.length)))).toBeGreaterThanOrEqual(
    0.9,
  );
});

test("it works on a standby, through a pooler, and on the system catalogs", async () => {
  const own = await start();
  onTestFinished(own.stop);
  const { database, client } = await load(undefined, own);
  await client.query(`CREATE TABLE logged AS SELECT generate_series(1, 5000) AS k; CREATE INDEX ON logged (k);
    CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS k`);
  const standby = await startStandby(own, { extension: false });
  onTestFinished(standby.stop);
  await standby.catchUp();
  const onStandby = asReader({ ...standby.connection, database: database.connection.database });
  const [logged, unlogged] = await sampleTables(onStandby, USER_TABLES);
  expect(logged.space.liveRows).toBe(5000);
  expect(unlogged.refusal).toMatch(/unlogged/);

  const pooler = await startPgBouncer(asReader(database.connection));
  onTestFinished(pooler.stop);
  expect((await sampleTables(pooler.connection, USER_TABLES))[0].indexes).toEqual(logged.indexes);

  const catalogs = await sampleTables(
    asReader(database.connection),
    "relnamespace = 'pg_catalog'::regnamespace AND NOT relisshared",
  );
  expect(catalogs.filter(({ refusal }) => refusal !== null)).toEqual([]);
  const known = (await indexMisses(client, catalogs)).filter(({ points }) => points !== null);
  expect(known.length).toBeGreaterThan(100);
  expect(beyond(known, 3)).toEqual([]);
});
