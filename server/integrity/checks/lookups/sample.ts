import type { Examined, Fault } from "../../../catalog/model/integrity.ts";
import { raw, type Sql, sql } from "../../../platform/connections/sql.ts";
import { type Draw, UNSEEN_EVENTS } from "../../../sources/rows/draw.ts";
import { drawnBlocks, inBlocks } from "../../../sources/rows/reader.ts";
import type { SearchableIndex } from "./describe.ts";
import { faultsOf, type Seen, seen } from "./faults.ts";
import { between } from "./midpoints.ts";
import {
  type Bound,
  belongs,
  columnsOf,
  eachKey,
  entries,
  hasExpression,
  isNull,
  isStray,
  keyColumns,
  keyOrder,
  mustBeUnique,
  stepOver,
  type Uniqueness,
  type Walk,
  whichever,
} from "./walk.ts";

// Searches the index for one row of each drawn block, and walks a few entries between each two of those rows' keys.

const DRAWN_BLOCKS = 1000;
/** SQL cannot search for a row among those of an equal key, but must read them all: so many a key, and in all. */
const MOST_EQUAL_ENTRIES = 2000;
const MOST_SEARCHED_ENTRIES = 50_000;
const STRETCH_ENTRIES = 8;
const END_ENTRIES = 500;
/** Each doubles the number of subqueries. */
const MOST_NULLABLE_KEYS = 3;
/** Neighbours that first differ in a later key get no walk between them. */
const MOST_WALKED_KEYS = 4;
/** What the rows, the leaves and the walks' rows come to, unless keys repeat. */
export const SAMPLE_PAGES = DRAWN_BLOCKS * (3 + STRETCH_ENTRIES) + 2 * END_ENTRIES;

export interface RowDraw extends Draw {
  /** Picks a row in each block, and the order in which their keys are searched. */
  seed: number;
}

/** One block from each of many equal stretches of the table. */
export function drawRows(tablePages: number): RowDraw {
  const count = Math.min(DRAWN_BLOCKS, tablePages);
  const start = (stretch: number): number => Math.floor((stretch * tablePages) / count);
  const blocks = Array.from(
    { length: count },
    (_, at) => start(at) + Math.floor(Math.random() * (start(at + 1) - start(at))),
  );
  return { blocks, spanPages: 1, share: count / tablePages, seed: Math.floor(Math.random() * 2 ** 31) };
}

/** The table gets no alias, and none is likely to have these names. */
const PROBE = raw('"leafwatch probe"');
const PICK = raw('"leafwatch pick"');
const probed = columnsOf(PROBE);

/** No index serves IS NOT DISTINCT FROM, so each pattern of nulls has a search of its own. */
function searches(index: SearchableIndex): [Sql, Sql][] {
  const nullable = index.keys
    .flatMap(({ isNullable }, at) => (isNullable ? at : []))
    .slice(0, MOST_NULLABLE_KEYS);
  return Array.from({ length: 2 ** nullable.length }, (_, pattern) => {
    const isNullAt = (at: number): boolean => nullable.some((key, bit) => key === at && (pattern >> bit) & 1);
    const bounds = index.keys.flatMap((_, at): Bound[] => {
      if (isNullAt(at)) return [[at]];
      // With equality on every key, the planner could drop the ORDER BY and take any other index.
      return at < index.keyCount - 1 ? [[at, "equal", probed(at)]] : range(at, probed(at), probed(at));
    });
    const walk = { bounds, limit: MOST_EQUAL_ENTRIES };
    return [
      eachKey(index, (at) => sql`${isNull(probed(at))} = ${isNullAt(at)}`, " AND "),
      sql`SELECT tid, ${isStray(index, walk)} AS is_stray FROM ${entries(index, walk)} AS entry`,
    ];
  });
}

function range(at: number, low: Sql, high: Sql): Bound[] {
  return [
    [at, "atLeast", low],
    [at, "atMost", high],
  ];
}

function judged(index: SearchableIndex, walk: Walk): Sql {
  return sql`SELECT tid, (${isStray(index, walk)} OR tid = lag(tid) OVER ()) IS TRUE AS is_wrong,
    ${stepOver(index, sql`()`, walk.isBackward)} < 0 AS is_descent FROM ${entries(index, walk)} AS entry`;
}

