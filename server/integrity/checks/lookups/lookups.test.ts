import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { corruptIndex, FAULTS, KEY_SHAPES } from "../../../../test/corruption.ts";
import { checksOf, outcomesOf, SEEM_LARGE } from "../../../../test/integrity-methods.ts";
import { startServer } from "../../../../test/postgres.ts";
import { asReader, CREATE_READER } from "../../../../test/row-sample.ts";
import { OWN_SCAN_MULTIPLE } from "../../../catalog/own-scans.ts";
import { toReport } from "../../command/report.ts";
import { verifyOnce } from "../../command/verify-once.ts";
import { formatCheck } from "../../format.ts";
import { SPARED } from "./plan.ts";
import { rowDraws } from "./sample.ts";

const LONG = { tags: ["long"], timeout: 300_000 };

const KINDS = {
  wrong: "wrong-row",
  missing: "missing-entry",
  duplicate: "duplicate-key",
  "unindexed-duplicate": "missing-entry duplicate-key",
  order: "out-of-order",
};

/** Sound indexes that SQL must compare in other ways than their columns' types do. */
const ODD_KEYS = `
  CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('b', 'a'); CREATE TYPE pair AS (x int, y text);
  CREATE DOMAIN code AS varchar(9);
  CREATE TABLE odd (id int NOT NULL, entry text, k0 varchar(20), padded bpchar, price numeric(9, 2), ratio float8, day date,
    tags int[], mood mood, pair pair, email citext, code code, label name, flag bool, key uuid, at timestamptz) WITH (fillfactor = 10);
  INSERT INTO odd SELECT g, nullif(md5(g::text), md5((g - g % 9)::text)), 'Aa' || g % 700, 'x' || repeat(' ', g % 3), g / 7.0,
    (ARRAY['NaN', 'Infinity', '-0', '5e-324', g::text])[1 + g % 5]::float8, CASE WHEN g % 50 = 0 THEN 'infinity' ELSE date '2020-01-01' + g END,
    ARRAY[g % 5, nullif(g % 3, 0)], (ARRAY['a', 'b'])[g % 3]::mood, ROW(nullif(g % 4, 0), NULL)::pair, (ARRAY['A', 'a'])[1 + g % 2] || g / 2,
    g, 'n' || g, g % 2 = 0, md5(g::text)::uuid, timestamptz '2020-01-01' + g * interval '1 s'
  FROM generate_series(1, 2400) g;
  ALTER TABLE odd ADD later int DEFAULT 7;
  CREATE INDEX pattern ON odd (entry text_pattern_ops DESC NULLS LAST);
  CREATE UNIQUE INDEX with_nulls ON odd (entry NULLS FIRST) INCLUDE (price);
  CREATE INDEX mixed ON odd (mood, k0 COLLATE "POSIX" DESC, price, day);
  CREATE INDEX on_padded ON odd (padded); CREATE INDEX on_ratio ON odd (ratio); CREATE INDEX on_tags ON odd (tags, pair);
  CREATE INDEX on_email ON odd (email); CREATE INDEX on_code ON odd (code, label); CREATE INDEX on_later ON odd (later, flag, key);
  CREATE INDEX computed ON odd ((1000 / (id % 10)), lower(k0)) WHERE id % 10 <> 0;
  CREATE INDEX constant ON odd (mood, at) WHERE mood = 'a' AND flag; CREATE INDEX of_none ON odd (day) WHERE id < 0;
  CREATE INDEX on_id ON odd (id); CREATE INDEX on_id_and_more ON odd (id, at); CREATE INDEX hashed ON odd USING hash (id);
  ANALYZE odd`;

