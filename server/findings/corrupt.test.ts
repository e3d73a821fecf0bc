import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { advise, createTablespace } from "../../test/advice.ts";
import { runCommand } from "../../test/command.ts";
import { corruptIndex } from "../../test/corruption.ts";
import { PATIENTLY } from "../../test/leafwatch.ts";
import { bloatedDatabase, indexesOf, maintain, useOperator } from "../../test/operations.ts";
import { connectionUrl } from "../../test/postgres.ts";
import { startReceiver } from "../../test/receivers.ts";
import { channelInput } from "../alerts/model/channel.ts";
import { NO_INTEGRITY_STATUS, statusAfter } from "../catalog/model/integrity.ts";
import { summariseIndexGaps } from "../indexes/format.ts";
import { applyPolicies } from "../maintenance/policies.ts";
import { queueOperation } from "../maintenance/store/operations.ts";
import { listDuplicates } from "./actions/duplicates.ts";
import { reorder } from "./actions/reorder.ts";
import { diagnose } from "./diagnose.ts";
import { diagnoseCluster } from "./diagnose-cluster.ts";
import { summariseCorruption } from "./format.ts";
import { findingQuery } from "./model.ts";
import { isRaised } from "./rules/subject.ts";

const it = useOperator({ settings: { autovacuum: "off" } });

/** What the rules are given for a database's real catalog. */
async function inputOf(database, watchedDays = 0) {
  let input;
  await advise(database, { watchedDays, adjust: (...given) => (input = given) });
  const [subjects, context] = input;
  return { subjects, context, named: (name) => subjects.find((one) => one.name === name) };
}

/** The table's columns, the index, its rows, and how many copies there are of each duplicated key. */
const KEYS = [
  [
    "a int, b int",
    "(a DESC NULLS LAST) INCLUDE (b)",
    "(1, 1), (1, 2), (1, 3), (2, 1), (null, 1), (null, 1)",
    [3],
  ],
  ["a int, b int", "(a, b)", "(1, null), (1, null), (1, 1), (1, 1), (1, 2)", [2]],
  ["a int, b int", "(a, b) NULLS NOT DISTINCT", "(1, null), (1, null), (null, 1)", [2]],
  ["a int", "(a, a)", "(1), (1), (2)", [2]],
  ["a int, b bool", "((10 / a)) WHERE a <> 0 AND b", "(0, true), (6, true), (7, true), (8, false)", [2]],
  [
    "a text",
    String.raw`(replace(a, '\', ', ')) WHERE a <> ')'`,
    String.raw`('x\y'), ('x, y'), (')'), (')')`,
    [2],
  ],
  ["a text", "((CASE WHEN a > 'm' THEN 1 END))", "('x'), ('y'), ('a'), ('b')", [2]],
  ["a text", '(a COLLATE "no case")', "('a'), ('A'), ('b')", [2]],
  ['a text COLLATE "no case"', '(a COLLATE "C" text_pattern_ops DESC)', "('a'), ('A'), ('b'), ('b')", [2]],
  ["a text", "(a bpchar_ops)", "('a'), ('a '), ('b')", [2]],
  ["a int", "(a magnitude_ops)", "(1), (-1), (2)", [2]],
  ["a pair", "(a)", "((1, null)::pair), ((1, null)::pair), (null), (null)", [2]],
  [
    "a pair",
    "(a record_image_ops)",
    "((1.0, 1)::pair), ((1.00, 1)::pair), ((2, 2)::pair), ((2, 2)::pair)",
    [2],
  ],
  [
    'copies int, "a"", :b\n" int, "order" int',
    '(copies, "a"", :b\n", "order")',
    "(1, 1, 1), (1, 1, 1), (1, 2, 1)",
    [2],
  ],
];

const KEY_TYPES = `CREATE TYPE pair AS (x numeric, y int);
  CREATE COLLATION "no case" (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
  CREATE FUNCTION below(int, int) RETURNS bool IMMUTABLE RETURN abs($1) < abs($2);
  CREATE FUNCTION alike(int, int) RETURNS bool IMMUTABLE RETURN abs($1) = abs($2);
  CREATE FUNCTION compare(int, int) RETURNS int IMMUTABLE RETURN btint4cmp(abs($1), abs($2));
  CREATE OPERATOR |<| (LEFTARG = int, RIGHTARG = int, FUNCTION = below);
  CREATE OPERATOR |=| (LEFTARG = int, RIGHTARG = int, FUNCTION = alike);
  CREATE OPERATOR CLASS magnitude_ops FOR TYPE int USING btree AS OPERATOR 1 |<|, OPERATOR 3 |=|, FUNCTION 1 compare(int, int)`;

