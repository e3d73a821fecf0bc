import { formatSource } from "../../catalog/format.ts";
import { formatBytes, formatPercent, formatShare, withMargin } from "../../platform/format/quantities.ts";
import { rebuild, rebuildCautions } from "../actions/actions.ts";
import { causeOfBloat } from "./bloat-causes.ts";
import { deadBytes, deadShare, packedBytes } from "./dead-share.ts";
import {
  blindSpot,
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type RuleContext,
  reaches,
  type Subject,
  severityOf,
  type Unchecked,
} from "./subject.ts";

/** A default sample's margin is far below this share of the size. */
const WIDE_MARGIN_SHARE = 0.05;
const AFTER_VACUUM = knownLimit(
  "Its bloat is judged once VACUUM has removed its dead entries, since new rows may reuse their room.",
);
const NO_LOWER_END = blindSpot(
  "Its figures do not say how much a rebuild could give back at most. Take a new snapshot.",
);
const SMALL_SAMPLE = blindSpot(
  "The sample was too small to tell whether it is bloated. Raise the page budget, or ask for an exact scan.",
);
const DEAD_ROWS_UNSEEN = blindSpot(
  "The table has many dead rows, and the scan did not look for them. Run VACUUM on it, or turn the check of dead rows on.",
);
const DEAD_ROWS_OF_PARTIAL = knownLimit(
  "The table's dead rows would bloat this partial index if they are in it, which only the leafwatch extension's check of dead rows can tell.",
);

export function isTooSmallForBloat(subject: Subject, sizeBytes: number): boolean {
  const { tinyBytes, bloatBytes } = subject.thresholds;
  return sizeBytes === 0 || sizeBytes < tinyBytes || !reaches(subject, "bloat", sizeBytes, bloatBytes);
}

/** A gain that reaches both thresholds. */
export function isBloat(subject: Subject, gainBytes: number, sizeBytes: number, marginBytes = 0): boolean {
  const { bloatBytes, bloatPercent } = subject.thresholds;
  const bar = Math.max(bloatBytes, (bloatPercent / 100) * sizeBytes);
  return gainBytes > 0 && reaches(subject, "bloat", gainBytes, bar, marginBytes);
}

/** The predicted gain is under the thresholds. That passes only if the largest possible gain is under them too. */
function ruleOut(subject: Subject, context: RuleContext, sizeBytes: number): "clear" | Unchecked {
  const { source, rebuiltBytes, leastRebuiltBytes, rebuiltMarginBytes, caveat } = subject.figures;
  const wouldBeBloat = (bytes: number): boolean => isBloat(subject, sizeBytes - bytes, sizeBytes);
  const isInferred = source === "estimate" || source === "pgstattuple";
  const leastBytes = isInferred ? leastRebuiltBytes : rebuiltBytes;
  if (leastBytes === null || (isInferred && wouldBeBloat(leastBytes)))
    return caveat ? blindSpot(caveat) : NO_LOWER_END;
  const marginBytes = rebuiltMarginBytes ?? 0;
  if (marginBytes > WIDE_MARGIN_SHARE * sizeBytes && wouldBeBloat(leastBytes - marginBytes))
    return SMALL_SAMPLE;

  // The least size allows for dead rows already, except for those that a partial index may have beyond its share.
  const isPartial = subject.structure.predicate !== null;
  if (subject.figures.deadRowBytes !== null || (isInferred && !isPartial)) return "clear";
  const dead = deadShare(subject, context);
  const mostDeadBytes = "reason" in dead ? 0 : deadBytes(subject, context, dead.most);
  if (mostDeadBytes === 0 || !wouldBeBloat((rebuiltBytes ?? leastBytes) - mostDeadBytes)) return "clear";
  return isPartial ? DEAD_ROWS_OF_PARTIAL : DEAD_ROWS_UNSEEN;
}

/** A prediction from density holds dead rows only as far as statistics have corrected it. */
function deadPartOfGain(subject: Subject, context: RuleContext, rebuiltBytes: number): number {
  const { deadRowBytes, sizeBytes } = subject.figures;
  if (deadRowBytes !== null) return deadRowBytes;
  const dead = deadShare(subject, context);
  if ("reason" in dead) return 0;
  const spareBytes = (packedBytes(subject, context) ?? sizeBytes ?? 0) - rebuiltBytes;
  return Math.max(0, Math.min(deadBytes(subject, context, dead.least), spareBytes));
}

export function bloat(subject: Subject, context: RuleContext, awaitsVacuum: boolean): CheckResult {
  const { figures, outlook } = subject;
  const { sizeBytes, rebuiltBytes, leastRebuiltBytes } = figures;
  if (sizeBytes === null) return NOT_MEASURED;
  if (isTooSmallForBloat(subject, sizeBytes)) return "clear";
  const marginBytes = figures.rebuiltMarginBytes ?? 0;
  if (rebuiltBytes === null || !isBloat(subject, sizeBytes - rebuiltBytes, sizeBytes, marginBytes))
    return ruleOut(subject, context, sizeBytes);
  const gainBytes = sizeBytes - rebuiltBytes;
  const dead = deadPartOfGain(subject, context, rebuiltBytes);
  // VACUUM is the first cure for dead entries, so only the rest can call for a rebuild now.
  if (awaitsVacuum && !subject.open.bloat && !isBloat(subject, gainBytes - dead, sizeBytes, marginBytes))
    return AFTER_VACUUM;

  const cause = causeOfBloat(subject, context, { sizeBytes, rebuiltBytes, deadBytes: dead });
  const willRelapse = outlook?.willLast === false;
  const severity = severityOf(subject, "bloat", gainBytes);
  const [key, ...otherKeys] = subject.structure.keys;
  const gain = withMargin(gainBytes, marginBytes, formatBytes);
  return {
    kind: "bloat",
    severity: willRelapse ? (severity === "critical" ? "warning" : "info") : severity,
    isSuspected: figures.source === "estimate",
    mustPersist: false,
    summary: `A rebuild gives back ${gain}, ${formatShare(gainBytes, sizeBytes)} of its ${formatBytes(sizeBytes)}${willRelapse ? ", but that would not last" : ""}.`,
    ...cause,
    evidence: [
      ...evidence({
        "After a rebuild": formatBytes(rebuiltBytes),
        "At the least":
          figures.caveat && leastRebuiltBytes !== null && leastRebuiltBytes < rebuiltBytes
            ? formatBytes(leastRebuiltBytes)
            : null,
        "Leaf density": figures.leafDensityPercent !== null && formatPercent(figures.leafDensityPercent),
      }),
      ...cause.evidence,
      { label: "Source", value: formatSource(figures.source) },
    ],
    bytesAtStake: gainBytes,
    actions: [rebuild(subject)],
    cautions: present(
      ...rebuildCautions(subject),
      cause.causeKind === "page-splits" &&
        key?.isDescending &&
        otherKeys.length === 0 &&
        "An ascending index on this key serves the same queries by reading backwards, and stays full.",
      awaitsVacuum &&
        "Deal with its dead entries first. A rebuild keeps those that an old snapshot can still see.",
      figures.caveat,
    ),
  };
}
