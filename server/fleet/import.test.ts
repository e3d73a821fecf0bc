import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { openLeafwatch, smallDatabase } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { IS_LONG } from "../../test/suite.ts";
import { newServerInput } from "../clusters/model.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import { SSL_MODES } from "../platform/connections/model.ts";
import { startWorker } from "../runs/worker.ts";
import { readFleetFile } from "./file/read.ts";
import { writeFleetCsv } from "./file/write.ts";
import { importServers } from "./import.ts";
import { flatSettings } from "./server-settings.ts";

// No worker runs beside the made-up hosts, so nothing contacts them.

const FLEET = readFileSync("test/fixtures/fleet/fleet.csv", "utf8");
let server;
let leafwatch;

beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());
beforeEach(async () => {
  leafwatch = await openLeafwatch(server);
});
afterEach(() => leafwatch?.close());

async function load(text, { dryRun = false, into = leafwatch } = {}) {
  const done = await importServers(into.context, await readFleetFile(Buffer.from(text)), { dryRun });
  return done.map(({ outcome, changedFields }) => [outcome, ...changedFields].join(" "));
}
const list = async () => (await leafwatch.api.listServers({ limit: 500, offset: 0 })).items;
const named = async (name) => (await list()).find((one) => one.name === name);
const connectionOf = async (name, { context } = leafwatch) =>
  (await loadTarget(context.store.db, context.vault, (await named(name)).id)).connection;
/** With each row's version, so that even a write of the same values shows. */
const stored = () =>
  Promise.all(
    ["servers", "clusters", "runs"].map((table) => leafwatch.sql(`SELECT xmin, * FROM ${table} ORDER BY id`)),
  );

test("an import stores each value, and gives the rest their defaults", async () => {
  expect(await load(FLEET)).toEqual(["added", "added", "added"]);
  expect(await named("Orders")).toMatchObject({
    connection: { host: "orders.db.invalid", port: 5432, database: "shop", sslMode: "verify-full" },
    schedule: { kind: "interval", seconds: 900 },
    databases: { include: ["*"], exclude: ["test_*", "scratch"] },
    budget: { maxPagesPerRun: 100_000, maxMbPerSecond: 12.5, timeLimitSeconds: 600 },
    paused: true,
    activeRuns: [],
  });
  expect((await connectionOf("Orders standby")).password).toBe('a,"b";c');
  expect(JSON.stringify(await stored())).not.toContain(";c");

  await load("name,host,user,schedule,time zone\nnew,new.invalid,monitor,0 3 * * *,Asia/Tokyo");
  expect(await named("new")).toMatchObject({
    connection: { port: 5432, database: "monitor", sslMode: "prefer", hasPassword: false },
    schedule: { expression: "0 3 * * *", timeZone: "Asia/Tokyo" },
    activeRuns: [{ status: "queued" }],
  });
});

const LOST = "A character in it was not in UTF-8";

test.each(["fleet.csv", "fleet.yaml", "pg_service.conf"])("%s is refused in Latin-1", async (name) => {
  const bytes = Buffer.from(readFileSync(`test/fixtures/fleet/${name}`, "utf8"), "latin1");
  await expect(load(bytes)).rejects.toThrow(`name: ${LOST}`);
  expect(await list()).toEqual([]);
});

test("no column stores a character that was lost, and a comment may hold one", async () => {
  const latin1 = (row) => Buffer.from(`${Object.keys(row)}\n${Object.values(row)}`, "latin1");
  const plain = { name: "a", host: "a.invalid", user: "monitor" };
  for (const field of "name host user database password sslHostName tags include exclude".split(" "))
    await expect(load(latin1({ ...plain, [field]: "café" }))).rejects.toThrow(`Line 2: ${field}: ${LOST}`);
  for (const connection of ["postgres://u:café@a.invalid/d", "host=a.invalid user=u password=café"])
    await expect(load(latin1({ name: "a", connection }))).rejects.toThrow(`password: ${LOST}`);
  expect(await load(latin1({ ...plain, notes: "café" }))).toEqual(["added"]);
});

test("a dry run says what the import then does, and writes nothing", async () => {
  await load(FLEET);
  const text = `name,host,user,password,schedule
    Orders,,,new,5m
    Orders standby,,,,1h
    new,new.invalid,monitor,,`;
  const before = await stored();
  const expected = ["changed schedule password", "unchanged", "added"];
  expect(await load(text, { dryRun: true })).toEqual(expected);
  expect(await stored()).toEqual(before);
  expect(await load(text)).toEqual(expected);
  expect(await list()).toHaveLength(4);
  expect(await connectionOf("Orders")).toMatchObject({ password: "new", sslMode: "verify-full" });
});

