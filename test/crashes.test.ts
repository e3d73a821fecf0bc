import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { signalProcess } from "../server/platform/local-postgres/processes.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import {
  INDEX_COUNT,
  killApp,
  killDuringSnapshots,
  killStore,
  storeProcesses,
  watchSlowly,
} from "./crashes.ts";
import { PATIENTLY } from "./leafwatch.ts";

const LONG = { tags: "long" };

test("a store that is killed in mid-snapshot comes back by itself, with nothing lost", LONG, () =>
  killDuringSnapshots(killStore, 1),
);
test("20 kills of the store lose no finished measurement", LONG, () => killDuringSnapshots(killStore, 20));
test("20 kills of the app lose no finished measurement", LONG, () => killDuringSnapshots(killApp, 20));

test("a store that has gone silent is named, by pages and routes, until it speaks again", {
  tags: "long",
}, async () => {
  const { product, sql } = await watchSlowly();
  const pids = await storeProcesses({ sql });
  const signalAll = (signal) => pids.map((pid) => signalProcess(pid, signal));
  const ask = () => Promise.all(["/", "/api/v1/fleet", "/metrics"].map((path) => fetch(product.url + path)));
  signalAll("SIGSTOP");
  for (const response of await ask().finally(() => signalAll("SIGCONT")))
    expect([response.status, await response.text()]).toEqual([
      503,
      expect.stringContaining("The store has not answered"),
    ]);
  expect((await ask()).map(({ status }) => status)).toEqual([200, 200, 200]);
});

/** Null where this user may not mount one. */
async function smallDisk() {
  const folder = await createScratchFolder();
  onTestFinished(folder.remove);
  try {
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=200m,mode=755", "tmpfs", folder.path], {
      stdio: "ignore",
    });
  } catch {
    return null;
  }
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder.path]));
  return folder.path;
}

test("a full disk is named, and once there is room all goes on by itself", { tags: "long" }, async ({
  skip,
}) => {
  const disk = (await smallDisk()) ?? skip("Mounting a small file system needs root.");
  const site = await watchSlowly(disk);
  const { product, readRun } = site;
  const whole = { status: "succeeded", measuredCount: INDEX_COUNT };
  const firstId = await site.startSnapshot();
  await expect.poll(() => readRun(firstId), PATIENTLY).toMatchObject(whole);
  const before = await site.measurements();

  const filler = join(disk, "filler");
  expect(() => writeFileSync(filler, Buffer.alloc(200 * 2 ** 20))).toThrow("ENOSPC");
  const write = () =>
    product.call("POST", "/alert-silences", { until: "2200-01-01T00:00:00Z" }).then(
      () => "stored",
      (error) => error.message,
    );
  await expect.poll(write, PATIENTLY).toMatch(/503: .*The store's disk is full.*Free some space/);
  // A restart cannot succeed now.
  await killStore(site);
  await expect.poll(write, PATIENTLY).toMatch(/503: .*The store's disk is full/);
  expect((await fetch(`${product.url}/healthz`)).status).toBe(200);

  rmSync(filler);
  await expect.poll(write, PATIENTLY).toBe("stored");
  const secondId = await site.startSnapshot();
  await expect.poll(() => readRun(secondId), PATIENTLY).toMatchObject(whole);
  expect(await site.measurements()).toEqual(expect.arrayContaining(before));
});
