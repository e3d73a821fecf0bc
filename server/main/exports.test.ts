import { text as readAll } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { PATIENTLY } from "../../test/leafwatch.ts";
import { bloatedDatabase, holding, maintain, useOperator } from "../../test/operations.ts";
import { SOME_RECALL } from "../../test/recall.ts";
import { startReceiver } from "../../test/receivers.ts";
import { seedWorkload } from "../../test/workload.ts";
import { silenceInput } from "../alerts/model/alert.ts";
import { channelInput } from "../alerts/model/channel.ts";
import { listAudit } from "../audit/store.ts";
import { ENDPOINTS } from "../features.ts";
import { BATCH_ROWS, everyPage } from "../platform/exports/file.ts";
import { readAccessSettings } from "../platform/http/access-settings.ts";
import { markVisit } from "../platform/http/visit.ts";
import { withConsistentStore } from "../platform/store/consistent-read.ts";
import { saveRecall } from "../recall/store.ts";
import { createBackend } from "./backend.ts";

const fixture = useOperator();
const SECRET = "hunter2-never-exported";
const NASTY = `=1+1 <script>x</script> "索"`;
const ids = {};
const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();
const period = { from: inDays(-1000), to: inDays(1000) };
let leafwatch;
let backend;
let password;

function get(name, query = {}, signal = undefined) {
  const { path } = ENDPOINTS[name];
  const id = path.includes("{id}") ? String(query.id ?? ids[path.split("/")[3]]) : undefined;
  const headers = { host: "localhost" };
  markVisit("127.0.0.1", headers, readAccessSettings({}));
  const request = new Request(`http://localhost${path.replace("{id}", id)}?${new URLSearchParams(query)}`, {
    headers,
    signal,
  });
  return backend.answer(request);
}
const csv = async (name, query = {}) =>
  parse(await (await get(name, { ...query, format: "csv" })).text(), { columns: true });
const json = async (name, query = {}) => (await get(name, query)).json();

async function fillStore() {
  leafwatch = fixture.leafwatch;
  backend = createBackend(leafwatch.context, readAccessSettings({}));
  const { api } = leafwatch;
  const receiver = await startReceiver();
  const channel = { kind: "webhook", name: "Hook", url: `${receiver.url}/${SECRET}`, signingSecret: SECRET };
  await api.testChannel((await api.addChannel(channelInput.parse(channel))).id);
  receiver.stop();

  const database = await bloatedDatabase(
    fixture.server,
    `CREATE INDEX "${NASTY.replaceAll('"', '""')}" ON t (k)`,
  );
  password = database.connection.password;
  const maintained = await maintain(leafwatch, database.connection, {}, { name: "-Shop <b>" });
  ids.servers = maintained.serverId;
  ids.indexes = await maintained.idOf("t_k");
  ids.tables = (await api.getIndex(ids.indexes)).tableId;
  ids.findings = (await json("listFindings")).items[0].id;
  ids.operations = (await maintained.run("t_k")).id;
  await leafwatch.snapshot(ids.servers);
  await leafwatch.ended((await api.requestTiming(ids.indexes)).id);
  await leafwatch.ended((await api.requestProbe(ids.indexes)).id);
  await saveRecall(leafwatch.context.store.db, ids.indexes, { ...SOME_RECALL, measuredAt: inDays(0) });
  await seedWorkload(leafwatch.sql);
  await maintained.configure({
    policy: { minGainBytes: 1, window: { from: "02:00", to: "03:00", timeZone: "UTC" } },
  });
  await api.addSilence(silenceInput.parse({ until: period.to, kind: "forecast-crossing" }));
  await expect.poll(async () => (await json("listAlerts")).total, PATIENTLY).toBeGreaterThan(0);
}

// Vitest lets `expect.poll` run in `beforeEach`, but not in `beforeAll`.
let filling;
beforeEach(() => (filling ??= fillStore()));

const EXPORTS = Object.keys(ENDPOINTS).filter((name) => ENDPOINTS[name].sheet);

