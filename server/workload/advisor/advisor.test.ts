import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { study } from "../../../test/index-shapes.ts";
import { readerOf, WITH_STATEMENTS } from "../../../test/planning.ts";
import { connectionUrl, startServer, type TestServer } from "../../../test/postgres.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { overlap } from "../candidates/overlap.ts";
import { NO_COUNTERS } from "../model.ts";
import { adviseOnce } from "./command/advise.ts";
import { StatementModel } from "./cost/statement.ts";
import { chooseIndexes } from "./search.ts";
import { blocksHot, Selection } from "./selection.ts";
import { readTableWrites } from "./table-writes.ts";
import { LEAST_TABLE_PAGES, netSavedPages } from "./worth.ts";

let server: TestServer;

beforeAll(async () => {
  server = await startServer({ extension: false, settings: WITH_STATEMENTS });
  await server.psql("test/fixtures/advisor.sql");
});
afterAll(() => server?.stop());

/** Each statement with its calls, and its parameters for the nth call. */
const WORKLOAD = [
  [20, "SELECT * FROM countries WHERE code = $1", (n) => [`C${n}`]],
  [2, "SELECT * FROM customers WHERE phone = $1", (n) => [n * 7]],
  [20, "SELECT * FROM customers WHERE lower(email) = $1", (n) => [`user${n}@example.com`]],
  [20, "SELECT o.* FROM customers c JOIN orders o ON customer_id = c.id WHERE c.id = $1", (n) => [n]],
  [20, "SELECT * FROM orders WHERE store_id = $1 ORDER BY placed DESC LIMIT 3", (n) => [n % 10]],
  [20, "SELECT * FROM orders WHERE total BETWEEN $1 AND $2", (n) => [n * 900, n * 900 + 50]],
  [20, "SELECT * FROM products WHERE tags @> $1", (n) => [[n]]],
  [20, "SELECT * FROM products WHERE data @> $1", (n) => [{ brand: n }]],
  [20, "SELECT * FROM products WHERE words @@ $1::tsquery", (n) => [`w${n}`]],
  [20, "SELECT * FROM visits WHERE customer_id = $1", (n) => [n]],
  ...["owner", "seen", "touched", "doubled"].map((column) => [
    20,
    `SELECT * FROM devices WHERE ${column} = $1`,
    (n) => [2 * n],
  ]),
  [10, "SELECT * FROM readings WHERE level = $1", (n) => [n]],
];
const WRITES = [
  [100, "UPDATE devices SET seen = seen + 1 WHERE id = ANY ($1)", (n) => [idsOf(n)]],
  [
    20,
    "INSERT INTO readings (level) SELECT unnest($1::int[]) FROM generate_series(1, 10)",
    (n) => [idsOf(n)],
  ],
];

function idsOf(call: number): number[] {
  return Array.from({ length: 25 }, (_, at) => 100 * at + call);
}

/** Gives the pages that it touched. */
async function runWorkload(): Promise<number> {
  const client = await server.connect();
  await client.query("SELECT pg_stat_statements_reset()");
  for (const [calls, text, valuesOf] of [...WORKLOAD, ...WRITES])
    for (let call = 1; call <= calls; call += 1) await client.query(text, valuesOf(call));
  await client.query("SELECT pg_stat_force_next_flush()");
  const { rows } = await client.query(
    "SELECT sum(shared_blks_hit + shared_blks_read) FROM pg_stat_statements",
  );
  await client.end();
  return Number(rows[0].sum);
}

async function advise(options = {}) {
  const url = connectionUrl(await readerOf(server));
  const { report } = await adviseOnce(url, options, new AbortController().signal);
  expect(report.unplanned.filter(({ text }) => !text.includes("pg_stat"))).toEqual([]);
  return report.suggestions;
}

