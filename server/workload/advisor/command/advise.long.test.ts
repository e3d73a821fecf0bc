import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { failure, runCommand, startCommand } from "../../../../test/command.ts";
import { startPgBouncer } from "../../../../test/pgbouncer.ts";
import { connectionUrl, startServer, type TestDatabase, type TestServer } from "../../../../test/postgres.ts";
import { startStandby } from "../../../../test/standby.ts";

const settings = { shared_preload_libraries: "pg_stat_statements", autovacuum: "off" };
let server: TestServer;

beforeAll(async () => {
  server = await startServer({ extension: false, settings });
  // The view is in another database, in a schema of its own, and older than the server.
  await server.query(`CREATE SCHEMA "St ats"; GRANT USAGE ON SCHEMA "St ats" TO PUBLIC;
    CREATE EXTENSION pg_stat_statements SCHEMA "St ats" VERSION '1.7';
    CREATE ROLE blind LOGIN PASSWORD 'blind'; CREATE ROLE monitor LOGIN PASSWORD 'monitor' IN ROLE pg_monitor`);
});
afterAll(() => server?.stop());

const ROWS = "repeat('x', 100) AS pad FROM generate_series(1, 20000) g";
const PLAIN = `CREATE TABLE t AS SELECT g AS k, ${ROWS}`;
const LOOK_UP = "SELECT * FROM t WHERE k = 1";

async function use(database: TestDatabase, ...statements: string[]) {
  await database.query(statements.map((text) => `${text};`.repeat(30)).join(""));
}

async function observe(setUp: string, ...statements: string[]) {
  const database = await server.createDatabase();
  await database.query(setUp);
  await use(database, ...statements);
  return database;
}

