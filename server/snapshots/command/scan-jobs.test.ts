import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { failure, runCommand, startCommand } from "../../../test/command.ts";
import { holdScanOf, leafwatchConnections, PATIENTLY } from "../../../test/leafwatch.ts";
import { startPgBouncer } from "../../../test/pgbouncer.ts";
import { connectionUrl, startServer } from "../../../test/postgres.ts";

const LONG = { tags: "long" };
const PAGE_FIGURES = `source sizeBytes scannedPages treeLevel internalPages leafPages emptyPages deletedPages entryCount
  leafDensityPercent leafFragmentationPercent sequentialPercent forwardJumpPercent freePageBytes leftDeadLeaves`;

let server;
let database;
let alone;

/** About 7,500 pages, enough for three jobs, with split and deleted ones among them. */
async function largeIndex() {
  const made = await server.createDatabase();
  await made.query(`CREATE EXTENSION leafwatch; CREATE TABLE t AS SELECT generate_series(1, 1100000, 4) AS k;
    CREATE INDEX t_k ON t (k) WITH (fillfactor = 10);
    INSERT INTO t SELECT 500000 + g % 997 FROM generate_series(1, 30000) g; DELETE FROM t WHERE k < 50000`);
  await made.query("VACUUM t");
  return made;
}

const flags = (jobs) => `--index t_k --exact --jobs ${jobs} --format json`.split(" ");
const pageFigures = (index) => PAGE_FIGURES.split(/\s+/).map((name) => [name, index[name]]);

async function scan(url, jobs, ...more) {
  const { code, stdout, stderr } = await runCommand(["scan", url, ...flags(jobs), ...more]);
  expect(code, stderr).toBe(0);
  return { index: JSON.parse(stdout).indexes[0], stderr };
}

beforeAll(async () => {
  server = await startServer({ settings: { shared_buffers: "2MB" } });
  database = await largeIndex();
  alone = (await scan(database.url, 1)).index;
});
afterAll(() => server?.stop());

test("gives one job's figures, with as many jobs as the server lets in", async () => {
  await database.query("CREATE ROLE two LOGIN PASSWORD 'p' CONNECTION LIMIT 2 IN ROLE pg_monitor");
  const { index, stderr } = await scan(
    connectionUrl({ ...database.connection, user: "two", password: "p" }),
    3,
  );
  expect(stderr).toMatch(/Going on with 2 of 3 jobs\. .*too many connections/);
  expect(alone.deletedPages).toBeGreaterThan(0);
  expect(pageFigures(index)).toEqual(pageFigures(alone));
  expect(Math.abs(index.rebuiltBytes / alone.rebuiltBytes - 1)).toBeLessThan(0.005);
});

test("Ctrl-C stops every job, and a lost connection ends the scan", async () => {
  const held = await largeIndex();
  const hold = await holdScanOf(held, "t_k");
  async function startThree() {
    const started = startCommand(["scan", held.url, ...flags(3)]);
    await expect.poll(hold.waiting, PATIENTLY).toHaveLength(3);
    return started;
  }
  const interrupted = await startThree();
  interrupted.child.kill("SIGINT");
  expect(await interrupted.exited).toMatchObject({ code: 130, stderr: "Interrupted.\n" });
  await expect.poll(() => leafwatchConnections(held), PATIENTLY).toBe(0);

  const cut = await startThree();
  await held.query("SELECT pg_terminate_backend($1, 10000)", [Math.max(...(await hold.waiting()))]);
  await hold.release();
  const ended = await cut.exited;
  expect(ended).toMatchObject(failure("The connection to the server was lost"));
  expect(JSON.parse(ended.stdout).indexes).toMatchObject([{ source: null, leafPages: null }]);
  await expect.poll(() => leafwatchConnections(held), PATIENTLY).toBe(0);
});

test("works through a pooler with one server connection", LONG, async () => {
  const pooler = await startPgBouncer(database.connection);
  onTestFinished(pooler.stop);
  expect(pageFigures((await scan(connectionUrl(pooler.connection), 3)).index)).toEqual(pageFigures(alone));
});

test("the jobs share one budget", LONG, async () => {
  const startedMs = performance.now();
  const { index } = await scan(database.url, 3, "--max-mb-per-second", "10");
  // The last piece, of up to 2.4 s of the rate, is not waited for. A slow machine only adds to the time.
  expect((performance.now() - startedMs) / 1000).toBeGreaterThan(index.pagesRead / 128 / 10 - 2.4);
  expect(pageFigures(index)).toEqual(pageFigures(alone));
  expect((await scan(database.url, 3, "--max-pages", "2000")).index.source).toBe("estimate");
});

test("refuses a bad count, and a scan that is not exact", LONG, async () => {
  for (const count of ["0", "9", "-1", "2.5", "two", ""])
    expect(await runCommand(["scan", database.url, "--exact", "--jobs", count])).toMatchObject(
      failure("Give a whole number from 1 to 8."),
    );
  expect(await runCommand(["scan", database.url, "--jobs", "2"])).toMatchObject(failure("Add --exact."));
});
