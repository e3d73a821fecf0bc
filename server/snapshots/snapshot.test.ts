import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import {
  holdScanOf,
  leafwatchConnections,
  openLeafwatch,
  PATIENTLY,
  smallDatabase,
} from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { startWorker } from "../runs/worker.ts";

let server;
let leafwatch;
let worker;
const ALL = { maxPoints: 400 };

beforeAll(async () => {
  // Times must survive a store whose sessions are not in UTC.
  server = await startServer({ settings: { timezone: "Asia/Kolkata", datestyle: "SQL, DMY" } });
  leafwatch = await openLeafwatch(server);
  worker = startWorker(leafwatch.context);
});
afterAll(async () => {
  await worker?.stop();
  await leafwatch?.close();
  await server?.stop();
});

async function watched() {
  const database = await smallDatabase(server);
  return { database, id: (await leafwatch.add(database.connection)).id };
}

test("stores what pgstatindex says, at the time it was measured", async () => {
  const { database, id } = await watched();
  await database.query("DELETE FROM t2 WHERE k % 3 <> 0 OR k < 5000");
  await database.query("VACUUM t2");
  const before = Date.now();
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "succeeded",
    totalCount: 3,
    measuredCount: 3,
    skippedCount: 0,
    current: null,
  });

  const [truth] = await database.query("SELECT * FROM pgstatindex('t2_k')");
  const [worst] = await leafwatch.indexes(id);
  expect(Number(truth.deleted_pages)).toBeGreaterThan(0);
  expect(worst).toMatchObject({
    name: "t2_k",
    definition: "CREATE INDEX t2_k ON public.t2 USING btree (k)",
    skipReason: null,
  });
  expect(worst.latest).toMatchObject({
    source: "exact",
    readPath: "stream",
    sizeBytes: Number(truth.index_size),
    internalPages: Number(truth.internal_pages),
    leafPages: Number(truth.leaf_pages),
    deletedPages: Number(truth.deleted_pages),
    leafDensityPercent: truth.avg_leaf_density,
    leafFragmentationPercent: truth.leaf_fragmentation,
  });
  expect(worst.latest.scanMs).toBeGreaterThan(0);

  const { points } = await leafwatch.api.getHistory(worst.id, ALL);
  expect(points).toEqual([
    { ...worst.latest, scanMs: expect.closeTo(worst.latest.scanMs, 2), startsSegment: false, summary: null },
  ]);
  const [{ ms }] = await leafwatch.sql(
    "SELECT 1000 * extract(epoch FROM measured_at)::float8 AS ms FROM measurements WHERE index_id = $1",
    [worst.id],
  );
  expect(Math.round(ms)).toBe(Date.parse(worst.latest.measuredAt));
  expect(ms).toBeGreaterThanOrEqual(before);
  expect(await leafwatch.api.getServer(id)).toMatchObject({
    indexCount: 3,
    report: { connected: true, canStream: true },
  });
});

test("a locked index is skipped with its reason, keeps its old figures, and costs no other index", async () => {
  const { database, id } = await watched();
  await leafwatch.snapshot(id);
  const earlier = await leafwatch.index(id, "t1_k");
  const blocker = await database.connect();
  await blocker.query("BEGIN; REINDEX INDEX t1_k");

  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "partial",
    measuredCount: 2,
    skippedCount: 1,
  });
  expect(await leafwatch.indexes(id, { state: "skipped" })).toEqual([
    {
      ...earlier,
      usage: expect.any(Object),
      checks: expect.any(Object),
      skipReason: expect.stringContaining("Locked"),
    },
  ]);

  await blocker.query("ROLLBACK");
  expect((await leafwatch.snapshot(id)).status).toBe("succeeded");
  expect((await leafwatch.index(id, "t1_k")).skipReason).toBeNull();
});

test("an index dropped after the listing is passed over, and then marked dropped with its past kept", async () => {
  const { database, id } = await watched();
  await leafwatch.snapshot(id);
  const hold = await holdScanOf(database, "t1_k");
  const run = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  await database.query("DROP INDEX t2_k");
  await hold.release();
  expect(await leafwatch.ended(run.id)).toMatchObject({
    status: "succeeded",
    measuredCount: 2,
    skippedCount: 1,
  });

  await leafwatch.snapshot(id);
  const [dropped] = await leafwatch.indexes(id, { state: "dropped" });
  expect(dropped.name).toBe("t2_k");
  expect(await leafwatch.api.getHistory(dropped.id, ALL)).toMatchObject({
    total: 1,
    events: [{ kind: "dropped" }],
  });
  expect((await leafwatch.api.getServer(id)).indexCount).toBe(2);
});

test("history follows an index through rebuilds and a rename", async () => {
  const { database, id } = await watched();
  await leafwatch.snapshot(id);
  const { id: indexId } = await leafwatch.index(id, "t1_k");
  for (const statement of [
    "REINDEX INDEX CONCURRENTLY t1_k",
    "ALTER INDEX t1_k RENAME TO renamed",
    "REINDEX INDEX renamed",
  ]) {
    await database.query(statement);
    await leafwatch.snapshot(id);
  }
  expect((await leafwatch.index(id, "renamed")).id).toBe(indexId);
  expect(await leafwatch.api.getHistory(indexId, ALL)).toMatchObject({
    total: 4,
    events: [{ kind: "rebuilt" }, { kind: "renamed", detail: "t1_k" }, { kind: "rebuilt" }],
  });
});

