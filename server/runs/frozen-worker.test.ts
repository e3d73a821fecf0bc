import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { holdScanOf, openLeafwatch, PATIENTLY, smallDatabase } from "../../test/leafwatch.ts";
import { runInProcess } from "../../test/node-process.ts";
import { bloatedDatabase, GATED, heldInPhase, holding, indexesOf, maintain } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { SHARED_KEY, startWorkerProcess } from "../../test/worker-process.ts";
import { startOperator } from "../maintenance/operator.ts";
import { openMaintenanceSession } from "../maintenance/queries/session.ts";
import { connectionInput } from "../platform/connections/model.ts";
import { createPool } from "../platform/store/pool.ts";
import { startWorker } from "./worker.ts";

const LONG = { tags: ["long"] };

let server;
let otherServer;
beforeAll(async () => {
  [server, otherServer] = await Promise.all([startServer(), startServer()]);
});
afterAll(() => Promise.all([server?.stop(), otherServer?.stop()]));

async function open() {
  const store = await server.createDatabase();
  const leafwatch = await openLeafwatch(server, { databaseUrl: store.url, secretKey: SHARED_KEY });
  onTestFinished(leafwatch.close);
  const sessions = (condition) =>
    leafwatch.sql(`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND ${condition}`);
  return { store, leafwatch, sessions };
}

/** A client that holds a lock, and stops reading in the middle of an answer. No idle time-out applies to it. */
async function stallWhileReceiving({ leafwatch, sessions }) {
  const pool = createPool(leafwatch.databaseUrl);
  const client = await pool.connect();
  onTestFinished(() => {
    client.connection.stream.destroy();
    client.release(true);
    return pool.end();
  });
  await client.query("BEGIN; SELECT pg_advisory_xact_lock(1)");
  client.connection.stream.pause();
  client.query("SELECT repeat('x', 1000) FROM generate_series(1, 100000)").catch(() => {});
  await expect.poll(() => sessions("wait_event = 'ClientWrite'"), PATIENTLY).toHaveLength(1);
}

test("a worker that freezes under its cluster's lock holds up no stranger, is taken over, and wakes harmlessly", {
  tags: ["long"],
}, async () => {
  const opened = await open();
  const { store, leafwatch, sessions } = opened;
  const [own, sameNode, stranger] = await Promise.all(
    [server, server, otherServer].map((one) => smallDatabase(one, 1)),
  );
  const ids = [];
  for (const { connection } of [own, sameNode, stranger]) ids.push((await leafwatch.add(connection)).id);
  const [ownId, sameNodeId, strangerId] = ids;
  const frozen = await startWorkerProcess(leafwatch);
  await Promise.all(ids.map((id) => leafwatch.snapshot(id)));

  // The worker takes the cluster's lock, and then waits for this row.
  const row = await holding(
    store,
    `BEGIN; SELECT FROM leafwatch.servers WHERE id = ${ownId} FOR NO KEY UPDATE`,
  );
  const run = await leafwatch.api.requestSnapshot(ownId);
  await expect.poll(() => sessions("wait_event_type = 'Lock'"), PATIENTLY).toHaveLength(1);
  const [{ pid }] = await sessions("wait_event_type = 'Lock'");
  frozen.freeze();
  await row.end();
  await stallWhileReceiving(opened);

  const hold = await holdScanOf(own, "t1_k");
  onTestFinished(startWorker(leafwatch.context).stop);
  expect((await leafwatch.snapshot(strangerId)).status).toBe("succeeded");
  expect(await sessions(`pid = ${pid} AND state = 'idle in transaction'`)).toHaveLength(1);

  // Spares the test the wait for the heartbeat to grow old.
  await leafwatch.sql(`UPDATE workers SET held_until = now() - interval '1 min' WHERE id IN (SELECT locked_by FROM leafwatch_queue.jobs WHERE key = 'run:${run.id}');
    UPDATE leafwatch_queue._private_jobs SET locked_at = now() - interval '1 min' WHERE key = 'run:${run.id}'`);
  const [neighbour] = await Promise.all([
    leafwatch.snapshot(sameNodeId),
    leafwatch.sql("SELECT pg_advisory_xact_lock(1)"),
  ]);
  expect(neighbour.status).toBe("succeeded");

  await hold.reached();
  frozen.wake();
  expect((await frozen.stop()).code).toBe(0);
  expect(await leafwatch.sql("SELECT key FROM leafwatch_queue.jobs")).toEqual([{ key: `run:${run.id}` }]);
  await hold.release();
  expect(await leafwatch.ended(run.id)).toMatchObject({ status: "succeeded", measuredCount: 1 });
  expect(await leafwatch.sql("SELECT FROM measurements WHERE run_id = $1", [run.id])).toHaveLength(1);
  expect((await leafwatch.snapshot(ownId)).status).toBe("succeeded");
});

