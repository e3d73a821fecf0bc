import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { basename, delimiter, dirname, join, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { errorCode, Problem } from "../model/problem.ts";
import { NEWEST_MAJOR, OLDEST_MAJOR } from "../model/versions.ts";
import { PACKAGE_ROOT } from "../package.ts";

/** PostgreSQL 16 and later use the second on macOS. */
export const LIBRARY_NAMES = ["leafwatch.so", "leafwatch.dylib"];

/** Leaves out tests, and whatever a `make` in the checkout left behind. */
const SOURCE_PATH = /^(Makefile|leafwatch\.control|sql\/.*\.sql|src\/.*\.[ch])$/;
const TOOLS_FIX =
  "Install build-essential (Debian, Ubuntu), gcc and make (Red Hat, SUSE), or Xcode's command line tools (macOS).";

export interface ExtensionFile {
  name: string;
  content: Buffer;
}

export interface ExtensionSource {
  files: ExtensionFile[];
  /** The SQL scripts and then the control file, named as they are installed. */
  scripts: ExtensionFile[];
  /** Of the files and the server version. It is compiled into the library. */
  digest: string;
}

/** All that a build needs, in order of name. */
export async function readSourceFiles(): Promise<ExtensionFile[]> {
  const folder = join(PACKAGE_ROOT, "extension");
  const names = (await readdir(folder, { recursive: true })).filter((name) => SOURCE_PATH.test(name)).sort();
  return Promise.all(names.map(async (name) => ({ name, content: await readFile(join(folder, name)) })));
}

export async function readSource(target: ExtensionTarget): Promise<ExtensionSource> {
  const files = await readSourceFiles();
  const hash = createHash("sha256").update(target.version);
  for (const { name, content } of files) hash.update(`\0${name}\0`).update(content);
  const scripts = [".sql", ".control"]
    .flatMap((ending) => files.filter(({ name }) => name.endsWith(ending)))
    .map(({ name, content }) => ({ name: basename(name), content }));
  return { files, scripts, digest: hash.digest("hex") };
}

function firstOnPath(programs: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return programs.find((program) => folders.some((folder) => existsSync(join(folder, program))));
}

function checkHeaders({ major, version, pgxsMakefile, serverHeaderDir }: ExtensionTarget): void {
  const missing = [join(serverHeaderDir, "postgres.h"), pgxsMakefile].find((file) => !existsSync(file));
  if (missing) {
    const message = `The server headers of PostgreSQL ${version} are not installed: ${missing} is missing.`;
    throw new Problem("unavailable", message, { fix: headersFix(major) });
  }
  if (/\s/.test(pgxsMakefile)) {
    const message = `PostgreSQL's build system cannot work from a path with a space: ${pgxsMakefile}.`;
    throw new Problem("invalid", message, { fix: "Install PostgreSQL in a folder without one." });
  }
}

/** Returns the name of GNU make. */
function checkTools(): string {
  const make = firstOnPath(["gmake", "make"]);
  if (!make) {
    throw new Problem("unavailable", "Building the extension needs make, which is not on PATH.", {
      fix: TOOLS_FIX,
    });
  }
  if (!firstOnPath(["cc", "gcc", "clang"])) {
    throw new Problem("unavailable", "Building the extension needs a C compiler, and none is on PATH.", {
      fix: TOOLS_FIX,
    });
  }
  return make;
}

/** Make expands the value and then hands it to a shell. */
function quoteForMake(word: string): string {
  return `'${word.replaceAll("'", "'\\''").split("$").join("$$")}'`;
}

async function runMake(make: string, folder: string, variables: string[]): Promise<void> {
  // Flags of a make that runs us are not meant for this build.
  const env = { ...process.env, MAKEFLAGS: "" };
  try {
    await promisify(execFile)(make, ["-s", `-j${availableParallelism()}`, ...variables], {
      cwd: folder,
      env,
    });
  } catch (cause) {
    const output = ((cause as { stderr?: string }).stderr || String(cause)).trim().split("\n").slice(0, 20);
    throw new Problem("unavailable", `The extension did not build:\n${output.join("\n")}\n`, {
      fix: "If a header is missing, install the development package that has it.",
      cause,
    });
  }
}

/** Compiles in a scratch folder, which it removes. */
export async function buildLibrary(source: ExtensionSource, target: ExtensionTarget): Promise<ExtensionFile> {
  checkHeaders(target);
  const make = checkTools();
  const folder = await mkdtemp(join(tmpdir(), "leafwatch-extension-"));
  try {
    for (const { name, content } of source.files) {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content);
    }
    const variables = [`PG_CONFIG=${quoteForMake(target.pgConfig)}`, `SOURCE_DIGEST=${source.digest}`];
    await runMake(make, folder, variables);
    const name = (await readdir(folder)).find((file) => LIBRARY_NAMES.includes(file));
    if (!name) throw new Problem("internal", "The extension's build ended without making a library.");
    return { name, content: await readFile(join(folder, name)) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

const PG_CONFIG_TIMEOUT_MS = 30_000;
const NAME_ANOTHER = "Name the pg_config of the server that you want to watch, with --pg-config PATH.";

/** A PostgreSQL installation to build the extension for, as its `pg_config` describes it. */
export interface ExtensionTarget {
  pgConfig: string;
  /** Such as "18.6". */
  version: string;
  major: number;
  libraryDir: string;
  extensionDir: string;
  serverHeaderDir: string;
  pgxsMakefile: string;
}

function headersFix(major: number | "NN"): string {
  return `Install postgresql-server-dev-${major} (Debian, Ubuntu) or postgresql${major}-devel (Red Hat, SUSE).`;
}

function explainFailure(pgConfig: string, cause: unknown): Problem {
  if (errorCode(cause) === "ENOENT") {
    const message = pgConfig.includes(sep) ? `${pgConfig} does not exist.` : `${pgConfig} is not on PATH.`;
    return new Problem("unavailable", message, { fix: `${NAME_ANOTHER} ${headersFix("NN")}`, cause });
  }
  const reason = (cause as { stderr?: string }).stderr?.trim() || (errorCode(cause) ?? "it failed");
  return new Problem("invalid", `${pgConfig} could not be run as pg_config (${reason}).`, {
    fix: NAME_ANOTHER,
    cause,
  });
}

async function askPgConfig(pgConfig: string, flags: string[]): Promise<string[]> {
  try {
    const { stdout } = await promisify(execFile)(pgConfig, flags, { timeout: PG_CONFIG_TIMEOUT_MS });
    return stdout.trim().split("\n");
  } catch (error) {
    throw explainFailure(pgConfig, error);
  }
}

export async function describeTarget(program: string): Promise<ExtensionTarget> {
  // The build runs in another folder, where a relative path would mean something else.
  const pgConfig = program.includes(sep) ? resolve(program) : program;
  const flags = ["--version", "--pkglibdir", "--sharedir", "--includedir-server", "--pgxs"];
  const [banner, libraryDir, shareDir, serverHeaderDir, pgxsMakefile] = await askPgConfig(pgConfig, flags);
  const version = /^PostgreSQL (\d\S*)/.exec(banner ?? "")?.[1];
  if (!version || !libraryDir || !shareDir || !serverHeaderDir || !pgxsMakefile) {
    throw new Problem("invalid", `${pgConfig} does not answer as pg_config does.`, { fix: NAME_ANOTHER });
  }
  const major = Number.parseInt(version, 10);
  if (major < OLDEST_MAJOR || major > NEWEST_MAJOR) {
    throw new Problem(
      "invalid",
      `The extension supports PostgreSQL ${OLDEST_MAJOR} to ${NEWEST_MAJOR}, and ${pgConfig} belongs to ${version}.`,
      { fix: NAME_ANOTHER },
    );
  }
  const extensionDir = resolve(shareDir, "extension");
  return { pgConfig, version, major, libraryDir, extensionDir, serverHeaderDir, pgxsMakefile };
}