/** Between each key and the one before it, along the first column in which they differ. */
function stretches(index: SearchableIndex, isIndexOnly: boolean): Sql {
  const branches = index.keys.slice(0, MOST_WALKED_KEYS).map((key, at): [Sql, Sql] => {
    const before = columnsOf(PROBE, "before")(at);
    const [low, high] = key.isDescending ? [probed(at), before] : [before, probed(at)];
    const equal = index.keys.slice(0, at).map((_, lead): Bound => [lead, "equal", probed(lead)]);
    const bounds = [...equal, ...range(at, sql`${PROBE}.start${at}`, high)];
    return [
      sql`${PROBE}.parting = ${at} AND num_nulls(${low}, ${high}) = 0`,
      judged(index, { bounds, limit: STRETCH_ENTRIES, isBackward: key.isDescending, isIndexOnly }),
    ];
  });
  return sql`SELECT walked.* FROM probes AS ${PROBE}, LATERAL ${whichever(branches)} AS walked`;
}

/** From each end of the index towards the nearest sampled key, or from its start if no row was sampled. */
function ends(index: SearchableIndex, isIndexOnly: boolean): Sql {
  const known = sql`FROM probes WHERE NOT ${isNull(sql`k0`)}`;
  const [first, last] = [false, true].map((isBackward) => {
    const nearest = sql`(SELECT k0 ${known} ORDER BY rank ${raw(isBackward ? "DESC" : "")} LIMIT 1)`;
    const bounds: Bound[] = [
      [0, index.keys[0]?.isDescending === isBackward ? "atMost" : "atLeast", probed(0)],
    ];
    return sql`SELECT walked.* FROM ${nearest} AS ${PROBE},
      LATERAL (${judged(index, { bounds, limit: END_ENTRIES, isBackward, isIndexOnly })}) AS walked`;
  });
  const unbounded = judged(index, { limit: 2 * END_ENTRIES, isIndexOnly });
  return sql`${first ?? null} UNION ALL ${last ?? null} UNION ALL ${whichever([[sql`NOT EXISTS (SELECT ${known})`, unbounded]])}`;
}

function walks(index: SearchableIndex, isIndexOnly: boolean): Sql {
  return sql`${stretches(index, isIndexOnly)} UNION ALL ${ends(index, isIndexOnly)}`;
}

/** One row for each distinct key, in a random order, with where the walk before it begins. */
function probes(index: SearchableIndex, seed: number): Sql {
  const parting = eachKey(
    index,
    (at, { equal }) => sql`WHEN (k${at} OPERATOR(${raw(equal)}) before${at}) IS NOT TRUE THEN ${at}`,
    " ",
  );
  const starts = eachKey(index, (at, key) => {
    const [low, high] = key.isDescending ? [sql`k${at}`, sql`before${at}`] : [sql`before${at}`, sql`k${at}`];
    return sql`CASE WHEN parting = ${at} THEN ${between(key, low, high)} END AS start${at}`;
  });
  return sql`SELECT *, ${starts}, row_number() OVER (ORDER BY hashint8extended(rank, ${seed})) AS turn
    FROM (SELECT *, CASE ${parting} END AS parting FROM sorted WHERE rank = number OFFSET 0) AS distinct_keys`;
}

export interface Sample {
  /** In the drawn blocks, and in the fullest of them. */
  blockRows: number;
  mostBlockRows: number;
  drawnCount: number;
  keyCount: number;
  /** The keys that had their turn, and their sampled rows. */
  searchedKeyCount: number;
  searchedCount: number;
  /** Of those, the rows that were not reached among too many of an equal key. */
  undecidedCount: number;
  entryCount: number;
  missing: Seen;
  duplicates: Seen;
  wrong: Seen;
  descents: Seen;
  /** What the same walks find in the entries' own keys. Null if there was no cause to look, or no way. */
  ownDisorder: number | null;
}

