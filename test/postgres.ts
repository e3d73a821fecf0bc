import { execFile } from "node:child_process";
import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";
import { existsSync, statfsSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import type { Connection } from "../server/platform/connections/model.ts";
import { connectTo, withClient } from "../server/platform/local-postgres/client.ts";
import { findInstallation, type Installation } from "../server/platform/local-postgres/installation.ts";
import { cleanEnvironment } from "../server/platform/local-postgres/program.ts";
import { startScratchCluster } from "../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { NEWEST_MAJOR, OLDEST_MAJOR } from "../server/platform/model/versions.ts";
import { copyClusterFiles } from "./cluster-template.ts";
import { addPgvector } from "./pgvector.ts";
import { installationWithExtension, mirrorInstallation } from "./private-installation.ts";

export interface PsqlOptions {
  /** False carries on after a failed statement. The default is true. */
  stopOnError?: boolean;
  variables?: Record<string, string>;
  /** Standard input. */
  input?: string;
}

export interface TestDatabase {
  /** A superuser, over TCP on 127.0.0.1, with a password. */
  connection: Connection;
  url: string;
  /** Runs on a connection of its own. Of several statements, the last one's rows come back. */
  query<Row extends pg.QueryResultRow = pg.QueryResultRow>(sql: string, values?: unknown[]): Promise<Row[]>;
  /** The caller may end the client; stopping the server ends it too. */
  connect(overrides?: Partial<Connection>): Promise<pg.Client>;
  /** Runs a file, or psql with these arguments. */
  psql(fileOrArgs: string | string[], options?: PsqlOptions): Promise<{ stdout: string; stderr: string }>;
}

export interface TestServer extends TestDatabase {
  /** A stand-in: installing into it changes nobody's PostgreSQL. */
  installation: Installation;
  dataDir: string;
  logFile: string;
  createDatabase(name?: string): Promise<TestDatabase>;
  /** One that exists already. */
  database(name: string): TestDatabase;
  /** Keeps the port and the data. `settings` hold until the next restart. */
  restart(settings?: Record<string, string>): Promise<void>;
  /** Takes the server down until `restart`. */
  shutDown(): Promise<void>;
  /** Stops the server and deletes its files. */
  stop(): Promise<void>;
}

export interface ServerOptions {
  major?: number;
  settings?: Record<string, string>;
  /** Whether the extension's files are there. Tests run CREATE EXTENSION themselves. */
  extension?: boolean;
  /** Whether pgvector's files must be there too. */
  pgvector?: boolean;
  /** Where its files go. By default they are in memory, if there is room. */
  parentDir?: string;
}

// Autovacuum is on, but comes only for a test that asks: it takes locks and removes dead tuples at times of its own.
const QUICK_SETTINGS = { fsync: "off", full_page_writes: "off", jit: "off", autovacuum_naptime: "1d" };

const MEMORY_FOLDER = "/dev/shm";
const MEMORY_NEEDED_BYTES = 8 * 2 ** 30;

/** Creating and deleting a database's hundreds of files costs much less in memory. */
function memoryFolder(): string | undefined {
  if (!existsSync(MEMORY_FOLDER)) return undefined;
  const { bavail, bsize } = statfsSync(MEMORY_FOLDER);
  return bavail * bsize >= MEMORY_NEEDED_BYTES ? MEMORY_FOLDER : undefined;
}

export function connectionUrl({ user, password, host, port, database }: Connection): string {
  const login = [user, ...(password === null ? [] : [password])].map(encodeURIComponent).join(":");
  return `postgresql://${login}@${encodeURIComponent(host)}:${port}/${encodeURIComponent(database)}`;
}

function runPsql(
  binDir: string,
  connection: Connection,
  fileOrArgs: string | string[],
  options: PsqlOptions,
): ReturnType<TestDatabase["psql"]> {
  const variables = { ON_ERROR_STOP: options.stopOnError === false ? "off" : "on", ...options.variables };
  const args = [
    ...["--no-psqlrc", "--quiet", "--no-password"],
    ...Object.entries(variables).map(([name, value]) => `--set=${name}=${value}`),
    ...(typeof fileOrArgs === "string" ? ["--file", fileOrArgs] : fileOrArgs),
  ];
  const env = {
    ...cleanEnvironment(),
    PGHOST: connection.host,
    PGPORT: String(connection.port),
    PGUSER: connection.user,
    PGPASSWORD: connection.password ?? "",
    PGDATABASE: connection.database,
    PGCLIENTENCODING: "UTF8",
  };
  return new Promise((resolve, reject) => {
    const child = execFile(
      join(binDir, "psql"),
      args,
      { env, maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => (error ? reject(error) : resolve({ stdout, stderr })),
    );
    child.stdin?.on("error", () => {}).end(options.input);
  });
}

function testDatabase(binDir: string, connection: Connection): TestDatabase {
  return {
    connection,
    url: connectionUrl(connection),
    query: (sql, values) =>
      withClient(connection, async (client) => [await client.query(sql, values)].flat().at(-1)?.rows ?? []),
    connect: (overrides) => connectTo({ ...connection, ...overrides }),
    psql: (fileOrArgs, options = {}) => runPsql(binDir, connection, fileOrArgs, options),
  };
}

/** A SCRAM secret (RFC 5803) of one iteration. With PostgreSQL's 4,096, hashing is much of a connection's cost. */
function quickSecret(password: string): string {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(password, salt, 1, 32, "sha256");
  const key = (name: string): Buffer => createHmac("sha256", salted).update(name).digest();
  const storedKey = createHash("sha256").update(key("Client Key")).digest("base64");
  return `SCRAM-SHA-256$1:${salt.toString("base64")}$${storedKey}:${key("Server Key").toString("base64")}`;
}

/** If servers shared a password, no test would notice one that was sent to the wrong server. */
async function renewPassword(connection: Connection): Promise<void> {
  const password = randomBytes(24).toString("hex");
  await withClient(connection, async (client) => {
    await client.query("SET log_statement = none");
    await client.query(`ALTER ROLE CURRENT_USER PASSWORD '${quickSecret(password)}'`);
  });
  connection.password = password;
}

/** A real server of its own. It goes when `stop` is called or the process ends, however that happens. */
export async function startServer(options: ServerOptions = {}): Promise<TestServer> {
  const { major = NEWEST_MAJOR, extension = true } = options;
  const folder = extension ? null : await createScratchFolder();
  const installation = folder
    ? await mirrorInstallation(
        await findInstallation({ major, headers: true }),
        join(folder.path, "postgresql"),
      )
    : await installationWithExtension(major);
  if (options.pgvector) await addPgvector(installation);
  const settings = { ...QUICK_SETTINGS, ...options.settings };
  const cluster = await startScratchCluster({
    installation,
    settings,
    tcp: true,
    parentDir: options.parentDir ?? folder?.path ?? memoryFolder(),
    createFiles: copyClusterFiles,
  });
  await renewPassword(cluster.connection);
  const main = testDatabase(installation.binDir, cluster.connection);
  return {
    ...main,
    installation,
    dataDir: cluster.dataDir,
    logFile: cluster.logFile,
    async createDatabase(name = `test_${randomBytes(4).toString("hex")}`) {
      // Copying the files is twice as quick as the default, which writes every page to the WAL.
      await main.query(
        `CREATE DATABASE ${pg.escapeIdentifier(name)} ${major >= 15 ? "STRATEGY FILE_COPY" : ""}`,
      );
      return testDatabase(installation.binDir, { ...cluster.connection, database: name });
    },
    database: (name) => testDatabase(installation.binDir, { ...cluster.connection, database: name }),
    restart: cluster.restart,
    shutDown: cluster.stop,
    stop: () => cluster.destroy().then(folder?.remove),
  };
}

/** For a test of each major: the oldest and the newest run always, and those between in the long suite. */
export function tagsOf(major: number): { tags: string[] } {
  return { tags: major === OLDEST_MAJOR || major === NEWEST_MAJOR ? [] : ["long"] };
}
