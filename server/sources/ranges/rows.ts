import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { nameReader } from "../../platform/connections/names.ts";
import { isStatementError, type Session } from "../../platform/connections/session.ts";
import { identifier, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { readSampleTables } from "../rows/describe.ts";
import type { Draw } from "../rows/draw.ts";
import type { SampleTable, ServerFacts } from "../rows/model.ts";
import { DRAWN_AT, drawnBlocks, inBlocks, RowReader } from "../rows/reader.ts";
import { PASSING_ERRORS } from "../rows/sample.ts";
import { type MeasuredRanges, type RangedIndex, type RangeFigures, uncheckedRanges } from "./model.ts";
import { equalShare, type Ranks, readShare } from "./ranks.ts";

// Without our extension the summaries cannot be read, and a search would count as an index scan. The rows alone
// still show what fresh summaries would match. Only their ranks leave the server.

const SEARCH_PAGES = 200;
const RANGE_PAGES = 4096;
const FEWEST_RANGES = 32;
const MOST_RANGES = 256;
/** As in the extension: fewer than minmax-multi keeps, since it picks them by distance and we by rank. */
const MULTI_GAPS = 12;

const NEEDS_EXTENSION =
  "Unsummarized ranges and stale summaries need version 1.1 of the leafwatch extension.";
const NO_COLUMN =
  "The order of the table is checked only for a plain column with a minmax or minmax-multi operator class, in an index on all rows.";
const TOASTED = "The column's values may be stored out of line, so they were not read.";
const NO_VALUES = "The sampled pages have no live row with a value to search for.";

interface Key {
  position: number;
  columnNumber: number;
  typeName: string;
  quotedCollation: string | null;
  /** Of its own summaries. */
  gapCount: number;
  multiOpclass: string | null;
}

/** The first that can be judged. */
async function findKey(session: Session, server: ServerFacts, indexOid: number): Promise<Key | undefined> {
  const names = nameReader(session, server.encoding);
  const keys = await session.read<Key>(sql`
    SELECT a.attnum AS position, i.indkey[a.attnum - 1] AS "columnNumber", y.typname AS "typeName",
      ${names.select(sql`nullif(i.indcollation[a.attnum - 1], 0)::regcollation::text`)} AS "quotedCollation",
      CASE WHEN c.opcname LIKE '%multi_ops' THEN coalesce(
        substring(a.attoptions::text FROM 'values_per_range=([0-9]{1,3})')::int, 32) / 2 - 1 ELSE 0 END AS "gapCount",
      (SELECT opcname FROM pg_opclass WHERE opcname = y.typname || '_minmax_multi_ops' AND oid <> c.oid
        AND opcmethod = c.opcmethod AND oid < ${FIRST_USER_OID}) AS "multiOpclass"
    FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indexrelid
      JOIN pg_opclass c ON c.oid = i.indclass[a.attnum - 1] JOIN pg_type y ON y.oid = c.opcintype
    WHERE i.indexrelid = ${indexOid} AND i.indpred IS NULL AND i.indkey[a.attnum - 1] > 0
      AND c.oid < ${FIRST_USER_OID} AND c.opcname ~ '_minmax(_multi)?_ops$'
    ORDER BY a.attnum LIMIT 1`);
  return (await names.translate(keys, ["quotedCollation"]))[0];
}

/** One from each of `wanted` equal stretches of the numbers below `total`. */
function drawNumbers(total: number, wanted: number): number[] {
  const count = Math.min(total, wanted);
  const start = (stretch: number): number => Math.floor((stretch * total) / count);
  return Array.from(
    { length: count },
    (_, at) => start(at) + Math.floor(Math.random() * (start(at + 1) - start(at))),
  );
}

function ranksQuery(table: SampleTable, key: Key, searches: Draw, ranges: Draw): Sql {
  const collate = raw(key.quotedCollation ? `COLLATE ${key.quotedCollation}` : "");
  const value = sql`${raw(table.columns[key.columnNumber - 1]?.sql ?? "")}::${identifier("pg_catalog", key.typeName)} ${collate}`;
  const values = ({
    spanPages,
  }: Draw): Sql => sql`(SELECT ${value} AS value FROM ONLY ${raw(table.quotedName)}
    WHERE ${inBlocks(raw('"leafwatch first"'), spanPages)} OFFSET 0) AS stored`;
  return sql`WITH drawn AS MATERIALIZED (
      SELECT page.* FROM ${drawnBlocks(searches)}, LATERAL (
        SELECT (array_agg(value ORDER BY random()) FILTER (WHERE value IS NOT NULL))[1] AS value,
          count(value)::float8 / nullif(count(*), 0) AS filled FROM ${values(searches)}) AS page),
    searches AS MATERIALIZED (
      SELECT array_agg(value ORDER BY value) AS sorted, array_agg(count ORDER BY value) AS counts
      FROM (SELECT value, count(*) FROM drawn WHERE value IS NOT NULL GROUP BY value) AS counted)
    SELECT (SELECT counts FROM searches) AS "searchCounts", (SELECT avg(filled) FROM drawn) AS "filledShare",
      (SELECT json_agg(ARRAY(
          SELECT 2 * rank - (value = (SELECT sorted FROM searches)[rank] IS TRUE)::int FROM (
            SELECT value, width_bucket(value, (SELECT sorted FROM searches)) AS rank FROM ${values(ranges)}
            WHERE value IS NOT NULL OFFSET 0) AS ranked
          GROUP BY 1) ORDER BY ${DRAWN_AT}) FROM ${drawnBlocks(ranges)}) AS slots`;
}

export function orderSamplePages(tablePages: number): number {
  return Math.min(tablePages, SEARCH_PAGES) + Math.min(tablePages, RANGE_PAGES);
}

function percent(share: number): number {
  return Math.round(10_000 * share) / 100;
}

async function sample(
  reader: RowReader,
  table: SampleTable,
  key: Key,
  { pagesPerRange, tableBytes }: RangedIndex,
): Promise<RangeFigures | string> {
  const { pagesLeft } = reader;
  const searchBlocks = drawNumbers(table.pages, Math.min(SEARCH_PAGES, Math.floor(pagesLeft / 2)));
  const rangePages = pagesLeft - searchBlocks.length;
  const rangeCount = Math.ceil(table.pages / pagesPerRange);
  const affordable = rangePages >= table.pages ? rangeCount : Math.floor(rangePages / pagesPerRange);
  const numbers = drawNumbers(rangeCount, Math.min(MOST_RANGES, Math.max(FEWEST_RANGES, affordable)));
  const isPartial = numbers.length > affordable;
  const spanPages = isPartial ? Math.max(1, Math.floor(rangePages / numbers.length)) : pagesPerRange;
  const blocks = numbers.map((number) => number * pagesPerRange);
  const query = ranksQuery(
    table,
    key,
    { blocks: searchBlocks, spanPages: 1, share: 0 },
    { blocks, spanPages, share: 0 },
  );
  const { searchCounts, filledShare, slots } = await reader.read<
    Pick<Ranks, "filledShare"> & { searchCounts: number[] | null; slots: number[][] }
  >(table, query, pagesLeft);
  if (!searchCounts) return NO_VALUES;

  const ranges = blocks.map((first, at) => ({
    pages: Math.min(pagesPerRange, table.pages - first),
    slots: slots[at] ?? [],
  }));
  const ranks = { searchCounts, filledShare, ranges, sampledShare: numbers.length / rangeCount };
  const { share, margin } = readShare(ranks, key.gapCount);
  const least = Math.min(share, equalShare(ranks) + pagesPerRange / table.pages);
  const multiOpclass = isPartial ? null : key.multiOpclass;
  return {
    ...{
      rebuiltReadPercent: percent(share),
      searchReadMarginPoints: percent(margin),
      leastReadPercent: percent(least),
    },
    rangeCheck: {
      ...{ tableBytes, keyPosition: key.position, summarizedReadPercent: null, multiOpclass, isPartial },
      multiReadPercent:
        multiOpclass === null ? null : percent(Math.max(least, readShare(ranks, MULTI_GAPS).share)),
      notChecked: NEEDS_EXTENSION,
    },
  };
}

/** It throws if a lock or a time-out gets in the way, and never an error that could quote a value. */
export async function sampleOrder(
  session: Session,
  server: ServerFacts,
  index: RangedIndex,
  maxPages: number,
): Promise<MeasuredRanges> {
  const refused = (reason: string): MeasuredRanges =>
    uncheckedRanges(index.tableBytes, `${NEEDS_EXTENSION} ${reason}`);
  // The table comes first, so that its guard also vouches for what is then read of the index.
  const table = (await readSampleTables(session, server, [index.tableOid])).get(index.tableOid);
  if (!table?.pages) return refused(NO_VALUES);
  if (table.refusal) return refused(table.refusal);
  const key = await findKey(session, server, index.oid);
  const column = key && table.columns[key.columnNumber - 1];
  if (!key || !column) return refused(NO_COLUMN);
  // Fetching them would cost without limit, and scan the TOAST table's index.
  if (table.toast?.pages && ["x", "e"].includes(column.storage)) return refused(TOASTED);

  const reader = new RowReader(session, server, table, {
    maxPages,
    roundsScans: false,
    isInUse: () => false,
  });
  const found = await sample(reader, table, key, index).catch((error: unknown) => {
    if (!isStatementError(error) || PASSING_ERRORS.includes(error.code ?? "")) throw error;
    return `The table's rows could not be sampled: SQLSTATE ${error.code}.`;
  });
  return { figures: typeof found === "string" ? refused(found).figures : found, cost: reader.cost };
}
