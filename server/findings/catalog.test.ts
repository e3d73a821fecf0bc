import { describe, expect, test } from "vitest";
import { clinic, table } from "../../test/findings.ts";
import { PATIENTLY, useLeafwatch, writeAndFlush } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { startStandby } from "../../test/standby.ts";
import { variants } from "../../test/suite.ts";

// Findings that rest on the catalog and on usage.

const it = useLeafwatch({ settings: { autovacuum: "off" } });

/** On a table of its own, `a` is made before `b`. The result names the one that is needless, and how. */
const PAIRS = [
  ["INDEX a ON t (x)", "INDEX b ON t (x)", "b duplicate"],
  ["INDEX a ON t (x)", "UNIQUE INDEX b ON t (x)", "a duplicate"],
  ["UNIQUE INDEX a ON t (x)", "ADD CONSTRAINT b PRIMARY KEY (x)", "a duplicate"],
  ["ADD CONSTRAINT a UNIQUE (x)", "ADD CONSTRAINT b PRIMARY KEY (x)", "a duplicate"],
  ["UNIQUE INDEX a ON t (x)", "ADD CONSTRAINT b UNIQUE (x)", "a duplicate"],
  ["INDEX a ON t (x)", "INDEX b ON t (x, y)", "a redundant"],
  ["INDEX a ON t (x) INCLUDE (y)", "INDEX b ON t (x, y)", "a redundant"],
  ["INDEX a ON t (x)", "INDEX b ON t (x) INCLUDE (y)", "a duplicate"],
  ["INDEX a ON t (x, y DESC)", "INDEX b ON t (x DESC, y)", "b duplicate"],
  ["INDEX a ON t (lower(s))", "INDEX b   ON t (lower( s ), (x + 1))", "a redundant"],
  ["INDEX a ON t (x) WHERE y > 5", "INDEX b ON t USING btree (x) WHERE (y>5)", "b duplicate"],
  ["INDEX a ON t USING hash (x)", "INDEX b ON t USING hash (x)", "b duplicate"],
  [
    "UNIQUE INDEX a ON t (x)",
    "UNIQUE INDEX b ON t (x); ALTER TABLE t REPLICA IDENTITY USING INDEX b",
    "a duplicate",
  ],
  [
    "UNIQUE INDEX a ON t (x); CREATE TABLE r (x int REFERENCES t (x))",
    "ADD CONSTRAINT b PRIMARY KEY (x)",
    "a duplicate",
  ],
  ["UNIQUE INDEX a ON t (x)", "ADD CONSTRAINT b UNIQUE (x) DEFERRABLE", null],
  ["UNIQUE INDEX a ON t (x)", "INDEX b ON t (x, y)", null],
  ["UNIQUE INDEX a ON t (x)", "UNIQUE INDEX b ON t (x, y)", null],
  ["UNIQUE INDEX a ON t (x)", "INDEX b ON t (x) INCLUDE (y)", null],
  ["INDEX a ON t (y)", "INDEX b ON t (x, y)", null],
  ["INDEX a ON t (x, y)", "INDEX b ON t (y, x)", null],
  ["INDEX a ON t (x, y)", "INDEX b ON t (x, y DESC)", null],
  ["INDEX a ON t (x)", "INDEX b ON t (x NULLS FIRST)", null],
  ["INDEX a ON t (s)", "INDEX b ON t (s text_pattern_ops)", null],
  ["INDEX a ON t (s)", 'INDEX b ON t (s COLLATE "POSIX")', null],
  ["INDEX a ON t (x)", "INDEX b ON t (x) WHERE y > 5", null],
  ["INDEX a ON t (x) WHERE y > 6", "INDEX b ON t (x) WHERE y > 5", null],
  ["INDEX a ON t (lower(s))", "INDEX b ON t (upper(s))", null],
  ["INDEX a ON t ((x + 1), (y + 1))", "INDEX b ON t ((x + 1), (y + 2))", null],
  ["INDEX a ON t (x) INCLUDE (s)", "INDEX b ON t (x, y)", null],
  ["INDEX a ON t (x)", "INDEX b ON t USING hash (x)", "b redundant"],
  ["INDEX a ON t USING brin (x)", "INDEX b ON t USING brin (x, y)", null],
  ["INDEX a ON t USING gist (v)", "INDEX b ON t USING gist (v tsvector_ops (siglen = 8))", null],
];
const SINCE_15 = [["UNIQUE INDEX a ON t (x)", "UNIQUE INDEX b ON t (x) NULLS NOT DISTINCT", "a duplicate"]];

