import { createHash } from "node:crypto";
import { escapedBytes, type NameReader, readable } from "../../platform/connections/names.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import { accessMethodOf } from "../model/access-methods.ts";
import type { IndexKey, IndexStructure, KeyOrdering, ServedForeignKey } from "../model/structure.ts";
import type { ForeignKey } from "./foreign-keys.ts";

// An index's make-up, read from the catalog's own trees. pg_get_expr would lock the table.

/** These fields record how an expression was written, such as whether a cast was spelled out. */
const SPELLING = String.raw` :(location|list_start|list_end|\w*format|varnosyn|varattnosyn) -?\d+`;

/** Escaped braces go too, so that every brace left is a node's. */
function tree(column: Sql): Sql {
  return escapedBytes(sql`regexp_replace(${column}::text, ${String.raw`${SPELLING}|\\[{}]`}, '', 'g')`);
}

/** The outer row stands in where the catalog, before 15, has no such column. */
const NULLS_ARE_EQUAL = sql`(SELECT (SELECT indnullsnotdistinct FROM (SELECT i.*) AS own)
  FROM (SELECT false AS indnullsnotdistinct) AS absent)`;

const KEY_ORDERINGS = sql`(SELECT json_agg(json_build_object('position', a.attnum,
    'type', CASE WHEN typtype <> 'p' THEN ${escapedBytes(sql`format_type(opcintype, -1)`)} END,
    'operator', (SELECT ${escapedBytes(sql`format('%I.%s', nspname, oprname)`)}
      FROM pg_amop JOIN pg_operator op ON op.oid = amopopr JOIN pg_namespace opn ON opn.oid = oprnamespace
      WHERE (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 1))) ORDER BY a.attnum)
  FROM pg_attribute a JOIN pg_opclass oc ON oc.oid = i.indclass[a.attnum - 1] JOIN pg_type ty ON ty.oid = opcintype
  WHERE a.attrelid = c.oid AND NOT (opcdefault AND opcintype = a.atttypid))`;

/** Joins the constraint that owns the index, as `k`. FILTER keeps the planner from searching by `refclassid`. */
export const OWNING_CONSTRAINT: Sql = sql`LEFT JOIN pg_constraint k ON k.oid = CASE WHEN i.indisunique OR i.indisexclusion
  THEN (SELECT min(refobjid) FILTER (WHERE refclassid = 'pg_constraint'::regclass) FROM pg_depend
    WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'i')) END`;

function comment(catalog: string, oid: Sql): Sql {
  return sql`(SELECT quote_literal(description) FROM pg_description WHERE (objoid, classoid, objsubid) = (${oid}, ${catalog}::regclass, 0))`;
}

function hasDependents(catalog: string, oid: Sql): Sql {
  return sql`(SELECT count(*) > 0 FROM pg_depend WHERE (refclassid, refobjid, deptype) = (${catalog}::regclass, ${oid}, 'n'))`;
}

/** Whether the table with this OID has a foreign table as a partition. */
export function hasForeignPartition(tableOid: Sql): Sql {
  return sql`(SELECT count(*) > 0 FROM pg_inherits JOIN pg_class part ON part.oid = inhrelid
    WHERE inhparent = ${tableOid} AND part.relkind = 'f')`;
}

/**
 * Columns for a query that has pg_index as `i`, the index as `c`, its table and that's schema as `t` and `tn`,
 * and `OWNING_CONSTRAINT`.
 */
