import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ENDPOINTS } from "../server/api/endpoints/all.ts";
import { freePort } from "../server/cluster/scratch-cluster.ts";
import { createScratchFolder } from "../server/cluster/scratch-folder.ts";
import { send } from "./http.ts";
import { startServer } from "./postgres.ts";
import { Product } from "./product.ts";

let server;
let folder;
let product;

beforeAll(async () => {
  [server, folder] = await Promise.all([startServer(), createScratchFolder()]);
  const [store, watched] = [await server.createDatabase(), await server.createDatabase()];
  await watched.query(`CREATE TABLE t AS SELECT generate_series(1, 100000) AS id;
    CREATE INDEX ON t (id); CREATE INDEX ON t (id)`);
  product = new Product(join(folder.path, "data"), await freePort(), { LEAFWATCH_DATABASE_URL: store.url });
  await product.start();
  await product.addTeam();
  const databases = { include: [watched.connection.database] };
  await product.snapshot((await product.addServer("Orders", watched.connection, { databases })).id);
  const smtp = { host: "127.0.0.1", port: await freePort(), from: "lw@example.com", to: ["a@example.com"] };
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

const edits = Object.values(ENDPOINTS).filter(
  ({ method, path }) => ["PUT", "PATCH"].includes(method) && path !== "/api/v1/session/password",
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
