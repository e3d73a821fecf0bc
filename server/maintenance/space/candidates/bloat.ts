import { describeHolder } from "../../../catalog/format.ts";
import { accessMethodOf } from "../../../catalog/model/access-methods.ts";
import type { Horizon } from "../../../catalog/model/horizon.ts";
import { deadBytes, deadShare } from "../../../findings/rules/dead-share.ts";
import { isToBlame } from "../../../findings/rules/holdback.ts";
import type { RuleContext } from "../../../findings/rules/subject.ts";
import type { BloatParts } from "../../../findings/rules/table-causes.ts";
import type { PlanIndex, PlanTable } from "../facts.ts";

// How much of a relation's bloat a plan can count on.

/** A prediction can be this far off, beyond the margin of its sample. */
export const LEAST_BLOAT_PERCENT = 5;
const OLD_SNAPSHOT_MS = 60_000;

export interface Bloat {
  sizeBytes: number;
  /** Without `keptBytes`. Negative if the relation would grow. */
  bytes: number;
  marginBytes: number;
  /** Dead tuples that an old snapshot may still see, and a sentence about that snapshot. */
  keptBytes: number;
  keeper: string | null;
}

export function isReal({ sizeBytes, marginBytes }: Bloat, bytes: number, tinyBytes: number): boolean {
  return sizeBytes >= tinyBytes && bytes > marginBytes && 100 * bytes >= LEAST_BLOAT_PERCENT * sizeBytes;
}

/** A finding must be sure before it blames a session. A promise must allow for any that may outlast the plan. */
function findKeeper(horizon: Horizon | null | undefined, vacuumedAt: string | null): string | null {
  if (!horizon?.holder || horizon.ageTransactions === 0) return null;
  const { holder, at } = horizon;
  const isOld = holder.since !== null && Date.parse(at) - Date.parse(holder.since) >= OLD_SNAPSHOT_MS;
  const isIdle = holder.detail?.includes("idle in transaction") || holder.kind === "prepared-transaction";
  if (!isOld && !isIdle && !isToBlame(horizon, vacuumedAt)) return null;
  return `${describeHolder(holder, at)}${holder.since ? "," : ""} holds an old snapshot.`;
}

function toBloat(
  sizeBytes: number,
  rebuiltBytes: number,
  marginBytes: number | null,
  keeper: string | null,
  deadTupleBytes: () => number,
): Bloat {
  const keptBytes = keeper
    ? Math.round(Math.max(0, Math.min(sizeBytes - rebuiltBytes, deadTupleBytes())))
    : 0;
  return {
    sizeBytes,
    bytes: sizeBytes - rebuiltBytes - keptBytes,
    marginBytes: marginBytes ?? 0,
    keptBytes,
    keeper,
  };
}

/** Null without a prediction. */
export function bloatOfIndex(index: PlanIndex, context: RuleContext): Bloat | null {
  const { sizeBytes, rebuiltBytes, rebuiltMarginBytes, deadRowBytes } = index.figures;
  if (sizeBytes === null || rebuiltBytes === null || !accessMethodOf(index).isPredicted) return null;
  const keeper = findKeeper(context.conditions?.horizon, index.activity?.vacuumedAt ?? null);
  return toBloat(sizeBytes, rebuiltBytes, rebuiltMarginBytes, keeper, () => {
    const dead = deadShare(index, context);
    return deadRowBytes ?? ("reason" in dead ? sizeBytes : deadBytes(index, context, dead.most));
  });
}

export function bloatOfTable(table: PlanTable, parts: BloatParts, { conditions }: RuleContext): Bloat {
  const { counters, fillFactorPercent, space } = table;
  const { sizeBytes, bloatBytes, marginBytes, deadBytes } = parts;
  const keeper = findKeeper(conditions?.horizon, counters?.vacuumedAt ?? null);
  // A rewrite copies them with the room that fillfactor reserves. A figure from the counters has that already.
  const copiedBytes = space?.deadTupleBytes ? (100 * deadBytes) / fillFactorPercent : deadBytes;
  return toBloat(sizeBytes, sizeBytes - bloatBytes, marginBytes, keeper, () => copiedBytes);
}
