import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ENDPOINTS } from "../server/features.ts";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { runCommand } from "./command.ts";
import { send } from "./http.ts";
import { PATIENTLY } from "./leafwatch.ts";
import { holding } from "./operations.ts";
import { startServer } from "./postgres.ts";
import { Product } from "./product.ts";

let server;
let folder;
let product;
let store;

beforeAll(async () => {
  [server, folder] = await Promise.all([startServer({ pgvector: true }), createScratchFolder()]);
  store = await server.createDatabase();
  const watched = await server.createDatabase();
  await watched.query(`CREATE TABLE t AS SELECT generate_series(1, 100000) AS id;
    CREATE INDEX ON t (id); CREATE INDEX ON t (id);
    CREATE EXTENSION vector; CREATE TABLE vectors (v vector(3)); CREATE INDEX ON vectors USING hnsw (v vector_l2_ops)`);
  product = new Product(join(folder.path, "data"), await freePort(), { LEAFWATCH_DATABASE_URL: store.url });
  await product.start();
  await product.addTeam();
  const databases = { include: [watched.connection.database] };
  await product.snapshot((await product.addServer("Orders", watched.connection, { databases })).id);
  const smtp = { host: "127.0.0.1", port: await freePort(), from: "lw@example.com", to: ["a@example.com"] };
  await writeFile(join(folder.path, "fleet.csv"), "name,tags\nOrders,imported");
  await product.call("POST", "/alert-channels", { kind: "email", name: "Mail", enabled: false, smtp });
});

afterAll(async () => {
  await product?.stop();
  await server?.stop();
  await folder?.remove();
});

/** For each thing that can be edited: the list that has its id, and the body of its nth save. */
const SAVES = {
  "/servers/{id}": ["/servers", (n) => ({ tags: [`t${n}`] })],
  "/servers/{id}/maintenance": ["/servers", (n) => ({ limits: { maxWaitSeconds: n } })],
  "/servers/{id}/thresholds": ["/servers", (n) => ({ unusedDays: n })],
  "/indexes/{id}/thresholds": ["/indexes", (n) => ({ unusedDays: n })],
  "/indexes/{id}/search-settings": ["/indexes?search=vectors", (n) => ({ applicationSetting: n })],
  "/findings/{id}": ["/findings", (n) => ({ state: "dismissed", note: `n${n}` })],
  "/users/{id}": ["/users", (n) => ({ name: `n${n}` })],
  "/alert-channels/{id}": [
    "/alert-channels",
    (n, { kind, smtp }) => ({ kind, name: `n${n}`, enabled: false, smtp }),
  ],
  "/alert-settings": [null, (n) => ({ forecastDays: n })],
  "/retention": [null, (n) => ({ rawDays: 100 + n, rollUpDays: 3000 })],
  "/maintenance-pause": [null, () => ({ paused: true })],
};

/** These have in their body what the caller last saw: the old password, or each finding's version. */
const CHECKED_BY_BODY = ["/api/v1/session/password", "/api/v1/findings"];

const edits = Object.values(ENDPOINTS).filter(
  ({ method, path }) => ["PUT", "PATCH"].includes(method) && !CHECKED_BY_BODY.includes(path),
);

test.each(edits)(
  "$method $path: of saves over one version, exactly one succeeds",
  async ({ method, path }) => {
    const [list, bodyOf] = SAVES[path.replace("/api/v1", "")];
    const item = list && (await product.call("GET", list)).items[0];
    const url = product.url + path.replace("{id}", item?.id);
    const headers = { cookie: product.cookie };
    const version = async () => (await send(url, { headers })).headers.etag;
    const save = async (n, more) =>
      (await send(url, { method, headers: { ...headers, ...more }, body: bodyOf(n, item) })).status;

    const first = await version();
    expect(await version()).toBe(first);
    const statuses = await Promise.all([2, 3, 4, 5].map((n) => save(n, { "if-match": first })));
    expect(statuses.sort()).toEqual([200, 412, 412, 412]);

    expect(await save(6, { "if-match": `W/${await version()}` })).toBe(200);
    expect(await save(8, {}), "without the header").toBe(200);
  },
);

test.each([
  ["/users/2", () => ["users", "change", "operator@example.com", "--disable"], { isDisabled: false }],
  ["/servers/1", () => ["servers", "import", join(folder.path, "fleet.csv")], { tags: ["saved"] }],
])("a save of %s does not undo a command that is about to commit", async (path, args, body) => {
  const url = `${product.url}/api/v1${path}`;
  const { cookie } = product;
  const { etag } = (await send(url, { headers: { cookie } })).headers;
  const waiting = () =>
    store.query(
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    );

  // A command writes its audit entry after its change.
  const holder = await holding(store, "BEGIN; LOCK leafwatch.audit_entries IN SHARE MODE");
  const env = { LEAFWATCH_DATABASE_URL: store.url, LEAFWATCH_DATA_DIR: join(folder.path, "data") };
  const command = runCommand(args(), env);
  await expect.poll(waiting, PATIENTLY).toHaveLength(1);
  const save = send(url, { method: "PATCH", headers: { cookie, "if-match": etag }, body });
  await expect.poll(async () => (await waiting()).length, PATIENTLY).toBeGreaterThan(1);
  await holder.end();
  expect([(await command).code, (await save).status]).toEqual([0, 412]);
});
