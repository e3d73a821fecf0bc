import { formatSource } from "../../catalog/format.ts";
import { formatBytes, formatCount, formatPercent } from "../../platform/format/quantities.ts";
import { vacuum } from "../actions/actions.ts";
import { countedDeadTuples, countsRows, deadBytes, deadShare, liveRowsOf, liveTuples } from "./dead-share.ts";
import { findHoldback, holdbackEvidence } from "./holdback.ts";
import {
  blindSpot,
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type Raised,
  type RuleContext,
  reaches,
  type Subject,
  severityOf,
} from "./subject.ts";

/** Of a narrow key, at the default fill factor. */
const ENTRIES_PER_LEAF = 366;
const USE_EXTENSION = "The leafwatch extension's dead tuple check can tell.";
const PARTIAL = knownLimit(
  `The table's statistics do not show how many of its dead tuples are in a partial index. ${USE_EXTENSION}`,
);
const MAY_BE_REBUILT = blindSpot(
  "The table has many dead tuples, but the index may have been built since and hold none of them. Run VACUUM on the table.",
);
const EDGE_UNSEEN = knownLimit(
  `The table's statistics do not show where in the key range its dead tuples are. ${USE_EXTENSION}`,
);
const WALK_CUT_SHORT = knownLimit(
  "The scan from one end of the index reached its page limit before it found a live tuple. Run VACUUM on the table.",
);
const INDEXES_SKIPPED =
  "The last VACUUM seems to have skipped the table's indexes. VACUUM skips them when INDEX_CLEANUP is off, when few pages have dead tuples, or when the table is close to wraparound.";

/** Why the dead entries are still there, and what removes them. */
function explain(
  subject: Subject,
  context: RuleContext,
  share: number,
): Pick<Raised, "cause" | "causeKind" | "mustPersist" | "actions" | "cautions"> {
  const { figures, activity } = subject;
  const { kind, cause, actions, cautions } = findHoldback(subject, context);
  const entries = countsRows(subject)
    ? (figures.entryCount ?? activity?.indexRows)
    : activity && liveRowsOf(activity);
  const deadEntryCount = share * (entries ?? 0);
  // Rows that VACUUM could not remove would still be on the counter.
  if (activity?.vacuumedAt && countedDeadTuples(activity) < deadEntryCount / 2) {
    const skipped = { cause: INDEXES_SKIPPED, causeKind: "index-cleanup-skipped" };
    return { ...skipped, mustPersist: true, actions: [vacuum(subject)], cautions: [] };
  }
  const mustPersist = kind === "vacuum-due" || kind === "unknown";
  return { cause, causeKind: kind, mustPersist, actions: [...actions, vacuum(subject)], cautions };
}

function countEvidence(subject: Subject): Record<string, string | null> {
  const { figures, activity } = subject;
  const entries = figures.entryCount ?? activity?.indexRows ?? null;
  return {
    [figures.entryCount === null ? "Index entries, as last counted" : "Index entries"]:
      entries === null ? null : formatCount(entries),
    "Live tuples": activity && formatCount(liveTuples(subject, activity)),
    "Dead tuples": activity && formatCount(countedDeadTuples(activity)),
  };
}

export function deadEntries(subject: Subject, context: RuleContext): CheckResult {
  const { figures, thresholds, structure } = subject;
  const { sizeBytes } = figures;
  if (sizeBytes === null) return NOT_MEASURED;
  if (sizeBytes === 0 || sizeBytes < thresholds.tinyBytes) return "clear";
  const dead = deadShare(subject, context);
  if ("reason" in dead) return dead;
  const marginPoints = (100 * (figures.rebuiltMarginBytes ?? 0)) / sizeBytes;
  const isMuch = (share: number): boolean =>
    reaches(subject, "dead-entries", 100 * share, thresholds.deadPercent, marginPoints) &&
    reaches(subject, "dead-entries", deadBytes(subject, context, share), thresholds.tinyBytes);
  if (!isMuch(dead.most)) return "clear";
  if (!isMuch(dead.least)) return structure.predicate === null ? MAY_BE_REBUILT : PARTIAL;

  const isSuspected = figures.deadEntryPercent === null;
  const bytes = deadBytes(subject, context, dead.least);
  const percent = formatPercent(100 * dead.least, 0);
  const explanation = explain(subject, context, dead.least);
  return {
    ...explanation,
    kind: "dead-entries",
    severity: severityOf(subject, "dead-entries", bytes),
    isSuspected,
    summary: isSuspected
      ? `About ${percent} of the index's entries point to dead tuples, according to the table's statistics.`
      : `${percent} of the index's entries point to dead tuples. Removing them would make ${formatBytes(bytes)} reusable, but not shrink the index.`,
    evidence: evidence({
      ...countEvidence(subject),
      ...holdbackEvidence(subject, context),
      Source: isSuspected ? "Table statistics" : formatSource(figures.source),
    }),
    bytesAtStake: bytes,
    cautions: [
      ...explanation.cautions,
      "VACUUM makes the space reusable, but does not shrink the index. Check for bloat afterwards.",
    ],
  };
}