test("the query lists exactly the keys that a rebuild fails on, and uses no index", async () => {
  const database = await it.server.createDatabase();
  const setReady = (to) =>
    `UPDATE pg_index SET indisready = ${to} WHERE indexrelid >= 16384 AND indexrelid::regclass::text !~ 'toast'`;
  await database.query(
    [
      KEY_TYPES,
      ...KEYS.map(
        ([columns, key], n) =>
          `CREATE TABLE "T ${n}" (${columns}); CREATE UNIQUE INDEX i${n} ON "T ${n}" ${key}`,
      ),
      `CREATE TABLE child () INHERITS ("T 0"); INSERT INTO child VALUES (2, 2)`,
      `CREATE TABLE p (a int PRIMARY KEY) PARTITION BY LIST (a); CREATE TABLE p1 PARTITION OF p DEFAULT`,
    ].join(";"),
  );
  await database.query(setReady(false));
  await database.query(
    `${KEYS.map(([, , rows], n) => `INSERT INTO "T ${n}" VALUES ${rows};`).join("")} INSERT INTO p VALUES (1), (1), (2)`,
  );
  await database.query(setReady(true));

  const { named, subjects } = await inputOf(database);
  const toast = subjects.find(({ schema }) => schema === "pg_toast");
  const cases = [
    ...KEYS.map(([, , , copies], n) => [`i${n}`, copies]),
    ["p_pkey", [2]],
    ["p1_pkey", [2]],
    [toast.name, []],
  ];
  const client = await database.connect();
  await client.query("SET enable_seqscan = off; SET search_path = ''");
  const statements = cases.map(([name]) => listDuplicates(named(name)).statement);
  for (const [at, [name, copies]] of cases.entries()) {
    const statement = statements[at];
    expect(
      (await client.query(statement)).rows.map(({ ctids }) => ctids.split('","').length),
      statement,
    ).toEqual(copies);
    expect(JSON.stringify((await client.query(`EXPLAIN ${statement}`)).rows)).not.toMatch(/Index/);
    if (copies.length === 0) continue;
    const rebuild = () => client.query(`REINDEX INDEX public.${name}`);
    if (name.startsWith("p")) continue;
    await expect(rebuild(), name).rejects.toMatchObject({ code: "23505" });
    const [{ ctids }] = (await client.query(statement)).rows;
    await client.query(
      `DELETE FROM ONLY ${named(name).structure.quotedTable} WHERE ctid = ANY (($1::tid[])[2:])`,
      [ctids],
    );
    await rebuild();
  }
  await client.end();
  await database.psql([], { input: statements.join("\n") });
});

const CHECKED_AT = "2027-01-01T00:00:00.000Z";

function status(kind, { serverId = 1, file = "index", ...fault } = {}) {
  const faults = [
    {
      kind,
      method: "extension",
      count: 12,
      estimatedCount: 1234,
      places: [{ file, block: 7, item: 1 }],
      ...fault,
    },
  ];
  const corruption = {
    checkedAt: CHECKED_AT,
    serverName: `node ${serverId}`,
    isStandby: serverId !== 1,
    faults,
  };
  return { ...NO_INTEGRITY_STATUS, serverId, corruption };
}

