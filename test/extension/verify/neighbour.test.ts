import type pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startServer, type TestServer } from "../../postgres.ts";
import { SECRET } from "../damage.ts";
import { numberFrom } from "../scans.ts";
import { verify } from "./verify.ts";

/** `act` runs inside an expression, a predicate and a comparison function. Its owner gives it a body for each test. */
const OWNED_INDEXES = `
  CREATE ROLE owner; CREATE ROLE watcher IN ROLE pg_monitor;
  CREATE SCHEMA app AUTHORIZATION owner;
  CREATE TABLE vault (held text); GRANT ALL ON vault TO watcher;
  SET ROLE owner;
  CREATE FUNCTION app.act(key text) RETURNS void LANGUAGE plpgsql AS 'BEGIN END';
  CREATE FUNCTION app.same(key text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM app.act(key); RETURN key; END';
  CREATE FUNCTION app.compare(text, text) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT bttextcmp(app.same($1), $2)';
  CREATE TABLE app.words AS SELECT '${SECRET}' || g AS word FROM generate_series(1, 3) g;
  CREATE TABLE app.actors (name text);
  RESET ROLE;
  CREATE OPERATOR CLASS app.acting_ops FOR TYPE text USING btree AS OPERATOR 1 <, FUNCTION 1 app.compare(text, text);
  CREATE INDEX in_expression ON app.words (app.same(word));
  CREATE INDEX in_predicate ON app.words (word) WHERE app.same(word) <> '';
  CREATE INDEX in_constant ON app.words ((word || app.same('${SECRET}')));
  CREATE INDEX in_comparison ON app.words (word app.acting_ops);
  GRANT USAGE ON SCHEMA app TO watcher`;
const ACTING_INDEXES = ["expression", "predicate", "constant", "comparison"].map(
  (place) => `app.in_${place}`,
);

