import type { ExistingIndex, IndexShape, Key } from "../facts/model.ts";
import { HIDDEN } from "../facts/values.ts";
import type { Access, Condition } from "./model.ts";

// Which conditions an index can serve.

const PATH_OPERATORS = ["@>", "@?", "@@"];

/** Whether a scan of this key could use the condition, leaving aside the keys before it. */
export function canServe(accessMethod: string, { value, operatorClass }: Key, condition: Condition): boolean {
  const { kind, operator } = condition;
  if (value !== condition.value || operatorClass?.startsWith("COLLATE")) return false;
  if (operatorClass?.endsWith("_trgm_ops")) return kind === "pattern";
  if (kind === "search") {
    const isServed = operatorClass !== "jsonb_path_ops" || PATH_OPERATORS.includes(operator);
    return isServed && (accessMethod === "gin" || accessMethod === "gist");
  }
  if (accessMethod === "hash") return kind === "equal" || kind === "list";
  if (accessMethod !== "btree" || kind === "pattern") return false;
  return operatorClass === null || (operatorClass.endsWith("_pattern_ops") && kind !== "range");
}

/** Whether the conditions keep to the rows that a partial index holds. */
export function meetsPredicate({ predicate }: IndexShape, conditions: Condition[]): boolean {
  if (!predicate) return true;
  const isMet = predicate.tests?.every((test) =>
    conditions.some(
      ({ value, kind, operator }) =>
        value === test.value &&
        (operator === test.is || (test.is === "not null" && operator !== "null" && kind !== "search")),
    ),
  );
  return isMet ?? false;
}

export function allConditions({ conditions, alternatives }: Access): Condition[] {
  return [...conditions, ...alternatives.flat(2)];
}

/** The plan had parameters where the real statement has constants, which might match these. */
export function findUnmatched(access: Access, filteredColumns: Set<string>): ExistingIndex[] {
  const conditions = allConditions(access);
  const wanted = [
    ...conditions.map(({ value }) => value),
    ...access.orders.flatMap(({ keys }) => keys.slice(0, 1).map(({ value }) => value)),
  ];
  const isWanted = ({ value }: Key): boolean => wanted.some(({ shape }) => shape === value.shape);
  const tested = new Set(conditions.flatMap(({ kind, value }) => (kind === "test" ? value.columns : [])));
  return access.table.indexes.filter((index) => {
    const [first] = index.keys;
    if (!first || access.usedIndexes.includes(index)) return false;
    const { predicate, keys } = index;
    if (predicate && !meetsPredicate(index, access.conditions)) {
      const hidden = predicate.columns.filter((column) => !tested.has(column));
      // Of the tests, only a boolean can be written with a parameter.
      if (predicate.tests?.some(({ value, is }) => is === "null" && !tested.has(value.columns[0] ?? "")))
        return false;
      const mayBeMet = hidden.length > 0 && hidden.every((column) => filteredColumns.has(column));
      // With nothing else to search by, the predicate alone is of use, whatever the keys.
      const needsNoKey = wanted.every(({ columns }) =>
        columns.every((column) => predicate.columns.includes(column)),
      );
      return mayBeMet && (isWanted(first) || needsNoKey);
    }
    if (first.value.shape === HIDDEN)
      return (
        access.otherFilterCount > 0 && first.value.columns.every((column) => filteredColumns.has(column))
      );
    const isPrefixSearch = ({ value, operator }: Condition): boolean =>
      value === first.value && operator === "~~";
    if (
      /_pattern_ops$|^COLLATE "(C|POSIX)"$/.test(first.operatorClass ?? "") &&
      conditions.some(isPrefixSearch)
    )
      return true;
    const hasConstant = ({ value }: Key): boolean => value.shape !== value.sql;
    return keys.some((key, at) => hasConstant(key) && keys.slice(0, at + 1).every(isWanted));
  });
}
