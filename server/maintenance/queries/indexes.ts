import type { DeadTupleCounts } from "../../catalog/model/horizon.ts";
import { nameReader } from "../../platform/connections/names.ts";
import {
  isStatementError,
  nullIfRefused,
  readOne,
  type Session,
} from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import { hasMaintainPrivilege } from "../../platform/model/versions.ts";
import type { LoginFacts, Rights, TableIndex } from "../model/server-state.ts";
import { THIS_DATABASE } from "./other-sessions.ts";

// What an operation asks about the indexes that it works on.

type Login = Session & { login: LoginFacts };

const INDEXES = sql`pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_namespace n ON n.oid = c.relnamespace`;

/** Of indexes or tables. Leaves out one that is gone. */
export async function readRights(session: Login, oids: number[]): Promise<Rights[]> {
  const names = nameReader(session, session.login.encoding);
  const mayMaintain = hasMaintainPrivilege(session.login.versionNumber)
    ? sql`has_table_privilege(coalesce(i.indrelid, c.oid), 'MAINTAIN')`
    : sql`false`;
  const rows = await session.read<Rights>(sql`
    SELECT c.oid, ${names.select(sql`c.relowner::regrole`)} AS "quotedOwner", pg_has_role(c.relowner, 'USAGE') AS "isOwner",
      ${mayMaintain} AS "mayMaintain", pg_has_role(n.nspowner, 'USAGE') AS "ownsSchema", has_schema_privilege(n.oid, 'USAGE') AS "mayUseSchema",
      has_schema_privilege(n.oid, 'CREATE') AS "mayCreateInSchema"
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_index i ON i.indexrelid = c.oid
    WHERE c.oid = ANY (${numbers(oids)}::oid[])`);
  return names.translate(rows, ["quotedOwner"]);
}

export async function readTableIndexes(session: Login, tableOid: number): Promise<TableIndex[]> {
  const names = nameReader(session, session.login.encoding);
  const rows = await session.read<TableIndex>(sql`
    SELECT c.oid, ${names.select(sql`c.relname`)} AS name, i.indisvalid AS "isValid",
      ${names.select(sql`quote_ident(n.nspname) || '.' || quote_ident(c.relname)`)} AS "quotedName"
    FROM ${INDEXES} WHERE i.indrelid = ${tableOid}::oid`);
  return names.translate(rows, ["name", "quotedName"]);
}

/** Of those that are TOAST tables, the tables that they belong to. */
export async function readToastOwners(session: Session, tableOids: number[]): Promise<number[]> {
  const rows = await session.read<{ oid: number }>(sql`
    SELECT refobjid AS oid FROM pg_depend WHERE objid = ANY (${numbers(tableOids)}::oid[])
      AND (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')`);
  return rows.map(({ oid }) => oid);
}

/** Empty if one of them is locked. Leaves out a relation that is gone. */
export async function readSizes(session: Session, oids: number[]): Promise<Map<number, number>> {
  const rows = await session
    .read<{ oid: number; bytes: number | null }>(
      sql`SELECT oid, pg_relation_size(oid) AS bytes FROM unnest(${numbers(oids)}::oid[]) AS oid`,
    )
    .catch(nullIfRefused);
  return new Map(rows?.flatMap(({ oid, bytes }) => (bytes === null ? [] : [[oid, bytes]])));
}

interface Folders {
  /** Null unless the role has pg_read_all_settings, and the server lets it look. */
  data: string | null;
  /** Null for the data folder itself. */
  tablespace: string | null;
}

/** An `indexOid` of 0 is a new index, which goes to the default tablespace. */
export async function readFolders(session: Session, indexOid: number): Promise<Folders> {
  const tablespace: Sql = sql`coalesce((SELECT nullif(reltablespace, 0) FROM pg_class WHERE oid = ${indexOid}::oid),
    (SELECT oid FROM pg_tablespace WHERE ${indexOid === 0} AND spcname = current_setting('default_tablespace')), dattablespace)`;
  const folders = readOne<Folders>(
    session,
    sql`SELECT (SELECT setting FROM pg_settings WHERE name = 'data_directory') AS data,
      nullif(pg_tablespace_location(${tablespace}), '') AS tablespace FROM pg_database WHERE oid = ${THIS_DATABASE}`,
  );
  return folders.catch((error: unknown) => {
    if (isStatementError(error)) return { data: null, tablespace: null };
    throw error;
  });
}

export function readDeadTupleCounts(session: Session, tableOids: number[]): Promise<DeadTupleCounts> {
  return readOne(
    session,
    sql`SELECT sum(pg_stat_get_dead_tuples(oid))::float8 AS "deadTuples",
      sum(pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid))::float8 AS "updatesAndDeletes",
      sum(pg_stat_get_vacuum_count(oid))::float8 AS "vacuumCount"
    FROM pg_class WHERE oid = ANY (${numbers(tableOids)}::oid[])`,
  );
}
