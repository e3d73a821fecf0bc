import { afterAll, beforeAll, expect, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { corruptIndex } from "../../../test/corruption.ts";
import { editPages, relationFiles, shutDownAndDisableChecksums } from "../../../test/extension/damage.ts";
import { checksOf, outcomesOf } from "../../../test/integrity-methods.ts";
import { startServer } from "../../../test/postgres.ts";
import { NO_BUDGET } from "../../clusters/model.ts";
import { withSession } from "../../platform/connections/session.ts";
import { RunBudget } from "../../runs/budget.ts";
import { readCapabilities } from "../../sources/capabilities.ts";
import { planExtension } from "./extension.ts";

const LONG = { tags: ["long"] };
let server;
beforeAll(async () => {
  server = await startServer({ settings: { autovacuum: "off" } });
});
afterAll(() => server?.stop());

async function site() {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  return database;
}

/** The speed limit makes the pieces small, and costs no time while the pages are in shared buffers. */
function piecesOf(database, table, isFull) {
  return withSession(database.connection, undefined, async (session) => {
    const [{ oid, ...pages }] = await database.query(`SELECT '${table}_k'::regclass::oid,
      pg_relation_size('${table}_k')::int / 8192 AS "indexPages", pg_relation_size('${table}')::int / 8192 AS "tablePages"`);
    const start = { atMs: Date.now(), pagesVisited: 0, owedUntilMs: 0, blockBytes: 8192 };
    const runBudget = new RunBudget({ ...NO_BUDGET, maxMbPerSecond: 1 }, start, new AbortController().signal);
    const context = { session, runBudget, capabilities: await readCapabilities(session) };
    const index = { oid, name: `${table}_k`, accessMethod: "btree", isUnique: false };
    const plan = await planExtension(context, { index, ...pages }, { isFull });
    const pieces = [];
    do {
      const position = pieces.at(-1)?.next.position ?? null;
      const piece = await plan.read(position);
      pieces.push({
        ...piece,
        faults: piece.faults.length ? await plan.confirm(piece.faults, position) : [],
      });
    } while (pieces.at(-1).next);
    return pieces;
  });
}

const total = (pieces, field) => pieces.reduce((sum, piece) => sum + piece[field], 0);

test("pieces add up to every entry and row once, or to the draws of a whole sample", async () => {
  const database = await site();
  await corruptIndex(database, { table: "one", fault: "missing", rows: 20_000 });
  await database.query(`CREATE TABLE few AS SELECT generate_series(1, 20000) AS k;
    CREATE INDEX few_k ON few (k) WHERE k <= 50; CREATE TABLE many AS TABLE few; CREATE INDEX many_k ON many (k)`);
  await database.query("SELECT leafwatch_verify(unnest('{one_k, few_k, many_k}'::regclass[]))");

  const full = await piecesOf(database, "one", true);
  expect(full.length).toBeGreaterThan(4);
  expect([total(full, "entryCount"), total(full, "rowCount")]).toEqual([19_999, 20_000]);
  expect(full.flatMap(({ faults }) => faults)).toMatchObject([
    { kind: "missing-entry", count: 1, estimatedCount: 1, places: [{ file: "table" }] },
  ]);

  const sampled = await piecesOf(database, "many", false);
  expect(sampled.length).toBeGreaterThan(1);
  expect(Math.min(total(sampled, "entryDraws"), total(sampled, "rowDraws"))).toBeGreaterThanOrEqual(3000);
  expect(await piecesOf(database, "few", false)).toMatchObject([
    { entryCount: 50, rowCount: 50, entryDraws: null, rowDraws: null },
  ]);
});

test("a page that fails its checksum is blamed on the file that it is in", LONG, async () => {
  const database = await site();
  for (const table of ["a", "b", "c"]) await corruptIndex(database, { table, fault: null, rows: 20_000 });
  const [index, table, zeroed] = await relationFiles({ ...server, ...database }, ["a_k", "b", "c_k"]);
  await server.shutDown();
  for (const file of [index, table]) await editPages(file, (pages) => pages[21].fill(7, 6000, 6100));
  await editPages(zeroed, (pages) => pages[21].fill(0));
  await server.restart();

  const checks = await checksOf(database.connection);
  expect(outcomesOf(checks)).toEqual({
    a_k: "damaged-page",
    b_k: expect.stringContaining('Block 21 of table "b" is damaged'),
    c_k: "damaged-page",
  });
  for (const { faults } of [checks.a_k, checks.c_k])
    expect(faults[0].places).toEqual([{ file: "index", block: 21, item: null }]);

  const { code, stdout } = await runCommand(["verify", database.url, "--index", "b_k", "--format", "json"]);
  expect(code).toBe(2);
  expect(JSON.parse(stdout).findings).toContainEqual(
    expect.objectContaining({ kind: "damaged-table", name: "b" }),
  );
});

test("an index of version 3 is searched without the order of its rows", LONG, async () => {
  const VERSION_AT = 28;
  const database = await site();
  for (const [table, fault] of Object.entries({ sound: null, lacking: "missing" }))
    await corruptIndex(database, { table, fault, rows: 5000 });
  await database.query(`CREATE TABLE runs AS SELECT g % 3 AS k FROM generate_series(1, 3000) g;
    CREATE INDEX runs_k ON runs (k) WITH (deduplicate_items = off);
    CREATE TABLE equal AS SELECT 1 AS k FROM generate_series(1, 3000);
    CREATE INDEX equal_k ON equal (k) WITH (deduplicate_items = off, fillfactor = 10)`);
  const files = await relationFiles({ ...server, ...database }, [
    "sound_k",
    "lacking_k",
    "runs_k",
    "equal_k",
  ]);
  await shutDownAndDisableChecksums(server);
  for (const file of files) await editPages(file, ([meta]) => meta.writeUInt32LE(3, VERSION_AT));
  await server.restart();

  expect(outcomesOf(await checksOf(database.connection))).toEqual({
    ...{ sound_k: "passed", lacking_k: "missing-entry", runs_k: "passed" },
    equal_k: expect.stringContaining("before PostgreSQL 12"),
  });
});
