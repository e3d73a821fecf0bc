import type { Queries } from "../../platform/store/store.ts";
import type { PageDamage, TableDamage } from "../model/damage.ts";

/** Null if the index is not listed, or has another file by now. */
export async function findDamagedIndex(
  db: Queries,
  databaseId: number,
  { oid, fileNode }: PageDamage,
): Promise<number | null> {
  const where = { databaseId, oid, fileNode, droppedAt: null };
  return (await db.index.findFirst({ where, select: { id: true } }))?.id ?? null;
}

export async function saveTableDamage(tx: Queries, databaseId: number, damage: TableDamage): Promise<void> {
  await tx.$executeRaw`UPDATE table_states SET damage = ${JSON.stringify(damage)}::jsonb
    WHERE table_id IN (SELECT id FROM tables WHERE database_id = ${databaseId} AND oid = ${damage.oid} AND dropped_at IS NULL)`;
}

/**
 * By the table's id. Damage stands until the table has another file, its history breaks, or a later measurement
 * has read every page. Then it is forgotten, so that the next sample does not bring it back.
 */
export async function settleTableDamage(tx: Queries, databaseId: number): Promise<Map<number, TableDamage>> {
  const rows = await tx.$queryRaw<{ id: number; damage: TableDamage | null }[]>`
    UPDATE table_states s SET damage = CASE WHEN (s.traits ->> 'fileNode' <> damage ->> 'fileNode'
      OR d.broken_at > (damage ->> 'seenAt')::timestamptz
      OR s.measured_at > (damage ->> 'seenAt')::timestamptz AND s.skip_kind IS NULL
        AND (s.space ->> 'scanned_pages')::int8 * d.block_bytes >= (s.space ->> 'size_bytes')::int8) IS NOT TRUE THEN damage END
    FROM tables t JOIN databases d ON d.id = t.database_id
    WHERE t.id = s.table_id AND d.id = ${databaseId} AND damage IS NOT NULL RETURNING t.id, damage`;
  return new Map(rows.flatMap(({ id, damage }) => (damage ? [[id, damage]] : [])));
}