test("the advice follows the kind of fault and where it lies, and no other advice relies on the index", async () => {
  const database = await it.server.createDatabase();
  await database.query(`CREATE TABLE parent (id int PRIMARY KEY); CREATE INDEX twin ON parent (id);
    CREATE TABLE child (id int REFERENCES parent, r int4range, EXCLUDE USING gist (r WITH &&));
    CREATE INDEX older ON child (id); CREATE INDEX newer ON child (id);
    CREATE TABLE log (at int); CREATE INDEX log_btree ON log (at); CREATE INDEX log_brin ON log USING brin (at)`);
  const { subjects, context, named } = await inputOf(database, 40);
  function judge(name, integrity, open = {}) {
    const given = subjects.map((one) => (one === named(name) ? { ...one, integrity, open } : one));
    const all = [...diagnose(given, { ...context, writerId: 1 })];
    return Object.fromEntries(all.map(([subject, results]) => [subject.name, results]));
  }
  const statementsOf = ({ actions }) => actions.map(({ statement }) => statement);
  const raisedOn = (results) => Object.values(results).filter(isRaised);

  expect(raisedOn(judge("parent_pkey", []).twin)).toMatchObject([{ kind: "duplicate" }]);
  const { parent_pkey: key, twin } = judge("parent_pkey", [status("missing-entry")]);
  expect(raisedOn(twin)).toEqual([]);
  expect(key.corrupt).toMatchObject({
    severity: "critical",
    summary: "The index is corrupt: about 1,200 rows cannot be found through it.",
    cause: expect.stringMatching(/skipped them\. Duplicate keys may have got in\. .*rejected valid rows/),
    evidence: expect.arrayContaining([{ label: "Index blocks", value: "7 (of the first faults)" }]),
    actions: [
      { purpose: expect.stringMatching(/^First keep the evidence.*duplicate keys/) },
      {
        statement: "REINDEX INDEX CONCURRENTLY public.parent_pkey;",
        needsDecision: true,
        operation: "rebuild",
      },
      { statement: "leafwatch verify CONNECTION --full --index public.parent_pkey", language: "shell" },
    ],
  });

  const { older, newer } = judge("older", [status("wrong-row", { estimatedCount: null })]);
  expect(raisedOn(newer)).toEqual([]);
  expect(older.duplicate.actions).toMatchObject([{ effect: "drop", needsDecision: true }]);
  expect(older.corrupt.summary).toContain("at least 12 entries point at the wrong rows");
  expect(older.corrupt.cause).toMatch(
    /UPDATE and DELETE may have changed or deleted those other rows.*cascade/,
  );

  const counted = (kind) => status(kind, { estimatedCount: 12 });
  const summaryOf = (...kinds) => judge("parent_pkey", kinds.map(counted)).parent_pkey.corrupt.summary;
  expect(summaryOf("duplicate-key")).toBe("The index is corrupt: 12 keys are duplicated.");
  expect(summaryOf("duplicate-key", "out-of-order")).toContain("and at least 12 keys are duplicated.");

  const exclusion = judge("child_r_excl", [status("damaged-page")]).child_r_excl.corrupt;
  expect(statementsOf(exclusion)[0]).toBe("REINDEX INDEX public.child_r_excl;");

  const sortedBy = (integrity) => {
    const given = subjects.map((one) => (one.name === "log_btree" ? { ...one, integrity } : one));
    return statementsOf(reorder(named("log_brin"), given, 0, null)).join();
  };
  expect(sortedBy([])).toContain("CLUSTER public.log USING log_btree;");
  expect(sortedBy([status("missing-entry")])).toMatch(/CLUSTER public.log USING log_brin_btree_\d+;/);

  const fullPass = { ...NO_INTEGRITY_STATUS, serverId: 1, passedAt: CHECKED_AT, fullPassAt: CHECKED_AT };
  for (const [integrity, causeKind, cause] of [
    [[status("damaged-page", { file: "table" })], "table-damage", "cannot repair"],
    [[status("out-of-order", { serverId: 2 })], "standby-only", "may be corrupt too"],
    [[fullPass, status("out-of-order", { serverId: 2 })], "standby-only", "the standby's own"],
  ]) {
    const { corrupt } = judge("older", integrity).older;
    expect(corrupt).toMatchObject({ severity: "critical", causeKind, cause: expect.stringContaining(cause) });
    expect(statementsOf(corrupt).join()).not.toContain("REINDEX");
  }

  const sampled = { ...fullPass, fullPassAt: null };
  expect(judge("older", [sampled]).older.corrupt).toBe("clear");
  expect(judge("older", [sampled], { corrupt: "critical" }).older.corrupt).toMatchObject({
    isBlindSpot: false,
  });
  expect(judge("older", [fullPass], { corrupt: "critical" }).older.corrupt).toBe("clear");
});

