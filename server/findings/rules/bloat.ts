import { formatSource } from "../../catalog/format.ts";
import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { formatBytes, formatPercent, formatShare, withMargin } from "../../platform/format/quantities.ts";
import { rebuild, rebuildCautions } from "../actions/actions.ts";
import { causeOfBloat } from "./bloat-causes.ts";
import { causeInOtherKind, limitOfOtherKind, WIDE_PREDICTION } from "./bloat-other-kinds.ts";
import { causeInCatalog } from "./catalogs.ts";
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
  "Bloat is checked after VACUUM has removed the dead entries, because new rows may reuse their space.",
);
const NO_LOWER_END = blindSpot(
  "The last measurement gives no upper limit for the bloat. Take a new snapshot.",
);
const SMALL_SAMPLE = blindSpot(
  "The sample was too small to tell whether the index is bloated. Raise the page budget, or run an exact scan.",
);
const DEAD_TUPLES_UNSEEN = blindSpot(
  "The table has many dead tuples, and the scan did not look for them. Run VACUUM on the table, or turn on the dead tuple check.",
);
const DEAD_TUPLES_OF_PARTIAL = knownLimit(
  "The table has enough dead tuples to bloat a partial index. Only the leafwatch extension's dead tuple check can tell whether they are in it.",
);

export function isTooSmallForBloat(subject: Subject, sizeBytes: number): boolean {
  const { tinyBytes, bloatBytes } = subject.thresholds;
  return sizeBytes === 0 || sizeBytes < tinyBytes || !reaches(subject, "bloat", sizeBytes, bloatBytes);
}

/** Whether so much bloat reaches both thresholds. */
export function isBloat(subject: Subject, bloatBytes: number, sizeBytes: number, marginBytes = 0): boolean {
  const { thresholds } = subject;
  const bar = Math.max(thresholds.bloatBytes, (thresholds.bloatPercent / 100) * sizeBytes);
  // Another kind's margin can be a third of a fresh index, and would keep its finding open for good.
  const isMarginIgnored = subject.open.bloat && !accessMethodOf(subject).hasLeaves;
  return bloatBytes > 0 && reaches(subject, "bloat", bloatBytes, bar, isMarginIgnored ? 0 : marginBytes);
}

/** The predicted bloat is under the thresholds. That passes only if the largest possible bloat is under them too. */
function ruleOut(subject: Subject, context: RuleContext, sizeBytes: number): "clear" | Unchecked {
  const { source, rebuiltBytes, leastRebuiltBytes, rebuiltMarginBytes, caveat } = subject.figures;
  const wouldBeBloat = (bytes: number): boolean => isBloat(subject, sizeBytes - bytes, sizeBytes);
  const isInferred = source === "estimate" || source === "pgstattuple";
  const leastBytes = isInferred ? leastRebuiltBytes : rebuiltBytes;
  if (leastBytes === null || (isInferred && wouldBeBloat(leastBytes)))
    return caveat ? blindSpot(caveat) : NO_LOWER_END;
  const marginBytes = rebuiltMarginBytes ?? 0;
  if (marginBytes > WIDE_MARGIN_SHARE * sizeBytes && wouldBeBloat(leastBytes - marginBytes))
    return accessMethodOf(subject).hasLeaves ? SMALL_SAMPLE : knownLimit(WIDE_PREDICTION);

  // The least size allows for dead rows already, except for those that a partial index may have beyond its share.
  const isPartial = subject.structure.predicate !== null;
  if (subject.figures.deadRowBytes !== null || source === "rows" || (isInferred && !isPartial))
    return "clear";
  const dead = deadShare(subject, context);
  const mostDeadBytes = "reason" in dead ? 0 : deadBytes(subject, context, dead.most);
  if (mostDeadBytes === 0 || !wouldBeBloat((rebuiltBytes ?? leastBytes) - mostDeadBytes)) return "clear";
  return isPartial ? DEAD_TUPLES_OF_PARTIAL : DEAD_TUPLES_UNSEEN;
}

/** A prediction from density holds dead rows only as far as statistics have corrected it. */
function deadPartOfBloat(subject: Subject, context: RuleContext, rebuiltBytes: number): number {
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
  const { hasLeaves } = accessMethodOf(subject);
  if (rebuiltBytes === null || !isBloat(subject, sizeBytes - rebuiltBytes, sizeBytes, marginBytes)) {
    const result = ruleOut(subject, context, sizeBytes);
    return hasLeaves || result === "clear" ? result : limitOfOtherKind(subject, result);
  }
  const bloatBytes = sizeBytes - rebuiltBytes;
  const dead = deadPartOfBloat(subject, context, rebuiltBytes);
  // VACUUM is the first cure for dead entries, so only the rest can call for a rebuild now. Other kinds reuse
  // the space too poorly to wait for that.
  const mayWait = hasLeaves && awaitsVacuum && !subject.open.bloat;
  if (mayWait && !isBloat(subject, bloatBytes - dead, sizeBytes, marginBytes)) return AFTER_VACUUM;

  const cause = (hasLeaves ? causeOfBloat : causeInOtherKind)(subject, context, {
    sizeBytes,
    rebuiltBytes,
    deadBytes: dead,
  });
  const willRelapse = outlook?.willLast === false;
  const severity = severityOf(subject, "bloat", bloatBytes);
  const [key, ...otherKeys] = subject.structure.keys;
  const amount = withMargin(bloatBytes, marginBytes, formatBytes);
  return {
    kind: "bloat",
    severity: willRelapse ? (severity === "critical" ? "warning" : "info") : severity,
    isSuspected: figures.source === "estimate",
    mustPersist: false,
    summary: `${amount} (${formatShare(bloatBytes, sizeBytes)}) of this ${formatBytes(sizeBytes)} index is bloat${willRelapse ? ", but it would soon return after a rebuild" : ""}.`,
    ...cause,
    ...(subject.structure.tableKind === "catalog" && causeInCatalog(subject.structure.quotedTable, cause)),
    evidence: [
      ...evidence({
        "Size after rebuild": formatBytes(rebuiltBytes),
        "Smallest possible size":
          figures.caveat && leastRebuiltBytes !== null && leastRebuiltBytes < rebuiltBytes
            ? formatBytes(leastRebuiltBytes)
            : null,
        [figures.isDensityImplied ? "Implied leaf density" : "Leaf density"]:
          figures.leafDensityPercent !== null && formatPercent(figures.leafDensityPercent),
      }),
      ...cause.evidence,
      { label: "Source", value: formatSource(figures.source) },
    ],
    bytesAtStake: bloatBytes,
    actions: [rebuild(subject)],
    cautions: present(
      ...rebuildCautions(subject),
      cause.causeKind === "page-splits" &&
        key?.isDescending &&
        otherKeys.length === 0 &&
        "An ascending index on this key would serve the same queries with a backward scan, and its pages would stay full.",
      (awaitsVacuum || (!hasLeaves && cause.causeKind === "dead-rows")) &&
        "Remove the dead entries first. A rebuild keeps any that an old snapshot can still see.",
      figures.caveat,
    ),
  };
}
