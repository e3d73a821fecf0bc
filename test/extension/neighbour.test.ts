import { readFile } from "node:fs/promises";
import type pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { withSession } from "../../server/platform/connections/session.ts";
import { scanTables } from "../../server/sources/table-scan.ts";
import { startServer, type TestServer } from "../postgres.ts";
import { startStandby } from "../standby.ts";
import { findings, numberFrom, probeRange, scanBtree, scanPages, scanTable } from "./scans.ts";

const KINDS = { gin: "tags", gist: "span", spgist: "span", brin: "k", hash: "k" };

/** Hint bits and pruning show in the table's pages, and killed entries in the index's. */
const PAGE_DIGEST = `
  SELECT md5(string_agg(md5(get_raw_page(relation, block)), '' ORDER BY relation, block)) AS digest
  FROM unnest('{halved, halved_k}'::text[]) relation,
       generate_series(0, pg_relation_size(relation) / 8192 - 1) block`;

async function costOf(client, call) {
  const { rows } = await client.query(`EXPLAIN (ANALYZE, BUFFERS, WAL, FORMAT JSON) SELECT ${call}`);
  const { Plan } = rows[0]["QUERY PLAN"][0];
  return { dirtied: Plan["Shared Dirtied Blocks"], walBytes: Plan["WAL Bytes"] };
}

describe.each([18, 14])(
  "on PostgreSQL %i with checksums, a scan of a freshly half-deleted table",
  (major) => {
    let server: TestServer;
    let client: pg.Client;
    const settings = { autovacuum: "off", full_page_writes: "on" };

    beforeAll(async () => {
      server = await startServer({ major, settings });
      client = await server.connect();
      await client.query(`
      CREATE EXTENSION leafwatch; CREATE EXTENSION pageinspect;
      CREATE TABLE halved (k int, touches int, tags int[], span int4range) WITH (fillfactor = 80);
      CREATE UNLOGGED TABLE unlogged (k int);
      CREATE INDEX halved_k ON halved (k)`);
      for (const [kind, column] of Object.entries(KINDS)) {
        await client.query(`CREATE INDEX halved_${kind} ON halved USING ${kind} (${column})`);
      }
      // This loads what the scans need of the catalogs, whose own pages may lack hint bits.
      await scanBtree(client, "halved_k");
      await probeRange(client, "halved_k");
      await scanTable(client, "halved");
      for (const kind of Object.keys(KINDS)) {
        await scanPages(client, `halved_${kind}`);
        await client.query(`SELECT leafwatch_predict('halved_${kind}')`);
      }
      await client.query(`
      INSERT INTO halved SELECT k, 0, CASE WHEN k % 10 = 0 THEN ARRAY[k] END, CASE WHEN k % 10 = 0 THEN int4range(k, k + 1) END
      FROM generate_series(1, 10000) k`);
      await client.query(`
      UPDATE halved SET touches = 1 WHERE k % 10 = 1;
      DELETE FROM halved WHERE k <= 2000 OR k % 8 < 3`);
      await client.query("CHECKPOINT");
    });
    afterAll(() => server?.stop());

    async function expectNoWrites(session) {
      const before = (await session.query(PAGE_DIGEST)).rows;
      const row = await scanBtree(session, "halved_k", "seed => 1");
      expect(row).toMatchObject({ entries: 10_000, dead_entries: 5000, left_dead_leaves: 5 });
      await scanBtree(session, "halved_k", "sample_pages => 10, streaming => false");
      expect(await scanTable(session, "halved")).toMatchObject({ live_rows: 5000 });
      await scanTable(session, "halved", "sample_pages => 10");
      for (const streaming of [true, false]) {
        const probe = await probeRange(session, "halved_k", `0, 20000, ${streaming}`);
        expect(probe).toMatchObject({ entries: 10_000, live_entries: 5000 });
      }
      expect((await session.query(PAGE_DIGEST)).rows).toEqual(before);
      return row;
    }

    test("dirties no page, writes no WAL and sets no hint bit, there and on a standby", async () => {
      const standby = await startStandby(server, { settings });
      onTestFinished(standby.stop);
      await standby.catchUp();
      const onStandby = await standby.connect();
      await client.query("SELECT FROM halved LIMIT 0");

      const before = (await client.query(PAGE_DIGEST)).rows;
      for (const call of [
        "leafwatch_btree('halved_k')",
        "leafwatch_range_probe('halved_k', 0, 20000)",
        "leafwatch_table('halved')",
      ])
        expect(await costOf(client, call), call).toEqual({ dirtied: 0, walBytes: 0 });
      for (const kind of Object.keys(KINDS)) {
        for (const call of [`leafwatch_pages('halved_${kind}')`, `leafwatch_predict('halved_${kind}')`]) {
          for (const reader of [client, onStandby])
            expect(await costOf(reader, call), call).toEqual({ dirtied: 0, walBytes: 0 });
        }
        expect(findings(await scanPages(onStandby, `halved_${kind}`))).toMatchObject({ access_method: kind });
      }
      expect(findings(await expectNoWrites(onStandby))).toEqual(findings(await expectNoWrites(client)));
      expect((await client.query(PAGE_DIGEST)).rows).toEqual(before);

      await expect(scanTable(onStandby, "unlogged")).rejects.toMatchObject({ code: "0A000" });
      const oid = await numberFrom(client, "SELECT 'unlogged'::regclass::oid");
      const unread = await withSession(standby.connection, undefined, (session) =>
        scanTables({ session, schema: "public", blockBytes: 8192 }, [{ oid, samplePages: null }]),
      );
      expect(unread.get(oid).space).toMatchObject({
        rebuiltBytes: null,
        caveat: expect.stringMatching(/standby/),
      });

      // An ordinary read does all three, so these checks can fail.
      const ordinary = await costOf(client, "sum(touches) FROM halved");
      expect(ordinary.dirtied).toBeGreaterThan(40);
      expect(ordinary.walBytes).toBeGreaterThan(100_000);
      expect((await client.query(PAGE_DIGEST)).rows).not.toEqual(before);
    });
  },
);