test("a pass that has not looked for the table's rows is no full pass", () => {
  const after = (...sees) =>
    statusAfter(NO_INTEGRITY_STATUS, {
      result: "passed",
      startedAt: CHECKED_AT,
      methods: [{ isFull: true, sees }],
    });
  expect(after("out-of-order", "damaged-page").fullPassAt).toBeNull();
  expect(after("out-of-order", "missing-entry").fullPassAt).toBe(CHECKED_AT);
});

/** A database that is watched and may be maintained. */
async function watch(database) {
  const { api, ended } = it.leafwatch;
  const site = await maintain(it.leafwatch, database.connection, {}, { paused: false });
  const { serverId } = site;
  return {
    ...site,
    findings: async (query = {}) =>
      (await api.listFindings(findingQuery.parse({ serverId, ...query }))).items,
    verify: async (name) => ended((await api.requestIndexCheck(await site.idOf(name), { full: true })).id),
    /** Turns on a policy whose window is open, and gives its choices. */
    async choices(policy) {
      const clock = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
      const window = { from: clock(-1), to: clock(2), timeZone: "UTC" };
      await site.configure({
        policy: { minGainBytes: 1, window, ...policy },
        limits: { maxIndexBytes: 1e9 },
      });
      return (await api.getPolicyPlan(serverId)).choices;
    },
    plan: () => api.getSpacePlan(serverId, { allowBlocking: "true" }),
    said: async () => summariseCorruption((await api.getServer(serverId)).verdict.notChecked),
  };
}

test("from the alert, through a rebuild that fails on duplicates, to a passed check, with no key shown", {
  tags: ["long"],
}, async () => {
  const { api, sql } = it.leafwatch;
  const database = await it.server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch; CREATE TABLE other (id int PRIMARY KEY)");
  await corruptIndex(database, { table: "seats", fault: "unindexed-duplicate", shape: "text" });
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  await api.addChannel(channelInput.parse({ kind: "slack", name: "DBAs", url: receiver.url }));
  const site = await watch(database);
  const gaps = async () => summariseIndexGaps(await it.leafwatch.index(site.serverId, "seats_k"));
  expect(await site.said()).toBe("Not checked: corruption.");
  expect(await gaps()).toMatch(/^Not checked: .*corruption/);

  await site.verify("seats_k");
  const [finding] = await site.findings();
  expect(finding).toMatchObject({ kind: "corrupt", severity: "critical", state: "open", name: "seats_k" });
  expect(await sql("SELECT message ->> 'title' AS title, batch FROM alert_deliveries")).toEqual([
    { title: expect.stringContaining("seats_k"), batch: null },
  ]);
  expect(await site.said()).toBe("Not checked: corruption in some indexes.");

  const before = await indexesOf(database, "seats");
  await database.psql([], { input: (await api.getFindingScript({ ids: String(finding.id) })).script });
  expect(await indexesOf(database, "seats")).toEqual(before);
  const [{ k: key, ctids }] = await database.query(finding.actions[0].statement);

  const url = connectionUrl(database.connection);
  const command = await runCommand(
    ["rebuild", url, "--index", "seats_k", "--min-gain-percent", "50", "--yes", "--limit", "minFreeBytes=0"],
    {
      LEAFWATCH_DATA_DIR: it.leafwatch.dataDir,
    },
  );
  const printed = command.stdout + command.stderr;
  expect(printed).toMatch(/Duplicate keys may have got in.*has duplicate keys/s);
  expect(printed).not.toContain("would not make it smaller");
  const failed = await site.run("seats_k", { minGainPercent: 50 });
  expect(failed).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("duplicate keys"),
    cleanUp: { status: "done" },
  });
  expect(failed.preview.checks.map(({ topic }) => topic)).toContain("duplicates");
  expect(failed.preview.checks.map(({ topic }) => topic)).not.toContain("gain");
  expect(await indexesOf(database, "seats")).toEqual(before);
  const kept = ["operations", "audit_entries", "alerts", "alert_deliveries", "findings", "integrity_checks"];
  const rows = await Promise.all(kept.map((name) => sql(`SELECT * FROM ${name}`)));
  const journal = await readFile(join(it.leafwatch.dataDir, "operations/audit.jsonl"), "utf8");
  expect(JSON.stringify(rows) + printed + journal).not.toContain(key);

  await api.changeFinding(finding.id, { state: "dismissed", note: "Known" });
  await database.query("DELETE FROM seats WHERE ctid = ($1::tid[])[1]", [ctids]);
  expect(await site.run("seats_k")).toMatchObject({ status: "succeeded" });
  await it.leafwatch.snapshot(site.serverId);
  expect(await api.getFinding(finding.id)).toMatchObject({ state: "closed", isDismissed: false });
  await it.leafwatch.ended((await api.requestServerCheck(site.serverId, { full: true })).id);
  expect(await gaps()).toMatch(/^No corruption found\./);
  expect(await site.said()).toBe("Every index has been checked for corruption.");
  await sql("DELETE FROM alert_channels");
});

