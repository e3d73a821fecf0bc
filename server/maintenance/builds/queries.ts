import { nameReader } from "../../platform/connections/names.ts";
import { nullIfRefused } from "../../platform/connections/session.ts";
import { numbers, sql } from "../../platform/connections/sql.ts";
import { canWithholdSetRole } from "../../platform/model/versions.ts";
import type { MaintenanceSession } from "../queries/session.ts";
import type { BuildFacts } from "./work.ts";

export type VectorKey = Pick<BuildFacts, "dimensions" | "vectorBytes">;

/** By index. It leaves out those whose first key is no vector of a fixed size. */
export async function readVectorKeys(
  session: MaintenanceSession,
  oids: number[],
): Promise<Map<number, VectorKey>> {
  const rows = await session.read<VectorKey & { oid: number }>(sql`
    SELECT a.attrelid AS oid, a.atttypmod AS dimensions, 8 + (a.atttypmod * bits + 7) / 8 AS "vectorBytes"
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
      JOIN (VALUES ('vector', 32), ('halfvec', 16), ('bit', 1)) AS known (name, bits) ON name = t.typname
    WHERE a.attrelid = ANY (${numbers(oids)}::oid[]) AND a.attnum = 1 AND a.atttypmod > 0`);
  return new Map(rows.map(({ oid, ...key }) => [oid, key]));
}

/** A trial build runs as the table's owner. */
export interface TrialTable {
  quotedOwner: string;
  quotedDatabase: string;
  isHeap: boolean;
  mayBecomeOwner: boolean;
  ownerMayUseTemporaryTables: boolean;
  ownerMayRead: boolean;
  isOwnerUnderRowSecurity: boolean;
  heapBytes: number;
  /** With its TOAST table. */
  totalBytes: number;
}

/** By table. Empty if one of them is locked. */
export async function readTrialTables(
  session: MaintenanceSession,
  oids: number[],
): Promise<Map<number, TrialTable>> {
  const { encoding, versionNumber } = session.login;
  const names = nameReader(session, encoding);
  const rows = await session
    .read<TrialTable & { oid: number }>(sql`
      SELECT t.oid, ${names.select(sql`t.relowner::regrole`)} AS "quotedOwner",
        ${names.select(sql`quote_ident(current_database())`)} AS "quotedDatabase",
        t.relam = (SELECT oid FROM pg_am WHERE amname = 'heap') AS "isHeap",
        pg_has_role(session_user, t.relowner, ${canWithholdSetRole(versionNumber) ? "SET" : "MEMBER"}) AS "mayBecomeOwner",
        has_database_privilege(t.relowner, current_database(), 'TEMPORARY') AS "ownerMayUseTemporaryTables",
        has_table_privilege(t.relowner, t.oid, 'SELECT') AND has_schema_privilege(t.relowner, t.relnamespace, 'USAGE') AS "ownerMayRead",
        t.relrowsecurity AND t.relforcerowsecurity AND NOT (r.rolsuper OR r.rolbypassrls) AS "isOwnerUnderRowSecurity",
        pg_relation_size(t.oid) AS "heapBytes",
        pg_relation_size(t.oid) + coalesce(pg_relation_size(nullif(t.reltoastrelid, 0)), 0) AS "totalBytes"
      FROM pg_class t JOIN pg_roles r ON r.oid = t.relowner WHERE t.oid = ANY (${numbers(oids)}::oid[])`)
    .catch(nullIfRefused);
  const translated = await names.translate(rows ?? [], ["quotedOwner", "quotedDatabase"]);
  return new Map(translated.map(({ oid, ...table }) => [oid, table]));
}
