import { DEFAULT_THRESHOLDS } from "../../thresholds/model.ts";
import type { IndexStatistics, RebuiltEstimate } from "../model.ts";
import { alignUp, type PageRule } from "./pages.ts";
import { rebuiltRange, type Uncertainty } from "./range.ts";

// Shares of today's size.
/** A range this narrow needs no remark. */
const SETTLED_SHARE = 0.05;
const USABLE_SHARE = 0.15;
const BLOATED_SHARE = DEFAULT_THRESHOLDS.bloatPercent / 100;
const NOISE_SHARE = 0.02;

export const REMEDIES: Record<Uncertainty, string> = {
  "dead-rows":
    "The table has many dead tuples, and statistics do not show how many are in the index: run VACUUM (ANALYZE) on it.",
  grown: "The index has grown since its rows were counted: run VACUUM (ANALYZE) on the table.",
  "no-counters":
    "The age of the statistics is unknown on a standby or after a statistics reset: watch the primary, and run ANALYZE there.",
  "not-analyzed": "The table has no recorded ANALYZE: run ANALYZE on it.",
  "no-samples":
    "Column statistics are hidden or missing. Let the role read the table, as with pg_read_all_data, or run the output of `leafwatch setup-script` as the table's owner. Run ANALYZE if the index is new.",
  stale: "Many rows have changed since the last ANALYZE: run it again.",
  inconclusive:
    "Statistics do not show how wide the keys are or how often they repeat: a row sample, pgstattuple or the leafwatch extension can measure the index.",
};
export const OTHER_FILE = "The statistics are older than this copy of the index: run ANALYZE on the table.";
const BY_BEST_STATE =
  "Estimated against the fewest bytes per row that this index has had. That misses older bloat, and counts keys that have grown wider as bloat.";

export interface EstimateInput extends PageRule {
  statistics: IndexStatistics;
  sizeBytes: number;
  /** The lowest `bytesPerRow` returned for this index since it was last rebuilt. */
  bestBytesPerRow: number | null;
}

/** Whether a difference is beyond what the rounding of pages and samples explains. */
export function isClearBloat(bloatBytes: number, sizeBytes: number, blockBytes: number): boolean {
  return bloatBytes > Math.max(2 * blockBytes, NOISE_SHARE * sizeBytes);
}

/** Whether a range of rebuilt sizes is an answer: it is narrow, or even its top leaves the index bloated. */
export function isAnswer(leastBytes: number, mostBytes: number, sizeBytes: number): boolean {
  return mostBytes - leastBytes <= USABLE_SHARE * sizeBytes || mostBytes <= (1 - BLOATED_SHARE) * sizeBytes;
}

/** The size after REINDEX, from the catalog alone. It errs towards no gain. */
export function estimateRebuilt(input: EstimateInput): RebuiltEstimate & { bytesPerRow: number | null } {
  const { statistics, sizeBytes, bestBytesPerRow, fillFactorPercent, blockBytes } = input;
  // The metapage and one leaf.
  if (sizeBytes <= 2 * blockBytes)
    return { rebuiltBytes: sizeBytes, leastRebuiltBytes: sizeBytes, caveat: null, bytesPerRow: null };
  const range = rebuiltRange(statistics, sizeBytes, { fillFactorPercent, blockBytes });
  if (!range) return { rebuiltBytes: null, leastRebuiltBytes: null, caveat: OTHER_FILE, bytesPerRow: null };

  const { leastBytes, bytesPerRow } = range;
  const remedy = REMEDIES[range.uncertainty];
  // Today's file holds every row, so it bounds the size, unless a build would split its posting lists.
  const unchangedBytes = Math.max(sizeBytes, leastBytes);
  const mostBytes = range.splitRows > 0 ? range.mostBytes : Math.min(range.mostBytes, unchangedBytes);
  const answer = (bytes: number | null, caveat: string | null): ReturnType<typeof estimateRebuilt> => {
    const isChange = bytes !== null && isClearBloat(Math.abs(sizeBytes - bytes), sizeBytes, blockBytes);
    const rebuiltBytes = isChange ? alignUp(bytes, blockBytes) : bytes && sizeBytes;
    const leastRebuiltBytes = Math.min(leastBytes, rebuiltBytes ?? leastBytes);
    return { rebuiltBytes, leastRebuiltBytes, caveat, bytesPerRow };
  };

  const bytes = Math.min(mostBytes, unchangedBytes);
  if (mostBytes - leastBytes <= SETTLED_SHARE * sizeBytes) return answer(bytes, null);
  const byBestBytes =
    bestBytesPerRow === null || bytesPerRow === null
      ? Number.POSITIVE_INFINITY
      : Math.max(leastBytes, range.bytesAt(bestBytesPerRow));
  const isNarrow = mostBytes - leastBytes <= USABLE_SHARE * sizeBytes;
  // Matching its best state does not prove it healthy: it may have been bloated when it was first measured.
  const isWorseThanBest = byBestBytes < bytes && isClearBloat(sizeBytes - byBestBytes, sizeBytes, blockBytes);
  if (!isNarrow && isWorseThanBest && isAnswer(leastBytes, byBestBytes, sizeBytes))
    return answer(byBestBytes, `${BY_BEST_STATE} ${remedy}`);
  return isAnswer(leastBytes, mostBytes, sizeBytes)
    ? answer(bytes, `The bloat may be higher. ${remedy}`)
    : answer(null, remedy);
}
