import { NEIGHBOUR_COUNT } from "../../catalog/model/recall.ts";
import { raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { Heap } from "../rows/model.ts";
import { inBlocks } from "../rows/reader.ts";
import type { VectorIndex } from "./describe.ts";

// A query vector is named by the place of its row, and fetched anew by each statement. So no vector is in a
// statement's text, its plan or its answer: only distances come back.

export interface Target {
  table: Heap;
  index: VectorIndex;
}

/** `xmin` tells the row from a later one in the same place. */
export interface QueryRow {
  tid: string;
  xmin: string;
}

/** JSON has no infinity, so that comes as text. */
export type Distance = number | string;

/** The table gets no alias, since an expression may name its whole row. No table is likely to have these names. */
const GIVEN = raw('"leafwatch given"');
const QUERY = raw('"leafwatch query"');

function from({ table }: Target): Sql {
  return sql`FROM ONLY ${raw(table.quotedName)}`;
}

/** With the operator's own types, no other operator of its name can be chosen. */
function key({ index }: Target): Sql {
  return sql`(${raw(index.key)})::${raw(index.type)}`;
}

/** Putting a value in an array fetches it from the TOAST table once, and not for every distance. */
function wholeKey(target: Target): Sql {
  return sql`(ARRAY[${key(target)}])[1]`;
}

function distance({ index }: Target, left: Sql, right: Sql): Sql {
  return sql`(${left} ${raw(index.operator)} ${right})`;
}

/** CASE keeps the planner from estimating the predicate, for which it might scan a B-tree. */
function isIndexed({ index: { predicate, isExpression, key } }: Target): Sql {
  const hasKey = isExpression ? sql`true` : sql`${raw(key)} IS NOT NULL`;
  return predicate === null ? hasKey : sql`CASE WHEN ${raw(predicate)} THEN ${hasKey} END`;
}

/** False for null, and for a zero vector under cosine distance, which pgvector does not index. */
function hasDistance(target: Target, vector: Sql): Sql {
  return sql`${distance(target, vector, vector)} <> 'NaN'`;
}

export interface Drawn {
  rows: QueryRow[];
  /** In the pages that were sampled. */
  rowCount: number;
  vectorBytes: number | null;
}

export function drawQuery(target: Target, percent: number, wanted: number): Sql {
  return sql`
    WITH drawn AS MATERIALIZED (
      SELECT ctid AS tid ${from(target)} TABLESAMPLE SYSTEM (${percent}) WHERE ${isIndexed(target)})
    SELECT coalesce(json_agg(json_build_object('tid', tid, 'xmin', born)), '[]') AS rows,
      max(pg_column_size(v)) AS "vectorBytes", (SELECT count(*) FROM drawn) AS "rowCount"
    FROM (SELECT tid, born, v FROM (SELECT tid FROM drawn ORDER BY random() OFFSET 0) AS ${GIVEN},
        LATERAL (SELECT xmin::text AS born, ${wholeKey(target)} AS v ${from(target)} WHERE ctid = ${GIVEN}.tid OFFSET 0) AS fetched
      WHERE ${hasDistance(target, sql`v`)} LIMIT ${wanted}) AS picked`;
}

/** A WITH query. A row that has been updated or deleted since it was drawn is left out. */
function queryVectors(target: Target, rows: QueryRow[]): Sql {
  return sql`${QUERY} AS MATERIALIZED (
    SELECT ${GIVEN}.tid, v FROM json_to_recordset(${JSON.stringify(rows)}) AS ${GIVEN} (tid tid, xmin xid),
      LATERAL (SELECT ${wholeKey(target)} AS v ${from(target)} WHERE ctid = ${GIVEN}.tid AND xmin = ${GIVEN}.xmin OFFSET 0) AS fetched)`;
}

/** A negative age has wrapped around. */
function isOlderThanIndex({ index: { builtXid, builtCommand } }: Target): Sql {
  return sql`CASE WHEN xmin = ${builtXid}::xid THEN cmin::text::int8 < ${builtCommand}::int8
    ELSE age(xmin) NOT BETWEEN 0 AND age(${builtXid}::xid) END`;
}

export interface ExactPiece {
  rowCount: number;
  olderRowCount: number;
  /** By the query's `tid`. */
  nearest: Record<string, Distance[]>;
}

/** Reads some of the table's pages once, for all the queries. */
export function exactQuery(target: Target, rows: QueryRow[], firstBlock: number, pages: number): Sql {
  return sql`
    WITH ${queryVectors(target, rows)}, piece AS MATERIALIZED (
      SELECT * FROM (SELECT ctid AS tid, ${wholeKey(target)} AS v, ${isOlderThanIndex(target)} AS is_older ${from(target)}
        WHERE ${inBlocks(sql`${firstBlock}`, pages)} AND ${isIndexed(target)} OFFSET 0) AS scanned
      WHERE ${hasDistance(target, sql`v`)})
    SELECT (SELECT count(*) FROM piece) AS "rowCount", (SELECT count(*) FROM piece WHERE is_older) AS "olderRowCount",
      coalesce(json_object_agg(tid, ARRAY(
      SELECT ${distance(target, sql`piece.v`, sql`${QUERY}.v`)} FROM piece WHERE piece.tid <> ${QUERY}.tid
      ORDER BY 1 LIMIT ${NEIGHBOUR_COUNT})), '{}') AS nearest
    FROM ${QUERY}`;
}

function throughIndex(target: Target, limit: number, columns: Sql): Sql {
  return sql`SELECT ${columns} ${from(target)} WHERE ${raw(target.index.predicate ?? "true")}
    ORDER BY ${distance(target, key(target), sql`${QUERY}.v`)} LIMIT ${limit}`;
}

export interface Searches {
  searches: { tid: string; distances: Distance[]; searchMs: number }[];
}

/** One index scan for each query. It asks for one more row, since it is likely to find the query's own. */
export function searchQuery(target: Target, rows: QueryRow[]): Sql {
  const columns = sql`ctid AS tid, ${distance(target, key(target), sql`${QUERY}.v`)} AS d`;
  return sql`
    WITH ${queryVectors(target, rows)}
    SELECT coalesce(json_agg(json_build_object('tid', tid, 'distances', distances,
      'searchMs', 1000 * extract(epoch FROM ended - began))), '[]') AS searches
    FROM (SELECT tid, clock_timestamp() AS began,
        ARRAY(SELECT d FROM (${throughIndex(target, NEIGHBOUR_COUNT + 1, columns)}) AS hits
          WHERE hits.tid <> ${QUERY}.tid LIMIT ${NEIGHBOUR_COUNT}) AS distances, clock_timestamp() AS ended
      FROM ${QUERY} OFFSET 0) AS timed`;
}

/** One index scan for each query. It gives the mean number of rows that they return, each up to `limit`. */
export function countQuery(target: Target, rows: QueryRow[], limit: number): Sql {
  return sql`WITH ${queryVectors(target, rows)}
    SELECT avg((SELECT count(*) FROM (${throughIndex(target, limit, sql`1`)}) AS hits)) AS "meanRows" FROM ${QUERY}`;
}
