import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { corruptIndex } from "../../test/corruption.ts";
import { monitorOf, PATIENTLY, useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl } from "../../test/postgres.ts";
import { startStandby } from "../../test/standby.ts";
import { queueDueRuns } from "../runs/scheduler.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });
const LONG = { tags: ["long"] };
const HOURLY = { kind: "interval", seconds: 3600 };

async function site(faults, more = {}, server = fixture.server) {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  for (const [table, fault] of Object.entries(faults))
    await corruptIndex(database, { table, fault, ...more });
  return database;
}

async function verify(connection, ...args) {
  const { code, stdout } = await runCommand([
    "verify",
    connectionUrl(connection),
    "--format",
    "json",
    ...args,
  ]);
  const report = JSON.parse(stdout);
  return {
    code,
    ...report,
    results: Object.fromEntries(report.indexes.map(({ name, result }) => [name, result])),
  };
}

async function lock(database, table) {
  const client = await database.connect();
  onTestFinished(() => client.end());
  await client.query(`BEGIN; LOCK ${table}`);
  return () => client.query("ROLLBACK");
}

async function watch(database, settings = {}) {
  const { leafwatch } = fixture;
  const { api } = leafwatch;
  const { id: serverId } = await leafwatch.add(database.connection, settings);
  onTestFinished(() => api.changeServer(serverId, { paused: true }));
  await leafwatch.snapshot(serverId);
  const runs = async () => (await api.listRuns({ serverId, show: "all", limit: 50, offset: 0 })).items;
  const idOf = async (name) => (await leafwatch.index(serverId, name)).id;
  return {
    ...{ serverId, idOf },
    stateOf: async (name) => (await api.getIndexIntegrity(await idOf(name))).nodes[0],
    check: async (request) => leafwatch.ended((await api.requestServerCheck(serverId, request)).id),
    corrupt: async () =>
      (await api.listFindings({ serverId, kind: "corrupt", state: "open", limit: 9, offset: 0 })).items.map(
        ({ name }) => name,
      ),
    /** Waits for what a snapshot has set off, and gives the checks' runs, newest first. */
    async settle() {
      const isBusy = async () => (await runs()).some(({ finishedAt }) => finishedAt === null);
      await expect.poll(isBusy, PATIENTLY).toBe(false);
      return (await runs()).filter(({ kind }) => kind === "integrity");
    },
  };
}

test("verify exits as check does, goes on past a locked index, and never passes what it did not check", async () => {
  const database = await site({ a: null, b: "wrong", c: null });
  await database.query("CREATE INDEX c_brin ON c USING brin (k)");
  const { connection } = database;
  const unlock = await lock(database, "a");
  const first = await verify(connection);
  expect(first).toMatchObject({ code: 2, findings: [{ kind: "corrupt", schema: "public", name: "b_k" }] });
  expect(first.results).toEqual({ a_k: "unchecked", b_k: "corrupt", c_k: "passed", c_brin: "unchecked" });
  expect(first.notChecked).toMatchObject([
    { subject: "public.a_k", reason: expect.stringContaining("Locked"), isBlindSpot: true },
    { subject: "public.c_brin", isBlindSpot: false },
  ]);
  await unlock();
  await database.query("REINDEX INDEX b_k");
  const [mended, named, unable] = await Promise.all([
    verify(connection, "--full"),
    verify(connection, "--index", "c_k", "--index", "c_brin"),
    monitorOf(await fixture.server.createDatabase()).then(verify),
  ]);
  expect(mended).toMatchObject({ code: 0, findings: [], results: { a_k: "passed", b_k: "passed" } });
  expect(mended.results.pg_class_oid_index).toBe("passed");
  expect(named).toMatchObject({ code: 3, results: { c_k: "passed", c_brin: "unchecked" } });
  expect(unable).toMatchObject({ code: 3, indexes: [] });
});

