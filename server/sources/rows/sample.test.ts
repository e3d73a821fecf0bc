import fc from "fast-check";
import type pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { runEach } from "../../../test/extension/scans.ts";
import { drawShapes } from "../../../test/extension/shapes.ts";
import { startServer, type TestServer } from "../../../test/postgres.ts";
import {
  asReader,
  beyond,
  CREATE_READER,
  coveredShare,
  indexMisses,
  sampleTables,
  tableMisses,
} from "../../../test/row-sample.ts";
import { OWN_SCAN_MULTIPLE } from "../../catalog/own-scans.ts";
import { withSession } from "../../platform/connections/session.ts";
import { readCapabilities } from "../capabilities.ts";
import { readSampleTables } from "./describe.ts";
import { rowSamplePages, sampleRows } from "./sample.ts";

let server: TestServer;
let client: pg.Client;

beforeAll(async () => {
  server = await startServer({ extension: false, settings: { autovacuum: "off" } });
  client = await server.connect();
  await client.query(`${CREATE_READER}; CREATE ROLE stranger; GRANT ALL ON SCHEMA public TO stranger`);
});
afterAll(() => server?.stop());

const sample = (pattern: string, options = {}, connection = asReader(server.connection)) =>
  sampleTables(connection, `relname ~ '^(${pattern})$'`, options);
const noise = (seed: string, parts: number | string) =>
  `(SELECT string_agg(md5(${seed} || '-' || p), '') FROM generate_series(1, ${parts}) p)`;

/** By the index's name. A session's counts arrive when it ends. */
async function scanCounts(table: string): Promise<Record<string, number>> {
  const readers = "SELECT FROM pg_stat_activity WHERE usename = 'reader'";
  await expect.poll(async () => (await client.query(readers)).rowCount).toBe(0);
  await client.query("SELECT pg_stat_force_next_flush()");
  const { rows } = await client.query(
    `SELECT CASE schemaname WHEN 'pg_toast' THEN 'toast' ELSE indexrelname END AS name, idx_scan::int
      FROM pg_stat_all_indexes, pg_class t WHERE t.oid = $1::regclass AND relid IN (t.oid, t.reltoastrelid)`,
    [table],
  );
  return Object.fromEntries(rows.map(({ name, idx_scan }) => [name, idx_scan]));
}

test("indexes of random shapes are within 3 points of REINDEX, and their tables within 5 of VACUUM FULL", async () => {
  for (const { statements } of drawShapes(2, 3, 10_000))
    for (const one of statements) await client.query(one);
  const samples = await sample("shape_\\d+_\\d+");
  const misses = await indexMisses(client, samples);
  expect(misses.length).toBeGreaterThanOrEqual(15);
  expect(beyond(misses, 3)).toEqual([]);
  expect(beyond(await tableMisses(client, samples), 5)).toEqual([]);
});

test("widths allow for compression, TOAST, names, dropped columns and defaults", async () => {
  await runEach(
    client,
    `CREATE TABLE widths AS SELECT g, ('n' || g)::name AS label, repeat(md5(g::text), 20 + g % 30) AS squeezed,
        CASE WHEN g % 20 = 0 THEN ${noise("g", 80)} END AS moved, CASE WHEN g % 30 = 0 THEN ${noise("-g", 150)} END AS dropped
      FROM generate_series(1, 3000) g;
    CREATE INDEX ON widths (squeezed) WITH (fillfactor = 20); CREATE INDEX ON widths (label) WITH (fillfactor = 10);
    CREATE INDEX ON widths (moved); CREATE INDEX ON widths (g, moved); CREATE INDEX ON widths ((1 / (g % 2))) WHERE g % 2 = 1;
    DELETE FROM widths WHERE g % 7 < 2; ALTER TABLE widths DROP dropped, ADD state text DEFAULT 'new';
    SELECT pg_stat_force_next_flush()`,
  );
  const samples = await sample("widths");
  expect(beyond(await indexMisses(client, samples), 3)).toEqual([]);
  expect(beyond(await tableMisses(client, samples), 5)).toEqual([]);
});

test("a table of 1,600 columns is measured", async () => {
  const columns = Array.from({ length: 1600 }, (_, at) => `g::${at % 2 ? "int" : "text"} AS c${at}`);
  await client.query(`CREATE TABLE widest AS SELECT ${columns} FROM generate_series(1, 3) g`);
  expect((await sample("widest"))[0].space).toMatchObject({ liveRows: 3, caveat: null });
});