describe("a scan of a large index with dead rows", () => {
  let server: TestServer;
  let client: pg.Client;

  beforeAll(async () => {
    server = await startServer({ settings: { autovacuum: "off", shared_buffers: "256MB" } });
    client = await server.connect();
    // Low fill factors give many pages for few rows.
    await client.query(`
      CREATE EXTENSION leafwatch; CREATE EXTENSION pg_buffercache;
      CREATE TABLE big WITH (fillfactor = 20) AS SELECT generate_series(1, 400000) AS k;
      CREATE INDEX big_k ON big (k) WITH (fillfactor = 10);
      CREATE INDEX big_start ON big (k) WITH (fillfactor = 10) WHERE k <= 40000;
      DELETE FROM big WHERE k % 2 = 0`);
  });
  afterAll(() => server?.stop());

  const evict = () =>
    client.query("SELECT pg_buffercache_evict_relation('big'), pg_buffercache_evict_relation('big_k')");
  const buffersOf = (relation, condition = "true") =>
    numberFrom(
      client,
      `SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode($1) AND ${condition}`,
      [relation],
    );
  const locksHeld = (session) =>
    numberFrom(
      session,
      "SELECT count(*) FROM pg_locks WHERE relation IN ('big'::regclass, 'big_k'::regclass)",
    );

  test.each([true, false])(
    "with streaming %s, reads both through small rings, and counts its reads",
    async (streaming) => {
      await evict();
      const row = await scanBtree(client, "big_k", `streaming => ${streaming}`);
      expect(row.scanned_pages).toBeGreaterThan(10_000);
      expect(row.visited_table_pages).toBeGreaterThan(8000);
      expect(await buffersOf("big_k")).toBeLessThan(500);
      expect(await buffersOf("big")).toBeLessThan(500);
      // The rest are the metapage, the two descents and catalogs.
      const extra = row.pages_read + row.pages_hit - row.scanned_pages - row.visited_table_pages;
      expect(extra).toBeGreaterThan(0);
      expect(extra).toBeLessThan(100);
      expect(row.pages_hit).toBeLessThan(100);
      expect(row.elapsed_ms).toBeGreaterThan(0);
    },
  );

  test("with table_pages => 0, neither reads nor locks the table", async () => {
    await evict();
    const other = await server.connect();
    onTestFinished(() => other.end());
    await other.query("BEGIN; LOCK TABLE big");
    expect(await scanBtree(client, "big_k", "table_pages => 0")).toMatchObject({
      visited_table_pages: 0,
      dead_row_bytes: null,
      dead_entries: null,
      left_dead_leaves: null,
    });
    expect(await probeRange(client, "big_k", "visit_table => false")).toMatchObject({ live_entries: null });
    expect(await buffersOf("big")).toBe(0);
  });

  test("needs no more memory than for an index a tenth of its size", async () => {
    // What the call allocated lasts until its row is done, and the subquery runs before that.
    async function heldBytes(index, tablePages) {
      const total = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'ExprContext'";
      const call = `leafwatch_btree('${index}', table_pages => ${tablePages})`;
      return numberFrom(client, `SELECT CASE WHEN (${call}).version > 0 THEN (${total}) END`);
    }
    const small = await heldBytes("big_start", 1000);
    expect(await heldBytes("big_k", 1000)).toBeLessThan(1.25 * small);
    expect(await heldBytes("big_k", 12_000)).toBeGreaterThan(3 * small);
    expect(await heldBytes("big_k", 12_000)).toBeLessThan(8 * 2 ** 20);
  });

  test("lets go of its locks before the transaction ends", async () => {
    await client.query("BEGIN");
    await scanBtree(client, "big_k", "sample_pages => 10");
    await probeRange(client, "big_k");
    await scanTable(client, "big", "sample_pages => 10");
    const held = await locksHeld(client);
    await client.query("COMMIT");
    expect(held).toBe(0);
  });

  test.each([
    ["big_k", "leafwatch_btree('big_k', table_pages => 0)"],
    ["big", "leafwatch_btree('big_k', sample_pages => 4000, table_pages => 8000)"],
    ["big_k", "leafwatch_range_probe('big_k', 0, 400000, visit_table => false)"],
    ["big", "leafwatch_range_probe('big_k', 0, 400000)"],
    ["big", "leafwatch_table('big')"],
  ])(
    "can be cancelled part of the way through %s in %s, and keeps no pin or lock",
    async (relation, call) => {
      const pagesRead = async () => {
        await client.query("SELECT pg_stat_force_next_flush()");
        return numberFrom(client, "SELECT pg_stat_get_blocks_fetched($1::regclass)", [relation]);
      };
      // A time-out can also land before the first page or after the last, which proves nothing.
      let stoppedMidway = false;
      for (let timeoutMs = 2; timeoutMs < 3000 && !stoppedMidway; timeoutMs = Math.ceil(timeoutMs * 1.2)) {
        await evict();
        const before = await pagesRead();
        const code = await client.query(`SET LOCAL statement_timeout = ${timeoutMs}; SELECT ${call}`).then(
          () => null,
          (error) => error.code,
        );
        const pages = (await pagesRead()) - before;
        stoppedMidway = code === "57014" && pages > 100 && pages < 7000;
      }
      expect(stoppedMidway).toBe(true);
      await expect.poll(() => buffersOf(relation, "pinning_backends > 0")).toBe(0);
      expect(await locksHeld(client)).toBe(0);
      expect(await readFile(server.logFile, "utf8")).not.toMatch(/WARNING/);
    },
  );
});
