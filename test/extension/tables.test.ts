import { join } from "node:path";
import type pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openSession } from "../../server/platform/connections/session.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { scanTableInPieces, scanTables, tableScanPages } from "../../server/sources/table-scan.ts";
import { startServer, type TestServer } from "../postgres.ts";
import { findings, numberFrom, scanTable } from "./scans.ts";

const PAGE_BYTES = 8192;
const SIZE = `SELECT pg_relation_size(oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0)
  FROM pg_class WHERE oid = $1::regclass`;
const SEEDS = Array.from({ length: 20 }, (_, seed) => seed);

/** Everything is measured before the first rewrite, which is why the tests share a server and run in order. */
function testZoo(major: number, files: string[]) {
  let server: TestServer;
  let client: pg.Client;
  let scanner;
  const tables = new Map();
  const scanned = (name) => tables.get(name).exact;
  const inPieces = (oid, piecePages) =>
    scanTableInPieces({ ...scanner, piecePages, runBudget: { read: (_, work) => work() } }, oid);

  beforeAll(async () => {
    server = await startServer({ major, settings: { autovacuum: "off" } });
    await server.psql(files.flatMap((file) => ["--file", join(PACKAGE_ROOT, file)]));
    client = await server.connect();
    await client.query(`CREATE EXTENSION leafwatch; SET search_path = table_zoo, public;
      CREATE ROLE monitor LOGIN PASSWORD 'pw' IN ROLE pg_stat_scan_tables`);
    const session = await openSession({ ...server.connection, user: "monitor", password: "pw" });
    scanner = { session, schema: "public", blockBytes: PAGE_BYTES };
    const { rows } = await client.query(
      "SELECT oid, relname FROM pg_class WHERE relnamespace = 'table_zoo'::regnamespace AND relkind IN ('r', 'm')",
    );
    expect(rows.length).toBeGreaterThan(20);
    for (const { oid, relname } of rows) {
      const samples = [];
      for (const seed of SEEDS) samples.push(await scanTable(client, relname, `200, ${seed}`));
      tables.set(relname, { oid, samples, exact: await scanTable(client, relname) });
    }
  });
  afterAll(async () => {
    await scanner?.session.close();
    await server?.stop();
  });

  test("sizes and live rows are the server's own, with streaming and without", async () => {
    for (const [name, { exact }] of tables) {
      expect(findings(await scanTable(client, name, "streaming => false")), name).toEqual(findings(exact));
      expect(exact, name).toMatchObject({
        table_size: await numberFrom(client, SIZE, [name]),
        sampled: false,
      });
      // Counting the others would prune them.
      if (!/^(dead|few|refreshed)_/.test(name))
        expect(exact.live_rows, name).toBe(await numberFrom(client, `SELECT count(*) FROM ${name}`));
    }
    expect(scanned("dead_tuples").live_rows).toBe(16_001);
  });

  test("the causes are told apart", () => {
    const causes = (name) =>
      ["dead_tuple_bytes", "dropped_column_bytes", "empty_tail_bytes"].filter(
        (cause) => scanned(name)[cause] > 0.3 * scanned(name).table_size,
      );
    for (const name of ["dead_tuples", "dead_toast"]) expect(causes(name)).toEqual(["dead_tuple_bytes"]);
    for (const name of ["dropped_inline", "dropped_toast"])
      expect(causes(name)).toEqual(["dropped_column_bytes"]);
    for (const name of ["sparse_toast", "clustered_deletes", "fresh_fillfactor"])
      expect(causes(name)).toEqual([]);
    expect(causes("empty_tail")).toEqual(["empty_tail_bytes"]);
  });

  test("a role with no right on the tables measures them in one statement, and the same in pieces", async () => {
    const oids = [...tables.values()].map(({ oid }) => oid);
    const scan = (samplePages) =>
      scanTables(
        scanner,
        [...oids, 1].map((oid) => ({ oid, samplePages })),
      );
    const [whole, sampled] = [await scan(null), await scan(40)];
    expect(new Set(whole.keys())).toEqual(new Set(oids));
    for (const [name, { oid, exact }] of tables) {
      const { space, cost } = whole.get(oid);
      const toastPages = exact.toast_size / PAGE_BYTES;
      const size = { ownPages: exact.table_size / PAGE_BYTES - toastPages, toastPages };
      expect(space, name).toMatchObject({
        source: "exact",
        rebuiltBytes: exact.rebuilt_bytes,
        rebuiltMarginBytes: 0,
      });
      expect(cost.pagesVisited, name).toBe(tableScanPages(size, null));
      expect(sampled.get(oid).cost.pagesVisited, name).toBeLessThanOrEqual(tableScanPages(size, 40));

      const { rebuiltBytes, toastRebuiltBytes, scanMs, ...same } = space;
      const joined = await inPieces(oid, () => 90);
      expect(joined, name).toMatchObject(same);
      expect(Math.abs(joined.rebuiltBytes - rebuiltBytes), name).toBeLessThanOrEqual(4 * PAGE_BYTES);
    }
    expect(sampled.get(tables.get("no_index").oid).space.source).toBe("sampled");
  });

  test("VACUUM cuts off the empty tail, and no more", async () => {
    for (const { empty_tail_bytes } of tables.get("empty_tail").samples)
      expect(empty_tail_bytes / scanned("empty_tail").empty_tail_bytes).toBeCloseTo(0.98, 1);
    // Its last page alone has a row, and few samples draw that.
    for (const { empty_tail_bytes } of tables.get("dead_tuples").samples) expect(empty_tail_bytes).toBe(0);
    for (const [name, { oid }] of tables) {
      const { space } = (await scanTables(scanner, [{ oid, samplePages: null }])).get(oid);
      await client.query(`VACUUM ${name}`);
      expect(space.sizeBytes - space.emptyTailBytes, name).toBe(await numberFrom(client, SIZE, [name]));
    }
  });

  test("every page gives the size after VACUUM FULL, and a sample is within 5 points and its margin", async () => {
    for (const [name, { exact, samples }] of tables) {
      await client.query(`VACUUM FULL ${name}`);
      const truth = await numberFrom(client, SIZE, [name]);
      expect(exact.rebuilt_bytes, name).toBe(truth);
      const errors = samples.map(({ rebuilt_bytes }) => Math.abs(rebuilt_bytes - truth));
      const covered = samples.filter(({ rebuilt_margin_bytes }, at) => errors[at] <= rebuilt_margin_bytes);
      expect(covered.length, name).toBeGreaterThanOrEqual(0.9 * SEEDS.length);
      // No sample of its rows can tell whose its TOAST table is, which the margin admits.
      if (name !== "dropped_giants") expect(Math.max(...errors) / exact.table_size, name).toBeLessThan(0.05);
      if (name.startsWith("fresh_"))
        for (const { rebuilt_bytes } of samples)
          expect(rebuilt_bytes / exact.table_size, name).toBeGreaterThan(0.97);
    }
  });

  test("a table that is rewritten between two pieces has no result", async () => {
    const { oid } = tables.get("no_index");
    let reads = 0;
    const read = async (_, work) => {
      if (++reads === 2) await client.query("VACUUM FULL no_index");
      return work();
    };
    expect(
      await scanTableInPieces({ ...scanner, piecePages: () => 50, runBudget: { read } }, oid),
    ).toBeNull();
    expect(await inPieces(1, () => 50)).toBeNull();
  });
}

const ZOO = "test/fixtures/table-zoo.sql";

describe("the table zoo on PostgreSQL 18", () => testZoo(18, [ZOO]));
describe.each([18, 17, 16, 15, 14])("with harder tables, on PostgreSQL %i", { tags: "long" }, (major) =>
  testZoo(major, [ZOO, "test/extension/table-shapes.sql"]),
);
