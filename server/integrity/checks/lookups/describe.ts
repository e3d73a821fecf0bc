import { FIRST_USER_OID } from "../../../catalog/model/structure.ts";
import { isUnread } from "../../../clusters/model.ts";
import { nameReader } from "../../../platform/connections/names.ts";
import { identifier, joined, type Sql, sql } from "../../../platform/connections/sql.ts";
import { isTrustedFunction } from "../../../sources/rows/guard.ts";
import type { Btree, Heap, IndexField } from "../../../sources/rows/model.ts";
import type { CheckContext } from "../method.ts";

// How SQL compares an index's keys just as the index does: by the operators of each key's class.

/** In the order of a B-tree's strategy numbers. */
const COMPARISONS = ["less", "atMost", "equal", "atLeast", "greater"] as const;
export type Comparison = (typeof COMPARISONS)[number];

/** Each comparison is an operator with its schema, as written in `OPERATOR(…)`. */
interface Ordering extends Record<Comparison, string> {
  /** What its class takes, as written in SQL. */
  type: string;
  /** The value is of another type, such as `varchar` or a domain, with the same bytes. */
  needsCast: boolean;
  isDescending: boolean;
  hasNullsFirst: boolean;
  isTrusted: boolean;
  /** A condition that holds while the names of its operators and type mean what they did. */
  binding: string;
}

export type Key = IndexField & Ordering;

export interface SearchableIndex extends Btree {
  heap: Heap;
  keys: Key[];
  /** Its counter of scans, with those that this session has not yet flushed. Null if that cannot be read. */
  scanCount: number | null;
}

export function allScans(oid: number): Sql {
  return sql`(pg_stat_get_numscans(${oid}) + pg_stat_get_xact_numscans(${oid}))`;
}

/** Null if the index is gone, or a class lacks an operator. */
export async function describeIndex(
  { session, capabilities }: CheckContext,
  heap: Heap,
  index: Btree,
): Promise<SearchableIndex | null> {
  const names = nameReader(session, capabilities.encoding);
  const operators = COMPARISONS.map(
    (comparison, at) =>
      sql`${names.select(sql`min(o.oprnamespace::regnamespace || '.' || o.oprname) FILTER (WHERE amopstrategy = ${at + 1})`)} AS ${identifier(comparison)}`,
  );
  const isCounted = !isUnread(capabilities, "counters") && !isUnread(capabilities, "bufferCounts");
  // An operator on a pseudo-type is no exact match, so another in its schema could be taken for it.
  const rows = await session.read<Ordering & { operatorCount: number; scanCount: number | null }>(sql`
    SELECT operators.*, ${names.select(sql`format_type(y.oid, -1)`)} AS type,
      y.typtype <> 'p' AND y.oid <> (SELECT atttypid FROM pg_attribute
        WHERE attrelid = CASE k.attnum WHEN 0 THEN i.indexrelid ELSE i.indrelid END
          AND attnum = CASE k.attnum WHEN 0 THEN k.number ELSE k.attnum END) AS "needsCast",
      k.flags & 1 > 0 AS "isDescending", k.flags & 2 > 0 AS "hasNullsFirst",
      ${isCounted ? allScans(index.oid) : null} AS "scanCount"
    FROM pg_index i, unnest(i.indclass::oid[], i.indoption::int2[], i.indkey::int2[]) WITH ORDINALITY AS k (class, flags, attnum, number)
      JOIN pg_opclass c ON c.oid = k.class JOIN pg_type y ON y.oid = c.opcintype,
      LATERAL (SELECT count(*) AS "operatorCount", ${joined(operators)},
          bool_and(o.oid < ${FIRST_USER_OID} OR y.typtype <> 'p' AND ${isTrustedFunction(sql`o.oprcode`)}) AS "isTrusted",
          ${names.select(sql`coalesce(string_agg(format('to_regoperator(%L) = %s::oid', o.oid::regoperator, o.oid), ' AND ')
            FILTER (WHERE o.oid >= ${FIRST_USER_OID}), 'true')`)} AS binding
        FROM pg_amop JOIN pg_operator o ON o.oid = amopopr
        WHERE amopfamily = c.opcfamily AND amoplefttype = y.oid AND amoprighttype = y.oid) AS operators
    WHERE i.indexrelid = ${index.oid} ORDER BY k.number`);
  const orderings = await names.translate(rows, [...COMPARISONS, "type", "binding"]);
  const keys = orderings.flatMap((ordering, at) => {
    const field = index.fields[at];
    return field && ordering.operatorCount === COMPARISONS.length ? { ...field, ...ordering } : [];
  });
  return keys.length === index.keyCount
    ? { ...index, heap, keys, scanCount: rows[0]?.scanCount ?? null }
    : null;
}
