import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { clinic } from "../../test/findings.ts";
import { PATIENTLY, useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl, startServer } from "../../test/postgres.ts";
import { startStandby } from "../../test/standby.ts";

// The counter rules beside their look-alikes, through `scan`, `check` and the dashboard.

const it = useLeafwatch();
const settings = { autovacuum: "off", shared_preload_libraries: "pg_stat_statements" };
const KINDS = ["blocks-hot", "unindexed-foreign-key"];

async function ownClinic(major) {
  const server = await startServer({ major, extension: false, settings });
  onTestFinished(() => server.stop());
  const ward = await clinic({ ...it, server }, { extension: "pg_stat_statements" });
  let runCount = 0;
  /** A session's counts arrive when it ends, a moment after its client has left. */
  async function run(script) {
    const last = `done_${++runCount}`;
    await ward.psql(`${script}\nCREATE TABLE ${last} AS SELECT 1;`);
    const read = () =>
      ward.database.query(`SELECT FROM pg_stat_user_tables WHERE relname = '${last}' AND n_tup_ins = 1`);
    await expect.poll(read, PATIENTLY).toHaveLength(1);
  }
  return { ...ward, server, run };
}

const named = (findings) =>
  findings.flatMap(({ name, kind }) => (KINDS.includes(kind) ? `${name} ${kind}` : [])).sort();

async function byCommand(command, { connection }) {
  const { stdout } = await runCommand([command, connectionUrl(connection), "--format", "json"]);
  return JSON.parse(stdout).findings;
}

const parent = (name) => `CREATE TABLE ${name}_p (a int, b int, PRIMARY KEY (a, b));
  INSERT INTO ${name}_p SELECT g, g FROM generate_series(1, 200) g;`;
const fill = (name, rows) =>
  `INSERT INTO ${name} SELECT g % 50 + 1, g % 50 + 1, g FROM generate_series(1, ${rows}) g; ANALYZE ${name};`;
const refer = (name) => `ALTER TABLE ${name} ADD FOREIGN KEY (a, b) REFERENCES ${name}_p;`;
const purge = (name) => `DELETE FROM ${name}_p WHERE a > 170;`;
const child = (name, more = "") =>
  `${parent(name)} CREATE TABLE ${name} (a int, b int, c int); ${fill(name, 55_000)} ${refer(name)} ${more}`;

test.for([14, 18])("on %i, only foreign keys that cost something are reported", async (major) => {
  const ward = await ownClinic(major);
  const harmless = Array.from(
    { length: 200 },
    (_, at) => `ALTER TABLE wide ADD k${at} int, ADD FOREIGN KEY (k${at}) REFERENCES kinds;`,
  );
  await ward.run(`
    ${child("bare")} ${purge("bare")}
    ${child("reordered", "CREATE INDEX ON reordered (b, a, c);")} ${purge("reordered")}
    ${child("behind", "CREATE INDEX ON behind (c, a, b) WHERE c < 9;")} ${purge("behind")}
    ${child("partial", "CREATE INDEX ON partial (a, b) WHERE c < 9;")} ${purge("partial")}
    ${child("invalid", "CREATE INDEX invalid_a ON invalid (a, b);")}
    UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'invalid_a'::regclass; ${purge("invalid")}
    ${child("kept")}
    ${parent("grown")} CREATE TABLE grown (a int, b int, c int); ${refer("grown")} CREATE INDEX ON grown (c);
    ${[197, 198, 199, 200].map((a) => `${fill("grown", 14_000)} DELETE FROM grown_p WHERE a = ${a};`).join("")}
    ${parent("late")} ${purge("late")} CREATE TABLE late (a int, b int, c int); ${fill("late", 55_000)} ${refer("late")}
    ${parent("tree")} CREATE TABLE tree (a int, b int, c int) PARTITION BY RANGE (c);
    CREATE TABLE tree_0 PARTITION OF tree FOR VALUES FROM (0) TO (100); CREATE TABLE tree_1 PARTITION OF tree DEFAULT;
    ${fill("tree", 55_000)} CREATE INDEX ON tree_0 (a, b); ${refer("tree")} ${purge("tree")}
    CREATE TABLE kinds (id int PRIMARY KEY); CREATE TABLE wide AS SELECT generate_series(1, 55000) AS n;
    ANALYZE wide; ${harmless.join("")}`);
  const costly = ["bare", "behind", "grown", "invalid", "partial", "tree"].map(
    (name) => `${name} ${KINDS[1]}`,
  );
  const found = await ward.examine();
  expect.soft(named(Object.values(found))).toEqual(costly);
  expect.soft(named(await byCommand("scan", ward))).toEqual(costly);
  expect.soft(named(await byCommand("check", ward))).toEqual(costly);
  expect(found[`invalid ${KINDS[1]}`].actions).toEqual([]);
  expect(found[`tree ${KINDS[1]}`].actions).toMatchObject([
    { statement: expect.stringContaining("ON public.tree_1 (a, b)") },
  ]);

  await ward.follow(...costly.map((key) => found[key]));
  await ward.psql("REINDEX INDEX invalid_a");
  expect.soft(named(Object.values(await ward.examine()))).toEqual([]);
  expect.soft(named(await byCommand("scan", ward))).toEqual([]);
});

