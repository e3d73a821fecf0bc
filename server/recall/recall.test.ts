import { readFile } from "node:fs/promises";
import fc from "fast-check";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { monitorOf, PATIENTLY, useLeafwatch, writeAndFlush } from "../../test/leafwatch.ts";
import { startPgBouncer } from "../../test/pgbouncer.ts";
import { connectionUrl } from "../../test/postgres.ts";
import { addVectors, SOME_RECALL, vectorTable } from "../../test/recall.ts";
import { startStandby } from "../../test/standby.ts";
import { NO_FIGURES } from "../catalog/model/figures.ts";
import { splitStatements } from "../findings/psql.ts";
import { checkRecall } from "../findings/rules/low-recall.ts";
import { queueDueRuns } from "../runs/scheduler.ts";
import { measureOnce } from "../snapshots/command/measure-once.ts";
import { judgeDatabase } from "../snapshots/command/scan-findings.ts";
import { toScanRows } from "../snapshots/command/scan-table.ts";
import { recallOf, summarise } from "../sources/recall/curve.ts";
import { DEFAULT_THRESHOLDS } from "../thresholds/model.ts";

const fixture = useLeafwatch({ pgvector: true, settings: { autovacuum: "off" } });
const LONG = { tags: ["long"] };

/** A database with pgvector, and a login that may read it and nothing more. */
async function site(setUp, schema = "public") {
  const database = await fixture.server.createDatabase();
  await writeAndFlush(
    database,
    `CREATE SCHEMA IF NOT EXISTS ${schema}; CREATE EXTENSION vector SCHEMA ${schema}; ${setUp}`,
  );
  const reader = await monitorOf(database);
  await database.query(`GRANT pg_read_all_data TO ${reader.user}`);
  return { database, reader };
}

async function scan(connection, options = {}) {
  const given = { deadRows: true, recall: true, ...options };
  const seen = await measureOnce(connectionUrl(connection), given, new AbortController().signal);
  expect(seen.failure).toBeNull();
  const { indexes, partitionedIndexes } = toScanRows(seen);
  const { findings, verdict } = judgeDatabase(seen, options.threshold);
  const low = findings.filter(({ kind }) => kind === "low-recall");
  return {
    rows: Object.fromEntries([...indexes, ...partitionedIndexes].map((row) => [row.name, row])),
    low: Object.fromEntries(low.map((finding) => [finding.name, finding])),
    gapOf: (name) => seen.recallOf(seen.listing.indexes.find((index) => index.name === name)).recallGap,
    verdict,
  };
}

/** Every `step`th row is a query. Adding 0 to the distance keeps the exact search off the index. */
async function bruteForce(database, table, settings, step = 1) {
  const nearest = (order) => `SELECT id FROM ${table} WHERE id <> q.id ORDER BY ${order} LIMIT 10`;
  await database.query(`SET enable_seqscan = off; ${settings};
    CREATE TABLE brute AS SELECT 10 * avg((SELECT count(*) FROM ((${nearest("v <-> q.v")})
      INTERSECT (${nearest("(v <-> q.v) + 0")})) AS hits))::float8 AS percent FROM ${table} q WHERE id % ${step} = 0`);
  const [{ percent }] = await database.query("TABLE brute");
  await database.query("DROP TABLE brute");
  return percent;
}

/** As a DBA would: every step, and of several choices the first. */
async function follow(database, { actions }, part = "statement") {
  const first = actions.find(({ isAlternative }) => isAlternative);
  for (const action of actions.filter((one) => !one.isAlternative || one === first))
    for (const statement of splitStatements(action[part] ?? "")) await database.query(statement);
}

async function scanCountOf(database, name) {
  return (await database.query(`SELECT pg_stat_get_numscans('${name}'::regclass)::int AS count`))[0].count;
}

