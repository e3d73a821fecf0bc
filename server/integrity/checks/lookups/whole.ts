import type { Fault } from "../../../catalog/model/integrity.ts";
import { joined, raw, type Sql, sql } from "../../../platform/connections/sql.ts";
import type { SearchableIndex } from "./describe.ts";
import { faultsOf, NONE_SEEN, type Seen, seen } from "./faults.ts";
import {
  belongs,
  columnsOf,
  ENTRY,
  entries,
  hasExpression,
  keyColumns,
  keyOrder,
  mustBeUnique,
  stepOver,
  type Uniqueness,
} from "./walk.ts";

// Compares every entry with the table, under one snapshot. Both sides are summed for each part of the table, which
// takes no sort and little memory. Only where the sums differ are they read again, to find the rows.

const MOST_PARTS = 1000;
/** The rows of this many pages can be paired in memory. */
const MOST_LOCATED_PAGES = 2000;

export interface WholePass {
  rowCount: number;
  /** What an index-only scan gave. Null for an index with an expression. */
  ownKeys: { count: number; descents: number; digest: string } | null;
  /** Null if the rows were not fetched. */
  compared: {
    entryCount: number;
    digest: string;
    /** How many parts differ for each one that `missing` and `surplus` cover. */
    scale: number;
    missing: Seen;
    surplus: Seen;
    descents: Seen;
    duplicates: Seen;
  } | null;
}

/** Sums to the same if the same values come in the same order. Equal `char` keys may differ in their blanks. */
function digestOf(index: SearchableIndex): Sql {
  if (hasExpression(index)) return sql`0`;
  const values = index.fields.map(
    (_, at) => sql`entry.k${at}${raw(index.keys[at]?.type === "bpchar" ? "::text" : "")}`,
  );
  return sql`hashtextextended(ROW(${joined(values)})::text COLLATE "C", row_number() OVER ())`;
}

/**
 * An entry that points at an empty slot shows only in an index-only scan, and any other scan marks it dead. So a first
 * look stops as soon as there are more entries than rows, and leaves them for the second to see.
 */
