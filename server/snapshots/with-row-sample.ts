import type { Figures } from "../catalog/model/figures.ts";
import type { Skip } from "../runs/model.ts";
import type { Outcome } from "./model.ts";

// Joins what a row sample found of an index with what pgstattuple or the estimate did.

/** The sample gives the size after a rebuild, and pgstattuple all that it measures. */
function join(stock: Figures | null, sampled: Figures): Figures {
  if (stock?.source !== "pgstattuple")
    return { ...sampled, isDensityImplied: sampled.leafDensityPercent === null ? null : true };
  const { source, rebuiltBytes, rebuiltMarginBytes, leastRebuiltBytes, caveat, visitedTablePages } = sampled;
  return { ...stock, source, rebuiltBytes, rebuiltMarginBytes, leastRebuiltBytes, caveat, visitedTablePages };
}

/** `skip` says why the table was refused, or why its sample failed. */
export function withRowSample(
  other: Outcome,
  sampled: Figures | undefined,
  skip: Skip | null,
): Partial<Outcome> {
  // As an error, it does not replace better figures from an earlier run.
  if (skip?.kind === "error") return { skip };
  const { figures } = other;
  const bySample = sampled && { figures: join(figures, sampled), isStandIn: false, bytesPerRow: null };
  if (bySample && sampled.rebuiltBytes !== null) return bySample;
  if (!figures || (figures.rebuiltBytes !== null && figures.caveat === null)) return {};
  // The sample has seen that the size turns on what it could not count, and statistics are in doubt too.
  const hasDensityFormula = figures.source === "pgstattuple" && figures.rebuiltBytes !== null;
  if (bySample && sampled.source !== null && !hasDensityFormula) return bySample;
  const caveat = [figures.caveat, sampled?.caveat ?? skip?.reason].filter(Boolean).join(" ") || null;
  return { figures: { ...figures, caveat } };
}
