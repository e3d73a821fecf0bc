import type { Queries } from "../../platform/store/store.ts";
import { standingChanges } from "../collations.ts";
import type { CollationRecord, CollationState, NodeCollations } from "../model/collations.ts";
import type { IntegrityStatus } from "../model/integrity.ts";

// The record travels as text, since it can list a hundred thousand indexes. Callers hold the database's row.

export async function readCollationRecord(db: Queries, databaseId: number): Promise<CollationRecord | null> {
  const row = await db.collationRecord.findUnique({ where: { databaseId } });
  return row && JSON.parse(row.record);
}

/** It is written only if it has changed. */
export async function saveCollationRecord(
  tx: Queries,
  databaseId: number,
  record: CollationRecord,
): Promise<void> {
  await tx.$executeRaw`INSERT INTO collation_records AS r (database_id, record) VALUES (${databaseId}, ${JSON.stringify(record)})
    ON CONFLICT (database_id) DO UPDATE SET record = excluded.record WHERE r.record <> excluded.record`;
}

export async function forgetCollations(tx: Queries, databaseId: number): Promise<void> {
  await tx.collationRecord.deleteMany({ where: { databaseId } });
  await tx.$executeRaw`UPDATE node_readings SET collations = NULL WHERE database_id = ${databaseId}`;
}

export async function readNodeCollations(
  db: Queries,
  databaseId: number,
  serverIds: number[],
): Promise<CollationState["nodes"]> {
  const rows = await db.$queryRaw<{ serverId: number; serverName: string; collations: NodeCollations }[]>`
    SELECT v.id AS "serverId", v.name AS "serverName", r.collations FROM node_readings r JOIN servers v ON v.id = r.server_id
    WHERE r.database_id = ${databaseId} AND v.id = ANY (${serverIds}::int[]) AND r.collations IS NOT NULL ORDER BY v.id`;
  return rows.map(({ collations, ...server }) => ({ ...collations, ...server }));
}

export async function saveNodeCollations(
  tx: Queries,
  databaseId: number,
  serverId: number,
  node: NodeCollations,
): Promise<void> {
  await tx.$executeRaw`UPDATE node_readings SET collations = ${JSON.stringify(node)}::jsonb
    WHERE database_id = ${databaseId} AND server_id = ${serverId}`;
}

/** What rules are given. Changes that a full check has cleared are forgotten for good, so they outlast that check's record. */
export async function settleCollations(
  tx: Queries,
  databaseId: number,
  serverIds: number[],
  indexes: { oid: number; integrity?: IntegrityStatus[] | null }[],
): Promise<CollationState | null> {
  const record = await readCollationRecord(tx, databaseId);
  if (!record) return null;
  const state = { record, nodes: await readNodeCollations(tx, databaseId, serverIds) };
  const statuses = new Map(indexes.map(({ oid, integrity }) => [oid, integrity]));
  let hasCleared = false;
  for (const index of record.indexes) {
    const standing = standingChanges(index, statuses.get(index.oid) ?? [], state);
    hasCleared ||= standing.length < index.changes.length;
    index.changes = standing;
  }
  if (hasCleared) await saveCollationRecord(tx, databaseId, record);
  return state;
}
