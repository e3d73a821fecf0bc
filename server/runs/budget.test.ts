import { expect, test } from "vitest";
import { monitorOf, smallDatabase, useLeafwatch, writeAndFlush } from "../../test/leafwatch.ts";
import { queueDueRuns } from "./scheduler.ts";

const it = useLeafwatch({ settings: { autovacuum: "off", shared_buffers: "4MB" } });

/** Vacuumed tables, each with an index `NAME_k` of about so many pages. */
async function databaseOf(pagesByName) {
  const database = await smallDatabase(it.server, 0);
  for (const [name, pages] of Object.entries(pagesByName)) {
    await writeAndFlush(
      database,
      `CREATE TABLE ${name} AS SELECT generate_series(1, ${pages * 17}) AS k; CREATE INDEX ${name}_k ON ${name} (k, lpad('', 400))`,
    );
    await database.query(`VACUUM ANALYZE ${name}`);
  }
  return database;
}

function hoursAround(fromMinutes, toMinutes) {
  const clock = (minutes) => new Date(Date.now() + minutes * 60_000).toISOString().slice(11, 16);
  return { from: clock(fromMinutes), to: clock(toMinutes), timeZone: "UTC" };
}

async function sources(id) {
  return Object.fromEntries(
    (await it.leafwatch.indexes(id)).map(({ name, latest }) => [name, latest?.source]),
  );
}

test("an idle index is deferred and gets no point, until something could have changed it", async () => {
  const { server, leafwatch } = it;
  const database = await databaseOf({ a: 20, b: 20 });
  const { id } = await leafwatch.add(database.connection, { budget: {} });
  const measured = async (request = undefined) => (await leafwatch.snapshot(id, request)).measuredCount;
  expect(await measured()).toBe(2);
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "succeeded",
    unchangedCount: 2,
    totalCount: 2,
    pagesVisited: 0,
  });
  const idle = await leafwatch.index(id, "a_k");
  expect(await leafwatch.points(idle.id)).toHaveLength(1);
  expect(idle.unchangedAt > idle.latest.measuredAt).toBe(true);

  for (const change of [
    "DELETE FROM a WHERE k = 1",
    "REINDEX INDEX a_k",
    "ALTER INDEX a_k SET (fillfactor = 50)",
  ]) {
    await writeAndFlush(database, change);
    expect(await measured(), change).toBe(1);
  }
  await database.query("VACUUM b");
  expect(await measured()).toBe(1);
  expect([await measured({ force: true }), await measured({ exact: true }), await measured()]).toEqual([
    2, 2, 0,
  ]);

  // Twice, so that the counters read the same on both sides of the second.
  for (const _ of [1, 2]) {
    await database.query("SELECT pg_stat_reset()");
    expect(await measured()).toBe(2);
  }
  await leafwatch.sql(
    "UPDATE index_states SET measured_at = measured_at - interval '25 h' WHERE index_id = $1",
    [idle.id],
  );
  expect(await measured()).toBe(1);
  await database.query("DROP EXTENSION leafwatch");
  expect(await measured()).toBe(2);
  await server.query(`ALTER DATABASE ${database.connection.database} SET track_counts = off`);
  expect([await measured(), await measured()]).toEqual([2, 2]);
});

test("a short budget goes to the largest first, gives the rest estimates, and starves nothing", async () => {
  const { leafwatch } = it;
  const database = await databaseOf({ small: 350, large: 650, medium: 450, other: 400 });
  const settings = { budget: { maxPagesPerRun: 1000, maxAgeHours: 0 }, checksDeadRows: false };
  const { id } = await leafwatch.add(database.connection, settings);
  const first = await leafwatch.snapshot(id);
  expect(first).toMatchObject({
    status: "succeeded",
    measuredCount: 1,
    postponedCount: 3,
    skips: [{ kind: "postponed", count: 3 }],
  });
  expect(await sources(id)).toEqual({
    large_k: "exact",
    medium_k: "estimate",
    other_k: "estimate",
    small_k: "estimate",
  });

  for (let round = 0; round < 5; round += 1)
    expect((await leafwatch.snapshot(id)).pagesVisited).toBeLessThanOrEqual(1000);
  for (const index of await leafwatch.indexes(id)) {
    const scans = (await leafwatch.points(index.id)).filter(({ source }) => source === "exact");
    expect(scans.length, index.name).toBeGreaterThan(0);
    expect(index.latest.source).toBe("exact");
  }
});

test("an index larger than the whole budget is sampled within it, table pages included", async () => {
  const { leafwatch } = it;
  const database = await databaseOf({ big: 1500 });
  await database.query("DELETE FROM big WHERE k % 2 = 0");
  const { id } = await leafwatch.add(database.connection, { budget: { maxPagesPerRun: 1000 } });
  const run = await leafwatch.snapshot(id);
  const { latest } = await leafwatch.index(id, "big_k");
  expect(latest.source).toBe("sampled");
  expect(latest.visitedTablePages).toBeGreaterThan(50);
  const [{ relpages: tablePages }] = await database.query(
    "SELECT relpages FROM pg_class WHERE relname = 'big'",
  );
  expect(run.pagesVisited).toBe(latest.scannedPages + latest.visitedTablePages + tablePages);
  expect(run.pagesVisited).toBeLessThanOrEqual(1000);
  expect((await leafwatch.snapshot(id, { exact: true })).pagesVisited).toBeGreaterThan(1500);
});