test(
  "a worker that freezes in a rebuild is cleaned up after, and leaves the next rebuild alone",
  LONG,
  async () => {
    const { leafwatch } = await open();
    const database = await bloatedDatabase(otherServer, GATED);
    const frozen = await startWorkerProcess(leafwatch);
    const site = await maintain(leafwatch, database.connection);
    const gate = await holding(database, "SELECT pg_advisory_lock(-1)");
    const first = await site.start("t_gated");
    await heldInPhase(database, "building index: scanning table");
    frozen.freeze();

    onTestFinished(startOperator(leafwatch.context).stop);
    expect(await site.ended(first)).toMatchObject({ status: "failed" });
    await site.cleaned(first);
    const second = await site.start("t_gated");
    const pid = await heldInPhase(database, "building index: scanning table");
    frozen.wake();
    expect((await frozen.stop()).code).toBe(0);
    expect(await heldInPhase(database, "building index: scanning table")).toBe(pid);
    await gate.end();
    expect(await site.ended(second)).toMatchObject({ status: "succeeded" });
    expect(await leafwatch.api.getOperation(first)).toMatchObject({
      status: "failed",
      cleanUp: { status: "done" },
    });
    expect(await indexesOf(database)).toMatchObject([{ isValid: true }, { isValid: true }]);
  },
);

test(
  "a watched server ends the idle maintenance session of a frozen worker, and no other",
  LONG,
  async () => {
    const database = await otherServer.createDatabase();
    const connection = connectionInput.parse(database.connection);
    const frozen = runInProcess(`
    const { openMaintenanceSession } = await load("server/maintenance/queries/session.ts");
    await (await openMaintenanceSession(${JSON.stringify(connection)})).occupy();
    console.log("occupied");`);
    onTestFinished(() => frozen.kill("SIGKILL"));
    const awake = await openMaintenanceSession(connection);
    onTestFinished(awake.close);
    await awake.endIfFrozen();
    await frozen.nextLine();
    const locks = () => database.query("SELECT FROM pg_locks WHERE locktype = 'advisory'");
    expect(await locks()).toHaveLength(1);
    frozen.child.kill("SIGSTOP");
    await expect.poll(locks, PATIENTLY).toHaveLength(0);
    await awake.occupy();
    expect(await locks()).toHaveLength(1);
  },
);

test("the only worker, woken after its time-outs have passed, does not blame the server", LONG, async () => {
  const { leafwatch } = await open();
  const database = await smallDatabase(otherServer, 1);
  const { id } = await leafwatch.add({ ...database.connection, connectTimeoutSeconds: 5 });
  const frozen = await startWorkerProcess(leafwatch);
  // A new session waits for this catalog, so the worker is caught while it connects.
  const catalog = await holding(database, "BEGIN; LOCK pg_db_role_setting");
  const run = await leafwatch.api.requestSnapshot(id);
  await expect
    .poll(async () => (await catalog.query("SELECT FROM pg_locks WHERE NOT granted")).rowCount, PATIENTLY)
    .toBeGreaterThan(0);
  frozen.freeze();
  await catalog.end();
  await sleep(17_000);
  frozen.wake();
  expect(await leafwatch.ended(run.id)).toMatchObject({ status: "succeeded" });
  expect(await leafwatch.sql("SELECT kind FROM alerts WHERE kind LIKE 'server-%'")).toEqual([]);
});
