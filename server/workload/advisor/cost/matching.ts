import { canServe, meetsPredicate } from "../../accesses/matching.ts";
import type { Access, Condition, Order } from "../../accesses/model.ts";
import type { IndexShape, Key } from "../../facts/model.ts";

// Which of an access's conditions and orders an index can serve.

export interface Match {
  /** They set where the scan of the index starts and ends. */
  bounds: Condition[];
  /** They are tested in the index, or hold by its predicate, and so save visits to the table. */
  tested: Condition[];
  /** They hold by its predicate. */
  implied: Condition[];
  /** Equal keys are stored in the order of the table, so such a scan visits each page once. */
  fixesAllKeys: boolean;
}

function fixes({ kind, operator }: Condition): boolean {
  return kind === "equal" || (kind === "test" && operator !== "not null");
}

/** A B-tree for patterns is only ever proposed for the user to check that the pattern has a fixed start. */
function serves(accessMethod: string, key: Key, condition: Condition): boolean {
  const { value, kind, operator } = condition;
  if (value !== key.value) return false;
  if (accessMethod === "brin") return kind === "equal" || kind === "range";
  return (
    canServe(accessMethod, key, condition) || (operator === "~~" && key.operatorClass === "text_pattern_ops")
  );
}

/** Null if its predicate rules it out. */
export function matchIndex(index: IndexShape, access: Access, conditions: Condition[]): Match | null {
  const { accessMethod, keys, predicate } = index;
  const tests = predicate?.tests ?? [];
  if (predicate && !predicate.tests && !access.usedIndexes.some((used) => used === index)) return null;
  if (tests.length > 0 && !meetsPredicate(index, [...conditions, ...access.conditions])) return null;
  const implied = conditions.filter(({ kind, value, operator }) =>
    tests.some((test) => kind === "test" && test.value === value && test.is === operator),
  );
  const match = { bounds: [] as Condition[], tested: [...implied], implied, fixesAllKeys: true };
  let isLeading = true;
  for (const key of keys) {
    const served = conditions.filter((one) => serves(accessMethod, key, one) && !implied.includes(one));
    match.tested.push(...served);
    if (isLeading || accessMethod !== "btree") match.bounds.push(...served);
    isLeading &&= served.some((one) => fixes(one) || one.kind === "list");
  }
  match.fixesAllKeys = isLeading;
  return match;
}

/** How many leading keys of the order a scan of the index gives, forwards or backwards. */
export function orderedKeyCount(index: IndexShape, conditions: Condition[], order: Order): number {
  if (index.accessMethod !== "btree") return 0;
  const isFixed = ({ value }: Key): boolean =>
    conditions.some((one) => one.value === value && fixes(one) && one.operator !== "null");
  let at = 0;
  let isBackward: boolean | null = null;
  for (const [count, wanted] of order.keys.entries()) {
    if (isFixed(wanted)) continue;
    let key = index.keys[at];
    while (key && isFixed(key)) key = index.keys[++at];
    const isMirrored = key?.isDescending !== wanted.isDescending;
    const hasNullsRight =
      order.purpose === "extreme" || (key?.hasNullsFirst !== wanted.hasNullsFirst) === isMirrored;
    const isSameValue = key?.value === wanted.value && key.operatorClass === wanted.operatorClass;
    if (!isSameValue || !hasNullsRight || (isBackward ?? isMirrored) !== isMirrored)
      return isBackward === null ? 0 : count;
    isBackward = isMirrored;
    at += 1;
  }
  return order.keys.length;
}

export function holdsAllColumns(
  { accessMethod, keys, included }: IndexShape,
  access: Access,
  match: Match,
): boolean {
  const holds = (column: string): boolean =>
    keys.some(({ value }) => value.column === column) ||
    included.some((value) => value.column === column) ||
    match.implied.some(({ value }) => value.column === column);
  return accessMethod === "btree" && (access.neededColumns?.every(holds) ?? false);
}
