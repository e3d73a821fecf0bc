import { beforeEach, expect, onTestFinished, test } from "vitest";
import { clinic, INDEXES_ONLY, table } from "../../../test/findings.ts";
import { PATIENTLY, useLeafwatch } from "../../../test/leafwatch.ts";
import { startReceiver } from "../../../test/receivers.ts";
import { queueDueDigests } from "../feature.ts";
import { silenceInput } from "../model/alert.ts";
import { channelInput } from "../model/channel.ts";
import { startCourier } from "../sending/courier.ts";
import { settleAlerts } from "../settle.ts";
import { watchForecasts } from "./forecasts.ts";
import { alertOperation } from "./operations.ts";
import { watchServers } from "./servers.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });
const PAGE = { limit: 100, offset: 0 };
const HOUR_MS = 3_600_000;
const inHours = (hours) => new Date(Date.now() + hours * HOUR_MS);
const indexed = (name) => `${table(name, 100000)} CREATE INDEX ${name}_k ON ${name} (k);`;
const thinned = (name) => [`DELETE FROM ${name} WHERE k % 2 = 0`, `VACUUM ${name}`];
let api;
let store;
let receiver;

beforeEach(async () => {
  ({ api } = it.leafwatch);
  ({ store } = it.leafwatch.context);
  await it.leafwatch.sql(
    "DELETE FROM alert_channels; DELETE FROM alert_silences; DELETE FROM alerts; DELETE FROM clusters",
  );
  receiver = await startReceiver();
  const courier = startCourier(it.leafwatch.context);
  onTestFinished(() => courier.stop().then(receiver.stop));
});

const channel = (name, settings = {}) =>
  api.addChannel(
    channelInput.parse({
      kind: "webhook",
      name,
      url: `${receiver.url}/${name}`,
      signingSecret: "x".repeat(16),
      ...settings,
    }),
  );
const silence = (scope) => api.addSilence(silenceInput.parse({ until: inHours(1).toISOString(), ...scope }));

/** All that was queued since the last call, once it has arrived. */
async function received() {
  await expect
    .poll(async () => (await api.listDeliveries({ ...PAGE, status: "pending" })).total, {
      ...PATIENTLY,
      timeout: 30_000,
    })
    .toBe(0);
  return receiver.requests
    .splice(0)
    .map(({ path, json }) => ({ to: path.slice(1), ...json }))
    .sort((a, b) => a.to.localeCompare(b.to));
}
const kinds = async () =>
  (await received()).map(({ to, alerts }) => `${to} ${alerts.map(({ kind }) => kind)}`);

test("a finding alerts when it opens, worsens and closes, by tag, severity and kind, unless it is set aside", async () => {
  const { id, run, examine } = await clinic(it, INDEXES_ONLY);
  await api.changeServer(id, { tags: ["prod"] });
  await channel("all");
  await channel("critical", { routing: { minSeverity: "critical", tags: ["eu", "PROD"] } });
  await channel("closings", { routing: { kinds: ["finding-closed"] } });
  await channel("staging", { routing: { tags: ["staging"] } });
  await channel("off", { enabled: false });
  await run(indexed("a") + indexed("b"), ...thinned("a"), ...thinned("b"));
  const { "a_k bloat": a, "b_k bloat": b } = await examine();
  await examine();
  expect(await received()).toMatchObject([{ to: "all", counts: { "finding-opened": 2 } }]);

  await api.changeFinding(b.id, { state: "dismissed", note: "Known" });
  await api.setServerThresholds(id, { bloatBytes: 500_000, criticalBytes: 600_000 });
  const worse = {
    kind: "finding-worsened",
    severity: "critical",
    count: 1,
    path: `/findings/${a.id}`,
    subjects: [{ name: "a_k" }],
  };
  expect(await received()).toMatchObject([
    { to: "all", alerts: [worse] },
    { to: "critical", alerts: [worse] },
  ]);

  // Easing is no news, and whoever heard that it was critical still hears of its end.
  await api.setServerThresholds(id, { bloatBytes: 500_000 });
  expect([(await api.getFinding(a.id)).severity, await received()]).toEqual(["warning", []]);
  await api.setServerThresholds(id, {});
  // Only "all" heard of the finding that is now dismissed.
  const closed = async () => (await received()).map(({ to, counts }) => [to, counts["finding-closed"]]);
  expect(await closed()).toEqual([
    ["all", 2],
    ["closings", 1],
    ["critical", 1],
  ]);

  await api.setServerThresholds(id, { bloatBytes: 500_000 });
  expect(await kinds()).toEqual(["all finding-opened"]);
  await run("REINDEX TABLE a", "REINDEX TABLE b");
  await examine();
  expect(await kinds()).toEqual(["all finding-closed", "closings finding-closed"]);
});

