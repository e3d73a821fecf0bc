import { afterAll, beforeAll, expect, test } from "vitest";
import { holdScanOf, openLeafwatch, smallDatabase } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { FIGURE_NAMES, figuresWith } from "../catalog/model/figures.ts";
import { historyQuery } from "../platform/model/series.ts";
import { startWorker } from "../runs/worker.ts";
import { columnOf } from "./store/series.ts";

let server;
let leafwatch;
let worker;

beforeAll(async () => {
  server = await startServer();
  leafwatch = await openLeafwatch(server);
  worker = startWorker(leafwatch.context);
});
afterAll(async () => {
  await worker?.stop();
  await leafwatch?.close();
  await server?.stop();
});

const history = (index) => leafwatch.api.getHistory(index.id, historyQuery.parse({}));

test("every kind is stored with what can be known of it, the same in history as in lists", async () => {
  const database = await smallDatabase(server, 1);
  await database.query(`CREATE EXTENSION bloom; DELETE FROM t1 WHERE k <= 10000;
    CREATE TABLE shapes AS SELECT g, ARRAY[g] AS tags, point(g, g) AS at FROM generate_series(1, 2000) g;
    CREATE INDEX gin ON shapes USING gin (tags); CREATE INDEX gist ON shapes USING gist (at);
    CREATE INDEX spgist ON shapes USING spgist (at); CREATE INDEX brin ON shapes USING brin (g);
    CREATE INDEX bloom ON shapes USING bloom (g); INSERT INTO shapes SELECT * FROM shapes LIMIT 500`);
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  const indexes = Object.fromEntries((await leafwatch.indexes(id)).map((index) => [index.name, index]));
  for (const index of Object.values(indexes)) {
    const { scanMs, rangeCheck, ...latest } = index.latest;
    expect((await history(index)).points).toMatchObject([latest]);
  }

  await database.query("REINDEX INDEX t1_k");
  const [{ bytes }] = await database.query("SELECT pg_relation_size('t1_k')::int AS bytes");
  expect(Math.abs(indexes.t1_k.latest.rebuiltBytes - bytes)).toBeLessThanOrEqual(8192);
  expect(indexes.t1_k.latest).toMatchObject({
    leftDeadLeaves: 27,
    rightDeadLeaves: 0,
    leftWalkCutShort: false,
  });
  expect(indexes.t1_k.reclaimableBytes).toBe(
    indexes.t1_k.latest.sizeBytes - indexes.t1_k.latest.rebuiltBytes,
  );
  const layout = (await leafwatch.api.listLayouts(indexes.t1_k.id)).layouts.at(-1);
  expect(layout).toMatchObject({
    source: "exact",
    measuredAt: indexes.t1_k.latest.measuredAt,
    pageMap: { cellPages: 1 },
  });

  expect(indexes.gin.latest.counts.pendingTuples).toBe(500);
  for (const name of ["gin", "gist", "spgist", "brin"]) {
    expect(indexes[name].latest).toMatchObject({
      source: "exact",
      rebuiltBytes: name === "brin" ? null : expect.any(Number),
      freePercent: expect.any(Number),
    });
    expect(await leafwatch.api.listLayouts(indexes[name].id)).toEqual({ layouts: [] });
  }
  expect(indexes.bloom).toMatchObject({
    reclaimableBytes: null,
    usage: { scanCount: 0 },
    latest: { caveat: expect.stringContaining("no earlier state") },
  });
  expect(indexes.bloom.latest.sizeBytes).toBeGreaterThan(0);
});

test.each([
  ["measurements", ["snapshots", "daily", "charted"]],
  ["daily_measurements", ["daily", "charted"]],
])("%s has a column for each figure that it is to keep, and for no other", async (table, kept) => {
  const columns = await leafwatch.sql(
    `SELECT attname FROM pg_attribute WHERE attrelid = '${table}'::regclass`,
  );
  const stored = FIGURE_NAMES.filter((name) => columns.some(({ attname }) => attname === columnOf(name)));
  expect(stored).toEqual(figuresWith("kept", ...kept));
});

