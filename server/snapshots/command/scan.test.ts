import { execFileSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runCommand, startCommand } from "../../../test/command.ts";
import {
  holdScanOf,
  leafwatchConnections,
  monitorOf,
  PATIENTLY,
  smallDatabase,
} from "../../../test/leafwatch.ts";
import { connectionUrl, startServer } from "../../../test/postgres.ts";

let server;
let awkward;
let monitorUrl;

beforeAll(async () => {
  server = await startServer();
  awkward = await server.createDatabase("a/b");
  await awkward.psql("test/fixtures/awkward-database.sql", { stopOnError: false });
  await awkward.query(`CREATE EXTENSION leafwatch; CREATE ROLE monitor LOGIN PASSWORD '12#b' IN ROLE pg_monitor;
    CREATE TABLE sparse AS SELECT generate_series(1, 100000) AS k; CREATE INDEX "sparse\u001b[2J" ON sparse (k);
    DELETE FROM sparse WHERE k % 10 <> 0`);
  await awkward.query("VACUUM sparse");
  monitorUrl = `postgres://monitor:12#b@127.0.0.1:${server.connection.port}/a%2Fb`;
});
afterAll(() => server?.stop());

async function scanJson(args, env) {
  const { code, stdout, stderr } = await runCommand(["scan", ...args, "--format", "json"], env);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("JSON ranks an untidy database as pg_monitor, with unknowns null", async () => {
  const temporary = await awkward.connect();
  await temporary.query("CREATE TEMP TABLE mine (a int PRIMARY KEY)");
  const { indexes, partitionedIndexes, findings } = await scanJson([monitorUrl]);
  const named = (name) => indexes.find((index) => index.name === name);
  const [truth] = await awkward.query(`SELECT * FROM "Tools".pgstatindex($1)`, ['"sparse\u001b[2J"']);

  expect(findings).toMatchObject([{ kind: "invalid", schema: "public", name: "people_email" }]);
  expect(indexes[0]).toMatchObject({
    database: "a/b",
    schema: "public",
    table: "sparse",
    accessMethod: "btree",
    sizeBytes: Number(truth.index_size),
    source: "exact",
    leafDensityPercent: truth.avg_leaf_density,
    leafFragmentationPercent: truth.leaf_fragmentation,
    skipReason: null,
  });
  expect(named("by size; 100% é")).toMatchObject({
    schema: "Sales.EU",
    table: 'Order "Lines" 2025',
    source: "exact",
  });
  expect(named("never_used_pkey")).toMatchObject({
    leafPages: 0,
    leafDensityPercent: null,
    skipReason: null,
  });
  expect(named("people_email")).toMatchObject({
    source: null,
    skipReason: expect.stringContaining("Invalid"),
  });
  expect(named("shapes_hash")).toMatchObject({ leafDensityPercent: null, counts: { liveItems: 20000 } });
  expect(named("shapes_gin").sizeBytes).toBeGreaterThan(0);
  expect(indexes.filter(({ table }) => table === "documents")).toMatchObject([
    { schema: "pg_toast", source: "exact" },
  ]);
  expect([named("events_id"), named("mine_pkey")]).toEqual([undefined, undefined]);
  expect(named("events_old_id_idx")).toMatchObject({ source: "exact", partitionOf: "public.events_id" });
  expect(partitionedIndexes).toMatchObject([{ name: "events_id", partitionCount: 2, source: "exact" }]);
});

test("CSV is safe in a spreadsheet, and the table is safe in a terminal", async () => {
  const rows = parse((await runCommand(["scan", monitorUrl, "--format", "csv"])).stdout, { columns: true });
  expect(rows.map(({ name }) => name)).toContain("'=SUM(A1) <b>x</b>/y");
  expect(rows.find(({ name }) => name === "never_used_pkey").leafDensityPercent).toBe("");

  const { stdout } = await runCommand(["scan", monitorUrl]);
  expect(stdout.split("\n")[6]).toMatch(
    /^public\."sparse\\u001b\[2J" +btree +2\.2 MB +1\.9 MB .*mostly sparse leaf pages/,
  );
  expect(stdout).not.toContain("\u001b");
  expect(stdout).toMatch(/never_used_pkey.*empty/);
});

test("a long table leaves out small indexes and a long list abridges info, unless --all", async () => {
  const database = await smallDatabase(server, 0);
  const twins = Array.from({ length: 60 }, (_, at) => `CREATE INDEX twin_${at} ON tiny (k);`);
  await database.query(`CREATE TABLE tiny (k int); ${twins.join("")}
    CREATE TABLE big AS SELECT generate_series(1, 20000) AS k; CREATE INDEX big_k ON big (k);
    CREATE TABLE same AS SELECT 1 AS k FROM generate_series(1, 2)`);
  await expect(database.query("CREATE UNIQUE INDEX CONCURRENTLY failed ON same (k)")).rejects.toThrow();
  const [brief, whole] = await Promise.all([
    runCommand(["scan", database.url]),
    runCommand(["scan", database.url, "--all"]),
  ]);
  const rowsOf = ({ stdout }) => stdout.match(/^public\.(twin_\d+|big_k)(?= +btree)/gm);

  expect(brief.stdout).toMatch(
    /^6\d indexes measured in .*Reclaimable by rebuilds: 0 B, not counting 1 index of unknown bloat\.\n3 tables measured.*\nDatabase size: .* MB\.\nFindings: 1 warning and 59 info\./,
  );
  expect(rowsOf(brief)).toEqual(["public.big_k"]);
  expect(brief.stdout).toMatch(/Not shown: 6\d indexes under 100 kB\. --all lists them\./);
  expect(brief.stdout.match(/^INFO duplicate/gm)).toHaveLength(59);
  expect(brief.stdout).toMatch(/^public\.failed +btree .*Invalid: its build failed/m);
  expect(brief.stdout.match(/DROP INDEX.*;/g)).toEqual(["DROP INDEX CONCURRENTLY public.failed;"]);
  expect(rowsOf(whole)).toHaveLength(61);
  expect(whole.stdout.match(/DROP INDEX CONCURRENTLY .*;/g)).toHaveLength(60);
});

test("--index takes a plain name or one written as in SQL, and refuses an unknown one", async () => {
  const { indexes } = await scanJson([
    monitorUrl,
    "--index",
    '"Sales.EU"."by size; 100% é"',
    "--index",
    "PUBLIC.Totals_Day",
    "--index",
    "totals_day",
  ]);
  expect(indexes.map(({ name }) => name).sort()).toEqual(["by size; 100% é", "totals_day"]);
  expect(await runCommand(["scan", monitorUrl, "--index", "nope"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("no index nope"),
  });
  expect((await scanJson([monitorUrl, "--index", "pg_catalog.pg_class_oid_index"])).indexes).toMatchObject([
    { schema: "pg_catalog", source: "exact" },
  ]);
});

test("a large index is sampled unless --exact, and --no-dead-rows says what it overlooks", async () => {
  const database = await smallDatabase(server, 0);
  await database.query(`CREATE TABLE big AS SELECT generate_series(1, 100000) AS k;
    CREATE INDEX big_k ON big (k, lpad('', 400)); DELETE FROM big WHERE k % 2 = 0`);
  const [sampled] = (await scanJson([database.url])).indexes;
  const [exact] = (await scanJson([database.url, "--exact"])).indexes;
  expect([sampled.source, exact.source]).toEqual(["sampled", "exact"]);
  for (const { rebuiltBytes, sizeBytes } of [sampled, exact])
    expect(rebuiltBytes / sizeBytes).toBeCloseTo(0.5, 1);
  const { stdout } = await runCommand(["scan", database.url, "--no-dead-rows"]);
  expect(stdout).toMatch(/big_k .*±.*sampled +\[1\]\n[\s\S]*\[1\] Dead tuples were not checked/);
  expect((await runCommand(["scan", database.url, "--max-mb-per-second", "0"])).stderr).toContain("above 0");
});

test("without our extension it samples rows beside pgstattuple, and with no right to them it estimates and says how to get more", async () => {
  const database = await smallDatabase(server, 1);
  const [ours] = (await scanJson([database.url])).indexes;
  await database.query("DROP EXTENSION leafwatch");
  const monitor = connectionUrl(await monitorOf(database));
  const stock = { readPath: null, leafDensityPercent: ours.leafDensityPercent };
  expect((await scanJson([monitor])).indexes).toMatchObject([{ ...stock, source: "pgstattuple" }]);
  await database.query("DELETE FROM t1 WHERE k % 2 = 0");
  const sampled = await scanJson([database.url]);
  expect(sampled).toMatchObject({
    indexes: [{ ...stock, source: "rows", isDensityImplied: null }],
    tables: [{ schema: "public", name: "t1", source: "rows" }],
  });
  expect(sampled.indexes[0].rebuiltBytes / ours.sizeBytes).toBeCloseTo(0.52, 1);
  // 226 such rows fill a page.
  expect(sampled.tables[0].rebuiltBytes).toBe(Math.ceil(10_000 / 226) * 8192);
  expect(sampled.databaseBytes).toBeGreaterThan(sampled.tables[0].sizeBytes + ours.sizeBytes);
  await database.query("DROP EXTENSION pgstattuple");
  const { code, stdout, stderr } = await runCommand(["scan", monitor, "--format", "json"]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout).tables).toMatchObject([
    { sizeBytes: sampled.tables[0].sizeBytes, rebuiltBytes: null },
  ]);
  expect(stderr).toContain("GRANT pg_read_all_data TO monitor_");
  expect(JSON.parse(stdout).indexes).toMatchObject([
    { sizeBytes: ours.sizeBytes, source: "estimate", leafDensityPercent: null },
  ]);
  expect(stderr).toContain("CREATE EXTENSION leafwatch;");
});

test("it has no budget unless given one, and what a budget does not reach gets an estimate", async () => {
  const database = await smallDatabase(server, 20);
  const sources = async (...args) =>
    (await scanJson([database.url, "--no-dead-rows", ...args])).indexes.map(({ source }) => source).sort();
  expect(await sources()).toEqual(Array(20).fill("exact"));
  // Each has 57 pages.
  expect(await sources("--max-pages", "1000")).toEqual([
    ...Array(3).fill("estimate"),
    ...Array(17).fill("exact"),
  ]);
});

test("PG* variables and the password file fill in what the text leaves out", async ({ onTestFinished }) => {
  const dir = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  onTestFinished(() => rm(dir, { recursive: true }));
  const env = { PGHOST: "127.0.0.1", PGPORT: String(server.connection.port), PGUSER: "monitor" };
  await writeFile(join(dir, "pgpass"), "127.0.0.1:*:*:monitor:12#b\n", { mode: 0o600 });
  for (const password of [{ PGPASSWORD: "12#b" }, { PGPASSFILE: join(dir, "pgpass") }]) {
    expect(
      (await scanJson(["dbname=a/b", "--index", "totals_day"], { ...env, ...password })).indexes,
    ).toHaveLength(1);
  }
});

test("a failure prints its cause and no password", async () => {
  const url = connectionUrl({ ...server.connection, password: "hunter2" });
  for (const [args, cause] of [
    [["scan", url], "refused the password"],
    [[url], "unknown command"],
    [["scan", "--format", url], "is invalid"],
  ]) {
    const { code, stdout, stderr } = await runCommand(args);
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toContain(cause);
    expect(stderr).not.toContain("hunter2");
  }
});

test("Ctrl-C stops the server's scan and prints what was measured; the password is not in the process list", async () => {
  const database = await smallDatabase(server);
  const hold = await holdScanOf(database, "t2_k");
  const { child, exited } = startCommand(["scan", database.url, "--format", "json"]);
  await hold.reached();
  expect(execFileSync("ps", ["-o", "args=", "-p", String(child.pid)], { encoding: "utf8" }).trim()).toBe(
    "leafwatch",
  );
  child.kill("SIGINT");
  const { code, stdout } = await exited;
  expect(code).toBe(130);
  expect(JSON.parse(stdout).indexes.map(({ source }) => source)).toEqual(["exact", null, null]);
  await expect.poll(() => leafwatchConnections(database), PATIENTLY).toBe(0);
});