const DEFINITIONS = `SELECT pg_get_indexdef(indexrelid), (SELECT count(*) FROM pg_constraint WHERE conindid = indexrelid)
  FROM pg_index WHERE indexrelid > 16384 AND indrelid::regclass::text !~ 'pg_toast' ORDER BY 1`;

test.each(variants(1, [18, 14]))(
  "on PostgreSQL %i, of each pair only a needless one is named, and its undo restores it",
  async (major) => {
    const server = major === 14 ? await startServer({ major, extension: false }) : it.server;
    const { database, examine, follow, found, psql } = await clinic({ ...it, server }, { extension: null });
    const pairs = major === 14 ? PAIRS : [...PAIRS, ...SINCE_15];
    const make = (text) => (text.startsWith("ADD") ? `ALTER TABLE t ${text};` : `CREATE ${text};`);
    await psql(
      pairs
        .map(
          ([a, b], n) =>
            `CREATE SCHEMA "S ${n}"; SET search_path = "S ${n}"; CREATE TABLE t (x int NOT NULL, y int, s text, v tsvector); ${make(a)} ${make(b)}`,
        )
        .join("\n"),
    );
    await examine();
    const findings = (
      await it.leafwatch.api.listFindings({ state: "open", limit: 500, offset: 0 })
    ).items.filter((finding) => finding.database === database.connection.database);
    const verdict = (n) =>
      findings
        .filter(({ schema }) => schema === `S ${n}`)
        .map(({ name, kind }) => `${name} ${kind}`)
        .join() || null;
    expect(pairs.map(([a, b], n) => [a, b, verdict(n)])).toEqual(pairs);

    const before = await database.query(DEFINITIONS);
    await follow(...findings);
    // The index that a foreign key refers to and the hash index have no statement.
    expect(await found()).toEqual(["a duplicate", "b redundant"]);
    for (const { undoStatement } of findings.flatMap(({ actions }) => actions)) await psql(undoStatement);
    expect(await database.query(DEFINITIONS)).toEqual(before);
    if (major === 14) await server.stop();
  },
);

test("of a chain only the widest stays, and a partitioned index is judged whole", async () => {
  const { run, examine, follow, found, psql, database } = await clinic(it);
  await run(`CREATE TABLE t (x int, y int, z int); CREATE INDEX one ON t (x); CREATE INDEX two ON t (x, y);
    CREATE INDEX three ON t (x, y, z); CREATE INDEX again ON t (x, y, z);
    CREATE TABLE p (x int, y int) PARTITION BY LIST (x); CREATE TABLE p1 PARTITION OF p DEFAULT;
    CREATE INDEX short ON p (x); CREATE INDEX long ON p (x, y); CREATE INDEX own ON p1 (x, y);
    CREATE TABLE u (x int PRIMARY KEY) PARTITION BY LIST (x); CREATE TABLE u1 PARTITION OF u DEFAULT;
    ALTER TABLE u ADD UNIQUE (x); ALTER TABLE u1 REPLICA IDENTITY USING INDEX u1_x_key`);
  const findings = await examine();
  expect(Object.fromEntries(Object.entries(findings).map(([name, { summary }]) => [name, summary]))).toEqual({
    "one redundant": "Covered by three (x, y, z).",
    "two redundant": "Covered by three (x, y, z).",
    "u_x_key duplicate": "Duplicate of u_pkey.",
    "again duplicate": "Duplicate of three.",
    "short redundant": "Covered by long (x, y).",
    "own duplicate": "Duplicate of p1_x_y_idx.",
  });
  expect(findings["one redundant"].evidence.slice(0, 2)).toEqual([
    { label: "This index", value: "CREATE INDEX one ON public.t USING btree (x)" },
    { label: "Index to keep", value: "CREATE INDEX three ON public.t USING btree (x, y, z)" },
  ]);
  await follow(...Object.values(findings));
  expect(await found()).toEqual(["u_x_key duplicate"]);
  await psql(findings["short redundant"].actions[0].undoStatement);
  expect(await database.query("SELECT FROM pg_partition_tree('short') WHERE isleaf")).toHaveLength(1);
});