test("under pgstattuple, an index too large is estimated with the reason, unless full scans are allowed", async () => {
  const { leafwatch } = it;
  const database = await databaseOf({ big: 1500, small: 20 });
  await database.query("DROP EXTENSION leafwatch");
  const budget = { maxPagesPerRun: 1000, maxAgeHours: 0 };
  const { id } = await leafwatch.add(await monitorOf(database), {
    budget: { ...budget, fullScanHours: hoursAround(60, 120), fullScanOnStandby: true },
  });
  expect((await leafwatch.snapshot(id)).pagesVisited).toBeLessThan(100);
  expect(await sources(id)).toEqual({ big_k: "estimate", small_k: "pgstattuple" });
  const big = await leafwatch.index(id, "big_k");
  expect(big.latest.caveat).toMatch(
    /^Estimated, because pgstattuple would read the whole index, and a run may read only 7\.8 MB/,
  );

  const { budget: saved } = await leafwatch.api.getServer(id);
  await leafwatch.api.changeServer(id, { budget: { ...saved, fullScanHours: hoursAround(-60, 60) } });
  expect((await leafwatch.snapshot(id)).pagesVisited).toBeGreaterThan(1500);
  // Once a day is enough, and no estimate pushes that measurement out meanwhile.
  expect(await leafwatch.snapshot(id)).toMatchObject({ postponedCount: 1, measuredCount: 1 });
  expect((await leafwatch.points(big.id)).map(({ source }) => source)).toEqual(["estimate", "pgstattuple"]);
});

test("the time limit ends a run between two indexes", async () => {
  const { leafwatch } = it;
  const database = await databaseOf({ a: 30, b: 20, c: 10 });
  const { id } = await leafwatch.add(database.connection, {
    budget: { timeLimitSeconds: 5, maxAgeHours: 0 },
  });
  await leafwatch.snapshot(id);
  await database.query(`ALTER FUNCTION leafwatch_read_path RENAME TO real_path;
    CREATE FUNCTION leafwatch_read_path() RETURNS text LANGUAGE sql AS 'SELECT public.real_path() FROM pg_sleep(5)'`);
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "succeeded",
    measuredCount: 1,
    skips: [{ kind: "postponed", count: 2, reason: expect.stringContaining("time limit") }],
  });
});

test("outside its hours a schedule waits for the opening, and a request is served", async () => {
  const { leafwatch } = it;
  const database = await databaseOf({ a: 10 });
  const allowedHours = hoursAround(180, 240);
  const { id } = await leafwatch.add(database.connection, { budget: { allowedHours } });
  await leafwatch.api.changeServer(id, { paused: false });
  await queueDueRuns(leafwatch.context, new Date(Date.now() + 61 * 60_000));
  const { activeRuns, lastRun, nextSnapshotAt } = await leafwatch.api.getServer(id);
  expect([activeRuns, lastRun, nextSnapshotAt.slice(11, 16)]).toEqual([[], null, allowedHours.from]);
  expect((await leafwatch.snapshot(id)).measuredCount).toBe(1);

  // A scheduled run that starts late, after the hours have closed, reads nothing.
  await writeAndFlush(database, "DELETE FROM a");
  await queueDueRuns(leafwatch.context, new Date(Date.parse(nextSnapshotAt) + 1000));
  const [late] = (await leafwatch.api.listRuns({ serverId: id, limit: 1, offset: 0 })).items;
  expect(await leafwatch.ended(late.id)).toMatchObject({
    trigger: "schedule",
    pagesVisited: 0,
    postponedCount: 1,
  });
  await leafwatch.api.removeServer(id);
});

test("timing pairs count against the budget", async () => {
  const { leafwatch } = it;
  const database = await databaseOf({ fits: 90, large: 250 });
  const { id } = await leafwatch.add(database.connection, { budget: { maxPagesPerRun: 1000 } });
  await leafwatch.snapshot(id);
  const time = async (name) =>
    leafwatch.ended((await leafwatch.api.requestTiming((await leafwatch.index(id, name)).id)).id);
  const { id: fitsId, latest } = await leafwatch.index(id, "fits_k");
  expect(await time("fits_k")).toMatchObject({
    status: "succeeded",
    pagesVisited: (9 * latest.sizeBytes) / 8192,
  });
  expect((await leafwatch.api.getTimings(fitsId, { maxPoints: 10 })).pairs).toHaveLength(4);
  expect(await time("large_k")).toMatchObject({
    status: "failed",
    pagesVisited: 0,
    error: expect.stringContaining("Raise the server's budget"),
  });
});
