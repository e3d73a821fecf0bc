import type { Session } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import type { PageDamage } from "../model/damage.ts";

// An error of corruption has no field for its relation. The message gives the path of its file, or its name.

const PATH = /\b(?:base\/\d+|(global)|pg_tblspc\/(\d+)\/[^/\s]+\/\d+)\/(\d+)/;
const GLOBAL_TABLESPACE_OID = 1664;

interface ServerError {
  message: string;
  code?: string;
  detail?: string;
}

/** Where several blocks were read at once, the detail has the first that failed. */
function blockOf({ message, detail }: ServerError): number | null {
  const found = /\bblock (\d+)/.exec(message.replace(/".*"/s, "")) ?? /^Block (\d+)/.exec(detail ?? "");
  return found ? Number(found[1]) : null;
}

/** A condition on `c` in pg_class. Schemas can repeat a name, so the one whose OID the statement has is preferred. */
function isNamedIn(message: string, statement: Sql): { matches: Sql; isLikelier: Sql } {
  const [, shared, tablespace = 0, fileNode] = PATH.exec(message.replace(/^(index|table) ".*"/s, "")) ?? [];
  if (fileNode) {
    const tablespaceOid = shared ? GLOBAL_TABLESPACE_OID : Number(tablespace);
    const matches = sql`c.oid = pg_filenode_relation(${tablespaceOid}::oid, ${Number(fileNode)}::oid)`;
    return { matches, isLikelier: sql`true` };
  }
  const name = /["»«]\s?(.*?)\s?["»«][^"»«]*$/s.exec(message)?.[1] ?? null;
  const oids = sql`${numbers((statement.text.match(/\b\d{1,10}\b/g) ?? []).map(Number))}::int8[]`;
  return {
    matches: sql`c.relname = ${name}`,
    isLikelier: sql`c.oid::int8 = ANY (${oids}) OR t.oid::int8 = ANY (${oids})
      OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indexrelid::int8 = ANY (${oids}))`,
  };
}

/** Null unless the error points at exactly one index or table. */
export async function findDamagedRelation(
  session: Session,
  error: ServerError,
  statement: Sql,
): Promise<PageDamage | null> {
  const { matches, isLikelier } = isNamedIn(error.message, statement);
  const rows = await session.read<
    Omit<PageDamage, "block" | "code" | "seenAt"> & { isLikelier: boolean }
  >(sql`
    SELECT (SELECT oid FROM pg_database WHERE datname = current_database()) AS "databaseOid",
      CASE c.relkind WHEN 'i' THEN 'index' ELSE 'table' END AS file, t.oid, pg_relation_filenode(t.oid) AS "fileNode",
      c.relkind = 't' AS "isToast", pg_is_in_recovery() AS "isStandby", ${isLikelier} AS "isLikelier"
    FROM pg_class c JOIN pg_class t
      ON t.oid = CASE c.relkind WHEN 't' THEN (SELECT oid FROM pg_class WHERE reltoastrelid = c.oid) ELSE c.oid END
    WHERE ${matches} AND c.relkind IN ('i', 'r', 'm', 't')`);
  const [only, another] = rows.length > 1 ? rows.filter((row) => row.isLikelier) : rows;
  if (!only || another) return null;
  const { isLikelier: _, ...relation } = only;
  return { ...relation, block: blockOf(error), code: error.code ?? "", seenAt: new Date().toISOString() };
}
