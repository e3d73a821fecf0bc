import { afterAll, beforeAll, expect, test } from "vitest";
import { openLeafwatch, smallDatabase } from "../../test/leafwatch.ts";
import { startPgBouncer } from "../../test/pgbouncer.ts";
import { startServer } from "../../test/postgres.ts";
import { OLDEST_MAJOR } from "../platform/model/versions.ts";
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
  expect(pairs.filter(({ isCounted }) => isCounted)).toEqual(pairs.slice(6));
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

test("an index larger than shared buffers is labelled so, and only the on side streams", async ({
  onTestFinished,
}) => {
  const database = await smallDatabase(server, 0);
  await database.query(
    "CREATE TABLE big AS SELECT generate_series(1, 1000000) AS k; CREATE INDEX big_k ON big (k)",
  );
  const { id } = await leafwatch.add(database.connection, { budget: { maxMbPerSecond: null } });
  await leafwatch.snapshot(id);
  await database.query("CREATE EXTENSION pg_buffercache; SELECT pg_buffercache_evict_relation('big_k')");
  const readCalls = async () =>
    Number((await database.query("SELECT sum(reads) FROM pg_stat_io WHERE context = 'bulkread'"))[0].sum);
  const before = await readCalls();

  const { index, pairs, summary } = await time(id, "big_k");
  expect(summary.bufferState).not.toBe("shared-buffers");
  const pagesRead = (side) => pairs.reduce((sum, pair) => sum + pair[side].pagesRead, 0);
  // Off makes a call a page, and on far fewer. The same path on both sides would land outside these bounds.
  await expect.poll(async () => (await readCalls()) - before).toBeGreaterThan(pagesRead("off"));
  expect((await readCalls()) - before).toBeLessThan(pagesRead("off") + pagesRead("on") / 2);
  for (const { on, off } of pairs) {
    expect(off.readCalls).toBe(off.pagesRead);
    expect(on.readCalls).toBeGreaterThanOrEqual(on.pagesRead / 16);
    expect(on.readCalls).toBeLessThan(on.pagesRead / 2);
  }
  expect((await leafwatch.api.getServerTimings(id)).totals).toMatchObject([
    { indexIds: [index.id], sizeBytes: index.latest.sizeBytes, onReadCalls: summary.onReadCalls },
  ]);

  // Through a pooler, as a role with pg_monitor only.
  await database.query("CREATE ROLE timer LOGIN PASSWORD 'timer' IN ROLE pg_monitor");
  const pooler = await startPgBouncer({ ...database.connection, user: "timer", password: "timer" });
  onTestFinished(pooler.stop);
  await leafwatch.api.changeServer(id, { connection: pooler.connection });
  const { off } = (await time(id, "big_k")).pairs.at(-1);
  expect(off.readCalls).toBe(off.pagesRead);

  await database.query("REVOKE EXECUTE ON FUNCTION pg_stat_get_backend_io FROM PUBLIC");
  const refused = await time(id, "big_k");
  expect([refused.run.status, refused.pairs.at(-1).off.readCalls]).toEqual(["succeeded", null]);
});

test("a request for a server times its largest indexes that fit the budget", async () => {
  const database = await smallDatabase(server, 1);
  for (const [name, rows] of Object.entries({ huge: 200_000, large: 100_000, medium: 80_000, small: 50_000 }))
    await database.query(
      `CREATE TABLE ${name} AS SELECT generate_series(1, ${rows}) AS k; CREATE INDEX ${name}_k ON ${name} (k)`,
    );
  const { id } = await leafwatch.add(database.connection, { budget: { maxPagesPerRun: 3900 } });
  const { api } = leafwatch;
  await expect(api.requestServerTiming(id)).rejects.toThrow("No snapshot");
  await leafwatch.snapshot(id);
  const { nextRequest, overBudgetCount } = await api.getServerTimings(id);
  expect([nextRequest, overBudgetCount]).toMatchObject([{ indexCount: 2, pairCount: 4 }, 1]);

  expect(await leafwatch.ended((await api.requestServerTiming(id)).id)).toMatchObject({
    status: "succeeded",
    totalCount: 2,
    measuredCount: 2,
    pagesVisited: nextRequest.readBytes / 8192,
  });
  const timedNames = async () => (await api.getServerTimings(id)).indexes.map(({ name }) => name);
  expect(await timedNames()).toEqual(["large_k", "small_k"]);
  const { points } = await api.getSpeedUps(id, {});
  expect(points.length).toBeGreaterThan(0);
  expect(await api.getSpeedUps(id, { from: new Date().toISOString() })).toEqual({ points: [] });

  await database.query("REINDEX INDEX large_k");
  await leafwatch.snapshot(id);
  expect(await timedNames()).toEqual(["small_k"]);
});

test("large indexes without the extension are not passed off as too little to read", async () => {
  const [small, large] = [await smallDatabase(server, 1), await server.createDatabase()];
  const include = [small, large].map(({ connection }) => connection.database);
  const { id } = await leafwatch.add(small.connection, { databases: { include } });
  const reason = async () => {
    await leafwatch.snapshot(id);
    return (await leafwatch.api.getServerTimings(id)).cannotHelpReason;
  };
  expect(await reason()).toContain("too little to read");
  await large.query("CREATE TABLE t AS SELECT generate_series(1, 60000) AS k; CREATE INDEX ON t (k)");
  expect(await reason()).toContain("needs the leafwatch extension in the databases");
});

