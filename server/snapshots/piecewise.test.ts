import { afterAll, beforeAll, expect, test } from "vitest";
import { startServer } from "../../test/postgres.ts";
import { variants } from "../../test/suite.ts";
import { NO_BUDGET } from "../clusters/model.ts";
import { withSession } from "../platform/connections/session.ts";
import { scanPiece } from "../sources/extension.ts";
import { joinPieces, pieceFigures } from "../sources/pieces.ts";
import { NO_PRIOR_STATE } from "./model.ts";
import { takeSnapshot } from "./snapshot.ts";

let server;
let database;

/** Scans one index. `advanced` runs between two pieces. */
async function scan(
  name,
  { exact = false, checksDeadRows = true, mbPerSecond = null, from = null, advanced = async () => {} } = {},
) {
  const pieces = [];
  let outcome;
  const sink = {
    reached: async (_report, _node, databases) => databases.filter(({ isEntry }) => isEntry),
    listed: async (listing) =>
      listing.indexes
        .filter((index) => index.name === name)
        .map((index) => ({
          database: listing.database,
          index,
          prior: { ...NO_PRIOR_STATE, unfinished: from },
        })),
    starting: async () => {},
    advanced: (_, progress) => advanced(pieces.push(JSON.parse(JSON.stringify(progress)))),
    measured: async (results) => {
      [outcome] = results;
    },
  };
  const plan = {
    exact,
    checksDeadRows,
    budget: { ...NO_BUDGET, maxMbPerSecond: mbPerSecond },
    pagesVisited: 0,
    owedUntilMs: 0,
  };
  await takeSnapshot(async () => database.connection, plan, sink, new AbortController().signal);
  return { ...outcome, pieces };
}

const stock = async (name) => (await database.query("SELECT * FROM pgstatindex($1)", [name]))[0];
const sum = (values) => values.reduce((total, value) => total + value, 0);

async function makeLarge(name) {
  await database.query(`CREATE TABLE ${name} WITH (autovacuum_enabled = off) AS
      SELECT g, repeat(md5(g::text), 8) AS k FROM generate_series(1, 150000) g;
    CREATE INDEX ${name}_k ON ${name} (k) WITH (fillfactor = 40)`);
}

beforeAll(async () => {
  server = await startServer();
  database = await server.createDatabase();
  await database.query(`CREATE EXTENSION leafwatch; CREATE EXTENSION pgstattuple;
    CREATE TABLE decayed (g int, k text, tags int[]) WITH (autovacuum_enabled = off); CREATE INDEX decayed_k ON decayed (k);
    INSERT INTO decayed SELECT g, repeat(md5(g::text), 8), ARRAY[g, g % 7] FROM generate_series(1, 200000) g;
    CREATE INDEX decayed_gin ON decayed USING gin (tags); DELETE FROM decayed WHERE g % 3 = 0`);
});
afterAll(() => server?.stop());

test("an exact scan in pieces gives pgstatindex's figures, and the rebuilt size of a single call", async () => {
  const { figures, layout, pieces } = await scan("decayed_k", { exact: true });
  const row = await stock("decayed_k");
  const [whole] = await database.query("SELECT * FROM leafwatch_btree('decayed_k')");
  expect(pieces.length).toBeGreaterThan(0);
  expect(figures).toMatchObject({
    source: "exact",
    readPath: "stream",
    sizeBytes: Number(row.index_size),
    leafPages: Number(row.leaf_pages),
    internalPages: Number(row.internal_pages),
    leafDensityPercent: row.avg_leaf_density,
    leafFragmentationPercent: row.leaf_fragmentation,
    densityMarginPoints: 0,
    leftDeadLeaves: Number(whole.left_dead_leaves),
  });
  expect(Math.abs(figures.rebuiltBytes - whole.rebuilt_bytes) / figures.sizeBytes).toBeLessThan(0.015);
  expect(figures.deadEntryPercent).toBeCloseTo(33.3, -0.6);
  expect(figures.rebuiltBytes + figures.deadRowBytes + figures.sparseLeafBytes + figures.freePageBytes).toBe(
    figures.sizeBytes,
  );
  expect(layout.densityHistogram).toEqual(whole.density_histogram.map(Number));
  expect(layout.pageMap.leafPages).toEqual(whole.map_leaf_pages.map(Number));
  layout.pageMap.leafDensityPercents.forEach((density, cell) => {
    expect(density).toBeCloseTo(whole.map_leaf_density[cell], 0);
  });
});

test("a large index is sampled to about a point, unless it is asked for exactly", async () => {
  const { figures, layout } = await scan("decayed_k");
  const row = await stock("decayed_k");
  expect(figures.source).toBe("sampled");
  expect(figures.scannedPages).toBeLessThan(row.leaf_pages / 3);
  expect(figures.densityMarginPoints).toBeGreaterThan(0.3);
  expect(figures.densityMarginPoints).toBeLessThanOrEqual(1.3);
  // Three margins: a sample is drawn anew on each run of this test.
  expect(Math.abs(figures.leafDensityPercent - row.avg_leaf_density)).toBeLessThan(
    3 * figures.densityMarginPoints,
  );
  expect(sum([...layout.pageMap.leafPages, ...layout.pageMap.internalPages])).toBe(figures.scannedPages);
});

