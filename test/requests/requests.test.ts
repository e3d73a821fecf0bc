import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FEATURES } from "../../server/features.ts";
import { describeApi } from "../../server/platform/http/openapi.ts";
import { freePort } from "../../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../../server/platform/local-postgres/scratch-folder.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { PATIENTLY } from "../leafwatch.ts";
import { bloatedDatabase, holding } from "../operations.ts";
import { startServer } from "../postgres.ts";
import { loginOf, Product } from "../product.ts";
import { startMailServer, startReceiver } from "../receivers.ts";
import { SEEDED, seedWorkload } from "../workload.ts";
import { confine, ODD_VALUES, seededRandom, spoil, validValue } from "./generate.ts";

/** These would start PostgreSQL clusters of their own, or look for the programs to do so. */
const LEFT_OUT = ["startDemo", "startLabRun", "resumeLabRun", "previewLabRun"];

const OPERATIONS = Object.entries(describeApi(FEATURES).paths)
  .flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      path,
      method: method.toUpperCase(),
    })),
  )
  .filter(({ operationId }) => !LEFT_OUT.includes(operationId));

const PAGES = readdirSync(join(PACKAGE_ROOT, "app"), { recursive: true })
  .filter((file) => file.endsWith("page.tsx"))
  .map((file) => join("/", dirname(file)));
const PAGE_PARAMETERS =
  "server index channel page step ids ticked search database from to range kind next error a b person action zone".split(
    " ",
  );

let store;
let watched;
let folder;
let receiver;
let mailServer;
let product;
let connection;
let own;
let known;

beforeAll(async () => {
  [store, watched, folder, receiver, mailServer] = await Promise.all([
    ...[startServer(), startServer(), createScratchFolder()],
    ...[startReceiver(), startMailServer()],
  ]);
  product = new Product(join(folder.path, "data"), await freePort(), { LEAFWATCH_DATABASE_URL: store.url });
  [{ connection }] = await Promise.all([
    bloatedDatabase(watched, "CREATE INDEX t_again ON t (k)"),
    product.start(),
  ]);
  // Leaves failed deliveries, for the routes that retry and discard them.
  receiver.answer = (response) => response.writeHead(410).end();
  const endpointOf = ({ host, port }) => ({ host, port });
  own = { postgres: endpointOf(connection), smtp: endpointOf(mailServer.smtp), url: receiver.url };
  known = {
    ...{ database: [connection.database], user: [connection.user], password: [connection.password] },
    ...{ url: ["hook"], signingSecret: ["a secret of some length"], tls: ["none"], sslMode: ["prefer"] },
    ...{ serverId: [1], indexId: [1, 2], sslCertificate: [null], sslKey: [null], channelBinding: ["prefer"] },
  };
  await product.call("POST", "/users", { ...loginOf("admin"), role: "admin" });
  await product.call("POST", "/session", loginOf("admin"));
  await product.call("POST", "/alert-channels", { kind: "slack", name: "First", url: receiver.url });
  const { id } = await product.addServer("First", connection, { paused: true });
  await product.snapshot(id);
  await seedWorkload(store.query);
  await product.call("PUT", `/servers/${id}/maintenance`, { enabled: true });
  await product.call("POST", "/indexes/1/operations", { kind: "vacuum" });
});
afterAll(async () => {
  await product?.stop();
  receiver?.stop();
  await Promise.all([store?.stop(), watched?.stop(), mailServer?.stop(), folder?.remove()]);
});

async function send(method, path, body = undefined, cookie = product.cookie) {
  const headers = { "content-type": "application/json", cookie };
  const response = await fetch(product.url + path, { method, headers, body, redirect: "manual" });
  return { status: response.status, text: await response.text() };
}

