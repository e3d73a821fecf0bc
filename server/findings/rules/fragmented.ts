import { formatCount, formatPercent } from "../../platform/format/quantities.ts";
import { rebuild, rebuildCautions } from "../actions/actions.ts";
import { NO_COUNTERS } from "./dead-share.ts";
import { type CheckResult, evidence, knownLimit, NOT_MEASURED, reaches, type Subject } from "./subject.ts";
import { isLongIdle } from "./unused.ts";

/** One export or one check of a constraint is no workload. */
const FEWEST_SCANS = 10;
const UNREAD = knownLimit(
  "An estimate does not show the order of its leaves. That takes pgstattuple or the leafwatch extension, and a budget that lets it read them.",
);
const JUMPS_UNSEEN = knownLimit(
  "pgstattuple counts only the leaves that jump back in the file. The leafwatch extension also counts those that jump ahead.",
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
    summary: `${share} of its leaves are out of order in the file, and a scan reads ${formatCount(Math.round(entriesPerScan))} entries on average.`,
    cause:
      "When a leaf splits, the new page goes wherever the file has room: at its end, or where VACUUM freed one. A long range scan follows such leaves with random reads, which read-ahead cannot help.",
    causeKind: "page-splits",
    evidence: evidence({
      "Sequential links": sequentialPercent !== null && formatPercent(sequentialPercent),
      "Leaf fragmentation": leafFragmentationPercent !== null && formatPercent(leafFragmentationPercent),
      Scans: formatCount(usage.scanCount),
      "Entries read": formatCount(usage.entriesRead),
    }),
    bytesAtStake: sizeBytes,
    actions: [rebuild(subject)],
    cautions: [
      ...rebuildCautions(subject),
      "The gain is speed, and only for scans that come from disk. Further random inserts scatter the leaves again. A lower fill factor puts that off.",
    ],
  };
}
