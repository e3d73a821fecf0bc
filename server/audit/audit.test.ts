import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { loadSample } from "../../test/releases/samples.ts";
import { channelInput } from "../alerts/model/channel.ts";
import { ENDPOINTS } from "../features.ts";
import { withoutSecrets } from "../fleet/server-settings.ts";
import { maintenanceInput } from "../maintenance/model/settings.ts";
import { apiOf } from "../platform/http/endpoint.ts";
import { LOCAL_ADMIN } from "../platform/model/access.ts";
import { deleteExpiredRows } from "../platform/store/retention-rules.ts";
import { audit as feature } from "./feature.ts";
import { describeEntry } from "./format/entries.ts";
import { ACCOUNT_ACTIONS, auditQuery } from "./model.ts";
import { audit, auditFailedSignIn } from "./store.ts";

// The tests share the store that Leafwatch 0.1.0 wrote, and run in order.

let server;
let leafwatch;
let api;
let db;

beforeAll(async () => {
  server = await startServer({ extension: false });
  leafwatch = await openLeafwatch(server, (await loadSample(server, "0.1.0")).options);
  [api, db] = [leafwatch.api, leafwatch.context.store.db];
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
});

const list = (query = {}, reader = api) => reader.listAudit(auditQuery.parse(query));
const summaries = async (query) => (await list(query)).items.map(({ summary }) => summary).reverse();
const newest = async () => (await list()).items[0];
const said = async () => describeEntry(await newest(), "UTC").sentences;

test("the entries of 0.1.0 read as sentences, with local times", async () => {
  const index = "public.t_k in test_a8a6b639 on Orders";
  expect(await summaries({ timeZone: "Asia/Kathmandu" })).toEqual([
    "Added the alert channel On call. Webhook to http://127.0.0.1:45297/…. All alerts from every server.",
    "Added the server Orders. At watcher@127.0.0.1:33393/test_a8a6b639.",
    "Enabled maintenance on Orders. Set the maintenance role of Orders to keeper. Set the maintenance host of Orders to the server's own. Set the maintenance port of Orders to the server's own. Set the minimum free disk space of Orders to 0 B. Set the maintenance password of Orders.",
    "Set the bloat size threshold of Orders to 98 kB. Set the tiny index threshold of Orders to 49 kB.",
    `Requested the rebuild of ${index}.`,
    `Started the rebuild of ${index}.`,
    `Finished the rebuild of ${index}.`,
    `The operation on ${index} succeeded.`,
    "Saved the alert channel On call. Webhook to http://127.0.0.1:9/…. All alerts from every server. Disabled.",
    expect.stringMatching(
      /^Silenced every alert with the tag staging\. Until 2200-01-01 05:45:00 \(Asia\/Kathmandu\)\./,
    ),
    "Added the user admin@example.com. As admin.",
    "Added the user operator@example.com. As operator.",
    "Added the user viewer@example.com. As viewer.",
    "Created the API token “CI”. For admin@example.com, as viewer.",
    expect.stringMatching(
      /^Saved the retention settings\. Keeps snapshots for 366 days.* It kept snapshots for 30/,
    ),
  ]);
});

test("no text in a list of 0.1.0 passes for a setting", () => {
  const pattern = fc.string({ unit: fc.constantFrom('"', "\\", ", ", "]", "enabled = true", "x") });
  const property = fc.property(fc.array(pattern, { minLength: 1 }), (patterns) => {
    const detail = `policy.exclude = ${JSON.stringify(patterns)}, policy.coolDownDays = 1.5`;
    const entry = { action: "change-maintenance", serverName: "Shop", changes: null, detail };
    expect(describeEntry(entry, "UTC").sentences).toEqual([
      `Set the policy exclusions of Shop to ${patterns.join(", ") || "none"}`,
      "Set the policy cool-down of Shop to 1.5 days",
    ]);
  });
  fc.assert(property, { seed: 16 });
});

