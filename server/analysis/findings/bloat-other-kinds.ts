import { formatAccessMethod } from "../../format/labels.ts";
import { formatBytes, formatCount, formatPercent } from "../../format/quantities.ts";
import { rebuild, rebuildCautions } from "./actions.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  reaches,
  type Subject,
  type Surroundings,
} from "./subject.ts";

/** Of the fill factor's reach. Fresh indexes of these kinds can be half empty. */
const EMPTIED_PERCENT = 80;

export function canBeEmptied(accessMethod: string): boolean {
  return ["hash", "gist", "spgist"].includes(accessMethod);
}

/** No prediction backs this, so it takes a nearly empty file and the deletes to explain it. Nulls leave a hash index empty too. */
export function emptied(subject: Subject, surroundings: Surroundings): CheckResult {
  const { figures, activity, thresholds, fillFactorPercent, accessMethod, open } = subject;
  const { freePercent, sizeBytes } = figures;
  if (freePercent === null || sizeBytes === null) return knownLimit("Only B-trees have a predicted size.");
  const emptyPercent = 100 - (100 * (100 - freePercent)) / (fillFactorPercent ?? 90);
  const freeBytes = Math.round((sizeBytes * emptyPercent) / 100);
  const hasLostRows = activity !== null && activity.rowsDeleted + activity.rowsMoved > 2 * activity.liveRows;
  if (
    !(hasLostRows || open.bloat) ||
    sizeBytes < thresholds.tinyBytes ||
    !reaches(subject, "bloat", freeBytes, thresholds.bloatBytes) ||
    !reaches(
      subject,
      "bloat",
      emptyPercent,
      Math.max(EMPTIED_PERCENT, thresholds.bloatPercent),
      figures.freeMarginPoints ?? 0,
    )
  )
    return "clear";
  return {
    kind: "bloat",
    severity: "warning",
    isSuspected: true,
    mustPersist: false,
    summary: `${formatPercent(freePercent, 0)} of its ${formatBytes(sizeBytes)} is free space, so a rebuild should give much of it back.`,
    cause: "Its table has lost far more rows than it holds, and VACUUM does not shrink an index's file.",
    causeKind: "free-pages",
    evidence: evidence({
      "Rows deleted": activity && formatCount(activity.rowsDeleted),
      "Rows now": activity && formatCount(activity.liveRows),
    }),
    bytesAtStake: freeBytes,
    actions: [rebuild(subject)],
    cautions: [
      ...rebuildCautions(subject, surroundings),
      `The size of a rebuilt ${formatAccessMethod(accessMethod)} index cannot be predicted.`,
    ],
  };
}
