import { beforeAll, expect, test } from "vitest";
import { maintain, useOperator } from "../../../test/operations.ts";

const fixture = useOperator({ pgvector: true });

const vector = "(SELECT array_agg(random()) FROM generate_series(n, n + 31))::vector(32)";

/** Both tables have about 40 MB, so that a fifth of their pages is sampled. A third of their rows are left. */
const TABLES = `CREATE EXTENSION vector; CREATE EXTENSION bloom; CREATE EXTENSION pg_trgm; SELECT setseed(0.1);
  CREATE TABLE t AS SELECT n, ARRAY[(random() * 20)::int, 100 + (random() * 2000)::int, 10000 + (random() * 1e6)::int] AS tags,
    substr(md5(n::text), 1, 12) AS word, point(random(), random()) AS place, int4range(n, n + (random() * 500)::int + 1) AS span,
    repeat('x', 120) AS filler FROM generate_series(1, 150000) AS n;
  CREATE TABLE v AS SELECT n, ${vector} AS embedding, repeat('x', 1700) AS filler FROM generate_series(1, 20000) AS n`;

const INDEXES = {
  gin_array: "t USING gin (tags)",
  gin_trigram: "t USING gin (word gin_trgm_ops)",
  gin_partial: "t USING gin (to_tsvector('simple', word)) WHERE n % 2 = 0",
  gist_point: "t USING gist (place)",
  gist_range: "t USING gist (span)",
  spgist_point: "t USING spgist (place)",
  spgist_text: "t USING spgist (word)",
  bloom_two: "t USING bloom (n, word)",
  hnsw_l2: "v USING hnsw (embedding vector_l2_ops) WITH (m = 8, ef_construction = 32)",
  ivfflat_l2: "v USING ivfflat (embedding vector_l2_ops) WITH (lists = 10)",
  ivfflat_many: "v USING ivfflat (embedding vector_cosine_ops)",
};

let database;
let site;
beforeAll(async () => {
  database = await fixture.server.createDatabase();
  await database.query(TABLES);
  for (const [name, on] of Object.entries(INDEXES)) await database.query(`CREATE INDEX ${name} ON ${on}`);
  await database.query("DELETE FROM t WHERE hashint4(n) % 3 <> 0; DELETE FROM v WHERE hashint4(n) % 3 <> 0");
  await database.query("VACUUM (ANALYZE, INDEX_CLEANUP off)");
}, 300_000);

test.for(Object.keys(INDEXES))("a trial build of %s predicts what a rebuild leaves", async (name) => {
  site ??= await maintain(fixture.leafwatch, database.connection);
  const tried = await site.run(name, { kind: "trial-build" });
  expect(tried).toMatchObject({ status: "succeeded" });
  const [{ trial }] = tried.preview.steps;
  const rebuilt = await site.run(name);
  const [{ before, after, durationMs, walBytes }] = rebuilt.preview.steps;
  const errorBytes = trial.rebuiltBytes - after.sizeBytes;
  const points = (bytes) => ((100 * bytes) / before.sizeBytes).toFixed(1);
  console.log(
    `${name}: off by ${points(errorBytes)} points, margin ${points(trial.rebuiltMarginBytes)}, bloat ${points(rebuilt.reclaimedBytes)};`,
    `${trial.expectedMs.toFixed()} ms expected, ${durationMs.toFixed()} taken; WAL ${(walBytes / after.sizeBytes).toFixed(2)} of the size`,
  );
  expect(trial.sampledPercent).toBeLessThan(25);
  expect(Math.abs(errorBytes)).toBeLessThan(0.1 * before.sizeBytes);
  // The sample is random and its margin is at 95%, so one of eleven often lies a little outside.
  expect(Math.abs(errorBytes)).toBeLessThanOrEqual(1.5 * trial.rebuiltMarginBytes);
});