let shop;
beforeAll(async () => {
  shop = await site(`${vectorTable("graph", 1500)} ${vectorTable("lists", 1500)}
    CREATE INDEX graph_v ON graph USING hnsw (v vector_l2_ops) WITH (m = 2, ef_construction = 4);
    CREATE INDEX lists_v ON lists USING ivfflat (v vector_l2_ops) WITH (lists = 16); ANALYZE`);
});

test("ties are hits, and the margin covers the true mean in 95% of samples", () => {
  expect(recallOf([1, 2, 2], [2, 2, 3])).toBeCloseTo(2 / 3);
  expect(recallOf([1], [1, 1, 1])).toBe(1);
  expect(recallOf([1, 2], [])).toBe(0);
  for (const failingPercent of [1, 5, 40]) {
    const query = fc.noBias(fc.nat(99)).map((draw) => Number(draw >= failingPercent));
    const samples = fc.sample(fc.array(query, { minLength: 200, maxLength: 200 }), {
      seed: 18,
      numRuns: 200,
    });
    const covering = samples
      .map((recalls) => summarise(recalls, false))
      .filter(
        ({ recallPercent, marginPoints }) => Math.abs(100 - failingPercent - recallPercent) <= marginPoints,
      );
    expect(covering.length).toBeGreaterThanOrEqual(180);
  }
});

test("recall matches brute force, the advice closes the finding, and its undo restores all", async () => {
  const { database, reader } = shop;
  await database.query(`ALTER ROLE ${reader.user} SET hnsw.ef_search = 999`);
  const { rows, low } = await scan(reader);
  for (const [table, setting] of [
    ["graph", "hnsw.ef_search = 40"],
    ["lists", "ivfflat.probes = 1"],
  ]) {
    const { recallPercent, recallMarginPoints, recall } = rows[`${table}_v`];
    expect(`${recall.settingName} = ${recall.setting}`).toBe(setting);
    expect(recall).toMatchObject({ rowCount: 1500, queryCount: 200 });
    expect(recallMarginPoints).toBeLessThan(6);
    // Both figures are samples, and two margins make a chance failure rarer than one in a thousand.
    const truth = await bruteForce(database, table, `SET ${setting}`, 3);
    expect(Math.abs(recallPercent - truth)).toBeLessThan(2 * recallMarginPoints);
  }
  expect(low.graph_v).toMatchObject({ causeKind: "build-options", isSuspected: false });
  expect(low.lists_v).toMatchObject({ causeKind: "search-setting", actions: [{ effect: "other" }] });

  for (const finding of Object.values(low)) await follow(database, finding);
  const cured = await scan(reader);
  expect(cured.low).toEqual({});
  expect(cured.rows.lists_v.recallPercent).toBeGreaterThan(90);
  expect(cured.rows.graph_v.recallPercent).toBeGreaterThan(90);

  for (const finding of Object.values(low)) await follow(database, finding, "undoStatement");
  expect(await database.query("SELECT reloptions FROM pg_class WHERE relname = 'graph_v'")).toEqual([
    { reloptions: ["m=2", "ef_construction=4"] },
  ]);
  expect(await database.query("SELECT FROM pg_db_role_setting WHERE setrole = 0")).toEqual([]);
});

test("the margin covers the recall over all rows", LONG, async () => {
  const { database, reader } = shop;
  const truths = {
    graph_v: await bruteForce(database, "graph", "SET hnsw.ef_search = 40"),
    lists_v: await bruteForce(database, "lists", "SET ivfflat.probes = 1"),
  };
  let covering = 0;
  for (let round = 0; round < 10; round += 1) {
    const { rows } = await scan(reader);
    for (const [name, truth] of Object.entries(truths))
      covering += Number(Math.abs(rows[name].recallPercent - truth) <= rows[name].recallMarginPoints);
  }
  // Of 20 intervals at 95%, fewer cover it about once in 3,000 times.
  expect(covering).toBeGreaterThanOrEqual(15);
});

