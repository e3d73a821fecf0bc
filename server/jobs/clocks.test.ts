import { expect, onTestFinished, test } from "vitest";
import { openLeafwatch, PATIENTLY, smallDatabase, useLeafwatch } from "../../test/leafwatch.ts";
import { SHARED_KEY, startWorkerProcess, wrongClock } from "../../test/worker-process.ts";
import { budgetInput } from "../model/budget.ts";
import { serverState } from "../model/server-state.ts";
import { DAY_MS, HOUR_MS } from "../model/time.ts";
import { readPulses } from "../store/alert-watches.ts";
import { queueDueRuns, repairSchedules } from "./scheduler.ts";

const fixture = useLeafwatch();
const HOURLY = { kind: "interval", seconds: 3600 };

const nextMs = async (id) => Date.parse((await fixture.leafwatch.api.getServer(id)).nextSnapshotAt);
const clock = (hoursAhead) => new Date(Date.now() + hoursAhead * HOUR_MS).toISOString().slice(11, 16);
const hoursFrom = (hoursAhead) => ({ from: clock(hoursAhead), to: clock(hoursAhead + 2), timeZone: "UTC" });

test("a snapshot that waits for the allowed hours follows them, and one that is not due stays", async () => {
  const { api, add, sql, context } = fixture.leafwatch;
  const { id } = await add(fixture.server.connection, { schedule: HOURLY, timingSchedule: HOURLY });
  const allow = (allowedHours) =>
    api.changeServer(id, { paused: false, budget: budgetInput.parse({ allowedHours }) });
  await allow(hoursFrom(6));
  const regularMs = await nextMs(id);
  await allow(hoursFrom(10));
  expect(await nextMs(id)).toBe(regularMs);

  await sql(
    "UPDATE servers SET next_snapshot_at = now() - interval '1 s', next_timing_at = now() - interval '1 s' WHERE id = $1",
    [id],
  );
  await queueDueRuns(context.store, new Date());
  await repairSchedules(context.store);
  expect(await nextMs(id)).toBeGreaterThan(Date.now() + 9 * HOUR_MS);
  for (const hours of [hoursFrom(3), hoursFrom(15)]) {
    await allow(hours);
    expect(new Date(await nextMs(id)).toISOString().slice(11, 16)).toBe(hours.from);
  }
  await allow(null);
  await queueDueRuns(context.store, new Date());
  const { items } = await api.listRuns({ serverId: id, limit: 10, offset: 0 });
  expect(items.map(({ kind }) => kind).sort()).toEqual(["snapshot", "timing"]);
  await api.changeServer(id, { paused: true });
});

test("what is dated in the future is not fresh, and puts off no snapshot or scan", async () => {
  const { api, add, sql, context, snapshot, ended } = fixture.leafwatch;
  const database = await smallDatabase(fixture.server, 1);
  const { id } = await add(database.connection, { schedule: HOURLY, budget: {} });
  await snapshot(id);
  await api.changeServer(id, { paused: false });
  const state = async () => serverState(await api.getServer(id), Date.now());
  const dueMs = await nextMs(id);
  await repairSchedules(context.store);
  expect([await state(), await nextMs(id)]).toEqual(["current", dueMs]);

  const tomorrow = "now() + interval '1 day'";
  await sql(`UPDATE servers SET next_snapshot_at = ${tomorrow}, expected_since = ${tomorrow} WHERE id = ${id};
    UPDATE runs SET finished_at = ${tomorrow} WHERE server_id = ${id};
    UPDATE index_states SET measured_at = ${tomorrow}, attempted_at = ${tomorrow}`);
  expect(await state()).toBe("stale");
  await repairSchedules(context.store);
  const [pulse] = await readPulses(context.store.db, id);
  expect([pulse.snapshotAt, pulse.expectedSince <= new Date()]).toEqual([null, true]);

  await queueDueRuns(context.store, new Date());
  const [run] = (await api.listRuns({ serverId: id, limit: 1, offset: 0 })).items;
  expect(await ended(run.id)).toMatchObject({ trigger: "schedule", measuredCount: 1 });
  expect(await state()).toBe("current");
});

test.for([DAY_MS, -DAY_MS])("a worker whose clock is off by %i ms goes by the store's", async (shiftMs) => {
  const leafwatch = await openLeafwatch(fixture.server, { secretKey: SHARED_KEY });
  onTestFinished(leafwatch.close);
  const { connection } = await smallDatabase(fixture.server, 1);
  const { id } = await leafwatch.add(connection, { schedule: HOURLY });
  await leafwatch.sql("UPDATE servers SET paused = false, next_snapshot_at = now()");
  const startedMs = Date.now();
  await startWorkerProcess(leafwatch, wrongClock(shiftMs));
  const read = () => leafwatch.api.getServer(id);
  await expect.poll(read, PATIENTLY).toMatchObject({ lastRun: { status: "succeeded" } });
  const { lastRun, measuredAt, nextSnapshotAt } = await read();
  for (const at of [lastRun.queuedAt, lastRun.finishedAt, measuredAt]) {
    expect(Date.parse(at)).toBeGreaterThanOrEqual(startedMs);
    expect(Date.parse(at)).toBeLessThanOrEqual(Date.now());
  }
  expect(Math.abs(Date.parse(nextSnapshotAt) - startedMs - HOUR_MS)).toBeLessThan(1000);
});