test("a change of thresholds has the values that were in force", async () => {
  await api.setServerThresholds(1, { bloatPercent: 30, bloatBytes: 100_001 });
  expect(await said()).toEqual([
    "Changed the bloat threshold of Orders from 40% (inherited) to 30%",
    "Changed the bloat size threshold of Orders from 100000 to 100001",
    "Changed the tiny index threshold of Orders from 49 kB to 1.0 MB (inherited)",
  ]);
  await api.setServerThresholds(1, { bloatPercent: 20, bloatBytes: 100_001 });
  expect(await newest()).toMatchObject({
    summary: "Changed the bloat threshold of Orders from 30% to 20%.",
    changes: [{ setting: "bloatPercent", from: 30, to: 20, inherited: 40 }],
    detail: "bloatPercent = 20, bloatBytes = 100001.",
  });
  await api.setIndexThresholds(1, { bloatPercent: 60 });
  expect(await said()).toEqual([
    "Changed the bloat threshold of public.t_k on Orders from 20% (inherited) to 60%",
  ]);
  await api.setIndexThresholds(1, { bloatPercent: 60 });
  expect((await newest()).summary).toBe("Saved the thresholds of public.t_k on Orders. Nothing changed.");
});

test("every other change has its old values, and no secret is stored", async () => {
  const secret = "never-in-the-audit-log";
  const { connection, budget } = await api.getServer(1);
  await api.changeServer(1, {
    name: "Shop",
    paused: true,
    connection: { ...withoutSecrets(connection), user: "other", password: secret, sslKey: null },
    budget: { ...budget, maxMbPerSecond: null },
  });
  expect(await said()).toEqual([
    "Changed the name of the server from “Orders” to “Shop”",
    "Changed the monitoring role of Shop from watcher to other",
    "Replaced the password of Shop",
    "Changed the read rate limit of Shop from 50 MB/s to no limit",
  ]);

  const { limits } = await api.getMaintenance(1);
  const setMaintenance = (wanted) => api.setMaintenance(1, maintenanceInput.parse({ limits, ...wanted }));
  await setMaintenance({});
  expect(await said()).toEqual(["Disabled maintenance on Shop", "Removed the maintenance login of Shop"]);
  await setMaintenance({
    login: { user: "dba", password: secret },
    limits: { ...limits, maxLagSeconds: 90 },
  });
  expect(await said()).toEqual([
    "Added a maintenance login to Shop",
    "Set the maintenance role of Shop to dba",
    "Set the maintenance password of Shop",
    "Changed the standby time lag limit of Shop from 1 minute to 90 seconds",
  ]);

  const channel = { kind: "webhook", name: "On call", enabled: false, routing: { minSeverity: "critical" } };
  const secrets = { url: `http://127.0.0.1:9/${secret}`, signingSecret: secret };
  await api.replaceChannel(1, channelInput.parse({ ...channel, ...secrets }));
  expect(await said()).toEqual(
    expect.arrayContaining([
      "Changed the lowest severity of the alert channel On call from info to critical",
      "Replaced the URL of the alert channel On call",
      "Replaced the signing secret of the alert channel On call",
    ]),
  );

  await api.changeUser(2, { role: "viewer", isDisabled: true, password: secret });
  expect(await said()).toEqual([
    "Changed the role of operator@example.com from operator to viewer",
    "Disabled operator@example.com",
    "Replaced the password of operator@example.com",
  ]);
  await api.setRetention({ rawDays: 7, rollUpDays: 3660 });
  expect(await said()).toEqual(["Changed the retention of snapshots from 366 days to 7 days"]);
  await api.setAlertSettings({ forecastDays: 1 });
  expect(await said()).toEqual(["Changed the notice that forecast alerts give from 7 days to 1 day"]);
  expect(JSON.stringify(await leafwatch.sql("SELECT * FROM audit_entries"))).not.toContain(secret);
});