test("200 partitions and a second database make one message, and a silence knows a partition by its parent", {
  tags: "long",
}, async () => {
  const thresholds = { bloatBytes: 8192, tinyBytes: 8192, scatteredPercent: 100 };
  const { id, run, database } = await clinic(it, { ...INDEXES_ONLY, thresholds });
  const second = await it.server.createDatabase();
  await second.query(`CREATE EXTENSION ${INDEXES_ONLY.extension}; ${indexed("t")} ${thinned("t")[0]}`);
  await second.query("VACUUM t");
  await api.changeServer(id, {
    databases: { include: [database, second].map((one) => one.connection.database), exclude: [] },
  });
  const partitions = Array.from(
    { length: 200 },
    (_, n) => `CREATE TABLE p${n} PARTITION OF events FOR VALUES FROM (${n * 3000}) TO (${(n + 1) * 3000});`,
  );
  await run(
    `CREATE TABLE events (k int) PARTITION BY RANGE (k); ${partitions.join("")}
    INSERT INTO events SELECT generate_series(0, 599999); CREATE INDEX by_key ON events (k); DELETE FROM events WHERE k % 10 > 0`,
    "VACUUM events",
  );
  await channel("all");
  await it.leafwatch.snapshot(id);
  const [message, ...others] = await received();
  expect([message.title, others]).toEqual([expect.stringMatching(/: 201 findings opened$/), []]);
  expect(message.alerts.map(({ count, subjects }) => [count, subjects.length])).toEqual(
    expect.arrayContaining([
      [200, 10],
      [1, 1],
    ]),
  );

  await silence({ indexPattern: "public.by_*" });
  await api.setServerThresholds(id, {});
  expect(await received()).toMatchObject([{ counts: { "finding-closed": 201 } }]);
  await api.setServerThresholds(id, thresholds);
  expect(await received()).toMatchObject([{ counts: { "finding-opened": 1 } }]);
  expect((await api.listAlerts({ ...PAGE, kind: "finding-opened" })).items).toContainEqual(
    expect.objectContaining({ count: 200, isSilenced: true }),
  );
});

test("an outage alerts once however many runs fail, and is told when its silence ends", async () => {
  const { id, database, connection } = await clinic(it);
  const login = (word) => database.query(`ALTER ROLE ${connection.user} ${word}`);
  const snapshots = async () => [await it.leafwatch.snapshot(id), await it.leafwatch.snapshot(id)];
  await channel("all", { routing: { minSeverity: "critical" } });
  await it.leafwatch.add(connection, { tags: ["another"] });
  await silence({ tag: "another" });
  await silence({ serverId: id, kind: "finding-opened" });
  await login("NOLOGIN");
  await snapshots();
  await login("LOGIN");
  await snapshots();
  expect(await kinds()).toEqual(["all server-unreachable", "all server-recovered"]);
  expect((await api.listAlerts({ ...PAGE, serverId: id, kind: "server-unreachable" })).items).toMatchObject([
    { title: "The server refuses the connection" },
  ]);

  await api.changeServer(id, { paused: false });
  const planned = await silence({ serverId: id, kind: "server-unreachable", note: "Upgrade" });
  await login("NOLOGIN");
  await snapshots();
  await settleAlerts(store);
  expect(await kinds()).toEqual([]);
  await api.endSilence(planned.id);
  await Promise.all([settleAlerts(store), settleAlerts(store)]);
  expect(await kinds()).toEqual(["all server-unreachable"]);
  expect((await api.listAudit({ ...PAGE, serverId: id })).items[0]).toMatchObject({
    action: "end-silence",
    detail: expect.stringContaining("Upgrade"),
  });
});

test("a server is stale after two missed snapshots, but not while paused, just resumed or outside its hours", async () => {
  const { id, examine } = await clinic(it);
  const { budget } = await api.getServer(id);
  const age = () =>
    it.leafwatch.sql(
      `UPDATE runs SET finished_at = finished_at - interval '3 d'; UPDATE servers SET expected_since = now() - interval '3 d'`,
    );
  const watched = (now = new Date()) =>
    Promise.all([watchServers(store, now), watchServers(store, now)]).then(kinds);
  await channel("all");
  await examine();
  await age();
  expect(await watched()).toEqual([]);
  await api.changeServer(id, { paused: false });
  expect(await watched(inHours(1.9))).toEqual([]);

  const [from, to] = [2, 3].map((hours) => inHours(hours).toISOString().slice(11, 16));
  await api.changeServer(id, { budget: { ...budget, allowedHours: { from, to, timeZone: "UTC" } } });
  await age();
  expect(await watched()).toEqual([]);
  await api.changeServer(id, { budget });
  await age();
  expect([await watched(), await watched()]).toEqual([["all server-stale"], []]);
  await examine();
  expect([await watched(), await watched()]).toEqual([["all server-recovered"], []]);
});

