import { execFile } from "node:child_process";
import { chmod, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { connect } from "../server/platform/connections/connect.ts";
import { resolveLocalConnection } from "../server/platform/connections/libpq/local-connection.ts";
import type { Connection } from "../server/platform/connections/model.ts";
import { describeError, isProblem } from "../server/platform/model/problem.ts";
import type { TestServer } from "./postgres.ts";

/** Where a connection ended up, in the server's own words, or why it failed. */
export type Arrival =
  | { port: number; database: string; user: string; socket: boolean; tls: boolean; client: string | null }
  | string;

const WHERE_AM_I = `SELECT json_build_object('port', current_setting('port')::int, 'database', current_database(),
  'user', current_user, 'socket', inet_client_addr() IS NULL, 'tls', ssl, 'client', client_dn) AS arrival
  FROM pg_stat_ssl WHERE pid = pg_backend_pid()`;

/** A failure that is no `Problem` is a fault of ours, and fails the test. */
export async function arrive(connection: Connection | Promise<Connection>): Promise<Arrival> {
  try {
    const client = await connect(await connection);
    return (await client.query(WHERE_AM_I).finally(() => client.end())).rows[0].arrival;
  } catch (error) {
    if (!isProblem(error)) throw error;
    return describeError(error);
  }
}

/** A string is part of our error. An object is part of the arrival. */
export function expectArrival(arrival: Arrival, expected: object | string): void {
  expect(arrival).toEqual(
    typeof expected === "string" ? expect.stringContaining(expected) : expect.objectContaining(expected),
  );
}

/** An empty home folder for the length of a test, in which both psql and Leafwatch can be tried. */
export async function openTerminal(server: TestServer) {
  const home = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  onTestFinished(() => rm(home, { recursive: true }));
  const context = (env: object) => ({ HOME: home, PGSYSCONFDIR: join(home, "etc"), ...env });

  const ours = (text: string, env = {}) => arrive(resolveLocalConnection(text, home, context(env)));
  const psql = (text: string, env = {}) =>
    new Promise<Arrival>((resolve, reject) => {
      execFile(
        join(server.installation.binDir, "psql"),
        ["-XwAt", "--command", WHERE_AM_I, ...(text === "" ? [] : ["--dbname", text])],
        { cwd: home, env: { PGCLIENTENCODING: "UTF8", ...context(env) } },
        (error, stdout, stderr) => {
          if (!error) resolve(JSON.parse(stdout));
          // Status 2 is a failure to connect.
          else if (error.code === 2) resolve(stderr);
          else reject(error);
        },
      );
    });

  /** Both arrive at the same place, or both fail. */
  async function compare(text: string, env = {}): Promise<Arrival> {
    const [theirs, arrival] = await Promise.all([psql(text, env), ours(text, env)]);
    expect(arrival, `psql said ${JSON.stringify(theirs)} to ${text}`).toEqual(
      typeof theirs === "string" ? expect.any(String) : theirs,
    );
    return arrival;
  }

  return {
    home,
    ours,
    psql,
    compare,
    /** As `compare`, and the result is the one expected, so that the two cannot agree by accident. */
    agree: async (text: string, expected: object | string, env = {}) =>
      expectArrival(await compare(text, env), expected),
    async write(name: string, content: string | Buffer, mode = 0o600): Promise<string> {
      const path = join(home, name);
      await mkdir(dirname(path), { recursive: true });
      await rm(path, { force: true });
      await writeFile(path, content);
      await chmod(path, mode);
      return path;
    },
  };
}

/** Puts lines at the top of pg_hba.conf. They count from the server's next restart. */
export async function addLoginRules(server: TestServer, ...lines: string[]): Promise<void> {
  const path = join(server.dataDir, "pg_hba.conf");
  await writeFile(path, [...lines, await readFile(path, "utf8")].join("\n"));
}