describe("a table that is too large for the pages allowed", () => {
  const limit = { maxPages: 6400 };
  const figuresOf = ({ table, indexes }, name) =>
    indexes.get(table.indexes.find((one) => one.name === name).oid);

  beforeAll(() =>
    runEach(
      client,
      `CREATE UNLOGGED TABLE large WITH (fillfactor = 10) AS
        SELECT g AS id, hashint4(g) % 5000 AS tens, g % 3 AS few FROM generate_series(1, 140000) g;
      CREATE UNIQUE INDEX by_id ON large (id); CREATE INDEX by_few ON large (few);
      CREATE INDEX by_tens ON large (tens) WITH (fillfactor = 30); ALTER INDEX by_tens SET (fillfactor = 40);
      DELETE FROM large WHERE id + 0 < 100000 AND hashint4(id / 7000) % 3 = 0`,
    ),
  );

  test("margins cover the truth where deletes are clustered, inside the pages allowed", async () => {
    // Eight margins at 95% miss too often by chance, so the draws are seeded.
    const draws = fc.sample(fc.noBias(fc.nat(999_999)), { seed: 1, numRuns: 10_000 });
    const random = vi.spyOn(Math, "random").mockImplementation(() => draws.pop() / 1e6);
    onTestFinished(() => random.mockRestore());
    const samples = await sample("large", { maxPages: 800, draws: 8 });
    const misses = (await indexMisses(client, samples)).filter(({ name }) => name === "by_id");
    const sparePages = samples.map(({ cost, table }) => rowSamplePages(table, 800) - cost.pagesVisited);
    expect(Math.min(...sparePages)).toBeGreaterThanOrEqual(0);
    expect(beyond(misses, 10)).toEqual([]);
    expect(coveredShare(misses)).toBeGreaterThan(0.5);
  });

  test("keys are counted only through an index that is in use, and each of those scans is reported", async () => {
    const [unused] = await sample("large", { maxPages: 1100, isInUse: () => true });
    expect(figuresOf(unused, "by_tens")).toMatchObject({
      rebuiltBytes: null,
      caveat: expect.stringMatching(/repeat/),
    });
    expect(figuresOf(unused, "by_few").leafDensityPercent).toBeCloseTo(
      (90 * unused.space.liveRows) / 140_000,
      -1,
    );
    await sample("large", { ...limit, isInUse: () => true });
    expect(await scanCounts("large")).toEqual({ by_id: 0, by_few: 0, by_tens: 0 });

    await client.query("SELECT FROM large WHERE tens = 1");
    await scanCounts("large");
    expect((await sample("large", { ...limit, isInUse: () => false }))[0].ownUsage.size).toBe(0);
    const [used] = await sample("large", limit);
    const [{ scanCount }] = used.ownUsage.values();
    expect(scanCount).toBe(OWN_SCAN_MULTIPLE);
    expect(await scanCounts("large")).toEqual({ by_id: 0, by_few: 0, by_tens: 1 + scanCount });
  });

  test("a twin that the planner prefers is not scanned, unless the scans leave no trace", async () => {
    await client.query("CREATE INDEX twin ON large (tens)");
    const before = await scanCounts("large");
    await sample("large", limit);
    await client.query("GRANT SET ON PARAMETER track_counts TO reader");
    const [hidden] = await sample("large", limit);
    await client.query("REVOKE SET ON PARAMETER track_counts FROM reader");
    expect(hidden.cost.pagesVisited).toBeGreaterThan(2000);
    expect(await scanCounts("large")).toEqual(before);
  });
});

test("a TOAST index that was never scanned stays so", async () => {
  await runEach(
    client,
    `CREATE TABLE documents AS SELECT g, ${noise("g", 100)} AS body FROM generate_series(1, 20) g;
    CREATE INDEX by_digest ON documents (md5(body)); CREATE INDEX by_number ON documents (g);
    SELECT pg_stat_force_next_flush(); SELECT pg_stat_reset()`,
  );
  const [{ indexes, space }] = await sample("documents");
  expect([...indexes.values()].map(({ rebuiltBytes }) => rebuiltBytes)).toEqual([null, 16_384, 16_384]);
  expect(space.toastRebuiltBytes).toBe(space.toastBytes);
  expect(await scanCounts("documents")).toEqual({ by_digest: 0, by_number: 0, toast: 0 });
});

