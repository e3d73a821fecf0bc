import { formatCounted, formatNames } from "../../../platform/format/quantities.ts";
import { shortName } from "../families.ts";
import { type CheckResults, evidence, isRaised, type Raised, type Subject } from "../subject.ts";
import { MOST_STATEMENTS_NAMED, nameStatements } from "./missing-index.ts";

// Advice to drop an index names the statements whose plans scan it. Plans only add to that advice: they never cause it.

function dropsOf(results: CheckResults | undefined): Raised[] {
  return Object.values(results ?? {})
    .filter(isRaised)
    .filter(({ actions }) => actions.some(({ effect }) => effect === "drop"));
}

export function advisesDrop(results: CheckResults | undefined): boolean {
  return dropsOf(results).length > 0;
}

/** `served` has the most time first. A fallback that is to be dropped as well takes over nothing. */
export function nameServedStatements<Index extends Subject>(
  index: Index,
  served: { queryId: string; fallback: Index | undefined }[],
  results: Map<Index, CheckResults>,
): void {
  const stays = (one: Index | undefined): one is Index => one !== undefined && !advisesDrop(results.get(one));
  const successors = [...new Set(served.map(({ fallback }) => fallback).filter(stays))].map(shortName);
  const stranded = [...new Set(served.flatMap(({ queryId, fallback }) => (stays(fallback) ? [] : queryId)))];
  for (const finding of dropsOf(results.get(index))) {
    // These two name the index to keep, which serves every statement that this one does.
    const hasKeeper = finding.kind === "duplicate" || finding.kind === "redundant";
    finding.evidence.push(
      ...evidence({
        "Statements served": nameStatements(served.map(({ queryId }) => queryId)),
        "Would take over":
          !hasKeeper && successors.length > 0 && formatNames(successors, MOST_STATEMENTS_NAMED),
      }),
    );
    if (!hasKeeper && stranded.length > 0)
      finding.cautions.unshift(
        `The plans of ${formatCounted(stranded.length, "statement")} scan this index, and no other index was found to take over: ${nameStatements(stranded)}.`,
      );
  }
}
