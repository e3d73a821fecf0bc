import pg from "pg";
import { expect, test } from "vitest";
import { monitorOf, smallDatabase, useLeafwatch } from "../../test/leafwatch.ts";
import { startPgBouncer } from "../../test/pgbouncer.ts";
import { variants } from "../../test/suite.ts";
import { FIGURE_NAMES } from "../catalog/model/figures.ts";
import { connectTo } from "../platform/local-postgres/client.ts";
import { setupScript } from "../sources/estimate/setup-script.ts";

const it = useLeafwatch({
  settings: { autovacuum: "off", max_locks_per_transaction: "10", max_connections: "30" },
});

const SPARSE = `CREATE TABLE t AS SELECT g, md5(g::text) AS k FROM generate_series(1, 30000) g; CREATE INDEX t_k ON t (k);
  DELETE FROM t WHERE g % 4 <> 0`;

test("each database gets its best source, one that refuses us is reported, and patterns choose", async () => {
  const { server, leafwatch } = it;
  const setUps = {
    ours: "CREATE EXTENSION leafwatch",
    stock: "CREATE EXTENSION pgstattuple",
    bare: setupScript(null),
    rdsadmin: "",
    scratch: "",
  };
  const databases = {};
  for (const [name, setUp] of Object.entries(setUps)) {
    databases[name] = await server.createDatabase(`fleet_${name}`);
    await databases[name].query(`${SPARSE}; ${setUp}`);
    await databases[name].query("VACUUM ANALYZE t");
  }
  await server.query("REVOKE CONNECT ON DATABASE fleet_rdsadmin FROM PUBLIC");
  const { id } = await leafwatch.add(await monitorOf(databases.ours), {
    databases: { include: ["fleet_*"], exclude: ["*_scr?tch"] },
  });
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "succeeded",
    measuredCount: 6,
    skips: [{ kind: "database", examples: ["fleet_rdsadmin"], reason: expect.stringContaining("CONNECT") }],
  });

  const indexes = await leafwatch.indexes(id, { search: "t_k" });
  const sources = Object.fromEntries(indexes.map(({ database, latest }) => [database, latest.source]));
  expect(sources).toEqual({ fleet_ours: "exact", fleet_stock: "pgstattuple", fleet_bare: "estimate" });
  for (const { reclaimableBytes, latest } of indexes)
    expect(reclaimableBytes / latest.sizeBytes).toBeCloseTo(0.75, 1);
  const shown = Object.fromEntries(
    (await leafwatch.databases(id)).map((database) => [database.name, database]),
  );
  expect(shown).toMatchObject({
    fleet_ours: { source: "exact", checks: [], indexCount: 2 },
    fleet_rdsadmin: {
      source: null,
      indexCount: null,
      sizeBytes: null,
      problem: expect.stringContaining("CONNECT"),
    },
    fleet_scratch: { isWatched: false, listedAt: null },
  });
  expect(await databases.bare.query("SELECT extname FROM pg_extension")).toEqual([{ extname: "plpgsql" }]);

  // Its own advice unlocks the next source, and the chart does not join the two.
  for (const { text } of shown.fleet_bare.checks.flatMap(({ commands }) => commands))
    await databases.bare.query(text);
  await server.query("ALTER DATABASE fleet_bare RENAME TO fleet_renamed");
  await server.query("DROP DATABASE fleet_stock");
  await leafwatch.snapshot(id);
  const bare = indexes.find(({ database }) => database === "fleet_bare");
  expect((await leafwatch.api.getIndex(bare.id)).database).toBe("fleet_renamed");
  expect(await leafwatch.points(bare.id)).toMatchObject([
    { source: "estimate" },
    { source: "exact", startsSegment: true },
  ]);
  expect((await leafwatch.indexes(id, { state: "dropped" })).map(({ database }) => database)).toEqual([
    "fleet_stock",
    "fleet_stock",
  ]);
});

test("a database that turns us away only at login does not fail the run", async () => {
  const { server, leafwatch } = it;
  const entry = await server.createDatabase("limit_entry");
  await server.query("CREATE DATABASE limit_full CONNECTION LIMIT 0");
  await entry.query(SPARSE);
  const { id } = await leafwatch.add(await monitorOf(entry), { databases: { include: ["limit_*"] } });
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "succeeded",
    measuredCount: 2,
    skips: [
      {
        kind: "database",
        examples: ["limit_full"],
        reason: expect.stringContaining("no connection to spare"),
      },
    ],
  });
});

