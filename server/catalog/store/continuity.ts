import { fromJson, toJson } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Lineage, NodeReading } from "../model/continuity.ts";
import { markIndexesStale } from "./database-totals.ts";
import { UNJUDGED } from "./databases.ts";

/** For a query with an index as `i`. What is older than this happened to another copy of the index. */
export const HISTORY_START = Prisma.sql`coalesce(i.broken_at, '-infinity')`;

export async function saveNodeReading(tx: Queries, databaseId: number, reading: NodeReading): Promise<void> {
  const key = { databaseId, serverId: reading.serverId };
  const data = { reading: toJson(reading) };
  await tx.nodeReading.upsert({
    where: { databaseId_serverId: key },
    create: { ...key, ...data },
    update: data,
  });
}

export async function lastNodeReading(
  db: Queries,
  databaseId: number,
  serverId: number,
): Promise<NodeReading | null> {
  const row = await db.nodeReading.findUnique({ where: { databaseId_serverId: { databaseId, serverId } } });
  return row && fromJson(row.reading);
}

export async function readLineage(db: Queries, id: number): Promise<Lineage> {
  const { lineage } = await db.database.findUniqueOrThrow({ where: { id }, select: { lineage: true } });
  return fromJson<Lineage | null>(lineage) ?? { listed: null, primary: null, pendingBreak: null };
}

export async function saveLineage(tx: Queries, id: number, lineage: Lineage): Promise<void> {
  await tx.database.update({ where: { id }, data: { lineage: toJson(lineage) }, select: { id: true } });
}

/** The trend draws no line across this, and the checks made before it no longer count. */
export async function markDatabaseBroken(tx: Queries, id: number, at: Date): Promise<void> {
  await tx.database.update({ where: { id }, data: { brokenAt: at, ...UNJUDGED }, select: { id: true } });
}

/** Keeps their history, and deletes their current figures, checks and usage, which describe another copy. */
export async function breakHistory(tx: Queries, indexIds: number[], reason: string, at: Date): Promise<void> {
  await tx.$executeRaw`
    WITH broken AS (UPDATE indexes SET broken_at = ${at} WHERE id = ANY (${indexIds}::int[]) RETURNING id),
      states AS (DELETE FROM index_states WHERE index_id IN (TABLE broken)),
      checks AS (DELETE FROM index_checks WHERE index_id IN (TABLE broken)),
      layouts AS (DELETE FROM index_layouts WHERE index_id IN (TABLE broken)),
      scans AS (DELETE FROM unfinished_scans WHERE index_id IN (TABLE broken)),
      usage AS (DELETE FROM index_usage WHERE index_id IN (TABLE broken))
    INSERT INTO index_events (index_id, at, kind, detail) SELECT id, ${at}, 'break', ${reason} FROM broken`;
  await tx.$executeRaw(markIndexesStale(Prisma.sql`${indexIds}::int[]`));
}

/** Oldest first. */
export async function readBreakTimes(db: Queries, indexId: number): Promise<string[]> {
  const rows = await db.indexEvent.findMany({ where: { indexId, kind: "break" }, orderBy: { at: "asc" } });
  return rows.map(({ at }) => at.toISOString());
}
