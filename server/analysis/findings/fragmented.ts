import { formatCount, formatPercent } from "../../format/quantities.ts";
import { rebuild, rebuildCautions } from "./actions.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  reaches,
  type Subject,
  type Surroundings,
} from "./subject.ts";
import { isLongIdle } from "./unused.ts";

/** One export or one check of a constraint is no workload. */
const FEWEST_SCANS = 10;

export function fragmented(subject: Subject, surroundings: Surroundings): CheckResult {
  const { figures, usage, thresholds } = subject;
  const { sequentialPercent, leafFragmentationPercent, sizeBytes } = figures;
  // Stock pgstattuple sees only the jumps back, so its figure is a lower bound.
  const scatteredPercent = sequentialPercent === null ? leafFragmentationPercent : 100 - sequentialPercent;
  if (figures.leafPages === 0) return "clear";
  if (sizeBytes === null) return NOT_MEASURED;
  if (scatteredPercent === null) return knownLimit("Its pages were not read.");
  if (!usage) return knownLimit("The server's counters could not be read.");
  const entriesPerScan = usage.entriesRead / Math.max(usage.scanCount, 1);
  const marginPoints = figures.fragmentationMarginPoints ?? 0;
  if (
    usage.scanCount < FEWEST_SCANS ||
    isLongIdle(subject) ||
    // A small index stays in memory, where the order of its leaves costs nothing.
    !reaches(subject, "fragmented", sizeBytes, thresholds.bloatBytes) ||
    !reaches(subject, "fragmented", entriesPerScan, thresholds.longScanEntries) ||
    !reaches(subject, "fragmented", scatteredPercent, thresholds.scatteredPercent, marginPoints)
  )
    return "clear";

  const share = `${sequentialPercent === null ? "At least " : ""}${formatPercent(scatteredPercent, 0)}`;
  return {
    kind: "fragmented",
    severity: "info",
    isSuspected: false,
    mustPersist: false,
    summary: `${share} of its leaves are out of order in the file, and a scan reads ${formatCount(Math.round(entriesPerScan))} entries on average.`,
    cause:
      "Inserts anywhere but at the end of the key order split leaves, and each new half went wherever the file had room. A long range scan follows them with random reads, which read-ahead cannot help.",
    causeKind: "page-splits",
    evidence: evidence({
      "Sequential links": sequentialPercent !== null && formatPercent(sequentialPercent),
      "Leaf fragmentation": formatPercent(leafFragmentationPercent),
      Scans: formatCount(usage.scanCount),
      "Entries read": formatCount(usage.entriesRead),
    }),
    bytesAtStake: sizeBytes,
    actions: [rebuild(subject)],
    cautions: [
      ...rebuildCautions(subject, surroundings),
      "The gain is speed, and only for scans that come from disk. Further random inserts scatter the leaves again. A lower fill factor puts that off.",
    ],
  };
}