export function structureColumns({ select }: NameReader): Sql {
  return sql`${select(sql`quote_ident(tn.nspname) || '.' || quote_ident(t.relname)`)} AS "quotedTable",
    CASE WHEN c.reltablespace <> 0 THEN (SELECT ${select(sql`quote_ident(spcname)`)} FROM pg_tablespace WHERE oid = c.reltablespace)
      WHEN current_setting('default_tablespace') <> '' THEN ${"''"} END AS "quotedTablespace",
    ${select(sql`quote_ident(k.conname)`)} AS "quotedConstraint", coalesce(k.condeferred, false) AS "isInitiallyDeferred",
    ${hasDependents("pg_class", sql`c.oid`)} OR k.oid IS NOT NULL AND ${hasDependents("pg_constraint", sql`k.oid`)} AS "hasDependents",
    ${select(comment("pg_class", sql`c.oid`))} AS comment,
    CASE WHEN k.oid IS NOT NULL THEN ${select(comment("pg_constraint", sql`k.oid`))} END AS "constraintComment",
    (SELECT ${select(sql`string_agg(quote_ident(extname), ',' ORDER BY extname)`)} FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
      WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'x')) AS "quotedExtensions",
    CASE WHEN c.reloptions IS NOT NULL THEN ARRAY(SELECT ${escapedBytes(sql`one`)} FROM unnest(c.reloptions) AS one) END AS options,
    i.indrelid AS "tableOid", i.indkey::text AS columns, i.indclass::text AS classes, i.indcollation::text AS collations,
    i.indoption::text AS orders, ${tree(sql`i.indexprs`)} AS expressions, ${tree(sql`i.indpred`)} AS predicate,
    (SELECT json_agg(json_build_object('number', attnum, 'name', ${select(sql`attname`)}, 'collation', attcollation)) FROM pg_attribute
      WHERE attrelid = i.indrelid AND attnum > 0
        AND (attnum = ANY (i.indkey) OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL)) AS "tableColumns",
    (SELECT json_agg(json_build_array(attnum, md5(ARRAY(SELECT unnest(attoptions) ORDER BY 1)::text))) FROM pg_attribute
      WHERE attrelid = c.oid AND attoptions IS NOT NULL) AS "classOptions",
    CASE WHEN i.indexprs IS NOT NULL THEN (SELECT json_agg(ARRAY[attnum, attstattarget] ORDER BY attnum) FROM pg_attribute
      WHERE attrelid = c.oid AND attstattarget >= 0) END AS "statisticsTargets",
    CASE WHEN c.relispartition THEN (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) END AS "attachedToOid",
    c.relkind = 'I' AND ${hasForeignPartition(sql`i.indrelid`)} AS "hasForeignPartition",
    coalesce((SELECT opcintype = ANY ('{int2,int4,int8,date,timestamp,timestamptz}'::regtype[])
      FROM pg_opclass WHERE oid = i.indclass[0]), false) AS "startsWithSerialKey",
    CASE WHEN i.indisunique AND NOT i.indisexclusion THEN ${KEY_ORDERINGS} END AS "keyOrderings",
    i.indisunique AND ${NULLS_ARE_EQUAL} AS "nullsAreEqual", NOT i.indimmediate AS "isDeferrable", i.indisready AS "isReady",
    i.indisreplident AS "isReplicaIdentity", i.indisclustered AS "isClustered", i.indisexclusion AS "isExclusion"`;
}

type Derived =
  | "keys"
  | "included"
  | "computedFrom"
  | "skipsOnlyNulls"
  | "options"
  | "keyOrderings"
  | "statisticsTargets"
  | "usesWholeRow"
  | "foreignKeys"
  | "tableKind"
  | "innerIndexes"
  | "unindexedPartitions";

export interface StructureRow extends Omit<IndexStructure, Derived> {
  accessMethod: string;
  /** These four are lists of numbers with spaces between. Only the first has the INCLUDE columns. */
  columns: string;
  classes: string;
  collations: string;
  orders: string;
  expressions: string | null;
  tableColumns: { number: number; name: string; collation: string }[] | null;
  classOptions: [number, string][] | null;
  options: string[] | null;
  keyOrderings: KeyOrdering[] | null;
  statisticsTargets: IndexStructure["statisticsTargets"] | null;
}

/** The tree is a list, with a pair of outer braces for each expression. */
function splitExpressions(list: string): string[] {
  const expressions: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: brace, index } of list.matchAll(/[{}]/g)) {
    if (depth === 0) start = index;
    depth += brace === "{" ? 1 : -1;
    if (depth === 0) expressions.push(list.slice(start, index));
  }
  return expressions;
}

const COLUMN_NUMBER = /(?<=:varattno )\d+/g;

function servedKeys(row: StructureRow, foreignKeys: ForeignKey[]): ServedForeignKey[] {
  const [classes, collations] = [row.classes.split(" "), row.collations.split(" ")];
  const keyColumns = row.columns.split(" ").slice(0, collations.length).map(Number);
  const predicateColumns = row.predicate?.match(COLUMN_NUMBER)?.map(Number) ?? [];
  // A key to a column of another type is checked through a cast, which an index of expressions may hold.
  const firstColumns =
    keyColumns[0] === 0 ? (row.expressions?.match(COLUMN_NUMBER)?.map(Number) ?? []) : keyColumns.slice(0, 1);
  const hasColumnCollation = (column: number, at: number): boolean =>
    row.tableColumns?.find(({ number }) => number === column)?.collation === collations[at];
  return foreignKeys.flatMap(({ oid, quotedName, quotedReferencedTable, columns, operatorClasses }) => {
    const isInKey = (column: number): boolean => columns.includes(column);
    // The check can use a partial index only if its predicate is about the key, as IS NOT NULL is.
    if (!firstColumns.some(isInKey) || !predicateColumns.every(isInKey)) return [];
    const leading = keyColumns.slice(0, columns.length);
    // text_pattern_ops on a citext column, for one, compares by another operator than the key does.
    const hasKeyOperator = (column: number, at: number): boolean =>
      operatorClasses[columns.indexOf(column)]?.includes(classes[at] ?? "") ?? false;
    const isFullyServed =
      accessMethodOf(row).findsEqualKeys &&
      row.predicate === null &&
      columns.every((column) => leading.includes(column)) &&
      leading.every(hasColumnCollation) &&
      leading.every(hasKeyOperator);
    return { oid, quotedName, quotedReferencedTable, isFullyServed };
  });
}

