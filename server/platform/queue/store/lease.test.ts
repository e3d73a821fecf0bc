import { expect, onTestFinished, test } from "vitest";
import { PATIENTLY, useLeafwatch } from "../../../../test/leafwatch.ts";
import { defineLeases, keepLease, LeaseLost } from "./lease.ts";

const it = useLeafwatch();

async function leasedRow(table, terms) {
  const { db } = it.leafwatch.context.store;
  await it.leafwatch.sql(`CREATE TABLE ${table} AS SELECT 1 AS id, 0 AS attempt, now() AS held_until`);
  const leases = defineLeases(table, terms);
  const claim = async () =>
    (await it.leafwatch.sql(`UPDATE ${table} SET ${leases.claim.sql} RETURNING id, attempt`))[0];
  return { db, leases, claim };
}

test("a lease is held until its time, and not if only a wrong clock can have set that", async () => {
  const { db, leases, claim } = await leasedRow("timed", { durationMs: 15_000, longestMs: 60_000 });
  const lease = await claim();
  const lapsed = [];
  for (const ms of [-1, undefined, 60_000, 125_000]) {
    await leases.renew(db, lease, ms);
    lapsed.push((await it.leafwatch.sql(`SELECT FROM timed WHERE ${leases.hasLapsed.sql}`)).length === 1);
  }
  expect(lapsed).toEqual([true, false, false, true]);
});

test("a holder whose row is claimed again is told, and can renew no more", async () => {
  const { db, leases, claim } = await leasedRow("taken", { durationMs: 60_000 });
  const first = await claim();
  const losses = new Set();
  const beat = () => leases.renew(db, first);
  const heartbeat = { job: "Test", pauseMs: 10, beat, onLost: (loss) => losses.add(loss) };
  onTestFinished(keepLease(leases, it.leafwatch.context.log, heartbeat).stop);
  await beat();
  const second = await claim();
  await expect.poll(() => [...losses], PATIENTLY).toEqual(["taken"]);
  await expect(beat()).rejects.toThrow(LeaseLost);
  await leases.renew(db, second);
});

test("a holder whose heartbeat gets no answer is told when its lease lapses", async () => {
  const { db, leases, claim } = await leasedRow("stalled", { durationMs: 500 });
  const lease = await claim();
  const losses = new Set();
  const heartbeat = {
    job: "Test",
    pauseMs: 10,
    beat: () => leases.renew(db, lease),
    onLost: (loss) => losses.add(loss),
  };
  await db.$transaction(async (tx) => {
    await tx.$executeRaw`LOCK stalled`;
    onTestFinished(keepLease(leases, it.leafwatch.context.log, heartbeat).stop);
    await expect.poll(() => [...losses], PATIENTLY).toContain("unreachable");
  });
});
