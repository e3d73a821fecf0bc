import { beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import { holding, maintain, useOperator } from "../../../test/operations.ts";
import { findingQuery } from "../../findings/model.ts";
import { operationQuery } from "../model/operation.ts";
import { applyPolicies } from "../policies.ts";

const fixture = useOperator({ pgvector: true });
const TRIAL = { kind: "trial-build" };
const SECRET = "a-row's-secret";

/** `probe` does what the test has put in the table `orders`, on the row with a negative number. */
const SCHEMA = `CREATE EXTENSION vector; CREATE EXTENSION bloom; CREATE ROLE keeper; CREATE SCHEMA "A b" AUTHORIZATION keeper;
  GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper;
  CREATE TABLE drained WITH (autovacuum_enabled = off) AS SELECT n, n % 7 AS m FROM generate_series(1, 100000) AS n;
  CREATE INDEX drained_bloom ON drained USING bloom (n, m) WITH (length = 1600) WHERE m > 0; DELETE FROM drained WHERE n % 5 <> 0;
  CREATE TABLE v AS SELECT n, (SELECT array_agg(random()) FROM generate_series(n, n + 63))::vector(64) AS e FROM generate_series(1, 1200) AS n;
  CREATE INDEX v_n ON v (n); CREATE INDEX v_hash ON v USING hash (n);
  CREATE INDEX v_hnsw ON v USING hnsw (e vector_l2_ops) WITH (ef_construction = 32);
  CREATE INDEX v_ivfflat ON v USING ivfflat (e vector_l2_ops) WITH (lists = 20);
  CREATE TABLE orders (statement text);
  CREATE FUNCTION obey() RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE coalesce((SELECT statement FROM public.orders), 'SELECT'); END $$;
  CREATE FUNCTION probe(n int) RETURNS int[] IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN IF n < 0 THEN PERFORM public.obey(); END IF; RETURN ARRAY[n]; END $$;
  CREATE TABLE "A b"."it's %s" AS SELECT generate_series(-1, 500) AS "N %";
  CREATE INDEX "probed ON x" ON "A b"."it's %s" USING gin (probe("N %"))`;
const [TABLE, PROBED] = [`"A b"."it's %s"`, "probed ON x"];

let database;
let site;
beforeAll(async () => {
  database = await fixture.server.createDatabase();
  await database.query(SCHEMA);
  await database.query("VACUUM ANALYZE");
});
beforeEach(async () => {
  site ??= await maintain(fixture.leafwatch, database.connection);
});

async function until(statement, undo) {
  onTestFinished(() => database.query(undo));
  await database.query(statement);
}

async function order(statement) {
  await until("DELETE FROM orders", "DELETE FROM orders");
  await database.query("INSERT INTO orders VALUES ($1)", [statement]);
}

const leftovers = () =>
  database.query(`SELECT relname FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT proname FROM pg_proc WHERE proname = 'leafwatch_trial'`);

test("a trial build settles an index that was first seen bloated, and later snapshots keep its result", async () => {
  const { api } = fixture.leafwatch;
  const indexId = await site.idOf("drained_bloom");
  const latest = async () => (await api.getIndex(indexId)).latest;
  expect((await latest()).rebuiltBytes).toBe(null);
  const { status, preview } = await site.run("drained_bloom", TRIAL);
  const [{ trial }] = preview.steps;
  expect([status, trial.tableRows, trial.indexedRows]).toEqual(["succeeded", 20_000, 17_143]);
  const bloat = async () => (await api.listFindings(findingQuery.parse({ indexId, kind: "bloat" }))).items;
  await expect.poll(bloat, PATIENTLY).toHaveLength(1);
  await database.query("INSERT INTO drained VALUES (0, 1)");
  await fixture.leafwatch.snapshot(site.serverId, { force: true });
  expect(await latest()).toMatchObject({
    rebuiltBytes: trial.rebuiltBytes,
    caveat: expect.stringContaining("trial build"),
  });
  const rebuilt = await site.run("drained_bloom");
  expect(rebuilt.preview.expectedFrom).toBe("trial-build");
  expect(rebuilt.predictedBytes / rebuilt.reclaimedBytes).toBeCloseTo(1, 2);
  expect((await site.preview("drained_bloom")).expectedFrom).toBe("index");
  expect(await leftovers()).toEqual([]);
});

test("an index's code runs as the table's owner, cannot take our role, and cannot tell of a row", async () => {
  const outcome = async (statement) => {
    await order(statement);
    const operation = await site.run(PROBED, TRIAL);
    const audit = await fixture.leafwatch.api.listAudit({ operationId: operation.id, limit: 100, offset: 0 });
    expect(JSON.stringify([operation, audit])).not.toContain(SECRET);
    return operation.reason ?? operation.status;
  };
  const raise = (how) => `DO $do$ BEGIN RAISE ${how} USING MESSAGE = $m$${SECRET}$m$; END $do$`;
  const isConfined =
    "current_user = 'keeper' AND current_setting('idle_in_transaction_session_timeout') = '15s'";
  expect(await outcome(`SELECT 1 / (${isConfined})::int; ${raise("WARNING")}`)).toBe("succeeded");
  expect(await outcome("SELECT probe(1)")).toMatch(/must name the schema.*42883/);
  expect(await outcome("RESET ROLE")).toContain("42501");
  expect(await outcome(raise("division_by_zero"))).toMatch(/withheld.*22012/);
  expect(await outcome(raise("query_canceled"))).toContain("57014");
  expect(await leftovers()).toEqual([]);
});

test("while it builds, writes and VACUUM go on, and a cancel leaves nothing", async () => {
  await order("SELECT pg_advisory_xact_lock(1)");
  await holding(database, "SELECT pg_advisory_lock(1)");
  const id = await site.start(PROBED, TRIAL);
  const progress = async () => (await fixture.leafwatch.api.getOperation(id)).progress;
  await expect.poll(progress, PATIENTLY).toMatchObject({ phase: /building index/, waitingFor: [{}] });
  await database.query(`UPDATE ${TABLE} SET "N %" = 501 WHERE "N %" = 500`);
  await database.query(`VACUUM ${TABLE}`);
  await fixture.leafwatch.api.cancelOperation(id);
  expect(await site.ended(id)).toMatchObject({ status: "cancelled", cleanUp: { status: "done" } });
  expect(await leftovers()).toEqual([]);
});

test("a trial is refused for a hash index, under row security, and without room or temporary tables", async () => {
  const { database: name } = database.connection;
  const refusals = async (index) =>
    (await site.preview(index, TRIAL)).checks.flatMap(({ status, summary }) =>
      status === "failed" ? summary : [],
    );
  expect(await refusals("v_hash")).toEqual([expect.stringContaining("a hash index")]);
  await until(
    "ALTER TABLE v ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    "ALTER TABLE v DISABLE ROW LEVEL SECURITY",
  );
  expect(await refusals("v_hnsw")).toEqual([expect.stringContaining("row security")]);
  await until(
    `REVOKE TEMPORARY ON DATABASE ${name} FROM PUBLIC`,
    `GRANT TEMPORARY ON DATABASE ${name} TO PUBLIC`,
  );
  onTestFinished(() => site.configure({}));
  await site.configure({ limits: { minFreeBytes: 2 ** 52 } });
  expect(await refusals(PROBED)).toEqual([
    expect.stringContaining("temporary table"),
    expect.stringContaining("must stay free"),
  ]);
});

test("a B-tree's rebuild says nothing of an HNSW index's", async () => {
  expect((await site.run("v_n")).status).toBe("succeeded");
  const { expectedMs, checks } = await site.preview("v_hnsw", {
    stopAt: new Date(Date.now() + 60_000).toISOString(),
  });
  expect([expectedMs, checks.find(({ topic }) => topic === "window").status]).toEqual([null, "warning"]);
});

test("too little memory for a vector index is told beforehand, and the advised amount is enough", async () => {
  const role = database.connection.user;
  expect((await site.check("v_ivfflat", "memory")).status).toBe("ok");
  await until(
    `ALTER ROLE ${role} SET maintenance_work_mem = '1MB'`,
    `ALTER ROLE ${role} RESET maintenance_work_mem`,
  );
  const hnsw = await site.check("v_hnsw", "memory");
  expect(hnsw).toMatchObject({ status: "warning", summary: expect.stringContaining("built on disk") });
  const ivfflat = await site.check("v_ivfflat", "memory");
  expect(ivfflat.summary).toMatch(/will probably fail/);
  await expect(database.query("REINDEX INDEX v_ivfflat")).rejects.toThrow("memory required");
  await database.query(ivfflat.fix.replace(/.*run: /, ""));
  expect((await site.run("v_ivfflat")).status).toBe("succeeded");
});

test("late in its window, a policy leaves an HNSW index of unknown duration until a trial build", {
  tags: ["long"],
}, async () => {
  const { api, context } = fixture.leafwatch;
  const own = await fixture.server.createDatabase();
  await own.query(`CREATE EXTENSION vector;
    CREATE TABLE v AS SELECT n, (SELECT array_agg(random()) FROM generate_series(n, n + 63))::vector(64) AS e FROM generate_series(1, 2000) AS n;
    CREATE INDEX v_hnsw ON v USING hnsw (e vector_l2_ops) WITH (ef_construction = 32); DELETE FROM v WHERE n % 5 <> 0`);
  await own.query("VACUUM (ANALYZE, INDEX_CLEANUP off)");
  await api.removeServer(site.serverId);
  site = undefined;
  const policed = await maintain(fixture.leafwatch, own.connection, {}, { paused: false });
  const clock = (minutes) => new Date(Date.now() + minutes * 60_000).toISOString().slice(11, 16);
  async function nextChoice(fromMinutes) {
    const window = { from: clock(fromMinutes), to: clock(10), timeZone: "UTC" };
    await policed.configure({ policy: { dryRun: false, minGainBytes: 1, window } });
    await applyPolicies(context, new Date());
    const [newest] = (await api.listOperations(operationQuery.parse({ serverId: policed.serverId }))).items;
    return policed.ended(newest.id);
  }
  expect(await nextChoice(-120)).toMatchObject({
    status: "refused",
    reason: expect.stringMatching(/unknown.*run a trial build/),
  });
  await policed.run("v_hnsw", TRIAL);
  await fixture.leafwatch.sql(
    "UPDATE operations SET queued_at = queued_at - interval '1 day' WHERE trigger = 'policy'",
  );
  expect(await nextChoice(-121)).toMatchObject({
    kind: "rebuild",
    status: "succeeded",
    preview: { expectedFrom: "trial-build" },
  });
});
