import { isRebuildLeftover } from "../../catalog/model/listing.ts";
import { entriesSignature } from "../../catalog/model/structure.ts";
import { formatBytes, formatCount } from "../../platform/format/quantities.ts";
import { GENTLE_LOCK, rebuild } from "../actions/actions.ts";
import { type Advice, drop, dropStatement, isAsJudged, noStatement } from "../actions/drop.ts";
import { type Repairs, repair } from "../actions/repair.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import { type FamiliesByTable, type Family, hasDependents, isPartitionTree, isUsersOwn } from "./families.ts";
import {
  blindSpot,
  type CheckResult,
  evidence,
  knownLimit,
  present,
  type Raised,
  type RuleContext,
  type Subject,
  severityOf,
  withdrawn,
} from "./subject.ts";

const CAUSES = {
  "failed-rebuild":
    "A REINDEX CONCURRENTLY was interrupted and left this copy behind. The original index is intact.",
  "failed-build": "A CREATE INDEX CONCURRENTLY failed, or a DROP INDEX CONCURRENTLY was interrupted.",
} as const;

const ON_STANDBY: Advice = noStatement(
  "No statement is given: a standby cannot see whether the build is still running. Check the primary.",
);

/** The name is not enough: a valid index on its table must hold the same entries and enforce the same rule. */
function isSpareCopy(subject: Subject, byTable: FamiliesByTable): boolean {
  const { name, parentOid, accessMethod, isUnique, structure } = subject;
  if (!isRebuildLeftover(name) || parentOid !== null) return false;
  return (byTable.get(structure.tableOid) ?? []).some((other) => {
    const original = other.byTable.get(structure.tableOid);
    return (
      original?.isValid &&
      other.root.accessMethod === accessMethod &&
      other.root.isUnique === isUnique &&
      entriesSignature(original.structure) === entriesSignature(structure)
    );
  });
}

function dropCopy(subject: Subject): Advice {
  const { tableKind } = subject.structure;
  if (!["ordinary", "chunk", "distributed", "distributed-locally"].includes(tableKind))
    return noStatement("No statement is given: an extension may own or manage the table.");
  const undo = { undo: "There is nothing to undo: the index is only a leftover copy.", undoStatement: null };
  const action: Action = {
    ...ROUTINE_SQL,
    effect: "drop",
    purpose: "Drop the index.",
    statement: dropStatement(subject),
    lock: GENTLE_LOCK,
    ...undo,
  };
  return { actions: [{ ...action, precondition: isAsJudged(subject) }], cautions: [] };
}

function whyItMustStay(subject: Subject, family: Family, { adopted }: Repairs): string | null {
  if (subject.isUnique && subject.structure.isReady) return "Dropping it would allow duplicate keys.";
  if (subject !== family.root || adopted.has(family)) return "A partitioned index needs it.";
  if (hasDependents(family)) return "Other objects depend on it.";
  return isUsersOwn(family) ? null : "An extension may own or manage the table.";
}

function dropOrRebuild(subject: Subject, family: Family, byTable: FamiliesByTable, repairs: Repairs): Advice {
  const { isPartitioned, isUnique, schema, structure } = subject;
  // REINDEX is refused or incomplete on these, and a drop would take valid copies that queries use.
  if (isPartitioned || structure.tableKind.startsWith("distributed") || schema === "pg_toast")
    return noStatement(
      "No statement is given: the index cannot be rebuilt on its own, and valid copies of it may be in use.",
    );
  const why = whyItMustStay(subject, family, repairs);
  if (why) {
    // Leafwatch's own rebuild refuses an invalid index.
    const { operation, ...action } = rebuild(subject);
    return {
      actions: [{ ...action, purpose: `${operation ? "Rebuild the index." : action.purpose} ${why}` }],
      cautions: present(
        isUnique && "The build fails if the table has duplicate keys, so remove those first.",
      ),
    };
  }
  const { actions, cautions } = drop(family, byTable);
  const again = `If you still need the index, fix what made the build fail${isUnique ? ", such as duplicate keys," : ""} and create it again.`;
  return { actions, cautions: [...cautions, again] };
}

