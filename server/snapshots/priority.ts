import { HOUR_MS } from "../platform/model/time.ts";
import type { Candidate } from "./model.ts";

/** The best guess before the file is looked at. */
export function knownPages({ index, memory }: Candidate, blockBytes: number): number {
  return Math.max(index.catalogPages, (memory.sizeBytes ?? 0) / blockBytes, 1);
}

/**
 * Size and change decide how fast an index's claim grows, and both factors are bounded. So every index that
 * waits comes first in the end: the largest and busiest has at most about 30 turns for each of the smallest's.
 */
function claim(candidate: Candidate, nowMs: number): number {
  const { triedAtMs, changedShare, unfinished } = candidate.memory;
  // Its pieces will not keep.
  if (unfinished) return Number.MAX_VALUE;
  const size = 1 + Math.log10(knownPages(candidate, 8192));
  const change = 1 + 2 * Math.sqrt(Math.min(changedShare ?? 0.1, 1));
  return (size * change * Math.max(1, nowMs - (triedAtMs ?? 0))) / HOUR_MS;
}

/** An index that has never had a turn has waited since 1970, so those come first, the largest ahead. */
export function byPriority(candidates: readonly Candidate[], nowMs: number): Candidate[] {
  const claims = new Map(candidates.map((candidate) => [candidate, claim(candidate, nowMs)]));
  return candidates.toSorted((a, b) => (claims.get(b) ?? 0) - (claims.get(a) ?? 0));
}
