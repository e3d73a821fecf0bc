import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runInProcess } from "../../../test/node-process.ts";
import { withClient } from "./client.ts";
import { findInstallation } from "./installation.ts";
import { commandOf } from "./processes.ts";
import { createScratchCluster } from "./scratch-cluster.ts";

test("a scratch cluster starts, restarts with other settings, stops and goes", async () => {
  const installation = await findInstallation();
  const cluster = await createScratchCluster({ installation, tcp: true, settings: { work_mem: "5MB" } });
  onTestFinished(cluster.destroy);
  const workMem = () =>
    withClient(cluster.connection, async (client) => (await client.query("SHOW work_mem")).rows[0].work_mem);

  await cluster.start();
  expect(cluster.connection.host).toBe("127.0.0.1");
  expect(await workMem()).toBe("5MB");
  await expect(cluster.start()).rejects.toThrow("running already");
  await cluster.restart({ work_mem: "6MB" });
  expect(await workMem()).toBe("6MB");
  await cluster.restart();
  expect(await workMem()).toBe("5MB");
  await cluster.stop();
  await expect(workMem()).rejects.toMatchObject({ code: "ECONNREFUSED" });
  await cluster.destroy();
  expect(existsSync(cluster.dir)).toBe(false);
});

test("a scratch cluster goes when its process is killed", { tags: "long" }, async () => {
  const owner = runInProcess(`
    const { findInstallation } = await load("server/platform/local-postgres/installation.ts");
    const { startScratchCluster } = await load("server/platform/local-postgres/scratch-cluster.ts");
    console.log((await startScratchCluster({ installation: await findInstallation() })).dir);`);
  const dir = await owner.nextLine();
  const pid = Number.parseInt(readFileSync(join(dir, "data", "postmaster.pid"), "utf8"), 10);
  expect(await commandOf(pid)).toContain(dir);

  await owner.kill("SIGKILL");
  await expect.poll(() => existsSync(dir), { timeout: 60_000 }).toBe(false);
  expect(await commandOf(pid)).toBe("");
});
