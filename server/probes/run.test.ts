import { expect, test } from "vitest";
import { smallDatabase, useLeafwatch } from "../../test/leafwatch.ts";
import { DEFAULT_BUDGET } from "../clusters/model.ts";
import { fewestProbePages } from "./queries.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });
const ALL = { maxPoints: 400 };

async function watch(database, settings) {
  const { id } = await fixture.leafwatch.add(database.connection, settings);
  await fixture.leafwatch.snapshot(id);
  return id;
}

async function probe(serverId, name) {
  const { api, ended, index } = fixture.leafwatch;
  const { id } = await index(serverId, name);
  const run = await ended((await api.requestProbe(id)).id);
  const { probes } = await api.getProbes(id, ALL);
  return { id, run, probes, newest: probes.at(-1) };
}

function expectWithin(value, truth, share) {
  expect(Math.abs(value / truth - 1), `${value} against ${truth}`).toBeLessThan(share);
}

test("uneven decay is measured and predicted to 8%, as pgstatindex and a real rebuild show", async () => {
  const { api, snapshot } = fixture.leafwatch;
  const database = await smallDatabase(fixture.server, 0);
  // Half of the keys are thinned to a twentieth and vacuumed. A third of what is left then dies.
  await database.query(`CREATE TABLE t (k int, city int); CREATE INDEX t_k ON t (k); CREATE INDEX t_city ON t (city);
    INSERT INTO t SELECT hashint4(n), abs(hashint4(n)) % 3000 FROM generate_series(1, 200000) n;
    DELETE FROM t WHERE k < 0 AND hashint4(k) % 20 <> 0`);
  await database.query("VACUUM t");
  await database.query("DELETE FROM t WHERE hashint8(k::bigint + 1) % 3 = 0");
  const serverId = await watch(database);

  for (const name of ["t_k", "t_city"]) {
    const trueLeaves = `SELECT 1000.0::float8 * leaf_pages / reltuples AS leaves FROM pgstatindex('${name}'), live`;
    const truth = async () =>
      (await database.query(`WITH live AS (SELECT count(*) AS reltuples FROM t) ${trueLeaves}`))[0].leaves;
    const { id, run, newest: before } = await probe(serverId, name);
    expect(run).toMatchObject({ kind: "probe", status: "succeeded", pagesVisited: before.pagesVisited });
    expect(before).toMatchObject({ isWhole: false, stretchCount: 16 });
    expectWithin(before.leavesPerThousand, await truth(), 0.08);
    expectWithin(before.liveEntries / before.entries, 2 / 3, 0.05);
    expect(before.jumpsPerThousand).toBeGreaterThan(0.9 * before.leavesPerThousand);
    expect(before.rebuiltJumpsPerThousand).toBeLessThan(0.01 * before.rebuiltLeavesPerThousand);

    await database.query(`REINDEX INDEX ${name}`);
    await snapshot(serverId);
    expect((await api.getProbes(id, ALL)).isRebuiltSince).toBe(true);
    const { probes, newest: after } = await probe(serverId, name);
    expect(probes).toEqual([before, after]);
    expect((await api.getProbes(id, ALL)).isRebuiltSince).toBe(false);
    expectWithin(before.rebuiltLeavesPerThousand, await truth(), 0.08);
    expectWithin(after.leavesPerThousand, await truth(), 0.08);
    expect(after.jumpsPerThousand).toBeLessThan(0.1 * after.leavesPerThousand);
  }
});

