import type pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  editPages,
  relationFiles,
  shutDownAndDisableChecksums,
  specialAt,
  tupleAt,
} from "../../../test/extension/damage.ts";
import { runEach } from "../../../test/extension/scans.ts";
import {
  isBloated,
  missedPoints,
  type Predictions,
  predictByExtension,
  predictIndexes,
} from "../../../test/kind-predictions.ts";
import { startServer, type TestServer } from "../../../test/postgres.ts";
import { asReader, CREATE_READER } from "../../../test/row-sample.ts";

let server: TestServer;
let client: pg.Client;

beforeAll(async () => {
  server = await startServer({ pgvector: true, settings: { autovacuum: "off" } });
  client = await server.connect();
  await run(`CREATE EXTENSION vector; CREATE EXTENSION leafwatch; CREATE EXTENSION bloom; SELECT setseed(0.1);
    ${CREATE_READER}; CREATE ROLE monitor LOGIN PASSWORD 'r' IN ROLE pg_monitor; CREATE ROLE stranger`);
});
afterAll(() => server?.stop());

/** Each statement's counts are in before the next. */
const run = (script: string) =>
  runEach(client, `${script};`.replaceAll(";", "; SELECT pg_stat_force_next_flush();"));
const bySample = (pattern: string, earlier?: Predictions) =>
  predictIndexes(asReader(server.connection), pattern, earlier);
const byStatistics = (pattern: string, earlier?: Predictions) =>
  predictIndexes({ ...asReader(server.connection), user: "monitor" }, pattern, earlier);
const bloated = (predictions: Predictions) =>
  [...predictions].filter(([, { figures }]) => isBloated(figures)).map(([name]) => name);
const vector = (dimensions: number) =>
  `(SELECT array_agg(random()) FROM generate_series(1, ${dimensions}) WHERE g > 0)::vector(${dimensions})`;

test("a hash index has buckets for all of its table's rows, and overflow pages for repeated keys", async () => {
  await run(`CREATE TABLE hashed AS SELECT g, g % 3 AS few, g % 100 AS many, CASE WHEN g % 100 = 0 THEN g END AS rare
      FROM generate_series(1, 30000) g; ANALYZE hashed;
    CREATE INDEX hashed_g ON hashed USING hash (g) WITH (fillfactor = 14); CREATE INDEX hashed_few ON hashed USING hash (few);
    CREATE INDEX hashed_many ON hashed USING hash (many); CREATE INDEX hashed_rare ON hashed USING hash (rare) WHERE rare IS NOT NULL`);
  expect(bloated(await byStatistics("hashed_.*"))).toEqual([]);
  for (const change of ["SELECT", "DELETE FROM hashed WHERE g % 7 > 0; VACUUM hashed"]) {
    await run(change);
    for (const [index, { figures, method }] of await bySample("hashed_.*")) {
      expect([method, figures.source], index).toEqual(["arithmetic", "rows"]);
      expect((await missedPoints(client, index, figures))[0], index).toBeLessThanOrEqual(5);
    }
  }
  expect(bloated(await byStatistics("hashed_.*"))).toHaveLength(4);
});

test("HNSW and IVFFlat leave out nulls, dead tuples and identical vectors, with the extension and without", async () => {
  await run(`CREATE TABLE items AS SELECT g, CASE WHEN g % 3 > 0 THEN ${vector(100)} END::vector(100) AS e FROM generate_series(1, 600) g;
    INSERT INTO items SELECT * FROM items;
    CREATE INDEX items_shared ON items USING hnsw (e vector_l2_ops) WITH (m = 4, ef_construction = 16);
    CREATE INDEX items_unshared ON items USING hnsw ((e::halfvec(100)) halfvec_l2_ops) WITH (m = 4, ef_construction = 8);
    CREATE INDEX items_lists ON items USING ivfflat (e) WITH (lists = 2); ALTER INDEX items_lists SET (lists = 4);
    CREATE TABLE wide AS SELECT g, ${vector(1536)} AS e FROM generate_series(1, 40) g;
    CREATE INDEX items_toasted ON wide USING hnsw (e vector_l2_ops) WHERE e IS NOT NULL`);
  expect(bloated(await bySample("items_.*"))).toEqual([]);
  await run("DELETE FROM items WHERE g % 4 > 0; DELETE FROM wide WHERE g % 4 > 0; VACUUM wide");
  const predictions = await bySample("items_.*");
  expect(bloated(predictions)).toHaveLength(4);
  for (const [index, { figures }] of predictions)
    for (const points of await missedPoints(client, index, figures, await predictByExtension(client, index)))
      expect(points, index).toBeLessThanOrEqual(10);
  const { rows } = await client.query("SELECT counts FROM leafwatch_pages('items_toasted')");
  expect(rows[0].counts).toMatchObject({ elements: 10, deleted_elements: 30 });
  const toastScans = `SELECT pg_stat_get_numscans(indexrelid)::int AS scans FROM pg_index, pg_class t
    WHERE t.oid = 'wide'::regclass AND indrelid = t.reltoastrelid`;
  await run("SELECT");
  const before = await server.query(toastScans);
  await bySample("items_toasted");
  await expect.poll(() => server.query("SELECT FROM pg_stat_activity WHERE usename = 'reader'")).toEqual([]);
  expect(await server.query(toastScans)).toEqual(before);
});