test.each([
  ["pgstattuple", ""],
  ["exact", "CREATE EXTENSION leafwatch"],
  ["estimate", 'REVOKE ALL ON SCHEMA "Tools" FROM PUBLIC'],
])("the awkward database, as pg_monitor with the source %s", async (source, setUp) => {
  const { server, leafwatch } = it;
  const database = await server.createDatabase();
  await database.psql("test/fixtures/awkward-database.sql", { stopOnError: false });
  await database.query(`GRANT USAGE ON SCHEMA "Tools" TO PUBLIC; ${setUp}`);
  await (await database.connect()).query("CREATE TEMP TABLE mine (a int PRIMARY KEY)");
  const { id } = await leafwatch.add(await monitorOf(database));
  expect((await leafwatch.snapshot(id)).status).toBe("succeeded");
  const indexes = await leafwatch.indexes(id);
  const named = Object.fromEntries(indexes.map((index) => [index.name, index]));

  for (const name of [
    "by size; 100% é",
    "=SUM(A1) <b>x</b>/y",
    "never_used_pkey",
    "bookings_id_excl",
    "cache_pkey",
    "totals_day",
  ])
    expect(named[name]).toMatchObject({ latest: { source }, skipReason: null });
  expect(named.never_used_pkey.latest.leafDensityPercent).toBeNull();
  expect(named.people_email).toMatchObject({ isValid: false, latest: { source: null } });
  expect(named.mine_pkey).toBeUndefined();
  for (const kind of ["hash", "gin", "gist", "spgist", "brin"])
    expect(named[`shapes_${kind}`].latest.sizeBytes).toBeGreaterThan(0);
  if (source === "estimate") {
    expect(named.shapes_gin).toMatchObject({ skipReason: null, latest: { rebuiltBytes: null } });
    expect(named.shapes_brin.skipReason).toMatch(/needs the leafwatch extension\.$/);
  }
  expect(indexes.filter(({ table }) => table === "documents")).toMatchObject([
    { schema: "pg_toast", tableSchema: "public", latest: { source } },
  ]);

  const partitions = await leafwatch.indexes(id, { parentId: named.events_id.id });
  expect(partitions.map(({ name, parent }) => [name, parent.name]).sort()).toEqual([
    ["events_old_id_idx", "events_id"],
    ["events_rest_id_idx", "events_id"],
  ]);
  expect(named.events_old_id_idx).toBeUndefined();
  const sizeOf = (list) => list.reduce((sum, { latest }) => sum + latest.sizeBytes, 0);
  expect(named.events_id).toMatchObject({
    partitionCount: 2,
    latest: { source, sizeBytes: sizeOf(partitions) },
  });
  expect((await leafwatch.api.getServer(id)).sizeBytes).toBe(sizeOf(indexes));
});

test("a partitioned index follows its partitions as they are attached, nested, detached and dropped", async () => {
  const { server, leafwatch } = it;
  const database = await smallDatabase(server, 2);
  await database.query(`CREATE TABLE p (k int) PARTITION BY RANGE (k); CREATE INDEX p_k ON p (k);
    CREATE TABLE mid PARTITION OF p DEFAULT PARTITION BY RANGE (k)`);
  const { id } = await leafwatch.add(database.connection, { budget: {} });
  async function after(change) {
    await database.query(change);
    await leafwatch.snapshot(id);
    const { partitionCount, latest } = await leafwatch.index(id, "p_k");
    return [partitionCount, latest.sizeBytes / 8192, (await leafwatch.indexes(id)).length];
  }
  expect(await after("")).toEqual([0, 0, 3]);
  expect(await after("ALTER TABLE mid ATTACH PARTITION t1 DEFAULT")).toEqual([1, 57, 2]);
  expect(await after("")).toEqual([1, 57, 2]);
  const parent = await leafwatch.index(id, "p_k");
  expect(await leafwatch.points(parent.id)).toHaveLength(2);
  expect(parent.unchangedAt).not.toBeNull();
  expect(await leafwatch.ended((await leafwatch.api.requestIndexSnapshot(parent.id)).id)).toMatchObject({
    measuredCount: 1,
  });
  expect(await after("ALTER TABLE mid DETACH PARTITION t1")).toEqual([0, 0, 3]);
});

