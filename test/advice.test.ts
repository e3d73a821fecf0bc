import { describe, expect, test } from "vitest";
import { readIndexes } from "../server/catalog/queries/indexes.ts";
import { nameReader } from "../server/platform/connections/names.ts";
import { withSession } from "../server/platform/connections/session.ts";
import { advise, drops, follow } from "./advice.ts";
import { databaseWith, expectRoundTrip, IDLE, interrupt, names, scan, useServers } from "./advice-servers.ts";

// Advice to drop an index, followed on a real server.

useServers();

test("no index of an extension's table, partition or schema is to be dropped", async () => {
  const database = await databaseWith("extension-owned-table.sql");
  const pair = (table) => `CREATE INDEX ON ${table} (k); CREATE INDEX ON ${table} (k);`;
  await database.query(`
    CREATE TABLE p (k int) PARTITION BY LIST (k); ALTER EXTENSION pg_trgm ADD TABLE p;
    CREATE TABLE p1 PARTITION OF p DEFAULT; ${pair("p")} ${pair("p1")}
    CREATE TABLE q (k int) PARTITION BY LIST (k); CREATE TABLE q1 PARTITION OF q DEFAULT; ALTER EXTENSION pg_trgm ADD TABLE q1; ${pair("q")}
    CREATE SCHEMA kept; ALTER EXTENSION pg_trgm ADD SCHEMA kept; CREATE TABLE kept.t (k int, s text); ${pair("kept.t")}
    CREATE SCHEMA hstore; CREATE EXTENSION hstore SCHEMA hstore; CREATE TABLE hstore.u (k int); ${pair("hstore.u")}
    CREATE TABLE mine (k int); ${pair("mine")}`);
  await interrupt(
    database,
    "REINDEX TABLE CONCURRENTLY kept.t",
    "CREATE INDEX CONCURRENTLY half ON parts (made)",
  );
  const findings = await advise(database.monitor, IDLE);
  expect(drops(findings)).toEqual(["mine_k_idx unused", "mine_k_idx1 duplicate"]);
  expect(names(findings).filter((name) => /^pg_toast.*_ccnew invalid/.test(name))).toHaveLength(1);
  expect(findings["half invalid"].actions).toMatchObject([
    { statement: "REINDEX INDEX CONCURRENTLY public.half;" },
  ]);
});

test("options that change what an index does make it another index", async () => {
  const pairs = [
    ["brin (k)", "", "pages_per_range = 4", false],
    ["brin (k)", "", "autosummarize", false],
    ["brin (k)", "", "pages_per_range = 128, autosummarize = off", true],
    ["brin (k)", "autosummarize = on, pages_per_range = 4", "pages_per_range = 4, autosummarize", true],
    ["bloom (k)", "", "length = 160", false],
    ["bloom (k)", "col1 = 4", "col1 = 8", false],
    ["bloom (k)", "", "length = 80, col1 = 2", true],
    ["other (k)", "", "length = 80", false],
    ["other (k)", "length = 96", "length = 96", true],
    ["btree (k)", "fillfactor = 50", "deduplicate_items = off", true],
    ["gin (v)", "", "fastupdate = off", true],
    ["gist (v)", "", "buffering = on, fillfactor = 50", true],
  ];
  const index = (name, n, using, options) =>
    `CREATE INDEX ${name}${n} ON t${n} USING ${using} ${options && `WITH (${options})`};`;
  const database =
    await databaseWith(`CREATE EXTENSION bloom; CREATE ACCESS METHOD other TYPE INDEX HANDLER blhandler;
    CREATE OPERATOR CLASS other_ops DEFAULT FOR TYPE int USING other AS OPERATOR 1 =, FUNCTION 1 hashint4(int);
    ${pairs.map(([using, a, b], n) => `CREATE TABLE t${n} (k int, v tsvector); ${index("a", n, using, a)} ${index("b", n, using, b)}`).join("")}
    CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT;
    CREATE INDEX pa ON p USING brin (k); CREATE INDEX pb ON p USING brin (k); ALTER INDEX p1_k_idx1 SET (pages_per_range = 4)`);
  const findings = await advise(database);
  expect(names(findings)).toEqual(
    pairs.flatMap(([, , , isSame], n) => (isSame ? `b${n} duplicate` : [])).sort(),
  );
  await expectRoundTrip(database, findings);
});

