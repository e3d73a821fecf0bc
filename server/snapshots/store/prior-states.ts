import { PAGE_IDS, readInPages } from "../../platform/store/bulk.ts";
import { LATEST_TIME, toJson } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { ScanProgress } from "../../sources/model.ts";
import type { PriorState } from "../model.ts";

/** What is stored of an index that bears on whether and how to scan it. */
export interface StoredState extends Omit<PriorState, "changedShare" | "isUnchanged"> {
  id: number;
  changeMark: string | null;
  writesWhenMeasured: number | null;
  /** The last reading from the writer, if one was named. */
  tableWrites: number | null;
  tableMaintenance: number | null;
  countersResetAtMs: number | null;
  observedAtMs: number | null;
}

/** A time in the future counts as never, so it puts off no scan. */
function pastMs(column: string): Prisma.Sql {
  const at = Prisma.raw(column);
  return Prisma.sql`CASE WHEN ${at} <= ${LATEST_TIME} THEN 1000 * date_part('epoch', ${at}) END`;
}

export async function readStoredStates(
  db: Queries,
  databaseId: number,
  writerId: number | null,
): Promise<Map<number, StoredState>> {
  const rows = await readInPages<StoredState>(
    db,
    Prisma.sql`indexes WHERE database_id = ${databaseId} AND dropped_at IS NULL`,
    Prisma.sql`
      SELECT i.id, ${pastMs("s.attempted_at")} AS "triedAtMs", ${pastMs("s.measured_at")} AS "measuredAtMs",
        s.source, s.figures -> 'is_density_implied' AS "isDensityImplied", s.size_bytes AS "sizeBytes", s.change_mark AS "changeMark", s.table_writes AS "writesWhenMeasured",
        s.best_bytes_per_row AS "bestBytesPerRow", s.best_state AS "bestState",
        ${pastMs("s.full_scan_at")} AS "fullScanAtMs", f.progress AS unfinished,
        u.table_writes AS "tableWrites", u.table_maintenance AS "tableMaintenance",
        1000 * date_part('epoch', u.counters_reset_at) AS "countersResetAtMs", ${pastMs("u.observed_at")} AS "observedAtMs"
      FROM indexes i
      LEFT JOIN index_states s ON s.index_id = i.id
      LEFT JOIN index_usage u ON u.index_id = i.id AND u.server_id = ${writerId}::int
      LEFT JOIN unfinished_scans f ON f.index_id = i.id AND f.saved_at BETWEEN ${new Date(Date.now() - RESUMABLE_MS)} AND ${LATEST_TIME}
      WHERE i.id = ANY (${PAGE_IDS}) AND (s.index_id IS NOT NULL OR u.index_id IS NOT NULL OR f.index_id IS NOT NULL)`,
  );
  return new Map(rows.map((row) => [row.id, row]));
}

/** The same of a table. Its counters are the writer's. */
export interface StoredTableState
  extends Pick<
    StoredState,
    "id" | "triedAtMs" | "measuredAtMs" | "sizeBytes" | "changeMark" | "tableWrites" | "tableMaintenance"
  > {
  oid: number;
  fileNode: number;
}

/** By OID. */
export async function readStoredTableStates(
  db: Queries,
  databaseId: number,
): Promise<Map<number, StoredTableState>> {
  const rows = await readInPages<StoredTableState>(
    db,
    Prisma.sql`tables WHERE database_id = ${databaseId} AND dropped_at IS NULL`,
    Prisma.sql`
      SELECT table_id AS id, traits -> 'oid' AS oid, traits -> 'fileNode' AS "fileNode", ${pastMs("attempted_at")} AS "triedAtMs",
        ${pastMs("measured_at")} AS "measuredAtMs", size_bytes AS "sizeBytes", change_mark AS "changeMark",
        counters -> 'tableWrites' AS "tableWrites", counters -> 'tableMaintenance' AS "tableMaintenance"
      FROM table_states WHERE table_id = ANY (${PAGE_IDS}) AND traits IS NOT NULL`,
  );
  return new Map(rows.map((row) => [row.oid, row]));
}

/** Noted beforehand, so that a scan that fails, or whose worker dies, is not begun again and again. */
export async function noteFullScan(tx: Queries, indexId: number): Promise<void> {
  const data = { fullScanAt: new Date() };
  await tx.indexState.upsert({ where: { indexId }, create: { indexId, ...data }, update: data });
}

/** After a rebuild or a new fill factor, what was learnt of the old file no longer applies. */
export async function forgetFile(tx: Queries, indexId: number): Promise<void> {
  await tx.indexState.updateMany({ where: { indexId }, data: { bestBytesPerRow: null, fullScanAt: null } });
}

/** Counters that have started again can come back to what they were, and hide the writes in between. */
export async function forgetChangeMarks(tx: Queries, databaseId: number): Promise<void> {
  await tx.indexState.updateMany({
    where: { index: { databaseId }, changeMark: { not: null } },
    data: { changeMark: null },
  });
  await tx.$executeRaw`UPDATE table_states SET change_mark = NULL
    WHERE change_mark IS NOT NULL AND table_id IN (SELECT id FROM tables WHERE database_id = ${databaseId})`;
}

/** After a longer break, the pieces would no longer describe one state of the index. */
const RESUMABLE_MS = 2 * 3600 * 1000;

export async function saveProgress(tx: Queries, indexId: number, progress: ScanProgress): Promise<void> {
  const data = { savedAt: new Date(), progress: toJson(progress) };
  await tx.unfinishedScan.upsert({ where: { indexId }, create: { indexId, ...data }, update: data });
  // Counts as an attempt. Otherwise a scan that no run finishes would stay ahead of all other indexes.
  const turn = { attemptedAt: data.savedAt };
  await tx.indexState.upsert({ where: { indexId }, create: { indexId, ...turn }, update: turn });
}
