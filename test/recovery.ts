import { execFile } from "node:child_process";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { cleanEnvironment, makeServerFolder, serverUser } from "../server/platform/local-postgres/program.ts";
import { PATIENTLY } from "./leafwatch.ts";

// Crashes, restores and upgrades of a test server.

function runTool(server, name, args, cwd = "/") {
  const env = { ...cleanEnvironment(), PGPASSWORD: server.connection.password };
  const options = { ...serverUser(), env, cwd };
  return promisify(execFile)(join(server.installation.binDir, name), args, options);
}

export async function restartAfterCrash(server) {
  await runTool(server, "pg_ctl", ["stop", "--mode=immediate", `--pgdata=${server.dataDir}`]);
  await server.restart();
}

/** The postmaster lives on, and takes the server through recovery. */
export async function crashBackend(server) {
  const recoveries = async () => (await readFile(server.logFile, "utf8")).split("reinitializing").length;
  const before = await recoveries();
  const client = await server.connect();
  client.on("error", () => {});
  process.kill(client.processID, "SIGKILL");
  await expect.poll(recoveries, PATIENTLY).toBeGreaterThan(before);
  await expect.poll(() => server.query("SELECT 1"), PATIENTLY).toHaveLength(1);
}

/** Takes a base backup, and gives the function that puts it back. A point-in-time recovery starts a new timeline. */
export async function backUp(server) {
  const { host, port, user } = server.connection;
  const folder = `${server.dataDir}.backup`;
  await makeServerFolder(folder, serverUser());
  await runTool(server, "pg_basebackup", [
    ...[`--host=${host}`, `--port=${port}`, `--username=${user}`, `--pgdata=${folder}`],
    ...["--checkpoint=fast", "--no-sync", "--no-manifest"],
  ]);
  return async function restore({ pointInTime = false } = {}) {
    await server.shutDown();
    await rm(server.dataDir, { recursive: true });
    await rename(folder, server.dataDir);
    if (pointInTime) await writeFile(join(server.dataDir, "recovery.signal"), "");
    await server.restart(pointInTime ? { restore_command: "false" } : {});
    await expect
      .poll(() => server.query("SELECT pg_is_in_recovery() AS is"), PATIENTLY)
      .toEqual([{ is: false }]);
  };
}

/** Runs pg_upgrade into an empty server of a later release, and starts that. */
export async function upgrade(old, next) {
  const { password } = old.connection;
  await next.query(`ALTER ROLE CURRENT_USER PASSWORD '${password}'`);
  next.connection.password = password;
  for (const server of [old, next]) await server.shutDown();
  const folder = `${next.dataDir}.upgrade`;
  await makeServerFolder(folder, serverUser());
  const args = [
    ...[`--old-bindir=${old.installation.binDir}`, `--new-bindir=${next.installation.binDir}`],
    ...[`--old-datadir=${old.dataDir}`, `--new-datadir=${next.dataDir}`],
    ...[`--old-port=${old.connection.port}`, `--new-port=${next.connection.port}`],
    ...[`--username=${next.connection.user}`, "--no-sync"],
  ];
  await runTool(next, "pg_upgrade", args, folder);
  await next.restart();
}
