import { beforeAll, expect, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { bloatedDatabase, holding, indexesOf, maintain, useOperator } from "../../../test/operations.ts";
import { connectionUrl } from "../../../test/postgres.ts";
import { findingQuery } from "../../findings/model.ts";
import { measureOnce } from "../../snapshots/command/measure-once.ts";
import { measureForPlan, planMeasured } from "./command.ts";
import { spacePlanQuery } from "./model.ts";
import { writePlanScript } from "./script.ts";

const fixture = useOperator({ settings: { autovacuum: "off" } });

const SHOP = `
  CREATE TABLE orders (id int PRIMARY KEY, code text, note text, period int4range, EXCLUDE (code WITH =));
  ALTER TABLE orders ALTER note SET STORAGE EXTERNAL;
  INSERT INTO orders SELECT n, lpad(n::text, 100), CASE WHEN n % 31 = 0 THEN repeat('x', 5000) END FROM generate_series(1, 24000) AS n;
  CREATE INDEX "orders;\n\\q code" ON orders (code, id); CREATE INDEX orders_twice ON orders (code, id);
  DELETE FROM orders WHERE id % 3 > 0;
  CREATE TABLE events (k int, v text) PARTITION BY HASH (k);
  CREATE TABLE events_0 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
  CREATE TABLE events_1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
  INSERT INTO events SELECT n, lpad(n::text, 200) FROM generate_series(1, 12000) AS n;
  CREATE INDEX events_v ON events (v); CREATE INDEX events_twice ON events (v); DELETE FROM events WHERE k % 4 = 0;
  CREATE TABLE log AS SELECT n, repeat('x', 500) AS line FROM generate_series(1, 6000) AS n; DELETE FROM log WHERE n > 2000;
  CREATE TABLE tags (id int PRIMARY KEY); CREATE INDEX tags_twice ON tags (id)`;

const sizeOf = async (database) =>
  (await database.query("SELECT pg_database_size(current_database())::float8 AS bytes"))[0].bytes;
const namesOf = (steps) => steps.map(({ kind, name }) => `${kind} ${name.split(";")[0]}`);
const NEVER = new AbortController().signal;
const measure = (connection) => measureForPlan(connectionUrl(connection), { deadRows: true }, NEVER);
const ALL = { free: { percent: 100 } };

async function shop(...more) {
  const database = await fixture.server.createDatabase();
  await database.query([SHOP, ...more].join(";"));
  await database.query("VACUUM (ANALYZE, TRUNCATE false)");
  return database;
}

beforeAll(() =>
  fixture.server.query("CREATE ROLE reader LOGIN PASSWORD 'r' IN ROLE pg_monitor, pg_read_all_data"),
);

const READER = { user: "reader", password: "r" };
const STEPS = {
  gentle: ["rebuild events_0_v_idx", "rebuild events_1_v_idx", "rebuild orders"],
  blocking: ["rewrite events_0", "rewrite events_1", "rewrite orders"],
};

for (const [source, way, tags] of [
  ["our extension", "gentle", []],
  ["the row sample", "blocking", []],
  ["our extension", "blocking", ["long"]],
  ["the row sample", "gentle", ["long"]],
])
  test(`psql reclaims what a ${way} plan by ${source} promises, to within 5 in 100`, { tags }, async () => {
    const [hasExtension, allowBlocking] = [source === "our extension", way === "blocking"];
    const database = await shop(...(hasExtension ? ["CREATE EXTENSION leafwatch"] : []));
    const seen = await measure({ ...database.connection, ...(hasExtension ? {} : READER) });
    const plan = planMeasured(seen, { ...ALL, allowBlocking });
    expect(namesOf(plan.steps)).toEqual(
      expect.arrayContaining(["drop orders_twice", "drop events_twice", "vacuum log", ...STEPS[way]]),
    );
    expect(namesOf(plan.steps)).not.toContain("drop tags_twice");
    expect(namesOf(plan.leftOut).includes("rewrite orders")).toBe(!allowBlocking);

    const before = await sizeOf(database);
    const input = writePlanScript(plan, null, "");
    // From another database, since the script connects by itself.
    await fixture.server.psql([], { input });
    const after = await sizeOf(database);
    expect(Math.abs((before - after) / plan.reclaimableBytes - 1)).toBeLessThan(0.05);
    const { stdout } = await database.psql([], { input });
    expect(stdout.match(/it is done or out of date/g)).toHaveLength(plan.steps.length);
  });

test("a VACUUM is promised only the pages after the last live row, which a sample can miss", async () => {
  const database = await fixture.server.createDatabase();
  // One row in each page.
  await database.query(`CREATE UNLOGGED TABLE log (n int, line text) WITH (fillfactor = 10);
    INSERT INTO log SELECT n, repeat('x', 500) FROM generate_series(1, 5000) AS n;
    DELETE FROM log WHERE n NOT IN (1, 3000, 4990)`);
  const reader = { ...database.connection, ...READER };
  const scheduled = await measureOnce(connectionUrl(reader), { deadRows: true }, NEVER);
  expect(scheduled.spaceOf(scheduled.chosenTables.find(({ name }) => name === "log")).emptyTailBytes).toBe(0);

  const planAs = async (connection) => planMeasured(await measure(connection), ALL);
  await database.query("DELETE FROM log WHERE n = 4990");
  const byRows = await planAs(reader);
  await database.query("CREATE EXTENSION leafwatch");
  const step = { kind: "vacuum", reclaimableBytes: 2000 * 8192, cautions: [] };
  expect([byRows.steps, (await planAs(reader)).steps]).toMatchObject([[step], [step]]);

  // For a role that does not own the table, VACUUM only warns.
  const input = writePlanScript(byRows, null, "");
  const asReader = input.replace(/^VACUUM /m, "SET ROLE reader; $&");
  await expect(database.psql([], { input: asReader })).rejects.toThrow("Step 1 did not reclaim its space");
  await database.psql([], { input });
  expect(await database.query("SELECT pg_relation_size('log')::int / 8192 AS pages")).toEqual([
    { pages: 3000 },
  ]);
});

test("a time-out that is set for the database does not cancel a rebuild", async () => {
  const database = await bloatedDatabase(fixture.server);
  const plan = planMeasured(await measure(database.connection), { ...ALL, threshold: { tinyBytes: 1 } });
  for (const name of ["lock_timeout", "statement_timeout"])
    await database.query(`ALTER DATABASE ${database.connection.database} SET ${name} = '9s'`);
  const show = "SELECT current_setting('lock_timeout') || ' and ' || current_setting('statement_timeout');";
  const input = writePlanScript(plan, null, "").replace(/^REINDEX .*/m, show);
  expect((await database.psql([], { input })).stdout).toContain("0 and 0");
});

test("nothing is promised that an invalid index would spoil, or an old snapshot keep", async () => {
  const database = await fixture.server.createDatabase();
  await database.query(`CREATE EXTENSION leafwatch;
    CREATE TABLE orders (id int PRIMARY KEY, note text); CREATE TABLE events (v text) WITH (fillfactor = 50);
    INSERT INTO orders SELECT n, repeat('x', 500) FROM generate_series(1, 4000) AS n; DELETE FROM orders WHERE id % 3 > 0;
    INSERT INTO events SELECT repeat('x', 100) FROM generate_series(1, 9000)`);
  await database.query("VACUUM (ANALYZE) orders");
  const broken = "CREATE INDEX CONCURRENTLY broken ON orders ((1 / (id - 3)))";
  await expect(database.query(broken)).rejects.toThrow("division by zero");
  await holding(database, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await database.query("DELETE FROM events");
  const seen = await measure(database.connection);
  const { steps, leftOut } = planMeasured(seen, { ...ALL, allowBlocking: true });
  expect(namesOf(steps).filter((name) => / (broken|orders)$/.test(name))).toEqual([
    "drop broken",
    "rewrite orders",
  ]);
  const ofEvents = ({ name }) => name === "events";
  expect(leftOut.find(ofEvents).reason).toMatch(/idle in transaction.* holds an old snapshot/);
  expect(steps.filter(ofEvents)).toEqual([]);

  seen.listing.rewriteExtensions = ["pg_repack"];
  const gentle = planMeasured(seen, ALL);
  const rewrite = gentle.leftOut.find(({ name }) => name === "orders");
  expect(rewrite.reason).toMatch(/^It blocks .* instead: pg_repack .* --table=public.orders$/);
  expect(gentle.blockingBytes).toBe(rewrite.reclaimableBytes);

  // It may still be being built, so no finding drops it.
  seen.listing.conditions.abandonedOids = [];
  const unsure = planMeasured(seen, { ...ALL, allowBlocking: true });
  expect(unsure.leftOut.find(({ name }) => name === "orders").reason).toContain("public.broken is invalid");
});

test("the command prints a table, says what cannot be met, and refuses a goal that is none", async () => {
  const { url } = await bloatedDatabase(fixture.server);
  const plan = (...args) => runCommand(["plan", url, "--threshold", "tinyBytes=1", ...args]);
  const [table, wrong] = await Promise.all([plan("--free", "1 gb"), plan("--free", "30")]);
  expect(table).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /goal of 1.0 GB cannot be met.*--allow-blocking.*1 +Rebuild +public.t_k .*Rewrite +public.t /s,
    ),
  });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("as in 30GB or 30%") });
});