export function wholeQuery(index: SearchableIndex, unique: Uniqueness, isFirstLook: boolean): Sql {
  const partPages = Math.ceil((index.heap.pages + 1) / MOST_PARTS);
  const starts = sql`ARRAY(SELECT format('(%s,0)', block)::tid FROM generate_series(0, ${index.heap.pages}, ${partPages}) AS block)`;
  const part = sql`width_bucket(tid, ${starts})`;
  const tableRows = (columns: Sql): Sql => sql`(SELECT ${columns} FROM ONLY ${raw(index.heap.quotedName)}
    WHERE ctid >= '(0,0)' AND ${belongs(index)} OFFSET 0)`;
  const addresses = sql`${tableRows(sql`ctid AS tid`)} AS entry`;
  const stepped = (source: Sql, window: Sql, digest: Sql): Sql => sql`(SELECT tid, ${digest} AS digest,
      ${stepOver(index, window)} AS step,
      ${mustBeUnique(index, columnsOf(ENTRY), unique)} AS is_unique FROM ${source} AS entry OFFSET 0) AS stepped`;
  const walked = (isIndexOnly: boolean): Sql =>
    stepped(entries(index, { isIndexOnly }), sql`()`, digestOf(index));
  const ownKeys = hasExpression(index)
    ? sql`SELECT NULL::int8 AS count WHERE false`
    : sql`SELECT count(*), count(*) FILTER (WHERE step < 0) AS descents, coalesce(sum(digest), 0)::text AS digest FROM ${walked(true)}`;
  const sortedRows = stepped(
    tableRows(sql`ctid AS tid, ${keyColumns(index)}`),
    sql`(ORDER BY ${keyOrder(index)})`,
    sql`0`,
  );
  // A duplicate that has no entry, or one out of place, is found only by sorting the table.
  const duplicates = unique.isUnique
    ? sql`CASE WHEN EXISTS (SELECT FROM differing) OR sum(descents + repeats) > 0
        THEN ${seen(sql`${sortedRows} WHERE step = 0 AND is_unique`)} END`
    : sql`NULL`;
  return sql`
    WITH own_keys AS MATERIALIZED (${ownKeys}),
    in_table AS MATERIALIZED (SELECT ${part} AS part, count(*), sum(hashtidextended(tid, 0)) AS hash FROM ${addresses} GROUP BY 1),
    in_index AS MATERIALIZED (
      SELECT ${part} AS part, count(*), sum(hashtidextended(tid, 0)) AS hash, sum(digest) AS digest,
        count(*) FILTER (WHERE step < 0) AS descents, min(tid) FILTER (WHERE step < 0) AS tid,
        count(*) FILTER (WHERE step = 0 AND is_unique) AS repeats
      FROM ${walked(false)} GROUP BY 1),
    differing AS MATERIALIZED (
      SELECT part FROM in_table t FULL JOIN in_index i USING (part) WHERE (t.count, t.hash) IS DISTINCT FROM (i.count, i.hash)),
    chosen AS MATERIALIZED (
      SELECT part FROM differing ORDER BY hashint4(part) LIMIT ${Math.ceil(MOST_LOCATED_PAGES / partPages)}),
    located AS MATERIALIZED (
      SELECT tid, sum(side) AS surplus
      FROM (SELECT tid, 1 AS side FROM ${entries(index)} AS entry UNION ALL SELECT tid, -1 FROM ${addresses} OFFSET 0) AS sides
      WHERE EXISTS (SELECT FROM chosen) AND ${part} IN (SELECT part FROM chosen) GROUP BY tid HAVING sum(side) <> 0)
    SELECT "rowCount", "ownKeys", CASE WHEN ${isFirstLook} AND ("ownKeys" ->> 'count')::int8 > "rowCount" THEN NULL ELSE (
      SELECT json_build_object('entryCount', coalesce(sum(count), 0), 'digest', coalesce(sum(digest), 0)::text,
        'scale', (SELECT count(*) FROM differing)::float8 / (SELECT greatest(1, count(*)) FROM chosen),
        'missing', ${seen(sql`located WHERE surplus < 0`)}, 'surplus', ${seen(sql`located WHERE surplus > 0`, sql`sum(surplus)`)},
        'descents', ${seen(sql`in_index WHERE descents > 0`, sql`sum(descents)`)},
        'duplicates', coalesce(${duplicates}, ${JSON.stringify(NONE_SEEN)}::json))
      FROM in_index) END AS compared
    FROM (SELECT (SELECT to_json(own_keys) FROM own_keys) AS "ownKeys",
      (SELECT coalesce(sum(count), 0) FROM in_table) AS "rowCount" OFFSET 0) AS counted`;
}

export function wholeFaults({ rowCount, ownKeys, compared }: WholePass): Fault[] {
  const unplaced = (count: number): Seen => ({ count, tids: null });
  if (!compared) return faultsOf("wrong-row", unplaced((ownKeys?.count ?? 0) - rowCount), 1);
  const { entryCount, digest, scale, missing, surplus, descents, duplicates } = compared;
  const dangling = Math.max(0, (ownKeys?.count ?? 0) - entryCount);
  const wrong = faultsOf("wrong-row", { ...surplus, count: surplus.count + dangling }, scale);
  // Every row has one entry, but not each has its own.
  if (wrong.length === 0 && ownKeys && ownKeys.digest !== digest)
    wrong.push(...faultsOf("wrong-row", { ...descents, count: 1 }, null));
  // A wrong row looks out of order too, unless the entries' own keys can be read.
  const disorder = ownKeys?.descents ?? (wrong.length > 0 ? 0 : descents.count);
  return [
    ...wrong,
    ...faultsOf("missing-entry", missing, scale),
    // One step back can put any number of entries out of a search's reach.
    ...faultsOf("out-of-order", { ...descents, count: disorder }, null),
    ...faultsOf("duplicate-key", duplicates, 1),
  ];
}
