import type pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startServer, type TestServer } from "../postgres.ts";
import { variants } from "../suite.ts";
import { isOutOfTolerance, measureMisses } from "./accuracy.ts";
import { scanBtree } from "./scans.ts";
import { drawShapes, eventStatements } from "./shapes.ts";

let server: TestServer;
let client: pg.Client;

beforeAll(async () => {
  server = await startServer({ settings: { autovacuum: "off" } });
  client = await server.connect();
  await client.query("CREATE EXTENSION leafwatch");
});
afterAll(() => server?.stop());

test("rebuilt_bytes is within 2 points of REINDEX on random shapes, and within 3 from a sample", async () => {
  const misses = await measureMisses(client, drawShapes(2, 7, 80_000));
  expect(misses.filter(isOutOfTolerance)).toEqual([]);
  expect(misses.filter((miss) => miss.isSampled).length).toBeGreaterThan(0);
});

test.each(
  variants(2, [
    ["lose most of their rows", "k / 75", "hashint4(k) % 10 <> 0"],
    ["lose a few rows, and pack differently", "k / 400", "hashint4(k) & 1023 < 300"],
    ["keep a wide key for a row or two", "rpad((k / 75)::text, 120)", "hashint4(k) % 50 <> 0"],
    ["keep exactly one row", "rpad((k / 40)::text, 60)", "k % 40 <> 0"],
    ["die whole", "rpad((k / 75)::text, 120)", "hashint4(k / 75) % 2 = 0"],
  ]),
)("so it is for posting lists that %s", async (_, key, condition) => {
  const statements = [
    "CREATE TABLE lists AS SELECT generate_series(1, 150000) AS k",
    `CREATE INDEX lists_key ON lists ((${key}))`,
    `DELETE FROM lists WHERE ${condition}`,
  ];
  const misses = await measureMisses(client, [{ table: "lists", statements, indexes: ["lists_key"] }]);
  expect(misses.filter(isOutOfTolerance)).toEqual([]);
});

test.each(eventStatements("judged", 3000))(
  "after %s, each row is judged as the server does",
  async (_, statements) => {
    await client.query(`
    DROP TABLE IF EXISTS judged;
    CREATE TABLE judged (id int, a_seed int, is_open boolean DEFAULT true, version int DEFAULT 0, touches int DEFAULT 0)
      WITH (fillfactor = 50);
    CREATE INDEX judged_id ON judged (id, version) WHERE is_open;
    INSERT INTO judged SELECT id, id / 7 FROM generate_series(1, 3000) id`);
    for (const statement of statements) await client.query(statement);

    // The count sets hint bits and prunes, so the second scan meets other pages than the first.
    const before = await scanBtree(client, "judged_id");
    const [{ live }] = (await client.query("SELECT count(touches)::int AS live FROM judged WHERE is_open"))
      .rows;
    const after = await scanBtree(client, "judged_id");
    expect([before, after].map((row) => row.entries - row.dead_entries)).toEqual([live, live]);
  },
);
