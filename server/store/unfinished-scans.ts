import { toJson } from "../platform/store/columns.ts";
import type { Queries } from "../platform/store/store.ts";
import type { ScanProgress } from "../sources/model/piece.ts";

/** After a longer break, the pieces would no longer describe one state of the index. */
export const RESUMABLE_MS = 2 * 3600 * 1000;

export async function saveProgress(tx: Queries, indexId: number, progress: ScanProgress): Promise<void> {
  const data = { savedAt: new Date(), progress: toJson(progress) };
  await tx.unfinishedScan.upsert({ where: { indexId }, create: { indexId, ...data }, update: data });
  // It has had a turn. If no run comes in time to finish it, the others must not wait for ever.
  const turn = { attemptedAt: data.savedAt };
  await tx.indexState.upsert({ where: { indexId }, create: { indexId, ...turn }, update: turn });
}
