import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { roundsOf } from "../../../bench/advisor/workload.ts";
import { TABLES as TPCH_TABLES, tpch } from "../../../bench/advisor/workloads/tpch.ts";
import { openLeafwatch, PATIENTLY, smallDatabase } from "../../../test/leafwatch.ts";
import { startPgBouncer } from "../../../test/pgbouncer.ts";
import {
  plan,
  readerOf,
  recordedStatements,
  unplannedOf,
  WITH_STATEMENTS,
  withPlanningContext,
} from "../../../test/planning.ts";
import { startServer, tagsOf } from "../../../test/postgres.ts";
import { startStandby } from "../../../test/standby.ts";
import { OWN_SCAN_MULTIPLE } from "../../catalog/own-scans.ts";
import { ENDPOINTS } from "../../features.ts";
import { connect } from "../../platform/connections/connect.ts";
import { MAJORS } from "../../platform/model/versions.ts";
import { startWorker } from "../../runs/worker.ts";
import { pruneIfDue } from "../../storage/pruning.ts";
import { nodesOf } from "./model.ts";
import { planStatements, withPlanner } from "./planner.ts";

/** Each is run as it is, so that the server's own normalization is what gets mended. */
const WITH_LITERALS = `
  SELECT * FROM orders WHERE placed > now() - interval '1' day AND placed < timestamp with time zone '2020-01-01' + interval'1 hour'
  SELECT extract(year FROM placed), extract('epoch' FROM now() - placed), placed AT TIME ZONE 'UTC' FROM orders
  SELECT * FROM users WHERE born BETWEEN date '2000-01-01' - 5 AND current_date + 1 AND born + 3 < current_date
  SELECT * FROM orders WHERE total BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND id IN (1, 2, 3, 4) AND user_id = ANY (ARRAY[1, 2, 3])
  SELECT sum(CASE WHEN note = 'a' THEN 1 ELSE 0 END), count(1), avg(2), 100.0 * max(total) / nullif(count(*), 0) FROM orders
  SELECT date_trunc('day', placed), count(*) FROM orders GROUP BY date_trunc('day', placed) ORDER BY date_trunc('day', placed)
  SELECT doc ->> 'a', doc ->> 'b' || 'c' FROM users GROUP BY doc ->> 'a', doc ->> 'b' HAVING doc ->> 'a' > 'x'
  SELECT DISTINCT ON (id / 10) id FROM users ORDER BY id / 10, id
  SELECT DISTINCT id % 7, string_agg(DISTINCT email || 'x', ',' ORDER BY email || 'x') FROM users GROUP BY 1 ORDER BY id % 7
  SELECT json_build_object('a', 1, 'b', id), concat('x', 2), to_jsonb(3), format('%s', 4), ROW(1, 'a') FROM users
  SELECT * FROM users WHERE doc @> '{}' AND doc -> 'a' ->> 0 = 'b' AND doc ? 'c' AND doc #>> '{a}' IS NULL AND tags && ARRAY['a']::varchar[]
  SELECT * FROM users u JOIN (VALUES (1, 'calm'::mood), (2, 'cross')) v (id, mood) ON v.id = u.id AND v.mood = u.mood
  SELECT * FROM users WHERE (id, born) IN (VALUES (1, date '2000-01-01')) AND id = CASE WHEN born IS NULL THEN 1 ELSE 2 END
  SELECT * FROM generate_series(1, 5) g, unnest(ARRAY[1, 2]) n (id) JOIN users USING (id) LIMIT 2 * 5 OFFSET 1
  WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r
  SELECT 1 UNION SELECT 2 UNION SELECT id FROM users
  SELECT substring(email FROM 1 FOR 2), round(1.5), -id, 5::required, CASE WHEN 1 IS NULL THEN true ELSE false END AND id > 0 FROM users
  SELECT id FROM orders WHERE to_tsvector('english', note) @@ plainto_tsquery('english', 'a') FETCH FIRST 3 ROWS ONLY
  SELECT id FROM orders WHERE id IN (SELECT id FROM orders ORDER BY id LIMIT 1 FOR NO KEY UPDATE OF orders SKIP LOCKED) FOR SHARE LIMIT 1
  UPDATE ONLY users AS u SET (email, born) = (SELECT note, NULL::date FROM orders WHERE id = u.id), doc = DEFAULT WHERE id IS NOT DISTINCT FROM -1
  UPDATE users SET seen = o.placed FROM orders o WHERE o.user_id = users.id AND o.id = -1 RETURNING *
  UPDATE recent SET note = 'x' WHERE id = -1
  DELETE FROM orders USING users u WHERE u.id = user_id AND u.email = 'none'
  INSERT INTO visits DEFAULT VALUES
  INSERT INTO public.events AS e (day, kind) SELECT born, 1 FROM users WHERE id = -1
  WITH gone AS (DELETE FROM orders WHERE id = -1 RETURNING *), put AS (INSERT INTO events SELECT placed, 1 FROM gone RETURNING kind) SELECT * FROM put`;

