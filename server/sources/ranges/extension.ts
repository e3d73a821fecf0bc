import { readOne, type Session } from "../../platform/connections/session.ts";
import { identifier, sql } from "../../platform/connections/sql.ts";
import { camelCased } from "../../platform/model/field-names.ts";
import { newSeed, PIECE_TIMEOUT_MS } from "../extension.ts";
import type { MeasuredRanges, RangedIndex } from "./model.ts";

// The limits are the defaults of leafwatch_brin.
const SEARCH_PAGES = 400;
const RANGES_READ = 32;
const TABLE_PAGES = 8800;
const SUMMARIES = 1000;
/** Its page of the range map, and its own. */
const PAGES_PER_SUMMARY = 2;

type Percents = "read" | "summarizedRead" | "rebuiltRead" | "multiRead" | "leastRead" | "unsummarized";

interface Row
  extends Record<`${Percents}Percent` | "readMargin" | "unsummarizedMargin" | "judgedColumn", number | null>,
    Record<"tableSize" | "pagesHit" | "pagesRead" | "elapsedMs", number> {
  multiOpclass: string | null;
  partlyRead: boolean;
  notChecked: string | null;
}

/** The most pages that a call with the defaults visits. */
export function overlapScanPages(tablePages: number, pagesPerRange: number): number {
  const rowPages = Math.min(tablePages, SEARCH_PAGES) + Math.min(tablePages, RANGES_READ * pagesPerRange);
  const summaries = Math.min(SUMMARIES, Math.ceil(tablePages / pagesPerRange));
  return Math.min(TABLE_PAGES, rowPages) + PAGES_PER_SUMMARY * summaries + 1;
}

/** `mostPages` is null where the defaults fit the budget. */
export async function scanOverlap(
  session: Session,
  schema: string,
  { oid }: RangedIndex,
  mostPages: number | null,
): Promise<MeasuredRanges> {
  const summaries = mostPages && Math.min(SUMMARIES, Math.floor(0.1 * mostPages));
  const tablePages = mostPages && Math.floor(0.8 * mostPages) - 1;
  const { found } = await readOne<{ found: object }>(
    session,
    sql`SELECT to_json(scan) AS found FROM ${identifier(schema, "leafwatch_brin")}(${oid}::oid::regclass,
      sample_ranges => ${summaries}, table_pages => ${tablePages}, seed => ${newSeed()}) AS scan`,
    PIECE_TIMEOUT_MS,
  );
  const row = camelCased(found) as unknown as Row;
  const { rebuiltReadPercent, leastReadPercent, unsummarizedPercent, pagesHit, pagesRead } = row;
  const { summarizedReadPercent, multiOpclass, multiReadPercent, notChecked } = row;
  return {
    figures: {
      searchReadPercent: row.readPercent,
      searchReadMarginPoints: row.readMargin ?? row.unsummarizedMargin,
      ...{ rebuiltReadPercent, leastReadPercent, unsummarizedPercent },
      rangeCheck: {
        ...{ tableBytes: row.tableSize, keyPosition: row.judgedColumn, isPartial: row.partlyRead },
        ...{ summarizedReadPercent, multiOpclass, multiReadPercent, notChecked },
      },
    },
    cost: { pagesVisited: pagesHit + pagesRead, pagesRead, scanMs: row.elapsedMs },
  };
}