test("a curve that is never enough asks for a higher setting, and at the highest for a rebuild", () => {
  const advice = (highest) => {
    const curve = [40, highest].map((setting) => ({
      setting,
      recallPercent: 60,
      marginPoints: 3,
      searchMs: 1,
    }));
    const subject = {
      ...{ accessMethod: "hnsw", isValid: true, parentOid: null, activity: null, open: {} },
      ...{ figures: NO_FIGURES, thresholds: DEFAULT_THRESHOLDS },
      structure: { quotedName: "public.v", options: [], tableKind: "ordinary" },
      recall: { ...SOME_RECALL, ...curve[0], curve, measuredAt: new Date().toISOString() },
    };
    const { causeKind, actions } = checkRecall([subject], { hasHistory: false }).get(subject);
    return [causeKind, actions.map(({ statement }) => statement).join("\n")];
  };
  expect(advice(160)).toEqual(["unknown", expect.stringMatching(/^SELECT.*\n.*SET hnsw.ef_search = 320;$/)]);
  expect(advice(1000)).toEqual([
    "poor-graph",
    expect.stringContaining("SET (m = 32, ef_construction = 256);\nREINDEX INDEX CONCURRENTLY public.v;"),
  ]);
});

test("the dashboard measures on request, judges at the stated setting, and counts none of it as use", async () => {
  const { leafwatch } = fixture;
  const { api } = leafwatch;
  const { database, reader } = await site(`${vectorTable("t", 600)}
    CREATE INDEX t_v ON t USING ivfflat (v vector_l2_ops) WITH (lists = 8)`);
  const { id: serverId } = await leafwatch.add(reader);
  await leafwatch.snapshot(serverId);
  const { id, checks } = await leafwatch.index(serverId, "t_v");
  expect(checks.notChecked).toContainEqual(
    expect.objectContaining({ kinds: ["low-recall"], isBlindSpot: false }),
  );
  const open = async () => (await api.listFindings({ serverId, state: "open", limit: 9, offset: 0 })).items;
  async function usageOnceCounted(isCounted) {
    await expect.poll(async () => isCounted(await scanCountOf(database, "t_v")), PATIENTLY).toBe(true);
    await leafwatch.snapshot(serverId);
    return (await api.getIndex(id)).usage;
  }

  const run = await leafwatch.ended((await api.requestRecall(id)).id);
  const { latest } = await api.getRecall(id, { maxPoints: 10 });
  expect(run).toMatchObject({ kind: "recall", status: "succeeded", pagesVisited: latest.pagesVisited });
  expect(await open()).toMatchObject([{ kind: "low-recall", causeKind: "search-setting" }]);
  expect((await api.getMetrics()).text).toMatch(/^leafwatch_index_recall_ratio\{.*index="t_v"\} 0\.\d+$/m);
  const recorded = 200 * latest.curve.length + 20;
  expect(await usageOnceCounted((count) => count === recorded)).toMatchObject({
    scanCount: 0,
    lastUsedAt: null,
  });

  await expect(api.setSearchSettings(id, { applicationSetting: 0 })).rejects.toThrow("from 1 to 32768");
  await api.setSearchSettings(id, { applicationSetting: 8 });
  expect(await open()).toEqual([]);

  const { stdout } = await runCommand([
    "scan",
    connectionUrl(reader),
    "--recall",
    "--probes",
    "8",
    "--format",
    "json",
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    indexes: expect.arrayContaining([expect.objectContaining({ recallPercent: 100 })]),
    findings: [],
  });
  const isRound = (count) => count > recorded && (count - recorded) % 401 === 0;
  expect(await usageOnceCounted(isRound)).toMatchObject({ scanCount: 0, lastUsedAt: null });

  const before = await scanCountOf(database, "t_v");
  await writeAndFlush(
    database,
    "SET enable_seqscan = off; SELECT FROM t ORDER BY v <-> (SELECT v FROM t LIMIT 1) LIMIT 1",
  );
  expect(await usageOnceCounted((count) => count > before)).toMatchObject({ scanCount: 1 });
});