for (const major of [18, 14])
  describe(`on PostgreSQL ${major}`, { tags: major === 18 ? [] : ["long"] }, () => {
    let server: TestServer;
    let client: pg.Client;

    beforeAll(async () => {
      server = await startServer({ major, settings: { autovacuum: "off", full_page_writes: "on" } });
      client = await server.connect();
      await client.query(`CREATE EXTENSION leafwatch; ${OWNED_INDEXES}`);
    });
    afterAll(() => server?.stop());

    /** Checks each index in a new session, which is then asked what it has become. */
    async function checkWhileActing(body: string, role = "watcher") {
      await client.query(
        `CREATE OR REPLACE FUNCTION app.act(key text) RETURNS void LANGUAGE plpgsql AS $$BEGIN ${body}; END$$`,
      );
      const session = await server.connect();
      onTestFinished(() => session.end());
      const notices = [];
      session.on("notice", (notice) => notices.push(notice));
      await session.query(`SET ROLE ${role}`);
      const state = async () =>
        (
          await session.query(
            "SELECT current_user, current_setting('work_mem') AS memory, current_setting('search_path') AS path",
          )
        ).rows;
      const before = await state();
      const outcomes = [];
      for (const index of ACTING_INDEXES)
        outcomes.push(await verify(session, index).catch((error) => ({ ...error, message: error.message })));
      expect(await state()).toEqual(before);
      expect(JSON.stringify([outcomes, notices])).not.toContain(SECRET);
      expect(JSON.stringify(outcomes)).not.toContain("damaged page");
      await session.query("DO $$BEGIN RAISE NOTICE 'afterwards'; END$$");
      expect(notices.map(({ message }) => message)).toEqual(["afterwards"]);
      return outcomes.map(({ code, fault_count }) => code ?? fault_count);
    }
    const each = (outcome: string | number) => ACTING_INDEXES.map(() => outcome);

    test.for(["watcher", "NONE"])(
      "an index's functions run as the table's owner, with role %s",
      async (role) => {
        expect(await checkWhileActing("INSERT INTO app.actors VALUES (current_user)", role)).toEqual(each(0));
        expect((await client.query("SELECT DISTINCT name FROM app.actors")).rows).toEqual([
          { name: "owner" },
        ]);
      },
    );

    test.for([
      "INSERT INTO public.vault VALUES (key)",
      "PERFORM pg_ls_waldir()",
      "RESET ROLE",
      "SET ROLE watcher",
      "RESET SESSION AUTHORIZATION",
      "CREATE TEMP TABLE pg_class (trap int)",
      "EXECUTE 'PREPARE trap AS SELECT 1'",
    ])("they are refused: %s", async (body) => {
      expect(await checkWhileActing(body)).toEqual(each("42501"));
    });

    test("they leave no setting behind", async () => {
      const body = "SET work_mem = '77MB'; PERFORM set_config('search_path', 'app, pg_catalog', false)";
      expect(await checkWhileActing(body)).toEqual(each(0));
    });

    test("they get no key out in a notice or an error, and cannot claim a damaged page", async () => {
      const notices = "SET client_min_messages = debug1; RAISE INFO '%', key; RAISE NOTICE '%', key";
      expect(await checkWhileActing(notices)).toEqual(each(0));
      expect(await checkWhileActing("PERFORM key::int")).toEqual(each("22P02"));
      for (const code of ["P0001", "57014", "XX002"]) {
        const raise = `RAISE 'index "%" has a damaged page at block 1', key USING ERRCODE = '${code}', DETAIL = key, HINT = key, COLUMN = key`;
        expect(await checkWhileActing(raise)).toEqual(each(code));
      }
    });

    test("a check writes no WAL, dirties no page, blocks no write and counts as no scan", async () => {
      await client.query(`
      CREATE TABLE notes (k int, touches int, body text) WITH (fillfactor = 80);
      ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
      CREATE UNIQUE INDEX notes_k ON notes (k, left(body, 9));
      INSERT INTO notes VALUES (0, 0, repeat('x', 3000))`);
      // This loads what a check needs of the catalogs, whose own pages may lack hint bits.
      await verify(client, "notes_k");
      await client.query(`
      INSERT INTO notes SELECT k, 0, repeat('x', CASE WHEN k % 50 = 1 THEN 3000 ELSE 9 END) FROM generate_series(1, 3000) k;
      UPDATE notes SET touches = 1 WHERE k % 10 = 1; DELETE FROM notes WHERE k % 8 = 3`);
      await client.query("CHECKPOINT");
      const costOf = async (call: string) => {
        const { rows } = await client.query(`EXPLAIN (ANALYZE, BUFFERS, WAL, FORMAT JSON) SELECT ${call}`);
        const { Plan } = rows[0]["QUERY PLAN"][0];
        return { dirtied: Plan["Shared Dirtied Blocks"], walBytes: Plan["WAL Bytes"] };
      };
      const scans = () =>
        numberFrom(
          client,
          `SELECT sum(pg_stat_get_xact_numscans(relation)) FROM pg_class, LATERAL (VALUES (oid), (reltoastrelid)) tables (id),
           LATERAL (SELECT id UNION SELECT indexrelid FROM pg_index WHERE indrelid = id) relations (relation) WHERE relname = 'notes'`,
        );

      // A check that asked for a stronger lock than a reader's would wait for this one.
      const writer = await server.connect();
      onTestFinished(() => writer.end());
      await writer.query("BEGIN; LOCK notes IN EXCLUSIVE MODE");
      await client.query("BEGIN; SET LOCAL lock_timeout = '10s'; SET LOCAL enable_seqscan = off");
      onTestFinished(() => client.query("ROLLBACK").then(() => {}));
      const before = await scans();
      for (const call of ["leafwatch_verify('notes_k')", "leafwatch_verify('notes_k', 100)"])
        expect(await costOf(call), call).toEqual({ dirtied: 0, walBytes: 0 });
      expect(await scans()).toBe(before);

      // An ordinary read does all of that, so these checks can fail.
      const ordinary = await costOf("sum(touches) FROM notes WHERE k > 0");
      expect(Math.min(ordinary.dirtied, ordinary.walBytes)).toBeGreaterThan(10);
      expect(await scans()).toBeGreaterThan(before);
    });
  });