test("a partitioned index has every figure that its partitions have, as their pages give it", async () => {
  const { server, leafwatch } = it;
  const database = await smallDatabase(server, 1);
  await database.query(`CREATE TABLE p (part int, k int) PARTITION BY LIST (part); CREATE INDEX p_k ON p (k);
    CREATE TABLE ordered PARTITION OF p FOR VALUES IN (1); CREATE TABLE scattered PARTITION OF p FOR VALUES IN (2);
    CREATE TABLE one_leaf PARTITION OF p FOR VALUES IN (3); CREATE TABLE no_leaf PARTITION OF p FOR VALUES IN (4);
    CREATE TABLE short PARTITION OF p FOR VALUES IN (5);
    INSERT INTO p SELECT 1, g FROM generate_series(1, 30000) g; INSERT INTO p SELECT 5, g FROM generate_series(1, 5000) g;
    INSERT INTO p SELECT 2, g FROM generate_series(1, 10000) g ORDER BY md5(g::text);
    INSERT INTO p VALUES (3, 5000); DELETE FROM p WHERE k <= 2000 AND part <> 2`);
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  const { latest } = await leafwatch.index(id, "p_k");

  const [truth] = await database.query(`
    SELECT (100.0 * sum(sequential_links) / sum(sequential_links + forward_jumps + backward_jumps))::float8 AS sequential,
      (100.0 * sum(forward_jumps) / sum(sequential_links + forward_jumps + backward_jumps))::float8 AS forward,
      sum(left_dead_leaves)::int AS dead, max(left_dead_leaves)::int AS most_dead
    FROM pg_partition_tree('p_k'), leafwatch_btree(relid, table_pages => 1000, edge_pages => 1000) WHERE isleaf`);
  expect(truth.sequential).toBeLessThan(90);
  expect(truth.dead).toBeGreaterThan(truth.most_dead);
  expect(latest).toMatchObject({
    sequentialPercent: expect.closeTo(truth.sequential, 1),
    forwardJumpPercent: expect.closeTo(truth.forward, 1),
    leftDeadLeaves: truth.dead,
    rightDeadLeaves: 0,
    leftWalkCutShort: false,
    treeLevel: 1,
  });
  const unknown = (figures) => FIGURE_NAMES.filter((name) => figures[name] === null);
  expect(unknown(latest)).toEqual(unknown((await leafwatch.index(id, "t1_k")).latest));
});

test.each(
  variants(2, [
    ["LATIN1", "'gr\\366\\337e'", "größe", null],
    ["WIN1252", "'\\200 a\\\\b'", "€ a\\b", "'bad\\201'"],
    ["EUC_JP", "'\\306\\374\\313\\334'", "日本", "'bad\\251\\241'"],
    ["SQL_ASCII", "'caf\\303\\251'", "café", "'bad\\351'"],
  ]),
)(
  "in a %s database names are translated, and one that cannot be fails nothing",
  async (encoding, good, meant, bad) => {
    const { server, leafwatch } = it;
    const name = `enc_${encoding}_é`;
    await server.query(`CREATE DATABASE "${name}" ENCODING '${encoding}' LOCALE 'C' TEMPLATE template0`);
    const client = await connectTo({ ...server.connection, database: name });
    await client.query("CREATE EXTENSION leafwatch; CREATE TABLE t AS SELECT generate_series(1, 1000) AS k");
    for (const bytes of [good, bad].filter(Boolean))
      await client.query(
        `DO $$ BEGIN EXECUTE format('CREATE INDEX %I ON t (k)', convert_from(${bytes}, '${encoding}')); END $$`,
      );
    await client.end();

    const { id } = await leafwatch.add({ ...server.connection, database: name });
    expect(await leafwatch.snapshot(id)).toMatchObject({ status: "succeeded", measuredCount: bad ? 2 : 1 });
    expect(await leafwatch.index(id, meant)).toMatchObject({
      database: name,
      definition: expect.stringContaining(meant),
      latest: { source: "exact" },
    });
    if (bad) expect((await leafwatch.index(id, bad.slice(1, -1))).latest.source).toBe("exact");
  },
);

test("through PgBouncer in transaction mode it measures, and leaves no setting behind", async ({
  onTestFinished,
}) => {
  const { server, leafwatch } = it;
  const database = await smallDatabase(server, 2);
  const pooler = await startPgBouncer(await monitorOf(database));
  onTestFinished(pooler.stop);
  const { id } = await leafwatch.add(pooler.connection, {
    databases: { include: [database.connection.database, "postgres"] },
  });
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "succeeded",
    measuredCount: 2,
    skips: [{ kind: "database", examples: ["postgres"] }],
  });
  const client = new pg.Client(pooler.connection);
  await client.connect();
  const { rows } = await client.query(
    "SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val AND name !~* 'application|encoding|datestyle|timezone|conforming'",
  );
  await client.end();
  expect(rows).toEqual([]);
});