export function sampleQuery(index: SearchableIndex, unique: Uniqueness, draw: RowDraw): Sql {
  const table = sql`ONLY ${raw(index.heap.quotedName)}`;
  const branches = searches(index);
  const isSearchable = raw(branches.map(([when]) => `(${when.text})`).join(" OR "));
  const ownDisorder = hasExpression(index)
    ? sql`NULL`
    : sql`CASE WHEN EXISTS (SELECT FROM wrong) OR EXISTS (SELECT FROM walked WHERE is_descent)
        THEN (SELECT count(*) FROM (${walks(index, true)}) AS own WHERE is_wrong OR is_descent) END`;
  return sql`
    WITH drawn AS MATERIALIZED (
      SELECT ${PICK}.block_rows, picked.* FROM ${drawnBlocks(draw)},
        LATERAL (SELECT count(*) AS block_rows, (array_agg(ctid ORDER BY hashtidextended(ctid, ${draw.seed})))[1] AS tid
          FROM ${table} WHERE ${inBlocks(raw('"leafwatch block"."leafwatch first"'), 1)} AND ${belongs(index)}) AS ${PICK},
        LATERAL (SELECT ctid AS tid, ${keyColumns(index)} FROM ${table} WHERE ctid = ${PICK}.tid OFFSET 0) AS picked),
    sorted AS MATERIALIZED (
      SELECT *, rank() OVER in_order, row_number() OVER in_order AS number,
        ${eachKey(index, (at) => sql`lag(k${at}) OVER in_order AS before${at}`)}
      FROM drawn WINDOW in_order AS (ORDER BY ${keyOrder(index)})),
    probes AS MATERIALIZED (${probes(index, draw.seed)}),
    hits AS MATERIALIZED (
      SELECT rank, turn, hit.*, ${isSearchable} AS is_searchable, ${mustBeUnique(index, probed, unique)} AS is_unique
      FROM probes AS ${PROBE} LEFT JOIN LATERAL ${whichever(branches)} AS hit ON true LIMIT ${MOST_SEARCHED_ENTRIES}),
    searched AS MATERIALIZED (
      SELECT rank, is_unique, coalesce(array_agg(tid) FILTER (WHERE NOT is_stray), '{}') AS tids,
        is_searchable AND count(*) < ${MOST_EQUAL_ENTRIES} AS is_exhausted
      FROM hits WHERE turn < (SELECT max(turn) + (count(*) < ${MOST_SEARCHED_ENTRIES})::int FROM hits)
      GROUP BY rank, is_unique, is_searchable),
    verdicts AS MATERIALIZED (
      SELECT tid, tid = ANY (tids) AS is_found, is_exhausted, is_unique AND tid <> ANY (tids) AS is_duplicate
      FROM sorted JOIN searched USING (rank)),
    walked AS MATERIALIZED (${walks(index, false)}),
    wrong AS MATERIALIZED (SELECT tid FROM hits WHERE is_stray UNION SELECT tid FROM walked WHERE is_wrong)
    SELECT coalesce(sum(block_rows), 0) AS "blockRows", coalesce(max(block_rows), 1) AS "mostBlockRows", count(*) AS "drawnCount",
      (SELECT count(*) FROM probes) AS "keyCount", (SELECT count(*) FROM searched) AS "searchedKeyCount",
      (SELECT count(*) FROM verdicts) AS "searchedCount",
      (SELECT count(*) FROM verdicts WHERE NOT is_found AND NOT is_exhausted) AS "undecidedCount",
      (SELECT count(tid) FROM hits) + (SELECT count(*) FROM walked) AS "entryCount",
      ${seen(sql`verdicts WHERE NOT is_found AND is_exhausted`)} AS missing, ${seen(sql`verdicts WHERE is_duplicate`)} AS duplicates,
      ${seen(sql`wrong`)} AS wrong, ${seen(sql`walked WHERE is_descent`)} AS descents, ${ownDisorder} AS "ownDisorder"
    FROM drawn`;
}

export function sampleFaults(sample: Sample, { share }: RowDraw): Fault[] {
  const { blockRows, searchedCount, undecidedCount, missing, duplicates, wrong, descents, ownDisorder } =
    sample;
  const scale = blockRows / share / Math.max(1, searchedCount - undecidedCount);
  // Either fault gives rows that are out of place. The entries' own keys tell which it is.
  const isDisorder = ownDisorder === null ? wrong.count === 0 : ownDisorder > 0;
  const [likely, other] = isDisorder ? [descents, wrong] : [wrong, descents];
  return [
    ...faultsOf(isDisorder ? "out-of-order" : "wrong-row", likely.count > 0 ? likely : other, null),
    ...faultsOf("missing-entry", missing, scale),
    // Either row of a pair gives it away.
    ...faultsOf("duplicate-key", duplicates, missing.count > 0 ? scale : scale / 2),
  ];
}

/**
 * As many draws of equally likely rows as would rule out the same. A row of the fullest block is the least likely to
 * be picked, and each undecided row may be a missing one.
 */
export function rowDraws(sample: Sample): number {
  const { blockRows, mostBlockRows, drawnCount, keyCount, searchedKeyCount, searchedCount, undecidedCount } =
    sample;
  if (searchedCount === 0) return 0;
  const independent = searchedKeyCount < keyCount ? searchedKeyCount : searchedCount;
  const draws = (independent * blockRows) / mostBlockRows / drawnCount;
  const undecided = (undecidedCount * draws) / searchedCount;
  return Math.floor((UNSEEN_EVENTS * draws) / (UNSEEN_EVENTS + undecided + 2 * Math.sqrt(undecided)));
}

/** The walks begin near live rows and not at random entries, so they rule out no share of wrong entries. */
export function sampleExamined(sample: Sample): Examined {
  const rowCount = sample.searchedCount - sample.undecidedCount;
  return { entryCount: sample.entryCount, rowCount, entryDraws: 0, rowDraws: rowDraws(sample) };
}
