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
const PARTLY_CHECKED = knownLimit("Some partitions were not checked for bloat.");

function bloatOf(findings: Raised[]): number {
  return findings.reduce((sum, { bytesAtStake }) => sum + (bytesAtStake ?? 0), 0);
}

/** The first finding with the cause that accounts for the most bytes. */
function withMainCause<Found extends Raised>(findings: Found[]): Found | undefined {
  const groups = [...groupBy(findings, ({ causeKind }) => causeKind).values()];
  return groups.sort((a, b) => bloatOf(b) - bloatOf(a))[0]?.[0];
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
  const bloatBytes = bloatOf(bloated);
  const isMuch = (bytes: number): boolean => reaches(parent, "bloat", bytes, parent.thresholds.bloatBytes);
  const example = withMainCause(bloated);
  if (!example || !isMuch(bloatBytes)) {
    // Each of these is too small to be a blind spot, but together they may hide enough.
    const unknown = small.filter(({ result }) => isUnchecked(result));
    const hiddenBytes = unknown.reduce((sum, { partition }) => sum + (partition.figures.sizeBytes ?? 0), 0);
    if (unknown[0] && isMuch(bloatBytes + hiddenBytes)) return unknown[0].result;
    return partitions.some(([, results]) => isUnchecked(results.bloat)) ? PARTLY_CHECKED : "clear";
  }

  const { partition, ...finding } = example;
  const statement = bloated.flatMap(({ actions }) => actions.map((action) => action.statement)).join("\n");
  const alike = bloated.filter(({ causeKind }) => causeKind === example.causeKind);
  return {
    ...finding,
    severity: severityOf(parent, "bloat", bloatBytes),
    isSuspected: bloated.some(({ isSuspected }) => isSuspected),
    summary: `${formatBytes(bloatBytes)} of bloat is spread over ${formatCounted(bloated.length, "small partition")}.`,
    evidence: [
      ...evidence({
        "Bloated partitions": formatCount(bloated.length),
        "Partitions with this cause": formatCount(alike.length),
        "Example partition": partition.name,
      }),
      ...example.evidence,
    ],
    bytesAtStake: bloatBytes,
    actions: [
      {
        ...rebuild(parent),
        purpose: "Rebuild the bloated partitions' indexes, one at a time.",
        statement,
        partitions: bloated.map((one) => one.partition.structure.quotedName),
      },
    ],
  };
}
