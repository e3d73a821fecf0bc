import { rebuildEffect } from "../catalog/format.ts";
import type { SpaceTotals } from "../catalog/model/space-totals.ts";
import { CORRUPTION, formatChecks } from "../findings/format.ts";
import type { Gap } from "../findings/model.ts";
import { isVerified } from "../indexes/format.ts";
import type { Droppable } from "../indexes/model.ts";
import {
  formatBytes,
  formatCounted,
  formatNames,
  formatShare,
  withUnbrokenSizes,
} from "../platform/format/quantities.ts";
import type { MeasuredTable, TableDetails } from "./model.ts";

/** Null if its bloat is known, or it has no pages. */
export function whyBloatIsUnknown({
  latest,
  skipReason,
  isPartitioned,
  parent,
}: MeasuredTable): string | null {
  if (rebuildEffect(latest) || latest?.sizeBytes === 0) return null;
  if (isPartitioned && parent)
    return `It has no pages of its own. Its partitions are added up under ${parent.schema}.${parent.name}.`;
  return skipReason ?? latest?.caveat ?? "It has not been measured yet.";
}

const MOST_EXAMPLES = 3;

function corruptionGaps({ indexes }: TableDetails): Gap[] {
  const missed = indexes.filter(({ checks }) => !isVerified(checks));
  if (missed.length === 0 && indexes.length > 0) return [];
  const reason = "No check for corruption has come to a result. Each index's Integrity tab can start one.";
  if (indexes.length === 0)
    return [{ ...CORRUPTION, reason: "Leafwatch checks indexes, and this table has none." }];
  if (missed.length === indexes.length) return [{ ...CORRUPTION, reason }];
  const subject = `Corruption of ${formatCounted(missed.length, "index", "indexes")}`;
  const examples = missed.slice(0, MOST_EXAMPLES).map(({ name }) => name);
  return [{ ...CORRUPTION, scope: "indexes", subject, examples, reason }];
}

/** What was not checked of a table, and what should have been checked of its indexes and could not be. */
export function tableGaps(table: TableDetails): Gap[] {
  const gap = (subject: string, reason: string): Gap => ({
    scope: "indexes",
    subject,
    reason,
    examples: [],
    serverId: null,
    isBlindSpot: true,
  });
  const ofIndexes = new Map<string, Gap>();
  for (const { name, checks } of table.indexes) {
    for (const { kinds, reason } of checks.notChecked.filter(({ isBlindSpot }) => isBlindSpot)) {
      const key = `${kinds} ${reason}`;
      const shared = ofIndexes.get(key) ?? gap(formatChecks(kinds), reason);
      if (shared.examples.length < MOST_EXAMPLES) shared.examples.push(name);
      ofIndexes.set(key, shared);
    }
  }
  const { bloatNotChecked } = table;
  const own: Gap[] = bloatNotChecked
    ? [{ ...gap("Table bloat", ""), scope: "tables", ...bloatNotChecked }]
    : [];
  return [...own, ...ofIndexes.values(), ...corruptionGaps(table)];
}

export interface Reclaimable
  extends Pick<
    SpaceTotals,
    "totalReclaimableBytes" | "databaseBytes" | "tableBloatBytes" | "unpredictedTableCount"
  > {
  /** These two are of the indexes. */
  reclaimableBytes: number | null;
  unpredictedCount: number;
  droppable: Droppable;
}

/** What a total is made of, in parts that add up to it, and what it leaves out. */
export function describeReclaimable(total: Reclaimable): string {
  const { totalReclaimableBytes, databaseBytes, droppable, unpredictedCount, unpredictedTableCount } = total;
  const ways: [number, string][] = [
    [total.tableBloatBytes ?? 0, "rewriting"],
    [(total.reclaimableBytes ?? 0) - droppable.bloatBytes, "rebuilding"],
    [droppable.sizeBytes, "dropping"],
  ];
  const parts = ways.flatMap(([bytes, way]) => (bytes > 0 ? `${formatBytes(bytes)} by ${way}` : []));
  const unknown = [
    ...(unpredictedTableCount > 0 ? [formatCounted(unpredictedTableCount, "table")] : []),
    ...(unpredictedCount > 0 ? [formatCounted(unpredictedCount, "index", "indexes")] : []),
  ];
  const sentences = [
    totalReclaimableBytes &&
      databaseBytes &&
      `${formatShare(totalReclaimableBytes, databaseBytes)} of the database size.`,
    parts.length > 0 && `${formatNames(parts, parts.length)}.`,
    unknown.length > 0 && `Unknown for ${unknown.join(" and ")}.`,
  ];
  return withUnbrokenSizes(sentences.filter(Boolean).join(" "));
}

/** Of a table together with its indexes. */
export function reclaimableOf(table: TableDetails, droppable: Droppable): Reclaimable {
  const { bloatBytes, reclaimableBytes, unpredictedCount, databaseBytes } = table;
  const unpredictedTableCount = whyBloatIsUnknown(table) === null ? 0 : 1;
  const bytes = (bloatBytes ?? 0) + (reclaimableBytes ?? 0) + droppable.sizeBytes - droppable.bloatBytes;
  return {
    ...{ databaseBytes, reclaimableBytes, unpredictedCount, unpredictedTableCount, droppable },
    tableBloatBytes: bloatBytes,
    totalReclaimableBytes: bytes === 0 && unpredictedCount + unpredictedTableCount > 0 ? null : bytes,
  };
}
