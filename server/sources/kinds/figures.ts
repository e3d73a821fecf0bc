import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import { isAnswer, isClearBloat } from "../estimate/estimate.ts";
import { alignUp } from "../estimate/pages.ts";
import { bytesByBestState, nextBestState } from "./best-state.ts";
import { hashPages } from "./hash.ts";
import type { BestState, IndexedRows, KindFacts, Prediction, Range } from "./model.ts";
import { bytesByTrial } from "./trial-state.ts";
import { hnswPages, ivfflatPages } from "./vectors.ts";

// Chooses between arithmetic and the best-known state, and says which it was.

type Formula = (facts: KindFacts, indexed: IndexedRows, blockBytes: number) => Range | null;

/** One for each kind with `hasSizeFormula`. Only a hash index can come out of a rebuild larger than it was. */
const FORMULAS = new Map<string, { pages: Formula; mayGrow: boolean }>([
  ["hash", { pages: hashPages, mayGrow: true }],
  ["hnsw", { pages: hnswPages, mayGrow: false }],
  ["ivfflat", { pages: ivfflatPages, mayGrow: false }],
]);

/** An index of so few pages has nothing to reclaim. */
export const SMALLEST_PAGES = 3;
/** A formula that exceeds a known size by more does not fit the index. */
const MOST_EXCESS = 1.1;

const ROWS_FROM: Record<IndexedRows["from"], string> = {
  "row sample": "The live rows are from a row sample.",
  "table scan": "The live rows are from the scan of the table.",
  statistics: "The live rows are from table statistics.",
};
const CAVEATS = {
  arithmetic: "Worked out by arithmetic, from the index's options and its live rows.",
  nulls: "They may include nulls and identical vectors, so the bloat may be higher.",
  bestState:
    "Estimated against the fewest bytes per live row that this index has had. That misses older bloat, and counts rows that have gained keys as bloat.",
  sinceRebuild:
    "Estimated against the bytes per live row that this index had after its last rebuild, or that the extension last predicted for one.",
  trial: "Predicted by a trial build on a sample of the table.",
  sinceTrial: "Estimated against the bytes per live row that an earlier trial build found.",
  firstSeen:
    "Leafwatch has no earlier state of this index to compare its bytes per live row with, so its bloat is not known.",
  noWorse:
    "Its bytes per live row are not clearly above the fewest that it has had, but it may have been bloated then.",
  uncounted:
    "Its live rows are not known. Run ANALYZE on the table, or let this role read it, as with pg_read_all_data.",
};

/** The middle of a range, in whole pages. A difference that rounding explains is none. */
function sized(
  { least, most }: Range,
  sizeBytes: number,
  blockBytes: number,
  largestBytes = most,
): Partial<Figures> {
  const middle = alignUp(Math.min(largestBytes, (least + most - blockBytes) / 2), blockBytes);
  const isChange = isClearBloat(Math.abs(sizeBytes - middle), sizeBytes, blockBytes);
  const rebuiltBytes = isChange ? Math.max(blockBytes, middle) : sizeBytes;
  return {
    rebuiltBytes,
    rebuiltMarginBytes: Math.round(
      Math.max(0, rebuiltBytes - least, Math.min(most, largestBytes) - rebuiltBytes),
    ),
    leastRebuiltBytes: Math.round(Math.min(least, rebuiltBytes)),
  };
}

function bytesByFormula(
  facts: KindFacts,
  indexed: IndexedRows,
  byBest: Range | null,
  blockBytes: number,
): Range | null {
  const formula = FORMULAS.get(facts.accessMethod);
  const pages = formula?.pages(facts, indexed, blockBytes);
  if (!formula || !pages) return null;
  const { sizeBytes } = facts;
  const [least, most] = [pages.least * blockBytes, pages.most * blockBytes];
  // It has counted rows that take no space, such as nulls or identical vectors that could not be read.
  const knownBytes = indexed.repeats ? sizeBytes : Math.min(sizeBytes, byBest?.most ?? sizeBytes);
  if (!formula.mayGrow && least > MOST_EXCESS * knownBytes) return null;
  const isBounded = !formula.mayGrow || !indexed.repeats;
  return { least, most: isBounded ? Math.min(most, Math.max(least, sizeBytes) + 2 * blockBytes) : most };
}