test("an invalid index is raised once its build has stopped, and says whether it costs writes", async () => {
  const { run, examine, follow, found, database } = await clinic(it);
  await run(`${table("t", 1000, "g AS k, 1 AS same")} CREATE INDEX t_k ON t (k); ${table("busy", 1000)}
    CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE INDEX unfinished ON ONLY p (k)`);
  await expect(database.query("CREATE UNIQUE INDEX CONCURRENTLY failed ON t (same)")).rejects.toThrow(
    /could not create/,
  );
  const [reader, builder] = [await database.connect(), await database.connect()];
  await reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await builder.query("SET lock_timeout = '200ms'");
  await expect(builder.query("REINDEX INDEX CONCURRENTLY t_k")).rejects.toThrow(/lock timeout/);
  await builder.query("RESET lock_timeout");
  const running = builder.query("CREATE INDEX CONCURRENTLY running ON busy (k)");
  await expect
    .poll(
      () => database.query("SELECT FROM pg_stat_progress_create_index WHERE phase ~ 'old snapshots'"),
      PATIENTLY,
    )
    .toHaveLength(1);

  const findings = await examine();
  expect(findings).toEqual({
    "failed invalid": expect.objectContaining({
      causeKind: "failed-build",
      summary: expect.stringContaining("writes do not update it"),
    }),
    "t_k_ccnew invalid": expect.objectContaining({
      causeKind: "failed-rebuild",
      summary: expect.stringContaining("every write still updates it"),
    }),
  });
  await reader.end();
  await running;
  await follow(...Object.values(findings));
  expect(await found()).toEqual([]);
});

const daysPass = (days) =>
  it.leafwatch.sql(
    "UPDATE index_usage SET observed_since = observed_since - $1::interval, disturbed_at = disturbed_at - $1::interval",
    [`${days} days`],
  );
const scan = (where) => `SET enable_seqscan = off; SELECT FROM ${where}`;

