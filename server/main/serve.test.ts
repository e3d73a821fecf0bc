import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { runCommand, startCommand } from "../../test/command.ts";
import { holdScanOf, PATIENTLY, smallDatabase } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { deleteCluster } from "../platform/local-postgres/shared-cluster.ts";

// The real command and its private cluster. The tests share one data folder, and run in order.

let server;
let env;
let app;

async function serve(settings = env) {
  const command = startCommand(["serve"], settings);
  const said = () =>
    command.child.exitCode === null ? command.output.stdout : `ready at nowhere: ${command.output.stderr}`;
  await vi.waitFor(() => expect(said()).toContain("ready at"), { ...PATIENTLY, timeout: 110_000 });
  expect(said()).toMatch(/^Leafwatch is ready at http:\/\/127\.0\.0\.1:\d+\n$/);
  const url = said().trim().split(" ").at(-1);
  async function call(method, path, body) {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1/${path}`, {
      method,
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  }
  return { ...command, url, call, get: async (path) => (await call("GET", path)).body };
}

async function storeIsRunning() {
  const dir = join(env.LEAFWATCH_DATA_DIR, "store");
  return (await readdir(dir)).some((name) => existsSync(join(dir, name, "postmaster.pid")));
}

beforeAll(async () => {
  server = await startServer();
  env = { LEAFWATCH_DATA_DIR: await mkdtemp(join(tmpdir(), "leafwatch-test-")), LEAFWATCH_PORT: "0" };
  app = await serve();
});
afterAll(async () => {
  app?.child.kill();
  await app?.exited;
  await server?.stop();
  await deleteCluster(join(env.LEAFWATCH_DATA_DIR, "store"));
  await rm(env.LEAFWATCH_DATA_DIR, { recursive: true });
});

test("pages and routes refuse a foreign Host or Origin", async () => {
  const status = (path, headers) =>
    new Promise((resolve, reject) =>
      request(app.url + path, { headers }, (response) => resolve(response.resume().statusCode))
        .on("error", reject)
        .end(),
    );
  for (const path of ["/", "/api/v1/servers"]) {
    expect(await status(path, { origin: app.url })).toBe(200);
    expect(await status(path, { host: "example.com" })).toBe(403);
    expect(await status(path, { origin: "http://example.com" })).toBe(403);
  }
});

test.each([
  ["POST", "servers", '{"password": hunter2', 400, "not valid JSON"],
  [
    "POST",
    "servers",
    { name: "x", connection: { host: "h", database: "d", user: "u", port: 0 } },
    400,
    "connection.port",
  ],
  ["POST", "servers", { name: "a\0b" }, 400, "NUL"],
  ["POST", "servers", { name: "x".repeat(2 ** 20) }, 413, "1 MB"],
  ["GET", "indexes?sort=nope", undefined, 400, "sort"],
  ["GET", "indexes/1/history?from=yesterday", undefined, 400, "Give a time"],
  ["GET", "servers/99999999999", undefined, 404, "not an id"],
  ["POST", "servers/77/snapshots", undefined, 404, "no server 77"],
  ["GET", "nothing", undefined, 404, "no such route"],
])("%s %s is refused in the one error shape (%#)", async (method, path, body, status, cause) => {
  const answer = await app.call(method, path, body);
  expect(answer).toMatchObject({
    status,
    body: { error: { message: expect.stringContaining(cause), fields: {} } },
  });
  expect(JSON.stringify(answer)).not.toContain("hunter2");
});

test("a second start on the same port says so", async () => {
  const second = await runCommand(["serve"], { ...env, LEAFWATCH_PORT: new URL(app.url).port });
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("LEAFWATCH_PORT") });
});

test("after kill -9 in mid-snapshot, the next start finishes the run with nothing lost or doubled", async () => {
  const database = await smallDatabase(server);
  const hold = await holdScanOf(database, "t2_k");
  const { body: added } = await app.call("POST", "servers", {
    name: "Orders",
    connection: database.connection,
  });
  await hold.reached();
  app.child.kill("SIGKILL");
  await app.exited;
  await hold.release();

  app = await serve();
  await expect
    .poll(async () => (await app.get(`servers/${added.id}`)).lastRun, PATIENTLY)
    .toMatchObject({ id: 1, status: "succeeded", measuredCount: 3 });
  const { items } = await app.get("indexes");
  expect(
    await Promise.all(items.map(async ({ id }) => (await app.get(`indexes/${id}/history`)).total)),
  ).toEqual([1, 1, 1]);
});

test("`snapshot` joins the running store and leaves it running", async () => {
  expect(await runCommand(["snapshot", "Orders", "--force"], env)).toMatchObject({
    code: 0,
    stdout: "Orders: succeeded, 3 indexes measured, 0 skipped\n",
  });
  expect(await storeIsRunning()).toBe(true);
  expect((await app.get("indexes/1/history")).total).toBe(2);
});

test("Ctrl-C, arriving twice, finishes a request under way, and stops the cluster adopted after the kill", async () => {
  const headers = { "content-type": "application/json", expect: "100-continue" };
  const slow = request(`${app.url}/api/v1/servers`, { method: "POST", headers });
  const answered = once(slow, "response");
  await once(slow, "continue");
  app.child.kill("SIGINT");
  await expect
    .poll(async () => (await app.get("servers")).error?.message, PATIENTLY)
    .toBe("Leafwatch is stopping.");
  app.child.kill("SIGINT");
  slow.end("{}");
  expect((await answered)[0].resume().statusCode).toBe(400);
  const { code, stderr } = await app.exited;
  expect(code).toBe(0);
  expect(
    stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).msg),
  ).toEqual(expect.arrayContaining(["A run ended.", "Stopping"]));
  expect(stderr).not.toMatch(/error/i);
  expect(await storeIsRunning()).toBe(false);
});

test("`snapshot` alone starts the store for its own duration, and exits 1 on a failure", {
  tags: "long",
}, async () => {
  expect(await runCommand(["snapshot"], env)).toMatchObject({
    code: 0,
    stdout: "Orders: succeeded, 0 indexes measured, 0 skipped, 3 unchanged\n",
  });
  expect(await runCommand(["snapshot", "Ordres"], env)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Choose from "Orders"'),
  });
  await server.shutDown();
  expect(await runCommand(["snapshot", "1"], env)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Nothing is listening"),
  });
  expect(await storeIsRunning()).toBe(false);
});

test("with LEAFWATCH_DATABASE_URL it starts no cluster, and outlives a restart of that store", {
  tags: "long",
}, async () => {
  await server.restart();
  const [store, database] = [await server.createDatabase(), await smallDatabase(server, 1)];
  app = await serve({ ...env, LEAFWATCH_DATABASE_URL: store.url });
  await app.call("POST", "servers", {
    name: "Orders",
    connection: database.connection,
    schedule: { kind: "interval", seconds: 2 },
  });
  const stored = async () => (await store.query("SELECT FROM leafwatch.measurements")).length;
  await expect.poll(stored, PATIENTLY).toBeGreaterThan(0);
  expect(await storeIsRunning()).toBe(false);

  await server.shutDown();
  expect((await app.call("GET", "servers")).status).toBe(503);
  await server.restart();
  const before = await stored();
  await expect.poll(stored, PATIENTLY).toBeGreaterThan(before + 1);
});

test("a stop in mid-snapshot hands the run back, and both threads count as one process of the store", {
  tags: "long",
}, async () => {
  const database = await smallDatabase(server);
  const store = await server.createDatabase();
  const own = await serve({ ...env, LEAFWATCH_DATABASE_URL: store.url });
  onTestFinished(() => own.child.kill());
  const hold = await holdScanOf(database, "t2_k");
  await own.call("POST", "servers", {
    name: "Held",
    connection: database.connection,
    databases: { include: [database.connection.database] },
  });
  await hold.reached();
  expect(
    await store.query(`SELECT DISTINCT split_part(application_name, ' +', 1) FROM pg_stat_activity
      WHERE datname = current_database() AND application_name LIKE 'leafwatch store %'`),
  ).toHaveLength(1);
  own.child.kill("SIGTERM");
  expect(await own.exited).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("A run was handed back."),
  });
  expect(await store.query("SELECT status::text FROM leafwatch.runs")).toEqual([{ status: "queued" }]);
  await hold.release();
});