test("usage adds up across a reset, and never falls", async () => {
  const database = await smallDatabase(server, 2);
  const { id } = await leafwatch.add(database.connection);
  async function afterScans(count) {
    const lookups = "SELECT FROM t1 WHERE k = 5;".repeat(count);
    await database.query(`SET enable_seqscan = off; ${lookups} SELECT pg_stat_force_next_flush()`);
    await leafwatch.snapshot(id);
    return (await leafwatch.index(id, "t1_k")).usage;
  }
  expect(await afterScans(5)).toMatchObject({ scanCount: 5, entriesRead: 5, lastUsedAt: null });
  const used = await afterScans(2);
  expect(used).toMatchObject({ scanCount: 7, lastUsedAt: used.observedAt });
  expect(await afterScans(0)).toMatchObject({ scanCount: 7, lastUsedAt: used.observedAt });
  await database.query("SELECT pg_stat_reset()");
  expect(await afterScans(3)).toMatchObject({
    scanCount: 10,
    entriesRead: 10,
    observedSince: used.observedSince,
  });
  expect((await leafwatch.index(id, "t2_k")).usage).toMatchObject({ scanCount: 0, lastUsedAt: null });
});

test("a failed scan keeps the last good figures, and a cancelled run keeps the last verdict", {
  tags: "long",
}, async () => {
  const database = await smallDatabase(server, 1);
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  const good = await leafwatch.index(id, "t1_k");
  const hold = await holdScanOf(database, "t1_k");
  const failing = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  await database.query("SELECT pg_cancel_backend($1)", await hold.waiting());
  expect((await leafwatch.ended(failing.id)).status).toBe("partial");
  expect(await leafwatch.index(id, "t1_k")).toMatchObject({
    latest: good.latest,
    skipReason: expect.stringContaining("57014"),
  });

  const cancelled = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  await leafwatch.api.cancelRun(cancelled.id);
  const next = await leafwatch.api.requestSnapshot(id);
  expect(next.id).not.toBe(cancelled.id);
  await leafwatch.ended(cancelled.id);
  expect((await leafwatch.api.getServer(id)).lastRun.id).toBe(failing.id);
  await hold.release();
  expect((await leafwatch.ended(next.id)).status).toBe("succeeded");
});

test("an exact scan of one index outlives its worker, and keeps its line on the chart", async () => {
  const database = await smallDatabase(server, 1);
  await database.query(`CREATE TABLE big AS SELECT repeat(md5(g::text), 8) AS k FROM generate_series(1, 100000) g;
    CREATE INDEX big_k ON big (k) WITH (fillfactor = 30)`);
  const { id } = await leafwatch.add(database.connection, { budget: { maxMbPerSecond: null } });
  await leafwatch.snapshot(id);
  const index = await leafwatch.index(id, "big_k");
  const hold = await holdScanOf(database, "big_k", { fromBlock: 1 });
  const run = await leafwatch.api.requestIndexSnapshot(index.id, { exact: true });
  await hold.reached();
  expect((await leafwatch.api.getRun(run.id)).current.fraction).toBeGreaterThan(0.1);

  await worker.stop();
  await leafwatch.sql(
    "UPDATE unfinished_scans SET progress = jsonb_set(progress, '{done,elapsedMs}', '1e6')",
  );
  await hold.release();
  worker = startWorker(leafwatch.context);
  expect(await leafwatch.ended(run.id)).toMatchObject({ status: "succeeded", exact: true, totalCount: 1 });
  const { points } = await history(index);
  expect(points).toMatchObject([{ source: "sampled" }, { source: "exact", startsSegment: false }]);
  expect(points[1].scanMs).toBeGreaterThan(1e6);
  expect(points[1].scannedPages).toBe(points[1].sizeBytes / 8192 - 1);
  expect(await leafwatch.sql("SELECT FROM unfinished_scans")).toEqual([]);
});
