import { expect, onTestFinished, test } from "vitest";
import { openLeafwatch, useLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { backUp, restartAfterCrash, upgrade } from "../../test/recovery.ts";
import { loadSample } from "../../test/releases/samples.ts";
import { startClone, startStandby } from "../../test/standby.ts";
import { variants } from "../../test/suite.ts";
import { findingQuery } from "../findings/model.ts";
import { changeQuery, trendQuery } from "../fleet/model/trend.ts";
import { maintenanceInput } from "../maintenance/model/settings.ts";
import { startWorker } from "../runs/worker.ts";

const it = useLeafwatch();
const SCHEMA = `CREATE EXTENSION pgstattuple; CREATE TABLE t AS SELECT generate_series(1, 30000) AS k;
  CREATE INDEX t_k ON t (k)`;
const LONG = { tags: ["long"] };

async function filled(options = {}) {
  const server = await startServer({ settings: { autovacuum: "off" }, ...options });
  onTestFinished(server.stop);
  await server.query(SCHEMA);
  return server;
}

async function copyOf(start, source) {
  const copy = await start(source);
  onTestFinished(copy.stop);
  return copy;
}

async function thinOut(server) {
  await server.query("DELETE FROM t WHERE k % 5 <> 0");
  await server.query("VACUUM ANALYZE t");
}

/** Takes the WAL position well past that of a server which has done nothing of the kind. */
async function burnWal(server) {
  for (const _ of [1, 2, 3, 4])
    await server.query("SELECT pg_logical_emit_message(false, 'x', ''), pg_switch_wal()");
}

async function watch({ connection }, settings = {}) {
  const { leafwatch } = it;
  const { api } = leafwatch;
  const { id } = await leafwatch.add(connection, settings);
  await api.setServerThresholds(id, { bloatBytes: 1, tinyBytes: 0 });
  await leafwatch.snapshot(id);
  const { id: indexId } = await leafwatch.index(id, "t_k");
  const history = () => api.getHistory(indexId, { maxPoints: 100 });
  let seenCount = 0;
  return {
    ...{ id, indexId, history },
    pointAt: (other) => api.changeServer(id, { connection: other.connection }),
    /** Takes a snapshot, and gives the events since the last call. */
    async news(serverId = id) {
      expect(await leafwatch.snapshot(serverId)).toMatchObject({ status: "succeeded" });
      const events = (await history()).events.filter(({ kind }) => kind !== "reset" && kind !== "vacuumed");
      const fresh = events.slice(seenCount);
      seenCount = events.length;
      return fresh.map(({ kind, detail }) => (kind === "break" ? detail : kind));
    },
  };
}

const RESTORED = [expect.stringContaining("restored from an older copy")];

test("a restore breaks the history, and nothing reaches across the break", async () => {
  const { leafwatch } = it;
  const { api } = leafwatch;
  const server = await filled();
  await thinOut(server);
  const restore = await backUp(server);
  const { id, indexId, news, history } = await watch(server);
  await server.query("REINDEX INDEX t_k; ALTER INDEX t_k RENAME TO t_new; CREATE INDEX t_later ON t ((-k))");
  expect(await news()).toEqual(["rebuilt", "renamed"]);
  await server.query("ALTER INDEX t_new RENAME TO t_k; DELETE FROM t WHERE k % 25 <> 0");
  await server.query("VACUUM ANALYZE t");
  expect(await news()).toEqual(["renamed"]);
  const { id: laterId } = await leafwatch.index(id, "t_later");
  const [bloat] = (await api.listFindings(findingQuery.parse({ indexId, kind: "bloat" }))).items;
  const policy = { minGainBytes: 1, window: { from: "01:00", to: "02:00", timeZone: "UTC" } };
  await api.setMaintenance(id, maintenanceInput.parse({ policy }));
  const skipReason = async () =>
    (await api.getPolicyPlan(id)).choices.find(({ name }) => name === "t_k").skipReason;
  expect(await skipReason()).toContain("cool-down");
  const from = new Date().toISOString();

  await restore();
  await burnWal(server);
  expect(await news()).toEqual(RESTORED);
  expect((await history()).points.at(-1).startsSegment).toBe(true);
  expect((await api.getHorizons(indexId, { maxPoints: 100 })).points.at(-1).startsSegment).toBe(true);
  const trend = await api.getTrend(trendQuery.parse({ serverId: id }));
  expect(trend.points.map(({ startsSegment }) => startsSegment)).toEqual([false, false, false, true]);
  expect((await api.getHistory(laterId, { maxPoints: 10 })).events.map(({ kind }) => kind)).toEqual([
    "break",
  ]);
  expect((await api.listFindings(findingQuery.parse({ indexId: laterId }))).items).toEqual([]);
  expect(JSON.stringify(await api.getFinding(bloat.id))).toContain("restored from an older copy");
  expect(await skipReason()).toBeNull();
  expect((await api.getForecast(indexId)).rebuild).toMatchObject({ willLast: null });
  const { usage, recentDensityPercents } = await api.getIndex(indexId);
  expect([usage.observedSince > from, recentDensityPercents.length]).toEqual([true, 1]);
  const changes = await api.listChanges(
    changeQuery.parse({ serverId: id, from, to: new Date().toISOString() }),
  );
  expect(changes.items.find(({ name }) => name === "t_k")).toMatchObject({
    events: ["history-break"],
    sizeChangeBytes: null,
    reclaimableChangeBytes: null,
  });

  await server.query("REINDEX INDEX t_k");
  await restartAfterCrash(server);
  expect(await news()).toEqual(["rebuilt"]);
});

test(
  "a restore is noticed by each sign alone, after the WAL position has passed the old one",
  LONG,
  async () => {
    const server = await filled();
    const { news } = await watch(server);
    const commitSome = () => server.psql([], { input: "SELECT pg_current_xact_id();".repeat(20) });
    const cases = [
      { sign: "the end of recovery", pointInTime: true, lose: () => thinOut(server), catchUp: commitSome },
      { sign: "the transaction id", lose: commitSome, catchUp: () => server.restart() },
      {
        sign: "an index's file",
        lose: () => server.query("REINDEX INDEX t_k"),
        catchUp: () => commitSome().then(() => server.restart()),
      },
    ];
    for (const { sign, pointInTime, lose, catchUp } of cases) {
      const restore = await backUp(server);
      await lose();
      await news();
      await restore({ pointInTime });
      await burnWal(server);
      await catchUp();
      expect(await news(), sign).toEqual(RESTORED);
    }
  },
);

test("a server that is pointed at a copy or another cluster breaks its history", LONG, async () => {
  const [server, other] = [await filled(), await filled()];
  const clone = await copyOf(startClone, server);
  await clone.restart();
  await burnWal(clone);
  const { news, pointAt } = await watch(server);
  await pointAt(clone);
  expect(await news()).toEqual([expect.stringContaining("another copy")]);
  await pointAt(other);
  expect(await news()).toEqual([expect.stringContaining("a different cluster")]);
  expect(await news()).toEqual([]);
});

test("a database or a table that is restored from a dump breaks its history", async () => {
  const database = await it.server.createDatabase("shop");
  await database.query(SCHEMA);
  const { news } = await watch(database);
  await it.server.query("DROP DATABASE shop WITH (FORCE)");
  await (await it.server.createDatabase("shop")).query(SCHEMA);
  expect(await news()).toEqual(["The database was dropped and created again."]);
  await database.query(`DROP TABLE t; DROP EXTENSION pgstattuple; ${SCHEMA}`);
  expect(await news()).toEqual(["Its table was dropped and created again."]);
  await database.query("VACUUM FULL t");
  expect(await news()).toEqual(["rebuilt"]);
});

test.each(variants(1, ["registered", "behind the same address"]))(
  "a standby that lags, and a failover that loses a rebuild, break nothing: %s",
  async (how) => {
    const { leafwatch } = it;
    const primary = await filled();
    const standby = await copyOf(startStandby, primary);
    await standby.catchUp();
    const { id, news, history, pointAt } = await watch(primary);
    await standby.query("ALTER SYSTEM SET primary_conninfo = ''");
    await standby.query("SELECT pg_reload_conf()");
    await expect
      .poll(() => standby.query("SELECT FROM pg_stat_wal_receiver"), { timeout: 60_000 })
      .toEqual([]);
    await primary.query("REINDEX INDEX t_k");
    expect(await news()).toEqual(["rebuilt"]);

    const nextId =
      how === "registered" ? (await leafwatch.add(standby.connection, { preferredForScans: true })).id : id;
    if (nextId === id) await pointAt(standby);
    const { total } = await history();
    expect(await news(nextId)).toEqual([]);
    // Its file is from before the rebuild, so it gives no point.
    expect((await history()).total).toBe(total);

    await primary.shutDown();
    await standby.promote();
    expect(await news(nextId)).toEqual([]);
    expect((await history()).total).toBe(total + 1);
  },
);

test("the history outlives pg_upgrade, but not a dump into a newer release", LONG, async () => {
  const old = await filled({ major: 17 });
  const upgraded = await startServer({ major: 18 });
  onTestFinished(upgraded.stop);
  const { news, history, pointAt } = await watch(old);
  await upgrade(old, upgraded);
  await pointAt(upgraded);
  expect(await news()).toEqual([]);
  expect((await history()).points.map(({ startsSegment }) => startsSegment)).toEqual([false, false]);

  await old.restart();
  const dumped = await watch(old);
  await dumped.pointAt(await filled({ major: 18 }));
  expect(await dumped.news()).toEqual([expect.stringContaining("a different cluster")]);
});

test(
  "a history that 0.1.0 stored breaks too, if the server was replaced before the next snapshot",
  LONG,
  async () => {
    const leafwatch = await openLeafwatch(it.server, (await loadSample(it.server, "0.1.0")).options);
    onTestFinished(leafwatch.close);
    const [{ id, serverId, database }] = await leafwatch.indexes(undefined);
    const { connection } = await it.server.createDatabase(database);
    await leafwatch.api.changeServer(serverId, { connection: { ...connection, sslKey: null } });
    const worker = startWorker(leafwatch.context);
    await leafwatch.snapshot(serverId).finally(worker.stop);
    const { events } = await leafwatch.api.getHistory(id, { maxPoints: 100 });
    expect(events.at(-1)).toMatchObject({
      kind: "break",
      detail: expect.stringContaining("a different cluster"),
    });
  },
);
