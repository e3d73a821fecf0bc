import { expect, test } from "vitest";
import { clinic, INDEXES_ONLY, table } from "../../test/findings.ts";
import { PATIENTLY, useLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { startStandby } from "../../test/standby.ts";
import { variants } from "../../test/suite.ts";
import { DEFAULT_BUDGET } from "../clusters/model.ts";

// Findings that rest on an index's pages. Autovacuum is on, and never comes.

const settings = { max_prepared_transactions: "2" };
const it = useLeafwatch({ settings });
const indexed = (name, rows, options = "") =>
  `${table(name, rows, "g AS k", options)} CREATE INDEX ${name}_k ON ${name} (k);`;

test("bloat is raised with its cause, look-alikes stay quiet, and the advice closes it", async () => {
  const { run, examine, follow, found, stored } = await clinic(it, INDEXES_ONLY);
  await run(
    `${indexed("thinned", 60000)} ${indexed("drained", 60000)} ${indexed("churned", 40000)} ${indexed("tiny", 6000)}
    ${table("repeated", 60000, "g % 5 AS k")} CREATE INDEX repeated_k ON repeated (k) WITH (deduplicate_items = off);
    ALTER INDEX repeated_k RESET (deduplicate_items);
    CREATE TABLE random (k uuid); CREATE INDEX random_k ON random (k); INSERT INTO random SELECT md5(g::text)::uuid FROM generate_series(1, 100000) g;
    ${table("roomy", 40000)} CREATE INDEX roomy_k ON roomy (k) WITH (fillfactor = 30)`,
    `DELETE FROM thinned WHERE k % 5 <> 0; DELETE FROM drained WHERE k < 50000; DELETE FROM tiny WHERE k % 9 <> 0;
    UPDATE churned SET k = k + 100000 WHERE k % 20 <> 0`,
    "UPDATE churned SET k = k + 100000 WHERE k % 20 > 1",
    "VACUUM",
  );
  const findings = await examine();
  expect(
    Object.fromEntries(Object.entries(findings).map(([name, { causeKind }]) => [name, causeKind])),
  ).toEqual({
    "thinned_k bloat": "deletes",
    "drained_k bloat": "free-pages",
    "churned_k bloat": "version-churn",
    "repeated_k bloat": "unmerged-duplicates",
  });
  const thinned = findings["thinned_k bloat"];
  expect(thinned).toMatchObject({
    severity: "warning",
    isSuspected: false,
    summary: "1.0 MB (79%) of this 1.3 MB index is bloat.",
    actions: [
      {
        statement: "REINDEX INDEX CONCURRENTLY public.thinned_k;",
        lock: expect.stringContaining("SHARE UPDATE EXCLUSIVE"),
      },
    ],
  });

  await follow(...Object.values(findings));
  expect(await found()).toEqual([]);
  expect(await stored({ state: "closed" })).toHaveLength(4);
  expect((await it.leafwatch.api.getFinding(thinned.id)).events.map(({ kind }) => kind)).toEqual([
    "closed",
    "opened",
  ]);
});

test.each(["pgstattuple", null])("with %s for an extension, bloat is still found", async (extension) => {
  const { run, examine, follow, found } = await clinic(it, { extension });
  await run(
    `${table("t", 60000)} ALTER TABLE t ADD PRIMARY KEY (k)`,
    "DELETE FROM t WHERE k % 5 <> 0",
    "VACUUM ANALYZE t",
  );
  const findings = await examine();
  expect(findings).toEqual({
    "t_pkey bloat": expect.objectContaining({ causeKind: "deletes", isSuspected: !extension }),
  });
  await follow(findings["t_pkey bloat"]);
  expect(await found()).toEqual([]);
});

test("an exclusion constraint's index and a TOAST index get statements that run", async () => {
  const { run, examine, follow, found } = await clinic(it, {
    ...INDEXES_ONLY,
    thresholds: { bloatBytes: 100_000 },
  });
  await run(
    `${table("booked", 20000)} ALTER TABLE booked ADD EXCLUDE USING btree (k WITH =);
    CREATE TABLE "A ""b""" (k int, body text); ALTER TABLE "A ""b""" ALTER body SET STORAGE EXTERNAL;
    INSERT INTO "A ""b""" SELECT g, repeat('x', 2100) FROM generate_series(1, 6000) g`,
    `DELETE FROM booked WHERE k % 5 <> 0; DELETE FROM "A ""b""" WHERE k % 5 <> 0`,
    "VACUUM",
  );
  const findings = Object.values(await examine());
  expect(
    findings.map(({ table: name, actions }) => [name, actions[0].statement.includes("CONCURRENTLY")]).sort(),
  ).toEqual([
    ['A "b"', true],
    ["booked", false],
  ]);
  await follow(...findings);
  expect(await found()).toEqual([]);
});

test("dead entries come before bloat, wait for autovacuum unless it is off, and VACUUM closes them", async () => {
  const { run, examine, follow, found, id } = await clinic(it, INDEXES_ONLY);
  await run(
    `${indexed("off", 60000, "WITH (autovacuum_enabled = off)")} ${indexed("due", 60000)} ${indexed("usual", 60000, "WITH (autovacuum_enabled = off)")}`,
    "DELETE FROM off WHERE k % 3 <> 0; DELETE FROM due WHERE k % 3 <> 0; DELETE FROM usual WHERE k % 7 = 0",
  );
  const findings = await examine();
  expect(findings).toEqual({
    "off_k dead-entries": expect.objectContaining({ causeKind: "autovacuum-off" }),
  });
  await it.leafwatch.sql("UPDATE findings SET waiting_since = waiting_since - interval '3 h'");
  const later = await examine();
  expect(later["due_k dead-entries"]).toMatchObject({
    causeKind: "vacuum-due",
    actions: [{ statement: "VACUUM (INDEX_CLEANUP ON, TRUNCATE false) public.due;" }],
  });
  await follow(...Object.values(later));
  expect(await found()).toEqual(["due_k bloat", "off_k bloat"]);
  const { events } = await it.leafwatch.api.getHistory((await it.leafwatch.index(id, "off_k")).id, {
    maxPoints: 10,
  });
  expect(events).toMatchObject([{ kind: "vacuumed" }]);
});

async function heldBack(fixture, hold, expected) {
  const ward = await clinic(fixture);
  await ward.run(indexed("t", 60000));
  const name = await hold(ward);
  await ward.run("DELETE FROM t WHERE k % 3 = 0", "VACUUM t");
  const finding = (await ward.examine())["t_k dead-entries"];
  expect(finding).toMatchObject({ causeKind: expected, cause: expect.stringContaining(name) });
  const { points } = await it.leafwatch.api.getHorizons(finding.indexId, { maxPoints: 10 });
  expect(points).toMatchObject([{ holder: { kind: expected, name } }]);
  expect(points[0].ageTransactions).toBeGreaterThan(0);
  return { ...ward, finding };
}

test("an old transaction is named, and not the sessions that inherit its age", async () => {
  const { finding, follow, found } = await heldBack(
    it,
    async ({ database }) => {
      const [bystander, holder] = [await database.connect(), await database.connect()];
      await bystander.query("BEGIN");
      const { rows } = await holder
        .query("BEGIN; SELECT pg_backend_pid() AS pid, pg_current_xact_id()")
        .then((all) => all[1]);
      await bystander.query("SELECT 1");
      return String(rows[0].pid);
    },
    "transaction",
  );
  await follow(finding);
  expect(await found()).toEqual([]);
});

test("a prepared transaction is named", async () => {
  const { finding, follow, found, database } = await heldBack(
    it,
    ({ psql }) => psql("BEGIN; CREATE TABLE other (); PREPARE TRANSACTION 'it''s é';").then(() => "it's é"),
    "prepared-transaction",
  );
  // Only its transaction manager knows how it must end, so the advice itself ends nothing.
  await follow(finding);
  const [{ to_roll_back: rollBack }] = await database.query(finding.actions[0].statement);
  await database.query(rollBack);
  await follow(finding);
  expect(await found()).toEqual([]);
});

test("a standby's feedback is named, and so is the slot that it leaves behind", { tags: "long" }, async ({
  onTestFinished,
}) => {
  const server = await startServer({ settings });
  onTestFinished(server.stop);
  const standby = await startStandby(server, {
    settings: { hot_standby_feedback: "on", wal_receiver_status_interval: "1", ...settings },
  });
  onTestFinished(standby.stop);
  const feedback = () =>
    server.query("SELECT age(backend_xmin) FROM pg_stat_replication WHERE backend_xmin IS NOT NULL");
  const fixture = { ...it, server };

  const { finding, follow, found } = await heldBack(
    fixture,
    async () => {
      await standby.catchUp();
      await (await standby.connect()).query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
      await expect.poll(feedback, PATIENTLY).toEqual([{ age: 0 }]);
      return (await server.query("SELECT application_name FROM pg_stat_replication"))[0].application_name;
    },
    "standby-feedback",
  );
  expect(await server.query(finding.actions[0].statement)).toEqual([]);
  expect(await standby.query(finding.actions[0].statement)).toHaveLength(1);
  await expect.poll(feedback, PATIENTLY).toEqual([{ age: 0 }]);
  await follow({ actions: finding.actions.slice(1) });
  expect(await found()).toEqual([]);

  await server.query("SELECT pg_create_physical_replication_slot('gone')");
  await standby.psql([], { input: "ALTER SYSTEM SET primary_slot_name = gone; SELECT pg_reload_conf();" });
  await expect
    .poll(() => server.query("SELECT FROM pg_replication_slots WHERE xmin IS NOT NULL"), PATIENTLY)
    .toHaveLength(1);
  await standby.shutDown();
  const second = await heldBack(fixture, async () => "gone", "slot");
  await second.follow(second.finding);
  expect(await second.found()).toEqual([]);
});

test.each(variants(2, ["leafwatch", "pgstattuple", null]))(
  "with %s, a queue's dead edge is found or suspected",
  async (extension) => {
    const { run, examine, follow, found } = await clinic(it, { extension, thresholds: { bloatBytes: 1e9 } });
    const off = "WITH (autovacuum_enabled = off)";
    await run(
      `${indexed("queue", 80000, off)} ${indexed("edited", 80000, off)}`,
      "DELETE FROM queue WHERE k < 70000; UPDATE edited SET k = k + 1 WHERE k % 4 <> 0",
    );
    const findings = await examine();
    expect(Object.keys(findings).sort()).toEqual([
      "edited_k dead-entries",
      "queue_k dead-edge",
      "queue_k dead-entries",
    ]);
    expect(findings["queue_k dead-edge"]).toMatchObject(
      extension === "leafwatch"
        ? {
            isSuspected: false,
            summary: "The start of the index has 191 leaf pages that hold only dead entries.",
          }
        : { isSuspected: true, severity: "info" },
    );
    await follow(...Object.values(findings));
    expect(await found()).toEqual([]);
  },
);

test("scattered leaves are a finding only where long scans pay for them", async () => {
  const { run, examine, follow, found } = await clinic(it);
  const scattered = (name) => `CREATE TABLE ${name} (k uuid); CREATE INDEX ${name}_k ON ${name} (k);
    INSERT INTO ${name} SELECT md5(g::text)::uuid FROM generate_series(1, 50000) g;`;
  const scans = (name, rows) =>
    `SELECT count(*) FROM (SELECT k FROM ${name} ORDER BY k LIMIT ${rows}) s;`.repeat(12);
  await run(
    `${scattered("ranged")} ${scattered("probed")} ${indexed("ordered", 50000)}`,
    `SET enable_seqscan = off; ${scans("ranged", 20000)} ${scans("probed", 1)} ${scans("ordered", 20000)} SELECT`,
  );
  const findings = await examine();
  expect(Object.keys(findings)).toEqual(["ranged_k fragmented"]);
  await follow(findings["ranged_k fragmented"]);
  expect(await found()).toEqual([]);
});

test.each(variants(1, ["leafwatch", "pgstattuple"]))(
  "with %s, a pending list is a finding only if it stays large",
  async (extension) => {
    const { run, examine, follow, found } = await clinic(it, {
      extension,
      thresholds: { ginPendingBytes: 300_000 },
    });
    const filled = (
      name,
      index,
    ) => `CREATE TABLE ${name} (tags int[]); CREATE INDEX ${index} ON ${name} USING gin (tags);
    INSERT INTO ${name} SELECT ARRAY[g, g % 9] FROM generate_series(1, 20000) g;`;
    await run(filled("stays", `"it's\\"`) + filled("passes", "passes_tags"));
    expect(await found()).toEqual([]);
    await run("VACUUM passes");
    await it.leafwatch.sql("UPDATE findings SET waiting_since = waiting_since - interval '3 h'");
    const findings = await examine();
    expect(Object.keys(findings)).toEqual(["it's\\ gin-pending"]);
    await follow(...Object.values(findings));
    expect(await found()).toEqual([]);
  },
);

test("a report that began after the rows died is not blamed", async () => {
  const { run, examine, database } = await clinic(it);
  await run(indexed("t", 60000, "WITH (autovacuum_enabled = off)"), "DELETE FROM t WHERE k % 2 = 0");
  const report = await database.connect();
  await report.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await run("CREATE TABLE later ()");
  const { causeKind, actions, cautions } = (await examine())["t_k dead-entries"];
  await report.end();
  expect([causeKind, JSON.stringify(actions).includes("terminate")]).toEqual(["autovacuum-off", false]);
  expect(cautions[0]).toContain(`process ${report.processID}`);
});

test.each(variants(1, ["pgstattuple", null]))(
  "with %s, a few dead rows do not hide an emptied file, and a reset closes nothing",
  async (extension) => {
    const { run, found } = await clinic(it, { extension });
    const keyed = (name) =>
      `${table(name, 60000, "g AS k", "WITH (autovacuum_enabled = off)")} ALTER TABLE ${name} ADD PRIMARY KEY (k);`;
    await run(keyed("drained") + keyed("halved"), "DELETE FROM drained WHERE k > 100", "VACUUM ANALYZE");
    await run("DELETE FROM drained WHERE k > 30; DELETE FROM halved WHERE k % 2 = 0");
    expect(await found()).toEqual(["drained_pkey bloat", "halved_pkey dead-entries"]);
    await run("SELECT pg_stat_reset()");
    expect(await found()).toEqual(["drained_pkey bloat", "halved_pkey dead-entries"]);
  },
);

test("a rebuild closes a finding even where the new file cannot be judged", async () => {
  const { run, examine, follow, found } = await clinic(it, { extension: null });
  await run(`${table("t", 80000, "g, md5(g::text) AS k")} CREATE INDEX t_k ON t (k)`, "VACUUM ANALYZE t");
  expect(await found()).toEqual([]);
  await run("DELETE FROM t WHERE g % 4 <> 0", "VACUUM ANALYZE t");
  await follow((await examine())["t_k bloat"]);
  expect(await found()).toEqual([]);
});

test("bloat is found over small partitions, in a hash index, and in a descending key", async () => {
  const { run, examine, follow, found } = await clinic(it, {
    ...INDEXES_ONLY,
    thresholds: { bloatBytes: 1_000_000 },
  });
  await run(
    `CREATE TABLE p (k int) PARTITION BY HASH (k);
    ${[0, 1, 2].map((n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER ${n});`).join("")}
    INSERT INTO p SELECT generate_series(1, 90000); CREATE INDEX p_k ON p (k);
    ${table("shapes", 40000, "g AS k")} CREATE INDEX by_hash ON shapes USING hash (k);
    ${table("nulls", 60000, "NULL::int AS k")} CREATE INDEX nulls_hash ON nulls USING hash (k);
    CREATE TABLE log (k int); CREATE INDEX newest ON log (k DESC); INSERT INTO log SELECT generate_series(1, 70000)`,
    "DELETE FROM p WHERE k % 10 <> 0; DELETE FROM shapes WHERE k % 100 <> 0",
    "VACUUM ANALYZE",
  );
  const findings = await examine();
  expect(findings).toEqual({
    "p_k bloat": expect.objectContaining({
      causeKind: "deletes",
      summary: expect.stringContaining("3 small partitions"),
    }),
    "by_hash bloat": expect.objectContaining({ isSuspected: true }),
    "newest bloat": expect.objectContaining({
      causeKind: "page-splits",
      cautions: [expect.stringContaining("ascending")],
    }),
  });
  await follow(...Object.values(findings));
  expect(await found()).toEqual([]);
});

test("a shorter pending list counts once the table's writes have stopped", async () => {
  const { run, found, id } = await clinic(it, { thresholds: { persistHours: 0 } });
  await it.leafwatch.api.changeServer(id, { budget: DEFAULT_BUDGET });
  await run(
    "CREATE TABLE t (tags int[]); CREATE INDEX t_tags ON t USING gin (tags); INSERT INTO t SELECT ARRAY[g, -g] FROM generate_series(1, 40000) g",
  );
  expect([await found(), await found()]).toEqual([[], ["t_tags gin-pending"]]);
});
