import { IS_CHECK_CURRENT } from "../../catalog/store/integrity.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";

// Which indexes a node is to check next.

/** A node's indexes that can be checked as `i`, their databases as `d`, and their states there as `c`, if any. */
export function checkableIndexes(serverId: number): Prisma.Sql {
  return Prisma.sql`indexes i JOIN databases d ON d.id = i.database_id AND d.is_watched AND d.dropped_at IS NULL
      AND d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})
      AND i.dropped_at IS NULL AND i.is_valid AND NOT i.is_partitioned
    LEFT JOIN LATERAL (SELECT * FROM integrity_states WHERE index_id = i.id AND server_id = ${serverId} OFFSET 0) AS c ON true`;
}

/**
 * Those never tried come first, unique ones ahead, and then the oldest. A full check puts two kinds before them: the
 * one under way, and those that a collation has changed under, since only a full check clears them.
 */
export async function indexIdsInTurn(
  db: Queries,
  serverId: number,
  { isFull, dueOnly }: { isFull: boolean; dueOnly: boolean },
): Promise<number[]> {
  const [{ ids }] = await db.$queryRaw<[{ ids: number[] | null }]>`
    SELECT array_agg(i.id ORDER BY ${isFull} AND c.progress IS NOT NULL DESC,
      ${isFull} AND i.id IN (SELECT index_id FROM findings WHERE kind = 'collation-changed' AND is_open) DESC,
      CASE WHEN ${IS_CHECK_CURRENT} AND NOT ${dueOnly} THEN c.checked_at END NULLS FIRST, i.is_unique DESC, i.id) AS ids
    FROM ${checkableIndexes(serverId)} WHERE c.is_due OR NOT ${dueOnly}`;
  return ids ?? [];
}

export async function hasDueChecks(db: Queries, serverId: number): Promise<boolean> {
  const rows = await db.$queryRaw<unknown[]>`
    SELECT c.index_id FROM integrity_states c JOIN indexes i ON i.id = c.index_id JOIN databases d ON d.id = i.database_id
    WHERE c.server_id = ${serverId} AND c.is_due AND i.dropped_at IS NULL AND i.is_valid AND d.is_watched
      AND d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId}) LIMIT 1`;
  return rows.length > 0;
}

/** A full check that was under way begins again. */
export async function markDue(tx: Queries, serverId: number, indexIds: number[]): Promise<void> {
  await tx.$executeRaw`INSERT INTO integrity_states (index_id, server_id, is_due)
    SELECT id, ${serverId}, true FROM indexes WHERE id = ANY (${indexIds}::int[]) AND NOT is_partitioned ORDER BY id
    ON CONFLICT (index_id, server_id) DO UPDATE SET is_due = true, progress = NULL`;
}

/** For indexes that have new files. Those that were corrupt become due. Gives the nodes that had checked any. */
export async function noteReplaced(tx: Queries, indexIds: number[]): Promise<number[]> {
  const rows = await tx.$queryRaw<{ id: number }[]>`
    WITH noted AS (
      UPDATE integrity_states SET is_due = is_due OR corruption IS NOT NULL, progress = NULL
      WHERE index_id = ANY (${indexIds}::int[]) RETURNING server_id
    )
    SELECT DISTINCT server_id AS id FROM noted`;
  return rows.map(({ id }) => id);
}

/** For a server whose address now leads to another machine. Its faults stand, since a standby often copies them. */
export async function forgetPasses(tx: Queries, serverId: number, databaseId: number): Promise<void> {
  await tx.$executeRaw`UPDATE integrity_states SET last_pass = NULL, passed_at = NULL, progress = NULL,
      checked_at = CASE WHEN corruption IS NOT NULL THEN checked_at END
    WHERE server_id = ${serverId} AND index_id IN (SELECT id FROM indexes WHERE database_id = ${databaseId})`;
}

/** The nodes of a server's cluster that have a schedule of checks, the scanned one first. */
export async function nodesWithChecksOn(db: Queries, serverId: number): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT id FROM servers WHERE integrity_schedule IS NOT NULL
      AND cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId}) ORDER BY is_scanned DESC, id`;
  return rows.map(({ id }) => id);
}