test(
  "an unused index stays so, and its drop stays possible, under a schedule of measurements",
  LONG,
  async () => {
    const { leafwatch } = fixture;
    const { api } = leafwatch;
    const { database, reader } = await site(
      `${vectorTable("t", 300)} CREATE INDEX t_v ON t USING hnsw (v vector_l2_ops)`,
    );
    const { id: serverId, recallSchedule } = await leafwatch.add(reader);
    expect(recallSchedule).toBeNull();
    await api.setServerThresholds(serverId, { unusedDays: 1, tinyBytes: 0 });
    await leafwatch.snapshot(serverId);
    await leafwatch.sql(
      "UPDATE index_usage SET observed_since = now() - interval '2 days', disturbed_at = NULL",
    );
    await api.changeServer(serverId, { paused: false, recallSchedule: { kind: "interval", seconds: 3600 } });
    await leafwatch.sql("UPDATE servers SET next_recall_at = now() - interval '1 s' WHERE id = $1", [
      serverId,
    ]);
    await queueDueRuns(leafwatch.context, new Date());
    const runs = async () =>
      (await api.listRuns({ serverId, kind: "recall", show: "all", limit: 9, offset: 0 })).items;
    await expect
      .poll(runs, PATIENTLY)
      .toMatchObject([{ trigger: "schedule", status: "succeeded", totalCount: 1 }]);
    await expect.poll(() => scanCountOf(database, "t_v"), PATIENTLY).toBeGreaterThan(0);
    await leafwatch.snapshot(serverId);
    const { items } = await api.listFindings({ serverId, state: "open", limit: 9, offset: 0 });
    expect(items).toMatchObject([{ kind: "unused" }]);
    const holds = async () =>
      (await database.query(`SELECT ${items[0].actions[0].precondition} AS holds`))[0].holds;
    const search = "SET enable_seqscan = off; SELECT FROM t ORDER BY v <-> (SELECT v FROM t LIMIT 1) LIMIT 1";
    expect(await holds()).toBe(true);
    await writeAndFlush(database, search);
    expect(await holds()).toBe(false);
    await database.query("SELECT pg_stat_reset()");
    await writeAndFlush(database, search);
    expect(await holds()).toBe(false);
  },
);

test("a snapshot suspects lists that do not fit, and nothing of a small table or a sensible choice", async () => {
  const { leafwatch } = fixture;
  const index = (table, lists) =>
    `CREATE INDEX ${table}_v ON ${table} USING ivfflat (v vector_l2_ops) WITH (lists = ${lists});`;
  const { database, reader } = await site(`${vectorTable("early", 30, 2)} ${index("early", 20)}
    ${vectorTable("small", 30, 2)} ${index("small", 100)} ${vectorTable("many", 5000, 2)} ${index("many", 400)}
    ${vectorTable("fit", 5000, 2)} ${index("fit", 70)} ${vectorTable("few", 20000, 2)} ${index("few", 2)}
    ${vectorTable("nulls", 1000, 128)} INSERT INTO nulls SELECT generate_series(1, 25000); ${index("nulls", 1)} ANALYZE nulls`);
  const { id: serverId } = await leafwatch.add(reader);
  async function suspected() {
    await leafwatch.snapshot(serverId);
    return (
      await leafwatch.api.listFindings({ serverId, kind: "low-recall", state: "open", limit: 9, offset: 0 })
    ).items;
  }
  await suspected();
  await writeAndFlush(database, `${addVectors("early", 6000, 2, 5)} ANALYZE early`);
  const findings = await suspected();
  expect(
    findings.map(({ name, causeKind, isSuspected }) => `${name} ${causeKind} ${isSuspected}`).sort(),
  ).toEqual(["early_v built-on-few-rows true", "few_v too-few-lists true", "many_v too-many-lists true"]);
  for (const finding of findings) await follow(database, finding);
  expect(await suspected()).toEqual([]);
});

