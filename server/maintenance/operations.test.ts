import { expect, onTestFinished, test } from "vitest";
import { PATIENTLY } from "../../test/leafwatch.ts";
import {
  bloatedDatabase,
  GATED,
  heldInPhase,
  holding,
  indexesOf,
  maintain,
  useOperator,
} from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { findingQuery } from "../findings/model.ts";
import { OLDEST_MAJOR } from "../platform/model/versions.ts";

const fixture = useOperator();
const auditOf = async (query) =>
  (await fixture.leafwatch.api.listAudit({ ...query, limit: 100, offset: 0 })).items.toReversed();

/** Two clients that update and read until stopped. Each failure is kept. */
async function startLoad(database) {
  const load = { statementCount: 0, failures: [], isOn: true };
  const clients = await Promise.all([database.connect(), database.connect()]);
  const ends = clients.map(async (client, own) => {
    for (let n = own; load.isOn; n += 2) {
      const statement = `UPDATE orders SET code = code + 1 WHERE id = ${5 * (1 + (n % 50_000))}; SELECT count(*) FROM orders WHERE code = ${n}; SELECT pg_sleep(0.002)`;
      await client.query(statement).catch((error) => load.failures.push(error.message));
      load.statementCount += 1;
    }
    await client.end();
  });
  load.stop = () => {
    load.isOn = false;
    return Promise.all(ends);
  };
  onTestFinished(load.stop);
  return load;
}

