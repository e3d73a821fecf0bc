import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { formatBytes, formatCount, formatPercent } from "../../platform/format/quantities.ts";
import { rebuild, rebuildCautions } from "../actions/actions.ts";
import { isBloat, isTooSmallForBloat } from "./bloat.ts";
import { type Cause, causeOfRoom } from "./bloat-causes.ts";
import { liveRowsOf } from "./dead-share.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  type RuleContext,
  type Subject,
} from "./subject.ts";

// Hash, GiST and SP-GiST indexes have no predicted size, and a fresh one can be mostly empty. So bloat is
// suspected only where free space has a second sign beside it, and is never ruled out.

/** Of the fill factor's reach. */
const EMPTIED_PERCENT = 80;
/** With no emptied page it takes more: a build leaves an index of nested boxes 69% empty. */
const THINNED_PERCENT = 90;
/** A hash entry, with its line pointer. */
const HASH_ENTRY_BYTES = 20;
/** A build rounds its buckets up to a power of two, and from this many on by a quarter at most. */
const COARSE_BUCKETS = 512;

interface Suspicion extends Cause {
  bloatBytes: number;
}

/** A build makes buckets for all of the table's rows, even those that are null or that a condition leaves out. */
function oversizedHash(
  { activity, fillFactorPercent }: Subject,
  { blockBytes }: RuleContext,
  sizeBytes: number,
  usedBytes: number,
): Suspicion | null {
  // Without a count in the catalog, a build guesses the rows from the table's size.
  if (!activity || activity.catalogRows === null) return null;
  const rows = Math.max(activity.catalogRows, activity.liveRows + activity.deadRows);
  const buckets = (100 * rows * HASH_ENTRY_BYTES) / (blockBytes * (fillFactorPercent ?? 75));
  const mostBuckets = buckets > COARSE_BUCKETS ? 1.25 * buckets : Math.max(2, 2 * buckets);
  // At worst every entry is on an overflow page. The metapage and a bitmap page come on top.
  const neededBytes = Math.round(blockBytes * (mostBuckets + 2) + usedBytes);
  return {
    bloatBytes: sizeBytes - neededBytes,
    causeKind: "free-pages",
    cause:
      "The index is far larger than a new one would be for the table's current rows. A hash index never shrinks by itself.",
    evidence: evidence({
      "Live tuples": formatCount(liveRowsOf(activity)),
      "Size after rebuild, at most": formatBytes(neededBytes),
    }),
  };
}

/** An extension's operator class may split pages so unevenly that a build leaves them 99% empty, as cube's can. */
function hasBuiltInClasses({ structure }: Subject): boolean {
  return structure.keys.every(({ comparison }) => Number.parseInt(comparison, 10) < FIRST_USER_OID);
}

function emptiedTree(subject: Subject, sizeBytes: number, usedBytes: number): Suspicion | null {
  const { figures, fillFactorPercent } = subject;
  const neededBytes = (100 * usedBytes) / (fillFactorPercent ?? 90);
  const emptyPercent = 100 * (1 - neededBytes / sizeBytes);
  // A build would not pack its pages either.
  const bloatBytes = Math.round(sizeBytes - 2 * neededBytes);
  // A build leaves no such page: only VACUUM does.
  const emptiedPages = figures.counts?.deletedPages ?? figures.counts?.emptyPages ?? 0;
  if (emptyPercent < (emptiedPages > 0 ? EMPTIED_PERCENT : THINNED_PERCENT)) return null;
  const cause = causeOfRoom(subject, sizeBytes / Math.max(neededBytes, 1));
  if (emptiedPages === 0 && (cause.causeKind === "sparse-leaves" || !hasBuiltInClasses(subject))) return null;
  const emptied = evidence({ "Pages emptied by VACUUM": emptiedPages > 0 && formatCount(emptiedPages) });
  return { ...cause, bloatBytes, evidence: [...emptied, ...cause.evidence] };
}

export function emptied(subject: Subject, context: RuleContext): CheckResult {
  const { figures, accessMethod, activity, open } = subject;
  const { freePercent, sizeBytes } = figures;
  if (sizeBytes === null) return NOT_MEASURED;
  if (isTooSmallForBloat(subject, sizeBytes)) return "clear";
  const unpredicted = `Leafwatch cannot predict the size of a rebuilt ${accessMethodOf(subject).label} index`;
  if (freePercent === null) return knownLimit(`${unpredicted}, and has not read the index's pages.`);

  // Noise inside the margin neither opens a finding nor closes one.
  const marginPoints = (figures.freeMarginPoints ?? 0) * (open.bloat ? -1 : 1);
  const usedBytes = (sizeBytes * Math.max(0, 100 - freePercent + marginPoints)) / 100;
  const suspicion =
    accessMethod === "hash"
      ? oversizedHash(subject, context, sizeBytes, usedBytes)
      : emptiedTree(subject, sizeBytes, usedBytes);
  if (!suspicion || !isBloat(subject, suspicion.bloatBytes, sizeBytes)) {
    const reason = `${unpredicted}, so it finds bloat only when the index is nearly empty.`;
    return { ...knownLimit(reason), withdrawsFinding: activity !== null };
  }
  const { bloatBytes, ...cause } = suspicion;
  return {
    ...cause,
    kind: "bloat",
    severity: "warning",
    isSuspected: true,
    mustPersist: false,
    summary: `${formatPercent(freePercent, 0)} of this ${formatBytes(sizeBytes)} index is free space, and much of that is probably bloat.`,
    bytesAtStake: bloatBytes,
    actions: [rebuild(subject)],
    cautions: [...rebuildCautions(subject), `${unpredicted}, so the reclaimable space is a rough estimate.`],
  };
}
