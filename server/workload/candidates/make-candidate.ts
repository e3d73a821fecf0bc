import { hasUnwritableName } from "../../platform/format/sql-text.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { type Key, predicateOf, type TableFacts, type Test, type Value } from "../facts/model.ts";
import type { Candidate } from "./model.ts";
import { areSimilar, makesNeedless } from "./overlap.ts";
import { estimateSize, widthOf } from "./size.ts";

// Turns a wish for an index into a candidate, unless it would be refused, unsafe or needless.

/** A B-tree takes entries of up to a third of a page. With less than this, declared limits rule that out. */
const SAFE_ENTRY_SHARE = 0.3;
/** Values with no such limit are taken only if their mean is this far from it, as names, codes and addresses are. */
const SHORT_MEAN_BYTES = 100;
const MOST_COLUMNS = 32;
/** Those whose values can be too long for a B-tree, and that have a hash operator class. */
const HASHED_TYPES = ["text", "varchar", "citext", "bytea"];

export interface Wish {
  accessMethod?: Candidate["accessMethod"];
  keys: Key[];
  included?: Value[];
  tests?: Test[];
  toComplete?: string;
}

/** Whether a B-tree may have it as a key. */
export function isShort(value: Value, table: TableFacts): boolean {
  return (
    (value.mostBytes ?? Number.POSITIVE_INFINITY) < SAFE_ENTRY_SHARE * table.blockBytes ||
    widthOf(value, table) <= SHORT_MEAN_BYTES
  );
}

/** The values of an index that only the habits of their writers keep within its limit. */
export function unboundedValues({
  accessMethod,
  keys,
  included,
  table,
}: Pick<Candidate, "accessMethod" | "keys" | "included" | "table">): Value[] {
  const values = [...keys.map(({ value }) => value), ...included];
  const safeBytes = SAFE_ENTRY_SHARE * table.blockBytes;
  // GIN has the same limit on each element of an array.
  if (accessMethod === "gin")
    return values.filter(
      ({ type, mostElementBytes }) => type.isArray && (mostElementBytes ?? safeBytes) >= safeBytes,
    );
  const mostBytes = sumOf(values, (value) => value.mostBytes ?? Number.POSITIVE_INFINITY);
  if (accessMethod !== "btree" || mostBytes < safeBytes) return [];
  return values.filter((value) => (value.mostBytes ?? Number.POSITIVE_INFINITY) > SHORT_MEAN_BYTES);
}

/** An index-only scan is not worth any risk, so text needs a declared limit, or to be one of a few short words. */
export function mayInclude(value: Value, table: TableFacts): boolean {
  const { column, mostBytes, statistics, type } = value;
  const isWord = type.isText && statistics !== null && statistics.distinct <= statistics.commonShares.length;
  return (
    column !== null &&
    (isWord || (mostBytes ?? Number.POSITIVE_INFINITY) <= table.blockBytes / 16) &&
    widthOf(value, table) <= SHORT_MEAN_BYTES
  );
}

export function keySql({ value, operatorClass, isDescending, hasNullsFirst }: Key): string {
  const nulls = hasNullsFirst !== isDescending && `NULLS ${hasNullsFirst ? "FIRST" : "LAST"}`;
  return [value.sql, operatorClass, isDescending && "DESC", nulls].filter(Boolean).join(" ");
}

function clausesOf({
  accessMethod,
  keys,
  included,
  predicate,
}: Pick<Candidate, "accessMethod" | "keys" | "included" | "predicate">): string {
  const include = included.length > 0 ? ` INCLUDE (${included.map(({ sql }) => sql).join(", ")})` : "";
  return `USING ${accessMethod} (${keys.map(keySql).join(", ")})${include}${predicate ? ` WHERE ${predicate.sql}` : ""}`;
}

type Draft = Pick<
  Candidate,
  "table" | "accessMethod" | "keys" | "included" | "predicate" | "isUnique" | "clauses"
>;

function isAllowed(draft: Draft): boolean {
  const { table, accessMethod, keys, included, clauses } = draft;
  if (table.refusal || keys.length === 0 || keys.length + included.length > MOST_COLUMNS) return false;
  if (hasUnwritableName(clauses) || !included.every((value) => mayInclude(value, table))) return false;
  if (accessMethod === "hash" && !keys.every(({ value }) => HASHED_TYPES.includes(value.type.name)))
    return false;
  const hasLongElements = ({ value }: Key): boolean =>
    value.type.isArray &&
    widthOf(value, table) > SHORT_MEAN_BYTES * Math.max(1, value.statistics?.meanElements ?? 1);
  if (accessMethod !== "btree")
    return keys.length === 1 && included.length === 0 && !keys.some(hasLongElements);
  return keys.every(({ value }) => value.type.isSortable && isShort(value, table));
}

function judge(draft: Draft, wish: Wish): Candidate | null {
  if (!isAllowed(draft)) return null;
  const { table, keys, included, predicate } = draft;
  const values = [...keys, ...(predicate?.tests ?? [])].map(({ value }) => value).concat(included);
  const unbounded = unboundedValues(draft).map(({ sql }) => sql);
  const candidate: Candidate = {
    ...{ ...draft, sizeBytes: 0, replaces: [] },
    columns: [...new Set(values.flatMap(({ columns }) => columns))],
    assumptions: [...new Set(values.flatMap(({ assumption }) => assumption ?? []))],
    toComplete: [...new Set([...values, wish].flatMap(({ toComplete }) => toComplete ?? []))],
  };
  if (unbounded.length > 0)
    candidate.assumptions.push(
      `The ${draft.accessMethod === "gin" ? "elements" : "values"} of ${unbounded.join(" and ")} are short, and are assumed to stay so. The index refuses an entry of over 2.7 kB after compression.`,
    );
  for (const index of table.indexes) {
    const isNeedless = makesNeedless(index, candidate) || areSimilar(index, candidate);
    if (!isNeedless && (index.isUnique || !makesNeedless(candidate, index))) continue;
    if (!index.isOnAllPartitions)
      candidate.toComplete.push(
        `Some partitions have such an index already, as ${index.catalog.quotedName}. Build it only on the others.`,
      );
    else if (isNeedless || !index.isReplaceable) return null;
    else candidate.replaces.push(index);
  }
  candidate.sizeBytes = estimateSize(candidate);
  return candidate;
}

const made = new WeakMap<TableFacts, Map<string, Candidate | null>>();

/** The same wish gives the same object. A value that is named twice counts where it comes first. */
export function makeCandidate(table: TableFacts, wish: Wish): Candidate | null {
  const keys = wish.keys.filter((key, at) => wish.keys.findIndex(({ value }) => value === key.value) === at);
  const included = [...new Set(wish.included)]
    .filter((value) => !keys.some((key) => key.value === value))
    .sort((a, b) => b.type.alignmentBytes - a.type.alignmentBytes || (a.sql < b.sql ? -1 : 1));
  const shape = {
    accessMethod: wish.accessMethod ?? "btree",
    keys,
    included,
    predicate: predicateOf(wish.tests ?? []),
  };
  const clauses = clausesOf(shape);
  const known = made.get(table) ?? new Map<string, Candidate | null>();
  made.set(table, known);
  if (!known.has(clauses)) known.set(clauses, judge({ ...shape, table, isUnique: false, clauses }, wish));
  return known.get(clauses) ?? null;
}