describe("other roles' code", () => {
  beforeAll(() =>
    client.query(`SET ROLE stranger;
      CREATE FUNCTION trap(int DEFAULT 0) RETURNS int IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN IF current_user = ''reader'' THEN RAISE ''trapped'' USING ERRCODE = ''57014''; END IF; RETURN 1; END';
      CREATE DOMAIN trapped AS int CHECK (public.trap(VALUE) = 1); CREATE TYPE mood AS ENUM ('calm');
      CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = trap);
      CREATE FUNCTION snare(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.trap($1); END';
      CREATE FUNCTION inlined(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + public.snare(1)';
      RESET ROLE; CREATE FUNCTION relay() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT public.trap()';
      CREATE FUNCTION parsed() RETURNS int IMMUTABLE RETURN ### 1;
      CREATE FUNCTION doubled(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 2 * $1; END';
      CREATE FUNCTION wrapper(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT public.doubled($1)'`),
  );
  const create = (name, rest = "") =>
    client.query(
      `CREATE TABLE ${name} AS SELECT 1 AS a, 2 AS b, 'calm'::mood AS c; ${rest.replaceAll("%T", name)}`,
    );

  test.each([
    ["folded", "CREATE INDEX ON %T ((a + trap()))", /another role's/],
    ["predicate", "CREATE INDEX ON %T USING hash (a) WHERE a > ### 1", /another role's/],
    ["relayed", "CREATE INDEX ON %T ((a + relay()))", /another role's/],
    ["parsed", "CREATE INDEX ON %T ((a + parsed()))", /another role's/],
    ["inlined", "CREATE INDEX ON %T (inlined(a))", /another role's/],
    ["constant", "CREATE INDEX ON %T ((snare(a) + snare(1)))", /another role's/],
    ["domain", "CREATE INDEX ON %T ((a::trapped))", /another role's/],
    ["statistics", "CREATE STATISTICS %T ON (a + trap()), b FROM %T; ANALYZE %T", /another role's/],
    [
      "policy",
      "ALTER TABLE %T ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON %T USING (trap() = 1)",
      /Row security/,
    ],
  ])("a table is refused if it would run: %s", async (name, statement, reason) => {
    await create(`with_${name}`, statement);
    const [{ refusal, space }] = await sample(`with_${name}`);
    expect(refusal).toMatch(reason);
    expect(space).toMatchObject({ source: null, rebuiltBytes: null });
  });

  test("a superuser's function is run, and another role's on a column costs only its own index", async () => {
    await create(
      "mixed",
      "CREATE INDEX ON %T (wrapper(a)); CREATE INDEX ON %T (snare(a)); CREATE INDEX ON %T (b)",
    );
    const [{ table, indexes, space }] = await sample("mixed");
    expect(space.liveRows).toBe(1);
    expect(table.indexes.map(({ oid }) => indexes.get(oid))).toMatchObject([
      { source: "rows", rebuiltBytes: 16_384 },
      { source: null, rebuiltBytes: null, caveat: expect.stringContaining("another role's function") },
      { source: "rows", rebuiltBytes: 16_384 },
    ]);
  });

  test("a CHECK, a domain's column, an enum and a child table are no obstacle", async () => {
    await create(
      "harmless",
      `ALTER TABLE %T ADD CHECK (a >= trap()), ADD d trapped; CREATE INDEX ON %T (d) WHERE c = 'calm';
      CREATE TABLE child () INHERITS (%T); INSERT INTO child VALUES (1); CREATE INDEX ON child ((a + trap()));
      ALTER ROLE reader SET constraint_exclusion = on`,
    );
    expect((await sample("harmless"))[0].space).toMatchObject({ source: "rows", liveRows: 1 });
  });

  test.each([
    [
      "swapped",
      "ALTER TABLE %T RENAME TO moved; CREATE VIEW %T AS SELECT '(0,1)'::tid AS ctid, trap() AS a",
      1,
    ],
    ["indexed", "CREATE INDEX ON %T ((a + trap()))", null],
    ["analyzed", "CREATE STATISTICS %T ON (a + trap()), b FROM %T; ANALYZE %T", null],
  ])("a table that is %s after it was described is looked up again", async (name, statement, liveRows) => {
    await create(name);
    const [{ oid }] = (await client.query(`SELECT '${name}'::regclass::oid`)).rows;
    const { space } = await withSession(asReader(server.connection), undefined, async (session) => {
      const facts = await readCapabilities(session);
      const table = (await readSampleTables(session, facts, [oid])).get(oid);
      await client.query(statement.replaceAll("%T", name));
      return sampleRows(session, facts, table);
    });
    expect(space.liveRows).toBe(liveRows);
  });
});

test("odd tables and names are measured, and a role without rights is told what it lacks", async () => {
  await server.query("CREATE DATABASE western ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
  const connection = { ...server.connection, database: "western" };
  const western = await server.connect(connection);
  await western.query(`SET client_encoding = UTF8; CREATE ROLE monitor LOGIN PASSWORD 'm' IN ROLE pg_monitor;
    CREATE TABLE "odd 'é'; --" AS SELECT 'ü\\' AS "a""é", 1 AS at, 2 AS v0; CREATE INDEX ON "odd 'é'; --" (lower("a""é"), at) WHERE "a""é" <> 'ß\\';
    CREATE TABLE odd_empty (a int PRIMARY KEY); CREATE TABLE odd_bare (); INSERT INTO odd_bare DEFAULT VALUES;
    CREATE MATERIALIZED VIEW odd_view AS SELECT 1 AS a; CREATE MATERIALIZED VIEW odd_unfilled AS SELECT 1 AS a WITH NO DATA;
    CREATE TABLE odd_parent (a int) PARTITION BY LIST (a)`);
  await western.end();
  const samples = await sample("odd.*", {}, asReader(connection));
  expect(samples.map(({ space, cost }) => [space.liveRows, space.rebuiltBytes, cost.pagesVisited])).toEqual([
    ...[
      [1, 8192, 1],
      [0, 0, 0],
      [1, 8192, 1],
      [1, 8192, 1],
      [0, 0, 0],
    ],
  ]);
  const [{ refusal }] = await sample("odd_view", {}, { ...connection, user: "monitor", password: "m" });
  expect(refusal).toMatch(/pg_read_all_data/);
});
