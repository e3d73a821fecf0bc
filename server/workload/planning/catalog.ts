import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { isUnread } from "../../clusters/model.ts";
import type { Session } from "../../platform/connections/session.ts";
import { type Sql, sql } from "../../platform/connections/sql.ts";
import type { ServerFacts } from "../../sources/rows/model.ts";
import type { NamedRelation, QualifiedName } from "./model.ts";

// What planning needs to know of the roles and relations that a workload names.

/** Of the tables that share a name, as in a schema for each tenant, the busiest are enough to show that it is ambiguous. */
const MOST_NAMESAKES = 10;
const DEFAULT_PATH = '"$user", public';

export interface RolePath {
  /** In order, without the system's own and those that the role may not use. */
  schemas: string[];
  /** By ALTER ROLE or ALTER DATABASE. */
  isSet: boolean;
  usableSchemas: Set<string>;
}

export interface Column {
  name: string;
  /** Schema and name. Of an array it is the element's, and of a domain its base type's. */
  type: [string, string];
  isArray: boolean;
  isGenerated: boolean;
  leadsBtree: boolean;
}

export interface Relation extends NamedRelation {
  /** `relkind`. */
  kind: string;
  hasChildren: boolean;
  hasPartialIndex: boolean;
  /** Sequential and index scans. Null if the server does not count them. */
  scanCount: number | null;
  /** These two are about our own role. */
  isSchemaUsable: boolean;
  hasRowSecurity: boolean;
  columns: Column[];
  /** An expression has no name among `columns`. */
  uniqueIndexes: { name: string; columns: string[] }[];
}

/** One of the application's that takes no arguments, and that the planner would call for its value. */
export interface ConstantFunction extends QualifiedName {
  type: string;
}

function texts(values: Iterable<string>): Sql {
  return sql`ARRAY(SELECT json_array_elements_text(${JSON.stringify([...values])}))`;
}

/** Splits the setting as the server does. */
function schemasIn(searchPath: string, role: string): string[] {
  return (searchPath.match(/"(?:[^"]|"")*"|[^\s,]+/g) ?? [])
    .map((name) =>
      name.startsWith('"')
        ? name.slice(1, -1).replaceAll('""', '"')
        : name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
    )
    .map((name) => (name === "$user" ? role : name));
}

/** A role's own setting comes before the database's. */
function pathSetFor(role: Sql): Sql {
  return sql`(SELECT substr(setting, length('search_path=') + 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
    WHERE setrole IN (0, ${role}) AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND starts_with(setting, 'search_path=') ORDER BY setrole = 0, setdatabase = 0 LIMIT 1)`;
}

/** A role that is gone, or is not known, gets the database's path. */
export async function readRolePaths(session: Session, roles: Set<string>): Promise<Map<string, RolePath>> {
  const [own] = await session.read<{ path: string }>(
    sql`SET LOCAL search_path TO DEFAULT; SELECT pg_catalog.current_setting('search_path') AS path`,
  );
  const rows = await session.read<{
    role: string;
    path: string | null;
    usable: string[];
    hasOwnPath: boolean;
  }>(sql`
    SELECT role, ${pathSetFor(sql`coalesce(role_oid, 0)`)} AS path,
      ${pathSetFor(sql`to_regrole(quote_ident(session_user))::oid`)} IS NOT NULL AS "hasOwnPath",
      ARRAY(SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(role_oid, oid, 'USAGE') IS NOT FALSE) AS usable
    FROM unnest(${texts(roles)}) AS role, LATERAL (SELECT CASE WHEN role <> '' THEN to_regrole(quote_ident(role))::oid END) AS found (role_oid)`);
  return new Map(
    rows.map(({ role, path, usable, hasOwnPath }) => {
      // Our session shows the server's setting, unless our own role overrides it.
      const setting = path ?? (hasOwnPath ? undefined : own?.path) ?? DEFAULT_PATH;
      const usableSchemas = new Set(usable);
      const schemas = schemasIn(setting, role).filter((schema) => usableSchemas.has(schema));
      return [role, { schemas, isSet: path !== null, usableSchemas }];
    }),
  );
}