const SMALL = { bloatBytes: 100_000, tinyBytes: 100_000, criticalBytes: 100_000 };

test("a bloated index that is corrupt is left alone by its other findings, a plan and a policy", async () => {
  const { api, context } = it.leafwatch;
  const database = await it.server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  await corruptIndex(database, { table: "t", fault: "missing", rows: 30_000, share: 0.01 });
  await database.query("DELETE FROM t WHERE id % 5 <> 0");
  await database.query("VACUUM ANALYZE t");
  const site = await watch(database);
  const { serverId, plan } = site;
  await api.setServerThresholds(serverId, SMALL);
  expect((await plan()).steps).not.toEqual([]);

  await site.verify("t_k");
  const [first, ...others] = await site.findings();
  expect(first.kind).toBe("corrupt");
  expect(others).toMatchObject([
    { kind: "table-bloat", severity: "critical", actions: [{ needsDecision: true }] },
    { kind: "bloat", severity: "critical", actions: [] },
  ]);
  await api.changeFinding(first.id, { state: "dismissed", note: "Known" });
  const why = expect.stringContaining("is corrupt");
  expect(await plan()).toMatchObject({ steps: [], leftOut: [{ reason: why }, { reason: why }] });

  const before = await indexesOf(database);
  expect(await site.choices({ dryRun: false })).toMatchObject([{ name: "t_k", skipReason: why }]);
  await applyPolicies(context, new Date());
  // As if it had been queued before the check.
  const stopAt = new Date(Date.now() + 3_600_000).toISOString();
  await context.store.db.$transaction((tx) =>
    queueOperation(tx, {
      ...{ kind: "rebuild", trigger: "policy", actor: "policy", serverId, indexId: first.indexId },
      ...{ isDryRun: false, minGainPercent: 40, stopAt },
    }),
  );
  const { items } = await api.listOperations({ serverId, limit: 10, offset: 0 });
  expect(items).toHaveLength(1);
  expect(await site.ended(items[0].id)).toMatchObject({ status: "refused", reason: why });
  expect(await indexesOf(database)).toEqual(before);
});

test("a corrupt index stays so in another tablespace, until a check shows that it was rebuilt", async () => {
  const { api, sql, snapshot } = it.leafwatch;
  const database = await it.server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  await corruptIndex(database, { table: "t", fault: "missing", rows: 200 });
  await createTablespace(it.server, "elsewhere");
  const site = await watch(database);
  await site.verify("t_k");
  const [{ id }] = await site.findings();
  const events = () => sql("SELECT kind FROM finding_events WHERE finding_id = $1", [id]);

  await database.query("ALTER INDEX t_k SET TABLESPACE elsewhere");
  await snapshot(site.serverId);
  expect(await events()).toEqual([{ kind: "opened" }]);
  await database.query("REINDEX (TABLESPACE pg_default) INDEX t_k");
  await snapshot(site.serverId);
  await expect.poll(async () => (await api.getFinding(id)).state, PATIENTLY).toBe("closed");
});

