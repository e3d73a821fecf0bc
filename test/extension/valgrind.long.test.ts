import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { cleanEnvironment, findProgram, serverUser } from "../../server/platform/local-postgres/program.ts";
import { startServer, type TestServer } from "../postgres.ts";
import { hasPgvector, woundMany } from "./damage.ts";
import { loadKindsZoo } from "./kinds-zoo.ts";
import { drawShapes } from "./shapes.ts";
import { createSoundIndexes } from "./verify/workload.ts";
import { woundKeys } from "./verify/wounds.ts";

// A packaged server does not describe its memory contexts or buffers to Valgrind. So this finds values
// that were never set and overruns of large allocations, but not a small step into a neighbouring chunk.
/** The server must be down. Resolves to the number of calls that raised an error. */
async function runUnderValgrind(server: TestServer, calls: string[]): Promise<number> {
  const valgrind = findProgram("valgrind");
  if (!valgrind) throw new Error("This test needs Valgrind. Install it with `sudo apt install valgrind`.");

  const postgres = [
    join(server.installation.binDir, "postgres"),
    "--single",
    "-D",
    server.dataDir,
    "postgres",
  ];
  const child = spawn(valgrind, ["--num-callers=50", "--error-limit=no", ...postgres], {
    cwd: "/",
    env: cleanEnvironment(),
    ...serverUser(),
  });
  child.stdin.end(calls.map((call) => `SELECT ${call}::text AS scanned\n`).join(""));
  const [output, log, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);

  // The server's WAL records have unset padding, and any read that evicts a page may flush them.
  const reports = log
    .match(/^==\d+== .*$/gm)
    .join("\n")
    .split(/^==\d+== $/m)
    .filter((report) => /(at|by) 0x\w+: (leafwatch_|.*leafwatch\.so)/.test(report))
    .filter((report) => !/pwrite.*XLogWrite/s.test(report));
  expect(reports).toEqual([]);
  expect(code).toBe(0);
  expect(log).toContain("ERROR SUMMARY");
  const [rows, errors] = [output.match(/scanned = "/g).length, log.match(/ERROR: {2}/g).length];
  expect(rows + errors).toBe(calls.length);
  return errors;
}

async function startQuietServer(major: number): Promise<TestServer> {
  const settings = { autovacuum: "off", shared_buffers: "16MB" };
  const server = await startServer({ major, settings, pgvector: hasPgvector(major) });
  onTestFinished(server.stop);
  return server;
}

const isPrediction = (call: string): boolean => call.startsWith("leafwatch_predict");

test.each([18, 14])(
  "on PostgreSQL %i, Valgrind finds no fault in scans of sound and damaged pages",
  async (major) => {
    const server = await startQuietServer(major);
    const shapes = drawShapes(major, 8, 10_000);
    const client = await server.connect();
    for (const statement of shapes.flatMap((shape) => shape.statements)) await client.query(statement);
    const sound = shapes
      .flatMap((shape) => shape.indexes)
      .flatMap((index) => [
        `leafwatch_btree('${index}', seed => 1)`,
        `leafwatch_btree('${index}', 10, 1, table_pages => 3)`,
        `leafwatch_btree('${index}', NULL, 1, 2, 5, streaming => false)`,
        `leafwatch_range_probe('${index}', 0, 20000)`,
        `leafwatch_range_probe('${index}', 0.7, 10, streaming => false)`,
        `leafwatch_range_probe('${index}', 0.3, 20000, visit_table => false)`,
      ]);
    const tables = await client.query(
      "SELECT oid::regclass AS name FROM pg_class WHERE relkind = 'r' AND relname !~ '^(pg|sql)_' OR relname = 'pg_rewrite'",
    );
    for (const { name } of tables.rows)
      sound.push(`leafwatch_table('${name}')`, `leafwatch_table('${name}', 6, 1)`);
    const damaged = (await woundMany(server, 100 + major, 150)).filter((call) => !isPrediction(call));
    expect(await runUnderValgrind(server, [...sound, ...damaged])).toBeGreaterThan(100);
  },
);

test.each([18, 14])(
  "on PostgreSQL %i, Valgrind finds no fault in predictions for other kinds",
  async (major) => {
    const server = await startQuietServer(major);
    const indexes = await loadKindsZoo(server, { rows: "1500", states: "grown|unvacuumed|queue" });
    const sound = indexes.flatMap((index) => [
      `leafwatch_predict('${index}', seed => 1)`,
      `leafwatch_predict('${index}', 4, 1, table_pages => 3)`,
      `leafwatch_predict('${index}', NULL, 1, 2, 5, streaming => false)`,
    ]);
    const damaged = (await woundMany(server, 200 + major, 60)).filter(isPrediction);
    expect(await runUnderValgrind(server, [...sound, ...damaged])).toBeGreaterThan(100);
  },
);

test.each([18, 14])("on PostgreSQL %i, Valgrind finds no fault in checks for corruption", async (major) => {
  const server = await startQuietServer(major);
  await server.query("CREATE EXTENSION leafwatch");
  const sound = (await createSoundIndexes(server)).flatMap((index) => [
    `leafwatch_verify('${index}')`,
    `leafwatch_verify('${index}', 5, 1, streaming => false)`,
  ]);
  const damaged = (await woundKeys(server, 300 + major, 2)).map(
    ({ index }) => `leafwatch_verify('${index}')`,
  );
  expect(await runUnderValgrind(server, [...sound, ...damaged])).toBeGreaterThan(100);
});
