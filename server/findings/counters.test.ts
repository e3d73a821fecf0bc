import { describe, expect, test } from "vitest";
import { clinic } from "../../test/findings.ts";
import { PATIENTLY, useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl, startServer } from "../../test/postgres.ts";
import { measureOnce } from "../snapshots/command/measure-once.ts";
import { findUnscanned } from "../snapshots/command/scan-counters.ts";
import { indexInput, judgeDatabase } from "../snapshots/command/scan-findings.ts";
import { toTableRows } from "../snapshots/command/scan-space.ts";
import { findingQuery } from "./model.ts";
import { yieldKeyIndexes } from "./rules/workload/missing-index.ts";

// What follows from the server's counters alone.

const it = useLeafwatch({ settings: { autovacuum: "off" } });

const look = ({ connection }) =>
  measureOnce(connectionUrl(connection), { deadRows: false }, new AbortController().signal);

function ofKind(findings, kind) {
  return Object.fromEntries(findings.flatMap((one) => (one.kind === kind ? [[one.name, one]] : [])));
}

function updated(name, indexes, { fillFactor = 50, set = "a = a + 1", rounds = 3 } = {}) {
  return [
    `CREATE TABLE ${name} (id int PRIMARY KEY, a int, b int, c int) WITH (fillfactor = ${fillFactor});`,
    `INSERT INTO ${name} SELECT g, g, g, g FROM generate_series(1, 2000) g;`,
    ...indexes.map((index, at) => `CREATE INDEX ${name}_${at} ON ${name} ${index};`),
    ...Array(rounds).fill(`UPDATE ${name} SET ${set};`),
  ].join("\n");
}

const scanned = (name, column) => `SET enable_seqscan = off;
  DO $$ BEGIN FOR i IN 1..50 LOOP PERFORM FROM ${name} WHERE ${column} = i; END LOOP; END $$; RESET enable_seqscan;`;

/** A session's counts arrive when it ends, a moment after its client has left. */
async function runAndWait(ward, script, lastTable) {
  await ward.psql(`${script}\nCREATE TABLE ${lastTable} AS SELECT 1;`);
  const read = () =>
    ward.database.query(`SELECT FROM pg_stat_user_tables WHERE relname = '${lastTable}' AND n_tup_ins = 1`);
  await expect.poll(read, PATIENTLY).toHaveLength(1);
}

const HOT_CASES = [
  updated("key", ["(a)"]),
  updated("tight", ["(a)"], { fillFactor: 100 }),
  updated("included", ["(b) INCLUDE (a)"]),
  updated("computed", ["((a + 1))"]),
  updated("partial", ["(b) WHERE a < 0"]),
  updated("summary", ["USING brin (a)"]),
  updated("rivals", ["(a)", "(b)"]) + scanned("rivals", "b"),
  updated("several", ["(a)", "(b)"]),
  updated("hot", ["(b)"]),
  updated("packed", ["(b)"], { fillFactor: 100 }),
  updated("busy", ["(a)"]) + scanned("busy", "a"),
  updated("shared", ["(a DESC NULLS LAST)", "(b, a)"]) + scanned("shared", "b"),
  updated("few", ["(a)"], { rounds: 1 }),
  `${updated("late", ["(a)"])} ${scanned("late", "a")} CREATE INDEX late_new ON late (b);`,
  `CREATE TABLE owners AS SELECT g AS id FROM generate_series(1, 2003) g; ALTER TABLE owners ADD PRIMARY KEY (id);
   ${updated("owned", ["(a)"])} ALTER TABLE owned ADD FOREIGN KEY (a) REFERENCES owners NOT VALID;`,
  `CREATE TABLE tree (id int, a int) PARTITION BY HASH (id); CREATE INDEX tree_a ON tree (a);
   CREATE TABLE tree_0 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (fillfactor = 50);
   CREATE TABLE tree_1 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 1) WITH (fillfactor = 50);
   INSERT INTO tree SELECT g, g FROM generate_series(1, 6000) g; UPDATE tree SET a = a + 1;`,
].join("\n");

const BLAMED = "computed_0 included_0 key_0 partial_0 rivals_0 several_0 several_1 tight_0 tree_a".split(" ");

