import { formatCount, formatPercent } from "../../platform/format/quantities.ts";
import { rebuild, rebuildCautions } from "../actions/actions.ts";
import { NO_COUNTERS } from "./dead-share.ts";
import { type CheckResult, evidence, knownLimit, NOT_MEASURED, reaches, type Subject } from "./subject.ts";
import { isLongIdle } from "./unused.ts";

/** One export or one check of a constraint is no workload. */
const FEWEST_SCANS = 10;
const UNREAD = knownLimit(
  "An estimate cannot show leaf fragmentation. Measuring it needs pgstattuple or the leafwatch extension, and enough page budget to read the index.",
);
const JUMPS_UNSEEN = knownLimit(
  "pgstattuple counts only the leaf pages whose next page is earlier in the file. The leafwatch extension also counts forward jumps.",
);

export function fragmented(subject: Subject): CheckResult {
  const { figures, usage, thresholds } = subject;
  const { sequentialPercent, leafFragmentationPercent, sizeBytes } = figures;
  // Stock pgstattuple sees only the jumps back, so its figure is a lower bound.
  const scatteredPercent = sequentialPercent === null ? leafFragmentationPercent : 100 - sequentialPercent;
  if (sizeBytes === null) return NOT_MEASURED;
  // A small index stays in memory, where the order of its leaves costs nothing.
  const isSmall =
    sizeBytes < thresholds.tinyBytes || !reaches(subject, "fragmented", sizeBytes, thresholds.bloatBytes);
  if (isSmall || figures.leafPages === 0) return "clear";
  const marginPoints = figures.fragmentationMarginPoints ?? 0;
  const isScattered = (percent: number): boolean =>
    reaches(subject, "fragmented", percent, thresholds.scatteredPercent, marginPoints);
  // A split makes one jump ahead for each jump back.
  const mostRatio = sequentialPercent === null ? 2 : 1;
  if (scatteredPercent !== null && !isScattered(mostRatio * scatteredPercent)) return "clear";
  if (!usage) return scatteredPercent === null ? UNREAD : NO_COUNTERS;
  const entriesPerScan = usage.entriesRead / Math.max(usage.scanCount, 1);
  const hasLongScans =
    usage.scanCount >= FEWEST_SCANS &&
    !isLongIdle(subject) &&
    reaches(subject, "fragmented", entriesPerScan, thresholds.longScanEntries);
  if (!hasLongScans) return "clear";
  if (scatteredPercent === null) return UNREAD;
  if (!isScattered(scatteredPercent)) return JUMPS_UNSEEN;

  const share = `${sequentialPercent === null ? "At least " : ""}${formatPercent(scatteredPercent, 0)}`;
  return {
    kind: "fragmented",
    severity: "info",
    isSuspected: false,
    mustPersist: false,
    summary: `${share} of the leaf pages are out of order on disk, and the average index scan reads ${formatCount(Math.round(entriesPerScan))} entries.`,
    cause:
      "When a leaf page splits, the new page goes at the end of the file or wherever VACUUM freed one. A long range scan then needs random reads, which read-ahead cannot speed up.",
    causeKind: "page-splits",
    evidence: evidence({
      "Leaf pages in order": sequentialPercent !== null && formatPercent(sequentialPercent),
      "Leaf fragmentation": leafFragmentationPercent !== null && formatPercent(leafFragmentationPercent),
      "Index scans": formatCount(usage.scanCount),
      "Entries read": formatCount(usage.entriesRead),
    }),
    bytesAtStake: sizeBytes,
    actions: [rebuild(subject)],
    cautions: [
      ...rebuildCautions(subject),
      "A rebuild speeds up only the scans that read from disk. Random inserts will fragment the index again; a lower fillfactor delays that.",
    ],
  };
}
