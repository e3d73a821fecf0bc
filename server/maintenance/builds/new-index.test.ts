import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { buildSite } from "../../../test/builds.ts";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import { holding, indexesOf, useOperator } from "../../../test/operations.ts";
import { startServer } from "../../../test/postgres.ts";
import { nameIndex, unquote } from "../../findings/actions/index-names.ts";
import { writeNewIndex } from "../../findings/actions/new-index.ts";
import { toScript } from "../../findings/psql.ts";
import { findUnfinishedBuild } from "../operation/leftovers.ts";
import { startOperator } from "../operator.ts";

const settings = { shared_preload_libraries: "pg_stat_statements" };
const fixture = useOperator({ settings });
const LONG = { tags: ["long"] };
const PAGE = { limit: 50, offset: 0 };

const PLAIN = `CREATE TABLE t (k int, v text); INSERT INTO t SELECT n, 'secret' || n FROM generate_series(1, 20000) AS n`;
const ODD = `"a; \\! ` + "`id`" + ` $$ :x\n'b"`;
const TREE = `CREATE TABLE p (k int, ${ODD} text) PARTITION BY RANGE (k);
  CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (100);
  CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (100) TO (300) PARTITION BY RANGE (k);
  CREATE TABLE p21 PARTITION OF p2 FOR VALUES FROM (100) TO (200); CREATE TABLE ${ODD} PARTITION OF p2 DEFAULT;
  INSERT INTO p SELECT n, n FROM generate_series(0, 299) AS n`;

async function databaseWith(statements, server = fixture.server) {
  const database = await server.createDatabase();
  await database.query(`CREATE EXTENSION pg_stat_statements; ${statements}; ANALYZE`);
  return database;
}

const allIndexes = (database) =>
  database.query(`SELECT pg_get_indexdef(indexrelid) AS definition, indisvalid AS "isValid" FROM pg_index
    JOIN pg_class c ON c.oid = indexrelid WHERE relnamespace = 'public'::regnamespace ORDER BY 1`);
const validity = async (database) => (await allIndexes(database)).map(({ isValid }) => isValid);
const waitsInBuild = (database) =>
  expect
    .poll(
      () =>
        database.query(
          `SELECT FROM pg_stat_activity WHERE datname = current_database() AND query ~ 'CREATE INDEX' AND wait_event_type = 'Lock'`,
        ),
      PATIENTLY,
    )
    .toHaveLength(1);

test("a new index's name is free, fits, and differs between definitions", () => {
  const name = fc
    .string({ unit: "grapheme", minLength: 1, maxLength: 63 })
    .map((text) => `"${text.replaceAll('"', '""')}"`);
  const btree = (...keys) => ({ accessMethod: "btree", keys });
  fc.assert(
    fc.property(name, name, (table, column) => {
      const first = nameIndex(`s.${table}`, btree(column), new Set());
      const names = [
        first,
        nameIndex(`s.${table}`, btree(column), new Set([first])),
        nameIndex(`s.${table}`, btree(`${column} DESC`), new Set()),
        nameIndex(`s.${table}`, btree(column, "b"), new Set()),
      ];
      expect(new Set(names).size).toBe(4);
      for (const one of names) expect(Buffer.byteLength(unquote(one.slice(2)))).toBeLessThanOrEqual(63);
    }),
    { seed: 20 },
  );
  expect(nameIndex('public."Order"', btree('"customerId"'), new Set())).toBe('public."Order_customerId_idx"');
});

test("the script goes on after an interruption, replaces an index last, and is undone", async () => {
  const database = await databaseWith(`${TREE}; CREATE INDEX old ON p (k)`);
  const leaf = (name) => ({ quotedName: `public.${name}` });
  const table = {
    ...leaf("p"),
    partitions: [leaf("p1"), { ...leaf("p2"), partitions: [leaf("p21"), leaf(ODD)] }],
  };
  const [old] = await database.query(
    `SELECT 'old'::regclass::oid, 'public.old' AS "quotedName", pg_get_indexdef('old'::regclass) AS definition`,
  );
  const write = (keys) => writeNewIndex({ table, accessMethod: "btree", keys, replaces: [old] }, new Set());
  const { scriptLines, undoStatement, parts, quotedName } = write(["k", `lower(${ODD})`]);
  const run = (lines) => database.psql([], { input: toScript([], lines), stopOnError: false });

  await database.query(`CREATE TABLE ${quotedName} ()`);
  await expect(run(scriptLines)).rejects.toThrow("name of the new index is in use");
  await database.query(`DROP TABLE ${quotedName}`);
  const writer = await holding(database, "BEGIN; LOCK p21 IN ROW EXCLUSIVE MODE");
  await expect(run(["SET lock_timeout = 300;", ...scriptLines])).rejects.toThrow("lock timeout");
  await writer.end();
  expect(await indexesOf(database, "p")).toMatchObject([{ name: "old" }]);
  expect(await validity(database)).toContain(false);

  await run(scriptLines);
  const built = await allIndexes(database);
  expect(built).toEqual(parts.map(() => ({ definition: expect.stringContaining("lower("), isValid: true })));
  expect(await database.query("SELECT DISTINCT true FROM pg_stats WHERE attname = 'lower'")).toHaveLength(1);
  await run(scriptLines);
  expect(await allIndexes(database)).toEqual(built);

  await run([undoStatement]);
  expect(await allIndexes(database)).toEqual(
    parts.map(() => ({ definition: expect.stringMatching(/\(k\)$/), isValid: true })),
  );
  expect(await indexesOf(database, "p")).toMatchObject([{ name: "old" }]);
});

