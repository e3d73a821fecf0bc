import { expect, onTestFinished, test } from "vitest";
import { monitorOf, useLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { startStandby } from "../../test/standby.ts";
import { variants } from "../../test/suite.ts";
import { diagnoseCluster } from "../findings/diagnose-cluster.ts";
import { findingQuery } from "../findings/model.ts";
import { covers } from "../findings/rules/workload/covers.ts";
import { deleteExpiredRows } from "../platform/store/retention-rules.ts";
import { queueDueRuns } from "../runs/scheduler.ts";
import { statementsScript } from "../sources/statement-access.ts";
import { statementQuery } from "./model.ts";
import { WORKLOAD_RETENTION } from "./store/retention.ts";

const settings = { shared_preload_libraries: "pg_stat_statements", autovacuum: "off" };
const fixture = useLeafwatch({ settings });
const LONG = { tags: ["long"] };
const ON = { readsStatements: true, advisorSchedule: null };
const LOOKUP = "SELECT v FROM t WHERE k = $1";

async function site(server = fixture.server, more = "CREATE EXTENSION pg_stat_statements") {
  const database = await server.createDatabase();
  await database.query(`CREATE TABLE t (k int, v int); ${more}`);
  return database;
}

const lookUp = (database, count, prefix = "") =>
  database.query(prefix + "SELECT v FROM t WHERE k = 7;".repeat(count));
const listed = async (serverId, query = {}) =>
  (await fixture.leafwatch.api.listStatements(serverId, statementQuery.parse(query))).items;

async function lookupAfterSnapshot(serverId) {
  expect(await fixture.leafwatch.snapshot(serverId)).toMatchObject({ status: "succeeded" });
  return (await listed(serverId)).find(({ text }) => text === LOOKUP);
}

async function callsOverTime(statementId) {
  const { points } = await fixture.leafwatch.api.getStatementHistory(statementId, { maxPoints: 400 });
  return points.map(({ calls }) => calls);
}

async function ownServer(options) {
  const server = await startServer({ settings, ...options });
  onTestFinished(() => server.stop());
  return server;
}

test.for(variants(1, [18, 14, 15, 16, 17]))(
  "on %i, history adds up over roles and resets, and holds none of our own statements",
  async (major) => {
    const { leafwatch } = fixture;
    const database = await site(major === 18 ? fixture.server : await ownServer({ major }));
    const { id } = await leafwatch.add(database.connection);
    await lookUp(database, 3);
    await lookUp(database, 2, "SET ROLE pg_read_all_data;");
    expect(await lookupAfterSnapshot(id)).toBeUndefined();
    await expect(leafwatch.api.requestAdvice(id)).rejects.toThrow("does not read on this server");

    await leafwatch.api.changeServer(id, ON);
    const statement = await lookupAfterSnapshot(id);
    expect(statement).toMatchObject({ calls: 5, walBytes: 0, indexes: null });
    expect(statement.roles.toSorted()).toEqual(["pg_read_all_data", database.connection.user].sort());
    await lookUp(database, 4);
    await leafwatch.snapshot(id);
    await database.query("SELECT pg_stat_statements_reset(0, 0, $1)", [statement.queryId]);
    await lookUp(database, 1);
    await leafwatch.snapshot(id);
    await database.query("SELECT pg_stat_statements_reset()");
    await lookUp(database, 6);
    expect(await leafwatch.ended((await leafwatch.api.requestAdvice(id)).id)).toMatchObject({
      status: "succeeded",
    });
    expect(await lookupAfterSnapshot(id)).toMatchObject({ id: statement.id, calls: 16 });
    expect(await callsOverTime(statement.id)).toEqual([4, 1, 6]);
    // Leafwatch has logged in as the application's own role.
    expect((await listed(id)).map(({ text }) => text).filter((text) => !text.includes("_reset("))).toEqual([
      LOOKUP,
    ]);

    expect((await leafwatch.api.getAdvice(id)).window.basis).toBe("cumulative");
    await leafwatch.sql(
      "UPDATE statement_readings SET first_read_at = now() - interval '25 h' WHERE server_id = $1",
      [id],
    );
    expect((await leafwatch.api.getAdvice(id)).window.basis).toBe("recent");
    expect(await leafwatch.api.getStatement(statement.id)).toMatchObject({ calls: 11 });

    const prune = (days) => {
      const now = new Date(Date.now() + days * 86_400_000);
      const snapshots = new Date(now.getTime() - 30 * 86_400_000);
      return deleteExpiredRows(
        leafwatch.context.store.db,
        WORKLOAD_RETENTION,
        { now, snapshots, rollUps: snapshots },
        new AbortController().signal,
      );
    };
    await leafwatch.sql(
      `INSERT INTO statement_samples SELECT $1, now() - n * interval '1 min', now() - (n + 1) * interval '1 min', 1, 1, 1, 1, 1, 1, $2
     FROM generate_series(10, 1100) AS n`,
      [statement.id, id],
    );
    await prune(0);
    const calls = await callsOverTime(statement.id);
    expect([calls.length, calls.reduce((sum, one) => sum + one)]).toEqual([400, 997 + 11]);
    await prune(31);
    await expect(leafwatch.api.getStatement(statement.id)).rejects.toThrow("There is no statement");
  },
);

test("a cluster's nodes add up, through a restart and a failover", LONG, async () => {
  const { leafwatch } = fixture;
  const primary = await ownServer();
  const database = await site(primary);
  const standby = await startStandby(primary, { settings });
  onTestFinished(() => standby.stop());
  const replica = standby.database(database.connection.database);
  const ids = [];
  for (const node of [database, replica]) {
    ids.push((await leafwatch.add(node.connection, ON)).id);
    await lookUp(node, 1);
    await leafwatch.snapshot(ids.at(-1));
  }
  await lookUp(database, 10);
  await lookUp(replica, 20);
  await primary.restart();
  await lookUp(database, 5);
  await leafwatch.snapshot(ids[0]);
  expect(await lookupAfterSnapshot(ids[1])).toMatchObject({ calls: 37 });

  await primary.shutDown();
  await standby.promote();
  await lookUp(replica, 100);
  await leafwatch.snapshot(ids[0]);
  const statement = await lookupAfterSnapshot(ids[1]);
  expect(statement.calls).toBe(137);
  expect((await callsOverTime(statement.id)).reduce((sum, one) => sum + one)).toBeCloseTo(135);
  expect(await leafwatch.api.requestAdvice(ids[0])).toMatchObject({ serverId: ids[1] });
});

test(
  "when an endpoint moves to a registered node, each call counts once, whichever server reads it",
  LONG,
  async () => {
    const { leafwatch } = fixture;
    const primary = await ownServer();
    const { connection } = await site(primary);
    const server = await startStandby(primary, { settings });
    onTestFinished(() => server.stop());
    const database = server.database(connection.database);
    const first = (await leafwatch.add(connection, ON)).id;
    await leafwatch.snapshot(first);
    const second = (await leafwatch.add(database.connection, ON)).id;
    await leafwatch.snapshot(second);
    await primary.shutDown();
    await server.promote();
    await leafwatch.api.changeServer(first, { connection: database.connection });
    async function callsAfter(count, ...serverIds) {
      await lookUp(database, count);
      let statement;
      for (const id of serverIds) statement = await lookupAfterSnapshot(id);
      return statement.calls;
    }
    expect(await callsAfter(1, first, second)).toBe(1);
    expect(await callsAfter(2, first, second)).toBe(3);
    await leafwatch.api.changeServer(first, { readsStatements: false });
    expect(await callsAfter(4, second)).toBe(7);
    await leafwatch.api.changeServer(first, { readsStatements: true });
    expect(await callsAfter(8, first, second)).toBe(15);
    await server.restart();
    expect(await callsAfter(16, first, second)).toBe(31);
    await leafwatch.api.removeServer(second);
    expect(await callsAfter(0, first)).toBe(31);
    expect(await callsAfter(32, first)).toBe(63);
    await leafwatch.api.removeServer(first);
    expect(
      await leafwatch.sql("SELECT FROM statement_samples WHERE server_id = ANY ($1)", [[first, second]]),
    ).toEqual([]);
  },
);

test("a statement's text follows a rename, once the server has the new one", LONG, async () => {
  const { leafwatch } = fixture;
  const database = await site();
  const { id } = await leafwatch.add(database.connection, ON);
  await database.query("UPDATE t SET v = 1; UPDATE t SET v = 1");
  await leafwatch.snapshot(id);
  await database.query("ALTER TABLE t RENAME v TO w; SELECT pg_stat_statements_reset()");
  await database.query("UPDATE t SET w = 1; UPDATE t SET w = 1");
  await leafwatch.snapshot(id);
  const statement = (await listed(id)).find(({ text }) => text.startsWith("UPDATE"));
  expect(statement).toMatchObject({ text: "UPDATE t SET w = $1", calls: 4 });
  expect(await leafwatch.sql("SELECT updates FROM statements WHERE id = $1", [statement.id])).toMatchObject([
    { updates: [{ columns: ["w"] }] },
  ]);
});

test("an extension that was never updated is read too, without WAL", LONG, async () => {
  const database = await site(fixture.server, "CREATE EXTENSION pg_stat_statements VERSION '1.7'");
  const { id } = await fixture.leafwatch.add(database.connection, ON);
  await lookUp(database, 2);
  expect(await lookupAfterSnapshot(id)).toMatchObject({ calls: 2, walBytes: null });
  expect((await fixture.leafwatch.api.getAdvice(id)).window.since).toBeNull();
});

test("the connection test says what is missing, and its commands put that right", LONG, async () => {
  const { leafwatch } = fixture;
  const server = await ownServer({ settings: {} });
  const [database, elsewhere] = [await site(server, ""), await server.createDatabase()];
  const monitor = await monitorOf(database);
  await server.query(`REVOKE pg_monitor FROM ${monitor.user}`);
  const { id } = await leafwatch.add(monitor, ON);
  const check = async () =>
    (await leafwatch.api.testServer(id)).checks.find(({ topic }) => topic === "statements");
  expect(await check()).toMatchObject({
    status: "warning",
    fix: expect.stringContaining("shared_preload_libraries"),
  });
  await leafwatch.snapshot(id);
  expect((await leafwatch.api.getAdvice(id)).nodes[0].problem).toEqual(await check());
  const run = await leafwatch.ended((await leafwatch.api.requestAdvice(id)).id);
  expect(run).toMatchObject({ status: "failed", error: expect.stringContaining("shared_preload_libraries") });

  await server.restart(settings);
  expect((await check()).summary).toContain("is not created");
  await elsewhere.query(`CREATE SCHEMA "Odd one"; CREATE EXTENSION pg_stat_statements SCHEMA "Odd one"`);
  const { summary, commands } = await check();
  expect([summary, commands.length]).toEqual([expect.stringContaining("may not call it"), 3]);
  await elsewhere.query(commands[0].text);
  await lookUp(database, 2);
  expect((await check()).summary).toContain("sees only its own statements");
  expect(await lookupAfterSnapshot(id)).toBeUndefined();

  await elsewhere.query(statementsScript(monitor.user));
  expect(await check()).toMatchObject({ status: "ok" });
  const statement = await lookupAfterSnapshot(id);
  expect([statement.calls, await callsOverTime(statement.id)]).toEqual([2, []]);
  expect((await leafwatch.api.getAdvice(id)).nodes[0].problem).toBeNull();
});

test("a suggestion keeps its id, raises a finding, and ends with any index that covers it", async () => {
  const { leafwatch } = fixture;
  const { api, context } = leafwatch;
  const database = await site(
    fixture.server,
    `CREATE EXTENSION pg_stat_statements; INSERT INTO t SELECT n, n FROM generate_series(1, 100000) AS n;
    ALTER TABLE t ADD filler text; ANALYZE t`,
  );
  await database.query("UPDATE t SET filler = repeat('x', 100)");
  await database.query("VACUUM FULL ANALYZE t");
  await database.query("SELECT pg_stat_reset(), pg_stat_statements_reset()");
  await lookUp(database, 60);
  const { id } = await leafwatch.add(database.connection, { readsStatements: true, paused: false });
  await leafwatch.snapshot(id);
  const advise = async () => {
    expect(await leafwatch.ended((await api.requestAdvice(id)).id)).toMatchObject({ status: "succeeded" });
    return api.getAdvice(id);
  };
  const findings = async (kind, state = "open") =>
    (await api.listFindings(findingQuery.parse({ serverId: id, kind, state }))).items;

  // The first run does not wait a day.
  await queueDueRuns(context, new Date());
  expect((await api.getAdvice(id)).lastRun).toMatchObject({ trigger: "schedule" });
  const [suggestion, ...others] = (await advise()).suggestions;
  expect(others).toEqual([]);
  expect(suggestion).toMatchObject({ table: "t", statements: [{ text: LOOKUP, calls: 60 }] });
  expect(await findings("missing-index")).toMatchObject([
    { id: suggestion.findingId, subjectKind: "table", name: "t", actions: suggestion.actions },
  ]);
  expect((await advise()).suggestions).toMatchObject([{ id: suggestion.id }]);

  // A page of many suggestions still has the totals of all.
  const { pool } = context.store;
  await pool.query(
    `INSERT INTO suggestions (table_id, digest, suggestion, saved_ms, first_suggested_at, suggested_at)
     SELECT table_id, 'copy' || n, suggestion, saved_ms / 2, now(), now() FROM suggestions, generate_series(1, 3999) n WHERE id = $1`,
    [suggestion.id],
  );
  const [first, last] = [await api.getAdvice(id, { limit: 5 }), await api.getAdvice(id, { offset: 3998 })];
  expect([first.suggestions.length, first.suggestions[0].id, last.suggestions.length]).toEqual([
    5,
    suggestion.id,
    2,
  ]);
  expect(first.suggestionTotals).toMatchObject({
    count: 4000,
    sizeBytes: 4000 * first.suggestions[0].sizeBytes,
  });
  expect(first.suggestionTotals.savedMs / first.suggestions[0].benefit.savedMs).toBeCloseTo(2000.5);
  await pool.query("DELETE FROM suggestions WHERE digest LIKE 'copy%'");
  const helping = async (statementId) => (await api.getAdvice(id, { statementId })).suggestions.length;
  const [{ id: statementId }] = suggestion.statements;
  expect([await helping(statementId), await helping(statementId + 1)]).toEqual([1, 0]);

  const { text } = await api.getMetrics();
  const { name: server } = await api.getServer(id);
  const metric = (name) =>
    Number(new RegExp(`^leafwatch_${name}{.*server="${server}"} (.*)`, "m").exec(text)?.[1]);
  expect(["suggested_indexes", "unplanned_workload_ratio"].map(metric)).toEqual([1, 0]);
  for (const name of ["statements_read", "advice"])
    expect(metric(`${name}_timestamp_seconds`)).toBeGreaterThan(0);

  await api.changeServer(id, { readsStatements: false });
  expect([await findings("missing-index"), (await api.getAdvice(id)).suggestions]).toEqual([[], []]);
  await api.changeServer(id, { readsStatements: true });
  expect(await findings("missing-index")).toHaveLength(1);
  await leafwatch.snapshot(id);

  await database.query(
    "CREATE INDEX other ON t (v, k) WHERE v < 9; CREATE INDEX twin ON t (k DESC, v); CREATE INDEX mine ON t (k DESC, v)",
  );
  await leafwatch.snapshot(id);
  expect(await findings("missing-index")).toEqual([]);
  expect(await api.getSuggestion(suggestion.id)).toMatchObject({ state: "followed" });

  expect(await advise()).toMatchObject({ suggestions: [], unplannedPercent: 0 });
  const { queryId, indexes } = await api.getStatement(suggestion.statements[0].id);
  expect((await api.getIndexStatements(indexes[0].id)).statements).toMatchObject([{ queryId }]);
  // Of two twins, the planner and the rule need not choose the same one.
  const [{ indexId }] = await findings("duplicate");
  await leafwatch.sql("UPDATE statement_indexes SET index_id = $1 WHERE index_id = $2", [
    indexId,
    indexes[0].id,
  ]);
  await diagnoseCluster(context, id);
  expect((await findings("duplicate"))[0].evidence).toContainEqual({
    label: "Statements served",
    value: `queryid ${queryId}`,
  });
});

test("an index covers a suggestion by its definition, whatever its name", async () => {
  const { leafwatch } = fixture;
  const cases = [
    ["(a, b)", { keys: ["a"] }, true],
    ["(b, a)", { keys: ["a"] }, false],
    ["(a)", { keys: ["a", "b"] }, false],
    ["(b, a, c)", { keys: ["a", "b", "c DESC"], unorderedKeyCount: 2 }, true],
    ["(a DESC, b)", { keys: ["a", "b DESC"] }, true],
    ["(a, b)", { keys: ["a", "b DESC"] }, false],
    ["(a) WHERE b > 1", { keys: ["a"] }, false],
    ["(a) WHERE b IS NULL", { keys: ["a"], predicate: "b IS NULL" }, true],
    ["(a) INCLUDE (b)", { keys: ["a"], included: ["b"] }, true],
    ["(a)", { keys: ["a"], included: ["b"] }, false],
    ['(lower("E, mail"))', { keys: ['lower("E, mail")'] }, true],
    ['("E, mail")', { keys: ['lower("E, mail")'] }, false],
    ['("E, mail")', { keys: ['"E, mail" text_pattern_ops'] }, false],
    ["((a::text))", { keys: ["a"] }, false],
    ["USING hash (a)", { keys: ["a"] }, false],
    ["USING gin (doc jsonb_path_ops)", { accessMethod: "gin", keys: ["doc jsonb_path_ops"] }, true],
    ["USING gin (doc jsonb_path_ops)", { accessMethod: "gin", keys: ["doc"] }, false],
  ];
  const database = await fixture.server.createDatabase();
  await database.query(`CREATE TABLE t (a int, b int, c int, "E, mail" varchar, doc jsonb);
    ${cases.map(([definition], at) => `CREATE INDEX covering_${at} ON t ${definition};`).join("")}`);
  await leafwatch.snapshot((await leafwatch.add(database.connection)).id);
  const indexes =
    await leafwatch.sql(`SELECT access_method AS "accessMethod", is_valid AS "isValid", definition, structure::json
    FROM indexes WHERE name LIKE 'covering%' ORDER BY oid`);
  const results = cases.map(([definition, { unorderedKeyCount, ...index }], at) => {
    const { tableOid } = indexes[at].structure;
    const suggestion = {
      tableOid,
      quotedName: "public.new",
      unorderedKeyCount,
      index: { accessMethod: "btree", ...index },
    };
    return [definition, cases[at][1], covers(indexes[at], suggestion)];
  });
  expect(results).toEqual(cases);
});