function incomplete(family: Family, { trees, adopted }: Repairs, { conditions }: RuleContext): Raised {
  const { root, leaves } = family;
  const missingCount = root.structure.unindexedPartitions.filter(
    ({ isPartitioned }) => !isPartitioned,
  ).length;
  const invalidCount = leaves.filter(({ isValid }) => !isValid).length;
  const adopter = adopted.get(family)?.root.structure.quotedName;
  const advice = adopter
    ? noStatement(`The statements that repair ${adopter} also repair this index.`)
    : conditions && repair(trees.get(family) ?? null, conditions.versionNumber);
  return {
    kind: "invalid",
    severity: conditions ? "warning" : "info",
    isSuspected: !conditions,
    // Between two partitions' builds nothing is running, so a missing index alone does not show that the work was abandoned.
    mustPersist: !conditions || (missingCount > 0 && invalidCount === 0),
    summary: `The index is invalid: it was never completed on all partitions${root.isUnique ? ", so ON CONFLICT and foreign keys cannot use it" : ""}.`,
    cause:
      "A partitioned index becomes valid when a valid index has been attached for each of its partitions.",
    causeKind: "incomplete-partitions",
    evidence: evidence({
      "Partitions with no index attached": formatCount(missingCount),
      "Partitions with an invalid index": formatCount(invalidCount),
      "Build running": conditions ? "no" : "unknown",
    }),
    bytesAtStake: null,
    ...(advice ?? ON_STANDBY),
  };
}

/** `subject` is the family's root or one of its leaves. */
export function invalid(
  subject: Subject,
  family: Family,
  byTable: FamiliesByTable,
  repairs: Repairs,
  context: RuleContext,
): CheckResult {
  const { isValid, isPartitioned, isUnique, structure, figures, oid } = subject;
  const { conditions } = context;
  if (isValid) return "clear";
  // An open finding closes, since its statement could undo the work of a build.
  if (conditions?.abandonedOids === null)
    return withdrawn(
      blindSpot("The index is invalid, and Leafwatch could not read whether it is still being built."),
    );
  if (conditions && !conditions.abandonedOids.includes(oid))
    return { ...knownLimit("The index is being built or dropped."), withdrawsFinding: isPartitioned };
  if (isPartitioned && isPartitionTree(family)) return incomplete(family, repairs, context);

  const isCopy = !isPartitioned && !structure.hasDependents && isSpareCopy(subject, byTable);
  const causeKind = isCopy ? "failed-rebuild" : "failed-build";
  const { isReady } = structure;
  const isCostly = isReady || (figures.sizeBytes ?? 0) >= subject.thresholds.tinyBytes;
  return {
    kind: "invalid",
    // What failed to be built is missing, and a unique index that is missing lets duplicates in.
    severity:
      conditions && (isCostly || !isCopy) ? severityOf(subject, "invalid", figures.sizeBytes) : "info",
    isSuspected: !conditions,
    // TimescaleDB and Citus build on one chunk or node after another, which cannot be seen from the root.
    mustPersist: !conditions || isPartitioned || structure.tableKind === "distributed",
    summary: isReady
      ? `The index is invalid: no query can use it, but every write still updates it${isUnique ? ", and it still rejects duplicates" : ""}.`
      : "The index is invalid: no query can use it, and writes do not update it.",
    cause: CAUSES[causeKind],
    causeKind,
    evidence: evidence({
      Size: formatBytes(figures.sizeBytes),
      "Updated by writes": isReady ? "yes" : "no",
      "Build running": conditions ? "no" : "unknown",
    }),
    bytesAtStake: figures.sizeBytes,
    ...(!conditions
      ? ON_STANDBY
      : isCopy
        ? dropCopy(subject)
        : dropOrRebuild(subject, family, byTable, repairs)),
  };
}