test("thousands of partitions need no lock table of that size, and a locked tree costs few waits", {
  tags: "long",
}, async () => {
  const { server, leafwatch } = it;
  const database = await smallDatabase(server, 1);
  await database.query("CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE INDEX p_k ON p (k)");
  // Past one page of the listing, and far past this server's room for locks.
  const client = await database.connect();
  await client.query(`DO $$ BEGIN FOR n IN 1..510 LOOP
    EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES IN (%s)', n, n);
    EXECUTE (SELECT string_agg(format('CREATE INDEX p%s_%s ON p%1$s (k)', n, i), ';') FROM generate_series(1, 9) i);
    COMMIT; END LOOP; END $$`);
  const { id } = await leafwatch.add(database.connection);
  let mostLocks = 0;
  const watch = setInterval(async () => {
    const { rows } = await client.query(`SELECT count(*)::int FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE application_name = 'leafwatch' AND relation >= 16384`);
    mostLocks = Math.max(mostLocks, rows[0].count);
  }, 100);
  const run = await leafwatch.snapshot(id).finally(() => clearInterval(watch));
  expect(run).toMatchObject({ status: "succeeded", totalCount: 5101, measuredCount: 5101 });
  expect(mostLocks).toBeLessThanOrEqual(4);
  expect((await leafwatch.indexes(id, { search: "p_k" }))[0]).toMatchObject({
    partitionCount: 510,
    latest: { sizeBytes: 510 * 8192 },
  });

  await client.query(`BEGIN; LOCK ${Array.from({ length: 40 }, (_, n) => `p${10 * n + 1}`)}`);
  // One wait for each of the 400 would outlast the test.
  expect(await leafwatch.snapshot(id)).toMatchObject({
    status: "partial",
    measuredCount: 4701,
    skips: [{ kind: "error", count: 400, reason: expect.stringContaining("Locked") }],
  });
  await client.end();
});

test("someone else's interrupted rebuild is reported, and left alone", async () => {
  const { server, leafwatch } = it;
  const database = await smallDatabase(server, 1);
  const [writer, rebuilder] = [await database.connect(), await database.connect()];
  await writer.query("BEGIN; INSERT INTO t1 VALUES (0)");
  await rebuilder.query("SET lock_timeout = '200ms'");
  await expect(rebuilder.query("REINDEX INDEX CONCURRENTLY t1_k")).rejects.toThrow(/lock timeout/);
  await Promise.all([writer.end(), rebuilder.end()]);
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  expect((await leafwatch.index(id, "t1_k_ccnew")).skipReason).toMatch(/left by a REINDEX CONCURRENTLY/);
  expect(await database.query("SELECT FROM pg_class WHERE relname = 't1_k_ccnew'")).toHaveLength(1);
});

test("sizes and identifiers past 31 bits are held whole", async () => {
  const { server, leafwatch } = it;
  const database = await smallDatabase(server, 0);
  await database.query(
    "CREATE EXTENSION bloom; CREATE TABLE t (k int); CREATE INDEX big ON t USING bloom (k)",
  );
  await database.query(`UPDATE pg_class SET relpages = -1 WHERE relname = 'big'; CHECKPOINT`);
  const [{ path }] = await database.query("SELECT pg_relation_filepath('big') AS path");
  // Files with holes: 3 GB by their length, and nothing on disk.
  await database.query(
    `COPY (SELECT) TO PROGRAM 'cat >/dev/null; truncate -s 1G ${path} ${path}.1 ${path}.2'`,
  );
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  await leafwatch.sql("UPDATE indexes SET oid = 4000000000, file_node = 4000000001 WHERE name = 'big'");
  await leafwatch.snapshot(id);
  const index = await leafwatch.index(id, "big");
  expect((await leafwatch.points(index.id)).map(({ sizeBytes }) => sizeBytes)).toEqual([
    3 * 2 ** 30,
    3 * 2 ** 30,
  ]);
  expect((await leafwatch.api.getServer(id)).sizeBytes).toBe(3 * 2 ** 30);
});
