import { describe, expect, onTestFinished, test } from "vitest";
import { clinic } from "../../test/findings.ts";

import { maintain, useOperator } from "../../test/operations.ts";
import { startStandby } from "../../test/standby.ts";

const ZOO = "test/fixtures/brin-zoo.sql";
const CAUSES = {
  grown_k: "unsummarized",
  bloom_k: "unsummarized",
  stale_k: "stale-summaries",
  stale_multi_k: "stale-summaries",
  outliers_k: "outliers",
  shuffled_k: "out-of-order",
};

async function zoo(it, extension = "leafwatch") {
  const site = await clinic(it, { extension });
  await site.database.psql(ZOO);
  const overlaps = async () =>
    Object.fromEntries(
      Object.values(await site.examine()).flatMap((one) =>
        one.kind === "brin-overlap" ? [[one.name, one]] : [],
      ),
    );
  return { ...site, overlaps };
}

const causesOf = (findings) =>
  Object.fromEntries(Object.values(findings).map((one) => [one.name, one.causeKind]));
const SCANS = "SELECT sum(idx_scan)::int AS scans FROM pg_stat_user_indexes";

/** The share of its pages that real searches read, for values from all over the table. */
async function realReadPercent(database, table) {
  const client = await database.connect();
  await client.query("SET enable_seqscan = off; SET max_parallel_workers_per_gather = 0");
  const { rows } =
    await client.query(`SELECT quote_literal(k) AS k, pg_relation_size('${table}')::int / 8192 AS pages
    FROM ${table} WHERE k IS NOT NULL ORDER BY hashint4(g) LIMIT 60`);
  let share = 0;
  for (const { k, pages } of rows) {
    const explained = await client.query(
      `EXPLAIN (ANALYZE, TIMING off, FORMAT JSON) SELECT FROM ${table} WHERE k = ${k}`,
    );
    share += explained.rows[0]["QUERY PLAN"][0].Plan["Lossy Heap Blocks"] / pages / rows.length;
  }
  await client.end();
  return 100 * share;
}