test("other kinds are unknown at first, bloated once drained, and healthy after a rebuild", async () => {
  await run(`CREATE TABLE docs AS SELECT g, ARRAY[g, g % 50] AS tags, point(random(), random()) AS place FROM generate_series(1, 8000) g;
    CREATE INDEX docs_bloom ON docs USING bloom (g); CREATE INDEX docs_gin ON docs USING gin (tags);
    CREATE INDEX docs_gist ON docs USING gist (place) WHERE g % 2 = 0; CREATE INDEX docs_spgist ON docs USING spgist (place); ANALYZE docs`);
  const ways = [bySample, byStatistics];
  const again = (earlier: Predictions[]) => Promise.all(ways.map((way, at) => way("docs_.*", earlier[at])));
  const healthy = await again(await again([]));
  for (const { figures } of healthy.flatMap((found) => [...found.values()]))
    expect(figures).toMatchObject({ rebuiltBytes: null, leastRebuiltBytes: null });

  await run("DELETE FROM docs WHERE g % 5 > 0; VACUUM ANALYZE docs");
  expect(bloated(await bySample("docs_.*"))).toEqual([]);
  const drained = await again(healthy);
  for (const found of drained) {
    expect(bloated(found)).toHaveLength(4);
    for (const [index, { figures, method }] of found) {
      expect(method).toBe("best state");
      const marginPoints = (100 * figures.rebuiltMarginBytes) / figures.sizeBytes;
      expect((await missedPoints(client, index, figures))[0], index).toBeLessThanOrEqual(marginPoints + 5);
    }
  }

  await run("REINDEX TABLE docs");
  for (const { figures, bestState } of (await again(drained)).flatMap((found) => [...found.values()])) {
    expect(figures.rebuiltBytes).toBe(figures.sizeBytes);
    expect(bestState).toMatchObject({ isFresh: true, sizeBytes: figures.sizeBytes });
  }
});

test.each([
  [
    "an empty first state",
    "SELECT g, ARRAY[g] FROM generate_series(1, 0) g",
    "INSERT INTO % SELECT g, ARRAY[g] FROM generate_series(1, 5000) g",
  ],
  [
    "keys that outlast half of their rows",
    "SELECT g, ARRAY[g / 8] FROM generate_series(1, 16000) g",
    "DELETE FROM % WHERE g & 1 = 0",
  ],
  [
    "empty values that are filled in",
    "SELECT g, CASE WHEN g < 900 THEN ARRAY[g] END FROM generate_series(1, 6000) g",
    "UPDATE % SET tags = ARRAY[g, -g] WHERE tags IS NULL",
  ],
  [
    "the loss of rows that had no keys",
    "SELECT g, CASE WHEN g < 1200 THEN ARRAY[g, -g, 9999 + g] END FROM generate_series(1, 6000) g",
    "DELETE FROM % WHERE tags IS NULL",
  ],
  [
    "rows that nothing has counted",
    "SELECT g, ARRAY[g] FROM generate_series(1, 2000) g",
    "INSERT INTO % SELECT g, ARRAY[g] FROM generate_series(2001, 7000) g",
  ],
])("a GIN index is not called bloated for %s", async (name, rows, change) => {
  await run(`DROP TABLE IF EXISTS tagged; CREATE TABLE tagged (g, tags) AS ${rows};
    CREATE INDEX tagged_tags ON tagged USING gin (tags) WITH (fastupdate = off)`);
  const [sampled, counted] = [await bySample("tagged_tags"), await byStatistics("tagged_tags")];
  await run(change.replace("%", "tagged"));
  expect(bloated(await bySample("tagged_tags", sampled))).toEqual([]);
  // Statistics do not show this role how wide the values are.
  if (!change.includes("NULL")) expect(bloated(await byStatistics("tagged_tags", counted)), name).toEqual([]);
});

