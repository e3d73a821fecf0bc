import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import { isAnswer, isClearBloat } from "../estimate/estimate.ts";
import { alignUp } from "../rows/packing.ts";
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
const SMALLEST_PAGES = 3;
/** A formula that exceeds today's size by more has counted rows that take no space, such as nulls. */
const MOST_EXCESS = 1.1;

const ROWS_FROM: Record<IndexedRows["from"], string> = {
  "row sample": "The live rows are from a row sample.",
  "table scan": "The live rows are from the scan of the table.",
  statistics: "The live rows are from table statistics.",
};
const MEASURE = "The leafwatch extension or a trial build may tell.";
const CAVEATS = {
  arithmetic: "Worked out by arithmetic, from the index's options and its live rows.",
  bestState:
    "Estimated against the fewest bytes per live row that this index has had. That misses older bloat, and counts rows that have gained keys as bloat.",
  sinceRebuild: "Estimated against the bytes per live row that this index had after its last rebuild.",
  trial: "Predicted by a trial build on a sample of the table.",
  sinceTrial: "Estimated against the bytes per live row that an earlier trial build found.",
  firstSeen: `Leafwatch has no earlier state of this index to compare its bytes per live row with, so its bloat is not known. ${MEASURE}`,
  noWorse: `Its bytes per live row are not clearly above the fewest that it has had, but it may have been bloated then. ${MEASURE}`,
  uncounted:
    "Its live rows are not known. Run ANALYZE on the table, or let this role read it, as with pg_read_all_data.",
};

/** The middle of a range, in whole pages. A difference that rounding explains is none. */
function sized({ least, most }: Range, sizeBytes: number, blockBytes: number): Partial<Figures> {
  const middle = alignUp((least + most - blockBytes) / 2, blockBytes);
  const isChange = isClearBloat(Math.abs(sizeBytes - middle), sizeBytes, blockBytes);
  const rebuiltBytes = isChange ? Math.max(blockBytes, middle) : sizeBytes;
  return {
    rebuiltBytes,
    rebuiltMarginBytes: Math.round(Math.max(rebuiltBytes - least, most - rebuiltBytes)),
    leastRebuiltBytes: Math.round(Math.min(least, rebuiltBytes)),
  };
}

function bytesByFormula(facts: KindFacts, indexed: IndexedRows, blockBytes: number): Range | null {
  const formula = FORMULAS.get(facts.accessMethod);
  const pages = Number.isFinite(indexed.entries.most) ? formula?.pages(facts, indexed, blockBytes) : null;
  if (!formula || !pages) return null;
  const { sizeBytes } = facts;
  const [least, most] = [pages.least * blockBytes, pages.most * blockBytes];
  if (!formula.mayGrow && least > MOST_EXCESS * sizeBytes) return null;
  const isBounded = !formula.mayGrow || !indexed.repeats;
  return { least, most: isBounded ? Math.min(most, Math.max(least, sizeBytes)) : most };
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
  const byTrial = stored?.trial && bytesByTrial(stored.trial, facts, indexed);
  if (byTrial && !byTrial.isScaled)
    return result("trial build", {
      ...sized(byTrial, sizeBytes, blockBytes),
      source: "rows",
      caveat: CAVEATS.trial,
    });
  if (!indexed || !bestState || !Number.isFinite(indexed.rows.most))
    return result(null, { caveat: CAVEATS.uncounted });
  const answer = (method: Prediction["method"], range: Range, caveat: string): Prediction =>
    result(method, {
      ...sized(range, sizeBytes, blockBytes),
      source: method === "arithmetic" && indexed.from === "row sample" ? "rows" : "estimate",
      caveat: `${caveat} ${ROWS_FROM[indexed.from]}`,
    });

  const formula = bytesByFormula(facts, indexed, blockBytes);
  // A few pages either way are no doubt, however small the index is.
  const isSettled = ({ least, most }: Range): boolean =>
    least >= sizeBytes || most - least <= SMALLEST_PAGES * blockBytes || isAnswer(least, most, sizeBytes);
  if (formula && isSettled(formula)) return answer("arithmetic", formula, CAVEATS.arithmetic);

  if (byTrial) return answer("trial build", byTrial, CAVEATS.sinceTrial);

  const byBest = bytesByBestState(bestState, facts, indexed);
  const fewest = formula?.least ?? 0;
  const range = byBest && {
    least: Math.min(sizeBytes, Math.max(fewest, byBest.least)),
    most: Math.min(sizeBytes, Math.max(fewest, byBest.most)),
  };
  if (range && bestState.isFresh) return answer("best state", range, CAVEATS.sinceRebuild);
  // It may have been bloated in its best state, so nothing bounds its size from below.
  if (range && isClearBloat(sizeBytes - range.most, sizeBytes, blockBytes)) {
    const { figures, ...rest } = answer("best state", range, CAVEATS.bestState);
    return { ...rest, figures: { ...figures, leastRebuiltBytes: formula && Math.round(formula.least) } };
  }
  return result(null, {
    leastRebuiltBytes: formula && Math.round(formula.least),
    caveat: bestState === stored ? CAVEATS.noWorse : CAVEATS.firstSeen,
  });
}