describe("a keeper", () => {
  test("protects its partitioned parent while the other index is in use", async () => {
    const database = await databaseWith("all-advice-leaves-no-index.sql");
    expect(drops(await advise(database, IDLE))).toEqual(["ev1_a redundant", "ev_ab unused"]);
    await scan(database, "ev WHERE a = 5");
    expect(drops(await advise(database, IDLE))).toEqual(["ev1_a redundant"]);
  });

  test("is never a partition of an index that is to go, at any level", async () => {
    const database = await databaseWith(`CREATE TABLE t (a int, b int, c int) PARTITION BY LIST (c);
      CREATE TABLE mid PARTITION OF t DEFAULT PARTITION BY LIST (c); CREATE TABLE leaf PARTITION OF mid DEFAULT;
      CREATE INDEX wide ON t (a, b, c); CREATE INDEX narrow ON t (a, b); CREATE INDEX of_mid ON mid (a); CREATE INDEX of_leaf ON leaf (a)`);
    await scan(database, "t WHERE a = 1");
    const findings = await advise(database, IDLE);
    expect(Object.entries(findings).map(([name, { summary }]) => [name, summary])).toEqual([
      ["narrow redundant", "Covered by wide (a, b, c)."],
      ["of_mid redundant", "Covered by mid_a_b_c_idx (a, b, c)."],
      ["of_leaf redundant", "Covered by leaf_a_b_c_idx (a, b, c)."],
    ]);
  });

  test("that is new gets statistics on its expression before the old index goes", async () => {
    const database =
      await databaseWith(`CREATE TABLE t AS SELECT g AS k, 'U' || g AS s FROM generate_series(1, 5000) g;
      CREATE INDEX old ON t (lower(s)); ANALYZE t; CREATE INDEX new ON t (lower(s), k)`);
    const findings = await advise(database);
    expect(drops(findings)).toEqual(["old redundant"]);
    await follow(database, findings);
    const [plan] = await database.query("EXPLAIN SELECT FROM t WHERE lower(s) = 'u5'");
    expect(plan["QUERY PLAN"]).toContain(" rows=1 ");
  });

  test("stays the keeper when the use moves to the other index", async () => {
    const database = await databaseWith(
      "CREATE TABLE t (k int); CREATE INDEX a ON t (k); CREATE INDEX b ON t (k)",
    );
    await scan(database, "t WHERE k = 1");
    expect(names(await advise(database))).toEqual(["a duplicate"]);
    const adjust = (subjects) =>
      Object.assign(
        subjects.find(({ name }) => name === "b"),
        { open: { duplicate: "info" } },
      );
    expect(names(await advise(database, { adjust }))).toEqual(["b duplicate"]);
  });

  test("is not the bloated one of two, though it is older and in use", async () => {
    const database =
      await databaseWith(`CREATE TABLE t AS SELECT g AS k, g AS n FROM generate_series(1, 8000) g;
      CREATE INDEX bloated ON t (k); CREATE INDEX roomy ON t (n, k); DELETE FROM t WHERE k % 4 > 0; VACUUM t;
      CREATE INDEX lean ON t (k); ALTER INDEX roomy SET (fillfactor = 30);
      REINDEX INDEX roomy; CREATE INDEX packed ON t (n, k)`);
    const adjust = (subjects) => {
      subjects.find(({ name }) => name === "bloated").usage.scanCount = 5;
    };
    // A low fillfactor is somebody's choice, and no bloat.
    expect(names(await advise(database, { adjust }))).toEqual(["bloated duplicate", "packed duplicate"]);
  });
});

