import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MAJORS } from "../../server/platform/model/versions.ts";
import { startServer, tagsOf } from "../postgres.ts";
import { findings, numberFrom, probeRange, runEach } from "./scans.ts";
import { drawShapes } from "./shapes.ts";

const WHOLE = "0, 1000000";

/** The leaves in key order, each with the table blocks of its unmarked entries, as pageinspect sees them. */
async function inspectChain(client, index) {
  const { rows } = await client.query(
    `SELECT blkno::int AS block, btpo_prev::int AS previous, btpo_next::int AS next,
       ARRAY(SELECT (tid::text::point)[0]
             FROM bt_page_items($1, blkno) item, unnest(coalesce(tids, ARRAY[htid])) WITH ORDINALITY held (tid, place)
             WHERE NOT dead ORDER BY itemoffset, place) AS "tableBlocks"
     FROM generate_series(1, pg_relation_size($1::text) / 8192 - 1) n, bt_page_stats($1, n) WHERE type = 'l'`,
    [index],
  );
  const byBlock = new Map(rows.map((leaf) => [leaf.block, leaf]));
  const chain = [];
  for (let leaf = rows.find(({ previous }) => previous === 0); leaf; leaf = byBlock.get(leaf.next))
    chain.push(leaf);
  return chain;
}

const tableCounts = (blocks) => ({
  entries: blocks.length,
  table_visits: blocks.filter((block, at) => block !== blocks[at - 1]).length,
  table_pages: new Set(blocks).size,
});
const leafCounts = (leaves) => ({
  leaf_pages: leaves.length,
  leaf_jumps: leaves.slice(0, -1).filter(({ block, next }) => next !== block + 1).length,
});

for (const major of MAJORS)
  describe(`on PostgreSQL ${major}, a range probe`, tagsOf(major), () => testProbes(major));

