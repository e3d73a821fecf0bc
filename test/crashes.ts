import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { signalProcess } from "../server/platform/local-postgres/processes.ts";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { deleteCluster } from "../server/platform/local-postgres/shared-cluster.ts";
import { findRunningStore } from "../server/platform/store/home.ts";
import { PATIENTLY, smallDatabase } from "./leafwatch.ts";
import { startServer } from "./postgres.ts";
import { Product } from "./product.ts";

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
    budget: { maxMbPerSecond: 1.5 },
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

export async function killApp({ product }) {
  await product.stop("SIGKILL");
  await product.start();
}

export async function storeProcesses({ sql }) {
  const [{ postmaster, children }] =
    await sql(`SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int AS postmaster,
    ARRAY(SELECT pid FROM pg_stat_activity) AS children`);
  return [postmaster, ...children];
}

export async function killStore(site) {
  for (const pid of await storeProcesses(site)) signalProcess(pid, "SIGKILL");
}

/**
 * Kills at a seeded point of each snapshot, until `count` kills have fallen before a snapshot's last measurement.
 * Each must end with every index measured once, and no row lost.
 */
export async function killDuringSnapshots(kill, count) {
  const site = await watchSlowly();
  const moment = fc.tuple(fc.nat(INDEX_COUNT / 3), fc.noBias(fc.nat(300)));
  let [interruptedCount, expectedCount] = [0, 0];
  for (const [doneCount, delayMs] of fc.sample(moment, { seed: 8, numRuns: 20 + 5 * count })) {
    const runId = await site.startSnapshot();
    expectedCount += INDEX_COUNT;
    const hasGotThere = ({ status, measuredCount }) => status !== "queued" && measuredCount >= doneCount;
    // A late look would put the kill after the snapshot's end.
    await expect.poll(() => site.readRun(runId), { ...PATIENTLY, interval: 10 }).toSatisfy(hasGotThere);
    await sleep(delayMs);
    const finished = await site.measurements();
    await kill(site);

    await expect
      .poll(() => site.readRun(runId), PATIENTLY)
      .toMatchObject({ status: "succeeded", measuredCount: INDEX_COUNT });
    const after = await site.measurements();
    expect(after).toEqual(expect.arrayContaining(finished));
    expect(after).toHaveLength(expectedCount);
    if (finished.length < expectedCount && ++interruptedCount === count) break;
  }
  expect(interruptedCount).toBe(count);
}