test("only an index that may keep updates from being HOT, and could go, is blamed", async () => {
  const ward = await clinic(it, { extension: null });
  await runAndWait(ward, HOT_CASES, "done");
  const seen = await look(ward);
  const found = ofKind(judgeDatabase(seen).findings, "blocks-hot");
  expect(Object.keys(found).sort()).toEqual(BLAMED);
  expect(found.key_0).toMatchObject({
    ...{ severity: "warning", isSuspected: false, causeKind: "only-suspect" },
    actions: [{ effect: "drop", needsDecision: true, statement: "DROP INDEX CONCURRENTLY public.key_0;" }],
  });
  expect(found.key_0.cautions[0]).toMatch(/too short to show/);
  expect(found.tight_0.actions[1].statement).toBe("ALTER TABLE public.tight SET (fillfactor = 90);");
  expect(found.rivals_0).toMatchObject({ severity: "info", isSuspected: true });
  expect(found.several_0).toMatchObject({ severity: "info", isSuspected: true, actions: [] });
  const causes = Object.fromEntries(toTableRows(seen).map(({ name, updates }) => [name, updates.cause]));
  expect(causes).toMatchObject({ key: "indexed-column", packed: "full-pages", hot: null, summary: null });

  const unscanned = findUnscanned(seen, indexInput(seen, {}));
  const listed = Object.fromEntries(unscanned.indexes.map((index) => [index.name, index]));
  expect(listed).toMatchObject({
    hot_0: { scanCount: 0 },
    tree_a: { isYounger: false },
    late_new: { isYounger: true },
  });
  for (const name of ["busy_0", "key_pkey", "owned_0", "tree_0_a_idx"])
    expect(listed).not.toHaveProperty(name);
  expect(Date.parse(unscanned.since)).toBeLessThan(Date.parse(unscanned.until));
  expect(findUnscanned(seen, indexInput(seen, { unusedDays: 1e-9 })).indexes).toContainEqual(
    expect.objectContaining({ name: "busy_0", scanCount: 50, lastScanAt: expect.any(String) }),
  );

  // The first snapshot says the same.
  const stored = ofKind(Object.values(await ward.examine()), "blocks-hot");
  expect(Object.keys(stored).sort()).toEqual(BLAMED);
  const { databases } = await it.leafwatch.api.getUnscannedIndexes(ward.id);
  expect(databases[0].indexes.map(({ name }) => name).sort()).toEqual(Object.keys(listed).sort());
  const usageOf = async (name) => (await it.leafwatch.index(ward.id, name)).usage;
  expect(await usageOf("tree_a")).toMatchObject({ entriesWritten: 12_000, isWrittenUpperBound: false });
  expect(await usageOf("partial_0")).toMatchObject({ isWrittenUpperBound: true });
  expect((await usageOf("late_new")).entriesWritten).toBeLessThan(100);

  // The old counts neither blame the index that is left, nor hide a new one behind earlier HOT updates.
  await ward.follow(stored.key_0, stored.computed_0);
  await ward.run("DROP INDEX several_0; CREATE INDEX hot_new ON hot (c); DROP INDEX hot_0");
  await ward.examine();
  const again = (name, column) => `UPDATE ${name} SET ${column} = ${column} + 1;`.repeat(3);
  await runAndWait(ward, again("several", "a") + again("key", "a") + again("hot", "c"), "done_again");
  const after = Object.keys(ofKind(Object.values(await ward.examine()), "blocks-hot")).sort();
  expect(after).toEqual(["hot_new", "included_0", "partial_0", "rivals_0", "tight_0", "tree_a"]);
});

test("before PostgreSQL 16, room in the pages is inferred, and BRIN blocks too", {
  tags: ["long"],
}, async () => {
  const server = await startServer({ major: 14, extension: false, settings: { autovacuum: "off" } });
  const ward = await clinic({ ...it, server }, { extension: null });
  await runAndWait(ward, HOT_CASES, "done");
  const found = ofKind(Object.values(await ward.examine()), "blocks-hot");
  expect(Object.keys(found).sort()).toEqual([...BLAMED, "summary_0"].sort());
  expect(found.key_0.isSuspected).toBe(true);
  await server.stop();
});