async function advise({ url }: { url: string }, ...flags: string[]) {
  const { code, stdout, stderr } = await runCommand(["advise", url, ...flags]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout;
}

async function suggested(database: { url: string }) {
  const { suggestions } = JSON.parse(await advise(database, "--format", "json"));
  return suggestions.map(({ table, index }) => `${table} ${index.accessMethod} (${index.keys})`).sort();
}

const urlAs = ({ connection }: TestDatabase, user: string) =>
  connectionUrl({ ...connection, user, password: user });

test.each(["UTF8", "LATIN1"])(
  "with odd names in %s, the script runs twice and leaves nothing to suggest",
  async (encoding) => {
    const [table, column] = ['"a ""b`c`\n:é\\"', '"größe\'\\\n"'];
    await server.query(`CREATE DATABASE "in_${encoding}" TEMPLATE template0 ENCODING ${encoding} LOCALE 'C'`);
    const database = server.database(`in_${encoding}`);
    await database.query(`SET client_encoding = UTF8;
    CREATE TABLE ${table} AS SELECT g % 4 AS ${column}, g AS k, ${ROWS}; CREATE INDEX narrow ON ${table} (${column}); ANALYZE`);
    await use(database, `SELECT * FROM ${table} WHERE ${column} = 1 ORDER BY k LIMIT 1`);
    const script = await advise(database, "--format", "sql");
    expect(script).toContain("DROP INDEX CONCURRENTLY public.narrow");
    for (let round = 0; round < 2; round += 1)
      expect((await database.psql([], { input: script })).stderr).not.toMatch(/error/i);
    expect(
      await database.query("SELECT indnatts FROM pg_index WHERE indrelid = $1::regclass", [table]),
    ).toEqual([{ indnatts: 2 }]);
    expect(await suggested(database)).toEqual([]);
  },
);

test("no index is suggested that would refuse a value which its table holds", async () => {
  const long = "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 300) g)";
  const database = await observe(
    `CREATE TABLE long AS SELECT ARRAY['t' || g] AS tags, 'u' || g AS url, ${ROWS}; CREATE TABLE short AS TABLE long;
    INSERT INTO long VALUES (ARRAY[${long}], ${long});
    INSERT INTO short VALUES (ARRAY(SELECT md5(g::text) FROM generate_series(1, 300) g)); ANALYZE`,
    ...["long", "short"].flatMap((table) => [
      `SELECT * FROM ${table} WHERE tags @> '{t1}'`,
      `SELECT * FROM ${table} WHERE url = 'u1'`,
    ]),
  );
  expect(await suggested(database)).toEqual(["long hash (url)", "short btree (url)", "short gin (tags)"]);
});

test("what could not be judged does not pass for a workload that needs nothing", async () => {
  const database = await observe(PLAIN, LOOK_UP);
  expect(await advise(database)).toMatch(/may be incomplete.*Run: ANALYZE public\.t;/s);
  await database.query("ANALYZE");
  expect(await advise(database, "--storage-budget", "16 kB")).toContain("No index that fits in 16 kB");
  expect(await runCommand(["advise", urlAs(database, "blind")])).toMatchObject(
    failure("GRANT pg_read_all_stats TO blind"),
  );
  await database.query("SELECT 1");
  expect(await runCommand(["advise", urlAs(database, "monitor")])).toMatchObject(failure("pg_read_all_data"));
});

test("pages that functions and foreign keys read out of sight get a note", async () => {
  const database = await observe(
    `CREATE TABLE parent (k int PRIMARY KEY); INSERT INTO parent SELECT generate_series(1, 21000);
    ${PLAIN}; ALTER TABLE t ADD FOREIGN KEY (k) REFERENCES parent; ANALYZE;
    CREATE FUNCTION f() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END'`,
    "SELECT f()",
    "SELECT now()",
  );
  await database.query(
    Array.from({ length: 30 }, (_, at) => `DELETE FROM parent WHERE k = ${20001 + at};`).join(""),
  );
  const { notes } = JSON.parse(await advise(database, "--format", "json"));
  const told = expect.stringContaining("pg_stat_statements.track = all");
  expect(new Set(notes.map(({ table, message, queryIds }) => [table, message, queryIds.length]))).toEqual(
    new Set([
      ["parent", told, 1],
      [null, told, 1],
    ]),
  );
});

test("a role that may read only the parent of partitions is told what it lacks", async () => {
  const database = await observe(
    `CREATE TABLE t (k int, pad text) PARTITION BY RANGE (pad); CREATE TABLE part PARTITION OF t DEFAULT;
    INSERT INTO t SELECT g, ${ROWS}; ANALYZE part; GRANT SELECT ON t TO monitor`,
    LOOK_UP,
  );
  expect(await advise({ url: urlAs(database, "monitor") })).toContain("SELECT on it and on each partition");
  expect(await suggested(database)).toEqual(["t btree (k)"]);
});

test("it advises through PgBouncer, and on a standby from that node's statements", async () => {
  await server.query(`${PLAIN}; ANALYZE t`);
  await use(server, LOOK_UP);
  const bouncer = await startPgBouncer(server.connection);
  onTestFinished(() => bouncer.stop());
  expect(await suggested({ url: connectionUrl(bouncer.connection) })).toEqual(["t btree (k)"]);

  const standby = await startStandby(server, { extension: false, settings });
  onTestFinished(() => standby.stop());
  expect(await suggested(standby)).toEqual([]);
  await use(standby, LOOK_UP);
  const [{ writeCost }] = JSON.parse(await advise(standby, "--format", "json")).suggestions;
  expect(writeCost).toEqual({ addedEntries: null, endedHotUpdates: null, addedMs: null });
});

test("Ctrl-C prints no advice", async () => {
  const database = await observe(`${PLAIN}; ANALYZE`, LOOK_UP);
  const holder = await database.connect();
  onTestFinished(() => holder.end());
  await holder.query("BEGIN; LOCK t");
  const { child, exited } = startCommand(["advise", database.url]);
  await expect
    .poll(() => server.query("SELECT FROM pg_locks WHERE NOT granted"), { timeout: 60_000 })
    .toHaveLength(1);
  child.kill("SIGINT");
  expect(await exited).toEqual({ code: 130, stdout: "", stderr: "Interrupted.\n" });
});

test("a server without pg_stat_statements is told the next step", async () => {
  const bare = await startServer({ extension: false });
  onTestFinished(() => bare.stop());
  expect(await runCommand(["advise", bare.url])).toMatchObject(failure("shared_preload_libraries"));
  await bare.restart(settings);
  expect(await runCommand(["advise", bare.url])).toMatchObject(failure("CREATE EXTENSION"));
});
