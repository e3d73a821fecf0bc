import * as Prisma from "./prisma.ts";
import type { Queries } from "./store.ts";

// A database can have a hundred thousand indexes. Their rows travel as JSON, since Prisma's own mapping would take
// most of a run's time, and a page at a time, since the text is copied several times on its way.

export const PAGE_ROWS = 1000;

/** Prisma keeps the parameters of its last hundred statements, so wide rows need smaller pages. */
export function* inPages<Item>(items: readonly Item[], size = PAGE_ROWS): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** The ids of the page that `readPages` is at, for `= ANY (…)`. */
export const PAGE_IDS = Prisma.raw("page.ids");

/**
 * `from` is a table and a WHERE clause, which choose the ids. `select` gives the rows of `PAGE_IDS`. The pages
 * come in the order of the ids, and each is read with a snapshot of its own.
 */
export async function* readPages<Row>(
  db: Queries,
  from: Prisma.Sql,
  select: Prisma.Sql,
): AsyncGenerator<Row[]> {
  let afterId: number | null = 0;
  while (afterId !== null) {
    const [page]: [{ lastId: number | null; json: string | null }] = await db.$queryRaw`
      SELECT ids[${PAGE_ROWS}::int] AS "lastId", (SELECT json_agg(found)::text FROM (${select}) AS found) AS json
      FROM (SELECT ARRAY(SELECT id FROM ${from} AND id > ${afterId} ORDER BY id LIMIT ${PAGE_ROWS}) AS ids OFFSET 0) AS page`;
    yield JSON.parse(page.json ?? "[]");
    afterId = page.lastId;
  }
}

export async function readInPages<Row>(db: Queries, from: Prisma.Sql, select: Prisma.Sql): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const page of readPages<Row>(db, from, select)) rows.push(...page);
  return rows;
}
