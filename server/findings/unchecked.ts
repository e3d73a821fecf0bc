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

/** All that `toChecks` goes by. No text of PostgreSQL's holds a zero byte. */
function outcomeKey(results: CheckResults): string {
  let key = "";
  for (const kind of INDEX_FINDING_KINDS) {
    const result = results[kind];
    key += `\0${isUnchecked(result) ? `${result.isBlindSpot} ${result.reason}` : isRaised(result) || result}`;
  }
  return key;
}

/** A partitioned index passes a check of pages only if all of its partitions do. Indexes that end alike share one object. */
export function checksByIndex<Judged extends Subject>(
  results: Map<Judged, CheckResults>,
): Map<Judged, IndexChecks> {
  const partitions = new Map<number | null, CheckResults[]>();
  for (const { oid, isPartitioned } of results.keys()) if (isPartitioned) partitions.set(oid, []);
  for (const [{ parentOid }, own] of results) partitions.get(parentOid)?.push(own);
  const outcomes = new Map<string, IndexChecks>();
  const byIndex = new Map<Judged, IndexChecks>();
  for (const [subject, own] of results) {
    const all = [own, ...(partitions.get(subject.oid) ?? [])];
    const key = all.map(outcomeKey).join("\n");
    const checks = outcomes.get(key) ?? toChecks(all);
    outcomes.set(key, checks);
    byIndex.set(subject, checks);
  }
  return byIndex;
}

/** Adds up groups that have the same checks and reason. Blind spots come first, and then the larger groups. */
export function mergeUnchecked(groups: Iterable<UncheckedIndexes>): UncheckedIndexes[] {
  const merged = new Map<string, UncheckedIndexes>();
  const reasonCounts = new Map<boolean, number>();
  for (const group of groups) {
    const { kinds, isBlindSpot } = group;
    const checks = `${isBlindSpot} ${kinds} `;
    const reasonCount = reasonCounts.get(isBlindSpot) ?? 0;
    const reason = reasonCount < MOST_REASONS || merged.has(checks + group.reason) ? group.reason : VARIOUS;
    const key = checks + reason;
    const sum = merged.get(key) ?? { ...group, reason, count: 0, examples: [] };
    if (sum.count === 0) reasonCounts.set(isBlindSpot, reasonCount + 1);
    sum.count += group.count;
    sum.examples.push(...group.examples.slice(0, MOST_EXAMPLES - sum.examples.length));
    merged.set(key, sum);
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
  function* groups(): Generator<UncheckedIndexes> {
    for (const [{ schema, name, isPartitioned }, { notChecked }] of largestFirst)
      for (const { kinds: all, reason, isBlindSpot } of notChecked) {
        const kinds = isPartitioned ? all.filter((kind) => !FILE_KINDS.includes(kind)) : all;
        if (kinds.length > 0) yield { kinds, reason, isBlindSpot, count: 1, examples: [`${schema}.${name}`] };
      }
  }
  return mergeUnchecked(groups());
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
