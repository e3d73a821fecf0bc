import { readFile } from "node:fs/promises";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { leafwatchConnections, PATIENTLY, useLeafwatch, writeAndFlush } from "../../test/leafwatch.ts";
import { startPgBouncer } from "../../test/pgbouncer.ts";
import { connectionUrl } from "../../test/postgres.ts";
import { revoke } from "../../test/stand-ins.ts";
import { startStandby } from "../../test/standby.ts";
import { ownScanLedger } from "../catalog/store/own-scans.ts";
import { readTableStates } from "../catalog/store/table-states.ts";
import { operationRequestInput } from "../maintenance/model/operation.ts";
import { measureOnce } from "./command/measure-once.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });

const SECRET = "planted-4711";
/** Too small for all of `orders`, whose repeated keys must then be counted through the index. */
const budget = { maxPagesPerRun: 8000, maxMbPerSecond: null };
let database, connection;

beforeAll(async () => {
  database = await it.server.createDatabase();
  connection = { ...database.connection, user: "reader", password: "pw" };
  await writeAndFlush(
    database,
    `CREATE ROLE reader LOGIN PASSWORD 'pw' IN ROLE pg_monitor, pg_read_all_data;
     CREATE TABLE orders (id int PRIMARY KEY, used int, idle int) WITH (fillfactor = 10);
     INSERT INTO orders SELECT g, g / 3 % 9000, g / 3 % 9000 FROM generate_series(1, 150000) g;
     CREATE INDEX orders_used ON orders (used); CREATE INDEX orders_idle ON orders (idle);
     DELETE FROM orders WHERE id % 2 = 0;
     CREATE TABLE notes AS SELECT '${SECRET}' || g AS k FROM generate_series(1, 9000) g;
     CREATE INDEX notes_k ON notes (k); DELETE FROM notes WHERE k !~ '[0-2]$';
     CREATE TABLE private AS SELECT generate_series(1, 9000) AS k; CREATE UNIQUE INDEX private_k ON private (k);
     ALTER TABLE private ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON private USING (k < 10);
     CREATE TABLE empty (k int)`,
  );
  await database.query("VACUUM ANALYZE");
  await use(database);
});

const use = (node) => writeAndFlush(node, "SELECT * FROM orders WHERE used = 7");

async function serverScans(node = database) {
  await expect.poll(() => leafwatchConnections(node), PATIENTLY).toBe(0);
  const rows = await node.query("SELECT indexrelname AS name, idx_scan::int FROM pg_stat_user_indexes");
  return Object.fromEntries(rows.map(({ name, idx_scan }) => [name, idx_scan]));
}

async function watch(to, settings, { onTestFinished }) {
  const { leafwatch } = it;
  const { id } = await leafwatch.add(to, { databases: { include: [connection.database] }, ...settings });
  onTestFinished(() => leafwatch.api.removeServer(id));
  async function tables() {
    const [row] = await leafwatch.sql(
      "SELECT d.id FROM databases d JOIN servers s USING (cluster_id) WHERE s.id = $1 AND d.name = $2",
      [id, connection.database],
    );
    const states = await readTableStates(leafwatch.context.store.db, row.id);
    return Object.fromEntries(states.map((state) => [state.name, state]));
  }
  return { id, tables, index: (name) => leafwatch.index(id, name) };
}

const bloatShare = ({ sizeBytes, rebuiltBytes }) => 1 - rebuiltBytes / sizeBytes;

/** One run's budget does not reach everything. Each keeps within it, and gives others their turn. */
async function measureAll(id) {
  for (let run = 0; run < 2; run += 1) {
    const { status, pagesVisited, totalCount, ...counts } = await it.leafwatch.snapshot(id);
    expect(status).toBe("succeeded");
    expect(pagesVisited).toBeLessThanOrEqual(budget.maxPagesPerRun);
    expect(counts.measuredCount + counts.unchangedCount + counts.postponedCount).toBe(totalCount);
    const { measuredCount, skippedCount, unchangedCount, postponedCount } = counts.tables;
    expect(measuredCount + skippedCount + unchangedCount + postponedCount).toBe(4);
  }
}

