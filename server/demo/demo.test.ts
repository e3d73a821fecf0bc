import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { openLeafwatch } from "../../test/leafwatch.ts";
import { runInProcess } from "../../test/node-process.ts";
import { startServer } from "../../test/postgres.ts";
import type { Connection } from "../platform/connections/model.ts";
import { keeperOf } from "../platform/feature.ts";
import { withClient } from "../platform/local-postgres/client.ts";
import { createScratchFolder } from "../platform/local-postgres/scratch-folder.ts";
import { deleteCluster, joinCluster } from "../platform/local-postgres/shared-cluster.ts";
import { startDemo } from "./demo.ts";
import { DemoKeeper } from "./keeper.ts";
import { runStep } from "./workload.ts";

const PATIENT = { timeout: 60_000, interval: 200 };

const rowsOf = async (connection: Connection, sql: string) =>
  (await withClient(connection, (client) => client.query(sql))).rows;

async function measure(connection: Connection) {
  const rows = await rowsOf(
    connection,
    `SELECT relname, avg_leaf_density AS density, leaf_fragmentation AS fragmentation,
            deleted_pages::int AS deleted, index_size::int AS bytes
     FROM pg_class c, pgstatindex(c.oid::regclass)
     WHERE relnamespace = 'public'::regnamespace AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
       AND relname NOT SIMILAR TO '(customers|gift_cards|shipments)%'`,
  );
  return Object.fromEntries(rows.map((row) => [row.relname, row]));
}

async function demoFolder() {
  const folder = await createScratchFolder();
  onTestFinished(folder.remove);
  return join(folder.path, "the demo");
}

async function superuserOf(dir: string, { database }: Connection) {
  const cluster = await joinCluster({ dir });
  await cluster.leave();
  return { ...cluster.connection, database };
}

test("a minute's steps decay each index but the control, and a second minute's go further", {
  tags: "long",
}, async () => {
  const dir = await demoFolder();
  const demo = await startDemo({ dir });
  demo.setPaused(true);
  onTestFinished(demo.stop);
  const superuser = await superuserOf(dir, demo.connection);
  async function after(steps: number) {
    await withClient(superuser, async (client) => {
      for (let step = 0; step < steps; step += 1) await runStep(client);
    });
    return measure(demo.connection);
  }

  const ginBloat = `SELECT 1 - rebuilt_bytes::float8 / index_size AS share FROM leafwatch_predict('audit_log_order_ids_idx')`;
  expect((await rowsOf(demo.connection, ginBloat))[0].share).toBeLessThan(0.05);
  const { search_cache_key_idx: bloated, ...fresh } = await after(0);
  expect(bloated.density).toBeLessThan(20);
  expect(bloated.bytes).toBeGreaterThan(1.5 * Math.max(...Object.values(fresh).map(({ bytes }) => bytes)));
  expect(
    await rowsOf(superuser, "SELECT indexrelid::regclass::text AS name FROM pg_index WHERE NOT indisvalid"),
  ).toEqual([{ name: "customers_email_key" }]);
  expect(
    await rowsOf(superuser, "SELECT FROM gift_cards GROUP BY code || '' HAVING count(*) > 1"),
  ).toHaveLength(3);
  expect(Object.keys(fresh)).toHaveLength(7);
  for (const index of Object.values(fresh)) {
    expect(index).toMatchObject({ density: expect.closeTo(90, 0), fragmentation: 0, deleted: 0 });
  }

  // A step and the pause after it take a little over a second.
  const first = await after(55);
  expect(first.sessions_pkey.density).toBeLessThan(75);
  expect(first.sessions_pkey.fragmentation).toBeGreaterThan(25);
  expect(first.audit_log_pkey.deleted).toBeGreaterThan(50);
  const second = await after(55);
  for (const name of ["jobs_pkey", "audit_log_resource_idx", "orders_updated_at_idx"]) {
    expect(first[name].density, name).toBeLessThan(85);
    expect(second[name].density, name).toBeLessThan(first[name].density - 4);
    expect(second[name].density, name).toBeGreaterThan(50);
  }
  expect((await rowsOf(demo.connection, ginBloat))[0].share).toBeGreaterThan(0.1);
  expect(second.products_pkey).toEqual(fresh.products_pkey);
  expect(await rowsOf(superuser, "SELECT FROM products WHERE in_stock <> 100 LIMIT 1")).toHaveLength(1);

  expect(
    await rowsOf(demo.connection, "SELECT * FROM leafwatch_pgstathashindex('sessions_customer_hash')"),
  ).toEqual(await rowsOf(demo.connection, "SELECT * FROM pgstathashindex('sessions_customer_hash')"));
  await expect(rowsOf(demo.connection, "DELETE FROM orders")).rejects.toMatchObject({ code: "42501" });
});

