import { existsSync } from "node:fs";
import { access, constants, readdir, realpath, stat, statfs } from "node:fs/promises";
import { dirname, join } from "node:path";
import { formatBytes } from "../platform/format/quantities.ts";
import { readAccessSettings } from "../platform/http/access-settings.ts";
import { readClusterFiles } from "../platform/local-postgres/cluster-files.ts";
import { findClosedFolder } from "../platform/local-postgres/data-folder.ts";
import { findMicromamba } from "../platform/local-postgres/fetch-installation.ts";
import { listInstallations } from "../platform/local-postgres/installation.ts";
import { createLog } from "../platform/log.ts";
import { NEWEST_MAJOR, OLDEST_MAJOR } from "../platform/model/versions.ts";
import { VERSION } from "../platform/package.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { hasServer, type StoreHome } from "../platform/store/home.ts";
import { type DoctorCheck, failed, failure, ok, warning } from "./checks.ts";

/** A Node.js that is too old never gets this far: the command's launcher refuses it. */
export function checkNode(): DoctorCheck {
  return ok(
    "node",
    `Leafwatch ${VERSION} on Node.js ${process.versions.node}, ${process.platform} ${process.arch}.`,
  );
}

/** The private cluster needs the major version that made it. */
export async function checkPrograms(home: StoreHome): Promise<DoctorCheck[]> {
  if (home.databaseUrl) return [];
  const files = hasServer(home) ? await readClusterFiles(await realpath(join(home.dataDir, "store"))) : null;
  const found = (await listInstallations()).find(({ major }) => major === (files?.major ?? major));
  if (found)
    return [ok("postgresql", `PostgreSQL ${found.major} in ${found.binDir} runs the private cluster.`)];
  const summary = `The private cluster needs PostgreSQL ${files?.major ?? `${OLDEST_MAJOR} to ${NEWEST_MAJOR}`}, which was not found.`;
  const fix = "Install it, or set LEAFWATCH_PG_BIN to the folder of its programs.";
  return [
    findMicromamba()
      ? warning("postgresql", summary, `${fix} Otherwise the next start fetches it with micromamba.`)
      : failed("postgresql", summary, fix),
  ];
}

const READERS = [readStoreSettings, readAccessSettings, createLog];

/** Names only: a value may be a secret. */
export function checkSettings(env: NodeJS.ProcessEnv): DoctorCheck[] {
  const faults = READERS.flatMap((read) => {
    try {
      read(env);
      return [];
    } catch (error) {
      return failure("settings", error);
    }
  });
  // Two readers may trip over one setting.
  if (faults.length > 0) return [...new Map(faults.map((fault) => [fault.summary, fault])).values()];
  const names = Object.keys(env).filter((name) => name.startsWith("LEAFWATCH_") && env[name]);
  return [
    ok("settings", names.length > 0 ? `Set here: ${names.sort().join(", ")}.` : "All are at their defaults."),
  ];
}

const MB = 1024 * 1024;
/** A few WAL segments. */
const FULL_BYTES = 128 * MB;
/** PostgreSQL lets its WAL grow to 1 GB between checkpoints. */
const LOW_BYTES = 2048 * MB;
const ANOTHER = "set LEAFWATCH_DATA_DIR to another folder";

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

function chmodCommand(mode: string, path: string): DoctorCheck["commands"] {
  const word = /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  return [{ language: "shell", text: `chmod ${mode} ${word}` }];
}

async function checkModes(dataDir: string): Promise<DoctorCheck[]> {
  const found: DoctorCheck[] = [];
  if ((await stat(dataDir)).mode & 0o022) {
    const summary = `Other users can write to ${dataDir}, and so replace the key or the store.`;
    found.push(
      warning(
        "data-folder",
        summary,
        `Remove their write permission, or ${ANOTHER}.`,
        chmodCommand("go-w", dataDir),
      ),
    );
  }
  const keys = (await readdir(dataDir)).filter((name) => name.startsWith("secret.key"));
  for (const path of [...keys, "store/password"].map((name) => join(dataDir, name))) {
    if (!existsSync(path) || ((await stat(path)).mode & 0o077) === 0) continue;
    const summary = `${path} holds a secret, and other users have access to it.`;
    found.push(warning("data-folder", summary, "Restrict it to its owner.", chmodCommand("600", path)));
  }
  return found;
}

export async function checkDataFolder({
  dataDir,
  databaseUrl,
  secretKey,
}: StoreHome): Promise<DoctorCheck[]> {
  const found = nearestExisting(dataDir);
  // With a store and a key from elsewhere, only the demo and the lab use it.
  const refuse = (summary: string, fix: string): DoctorCheck[] => [
    (databaseUrl && secretKey ? warning : failed)("data-folder", summary, fix),
  ];
  if (!(await stat(found)).isDirectory())
    return refuse(`${found} is a file.`, `Move it away, or ${ANOTHER}.`);
  try {
    await access(found, constants.W_OK | constants.X_OK);
  } catch {
    return refuse(
      `This user cannot write to ${found}.`,
      `Run Leafwatch as the folder's owner, or ${ANOTHER}.`,
    );
  }
  const real = await realpath(found);
  const closed = await findClosedFolder(found === dataDir ? dirname(real) : real);
  if (closed !== null) {
    const summary = `PostgreSQL runs as an unprivileged user, who cannot pass through ${closed}.`;
    return refuse(summary, `Run Leafwatch as an ordinary user, or ${ANOTHER}.`);
  }
  if (found !== dataDir) return [ok("data-folder", `${dataDir} does not exist yet, and can be created.`)];
  const faults = await checkModes(dataDir);
  return faults.length > 0 ? faults : [ok("data-folder", dataDir)];
}

/** PostgreSQL has no function for free space, so an external store's disk stays unknown. */
export function judgeDisk(freeBytes: number, holdsStore: boolean): DoctorCheck {
  const summary = `${formatBytes(freeBytes)} is free in the data folder.${holdsStore ? "" : " The store's own disk cannot be seen from here."}`;
  if (freeBytes >= (holdsStore ? LOW_BYTES : FULL_BYTES)) return ok("disk", summary);
  if (!holdsStore) return warning("disk", summary, "Free some space.");
  const fix =
    "Free some space, but delete none of the store's files. To keep less history, see Settings, Storage.";
  return (freeBytes < FULL_BYTES ? failed : warning)("disk", summary, fix);
}

export async function checkDisk({ dataDir, databaseUrl }: StoreHome): Promise<DoctorCheck> {
  const { bavail, bsize } = await statfs(nearestExisting(databaseUrl ? dataDir : join(dataDir, "store")));
  return judgeDisk(bavail * bsize, !databaseUrl);
}