test("every type, distance and shape of index is measured, with pgvector in a schema of its own", async () => {
  const hnsw = (name, key, where = "") => `CREATE INDEX ${name} ON t USING hnsw (${key}) ${where};`;
  const { reader } = await site(
    `SET search_path = public, ai; ${vectorTable("t", 40, 4).replace("public.", "")}
    INSERT INTO t VALUES (41, NULL), (42, '[0,0,0,0]'); INSERT INTO t SELECT 43, v FROM t, generate_series(1, 12) WHERE id = 1;
    ${hnsw("cosine", "v vector_cosine_ops")} ${hnsw("product", "v vector_ip_ops")} ${hnsw("taxicab", "v vector_l1_ops")}
    ${hnsw("half", "(v::halfvec(4)) halfvec_l2_ops")} ${hnsw("sparse", "(v::sparsevec(4)) sparsevec_l2_ops")}
    ${hnsw("bits", "(binary_quantize(v)::bit(4)) bit_hamming_ops")} ${hnsw("three", "v vector_l2_ops", "WHERE id < 4")}
    CREATE TABLE p (LIKE t) PARTITION BY RANGE (id); CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (99);
    CREATE TABLE p2 PARTITION OF p DEFAULT; INSERT INTO p TABLE t; CREATE INDEX p_v ON p USING hnsw (v vector_l2_ops)`,
    "ai",
  );
  const { rows, gapOf, verdict } = await scan(reader);
  const rowCounts = {
    cosine: 52,
    product: 53,
    taxicab: 53,
    half: 53,
    sparse: 53,
    bits: 53,
    three: 3,
    p1_v_idx: 53,
  };
  for (const [name, rowCount] of Object.entries(rowCounts)) {
    expect(gapOf(name), name).toBeNull();
    expect(rows[name].recall, name).toMatchObject({ rowCount, queryCount: rowCount, marginPoints: 0 });
    expect(rows[name].recallPercent, name).toBeGreaterThan(90);
  }
  expect(rows.p2_v_idx.recallPercent).toBeNull();
  expect(rows.p_v.recallPercent).toBeCloseTo(rows.p1_v_idx.recallPercent);
  expect(
    verdict.notChecked.filter(({ subject, isBlindSpot }) => isBlindSpot && /recall/i.test(subject)),
  ).toEqual([]);
});

test("what cannot be measured safely is unknown, with the reason", async () => {
  const index = (table, key = "v") =>
    `CREATE INDEX ${table}_v ON ${table} USING hnsw (${key} vector_l2_ops);`;
  const { reader } =
    await site(`${vectorTable("hidden", 20)} ${index("hidden")} ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
    CREATE FUNCTION same(v vector) RETURNS vector IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';
    CREATE ROLE stranger; ALTER FUNCTION same OWNER TO stranger;
    ${vectorTable("theirs", 20)} ${index("theirs", "(same(v)::vector(16))")}
    ${vectorTable("wide", 1100)} ALTER TABLE wide SET (fillfactor = 10), ADD pad text DEFAULT repeat('x', 700 + (random() * 0)::int);
    CREATE INDEX wide_v ON wide USING ivfflat (v vector_l2_ops) WITH (lists = 1)`);
  const { rows, gapOf, verdict } = await scan(reader, { maxPages: 1000 });
  expect(Object.values(rows).filter(({ recallPercent }) => recallPercent !== null)).toEqual([]);
  expect(gapOf("hidden_v").reason).toContain("Row security");
  expect(gapOf("wide_v").reason).toContain("Raise the budget");
  expect((await scan(reader, { index: ["theirs_v"] })).gapOf("theirs_v").reason).toContain(
    "another role's function",
  );
  expect(verdict.status).not.toBe("ok");
});

