import { expect, onTestFinished, test } from "vitest";
import { listeningChannel } from "../../test/alerts.ts";
import { openLeafwatch, PATIENTLY, smallDatabase, useLeafwatch } from "../../test/leafwatch.ts";
import { bloatedDatabase, maintain } from "../../test/operations.ts";
import { variants } from "../../test/suite.ts";
import { SHARED_KEY, startWorkerProcess, wrongClock } from "../../test/worker-process.ts";
import { countAttempt } from "../accounts/store/users.ts";
import { plainMessage } from "../alerts/grouping.ts";
import { claimDue, queueDelivery, recordTry } from "../alerts/store/outbox.ts";
import { readSnapshotStates } from "../alerts/store/watches.ts";
import { budgetInput } from "../clusters/model.ts";
import { serverState } from "../fleet/model/server-state.ts";
import { findRunningLab } from "../lab/store.ts";
import { applyPolicies } from "../maintenance/policies.ts";
import { DAY_MS, HOUR_MS } from "../platform/model/time.ts";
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
  await queueDueRuns(context, new Date());
  await repairSchedules(context);
  expect(await nextMs(id)).toBeGreaterThan(Date.now() + 9 * HOUR_MS);
  for (const hours of [hoursFrom(3), hoursFrom(15)]) {
    await allow(hours);
    expect(new Date(await nextMs(id)).toISOString().slice(11, 16)).toBe(hours.from);
  }
  await allow(null);
  await queueDueRuns(context, new Date());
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
  await repairSchedules(context);
  expect([await state(), await nextMs(id)]).toEqual(["current", dueMs]);

  const tomorrow = "now() + interval '1 day'";
  await sql(`UPDATE servers SET next_snapshot_at = ${tomorrow}, expected_since = ${tomorrow} WHERE id = ${id};
    UPDATE runs SET finished_at = ${tomorrow} WHERE server_id = ${id};
    UPDATE index_states SET measured_at = ${tomorrow}, attempted_at = ${tomorrow}`);
  expect(await state()).toBe("stale");
  await repairSchedules(context);
  const [pulse] = await readSnapshotStates(context.store.db, id);
  expect([pulse.snapshotAt, pulse.expectedSince <= new Date()]).toEqual([null, true]);

  await queueDueRuns(context, new Date());
  const [run] = (await api.listRuns({ serverId: id, limit: 1, offset: 0 })).items;
  expect(await ended(run.id)).toMatchObject({ trigger: "schedule", measuredCount: 1 });
  expect(await state()).toBe("current");
});

test("a clock that was ahead holds up no alert, and a receiver's Retry-After still does", async () => {
  const { sql, context } = fixture.leafwatch;
  const { db } = context.store;
  const ids = {};
  for (const name of ["tried", "held", "queued", "asked to wait"]) {
    const channel = await listeningChannel(fixture.leafwatch, name);
    onTestFinished(channel.stop);
    ids[name] = channel.id;
    await queueDelivery(db, channel.id, plainMessage("digest", name));
  }
  for (const claimed of await claimDue(db)) {
    const result = { status: "unavailable", outcome: "Down." };
    if (claimed.channelId === ids.tried) await recordTry(db, claimed, result);
    if (claimed.channelId === ids["asked to wait"])
      await recordTry(db, claimed, { ...result, retryAfterSeconds: 86_400 });
  }
  const later = (...columns) => columns.map((column) => `${column} = ${column} + interval '1 day'`).join();
  await sql(`UPDATE alert_deliveries SET held_until = NULL WHERE channel_id = ${ids.queued};
    UPDATE alert_deliveries SET ${later("next_try_at", "held_until", "last_tried_at")} WHERE channel_id <> ${ids["asked to wait"]};
    UPDATE alert_channels SET ${later("resume_at")} WHERE id = ${ids.tried}`);
  expect(await claimDue(db)).toEqual([]);

  await repairSchedules(context);
  const due = await claimDue(db);
  expect(due.map(({ message }) => message.title).sort()).toEqual(["held", "queued", "tried"]);
  await sql("DELETE FROM alert_channels");
});

test("a clock that was ahead stretches no lock-out, and keeps no dead lab run alive", async () => {
  const { sql, context } = fixture.leafwatch;
  await sql(`INSERT INTO sign_in_attempts VALUES ('key', 5, now() + interval '1 day');
    INSERT INTO lab_runs (status, request, machine, started_at, held_until) VALUES ('running', '{}', '{}', now(), now() + interval '1 day')`);
  expect(await countAttempt(context.store.db, "key", 900)).toEqual({ count: 6, secondsLeft: 900 });
  expect(await findRunningLab(context.store.db)).toBeNull();
  expect(await sql("DELETE FROM lab_runs RETURNING status, finished_at <= now() AS past")).toEqual([
    { status: "interrupted", past: true },
  ]);
});

test("a rebuild that is dated in the future does not hold its policy back", async () => {
  const { api, sql, context } = fixture.leafwatch;
  const database = await bloatedDatabase(fixture.server);
  const site = await maintain(fixture.leafwatch, database.connection, {}, { paused: false });
  const policy = { dryRun: false, minGainBytes: 1, maxPerWindow: 2, window: hoursFrom(-1) };
  await site.configure({ policy });
  await applyPolicies(context, new Date());
  const idleAfter = async (change) => {
    expect(await sql(`UPDATE operations SET ${change} RETURNING id`)).toHaveLength(1);
    return (await api.getPolicyPlan(site.serverId)).idleReason;
  };
  const tomorrow = "now() + interval '1 day'";
  await sql(`UPDATE audit_entries SET at = ${tomorrow} WHERE action = 'change-maintenance'`);
  expect(await idleAfter("status = 'failed', finished_at = now()")).toContain("quarter of an hour");
  expect(await idleAfter(`finished_at = ${tomorrow}`)).toBeNull();
  await site.configure({ policy: { ...policy, maxPerWindow: 1 } });
  expect(await idleAfter("queued_at = now()")).toContain("maximum number of rebuilds");
  expect(await idleAfter(`queued_at = ${tomorrow}`)).toBeNull();
  await site.configure({});
});

test.for(variants(1, [DAY_MS, -DAY_MS]))(
  "a worker whose clock is off by %i ms goes by the store's",
  async (shiftMs) => {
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
    expect(Math.abs(Date.parse(nextSnapshotAt) - startedMs - HOUR_MS)).toBeLessThan(60_000);
  },
);
