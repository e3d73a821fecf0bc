import { expect, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { clinic, table } from "../../test/findings.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl } from "../../test/postgres.ts";

// The bloat of other kinds of index than B-tree, from a snapshot to the finding and its cure.

const it = useLeafwatch({ pgvector: true });
const thresholds = { bloatBytes: 60_000, tinyBytes: 60_000, persistHours: 0 };
const KINDS = `CREATE EXTENSION vector; CREATE EXTENSION bloom; SELECT setseed(0.3);
  ${table("t", 9000, "g AS k, ARRAY[g, g % 50] AS tags, point(random(), random()) AS at")}
  ${table("v", 1200, "g AS k, (SELECT array_agg(random()) FROM generate_series(1, 32) WHERE g > 0)::vector(32) AS e")}
  ANALYZE t, v; CREATE INDEX bloom ON t USING bloom (k); CREATE INDEX gin ON t USING gin (tags);
  CREATE INDEX gist ON t USING gist (at); CREATE INDEX hash ON t USING hash (k); CREATE INDEX spgist ON t USING spgist (at);
  CREATE INDEX hnsw ON v USING hnsw (e vector_l2_ops) WITH (m = 4, ef_construction = 16);
  CREATE INDEX ivfflat ON v USING ivfflat (e) WITH (lists = 2)`;
const NAMES = ["bloom", "gin", "gist", "hash", "hnsw", "ivfflat", "spgist"];
const DRAIN = "DELETE FROM t WHERE k % 8 > 0; DELETE FROM v WHERE k % 8 > 0";

async function healthyKinds(extension) {
  const site = await clinic(it, { extension, thresholds });
  const bloated = async () =>
    Object.values(await site.examine())
      .filter(({ kind }) => kind === "bloat")
      .sort((a, b) => a.name.localeCompare(b.name));
  const status = async () => (await it.leafwatch.api.getServer(site.id)).verdict.status;
  await site.run(KINDS, "VACUUM ANALYZE");
  return { ...site, bloated, status };
}

test("with the extension, each drained kind raises bloat with its cause, and a rebuild closes it", async () => {
  const { id, connection, run, bloated, found, follow, database } = await healthyKinds("leafwatch");
  expect(await found()).toEqual([]);
  await run(DRAIN);
  const dead = (await bloated()).filter(({ name }) => name === "gin" || name === "gist");
  expect(dead.map(({ causeKind }) => causeKind)).toEqual(["dead-rows", "dead-rows"]);
  expect(await found()).toEqual(expect.arrayContaining(["gin dead-entries", "gist dead-entries"]));

  await run("VACUUM ANALYZE");
  const findings = await bloated();
  expect(findings.map(({ name, causeKind, isSuspected }) => [name, causeKind, isSuspected])).toEqual(
    NAMES.map((name) => [name, "deletes", name === "bloom"]),
  );
  expect(findings[1].cause).toContain("never removes a key");
  const { stdout } = await runCommand(["scan", connectionUrl(connection), "--format", "json"]);
  const scanned = JSON.parse(stdout).indexes.filter(({ name }) => NAMES.includes(name) && name !== "bloom");
  const small = ["--threshold", "tinyBytes=60000", "--threshold", "bloatBytes=60000"];
  const plan = await runCommand(["plan", connectionUrl(connection), "--format", "sql", ...small]);
  for (const { name } of scanned) expect(plan.stdout).toContain(`REINDEX INDEX CONCURRENTLY public.${name};`);
  expect((await it.leafwatch.api.getServer(id)).reclaimableBytes).toBe(
    findings.reduce((sum, { bytesAtStake }) => sum + bytesAtStake, 0),
  );

  await follow(...findings);
  expect(scanned).toHaveLength(6);
  for (const { name, sizeBytes, rebuiltBytes } of scanned) {
    const [{ bytes }] = await database.query(`SELECT pg_relation_size('${name}')::int AS bytes`);
    expect(Math.abs(rebuiltBytes - bytes) / sizeBytes, name).toBeLessThan(0.1);
  }
  expect(await bloated()).toEqual([]);
});

async function drainAfterHealthy(extension, { mayRead }) {
  const { id, connection, run, bloated, follow, status } = await healthyKinds(extension);
  if (mayRead) await run(`GRANT pg_read_all_data TO ${connection.user}`);
  expect([await bloated(), await status()]).toEqual([[], "ok"]);
  expect((await it.leafwatch.index(id, "gist")).checks.notChecked).toContainEqual({
    kinds: ["bloat"],
    reason: expect.stringContaining("no earlier state"),
    isBlindSpot: false,
  });

  await run(DRAIN, "VACUUM ANALYZE");
  const findings = await bloated();
  expect(findings.map(({ name }) => name)).toEqual(NAMES);
  expect(findings[1].cautions.join()).toContain("fewest bytes per live row");
  expect(findings[3].cautions.join()).toContain("arithmetic");
  // Neither a policy nor a plan counts on an estimate, which is all that the best-known state gives.
  for (const name of ["bloom", "gin", "gist", "spgist"])
    expect((await it.leafwatch.index(id, name)).latest.source, name).toBe("estimate");
  await follow(...findings);
  expect(await bloated()).toEqual([]);
}

test("by statistics alone, each kind raises bloat once it has been seen healthy", () =>
  drainAfterHealthy(null, { mayRead: false }));

test("so it does with a row sample and pgstattuple", { tags: ["long"] }, () =>
  drainAfterHealthy("pgstattuple", { mayRead: true }),
);

test("so it does with version 1.0 of the extension", { tags: ["long"] }, () =>
  drainAfterHealthy("leafwatch VERSION '1.0'", { mayRead: false }),
);

test("what the extension measured still serves once it is dropped", { tags: ["long"] }, async () => {
  const { run, bloated } = await healthyKinds("leafwatch");
  await bloated();
  await run("DROP EXTENSION leafwatch", DRAIN, "VACUUM ANALYZE");
  expect((await bloated()).map(({ name }) => name)).toEqual(NAMES);
});

test("an index that the extension refuses is predicted from its rows", async () => {
  const { id, run, examine } = await clinic(it, { thresholds });
  await run(
    `CREATE EXTENSION bloom; CREATE ACCESS METHOD hnsw TYPE INDEX HANDLER blhandler;
    CREATE OPERATOR CLASS other_ops DEFAULT FOR TYPE int USING hnsw AS OPERATOR 1 =, FUNCTION 1 hashint4(int);
    ${table("t", 20000)} CREATE INDEX namesake ON t USING hnsw (k)`,
    "VACUUM ANALYZE",
  );
  await examine();
  await run("DELETE FROM t WHERE k % 8 > 0", "VACUUM ANALYZE");
  expect((await examine())["namesake bloat"].cautions.join()).toContain("does not know the page layout");
  expect((await it.leafwatch.index(id, "namesake")).skipReason).toBeNull();
});

test("a partitioned index adds up its partitions, and gets their finding if each is small", async () => {
  const { id, run, examine } = await clinic(it, { thresholds: { ...thresholds, bloatBytes: 300_000 } });
  await run(
    `CREATE TABLE p (k int, tags int[]) PARTITION BY HASH (k);
    ${[0, 1, 2].map((n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER ${n});`).join("")}
    INSERT INTO p SELECT g, ARRAY[g] FROM generate_series(1, 12000) g; CREATE INDEX p_tags ON p USING gin (tags)`,
    "DELETE FROM p WHERE k % 10 > 0",
    "VACUUM ANALYZE",
  );
  expect((await examine())["p_tags bloat"].summary).toContain("3 small partitions");
  const { latest } = await it.leafwatch.index(id, "p_tags");
  expect(latest.rebuiltBytes / latest.sizeBytes).toBeLessThan(0.25);
});