test("without the check of dead rows, no table page is read, and the figures say so", async () => {
  const { figures } = await scan("decayed_k", { checksDeadRows: false });
  expect(figures).toMatchObject({
    visitedTablePages: 0,
    deadRowBytes: null,
    deadEntryPercent: null,
    leftDeadLeaves: null,
  });
  expect(figures.caveat).toMatch(/Dead tuples were not checked/);
});

test("a cap makes the pieces smaller, and pauses between them, for other kinds too", {
  tags: "long",
}, async () => {
  await server.restart();
  const startedMs = performance.now();
  const { figures, pieces } = await scan("decayed_gin", { mbPerSecond: 4 });
  const [whole] = await database.query("SELECT * FROM leafwatch_pages('decayed_gin')");
  const { pagesRead } = pieces.at(-1).done;
  expect(pagesRead).toBeGreaterThan(1000);
  // A lower bound, which a slow machine cannot break.
  expect(performance.now() - startedMs).toBeGreaterThan((1000 * pagesRead * 8192) / (4 * 2 ** 20) - 20);
  expect(pieces[0].done.endBlock).toBeLessThanOrEqual(1024);
  expect(figures).toMatchObject({ freePercent: whole.free_percent, rebuiltBytes: expect.any(Number) });
  expect(figures.counts.entryLeafPages).toBe(whole.counts.entry_leaf_pages);
});

test("pieces of another kind hand on their totals, and end with the prediction of a single call", async () => {
  const [whole] = await database.query(`SELECT 'decayed_gin'::regclass::oid::int AS oid, *
    FROM leafwatch_predict('decayed_gin', table_pages => 0)`);
  const index = { oid: whole.oid, accessMethod: "gin" };
  const pass = { samplePages: null, tablePages: 0, edgePages: 0, predicts: true };
  const figures = await withSession(database.connection, undefined, async (session) => {
    const from = (firstBlock, blockCount, earlier = undefined) =>
      scanPiece(session, "public", index, { ...pass, range: { firstBlock, blockCount } }, earlier);
    const first = await from(0, 500);
    return pieceFigures(joinPieces(first, await from(500, 1e6, first), 8192), 8192);
  });
  expect(figures).toMatchObject({
    rebuiltBytes: Number(whole.rebuilt_bytes),
    rebuiltMarginBytes: Number(whole.rebuilt_margin_bytes),
    // Two keys a row, which are the same key in the first six.
    entryCount: 2 * 200_000 - 6,
    deadRowBytes: null,
    caveat: expect.stringMatching(/Dead tuples were not checked/),
  });
  expect(figures.rebuiltBytes / figures.sizeBytes).toBeCloseTo(1, 1);
});

test("a scan goes on from saved progress, but not from that of another file or another wish", async () => {
  const first = await scan("decayed_k", { exact: true });
  const saved = first.pieces[0];
  // A mark that only a resumed scan can carry.
  saved.done.elapsedMs = 1e9;
  const resumed = await scan("decayed_k", { exact: true, from: saved });
  expect(resumed.figures).toMatchObject({
    leafPages: first.figures.leafPages,
    scannedPages: first.figures.scannedPages,
  });
  expect(resumed.figures.scanMs).toBeGreaterThan(1e9);

  const otherFile = { ...saved, done: { ...saved.done, fileNode: 1 } };
  for (const options of [
    { exact: true, from: otherFile },
    { from: saved },
    { exact: true, checksDeadRows: false, from: saved },
  ])
    expect((await scan("decayed_k", options)).figures.scanMs).toBeLessThan(1e9);
});

test.each(variants(1, ["", "CONCURRENTLY"]))(
  "it starts over after REINDEX %s between two pieces",
  async (how) => {
    const name = `rebuilt_${how.length}`;
    await makeLarge(name);
    await database.query(`ALTER INDEX ${name}_k SET (fillfactor = 100)`);
    const advanced = (count) => count === 1 && database.query(`REINDEX INDEX ${how} ${name}_k`);
    const { figures, skip } = await scan(`${name}_k`, { exact: true, advanced });
    const row = await stock(`${name}_k`);
    expect(skip).toBeNull();
    expect(row.avg_leaf_density).toBeGreaterThan(90);
    expect(figures).toMatchObject({
      sizeBytes: Number(row.index_size),
      leafDensityPercent: row.avg_leaf_density,
    });
  },
);

test("pages added during a scan are left out, and a drop ends it", async () => {
  await makeLarge("busy");
  const before = Number((await stock("busy_k")).index_size);
  const grow = (count) => count === 1 && database.query("INSERT INTO busy SELECT g, 'z' || k FROM busy");
  const { figures, layout } = await scan("busy_k", { exact: true, advanced: grow });
  expect(figures.sizeBytes).toBe(before);
  expect(layout.pageMap.cellPages * layout.pageMap.leafPages.length * 8192).toBeGreaterThan(1.3 * before);
  expect(sum(layout.pageMap.leafPages)).toBe(figures.leafPages);

  const dropped = await scan("busy_k", { exact: true, advanced: () => database.query("DROP INDEX busy_k") });
  expect(dropped).toMatchObject({ figures: null, skip: { kind: "gone" } });
});
