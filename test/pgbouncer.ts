import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findProgram, serverUser } from "../server/platform/local-postgres/program.ts";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";

/** PgBouncer in transaction mode, with one server connection. It knows one database, under the name `alias`. */
export async function startPgBouncer(connection) {
  const { host, port, database, user, password } = connection;
  const folder = await createScratchFolder();
  const listenPort = await freePort();
  const [settings, users] = [join(folder.path, "pgbouncer.ini"), join(folder.path, "users")];
  await writeFile(users, `"${user}" "${password}"\n`, { mode: 0o644 });
  const lines = [
    ...["[databases]", `alias = host=${host} port=${port} dbname=${database}`, "[pgbouncer]"],
    ...["listen_addr = 127.0.0.1", `listen_port = ${listenPort}`, "unix_socket_dir ="],
    ...[
      "pool_mode = transaction",
      "default_pool_size = 1",
      "auth_type = scram-sha-256",
      `auth_file = ${users}`,
    ],
  ];
  await writeFile(settings, `${lines.join("\n")}\n`, { mode: 0o644 });
  const child = spawn(findProgram("pgbouncer") ?? "/usr/sbin/pgbouncer", [settings], { ...serverUser() });
  const exited = once(child, "exit");
  let log = "";
  await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => {
      log += text;
      if (log.includes("process up")) resolve(undefined);
    });
    exited.then(() => reject(new Error(`PgBouncer did not start: ${log}`)), reject);
  });
  return {
    connection: { ...connection, port: listenPort, database: "alias" },
    async stop() {
      child.kill("SIGKILL");
      await exited;
      await folder.remove();
    },
  };
}