function suite(major) {
  const it = useOperator({ major, settings: { autovacuum: "off" } });

  test("each cause is told apart, and its advice closes the finding", async () => {
    const { database, overlaps, psql } = await zoo(it);
    const findings = await overlaps();
    expect(causesOf(findings)).toEqual(CAUSES);
    expect(await database.query(SCANS)).toEqual([{ scans: 0 }]);
    expect(findings.stale_k.cautions).toContain("Of the index's columns, only k was judged.");
    expect(findings.shuffled_k.actions.map(({ effect }) => effect)).toEqual(["other"]);

    for (const { actions } of Object.values(findings)) await psql(actions[0].statement);
    expect(await overlaps()).toEqual({});
    const closing = `SELECT detail FROM finding_events WHERE kind = 'closed' AND finding_id = ${findings.stale_k.id}`;
    expect(await it.leafwatch.sql(closing)).toEqual([{ detail: "The problem is no longer found." }]);

    await psql(findings.outliers_k.actions[0].undoStatement);
    const { outliers_k: again } = await overlaps();
    await psql(again.actions[1].statement);
    expect(await overlaps()).toEqual({});
    expect(await database.query("SELECT indexdef FROM pg_indexes WHERE tablename = 'outliers'")).toEqual([
      { indexdef: expect.stringMatching(/USING btree \(k\)$/) },
    ]);
  });

  test("a table is sorted only if nothing relies on its order, and a B-tree that it has is used", async () => {
    const { database, examine, psql } = await clinic(it, { extension: "leafwatch" });
    const rows = "SELECT g, hashint4(g) AS k, repeat('x', 60) AS pad FROM generate_series(1, 6000) g";
    const brin = (table, key) =>
      `CREATE INDEX ${table}_${key} ON ${table} USING brin (${key}) WITH (pages_per_range = 8);`;
    const tables = ["alone", "rival", "clustered", "served", "part"];
    await database.query(`${tables.map((name) => `CREATE TABLE ${name} WITH (fillfactor = 10) AS ${rows}; ${brin(name, "k")}`).join("")}
      ${brin("rival", "g")} CREATE INDEX by_g ON clustered (g); ALTER TABLE clustered CLUSTER ON by_g;
      CREATE INDEX by_k ON served (k DESC, g); CREATE INDEX part_by_k ON part (k);
      CREATE TABLE whole (LIKE part) PARTITION BY RANGE (g); ALTER TABLE whole ATTACH PARTITION part DEFAULT; ${brin("whole", "k")}`);
    const overlaps = async () => Object.values(await examine()).filter(({ kind }) => kind === "brin-overlap");
    const findings = await overlaps();
    const verbs = ({ statement }) => statement.match(/^\w+/gm).join(" ");
    expect(Object.fromEntries(findings.map(({ name, actions }) => [name, actions.map(verbs)]))).toEqual({
      alone_k: ["CREATE DROP", "CREATE CLUSTER DROP ANALYZE"],
      rival_k: ["CREATE DROP"],
      clustered_k: ["CREATE DROP"],
      served_k: ["DROP", "CLUSTER ANALYZE"],
      part_k: ["CLUSTER ANALYZE"],
    });
    for (const { actions } of findings) await psql(actions.at(-1).statement);
    expect(await overlaps()).toEqual([]);
  });

  test("without the extension a table out of order is found, and no index is scanned", async () => {
    const { database, connection, overlaps, psql } = await zoo(it, null);
    expect(await overlaps()).toEqual({});
    await database.query(`GRANT pg_read_all_data TO ${connection.user}`);
    await database.query("ANALYZE");
    const findings = await overlaps();
    expect(causesOf(findings)).toEqual({ outliers_k: "outliers", shuffled_k: "out-of-order" });
    expect(findings.shuffled_k.summary).toMatch(/reads about (9\d|100)% of the table/);
    expect(await database.query(SCANS)).toEqual([{ scans: 0 }]);
    for (const { actions } of Object.values(findings)) await psql(actions[0].statement);
    expect(await overlaps()).toEqual({});
  });

  test("the figures are those of real searches, also on a standby", { tags: ["long"] }, async () => {
    const { database, connection } = await zoo(it);
    const standby = await startStandby(it.server);
    onTestFinished(standby.stop);
    const client = await standby.connect({
      database: connection.database,
      user: connection.user,
      password: "pw",
    });
    for (const table of [
      "ordered",
      "few_values",
      "multi",
      "grown",
      "stale",
      "stale_multi",
      "outliers",
      "shuffled",
    ]) {
      const [found] = (await client.query(`SELECT * FROM leafwatch_brin('${table}_k', seed => 1)`)).rows;
      expect(Math.abs(found.read_percent - (await realReadPercent(database, table))), table).toBeLessThan(8);
      await database.query(`REINDEX INDEX ${table}_k`);
      expect(
        Math.abs(found.rebuilt_read_percent - (await realReadPercent(database, table))),
        table,
      ).toBeLessThan(3);
    }
    await client.end();
  });

  test("the operation summarizes a BRIN index, and refuses another kind", async () => {
    const database = await it.server.createDatabase();
    await database.query(`CREATE EXTENSION leafwatch; CREATE TABLE t (k int, pad text); CREATE INDEX t_k ON t (k);
      CREATE INDEX "it's" ON t USING brin (k) WITH (pages_per_range = 4);
      INSERT INTO t SELECT g, repeat('x', 500) FROM generate_series(1, 3000) g`);
    const site = await maintain(it.leafwatch, database.connection);
    const [step] = (await site.run("it's", { kind: "summarize" })).preview.steps;
    expect([step.before.unsummarizedBytes > 1_400_000, step.after.unsummarizedBytes]).toEqual([true, 0]);
    await expect(site.run("t_k", { kind: "summarize" })).resolves.toMatchObject({
      status: "refused",
      reason: expect.stringContaining("not a BRIN index"),
    });
  });
}

describe("on PostgreSQL 18", () => suite(18));
describe("on PostgreSQL 14", { tags: ["long"] }, () => suite(14));