test("an invalid unique index that rejects duplicates is rebuilt, unless it copies an intact one", async () => {
  const database = await databaseWith(
    "CREATE TABLE t (a int, b int, c int); CREATE UNIQUE INDEX a ON t (a); CREATE INDEX c ON t (c)",
  );
  await interrupt(
    database,
    "REINDEX INDEX CONCURRENTLY a",
    "CREATE UNIQUE INDEX CONCURRENTLY b ON t (b)",
    "CREATE UNIQUE INDEX CONCURRENTLY c_ccnew ON t (c)",
  );
  const findings = await advise(database.monitor);
  expect(drops(findings)).toEqual(["a_ccnew invalid"]);
  expect(findings["c_ccnew invalid"].causeKind).toBe("failed-build");
  const onStandby = await advise(database, { adjust: (_, context) => (context.conditions = null) });
  expect(Object.values(onStandby).map(({ actions }) => actions)).toEqual([[], [], []]);

  await follow(database, findings);
  expect(names(await advise(database))).toEqual(["c duplicate"]);
  for (const rows of ["(1, 1, 1), (1, 2, 2)", "(1, 1, 1), (2, 1, 2)", "(1, 1, 1), (2, 2, 1)"])
    await expect(database.query(`INSERT INTO t VALUES ${rows}`)).rejects.toThrow(/duplicate key/);
});

test("each foreign key keeps one index, whose finding names it", async () => {
  const child = (name, rest = "") =>
    `CREATE TABLE ${name} (a int, b int, c int, FOREIGN KEY (a, b) REFERENCES parent) ${rest};`;
  const database = await databaseWith(`CREATE TABLE parent (a int, b int, PRIMARY KEY (a, b));
    INSERT INTO parent VALUES (1, 1); ${child("lone")} INSERT INTO lone SELECT 1, 1, g FROM generate_series(1, 500) g; ANALYZE lone;
    CREATE INDEX lone_ba ON lone (b, a); CREATE INDEX lone_cab ON lone (c, a, b);
    ${child("two")} CREATE INDEX two_ab ON two (a, b); CREATE INDEX two_ba ON two (b, a);
    ${child("chain")} CREATE INDEX chain_ab ON chain (a, b); CREATE INDEX chain_abc ON chain (a, b, c);
    ${child("sparse")} CREATE INDEX sparse_set ON sparse (a, b) WHERE a IS NOT NULL; CREATE INDEX sparse_some ON sparse (a, b) WHERE c = 1;
    ${child("keyed")} ALTER TABLE keyed ADD PRIMARY KEY (b, a); CREATE INDEX keyed_ab ON keyed (a, b);
    ${child("p", "PARTITION BY LIST (c)")} CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE INDEX p_ab ON p (a, b); CREATE INDEX p1_ba ON p1 (b, a)`);
  const findings = await advise(database.monitor, IDLE);
  expect(drops(findings)).toEqual([
    "chain_ab redundant",
    ...["keyed_ab", "lone_cab", "p1_ba", "sparse_some", "two_ba"].map((name) => `${name} unused`),
  ]);
  const kept = names(findings).filter((name) => findings[name].causeKind === "foreign-key");
  expect(kept).toEqual(
    ["chain_abc", "lone_ba", "p_ab", "sparse_set", "two_ab"].map((name) => `${name} unused`),
  );
  expect(findings["lone_ba unused"]).toMatchObject({
    severity: "info",
    actions: [],
    summary: expect.stringContaining("foreign key lone_a_b_fkey"),
    cause: expect.stringMatching(/key update in public.parent.*scan of public.lone/),
    evidence: expect.arrayContaining([
      { label: "A delete would scan", value: "public.lone, about 500 rows" },
    ]),
  });

  const stillSafe = async () => {
    const tests = drops(findings).map((name) => `(${findings[name].actions[0].precondition}) AS "${name}"`);
    const [holds] = await database.query(`SELECT ${tests}`);
    return drops(findings).filter((name) => holds[name]);
  };
  expect(await stillSafe()).toEqual(drops(findings));
  await database.query(`DROP INDEX two_ab; CREATE TABLE other (c int PRIMARY KEY);
    ALTER TABLE lone ADD FOREIGN KEY (c) REFERENCES other NOT VALID; ALTER TABLE keyed ADD FOREIGN KEY (c) REFERENCES other`);
  expect(await stillSafe()).toEqual([
    "chain_ab redundant",
    "keyed_ab unused",
    "p1_ba unused",
    "sparse_some unused",
  ]);
});