test("under a write load, a rebuild gives back what its preview said, and no client notices", async () => {
  const { api } = fixture.leafwatch;
  const database = await bloatedDatabase(
    fixture.server,
    "CREATE EXTENSION amcheck; CREATE TABLE orders (id int PRIMARY KEY, code bigint); CREATE INDEX orders_code ON orders (code)",
    "INSERT INTO orders SELECT n, hashint4(n) FROM generate_series(1, 600000) AS n; DELETE FROM orders WHERE id % 5 <> 0",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  const indexId = await site.idOf("orders_code");
  const bloat = async () => (await api.listFindings(findingQuery.parse({ indexId, kind: "bloat" }))).items;
  expect(await bloat()).toMatchObject([{ actions: [{ operation: "rebuild" }] }]);
  const load = await startLoad(database);
  const preview = await site.preview("orders_code");
  expect(preview).toMatchObject({ canStart: true, expectedMs: null });
  const countBefore = load.statementCount;
  const operation = await site.run("orders_code");
  await load.stop();

  expect(operation).toMatchObject({ status: "succeeded", cleanUp: null });
  expect([load.failures, load.statementCount > countBefore + 20]).toEqual([[], true]);
  const [{ before, after, walBytes }] = operation.preview.steps;
  expect(Math.abs(after.sizeBytes - preview.steps[0].before.rebuiltBytes) / preview.sizeBytes).toBeLessThan(
    0.02,
  );
  expect(operation.reclaimedBytes).toBeGreaterThan(0.75 * preview.sizeBytes);
  expect(walBytes).toBeGreaterThan(0.8 * preview.walBytes);
  expect(after.probe.leavesPerThousand).toBeLessThan(before.probe.leavesPerThousand / 3);
  await database.query("SELECT bt_index_parent_check('orders_code', heapallindexed => true)");

  expect(
    await fixture.leafwatch.sql("SELECT severity::text FROM alerts WHERE kind = 'operation-ended'"),
  ).toEqual([{ severity: "info" }]);
  await expect.poll(bloat, PATIENTLY).toEqual([]);
  expect(await api.getFleetTotals()).toMatchObject({
    reclaimedBytes: operation.reclaimedBytes,
    rebuildCount: 1,
  });
  expect(await site.preview("orders_pkey")).toMatchObject({
    expectedMs: expect.any(Number),
    learnedFromCount: 1,
  });
  const statement = "REINDEX INDEX CONCURRENTLY public.orders_code;";
  expect(
    (await auditOf({ operationId: operation.id })).map((entry) => [
      entry.actor,
      entry.action,
      entry.statement,
      entry.outcome,
    ]),
  ).toEqual([
    ["local", "rebuild", null, "requested"],
    ["local", "rebuild", statement, "started"],
    ["local", "rebuild", statement, "succeeded"],
    ["local", "conclude", null, "succeeded"],
  ]);
});

test("while one waits, it says for whom, snapshots go on, and the next waits its turn", async () => {
  const { api } = fixture.leafwatch;
  const database = await bloatedDatabase(
    fixture.server,
    "CREATE TABLE u AS SELECT 1 AS k; CREATE INDEX u_k ON u (k)",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const [first, second] = [await site.start("t_k"), await site.start("u_k")];
  await expect
    .poll(async () => (await api.getOperation(first)).progress, PATIENTLY)
    .toMatchObject({ phase: "waiting for writers before build", waitingFor: [{ pid: writer.pid }] });
  expect((await fixture.leafwatch.snapshot(site.serverId)).status).toBe("succeeded");
  expect((await api.getOperation(second)).status).toBe("queued");
  await expect(site.start("t_k")).rejects.toThrow("not over yet");
  await expect(api.removeServer(site.serverId)).rejects.toThrow("is running");

  // The same server under another registration, and in another database.
  const twin = await maintain(fixture.leafwatch, (await bloatedDatabase(fixture.server)).connection);
  expect(await twin.run("t_k")).toMatchObject({
    status: "refused",
    reason: expect.stringContaining("one at a time"),
  });

  await writer.end();
  expect([(await site.ended(first)).status, (await site.ended(second)).status]).toEqual([
    "succeeded",
    "succeeded",
  ]);
});

test("a clean-up that an old transaction blocks is pending, alerts, and ends by itself", async () => {
  const { api, sql } = fixture.leafwatch;
  const database = await bloatedDatabase(fixture.server);
  const site = await maintain(fixture.leafwatch, database.connection);
  const before = await indexesOf(database);
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const id = await site.start("t_k");
  await heldInPhase(database, "waiting for writers before build");
  await site.configure({ enabled: false });
  expect(await site.ended(id)).toMatchObject({
    status: "cancelled",
    cleanUp: {
      status: "pending",
      summary: expect.stringContaining(`session ${writer.pid}`),
      statement: "DROP INDEX CONCURRENTLY public.t_k_ccnew;",
    },
  });
  expect(JSON.stringify(await sql("SELECT * FROM alerts"))).toContain("t_k_ccnew");
  // A late try outwaits a transaction that the first gave up on.
  await sql("UPDATE operations SET attempt = 20, held_until = now() WHERE id = $1", [id]);
  await expect
    .poll(() => database.query("SELECT FROM pg_locks WHERE waitstart < now() - interval '3.6 s'"), PATIENTLY)
    .toHaveLength(1);
  await writer.end();
  await expect.poll(async () => (await api.getOperation(id)).cleanUp.status, PATIENTLY).toBe("done");
  expect(await indexesOf(database)).toEqual(before);
});

test("another worker ends the backend of one that has hung, which then does nothing more", async () => {
  const database = await bloatedDatabase(fixture.server, GATED);
  const site = await maintain(fixture.leafwatch, database.connection);
  const before = await indexesOf(database);
  await holding(database, "SELECT pg_advisory_lock(-1)");
  // A backend whose client is alive, and an intent whose lease has run out.
  const id = await site.start("t_gated");
  await heldInPhase(database, "building index: scanning table");
  await fixture.leafwatch.sql(
    "UPDATE operations SET attempt = attempt + 1, held_until = now() WHERE id = $1",
    [id],
  );
  expect(await site.ended(id)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("not retried"),
  });
  await site.cleaned(id);
  expect(await indexesOf(database)).toEqual(before);
});

test("partitions go one by one, those with little to gain can be left out, and each is checked in its turn", async () => {
  const database = await bloatedDatabase(
    fixture.server,
    "CREATE TABLE p (part int, k int) PARTITION BY LIST (part)",
    ...[1, 2, 3].map((n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES IN (${n})`),
    "CREATE INDEX p_k ON p (k); INSERT INTO p SELECT 1 + n % 3, n FROM generate_series(1, 60000) AS n",
    "DELETE FROM p WHERE part <> 2 AND k % 5 <> 0",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  const writer = await holding(database, "BEGIN; LOCK p1 IN ROW EXCLUSIVE MODE");
  const id = await site.start("p_k", { minGainPercent: 40 });
  await heldInPhase(database, "waiting for writers before build");
  const other = await holding(database, "BEGIN; LOCK p3 IN SHARE MODE");
  await writer.end();
  const stopped = await site.ended(id);
  expect(stopped).toMatchObject({
    status: "stopped",
    guard: "check",
    cleanUp: null,
    preview: { leftOutCount: 1 },
  });
  expect(stopped.preview.steps.map(({ quotedName, status }) => [quotedName, status])).toEqual([
    ["public.p1_k_idx", "done"],
    ["public.p3_k_idx", "waiting"],
  ]);
  expect(stopped.reclaimedBytes).toBe(stopped.predictedBytes);
  await other.end();
  const whole = await site.run("p_k");
  expect(whole.preview.steps.map(({ status }) => status)).toEqual(["done", "done", "done"]);
  expect(await database.query("SELECT FROM pg_index WHERE NOT indisvalid")).toEqual([]);
});

test("VACUUM and the pending list, under names that need quoting", async () => {
  const name = `it's "odd"; \\ --`;
  const database = await bloatedDatabase(
    fixture.server,
    `CREATE TABLE docs (tags int[]) WITH (autovacuum_enabled = off); CREATE INDEX "${name.replaceAll('"', '""')}" ON docs USING gin (tags)`,
  );
  await database.query(
    "DELETE FROM t WHERE k % 2 = 0; INSERT INTO docs SELECT ARRAY[n] FROM generate_series(1, 20000) AS n",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  const vacuumed = await site.run("t_k", { kind: "vacuum" });
  expect(vacuumed).toMatchObject({
    status: "succeeded",
    reclaimedBytes: null,
    preview: { steps: [{ after: { deadEntryPercent: 0 } }] },
  });
  expect(vacuumed.preview.steps[0].before.deadEntryPercent).toBeGreaterThan(40);
  const [step] = (await site.run(name, { kind: "clean-pending-list" })).preview.steps;
  expect([step.before.pendingBytes > 100_000, step.after.pendingBytes]).toEqual([true, 0]);
  expect((await site.run(name)).status).toBe("succeeded");
});

test("a separate login does the work on the oldest major, despite its role's time-outs, and its password stays in", async () => {
  const { api, sql } = fixture.leafwatch;
  const server = await startServer({ major: OLDEST_MAJOR });
  onTestFinished(server.stop);
  const database = await bloatedDatabase(
    server,
    "CREATE ROLE watcher LOGIN PASSWORD 'pw' IN ROLE pg_monitor; ALTER ROLE watcher SET default_transaction_read_only = on",
    "CREATE ROLE keeper LOGIN PASSWORD 'keeper-secret'; ALTER TABLE t OWNER TO keeper; ALTER ROLE keeper SET lock_timeout = 1",
    "CREATE INDEX t_points ON t USING gist (point(k, v)) WHERE k > 15000",
  );
  const monitor = { ...database.connection, user: "watcher", password: "pw" };
  const site = await maintain(fixture.leafwatch, monitor, {
    login: { user: "keeper", password: "keeper-secret" },
  });
  await site.configure({ login: { user: "keeper" } });
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const id = await site.start("t_k");
  await expect
    .poll(async () => (await api.getOperation(id)).progress?.waitingFor, PATIENTLY)
    .toMatchObject([{ description: expect.stringContaining("idle in transaction") }]);
  await writer.end();
  expect((await site.ended(id)).status).toBe("succeeded");
  const [{ trial }] = (await site.run("t_points", { kind: "trial-build" })).preview.steps;
  expect(trial).toMatchObject({ tableRows: 6000, indexedRows: 3000 });

  await expect(
    site.configure({ login: { user: "keeper", port: fixture.server.connection.port } }),
  ).rejects.toThrow("not sent to another host");
  const everything = [
    await api.getMaintenance(site.serverId),
    await auditOf({}),
    await sql("SELECT * FROM maintenance_settings"),
  ];
  expect(JSON.stringify(everything)).not.toContain("keeper-secret");
  await api.changeServer(site.serverId, { connection: { ...monitor, port: fixture.server.connection.port } });
  expect((await api.getMaintenance(site.serverId)).login.hasPassword).toBe(false);
});