test("a suggestion is built and its gain proved, and dropping it by hand alerts once, with the undo", async () => {
  const { leafwatch } = fixture;
  const { api } = leafwatch;
  const database = await databaseWith(`${PLAIN}; CREATE TABLE u AS SELECT 1 AS k`);
  const work = () => database.query("SELECT v FROM t WHERE k = 7; SELECT k FROM u;".repeat(20));
  await work();
  const site = await buildSite(leafwatch, database, { enabled: false });
  const workAndLook = async () => {
    await work();
    await leafwatch.snapshot(site.serverId);
    return (await api.listProofs(site.serverId, PAGE)).items[0];
  };
  const [{ queryId }] = await database.query(`SELECT queryid::text AS "queryId" FROM pg_stat_statements
    WHERE query = 'SELECT v FROM t WHERE k = $1' AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())`);
  const id = await site.suggest(
    "public.t",
    ["k"],
    [
      {
        queryId,
        calls: 20,
        msPerCall: 1,
        blocksPerCall: 128,
        savedPercent: 97,
        predictedBlocksPerCall: 4,
        predictedMsPerCall: 0.1,
      },
    ],
  );
  await expect(site.startBuild(id)).rejects.toThrow("Maintenance is not allowed");
  await site.configure({ limits: { maxIndexBytes: 400_000 } });
  expect(await site.refusalOf(id)).toContain("the limit is");
  await site.configure({});

  const operation = await site.build(id);
  expect(operation).toMatchObject({
    status: "succeeded",
    name: "t_k_idx",
    suggestionId: id,
    reclaimedBytes: null,
  });
  expect(operation.preview.steps).toMatchObject([
    { statement: "CREATE INDEX CONCURRENTLY t_k_idx ON public.t (k);" },
  ]);
  await site.settled();
  const indexId = await site.idOf("t_k_idx");
  expect((await api.getOperation(operation.id)).indexId).toBe(indexId);
  expect((await api.listIndexProofs(indexId, PAGE)).items).toMatchObject([
    { change: "created", verdict: "waiting" },
  ]);
  const gain = await workAndLook();
  expect(gain).toMatchObject({
    verdict: "improved",
    suggestionId: id,
    control: { statementCount: 1, blocksRatio: 1 },
  });
  expect([gain.blocksRatio, gain.predictedBlocksRatio].map((ratio) => ratio < 0.05)).toEqual([true, true]);

  await database.query("DROP INDEX t_k_idx");
  expect(await workAndLook()).toMatchObject({ change: "dropped", verdict: "waiting" });
  const loss = await workAndLook();
  const undoStatement = "CREATE INDEX CONCURRENTLY t_k_idx ON public.t USING btree (k);";
  expect(loss).toMatchObject({
    verdict: "regressed",
    undoStatement,
    statements: [{ before: { calls: 20 }, after: { calls: 20 } }],
  });
  await workAndLook();
  const alerts = (await api.listAlerts({ ...PAGE, serverId: site.serverId, kind: "statements-regressed" }))
    .items;
  expect(alerts).toMatchObject([
    { subjects: [{ indexId, summary: expect.stringContaining(undoStatement) }] },
  ]);
  expect(JSON.stringify(alerts)).not.toContain("SELECT");
  expect(await leafwatch.sql("SELECT text FROM statements WHERE text ~ 'set_config'"), "our own").toEqual([]);
});