test("an index that compares by another operator does not stand in for a foreign key's", async () => {
  const database =
    await databaseWith(`CREATE EXTENSION citext; CREATE TABLE parent (name citext PRIMARY KEY, id bigint UNIQUE);
    CREATE TABLE child (name citext REFERENCES parent, id int REFERENCES parent (id));
    CREATE INDEX pattern ON child (name text_pattern_ops); CREATE INDEX equal ON child (name);
    CREATE INDEX hashed ON child USING hash (id); CREATE INDEX ranges ON child USING brin (id)`);
  expect(drops(await advise(database, IDLE))).toEqual(["pattern unused", "ranges unused"]);
});

test("the index of a cast that a foreign key's check may use is kept", async () => {
  const database = await databaseWith(`CREATE TABLE parent (id numeric PRIMARY KEY);
    CREATE TABLE child (id int REFERENCES parent, other int);
    CREATE INDEX by_cast ON child ((id::numeric)); CREATE INDEX unrelated ON child (other)`);
  expect(drops(await advise(database, IDLE))).toEqual(["unrelated unused"]);
});

test.each([14, 18])("indexes that print alike are duplicates on PostgreSQL %i", async (major) => {
  const database = await databaseWith("identical-definitions-missed.sql", major);
  const expressions = [
    "ARRAY[n, 1]",
    "n + 1.5",
    "n * -1",
    "s || 'x'",
    "CASE WHEN s = 'x' THEN 1 ELSE 2.5 END",
    "n = '5'",
    "s COLLATE \"C\" < 'x'",
  ];
  for (const [at, expression] of expressions.entries()) {
    const [{ definition }] = await database.query(`CREATE TABLE t${at} (n bigint, s varchar(9));
      CREATE INDEX a${at} ON t${at} ((${expression})) WHERE (${expression}) IS NOT NULL; SELECT pg_get_indexdef('a${at}'::regclass) AS definition`);
    await database.query(definition.replace(" a", " b"));
  }
  expect(drops(await advise(database))).toEqual(
    [...expressions.map((_, at) => `b${at}`), "members_email_b", "orders_open_b"].map(
      (name) => `${name} duplicate`,
    ),
  );
});

test.each([14, 18])(
  "a repeated key is dropped from partitions too, or else named, on PostgreSQL %i",
  async (major) => {
    const tree = (name) => `CREATE TABLE ${name} (k int NOT NULL) PARTITION BY LIST (k);
    CREATE TABLE ${name}_mid PARTITION OF ${name} DEFAULT PARTITION BY LIST (k);
    CREATE TABLE ${name}_leaf PARTITION OF ${name}_mid DEFAULT; ALTER TABLE ${name} ADD PRIMARY KEY (k);`;
    const database = await databaseWith(
      `${["a", "b", "c", "d"].map(tree).join("")}
    CREATE UNIQUE INDEX plain ON a (k); ALTER TABLE b ADD CONSTRAINT owned UNIQUE (k);
    CREATE UNIQUE INDEX identity ON c (k); ALTER TABLE c_leaf REPLICA IDENTITY USING INDEX c_leaf_k_idx;
    ALTER TABLE d_leaf ADD UNIQUE (k); CREATE UNIQUE INDEX over_constraint ON d (k);
    CREATE TABLE f (k int, r int4range);
    CREATE UNIQUE INDEX referenced ON f (k); CREATE TABLE child (k int REFERENCES f (k)); ALTER TABLE f ADD PRIMARY KEY (k);
    ALTER TABLE f ADD EXCLUDE USING gist (r WITH &&); ALTER TABLE f ADD CONSTRAINT excluding EXCLUDE USING gist (r WITH &&);
    ALTER TABLE f ADD UNIQUE (r) DEFERRABLE; ALTER TABLE f ADD CONSTRAINT deferring UNIQUE (r) DEFERRABLE`,
      major,
    );
    const findings = await advise(database);
    expect(names(findings)).toEqual(
      ["deferring", "excluding", "identity", "over_constraint", "owned", "plain", "referenced"].map(
        (name) => `${name} duplicate`,
      ),
    );
    expect(drops(findings)).toEqual(["owned duplicate", "plain duplicate"]);
    await expectRoundTrip(database, findings, major);
  },
);

