import type { NameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import type { TableForeignKey } from "../model/listing.ts";
import type { ServedForeignKey } from "../model/structure.ts";

export interface ForeignKey extends Omit<ServedForeignKey, "isFullyServed"> {
  /** The referencing table, and its columns' numbers. */
  tableOid: number;
  columns: number[];
  /** For each column, the operator classes that have the key's equality operator. */
  operatorClasses: string[][];
}

/** By referencing table. A key to a partitioned table has a further row for each partition, which is left out. */
export async function readForeignKeys(
  session: Session,
  names: NameReader,
): Promise<Map<number, ForeignKey[]>> {
  const rows = await session.read<ForeignKey>(sql`
    SELECT k.oid, k.conrelid AS "tableOid", k.conkey AS columns, ${names.select(sql`quote_ident(k.conname)`)} AS "quotedName",
      ${names.select(sql`k.confrelid::regclass::text`)} AS "quotedReferencedTable",
      (SELECT json_agg(ARRAY(SELECT c.oid::text FROM pg_amop JOIN pg_opclass c ON opcfamily = amopfamily WHERE amopopr = equality) ORDER BY n)
        FROM unnest(k.conpfeqop) WITH ORDINALITY AS operators (equality, n)) AS "operatorClasses"
    FROM pg_constraint k LEFT JOIN pg_constraint parent ON parent.oid = k.conparentid
    WHERE k.contype = 'f' AND parent.conrelid IS DISTINCT FROM k.conrelid ORDER BY k.oid`);
  return groupBy(
    await names.translate(rows, ["quotedName", "quotedReferencedTable"]),
    ({ tableOid }) => tableOid,
  );
}

/** The outer row stands in where the catalog, before 18, has no such column. */
const HAS_PERIOD = sql`(SELECT (SELECT conperiod FROM (SELECT k.*) AS own) FROM (SELECT false AS conperiod) AS absent)`;

/** The same keys, as their tables have them. A temporal key, which no B-tree serves, is left out. */
export async function readTableForeignKeys(
  session: Session,
  names: NameReader,
): Promise<Map<number, TableForeignKey[]>> {
  type Row = Omit<TableForeignKey, "quotedColumns"> & { tableOid: number; columns: string };
  const rows = await session.read<Row>(sql`
    SELECT k.oid, k.conrelid AS "tableOid", nullif(k.conparentid, 0) AS "parentOid", k.confrelid AS "referencedOid",
      ${names.select(sql`quote_ident(k.conname)`)} AS "quotedName", ${names.select(sql`k.confrelid::regclass::text`)} AS "quotedReferencedTable",
      ${names.select(sql`keys.columns`)} AS columns, keys.needs_cast AS "needsCast"
    FROM pg_constraint k LEFT JOIN pg_constraint parent ON parent.oid = k.conparentid, LATERAL (
      SELECT string_agg(quote_ident(attname), ',' ORDER BY n) AS columns, bool_or(EXISTS (
        SELECT FROM pg_cast WHERE castsource = atttypid AND castsource <> casttarget AND castmethod <> 'b'
          AND casttarget = (SELECT oprright FROM pg_operator WHERE oid = k.conpfeqop[n]))) AS needs_cast
      FROM unnest(k.conkey) WITH ORDINALITY AS listed (number, n) JOIN pg_attribute ON (attrelid, attnum) = (k.conrelid, number)
    ) AS keys
    WHERE k.contype = 'f' AND parent.conrelid IS DISTINCT FROM k.conrelid AND NOT ${HAS_PERIOD} ORDER BY k.oid`);
  const translated = await names.translate(rows, ["quotedName", "quotedReferencedTable", "columns"]);
  const toKey = ({ tableOid: _, columns, ...key }: Row): TableForeignKey => ({
    ...key,
    quotedColumns: columns.match(/(U&)?("[^"]*")+|[^,]+/g) ?? [],
  });
  return new Map(
    [...groupBy(translated, ({ tableOid }) => tableOid)].map(([oid, own]) => [oid, own.map(toKey)]),
  );
}
