import type { ServedForeignKey } from "../../catalog/model/structure.ts";
import { formatBytes, formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { formatSpan } from "../../platform/format/times.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { type Advice, dropKeepingStatistics, noStatement } from "../actions/drop.ts";
import { type FamiliesByTable, type Family, hasDependents } from "./families.ts";
import {
  blindSpot,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type Raised,
  type RuleContext,
  type Subject,
  severityOf,
  type Unchecked,
  withdrawn,
} from "./subject.ts";

function isWindow(spanMs: number | null, { thresholds }: Subject): boolean {
  return spanMs !== null && spanMs >= thresholds.unusedDays * DAY_MS;
}

export function isLongIdle(subject: Subject): boolean {
  return isWindow(subject.idleMs, subject);
}

/** An open finding closes when it cannot be checked, since its DROP might no longer be safe together with the other drops. */
export function checkUse({ root, leaves }: Family, context: RuleContext): "idle" | "clear" | Unchecked {
  const { isUnique, isValid, isPartitioned, structure, figures, idleMs, usage, open, thresholds } = root;
  if (isUnique || structure.isExclusion || structure.isReplicaIdentity || !isValid) return "clear";
  if (structure.tableKind === "distributed")
    return withdrawn(
      knownLimit("Citus counts index scans on the shards, which cannot be seen from this node."),
    );
  if (isPartitioned && leaves.length === 0) return "clear";
  if (!context.hasHistory) return knownLimit("A single measurement cannot show that an index is unused.");
  if (usage === null)
    return withdrawn(
      blindSpot("The server does not count index scans, or Leafwatch's role may not read the counts."),
    );
  if (root.hasStaleCounters)
    return withdrawn(blindSpot("One of the cluster's nodes no longer reports index scans."));
  if (figures.sizeBytes === null) return open.unused ? withdrawn(NOT_MEASURED) : NOT_MEASURED;
  if (idleMs === null) return withdrawn(knownLimit("Index scans have not been watched on every node."));

  // A reset hides a stretch of time. That is no sign of use, so it closes no finding.
  const isLongUnscanned = isWindow(root.unscannedMs, root);
  if (!isLongIdle(root) && !(open.unused && isLongUnscanned))
    return root.wasScanned && !isLongUnscanned
      ? "clear"
      : withdrawn(knownLimit("Index scans have not been watched for long enough to tell."));
  if (figures.sizeBytes < thresholds.tinyBytes && !open.unused) return "clear";
  if (context.unregisteredStandbys === null)
    return withdrawn(
      blindSpot("Leafwatch could not read whether the server has standbys, which may use the index."),
    );
  return "idle";
}

const MOST_KEYS_NAMED = 3;

function listed(names: string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length - MOST_KEYS_NAMED;
  return distinct.slice(0, MOST_KEYS_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function behindForeignKey(finding: Raised, { root, leaves }: Family, keys: ServedForeignKey[]): Raised {
  const names = listed(keys.map(({ quotedName }) => quotedName));
  const referenced = listed(keys.map(({ quotedReferencedTable }) => quotedReferencedTable));
  const needed = new Set(keys);
  const hasKey = ({ structure }: Subject): boolean => structure.foreignKeys.some((key) => needed.has(key));
  // A key may be one partition's alone.
  const scanned = hasKey(root) ? [root] : leaves.filter(hasKey);
  const table = listed(scanned.map(({ structure }) => structure.quotedTable));
  const rowCounts = (root.isPartitioned ? leaves.filter(hasKey) : [root]).map(
    ({ activity }) => activity?.catalogRows ?? null,
  );
  const rows = rowCounts.every((count) => count !== null) && rowCounts.reduce((sum, count) => sum + count, 0);
  return {
    ...finding,
    severity: "info",
    summary: `${finding.summary} Keep it for the foreign key ${names}.`,
    cause: `No other remaining index supports the foreign key. Without this one, each delete or key update in ${referenced} would need a sequential scan of ${table}.`,
    causeKind: "foreign-key",
    evidence: [
      ...finding.evidence,
      ...evidence({
        "Foreign key": names,
        "A delete would scan": rows ? `${table}, about ${formatCount(rows)} rows` : table,
      }),
    ],
    bytesAtStake: null,
  };
}

export function adviseDrop(
  family: Family,
  standIns: Family[],
  byTable: FamiliesByTable,
  unregisteredStandbys: number | null,
): Advice {
  if (unregisteredStandbys)
    return noStatement(
      `${formatCounted(unregisteredStandbys, "standby is", "standbys are")} not registered, and queries there may use this index. No statement is given until every standby is registered.`,
    );
  if (hasDependents(family))
    return noStatement("No statement is given: a view, a function or a policy depends on the index.");
  const { actions, cautions } = dropKeepingStatistics(family, standIns, byTable);
  if (actions.length === 0) return { actions, cautions };
  return {
    actions,
    cautions: present(
      "An infrequent job, such as a yearly report, may still need the index.",
      family.root.structure.isClustered && "The table is clustered on this index.",
    ),
  };
}

export interface KeyUse {
  /** The foreign keys that an idle index must stay for. */
  needed: ServedForeignKey[];
  /** The indexes that serve its other keys once it is gone. */
  standIns: Family[];
}

/** For an idle index. */
export function unused(
  family: Family,
  { needed: keys, standIns }: KeyUse,
  byTable: FamiliesByTable,
  { nodeCount, unregisteredStandbys }: RuleContext,
): Raised {
  const { root } = family;
  const { figures, usage } = root;
  const span = formatSpan((isLongIdle(root) ? root.idleMs : root.unscannedMs) ?? 0);
  const isSuspected = Boolean(unregisteredStandbys);
  const nodes =
    nodeCount === 1 ? "the primary" : `the primary or ${formatCounted(nodeCount - 1, "registered standby")}`;
  const advice =
    keys.length > 0
      ? { actions: [], cautions: [] }
      : adviseDrop(family, standIns, byTable, unregisteredStandbys);
  const finding: Raised = {
    kind: "unused",
    severity: advice.actions.length === 0 ? "info" : severityOf(root, "unused", figures.sizeBytes),
    isSuspected,
    mustPersist: false,
    summary: `No index scans in ${span} on ${nodes}.`,
    cause: `The index takes up ${formatBytes(figures.sizeBytes)} and slows down writes and VACUUM, but no query has used it in that time.`,
    causeKind: "no-scans",
    evidence: evidence({
      "Unused for": span,
      "Index scans before that": usage && formatCount(usage.scanCount),
      "Standbys not registered": isSuspected && formatCount(unregisteredStandbys),
    }),
    bytesAtStake: figures.sizeBytes,
    ...advice,
  };
  return keys.length > 0 ? behindForeignKey(finding, family, keys) : finding;
}