describe("a foreign key without an index", () => {
  const child = (
    name,
    more = "",
    rows = 50_000,
  ) => `CREATE UNLOGGED TABLE ${name}_p (id int PRIMARY KEY, k int, UNIQUE (id, k));
    INSERT INTO ${name}_p SELECT g, g FROM generate_series(1, 100) g;
    CREATE UNLOGGED TABLE ${name} AS SELECT g % 50 + 1 AS p, g % 50 + 1 AS "K k" FROM generate_series(1, ${rows}) g;
    ALTER TABLE ${name} ADD FOREIGN KEY (p) REFERENCES ${name}_p NOT VALID; ${more}`;
  const deleted = (name) => `DELETE FROM ${name}_p WHERE id > 80;`;

  test("is raised only where it costs something, and its advice ends it", async () => {
    const ward = await clinic(it, { extension: null });
    await runAndWait(
      ward,
      [
        child(
          "purged",
          `ALTER TABLE purged ADD FOREIGN KEY ("K k", p) REFERENCES purged_p (k, id) NOT VALID; ${deleted("purged")}`,
        ),
        child("joined", "SELECT count(*) FROM joined WHERE p = 7;".repeat(25)),
        child(
          "quiet",
          `ALTER TABLE quiet VALIDATE CONSTRAINT quiet_p_fkey; CREATE INDEX ON quiet ("K k"); ANALYZE quiet;`,
        ),
        child("small", deleted("small"), 500),
        child("served", `${deleted("served")} CREATE INDEX ON served (p) WHERE p IS NOT NULL;`),
        `CREATE TABLE tree (id int PRIMARY KEY, up int) PARTITION BY HASH (id);
         CREATE TABLE tree_0 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE tree_1 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         INSERT INTO tree SELECT generate_series(1, 51000); ALTER TABLE tree ADD FOREIGN KEY (up) REFERENCES tree;
         DELETE FROM tree WHERE id <= 5;`,
      ].join("\n"),
      "done",
    );
    const kind = "unindexed-foreign-key";
    const found = ofKind(Object.values(await ward.examine()), kind);
    expect(Object.keys(found).sort()).toEqual(["joined", "purged", "tree"]);
    expect(found.purged).toMatchObject({
      ...{ subjectKind: "table", severity: "warning", isSuspected: false, causeKind: "parent-deletes" },
      actions: [
        {
          statement: expect.stringMatching(/^CREATE INDEX CONCURRENTLY \S+ ON public.purged \(p, "K k"\);$/),
        },
      ],
    });
    expect(found.joined).toMatchObject({ isSuspected: true, actions: [{ needsDecision: true }] });
    expect(Object.keys(ofKind(judgeDatabase(await look(ward)).findings, kind)).sort()).toEqual(
      Object.keys(found).sort(),
    );

    // Where the advisor suggests the same index, it is not advised twice.
    const yielded = structuredClone(found.purged);
    const index = { accessMethod: "btree", keys: ["p", '"K k"'], table: { quotedName: "public.purged" } };
    yieldKeyIndexes(yielded, { foreignKeys: [{ quotedColumns: ['"K k"', "p"] }] }, [{ index }]);
    expect(yielded.actions).toEqual([]);

    await ward.follow(...Object.values(found));
    expect(await ward.found()).toEqual([]);
    const { databases } = await it.leafwatch.api.getUnscannedIndexes(ward.id);
    expect(databases[0].indexes.map(({ name }) => name)).toEqual(["quiet_K k_idx"]);
  });
});

test("a table's history adds up its partitions, across a reset", async () => {
  const ward = await clinic(it, { extension: null });
  await ward.run(
    `CREATE TABLE t (id int PRIMARY KEY, a int) PARTITION BY LIST (id);
    CREATE TABLE idle ()`,
    "CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t_2 PARTITION OF t DEFAULT",
    "INSERT INTO t SELECT generate_series(1, 20)",
  );
  const work =
    "SET enable_seqscan = off; UPDATE t SET a = 1 WHERE id = 1; UPDATE t SET a = 1 WHERE id = 2; RESET enable_seqscan";
  await ward.examine();
  await ward.run(`${work}; ${work}; INSERT INTO t VALUES (21); SELECT count(a) FROM t`);
  await ward.examine();
  await ward.run("SELECT pg_stat_reset()", work);
  await ward.examine();
  const { tableId, usage } = await it.leafwatch.index(ward.id, "t_pkey");
  const { points } = await it.leafwatch.api.getTableActivity(tableId, { maxPoints: 400 });
  const total = (name) => Math.round(points.reduce((sum, point) => sum + point[name], 0));
  expect(
    ["sequentialScanCount", "indexScanCount", "insertCount", "updateCount", "hotUpdateCount"].map(total),
  ).toEqual([2, 6, 1, 6, 6]);
  expect(usage.entriesWritten).toBe(21);
  expect(
    await it.leafwatch.sql("SELECT FROM table_counts JOIN tables t ON t.id = table_id WHERE name = 'idle'"),
  ).toEqual([]);
});

test("the statements tell which of several indexes has the column that changes", {
  tags: ["long"],
}, async () => {
  const settings = { autovacuum: "off", shared_preload_libraries: "pg_stat_statements" };
  const server = await startServer({ extension: false, settings });
  const database = await server.createDatabase();
  const ward = { database, psql: (input) => database.psql([], { input }) };
  const byTrigger = `CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.a = OLD.a + 1; RETURN NEW; END';
    ${updated("touched", ["(a)"], { rounds: 0 })} CREATE TRIGGER touch BEFORE UPDATE ON touched FOR EACH ROW EXECUTE FUNCTION touch();
    ${"UPDATE touched SET c = c + 1;".repeat(3)}`;
  const cases = [
    "CREATE EXTENSION pg_stat_statements;",
    updated("several", ["(a)", "(b)"]),
    updated("innocent", ["(a)", "(b)"]) + scanned("innocent", "a"),
    updated("in_vain", ["(a)", "(b)"], { set: "a = a + 1, b = b + 1" }) + scanned("in_vain", "b"),
    byTrigger,
  ];
  await runAndWait(ward, cases.join("\n"), "done");
  const { id } = await it.leafwatch.add(database.connection, { readsStatements: true });
  await it.leafwatch.snapshot(id);
  const { items } = await it.leafwatch.api.listFindings(
    findingQuery.parse({ serverId: id, kind: "blocks-hot" }),
  );
  expect(items.map(({ name, causeKind, severity }) => `${name} ${causeKind} ${severity}`).sort()).toEqual([
    "several_0 updated-column warning",
    "touched_0 only-suspect warning",
  ]);
  await server.stop();
});
