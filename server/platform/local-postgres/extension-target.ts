import { execFile } from "node:child_process";
import { resolve, sep } from "node:path";
import { promisify } from "node:util";
import { errorCode, Problem } from "../model/problem.ts";
import { NEWEST_MAJOR, OLDEST_MAJOR } from "../model/versions.ts";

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

export function headersFix(major: number | "NN"): string {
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
