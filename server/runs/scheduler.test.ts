import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import {
  holdScanOf,
  leafwatchConnections,
  openLeafwatch,
  PATIENTLY,
  smallDatabase,
} from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { LeaseLost } from "../platform/queue/store/lease.ts";
import { queueDueRuns } from "./scheduler.ts";
import { claimRun } from "./store/claims.ts";
import { countVisits } from "./store/tally.ts";
import { startWorker } from "./worker.ts";

let server;
let leafwatch;
let workers;

beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());
beforeEach(async () => {
  leafwatch = await openLeafwatch(server);
  workers = [];
});
afterEach(async () => {
  await Promise.all(workers.map((worker) => worker.stop()));
  await leafwatch.close();
});

const work = () => workers.push(startWorker(leafwatch.context));
const tick = (at) => queueDueRuns(leafwatch.context, new Date(at));
const runs = async (id) => (await leafwatch.api.listRuns({ serverId: id, limit: 50, offset: 0 })).items;
const nextAt = async (id) => (await leafwatch.api.getServer(id)).nextSnapshotAt;

async function scheduled(schedule) {
  const { id } = await leafwatch.add(server.connection, { schedule });
  await leafwatch.api.changeServer(id, { paused: false });
  return id;
}

test("an interval keeps its beat, and runs once after missed ticks", async () => {
  const id = await scheduled({ kind: "interval", seconds: 60 });
  const due = Date.parse(await nextAt(id));
  await tick(due - 1);
  expect(await runs(id)).toEqual([]);

  await Promise.all([tick(due + 400), tick(due + 400), tick(due + 400)]);
  expect(await runs(id)).toMatchObject([{ trigger: "schedule", status: "queued" }]);
  expect(Date.parse(await nextAt(id))).toBe(due + 60_000);

  await leafwatch.api.cancelRun((await runs(id))[0].id);
  await tick(due + 3_600_500);
  await tick(due + 3_601_000);
  expect(await runs(id)).toHaveLength(2);
  expect(Date.parse(await nextAt(id))).toBe(due + 3_660_500);
});

test("cron follows its time zone across a change of the clocks", async () => {
  const id = await scheduled({ kind: "cron", expression: "30 4 * * *", timeZone: "Europe/Berlin" });
  await tick("2099-03-27T12:00:00Z");
  expect(await nextAt(id)).toBe("2099-03-28T03:30:00.000Z");
  await tick("2099-03-28T03:30:00Z");
  expect(await nextAt(id)).toBe("2099-03-29T02:30:00.000Z");
});

test("a paused server is left alone, and saving an unchanged schedule does not put it off", async () => {
  const schedule = { kind: "interval", seconds: 60 };
  const id = await scheduled(schedule);
  const due = await nextAt(id);
  await leafwatch.api.changeServer(id, { schedule, name: "renamed" });
  expect(await nextAt(id)).toBe(due);
  await leafwatch.api.changeServer(id, { paused: true });
  await tick("2099-01-01T00:00:00Z");
  expect([await runs(id), await nextAt(id)]).toEqual([[], null]);
});

test("a run that outlasts its interval stays the only one, and holds up no other server", async () => {
  const [slow, quick] = [await smallDatabase(server), await smallDatabase(server, 1)];
  const hold = await holdScanOf(slow, "t1_k");
  const { id } = await leafwatch.add(slow.connection, {
    paused: false,
    schedule: { kind: "interval", seconds: 2 },
  });
  work();
  work();
  await hold.reached();
  for (let count = 1; count <= 5; count += 1) await tick(Date.now() + count * 2000);
  expect((await leafwatch.snapshot((await leafwatch.add(quick.connection)).id)).status).toBe("succeeded");
  expect(await runs(id)).toHaveLength(1);
  expect(await leafwatchConnections(slow)).toBe(1);
});

test("a worker that stops hands its run on, and no index is measured twice", async () => {
  const database = await smallDatabase(server);
  const hold = await holdScanOf(database, "t2_k");
  const run = await leafwatch.api.requestSnapshot((await leafwatch.add(database.connection)).id);
  work();
  await hold.reached();
  await workers.pop().stop();
  expect(await leafwatch.api.getRun(run.id)).toMatchObject({ status: "queued", measuredCount: 1 });
  await expect.poll(() => leafwatchConnections(database), PATIENTLY).toBe(0);

  await hold.release();
  work();
  expect(await leafwatch.ended(run.id)).toMatchObject({
    status: "succeeded",
    totalCount: 3,
    measuredCount: 3,
  });
  expect(await leafwatch.sql("SELECT FROM measurements")).toHaveLength(3);
});

test("a worker whose run was taken over can store no more", async () => {
  const { db } = leafwatch.context.store;
  const run = await leafwatch.api.requestSnapshot((await leafwatch.add(server.connection)).id);
  const [first, second] = [await claimRun(db, run.id), await claimRun(db, run.id)];
  const count = (claim) =>
    countVisits(db, claim, [{ indexId: 1, name: "i", skip: null }], {
      pagesVisited: 1,
      pagesRead: 1,
      scanMs: 1,
      owedUntilMs: 0,
    });
  await expect(count(first)).rejects.toThrow(LeaseLost);
  await count(second);
  expect((await leafwatch.api.getRun(run.id)).measuredCount).toBe(1);
});

test("a run whose job has no tries left fails, so that the next can start", async () => {
  const { id } = await leafwatch.add(server.connection);
  const run = await leafwatch.api.requestSnapshot(id);
  await leafwatch.sql(
    "SELECT leafwatch_queue.permanently_fail_jobs(array_agg(id)) FROM leafwatch_queue.jobs",
  );
  work();
  expect(await leafwatch.ended(run.id)).toMatchObject({
    status: "failed",
    error: expect.stringContaining("interrupted"),
  });
  expect((await leafwatch.snapshot(id)).status).toBe("succeeded");
});
