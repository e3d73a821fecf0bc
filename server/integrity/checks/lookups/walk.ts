import { joined, raw, type Sql, sql } from "../../../platform/connections/sql.ts";
import type { Comparison, Key, SearchableIndex } from "./describe.ts";

// The pieces of SQL that both the sample and the whole pass are made of. A B-tree's scan does not test its conditions
// on the row, so it returns whatever row an entry points at, and the query can test them itself.

/** Names the value of the key at a position. */
export type KeyValues = (at: number) => Sql;

/** The key at a position must compare so with a value. Without a comparison, it must be null. */
export type Bound = [at: number, comparison?: Comparison, value?: Sql];

export function columnsOf(relation: Sql, prefix = "k"): KeyValues {
  return (at) => sql`${relation}.${raw(prefix)}${at}`;
}

export function eachKey(
  { keys }: SearchableIndex,
  make: (at: number, key: Key) => Sql,
  separator?: string,
): Sql {
  return joined(
    keys.map((key, at) => make(at, key)),
    separator,
  );
}

function collated(key: Key, value: Sql): Sql {
  return key.quotedCollation ? sql`(${value}) COLLATE ${raw(key.quotedCollation)}` : sql`(${value})`;
}

function compare(key: Key, left: Sql, comparison: Comparison, right: Sql): Sql {
  return sql`${collated(key, left)} OPERATOR(${raw(key[comparison])}) ${right}`;
}

/** IS NULL is also true of a composite value whose fields are all null. */
export function isNull(value: Sql): Sql {
  return sql`(${value} IS NOT DISTINCT FROM NULL)`;
}

function ownValue(key: Key): Sql {
  return collated(key, raw(key.needsCast ? `(${key.sql})::${key.type}` : key.sql));
}

/** For a select list on the table. The INCLUDE columns follow the keys. */
export function keyColumns(index: SearchableIndex): Sql {
  const included = index.fields.slice(index.keyCount).map((field) => raw(field.sql));
  return joined([...index.keys.map(ownValue), ...included].map((value, at) => sql`${value} AS k${at}`));
}

/** For an ORDER BY on `keyColumns`. */
export function keyOrder(index: SearchableIndex, isBackward = false): Sql {
  return eachKey(index, (at, { isDescending, hasNullsFirst, less, greater }) => {
    const operator = isDescending === isBackward ? less : greater;
    return sql`k${at} USING OPERATOR(${raw(operator)}) NULLS ${raw(hasNullsFirst === isBackward ? "LAST" : "FIRST")}`;
  });
}

/** -1 if the first keys come before the second in the index, 1 if after, and 0 if they are equal. */
function placeOf(index: SearchableIndex, first: KeyValues, second: KeyValues): Sql {
  const cases = (at: number, key: Key): Sql => {
    const [a, b, sign] = [first(at), second(at), key.isDescending ? -1 : 1];
    return sql`WHEN ${compare(key, a, "less", b)} THEN ${-sign} WHEN ${compare(key, a, "greater", b)} THEN ${sign}
      WHEN num_nulls(${a}, ${b}) = 1 THEN CASE WHEN ${isNull(a)} = ${key.hasNullsFirst} THEN -1 ELSE 1 END`;
  };
  return sql`CASE ${eachKey(index, cases, " ")} ELSE 0 END`;
}

/** Whether a row belongs in the index, in a form from which the planner cannot tell that the index would serve. */
export function belongs({ predicate }: SearchableIndex): Sql {
  return predicate ? sql`CASE WHEN ${raw(predicate)} THEN true ELSE false END` : sql`true`;
}

function holds({ keys }: SearchableIndex, bounds: Bound[], values: (at: number, key: Key) => Sql): Sql {
  const conditions = bounds.flatMap(([at, comparison, value]) => {
    const key = keys[at];
    if (!key) return [];
    return comparison && value ? compare(key, values(at, key), comparison, value) : isNull(values(at, key));
  });
  return joined([sql`true`, ...conditions], " AND ");
}

export interface Walk {
  bounds?: Bound[];
  limit?: Sql | number;
  isBackward?: boolean;
  /** An index-only scan, which gives the entries' own keys and no row's address. An expression allows none. */
  isIndexOnly?: boolean;
}

/** A subquery for entries in the index's order. A plan is accepted only if its LIMIT stands right on the index. */
export function entries(index: SearchableIndex, walk: Walk = {}): Sql {
  const { bounds = [], limit = Number.MAX_SAFE_INTEGER, isBackward, isIndexOnly } = walk;
  const row = isIndexOnly ? sql`NULL::tid AS tid, true` : sql`ctid AS tid, ${belongs(index)}`;
  return sql`(SELECT ${row} AS belongs, ${keyColumns(index)} FROM ONLY ${raw(index.heap.quotedName)}
    WHERE (${raw(index.predicate ?? "true")}) AND ${holds(index, bounds, (_, key) => ownValue(key))}
    ORDER BY ${keyOrder(index, isBackward)} LIMIT ${limit})`;
}

export const ENTRY = sql`entry`;

/** Of an `ENTRY` from `entries`: its row is not one that the scan asked for. */
export function isStray(index: SearchableIndex, { bounds = [] }: Walk): Sql {
  return sql`(entry.belongs AND ${holds(index, bounds, columnsOf(ENTRY))}) IS NOT TRUE`;
}

/** Of each `ENTRY` in a window: 1 if it comes after the one before it, as it should, 0 if it is equal, or else -1. */
export function stepOver(index: SearchableIndex, window: Sql, isBackward = false): Sql {
  const current = columnsOf(ENTRY);
  const place = placeOf(index, current, (at) => sql`lag(${current(at)}) OVER ${window}`);
  return sql`CASE WHEN row_number() OVER ${window} = 1 THEN 1 ELSE ${isBackward ? -1 : 1} * ${place} END`;
}

/** The branches whose conditions hold. The others are never started. */
export function whichever(branches: [condition: Sql, select: Sql][]): Sql {
  const gated = branches.map(
    ([when, select]) => sql`(SELECT * FROM (${select} OFFSET 0) AS branch WHERE ${when} OFFSET 0)`,
  );
  return sql`(${joined(gated, " UNION ALL ")})`;
}

export function hasExpression({ keys }: SearchableIndex): boolean {
  return keys.some(({ isExpression }) => isExpression);
}

/** Whether two rows with these keys would break a unique index. */
export function mustBeUnique(index: SearchableIndex, values: KeyValues, unique: Uniqueness): Sql {
  if (!unique.isUnique || unique.nullsAreEqual) return sql`${unique.isUnique}`;
  return sql`num_nulls(${eachKey(index, values)}) = 0`;
}

export interface Uniqueness {
  isUnique: boolean;
  nullsAreEqual: boolean;
}