describe.each([
  [14, LONG],
  [18, {}],
])("PostgreSQL %i", (major, usual) => {
  let server;
  beforeAll(async () => {
    server = await startServer({ major, settings: { autovacuum: "off" } });
    await server.query(CREATE_READER);
  });
  afterAll(() => server?.stop());

  /** It names the indexes, since no query has used them. */
  async function check(database, options) {
    const all = await database.query(
      "SELECT format('%I.%I', schemaname, indexrelname) AS name FROM pg_stat_user_indexes",
    );
    return checksOf(asReader(database.connection), { index: all.map(({ name }) => name), ...options });
  }
  const failing = (checks) =>
    Object.entries(outcomesOf(checks)).filter(([, outcome]) => outcome !== "passed");

  test("one fault of each kind is found, counted and placed", usual, async () => {
    const database = await server.createDatabase();
    for (const [at, fault] of FAULTS.entries())
      await corruptIndex(database, { table: `t${at}`, fault, rows: 600 });
    const checks = await check(database);
    expect(outcomesOf(checks)).toMatchObject(
      Object.fromEntries(FAULTS.map((fault, at) => [`t${at}_k`, KINDS[fault]])),
    );
    for (const at of [0, 1]) {
      const [{ ctid }] = await database.query(`SELECT ctid FROM t${at} WHERE k % 2 = 1`);
      const [block, item] = ctid.match(/\d+/g).map(Number);
      expect(checks[`t${at}_k`].faults).toMatchObject([
        { count: 1, estimatedCount: 1, places: [{ file: "table", block, item }] },
      ]);
    }
  });

  test(
    "an entry with another key in the right place, and one of an empty slot, are wrong too",
    usual,
    async () => {
      const database = await server.createDatabase();
      await database.query(`CREATE TABLE shifted AS SELECT g AS k, g + 1 AS other FROM generate_series(1, 99) g;
      CREATE INDEX shifted_k ON shifted (other); UPDATE pg_index SET indkey = '1' WHERE indexrelid = 'shifted_k'::regclass;
      CREATE TABLE emptied AS SELECT generate_series(1, 99) AS k; CREATE INDEX emptied_k ON emptied (k);
      DELETE FROM emptied WHERE k = 50; UPDATE pg_index SET indisready = false WHERE indexrelid = 'emptied_k'::regclass`);
      await database.query("VACUUM emptied");
      await database.query(`UPDATE pg_index SET indisready = true WHERE indexrelid = 'emptied_k'::regclass;
      UPDATE pg_class SET relhasindex = true WHERE relname = 'emptied'`);
      expect(outcomesOf(await check(database))).toEqual({ shifted_k: "wrong-row", emptied_k: "wrong-row" });
    },
  );

  test("twins on an empty table all pass, since none needs a plan", usual, async () => {
    const database = await server.createDatabase();
    await database.query(
      "CREATE TABLE t (k int); CREATE INDEX a ON t (k); CREATE INDEX b ON t (k); CREATE INDEX c ON t (k)",
    );
    expect(outcomesOf(await check(database))).toEqual({ a: "passed", b: "passed", c: "passed" });
  });

  test(
    "a sample finds the entries of a deleted range of keys, and bounds only what it drew at random",
    usual,
    async () => {
      const database = await server.createDatabase();
      await database.query(`CREATE TABLE t (k int) WITH (fillfactor = 10); INSERT INTO t SELECT generate_series(1, 14000);
      CREATE INDEX stale ON t (k); CREATE INDEX sound ON t ((-k))`);
      await database.query(
        `UPDATE pg_index SET indisready = false WHERE indexrelid = 'stale'::regclass; DELETE FROM t WHERE k BETWEEN 7001 AND 7140`,
      );
      await database.query("VACUUM (INDEX_CLEANUP ON) t");
      await database.query(`UPDATE pg_index SET indisready = true WHERE indexrelid = 'stale'::regclass;
      INSERT INTO t SELECT generate_series(20001, 20140); ${SEEM_LARGE}`);
      const checks = await check(database);
      expect(outcomesOf(checks)).toEqual({ stale: "wrong-row", sound: "passed" });
      const [{ isFull, entryDraws, rowDraws }] = checks.sound.methods;
      expect({ isFull, entryDraws }).toEqual({ isFull: false, entryDraws: 0 });
      expect(rowDraws).toBeGreaterThan(500);
      expect(rowDraws).toBeLessThanOrEqual(637);
    },
  );

  test("keys of any class, collation and direction pass, in full and in a sample", LONG, async () => {
    const database = await server.createDatabase();
    await database.query(`${ODD_KEYS}; ${SEEM_LARGE}`);
    for (const full of [true, false]) {
      const checks = await check(database, { full });
      expect(failing(checks)).toEqual([["hashed", expect.stringContaining("No method")]]);
      expect(checks.mixed.methods).toMatchObject([{ method: "lookups", isFull: full }]);
    }
  });

  test("a twin is never checked in an index's place, and no scan can be taken for use", usual, async () => {
    const database = await server.createDatabase();
    await corruptIndex(database, { table: "t", fault: "missing" });
    await database.query(
      "CREATE INDEX twin ON t (k); CREATE INDEX on_id ON t (id); CREATE INDEX ranged ON t ((-k)) WHERE id > 1995",
    );
    const outcomes = outcomesOf(await check(database, { index: ["t_k", "twin", "ranged"] }));
    expect(outcomes).toEqual({
      t_k: expect.stringMatching(/missing-entry|would not use/),
      twin: "passed",
      ranged: "passed",
    });
    const scans = () =>
      database.query("SELECT indexrelname AS name, idx_scan::int AS count FROM pg_stat_user_indexes");
    // The planner reads the end of on_id to estimate the predicate.
    await expect
      .poll(async () => (await scans()).find(({ name }) => name === "on_id").count)
      .toBe(2 * OWN_SCAN_MULTIPLE);
    expect((await scans()).filter(({ count }) => count % OWN_SCAN_MULTIPLE !== 0)).toEqual([]);
  });

  test("by default no unused index is scanned, not even by the planner", usual, async () => {
    const database = await server.createDatabase();
    await database.query(`CREATE TABLE t AS SELECT g AS id, g AS k, g AS n FROM generate_series(1, 500) g;
      CREATE UNIQUE INDEX on_id ON t (id); CREATE INDEX unused ON t (k); CREATE INDEX used ON t (n);
      CREATE INDEX ranged ON t ((-k)) WHERE k > 495`);
    const scanned = async () =>
      (
        await database.query(
          "SELECT indexrelname AS name FROM pg_stat_user_indexes WHERE idx_scan > 0 ORDER BY 1",
        )
      ).map(({ name }) => name);
    const client = await database.connect();
    await client.query(
      "SET enable_seqscan = off; SELECT FROM t WHERE n = 1; SELECT FROM t WHERE -k = -499 AND k > 495",
    );
    await client.end();
    await expect.poll(scanned).toEqual(["ranged", "used"]);
    await database.query("ANALYZE t");
    const outcomes = outcomesOf(await checksOf(asReader(database.connection)));
    expect(outcomes).toEqual({
      ...{ on_id: "passed", used: "passed" },
      ...{ unused: expect.stringContaining(SPARED), ranged: expect.stringContaining(SPARED) },
    });
    await expect.poll(scanned).toEqual(["on_id", "ranged", "used"]);
    const verified = await verifyOnce(asReader(database.connection), {}, new AbortController().signal);
    expect(toReport(verified, {}).status).toBe("unknown");
  });

  test("a full pass does not vouch for the keys of an expression", usual, async () => {
    const database = await server.createDatabase();
    await database.query(
      "CREATE TABLE t AS SELECT generate_series(1, 99) AS k; CREATE INDEX negated ON t ((-k))",
    );
    const { negated } = await check(database, { full: true });
    expect(formatCheck(negated)).toBe(
      "Every row has an entry. Not checked: entries that point at the wrong row and damaged pages.",
    );
  });

  test("a statement that fails shows no value, and its scans are rounded too", usual, async () => {
    const database = await server.createDatabase();
    await database.query(`CREATE TABLE t AS SELECT generate_series(1, 99) AS k;
      CREATE FUNCTION f(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN ASSERT k <> 50 OR current_user <> ''reader'', ''secret''; RETURN k; END';
      CREATE INDEX failing ON t (f(k))`);
    expect(outcomesOf(await check(database))).toEqual({
      failing: "The check failed with SQLSTATE P0004. The server's log has the message.",
    });
    await expect
      .poll(() => database.query("SELECT idx_scan::int AS count FROM pg_stat_user_indexes"))
      .toEqual([{ count: OWN_SCAN_MULTIPLE }]);
  });

  test("another role's function and row security keep the lookups away", usual, async () => {
    const database = await server.createDatabase();
    await database.query(`CREATE ROLE stranger; CREATE TABLE t AS SELECT 1 AS k; CREATE TABLE hidden AS SELECT 1 AS k;
      CREATE FUNCTION f(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN ASSERT current_user <> ''reader''; RETURN k; END';
      ALTER FUNCTION f OWNER TO stranger; CREATE INDEX foreign_code ON t (f(k));
      CREATE INDEX hidden_k ON hidden (k); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY`);
    expect(outcomesOf(await check(database))).toEqual({
      foreign_code: expect.stringContaining("another role's function"),
      hidden_k: expect.stringContaining("Row security"),
    });
  });

  test("one fault is found in keys of every shape", LONG, async () => {
    const database = await server.createDatabase();
    const expected = {};
    for (const shape of Object.keys(KEY_SHAPES))
      for (const fault of shape === "repeated" ? ["wrong", "missing"] : ["wrong", "missing", "duplicate"])
        expected[(await corruptIndex(database, { table: `${shape}_${fault}`, fault, shape })).index] =
          KINDS[fault];
    expect(outcomesOf(await check(database, { full: true }))).toMatchObject(expected);
  });

  test("the awkward database passes", LONG, async () => {
    const database = await server.createDatabase();
    await database.psql("test/fixtures/awkward-database.sql", { stopOnError: false });
    const checks = await check(database);
    expect(failing(checks).filter(([name]) => !/^shapes_|^people_email$/.test(name))).toEqual([]);
    expect(checks["by size; 100% é"].result).toBe("passed");
  });

  test("no fault is even suspected while rows are written, rolled back and vacuumed", LONG, async () => {
    const database = await server.createDatabase();
    await database.query(`CREATE TABLE busy (id int PRIMARY KEY, k int, note text, hot int) WITH (fillfactor = 10);
      INSERT INTO busy SELECT g, g % 500, md5(g::text), 0 FROM generate_series(1, 7000) g;
      CREATE INDEX ON busy (k DESC); CREATE INDEX ON busy (upper(note)) WHERE k < 250`);
    const client = await database.connect();
    onTestFinished(() => client.end());
    let isDone = false;
    const writing = (async () => {
      for (let turn = 0; !isDone; turn += 1) {
        const some = (salt) => `id % 97 = ${(turn * salt) % 97}`;
        await client.query(`UPDATE busy SET hot = hot + 1 WHERE ${some(3)}`);
        await client.query(
          `UPDATE busy SET k = nullif((k + 131) % 500, 7), note = md5(note) WHERE ${some(5)}`,
        );
        await client.query(
          `WITH gone AS (DELETE FROM busy WHERE ${some(7)} RETURNING *) INSERT INTO busy SELECT * FROM gone`,
        );
        await client.query(`BEGIN; UPDATE busy SET id = -id WHERE ${some(11)}; ROLLBACK`);
        if (turn % 5 === 0) await client.query("VACUUM (INDEX_CLEANUP ON, TRUNCATE false) busy");
      }
    })();
    try {
      for (let round = 0; round < 8; round += 1) {
        await database.query(SEEM_LARGE).catch(() => undefined);
        expect(failing(await check(database, { full: round % 2 === 0 }))).toEqual([]);
      }
    } finally {
      isDone = true;
      await writing;
    }
  });
});

test.each([
  ["every row was decided", {}, 1000],
  ["blocks are half as full as the fullest", { blockRows: 50_000 }, 500],
  ["only some keys had their turn", { searchedKeyCount: 100, searchedCount: 400 }, 100],
  ["a tenth of the rows were not reached", { undecidedCount: 100 }, 24],
  ["no row was drawn", { drawnCount: 0, searchedCount: 0 }, 0],
])("a sample's draws when %s", (_, more, draws) => {
  const counts = { drawnCount: 1000, keyCount: 1000, searchedKeyCount: 1000, searchedCount: 1000 };
  expect(rowDraws({ blockRows: 100_000, mostBlockRows: 100, undecidedCount: 0, ...counts, ...more })).toBe(
    draws,
  );
});
