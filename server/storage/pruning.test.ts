import fc from "fast-check";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { openLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { loadSample } from "../../test/releases/samples.ts";
import { everyRow } from "../../test/store-rows.ts";
import { IS_LONG } from "../../test/suite.ts";
import { FEATURES } from "../features.ts";
import { DAY_MS, HOUR_MS } from "../platform/model/time.ts";
import { DEFAULT_RETENTION } from "./model.ts";
import { pruneIfDue } from "./pruning.ts";
import { listTopTables } from "./store/backup/catalog.ts";
import { retentionRules } from "./store/retention.ts";

// The store is the sample, and the history of its first index is written here, long after the sample's own.

/** A Monday. */
const START_MS = Date.UTC(2040, 0, 2);
const iso = (days, hours = 0) => new Date(START_MS + days * DAY_MS + hours * HOUR_MS).toISOString();

let server;
let store;
let leafwatch;

beforeAll(async () => {
  server = await startServer({ settings: { timezone: "Asia/Kathmandu" } });
});
afterAll(() => server?.stop());
beforeEach(async () => {
  store = await loadSample(server);
  leafwatch = await openLeafwatch(server, store.options);
  await leafwatch.api.setRetention(DEFAULT_RETENTION);
});
afterEach(() => leafwatch.close());

async function measure(snapshots) {
  for (const day of new Set(snapshots.map(({ at }) => at.slice(0, 10))))
    await leafwatch.sql("SELECT ensure_partition('measurements', $1)", [day]);
  await leafwatch.sql(
    `INSERT INTO measurements (index_id, run_id, method, source, measured_at, size_bytes, leaf_density_percent)
     SELECT 1, 1, 1, 'exact', * FROM json_to_recordset($1) AS r (at timestamptz, size bigint, density real)`,
    [JSON.stringify(snapshots)],
  );
}

async function pruneOn(day) {
  await pruneIfDue(leafwatch.context, new Date(iso(day, 2)), new AbortController().signal);
  return (await leafwatch.api.getStorage()).pruning;
}

const history = (maxPoints = 2000) => leafwatch.api.getHistory(1, { from: iso(0), to: iso(400), maxPoints });
const rawCount = async () =>
  (await leafwatch.sql("SELECT FROM measurements WHERE measured_at >= $1", [iso(0)])).length;

function extremesOf(points, figure) {
  const values = points
    .flatMap(({ summary, [figure]: own }) => [
      own,
      summary?.extremes[figure]?.min,
      summary?.extremes[figure]?.max,
    ])
    .filter((value) => typeof value === "number");
  return [Math.min(...values), Math.max(...values)];
}

test("every table has a rule for how long its rows stay", async () => {
  expect(Object.keys(retentionRules(FEATURES)).sort()).toEqual(
    (await listTopTables(leafwatch.context.store.pool)).sort(),
  );
});

test("an old day becomes its last snapshot, with its extremes and their times, and events stay", async () => {
  await measure([
    { at: iso(0, 1), size: 500, density: 90 },
    { at: iso(0, 2), size: 900, density: 20 },
    { at: iso(0, 3), size: 100, density: null },
    { at: iso(0, 23), size: 300, density: 70 },
    { at: iso(39, 1), size: 310, density: 69 },
  ]);
  for (const [hour, kind] of [
    [2, "vacuumed"],
    [3, "rebuilt"],
    [4, "vacuumed"],
  ])
    await leafwatch.sql("INSERT INTO index_events (index_id, at, kind) VALUES (1, $1, $2)", [
      iso(0, hour),
      kind,
    ]);

  await pruneOn(36);
  expect(await rawCount()).toBe(5);
  expect(await pruneOn(40)).toMatchObject({ finishedAt: iso(40, 2), error: null });
  expect(await rawCount()).toBe(1);
  const extremes = {
    sizeBytes: { min: 100, minAt: iso(0, 3), max: 900, maxAt: iso(0, 2) },
    leafDensityPercent: { min: 20, minAt: iso(0, 2), max: 90, maxAt: iso(0, 1) },
    freePercent: null,
  };
  expect(await history()).toMatchObject({
    total: 5,
    points: [
      { measuredAt: iso(0, 23), sizeBytes: 300, summary: { count: 4, isDaily: true, extremes } },
      { measuredAt: iso(39, 1), sizeBytes: 310, summary: null },
    ],
    events: [
      { kind: "rebuilt", at: iso(0, 3) },
      { kind: "vacuumed", at: iso(0, 4) },
    ],
  });
});

test("a snapshot that is stored after its day was rolled up is counted before it goes", async () => {
  await measure([{ at: iso(0, 1), size: 500 }]);
  await pruneOn(2);
  await measure([{ at: iso(0, 0), size: 7000 }]);
  await pruneOn(40);
  expect(await rawCount()).toBe(0);
  expect((await history()).points).toMatchObject([
    { summary: { count: 2, extremes: { sizeBytes: { max: 7000 } } } },
  ]);
});

test("whatever the history, and however much is rolled up, points are bounded and lose no extreme", async () => {
  const snapshot = fc.record({
    hour: fc.nat(28 * 24),
    size: fc.nat(2 ** 31 - 1),
    density: fc.option(fc.nat(10_000).map((hundredths) => hundredths / 100)),
  });
  const histories = fc.uniqueArray(snapshot, {
    minLength: 1,
    maxLength: 200,
    size: "max",
    selector: ({ hour }) => hour,
  });
  await pruneOn(0);
  await fc.assert(
    fc.asyncProperty(
      histories,
      fc.integer({ min: 10, max: 60 }),
      fc.integer({ min: 30, max: 70 }),
      async (given, maxPoints, day) => {
        await leafwatch.sql(
          "TRUNCATE measurements, daily_measurements; DELETE FROM switches WHERE name = 'pruning'",
        );
        await measure(given.map(({ hour, ...figures }) => ({ at: iso(0, hour), ...figures })));
        expect(await pruneOn(day)).toMatchObject({ error: null });
        const { points, total } = await history(maxPoints);
        expect(points.length).toBeLessThanOrEqual(maxPoints);
        expect(total).toBe(given.length);
        expect(points.at(-1).measuredAt).toBe(iso(0, Math.max(...given.map(({ hour }) => hour))));
        expect(extremesOf(points, "sizeBytes")).toEqual(extremesOf(given, "size"));
        expect(extremesOf(points, "leafDensityPercent")).toEqual(extremesOf(given, "density"));
      },
    ),
    { seed: 8, numRuns: IS_LONG ? 12 : 4 },
  );
});

test("a week that a backup is reading stays, the failure is shown, and a later round takes it", async () => {
  await measure([{ at: iso(0, 1), size: 500 }]);
  const reader = await store.connect();
  await reader.query("BEGIN; LOCK leafwatch.measurements IN ACCESS SHARE MODE");
  expect(await pruneOn(40)).toMatchObject({ error: expect.stringContaining("in use") });
  expect(await rawCount()).toBe(1);
  await reader.end();
  expect(await pruneOn(41)).toMatchObject({ error: null, failedAt: null });
  expect([await rawCount(), (await history()).total]).toEqual([0, 1]);
});

test("a dropped table goes when roll-ups do, but not while an index of it is kept", async () => {
  await leafwatch.sql(
    `INSERT INTO tables (database_id, schema_name, name, first_seen_at, dropped_at)
     SELECT min(id), 'public', unnest('{old,recent}'::text[]), now(), unnest(ARRAY[now(), $1]) FROM databases`,
    [iso(-1)],
  );
  await leafwatch.sql("UPDATE tables SET dropped_at = now() WHERE dropped_at IS NULL");
  const names = async () =>
    (await leafwatch.sql("SELECT name FROM tables ORDER BY id")).map(({ name }) => name);
  const before = await names();
  expect(await pruneOn(0)).toMatchObject({ error: null });
  expect(await names()).toEqual(before.filter((name) => name !== "old"));
});

test("when even roll-ups have had their time, the present state, the last rebuild and the audit log stay", async () => {
  const before = await everyRow(store.query);
  expect(await pruneOn(0)).toMatchObject({ error: null });
  const after = await everyRow(store.query);
  for (const table of [
    "servers",
    "tables",
    "indexes",
    "index_states",
    "findings",
    "audit_entries",
    "operations",
    "users",
  ])
    expect(after[table], table).toEqual(before[table]);
  const aged = Object.entries(after).filter(([name]) =>
    /^(daily_|measurements|timing_pairs|alerts$)/.test(name),
  );
  expect(aged.flatMap(([, rows]) => rows)).toEqual([]);
  expect(after.index_events).toEqual([expect.stringContaining("rebuilt")]);
  expect((await leafwatch.api.getServer(1)).lastRun).toMatchObject({ status: "succeeded" });
});
