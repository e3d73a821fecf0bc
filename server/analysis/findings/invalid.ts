import { formatBytes } from "../../format/quantities.ts";
import { isRebuildLeftover } from "../../model/catalog.ts";
import { drop } from "./actions.ts";
import {
  blindSpot,
  type CheckResult,
  evidence,
  knownLimit,
  present,
  type Subject,
  type Surroundings,
  severityOf,
} from "./subject.ts";

const CAUSES = {
  "failed-rebuild":
    "A REINDEX CONCURRENTLY was interrupted, and left this copy. The index that it was rebuilding is intact.",
  "failed-build": "A CREATE INDEX CONCURRENTLY failed, or a DROP INDEX CONCURRENTLY was interrupted.",
} as const;

export function invalid(subject: Subject, { conditions }: Surroundings): CheckResult {
  const { isValid, isPartitioned, parentOid, isUnique, structure, figures, oid, name } = subject;
  // A partitioned index is invalid on purpose while its partitions are being indexed one by one.
  if (isValid || isPartitioned) return "clear";
  if (conditions?.abandonedOids === null)
    return blindSpot("It is invalid, and the server would not say whether it is being built.");
  if (conditions && !conditions.abandonedOids.includes(oid))
    return knownLimit("It is being built or dropped.");

  const causeKind = isRebuildLeftover(name) ? "failed-rebuild" : "failed-build";
  const { isReady, quotedName } = structure;
  const removal = drop(subject);
  const repair = {
    ...removal,
    purpose: "It belongs to a partitioned index, so it cannot be dropped alone. Build it again.",
    statement: `REINDEX INDEX CONCURRENTLY ${quotedName};`,
    undo: "There is nothing to undo.",
    undoStatement: null,
  };
  const isWasteful = isReady || (figures.sizeBytes ?? 0) >= subject.thresholds.tinyBytes;
  return {
    kind: "invalid",
    // What failed to be built is missing, and a unique index that is missing lets duplicates in.
    severity:
      conditions && (isWasteful || causeKind === "failed-build")
        ? severityOf(subject, "invalid", figures.sizeBytes)
        : "info",
    isSuspected: !conditions,
    mustPersist: !conditions,
    summary: isReady
      ? `It is invalid: no query can use it, yet every write still updates it${isUnique ? ", and it still rejects duplicates" : ""}.`
      : "It is invalid: no query can use it. Writes do not update it.",
    cause: CAUSES[causeKind],
    causeKind,
    evidence: evidence({
      Size: formatBytes(figures.sizeBytes),
      "Costs writes": isReady ? "yes" : "no",
      "Build running": conditions ? "no" : "unknown",
    }),
    bytesAtStake: figures.sizeBytes,
    actions: [
      parentOid !== null
        ? repair
        : causeKind === "failed-rebuild"
          ? { ...removal, undo: "There is no need: it is only a copy.", undoStatement: null }
          : removal,
    ],
    cautions: present(
      !conditions && "A standby cannot see whether the build is still running. Check on the primary first.",
      causeKind === "failed-build" &&
        `If the index is still wanted, mend what made the build fail${isUnique ? ", such as duplicate keys," : ""} and build it again.`,
    ),
  };
}
