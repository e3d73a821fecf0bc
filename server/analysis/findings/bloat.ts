import { formatSource } from "../../format/labels.ts";
import { formatBytes, formatCount, formatPercent, formatShare, withMargin } from "../../format/quantities.ts";
import { BTREE_FILL_FACTOR_PERCENT } from "../../model/catalog.ts";
import { rebuild, rebuildCautions } from "./actions.ts";
import { bytesInUse, deadBytes } from "./dead-entries.ts";
import {
  blindSpot,
  type CheckResult,
  evidence,
  NOT_MEASURED,
  present,
  reaches,
  type Subject,
  type Surroundings,
  severityOf,
} from "./subject.ts";

const CAUSES = {
  "free-pages":
    "A range of keys was deleted whole, as when a queue drains. Its pages are free for reuse, but the file does not shrink.",
  "unmerged-duplicates":
    "Equal keys are stored one by one. A rebuild merges them into posting lists, which inserts do only when a page is full.",
  "version-churn":
    "Updates left old versions of rows all over the index. VACUUM has removed them, and the leaves that split to hold them stay part empty.",
  deletes:
    "Deletes have thinned the leaves. PostgreSQL never merges leaves, and only keys that belong on them can reuse the room.",
  "page-splits":
    "Next to nothing was deleted. New keys arrive at the start or inside of the key order, where a full leaf splits in two and only one half fills again. New rows will go on doing that.",
  "dead-rows": "Most of the gain is entries of dead rows, which VACUUM has not removed yet.",
  "sparse-leaves":
    "The index holds far less than it has room for, and the table's counters do not show why. Deletes or updates before their last reset are the usual reason.",
} as const;

/** Stock pgstattuple gives page counts, and an estimate not even those. */
function freeBytes({ figures }: Subject, { blockBytes }: Surroundings): number | null {
  const { freePageBytes, deletedPages, emptyPages } = figures;
  return freePageBytes ?? (deletedPages === null ? null : blockBytes * (deletedPages + (emptyPages ?? 0)));
}

function causeOf(
  { figures, activity }: Subject,
  gainBytes: number,
  free: number,
  dead: number,
): keyof typeof CAUSES {
  const sparse = gainBytes - free - dead;
  if (dead > Math.max(free, sparse)) return "dead-rows";
  if (free >= sparse) return "free-pages";
  if ((figures.unmergedBytes ?? 0) >= sparse / 2) return "unmerged-duplicates";
  // A handful of changed rows cannot explain the waste.
  const changes = activity ? activity.rowsDeleted + activity.rowsMoved : 0;
  if (!activity) return "sparse-leaves";
  if (changes < 0.1 * Math.max(activity.liveRows, 1)) {
    const hasCountedInserts =
      activity.rowsInserted >= Math.max(activity.liveRows, activity.catalogRows ?? 0, 1) / 2;
    return hasCountedInserts && (figures.leafDensityPercent ?? 50) >= 45 ? "page-splits" : "sparse-leaves";
  }
  return activity.rowsMoved > activity.rowsDeleted ? "version-churn" : "deletes";
}

/** A gain from pgstattuple's density holds dead rows only as far as statistics have corrected it. */
function deadPartOfGain(
  subject: Subject,
  surroundings: Surroundings,
  sizeBytes: number,
  gainBytes: number,
): number {
  const inUse = subject.figures.source === "pgstattuple" ? bytesInUse(subject, surroundings) : null;
  const byDensity =
    inUse === null ? 0 : sizeBytes - (100 * inUse) / (subject.fillFactorPercent ?? BTREE_FILL_FACTOR_PERCENT);
  return Math.max(0, Math.min(deadBytes(subject, surroundings), gainBytes - Math.max(0, byDensity)));
}

export function bloat(subject: Subject, surroundings: Surroundings, awaitsVacuum: boolean): CheckResult {
  const { figures, thresholds, activity, outlook } = subject;
  const { sizeBytes, rebuiltBytes } = figures;
  if (sizeBytes === null) return NOT_MEASURED;
  if (sizeBytes < thresholds.tinyBytes || !reaches(subject, "bloat", sizeBytes, thresholds.bloatBytes))
    return "clear";
  if (rebuiltBytes === null) return blindSpot(figures.caveat ?? "Its size after a rebuild is unknown.");
  const gainBytes = sizeBytes - rebuiltBytes;
  const marginBytes = figures.rebuiltMarginBytes ?? 0;
  const dead = deadPartOfGain(subject, surroundings, sizeBytes, gainBytes);
  // VACUUM is the first cure for dead entries, so only the rest can call for a rebuild now.
  const judgedBytes = awaitsVacuum && !subject.open.bloat ? gainBytes - dead : gainBytes;
  const bar = Math.max(thresholds.bloatBytes, (thresholds.bloatPercent / 100) * sizeBytes);
  if (gainBytes <= 0) return "clear";
  if (!reaches(subject, "bloat", judgedBytes, bar, marginBytes)) return "clear";

  const free = freeBytes(subject, surroundings);
  const causeKind = causeOf(subject, gainBytes, free ?? 0, dead);
  const willRelapse = outlook?.willLast === false;
  const severity = severityOf(subject, "bloat", gainBytes);
  const [key, ...otherKeys] = subject.structure.keys;
  const gain = withMargin(gainBytes, marginBytes, formatBytes);
  const amount = (bytes: number | null): string | null => (bytes && bytes > 0 ? formatBytes(bytes) : null);
  return {
    kind: "bloat",
    severity: willRelapse ? (severity === "critical" ? "warning" : "info") : severity,
    isSuspected: figures.source === "estimate",
    mustPersist: false,
    summary: `A rebuild gives back ${gain}, ${formatShare(gainBytes, sizeBytes)} of its ${formatBytes(sizeBytes)}${willRelapse ? ", but that would not last" : ""}.`,
    cause: CAUSES[causeKind],
    causeKind,
    evidence: evidence({
      "After a rebuild": formatBytes(rebuiltBytes),
      "Leaf density": figures.leafDensityPercent !== null && formatPercent(figures.leafDensityPercent),
      "Sparse leaves": amount(figures.sparseLeafBytes),
      "Unmerged duplicates": causeKind === "unmerged-duplicates" && amount(figures.unmergedBytes),
      "Free pages": amount(free),
      "Dead rows": amount(figures.deadRowBytes),
      "Rows deleted": activity && causeKind === "deletes" && formatCount(activity.rowsDeleted),
      "Updates that were not HOT":
        activity && causeKind === "version-churn" && formatCount(activity.rowsMoved),
      Source: formatSource(figures.source),
    }),
    bytesAtStake: gainBytes,
    actions: [rebuild(subject)],
    cautions: present(
      ...rebuildCautions(subject, surroundings),
      causeKind === "page-splits" &&
        key?.isDescending &&
        otherKeys.length === 0 &&
        "An ascending index on this key serves the same queries by reading backwards, and stays full.",
      awaitsVacuum &&
        "Deal with its dead entries first. A rebuild keeps those that an old snapshot can still see.",
      figures.caveat,
    ),
  };
}