test("a forecast alerts once, when its crossing comes within the days that are set", async () => {
  const { id, run, examine } = await clinic(it);
  await channel("all");
  await run(indexed("t") + indexed("steady"));
  async function aDayPasses(day) {
    await it.leafwatch.sql(
      "SELECT ensure_partition('measurements', now() - days * interval '1 d') FROM unnest('{7, 14, 21}'::int[]) AS days; UPDATE measurements SET measured_at = measured_at - interval '1 d'",
    );
    await run(`DELETE FROM t WHERE k % 50 = ${day}`, "VACUUM t");
    await examine();
  }
  for (let day = 0; day < 10; day += 1) await aDayPasses(day);
  const watched = () => Promise.all([watchForecasts(store), watchForecasts(store)]).then(received);
  await api.setAlertSettings({ forecastDays: 2 });
  expect(await watched()).toEqual([]);
  await api.setAlertSettings({ forecastDays: 30 });
  const subjects = [{ name: "t_k", summary: expect.stringContaining("should pass the threshold") }];
  expect(await watched()).toMatchObject([
    { alerts: [{ kind: "forecast-crossing", serverId: id, subjects }] },
  ]);
  await aDayPasses(10);
  expect(await watched()).toEqual([]);

  // An index that has become too small to watch must not stay marked, or its next crossing would go untold.
  const marked = () => it.leafwatch.sql("SELECT FROM forecast_watches WHERE is_raised");
  expect(await marked()).toHaveLength(1);
  await run("DELETE FROM t WHERE k > 10000", "VACUUM t", "REINDEX TABLE t");
  await examine();
  expect([await watched(), await marked()]).toEqual([[], []]);
});

test("an operation's outcome and its clean-up are told, with a warning where someone has to look", async () => {
  const { id } = await clinic(it);
  await channel("all");
  const base = {
    id: 7,
    serverId: id,
    indexId: 1,
    database: "shop",
    schema: "s",
    name: "i",
    kind: "rebuild",
    actor: "ada",
    trigger: "request",
  };
  const failed = {
    ...base,
    status: "cancelled",
    reason: null,
    predictedBytes: null,
    reclaimedBytes: null,
    cleanUp: null,
  };
  const left = (status) => ({
    ...failed,
    cleanUp: { status, summary: "A copy is left.", statement: "DROP INDEX x" },
  });
  for (const [operation, event] of [
    [{ ...failed, status: "succeeded", predictedBytes: 2048, reclaimedBytes: 1024 }, "ended"],
    [{ ...failed, status: "stopped", reason: "A standby lags." }, "ended"],
    [left("unsure"), "ended"],
    [left("pending"), "clean-up-pending"],
    [left("done"), "clean-up-ended"],
    [left("unsure"), "clean-up-ended"],
  ])
    await store.db.$transaction((tx) => alertOperation(tx, operation, event));
  const alerts = (await received()).map(({ alerts: [alert] }) => alert);
  expect(alerts.map(({ severity, isResolved, title }) => [severity, isResolved, title])).toEqual([
    ["info", false, "Rebuild of s.i in shop: succeeded"],
    ["warning", false, "Rebuild of s.i in shop: stopped by a guard"],
    ["warning", false, "Rebuild of s.i in shop: cancelled"],
    ["warning", false, "Clean-up after the rebuild of s.i in shop is pending"],
    ["warning", true, "Clean-up after the rebuild of s.i in shop is done"],
    ["warning", false, "Clean-up after the rebuild of s.i in shop needs your decision"],
  ]);
  expect(alerts[0].subjects[0].summary).toBe("It reclaimed 1 kB (predicted: 2 kB). Requested by ada.");
});

test("a digest covers its tags' servers, and is sent once however many workers look and weeks were missed", async () => {
  const { id, run, examine, connection } = await clinic(it, INDEXES_ONLY);
  await api.changeServer(id, { tags: ["prod"] });
  await it.leafwatch.add(connection, { tags: ["other"] });
  await run(indexed("t"), ...thinned("t"));
  const { "t_k bloat": finding } = await examine();
  const digest = { day: "sunday", time: "09:30", timeZone: "Asia/Tokyo" };
  const { id: channelId, nextDigestAt } = await channel("weekly", {
    digest,
    routing: { tags: ["prod"], kinds: [] },
  });
  expect([new Date(nextDigestAt).getUTCDay(), nextDigestAt.slice(11, 16)]).toEqual([0, "00:30"]);
  const looked = () => Promise.all([1, 2, 3].map(() => queueDueDigests(store, new Date()))).then(received);
  expect(await looked()).toEqual([]);
  await it.leafwatch.sql("UPDATE alert_channels SET next_digest_at = next_digest_at - interval '21 d'");
  expect(await looked()).toMatchObject([
    {
      type: "digest",
      title: "Weekly digest. Open findings: 1 warning",
      digest: {
        serverCount: 1,
        openedCount: 1,
        closedCount: 0,
        reclaimableBytes: finding.bytesAtStake,
        totalReclaimableBytes: finding.bytesAtStake,
        worstFindings: [{ name: "t_k" }],
      },
    },
  ]);
  expect([await looked(), (await api.getChannel(channelId)).nextDigestAt]).toEqual([[], nextDigestAt]);
});
