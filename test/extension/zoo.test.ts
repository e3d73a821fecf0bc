import { join } from "node:path";
import type pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { startServer, type TestServer } from "../postgres.ts";
import { CREATE_EXTENSIONS, findings, reindexedBytes, scanBtree, scanEachWay } from "./scans.ts";

const BLOAT_PARTS = ["dead_row_bytes", "sparse_leaf_bytes", "free_page_bytes"];
const ADDITIVE_COLUMNS = [
  ...["internal_pages", "leaf_pages", "empty_pages", "deleted_pages", "zeroed_pages", "scanned_pages"],
  ...["entries", "sequential_links", "forward_jumps", "backward_jumps", "leaf_free_bytes", "free_page_bytes"],
];
const ADDITIVE_ARRAYS = ["density_histogram", "map_leaf_pages", "map_internal_pages", "map_free_pages"];

const sum = (values) => values.reduce((total, value) => total + value, 0);

// Loading the zoo is slow, so every test that needs it is here.
function testZoo(major: number) {
  let server: TestServer;
  let client: pg.Client;
  const exact = new Map();

  beforeAll(async () => {
    server = await startServer({ major, settings: { autovacuum: "off" } });
    await server.psql(join(PACKAGE_ROOT, "test/fixtures/index-zoo.sql"));
    client = await server.connect();
    await client.query(`${CREATE_EXTENSIONS}; SET search_path = zoo, public`);
    const { rows } = await client.query(
      "SELECT relname FROM pg_class WHERE relnamespace = 'zoo'::regnamespace AND relkind = 'i'",
    );
    expect(rows).toHaveLength(14);
    for (const { relname } of rows) exact.set(relname, await scanBtree(client, relname, "seed => 1"));
  });
  afterAll(() => server?.stop());

  test("both functions give pgstatindex's row, with streaming and without", async () => {
    for (const [index, row] of exact) {
      const { stock, on, off } = await scanEachWay(client, "btree", index);
      expect(Object.entries(on), index).toEqual(Object.entries(stock));
      expect(Object.entries(off), index).toEqual(Object.entries(stock));
      expect(Object.entries(row).slice(0, 10), index).toEqual(
        Object.entries(stock).map(([column, value]) => [column, Number(value)]),
      );
      expect(row, index).toMatchObject({ sampled: false, density_margin: 0, fragmentation_margin: 0 });
      const plain = await scanBtree(client, index, "seed => 1, streaming => false");
      expect(findings(plain), index).toEqual(findings(row));
    }
  });

  test("rebuilt_bytes is within 2 points of REINDEX, and within 3 from 1,000 pages", async () => {
    for (const [index, row] of exact) {
      const truth = await reindexedBytes(client, index);
      const points = ({ rebuilt_bytes }) => (100 * Math.abs(rebuilt_bytes - truth)) / row.index_size;
      expect(points(row), index).toBeLessThanOrEqual(2);
      for (let seed = 1; seed <= 5; seed += 1) {
        const sample = await scanBtree(client, index, `sample_pages => 1000, seed => ${seed}`);
        expect(sample.scanned_pages).toBe(Math.min(1000, row.scanned_pages));
        expect(points(sample), `${index}, seed ${seed}`).toBeLessThanOrEqual(3);
      }
    }
  });

  test("the parts of the waste add up, and name its cause", () => {
    for (const [index, row] of exact) {
      expect(sum(BLOAT_PARTS.map((part) => row[part])), index).toBe(row.index_size - row.rebuilt_bytes);
    }
    const causes = (index) =>
      BLOAT_PARTS.filter((part) => exact.get(index)[part] > 0.02 * exact.get(index).index_size);
    expect(causes("fresh_k")).toEqual([]);
    expect(causes("fillfactor_50")).toEqual([]);
    expect(causes("sparse_k")).toEqual(["sparse_leaf_bytes"]);
    expect(causes("partial_open")).toEqual(["sparse_leaf_bytes"]);
    expect(causes("queue_k")).toEqual(["free_page_bytes"]);
    expect(causes("dead_entries")).toEqual(["dead_row_bytes"]);
  });

  test("ranges add up to the whole", async () => {
    for (const [index, whole] of exact) {
      const pieces = [];
      for (let first = 0; first * 8192 < whole.index_size; first = pieces.at(-1).end_block) {
        pieces.push(await scanBtree(client, index, `seed => 1, first_block => ${first}, block_count => 311`));
      }
      const total = (column) => sum(pieces.map((piece) => piece[column]));
      for (const column of ADDITIVE_COLUMNS) expect(total(column), `${index} ${column}`).toBe(whole[column]);
      for (const column of ADDITIVE_ARRAYS) {
        const cells = whole[column].map((_, at) => sum(pieces.map((piece) => piece[column][at])));
        expect(cells, `${index} ${column}`).toEqual(whole[column]);
      }
      for (const column of ["rebuilt_bytes", ...BLOAT_PARTS]) {
        const tolerance = Math.max(0.01 * whole.index_size, 2 * 8192);
        expect(Math.abs(total(column) - whole[column]), `${index} ${column}`).toBeLessThan(tolerance);
      }
    }
  });

  test("a seed repeats its sample, and no seed draws a new one", async () => {
    const unseeded = () => scanBtree(client, "dead_entries", "sample_pages => 200");
    const [one, other] = [await unseeded(), await unseeded()];
    expect(other.map_leaf_pages).not.toEqual(one.map_leaf_pages);
    const again = await scanBtree(client, "dead_entries", `sample_pages => 200, seed => ${one.used_seed}`);
    expect(findings(again)).toEqual(findings(one));
  });

  test("read_path names what ran", async () => {
    const path = async (options) => (await scanBtree(client, "fresh_k", options)).read_path;
    expect(await path("")).toBe(major >= 17 ? "stream" : "plain");
    expect(await path("sample_pages => 100")).toBe(major >= 17 ? "stream" : "prefetch");
    expect(await path("sample_pages => 100, streaming => false")).toBe("plain");
    await client.query("BEGIN; SET LOCAL maintenance_io_concurrency = 0");
    expect(await path("sample_pages => 100")).toBe(major >= 17 ? "stream" : "plain");
    await client.query("ROLLBACK");
  });
}

describe.each([18, 17, 14])("the zoo on PostgreSQL %i", { tags: "long" }, testZoo);
