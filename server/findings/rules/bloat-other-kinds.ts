import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { formatBytes, formatPercent } from "../../platform/format/quantities.ts";
import { type Cause, causeOfRoom } from "./bloat-causes.ts";
import { evidence, knownLimit, present, type RuleContext, type Subject, type Unchecked } from "./subject.ts";

// What differs in the bloat of other kinds of index than B-tree.

const CAUSES: Record<string, string> = {
  "dead-rows": "The largest part of the bloat is entries for dead tuples that VACUUM has not removed yet.",
  "pending-list":
    "The largest part of the bloat is the pending list. Cleaning the list makes its pages reusable, but only a rebuild shrinks the file.",
  deletes: "Rows were deleted, and the index has kept their space.",
  "version-churn": "Each non-HOT update added entries, and the index has kept the space of the old ones.",
  "page-splits":
    "The table has had few deletes or updates. The index probably grew by inserts, which fill its pages less than a build does, and further inserts will do the same.",
  "sparse-leaves":
    "The index is larger than its rows need, and the table's statistics do not show why. The usual cause is deletes or updates before the statistics were last reset.",
};
const NOT_PREDICTED = "The last measurement did not predict its size after a rebuild.";
export const WIDE_PREDICTION =
  "The predicted size is too uncertain to tell whether the index is bloated. An exact scan or a trial build may tell.";

export function causeInOtherKind(
  subject: Subject,
  { blockBytes }: RuleContext,
  { sizeBytes, rebuiltBytes, deadBytes }: Record<"sizeBytes" | "rebuiltBytes" | "deadBytes", number>,
): Cause {
  const { freePageBytes, freePercent, counts } = subject.figures;
  const pendingBytes = (counts?.pendingPages ?? 0) * blockBytes;
  const isMost = (bytes: number): boolean => 2 * bytes > sizeBytes - rebuiltBytes;
  const room = causeOfRoom(subject, (sizeBytes - deadBytes) / Math.max(rebuiltBytes, 1));
  const [causeKind = room.causeKind] = present(
    isMost(deadBytes) && "dead-rows",
    isMost(pendingBytes) && "pending-list",
  );
  const isKept = !["pending-list", "page-splits"].includes(causeKind);
  const amount = (bytes: number | null): string | false => (bytes ?? 0) >= blockBytes && formatBytes(bytes);
  const amounts = evidence({
    "Entries for dead tuples": amount(deadBytes),
    "Free pages": amount(freePageBytes),
    "Pending list": amount(pendingBytes),
    "Free space": freePercent !== null && formatPercent(freePercent),
  });
  return {
    causeKind,
    cause: present(CAUSES[causeKind], isKept && accessMethodOf(subject).whySpaceStays).join(" "),
    evidence: [...amounts, ...room.evidence],
  };
}

/**
 * Many servers offer no way to predict these kinds, so that is never a blind spot. Without a prediction, an open
 * finding has lost its grounds: the index is back at its best-known state, or that state no longer applies.
 */
export function limitOfOtherKind({ figures }: Subject, { reason }: Unchecked): Unchecked {
  return figures.rebuiltBytes === null
    ? { ...knownLimit(figures.caveat ?? NOT_PREDICTED), withdrawsFinding: true }
    : knownLimit(reason);
}