// A lab run takes minutes, so that list is exported from the sample store, in the test of routes.
test.each(EXPORTS.filter((name) => name !== "exportLabRuns"))(
  "%s gives the same rows in both formats, with every column known and no secret",
  async (name) => {
    const [asCsv, asJson] = [await get(name, { ...period, format: "csv" }), await get(name, period)];
    expect(asCsv.headers.get("content-type")).toBe("text/csv; charset=utf-8");
    expect(asCsv.headers.get("content-disposition")).toMatch(
      /^attachment; filename="leafwatch-[\w-]+\.csv"$/,
    );
    const bytes = Buffer.from(await asCsv.arrayBuffer());
    expect([...bytes.subarray(0, 3)]).toEqual([0xef, 0xbb, 0xbf]);
    const [header, ...rows] = parse(bytes, { bom: true });
    const { items } = await asJson.json();
    expect(items.length).toBeGreaterThan(0);
    expect(rows).toHaveLength(items.length);

    const { columns, row } = ENDPOINTS[name].sheet;
    expect(header).toEqual(columns);
    for (const item of items) expect(columns.filter((column) => row(item)[column] === undefined)).toEqual([]);
    for (const secret of [SECRET, password]) expect(bytes + JSON.stringify(items)).not.toContain(secret);
  },
);

test("an export needs the role of the list that it copies", () => {
  for (const name of EXPORTS) {
    const listPath = ENDPOINTS[name].path.replace(/\/export$/, "");
    const list = Object.values(ENDPOINTS).find(({ method, path }) => method === "GET" && path === listPath);
    if (list) expect([name, ENDPOINTS[name].role]).toEqual([name, list.role]);
  }
});

test("the list's filters and order apply, and its paging does not", async () => {
  const query = { serverId: ids.servers, sort: "size", order: "asc" };
  const { items } = await json("listIndexes", query);
  expect(await json("exportIndexes", { ...query, limit: 1, offset: 1 })).toEqual({ items });
  expect((await csv("exportIndexes", query)).map(({ name }) => name)).toEqual(["t_k", `'${NASTY}`]);
  expect((await csv("exportIndexes", { ...query, order: "desc" }))[1].name).toBe("t_k");
  expect(await csv("exportIndexes", { search: "索" })).toMatchObject([
    {
      serverName: "'-Shop <b>",
      isValid: "true",
      droppedAt: "",
      sizeBytes: String(items[1].latest.sizeBytes),
    },
  ]);
  expect(await json("exportIndexes", { search: "no such name" })).toEqual({ items: [] });
});

test("a shrinking index has a negative number, and not text", async () => {
  const { points } = await json("getHistory");
  const changes = await csv("exportChanges", { ...period, from: points[0].measuredAt });
  const expected = points.at(-1).sizeBytes - points[0].sizeBytes;
  expect(expected).toBeLessThan(0);
  expect(changes.find(({ name }) => name === "t_k").sizeChangeBytes).toBe(String(expected));
});

test.each([
  ["exportIndexes", { format: "xlsx" }, 400, "Give csv or json."],
  ["exportHistory", { from: period.to, to: period.from }, 400, "The start must come before the end."],
  ["exportHistory", { id: 999 }, 404, "There is no index 999."],
  ["exportFindings", { serverId: 999 }, 404, "999"],
  ["getServerReport", { id: 999 }, 404, "999"],
])("%s with %j is an error, and no file", async (name, query, status, message) => {
  const response = await get(name, query);
  expect(response.status).toBe(status);
  expect((await response.json()).error.message).toContain(message);
});

const addAuditEntries = (count) =>
  leafwatch.sql(
    `INSERT INTO audit_entries (at, actor, action, outcome, server_id, detail)
     SELECT now(), 'test', 'pause', 'succeeded', 4711, repeat('索🌿', 20) || n FROM generate_series(1, $1::int) AS n`,
    [count],
  );

