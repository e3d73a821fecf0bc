import { open } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { corruptIndex, FAULTS } from "../../../test/corruption.ts";
import { checksOf, outcomesOf } from "../../../test/integrity-methods.ts";
import { startServer } from "../../../test/postgres.ts";
import { asReader, CREATE_READER } from "../../../test/row-sample.ts";
import { startStandby } from "../../../test/standby.ts";
import { checkConnection } from "../../sources/connection-report.ts";
import { amcheckScript } from "../../sources/integrity-access.ts";
import { missChance } from "./amcheck.ts";

const LONG = { tags: ["long"] };
const ROLE = "odd $$ 'role";

describe.each([
  [14, LONG],
  [18, {}],
])("PostgreSQL %i", (major, usual) => {
  let server;
  beforeAll(async () => {
    server = await startServer({ major, settings: { autovacuum: "off" } });
    await server.query(`CREATE ROLE "${ROLE}" LOGIN PASSWORD 'm' IN ROLE pg_monitor; ${CREATE_READER}`);
  });
  afterAll(() => server?.stop());

  const asMonitor = ({ connection }) => ({ ...connection, user: ROLE, password: "m" });
  const offerTo = async (database) =>
    (await checkConnection(async () => asMonitor(database))).checks.find(
      ({ topic }) => topic === "integrity",
    );

  test(
    "an old amcheck in a closed schema finds its faults once the connection test's advice is followed",
    usual,
    async () => {
      const database = await server.createDatabase();
      for (const [at, fault] of FAULTS.entries())
        await corruptIndex(database, { table: `t${at}`, fault, rows: 600 });
      await database.query(`CREATE SCHEMA "My Tools"; CREATE EXTENSION amcheck SCHEMA "My Tools" VERSION '1.0';
      CREATE TABLE lists AS SELECT ARRAY[1, 2] AS tags; CREATE INDEX inverted ON lists USING gin (tags)`);
      expect((await checksOf(asMonitor(database), { index: ["t1_k"] })).t1_k.reason).toContain(
        "may not call amcheck",
      );
      for (const { text } of (await offerTo(database)).commands) await database.query(text);
      expect(await offerTo(database)).toMatchObject({
        summary: expect.stringContaining("by amcheck."),
        commands: [],
      });

      const checks = await checksOf(asMonitor(database));
      expect(outcomesOf(checks)).toMatchObject({
        ...{ t0_k: "passed", t1_k: "missing-entry", t3_k: "missing-entry", t4_k: "out-of-order" },
        t2_k: major >= 17 ? "duplicate-key" : "passed",
        inverted: major >= 18 ? "passed" : expect.stringContaining("PostgreSQL 18"),
      });
      expect(checks.t0_k.notCovered).toEqual(["wrong-row"]);
      if (major < 17) expect(checks.t2_k.notCovered).toContain("duplicate-key");
      else expect(checks.t2_k.faults[0].places).toMatchObject([{ file: "table" }, { file: "table" }]);
      const [{ ctid }] = await database.query("SELECT ctid FROM t1 WHERE k % 2 = 1");
      const [block, item] = ctid.match(/\d+/g).map(Number);
      expect(checks.t1_k.faults[0].places).toEqual([{ file: "table", block, item }]);
      expect(checks.t4_k.faults[0].places).toMatchObject([{ file: "index" }]);
    },
  );

  test(
    "an index's function runs as the table's owner, and its errors are no fault and are not shown",
    usual,
    async () => {
      const database = await server.createDatabase();
      await database.query(`CREATE TABLE t AS SELECT 'secret' AS k; CREATE TABLE u AS TABLE t;
      CREATE FUNCTION f(k text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN ASSERT current_user NOT LIKE ''odd%''; RETURN k; END';
      CREATE FUNCTION g(k text) RETURNS text IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN IF session_user LIKE ''odd%'' THEN RAISE index_corrupted USING MESSAGE = k, DETAIL = k; END IF; RETURN k; END';
      CREATE INDEX confined ON t (f(k)); CREATE INDEX raising ON u (g(k)); ${amcheckScript(ROLE)}`);
      const checks = await checksOf(asMonitor(database));
      expect([checks.confined.result, checks.raising.result]).toEqual(["passed", "unchecked"]);
      expect(JSON.stringify(checks)).not.toContain("secret");
    },
  );

  test("a damaged page is the index's fault only if the page is its own", LONG, async () => {
    const database = await server.createDatabase();
    for (const table of ["a", "b", "c"]) await corruptIndex(database, { table, fault: null });
    await database.query(amcheckScript(ROLE));
    const [paths] = await database.query(
      "SELECT pg_relation_filepath('a_k') AS a, pg_relation_filepath('b') AS b, pg_relation_filepath('c_k') AS c",
    );
    await server.shutDown();
    for (const [path, byte] of [
      [paths.a, 0x7f],
      [paths.b, 0x7f],
      [paths.c, 0],
    ]) {
      const file = await open(join(server.dataDir, path), "r+");
      await file.write(Buffer.alloc(8192, byte), 0, 8192, 2 * 8192);
      await file.close();
    }
    await server.restart();
    for (const connection of [asMonitor(database), asReader(database.connection)]) {
      const { a_k, b_k, c_k } = await checksOf(connection, { index: ["a_k", "b_k", "c_k"] });
      for (const { faults } of [a_k, c_k])
        expect(faults).toMatchObject([{ kind: "damaged-page", places: [{ file: "index", block: 2 }] }]);
      expect(b_k).toMatchObject({
        result: "unchecked",
        reason: expect.stringContaining("outside the index"),
      });
    }
  });

  test(
    "both methods work on a standby, where an unlogged index is not checked",
    LONG,
    async ({ onTestFinished }) => {
      const primary = await startServer({ major });
      onTestFinished(primary.stop);
      await corruptIndex(primary, { table: "t", fault: "missing" });
      await primary.query(
        `${CREATE_READER}; CREATE UNLOGGED TABLE cache (id int PRIMARY KEY); ${amcheckScript("reader")}`,
      );
      const standby = await startStandby(primary);
      onTestFinished(standby.stop);
      const { t_k, cache_pkey } = await checksOf(asReader(standby.connection), { full: true });
      expect(t_k.faults.map(({ method }) => method)).toEqual(["amcheck", "lookups"]);
      expect(cache_pkey.result).toBe("unchecked");
    },
  );
});

test("the Bloom filter misses next to nothing in a small index, and much in one that is large for its memory", () => {
  const MB = 2 ** 20;
  expect(missChance(100, 36_000, 64 * MB)).toBeLessThan(1e-12);
  expect(missChance(100_000, 36_000_000, 64 * MB)).toBeCloseTo(0.0009, 4);
  expect(missChance(1_000_000, 360_000_000, 64 * MB)).toBeCloseTo(0.49, 2);
});
