import type pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startServer, type TestServer } from "../postgres.ts";
import { variants } from "../suite.ts";
import { reindexedBytes, runEach, scanBtree, scanPages } from "./scans.ts";

const DRAWS = 200;
const ROWS = 60_000;

/** Which rows go. A leaf holds about 30, so an index has about 2,000 leaves. */
const DECAYS = {
  scattered: "hashint4(k) % 2 = 0",
  clustered: "hashint4(k / 3000) % 3 = 0 AND k % 10 > 0",
  // Every 20th leaf or so, which is the length of a stretch in a sample of 200.
  periodic: "k % 600 < 150 AND k % 30 > 0",
  rare: "k % 6000 < 60 AND k % 30 > 0",
  "nearly total": "k % 6000 > 90",
};

let server: TestServer;
let client: pg.Client;

beforeAll(async () => {
  server = await startServer({ settings: { autovacuum: "off", shared_buffers: "256MB" } });
  client = await server.connect();
  await client.query("CREATE EXTENSION leafwatch");
});
afterAll(() => server?.stop());

async function drawAll(name, index, options) {
  const { rows } = await client.query(
    `SELECT to_json(${name}($1, seed => seed, ${options})) AS row FROM generate_series(1, ${DRAWS}) seed`,
    [index],
  );
  return rows.map(({ row }) => row);
}

/** `widest` keeps a margin from covering by being useless. */
function expectCoverage(draws, column, margin, truth, widest) {
  const covering = draws.filter(
    (row) => row[margin] !== null && Math.abs(row[column] - truth) <= row[margin],
  );
  expect.soft(covering.length, column).toBeGreaterThanOrEqual(0.9 * DRAWS);
  const median = draws.map((row) => row[margin]).sort((a, b) => a - b)[DRAWS / 2];
  expect.soft(median, margin).toBeLessThanOrEqual(widest);
}

async function expectBtreeCoverage(index, options) {
  const exact = await scanBtree(client, index);
  const draws = await drawAll("leafwatch_btree", index, `${options}, edge_pages => 0`);
  expectCoverage(draws, "avg_leaf_density", "density_margin", exact.avg_leaf_density, 9);
  expectCoverage(draws, "leaf_fragmentation", "fragmentation_margin", exact.leaf_fragmentation, 15);
  const truth = await reindexedBytes(client, index);
  expectCoverage(draws, "rebuilt_bytes", "rebuilt_margin_bytes", truth, 0.12 * exact.index_size);
  return draws;
}

describe.each(variants(2, Object.entries(DECAYS)))("%s decay", (name, condition) => {
  const table = name.replace(" ", "_");

  // One index follows the table's order, and the other does not, and grew by splits.
  beforeAll(() =>
    client.query(`
      CREATE TABLE ${table} (k int, filler text, shuffled int);
      CREATE INDEX ${table}_shuffled ON ${table} (shuffled) INCLUDE (filler);
      INSERT INTO ${table} SELECT k, repeat('x', 224), hashint4(-k) FROM generate_series(1, ${ROWS}) k;
      CREATE INDEX ${table}_ordered ON ${table} (k) INCLUDE (filler);
      DELETE FROM ${table} WHERE ${condition}`),
  );

  test.each(["ordered", "shuffled"])("before VACUUM, margins hold on the %s index", async (order) => {
    await expectBtreeCoverage(`${table}_${order}`, "sample_pages => 200, table_pages => 400");
  });

  test("margins hold where table_pages is the limit", async () => {
    const draws = await expectBtreeCoverage(`${table}_shuffled`, "sample_pages => 600, table_pages => 100");
    expect(Math.max(...draws.map((row) => row.visited_table_pages))).toBe(100);
    if (name === "periodic") await expectBtreeCoverage(`${table}_ordered`, "table_pages => 100");
  });

  test("after VACUUM, margins hold", async () => {
    await client.query(`VACUUM (INDEX_CLEANUP ON) ${table}`);
    await expectBtreeCoverage(`${table}_shuffled`, "sample_pages => 200");
    // A sample of the ordered one would often hold no leaf, and give no density.
    if (name !== "nearly total") await expectBtreeCoverage(`${table}_ordered`, "sample_pages => 200");
  });
});

test("margins hold for posting lists whose rows are dead", async () => {
  await client.query(`
    CREATE TABLE versions AS SELECT k, k / 12 AS dozen, k % 50 AS few FROM generate_series(1, 200000) k;
    CREATE INDEX versions_dozen ON versions (dozen) WITH (fillfactor = 30);
    CREATE INDEX versions_few ON versions (few) WITH (fillfactor = 30);
    DELETE FROM versions WHERE hashint4(k) % 4 <> 0`);
  await expectBtreeCoverage("versions_dozen", "sample_pages => 200, table_pages => 200");
  await expectBtreeCoverage("versions_few", "sample_pages => 200, table_pages => 200");
});

test("the margin of free_percent holds", async () => {
  await runEach(
    client,
    `CREATE TABLE others AS SELECT k, point(k, k % 100) AS p, ARRAY[k] AS tags FROM generate_series(1, ${ROWS}) k;
     CREATE INDEX others_gist ON others USING gist (p);
     CREATE INDEX others_spgist ON others USING spgist (p);
     CREATE INDEX others_gin ON others USING gin (tags);
     CREATE INDEX others_hash ON others USING hash (k) WITH (fillfactor = 30);
     DELETE FROM others WHERE (${DECAYS.clustered}) OR (${DECAYS.periodic});
     VACUUM others`,
  );
  for (const index of ["others_gist", "others_spgist", "others_gin", "others_hash"]) {
    const exact = await scanPages(client, index);
    expect(exact.free_margin).toBe(0);
    const draws = await drawAll("leafwatch_pages", index, "sample_pages => 100");
    expect(draws[0].sampled).toBe(true);
    expectCoverage(draws, "free_percent", "free_margin", exact.free_percent, 9);
  }
});