test("a build that is cancelled or fails leaves no invalid index and no row value, and a stale one is refused", async () => {
  const { api } = fixture.leafwatch;
  const database = await databaseWith(PLAIN);
  const site = await buildSite(fixture.leafwatch, database);
  const failed = await site.build(await site.suggest("public.t", ["(v::int)"]));
  expect(failed).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("22P02"),
    cleanUp: { status: "done" },
  });
  expect(JSON.stringify([failed, await api.listAudit({ ...PAGE, operationId: failed.id })])).not.toContain(
    "secret",
  );
  expect(await indexesOf(database)).toEqual([]);

  const id = await site.suggest("public.t", ["k", "lower(v)"]);
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const operationId = await site.startBuild(id);
  await waitsInBuild(database);
  await expect(site.startBuild(id)).rejects.toThrow("is not over yet");
  await api.cancelOperation(operationId);
  expect(await site.ended(operationId)).toMatchObject({ cleanUp: { status: "pending" } });
  await writer.end();
  expect(await site.cleaned(operationId)).toMatchObject({ status: "cancelled" });
  expect(await indexesOf(database)).toEqual([]);
  await site.settled();

  await database.query("CREATE INDEX theirs ON t (k, (lower(v)), v)");
  expect(await site.refusalOf(id)).toContain("public.theirs now has these keys");
  await database.query("ALTER TABLE t DROP COLUMN v");
  expect(await site.build(id)).toMatchObject({
    status: "refused",
    reason: expect.stringContaining("columns of public.t have changed"),
  });
});

test("the clean-up takes only an index that its own backend made", () => {
  const intent = {
    name: "i",
    existingOids: [1],
    copyOid: null,
    waitedForTable: false,
    formedAt: new Date(0).toISOString(),
  };
  const index = (oid, isValid = false) => ({ oid, name: "i", quotedName: "s.i", isValid });
  const ours = (change, found, nowMs = 1000) =>
    findUnfinishedBuild({ ...intent, ...change }, [found], nowMs).ours?.oid;
  expect([ours({ copyOid: 2 }, index(2), 1e9), ours({}, index(2))]).toEqual([2, 2]);
  expect([
    ours({ copyOid: 2 }, index(2, true)),
    ours({ copyOid: 2 }, index(3)),
    ours({}, index(1)),
    ours({ waitedForTable: true }, index(2)),
    ours({}, index(2), 1e9),
  ]).toEqual(Array(5).fill(undefined));
});

test.for([18, 14])(
  "on %i, a partitioned build keeps its finished partitions, and takes in a new one",
  LONG,
  async (major) => {
    const { leafwatch } = fixture;
    const server = major === 18 ? fixture.server : await startServer({ major, settings });
    if (major !== 18) onTestFinished(() => server.stop());
    const database = await databaseWith(TREE, server);
    const site = await buildSite(leafwatch, database);
    const id = await site.suggest("public.p", [`lower(${ODD})`]);
    const writer = await holding(database, "BEGIN; LOCK p21 IN ROW EXCLUSIVE MODE");
    const operationId = await site.startBuild(id);
    await waitsInBuild(database);
    await database.query(
      "CREATE TABLE p3 (LIKE p); ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (300) TO (400)",
    );
    await writer.end();
    expect(await site.ended(operationId)).toMatchObject({
      status: "failed",
      reason: expect.stringContaining("A partition was added"),
    });
    expect(await validity(database)).toEqual([true, true, true]);

    const { status, preview } = await site.build(id);
    expect([status, preview.steps.map(({ purpose }) => purpose)]).toEqual([
      "succeeded",
      [undefined, "attach", "analyze"],
    ]);
    expect(await validity(database)).toEqual(Array(6).fill(true));
  },
);

test("only the table's owner may build, and another worker cleans up after one that died", LONG, async () => {
  const { leafwatch } = fixture;
  const database = await databaseWith(`${PLAIN}; CREATE ROLE stranger LOGIN PASSWORD 'pw'`);
  const site = await buildSite(leafwatch, database, { login: { user: "stranger", password: "pw" } });
  const id = await site.suggest("public.t", ["k"]);
  expect(await site.refusalOf(id)).toContain("does not own the table");
  await database.query("ALTER TABLE t OWNER TO stranger");
  expect(await site.refusalOf(id)).toContain("may not create an index in the table's schema");
  await database.query("GRANT CREATE ON SCHEMA public TO stranger");

  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const operationId = await site.startBuild(id);
  const read = () =>
    leafwatch.sql("SELECT intent ->> 'copyOid' AS oid FROM operations WHERE id = $1", [operationId]);
  await expect.poll(read, PATIENTLY).toEqual([{ oid: expect.any(String) }]);
  const other = startOperator(leafwatch.context);
  onTestFinished(() => other.stop());
  await leafwatch.sql("UPDATE operations SET attempt = attempt + 1, held_until = now() WHERE id = $1", [
    operationId,
  ]);
  expect(await site.ended(operationId)).toMatchObject({ status: "failed", cleanUp: { status: "pending" } });
  await writer.end();
  await site.cleaned(operationId);
  expect(await indexesOf(database)).toEqual([]);
});
