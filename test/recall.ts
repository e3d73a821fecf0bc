import type { Recall } from "../server/catalog/model/recall.ts";

const POINT = { setting: 40, recallPercent: 97, marginPoints: 1.5, searchMs: 0.4 };

/** For tests of what is done with a stored measurement. */
export const SOME_RECALL: Omit<Recall, "measuredAt"> = {
  ...{ ...POINT, curve: [POINT], settingName: "hnsw.ef_search" },
  ...{ databaseSetting: 40, isSetForDatabase: false, quotedDatabase: "shop" },
  ...{ queryCount: 200, rowCount: 5000, olderRowCount: 5000, tableBytes: 1_000_000, listSizeRatio: null },
  ...{ pagesVisited: 400, pagesRead: 0, scanMs: 300 },
};

/** A table of seeded random vectors, which have no clusters and so are hard to search. */
export function vectorTable(name: string, rows: number, dimensions = 16): string {
  return `CREATE TABLE ${name} (id int, v public.vector(${dimensions})); ${addVectors(name, rows, dimensions)}`;
}

export function addVectors(name: string, rows: number, dimensions = 16, offset = 0): string {
  return `INSERT INTO ${name} SELECT n, ARRAY(SELECT ${offset} + hashint4(n * ${dimensions} + d) / 2e9
    FROM generate_series(1, ${dimensions}) d)::real[] FROM generate_series(1, ${rows}) n;`;
}
