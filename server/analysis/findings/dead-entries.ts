import { formatSource } from "../../format/labels.ts";
import { formatBytes, formatCount, formatPercent } from "../../format/quantities.ts";
import { vacuum } from "./actions.ts";
import { findHoldback, type Holdback, holdbackEvidence } from "./holdback.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type Raised,
  reaches,
  type Subject,
  type Surroundings,
  severityOf,
} from "./subject.ts";

/** Of a narrow key, at the default fill factor. */
const ENTRIES_PER_LEAF = 366;
const WIDE_ENTRY_BYTES = 500;
/** Counters that know of fewer of a table's rows than this have missed its past. */
const COUNTED_SHARE = 0.25;
const NEEDS_TABLE_CHECK = knownLimit(
  "The table's counters do not tell, and the leafwatch extension has not checked its rows.",
);

/** Counted dead rows that can have an entry. A HOT update leaves none. */
function countedDeadRows({ activity, accessMethod, structure, isPartitioned }: Subject): number | null {
  // A partial index may hold none of the dead rows.
  if (!activity || accessMethod !== "btree" || structure.predicate !== null || isPartitioned) return null;
  return Math.min(activity.deadRows, activity.rowsDeleted + activity.rowsMoved);
}

/** As measured, or else by the table's counters. */
function deadShare(subject: Subject): number | null {
  const { figures, activity } = subject;
  if (figures.deadEntryPercent !== null) return figures.deadEntryPercent / 100;
  if (figures.entryCount === 0) return 0;
  const deadRows = countedDeadRows(subject);
  if (deadRows === null || !activity) return null;
  // After a reset the counts start from nothing, while the catalog's still holds.
  const { liveRows, catalogRows, vacuumedAt } = activity;
  if (!vacuumedAt && liveRows + activity.deadRows < COUNTED_SHARE * (catalogRows ?? 0)) return null;
  return deadRows / Math.max(deadRows + liveRows, catalogRows ?? 0, 1);
}

/** What stock pgstattuple found on the leaves, live or dead. */
export function bytesInUse({ figures }: Subject, { blockBytes }: Surroundings): number | null {
  const { leafPages, leafDensityPercent } = figures;
  return leafPages === null ? null : (leafPages * blockBytes * (leafDensityPercent ?? 0)) / 100;
}

/** A few dead rows can be most of what is left in a large and nearly empty file. */
export function deadBytes(subject: Subject, surroundings: Surroundings): number {
  const { deadRowBytes, sizeBytes } = subject.figures;
  if (deadRowBytes !== null) return deadRowBytes;
  const byShare = (deadShare(subject) ?? 0) * (bytesInUse(subject, surroundings) ?? sizeBytes ?? 0);
  return Math.round(Math.min(byShare, WIDE_ENTRY_BYTES * (countedDeadRows(subject) ?? 0)));
}

function cure(
  subject: Subject,
  { kind, actions }: Holdback,
): Pick<Raised, "causeKind" | "mustPersist" | "actions"> {
  const mustPersist = kind === "vacuum-due" || kind === "unknown";
  return { causeKind: kind, mustPersist, actions: [...actions, vacuum(subject)] };
}

