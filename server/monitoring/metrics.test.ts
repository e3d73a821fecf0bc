import { expect, onTestFinished, test } from "vitest";
import { openLeafwatch, PATIENTLY } from "../../test/leafwatch.ts";
import { METRICS } from "../../test/metrics.ts";
import { bloatedDatabase, maintain, useOperator } from "../../test/operations.ts";
import { promtool } from "../../test/promtool.ts";
import { startReceiver } from "../../test/receivers.ts";
import { channelInput } from "../alerts/model/channel.ts";
import { serverChangeInput } from "../clusters/model.ts";
import { WORST_INDEX_COUNT } from "../fleet/metrics.ts";

const fixture = useOperator();
const AWKWARD = 'a "b" \\ {c},\né';

async function scrape({ api } = fixture.leafwatch) {
  const { text } = await api.getMetrics();
  const series = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = "", value]) => ({
    name,
    value: Number(value),
    labels: Object.fromEntries(
      [...labels.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, key, quoted]) => [key, JSON.parse(quoted)]),
    ),
  }));
  const having = (wanted) =>
    series.filter(({ labels }) => Object.entries(wanted).every(([key, value]) => labels[key] === value));
  const all = (name, wanted = {}) => having(wanted).filter((one) => one.name === name);
  return { text, series, having, all, value: (name, wanted = {}) => all(name, wanted)[0]?.value };
}

test("what is not known of a server has no series", async () => {
  const { leafwatch, server } = fixture;
  const { id } = await leafwatch.add((await server.createDatabase()).connection, { name: "new" });
  const namesOf = async () => (await scrape()).having({ server: "new" }).map(({ name }) => name);
  expect(await namesOf()).toEqual([
    "leafwatch_server_info",
    "leafwatch_server_paused",
    "leafwatch_cluster_status",
    "leafwatch_cluster_blind_spots",
    "leafwatch_server_pending_cleanups",
  ]);
  await leafwatch.api.removeServer(id);
  expect(await namesOf()).toEqual([]);
});

test("a fleet's figures are the dashboard's, bounded, read from the store alone, and accepted by promtool", async () => {
  const { leafwatch, server } = fixture;
  const { api } = leafwatch;
  const database = await bloatedDatabase(
    server,
    `CREATE TABLE many AS SELECT generate_series(1, 5000) AS k`,
    ...Array.from({ length: WORST_INDEX_COUNT + 5 }, () => "CREATE INDEX ON many (k)"),
    `DELETE FROM many WHERE k % 5 <> 0; ALTER INDEX t_k RENAME TO "${AWKWARD.replaceAll('"', '""')}"`,
  );
  const { id } = await leafwatch.add(database.connection, { name: 'Shop "EU"', paused: false });
  onTestFinished(() => api.removeServer(id));
  await leafwatch.snapshot(id);
  const shop = await api.getServer(id);
  const labels = { server: shop.name };
  await server.query(`ALTER DATABASE ${database.connection.database} ALLOW_CONNECTIONS false`);

  const { text, series, all, value } = await scrape();
  expect(await promtool(["check", "metrics"], text)).toEqual({ code: 0, output: "" });
  // The tests of recall, integrity and the workload have the vector indexes, the checks and the statements.
  const elsewhere = /_recall_|_oldest_pass_|_statements_|_advice_|_suggested_|_workload_/;
  const expected = Object.keys(METRICS).filter((name) => !elsewhere.test(name));
  expect(new Set(series.map(({ name }) => name))).toEqual(new Set(expected));
  expect(series.filter((one) => !Number.isFinite(one.value))).toEqual([]);
  expect(
    Object.fromEntries(
      series.flatMap((one) =>
        one.labels.server && !one.labels.database && !one.labels.severity && !one.labels.state
          ? [[one.name, one.value]]
          : [],
      ),
    ),
  ).toEqual({
    leafwatch_server_info: 1,
    leafwatch_server_paused: 0,
    leafwatch_server_up: 1,
    leafwatch_server_stale: 0,
    leafwatch_server_last_success_timestamp_seconds: Date.parse(shop.lastRun.finishedAt) / 1000,
    leafwatch_server_pending_cleanups: 0,
    leafwatch_cluster_status: 0,
    leafwatch_cluster_blind_spots: 0,
    leafwatch_cluster_waiting_findings: 0,
    leafwatch_cluster_indexes: WORST_INDEX_COUNT + 6,
    leafwatch_cluster_unmeasured_indexes: 0,
    leafwatch_cluster_unreadable_databases: 0,
    leafwatch_cluster_index_size_bytes: shop.sizeBytes,
    leafwatch_cluster_reclaimable_bytes: shop.reclaimableBytes,
    leafwatch_cluster_database_size_bytes: shop.databaseBytes,
    leafwatch_cluster_tables: 2,
    leafwatch_cluster_unmeasured_tables: 0,
    leafwatch_cluster_table_size_bytes: shop.tableBytes,
    leafwatch_cluster_table_bloat_bytes: shop.tableBloatBytes,
    leafwatch_cluster_total_reclaimable_bytes: shop.totalReclaimableBytes,
  });
  const sumOf = (name) => all(name).reduce((sum, one) => sum + one.value, 0);
  expect(sumOf("leafwatch_table_bloat_bytes")).toBe(shop.tableBloatBytes);
  expect(sumOf("leafwatch_database_size_bytes")).toBe(shop.databaseBytes);
  expect(Object.values(shop.findingCounts).some((count) => count > 0)).toBe(true);
  for (const [severity, count] of Object.entries(shop.findingCounts))
    expect(value("leafwatch_cluster_findings", { ...labels, severity })).toBe(count);

  const worst = await leafwatch.index(id, AWKWARD);
  expect(all("leafwatch_index_reclaimable_bytes")).toHaveLength(WORST_INDEX_COUNT);
  expect(value("leafwatch_index_reclaimable_bytes", { index: AWKWARD })).toBe(worst.reclaimableBytes);
  expect(value("leafwatch_index_size_bytes", { index: AWKWARD })).toBe(worst.latest.sizeBytes);
  expect(value("leafwatch_index_leaf_density_ratio", { index: AWKWARD })).toBeCloseTo(
    worst.latest.leafDensityPercent / 100,
  );

  await leafwatch.snapshot(id);
  expect((await scrape()).value("leafwatch_server_up", labels)).toBe(0);
  await leafwatch.sql(`UPDATE runs SET finished_at = now() - interval '30 days';
    UPDATE servers SET expected_since = now() - interval '30 days'`);
  expect((await scrape()).value("leafwatch_server_stale", labels)).toBe(1);
  await api.changeServer(id, serverChangeInput.parse({ paused: true }));
  const paused = await scrape();
  expect(["up", "stale", "paused"].map((name) => paused.value(`leafwatch_server_${name}`))).toEqual([
    undefined,
    undefined,
    1,
  ]);
});