/** Lets the schedules fall due, and gives all of the server's timings once they have ended. */
async function tick(serverId, hoursAhead) {
  await queueDueRuns(leafwatch.context, new Date(Date.now() + hoursAhead * 3_600_000));
  const { items } = await leafwatch.api.listRuns({ serverId, limit: 50, offset: 0 });
  const runs = await Promise.all(items.map((run) => leafwatch.ended(run.id)));
  return runs.filter(({ kind }) => kind === "timing");
}

const HOURLY = { kind: "interval", seconds: 3600 };

test("a schedule times nothing unless turned on, nothing above its cap, and nothing while all is cached", async ({
  onTestFinished,
}) => {
  // On the other server, the store's own work would push the indexes out of the few shared buffers.
  const roomy = await startServer();
  onTestFinished(roomy.stop);
  const database = await smallDatabase(roomy, 3);
  await database.query(`INSERT INTO t1 SELECT generate_series(20001, 60000); INSERT INTO t2 SELECT generate_series(20001, 120000);
    CREATE EXTENSION pg_buffercache; CREATE EXTENSION pg_prewarm; SELECT pg_prewarm('t1_k'), pg_prewarm('t2_k')`);
  const { id } = await leafwatch.add(database.connection, { paused: false, checksDeadRows: false });
  expect(await tick(id, 2)).toEqual([]);

  await leafwatch.api.changeServer(id, { timingSchedule: HOURLY, timingMaxBytes: 2 * 1024 * 1024 });
  expect(await tick(id, 4)).toEqual([]);
  expect(await leafwatch.api.getServerTimings(id)).toMatchObject({
    cannotHelpReason: expect.stringContaining("all in shared buffers"),
    unavailableReason: null,
    isScheduleHeld: true,
  });

  await database.query("SELECT pg_buffercache_evict_relation('t1_k')");
  await leafwatch.snapshot(id);
  expect(await leafwatch.api.getServerTimings(id)).toMatchObject({
    cannotHelpReason: null,
    isScheduleHeld: false,
  });
  expect(await tick(id, 6)).toMatchObject([{ status: "succeeded", measuredCount: 1, skippedCount: 1 }]);
  const pairCount = async (name) =>
    (await leafwatch.api.getTimings((await leafwatch.index(id, name)).id, ALL)).pairs.length;
  expect([await pairCount("t1_k"), await pairCount("t2_k"), await pairCount("t3_k")]).toEqual([2, 0, 0]);
  expect((await time(id, "t2_k")).pairs).toHaveLength(6);

  await database.query("SELECT pg_buffercache_evict_relation('t1_k')");
  await leafwatch.snapshot(id);
  await database.query("DROP EXTENSION leafwatch");
  await leafwatch.snapshot(id);
  expect(await tick(id, 8)).toHaveLength(2);
  await expect(leafwatch.api.requestServerTiming(id)).rejects.toThrow("needs the leafwatch extension");
  await database.query("CREATE EXTENSION leafwatch; SELECT pg_buffercache_evict_relation('t1_k')");
  await leafwatch.snapshot(id);
  expect(await tick(id, 10)).toHaveLength(3);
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
  const old = await startServer({ major: OLDEST_MAJOR });
  onTestFinished(old.stop);
  const { id } = await leafwatch.add((await smallDatabase(old, 1)).connection);
  await leafwatch.snapshot(id);
  const index = await leafwatch.index(id, "t1_k");
  expect(index.latest.source).toBe("exact");
  expect(index.latest.readPath).not.toBe("stream");
  await expect(leafwatch.api.requestTiming(index.id)).rejects.toThrow("PostgreSQL 17");
  await leafwatch.api.changeServer(id, { paused: false, timingSchedule: HOURLY });
  expect(await tick(id, 2)).toEqual([]);
  expect((await leafwatch.api.getServerTimings(id)).cannotHelpReason).toContain("needs PostgreSQL 17");
});

test("PostgreSQL 17 is timed, and its read calls are unknown since it counts blocks", {
  tags: "long",
}, async ({ onTestFinished }) => {
  const seventeen = await startServer({ major: 17, settings: { shared_buffers: "16MB" } });
  onTestFinished(seventeen.stop);
  const database = await smallDatabase(seventeen, 0);
  await database.query(
    "CREATE TABLE big AS SELECT generate_series(1, 1000000) AS k; CREATE INDEX big_k ON big (k)",
  );
  const { id } = await leafwatch.add(database.connection, { budget: { maxMbPerSecond: null } });
  await leafwatch.snapshot(id);
  const run = await leafwatch.ended((await leafwatch.api.requestServerTiming(id)).id);
  expect((await leafwatch.api.getServerTimings(id)).totals).toMatchObject([
    { pairCount: 6, ioMethod: null, onReadCalls: null, offReadCalls: null },
  ]);
  const counted = async () =>
    Number((await database.query("SELECT sum(reads) FROM pg_stat_io WHERE context = 'bulkread'"))[0].sum);
  await expect.poll(counted).toBeGreaterThan(0.99 * run.pagesRead);
});
