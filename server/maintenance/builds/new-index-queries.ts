import type { IndexDefinition } from "../../catalog/model/new-index.ts";
import { valuesOf } from "../../findings/actions/index-names.ts";
import { nameReader } from "../../platform/connections/names.ts";
import { isStatementError, readOne, type Session } from "../../platform/connections/session.ts";
import { numbers, raw, sql } from "../../platform/connections/sql.ts";

// What the build of a new index asks about its table. The advice may be days old, so nothing is taken from it.

export interface TreeTable {
  oid: number;
  /** One level up. */
  parentOid: number;
  quotedName: string;
  isPartitioned: boolean;
  isForeign: boolean;
}

export interface TableNow {
  /** The table first, then its partitions. */
  tree: TreeTable[];
  /** Of the relations whose names a new index could get. */
  takenNames: Set<string>;
  /** Of the tree's indexes, by OID. */
  definitions: Map<number, string>;
  /** False if a column, a function or an operator of the new index is gone. */
  fitsKeys: boolean;
}

const QUOTED_NAME = sql`quote_ident(n.nspname) || '.' || quote_ident(c.relname)`;
/** An undefined column, function or type, and a type that does not match. */
const DOES_NOT_FIT = ["42703", "42883", "42704", "42804", "42846"];

/** It plans the keys, and evaluates none. Any other error is left for the build itself to meet. */
async function fitsKeys(session: Session, quotedTable: string, index: IndexDefinition): Promise<boolean> {
  const values = [...valuesOf(index.keys), ...(index.included ?? []), index.predicate ?? "true"];
  try {
    await session.read(
      sql`EXPLAIN SELECT ${raw(values.join(", "))} FROM ONLY ${raw(quotedTable)} WHERE false`,
    );
    return true;
  } catch (error) {
    if (!isStatementError(error)) throw error;
    return !DOES_NOT_FIT.includes(error.code ?? "");
  }
}

export async function readTableNow(
  session: Session,
  tableOid: number,
  index: IndexDefinition,
): Promise<TableNow> {
  const { encoding } = await readOne<{ encoding: string }>(
    session,
    sql`SELECT getdatabaseencoding() AS encoding`,
  );
  const names = nameReader(session, encoding);
  const treeRows = await session.read<TreeTable>(sql`
    WITH RECURSIVE tree (oid, parent, depth) AS (
      SELECT ${tableOid}::oid, 0::oid, 0
      UNION ALL
      SELECT inhrelid, inhparent, depth + 1 FROM tree JOIN pg_inherits ON inhparent = tree.oid AND NOT inhdetachpending
        JOIN pg_class part ON part.oid = inhrelid AND part.relispartition
    )
    SELECT c.oid, parent AS "parentOid", ${names.select(QUOTED_NAME)} AS "quotedName",
      c.relkind = 'p' AS "isPartitioned", c.relkind = 'f' AS "isForeign"
    FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY depth, c.relname`);
  const tree = await names.translate(treeRows, ["quotedName"]);
  const oids = sql`${numbers(tree.map(({ oid }) => oid))}::oid[]`;
  const taken = await session.read<{ name: string }>(sql`
    SELECT ${names.select(QUOTED_NAME)} AS name FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname ~ '_idx[0-9]*$' AND n.oid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY (${oids}))`);
  const indexes = await session.read<{ oid: number; definition: string }>(sql`
    SELECT indexrelid AS oid, ${names.select(sql`coalesce(pg_get_indexdef(indexrelid), '')`)} AS definition
    FROM pg_index WHERE indrelid = ANY (${oids})`);
  return {
    tree,
    takenNames: new Set((await names.translate(taken, ["name"])).map(({ name }) => name)),
    definitions: new Map(
      (await names.translate(indexes, ["definition"])).map((one) => [one.oid, one.definition]),
    ),
    fitsKeys: tree[0] !== undefined && (await fitsKeys(session, tree[0].quotedName, index)),
  };
}