/** Of the things that a route or a page is about, such as the servers. */
async function idsFor(path) {
  const subject = /([\w-]+)\/[{[]id/.exec(path)[1];
  if (SEEDED.includes(subject)) return [1];
  const list = { channels: "alert-channels", lab: "lab-runs" }[subject] ?? subject;
  const { items } = await product.call("GET", `/${list}?limit=500${list === "findings" ? "&state=all" : ""}`);
  return items.map(({ id, tableId }) => id ?? tableId).sort((a, b) => a - b);
}

async function pathFor(random, { path, method }) {
  if (!path.includes("{id}")) return path;
  // The admin who sends the requests stays, and so does the server that has the findings.
  const keepsFirst = path.includes("/users/") || (method === "DELETE" && path.includes("/servers/"));
  const ids = (await idsFor(path)).filter((id) => !(keepsFirst && id === 1));
  const odd = ["0", "-1", "1.5", "%ff", "%00", "%", 2 ** 31 - 1, 2 ** 31, 2 ** 53 - 1, "9".repeat(30)];
  return path.replace("{id}", random.pick(ids.length > 0 && random.chance(0.9) ? ids : odd));
}

function queryOf(values) {
  const given = Object.entries(values ?? {}).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** Earlier requests leave maintenance off or paused, and the database unwatched, nearly all the time. */
async function allowMaintenance() {
  await product.call("PUT", "/maintenance-pause", { paused: false });
  await product.call("PUT", "/servers/1/maintenance", { enabled: true });
  await product.call("PATCH", "/servers/1", { connection, databases: {} });
  await product.snapshot(1);
}

async function tryOperation(random, operation) {
  const { method, parameters, requestBody, operationId } = operation;
  const build = (schema) => {
    const value = validValue(random, schema, known);
    return random.chance(0.35) ? spoil(random, value) : value;
  };
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  const query = build({
    type: "object",
    properties: Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])),
    required: inQuery.filter(({ required }) => required).map(({ name }) => name),
  });
  const path = (await pathFor(random, operation)) + queryOf(query);
  const body =
    requestBody && JSON.stringify(confine(build(requestBody.content["application/json"].schema), own));
  const answer = await send(method, path, body, operationId === "signOut" ? "" : product.cookie);
  return { ...answer, request: `${method} ${path} ${body?.slice(0, 2000) ?? ""}` };
}