/** A queue's table has lost far more rows than it holds, and updates each a few times at most. */
function isQueueLike({ activity, structure }: Subject): boolean {
  if (!activity || !structure.startsWithSerialKey) return false;
  return activity.rowsDeleted >= Math.max(1, 2 * liveRowsOf(activity), activity.rowsMoved / 3);
}

const EDGE_CAUSE =
  "To find the lowest or highest live key, min(), max() and the planner must step over every dead entry.";

function suspectDeadEdge(subject: Subject, context: RuleContext): CheckResult {
  const { activity, thresholds } = subject;
  const dead = deadShare(subject, context);
  // The check of dead entries reports the same gap, so it is no second blind spot.
  if ("reason" in dead) return knownLimit(dead.reason);
  const fillsEdge = (leaves: number): boolean =>
    reaches(subject, "dead-edge", leaves, thresholds.deadEdgeLeaves);
  const leavesOf = (share: number): number => deadBytes(subject, context, share) / context.blockBytes;
  if (!activity || !fillsEdge(leavesOf(dead.most))) return "clear";
  const isMuch = (share: number): boolean =>
    reaches(subject, "dead-edge", 100 * share, thresholds.deadPercent);
  const deadRows = (liveRowsOf(activity) * dead.least) / (1 - dead.least) || activity.rowsDeleted;
  const leaves = Math.min(leavesOf(dead.least), deadRows / ENTRIES_PER_LEAF);
  if (!isQueueLike(subject) || !isMuch(dead.least) || !fillsEdge(leaves))
    return { ...EDGE_UNSEEN, withdrawsFinding: !isMuch(dead.most) };

  const explanation = explain(subject, context, dead.least);
  return {
    ...explanation,
    kind: "dead-edge",
    severity: "info",
    isSuspected: true,
    summary:
      "The table is used like a queue, so dead entries have probably piled up at one end of the index.",
    cause: `${EDGE_CAUSE} ${explanation.cause}`,
    evidence: evidence({
      "Rows deleted": formatCount(activity.rowsDeleted),
      ...countEvidence(subject),
      ...holdbackEvidence(subject, context),
    }),
    bytesAtStake: null,
    cautions: present(
      ...explanation.cautions,
      "The leafwatch extension's dead tuple check can confirm this.",
    ),
  };
}

export function deadEdge(subject: Subject, context: RuleContext): CheckResult {
  const { figures, thresholds } = subject;
  const { leftDeadLeaves: left, rightDeadLeaves: right, sizeBytes } = figures;
  const fillsEdge = (leaves: number): boolean =>
    reaches(subject, "dead-edge", leaves, thresholds.deadEdgeLeaves);
  if (sizeBytes === null) return NOT_MEASURED;
  if (sizeBytes < thresholds.tinyBytes || !fillsEdge(sizeBytes / context.blockBytes)) return "clear";
  if (left === null || right === null) return suspectDeadEdge(subject, context);
  if (!fillsEdge(Math.max(left, right)))
    return figures.leftWalkCutShort || figures.rightWalkCutShort ? WALK_CUT_SHORT : "clear";

  const counted = (count: number, isCutShort: boolean | null): string | null =>
    count ? `${isCutShort ? "at least " : ""}${formatCount(count)}` : null;
  const atStart = counted(left, figures.leftWalkCutShort);
  const atEnd = counted(right, figures.rightWalkCutShort);
  const [end, count] = left >= right ? ["start", atStart] : ["end", atEnd];
  const explanation = explain(subject, context, (figures.deadEntryPercent ?? 0) / 100);
  return {
    ...explanation,
    kind: "dead-edge",
    severity: "warning",
    isSuspected: false,
    summary: `The ${end} of the index has ${count} leaf pages that hold only dead entries.`,
    cause: `${EDGE_CAUSE} ${explanation.cause}`,
    evidence: evidence({
      "Dead leaf pages at the start": atStart,
      "Dead leaf pages at the end": atEnd,
      ...countEvidence(subject),
      ...holdbackEvidence(subject, context),
    }),
    bytesAtStake: Math.min(sizeBytes, (left + right) * context.blockBytes),
  };
}