test("a list of several batches comes whole, or not at all if the temporary folder fails", async () => {
  const count = 2 * BATCH_ROWS + 1;
  await addAuditEntries(count);
  const expected = Array.from({ length: count }, (_, at) => "索🌿".repeat(20) + (count - at));
  const details = (rows) => rows.map(({ detail }) => detail);
  expect(details(await csv("exportAudit", { serverId: 4711 }))).toEqual(expected);
  expect(details((await json("exportAudit", { serverId: 4711 })).items)).toEqual(expected);

  vi.stubEnv("TMPDIR", "/no/such/folder");
  onTestFinished(vi.unstubAllEnvs);
  expect((await json("exportAudit")).error).toMatchObject({
    code: "unavailable",
    fix: expect.stringContaining("TMPDIR"),
  });
});

test("rows that arrive between batches repeat nothing", async () => {
  await addAuditEntries(BATCH_ROWS);
  const seen = await withConsistentStore(leafwatch.context.store, async ({ db }) => {
    const all = [];
    for await (const items of everyPage((page) => listAudit(db, "admin", page))) {
      all.push(...items.map(({ id }) => id));
      await addAuditEntries(3);
    }
    return all;
  });
  expect(seen.length).toBeGreaterThan(BATCH_ROWS);
  expect(new Set(seen).size).toBe(seen.length);
});

test("more unread exports than the store has connections hold none of them", async () => {
  const count = leafwatch.context.store.pool.options.max + 1;
  const files = await Promise.all(
    Array.from({ length: count }, () => leafwatch.api.exportServers({ format: "json" })),
  );
  for (const { chunks } of files) expect(JSON.parse(await readAll(chunks)).items).toHaveLength(1);
});

test.each([
  ["exportAudit", {}, "audit_entries"],
  ["getServerReport", {}, "cluster_totals"],
  ["listChanges", period, "index_events"],
])("%s stops when its client has gone, whether it runs or waits", async (name, query, table) => {
  const store = {
    connect: () => fixture.server.connect({ database: new URL(leafwatch.databaseUrl).pathname.slice(1) }),
  };
  await holding(store, `BEGIN; LOCK leafwatch.${table}`);
  const blocked = () => fixture.server.query("SELECT FROM pg_stat_activity WHERE wait_event = 'relation'");
  const client = new AbortController();
  const answers = Array.from({ length: name === "listChanges" ? 3 : 30 }, () =>
    get(name, query, client.signal),
  );
  await expect.poll(async () => (await blocked()).length, PATIENTLY).toBeGreaterThanOrEqual(3);
  client.abort();
  // The table is still locked, so none of them can have run to its end.
  for (const { status } of await Promise.all(answers)) expect(status).toBe(503);
  expect((await json("exportChannels")).items).toHaveLength(1);
});

test("a series is never thinned, and no row falls between two windows", async () => {
  const { id } = await leafwatch.index(ids.servers, NASTY);
  const before = (await json("getHistory", { id })).total;
  // Every 10 minutes, so that some fall on each midnight. Some are older than the index is known to be.
  const times = `generate_series(date_trunc('day', now()) - interval '21 days', date_trunc('day', now()) - interval '1 day', '10 min') AS at`;
  await leafwatch.sql(
    `SELECT ensure_partition(relname, at) FROM pg_class, ${times} WHERE relkind = 'p' AND at = date_trunc('day', at)`,
  );
  await leafwatch.sql(`UPDATE indexes SET first_seen_at = now() - interval '19 days' WHERE id = ${id};
    INSERT INTO measurements (index_id, run_id, method, measured_at, size_bytes) SELECT ${id}, 0, 0, at, 8192 FROM ${times}`);

  const all = (await csv("exportHistory", { id })).map(({ measuredAt }) => measuredAt);
  expect(all).toHaveLength(20 * 144 + 1 + before);
  expect(all).toEqual([...new Set(all)].sort());
  const { items } = await json("exportHistory", { id, from: all[500], to: all[2500] });
  expect(items.map(({ measuredAt }) => measuredAt)).toEqual(all.slice(500, 2501));
});
