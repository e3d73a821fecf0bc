import { expect, test } from "vitest";
import { buildSite } from "../../../test/builds.ts";
import { useOperator } from "../../../test/operations.ts";

const fixture = useOperator({ settings: { shared_preload_libraries: "pg_stat_statements" } });
const PAGE = { limit: 50, offset: 0 };

/** `look` takes a snapshot after some statements, and gives each change with its verdict, newest first. */
async function watch(setUp, query) {
  const { leafwatch, server } = fixture;
  const database = await server.createDatabase();
  await database.query(`CREATE EXTENSION pg_stat_statements; ${setUp}; ANALYZE`);
  const work = query.repeat(20);
  await database.query(work);
  const { serverId } = await buildSite(leafwatch, database, { enabled: false });
  const proofs = async () => (await leafwatch.api.listProofs(serverId, PAGE)).items;
  async function look(statements = work) {
    await database.query(statements);
    await leafwatch.snapshot(serverId);
    return (await proofs()).map(({ name, change, verdict }) => `${name} ${change} ${verdict}`);
  }
  const alerts = async () =>
    (await leafwatch.api.listAlerts({ ...PAGE, serverId, kind: "statements-regressed" })).items;
  await look();
  return { database, look, proofs, alerts };
}

const USERS = `CREATE TABLE t AS SELECT n AS k, 'User' || n AS v FROM generate_series(1, 20000) AS n;
  CREATE UNIQUE INDEX needed ON t (lower(v)) INCLUDE (k) WITH (fillfactor = 80); COMMENT ON INDEX needed IS 'it''s';
  CREATE INDEX spare ON t (k)`;
const LOOKUP = "SELECT k FROM t WHERE lower(v) = 'user7';";

test("harmless changes raise no alert, and the undo of a harmful drop restores the index", async () => {
  const { database, look, proofs, alerts } = await watch(USERS, LOOKUP);
  const describeNeeded = () =>
    database.query(`SELECT pg_get_indexdef(oid), obj_description(oid),
      (SELECT count(*) FROM pg_stats WHERE tablename = relname) FROM pg_class WHERE relname = 'needed'`);
  const original = await describeNeeded();
  for (const change of ["DROP INDEX spare", "CREATE INDEX other ON t (v)", "REINDEX INDEX needed"]) {
    await look(change);
    expect((await look())[0]).toMatch(/ unchanged$/);
  }
  expect(await alerts()).toEqual([]);

  await look("DROP INDEX needed");
  expect((await look())[0]).toBe("needed dropped regressed");
  expect(await alerts()).toHaveLength(1);
  await database.psql([], { input: (await proofs())[0].undoStatement });
  expect(await describeNeeded()).toEqual(original);
  await look("SELECT");
  expect((await look())[0]).toBe("needed created improved");
});

test("a change that comes before the last one had any calls is still judged", async () => {
  const { look } = await watch(USERS, LOOKUP);
  for (const statement of ["DROP INDEX spare", "SELECT", "SELECT", "DROP INDEX needed"])
    await look(statement);
  expect(await look()).toContain("needed dropped regressed");
});

test("a partitioned build that spans snapshots is one change, from its first partition on", async () => {
  const { look } = await watch(
    `CREATE TABLE p (k int, v int) PARTITION BY LIST (k);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF p DEFAULT;
    INSERT INTO p SELECT n % 2, n FROM generate_series(1, 40000) AS n`,
    "SELECT k FROM p WHERE v = 7;",
  );
  for (const statement of ["CREATE INDEX ON p1 (v)", "SELECT", "CREATE INDEX ON p2 (v)", "SELECT"])
    await look(statement);
  await look();
  await look("CREATE INDEX whole ON p (v)");
  expect(await look()).toEqual(["whole created improved"]);
});
