import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runCommand, startCommand } from "../../test/command.ts";
import { holdScanOf, openLeafwatch, PATIENTLY, smallDatabase } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { freePort } from "../platform/local-postgres/scratch-cluster.ts";
import { isActive } from "../runs/model.ts";

const secretKey = "a key that all workers share";
let server;
let leafwatch;
let env;

beforeAll(async () => {
  server = await startServer({ settings: { max_connections: "200", autovacuum: "off" } });
  leafwatch = await openLeafwatch(server, { secretKey });
  const dataDir = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  env = {
    LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
    LEAFWATCH_SECRET_KEY: secretKey,
    LEAFWATCH_DATA_DIR: dataDir,
  };
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
  await rm(env.LEAFWATCH_DATA_DIR, { recursive: true });
});

test("three workers share 50 servers, some down and some hanging, and a kill loses and doubles nothing", {
  tags: "long",
}, async ({ onTestFinished }) => {
  const [quick, slow] = [await smallDatabase(server), await smallDatabase(server)];
  await holdScanOf(slow, "t2_k");
  const held = () =>
    server.query(
      "SELECT pid FROM pg_stat_activity WHERE application_name = 'leafwatch' AND wait_event = 'PgSleep'",
    );
  /** A database that is added twice is scanned once, so each server gets a copy of its own. */
  async function copyOf(connection, database) {
    await server.query(`CREATE DATABASE ${database} TEMPLATE ${connection.database} STRATEGY file_copy`);
    return { ...connection, database };
  }
  const silent = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => void silent.close());
  const kinds = {
    hanging: [10, { ...quick.connection, port: silent.address().port, connectTimeoutSeconds: 10 }],
    down: [10, { ...quick.connection, port: await freePort() }],
    slow: [10, slow.connection],
    quick: [20, quick.connection],
  };
  const ids = {};
  for (const [kind, [count, connection]] of Object.entries(kinds)) {
    ids[kind] = [];
    for (let n = 0; n < count; n += 1) {
      const own =
        connection.port === server.connection.port ? await copyOf(connection, `${kind}_${n}`) : connection;
      ids[kind].push((await leafwatch.add(own)).id);
    }
  }
  const request = (serverIds) => Promise.all(serverIds.map((id) => leafwatch.api.requestSnapshot(id)));
  const runsOf = async (kind) =>
    (await leafwatch.api.listRuns({ limit: 500, offset: 0 })).items.filter(({ serverId }) =>
      ids[kind].includes(serverId),
    );
  async function startWorkerProcess() {
    const worker = startCommand(["worker"], env);
    onTestFinished(async () => {
      worker.child.kill();
      await worker.exited;
    });
    await expect.poll(() => worker.output.stdout, PATIENTLY).toContain("ready");
    return worker;
  }

  // The first worker is alone at the start, so it is certain to hold runs when it dies.
  const doomed = await startWorkerProcess();
  await request([...ids.hanging.slice(0, 5), ...ids.slow.slice(0, 5)]);
  await expect.poll(held, PATIENTLY).toHaveLength(5);
  const orphans = await held();
  await Promise.all([startWorkerProcess(), startWorkerProcess()]);
  await request([...ids.hanging.slice(5), ...ids.slow.slice(5), ...ids.down, ...ids.quick]);
  // The slow ones are held until further notice, and delay nobody.
  await expect.poll(async () => (await runsOf("quick")).filter(isActive), PATIENTLY).toEqual([]);
  await expect.poll(held, PATIENTLY).toHaveLength(10);

  doomed.child.kill("SIGKILL");
  await doomed.exited;
  for (const n of ids.slow.keys()) {
    const client = await server.connect({ database: `slow_${n}` });
    await client.query("DELETE FROM held").finally(() => client.end());
  }
  await expect
    .poll(async () => (await leafwatch.sql("SELECT FROM runs WHERE finished_at IS NULL")).length, {
      timeout: 120_000,
      interval: 250,
    })
    .toBe(0);

  for (const kind of ["quick", "slow"]) {
    expect(await runsOf(kind)).toMatchObject(
      ids[kind].map(() => ({ status: "succeeded", totalCount: 3, measuredCount: 3 })),
    );
  }
  expect(await runsOf("down")).toMatchObject(
    ids.down.map(() => ({ status: "failed", error: expect.stringContaining("Nothing is listening") })),
  );
  expect(await runsOf("hanging")).toMatchObject(
    ids.hanging.map(() => ({ status: "failed", error: expect.stringContaining("No answer") })),
  );
  expect(
    await leafwatch.sql(
      "SELECT count(*)::int AS stored, count(DISTINCT index_id)::int AS indexes FROM measurements",
    ),
  ).toEqual([{ stored: 90, indexes: 90 }]);
  const [{ takenOver }] = await leafwatch.sql(
    `SELECT count(*)::int AS "takenOver" FROM runs WHERE attempt > 1 AND status = 'succeeded'`,
  );
  expect(takenOver).toBeGreaterThanOrEqual(orphans.length);
});

test("a worker with another key refuses to start, and says which to use", async () => {
  await leafwatch.add(server.connection);
  expect(
    await runCommand(["worker"], { ...env, LEAFWATCH_SECRET_KEY: "another key, long enough" }),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Set LEAFWATCH_SECRET_KEY to that key"),
  });
});