describe("unused", () => {
  test("needs a whole window without a scan or a reset, and spares what has another duty", async () => {
    const { run, examine, follow, found, id, database } = await clinic(it);
    await run(`${table("t", 20000, "g AS id, g AS idle, g AS used, g AS one, g AS apart, g AS lead")} ALTER TABLE t ADD PRIMARY KEY (id);
      CREATE INDEX idle ON t (idle); CREATE INDEX used ON t (used); CREATE UNIQUE INDEX one ON t (one);
      ALTER TABLE t ADD EXCLUDE USING btree (apart WITH =); CREATE INDEX tiny ON t (idle) WHERE id < 10;
      CREATE INDEX wide ON t (lead, id); CREATE INDEX narrow ON t (lead);
      CREATE TABLE p (k int, v int) PARTITION BY RANGE (k); CREATE TABLE p1 PARTITION OF p DEFAULT;
      CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (0) TO (9); INSERT INTO p SELECT g, g FROM generate_series(1, 20000) g;
      CREATE INDEX p_idle ON p (v); CREATE INDEX p_used ON p (k)`);
    const use = () => run(scan("t WHERE used = 1"), scan("t WHERE lead = 1"), scan("p WHERE k = 1"));
    await examine();
    await daysPass(29);
    expect(await found()).toEqual(["narrow redundant"]);
    await run("SELECT pg_stat_reset()");
    await daysPass(2);
    expect(await found()).toEqual(["narrow redundant"]);
    const history = await it.leafwatch.api.getHistory((await it.leafwatch.index(id, "idle")).id, {
      maxPoints: 10,
    });
    expect(history.events).toMatchObject([{ kind: "reset" }]);

    await daysPass(31);
    await use();
    // `wide` is idle too, but the queries of `narrow` are to move there.
    const findings = await examine();
    expect(Object.keys(findings).sort()).toEqual(["idle unused", "narrow redundant", "p_idle unused"]);
    expect(findings["idle unused"]).toMatchObject({
      isSuspected: false,
      summary: "No index scans in 31 d on the primary.",
    });
    await run(scan("t WHERE idle = 5000"), scan("p WHERE v = 1"));
    for (const { actions } of [findings["idle unused"], findings["p_idle unused"]])
      expect(await database.query(`SELECT ${actions[0].precondition} AS holds`)).toEqual([{ holds: false }]);
    await run("SELECT pg_stat_reset()");
    expect(await found()).toEqual(Object.keys(findings).sort());
    await follow(findings["idle unused"], findings["p_idle unused"]);
    expect(await found()).toEqual(["narrow redundant"]);
  });

  test("says when a standby is not registered, and counts the scans of one that is", async ({
    onTestFinished,
  }) => {
    const server = await startServer();
    onTestFinished(server.stop);
    const { run, examine, found, connection } = await clinic({ ...it, server });
    await run(`${table("t", 20000, "g AS a, g AS b")} CREATE INDEX a ON t (a); CREATE INDEX b ON t (b)`);
    const standby = await startStandby(server);
    onTestFinished(standby.stop);
    await standby.catchUp();
    await examine();
    await daysPass(31);
    expect((await examine())["a unused"]).toMatchObject({
      isSuspected: true,
      severity: "info",
      actions: [],
      cautions: expect.arrayContaining([expect.stringContaining("1 standby is not registered")]),
    });

    const { id: standbyId } = await it.leafwatch.add({ ...connection, port: standby.connection.port });
    await it.leafwatch.snapshot(standbyId);
    expect(await found()).toEqual([]);
    await daysPass(31);
    await it.leafwatch.sql("UPDATE findings SET closed_at = closed_at - interval '31 days'");
    const client = await standby.connect({ database: connection.database });
    await writeAndFlush(client, scan("t WHERE b = 1"));
    await it.leafwatch.snapshot(standbyId);
    expect(await examine()).toEqual({
      "a unused": expect.objectContaining({
        isSuspected: false,
        summary: expect.stringContaining("the primary or 1 registered standby"),
      }),
    });
  });
});

