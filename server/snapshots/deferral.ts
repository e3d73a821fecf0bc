import type { CatalogIndex } from "../catalog/model/listing.ts";
import { HOUR_MS } from "../platform/model/time.ts";

/** The primary's counters for an index's table. */
export interface Activity {
  /** Changes when the counters may have started again: another node, a restart, a reset. */
  epoch: string;
  tableWrites: number;
  tableMaintenance: number;
  observedAtMs: number;
}

/** Equal for as long as nothing is known to have happened that would change the figures. */
export function changeMark(index: CatalogIndex, activity: Activity, method: string): string {
  const { fileNode, quotedName, table, isValid, fillFactorPercent, catalogPages } = index;
  const { epoch, tableWrites, tableMaintenance } = activity;
  return [
    method,
    epoch,
    tableWrites,
    tableMaintenance,
    fileNode,
    catalogPages,
    isValid,
    fillFactorPercent,
    quotedName,
    table,
  ].join("|");
}

/** Counters can miss a change, so their word is taken for `maxAgeHours` only, and only if it is newer than the figures. */
export function isUnchanged(
  last: { mark: string | null; measuredAtMs: number | null },
  now: { mark: string; observedAtMs: number; nowMs: number },
  maxAgeHours: number,
): boolean {
  if (last.mark !== now.mark || last.measuredAtMs === null) return false;
  return now.observedAtMs >= last.measuredAtMs && now.nowMs - last.measuredAtMs < maxAgeHours * HOUR_MS;
}
