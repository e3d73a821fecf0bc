import { expect, test } from "vitest";
import { clinic } from "../../../test/findings.ts";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { PAGE_IDS, PAGE_ROWS, readInPages } from "../../platform/store/bulk.ts";
import { sql } from "../../platform/store/prisma.ts";

const it = useLeafwatch();

test("a table keeps its identity through a rename, a rewrite and a swap, and its indexes point at it", async () => {
  const { run, examine, connection } = await clinic(it);
  async function after(...steps) {
    await run(...steps);
    await examine();
    const rows = await it.leafwatch.sql(
      `SELECT t.schema_name || '.' || t.name AS name, t.id, t.xmin::text, t.dropped_at IS NOT NULL AS "isDropped",
         (SELECT count(*)::int FROM indexes WHERE table_id = t.id AND dropped_at IS NULL) AS "indexCount"
       FROM tables t JOIN databases d ON d.id = t.database_id WHERE d.name = $1`,
      [connection.database],
    );
    return Object.fromEntries(rows.map(({ name, ...table }) => [name, table]));
  }

  const first = await after(`CREATE TABLE t (k int PRIMARY KEY, toasted text); CREATE TABLE bare (k int);
    CREATE TABLE p (k int PRIMARY KEY) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT;
    CREATE MATERIALIZED VIEW m AS SELECT 1; CREATE VIEW v AS SELECT 1`);
  expect(
    Object.entries(first)
      .map(([name, { indexCount }]) => `${name} ${indexCount}`)
      .sort(),
  ).toEqual(["public.bare 0", "public.m 0", "public.p 1", "public.p1 1", "public.t 2"]);
  // With the same xmin, no row was written.
  expect(await after("VACUUM FULL t", "TRUNCATE bare")).toEqual(first);

  const { id } = first["public.t"];
  const renamed = await after("CREATE SCHEMA s; ALTER TABLE t RENAME TO u; ALTER TABLE u SET SCHEMA s");
  expect(renamed["s.u"]).toMatchObject({ id, isDropped: false, indexCount: 2 });
  expect(renamed).not.toHaveProperty(["public.t"]);

  const swapped = await after("ALTER TABLE s.u RENAME TO old; CREATE TABLE s.u (k int); DROP TABLE bare");
  expect(swapped).toMatchObject({
    "s.u": { id, indexCount: 0 },
    "s.old": { indexCount: 2 },
    "public.bare": { isDropped: true },
  });
  expect(await after("CREATE TABLE bare (k int)")).toMatchObject({
    "public.bare": { id: first["public.bare"].id, isDropped: false },
  });
});

test.each([0, PAGE_ROWS, 2 * PAGE_ROWS + 1])(
  "each of %i rows is read once, even past a page that gives none",
  async (count) => {
    const rows = await readInPages(
      it.leafwatch.context.store.db,
      sql`generate_series(${2 * count}::int, 1, -1) AS id WHERE id % 2 = 0`,
      sql`SELECT id FROM unnest(${PAGE_IDS}) AS id WHERE id > ${2 * PAGE_ROWS} OR ${count === PAGE_ROWS}`,
    );
    const ids = Array.from({ length: count }, (_, n) => 2 * n + 2);
    expect(rows.map(({ id }) => id)).toEqual(count === PAGE_ROWS ? ids : ids.slice(PAGE_ROWS));
  },
);