test("a killed connection keeps what was measured, and the next run starts with what was not", async () => {
  const { database, id } = await watched();
  const hold = await holdScanOf(database, "t2_k");
  const run = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  expect(await leafwatch.api.getRun(run.id)).toMatchObject({
    status: "running",
    totalCount: 3,
    measuredCount: 1,
    current: { name: "public.t2_k" },
  });
  await database.query("SELECT pg_terminate_backend($1)", await hold.waiting());
  expect(await leafwatch.ended(run.id)).toMatchObject({
    status: "failed",
    measuredCount: 1,
    error: expect.stringContaining("connection to the server was lost"),
  });

  // The index that it happened on goes last, so it cannot starve the others if it happens again.
  const next = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  expect((await leafwatch.index(id, "t3_k")).latest.source).toBe("exact");
  expect((await leafwatch.index(id, "t2_k")).skipReason).toMatch(/connection was lost/);
  await hold.release();
  expect((await leafwatch.ended(next.id)).status).toBe("succeeded");
});

test.each([
  ["cancelling", (api, run) => api.cancelRun(run.id)],
  [
    "pausing",
    (api, run) =>
      api
        .changeServer(run.serverId, { paused: false })
        .then(() => api.changeServer(run.serverId, { paused: true })),
  ],
])("%s stops the scan on the server too", async (_, stop) => {
  const { database, id } = await watched();
  const hold = await holdScanOf(database, "t2_k");
  const run = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  expect((await leafwatch.api.requestSnapshot(id)).id).toBe(run.id);
  await stop(leafwatch.api, run);
  expect(await leafwatch.ended(run.id)).toMatchObject({ status: "cancelled", measuredCount: 1, error: null });
  await expect.poll(() => leafwatchConnections(database), PATIENTLY).toBe(0);
});

test("removing a server in mid-run stops the scan and deletes its history", async () => {
  const { database, id } = await watched();
  const hold = await holdScanOf(database, "t2_k");
  const run = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  await leafwatch.api.removeServer(id);
  await expect.poll(() => leafwatchConnections(database), PATIENTLY).toBe(0);
  await expect(leafwatch.api.getServer(id)).rejects.toMatchObject({ code: "not-found" });
  expect(await leafwatch.sql("SELECT FROM measurements WHERE run_id = $1", [run.id])).toEqual([]);
});

test("a removal that loses a deadlock with a writer of the server's rows is tried again", async () => {
  const { id } = await watched();
  const run = await leafwatch.snapshot(id);
  const writer = new pg.Client(leafwatch.databaseUrl);
  await writer.connect();
  onTestFinished(() => writer.end());
  await writer.query(
    `SET deadlock_timeout = '10s'; BEGIN; SELECT FROM leafwatch.runs WHERE id = ${run.id} FOR UPDATE`,
  );
  const removal = leafwatch.api.removeServer(id);
  await writer.query(
    `DO $$ BEGIN
       WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) LOOP
         PERFORM pg_sleep(0.01);
       END LOOP;
     END $$;
     SELECT FROM leafwatch.servers WHERE id = ${id} FOR KEY SHARE; COMMIT`,
  );
  await removal;
  await expect(leafwatch.api.getServer(id)).rejects.toMatchObject({ code: "not-found" });
});

test("a server that refuses us fails with the cause, and its figures are unknown", async () => {
  const { id } = await leafwatch.add({ ...server.connection, password: "not the password" });
  const run = await leafwatch.snapshot(id);
  expect(run).toMatchObject({
    status: "failed",
    totalCount: null,
    error: expect.stringContaining("refused the password"),
  });
  expect(await leafwatch.api.getServer(id)).toMatchObject({
    lastRun: run,
    indexCount: null,
    sizeBytes: null,
    leafDensityPercent: null,
    report: { connected: false },
  });
});

test("a long history is thinned to real measurements, the newest among them", { tags: "long" }, async () => {
  const database = await smallDatabase(server, 1);
  const { id } = await leafwatch.add(database.connection);
  for (let count = 0; count < 25; count += 1) await leafwatch.snapshot(id);
  const { id: indexId } = await leafwatch.index(id, "t1_k");
  const times = async (query) =>
    (await leafwatch.api.getHistory(indexId, query)).points.map((point) => point.measuredAt);
  const [all, thinned] = [await times(ALL), await times({ maxPoints: 10 })];
  expect(all).toHaveLength(25);
  expect(thinned.length).toBeLessThanOrEqual(10);
  expect(all).toEqual(expect.arrayContaining(thinned));
  expect(thinned.at(-1)).toBe(all.at(-1));
  expect(await times({ ...ALL, from: all[3], to: all[5] })).toEqual(all.slice(3, 6));
});

test("lists search names as text, and put unknown values last in either order", async () => {
  const { database, id } = await watched();
  await database.query(`CREATE TABLE nothing (k int); CREATE INDEX "100% empty" ON nothing (k)`);
  await leafwatch.snapshot(id);
  const names = async (query) => (await leafwatch.indexes(id, query)).map(({ name }) => name);
  expect(await names({ search: "%" })).toEqual(["100% empty"]);
  expect(await names({ search: "PUBLIC.T3" })).toEqual(["t3_k"]);
  for (const order of ["asc", "desc"])
    expect((await names({ sort: "density", order })).at(-1)).toBe("100% empty");
  expect(await names({ sort: "name", order: "asc", limit: 2, offset: 1 })).toEqual(["t1_k", "t2_k"]);
});
