import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, mkdir, readdir, readFile, realpath, rm, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { cacheDir, makeReachableFolder } from "../server/platform/local-postgres/data-folder.ts";
import { installExtension } from "../server/platform/local-postgres/extension.ts";
import { withLock } from "../server/platform/local-postgres/folder-lock.ts";
import { findInstallation, type Installation } from "../server/platform/local-postgres/installation.ts";
import { runProgram } from "../server/platform/local-postgres/program.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";

/** These find the rest of the installation from their own real path, so a link would lead them back. */
const COPIED_PROGRAMS = ["postgres", "initdb", "pg_ctl", "pg_config"];

const CONDA_PREFIX_BYTES = 255;

function contains(folder: string, path: string): boolean {
  return !relative(folder, path).startsWith("..");
}

/** The folders that installing an extension writes to. */
async function installTargets(pgConfig: string): Promise<string[]> {
  const [libDir = "", shareDir = ""] = (await runProgram(pgConfig, ["--pkglibdir", "--sharedir"])).split(
    "\n",
  );
  return [libDir, join(libDir, "bitcode"), join(shareDir, "extension")];
}

/** Makes real folders down to each of `opened`, and links to everything else but our extension. */
async function mirror(from: string, to: string, opened: string[]): Promise<void> {
  await mkdir(to, { recursive: true });
  await chmod(to, 0o755);
  const entries = (await readdir(from)).filter((entry) => !/^\.?leafwatch([.-]|$)/.test(entry));
  await Promise.all(
    entries.map((entry) => {
      const [source, target] = [join(from, entry), join(to, entry)];
      return opened.some((path) => contains(source, path))
        ? mirror(source, target, opened)
        : symlink(source, target);
    }),
  );
}

/**
 * conda's programs ignore their own path. They hold the prefix in strings that are padded so that an
 * installer can write another one in, which this does. Other builds have no such strings.
 */
async function copyProgram(
  source: string,
  target: string,
  oldPrefix: string,
  newPrefix: string,
): Promise<void> {
  const program = await readFile(source);
  const padding = Buffer.alloc(CONDA_PREFIX_BYTES - Buffer.byteLength(oldPrefix));
  for (const folder of ["lib", "share"]) {
    const padded = Buffer.concat([Buffer.from(join(oldPrefix, folder)), padding]);
    for (let at = program.indexOf(padded); at >= 0; at = program.indexOf(padded, at + 1)) {
      program.fill(0, at, at + padded.length).write(join(newPrefix, folder), at, padded.length);
    }
  }
  await writeFile(target, program);
  await chmod(target, 0o755);
  if (process.platform === "darwin") await runProgram("codesign", ["--force", "--sign", "-", target]);
}

/**
 * A stand-in for an installation, without our extension. Installing into it leaves the original alone.
 * A finished one at `into` is used again.
 */
export async function mirrorInstallation(original: Installation, into: string): Promise<Installation> {
  const opened = [original.binDir, ...(await installTargets(original.pgConfig))];
  let top = original.binDir;
  while (!opened.every((path) => contains(top, path))) top = dirname(top);
  const binDir = join(into, relative(top, original.binDir));
  const pgConfig = join(binDir, "pg_config");
  const finished = join(into, ".finished");
  if (!existsSync(finished)) {
    await rm(into, { recursive: true, force: true });
    await mirror(top, into, opened);
    for (const program of COPIED_PROGRAMS) {
      await rm(join(binDir, program));
      await copyProgram(join(original.binDir, program), join(binDir, program), top, into);
    }
    const real = await realpath(into);
    if (!(await installTargets(pgConfig)).every((path) => contains(real, path))) {
      throw new Error(
        `The PostgreSQL in ${original.binDir} cannot be relocated, so tests would have to change it.`,
      );
    }
    await writeFile(finished, "");
  }
  return { ...original, binDir, pgConfig };
}

async function prepare(major: number, onProgress?: (line: string) => void): Promise<Installation> {
  const original = await findInstallation({ major, headers: true, onProgress });
  const { mtimeMs } = await stat(join(original.binDir, "postgres"));
  // By checkout too: two of them may hold different sources of the extension.
  const key = createHash("sha256").update(`${PACKAGE_ROOT}\0${original.binDir}\0${mtimeMs}`).digest("hex");
  const into = join(cacheDir(), "tests", `${major}-${key.slice(0, 12)}`);
  await makeReachableFolder(dirname(into));
  const installation = await withLock(into, () => mirrorInstallation(original, into));
  await installExtension({ pgConfig: installation.pgConfig, onProgress });
  return installation;
}

const prepared = new Map<number, Promise<Installation>>();

/** A stand-in that has this checkout's extension. It is kept in the cache, so that it is built once. */
export function installationWithExtension(
  major: number,
  onProgress?: (line: string) => void,
): Promise<Installation> {
  const installation = prepared.get(major) ?? prepare(major, onProgress);
  prepared.set(major, installation);
  return installation;
}