const COLUMNS = sql`(SELECT coalesce(json_agg(json_build_object('name', a.attname, 'isGenerated', a.attgenerated <> '',
    'type', (SELECT ARRAY[nspname, typname] FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
      WHERE t.oid = CASE WHEN own.typbasetype <> 0 THEN own.typbasetype WHEN own.typcategory = 'A' THEN own.typelem ELSE own.oid END),
    'isArray', own.typcategory = 'A' AND own.typbasetype = 0, 'leadsBtree', a.attnum = ANY (indexed.leading))), '[]')
  FROM pg_attribute a, LATERAL (SELECT * FROM pg_type WHERE oid = a.atttypid OFFSET 0) AS own
  WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped)`;

const UNIQUE_INDEXES = sql`(SELECT coalesce(json_agg(json_build_object('name', (SELECT relname FROM pg_class WHERE oid = i.indexrelid),
    'columns', ARRAY(SELECT coalesce((SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = key), '')
      FROM unnest((i.indkey::int2[])[0:i.indnkeyatts - 1]) AS key))), '[]')
  FROM pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid)`;

export function readConstantFunctions(session: Session, names: Set<string>): Promise<ConstantFunction[]> {
  return session.read(sql`
    SELECT nspname AS schema, proname AS name, format_type(coalesce(nullif(typbasetype, 0), t.oid), -1) AS type
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_type t ON t.oid = prorettype
    WHERE proname = ANY (${texts(names)}::name[]) AND p.oid >= ${FIRST_USER_OID} AND pronargs = 0 AND prokind = 'f'
      AND provolatile <> 'v' AND NOT proretset AND typtype IN ('b', 'd', 'e')`);
}

/** All that have one of the names, by name. It takes no lock on any. */
export async function readRelations(
  session: Session,
  server: ServerFacts,
  names: Set<string>,
  schemas: Set<string>,
): Promise<Map<string, Relation[]>> {
  const scans = isUnread(server, "counters")
    ? sql`NULL::int8`
    : sql`CASE WHEN c.relkind IN ('r', 'm') AND current_setting('track_counts')::bool THEN pg_stat_get_numscans(c.oid)
        + (SELECT coalesce(sum(pg_stat_get_numscans(indexrelid)), 0)::int8 FROM pg_index WHERE indrelid = c.oid) END`;
  const rows = await session.read<Relation>(sql`
    SELECT c.oid, nspname AS schema, relname AS name, relkind AS kind, relhassubclass AS "hasChildren", scans AS "scanCount",
      has_schema_privilege(relnamespace, 'USAGE') AS "isSchemaUsable", relrowsecurity AND row_security_active(c.oid) AS "hasRowSecurity",
      indexed.has_partial AS "hasPartialIndex", ${COLUMNS} AS columns, ${UNIQUE_INDEXES} AS "uniqueIndexes"
    FROM (SELECT *, row_number() OVER (PARTITION BY relname ORDER BY scans DESC, oid) AS rank
      FROM (SELECT c.oid, nspname, relname, relnamespace, relkind, relhassubclass, relrowsecurity, ${scans} AS scans
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE relname IN (SELECT unnest(${texts(names)}::name[])) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
          AND relpersistence <> 't' OFFSET 0) AS named) AS c,
      LATERAL (SELECT coalesce(bool_or(indpred IS NOT NULL), false) AS has_partial, coalesce(array_agg(indkey[0]) FILTER (
          WHERE (SELECT amname FROM pg_am WHERE oid = (SELECT relam FROM pg_class WHERE oid = indexrelid)) = 'btree'), '{}') AS "leading"
        FROM pg_index WHERE indrelid = c.oid) AS indexed
    WHERE rank <= ${MOST_NAMESAKES} OR nspname = ANY (${texts(schemas)}::name[])`);
  const byName = new Map<string, Relation[]>();
  for (const row of rows) byName.set(row.name, [...(byName.get(row.name) ?? []), row]);
  return byName;
}