test("with pg_read_all_data and no extension, tables and indexes are measured, and nothing looks used", async (context) => {
  const { leafwatch } = it;
  const { id, tables, index } = await watch(connection, { budget }, context);
  await measureAll(id);
  const found = await tables();
  expect(bloatShare(found.orders.space)).toBeCloseTo(0.5, 1);
  expect(bloatShare(found.notes.space)).toBeCloseTo(0.7, 1);
  expect(found.empty.space).toMatchObject({ sizeBytes: 0, rebuiltBytes: 0 });
  const { latest } = await index("orders_pkey");
  expect(latest).toMatchObject({ source: "rows", isDensityImplied: true, leafFragmentationPercent: null });
  expect(bloatShare(latest)).toBeCloseTo(0.5, 1);
  expect((await index("orders_used")).latest).toMatchObject({
    source: "rows",
    rebuiltBytes: expect.any(Number),
  });

  // The policy's nine rows must not be taken for all of them.
  expect(found.private).toMatchObject({
    space: { source: null, rebuiltBytes: null },
    skip: { reason: expect.stringContaining("Row security") },
  });
  expect(await index("private_k")).toMatchObject({ latest: { source: "estimate" }, reclaimableBytes: 0 });

  // Measured alone, it shares no larger sample with the idle index, so its keys are counted.
  const { id: indexId } = await index("orders_used");
  const measureAlone = async () => leafwatch.ended((await leafwatch.api.requestIndexSnapshot(indexId)).id);
  await measureAlone();
  const scans = await serverScans();
  expect(scans).toMatchObject({ orders_idle: 0, orders_pkey: 0, notes_k: 0 });
  expect(scans.orders_used).toBeGreaterThan(50);
  expect(await leafwatch.snapshot(id)).toMatchObject({
    measuredCount: 0,
    postponedCount: 0,
    pagesVisited: 0,
  });
  const { usage } = await index("orders_used");
  expect(usage).toMatchObject({ scanCount: 1, lastUsedAt: null });
  expect(usage.entriesRead).toBeLessThan(40);

  const preview = await leafwatch.api.previewOperation(
    (await index("notes_k")).id,
    operationRequestInput.parse({}),
  );
  expect(preview.steps[0].before.source).toBe("rows");
  expect(bloatShare(preview.steps[0].before)).toBeCloseTo(0.7, 1);

  // A command has no store to record its scans in.
  const options = { deadRows: true, index: ["orders_used"], maxPages: budget.maxPagesPerRun };
  await measureOnce(connectionUrl(connection), options, new AbortController().signal);
  expect((await serverScans()).orders_used).toBeGreaterThan(scans.orders_used);
  await leafwatch.snapshot(id);
  expect((await index("orders_used")).usage).toMatchObject({ scanCount: 1, lastUsedAt: null });

  // A worker dies between its scans and their record.
  const [{ oid }] = await database.query("SELECT oid FROM pg_database WHERE datname = current_database()");
  const begun = [{ schema: "public", name: "orders_used", wasScannedLately: true }];
  expect(await ownScanLedger(leafwatch.context.store.db, id).begin(oid, begun)).toEqual(begun);
  await use(database);
  await leafwatch.snapshot(id);
  expect((await index("orders_used")).usage).toMatchObject({ scanCount: 1, lastUsedAt: null });
  await use(database);
  await leafwatch.snapshot(id);
  expect((await index("orders_used")).usage).toMatchObject({ scanCount: 2, lastUsedAt: expect.any(String) });

  // Once it has been idle for long, its counter stands still.
  await leafwatch.sql(
    "UPDATE index_usage SET last_used_at = now() - interval '8 days', observed_since = now() - interval '9 days' WHERE index_id = $1",
    [indexId],
  );
  const before = await serverScans();
  await measureAlone();
  expect(await serverScans()).toEqual(before);

  const [{ dump }] = await leafwatch.sql("SELECT schema_to_xml('leafwatch', true, false, '')::text AS dump");
  expect(dump).toContain("notes_k");
  expect(dump).not.toContain(SECRET);
  expect(await readFile(it.server.logFile, "utf8")).not.toContain(SECRET);
});

