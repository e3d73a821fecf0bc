import { describe, expect, onTestFinished, test } from "vitest";
import { PATIENTLY, useLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { crashBackend, restartAfterCrash } from "../../test/recovery.ts";
import { startStandby } from "../../test/standby.ts";
import { findingQuery } from "../findings/model.ts";

const it = useLeafwatch();

async function startPrimary(major) {
  const server = await startServer({ major, extension: false, settings: { autovacuum: "off" } });
  onTestFinished(server.stop);
  await server.query("CREATE TABLE t AS SELECT generate_series(1, 1000) AS k; CREATE INDEX t_k ON t (k)");
  return server;
}

/** `t_k` is never seen scanned. `keepsWindow` says whether 40 idle days still count after an event. */
async function watch(...servers) {
  const { leafwatch } = it;
  const ids = [];
  for (const { connection } of servers) ids.push((await leafwatch.add(connection)).id);
  await leafwatch.api.setServerThresholds(ids[0], { tinyBytes: 0 });
  const snapshot = async () => {
    for (const id of ids) await leafwatch.snapshot(id);
  };
  await snapshot();
  const { id: indexId } = await leafwatch.index(ids[0], "t_k");
  async function keepsWindow(event) {
    await leafwatch.sql(
      "UPDATE index_usage SET observed_since = now() - interval '40 days', disturbed_at = NULL WHERE index_id = $1",
      [indexId],
    );
    await event();
    for (const id of ids.toReversed()) {
      await leafwatch.sql("DELETE FROM findings WHERE index_id = $1", [indexId]);
      await leafwatch.snapshot(id);
    }
    const { usage } = await leafwatch.api.getIndex(indexId);
    expect(usage.scanCount).toBe(0);
    return (await leafwatch.api.listFindings(findingQuery.parse({ indexId, kind: "unused" }))).total === 1;
  }
  const eventKinds = async () =>
    (await leafwatch.api.getHistory(indexId, { maxPoints: 100 })).events.map(({ kind }) => kind);
  return { ids, snapshot, keepsWindow, eventKinds };
}

describe.each([14, 18])("on PostgreSQL %i", (major) => {
  test("whatever loses or hides a primary's scans restarts the window, and a clean restart does not", {
    tags: major === 18 ? [] : ["long"],
  }, async () => {
    const server = await startPrimary(major);
    const { snapshot, keepsWindow, eventKinds } = await watch(server);
    const scan = () => server.query("SET enable_seqscan = off; SELECT FROM t WHERE k = 5");
    async function trackCounts(value) {
      await server.query(`ALTER SYSTEM SET track_counts = ${value}`);
      await server.query("SELECT pg_reload_conf()");
      await expect
        .poll(() => server.query("SHOW track_counts"), PATIENTLY)
        .toEqual([{ track_counts: value }]);
    }

    expect(await keepsWindow(() => server.restart())).toBe(true);
    expect(await keepsWindow(() => server.query("SELECT pg_stat_reset_shared('bgwriter')"))).toBe(true);
    expect(await keepsWindow(() => scan().then(() => restartAfterCrash(server)))).toBe(false);
    expect(await keepsWindow(() => scan().then(() => crashBackend(server)))).toBe(false);
    expect(await keepsWindow(() => server.restart())).toBe(true);
    await trackCounts("off");
    await snapshot();
    expect(await keepsWindow(() => scan().then(() => trackCounts("on")))).toBe(false);
    expect(await eventKinds()).toEqual(["reset", "reset"]);
  });

  test("so do a standby's restart that loses its counters, and its promotion", {
    tags: "long",
  }, async () => {
    const primary = await startPrimary(major);
    const standby = await startStandby(primary, { extension: false });
    onTestFinished(standby.stop);
    await standby.catchUp();
    const { ids, keepsWindow, eventKinds } = await watch(primary, standby);
    // From 15, a standby keeps its statistics over a clean restart.
    expect(await keepsWindow(() => standby.restart())).toBe(major >= 15);
    expect(await keepsWindow(() => restartAfterCrash(standby))).toBe(false);
    await primary.shutDown();
    await it.leafwatch.api.removeServer(ids.shift());
    expect(await keepsWindow(() => standby.promote())).toBe(false);
    expect(await keepsWindow(async () => {})).toBe(true);
    expect(await eventKinds()).not.toContain("break");
  });
});

test("a restart that cannot be proved clean restarts the window, and so does a crash that 0.1.0 missed", {
  tags: ["long"],
}, async () => {
  const server = await startPrimary(18);
  await server.query("CREATE ROLE monitor LOGIN PASSWORD 'pw'");
  const { keepsWindow } = await watch({
    connection: { ...server.connection, user: "monitor", password: "pw" },
  });
  expect(
    await keepsWindow(() =>
      restartAfterCrash(server).then(() => it.leafwatch.sql("DELETE FROM node_readings")),
    ),
  ).toBe(false);
  await server.query("REVOKE SELECT ON pg_stat_archiver FROM PUBLIC");
  expect(await keepsWindow(async () => {})).toBe(true);
  expect(await keepsWindow(() => server.restart())).toBe(false);
  expect(await keepsWindow(() => crashBackend(server))).toBe(false);
});