test("a small index is walked whole, and one without live entries has no figures", async () => {
  const database = await smallDatabase(fixture.server, 0);
  await database.query(`CREATE TABLE half AS SELECT generate_series(1, 10000) AS k; CREATE INDEX half_k ON half (k);
    CREATE TABLE gone AS TABLE half; CREATE INDEX gone_k ON gone (k); CREATE TABLE bare (k int PRIMARY KEY);
    DELETE FROM half WHERE k % 2 = 0; DELETE FROM gone`);
  const serverId = await watch(database);
  expect((await probe(serverId, "half_k")).newest).toMatchObject({
    isWhole: true,
    leafPages: 28,
    liveEntries: 5000,
    leavesPerThousand: expect.closeTo(28 / 5),
    jumpsPerThousand: expect.closeTo(1 / 5),
    rebuiltLeavesPerThousand: expect.closeTo(14 / 5),
    rebuiltJumpsPerThousand: expect.closeTo(1 / 5),
    tableVisitsPerThousand: expect.closeTo(45 / 5),
  });
  for (const name of ["gone_k", "bare_pkey"]) {
    expect((await probe(serverId, name)).newest, name).toMatchObject({
      liveEntries: 0,
      leavesPerThousand: null,
      rebuiltLeavesPerThousand: null,
    });
  }
});

test("it keeps to the page budget, and off the table if dead rows are not checked", async () => {
  const { api } = fixture.leafwatch;
  const database = await smallDatabase(fixture.server, 0);
  await database.query(`CREATE TABLE t AS SELECT hashint4(n) AS k FROM generate_series(1, 30000) n;
    CREATE INDEX t_k ON t (k)`);
  const serverId = await watch(database);
  const allow = (maxPagesPerRun, checksDeadRows = true) =>
    api.changeServer(serverId, {
      checksDeadRows,
      budget: { ...DEFAULT_BUDGET, maxPagesPerRun },
    });
  const least = fewestProbePages(true);
  expect((await probe(serverId, "t_k")).run.pagesVisited).toBeGreaterThan(least);
  await allow(least);
  const { run, newest } = await probe(serverId, "t_k");
  expect(run.pagesVisited).toBeLessThanOrEqual(least);
  expect(newest.entries).toBe(1600);
  await allow(least - 1);
  expect((await probe(serverId, "t_k")).run).toMatchObject({
    status: "failed",
    error: expect.stringContaining("Raise the server's budget"),
    pagesVisited: 0,
  });
  await allow(least - 1, false);
  const unvisited = await probe(serverId, "t_k");
  expect(unvisited.newest).toMatchObject({ liveEntries: null, tableVisitsPerThousand: null });
  expect(unvisited.run.pagesVisited).toBeLessThan(1000);
});

test("where it cannot run, it says why", async () => {
  const { api, index, snapshot } = fixture.leafwatch;
  const database = await smallDatabase(fixture.server, 3);
  await database.query(`CREATE INDEX hashed ON t1 USING hash (k);
    CREATE TABLE parted (k int) PARTITION BY RANGE (k); CREATE INDEX parted_k ON parted (k)`);
  await expect(database.query("CREATE INDEX CONCURRENTLY broken ON t1 ((1 / (k - 1)))")).rejects.toThrow();
  const serverId = await watch(database);
  const refusal = async (id) => {
    const { unavailableReason } = await api.getProbes(id, ALL);
    await expect(api.requestProbe(id)).rejects.toMatchObject({
      code: "conflict",
      message: unavailableReason,
    });
    return unavailableReason;
  };
  for (const [name, reason] of [
    ["hashed", "Only B-tree"],
    ["parted_k", "partitioned"],
    ["broken", "invalid"],
  ]) {
    expect(await refusal((await index(serverId, name)).id)).toContain(reason);
  }

  const locker = await database.connect();
  await locker.query("BEGIN; REINDEX INDEX t2_k");
  expect(await probe(serverId, "t2_k")).toMatchObject({
    run: { status: "failed", error: expect.stringContaining("Locked") },
    probes: [],
  });
  await locker.end();

  await database.query("DROP INDEX t3_k");
  const dropped = await probe(serverId, "t3_k");
  expect(dropped.run.error).toContain("no longer in the watched database");
  expect(await refusal(dropped.id)).toContain("dropped");

  await database.query("DROP EXTENSION leafwatch");
  const bare = await probe(serverId, "t1_k");
  expect(bare.run.error).toContain("needs the leafwatch extension");
  await snapshot(serverId);
  expect(await refusal(bare.id)).toContain("needs the leafwatch extension");
});