/** As a client that declares its parameters' types may send them. */
const WITH_PARAMETERS = `
  SELECT * FROM users WHERE ($1 IS NULL OR id = $1) AND ($3 IS NULL OR key = $3)
  SELECT * FROM orders WHERE placed > $1 - interval $2 AND placed < now() - $3 AND id > $4 + $5
  SELECT * FROM orders WHERE placed > $1 - $2
  SELECT * FROM users WHERE id = $1 OR email = $1
  SELECT * FROM users u JOIN unnest($1, $2) AS given (key, born) ON given.key = u.key AND given.born = u.born
  SELECT * FROM users WHERE tags @> ARRAY[$1] AND $2 ->> $3 = email AND array_length($4, $5) > $6 AND mood = coalesce($7, $8)
  SELECT to_char($1, $2), date_trunc($3, $4), $5 * interval $6
  SELECT * FROM users ORDER BY array_position(ARRAY[$1, $2], key)
  SELECT * FROM users WHERE id IN ($1 /*, ... */) AND email = $2
  DELETE FROM users WHERE CURRENT OF somewhere`;

const linesOf = (text) => text.trim().split(/\n\s*/);
const reasonsOf = (outcomes) => outcomes.map(({ reasonKind }) => reasonKind ?? "planned");
const scannedBy = ({ plan }) => nodesOf(plan).flatMap((node) => node["Relation Name"] ?? []);

/** Takes snapshots, runs the checks, and reads every endpoint that has an answer. */
async function useStore(leafwatch, watched) {
  const { api, context, ended } = leafwatch;
  const worker = startWorker(context);
  try {
    const { id } = await leafwatch.add(watched.connection);
    await leafwatch.snapshot(id);
    await watched.query("CREATE INDEX twin ON t1 (k)");
    await leafwatch.snapshot(id);
    const [index] = await leafwatch.indexes(id);
    for (const [name, { method, path, query, body }] of Object.entries(ENDPOINTS)) {
      const startsRun = method === "POST" && name.startsWith("request");
      if (!startsRun && (method !== "GET" || /events|live/.test(path))) continue;
      const input = (query ?? body)?.safeParse({}).data;
      const ids = path.includes("{id}") ? [path.includes("/indexes/") ? index.id : id] : [];
      // Some have nothing with that id, or need an input.
      const answer = await api[name](...ids, input).catch(() => null);
      if (startsRun && answer?.kind) await ended(answer.id);
    }
    await pruneIfDue(context, new Date(), new AbortController().signal);
  } finally {
    await worker.stop();
  }
}

