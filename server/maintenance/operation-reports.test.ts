import { expect, onTestFinished, test } from "vitest";
import { writeAndFlush } from "../../test/leafwatch.ts";
import { bloatedDatabase, holding, indexesOf, maintain, useOperator } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { findingQuery } from "../findings/model.ts";
import { OLDEST_MAJOR } from "../platform/model/versions.ts";

const fixture = useOperator({ settings: { autovacuum: "off" } });
const SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";

test("a partitioned finding's rebuild takes the partitions that it names, and no other", async () => {
  const { api } = fixture.leafwatch;
  const database = await bloatedDatabase(
    fixture.server,
    "DROP TABLE t; CREATE TABLE p (part int, k int) PARTITION BY LIST (part)",
    ...[1, 2, 3].map((n) => `CREATE TABLE "P ${n}" PARTITION OF p FOR VALUES IN (${n})`),
    "CREATE INDEX p_k ON p (k); INSERT INTO p SELECT 1 + n % 3, n FROM generate_series(1, 60000) AS n",
    "DELETE FROM p WHERE part <> 2 AND k % 5 <> 0",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  await api.setServerThresholds(site.serverId, { bloatBytes: 500_000, tinyBytes: 0 });
  const [finding] = (await api.listFindings(findingQuery.parse({ serverId: site.serverId }))).items;
  const [{ partitions, statement }] = finding.actions;
  expect([finding.name, partitions]).toEqual(["p_k", ['public."P 1_k_idx"', 'public."P 3_k_idx"']]);

  const preview = await site.preview("p_k", { partitions: [...partitions, "public.gone"] });
  expect(preview.steps.map((step) => step.statement).join("\n")).toBe(statement);
  expect(preview.gainBytes).toBe(finding.bytesAtStake);
  expect(preview.checks.map(({ summary }) => summary).join()).toContain("no such partition: public.gone");
  expect((await site.preview("p_k", { partitions: ["public.gone"] })).canStart).toBe(false);

  const healthy = await indexesOf(database, '"P 2"');
  expect(await site.run("p_k", { partitions })).toMatchObject({
    status: "succeeded",
    partitions,
    reclaimedBytes: finding.bytesAtStake,
  });
  expect(await indexesOf(database, '"P 2"')).toEqual(healthy);
});

test("a finding on many partitions advises those alone, and their rebuild keeps a policy from no other", {
  tags: "long",
}, async () => {
  const { api } = fixture.leafwatch;
  const database = await bloatedDatabase(
    fixture.server,
    "DROP TABLE t; CREATE TABLE p (part int, k int) PARTITION BY LIST (part)",
    ...Array.from({ length: 52 }, (_, n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES IN (${n})`),
    "CREATE INDEX p_k ON p (k); INSERT INTO p SELECT 1 + n % 51, n FROM generate_series(1, 51 * 4000) AS n",
    "INSERT INTO p SELECT 0, generate_series(1, 60000); DELETE FROM p WHERE k % 5 <> 0",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  await api.setServerThresholds(site.serverId, { bloatBytes: 500_000, tinyBytes: 0 });
  const { items } = await api.listFindings(findingQuery.parse({ serverId: site.serverId }));
  const [{ partitions, statement }] = items.find(({ name }) => name === "p_k").actions;
  expect(partitions).toHaveLength(51);
  expect(statement.split("\n")).toEqual(partitions.map((name) => `REINDEX INDEX CONCURRENTLY ${name};`));

  await site.run("p_k", { partitions: partitions.slice(0, 1) });
  await site.configure({
    policy: { minGainBytes: 1, window: { from: "01:00", to: "02:00", timeZone: "UTC" } },
  });
  const { choices } = await api.getPolicyPlan(site.serverId);
  expect(choices[0]).toMatchObject({ name: "p0_k_idx", skipReason: null });
});

test("a VACUUM says when it removed little or nothing, and why", async () => {
  const database = await bloatedDatabase(fixture.server);
  const site = await maintain(fixture.leafwatch, database.connection);
  const vacuum = async () => (await site.run("t_k", { kind: "vacuum" })).reason;
  await writeAndFlush(database, "DELETE FROM t WHERE k <= 5000");
  const reader = await holding(database, SNAPSHOT);
  await writeAndFlush(database, "DELETE FROM t WHERE k > 10000");
  const cause = `The transaction of process ${reader.pid} `;
  expect(await vacuum()).toContain(`VACUUM had to leave 4,000 of about 5,000 dead tuples. ${cause}`);
  expect(await vacuum()).toContain(`VACUUM removed nothing. It had to leave 4,000 dead tuples. ${cause}`);
  await reader.end();
  expect(await vacuum()).toBeNull();
  expect(await vacuum()).toMatch(/^VACUUM removed nothing.*no dead tuples/);
});

test("it says so on the oldest major too, without the extension", { tags: ["long"] }, async () => {
  const server = await startServer({ major: OLDEST_MAJOR, settings: { autovacuum: "off" } });
  onTestFinished(server.stop);
  const database = await bloatedDatabase(server, "DROP EXTENSION leafwatch");
  const reader = await holding(database, SNAPSHOT);
  await database.query("DELETE FROM t");
  const site = await maintain(fixture.leafwatch, database.connection);
  const { reason } = await site.run("t_k", { kind: "vacuum" });
  expect(reason).toMatch(new RegExp(`^VACUUM removed nothing.*process ${reader.pid} `));
});
