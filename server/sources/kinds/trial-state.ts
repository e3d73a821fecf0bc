import { DAY_MS } from "../../platform/model/time.ts";
import { bytesByBestState } from "./best-state.ts";
import type { IndexedRows, KindFacts, Range, TrialState } from "./model.ts";

// The size after a rebuild, from a trial build and what has happened to the rows since.

/** A figure this close to the trial's shows no change, since both are estimates. */
const SAME_SHARE = 0.1;
/** A rough count can hide a change, so it vouches for the trial's only this long. */
const RECENT_MS = 7 * DAY_MS;
const MOST_GROWTH = 4;

/** Null if the trial was of another file or `fillfactor`, or of far fewer rows. */
export function bytesByTrial(
  trial: TrialState,
  facts: KindFacts,
  indexed: IndexedRows | null,
  blockBytes: number,
): (Range & { isScaled: boolean }) | null {
  const { fileNode, fillFactorPercent, sizeBytes, marginBytes, rows, fileBytes, valueBytes, atMs } = trial;
  if (fileNode !== facts.fileNode || fillFactorPercent !== facts.options.fillfactor) return null;
  const { least, most } = indexed?.rows ?? { least: 0, most: Number.POSITIVE_INFINITY };
  const hasSameRows = least <= (1 + SAME_SHARE) * rows && most >= (1 - SAME_SHARE) * rows;
  // The same rows need more room once their values are filled in.
  const hasGrown =
    facts.sizeBytes > (1 + SAME_SHARE) * fileBytes ||
    (valueBytes !== null && (indexed?.valueBytes ?? 0) > (1 + SAME_SHARE) * valueBytes);
  if (hasSameRows && !hasGrown && Date.now() - atMs < RECENT_MS)
    return { least: Math.max(0, sizeBytes - marginBytes), most: sizeBytes + marginBytes, isScaled: false };
  if (!indexed || least > MOST_GROWTH * rows || !Number.isFinite(most)) return null;
  const state = { fileNode, fillFactorPercent: null, sizeBytes, rows, valueBytes, isFresh: true };
  const scaled = bytesByBestState(state, facts, indexed, blockBytes);
  const share = Math.min(1, marginBytes / sizeBytes);
  return scaled && { least: scaled.least * (1 - share), most: scaled.most * (1 + share), isScaled: true };
}