test("whatever the workload, the chosen indexes fit, do not overlap, and each pays for its writes", async () => {
  const texts = WORKLOAD.map(([, text]) => text).concat(
    "SELECT total FROM orders WHERE customer_id = $1 AND store_id = $2",
    "SELECT placed FROM orders WHERE customer_id = $1 ORDER BY total LIMIT $2",
    "SELECT * FROM orders WHERE placed = $1 OR total = $2",
    "SELECT * FROM visits JOIN orders USING (customer_id) WHERE day > $1 AND total = $2",
  );
  const { facts, plans, accessesOf, candidates } = await study(server, ...texts);
  const counters = fc.record({
    calls: fc.constantFrom(1, 5, 50, 5000),
    rows: fc.constantFrom(0, 1, 20, 1000),
    pages: fc.constantFrom(3, 300, 5000),
  });
  const inputs = fc.record({
    counted: fc.array(counters, { minLength: texts.length, maxLength: texts.length }),
    writtenRows: fc.constantFrom(0, 1000, 100_000),
    column: fc.constantFrom("customer_id", "total", "seen"),
    roomBytes: fc.constantFrom(100_000, 500_000, Number.POSITIVE_INFINITY),
  });
  let chosenCount = 0;
  const property = fc.asyncProperty(inputs, async ({ counted, writtenRows, column, roomBytes }) => {
    const models = counted.map(({ calls, rows, pages }, at) => {
      const statement = {
        ...NO_COUNTERS,
        calls,
        rows: calls * rows,
        blocksHit: calls * pages,
        totalMs: calls,
      };
      return new StatementModel(statement, { plan: plans[at], writes: [] }, accessesOf[at], facts.settings);
    });
    const written = { insertedRows: writtenRows, updates: [{ columns: [column], rows: writtenRows }] };
    const writes = new Map(facts.tables.map((table) => [table, written]));
    const input = { models, candidates, writes, roomBytes, windowMs: null, pause: async () => undefined };
    const selection = await chooseIndexes(input);
    const chosen = selection.candidates;
    chosenCount += chosen.length;

    expect(sumOf(chosen, ({ sizeBytes }) => sizeBytes)).toBeLessThanOrEqual(roomBytes);
    const rebuilt = new Selection(models, writes);
    let savedPages = 0;
    for (const one of chosen) {
      const effect = selection.effectOfChosen(one);
      expect(one.table.pages).toBeGreaterThanOrEqual(LEAST_TABLE_PAGES);
      expect(
        chosen.some((other) => other !== one && overlap(one, other)),
        one.clauses,
      ).toBe(false);
      expect(netSavedPages(effect), one.clauses).toBeGreaterThanOrEqual(0);
      expect(blocksHot(one.table, effect), one.clauses).toBe(false);
      const move = { table: one.table, added: [one], removed: [] };
      savedPages += netSavedPages(rebuilt.effectOf(move));
      rebuilt.apply(move);
    }
    expect(savedPages > 0).toBe(chosen.length > 0);
  });
  await fc.assert(property, { seed: 20, numRuns: 30 });
  expect(chosenCount).toBeGreaterThan(30);
});

test("rows that COPY wrote are charged beside those of statements", async () => {
  const { facts } = await study(server, "SELECT * FROM readings");
  const [table] = facts.tables;
  table.writes.rowsInserted = 1_000_000;
  const inserts = { statement: { calls: 40, rows: 40 }, writes: [{ table, kind: "insert", columns: [] }] };
  const writes = readTableWrites([inserts], facts, { windowMs: 1e9, countersMs: 1e10 });
  expect(writes.get(table).insertedRows).toBeCloseTo(100_000, -2);
});

test("the advice has each kind of index that pays, and once followed is final", async () => {
  const pagesBefore = await runWorkload();
  const suggestions = await advise();
  const described = suggestions.map(({ table, index }) => `${table} ${index.accessMethod} ${index.keys}`);
  // Not the small table, the rare query, the columns of HOT updates, or the table that is mostly written.
  expect(described.sort()).toEqual([
    "customers btree lower(email)",
    "devices btree owner",
    "orders btree customer_id",
    "orders btree store_id,placed",
    "orders btree total",
    "products gin data jsonb_path_ops",
    "products gin tags",
    "products gin words",
    "visits btree customer_id",
  ]);
  const script = suggestions.map(({ statement }) => statement).join("\n");
  expect(script.match(/DROP INDEX.*/g)).toEqual(["DROP INDEX CONCURRENTLY public.orders_store;"]);
  expect(script.match(/CREATE INDEX CONCURRENTLY .* ON public\.visits_\d/g)).toHaveLength(2);

  const bytesOf = (some): number => sumOf(some, ({ sizeBytes }) => sizeBytes);
  const storageBudget = bytesOf(suggestions) / 2;
  const thrifty = bytesOf(await advise({ storageBudget }));
  expect(thrifty).toBeLessThanOrEqual(storageBudget);
  expect(thrifty).toBeGreaterThan(storageBudget / 2);

  await server.psql([], { input: script });
  expect(await advise()).toEqual([]);
  const savedPages = pagesBefore - (await runWorkload());
  expect(savedPages / sumOf(suggestions, ({ benefit }) => benefit.savedBlocks)).toBeCloseTo(1, 0);
  expect(await advise()).toEqual([]);
});
