import { afterAll, beforeAll, expect } from "vitest";
import { createTablespace, dumpSchema, follow, undo } from "./advice.ts";
import { writeAndFlush } from "./leafwatch.ts";
import { startServer } from "./postgres.ts";

export const servers = {};

/** The oldest and the newest major, for the length of a test file. */
export function useServers() {
  beforeAll(async () => {
    for (const major of [14, 18]) {
      servers[major] = await startServer({ major, extension: false, settings: { autovacuum: "off" } });
      await createTablespace(servers[major], "slow");
      await servers[major].query("CREATE ROLE monitor LOGIN PASSWORD 'pw' IN ROLE pg_monitor");
    }
  });
  afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));
}

export const IDLE = { watchedDays: 31 };

export async function databaseWith(script, major = 18) {
  const database = await servers[major].createDatabase();
  const isFixture = script.endsWith(".sql");
  await (isFixture
    ? database.psql(`test/fixtures/verdicts/${script}`, { stopOnError: false })
    : database.psql([], { input: script }));
  return {
    ...database,
    monitor: { connection: { ...database.connection, user: "monitor", password: "pw" } },
  };
}

export const names = (findings) => Object.keys(findings).sort();
export const scan = (database, ...froms) =>
  writeAndFlush(
    database,
    `SET enable_seqscan = off; ${froms.map((from) => `SELECT FROM ${from}`).join(";")}`,
  );

/** Leaves an index that is invalid and ready, as a build does that is cut off in its last wait. */
export async function interrupt(database, ...statements) {
  const [reader, builder] = [await database.connect(), await database.connect()];
  await reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await builder.query("SET lock_timeout = '100ms'");
  for (const statement of statements) await expect(builder.query(statement)).rejects.toThrow(/lock timeout/);
  await Promise.all([reader.end(), builder.end()]);
}

export async function expectRoundTrip(database, findings, major = 18) {
  const before = await dumpSchema(servers[major], database);
  await follow(database, findings);
  expect(await dumpSchema(servers[major], database)).not.toBe(before);
  await undo(database, findings);
  expect(await dumpSchema(servers[major], database)).toBe(before);
}