test("similar indexes are named, with no statement", async () => {
  const database = await databaseWith(`CREATE TABLE t (a int, b int, x int[], y int[]);
    CREATE UNIQUE INDEX ba ON t (b, a); ALTER TABLE t ADD PRIMARY KEY (a, b); CREATE INDEX hashed ON t USING hash (a);
    CREATE INDEX x ON t USING gin (x); CREATE INDEX yx ON t USING gin (y, x); CREATE INDEX xy ON t USING gin (x, y);
    CREATE TABLE u (a int, b int); CREATE INDEX apart ON u USING hash (b); CREATE INDEX ON u (a, b); CREATE INDEX ON u (b) WHERE a > 0`);
  const info = (causeKind) => expect.objectContaining({ causeKind, severity: "info", actions: [] });
  expect(await advise(database)).toEqual({
    "ba duplicate": info("reordered-unique-key"),
    "hashed redundant": info("hash-beside-btree"),
    "x redundant": info("gin-columns"),
    "xy redundant": info("gin-columns"),
  });
});

describe("no drop is advised", () => {
  test("of what a view or a function depends on", async () => {
    const database =
      await databaseWith(`CREATE TABLE t (k int, v int, CONSTRAINT a UNIQUE (k)); ALTER TABLE t ADD CONSTRAINT b UNIQUE (k);
      CREATE FUNCTION put() RETURNS void BEGIN ATOMIC INSERT INTO t VALUES (1) ON CONFLICT ON CONSTRAINT b DO NOTHING; END;
      CREATE INDEX sized ON t (v); CREATE VIEW size AS SELECT pg_relation_size('sized')`);
    const findings = await advise(database, IDLE);
    expect([names(findings), drops(findings)]).toEqual([["a duplicate", "sized unused"], ["a duplicate"]]);
    await expectRoundTrip(database, findings);
  });

  test("from a structure that 0.1.0 stored", async () => {
    const database = await databaseWith(
      "CREATE TABLE t (k int); CREATE INDEX a ON t (k); CREATE INDEX b ON t (k)",
    );
    const adjust = (subjects) => {
      for (const subject of subjects) {
        const { tableOid, quotedName, quotedTable, keys, included, predicate } = subject.structure;
        subject.structure = { tableOid, quotedName, quotedTable, keys, included, predicate };
      }
    };
    expect(await advise(database, { ...IDLE, adjust })).toEqual({});
  });
});

test.each([14, 18])(
  "dropping an unused expression index keeps the planner's estimate on PostgreSQL %i",
  async (major) => {
    const database = await databaseWith(
      `CREATE TABLE t AS SELECT g AS k, 'a,)' AS s FROM generate_series(1, 1000) g;
    CREATE INDEX i ON t (k, (k % 2) DESC, replace(s, ',)', '(') COLLATE "C" text_pattern_ops); ANALYZE t;
    CREATE FUNCTION whole(t) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'; CREATE INDEX w ON t (whole(t))`,
      major,
    );
    const estimate = async () =>
      (await database.query("EXPLAIN (FORMAT JSON) SELECT FROM t WHERE k % 2 = 0"))[0]["QUERY PLAN"][0].Plan[
        "Plan Rows"
      ];
    const findings = await advise(database, IDLE);
    expect([names(findings), drops(findings)]).toEqual([["i unused", "w unused"], ["i unused"]]);
    await expectRoundTrip(database, findings, major);
    await follow(database, await advise(database, IDLE));
    expect(await estimate()).toBe(500);
  },
);

test("the listing waits for no lock", async () => {
  const database = await databaseWith("invalid-partitioned-parent.sql");
  await database.query(
    "CREATE TABLE t (k int PRIMARY KEY, p int REFERENCES t); CREATE INDEX ON t ((p + 1)) WHERE p > 0",
  );
  const locker = await database.connect();
  await locker.query("BEGIN; LOCK t, rd");
  const indexes = await withSession(database.connection, undefined, (session) =>
    readIndexes(session, nameReader(session, "UTF8")),
  );
  await locker.end();
  expect(indexes).toHaveLength(5);
});