function isSettled({ least, most }: Range, sizeBytes: number, blockBytes: number): boolean {
  return (
    least >= sizeBytes || most - least <= 2 * SMALLEST_PAGES * blockBytes || isAnswer(least, most, sizeBytes)
  );
}

export function predict(
  facts: KindFacts,
  indexed: IndexedRows | null,
  stored: BestState | null,
  blockBytes: number,
): Prediction {
  const { sizeBytes } = facts;
  const bestState = indexed ? nextBestState(stored, facts, indexed, blockBytes) : stored;
  const result = (method: Prediction["method"], figures: Partial<Figures>): Prediction => ({
    figures: { ...NO_FIGURES, source: "estimate", sizeBytes, ...figures },
    method,
    bestState,
  });
  if (sizeBytes <= SMALLEST_PAGES * blockBytes)
    return result("arithmetic", sized({ least: sizeBytes, most: sizeBytes }, sizeBytes, blockBytes));
  const byTrial = stored?.trial && bytesByTrial(stored.trial, facts, indexed, blockBytes);
  if (byTrial && !byTrial.isScaled)
    return result("trial build", {
      ...sized(byTrial, sizeBytes, blockBytes),
      source: "rows",
      caveat: CAVEATS.trial,
    });
  if (!indexed || !bestState || !Number.isFinite(indexed.rows.most))
    return result(null, { caveat: CAVEATS.uncounted });
  const isSampled = indexed.from === "row sample";
  const remedy = accessMethodOf(facts).hasPageModel
    ? "The leafwatch extension or a trial build"
    : "A trial build";
  const unsettled = (why: string): string => `${why} ${remedy} may tell.`;
  const saying = (method: string): string => `${method} ${ROWS_FROM[indexed.from]}`;

  const byBest = bytesByBestState(bestState, facts, indexed, blockBytes);
  const formula = bytesByFormula(facts, indexed, byBest, blockBytes);
  if (formula && isSettled(formula, sizeBytes, blockBytes)) {
    const figures = sized(formula, sizeBytes, blockBytes);
    // A formula that gives today's size has borne out that each row takes space. A smaller result has not.
    const mayBeLess =
      !isSampled &&
      accessMethodOf(facts).isApproximate &&
      isClearBloat(sizeBytes - formula.most, sizeBytes, blockBytes);
    return result("arithmetic", {
      ...figures,
      source: isSampled ? "rows" : "estimate",
      caveat: saying(CAVEATS.arithmetic),
      ...(mayBeLess && { leastRebuiltBytes: null, caveat: `${saying(CAVEATS.arithmetic)} ${CAVEATS.nulls}` }),
    });
  }

  // It may have been bloated in its best state, so only a formula bounds its size from below.
  const leastRebuiltBytes = formula && Math.round(formula.least);
  if (byTrial)
    return result("trial build", {
      ...sized(byTrial, sizeBytes, blockBytes),
      caveat: saying(CAVEATS.sinceTrial),
    });
  if (!byBest)
    return result(null, {
      leastRebuiltBytes,
      caveat: isSampled ? unsettled(CAVEATS.firstSeen) : CAVEATS.uncounted,
    });
  const least = Math.max(byBest.least, leastRebuiltBytes ?? 0);
  const most = Math.max(byBest.most, least);
  const figures = sized({ least, most }, sizeBytes, blockBytes, sizeBytes);
  if (bestState.isFresh) return result("best state", { ...figures, caveat: saying(CAVEATS.sinceRebuild) });
  if (isClearBloat(sizeBytes - most, sizeBytes, blockBytes))
    return result("best state", { ...figures, leastRebuiltBytes, caveat: saying(CAVEATS.bestState) });
  return result(null, { leastRebuiltBytes, caveat: unsettled(stored ? CAVEATS.noWorse : CAVEATS.firstSeen) });
}
