import { expect, test } from "vitest";
import { clinic, table } from "../../../test/findings.ts";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import { holding, maintain, useOperator } from "../../../test/operations.ts";
import { variants } from "../../../test/suite.ts";

const fixture = useOperator({ settings: { autovacuum: "off" } });

/** `t_k` has dead entries. If `hold` gives a holder, a VACUUM has tried to remove them since it began. */
async function withDeadEntries(hold) {
  const ward = await clinic(fixture);
  await ward.run(`${table("t", 60000)} CREATE INDEX t_k ON t (k)`);
  const held = await hold(ward);
  await ward.run("DELETE FROM t WHERE k % 3 = 0", ...(held ? ["VACUUM t"] : []));
  return { ...ward, held, examineIt: async () => (await ward.examine())["t_k dead-entries"] };
}

/** Starts a statement that runs until the test is over, and waits until `condition` holds of a backend. */
async function running(database, settings, statement, condition) {
  const { pid, query } = await holding(database, `SET client_connection_check_interval = 100; ${settings}`);
  query(statement).catch(() => {});
  const matching = `SELECT FROM pg_stat_activity WHERE ${pid} IN (pid, leader_pid) AND ${condition}`;
  await expect.poll(() => database.query(matching), PATIENTLY).not.toEqual([]);
  return pid;
}

const A_WORKER = "backend_type = 'parallel worker' AND backend_xmin IS NOT NULL";

test("a parallel VACUUM and its workers hold nothing, also for a role that cannot see what they do", {
  tags: "long",
}, async () => {
  const { database, connection, examineIt } = await withDeadEntries(async ({ run, database }) => {
    await run(
      `${table("slow", 100000, "g AS a, g AS b, g AS c")}
       CREATE INDEX ON slow (a); CREATE INDEX ON slow (b); CREATE INDEX ON slow (c); DELETE FROM slow WHERE a > 99900`,
      "VACUUM (INDEX_CLEANUP off, TRUNCATE false) slow",
    );
    const slowly = "SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1";
    await running(database, slowly, "VACUUM (PARALLEL 2, INDEX_CLEANUP on) slow", A_WORKER);
  });
  const finding = await examineIt();
  expect(finding.causeKind).toBe("autovacuum-off");
  const { points } = await fixture.leafwatch.api.getHorizons(finding.indexId, { maxPoints: 10 });
  expect(points).toMatchObject([{ ageTransactions: 0, holder: null }]);

  await database.query(
    `REVOKE pg_monitor FROM ${connection.user}; GRANT pg_stat_scan_tables TO ${connection.user}`,
  );
  const blind = await examineIt();
  expect(blind.cause).toContain("could not read");
  expect(JSON.stringify(blind.actions)).not.toContain("pg_terminate_backend");

  await fixture.leafwatch.api.removeServer(finding.serverId);
  const site = await maintain(fixture.leafwatch, database.connection, {
    limits: { maxTransactionSeconds: 0.1 },
  });
  expect((await site.check("t_k", "transactions")).status).toBe("ok");
});

test("of a parallel query the leader is named, and a later transaction of that session is not ended", async () => {
  const { held, database, examineIt } = await withDeadEntries(({ database }) =>
    running(database, "SET debug_parallel_query = on", "SELECT pg_sleep(600)", A_WORKER),
  );
  const { cause, actions } = await examineIt();
  expect(cause).toContain(`process ${held} `);
  const ofLaterTransaction = actions[0].statement.replace(/xact_start = '\d+/, "xact_start = '2000");
  expect(await database.query(ofLaterTransaction)).toEqual([]);
  expect(await database.query(actions[0].statement)).toEqual([{ pg_terminate_backend: true }]);
});

const SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";

test.each(
  variants(1, [
    ["a backup", ({ database }) => holding(database, `SET application_name = pg_dump; ${SNAPSHOT}`)],
    ["Leafwatch", ({ database }) => holding(database, `/* leafwatch */ ${SNAPSHOT}`)],
    [
      "building an index",
      async ({ database, run }) => {
        await run(`CREATE TABLE other AS SELECT 1 AS k;
        CREATE FUNCTION stall(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 FROM pg_sleep(600)'`);
        const build = "CREATE INDEX CONCURRENTLY ON other (stall(k))";
        return { pid: await running(database, "", build, "wait_event = 'PgSleep'") };
      },
    ],
  ]),
)("a holder that is %s is named, and following the advice does not end it", async (what, hold) => {
  const { held, database, examineIt } = await withDeadEntries(hold);
  const { cause, actions } = await examineIt();
  expect(cause).toContain(`process ${held.pid} `);
  expect(actions[0].purpose).toContain(what);
  expect(await database.query(actions[0].statement)).toMatchObject([{ pid: held.pid }]);
});

test("a managed service is not told to ALTER SYSTEM", async ({ onTestFinished }) => {
  const { examineIt } = await withDeadEntries(() => null);
  expect((await examineIt()).actions[0].statement).toContain("ALTER SYSTEM");
  await fixture.server.query("CREATE ROLE rdsadmin");
  onTestFinished(() => fixture.server.query("DROP ROLE rdsadmin"));
  expect((await examineIt()).actions[0].statement).toBe("SHOW autovacuum;");
});

test("a rebuild is not refused for a concurrent build of a plain index, which it does not wait for", async () => {
  const { database, run } = await clinic(fixture);
  await run(`${table("t", 1000)} CREATE INDEX t_k ON t (k); ${table("other", 2)}
    CREATE FUNCTION stall(int, int) RETURNS int LANGUAGE sql AS 'SELECT 0 FROM pg_sleep(600)';
    CREATE OPERATOR CLASS stalling FOR TYPE int USING btree AS OPERATOR 1 <, FUNCTION 1 stall(int, int)`);
  const site = await maintain(fixture.leafwatch, database.connection, {
    limits: { maxTransactionSeconds: 0.1 },
  });
  const condition =
    "wait_event = 'PgSleep' AND backend_xmin IS NOT NULL AND xact_start < now() - interval '0.2 s'";
  await running(database, "", "CREATE INDEX CONCURRENTLY ON other (k stalling)", condition);
  expect((await site.check("t_k", "transactions", { kind: "vacuum" })).status).toBe("warning");
  expect(await site.run("t_k")).toMatchObject({ status: "succeeded" });
});
