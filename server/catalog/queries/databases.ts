import { SERVICE_DATABASES } from "../../clusters/queries/managed-services.ts";
import { decodeAsUtf8, escapedBytes } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import type { CatalogDatabase } from "../model/listing.ts";

interface DatabaseRow {
  oid: number;
  escaped: string;
  isEntry: boolean;
  mayConnect: boolean;
  allowsConnections: boolean;
  isTemplate: boolean;
  isInvalid: boolean;
}

/** Why the catalog alone rules a database out, whoever asks. */
function whyClosed({ isInvalid, allowsConnections, isTemplate }: DatabaseRow): string | null {
  if (isInvalid) return "An interrupted DROP DATABASE has left it invalid. Drop it again, or exclude it.";
  if (!allowsConnections)
    return "It takes no connections (ALLOW_CONNECTIONS is false). Allow them, or exclude it.";
  return isTemplate
    ? "It is a template, and a connection to it would make CREATE DATABASE fail. Set IS_TEMPLATE to false, or exclude it."
    : null;
}

function toDatabase(row: DatabaseRow): CatalogDatabase {
  const { oid, escaped, isEntry, mayConnect } = row;
  // This catalog is shared, so a name is in whichever encoding its creator used.
  const decoded = decodeAsUtf8(escaped);
  const name = decoded ?? escaped;
  if (isEntry) return { oid, name, isEntry, refusal: null };
  const closed = whyClosed(row);
  const unnameable =
    decoded === null
      ? "Its name is not in UTF-8, so Leafwatch cannot connect to it. Rename or exclude it."
      : null;
  const denied = mayConnect
    ? null
    : "This role may not connect to it. Grant it CONNECT, or exclude the database.";
  const isSetAside = closed !== null || SERVICE_DATABASES.has(name);
  return { oid, name, isEntry, refusal: closed ?? unnameable ?? denied, isSetAside };
}

/** Every database, so that one that has been closed is not taken for dropped. The entry comes first. */
export async function readDatabases(session: Session): Promise<CatalogDatabase[]> {
  const rows = await session.read<DatabaseRow>(sql`
    SELECT oid, ${escapedBytes(sql`datname`)} AS escaped, datname = current_database() AS "isEntry",
      has_database_privilege(oid, 'CONNECT') AS "mayConnect", datallowconn AS "allowsConnections",
      datistemplate AS "isTemplate", datconnlimit = -2 AS "isInvalid"
    FROM pg_database ORDER BY 3 DESC, datname`);
  return rows.map(toDatabase);
}

/** Null if it has been dropped. */
export async function readDatabaseName(session: Session, oid: number): Promise<string | null> {
  const [row] = await session.read<{ escaped: string }>(
    sql`SELECT ${escapedBytes(sql`datname`)} AS escaped FROM pg_database WHERE oid = ${oid}::oid`,
  );
  return row ? (decodeAsUtf8(row.escaped) ?? row.escaped) : null;
}
