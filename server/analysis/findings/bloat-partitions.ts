import { formatBytes, formatCounted } from "../../format/quantities.ts";
import { rebuild } from "./actions.ts";
import { bloat } from "./bloat.ts";
import {
  type CheckResult,
  evidence,
  isRaised,
  reaches,
  type Subject,
  type Surroundings,
  severityOf,
} from "./subject.ts";

const MOST_STATEMENTS = 50;

/** Waste that is spread so thinly that no partition has enough. `partitions` have no finding about it of their own. */
export function spreadBloat(parent: Subject, partitions: Subject[], surroundings: Surroundings): CheckResult {
  const bloated = partitions
    .map((partition) => ({
      ...partition,
      open: parent.open,
      thresholds: { ...partition.thresholds, bloatBytes: 0 },
    }))
    .map((partition) => bloat(partition, surroundings, false))
    .filter(isRaised)
    .sort((a, b) => (b.bytesAtStake ?? 0) - (a.bytesAtStake ?? 0));
  const gainBytes = bloated.reduce((sum, { bytesAtStake }) => sum + (bytesAtStake ?? 0), 0);
  const [worst] = bloated;
  if (!worst || !reaches(parent, "bloat", gainBytes, parent.thresholds.bloatBytes)) return "clear";

  const whole = rebuild(parent);
  const statement = bloated.flatMap(({ actions }) => actions.map((action) => action.statement)).join("\n");
  return {
    ...worst,
    severity: severityOf(parent, "bloat", gainBytes),
    isSuspected: bloated.some(({ isSuspected }) => isSuspected),
    summary: `Rebuilding ${formatCounted(bloated.length, "small partition")} gives back ${formatBytes(gainBytes)} in all.`,
    evidence: evidence({
      "Partitions past the threshold's share": String(bloated.length),
      "Largest gain": formatBytes(worst.bytesAtStake),
    }),
    bytesAtStake: gainBytes,
    actions: [
      bloated.length > MOST_STATEMENTS
        ? whole
        : { ...whole, purpose: "Rebuild those partitions' indexes, one by one.", statement },
    ],
  };
}
