import { afterAll, beforeAll, expect, test } from "vitest";
import { startServer } from "../../test/postgres.ts";
import * as report from "./connection-report.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

const checkConnection = (connection) => report.checkConnection(async () => connection);
const warnings = ({ checks }) => checks.filter(({ status }) => status !== "ok");

async function newRole(database, user) {
  await database.query(`CREATE ROLE "${user}" LOGIN PASSWORD 'pw'`);
  return { ...database.connection, user, password: "pw" };
}

/** Runs what the report says to run, and checks again. */
async function follow(database, connection) {
  const commands = warnings(await checkConnection(connection)).flatMap((check) => check.commands);
  expect(commands).not.toEqual([]);
  for (const { text } of commands) await database.query(text);
  return checkConnection(connection);
}

test("following the advice takes a bare role and database to streaming scans", async () => {
  const database = await server.createDatabase();
  const connection = await newRole(database, "New Monitor");
  const before = await checkConnection(connection);
  expect(before).toMatchObject({
    connected: true,
    serverVersion: expect.stringMatching(/^18\./),
    source: "estimate",
    canStream: false,
  });
  expect(warnings(before).map(({ topic }) => topic)).toEqual([
    "rows",
    "extension",
    "privileges",
    "statistics",
  ]);

  const after = await follow(database, connection);
  expect(after).toMatchObject({ source: "exact", canStream: true });
  expect(warnings(after)).toEqual([]);
});

test("pg_read_all_data is offered with what it allows, and settles the need for column statistics too", async () => {
  const database = await server.createDatabase();
  const connection = await newRole(database, "reader");
  const offer = warnings(await checkConnection(connection)).find(({ topic }) => topic === "rows");
  expect(offer.fix).toContain("read every table in every database");
  await database.query(offer.commands[0].text);
  const granted = await checkConnection(connection);
  expect(granted.source).toBe("rows");
  expect(warnings(granted).map(({ topic }) => topic)).toEqual(["extension", "privileges"]);
});

test("a closed schema and a revoked function get their exact grants, and pgstattuple serves meanwhile", async () => {
  const database = await server.createDatabase();
  const connection = await newRole(database, "watcher");
  await database.query(`GRANT pg_monitor TO watcher; CREATE EXTENSION pgstattuple;
    CREATE SCHEMA "My Tools"; CREATE EXTENSION leafwatch SCHEMA "My Tools";
    REVOKE ALL ON ALL FUNCTIONS IN SCHEMA "My Tools" FROM pg_stat_scan_tables`);
  expect(await checkConnection(connection)).toMatchObject({ source: "pgstattuple", canStream: false });
  expect(await follow(database, connection)).toMatchObject({ source: "exact" });
});

test("a server without the extension's files is told to install them", async ({ onTestFinished }) => {
  const bare = await startServer({ extension: false });
  onTestFinished(bare.stop);
  expect(warnings(await checkConnection(bare.connection))).toMatchObject([
    { topic: "pgstattuple", commands: [{ text: "CREATE EXTENSION pgstattuple;" }] },
    {
      topic: "extension",
      commands: [
        { text: "sudo make install PG_CONFIG=/usr/lib/postgresql/18/bin/pg_config" },
        { text: "CREATE EXTENSION leafwatch;" },
      ],
    },
  ]);
});

test.each([
  [{ password: "not this one" }, "refused the password"],
  [{ database: "Missing" }, 'no database "Missing"'],
])("%o is a failed check with a fix", async (wrong, cause) => {
  expect(await checkConnection({ ...server.connection, ...wrong })).toMatchObject({
    connected: false,
    checks: [
      { status: "failed", summary: expect.stringContaining(cause), fix: expect.stringContaining("Check") },
    ],
  });
});