/** Only IS NOT NULL of columns, joined by AND. */
function testsOnlyForNulls(predicate: string): boolean {
  return (
    !/\{(?!(NULLTEST|VAR|BOOLEXPR) )|:nulltesttype 0|:boolop (or|not)/.test(predicate) &&
    predicate.split("{NULLTEST ").length === predicate.split("{VAR ").length
  );
}

/** Column 0 is the whole row. */
function computedFrom({ expressions, predicate, tableColumns }: StructureRow): string[] {
  const numbers = `${expressions} ${predicate}`.match(COLUMN_NUMBER)?.map(Number) ?? [];
  return (tableColumns ?? []).flatMap(({ number, name }) =>
    numbers.includes(number) || numbers.includes(0) ? name : [],
  );
}

/** Most of an index's lists are empty, and each would take memory of its own. */
const NONE = Object.freeze([]) as never[];

const [DESCENDING, NULLS_FIRST] = [1, 2];

/** `foreignKeys` are those of the index's table. What depends on other relations is filled in by the listing. */
export function toStructure(row: StructureRow, foreignKeys: ForeignKey[]): IndexStructure {
  const [columns = [], classes = [], collations = [], orders = []] = [
    row.columns,
    row.classes,
    row.collations,
    row.orders,
  ].map((list) => list.split(" "));
  // A partition or a chunk may number its columns differently from its parent.
  const nameOf = (column: string | undefined): string =>
    row.tableColumns?.find(({ number }) => number === Number(column))?.name ?? "";
  const digest = (nodes: string): string =>
    createHash("sha256").update(nodes.replace(COLUMN_NUMBER, nameOf)).digest("hex").slice(0, 32);
  const expressions = row.expressions ? splitExpressions(row.expressions).map(digest) : [];
  const classOptions = new Map(row.classOptions);
  const keys = classes.map(
    (operatorClass, at): IndexKey => ({
      value: columns[at] === "0" ? (expressions.shift() ?? "") : nameOf(columns[at]),
      isExpression: columns[at] === "0",
      comparison: `${operatorClass} ${collations[at]} ${classOptions.get(at + 1) ?? ""}`,
      isDescending: (Number(orders[at]) & DESCENDING) !== 0,
      hasNullsFirst: (Number(orders[at]) & NULLS_FIRST) !== 0,
    }),
  );
  return {
    tableOid: row.tableOid,
    quotedName: row.quotedName,
    quotedTable: row.quotedTable,
    quotedTablespace: row.quotedTablespace,
    keys,
    included: columns.length > classes.length ? columns.slice(classes.length).map(nameOf) : NONE,
    predicate: row.predicate && digest(row.predicate),
    startsWithSerialKey: row.startsWithSerialKey,
    nullsAreEqual: row.nullsAreEqual,
    isDeferrable: row.isDeferrable,
    isInitiallyDeferred: row.isInitiallyDeferred,
    isReady: row.isReady,
    isReplicaIdentity: row.isReplicaIdentity,
    isClustered: row.isClustered,
    isExclusion: row.isExclusion,
    quotedConstraint: row.quotedConstraint,
    hasDependents: row.hasDependents,
    options: row.options?.map(readable) ?? NONE,
    comment: row.comment,
    constraintComment: row.constraintComment,
    statisticsTargets: row.statisticsTargets ?? NONE,
    quotedExtensions: row.quotedExtensions,
    usesWholeRow: row.expressions?.includes(":varattno 0 ") ?? false,
    foreignKeys: foreignKeys.length > 0 ? servedKeys(row, foreignKeys) : NONE,
    tableKind: "ordinary",
    attachedToOid: row.attachedToOid,
    hasForeignPartition: row.hasForeignPartition,
    innerIndexes: NONE,
    unindexedPartitions: NONE,
    ...((row.expressions || row.predicate) && { computedFrom: computedFrom(row).sort() }),
    ...(row.predicate && testsOnlyForNulls(row.predicate) && { skipsOnlyNulls: true }),
    ...(row.keyOrderings && {
      keyOrderings: row.keyOrderings.map(({ position, type, operator }) => ({
        position,
        type: type && readable(type),
        operator: readable(operator ?? ""),
      })),
    }),
  };
}