/** Loads each page and each route that reads, for up to `most` things of each kind, and gives those that failed. */
async function unreadable(most) {
  const reads = OPERATIONS.filter(
    ({ method, path }) => method === "GET" && !/export|oidc|changes/.test(path),
  );
  const failed = [];
  const script = `/findings/script?ids=${await idsFor("/findings/{id}")}`;
  const paths = reads.map(({ path }) => path.replace("/findings/script", script));
  for (const pattern of [...PAGES, ...paths, "/findings?state=all"]) {
    for (const id of /[{[]id/.test(pattern) ? (await idsFor(pattern)).slice(0, most) : [0]) {
      const path = pattern.replace(/[{[]id./, id);
      const { status } = await send("GET", path);
      if (status >= 400) failed.push(`${status} ${path}`);
    }
  }
  return failed;
}

async function play(seed, rounds) {
  const random = seededRandom(seed);
  const failures = [];
  const accepted = new Set();
  const withBodies = OPERATIONS.filter(({ requestBody, path }) => requestBody && !/session|users/.test(path));
  const rebuild = OPERATIONS.find(({ operationId }) => operationId === "requestOperation");
  for (let round = 0; round < rounds; round += 1) {
    await allowMaintenance();
    // What can be stored gets more tries, except where each costs a password hash.
    for (const operation of [
      ...Array(4).fill(rebuild),
      ...withBodies,
      ...OPERATIONS,
      ...withBodies,
      ...withBodies,
    ]) {
      const { status, text, request } = await tryOperation(random, operation);
      if (status === 500) failures.push(`${request} -> ${text.slice(0, 200)}`);
      if (status < 300) accepted.add(operation);
    }
    for (const page of PAGES.filter(() => random.chance(1 / 3))) {
      const odd = PAGE_PARAMETERS.filter(() => random.chance(0.3)).map((name) => [
        name,
        random.pick(ODD_VALUES),
      ]);
      const path = page.replace("[id]", "1") + queryOf(Object.fromEntries(odd));
      if ((await send("GET", path)).status >= 500) failures.push(path);
    }
  }
  failures.push(...(await unreadable(rounds)));
  const errors = product.log.split("\n").filter((line) => line.includes('"level":"error"'));
  expect({ failures, errors }).toEqual({ failures: [], errors: [] });
  // Requests that are all refused would prove nothing.
  expect(accepted.has(rebuild), "an operation was queued").toBe(true);
  expect(withBodies.filter((one) => accepted.has(one)).length).toBeGreaterThan(withBodies.length / 2);
}

test.each(["%ff", "%", "%c0%80", "%ed%a0%80", "%25ff", "%00"])(
  "a path with %j is not found",
  async (part) => {
    for (const start of ["/api/v1/indexes/", "/api/v1/", "/indexes/", "/", "/_next/static/"]) {
      const { status, text } = await send("GET", start + part);
      expect(status, start).toBe(404);
      if (start.startsWith("/api")) expect(JSON.parse(text).error.code).toBe("not-found");
    }
  },
);

test.each([
  ["nested arrays", "[".repeat(400_000) + "]".repeat(400_000), 413, "2,000 values"],
  ["a long list", JSON.stringify({ tags: Array(400_000).fill(0) }), 413, "2,000 values"],
  ["brackets in a text", JSON.stringify({ name: '"[,'.repeat(3000) }), 400, "at most 100 characters"],
  ["Latin-1", Buffer.from('{"name":"café"}', "latin1"), 400, "UTF-8"],
  ["half a surrogate pair", '{"tags":["\\ud83c"]}', 400, "half of a character"],
])("a body with %s is refused with its cause", async (_, body, status, cause) => {
  expect(await send("PATCH", "/api/v1/servers/1", body)).toEqual({
    status,
    text: expect.stringContaining(cause),
  });
});

test.each([
  ["PATCH", "/findings/1", { state: "snoozed" }, "until", "snoozedUntil"],
  ["POST", "/alert-silences", { serverId: 1 }, "until", "until"],
])(
  "%s %s takes the last time that can be read back, and no later one",
  async (method, path, rest, field, shown) => {
    const call = (time) => product.call(method, path, { ...rest, [field]: time });
    await expect(call("9999-12-31T23:59:59-05:00")).rejects.toThrow(/400.*before the year 10000/);
    expect((await call("9999-12-31T23:59:59.999Z"))[shown]).toBe("9999-12-31T23:59:59.999Z");
  },
);

test("an offset that PostgreSQL would refuse is understood", async () => {
  const count = async (from) => (await product.call("GET", `/indexes/1/history${queryOf({ from })}`)).total;
  const now = new Date().toISOString();
  expect(await count(now.replace("Z", "+23:59"))).toBeGreaterThan(0);
  expect(await count(now.replace("Z", "-23:59"))).toBe(0);
});

test("an export's query ends when its client disconnects", async () => {
  await holding(store, "BEGIN; LOCK leafwatch.audit_entries");
  const blocked = () =>
    store.query(
      "SELECT FROM pg_stat_activity WHERE wait_event = 'relation' AND query ~ '^SELECT.*audit_entries'",
    );
  const client = new AbortController();
  const options = { headers: { cookie: product.cookie }, signal: client.signal };
  const answer = fetch(`${product.url}/api/v1/audit/export`, options);
  await expect.poll(blocked, PATIENTLY).toHaveLength(1);
  client.abort();
  await expect(answer).rejects.toThrow("aborted");
  await expect.poll(blocked, PATIENTLY).toHaveLength(0);
});

test("no valid or nearly valid request gets a 500, and every page loads afterwards", () => play(1, 1));

test.for([2, 3])("the same at length, with seed %i", { tags: ["long"] }, (seed) => play(seed, 10));
