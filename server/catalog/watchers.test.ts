import { beforeEach, expect, test } from "vitest";
import { PATIENTLY } from "../../test/leafwatch.ts";
import { bloatedDatabase, useOperator } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { findingQuery } from "../findings/model.ts";
import { trendQuery } from "../fleet/model/trend.ts";
import { maintenanceInput } from "../maintenance/model/settings.ts";

const it = useOperator();
const PAGE = { limit: 100, offset: 0 };
const DUPLICATE = "CREATE INDEX t_again ON t (k)";

beforeEach(() => it.leafwatch.sql("DELETE FROM clusters; DELETE FROM alerts; DELETE FROM fleet_totals"));

async function settled() {
  const active = () => it.leafwatch.sql("SELECT FROM runs WHERE status IN ('queued', 'running')");
  await expect.poll(active, PATIENTLY).toEqual([]);
}

async function add(connection, settings = {}) {
  const { id } = await it.leafwatch.add(connection, { paused: false, ...settings });
  await settled();
  return id;
}

const byName = (connection) => ({ ...connection, host: "localhost" });
const indexCount = async () => (await it.leafwatch.api.getFleetTotals()).indexCount;
const watchedBy = async (id) =>
  (await it.leafwatch.databases(id)).flatMap(({ name, isWatched }) => (isWatched ? name : []));

test("a database that is added twice counts once, and goes with its history to the server that is left", async () => {
  const { leafwatch } = it;
  const { api } = leafwatch;
  const { connection } = await bloatedDatabase(it.server, DUPLICATE);
  const first = await add(connection);
  const counts = async () => ({
    indexes: await indexCount(),
    findings: (await api.listFindings(findingQuery.parse({}))).items.map(({ id }) => id),
    trendBytes: (await api.getTrend(trendQuery.parse({}))).points.at(-1).sizeBytes,
    alerts: (await leafwatch.sql("SELECT FROM alerts WHERE kind LIKE 'finding%'")).length,
  });
  const once = await counts();
  expect(once).toMatchObject({ indexes: 2, findings: [expect.any(Number)], alerts: 1 });
  const { id: indexId, usage } = await leafwatch.index(first, "t_k");

  const second = await add(byName(connection));
  expect(await counts()).toEqual(once);
  expect((await api.listDatabases(second, PAGE)).items).toContainEqual(
    expect.objectContaining({
      name: connection.database,
      isWatched: false,
      watchedThrough: expect.objectContaining({ serverId: first }),
    }),
  );
  const policy = { minGainBytes: 1, window: { from: "01:00", to: "02:00", timeZone: "UTC" } };
  for (const id of [first, second]) await api.setMaintenance(id, maintenanceInput.parse({ policy }));
  const chosen = async (id) => (await api.getPolicyPlan(id)).choices.map(({ name }) => name);
  expect([await chosen(first), await chosen(second)]).toEqual([["t_k", "t_again"], []]);

  const changes = [
    [() => api.changeServer(first, { paused: true }), second],
    [() => api.changeServer(first, { paused: false }), first],
    [() => api.removeServer(first), second],
  ];
  for (const [change, serverId] of changes) {
    await change();
    await settled();
    expect(await counts()).toEqual(once);
    expect(await api.getIndex(indexId)).toMatchObject({
      ...{ serverId, isWatched: true },
      usage: { observedSince: usage.observedSince },
    });
  }
  expect(await api.getHistory(indexId, { maxPoints: 10 })).toMatchObject({ total: 4, events: [] });
});

test("two logins to one node each watch what the other leaves out or may not enter", async () => {
  const [a, b] = [await bloatedDatabase(it.server), await bloatedDatabase(it.server)];
  const [nameA, nameB] = [a.connection.database, b.connection.database];
  await a.query(
    `CREATE ROLE narrow LOGIN PASSWORD 'pw' IN ROLE pg_monitor; REVOKE CONNECT ON DATABASE ${nameB} FROM PUBLIC`,
  );
  const narrow = { ...a.connection, user: "narrow", password: "pw" };
  const [first, second] = [await add(narrow), await add(b.connection)];
  const watched = async () => {
    for (const id of [first, second, first]) await it.leafwatch.snapshot(id);
    await settled();
    expect(await indexCount()).toBe(2);
    return [await watchedBy(first), await watchedBy(second)].map((names) => names.sort());
  };
  expect(await watched()).toEqual([[nameA], [nameB]]);
  for (const id of [first, second])
    await it.leafwatch.api.changeServer(id, { databases: { include: [nameA, nameB], exclude: [] } });
  expect(await watched()).toEqual([[nameA], [nameB]]);
  expect((await it.leafwatch.api.getServer(first)).lastRun.status).toBe("succeeded");
  await a.query(`GRANT CONNECT ON DATABASE ${nameB} TO narrow`);
  expect(await watched()).toEqual([[nameA, nameB].sort(), []]);
});

test("the two stay one through a restart, whichever sees it first, and part when one is pointed elsewhere", async ({
  onTestFinished,
}) => {
  const { leafwatch } = it;
  const server = await startServer();
  onTestFinished(server.stop);
  const { connection } = await bloatedDatabase(server);
  const [first, second] = [await add(connection), await add(byName(connection))];
  await server.restart();
  for (const id of [second, second, first]) {
    await leafwatch.snapshot(id);
    expect(await indexCount()).toBe(1);
  }
  const other = await bloatedDatabase(it.server);
  await leafwatch.api.changeServer(second, {
    connection: other.connection,
    databases: { include: [other.connection.database], exclude: [] },
  });
  await settled();
  expect(await indexCount()).toBe(2);
});

test("a pair that already has two histories keeps both", async () => {
  const { leafwatch } = it;
  const { connection } = await bloatedDatabase(it.server);
  const first = await add(connection);
  // As 0.1.0, which did not know them for one node.
  await leafwatch.sql("UPDATE servers SET node_key = NULL");
  const second = await add(byName(connection));
  const ids = [(await leafwatch.index(first, "t_k")).id, (await leafwatch.index(second, "t_k")).id];
  await leafwatch.snapshot(first);
  expect([await indexCount(), await watchedBy(second)]).toEqual([1, []]);
  expect(await Promise.all(ids.map(async (id) => (await leafwatch.points(id)).length))).toEqual([2, 1]);
  await leafwatch.api.removeServer(first);
  await settled();
  expect([await indexCount(), (await leafwatch.points(ids[1])).length]).toEqual([1, 2]);
});