describe("TimescaleDB, by a stand-in for its catalog", () => {
  const chunk = (n) => `_timescaledb_internal._hyper_1_${n}_chunk`;
  const copies = (name, columns, chunks = [1, 2]) =>
    `CREATE INDEX ${name} ON m ${columns}; ${chunks.map((n) => `CREATE INDEX _hyper_1_${n}_chunk_${name} ON ${chunk(n)} ${columns};`).join("")}`;
  // The dropped column numbers the hypertable's columns differently from its chunks'.
  const HYPERTABLE = `CREATE SCHEMA _timescaledb_catalog; CREATE SCHEMA _timescaledb_internal;
    CREATE TABLE _timescaledb_catalog.hypertable AS SELECT 'public'::name AS schema_name, 'm'::name AS table_name;
    ALTER EXTENSION leafwatch ADD SCHEMA _timescaledb_internal; ALTER EXTENSION leafwatch ADD TABLE _timescaledb_catalog.hypertable;
    CREATE TABLE m (gone int, a int, b int, c int, d int); ALTER TABLE m DROP gone;
    ${[1, 2].map((n) => `CREATE TABLE ${chunk(n)} () INHERITS (m); INSERT INTO ${chunk(n)} SELECT g, g, g, g FROM generate_series(1, 6000) g;`).join("")}
    CREATE TABLE plain (k int); CREATE INDEX plain_k ON plain (k); CREATE INDEX plain_again ON plain (k);`;
  const GRANT =
    "GRANT USAGE ON SCHEMA _timescaledb_catalog TO PUBLIC; GRANT SELECT ON _timescaledb_catalog.hypertable TO PUBLIC";

  test("a hypertable's index is judged with its copies, and plain inheritance is not", async () => {
    const { run, examine, id } = await clinic(it);
    await run(`${HYPERTABLE} ${GRANT}; ${copies("used", "(a)")} ${copies("idle", "(b) WHERE c > 0")} ${copies("wide", "(c, d)")} ${copies("narrow", "(c)")}
      CREATE INDEX own ON ${chunk(1)} (c, d); CREATE TABLE heir () INHERITS (plain); CREATE INDEX heir_k ON heir (k); CREATE INDEX heir_again ON heir (k)`);
    await examine();
    await daysPass(31);
    await run(scan(`${chunk(2)} WHERE a = 1`), scan(`${chunk(2)} WHERE c = 1`));
    const findings = await examine();
    expect(Object.keys(findings).sort()).toEqual([
      "heir_again duplicate",
      "idle unused",
      "narrow redundant",
      "plain_again duplicate",
    ]);
    expect(findings["idle unused"].actions).toMatchObject([
      {
        statement: "DROP INDEX public.idle;",
        undoStatement: "CREATE INDEX idle ON public.m USING btree (b) WHERE (c > 0);",
      },
    ]);
    expect(findings["heir_again duplicate"].actions[0].statement).toContain("CONCURRENTLY");
    const idle = await it.leafwatch.index(id, "idle");
    const chunks = await it.leafwatch.indexes(id, { parentId: idle.id });
    expect(findings["idle unused"].bytesAtStake).toBe(
      chunks[0].latest.sizeBytes + chunks[1].latest.sizeBytes,
    );
  });

  test("one of two equal indexes goes only while each chunk has a copy of both", async () => {
    const { run, examine, follow, database } = await clinic(it);
    await run(
      `${HYPERTABLE} ${GRANT}; ${copies("a1", "(a)")} ${copies("a2", "(a)")} ${copies("b1", "(b)")} ${copies("b2", "(b)", [1])}`,
    );
    const findings = await examine();
    expect(findings["b2 duplicate"]).toMatchObject({
      actions: [],
      cautions: [expect.stringContaining("cannot tell this index's copies")],
    });
    await run(`CREATE TABLE ${chunk(3)} () INHERITS (m)`);
    await expect(follow(findings["a2 duplicate"])).rejects.toThrow(/would lose its only copy/);
    await run(`DROP TABLE ${chunk(3)}`);
    await follow(findings["a2 duplicate"]);
    expect(await database.query("SELECT to_regclass('a2')")).toEqual([{ to_regclass: null }]);
  });

  test("a role that cannot read the catalog gets no advice on what may be a hypertable", async () => {
    const { run, found, id } = await clinic(it);
    await run(`${HYPERTABLE} ${copies("a1", "(a)")} ${copies("a2", "(a)")}`);
    expect(await found()).toEqual(["plain_again duplicate"]);
    expect((await it.leafwatch.index(id, "a2")).checks.notChecked).toContainEqual(
      expect.objectContaining({ isBlindSpot: true, reason: expect.stringContaining("TimescaleDB") }),
    );
  });

  test("its own catalog is not rebuilt concurrently, and a policy's index stays", async () => {
    const { run, examine } = await clinic(it);
    await run(
      `${HYPERTABLE} ${GRANT}; ${copies("wide", "(c, d)")} ${copies("narrow", "(c)")}
      CREATE SCHEMA timescaledb_information; GRANT USAGE ON SCHEMA timescaledb_information TO PUBLIC;
      CREATE VIEW timescaledb_information.jobs AS SELECT 'public'::name AS hypertable_schema, '{"index_name": "narrow"}'::jsonb AS config;
      GRANT SELECT ON timescaledb_information.jobs TO PUBLIC;
      ${table("_timescaledb_catalog.chunk", 40000)} CREATE INDEX chunk_k ON _timescaledb_catalog.chunk (k);
      ALTER EXTENSION leafwatch ADD TABLE _timescaledb_catalog.chunk; DELETE FROM _timescaledb_catalog.chunk WHERE k % 10 > 0`,
      "VACUUM _timescaledb_catalog.chunk",
    );
    const findings = await examine();
    expect(Object.keys(findings).sort()).toEqual([
      "chunk table-bloat",
      "chunk_k bloat",
      "plain_again duplicate",
    ]);
    expect(findings["chunk_k bloat"].actions).toMatchObject([
      { statement: "REINDEX INDEX _timescaledb_catalog.chunk_k;" },
    ]);
  });
});

