import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startServer, type TestDatabase, type TestServer } from "../../../test/postgres.ts";
import { startStandby } from "../../../test/standby.ts";
import { variants } from "../../../test/suite.ts";
import { withSession } from "../../platform/connections/session.ts";
import { estimateRebuilt } from "./estimate.ts";
import { findStatisticsAccess, indexStatisticsQuery, readIndexStatistics } from "./queries.ts";
import { setupScript, statisticsGrants } from "./setup-script.ts";

const ODD_ROLE = "it's $$ \\ odd";
const TABLES = `
  CREATE TABLE people (id bigint PRIMARY KEY, secret text, price numeric, small smallint);
  INSERT INTO people SELECT g, CASE WHEN g % 4 > 0 THEN 'hunter' || g % 2 END, g, 1 FROM generate_series(1, 4000) g;
  CREATE INDEX plain ON people (secret);
  CREATE INDEX computed ON people (small, upper(secret)) INCLUDE (id) WHERE id > 2000;
  CREATE INDEX unmerged ON people (small) WITH (deduplicate_items = 'of');
  CREATE INDEX by_price ON people (small, price);
  CREATE INDEX by_hash ON people USING hash (id);
  CREATE UNIQUE INDEX by_id ON people (id);`;

describe.each(variants(1, [18, 14]))("on PostgreSQL %i", (major) => {
  let server: TestServer;
  let database: TestDatabase;

  async function as(db: TestDatabase, user: string, sql: string) {
    const client = await db.connect({ user, password: "p" });
    return client.query(sql).finally(() => client.end());
  }
  const watch = (db, user, work) => withSession({ ...db.connection, user, password: "p" }, undefined, work);
  const access = (db, user = "watcher") => watch(db, user, findStatisticsAccess);
  async function read(db: TestDatabase, user = "watcher") {
    const indexes = await db.query("SELECT oid, relname FROM pg_class WHERE relkind = 'i' AND oid > 16383");
    const oids = [1, ...indexes.map(({ oid }) => oid)];
    const found = await watch(db, user, async (s) =>
      readIndexStatistics(s, await findStatisticsAccess(s), oids),
    );
    return Object.fromEntries(
      [...found].map(([oid, value]) => [indexes.find((i) => i.oid === oid).relname, value]),
    );
  }
  async function createDatabase() {
    const db = await server.createDatabase();
    const name = db.connection.database;
    await db.query(
      `GRANT CREATE ON DATABASE ${name} TO owner, stranger; GRANT ALL ON SCHEMA public TO owner`,
    );
    await as(db, "owner", `${TABLES} ANALYZE people`);
    return db;
  }

  beforeAll(async () => {
    server = await startServer({ major, extension: false, settings: { autovacuum: "off" } });
    for (const role of ["owner", "stranger", "watcher", "admin", `"${ODD_ROLE}"`])
      await server.query(`CREATE ROLE ${role} LOGIN PASSWORD 'p'`);
    await server.query("GRANT pg_monitor TO watcher; GRANT owner TO admin");
    database = await createDatabase();
    await as(database, "owner", setupScript(null));
  });
  afterAll(() => server?.stop());

  test("an owner's script gives pg_monitor widths and counts, and no value or name", async () => {
    const all = await read(database);
    expect(all.plain.columns).toEqual([
      {
        ...{ isKey: true, isExpression: false, fixedBytes: null, alignmentBytes: 4, isNullable: true },
        ...{ isConverted: false, statisticsTarget: 100 },
        sample: { nullShare: 0.25, averageBytes: 8, distinct: 2, commonShares: [0.5, 0.25] },
      },
    ]);
    expect(all.computed).toMatchObject({
      isPartial: true,
      indexRows: 2000,
      tableRows: 4000,
      computesValues: true,
    });
    expect(all.computed.columns).toMatchObject([
      { isKey: true, fixedBytes: 2, alignmentBytes: 2, sample: { distinct: 1 } },
      { isKey: true, isExpression: true, sample: { averageBytes: 11 } },
      { isKey: false, fixedBytes: 8, isNullable: false },
    ]);
    expect(all.plain).toMatchObject({ allowsDeduplication: true, isEqualImage: true, isUnique: false });
    expect(all.unmerged.allowsDeduplication).toBe(false);
    expect(all.by_price.isEqualImage).toBe(false);
    expect(all.by_hash).toBeUndefined();
    expect(JSON.stringify(Object.values(all))).not.toMatch(/hunter|secret|people/i);

    const everything = "SELECT * FROM leafwatch_stats.index_columns(ARRAY(SELECT oid FROM pg_class))";
    const { rows } = await as(database, "watcher", everything);
    expect(new Set(rows.flatMap((row) => Object.values(row).flat()).map((v) => typeof (v ?? 0)))).toEqual(
      new Set(["number"]),
    );
    expect((await as(database, "watcher", "SELECT FROM pg_stats WHERE tablename = 'people'")).rowCount).toBe(
      0,
    );
  });

  test("other roles are refused until granted, and a repeat keeps earlier grants", async () => {
    const call = "SELECT * FROM leafwatch_stats.index_columns('{}')";
    expect(await access(database, ODD_ROLE)).toBe("needs-grant");
    await expect(as(database, ODD_ROLE, call)).rejects.toMatchObject({ code: "42501" });
    expect((await read(database, ODD_ROLE)).plain).toMatchObject({
      indexRows: 4000,
      columns: [{ sample: null }],
    });

    await database.psql(["--command=SET ROLE owner", "--file=-"], { input: setupScript(`"${ODD_ROLE}"`) });
    await as(database, "owner", setupScript(null));
    expect(await access(database, ODD_ROLE)).toBe("function");

    await as(database, "owner", "GRANT USAGE ON SCHEMA leafwatch_stats TO stranger");
    await expect(as(database, "stranger", call)).rejects.toMatchObject({ code: "42501" });
    await as(database, "owner", statisticsGrants("stranger"));
    expect(await access(database, "stranger")).toBe("function");
  });

  test("a caller's own objects of the same names change nothing", async () => {
    const results = await as(
      database,
      "watcher",
      `CREATE TEMP VIEW pg_stats AS SELECT 1; SET search_path = pg_temp, pg_catalog;
        SELECT avg_width FROM leafwatch_stats.index_columns(ARRAY['public.plain'::regclass::oid])`,
    );
    expect(results.at(-1).rows).toEqual([{ avg_width: 8 }]);
  });

  test("on a standby the counters are unknown, and only fixed widths are trusted", async () => {
    await database.query("DELETE FROM people WHERE id > 1000; ANALYZE people");
    const standby = await startStandby(server, { extension: false });
    try {
      await standby.catchUp();
      const connection = { ...standby.connection, database: database.connection.database };
      const { by_id, plain } = await read({ ...database, connection });
      expect(by_id).toMatchObject({
        liveRows: null,
        deadRows: null,
        rowsChangedSinceAnalyze: null,
        isAnalyzed: null,
      });
      expect(plain.columns[0].sample.distinct).toBe(2);
      const rule = { fillFactorPercent: 90, blockBytes: 8192, bestBytesPerRow: null };
      const estimate = (statistics) =>
        estimateRebuilt({ ...rule, statistics, sizeBytes: 8192 * statistics.indexPages });
      expect(estimate(by_id)).toMatchObject({ rebuiltBytes: 5 * 8192, caveat: null });
      expect(estimate(plain)).toMatchObject({ rebuiltBytes: null, caveat: expect.stringMatching(/standby/) });
    } finally {
      await standby.stop();
    }
  });

  test("another role's schema is refused, and its function is never called", async () => {
    const db = await createDatabase();
    await as(db, "stranger", setupScript(null).replace("SECURITY DEFINER", ""));
    expect(await access(db)).toBe("absent");
    const { stderr } = await db.psql(["--file=-"], { input: setupScript(null), stopOnError: false });
    expect(stderr).toMatch(/belongs to another role/);
    expect(await access(db)).toBe("absent");

    expect((await read(db)).plain.columns[0].sample).toBeNull();
    expect((await read(db, "owner")).plain.columns[0].sample.distinct).toBe(2);
    await db.query("DROP SCHEMA leafwatch_stats CASCADE");
    await as(db, "admin", setupScript(null));
    expect((await read(db)).computed.columns[1].sample.distinct).toBe(2);
  });

  test("a locked table does not hold it up", async () => {
    const holder = await database.connect();
    await holder.query("BEGIN; LOCK people; REINDEX TABLE people");
    expect((await read(database).finally(() => holder.end())).computed.columns[1].sample).not.toBeNull();
  });

  test("names that cannot be translated do not fail it", async () => {
    await server.query("CREATE DATABASE western ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0");
    const western = { connection: { ...server.connection, database: "western" } };
    const create = `DO $$ BEGIN EXECUTE format('CREATE TABLE %1$I AS SELECT 1 AS %1$I; CREATE INDEX i ON %1$I (%1$I)',
      convert_from('\\x81', 'WIN1252')); END $$; ANALYZE; ${setupScript(null)} SELECT 'i'::regclass::oid`;
    const client = await server.connect(western.connection);
    const [{ oid }] = (await client.query(create)).at(-1).rows;
    await client.end();
    const found = await watch(western, "watcher", (session) =>
      readIndexStatistics(session, "function", [oid]),
    );
    expect(found.get(oid).columns[0].sample.averageBytes).toBe(4);
  });

  test("its work does not grow with the catalog", async () => {
    const db = await createDatabase();
    await as(db, "owner", setupScript(null));
    const grow = (from, to) =>
      db.query(`DO $$ BEGIN FOR n IN ${from}..${to} LOOP EXECUTE format('CREATE TABLE t%1$s AS SELECT 1 AS a, 2 AS b;
        CREATE INDEX ON t%1$s (a); CREATE INDEX ON t%1$s (b, (-a)); ANALYZE t%1$s', n); END LOOP; END $$`);
    await grow(1, 100);
    const oids = (await db.query("SELECT indexrelid FROM pg_index ORDER BY 1 DESC LIMIT 100")).map(
      (i) => i.indexrelid,
    );
    const blocks = async (kind) => {
      const explain = `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${indexStatisticsQuery(kind, oids).text}`;
      const [{ Plan }] = (await db.query(`${explain}; ${explain}`))[0]["QUERY PLAN"];
      return Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
    };
    const before = [await blocks("function"), await blocks("absent")];
    await grow(101, 400);
    expect(await blocks("function")).toBeLessThan(1.4 * before[0]);
    expect(await blocks("absent")).toBeLessThan(1.4 * before[1]);
  });
});
