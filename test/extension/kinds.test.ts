import type pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startServer, type TestServer } from "../postgres.ts";
import { CREATE_EXTENSIONS, findings, runEach, scanPages } from "./scans.ts";

const SETUP = `
  CREATE EXTENSION pageinspect; CREATE EXTENSION bloom;
  CREATE TABLE things (k int, tags int[], p point);
  CREATE INDEX things_gin ON things USING gin (tags);
  CREATE INDEX things_gist ON things USING gist (p);
  CREATE INDEX things_spgist ON things USING spgist (p);
  CREATE INDEX things_hash ON things USING hash (least(k, 25000));
  INSERT INTO things SELECT k, ARRAY[0, k / 4], point(k, k % 100) FROM generate_series(1, 30000) k;
  CREATE INDEX things_brin ON things USING brin (k int4_bloom_ops) WITH (pages_per_range = 1);
  CREATE INDEX things_bloom ON things USING bloom (k);
  DELETE FROM things WHERE k BETWEEN 5000 AND 22000;
  VACUUM things;
  INSERT INTO things SELECT k, ARRAY[0, k], point(k, 0) FROM generate_series(40001, 41000) k`;

/** Each page with its header, as `raw` and `header`. */
const pagesOf = (index: string, first: number): string => `
  generate_series(${first}, pg_relation_size('${index}') / 8192 - 1) block,
  get_raw_page('${index}', block) raw, page_header(raw) header`;

const space = (isFree: string, counts = "true"): string => `
  sum(CASE WHEN ${isFree} THEN header.special - 24 ELSE header.upper - header.lower END) FILTER (WHERE ${counts})::int AS free_bytes,
  sum(header.special - 24) FILTER (WHERE ${counts})::int AS capacity_bytes`;

const count = (condition: string, name: string): string =>
  `count(*) FILTER (WHERE ${condition})::int AS ${name}`;

/** pageinspect has nothing for SP-GiST, so its flags and placeholders are read from the special space. */
const ORACLES = {
  gin: `
    SELECT ${count("flags = '{}'", "entry_internal_pages")}, ${count("flags = '{leaf}'", "entry_leaf_pages")},
           ${count("flags = '{data}'", "posting_internal_pages")},
           ${count("flags = '{data,leaf,compressed}'", "posting_leaf_pages")},
           ${count("'list' = ANY (flags)", "pending_pages")}, ${count("'deleted' = ANY (flags)", "deleted_pages")},
           (SELECT pending_tuples::int FROM pgstatginindex('things_gin')), ${space("'deleted' = ANY (flags)")}
    FROM (SELECT raw, header FROM ${pagesOf("things_gin", 1)}) page (raw, whole),
         LATERAL (SELECT (whole).upper, (whole).lower, (whole).special) header, gin_page_opaque_info(raw)`,
  gist: `
    SELECT ${count("NOT info.flags && '{leaf,deleted}'", "internal_pages")},
           ${count("'leaf' = ANY (info.flags) AND 'deleted' <> ALL (info.flags)", "leaf_pages")},
           ${count("'deleted' = ANY (info.flags)", "deleted_pages")},
           (SELECT tuple_count::int FROM pgstattuple('things')) AS leaf_items, ${space("'deleted' = ANY (info.flags)")}
    FROM ${pagesOf("things_gist", 0)}, gist_page_opaque_info(raw) info`,
  spgist: `
    SELECT ${count("lower > 24 AND get_byte(raw, special) & 4 = 0", "internal_pages")},
           ${count("lower > 24 AND get_byte(raw, special) & 4 = 4", "leaf_pages")}, ${count("lower = 24", "empty_pages")},
           sum(get_byte(raw, special + 4) + 256 * get_byte(raw, special + 5))::int AS placeholder_items, ${space("false")}
    FROM ${pagesOf("things_spgist", 1)}`,
  brin: `
    SELECT ${count("type = 'revmap'", "range_map_pages")}, ${count("type = 'regular'", "summary_pages")},
           sum(CASE WHEN type = 'regular' THEN (SELECT count(blknum) FROM brin_page_items(raw, 'things_brin')) END)::int AS summaries,
           ${space("false", "type = 'regular'")}
    FROM ${pagesOf("things_brin", 1)}, brin_page_type(raw) type`,
  hash: `
    SELECT bucket_pages::int, overflow_pages::int, bitmap_pages::int, unused_pages::int, live_items::int,
           round(free_percent::numeric, 2)::float8 AS free_percent
    FROM pgstathashindex('things_hash')`,
};

describe.each([18, 14])("PostgreSQL %i", (major) => {
  let server: TestServer;
  let client: pg.Client;

  beforeAll(async () => {
    server = await startServer({ major, settings: { autovacuum: "off" } });
    client = await server.connect();
    await runEach(client, `${CREATE_EXTENSIONS}; ${SETUP}`);
  });
  afterAll(() => server?.stop());

  test.each(Object.entries(ORACLES))(
    "%s agrees with its raw pages, and its ranges add up",
    async (kind, oracle) => {
      const index = `things_${kind}`;
      const [expected] = (await client.query(oracle)).rows;
      expect(Object.keys(expected).filter((column) => !(expected[column] > 0))).toEqual([]);
      const row = await scanPages(client, index);
      expect({ ...row, ...row.counts }).toMatchObject({ ...expected, access_method: kind, sampled: false });
      expect(row.free_percent).toBeCloseTo((100 * row.free_bytes) / row.capacity_bytes, 2);
      expect(row.read_path).toBe(major >= 17 ? "stream" : "plain");
      expect(findings(await scanPages(client, index, "streaming => false"))).toEqual(findings(row));

      const total = {};
      for (let first = 0; first * 8192 < row.index_size; first += 17) {
        const { counts, free_bytes, capacity_bytes } = await scanPages(
          client,
          index,
          `first_block => ${first}, block_count => 17`,
        );
        for (const [name, value] of Object.entries({ ...counts, free_bytes, capacity_bytes })) {
          total[name] = (total[name] ?? 0) + value;
        }
      }
      expect(total).toEqual({
        ...row.counts,
        free_bytes: row.free_bytes,
        capacity_bytes: row.capacity_bytes,
      });
      const pages = Object.entries(row.counts).filter(([name]) => name.endsWith("_pages"));
      expect(pages.reduce((sum, [, value]) => sum + value, kind === "gist" ? 0 : 1)).toBe(
        row.index_size / 8192,
      );
    },
  );

  test("no sample misses GIN's pending list", async () => {
    const { pending_pages, pending_tuples } = (await scanPages(client, "things_gin")).counts;
    const sample = await scanPages(client, "things_gin", "sample_pages => 2");
    expect(sample.counts).toMatchObject({ pending_pages, pending_tuples });
    expect(sample.read_path).toBe(major >= 17 ? "stream" : "prefetch");
  });

  test("an unknown access method is refused", async () => {
    await expect(scanPages(client, "things_bloom")).rejects.toMatchObject({
      code: "42809",
      message: 'leafwatch_pages does not read bloom indexes, such as "things_bloom"',
      hint: "It reads BRIN, GIN, GiST, hash and SP-GiST, and pgvector's HNSW and IVFFlat.",
    });
  });
});