test("a Citus index is unused only if all its shards are seen to be, by a stand-in for its catalog", async () => {
  const { run, examine, found } = await clinic(it);
  const withIndexes = (name, suffix, rows) => `${table(name + suffix, rows, "g AS a, g AS b")}
    CREATE INDEX ${name}_a${suffix} ON ${name}${suffix} (a); CREATE INDEX ${name}_b${suffix} ON ${name}${suffix} (b);
    CREATE INDEX ${name}_again${suffix} ON ${name}${suffix} (b);`;
  await run(`SET allow_system_table_mods = on;
    ${withIndexes("here", "", 0)} ${withIndexes("here", "_102008", 6000)} ${withIndexes("here", "_102009", 6000)}
    ${withIndexes("away", "", 0)} ${withIndexes("away", "_102010", 12000)}
    CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass, repmodel "char");
    CREATE TABLE pg_catalog.pg_dist_shard (logicalrelid regclass, shardid bigint);
    INSERT INTO pg_dist_partition VALUES ('here', 's'), ('away', 's');
    INSERT INTO pg_dist_shard VALUES ('here', 102008), ('here', 102009), ('away', 102010), ('away', 102011)`);
  expect(await found()).toEqual([]);

  await run("GRANT SELECT ON pg_dist_partition, pg_dist_shard TO PUBLIC");
  await examine();
  await daysPass(31);
  await run(scan("here_102009 WHERE a = 1"));
  const findings = await examine();
  expect(Object.keys(findings).sort()).toEqual([
    "away_again duplicate",
    "here_again duplicate",
    "here_b unused",
  ]);
  expect(findings["away_again duplicate"]).toMatchObject({
    bytesAtStake: null,
    actions: [
      {
        statement: "DROP INDEX CONCURRENTLY public.away_again;",
        undoStatement: "CREATE INDEX CONCURRENTLY away_again ON public.away USING btree (b);",
      },
    ],
  });
});

test("a keeper is watched afresh once the busy index that it covers has been dropped", async () => {
  const { run, examine, follow, found, id } = await clinic(it);
  await run(
    `${table("t", 20000, "g AS a, g AS b")} CREATE INDEX wide ON t (a, b); CREATE INDEX narrow ON t (a)`,
  );
  await examine();
  await daysPass(31);
  await run(scan("t WHERE a = 1"));
  await follow((await examine())["narrow redundant"]);
  expect(await found()).toEqual([]);
  expect((await it.leafwatch.index(id, "wide")).checks.notChecked).toEqual([
    {
      kinds: ["unused"],
      isBlindSpot: false,
      reason: "Index scans have not been watched for long enough to tell.",
    },
    expect.objectContaining({ kinds: ["corrupt"], isBlindSpot: false }),
  ]);
  await daysPass(31);
  expect(await found()).toEqual(["wide unused"]);
});

test("an undo follows a renamed column, also where the index would not be measured again", async () => {
  const { run, examine, id } = await clinic(it);
  await it.leafwatch.api.changeServer(id, {
    budget: { ...(await it.leafwatch.api.getServer(id)).budget, maxAgeHours: 24 },
  });
  await run("CREATE TABLE t (k int); CREATE INDEX a ON t (k); CREATE INDEX b ON t (k)");
  await examine();
  await run("ALTER TABLE t RENAME k TO renamed");
  expect((await examine())["b duplicate"].actions[0].undoStatement).toContain("(renamed)");
});