test.each(["pg_stat_get_lastscan", "pg_stat_get_xact_numscans"])(
  "without %s, rows are sampled and no index is scanned",
  async (name) => {
    onTestFinished(await revoke(database, name));
    const before = await serverScans();
    const options = { deadRows: true, index: ["orders_used", "notes_k"], maxPages: budget.maxPagesPerRun };
    const seen = await measureOnce(connectionUrl(connection), options, new AbortController().signal);
    const notes = seen.chosen.find(({ index }) => index.name === "notes_k");
    expect(bloatShare(seen.outcomeOf(notes.index).figures)).toBeCloseTo(0.7, 1);
    expect(await serverScans()).toEqual(before);
  },
);

test("a locked table costs no other its figures, and keeps its own", { tags: "long" }, async (context) => {
  const { id, tables } = await watch(connection, {}, context);
  await it.leafwatch.snapshot(id);
  const before = await tables();
  const locker = await database.connect();
  await locker.query("BEGIN; LOCK orders");
  const run = await it.leafwatch.snapshot(id).finally(() => locker.end());
  expect(run).toMatchObject({ status: "partial", skippedCount: 3, measuredCount: run.totalCount - 3 });
  const after = await tables();
  expect(after.orders).toMatchObject({
    space: before.orders.space,
    skip: { reason: expect.stringMatching(/^Locked/) },
  });
  expect(after.notes.measuredAtMs).toBeGreaterThan(before.notes.measuredAtMs);
});

test("it works through a pooler to a standby, whose own counters decide what may be scanned", async (context) => {
  const standby = await startStandby(it.server);
  context.onTestFinished(standby.stop);
  const { host, port } = standby.connection;
  const pooler = await startPgBouncer({ ...connection, host, port });
  context.onTestFinished(pooler.stop);
  const { id, tables, index } = await watch(
    pooler.connection,
    { budget: { ...budget, maxAgeHours: 0 } },
    context,
  );
  await measureAll(id);
  expect(bloatShare((await tables()).notes.space)).toBeCloseTo(0.7, 1);
  expect(bloatShare((await index("orders_pkey")).latest)).toBeCloseTo(0.5, 1);
  expect((await index("orders_used")).usage.scanCount).toBe(0);
});

test("beside pgstattuple only an index over the budget has an implied density, on a line of its own", async (context) => {
  const { leafwatch } = it;
  await database.query(
    "CREATE EXTENSION pgstattuple; CREATE INDEX orders_wide ON orders (id) WITH (fillfactor = 20)",
  );
  context.onTestFinished(() => database.query("DROP EXTENSION pgstattuple; DROP INDEX orders_wide"));
  const { id, index } = await watch(connection, { budget: { maxPagesPerRun: 1000 } }, context);
  await leafwatch.snapshot(id);
  const wide = await index("orders_wide");
  expect(wide.latest).toMatchObject({
    source: "rows",
    isDensityImplied: true,
    leafFragmentationPercent: null,
  });

  await leafwatch.ended((await leafwatch.api.requestIndexSnapshot(wide.id, { exact: true })).id);
  const [stock] = await database.query("SELECT * FROM pgstatindex('orders_wide')");
  const [implied, measured] = await leafwatch.points(wide.id);
  expect(measured).toMatchObject({
    source: "rows",
    isDensityImplied: null,
    startsSegment: true,
    leafFragmentationPercent: 0,
  });
  expect(measured.leafDensityPercent).toBeCloseTo(stock.avg_leaf_density, 1);
  expect(Math.abs(implied.leafDensityPercent - stock.avg_leaf_density)).toBeLessThan(3);
  expect((await index("orders_wide")).recentDensityPercents).toHaveLength(1);
});

test("an extension that is still at 1.0 measures the indexes, and row samples the tables", async (context) => {
  await database.query("CREATE EXTENSION leafwatch VERSION '1.0'");
  context.onTestFinished(() => database.query("DROP EXTENSION leafwatch"));
  const { id, tables, index } = await watch(connection, { budget: {} }, context);
  const before = await serverScans();
  await it.leafwatch.snapshot(id);
  expect([(await index("notes_k")).latest.source, (await tables()).notes.space.source]).toEqual([
    "exact",
    "rows",
  ]);
  expect(await serverScans()).toEqual(before);

  await database.query("ALTER EXTENSION leafwatch UPDATE");
  await it.leafwatch.snapshot(id);
  expect(await tables()).toMatchObject({
    orders: { space: { source: "sampled" } },
    private: { space: { source: "exact" } },
  });
});