export function deadEntries(subject: Subject, surroundings: Surroundings): CheckResult {
  const { figures, thresholds } = subject;
  const { sizeBytes } = figures;
  const share = deadShare(subject);
  if (!sizeBytes) return NOT_MEASURED;
  if (share === null) return NEEDS_TABLE_CHECK;
  const marginPoints = (100 * (figures.rebuiltMarginBytes ?? 0)) / sizeBytes;
  const bytes = deadBytes(subject, surroundings);
  if (
    !reaches(subject, "dead-entries", 100 * share, thresholds.deadPercent, marginPoints) ||
    !reaches(subject, "dead-entries", bytes, thresholds.tinyBytes)
  )
    return "clear";

  const isSuspected = figures.deadEntryPercent === null;
  const holdback = findHoldback(subject, surroundings);
  const percent = formatPercent(100 * share, 0);
  return {
    kind: "dead-entries",
    severity: severityOf(subject, "dead-entries", bytes),
    isSuspected,
    summary: isSuspected
      ? `By the table's counters, about ${percent} of its entries belong to dead rows.`
      : `${percent} of its entries belong to dead rows, and take ${formatBytes(bytes)}.`,
    cause: holdback.cause,
    evidence: evidence({
      Entries: figures.entryCount !== null && formatCount(figures.entryCount),
      "Dead rows counted": isSuspected && formatCount(countedDeadRows(subject)),
      ...holdbackEvidence(subject, surroundings),
      Source: isSuspected ? "Table statistics" : formatSource(figures.source),
    }),
    bytesAtStake: bytes,
    cautions: [
      ...holdback.cautions,
      "VACUUM makes the room reusable, and does not shrink the file. See afterwards whether a rebuild is worth it.",
    ],
    ...cure(subject, holdback),
  };
}

/** A queue's table has lost far more rows than it holds, and updates each a few times at most. */
function suspectedEdgeLeaves(subject: Subject): number | null {
  const { activity, structure, thresholds } = subject;
  const deadRows = countedDeadRows(subject);
  if (deadRows === null || !activity || deadShare(subject) === null) return null;
  const { liveRows, rowsDeleted, rowsMoved } = activity;
  const isQueueLike = structure.startsWithSerialKey && rowsDeleted >= Math.max(2 * liveRows, rowsMoved / 3);
  const isMuch = reaches(subject, "dead-edge", 100 * (deadShare(subject) ?? 0), thresholds.deadPercent);
  return isQueueLike && isMuch ? Math.round(deadRows / ENTRIES_PER_LEAF) : 0;
}

export function deadEdge(subject: Subject, surroundings: Surroundings): CheckResult {
  const { figures, thresholds, activity } = subject;
  const { leftDeadLeaves: left, rightDeadLeaves: right, sizeBytes } = figures;
  const isSuspected = left === null || right === null;
  const leaves = isSuspected ? suspectedEdgeLeaves(subject) : Math.max(left, right);
  if (sizeBytes === null) return NOT_MEASURED;
  if (leaves === null) return NEEDS_TABLE_CHECK;
  if (sizeBytes < thresholds.tinyBytes || !reaches(subject, "dead-edge", leaves, thresholds.deadEdgeLeaves))
    return "clear";

  const counted = (count: number | null, isCutShort: boolean | null): string | null =>
    count ? `${isCutShort ? "at least " : ""}${formatCount(count)}` : null;
  const [atStart, atEnd] = [
    counted(left, figures.leftWalkCutShort),
    counted(right, figures.rightWalkCutShort),
  ];
  const [end, count] = leaves === left ? ["start", atStart] : ["end", atEnd];
  const holdback = findHoldback(subject, surroundings);
  return {
    kind: "dead-edge",
    severity: isSuspected ? "info" : "warning",
    isSuspected,
    summary: isSuspected
      ? "Its table is emptied like a queue, so dead entries have probably piled up at one end of its keys."
      : `The ${end} of its key order has ${count} leaves of nothing but dead entries.`,
    cause: `The planner looks for the lowest and highest live key, as min() and max() do, and must walk past every dead one. ${holdback.cause}`,
    evidence: evidence({
      "Dead leaves at the start": atStart,
      "Dead leaves at the end": atEnd,
      "Rows inserted": isSuspected && formatCount(activity?.rowsInserted ?? null),
      "Rows deleted": isSuspected && formatCount(activity?.rowsDeleted ?? null),
      "Dead rows counted": isSuspected && formatCount(countedDeadRows(subject)),
      ...holdbackEvidence(subject, surroundings),
    }),
    bytesAtStake: isSuspected ? null : Math.min(sizeBytes, (left + right) * surroundings.blockBytes),
    cautions: present(
      ...holdback.cautions,
      isSuspected && "The leafwatch extension, with its check of dead rows, can confirm this.",
    ),
    ...cure(subject, holdback),
  };
}
