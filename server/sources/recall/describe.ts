import type { SearchSetting } from "../../catalog/model/access-methods.ts";
import type { Recall } from "../../catalog/model/recall.ts";
import { nameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { guard, USER_CODE } from "../rows/guard.ts";
import type { SampleTable, ServerFacts } from "../rows/model.ts";

/** What the searches need to know of a vector index. Each text is a piece of SQL. */
export interface VectorIndex extends Pick<Recall, "databaseSetting" | "isSetForDatabase" | "quotedDatabase"> {
  oid: number;
  name: string;
  pages: number;
  key: string;
  isExpression: boolean;
  predicate: string | null;
  /** The operator class's distance, and the type that it takes. */
  operator: string;
  type: string;
  /** Neither its expression nor its predicate runs another role's code. */
  isTrusted: boolean;
  /** What wrote its row of pg_class: the build, or later an ALTER INDEX, which only makes more rows look older. */
  builtXid: string;
  builtCommand: string;
}

/** As ALTER DATABASE or ALTER ROLE has stored it. */
function storedValue(name: string, where: Sql): Sql {
  return sql`(SELECT split_part(entry, '=', 2) FROM pg_db_role_setting, unnest(setconfig) AS entry
    WHERE lower(split_part(entry, '=', 1)) = ${name} AND ${where} LIMIT 1)`;
}

const THIS_DATABASE = sql`(SELECT oid FROM pg_database WHERE datname = current_database())`;
const OF_OUR_ROLE = sql`setrole <> 0 AND pg_get_userbyid(setrole) = session_user AND setdatabase IN (0, ${THIS_DATABASE})`;

/** Our own role's value says nothing of the application, and hides that of the server's files. */
function settingValues(name: string): Sql {
  return sql`${storedValue(name, sql`setrole = 0 AND setdatabase = ${THIS_DATABASE}`)} AS "ofDatabase",
    coalesce(${storedValue(name, sql`setrole = 0 AND setdatabase = 0`)},
      CASE WHEN ${storedValue(name, OF_OUR_ROLE)} IS NULL THEN current_setting(${name}, true) END) AS "ofServer"`;
}

type Row = Omit<VectorIndex, "databaseSetting" | "isSetForDatabase"> &
  Record<"ofDatabase" | "ofServer", string | null>;

/** Null if the index is gone, or its operator class has no distance that is written in C. */
export async function describeVectorIndex(
  session: Session,
  server: ServerFacts,
  table: SampleTable,
  oid: number,
  { name, usual, most }: SearchSetting,
): Promise<VectorIndex | null> {
  const names = nameReader(session, server.encoding);
  const { select } = names;
  // Behind a pooler, another client may have left a value of its own in the session.
  const rows = await session.read<Row>(sql`SET LOCAL ${raw(name)} TO DEFAULT; ${guard(table)}
    SELECT c.oid, ${select(sql`c.relname`)} AS name, pg_relation_size(c.oid) / ${server.blockBytes} AS pages,
      ${select(sql`pg_get_indexdef(c.oid, 1, false)`)} AS key, i.indkey[0] = 0 AS "isExpression",
      ${select(sql`pg_get_expr(i.indpred, t.oid)`)} AS predicate,
      ${select(sql`format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)`)} AS operator,
      ${select(sql`format('%s.%I', y.typnamespace::regnamespace, y.typname)`)} AS type,
      c.oid <> ALL (code.untrusted_oids) AS "isTrusted", c.xmin::text AS "builtXid", c.cmin::text AS "builtCommand",
      ${select(sql`quote_ident(current_database())`)} AS "quotedDatabase", ${settingValues(name)}
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_class t ON t.oid = i.indrelid
      JOIN pg_opclass k ON k.oid = i.indclass[0] JOIN pg_type y ON y.oid = k.opcintype
      JOIN pg_amop a ON (a.amopfamily, a.amoplefttype, a.amoprighttype, a.amoppurpose) = (k.opcfamily, y.oid, y.oid, 'o')
      JOIN pg_operator o ON o.oid = a.amopopr
      JOIN pg_proc p ON p.oid = o.oprcode AND p.prolang = (SELECT oid FROM pg_language WHERE lanname = 'c'),
      LATERAL ${USER_CODE} AS code
    WHERE i.indexrelid = ${oid} AND t.oid = ${table.oid} ORDER BY a.amopstrategy LIMIT 1`);
  const [row] = await names.translate(rows, [
    "name",
    "key",
    "predicate",
    "operator",
    "type",
    "quotedDatabase",
  ]);
  if (!row) return null;
  const { ofDatabase, ofServer, ...index } = row;
  // pgvector ignores a value that is out of range.
  const given = [ofDatabase, ofServer].map((text) => Math.round(Number(text)));
  const databaseSetting = given.find((value) => value >= 1 && value <= most) ?? usual;
  return { ...index, databaseSetting, isSetForDatabase: ofDatabase !== null };
}
