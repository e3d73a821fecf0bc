import { formatBytes, formatCount, formatCounted } from "../../format/quantities.ts";
import { formatSpan } from "../../format/times.ts";
import { DAY_MS } from "../../model/time.ts";
import { drop } from "./actions.ts";
import {
  blindSpot,
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type Subject,
  type Surroundings,
  severityOf,
} from "./subject.ts";

export function isLongIdle({ idleMs, thresholds }: Subject): boolean {
  return idleMs !== null && idleMs >= thresholds.unusedDays * DAY_MS;
}

export function unused(subject: Subject, { nodeCount, unregisteredStandbys }: Surroundings): CheckResult {
  const { isUnique, isValid, parentOid, structure, figures, idleMs, usage, thresholds } = subject;
  // A partition's index goes only with its parent, which is judged by the use of them all.
  if (isUnique || structure.isExclusion || structure.isReplicaIdentity || parentOid !== null || !isValid)
    return "clear";
  const { sizeBytes } = figures;
  if (sizeBytes === null) return NOT_MEASURED;
  if (subject.hasStaleCounters)
    return { ...blindSpot("A node no longer gives its counts of index scans."), withdrawsFinding: true };
  if (idleMs === null) return knownLimit("Its scans have not been watched on every node.");
  // A reset hides a stretch of time, which is no sign of use.
  if (subject.open.unused && !isLongIdle(subject) && isLongIdle({ ...subject, idleMs: subject.unscannedMs }))
    return knownLimit("The counters were reset.");
  if (!isLongIdle(subject) || (sizeBytes < thresholds.tinyBytes && !subject.open.unused)) return "clear";

  if (unregisteredStandbys === null)
    return {
      ...blindSpot("The server would not say whether it has standbys, which may scan it."),
      withdrawsFinding: true,
    };

  const isSuspected = unregisteredStandbys > 0;
  const nodes =
    nodeCount === 1 ? "the primary" : `the primary or ${formatCounted(nodeCount - 1, "registered standby")}`;
  return {
    kind: "unused",
    severity: isSuspected ? "info" : severityOf(subject, "unused", sizeBytes),
    isSuspected,
    mustPersist: false,
    summary: `No query has scanned it in ${formatSpan(idleMs)}, on ${nodes}.`,
    cause: `It takes ${formatBytes(sizeBytes)}, and slows writes and VACUUM, for no query that ran in that time.`,
    causeKind: "no-scans",
    evidence: evidence({
      "Watched without a scan": formatSpan(idleMs),
      "Scans before that": usage && formatCount(usage.scanCount),
      "Standbys not registered": isSuspected && formatCount(unregisteredStandbys),
    }),
    bytesAtStake: sizeBytes,
    actions: [drop(subject)],
    cautions: present(
      isSuspected &&
        `${formatCounted(unregisteredStandbys, "standby is", "standbys are")} not registered, and queries there may use this index. Register every standby before you drop it.`,
      "Rarer work may still need it, such as a yearly report, or a delete that checks a foreign key.",
      structure.keys.some(({ value }) => !/^\d+$/.test(value)) &&
        "The planner's statistics for its expression go with it. CREATE STATISTICS can keep them.",
      structure.isClustered && "CLUSTER uses this index for its table.",
    ),
  };
}
