import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startOperator } from "../server/maintenance/operator.ts";
import { commandOf } from "../server/platform/local-postgres/processes.ts";
import { startWorker } from "../server/runs/worker.ts";
import { startCommand } from "./command.ts";
import { openLeafwatch, PATIENTLY } from "./leafwatch.ts";
import { bloatedDatabase, GATED, heldInPhase, holding, indexesOf, maintain } from "./operations.ts";
import { startServer } from "./postgres.ts";

const NAME = `${"ü".repeat(10)}${"x".repeat(43)}`;
const SECRET_KEY = "a key that the test and its worker share";
const BUILDING = "building index: scanning table";
const BEFORE_DEAD = "waiting for readers before marking dead";

const writer = (database) => holding(database, "BEGIN; LOCK t IN ROW EXCLUSIVE MODE");
const reader = (database) => holding(database, "BEGIN; LOCK t IN ACCESS SHARE MODE");
const gate = (database) => holding(database, "SELECT pg_advisory_lock(-1)");

/** Each puts a blocker in place before the start. Some must let the rebuild reach it, and then hand over to another. */
export const PHASES = {
  "waiting for writers before build": { first: writer },
  [BUILDING]: { first: gate },
  "waiting for writers before validation": { first: gate, reaching: BUILDING, second: writer },
  "index validation: scanning table": {
    first: gate,
    reaching: BUILDING,
    second: (database) => holding(database, "SELECT pg_advisory_lock(-2); INSERT INTO t VALUES (-2, 0)"),
  },
  "waiting for old snapshots": {
    first: (database) => holding(database, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"),
  },
  [BEFORE_DEAD]: { first: reader, isSwapped: true },
  "waiting for readers before dropping": {
    first: reader,
    reaching: BEFORE_DEAD,
    second: reader,
    isSwapped: true,
  },
};

export const WAYS = {
  cancel: "cancelled",
  "killed backend": "failed",
  "killed worker": "failed",
  "server restart": "failed",
};

/** A real leftover of somebody else's rebuild of the same index. */
async function leaveStranger(database) {
  const blocker = await writer(database);
  const stranger = await holding(database, "SET lock_timeout = 50");
  await expect(stranger.query(`REINDEX INDEX CONCURRENTLY "${NAME}"`)).rejects.toThrow("lock timeout");
  await Promise.all([blocker.end(), stranger.end()]);
}

/** The blocker must outlast the rebuild. If the shutdown ended it first, a small rebuild could still finish. */
async function restartUnder(server, blockerPid, rebuildPid) {
  process.kill(blockerPid, "SIGSTOP");
  const rebuildGone = expect.poll(() => commandOf(rebuildPid), PATIENTLY).toBe("");
  await Promise.all([server.restart(), rebuildGone.finally(() => process.kill(blockerPid, "SIGCONT"))]);
}

export function useInterruptions() {
  let store;
  let server;
  let leafwatch;
  let worker;
  beforeAll(async () => {
    [store, server] = await Promise.all([startServer(), startServer()]);
    leafwatch = await openLeafwatch(store, { secretKey: SECRET_KEY });
    worker = startWorker(leafwatch.context);
  });
  afterAll(async () => {
    await worker?.stop();
    await leafwatch?.close();
    await Promise.all([store?.stop(), server?.stop()]);
  });

  function startOwnOperator() {
    onTestFinished(startOperator(leafwatch.context).stop);
  }

  function startDoomedWorker() {
    const doomed = startCommand(["worker"], {
      LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
      LEAFWATCH_SECRET_KEY: SECRET_KEY,
    });
    onTestFinished(() => void doomed.child.kill("SIGKILL"));
    return doomed;
  }

  return async function interrupt(phase, way) {
    const database = await bloatedDatabase(
      server,
      GATED,
      `DROP INDEX t_k; ALTER INDEX t_gated RENAME TO "${NAME}"`,
    );
    await leaveStranger(database);
    const before = await indexesOf(database);
    const [stranger, original] = [false, true].map((valid) =>
      before.find(({ isValid }) => isValid === valid),
    );
    expect([Buffer.byteLength(original.name), Buffer.byteLength(stranger.name)]).toEqual([63, 63]);
    expect(stranger.name).toMatch(/_ccnew$/);
    const site = await maintain(leafwatch, database.connection);
    onTestFinished(() => leafwatch.api.removeServer(site.serverId));

    const { first, reaching, second, isSwapped = false } = PHASES[phase];
    const doomed = way === "killed worker" ? startDoomedWorker() : startOwnOperator();
    let blocker = await first(database);
    const id = await site.start(NAME);
    if (second) {
      await heldInPhase(database, reaching);
      const next = await second(database);
      await blocker.end();
      blocker = next;
    }
    const pid = await heldInPhase(database, phase);
    expect(await indexesOf(database)).toHaveLength(3);

    if (way === "cancel") await leafwatch.api.cancelOperation(id);
    if (way === "killed backend") await database.query("SELECT pg_terminate_backend($1)", [pid]);
    if (way === "server restart") await restartUnder(server, blocker.pid, pid);
    if (doomed) {
      doomed.child.kill("SIGKILL");
      await doomed.exited;
      // The server ends the rebuild by itself, with no worker there to ask for that.
      await expect
        .poll(() => database.query("SELECT FROM pg_stat_activity WHERE pid = $1", [pid]), PATIENTLY)
        .toEqual([]);
      await leafwatch.sql("UPDATE operations SET held_until = now() WHERE id = $1", [id]);
      startOwnOperator();
    }
    await expect
      .poll(() => database.query("SELECT FROM pg_stat_progress_create_index"), PATIENTLY)
      .toEqual([]);
    await blocker.end();
    await site.ended(id);
    const operation = await site.cleaned(id);

    if (way === "killed backend") expect(operation.reason).toContain("An administrator ended");
    const after = await indexesOf(database);
    expect(after.filter(({ isValid }) => !isValid)).toEqual([stranger]);
    expect(
      after.filter(({ isValid }) => isValid).map(({ name, oid }) => [name, oid !== original.oid]),
    ).toEqual([[NAME, isSwapped]]);
    expect(operation.reclaimedBytes > 0).toBe(isSwapped);
    const { items } = await leafwatch.api.listAudit({ operationId: id, limit: 100, offset: 0 });
    expect(items.filter(({ action, outcome }) => action === "rebuild" && outcome === "started")).toHaveLength(
      1,
    );
    return operation;
  };
}
