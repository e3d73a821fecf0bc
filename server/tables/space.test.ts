import { expect, test } from "vitest";
import { clinic, table } from "../../test/findings.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { UNMEASURED_TABLE } from "../catalog/model/table-space.ts";
import { refreshAllTotals } from "../catalog/store/database-totals.ts";
import { saveTableSpaces } from "../catalog/store/table-states.ts";
import { indexQuery } from "../indexes/model.ts";
import { DAY_MS } from "../platform/model/time.ts";
import { pruneIfDue } from "../storage/pruning.ts";
import { tableQuery } from "./model.ts";
import { addUpPartitions } from "./roll-up.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });

async function watch() {
  const watched = await clinic(fixture);
  const { api } = fixture.leafwatch;
  const list = async (query = {}) =>
    (await api.listTableSpace(tableQuery.parse({ serverId: watched.id, ...query }))).items;
  return { ...watched, api, list, names: async (query) => (await list(query)).map(({ name }) => name) };
}

test("the totals are what following all advice frees, and a snooze takes a drop out of them until it ends", async () => {
  const { id, api, run, examine, database, list, names } = await watch();
  await run(
    `${table("bare", 20000, "g AS k, repeat('x', 100)::char(100) AS pad")} DELETE FROM bare WHERE k % 4 <> 0;
    ${table("t", 60000)} CREATE INDEX kept ON t (k); CREATE INDEX twin ON t (k); DELETE FROM t WHERE k % 4 <> 0;
    CREATE TABLE p (k int) PARTITION BY LIST ((k % 2)); CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
    CREATE TABLE mid PARTITION OF p DEFAULT PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF mid DEFAULT;
    INSERT INTO p SELECT generate_series(1, 10000); DELETE FROM p0 WHERE k % 8 <> 0`,
    "VACUUM ANALYZE bare, t, p",
  );
  const { "twin duplicate": drop } = await examine();
  const bytesOf = async (...relations) =>
    (
      await database.query(
        `SELECT sum(pg_relation_size(to_regclass(name)))::int AS bytes FROM unnest('{${relations}}'::text[]) AS name`,
      )
    )[0].bytes;

  expect(await names()).toEqual(["bare", "t", "p"]);
  expect(await names({ sort: "indexSize", limit: 1 })).toEqual(["t"]);
  expect(await names({ search: "PUBLIC.p", sort: "name", order: "asc" })).toEqual(["p", "p0", "p1"]);
  expect(await names({ state: "unindexed", search: "t" })).toEqual([]);
  expect(await names({ state: "unpredicted" })).toEqual([]);
  const [bare, , p] = await list();
  expect(bare).toMatchObject({
    indexCount: 0,
    latest: { source: "exact", sizeBytes: await bytesOf("bare"), liveRows: 5000 },
  });
  expect(p).toMatchObject({
    partitionCount: 2,
    latest: { sizeBytes: await bytesOf("p0", "p1"), liveRows: 6250 },
  });

  const server = await api.getServer(id);
  const everything = ["bare", "t", "p0", "p1", "kept", "twin"];
  const before = await bytesOf(...everything);
  expect(server).toMatchObject({
    tableCount: 4,
    tableBytes: before - server.sizeBytes,
    unpredictedTableCount: 0,
  });
  expect(server.databaseBytes).toBeGreaterThan(before);
  const droppable = await api.sumDroppable({ serverId: id });
  expect(droppable).toMatchObject({ count: 1, sizeBytes: await bytesOf("twin") });
  expect(droppable.bloatBytes).toBeGreaterThan(0);

  await api.changeFinding(drop.id, { state: "snoozed", until: new Date(Date.now() + DAY_MS).toISOString() });
  await refreshAllTotals(fixture.leafwatch.context.store);
  expect((await api.getServer(id)).totalReclaimableBytes).toBe(
    server.reclaimableBytes + server.tableBloatBytes,
  );
  await fixture.leafwatch.sql(`UPDATE findings SET snoozed_until = snoozed_until - interval '2 days';
    UPDATE database_totals SET expires_at = expires_at - interval '2 days'`);
  expect(await api.sumDroppable({ serverId: id })).toEqual(droppable);

  await run("DROP INDEX twin", "VACUUM FULL bare, t, p");
  expect(server.totalReclaimableBytes / (before - (await bytesOf(...everything)))).toBeCloseTo(1, 1);
});

