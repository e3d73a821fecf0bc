import { randomUUID } from "node:crypto";
import { access, chmod, constants, mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { errorCode, Problem } from "../model/problem.ts";
import { FIRST_CONTROL_PATH_MAJOR, FIRST_STREAMING_MAJOR } from "../model/versions.ts";
import {
  buildLibrary,
  describeTarget,
  type ExtensionFile,
  type ExtensionSource,
  type ExtensionTarget,
  LIBRARY_NAMES,
  readSource,
} from "./extension-build.ts";

type OnProgress = (line: string) => void;

interface Destination {
  libraryDir: string;
  extensionDir: string;
}

export interface InstalledExtension extends Destination {
  /** PostgreSQL's, such as "18.6". */
  version: string;
  major: number;
  /** False if this PostgreSQL has no read streams, so that every scan takes the plain path. */
  streams: boolean;
}

async function readIfPresent(folder: string, name: string): Promise<Buffer | null> {
  return readFile(join(folder, name)).catch(() => null);
}

/** Looks at the files themselves, since a `make install` may have replaced them. */
async function isCurrent(source: ExtensionSource, destination: Destination): Promise<boolean> {
  for (const { name, content } of source.scripts) {
    if (!(await readIfPresent(destination.extensionDir, name))?.equals(content)) return false;
  }
  const libraries = await Promise.all(
    LIBRARY_NAMES.map((name) => readIfPresent(destination.libraryDir, name)),
  );
  return libraries.some((library) => library?.includes(source.digest));
}

function cannotWrite(folder: string, cause: unknown): Problem {
  const code = errorCode(cause);
  const isDenied = code === "EACCES" || code === "EPERM";
  return new Problem("forbidden", `The extension's files cannot be written to ${folder} (${code}).`, {
    fix: isDenied
      ? "Run the command again with sudo, or as that folder's owner."
      : "Check that the folder exists, on a writable file system with free space.",
    cause,
  });
}

/**
 * A running backend has the library mapped, and crashes if its bytes change. A rename leaves it the
 * old file, and lets two installers race without anyone seeing half of one.
 */
async function replaceFile(folder: string, { name, content }: ExtensionFile, mode: number): Promise<void> {
  const draftPath = join(folder, `.${name}.${randomUUID()}`);
  try {
    const draft = await open(draftPath, "wx");
    try {
      await draft.writeFile(content);
      await draft.chmod(mode);
      await draft.sync();
    } finally {
      await draft.close();
    }
    await rename(draftPath, join(folder, name));
  } catch (error) {
    await rm(draftPath, { force: true });
    throw cannotWrite(folder, error);
  }
}

async function deliver(target: ExtensionTarget, to: Destination, onProgress?: OnProgress): Promise<void> {
  const source = await readSource(target);
  if (await isCurrent(source, to)) {
    onProgress?.(`The extension is up to date for PostgreSQL ${target.version}.`);
    return;
  }
  for (const folder of [to.libraryDir, to.extensionDir]) {
    await access(folder, constants.W_OK).catch((error) => Promise.reject(cannotWrite(folder, error)));
  }
  onProgress?.(`Building the extension for PostgreSQL ${target.version}.`);
  const library = await buildLibrary(source, target);
  // The control file makes the extension available, so it goes last.
  await replaceFile(to.libraryDir, library, 0o755);
  for (const script of source.scripts) await replaceFile(to.extensionDir, script, 0o644);
}

/** Builds the extension, and installs its files in the PostgreSQL of `pgConfig`. */
export async function installExtension(options: {
  pgConfig?: string;
  onProgress?: OnProgress;
}): Promise<InstalledExtension> {
  const target = await describeTarget(options.pgConfig ?? "pg_config");
  await deliver(target, target, options.onProgress);
  const { version, major, libraryDir, extensionDir } = target;
  return { version, major, libraryDir, extensionDir, streams: major >= FIRST_STREAMING_MAJOR };
}

/** The server may run as another user, whatever our umask is. */
async function makeReadableFolder(folder: string): Promise<void> {
  try {
    const firstMade = await mkdir(folder, { recursive: true });
    for (let made = folder; firstMade && made.startsWith(firstMade); made = dirname(made)) {
      await chmod(made, 0o755);
    }
  } catch (error) {
    throw cannotWrite(folder, error);
  }
}

/** Builds the extension into a folder of ours. Returns the settings by which a cluster finds it. */
export async function stageExtension(options: {
  pgConfig: string;
  into: string;
  onProgress?: OnProgress;
}): Promise<Record<string, string>> {
  const target = await describeTarget(options.pgConfig);
  if (target.major < FIRST_CONTROL_PATH_MAJOR) {
    throw new Problem("invalid", `PostgreSQL ${target.version} loads extensions only from its own folders.`, {
      fix: `Use PostgreSQL ${FIRST_CONTROL_PATH_MAJOR}, or run "leafwatch extension install".`,
    });
  }
  const into = resolve(options.into);
  if (into.includes(":")) {
    throw new Problem("invalid", `PostgreSQL cannot search a folder with a colon in its path: ${into}.`, {
      fix: "Choose another folder.",
    });
  }
  const destination = { libraryDir: join(into, "lib"), extensionDir: join(into, "extension") };
  await makeReadableFolder(destination.libraryDir);
  await makeReadableFolder(destination.extensionDir);
  await deliver(target, destination, options.onProgress);
  // PostgreSQL itself appends "extension" to each folder of the control path.
  return {
    extension_control_path: `${into}:$system`,
    dynamic_library_path: `${destination.libraryDir}:$libdir`,
  };
}