test("a stored check raises a fault, counts its coverage, and checks a rebuilt index again", async () => {
  const { leafwatch } = fixture;
  const database = await site({ a: null, b: "missing" });
  const { serverId, check, corrupt, idOf, stateOf, settle } = await watch(database);
  const counts = async () => {
    const { total, full, corrupt, neverChecked, passedWithin } =
      await leafwatch.api.getServerIntegrity(serverId);
    return [total, full, corrupt, neverChecked, passedWithin.day].map(({ indexCount }) => indexCount);
  };
  expect(await counts()).toEqual([2, 0, 0, 2, 0]);
  expect(await check()).toMatchObject({
    kind: "integrity",
    status: "succeeded",
    totalCount: 2,
    measuredCount: 2,
  });
  expect(await corrupt()).toEqual(["b_k"]);
  expect(await counts()).toEqual([2, 1, 1, 0, 1]);
  expect((await stateOf("b_k")).corruption).toMatchObject({
    serverId,
    faults: [{ kind: "missing-entry", count: 1 }],
  });

  await database.query("REINDEX INDEX a_k; REINDEX INDEX b_k");
  await leafwatch.snapshot(serverId);
  expect((await settle())[0]).toMatchObject({ trigger: "schedule", exact: true, totalCount: 1 });
  expect(await corrupt()).toEqual([]);
  expect(await stateOf("a_k")).toMatchObject({ latest: null, lastPass: null });
  expect(await leafwatch.api.getIndexIntegrity(await idOf("b_k"))).toMatchObject({
    nodes: [{ corruption: null, isDue: false, latest: { result: "passed" } }],
    history: [
      { result: "passed", isCurrent: true },
      { result: "corrupt", isCurrent: false },
    ],
  });
  expect(await counts()).toEqual([2, 1, 0, 1, 1]);
});

test(
  "a full check that is due goes on over several runs, and begins again after a rebuild",
  LONG,
  async () => {
    const { leafwatch } = fixture;
    const database = await site({ big: "missing" }, { rows: 300_000 });
    const budget = { maxPagesPerRun: 1000, maxMbPerSecond: null };
    const { serverId, check, corrupt, stateOf, settle } = await watch(database, { budget, paused: false });
    await check({ full: true });
    expect(await corrupt()).toEqual(["big_k"]);
    async function nextRun() {
      await leafwatch.snapshot(serverId);
      await settle();
      return stateOf("big_k");
    }
    await database.query("REINDEX INDEX big_k");
    await nextRun();
    const { fullCheckFraction } = await nextRun();
    expect(fullCheckFraction).toBeGreaterThan(0);
    await database.query("REINDEX INDEX big_k");
    const rebuiltAt = new Date().toISOString();
    let state = await nextRun();
    for (let runs = 0; state.isDue && runs < 40; runs += 1) state = await nextRun();
    expect(state).toMatchObject({ isDue: false, fullCheckFraction: null, latest: { result: "passed" } });
    expect(state.latest.startedAt > rebuiltAt).toBe(true);
    expect(state.latest.methods).toMatchObject([{ isFull: true, entryCount: 300_000, rowCount: 300_000 }]);
    expect((await settle())[0].pagesVisited).toBeLessThanOrEqual(1100);
  },
);

test("a schedule takes unique indexes first, and then those that the budget left", LONG, async () => {
  const { leafwatch } = fixture;
  const database = await site({ a: null, b: null, c: null }, { rows: 60_000 });
  await database.query("DROP INDEX c_k; CREATE UNIQUE INDEX c_k ON c (k)");
  const settings = { budget: { maxPagesPerRun: 1000 }, paused: false, integritySchedule: HOURLY };
  const { serverId, stateOf, settle } = await watch(database, settings);
  async function tick() {
    await leafwatch.sql("UPDATE servers SET next_integrity_at = now() - interval '1 s' WHERE id = $1", [
      serverId,
    ]);
    await queueDueRuns(leafwatch.context, new Date());
    await settle();
    return Promise.all(["a_k", "b_k", "c_k"].map(async (name) => (await stateOf(name)).latest?.result));
  }
  const first = await tick();
  expect([first[1], first[2]]).toEqual([undefined, "passed"]);
  await tick();
  expect(await tick()).toEqual(["passed", "passed", "passed"]);
});

