import type { NameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import { groupBy } from "../../platform/model/grouping.ts";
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
