import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { signalProcess } from "../server/cluster/processes.ts";
import { createScratchFolder } from "../server/cluster/scratch-folder.ts";
import { deleteCluster } from "../server/cluster/shared-cluster.ts";
import { findRunningStore } from "../server/store/home.ts";
import { PATIENTLY, smallDatabase } from "./leafwatch.ts";
import { startServer } from "./postgres.ts";
import { freePort, Product } from "./product.ts";

export const INDEX_COUNT = 12;

/** The real command with its private store, which flushes to disk, and a server whose snapshot takes a few seconds. */
export async function watchSlowly(parentDir) {
  const [watched, folder] = await Promise.all([startServer(), createScratchFolder(parentDir)]);
  const dataDir = join(folder.path, "data");
  const product = new Product(dataDir, await freePort());
  onTestFinished(async () => {
    await product.stop();
    await deleteCluster(join(dataDir, "store"));
    await Promise.all([watched.stop(), folder.remove()]);
  });
  const { connection } = await smallDatabase(watched, INDEX_COUNT);
  await product.start();
  const { id } = await product.addServer("Orders", connection, {
    paused: true,
    databases: { include: [connection.database] },
    budget: { maxMbPerSecond: 2 },
  });

  async function sql(text) {
    const client = new pg.Client(await findRunningStore({ dataDir, databaseUrl: null }));
    await client.on("error", () => {}).connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }
  const readRun = (runId) =>
    product.call("GET", `/runs/${runId}`).catch((error) => ({ error: error.message }));
  return {
    ...{ product, sql, readRun },
    startSnapshot: async () => (await product.call("POST", `/servers/${id}/snapshots`, { force: true })).id,
    measurements: async () =>
      (await sql("SELECT m::text AS row FROM leafwatch.measurements m")).map(({ row }) => row),
  };
}

export async function killApp({ product, sql }) {
  await product.stop("SIGKILL");
  // Spares the test the wait for a silent worker.
  await sql("UPDATE leafwatch.workers SET seen_at = now() - interval '1 minute'");
  await product.start();
}

export async function killStore({ sql }) {
  const [{ postmaster, children }] =
    await sql(`SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int AS postmaster,
    ARRAY(SELECT pid FROM pg_stat_activity) AS children`);
  for (const pid of [postmaster, ...children]) signalProcess(pid, "SIGKILL");
}

/** Kills once in each snapshot, at a seeded point. Each must end with every index measured once, and no row lost. */
export async function killDuringSnapshots(kill, count) {
  const site = await watchSlowly();
  const moment = fc.tuple(fc.integer({ min: 0, max: INDEX_COUNT / 2 }), fc.noBias(fc.nat(300)));
  let interruptedCount = 0;
  for (const [round, [doneCount, delayMs]] of fc.sample(moment, { seed: 8, numRuns: count }).entries()) {
    const runId = await site.startSnapshot();
    const hasGotThere = ({ status, measuredCount }) => status !== "queued" && measuredCount >= doneCount;
    await expect.poll(() => site.readRun(runId), PATIENTLY).toSatisfy(hasGotThere);
    await sleep(delayMs);
    const finished = await site.measurements();
    await kill(site);
    if (finished.length < (round + 1) * INDEX_COUNT) interruptedCount += 1;

    await expect
      .poll(() => site.readRun(runId), PATIENTLY)
      .toMatchObject({ status: "succeeded", measuredCount: INDEX_COUNT });
    const after = await site.measurements();
    expect(after).toEqual(expect.arrayContaining(finished));
    expect(after).toHaveLength((round + 1) * INDEX_COUNT);
  }
  expect(interruptedCount, "kills that fell within a snapshot").toBeGreaterThan(count / 2);
}