test("a trial build no longer counts as a measurement once values are filled in", async () => {
  await run(`CREATE TABLE filled AS SELECT g, CASE WHEN g < 900 THEN ARRAY[g] END AS tags FROM generate_series(1, 4000) g;
    CREATE INDEX filled_tags ON filled USING gin (tags) WITH (fastupdate = off); ANALYZE filled`);
  const [sampled, counted] = [await bySample("filled_tags"), await byStatistics("filled_tags")];
  for (const { bestState } of [...sampled.values(), ...counted.values()]) {
    const { fileNode, sizeBytes, valueBytes } = bestState;
    const built = { fileNode, sizeBytes, marginBytes: 0, rows: 4000, atMs: Date.now() };
    bestState.trial = { ...built, fileBytes: sizeBytes, valueBytes };
  }
  const sourceOf = async () => (await byStatistics("filled_tags", counted)).get("filled_tags").figures.source;
  expect(await sourceOf()).toBe("rows");
  await run("UPDATE filled SET tags = ARRAY[g] WHERE tags IS NULL; VACUUM ANALYZE filled");
  expect(await sourceOf()).toBe("estimate");
  expect(bloated(await bySample("filled_tags", sampled))).toEqual([]);
});

test("another role's function is not run", async () => {
  await run("CREATE TABLE guarded AS SELECT g FROM generate_series(1, 4000) g; ANALYZE guarded");
  await client.query(`CREATE FUNCTION theirs(g int) RETURNS int IMMUTABLE LANGUAGE plpgsql
      AS 'BEGIN IF current_user = ''reader'' THEN PERFORM pg_sleep(60); END IF; RETURN g; END';
    ALTER FUNCTION theirs OWNER TO stranger; CREATE INDEX guarded_g ON guarded USING hash (theirs(g))`);
  const { figures } = (await bySample("guarded_g")).get("guarded_g");
  expect(figures).toMatchObject({ source: "estimate", rebuiltBytes: figures.sizeBytes });
  expect(figures.caveat).toContain("table statistics");
});

test("the extension refuses a layout of pgvector that it does not know, and tells that from damage", async () => {
  const edits: [string, (pages: Buffer[]) => unknown, string, RegExp][] = [
    ["magic", ([meta]) => meta.writeUInt32LE(7, 24), "0A000", /magic number is 0x00000007/],
    ["version", ([meta]) => meta.writeUInt32LE(2, 28), "0A000", /version is 2/],
    ["meta_id", ([meta]) => meta.writeUInt16LE(1, specialAt(meta) + 6), "0A000", /page id/],
    ["page_id", (pages) => pages.at(-1).writeUInt16LE(1, specialAt(pages.at(-1)) + 6), "XX002", /not a page/],
    [
      "item",
      (pages) => pages.at(-1).fill(9, tupleAt(pages.at(-1), 1), tupleAt(pages.at(-1), 1) + 8),
      "XX002",
      /An (item|entry)/,
    ],
  ];
  const cases = ["hnsw", "ivfflat"].flatMap((method) =>
    edits.map(([name, edit, code, detail]) => ({ method, index: `${method}_${name}`, edit, code, detail })),
  );
  await run(`CREATE TABLE few AS SELECT ${vector(3)} AS e FROM generate_series(1, 5) g`);
  for (const { method, index } of cases)
    await client.query(
      `CREATE INDEX ${index} ON few USING ${method} (e vector_l2_ops) ${method === "hnsw" ? "" : "WITH (lists = 1)"}`,
    );
  const files = await relationFiles(
    server,
    cases.map(({ index }) => index),
  );
  await client.end();
  await shutDownAndDisableChecksums(server);
  for (const [at, file] of files.entries()) await editPages(file, cases[at].edit);
  await server.restart();
  client = await server.connect();
  for (const { index, code, detail } of cases)
    await expect(predictByExtension(client, index), index).rejects.toMatchObject({
      code,
      detail: expect.stringMatching(detail),
    });
});
