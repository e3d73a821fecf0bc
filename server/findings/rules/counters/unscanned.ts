import { accessMethodOf } from "../../../catalog/model/access-methods.ts";
import { isComplete } from "../../../catalog/model/structure.ts";
import type { UnscannedIndex, UnscannedIndexes } from "../../../catalog/model/table-counts.ts";
import { DAY_MS } from "../../../platform/model/time.ts";
import { type Family, groupFamilies, isUsersOwn, keysOf } from "../families.ts";
import type { Counted, RuleContext, Subject } from "../subject.ts";
import { filesOf, scanCountOf, sumOf } from "./counts.ts";

// A list, and no finding: it rests on counters that were not watched, so `unused` asks for more.

function isOnlyForQueries(family: Family): boolean {
  const { isUnique, isValid, structure, hasStaleCounters } = family.root;
  const hasDuties =
    isUnique || structure.isExclusion || structure.isReplicaIdentity || keysOf(family).length > 0;
  return (
    isValid && !hasDuties && !hasStaleCounters && structure.tableKind !== "distributed" && isUsersOwn(family)
  );
}

/** What we have watched comes first, since the server's time of the last scan may be that of our own. */
function isLongUnscanned({ unscannedMs, wasScanned, thresholds }: Subject, sinceLastScanMs: number): boolean {
  const longMs = thresholds.unusedDays * DAY_MS;
  return (unscannedMs ?? 0) >= longMs || (!wasScanned && sinceLastScanMs >= longMs);
}

/** Each row that is written to a table visits a page of every index that has all its rows. */
function isYounger(family: Family, { tables }: Counted): boolean {
  if (family.root.structure.predicate !== null || accessMethodOf(family.root).hasBlockRanges) return false;
  const written = sumOf(
    filesOf(family),
    ({ structure }) => tables.get(structure.tableOid)?.counters?.rowsInserted,
  );
  return sumOf(filesOf(family), ({ pageVisitCount }) => pageVisitCount) < written;
}

/** Null if no counters have been read. */
export function listUnscanned<Judged extends Subject & Pick<UnscannedIndex, "table" | "tableSchema">>(
  subjects: readonly Judged[],
  { counted, unregisteredStandbys }: RuleContext,
): UnscannedIndexes<UnscannedIndex & { subject: Judged }> | null {
  if (!counted || !subjects.every(({ structure }) => isComplete(structure))) return null;
  const { since, until, wasReset } = counted.scans;
  const indexes = groupFamilies(subjects).flatMap((family) => {
    const scanCount = scanCountOf(family);
    if (scanCount === null || !isOnlyForQueries(family)) return [];
    const subject = family.root as Judged;
    const lastMs = filesOf(family).reduce(
      (ms, { lastScanAt }) => Math.max(ms, lastScanAt ? Date.parse(lastScanAt) : 0),
      0,
    );
    const sinceLastScanMs = lastMs > 0 && until ? Date.parse(until) - lastMs : 0;
    if (scanCount > 0 && !isLongUnscanned(subject, sinceLastScanMs)) return [];
    const { schema, name, tableSchema, table, figures } = subject;
    return {
      subject,
      ...{ schema, name, tableSchema, table, sizeBytes: figures.sizeBytes, scanCount },
      lastScanAt: scanCount > 0 && lastMs > 0 ? new Date(lastMs).toISOString() : null,
      isYounger: isYounger(family, counted),
    };
  });
  indexes.sort((a, b) => (b.sizeBytes ?? -1) - (a.sizeBytes ?? -1) || a.subject.oid - b.subject.oid);
  return { since, until, wasReset, uncountedStandbys: unregisteredStandbys, indexes };
}
