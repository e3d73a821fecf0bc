import { expect, test } from "vitest";
import { holdScanOf, PATIENTLY, smallDatabase, useLeafwatch, writeAndFlush } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { startClone, startStandby } from "../../test/standby.ts";

const it = useLeafwatch();

/** The same database on another node. */
function on(node, database) {
  const connection = { ...node.connection, database: database.connection.database };
  async function query(text) {
    const client = await node.connect(connection);
    return client.query(text).finally(() => client.end());
  }
  return { connection, query };
}

async function pair(onTestFinished, standbySettings = {}) {
  const primary = await startServer({ settings: { autovacuum: "off" } });
  onTestFinished(primary.stop);
  const database = await smallDatabase(primary, 2);
  await database.query("CREATE UNLOGGED TABLE cache (id int PRIMARY KEY)");
  const standby = await startStandby(primary, { settings: standbySettings });
  onTestFinished(standby.stop);
  await standby.catchUp();
  return { primary, standby, database, replica: on(standby, database) };
}

async function withCopy(onTestFinished) {
  const source = await startServer();
  onTestFinished(source.stop);
  const database = await smallDatabase(source, 1);
  const clone = await startClone(source);
  onTestFinished(clone.stop);
  return { source, database, clone };
}

const members = async (id) => (await it.leafwatch.api.getServer(id)).cluster.members;
const lookUp = (database, times) =>
  writeAndFlush(database, `SET enable_seqscan = off; ${"SELECT FROM t1 WHERE k = 5;".repeat(times)} SELECT`);

test("one node is scanned, all give usage, and one history runs through a failover", async ({
  onTestFinished,
}) => {
  const { leafwatch } = it;
  const { primary, standby, database, replica } = await pair(onTestFinished);
  const a = (await leafwatch.add(database.connection, { budget: {} })).id;
  const b = (await leafwatch.add(replica.connection, { budget: {} })).id;
  await Promise.all([lookUp(database, 2), lookUp(replica, 3)]);
  expect(await leafwatch.snapshot(a)).toMatchObject({ measuredCount: 3, usageOnly: false });
  expect(await leafwatch.snapshot(b)).toMatchObject({
    status: "succeeded",
    measuredCount: 0,
    pagesVisited: 0,
    usageOnly: true,
  });
  expect(await members(b)).toMatchObject([
    { serverId: a, role: "primary", isScanned: true, warning: null },
    { serverId: b, role: "standby", isScanned: false, warning: null },
  ]);
  const index = await leafwatch.index(b, "t1_k");
  expect(index).toMatchObject({ serverId: a, usage: { scanCount: 5 } });

  await primary.shutDown();
  await standby.promote();
  expect((await leafwatch.snapshot(a)).status).toBe("failed");
  await lookUp(replica, 1);
  expect(await leafwatch.snapshot(b)).toMatchObject({
    status: "succeeded",
    measuredCount: 3,
    unchangedCount: 0,
  });
  expect(await members(a)).toMatchObject([
    { isReachable: false, isScanned: false },
    { role: "primary", isScanned: true },
  ]);
  expect(await leafwatch.index(b, "t1_k")).toMatchObject({
    id: index.id,
    serverId: b,
    usage: { scanCount: 6 },
  });
  expect(await leafwatch.api.getHistory(index.id, { maxPoints: 10 })).toMatchObject({ total: 2, events: [] });

  // The old primary comes back by mistake. It does not get the history back.
  await primary.restart();
  expect((await leafwatch.snapshot(a)).usageOnly).toBe(true);
  expect((await members(a))[0].warning).toMatch(/two primaries/);
  await leafwatch.api.removeServer(a);
  expect(await leafwatch.points(index.id)).toHaveLength(2);
});

