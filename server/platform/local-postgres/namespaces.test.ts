import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { runInProcess } from "../../../test/node-process.ts";
import { withClient } from "./client.ts";
import { createScratchFolder } from "./scratch-folder.ts";
import { deleteCluster, joinCluster } from "./shared-cluster.ts";

/** What a second container on the same volume has of its own. */
const CONTAINER = ["unshare", "--pid", "--ipc", "--fork", "--mount-proc", "--kill-child"];
const STARTED = "SELECT pg_postmaster_start_time()::text AS value";

let folder;
let dir;
beforeEach(async () => {
  folder = await createScratchFolder();
  dir = join(folder.path, "store");
});
afterEach(() => folder.remove());

const ask = async (connection, sql) =>
  (await withClient(connection, (client) => client.query(sql))).rows[0]?.value;

/** Prints when the server that it reached was started, or why it reached none. */
function joinFromContainer({ stays }) {
  const script = `
    const { joinCluster } = await load("server/platform/local-postgres/shared-cluster.ts");
    const { withClient } = await load("server/platform/local-postgres/client.ts");
    try {
      const { connection, leave } = await joinCluster({ dir: ${JSON.stringify(dir)} });
      const { rows } = await withClient(connection, (client) => client.query("${STARTED}"));
      if (!${stays}) await leave();
      console.log(rows[0].value);
    } catch (error) {
      console.log(error.message);
    }`;
  const other = runInProcess(script, {}, CONTAINER);
  onTestFinished(() => other.kill("SIGKILL"));
  return other;
}

// Making namespaces takes root.
describe.skipIf(spawnSync(CONTAINER[0], [...CONTAINER.slice(1), "true"]).status !== 0)(
  "a second container",
  () => {
    test("joins the running server and leaves it running, or is refused if the socket is out of reach", {
      tags: ["long"],
    }, async () => {
      const { connection, leave } = await joinCluster({ dir });
      const [started, pidFile] = [
        await ask(connection, STARTED),
        readFileSync(join(dir, "data/postmaster.pid"), "utf8"),
      ];
      expect(await joinFromContainer({ stays: false }).nextLine()).toBe(started);
      expect(await ask(connection, STARTED)).toBe(started);

      rmSync(connection.host, { recursive: true });
      expect(await joinFromContainer({ stays: false }).nextLine()).toContain("running in another container");
      expect(readFileSync(join(dir, "data/postmaster.pid"), "utf8")).toBe(pidFile);
      await leave();
    });

    test("can take the lock as the cluster's owner, after root has made its file", async () => {
      await (await joinCluster({ dir })).leave();
      expect(statSync(join(dir, "server.lock")).uid).toBe(statSync(join(dir, "data")).uid);
    });

    test("is joined from the host, which starts the server anew once that container is gone", async () => {
      const container = joinFromContainer({ stays: true });
      const started = await container.nextLine();
      const { connection, leave } = await joinCluster({ dir });
      expect(await ask(connection, STARTED)).toBe(started);
      await ask(connection, "CREATE TABLE kept AS SELECT 7 AS value");
      await expect(deleteCluster(dir)).rejects.toThrow("is using");

      await container.kill("SIGKILL");
      // The old server may still answer for a moment.
      await expect
        .poll(() => ask(connection, STARTED).catch(() => started), { timeout: 60_000 })
        .not.toBe(started);
      expect(await ask(connection, "TABLE kept")).toBe(7);
      await leave();
    });
  },
);