test("it resumes after a kill, pauses, outlasts a failing step, and can be deleted", {
  tags: "long",
}, async () => {
  const dir = await demoFolder();
  const killed = runInProcess(`
    const { startDemo } = await load("server/demo/demo.ts");
    console.log(JSON.stringify((await startDemo({ dir: ${JSON.stringify(dir)} })).connection));`);
  onTestFinished(() => killed.kill("SIGKILL"));
  const connection = JSON.parse(await killed.nextLine());
  const superuser = await superuserOf(dir, connection);
  // The lock waits for a step that is under way.
  const step = async () =>
    (await rowsOf(superuser, "SELECT step::int FROM workload_progress FOR UPDATE"))[0].step;
  await expect.poll(step, PATIENT).toBeGreaterThan(1);
  await killed.kill("SIGKILL");
  const reached = await step();
  await rowsOf(superuser, "DROP INDEX customers_email_key");

  const onError = vi.fn();
  const demo = await startDemo({ dir, onError });
  demo.setPaused(true);
  onTestFinished(demo.stop);
  expect(demo.connection).toEqual(connection);
  await sleep(2500);
  expect(await step()).toBe(reached);
  expect(await rowsOf(superuser, "SELECT FROM pg_index WHERE NOT indisvalid"), "stays mended").toEqual([]);

  await rowsOf(superuser, "ALTER TABLE products RENAME TO hidden");
  demo.setPaused(false);
  await expect.poll(() => onError.mock.calls[0]?.[0].code, PATIENT).toBe("42P01");
  await rowsOf(superuser, "ALTER TABLE hidden RENAME TO products");
  await expect.poll(step, PATIENT).toBeGreaterThan(reached);
  expect(onError).toHaveBeenCalledOnce();

  await expect(deleteCluster(dir)).rejects.toMatchObject({ code: "conflict" });
  await demo.stop();
  await expect(step()).rejects.toMatchObject({ code: "ENOENT" });
  await deleteCluster(dir);
  expect(existsSync(dir)).toBe(false);
});

test("a demo that is removed while it resumes stays removed, and can be started anew", {
  tags: "long",
}, async () => {
  const store = await startServer({ extension: false });
  onTestFinished(store.stop);
  const { api, context, dataDir, snapshot, close } = await openLeafwatch(store);
  onTestFinished(close);
  const keeper = keeperOf(context, DemoKeeper);
  onTestFinished(() => keeper.stop());
  const servers = async () => (await api.listServers({ limit: 10, offset: 0 })).items;
  await keeper.start();
  await keeper.stop();
  const [{ id }] = await servers();

  await keeper.resume();
  expect(await snapshot(id), "waits for the demo's PostgreSQL").toMatchObject({ error: null });
  await keeper.stop();

  await keeper.resume();
  expect(keeper.status).toMatchObject({ state: "starting", serverId: id });
  await api.removeServer(id);
  expect([await servers(), keeper.status.state, existsSync(join(dataDir, "demo"))]).toEqual([
    [],
    "off",
    false,
  ]);

  await keeper.start();
  expect(await servers()).toMatchObject([{ name: "Demo", isDemo: true }]);
});