test.each(["fleet.csv", "fleet.yaml", "pg_service.conf"])("a repeat from %s writes nothing", async (name) => {
  await load(FLEET);
  const before = await stored();
  expect(await load(readFileSync(`test/fixtures/fleet/${name}`))).toEqual(Array(3).fill("unchanged"));
  expect(await stored()).toEqual(before);
});

test("another spelling of a name never makes a second server", async () => {
  await load(FLEET);
  expect(await load(FLEET.normalize("NFD").replace("s standby", "s\u00a0standby"))).toEqual(
    Array(3).fill("unchanged"),
  );
  await expect(load(FLEET.replace("Orders,", "ORDERS,"))).rejects.toThrow(
    'Line 2: name: "Orders" is registered.',
  );
});

test("two imports at once add each server once", async () => {
  const outcomes = await Promise.all([load(FLEET), load(FLEET)]);
  expect(outcomes.map(([first]) => first).sort()).toEqual(["added", "unchanged"]);
  expect(await list()).toHaveLength(3);
});

test("repeats and changes keep the history and the stored password", async () => {
  const { url, connection } = await smallDatabase(server, 1);
  const text = `name,connection,paused,include,max age\nreal,${url},yes,${connection.database},0`;
  await load(text);
  const { id } = await named("real");
  const worker = startWorker(leafwatch.context);
  try {
    await leafwatch.snapshot(id);
    const index = await leafwatch.index(id, "t1_k");
    expect(await load(text)).toEqual(["unchanged"]);
    expect(await load("name,sslmode,schedule\nreal,disable,5m")).toEqual(["changed sslMode schedule"]);
    expect(await leafwatch.points(index.id)).toHaveLength(1);
    expect((await leafwatch.snapshot(id)).status).toBe("succeeded");
    expect(await leafwatch.sql("SELECT FROM measurements WHERE index_id = $1", [index.id])).toHaveLength(2);
  } finally {
    await worker.stop();
  }
});

test("every bad row is named at once, and the good ones are not imported", async () => {
  await load(FLEET);
  const before = await stored();
  const text = `name,host,user,schedule,max pages
    Orders,,,5m,
    good,good.invalid,monitor,,
    no host,,monitor,,
    two faults,b.invalid,monitor,soon,10`;
  const { message } = await load(text).catch((error) => error);
  expect(message.split("\n  ")).toEqual([
    "Nothing was imported.",
    "Line 4: host: Give the server's host name or address.",
    expect.stringMatching(/^Line 5: schedule: Write an interval/),
    "Line 5: maxPagesPerRun: Allow at least 1000 pages.",
  ]);
  expect(await stored()).toEqual(before);
  await expect(load("- name: a\n  host: a.invalid\n  user: u\n  schedule: 1s")).rejects.toThrow(
    "Line 4: sch",
  );
  const many = Array.from({ length: 60 }, (_, at) => `s${at},x`).join("\n");
  await expect(load(`name,port\n${many}`)).rejects.toThrow(/Line 51: port.*\n {2}And 10 more\.$/);
});

test("a write that fails takes the earlier ones with it", async () => {
  await leafwatch.sql("ALTER TABLE servers ADD CHECK (name NOT LIKE 'Z%')");
  await expect(load(FLEET)).rejects.toThrow("check constraint");
  expect(await list()).toEqual([]);
});

test("a stored password never follows a change of host, port or role", async () => {
  await load(FLEET);
  const before = await stored();
  for (const change of [
    "host: other.invalid",
    "host: [orders-2.db.invalid, other.invalid]",
    "port: 1",
    "user: other",
    "connection: hostaddr=192.0.2.1 port=5433",
    "connection: postgres://orders-2.db.invalid",
  ]) {
    await expect(load(`- name: Orders standby\n  ${change}`), change).rejects.toThrow(
      "Line 1: The stored password is not sent to another host, port or role.",
    );
  }
  expect(await stored()).toEqual(before);
  await load(
    "- {name: Orders, host: b.invalid, password: new}\n- {name: Orders standby, port: 1, password: null}",
  );
  expect(await connectionOf("Orders")).toMatchObject({ host: "b.invalid", password: "new" });
  expect(await connectionOf("Orders standby")).toMatchObject({ port: 1, password: null });
});

test("connect_timeout comes from a service or a column, and stays when a file leaves it out", async () => {
  await load("[a]\nhost=a.invalid\nuser=u\nconnect_timeout=7");
  await load("[a]\nhost=b.invalid");
  expect(await connectionOf("a")).toMatchObject({ connectTimeoutSeconds: 7 });
  await load("name,connect_timeout\na,2m");
  expect(await connectionOf("a")).toMatchObject({ connectTimeoutSeconds: 120 });
});

