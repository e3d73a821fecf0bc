import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Problem } from "../model/problem.ts";
import { MAJORS, NEWEST_MAJOR } from "../model/versions.ts";
import { fetchedBinDir, fetchInstallation, findMicromamba } from "./fetch-installation.ts";
import { isProgram, pathFolders, runProgram, serverUser } from "./program.ts";

export interface Installation {
  major: number;
  binDir: string;
  /** Sure to exist only if `hasHeaders`. */
  pgConfig: string;
  /** Whether it has the server's headers, PGXS and contrib: all that our extension and its checks need. */
  hasHeaders: boolean;
}

export interface InstallationNeed {
  /** Absent takes the newest that is present. */
  major?: number;
  headers?: boolean;
  onProgress?: (line: string) => void;
}

/** Where packages keep one folder per version: Debian, RPM, Homebrew (twice), Postgres.app and Alpine. */
const VERSIONED_FOLDERS: [parent: string, name: RegExp, bin: string][] = [
  ["/usr/lib/postgresql", /^\d+$/, "bin"],
  ["/usr", /^pgsql-\d+$/, "bin"],
  ["/opt/homebrew/opt", /^postgresql(@\d+)?$/, "bin"],
  ["/usr/local/opt", /^postgresql(@\d+)?$/, "bin"],
  ["/Applications/Postgres.app/Contents/Versions", /^\d+$/, "bin"],
  ["/usr/libexec", /^postgresql\d+$/, "."],
];

function packagedBinDirs(): string[] {
  return VERSIONED_FOLDERS.filter(([parent]) => existsSync(parent)).flatMap(([parent, name, bin]) =>
    readdirSync(parent)
      .filter((entry) => name.test(entry))
      .map((entry) => join(parent, entry, bin)),
  );
}

function candidateBinDirs(): string[] {
  const folders = [
    ...pathFolders(),
    ...packagedBinDirs(),
    "/usr/local/pgsql/bin",
    ...MAJORS.map(fetchedBinDir),
  ];
  const programs = folders.map((folder) => join(folder, "postgres")).filter(isProgram);
  return [...new Set(programs.map((program) => dirname(realpathSync(program))))];
}

async function hasHeaders(pgConfig: string): Promise<boolean> {
  const output = await runProgram(pgConfig, ["--includedir-server", "--pgxs", "--sharedir"]).catch(
    () => null,
  );
  if (output === null) return false;
  const [includeDir = "", pgxs = "", shareDir = ""] = output.split("\n");
  const files = [join(includeDir, "postgres.h"), pgxs, join(shareDir, "extension", "pgstattuple.control")];
  return files.every((file) => existsSync(file));
}

/** Null unless the folder holds a server of a supported major that the server's user can run. */
async function inspectInstallation(binDir: string): Promise<Installation | null> {
  if (!isProgram(join(binDir, "initdb"))) return null;
  const version = await runProgram(join(binDir, "postgres"), ["--version"], { user: serverUser() }).catch(
    () => "",
  );
  const major = Number(/\(PostgreSQL\) (\d+)/.exec(version)?.[1]);
  if (!MAJORS.includes(major)) return null;
  const pgConfig = join(binDir, "pg_config");
  return { major, binDir, pgConfig, hasHeaders: await hasHeaders(pgConfig) };
}

async function chosenInstallation(): Promise<Installation | null> {
  const binDir = process.env.LEAFWATCH_PG_BIN;
  if (!binDir) return null;
  const installation = await inspectInstallation(resolve(binDir));
  if (installation) return installation;
  throw new Problem(
    "invalid",
    `LEAFWATCH_PG_BIN is ${binDir}, which holds no PostgreSQL 14 to 18 that can run.`,
    {
      fix: "Set it to the folder of `postgres` and `initdb`. Under root, an unprivileged user must be able to reach it.",
    },
  );
}

/** All that are present, best first: LEAFWATCH_PG_BIN's, then the newest, then the user's own before ours. */
export async function listInstallations(): Promise<Installation[]> {
  const inspected = await Promise.all(candidateBinDirs().map(inspectInstallation));
  const found = inspected.filter((installation) => installation !== null).sort((a, b) => b.major - a.major);
  const chosen = await chosenInstallation();
  return chosen ? [chosen, ...found] : found;
}

function missing({ major, headers }: InstallationNeed): Problem {
  const version = major ?? NEWEST_MAJOR;
  const debian = `postgresql-${version}${headers ? ` postgresql-server-dev-${version}` : ""}`;
  const rpm = (headers ? ["server", "contrib", "devel"] : ["server"]).map(
    (part) => `postgresql${version}-${part}`,
  );
  const what = `PostgreSQL ${major ?? "14 to 18"}${headers ? " with its server headers and contrib" : ""}`;
  return new Problem("unavailable", `${what} is needed, and was not found.`, {
    fix:
      `Install it (\`apt install ${debian}\` or \`dnf install ${rpm.join(" ")}\` from postgresql.org's repositories, ` +
      `or \`brew install postgresql@${version}\`), set LEAFWATCH_PG_BIN to its bin folder, ` +
      "or put micromamba on PATH so that Leafwatch can fetch it.",
  });
}

/** One that is present, else one fetched with micromamba, else a Problem that says what to install. */
export async function findInstallation(need: InstallationNeed = {}): Promise<Installation> {
  if (need.major !== undefined && !MAJORS.includes(need.major)) {
    throw new Problem("invalid", `Leafwatch runs PostgreSQL 14 to 18, not ${need.major}.`);
  }
  const suits = (candidate: Installation): boolean =>
    (need.major ?? candidate.major) === candidate.major && (candidate.hasHeaders || !need.headers);
  const present = (await listInstallations()).find(suits);
  if (present) return present;

  const micromamba = findMicromamba();
  if (!micromamba) throw missing(need);
  const binDir = await fetchInstallation(micromamba, need.major ?? NEWEST_MAJOR, need.onProgress);
  const fetched = await inspectInstallation(realpathSync(binDir));
  if (fetched && suits(fetched)) return fetched;
  throw new Problem("unavailable", `The PostgreSQL in ${dirname(binDir)} is damaged or cannot run here.`, {
    fix: "Delete it to have it fetched again, or install PostgreSQL yourself.",
  });
}
