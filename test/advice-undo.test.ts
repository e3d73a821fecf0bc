import { describe, expect, test } from "vitest";
import { advise, drops, follow } from "./advice.ts";
import { databaseWith, expectRoundTrip, IDLE, names, servers, useServers } from "./advice-servers.ts";
import { PATIENTLY } from "./leafwatch.ts";

// The undo of a drop, and the repair of a partitioned index, followed on a real server.

useServers();

describe("an undo", () => {
  test.each([14, 18])("restores everything on PostgreSQL %i", async (major) => {
    const database = await databaseWith("undo-loses-settings.sql", major);
    await database.query(`CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
      CREATE TABLE deep (k int, v int) PARTITION BY LIST (k); CREATE TABLE mid PARTITION OF deep DEFAULT PARTITION BY LIST (k);
      CREATE TABLE leaf PARTITION OF mid DEFAULT; CREATE INDEX "Mid's" ON mid (v) WITH (fillfactor = 60) TABLESPACE slow;
      CREATE FOREIGN TABLE far PARTITION OF deep FOR VALUES IN (1) SERVER files OPTIONS (filename 'PG_VERSION');
      CREATE INDEX deep_v ON deep (v); CREATE INDEX deep_vk ON deep (v, k); COMMENT ON INDEX "Mid's" IS E'two;\\nlines';
      ALTER INDEX deep_v DEPENDS ON EXTENSION file_fdw;
      ALTER DATABASE ${database.connection.database} SET default_tablespace = slow`);
    const findings = await advise(database.monitor);
    expect(drops(findings)).toEqual([
      "deep_v redundant",
      "ev_dev redundant",
      "inv_code_b duplicate",
      "inv_cust redundant",
      "inv_low redundant",
    ]);
    await expectRoundTrip(database, findings, major);
    expect(await database.query("SELECT FROM pg_index WHERE NOT indisvalid")).toEqual([]);
  });

  test.each([14, 18])("keeps each partition's own statistics target on PostgreSQL %i", async (major) => {
    const database = await databaseWith(
      `CREATE TABLE t (k int, s text) PARTITION BY LIST (k); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
      CREATE INDEX wide ON t (lower(s), k); CREATE INDEX narrow ON t (lower(s)); ALTER INDEX narrow ALTER 1 SET STATISTICS 500;
      ALTER INDEX t1_lower_idx ALTER 1 SET STATISTICS 900; CREATE TABLE t2 PARTITION OF t DEFAULT`,
      major,
    );
    await expectRoundTrip(database, await advise(database), major);
  });

  test("keeps its constants, whatever the sessions' settings for dates, numbers and strings", async () => {
    const where = String.raw`d > '2024-02-01' AND i > '-1 day -2 hours' AND f > '0.123456789012345' AND s <> 'a\b'`;
    const database = await databaseWith(`CREATE TABLE t (d date, i interval, f float8, s text);
      CREATE INDEX a ON t (d) WHERE ${where}; CREATE INDEX b ON t (d) WHERE ${where}`);
    const settings = [
      "datestyle = 'SQL, DMY'",
      "intervalstyle = sql_standard",
      "extra_float_digits = -5",
      "standard_conforming_strings = off",
    ];
    const name = database.connection.database;
    for (const setting of settings)
      await database.query(`ALTER ROLE monitor IN DATABASE ${name} SET ${setting}`);
    await expectRoundTrip(database, await advise(database.monitor));
    const findings = await advise(database.monitor);
    for (const setting of settings) await database.query(`ALTER DATABASE ${name} SET ${setting}`);
    await expectRoundTrip(database, findings);
  });

  test("keeps a comment in a database that is not UTF8", async () => {
    await servers[18].query("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
    const connection = { ...servers[18].connection, database: "latin" };
    const client = await servers[18].connect(connection);
    await client.query(
      `SET client_encoding = UTF8; CREATE TABLE é (ü int); CREATE INDEX ON é (ü); CREATE INDEX ç ON é (ü); COMMENT ON INDEX ç IS 'déjà'`,
    );
    expect((await advise({ connection }))["ç duplicate"].actions[0].undoStatement).toBe(
      `CREATE INDEX CONCURRENTLY "ç" ON public."é" USING btree ("ü");\nCOMMENT ON INDEX public."ç" IS 'déjà';`,
    );
  });

  test("is a condition of any drop", async () => {
    const database = await databaseWith(
      "CREATE TABLE t (k int); CREATE INDEX a ON t (k); CREATE INDEX b ON t (k)",
    );
    for (const definition of [null, "CREATE INDEX old_name ON public.t USING btree (k)"]) {
      const adjust = (subjects) => subjects.map((subject) => Object.assign(subject, { definition }));
      const findings = await advise(database, { ...IDLE, adjust });
      expect([names(findings), drops(findings)]).toEqual([["a unused", "b duplicate"], []]);
    }
  });
});

describe("an invalid partitioned index", () => {
  const tree = (name) => `CREATE TABLE ${name} (k int NOT NULL, v int NOT NULL) PARTITION BY LIST (k);
    CREATE TABLE ${name}1 PARTITION OF ${name} FOR VALUES IN (1); CREATE TABLE ${name}2 PARTITION OF ${name} FOR VALUES IN (2);
    CREATE TABLE ${name}x PARTITION OF ${name} DEFAULT PARTITION BY LIST (k); CREATE TABLE ${name}x1 PARTITION OF ${name}x DEFAULT;`;
  const LONG = "l".repeat(60);
  const BROKEN = `${tree("bare")} CREATE INDEX bare_i ON ONLY bare (v) WITH (fillfactor = 70) WHERE v > 0; CREATE TABLE bare1_bare_i ();
    ${tree(LONG)} CREATE INDEX long_i ON ONLY ${LONG} ((v + 1));
    ${tree("half")} CREATE INDEX half_i ON ONLY half (v); CREATE INDEX half1_i ON half1 (v); CREATE INDEX half1_wide ON half1 (v, k);
    CREATE INDEX halfx_i ON ONLY halfx (v); CREATE INDEX half2_i ON half2 (v); ALTER INDEX half_i ATTACH PARTITION half2_i;
    ${tree("keyed")} ALTER TABLE ONLY keyed ADD CONSTRAINT keyed_i PRIMARY KEY (k, v); CREATE UNIQUE INDEX keyed1_i ON keyed1 (k, v);
    ${tree("late")} ALTER TABLE ONLY late ADD CONSTRAINT late_i UNIQUE (k) INCLUDE (v) DEFERRABLE INITIALLY DEFERRED;
    CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw; ${tree("far")}
    CREATE FOREIGN TABLE far3 PARTITION OF far FOR VALUES IN (3) SERVER files OPTIONS (filename 'PG_VERSION');
    CREATE INDEX far_i ON ONLY far (v); CREATE INDEX far1_i ON far1 (v); ALTER INDEX far_i ATTACH PARTITION far1_i;
    CREATE INDEX far2_i ON far2 (v); COMMENT ON INDEX far1_i IS 'kept';
    ${tree("gone")} CREATE INDEX gone_i ON ONLY gone (v); DROP TABLE gone1, gone2, gonex;
    ${tree("deep")} ALTER TABLE ONLY deep ADD CONSTRAINT deep_i UNIQUE (k); ALTER TABLE ONLY deepx ADD CONSTRAINT deepx_i UNIQUE (k);
    ALTER INDEX deep_i ATTACH PARTITION deepx_i; ALTER TABLE deep1 ADD CONSTRAINT deep1_i UNIQUE (k); ALTER INDEX deep_i ATTACH PARTITION deep1_i;
    ALTER TABLE deep1 REPLICA IDENTITY USING INDEX deep1_i; DROP TABLE deep2, deepx1`;
  const NAMES =
    "SELECT relname FROM pg_class WHERE relkind IN ('i', 'I') AND relnamespace = 'public'::regnamespace";

  // An older release's statements work on a newer one too.
  test.each([
    [14, null],
    [18, null],
    [14, 140_022],
  ])("is valid once its advice is followed, on PostgreSQL %i as %s", async (major, versionNumber) => {
    const database = await databaseWith("invalid-partitioned-parent.sql", major);
    await database.query(BROKEN);
    const before = await database.query(NAMES);
    const adjust = (_, { conditions }) => Object.assign(conditions, versionNumber && { versionNumber });
    const findings = await advise(database.monitor, { adjust });
    const roots = [
      "bare_i",
      "deep_i",
      "far_i",
      "gone_i",
      "half_i",
      "halfx_i",
      "keyed_i",
      "late_i",
      "long_i",
      "rd2_u",
      "rd_u",
    ];
    expect(names(findings)).toEqual(roots.map((name) => `${name} invalid`));
    expect(findings["bare_i invalid"]).toMatchObject({
      causeKind: "incomplete-partitions",
      mustPersist: true,
    });
    expect(findings["late_i invalid"].actions[0].statement).not.toContain("CONCURRENTLY");
    expect(findings["rd_u invalid"].mustPersist).toBe(false);
    expect(drops(findings).includes("rd_u invalid")).toBe(versionNumber !== null);

    await follow(database, findings);
    expect(await advise(database)).toEqual({});
    expect(await database.query(NAMES)).toEqual(expect.arrayContaining(before));
    await database.query("INSERT INTO rd VALUES (11, 5) ON CONFLICT (day, serial) DO NOTHING");
    expect(
      await database.query(
        `SELECT obj_description('far1_i'::regclass), indisreplident FROM pg_index WHERE indexrelid = 'deep1_i'::regclass`,
      ),
    ).toEqual([{ obj_description: "kept", indisreplident: true }]);
  });

  test("is left alone while a partition is being indexed", async () => {
    const database = await databaseWith(`${tree("t")} CREATE INDEX whole ON ONLY t (v)`);
    const [reader, builder] = [await database.connect(), await database.connect()];
    await reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    const running = builder.query("CREATE INDEX CONCURRENTLY part ON tx1 (v)");
    await expect
      .poll(
        () => database.query("SELECT FROM pg_stat_progress_create_index WHERE phase ~ 'old snapshots'"),
        PATIENTLY,
      )
      .toHaveLength(1);
    const during = await advise(database);
    await reader.end();
    await running;
    expect([names(during), names(await advise(database))]).toEqual([[], ["whole invalid"]]);
  });
});