test("a table's history marks a rewrite, breaks at a new table of its name, and outlives pruning as roll-ups", async () => {
  const { api, run, examine, list } = await watch();
  const { context, sql } = fixture.leafwatch;
  await run(`${table("t", 9000)} DELETE FROM t WHERE k % 3 <> 0`);
  await examine();
  const [{ id, latest }] = await list();

  const failure = { kind: "error", reason: "It was locked." };
  const bareSize = { ...UNMEASURED_TABLE, sizeBytes: 8192, toastBytes: 0 };
  await saveTableSpaces(context.store.db, [{ tableId: id, at: new Date(), space: bareSize, skip: failure }]);
  expect(await list()).toMatchObject([{ latest, skipReason: failure.reason }]);

  await run("VACUUM FULL t");
  await examine();
  await run(`DROP TABLE t; ${table("t", 1)}`);
  await examine();
  const history = () => api.getTableHistory(id, { maxPoints: 100 });
  const { points, events } = await history();
  expect(events.map(({ kind }) => kind)).toEqual(["rewritten", "break"]);
  expect(points.map(({ sizeBytes }) => sizeBytes)).toEqual([latest.sizeBytes, latest.rebuiltBytes, 8192]);
  expect(points[2].startsSegment).toBe(true);

  await pruneIfDue(context, new Date(Date.now() + 60 * DAY_MS), new AbortController().signal);
  expect(await sql("SELECT FROM table_measurements")).toEqual([]);
  const rolledUp = await history();
  expect(rolledUp).toMatchObject({ total: 3, events });
  expect(rolledUp.points.at(-1)).toMatchObject({ sizeBytes: 8192, liveRows: 1, summary: { isDaily: true } });
  expect(rolledUp.points[0].summary.extremes.sizeBytes.max).toBe(latest.sizeBytes);
  await expect(api.getTableHistory(999_999, { maxPoints: 9 })).rejects.toThrow("There is no table 999999.");
});

test("without the extension, a server shows its tables alone, and then the density that its rows imply", async () => {
  const { leafwatch, server } = fixture;
  const database = await server.createDatabase();
  await database.query(`CREATE ROLE sampler LOGIN PASSWORD 'pw' IN ROLE pg_monitor;
    CREATE TABLE seen AS SELECT generate_series(1, 20000) AS k; CREATE TABLE hidden AS SELECT 1 AS k;
    GRANT SELECT ON seen TO sampler`);
  const connection = { ...database.connection, user: "sampler", password: "pw" };
  const { id } = await leafwatch.add(connection, { databases: { include: [connection.database] } });
  expect(await leafwatch.snapshot(id, { force: true })).toMatchObject({
    skips: [],
    tables: {
      measuredCount: 1,
      skippedCount: 1,
      skips: [{ kind: "limit", count: 1, examples: ["public.hidden"] }],
    },
  });
  expect(await leafwatch.api.getServer(id)).toMatchObject({ indexCount: 0, measuredAt: expect.any(String) });

  await database.query("CREATE UNIQUE INDEX ON seen (k); DELETE FROM seen WHERE k % 2 = 0");
  await leafwatch.snapshot(id, { force: true });
  const [grouped] = (await leafwatch.api.listTables(indexQuery.parse({ serverId: id }))).items;
  for (const { leafDensityPercent, isDensityImplied } of [await leafwatch.api.getServer(id), grouped]) {
    expect(isDensityImplied).toBe(true);
    expect(leafDensityPercent).toBeCloseTo(45, -1);
  }
});

test("a partitioned table says which partitions its sums leave out, and unknown bloat is not none", () => {
  const sized = { ...UNMEASURED_TABLE, sizeBytes: 1000, toastBytes: 100 };
  const predicted = (source, rebuiltMarginBytes) => ({
    ...sized,
    source,
    rebuiltBytes: 400,
    rebuiltMarginBytes,
  });
  expect(addUpPartitions([predicted("exact", 30), predicted("rows", 40), sized, null])).toMatchObject({
    ...{ source: "rows", sizeBytes: 3000, toastBytes: 300, rebuiltBytes: 1800, rebuiltMarginBytes: 50 },
    caveat:
      "The size of 1 of 4 partitions is unknown, and is left out. The bloat of 1 of 4 partitions is unknown, and is left out.",
  });
  expect(addUpPartitions([sized])).toMatchObject({ source: null, sizeBytes: 1000, rebuiltBytes: null });
  expect(addUpPartitions([null])).toBeNull();
  expect(addUpPartitions([])).toMatchObject({ sizeBytes: 0, rebuiltBytes: 0 });
});

test("a table whose partitions have an index does not count as one without", async () => {
  const { run, examine, names } = await watch();
  await run(`CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE TABLE p0 PARTITION OF p DEFAULT;
    CREATE INDEX ON p0 (k); CREATE TABLE bare (k int)`);
  await examine();
  expect(await names({ state: "unindexed" })).toEqual(["bare"]);
});