test("a server's plan spans its databases, heeds triage, and queues each rebuild once", async () => {
  const { api } = fixture.leafwatch;
  const first = await bloatedDatabase(
    fixture.server,
    "CREATE INDEX t_twice ON t (k); CREATE INDEX t_v ON t (v)",
  );
  const second = await fixture.server.createDatabase(`host=x é'"\\ :x`);
  await second.query(
    "CREATE TABLE u AS SELECT generate_series(1, 9000) AS k; CREATE INDEX ON u (k); CREATE INDEX u_twice ON u (k)",
  );
  await second.query("VACUUM u");
  const databases = { include: [first, second].map(({ connection }) => connection.database) };
  const site = await maintain(fixture.leafwatch, first.connection, { enabled: false }, { databases });
  const { serverId } = site;
  await api.setServerThresholds(serverId, { tinyBytes: 1 });
  const query = spacePlanQuery.parse({ free: "1 TB" });
  const { items } = await api.listFindings(findingQuery.parse({ serverId, kind: "duplicate" }));
  await api.changeFinding(items.find(({ name }) => name === "t_twice").id, {
    state: "dismissed",
    note: "Keep.",
  });
  const { steps, databaseBytes } = await api.getSpacePlan(serverId, query);
  expect(namesOf(steps).sort()).toEqual(["drop u_twice", "rebuild t_k", "rebuild t_twice", "rebuild t_v"]);
  expect(databaseBytes / ((await sizeOf(first)) + (await sizeOf(second)))).toBeCloseTo(1, 1);
  const { text: script } = await api.getSpacePlanScript(serverId, query);

  const indexIds = steps.map(({ indexId }) => indexId);
  const queue = async () => (await api.queueSpacePlanRebuilds(serverId, { indexIds })).rebuilds;
  await expect(queue()).rejects.toThrow("Maintenance is not allowed");
  await site.configure({});
  const clicks = (await Promise.all([queue(), queue()])).flat();
  const operations = [];
  for (const { operationId } of clicks) if (operationId) operations.push(await site.ended(operationId));
  expect(operations.map(({ indexId, status }) => [indexId, status])).toEqual(
    indexIds.slice(1).map((id) => [id, "succeeded"]),
  );
  expect(
    operations.every(({ startedAt }, at) => at === 0 || startedAt >= operations[at - 1].finishedAt),
  ).toBe(true);
  expect((await queue()).map(({ operationId }) => operationId)).toEqual([null, null, null, null]);

  const rebuilt = await indexesOf(first);
  const elsewhere = script.replace("ON_ERROR_STOP on", "ON_ERROR_STOP off").replace(/^\\connect .*/gm, "");
  expect((await fixture.server.psql([], { input: elsewhere })).stderr).toContain(
    "another server or database",
  );
  expect(await indexesOf(second, "u")).toHaveLength(2);
  await fixture.server.psql([], { input: script });
  expect([await indexesOf(first), (await indexesOf(second, "u")).length]).toEqual([rebuilt, 1]);
});