test("of several indexes on one key, none is given another's recall", LONG, async () => {
  const hnsw = (name, table, options) =>
    `CREATE INDEX ${name} ON ${table} USING hnsw (v vector_l2_ops) WITH (${options});`;
  const [weak, strong] = ["m = 2, ef_construction = 4", "m = 16"];
  const { reader } = await site(`${vectorTable("a", 3000)} ${vectorTable("b", 3000)}
    ${hnsw("a_weak", "a", weak)} ${hnsw("a_strong", "a", strong)} ${hnsw("b_strong", "b", strong)} ${hnsw("b_weak", "b", weak)}
    ${vectorTable("c", 3000)} ${hnsw("c_strong", "c", strong)}
    CREATE INDEX c_weak ON c USING ivfflat (v vector_l2_ops) WITH (lists = 30); ANALYZE`);
  const { rows, gapOf } = await scan(reader);
  for (const { name, recallPercent } of Object.values(rows).filter(({ name }) => /^[abc]_/.test(name))) {
    if (recallPercent === null) expect(gapOf(name).reason).toMatch(/takes the index [abc]_/);
    else expect(recallPercent > 90, name).toBe(name.endsWith("strong"));
  }
  for (const name of ["a_weak", "a_strong", "c_weak", "c_strong"]) expect(gapOf(name), name).toBeNull();
});

test("a measurement alone shows centres that miss the rows, and the advice cures them", LONG, async () => {
  const { database, reader } = await site(`${vectorTable("t", 100)}
    CREATE INDEX t_v ON t USING ivfflat (v vector_l2_ops) WITH (lists = 50); ${addVectors("t", 8000, 16, 1)}
    ${vectorTable("moved", 600)} CREATE INDEX moved_v ON moved USING ivfflat (v vector_l2_ops) WITH (lists = 50);
    ${addVectors("moved", 8000, 16, 1)} ${vectorTable("updated", 5000)}
    CREATE INDEX updated_v ON updated USING ivfflat (v vector_l2_ops) WITH (lists = 50); ANALYZE`);
  await writeAndFlush(database, "UPDATE updated SET id = -id");
  const { low, rows } = await scan(reader);
  expect(
    ["t_v", "moved_v", "updated_v"].map((name) => [low[name].causeKind, rows[name].recall.olderRowCount]),
  ).toEqual([
    ["built-on-few-rows", 100],
    ["uneven-lists", 600],
    ["search-setting", 0],
  ]);
  // To probe every list would make each search an exact one.
  expect(Number(low.t_v.actions.at(-1).statement.match(/probes = (\d+)/)[1])).toBeLessThan(50);
  for (const finding of Object.values(low)) await follow(database, finding);
  expect((await scan(reader)).low).toEqual({});
});

test(
  "TOASTed vectors are read once, on a standby behind a pooler, and none is sent or logged",
  LONG,
  async () => {
    const { reader } =
      await site(`${vectorTable("t", 1200, 600)} UPDATE t SET v = array_fill(0.123456, ARRAY[600])::vector WHERE id < 300;
    CREATE INDEX t_v ON t USING ivfflat (v vector_l2_ops) WITH (lists = 4); ANALYZE`);
    const standby = await startStandby(fixture.server, {
      pgvector: true,
      settings: { log_statement: "all" },
    });
    onTestFinished(() => standby.stop());
    const pooler = await startPgBouncer({ ...reader, port: standby.connection.port });
    onTestFinished(() => pooler.stop());
    const { rows } = await scan(pooler.connection);
    expect(rows.t_v.recall.curve.at(-1)).toMatchObject({ recallPercent: expect.closeTo(100, -0.5) });
    const log = await readFile(standby.logFile, "utf8");
    expect(log).toContain("leafwatch query");
    expect(log + JSON.stringify(rows)).not.toContain("0.123456");
    // A fetch for each distance would make 240,000. Counting the rows of 20 lists makes up to 24,000, by the build's luck.
    const client = await standby.connect({ database: reader.database });
    const fetches = async () =>
      (
        await client.query(
          "SELECT sum(idx_scan)::int AS n FROM pg_stat_all_indexes WHERE relname = 'pg_toast_' || 't'::regclass::oid",
        )
      ).rows[0].n;
    await pooler.stop();
    await expect.poll(fetches, PATIENTLY).toBeGreaterThan(1200);
    expect(await fetches()).toBeLessThan(48_000);
  },
);