test("after an upgrade, nothing rebuilds an index unchecked, and the version is refreshed last", {
  tags: ["long"],
}, async () => {
  const { api, snapshot } = it.leafwatch;
  const database = await it.server.createDatabase();
  await database.query(`CREATE EXTENSION leafwatch; CREATE COLLATION words (provider = icu, locale = 'en');
    CREATE TABLE t (id int, k text COLLATE words); INSERT INTO t SELECT n, 's' || n FROM generate_series(1, 20000) n;
    CREATE UNIQUE INDEX t_k ON t (k); DELETE FROM t WHERE id % 5 <> 0; CREATE TABLE r (k text COLLATE words REFERENCES t (k))`);
  await database.query("VACUUM ANALYZE t");
  const site = await watch(database);
  await api.setServerThresholds(site.serverId, SMALL);
  const only = async (kind) => (await site.findings({ kind }))[0];
  async function after(statement) {
    await database.query(statement);
    await snapshot(site.serverId);
  }
  const skipReason = async () => (await site.choices({ dryRun: true, includeUnique: true }))[0].skipReason;
  const planned = async () => (await api.getSpacePlan(site.serverId, {})).steps.map(({ name }) => name);
  expect([await skipReason(), await planned()]).toEqual([null, ["t_k"]]);

  await after("UPDATE pg_collation SET collversion = '1.0' WHERE collname = 'words'");
  const why = expect.stringContaining("A collation has changed");
  expect([await skipReason(), await planned()]).toEqual([why, []]);
  expect(await only("bloat")).toMatchObject({
    actions: [{ needsDecision: true }],
    cautions: expect.arrayContaining([why]),
  });
  expect((await site.plan()).steps).toEqual([]);
  expect((await only("table-bloat")).cautions[0]).toContain("can keep its duplicate keys");
  const changed = await only("collation-changed");
  expect(changed.cautions.join()).toContain("ON DELETE");

  await api.changeFinding(changed.id, { state: "dismissed", note: "Only the version" });
  await after("UPDATE pg_collation SET colllocale = 'en-u-kn' WHERE collname = 'words'");
  expect(await api.getFinding(changed.id)).toMatchObject({ state: "open", severity: "critical" });

  await after("INSERT INTO t SELECT id, k FROM t WHERE id % 50 = 0 ON CONFLICT DO NOTHING");
  await site.verify("t_k");
  const { cause, actions } = await only("corrupt");
  expect(cause).toMatch(/^A collation that the index depends on has changed/);
  expect(actions.map(({ statement }) => statement.split(" ")[0])).toEqual([
    "SELECT",
    "REINDEX",
    "leafwatch",
    "ALTER",
  ]);
  expect(actions[3]).toMatchObject({
    statement: "ALTER COLLATION public.words REFRESH VERSION;",
    needsDecision: true,
  });

  await after(actions[3].statement);
  const kinds = async () =>
    (await site.findings()).map(({ kind }) => kind).filter((kind) => /^co/.test(kind));
  expect(await kinds()).toEqual(["corrupt", "collation-changed"]);
  const duplicates = await database.query(actions[0].statement);
  expect(duplicates).not.toEqual([]);
  for (const { ctids } of duplicates)
    await database.query("DELETE FROM t WHERE ctid = ($1::tid[])[2]", [ctids]);
  expect(await site.run("t_k")).toMatchObject({ status: "succeeded", preview: { isRepair: true } });
  await snapshot(site.serverId);
  expect(await kinds()).toEqual([]);
});

test("scripts, plans and policies leave a damaged table and its indexes alone", {
  tags: ["long"],
}, async () => {
  const { api, sql, context } = it.leafwatch;
  const site = await watch(await bloatedDatabase(it.server));
  await api.setServerThresholds(site.serverId, SMALL);
  expect((await site.plan()).steps).not.toEqual([]);
  const { tableId } = (await site.findings({ kind: "table-bloat" }))[0];
  const damage = { block: 3, code: "XX001", serverName: null, seenAt: new Date().toISOString() };
  await sql("UPDATE table_states SET damage = $1 WHERE table_id = $2", [damage, tableId]);
  await diagnoseCluster(context, site.serverId);

  const why = expect.stringContaining("A page of the table is damaged");
  const findings = await site.findings();
  expect(findings.map(({ kind }) => kind).sort()).toEqual(["bloat", "damaged-table", "table-bloat"]);
  expect(findings.flatMap(({ actions }) => actions).filter(({ needsDecision }) => !needsDecision)).toEqual(
    [],
  );
  expect(await site.plan()).toMatchObject({ steps: [], leftOut: [{ reason: why }, { reason: why }] });
  expect(await site.choices({ dryRun: true })).toMatchObject([{ name: "t_k", skipReason: why }]);
});
