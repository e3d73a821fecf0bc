import { formatBytes, formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { rebuild } from "../actions/actions.ts";
import { bloat } from "./bloat.ts";
import {
  type CheckResult,
  type CheckResults,
  evidence,
  isRaised,
  isUnchecked,
  knownLimit,
  type Raised,
  type RuleContext,
  reaches,
  type Subject,
  severityOf,
} from "./subject.ts";

/** No blind spot, since each of those partitions counts as one already. */
const PARTLY_CHECKED = knownLimit("Some of its partitions were not checked for bloat.");

function gainOf(findings: Raised[]): number {
  return findings.reduce((sum, { bytesAtStake }) => sum + (bytesAtStake ?? 0), 0);
}

/** The first finding with the cause that accounts for the most bytes. */
function withMainCause<Found extends Raised>(findings: Found[]): Found | undefined {
  const groups = [...groupBy(findings, ({ causeKind }) => causeKind).values()];
  return groups.sort((a, b) => gainOf(b) - gainOf(a))[0]?.[0];
}

/** Bloat that is spread so thinly that no partition has enough for a finding of its own. */
export function spreadBloat(
  parent: Subject,
  partitions: [Subject, CheckResults][],
  context: RuleContext,
): CheckResult {
  const small = partitions
    .filter(([, results]) => results.bloat === "clear" && !isRaised(results["dead-entries"]))
    .map(([partition]) => {
      const thresholds = { ...partition.thresholds, bloatBytes: 0 };
      return {
        partition,
        result: bloat({ ...partition, open: parent.open, thresholds }, context, false),
      };
    });
  const bloated = small
    .flatMap(({ partition, result }) => (isRaised(result) ? { ...result, partition } : []))
    .sort((a, b) => (b.bytesAtStake ?? 0) - (a.bytesAtStake ?? 0));
  const gainBytes = gainOf(bloated);
  const isMuch = (bytes: number): boolean => reaches(parent, "bloat", bytes, parent.thresholds.bloatBytes);
  const example = withMainCause(bloated);
  if (!example || !isMuch(gainBytes)) {
    // Each of these is too small to be a blind spot, but together they may hide enough.
    const unknown = small.filter(({ result }) => isUnchecked(result));
    const hiddenBytes = unknown.reduce((sum, { partition }) => sum + (partition.figures.sizeBytes ?? 0), 0);
    if (unknown[0] && isMuch(gainBytes + hiddenBytes)) return unknown[0].result;
    return partitions.some(([, results]) => isUnchecked(results.bloat)) ? PARTLY_CHECKED : "clear";
  }

  const { partition, ...finding } = example;
  const statement = bloated.flatMap(({ actions }) => actions.map((action) => action.statement)).join("\n");
  const alike = bloated.filter(({ causeKind }) => causeKind === example.causeKind);
  return {
    ...finding,
    severity: severityOf(parent, "bloat", gainBytes),
    isSuspected: bloated.some(({ isSuspected }) => isSuspected),
    summary: `Rebuilding ${formatCounted(bloated.length, "small partition")} gives back ${formatBytes(gainBytes)} in all.`,
    evidence: [
      ...evidence({
        "Bloated partitions": formatCount(bloated.length),
        "With this cause": formatCount(alike.length),
        "The figures below are of": partition.name,
      }),
      ...example.evidence,
    ],
    bytesAtStake: gainBytes,
    actions: [
      {
        ...rebuild(parent),
        purpose: "Rebuild those partitions' indexes, one by one.",
        statement,
        partitions: bloated.map((one) => one.partition.structure.quotedName),
      },
    ],
  };
}