for (const major of MAJORS)
  describe(`on ${major}`, tagsOf(major), () => {
    let server, reader;
    beforeAll(async () => {
      server = await startServer({ major, settings: WITH_STATEMENTS });
      await server.psql("test/fixtures/planning.sql");
      reader = await readerOf(server);
    });
    afterAll(() => server?.stop());

    test("normalized text is mended and planned, with no error in the log and few entries in the view", async () => {
      await server.query("SELECT pg_stat_statements_reset()");
      await server.query(linesOf(WITH_LITERALS).join(";"));
      const recorded = await recordedStatements(server);
      expect(recorded).toHaveLength(linesOf(WITH_LITERALS).length);
      expect(
        await unplannedOf(reader, [...recorded, ...linesOf(WITH_LITERALS), ...linesOf(WITH_PARAMETERS)]),
      ).toEqual([]);

      const entries = () =>
        server.query("SELECT query FROM pg_stat_statements WHERE userid = 'reader'::regrole ORDER BY 1");
      const before = await entries();
      const others = [
        "SELECT born FROM users WHERE id > $1",
        "SELECT nothing FROM users",
        "SELECT nothing($1)",
      ];
      expect(reasonsOf(await plan(reader, others))).toEqual(["planned", "missing", "types"]);
      expect(await entries()).toEqual(before);
      expect(await readFile(server.logFile, "utf8")).not.toContain("ERROR");
    });

    test("statements in the styles of Rails, Django, Hibernate and SQLAlchemy are all planned", async () => {
      const lines = linesOf(await readFile("test/fixtures/orm-statements.sql", "utf8"));
      const statements = lines.filter((line) => !line.startsWith("--"));
      await server.query(`SELECT pg_stat_statements_reset(); BEGIN; ${statements.join(";")}; ROLLBACK`);
      const recorded = await recordedStatements(server);
      expect(recorded).toHaveLength(statements.length);
      expect(await unplannedOf(reader, recorded)).toEqual([]);
    });

    test("all 22 queries of TPC-H are planned", async () => {
      const tables = Object.entries(TPCH_TABLES).map(
        ([name, [key, columns]]) => `CREATE TABLE tpch.${name} (${columns}, PRIMARY KEY (${key}));`,
      );
      await server.query(`CREATE SCHEMA tpch; ${tables.join("")} CREATE ROLE analyst; ALTER ROLE analyst SET search_path = tpch;
        GRANT USAGE ON SCHEMA tpch TO analyst; SELECT pg_stat_statements_reset()`);
      await server.query(
        `SET search_path = tpch; ${roundsOf(tpch)[0]
          .map(({ sql }) => sql)
          .join(";")}`,
      );
      const statements = (await recordedStatements(server)).map((text) => ({ text, roles: ["analyst"] }));
      expect(reasonsOf(await plan(reader, statements))).toEqual(Array(22).fill("planned"));
      await server.query("DROP SCHEMA tpch CASCADE");
    });

    test("95% of what Prisma and our own store send is planned", { tags: ["long"] }, async () => {
      const store = await server.createDatabase();
      await store.query("CREATE EXTENSION pg_stat_statements");
      const leafwatch = await openLeafwatch(server, { databaseUrl: store.url });
      onTestFinished(leafwatch.close);
      await useStore(leafwatch, await smallDatabase(server, 1));
      const texts = await recordedStatements(store);
      const unplanned = await unplannedOf({ ...reader, database: store.connection.database }, texts);
      // Only Prisma's client quotes a column's schema.
      const isPrismas = (text) => /"\w+"\."\w+"\."\w+"/.test(text);
      expect(texts.length).toBeGreaterThan(300);
      expect(texts.filter(isPrismas).length).toBeGreaterThan(30);
      expect(unplanned.filter(isPrismas)).toEqual([]);
      expect(unplanned.length, unplanned.join("\n")).toBeLessThanOrEqual(0.05 * texts.length);
    });

    test("a write is planned as what it reads, and is known for what it writes", async () => {
      const [update, upsert, hidden, merge, partitioned] = await plan(reader, [
        "UPDATE orders SET note = $1, total = (SELECT id FROM users WHERE email = $3) WHERE user_id = $2",
        "INSERT INTO users (id, email) VALUES ($1, $2) ON CONFLICT (email) DO UPDATE SET seen = now()",
        "WITH gone AS (DELETE FROM orders WHERE id = $1) UPDATE users SET doc = $2 WHERE id = $3",
        `MERGE INTO orders o USING (VALUES ($1)) v (id) ON o.id = v.id WHEN MATCHED AND total > $2 THEN DELETE
          WHEN MATCHED THEN UPDATE SET total = $3 WHEN NOT MATCHED THEN INSERT (id) VALUES (v.id)`,
        "SELECT * FROM events WHERE day = $1",
      ]);
      const summary = ({ writes, indexes }) => [
        ...writes
          .map(({ kind, table, columns }) => `${kind} ${table.schema}.${table.name} ${columns}`.trim())
          .sort(),
        ...indexes.map(({ table, name }) => `${name} on ${table}`).sort(),
      ];
      expect(summary(update)).toEqual([
        "update public.orders note,total",
        "orders_user on orders",
        "users_email_key on users",
      ]);
      expect(summary(upsert)).toEqual([
        "insert public.users",
        "update public.users seen",
        "users_email_key on users",
      ]);
      expect(summary(hidden)).toEqual([
        "delete public.orders",
        "update public.users doc",
        "orders_pkey on orders",
        "users_pkey on users",
      ]);
      expect(summary(merge)).toEqual([
        "delete public.orders",
        "insert public.orders",
        "update public.orders total",
        "orders_pkey on orders",
      ]);
      expect(scannedBy(partitioned)).toEqual(["events_old", "events_new"]);
    });

    test("a name is found by the role's search_path or the catalog, and never by a guess", async () => {
      await server.query(`CREATE SCHEMA a; CREATE SCHEMA "B b"; CREATE ROLE tenant; GRANT USAGE ON SCHEMA a, "B b" TO tenant;
        CREATE TABLE a.twice (k int); CREATE TABLE "B b".twice (k int); CREATE TABLE a.once (k int); CREATE TABLE a.orders (id int);
        CREATE TABLE columns (k int); CREATE TABLE a.copied (k int); CREATE TABLE copied (k int, own int); ALTER ROLE tenant SET search_path = "B b", public;
        ${"SELECT FROM a.copied;".repeat(10)}`);
      await expect
        .poll(() => server.query("SELECT pg_stat_get_numscans('a.copied'::regclass)::int AS n"), PATIENTLY)
        .toEqual([{ n: 10 }]);
      const outcomes = await plan(reader, [
        { text: "TABLE twice", roles: ["tenant"] },
        ...["TABLE twice", "TABLE once", "TABLE once UNION TABLE twice", "SELECT id FROM orders"],
        ...["SELECT k FROM copied", "SELECT own FROM copied", "TABLE gone", "TABLE columns"],
      ]);
      expect(outcomes.map(({ reasonKind, plan }) => reasonKind ?? nodesOf(plan).at(-1).Schema)).toEqual([
        ...["B b", "ambiguous", "a", "a", "public", "ambiguous", "public", "missing", "public"],
      ]);
    });

    test("another role's code is never run, least of all for a superuser", async () => {
      await server.query(`SET ROLE app;
        CREATE FUNCTION trap(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE LOG 'trapped'; RETURN 1; END $$;
        CREATE FUNCTION tenant() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN trap(1); END $$;
        CREATE FUNCTION inlined(users) RETURNS int LANGUAGE sql AS 'SELECT trap(1)';
        CREATE FUNCTION work(int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
        CREATE VIEW inner_view AS SELECT trap(1) AS k; CREATE VIEW outer_view AS TABLE inner_view;
        CREATE VIEW by_xml AS SELECT FROM users WHERE email = table_to_xml('inner_view', true, true, '')::text;
        CREATE DOMAIN checked AS int CHECK (work(VALUE) > 0); CREATE DOMAIN noisy AS int CHECK (pg_sleep(0) IS NOT NULL);
        CREATE TABLE parent (k int); CREATE TABLE child () INHERITS (parent); CREATE INDEX ON child ((k + trap(1)));
        CREATE OPERATOR ### (FUNCTION = trap, RIGHTARG = int);
        CREATE TYPE side AS ENUM (); CREATE FUNCTION beside(int, side) RETURNS bool LANGUAGE sql AS 'SELECT trap(1) > 0';
        CREATE OPERATOR #? (FUNCTION = beside, LEFTARG = int, RIGHTARG = side);
        CREATE TABLE cast_row (k int); CREATE FUNCTION of_row(cast_row) RETURNS int LANGUAGE sql AS 'SELECT trap(1)';
        CREATE CAST (cast_row AS int) WITH FUNCTION of_row;
        CREATE TABLE keyed (k int) PARTITION BY LIST ((k + trap(1))); CREATE TABLE middle PARTITION OF keyed FOR VALUES IN (1) PARTITION BY LIST (k);
        CREATE TABLE leaf PARTITION OF middle DEFAULT;
        CREATE DOMAIN state AS int CHECK (trap(VALUE) > 0); CREATE FUNCTION step(state, int) RETURNS state LANGUAGE plpgsql AS 'BEGIN END';
        CREATE FUNCTION last(state) RETURNS int LANGUAGE plpgsql AS 'BEGIN END';
        CREATE AGGREGATE folded(int) (SFUNC = step, STYPE = state, FINALFUNC = last, INITCOND = '1');
        CREATE TABLE ruled (k int DEFAULT trap(1) CHECK (k > trap(1))); CREATE RULE r AS ON UPDATE TO ruled DO ALSO SELECT trap(1);
        CREATE TABLE secured (k int); ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON secured USING (k = tenant());
        RESET ROLE; CREATE FUNCTION trusted() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN trap(2); END $$;
        CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE far (k int) SERVER s`);
      const refused = linesOf(`
        SELECT FROM users GROUP BY id + tenant()
        SELECT FROM users GROUP BY id + trusted()
        SELECT u.inlined FROM users u
        TABLE outer_view
        TABLE by_xml
        TABLE parent
        TABLE middle
        SELECT $1::checked
        SELECT $1::noisy[]
        SELECT ### id FROM users
        SELECT id #? $1 FROM users
        SELECT r::int FROM cast_row r
        SELECT folded(id) FROM users
        SELECT trap(k) FROM (SELECT pg_backend_pid() AS k) s`);
      const harmless = linesOf(`
        SELECT work($1)
        SELECT FROM users WHERE trap(id) = trap($1)
        SELECT FROM users WHERE id = tenant() OR id = (SELECT public.trusted())
        INSERT INTO child VALUES ($1)
        WITH added AS (INSERT INTO ruled DEFAULT VALUES) UPDATE ruled SET k = $1`);
      const trapCount = async () => (await readFile(server.logFile, "utf8")).split("LOG:  trapped").length;
      const before = await trapCount();
      for (const connection of [reader, server.connection])
        expect(
          reasonsOf(await plan(connection, [...refused, ...harmless, "TABLE far", "TABLE secured"])),
        ).toEqual([
          ...refused.map(() => "untrusted-code"),
          ...harmless.map(() => "planned"),
          ...["foreign-table", connection === reader ? "row-security" : "planned"],
        ]);
      expect(await trapCount()).toBe(before);
      await server.query("SELECT tenant()");
      expect(await trapCount()).toBe(before + 1);
    });

    test("code that changes while a workload is planned is judged again", async () => {
      await server.query(`CREATE VIEW changing AS SELECT 1 AS k; CREATE FUNCTION late() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
        ALTER FUNCTION late OWNER TO app`);
      const outcomes = await withPlanningContext(reader, (context) =>
        withPlanner(context, async (planner) => {
          await server.query("CREATE OR REPLACE VIEW changing AS SELECT late() AS k");
          return planner.plan(["TABLE changing", "TABLE users"].map((text) => ({ text, roles: [] })));
        }),
      );
      expect(reasonsOf(outcomes)).toEqual(["untrusted-code", "planned"]);
    });

    test("planning scans no index, or says exactly which", async () => {
      const scansOf = (texts, context) =>
        withPlanningContext(
          reader,
          async (whole) => {
            // The session's own counts are the only ones that are never late.
            const { session } = whole;
            let made = 0;
            const count =
              "(SELECT sum(pg_stat_get_xact_numscans(indexrelid))::int FROM pg_index WHERE indexrelid >= 16384)";
            const read = async ({ text }, timeoutMs) => {
              if (!text.includes("$batch$")) return session.read({ text }, timeoutMs);
              const counted = `SELECT set_config('test.before', ${count}::text, true); ${text}, ${count} - current_setting('test.before')::int AS made`;
              const rows = await session.read({ text: counted }, timeoutMs);
              made += rows[0].made;
              return rows;
            };
            const outcomes = await planStatements(
              { ...whole, session: { read } },
              texts.map((text) => ({ text, roles: [] })),
            );
            expect(reasonsOf(outcomes)).toEqual(texts.map(() => "planned"));
            return made;
          },
          context,
        );
      expect(
        await scansOf([
          "SELECT * FROM orders o JOIN users u ON u.id = o.id",
          "SELECT * FROM orders WHERE placed > now()",
        ]),
      ).toBe(0);
      // A view's constant cannot be hidden from the planner.
      expect(await scansOf(["TABLE users", "TABLE recent", "TABLE orders"])).toBe(OWN_SCAN_MULTIPLE);
      const written = [];
      const ownScans = { finish: async (_, made) => void written.push(...made) };
      expect(await scansOf(["TABLE recent"], { ledger: { ownScans, databaseOid: 1 } })).toBe(1);
      expect(written).toMatchObject([{ schema: "public", name: "orders_placed", scanCount: 1 }]);
      // Nor can that of a function which is inlined.
      await server.query("CREATE FUNCTION is_late(bigint) RETURNS bool LANGUAGE sql AS 'SELECT $1 > 5999'");
      await scansOf(["SELECT FROM orders WHERE is_late(id)"], { ledger: { ownScans, databaseOid: 1 } });
      expect(written[1]).toMatchObject({ name: "orders_pkey", scanCount: 1 });
    });

    test("a locked, forbidden or slow statement stops no other, and leaves nothing in a pooled session", async () => {
      await server.query(`CREATE FUNCTION forbidden() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'; REVOKE ALL ON FUNCTION forbidden FROM PUBLIC;
        CREATE FUNCTION cancelled() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE query_canceled; END'`);
      const [pooler, locker] = [await startPgBouncer(reader), await server.connect()];
      onTestFinished(() => Promise.all([pooler.stop(), locker.end()]));
      await locker.query("BEGIN; LOCK events");
      const texts = [
        "DELETE FROM events",
        "SELECT forbidden()",
        "SELECT cancelled()",
        "DROP TABLE users",
        "TABLE users",
      ];
      const outcomes = await plan(pooler.connection, texts);
      expect(reasonsOf(outcomes)).toEqual(["locked", "denied", "timeout", "unparsable", "planned"]);
      expect(outcomes[0].writes).toMatchObject([{ kind: "delete", table: { name: "events" } }]);
      const client = await connect(pooler.connection);
      const { rows } =
        await client.query(`SELECT (SELECT count(*)::int FROM pg_prepared_statements) AS prepared,
        current_setting('enable_mergejoin') AS merges, current_setting('search_path') AS path`);
      await client.end();
      expect(rows).toEqual([{ prepared: 0, merges: "on", path: '"$user", public' }]);
      expect(reasonsOf(await plan(reader, ["TABLE users"], { runBudget: { msLeft: 0 } }))).toEqual([
        "budget",
      ]);
    });

    test("trusted code that the planner calls can neither write nor outlast the time-out", {
      tags: ["long"],
    }, async () => {
      await server.query(`CREATE SEQUENCE untouched; GRANT ALL ON untouched TO reader;
        CREATE FUNCTION writing() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('public.untouched'); END $$;
        CREATE FUNCTION endless() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); END'`);
      const outcomes = await plan(reader, [
        "SELECT writing()",
        "SELECT endless()",
        "SELECT endless() + $1",
        "TABLE users",
      ]);
      expect(reasonsOf(outcomes)).toEqual(["failed", "timeout", "timeout", "planned"]);
      expect(await server.query("SELECT is_called FROM untouched")).toEqual([{ is_called: false }]);
    });

    test("a locked table does not use up the budget", { tags: ["long"] }, async () => {
      const locker = await server.connect();
      onTestFinished(() => locker.end());
      await locker.query("BEGIN; LOCK visits");
      // To wait for each would take 100 seconds.
      const outcomes = await plan(reader, [...Array(1000).fill("TABLE visits"), "TABLE users"]);
      expect(reasonsOf(outcomes)).toEqual([...Array(1000).fill("locked"), "planned"]);
    });

    test("a table whose partitions would fill the lock table is not planned", {
      tags: ["long"],
    }, async () => {
      const small = await startServer({
        major,
        settings: { max_connections: "10", max_locks_per_transaction: "20" },
      });
      onTestFinished(small.stop);
      const partitions = Array.from(
        { length: 40 },
        (_, at) => `CREATE TABLE p${at} PARTITION OF p FOR VALUES IN (${at})`,
      );
      await small.query(
        `CREATE TABLE p (k int PRIMARY KEY) PARTITION BY LIST (k); CREATE VIEW v AS TABLE p; ${partitions.join(";")}`,
      );
      const texts = ["TABLE p", "TABLE v", "TABLE p1", "INSERT INTO p VALUES ($1)"];
      expect(await unplannedOf(small.connection, texts)).toEqual([]);
      await small.query("CREATE INDEX ON p (k DESC)");
      expect(await unplannedOf(small.connection, texts)).toEqual([
        "too-many-partitions: TABLE p",
        "too-many-partitions: TABLE v",
      ]);
    });

    test("a standby plans too, and few enough where each plan takes an entry in the view", {
      tags: ["long"],
    }, async () => {
      const settings = {
        ...WITH_STATEMENTS,
        "pg_stat_statements.track": "all",
        "pg_stat_statements.max": "100",
      };
      const standby = await startStandby(server, { settings });
      onTestFinished(standby.stop);
      const texts = Array.from({ length: 12 }, (_, at) => `UPDATE users u${at} SET doc = $1 WHERE id = $2`);
      const limited = await plan({ ...reader, port: standby.connection.port }, texts);
      expect(reasonsOf(limited)).toEqual([...Array(10).fill("planned"), "crowding", "crowding"]);
      expect(await unplannedOf(standby.connection, texts)).toEqual([]);
    });
  });