test("a snooze names its findings, and its end in local time", async () => {
  // The new thresholds have closed the one finding that was not set aside.
  await leafwatch.sql("UPDATE findings SET is_open = true, closed_at = NULL WHERE id = 4");
  const [{ id }] = (await api.listFindings({ state: "open", limit: 1, offset: 0 })).items;
  await api.changeFinding(id, { state: "snoozed", until: "2200-01-01T00:00:00Z", note: "Later." });
  expect(await summaries({ action: "snooze-findings", timeZone: "Asia/Tokyo" })).toEqual([
    expect.stringMatching(
      /^Snoozed findings on Shop: .+\. Until 2200-01-01 09:00:00 \(Asia\/Tokyo\)\. Note: Later\.$/,
    ),
  ]);
});

test("a flood of failed sign-ins makes one entry an hour, which goes after 90 days", async () => {
  const fail = (n) =>
    auditFailedSignIn(db, { actor: "unknown", address: `192.0.2.${n % 20}`, detail: "With a password." });
  await Promise.all(Array.from({ length: 100 }, (_, n) => fail(n)));
  const failures = async () => (await list({ action: "failed-sign-in" })).items;
  const entries = await failures();
  expect(new Set(entries.map(({ at }) => at.slice(0, 13))).size).toBe(entries.length);
  expect(entries.reduce((sum, { count }) => sum + count, 0)).toBe(100);
  expect(entries.toSorted((a, b) => b.count - a.count)[0].summary).toMatch(
    /^Failed to sign in \d+ times within an hour from (192\.0\.2\.\d+, ){5}and others\. With a password\.$/,
  );

  const prune = (days) => {
    const now = new Date(Date.now() + days * 86_400_000);
    const cutoffs = { now, snapshots: now, rollUps: now };
    return deleteExpiredRows(db, feature.retention, cutoffs, new AbortController().signal);
  };
  expect([await prune(89), await prune(91), await failures()]).toEqual([0, entries.length, []]);
  await fail(0);
});

test("a person's entries include their tokens', and a period includes its ends", async () => {
  for (const actor of ["a_b@example.com", "a_b@example.com (token CI)", "axb@example.com (token CI)"])
    await audit(db, { actor, action: "pause", outcome: "succeeded" });
  expect((await list({ actor: "a_b@example.com" })).items.map(({ actor }) => actor)).toEqual([
    "a_b@example.com (token CI)",
    "a_b@example.com",
  ]);
  const period = { from: "2026-12-29T20:30:24.050+05:45", to: "2026-12-29T14:45:24.181Z" };
  expect((await list(period)).items.map(({ id }) => id)).toEqual([8, 7, 6]);
  expect((await list({ ...period, action: "conclude" })).total).toBe(1);
  expect((await list({ ...period, from: "0000-01-01T00:00:00Z" })).total).toBe(8);
});

test.each(["viewer", "operator"])("the %s role learns nothing of entries about accounts", async (role) => {
  const reader = apiOf(ENDPOINTS, { ...leafwatch.context, actor: { ...LOCAL_ADMIN, role } });
  const others = (await list()).items.filter(({ action }) => !ACCOUNT_ACTIONS.includes(action));
  expect(await list({}, reader)).toMatchObject({ items: others, total: others.length });
  for (const query of [{ action: "add-user" }, { actor: "unknown" }])
    expect([(await list(query)).total > 0, (await list(query, reader)).total]).toEqual([true, 0]);

  let exported = "";
  for await (const chunk of (await reader.exportAudit({ format: "json" })).chunks) exported += chunk;
  expect(JSON.parse(exported).items).toEqual(others);

  const [all, own] = [await api.getAuditChoices(), await reader.getAuditChoices()];
  expect(own.actors).toEqual(["a_b@example.com", "axb@example.com", "local"]);
  expect(all.actors).toEqual([...own.actors, "unknown"]);
  expect(all.actions.filter((action) => !own.actions.includes(action))).toEqual([
    "failed-sign-in",
    "add-user",
    "change-user",
    "add-token",
  ]);
});
