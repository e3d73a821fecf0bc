import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import type { BestState, IndexedRows, KindFacts, Range } from "./model.ts";
import { listsOf } from "./vectors.ts";

// The size after a rebuild, from the state in which the index had the fewest bytes per live row.

/** A state with fewer pages or rows says little of a larger one. */
const FEWEST_PAGES = 8;
const FEWEST_ROWS = 100;
/** Nor does one with less than a quarter of today's rows, or whose values were narrower by more than a tenth. */
const MOST_GROWTH = 4;
const MOST_WIDENING = 1.1;
/** Such as the metapage and the root. Each list of an IVFFlat index also keeps a page. */
const FIXED_PAGES = 3;
/** Two builds of like rows differ by about this much. */
const BUILD_MARGIN_SHARE = 0.1;
/** Where rows share keys, more rows can make each key take a page of its own. */
const OUTGROWN_KEYS_FACTOR = 2;

/** Of a state's rows, and of the bytes of their values, the multiple that the index has today. */
function loadRatio(best: BestState, { rows, valueBytes }: IndexedRows): Range {
  const widening = best.valueBytes && valueBytes ? valueBytes / best.valueBytes : 1;
  return {
    least: (rows.least / best.rows) * Math.min(1, widening),
    most: (rows.most / best.rows) * Math.max(1, widening),
  };
}

function isComparable(best: BestState, now: BestState, facts: KindFacts, blockBytes: number): boolean {
  const widening = best.valueBytes && now.valueBytes ? now.valueBytes / best.valueBytes : 1;
  // Rows that are wider only because the narrow ones have gone were there before.
  const hasWiderValues = widening > MOST_WIDENING && widening * now.rows > best.rows;
  // Without widths, growth may be nulls that were filled in. A formula can do without knowing.
  const mayBeFilledIn =
    accessMethodOf(facts).hasSizeFormula &&
    now.valueBytes === null &&
    now.sizeBytes > MOST_WIDENING * best.sizeBytes;
  return (
    !mayBeFilledIn &&
    best.sizeBytes >= FEWEST_PAGES * blockBytes &&
    best.rows >= FEWEST_ROWS &&
    best.fillFactorPercent === now.fillFactorPercent &&
    now.rows <= MOST_GROWTH * best.rows &&
    !hasWiderValues
  );
}

/** The better of the stored state and today's. The rows are taken at their fewest, since a false best would stay. */
export function nextBestState(
  stored: BestState | null,
  facts: KindFacts,
  { rows, valueBytes }: IndexedRows,
  blockBytes: number,
): BestState {
  const { fileNode, sizeBytes, options } = facts;
  const fillFactorPercent = options.fillfactor ?? null;
  const now = {
    fileNode,
    fillFactorPercent,
    sizeBytes,
    rows: Math.floor(rows.least),
    valueBytes,
    isFresh: false,
  };
  if (!stored) return now;
  if (stored.fileNode !== fileNode) return { ...now, isFresh: true };
  if (!isComparable(stored, now, facts, blockBytes)) return now;
  const isBetter = sizeBytes * stored.rows < stored.sizeBytes * now.rows;
  return isBetter ? { ...now, isFresh: stored.isFresh } : stored;
}

/**
 * With an entry for each row, the size follows the rows. Where rows share keys, as in GIN or in a kind that we do
 * not know, the keys outlast most of their rows, so the size may follow as little as the square root.
 */
export function bytesByBestState(
  best: BestState,
  facts: KindFacts,
  indexed: IndexedRows,
  blockBytes: number,
): Range | null {
  if (best.rows === 0) return null;
  const { least, most } = loadRatio(best, indexed);
  const hasGrown = indexed.rows.least > (1 + BUILD_MARGIN_SHARE) * best.rows;
  const linear = { least: least * (1 - BUILD_MARGIN_SHARE), most: most * (1 + BUILD_MARGIN_SHARE) };
  const ratio = accessMethodOf(facts).hasEntryPerRow
    ? linear
    : {
        least: Math.min(linear.least, Math.sqrt(least)),
        most: Math.max(linear.most, Math.sqrt(most)) * (hasGrown ? OUTGROWN_KEYS_FACTOR : 1),
      };
  const fixedBytes = (FIXED_PAGES + listsOf(facts)) * blockBytes;
  const scaledBytes = Math.max(0, best.sizeBytes - fixedBytes);
  return {
    least: Math.max(blockBytes, best.sizeBytes * ratio.least),
    most: Math.max(best.sizeBytes * ratio.most, fixedBytes + scaledBytes * ratio.most),
  };
}