test("a check that is due waits for the allowed hours, and results survive a backup", LONG, async () => {
  const { leafwatch, server } = fixture;
  const database = await site({ a: "missing", b: "wrong" });
  const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
  const budget = { allowedHours: { from: inHours(3), to: inHours(4), timeZone: "UTC" } };
  const { serverId, check, corrupt, stateOf, settle } = await watch(database, { budget, paused: false });
  await check();
  expect((await corrupt()).sort()).toEqual(["a_k", "b_k"]);
  await database.query("REINDEX INDEX a_k");
  await leafwatch.snapshot(serverId);
  expect(await settle()).toHaveLength(1);
  expect(await stateOf("a_k")).toMatchObject({ isDue: true, latest: null });
  await leafwatch.api.changeServer(serverId, { budget: { allowedHours: null } });
  await leafwatch.snapshot(serverId);
  await settle();
  expect(await stateOf("a_k")).toMatchObject({ isDue: false, latest: { result: "passed" } });

  const [copy, file] = [await server.createDatabase(), join(leafwatch.dataDir, "backup")];
  const at = (url) => ({ LEAFWATCH_DATABASE_URL: url, LEAFWATCH_DATA_DIR: leafwatch.dataDir });
  expect(await runCommand(["backup", file], at(leafwatch.databaseUrl))).toMatchObject({ code: 0 });
  expect(await runCommand(["restore", file], at(copy.url))).toMatchObject({ code: 0 });
  for (const table of ["integrity_checks", "integrity_states", "integrity_totals"]) {
    const select = `SELECT r::text FROM leafwatch.${table} r WHERE server_id = ${serverId} ORDER BY 1`;
    const rows = await copy.query(select);
    expect(rows).not.toEqual([]);
    expect(rows).toEqual(await leafwatch.sql(select));
  }
});

test("a check that loses its connection does not stop the others", LONG, async () => {
  const database = await site({ b: null });
  await database.query(`CREATE FUNCTION fatal(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
      IF current_setting('transaction_read_only')::bool THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
      RETURN k; END $$;
    CREATE UNIQUE INDEX first ON b (fatal(id))`);
  const { code, results, notChecked } = await verify(database.connection);
  expect([code, results]).toEqual([3, { first: "unchecked", b_k: "passed" }]);
  expect(notChecked).toMatchObject([{ reason: expect.stringContaining("connection was lost") }]);
});

test("a standby is checked apart from its primary, and again once it is promoted", LONG, async () => {
  const { leafwatch } = fixture;
  const { api } = leafwatch;
  const database = await site({ a: null });
  const standby = await startStandby(fixture.server);
  onTestFinished(() => standby.stop());
  await standby.catchUp();
  const primary = await watch(database, { integritySchedule: HOURLY });
  const second = await watch(
    { connection: { ...database.connection, port: standby.connection.port } },
    { paused: false },
  );
  const indexId = await primary.idOf("a_k");
  const run = await leafwatch.ended((await api.requestIndexCheck(indexId, { serverId: second.serverId })).id);
  expect(run).toMatchObject({ status: "succeeded", usageOnly: false, measuredCount: 1 });
  expect((await api.getIndexIntegrity(indexId)).nodes).toMatchObject([
    { serverId: primary.serverId, latest: null },
    { serverId: second.serverId, latest: { result: "passed", isStandby: true } },
  ]);
  await expect(api.requestIndexCheck(indexId, { serverId: 99_999 })).rejects.toThrow("not a node");

  await standby.promote();
  await leafwatch.snapshot(second.serverId);
  await queueDueRuns(leafwatch.context, new Date(Date.now() + 1000));
  expect((await second.settle())[0]).toMatchObject({ trigger: "schedule", measuredCount: 1 });
});

test(
  "a collation change sets off a full check of its indexes, where checks are turned on",
  LONG,
  async () => {
    const { leafwatch } = fixture;
    const database = await site({ a: null });
    await database.query(`CREATE COLLATION words (provider = icu, locale = 'en');
    CREATE TABLE w AS SELECT md5(n::text) COLLATE words AS word FROM generate_series(1, 500) n; CREATE INDEX w_word ON w (word)`);
    const { serverId, stateOf, settle } = await watch(database);
    async function upgrade(version) {
      await database.query(`UPDATE pg_collation SET collversion = '${version}' WHERE collname = 'words'`);
      await leafwatch.snapshot(serverId);
      return settle();
    }
    await leafwatch.api.changeServer(serverId, { integritySchedule: HOURLY });
    expect(await upgrade("1.1")).toMatchObject([{ exact: true, totalCount: 1, status: "succeeded" }]);
    expect((await stateOf("w_word")).latest).toMatchObject({ result: "passed" });
    const open = { serverId, kind: "collation-changed", state: "open", limit: 9, offset: 0 };
    expect((await leafwatch.api.listFindings(open)).items).toEqual([]);
  },
);