test("counters count each ending once, and outlive the rows, the server and the process", async () => {
  const { server } = fixture;
  const { leafwatch } = fixture;
  const before = await scrape();
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  const channel = await leafwatch.api.addChannel(
    channelInput.parse({
      name: "hook",
      kind: "webhook",
      url: receiver.url,
      signingSecret: "sixteen characters",
    }),
  );
  await leafwatch.api.testChannel(channel.id);
  const site = await maintain(leafwatch, (await bloatedDatabase(server)).connection);
  const { reclaimedBytes } = await site.run("t_k");
  await expect
    .poll(async () => (await leafwatch.api.getServer(site.serverId)).activeRuns, PATIENTLY)
    .toEqual([]);
  await leafwatch.sql("DELETE FROM alert_deliveries");
  await leafwatch.api.removeServer(site.serverId);

  const restarted = await leafwatch.openAnother();
  onTestFinished(restarted.close);
  const risen = (await scrape(restarted)).series
    .filter(({ name }) => /^leafwatch_.*_total$/.test(name))
    .map(({ name, labels, value }) => [name, ...Object.values(labels), value - before.value(name, labels)])
    .filter((one) => one.at(-1) !== 0);
  expect(reclaimedBytes).toBeGreaterThan(0);
  expect(risen).toEqual([
    ["leafwatch_runs_total", "snapshot", "succeeded", 2],
    ["leafwatch_operations_total", "rebuild", "succeeded", 1],
    ["leafwatch_reclaimed_bytes_total", reclaimedBytes],
    ["leafwatch_alert_deliveries_total", "delivered", 1],
  ]);
});

test("work that waits for a worker shows, and transactions that end it in opposite orders do not deadlock", async () => {
  const idle = await openLeafwatch(fixture.server);
  onTestFinished(idle.close);
  const { id } = await idle.add(fixture.server.connection);
  await idle.sql(
    `INSERT INTO runs (id, server_id, kind, trigger, status, index_id, queued_at)
     SELECT n, $1, (ARRAY['snapshot', 'probe'])[n % 2 + 1]::run_kind, 'request', 'queued', n, now() - interval '1 hour'
     FROM generate_series(1, 4) AS n`,
    [id],
  );
  const waiting = await scrape(idle);
  expect([
    waiting.value("leafwatch_workers"),
    waiting.value("leafwatch_active_runs", { status: "queued" }),
  ]).toEqual([0, 4]);
  expect(waiting.value("leafwatch_queue_wait_seconds")).toBeGreaterThanOrEqual(3600);

  const { pool } = idle.context.store;
  const [one, other] = [await pool.connect(), await pool.connect()];
  const cancel = (runId) => `UPDATE runs SET status = 'cancelled' WHERE id = ${runId}`;
  try {
    await one.query(`BEGIN; ${cancel(1)}`);
    await other.query(`BEGIN; ${cancel(2)}`);
    await Promise.all([one.query(`${cancel(4)}; COMMIT`), other.query(`${cancel(3)}; COMMIT`)]);
  } finally {
    for (const client of [one, other]) client.release(true);
  }
  const ended = await scrape(idle);
  const cancelled = ended
    .all("leafwatch_runs_total", { status: "cancelled" })
    .filter(({ value }) => value > 0);
  expect(cancelled.map(({ labels, value }) => [labels.kind, value])).toEqual([
    ["snapshot", 2],
    ["probe", 2],
  ]);
  expect(ended.value("leafwatch_queue_wait_seconds")).toBe(0);
});

test("a store that cannot be read fails the whole scrape, and the next one works", async () => {
  const { leafwatch } = fixture;
  await leafwatch.sql("ALTER TABLE tallies RENAME TO aside");
  await expect(scrape()).rejects.toThrow("tallies");
  await leafwatch.sql("ALTER TABLE aside RENAME TO tallies");
  expect((await scrape()).value("leafwatch_workers")).toBe(1);
});