test("a chosen standby is scanned, and defers by the primary's counters; a promoted copy is split off", async ({
  onTestFinished,
}) => {
  const { leafwatch } = it;
  const { standby, database, replica } = await pair(onTestFinished);
  const b = (await leafwatch.add(replica.connection, { budget: {}, preferredForScans: true })).id;
  expect(await leafwatch.snapshot(b)).toMatchObject({
    status: "succeeded",
    measuredCount: 2,
    skips: [{ kind: "limit", examples: ["public.cache_pkey"], reason: expect.stringContaining("Unlogged") }],
  });
  // Its own counters never move, so alone it cannot defer.
  expect((await leafwatch.snapshot(b)).measuredCount).toBe(2);

  const a = (await leafwatch.add(database.connection, { budget: {} })).id;
  const round = async () => [
    (await leafwatch.snapshot(a)).usageOnly,
    (await leafwatch.snapshot(b)).measuredCount,
  ];
  expect([await round(), await round()]).toEqual([
    [true, 2],
    [true, 0],
  ]);
  await writeAndFlush(database, "DELETE FROM t1 WHERE k > 10000");
  await standby.catchUp();
  expect(await round()).toEqual([true, 1]);
  const index = await leafwatch.index(a, "t1_k");
  expect(index.latest.deadEntryPercent).toBeCloseTo(50, -0.7);
  // No word from the primary since that scan.
  expect((await leafwatch.snapshot(b)).measuredCount).toBe(1);

  await leafwatch.api.changeServer(b, { preferredForScans: false });
  await standby.promote();
  await lookUp(replica, 4);
  expect((await leafwatch.snapshot(b)).usageOnly).toBe(true);
  expect((await members(a)).map(({ warning }) => warning)).toEqual([
    expect.stringContaining("split it off"),
    null,
  ]);
  expect((await leafwatch.api.splitServer(b)).cluster.members).toMatchObject([
    { serverId: b, isScanned: true },
  ]);
  await leafwatch.snapshot(b);
  expect((await leafwatch.index(b, "t1_k")).id).not.toBe(index.id);
  expect((await leafwatch.api.getIndex(index.id)).usage.scanCount).toBe(index.usage.scanCount);
  await expect(leafwatch.api.splitServer(b)).rejects.toMatchObject({ code: "conflict" });
});

test("a restored copy beside its live source has a history of its own", async ({ onTestFinished }) => {
  const { leafwatch } = it;
  const { database, clone } = await withCopy(onTestFinished);
  for (const connection of [database.connection, on(clone, database).connection]) {
    const { id } = await leafwatch.add(connection);
    expect((await leafwatch.snapshot(id)).measuredCount).toBe(1);
    expect(await members(id)).toHaveLength(1);
  }
});

test("a scan that a standby's replay cancels is tried again", async ({ onTestFinished }) => {
  const { leafwatch } = it;
  const { standby, database, replica } = await pair(onTestFinished, { max_standby_streaming_delay: "0" });
  await holdScanOf(database, "t1_k");
  await standby.catchUp();
  const { id } = await leafwatch.add(replica.connection);
  const run = await leafwatch.api.requestSnapshot(id);
  const count = async (text) => Number((await replica.query(text)).rows[0].count);
  await expect
    .poll(() => count("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), PATIENTLY)
    .toBe(1);
  // Replaying this lock throws the waiting scan out.
  await database.query("TRUNCATE held");
  await standby.catchUp();
  expect(await leafwatch.ended(run.id)).toMatchObject({ status: "succeeded", measuredCount: 2 });
  await expect.poll(() => count("SELECT sum(conflicts) AS count FROM pg_stat_database"), PATIENTLY).toBe(1);
});

test("a restored copy's standby joins the copy, and one that could be either's joins neither", {
  tags: "long",
}, async ({ onTestFinished }) => {
  const { leafwatch } = it;
  const { source, database, clone } = await withCopy(onTestFinished);
  const standby = await startStandby(clone);
  onTestFinished(standby.stop);
  await standby.catchUp();
  async function register(node, host = "127.0.0.1") {
    const { id } = await leafwatch.add({ ...on(node, database).connection, host });
    await leafwatch.snapshot(id);
    return id;
  }
  const memberIds = async (id) => (await members(id)).map(({ serverId }) => serverId);
  await register(source);
  const [copy, follower] = [await register(clone), await register(standby)];
  expect(await memberIds(follower)).toEqual([copy, follower]);

  for (const id of [copy, follower]) await leafwatch.api.removeServer(id);
  await register(clone, "localhost");
  expect(await members(await register(standby))).toHaveLength(1);
});

test("figures from a standby that lags are not kept as unchanged, whatever its isolation level", async ({
  onTestFinished,
}) => {
  const { leafwatch } = it;
  const { primary, standby, database, replica } = await pair(onTestFinished);
  await primary.query(
    `ALTER DATABASE ${database.connection.database} SET default_transaction_isolation = serializable`,
  );
  await standby.catchUp();
  const b = (await leafwatch.add(replica.connection, { budget: {}, preferredForScans: true })).id;
  await leafwatch.snapshot(b);
  const a = (await leafwatch.add(database.connection, { budget: {} })).id;
  async function deadPercent() {
    for (const id of [a, b]) await leafwatch.snapshot(id);
    return (await leafwatch.index(b, "t1_k")).latest.deadEntryPercent;
  }
  await standby.query("SELECT pg_wal_replay_pause()");
  await writeAndFlush(database, "DELETE FROM t1 WHERE k > 2000");
  expect(await deadPercent()).toBe(0);
  await standby.query("SELECT pg_wal_replay_resume()");
  await standby.catchUp();
  expect(await deadPercent()).toBeCloseTo(90, -1);
});
