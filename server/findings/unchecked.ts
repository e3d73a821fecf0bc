import {
  FILE_KINDS,
  type FindingKind,
  INDEX_FINDING_KINDS,
  type IndexChecks,
  MOST_EXAMPLES,
  type UncheckedIndexes,
  type UnmadeChecks,
} from "./model.ts";
import {
  type CheckResults,
  isRaised,
  isUnchecked,
  type Subject,
  type TableSubject,
} from "./rules/subject.ts";

// Turns the results of a database's checks into what its verdict and its indexes' pages show.

/** A server's error message can name its index, which would make one reason for each index. */
const MOST_REASONS = 20;
const VARIOUS = "The reasons vary. The page of each gives its own.";

function toChecks(all: CheckResults[]): IndexChecks {
  const passed: FindingKind[] = [];
  const byReason = new Map<string, UnmadeChecks>();
  for (const kind of INDEX_FINDING_KINDS) {
    const results = (FILE_KINDS.includes(kind) ? all : all.slice(0, 1)).flatMap((one) => one[kind] ?? []);
    if (results.length > 0 && results.every((result) => result === "clear")) passed.push(kind);
    const unchecked = results.filter(isUnchecked);
    const worst = unchecked.find(({ isBlindSpot }) => isBlindSpot) ?? unchecked[0];
    if (!worst) continue;
    const { reason, isBlindSpot } = worst;
    const group = byReason.get(reason) ?? { kinds: [], reason, isBlindSpot };
    group.kinds.push(kind);
    group.isBlindSpot ||= isBlindSpot;
    byReason.set(reason, group);
  }
  const isCorrupt = all.some(({ corrupt }) => isRaised(corrupt));
  return { passed, notChecked: [...byReason.values()], ...(isCorrupt && { isCorrupt }) };
}

/** A partitioned index passes a check of pages only if all of its partitions do. */
export function checksByIndex<Judged extends Subject>(
  results: Map<Judged, CheckResults>,
): Map<Judged, IndexChecks> {
  const partitions = new Map<number | null, CheckResults[]>();
  for (const { oid, isPartitioned } of results.keys()) if (isPartitioned) partitions.set(oid, []);
  for (const [{ parentOid }, own] of results) partitions.get(parentOid)?.push(own);
  return new Map(
    [...results].map(([subject, own]) => [subject, toChecks([own, ...(partitions.get(subject.oid) ?? [])])]),
  );
}

/** Adds up groups that have the same checks and reason. Blind spots come first, and then the larger groups. */
export function mergeUnchecked(groups: Iterable<UncheckedIndexes>): UncheckedIndexes[] {
  const merged = new Map<string, UncheckedIndexes>();
  const reasonCounts = new Map<boolean, number>();
  for (const group of groups) {
    const { kinds, isBlindSpot } = group;
    const keyOf = (reason: string): string => `${isBlindSpot} ${kinds} ${reason}`;
    const reasonCount = reasonCounts.get(isBlindSpot) ?? 0;
    const reason = merged.has(keyOf(group.reason)) || reasonCount < MOST_REASONS ? group.reason : VARIOUS;
    const sum = merged.get(keyOf(reason)) ?? { ...group, reason, count: 0, examples: [] };
    if (sum.count === 0) reasonCounts.set(isBlindSpot, reasonCount + 1);
    sum.count += group.count;
    sum.examples.push(...group.examples.slice(0, MOST_EXAMPLES - sum.examples.length));
    merged.set(keyOf(reason), sum);
  }
  return [...merged.values()].sort(
    (a, b) => Number(b.isBlindSpot) - Number(a.isBlindSpot) || b.count - a.count,
  );
}

/** The largest indexes serve as the examples. Partitions are counted, and not their parent as well. */
export function countUnchecked(checks: Iterable<[Subject, IndexChecks]>): UncheckedIndexes[] {
  const largestFirst = [...checks]
    .filter(([, { notChecked }]) => notChecked.length > 0)
    .sort(([a], [b]) => (b.figures.sizeBytes ?? 0) - (a.figures.sizeBytes ?? 0) || a.oid - b.oid);
  return mergeUnchecked(
    largestFirst.flatMap(([{ schema, name, isPartitioned }, { notChecked }]) =>
      notChecked.flatMap((group) => {
        const kinds = group.kinds.filter((kind) => !(isPartitioned && FILE_KINDS.includes(kind)));
        return kinds.length > 0 ? { ...group, kinds, count: 1, examples: [`${schema}.${name}`] } : [];
      }),
    ),
  );
}

/** How many indexes a check for corruption has passed or failed. */
export function countVerified(results: Map<Subject, CheckResults>): number {
  return [...results.values()].filter(({ corrupt }) => corrupt === "clear" || isRaised(corrupt)).length;
}

/** As `countUnchecked`, for tables. */
export function countUncheckedTables(results: Map<TableSubject, CheckResults>): UncheckedIndexes[] {
  const gaps = [...results].flatMap(([table, own]) => {
    const result = own["table-bloat"];
    return isUnchecked(result) ? { table, result } : [];
  });
  const sizeOf = ({ space }: TableSubject): number => space?.sizeBytes ?? 0;
  return mergeUnchecked(
    gaps
      .sort((a, b) => sizeOf(b.table) - sizeOf(a.table) || a.table.oid - b.table.oid)
      .map(({ table, result: { reason, isBlindSpot } }) => ({
        ...{ kinds: ["table-bloat"], reason, isBlindSpot },
        ...{ count: 1, examples: [`${table.schema}.${table.name}`] },
      })),
  );
}
