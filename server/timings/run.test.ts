import { afterAll, beforeAll, expect, test } from "vitest";
import { openLeafwatch, smallDatabase } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { queueDueRuns } from "../runs/scheduler.ts";
import { startWorker } from "../runs/worker.ts";
import { summarisePairs } from "./pairs.ts";

let server;
let leafwatch;
let worker;
const ALL = { maxPoints: 400 };

beforeAll(async () => {
  server = await startServer({ settings: { shared_buffers: "16MB" } });
  leafwatch = await openLeafwatch(server);
  worker = startWorker(leafwatch.context);
});
afterAll(async () => {
  await worker?.stop();
  await leafwatch?.close();
  await server?.stop();
});

async function time(serverId, name) {
  const index = await leafwatch.index(serverId, name);
  const run = await leafwatch.ended((await leafwatch.api.requestTiming(index.id)).id);
  return { index, run, ...(await leafwatch.api.getTimings(index.id, ALL)) };
}

test("pairs alternate, count every page, and leave the first scan's warming out", async () => {
  const database = await smallDatabase(server, 1);
  await database.query("CREATE EXTENSION pg_buffercache");
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  await database.query("SELECT pg_buffercache_evict_relation('t1_k')");

  const { index, run, pairs, summary } = await time(id, "t1_k");
  expect(run.status).toBe("succeeded");
  expect(pairs.map(({ first }) => first)).toEqual(["on", "off", "on", "off", "on", "off"]);
  for (const pair of pairs) expect(pair).toMatchObject({ osCache: "unknown", ioMethod: "worker" });
  for (const scan of pairs.flatMap(({ on, off }) => [on, off])) {
    expect(scan.pagesHit + scan.pagesRead).toBe(index.latest.sizeBytes / 8192);
    // An evicted index gives no hits, so no recorded scan was the first.
    expect(scan.pagesHit).toBeGreaterThan(1);
  }
  expect(summary).toMatchObject({ bufferState: "shared-buffers", osCache: "unknown" });
});

test("pairs are never pooled across a rebuild or a break in history", async () => {
  const database = await smallDatabase(server, 1);
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  const { index, summary: first } = await time(id, "t1_k");
  const read = (range) => leafwatch.api.getTimings(index.id, { ...ALL, ...range });
  const to = new Date().toISOString();

  // No snapshot comes between: the timing itself notices the rebuild.
  await database.query("REINDEX INDEX CONCURRENTLY t1_k");
  const { pairs, summary } = await time(id, "t1_k");
  expect([pairs.length, summary]).toEqual([12, summarisePairs(pairs.slice(6))]);
  await database.query("REINDEX INDEX t1_k");
  await leafwatch.snapshot(id);
  expect(await read()).toMatchObject({ summary, isRebuiltSince: true });

  await database.query(`DROP TABLE t1; CREATE TABLE t1 AS SELECT generate_series(1, 20000) AS k;
    CREATE INDEX t1_k ON t1 (k)`);
  await leafwatch.snapshot(id);
  expect((await read()).summary).toBeNull();
  const after = await time(id, "t1_k");
  expect([after.pairs.length, after.summary]).toEqual([18, summarisePairs(after.pairs.slice(12))]);
  expect(await read({ to })).toMatchObject({ summary: first, isRebuiltSince: false });
});

test("an index larger than shared buffers is labelled so, and only the on side streams", async () => {
  const database = await smallDatabase(server, 0);
  await database.query(
    "CREATE TABLE big AS SELECT generate_series(1, 1000000) AS k; CREATE INDEX big_k ON big (k)",
  );
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  await database.query("CREATE EXTENSION pg_buffercache; SELECT pg_buffercache_evict_relation('big_k')");
  const readCalls = async () =>
    Number((await database.query("SELECT sum(reads) FROM pg_stat_io WHERE context = 'bulkread'"))[0].sum);
  const before = await readCalls();

  const { pairs, summary } = await time(id, "big_k");
  expect(summary.bufferState).not.toBe("shared-buffers");
  const pagesRead = (side) => pairs.reduce((sum, pair) => sum + pair[side].pagesRead, 0);
  // Off makes a call a page, and on far fewer. The same path on both sides would land outside these bounds.
  await expect
    .poll(async () => (await readCalls()) - before, { timeout: 10_000 })
    .toBeGreaterThan(pagesRead("off"));
  expect((await readCalls()) - before).toBeLessThan(pagesRead("off") + pagesRead("on") / 2);
});

test("a schedule times nothing unless turned on, and nothing above its cap", async () => {
  const database = await smallDatabase(server, 2);
  await database.query("INSERT INTO t2 SELECT generate_series(1, 60000)");
  const { id } = await leafwatch.add(database.connection, { paused: false });
  async function tick(hoursAhead) {
    await queueDueRuns(leafwatch.context, new Date(Date.now() + hoursAhead * 3_600_000));
    const { items } = await leafwatch.api.listRuns({ serverId: id, limit: 50, offset: 0 });
    const runs = await Promise.all(items.map((run) => leafwatch.ended(run.id)));
    return runs.filter(({ kind }) => kind === "timing");
  }
  expect(await tick(2)).toEqual([]);

  await leafwatch.api.changeServer(id, {
    timingSchedule: { kind: "interval", seconds: 3600 },
    timingMaxBytes: 1024 * 1024,
  });
  expect(await tick(4)).toMatchObject([{ status: "succeeded", measuredCount: 1, skippedCount: 1 }]);
  const pairCount = async (name) =>
    (await leafwatch.api.getTimings((await leafwatch.index(id, name)).id, ALL)).pairs.length;
  expect([await pairCount("t1_k"), await pairCount("t2_k")]).toEqual([2, 0]);
  expect((await time(id, "t2_k")).pairs).toHaveLength(6);
});

test("a request for a locked index fails with the reason", async () => {
  const database = await smallDatabase(server, 1);
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  await (await database.connect()).query("BEGIN; REINDEX INDEX t1_k");
  expect(await time(id, "t1_k")).toMatchObject({
    run: { status: "failed", error: expect.stringContaining("Locked") },
    pairs: [],
    summary: null,
  });
});

test("a server without read streams is measured, never said to stream, and never timed", async ({
  onTestFinished,
}) => {
  const old = await startServer({ major: 16 });
  onTestFinished(old.stop);
  const { id } = await leafwatch.add((await smallDatabase(old, 1)).connection);
  await leafwatch.snapshot(id);
  const index = await leafwatch.index(id, "t1_k");
  expect(index.latest.source).toBe("exact");
  expect(index.latest.readPath).not.toBe("stream");
  await expect(leafwatch.api.requestTiming(index.id)).rejects.toThrow("PostgreSQL 17");
});
