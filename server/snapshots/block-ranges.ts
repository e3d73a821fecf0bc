import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../catalog/model/listing.ts";
import { SMALLEST_RANGED_TABLE_BYTES } from "../catalog/model/range-check.ts";
import type { IndexFile } from "../catalog/queries/files.ts";
import type { Session } from "../platform/connections/session.ts";
import type { RunBudget } from "../runs/budget.ts";
import { overlapScanPages, scanOverlap } from "../sources/ranges/extension.ts";
import { type RangeFigures, uncheckedRanges } from "../sources/ranges/model.ts";
import { orderSamplePages, sampleOrder } from "../sources/ranges/rows.ts";
import type { RouteInput } from "./route.ts";

// Measures the overlap of a BRIN index's ranges, beside whatever reads its pages.

const DEFAULT_PAGES_PER_RANGE = 128;
const FEWEST_PAGES = 64;
const NO_BUDGET = "A run may read too few pages to measure the overlap of ranges. Raise the budget.";
const TINY_TABLE = "The table is too small for the overlap of ranges to matter.";

function pagesPerRangeOf({ structure }: CatalogIndex): number {
  const option = structure.options.find((one) => one.startsWith("pages_per_range="));
  return Math.round(Number(option?.split("=")[1])) || DEFAULT_PAGES_PER_RANGE;
}

function hasRanges(index: CatalogIndex, { capabilities }: RouteInput): boolean {
  return (
    accessMethodOf(index).hasBlockRanges && index.isValid && !(index.isUnlogged && capabilities.isStandby)
  );
}

function wantedPages(index: CatalogIndex, { tableBytes }: IndexFile, { capabilities }: RouteInput): number {
  if (tableBytes < SMALLEST_RANGED_TABLE_BYTES) return 0;
  const tablePages = tableBytes / capabilities.blockBytes;
  return capabilities.scansRanges
    ? overlapScanPages(tablePages, pagesPerRangeOf(index))
    : orderSamplePages(tablePages);
}

/** The most pages that it will visit. It leaves `otherPages` for the index's own, and half of a small budget for others. */
export function rangePages(
  index: CatalogIndex,
  file: IndexFile,
  otherPages: number,
  given: RouteInput,
): number {
  if (!hasRanges(index, given)) return 0;
  return Math.min(
    wantedPages(index, file, given),
    Math.max(0, Math.floor((given.pagesPerRun - otherPages) / 2)),
  );
}

/** Null for another kind of index. `pages` is what `rangePages` gave. */
export async function measureRanges(
  index: CatalogIndex,
  file: IndexFile,
  pages: number,
  given: RouteInput & { session: Session; runBudget: RunBudget },
): Promise<RangeFigures | null> {
  if (!hasRanges(index, given)) return null;
  const { session, runBudget, capabilities } = given;
  const { oid, tableBytes } = file;
  const wanted = wantedPages(index, file, given);
  if (pages < FEWEST_PAGES) return uncheckedRanges(tableBytes, wanted === 0 ? TINY_TABLE : NO_BUDGET).figures;
  const ranged = {
    oid,
    tableBytes,
    tableOid: index.structure.tableOid,
    pagesPerRange: pagesPerRangeOf(index),
  };
  const schema = capabilities.scansRanges && capabilities.extensions.leafwatch.schema;
  const { figures } = await runBudget.read(
    pages,
    () =>
      schema
        ? scanOverlap(session, schema, ranged, pages < wanted ? pages : null)
        : sampleOrder(session, capabilities, ranged, pages),
    ({ cost }) => cost,
  );
  return figures;
}
