import { createHash, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import {
  appendFile,
  chmod,
  chown,
  link,
  lstat,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  writeFile,
} from "node:fs/promises";
import { join } from "node:path";
import { describeError, errorCode, Problem } from "../model/problem.ts";
import type { Installation } from "./installation.ts";
import { isRoot, makeServerFolder, runProgram, type ServerUser, serverUser } from "./program.ts";

export const SUPERUSER = "postgres";

/** The least that any platform allows (103), less the socket's own name. */
const MAX_SOCKET_FOLDER_BYTES = 103 - "/.s.PGSQL.65535".length;

export interface ClusterFiles {
  dir: string;
  dataDir: string;
  logFile: string;
  socketDir: string;
  /** Unique to this folder. Every process of the server shows it in its title. */
  name: string;
  major: number;
  password: string;
  /** Who the server runs as. Null means ourselves. */
  user: ServerUser | null;
}

export function clusterExists(dir: string): boolean {
  return existsSync(join(dir, "data"));
}

async function removeUnfinished(dir: string): Promise<void> {
  for (const entry of await readdir(dir)) {
    if (entry.startsWith("initdb-"))
      await rm(join(dir, entry), { recursive: true, force: true }).catch(() => {});
  }
}

async function runInitdb(
  installation: Installation,
  target: string,
  password: string,
  sync: boolean,
): Promise<void> {
  const user = serverUser();
  const passwordFile = `${target}.password`;
  await makeServerFolder(target, user);
  await writeFile(passwordFile, password, { mode: 0o600 });
  if (user) await chown(passwordFile, user.uid, user.gid);
  const args = [
    ...[`--pgdata=${target}`, `--username=${SUPERUSER}`, `--pwfile=${passwordFile}`, "--auth=scram-sha-256"],
    ...["--encoding=UTF8", "--locale=C", "--data-checksums", ...(sync ? [] : ["--no-sync"])],
  ];
  await runProgram(join(installation.binDir, "initdb"), args, { user });
}

/** Written once and atomically, so that a second attempt cannot change the password of a cluster being made. */
async function settlePassword(dir: string, draft: string, sync: boolean): Promise<string> {
  const file = join(dir, "password");
  await writeFile(draft, randomBytes(24).toString("hex"), { mode: 0o600, flush: sync });
  await link(draft, file).catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
  });
  return readFile(file, "utf8");
}

/** `dir`/data appears whole or not at all. The caller keeps others out of `dir` meanwhile. */
export async function createClusterFiles(
  dir: string,
  installation: Installation,
  sync: boolean,
): Promise<void> {
  await removeUnfinished(dir);
  // A name of its own, because the initdb of a killed attempt may still be writing.
  const attempt = join(dir, `initdb-${randomBytes(4).toString("hex")}`);
  try {
    await runInitdb(installation, attempt, await settlePassword(dir, `${attempt}.draft`, sync), sync);
    await appendFile(join(attempt, "postgresql.conf"), "include_if_exists '../settings.conf'\n", {
      flush: sync,
    });
    await rename(attempt, join(dir, "data"));
  } catch (cause) {
    throw new Problem(
      "unavailable",
      `Could not create a PostgreSQL cluster in ${dir}: ${describeError(cause)}`,
      {
        fix: "Check that the disk has room and that the folder can be written to.",
        cause,
      },
    );
  } finally {
    await removeUnfinished(dir);
  }
}

function socketDirFor(dir: string, name: string): string {
  const inside = join(dir, "socket");
  // Not TMPDIR: every process must arrive at the same place. Commas and quotes mean something in a host list.
  const fits = Buffer.byteLength(inside) <= MAX_SOCKET_FOLDER_BYTES && !/[,"\n]/.test(inside);
  return fits ? inside : `/tmp/${name}`;
}

/** `dir` is a real path: the server is recognised by a name that derives from it. */
export async function readClusterFiles(dir: string): Promise<ClusterFiles> {
  const dataDir = join(dir, "data");
  try {
    const password = await readFile(join(dir, "password"), "utf8");
    const major = Number(await readFile(join(dataDir, "PG_VERSION"), "utf8"));
    const { uid, gid } = await stat(dataDir);
    const name = `leafwatch-${createHash("sha256").update(`${password}${dir}`).digest("hex").slice(0, 16)}`;
    const user = isRoot() ? { uid, gid } : null;
    const logFile = join(dir, "postgres.log");
    return { dir, dataDir, logFile, socketDir: socketDirFor(dir, name), name, major, password, user };
  } catch (cause) {
    throw new Problem(
      "unavailable",
      `Cannot read the PostgreSQL cluster in ${dir}: ${describeError(cause)}.`,
      {
        fix:
          errorCode(cause) === "EACCES"
            ? "Run Leafwatch as the user who created it."
            : "Restore the folder from a backup, or move it away to start afresh.",
        cause,
      },
    );
  }
}

export async function prepareSocketDir({ socketDir, user }: ClusterFiles): Promise<void> {
  await makeServerFolder(socketDir, user).catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
  });
  const found = await lstat(socketDir);
  if (found.isDirectory() && found.uid === (user?.uid ?? process.getuid?.())) return chmod(socketDir, 0o700);
  throw new Problem("conflict", `${socketDir} is for PostgreSQL's socket, but belongs to another user.`, {
    fix: "Remove it.",
  });
}

function settingLine([name, value]: [string, string]): string {
  if (!/^[a-z_][\w.]*$/i.test(name)) throw new Problem("invalid", `"${name}" is not the name of a setting.`);
  return `${name} = '${value.replaceAll("\\", "\\\\").replaceAll("'", "''").replaceAll("\n", "\\n")}'\n`;
}

/** In a file rather than on the command line, so that ALTER SYSTEM can override them. */
export async function writeSettings(files: ClusterFiles, settings: Record<string, string>): Promise<void> {
  const file = join(files.dir, "settings.conf");
  await writeFile(file, Object.entries(settings).map(settingLine).join(""), { mode: 0o600 });
  if (files.user) await chown(file, files.user.uid, files.user.gid);
}
