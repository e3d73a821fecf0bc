import { Problem } from "../../platform/model/problem.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { isOlderFile, matchRelations } from "../identity.ts";
import type { CatalogTable } from "../model/listing.ts";
import { forgetTableSpaces, saveTableTraits } from "./table-states.ts";

// Keeps the stored tables in step with a watched database's catalog.

interface KnownTable extends Pick<CatalogTable, "schema" | "name"> {
  id: number;
  oid: number | null;
  isDropped: boolean;
}

export interface SyncedTables {
  idsByOid: Map<number, number>;
  /** Another table has taken the name, as after a drop and a create, or a copy and a swap. */
  replacedIds: Set<number>;
}

/** Dropped ones come first, oldest first. */
async function knownTables(tx: Queries, databaseId: number): Promise<KnownTable[]> {
  const [{ json }] = await tx.$queryRaw<[{ json: string | null }]>`
    SELECT json_agg(known)::text AS json FROM (
      SELECT id, oid, schema_name AS schema, name, dropped_at IS NOT NULL AS "isDropped"
      FROM tables WHERE database_id = ${databaseId} ORDER BY dropped_at NULLS LAST
    ) AS known`;
  return JSON.parse(json ?? "[]");
}

/** Writes only what is new, changed or gone, in one statement. */
async function syncIdentities(
  tx: Queries,
  databaseId: number,
  listed: CatalogTable[],
  isAcrossBreak: boolean,
  at: Date,
): Promise<SyncedTables & { knownIds: number[] }> {
  const known = await knownTables(tx, databaseId);
  const matches = matchRelations(known, listed, isAcrossBreak);
  const idsByOid = new Map([...matches].map(([{ oid }, { id }]) => [oid, id]));
  const knownIds = [...idsByOid.values()];
  const replacedIds = new Set(
    [...matches].flatMap(([{ oid }, match]) => (match.oid === null || match.oid === oid ? [] : match.id)),
  );
  const changed = listed.flatMap((table) => {
    const match = matches.get(table);
    const isSame = match?.oid === table.oid && match.schema === table.schema && match.name === table.name;
    return isSame && !match.isDropped
      ? []
      : { id: match?.id, oid: table.oid, schema: table.schema, name: table.name };
  });
  const stillThere = new Set(matches.values());
  const droppedIds = known.flatMap((table) => (table.isDropped || stillThere.has(table) ? [] : table.id));
  if (changed.length + droppedIds.length === 0) return { idsByOid, replacedIds, knownIds };

  const [{ json }] = await tx.$queryRaw<[{ json: string | null }]>`
    WITH given AS (
      SELECT * FROM json_to_recordset(${JSON.stringify(changed)}::json) AS given (id int, oid bigint, schema text, name text)
    ), dropped AS (
      UPDATE tables SET dropped_at = ${at} WHERE id = ANY (${droppedIds}::int[])
    ), updated AS (
      UPDATE tables t SET oid = given.oid, schema_name = given.schema, name = given.name, dropped_at = NULL
      FROM given WHERE t.id = given.id
    ), inserted AS (
      INSERT INTO tables (database_id, first_seen_at, oid, schema_name, name)
      SELECT ${databaseId}, ${at}, oid, schema, name FROM given WHERE id IS NULL RETURNING oid, id
    )
    SELECT json_agg(ARRAY[oid, id])::text AS json FROM inserted`;
  for (const [oid, id] of JSON.parse(json ?? "[]")) idsByOid.set(oid, id);
  return { idsByOid, replacedIds, knownIds };
}

/** Follows tables through renames and rewrites. With a `breakReason`, the history of all of them breaks here. */
export async function syncTables(
  tx: Queries,
  databaseId: number,
  listed: CatalogTable[],
  breakReason: string | null,
  at: Date,
): Promise<SyncedTables> {
  const { knownIds, ...synced } = await syncIdentities(tx, databaseId, listed, breakReason !== null, at);
  const newFiles = await saveTableTraits(tx, synced.idsByOid, listed);
  const brokenIds = new Set(breakReason === null ? synced.replacedIds : knownIds);
  // A failover can lose a rewrite, which is not another one.
  const rewritten = newFiles.filter(
    ({ id, fileNode, oldFileNode }) => !brokenIds.has(id) && !isOlderFile(fileNode, oldFileNode),
  );
  const detail = breakReason ?? "The table was dropped and created again.";
  const data = [
    ...[...brokenIds].map((tableId) => ({ tableId, at, kind: "break", detail })),
    ...rewritten.map(({ id }) => ({ tableId: id, at, kind: "rewritten", detail: null })),
  ];
  if (data.length > 0) await tx.tableEvent.createMany({ data });
  await forgetTableSpaces(tx, [...brokenIds, ...newFiles.map(({ id }) => id)]);
  return synced;
}

/** As an array: the table and its partitions. */
export function withPartitionIds(tableId: number): Prisma.Sql {
  return Prisma.sql`${tableId}::int || ARRAY(SELECT id FROM tables WHERE parent_id = ${tableId} AND dropped_at IS NULL)`;
}

export function tableNotFound(tableId: number): Problem {
  return new Problem("not-found", `There is no table ${tableId}.`, {
    fix: "Its server may have been removed.",
  });
}