const updated = (
  name,
  index,
) => `CREATE TABLE ${name} (id int PRIMARY KEY, a int, b int) WITH (fillfactor = 50);
  INSERT INTO ${name} SELECT g, g, g FROM generate_series(1, 2000) g; ${index}
  ${`UPDATE ${name} SET a = a + 10000;`.repeat(3)}`;

test.for([14, 18])("on %i, an index that a standby scans is not blamed for updates", async (major) => {
  const ward = await ownClinic(major);
  await ward.run(
    updated("idle", "CREATE INDEX idle_a ON idle (a);") +
      updated("remote", "CREATE INDEX remote_a ON remote (a);") +
      updated("sole", "CREATE UNIQUE INDEX sole_a ON sole (a);") +
      updated("apart", "ALTER TABLE apart ADD EXCLUDE (a WITH =);"),
  );
  const standby = await startStandby(ward.server, { settings });
  onTestFinished(() => standby.stop());
  const replica = standby.database(ward.connection.database);
  await replica.psql([], {
    input: `SET enable_seqscan = off; ${"SELECT b FROM remote WHERE a = 1;".repeat(50)}`,
  });
  const scans = () =>
    replica.query("SELECT FROM pg_stat_user_indexes WHERE idx_scan = 50 AND relname = 'remote'");
  await expect.poll(scans, PATIENTLY).toHaveLength(1);

  const drops = (findings) =>
    findings.flatMap(({ actions }) =>
      actions.flatMap(({ effect, statement }) => (effect === "drop" ? statement : [])),
    );
  expect.soft(drops(await byCommand("scan", ward))).toEqual([]);
  expect.soft(drops(Object.values(await ward.examine()))).toEqual([]);
  await it.leafwatch.snapshot((await it.leafwatch.add(replica.connection)).id);
  const found = Object.values(await ward.examine());
  expect.soft(named(found)).toEqual(["idle_a blocks-hot"]);
  expect.soft(drops(found)).toEqual(["DROP INDEX CONCURRENTLY public.idle_a;"]);

  // A reset proves nothing, in either direction.
  await ward.psql("SELECT pg_stat_reset()");
  await replica.query("SELECT pg_stat_reset()");
  await ward.run("");
  expect.soft(named(await byCommand("scan", ward))).toEqual([]);
  expect.soft(named(Object.values(await ward.examine()))).toEqual(["idle_a blocks-hot"]);
});

test("advice to drop an index names its statements, and the index that would take over", async () => {
  const ward = await ownClinic(18);
  const { api } = it.leafwatch;
  await ward.run(`CREATE TABLE t (id int, a int, b int) WITH (fillfactor = 50);
    INSERT INTO t SELECT g, g, g % 500 FROM generate_series(1, 20000) g;
    CREATE INDEX t_b_a ON t (b, a); CREATE INDEX t_b_id ON t (b, id); UPDATE t SET a = a + 1; ANALYZE t;
    SELECT a FROM t WHERE b = 1 AND a = 2; ${"SELECT a FROM t WHERE b = 1 AND id = 2;".repeat(50)}
    GRANT pg_read_all_data TO ${ward.connection.user};`);
  await api.changeServer(ward.id, { readsStatements: true, advisorSchedule: null });
  await ward.examine();
  await it.leafwatch.ended((await api.requestAdvice(ward.id)).id);
  const [{ queryid }] = await ward.database.query(
    "SELECT queryid::text FROM pg_stat_statements WHERE query = 'SELECT a FROM t WHERE b = $1 AND a = $2'",
  );
  expect((await ward.examine())["t_b_a blocks-hot"].evidence).toEqual(
    expect.arrayContaining([
      { label: "Statements served", value: `queryid ${queryid}` },
      { label: "Would take over", value: "t_b_id" },
    ]),
  );
});