test("the name expected in TLS stays with its address, and channel binding can be changed", async () => {
  await load("[a]\nhost=a.invalid\nhostaddr=192.0.2.1\nuser=u");
  expect(await load("[a]\nchannel_binding=require")).toEqual(["changed channelBinding"]);
  const expected = { host: "192.0.2.1", sslHostName: "a.invalid", channelBinding: "require" };
  expect(await connectionOf("a")).toMatchObject(expected);
  await load("[a]\nhost=b.invalid");
  expect(await connectionOf("a")).toMatchObject({ ...expected, host: "b.invalid", sslHostName: null });
});

test("an import mends passwords that were forgotten with a lost key", async ({ onTestFinished }) => {
  await load(FLEET);
  await leafwatch.sql("UPDATE servers SET encrypted_password = NULL");
  const into = await openLeafwatch(server, { databaseUrl: leafwatch.databaseUrl });
  onTestFinished(into.close);
  expect(await load(FLEET, { into })).toEqual(Array(3).fill("changed password"));
  expect((await connectionOf("Orders", into)).password).toBe("007");
});

test("two nodes of one cluster cannot both be preferred", async () => {
  await load(FLEET);
  await leafwatch.sql("UPDATE servers SET is_scanned = false, cluster_id = (SELECT min(id) FROM clusters)");
  await expect(load("name,preferred\nOrders,yes\nOrders standby,yes")).rejects.toThrow(
    "Line 2: preferredForScans: Line 3 prefers another node",
  );
});

test("any server's CSV is safe in a spreadsheet, changes nothing here, and copies it elsewhere", async () => {
  const word = fc
    .string({ unit: fc.constantFrom(..."ab=+-@'\",;|# \té"), minLength: 1 })
    .filter((text) => text.trim() !== "");
  const timeZone = fc.constantFrom("UTC", "Asia/Tokyo");
  const hours = fc.option(fc.record({ from: fc.constant("22:00"), to: fc.constant("06:30"), timeZone }));
  const schedule = fc.oneof(
    fc.record({ kind: fc.constant("interval"), seconds: fc.integer({ min: 2, max: 1e6 }) }),
    fc.record({
      kind: fc.constant("cron"),
      expression: fc.constantFrom("*/5 1,2 * * MON", "@daily"),
      timeZone,
    }),
  );
  const endpoint = {
    host: fc.constantFrom("a.invalid", "b.invalid", "2001:db8::1", "/no/such folder"),
    port: fc.oneof(fc.constantFrom(5, 432, 5432), fc.integer({ min: 1, max: 65535 })),
  };
  const settings = fc.record({
    name: word,
    connection: fc.record({
      ...endpoint,
      otherHosts: fc.array(fc.record(endpoint), { maxLength: 2 }),
      database: word,
      user: word,
      password: fc.constant("hunter2"),
      sslMode: fc.constantFrom(...SSL_MODES),
      sslHostName: fc.constantFrom(null, "tls.invalid"),
      channelBinding: fc.constantFrom("prefer", "require"),
      connectTimeoutSeconds: fc.integer({ min: 1, max: 3600 }),
    }),
    schedule,
    timingSchedule: fc.option(schedule),
    recallSchedule: fc.option(schedule),
    integritySchedule: fc.option(schedule),
    readsStatements: fc.boolean(),
    viewersSeeQueryText: fc.boolean(),
    advisorSchedule: fc.option(schedule),
    advisorMaxBytes: fc.option(fc.integer({ min: 8192 })),
    databases: fc.record({ include: fc.array(word, { minLength: 1 }), exclude: fc.array(word) }),
    budget: fc.record({
      maxPagesPerRun: fc.option(fc.integer({ min: 1000 })),
      maxMbPerSecond: fc.option(fc.double({ min: 0.1, max: 1e6, noNaN: true })),
      allowedHours: hours,
      fullScanHours: hours,
    }),
    paused: fc.boolean(),
    checksDeadRows: fc.boolean(),
    tags: fc.array(fc.constantFrom("Prod", "none", "=1", "a;b", "[x]", "team a"), { maxLength: 3 }),
  });
  await fc.assert(
    fc.asyncProperty(settings, async (wanted) => {
      await leafwatch.sql("DELETE FROM servers");
      const original = await leafwatch.api.addServer(newServerInput.parse(wanted));
      const text = writeFleetCsv([original]);
      expect(text).not.toContain("hunter2");
      expect(parse(text)[1].filter((cell) => /^[=+\-@\t]/.test(cell))).toEqual([]);
      expect(await load(text)).toEqual(["unchanged"]);
      await leafwatch.api.removeServer(original.id);
      await load(text);
      expect(flatSettings(await named(original.name))).toEqual(flatSettings(original));
    }),
    { seed: 4, numRuns: IS_LONG ? 60 : 12 },
  );
});