function testProbes(major) {
  let server;
  let client;

  beforeAll(async () => {
    // Few buffers, so that both ways really read.
    server = await startServer({ major, settings: { autovacuum: "off", shared_buffers: "2MB" } });
    client = await server.connect();
    await client.query("CREATE EXTENSION leafwatch; CREATE EXTENSION pageinspect");
  });
  afterAll(() => server?.stop());

  async function probeBothWays(index, options) {
    const [on, off] = [
      await probeRange(client, index, `${options}, streaming => true`),
      await probeRange(client, index, `${options}, streaming => false`),
    ];
    expect(findings(on), `${index}, ${options}`).toEqual(findings(off));
    expect(off.read_path).toBe("plain");
    if (on.table_visits < 4) expect(on.read_path).toBe("plain");
    return on;
  }

  test("looks ahead after a long run of pages in shared buffers, and then reads the others rightly", async () => {
    // The first 1,000 entries go back and forth between the first pages. The rest are all over the table.
    await client.query(`CREATE TABLE warm_start AS SELECT repeat('x', 100) AS filler,
        CASE WHEN g < 1000 THEN g % 100 ELSE 1000 + g * 7919 % 50021 END AS k FROM generate_series(0, 40000) g;
      CREATE INDEX warm_start_k ON warm_start (k); DELETE FROM warm_start WHERE k % 3 = 0;
      SELECT count(*) FROM warm_start WHERE ctid < '(20,0)'`);
    const on = await probeBothWays("warm_start_k", "0, 20000");
    expect(on.read_path).toBe(major >= 17 ? "stream" : "prefetch");
    expect(Number(on.pages_read)).toBeGreaterThan(1000);
  });

  async function expectTrueCounts(index) {
    const chain = await inspectChain(client, index);
    const blocks = chain.flatMap((leaf) => leaf.tableBlocks);
    const whole = await probeBothWays(index, WHOLE);
    expect(whole, index).toMatchObject({ ...tableCounts(blocks), ...leafCounts(chain), reached_end: true });
    const three = chain.slice(0, 3);
    expect(await probeBothWays(index, `${WHOLE}, max_leaves => 3`), index).toMatchObject({
      ...tableCounts(three.flatMap((leaf) => leaf.tableBlocks)),
      ...leafCounts(three),
      reached_end: chain.length <= 3,
    });
    for (const [fraction, count] of [
      [0.2, 9000],
      [0.55, 700],
      [0.9, 10],
    ]) {
      const rest = await probeRange(client, index, `${fraction}, 1000000, visit_table => false`);
      const stretch = blocks.slice(blocks.length - rest.entries).slice(0, count);
      expect(await probeBothWays(index, `${fraction}, ${count}`), index).toMatchObject(tableCounts(stretch));
    }
    return whole;
  }

  test.each(drawShapes(600 + major, major === 18 ? 6 : 2, 12_000))(
    "counts what pageinspect sees in $table, and predicts its REINDEX to 3% and a leaf",
    async ({ table, statements, indexes }) => {
      for (const statement of statements) await client.query(statement);
      const probes = [];
      for (const index of indexes) probes.push(await expectTrueCounts(index));

      for (const [at, index] of indexes.entries()) {
        await client.query(`REINDEX INDEX ${index}`);
        const fresh = await inspectChain(client, index);
        const { leaf_pages, leaf_jumps } = leafCounts(fresh);
        const probe = probes[at];
        expect(probe.live_entries, index).toBe(fresh.flatMap((leaf) => leaf.tableBlocks).length);
        expect(Math.abs(probe.rebuilt_leaf_pages - leaf_pages), index).toBeLessThanOrEqual(
          1 + 0.03 * leaf_pages,
        );
        expect(Math.abs(probe.rebuilt_leaf_jumps - leaf_jumps), index).toBeLessThanOrEqual(
          1 + 0.2 * leaf_jumps,
        );
      }
      await client.query(`DROP TABLE ${table}`);
    },
  );

  if (major !== 18) return;

  test("starts where it is asked to, even under a root that has just split", async () => {
    await client.query(`CREATE TABLE lopsided AS SELECT generate_series(1, 12000) AS k;
      CREATE INDEX lopsided_k ON lopsided (k) WITH (fillfactor = 10)`);
    const rootChildren = "SELECT live_items FROM bt_metap($1), bt_page_stats($1, root) WHERE level = 2";
    expect(await numberFrom(client, rootChildren, ["lopsided_k"])).toBe(2);
    for (const fraction of [0, 0.1, 0.5, 0.75, 0.97, 1]) {
      const { entries } = await probeRange(client, "lopsided_k", `${fraction}, 1000000`);
      expect(Math.abs(1 - entries / 12_000 - fraction)).toBeLessThan(0.01);
    }
  });

  test("predicts a stretch, and ends in a long run of dead leaves", async () => {
    await runEach(
      client,
      `CREATE TABLE queue AS SELECT generate_series(1, 60000) AS k;
       CREATE INDEX queue_k ON queue (k) WITH (fillfactor = 10);
       ALTER INDEX queue_k SET (fillfactor = 90);
       DELETE FROM queue WHERE k <= 50000 OR k % 2 = 0;
       SET enable_seqscan = off; SELECT min(k) FROM (SELECT k FROM queue ORDER BY k LIMIT 1) first; RESET enable_seqscan`,
    );
    expect(await probeBothWays("queue_k", "0, 10")).toMatchObject({
      entries: 0,
      leaf_pages: 1010,
      reached_end: false,
    });
    const before = await probeBothWays("queue_k", "0.9, 4000");
    await client.query("REINDEX INDEX queue_k");
    const after = await probeBothWays("queue_k", "0.3, 2000");
    expect(before).toMatchObject({ entries: 4000, live_entries: 2000 });
    expect(before.covered_leaf_pages).toBeGreaterThan(100);
    expect(before.rebuilt_leaf_pages).toBeCloseTo(after.covered_leaf_pages, 2);
  });

  test("holds no more memory for a long walk than for one of a batch", async () => {
    await client.query(`CREATE TABLE long AS SELECT generate_series(1, 200000) AS k;
      CREATE INDEX long_k ON long (k)`);
    const total = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'ExprContext'";
    const heldBytes = (count) =>
      numberFrom(
        client,
        `SELECT CASE WHEN (leafwatch_range_probe('long_k', 0, ${count}, visit_table => false)).entries > 0 THEN (${total}) END`,
      );
    expect(await heldBytes(25_000_000)).toBe(await heldBytes(10_000));
  });
}
