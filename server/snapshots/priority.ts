import type { CatalogIndex, CatalogTable } from "../catalog/model/listing.ts";
import { HOUR_MS } from "../platform/model/time.ts";
import { type AnyCandidate, relationOf } from "./model.ts";

/** Its size by the catalog or the last run, before the server is asked. */
export function knownPages(candidate: AnyCandidate, blockBytes: number): number {
  return Math.max(relationOf(candidate).catalogPages, (candidate.prior.sizeBytes ?? 0) / blockBytes, 1);
}

/**
 * Size and change decide how fast the urgency of an index or a table grows, and both are bounded. So each that
 * waits comes first in the end: the largest and busiest has at most about 30 turns for each of the smallest's.
 */
function urgency(candidate: AnyCandidate, nowMs: number): number {
  const { triedAtMs, changedShare, unfinished } = candidate.prior;
  // The saved pieces of an unfinished scan expire, so it goes first.
  if (unfinished) return Number.MAX_VALUE;
  const size = 1 + Math.log10(knownPages(candidate, 8192));
  const change = 1 + 2 * Math.sqrt(Math.min(changedShare ?? 0.1, 1));
  return (size * change * Math.max(1, nowMs - (triedAtMs ?? 0))) / HOUR_MS;
}

/** What has never had a turn has waited since 1970, so those come first, the largest ahead. */
export function byPriority<One extends AnyCandidate>(candidates: readonly One[], nowMs: number): One[] {
  const urgencies = new Map(candidates.map((candidate) => [candidate, urgency(candidate, nowMs)]));
  return candidates.toSorted((a, b) => (urgencies.get(b) ?? 0) - (urgencies.get(a) ?? 0));
}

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

export function tableChangeMark(table: CatalogTable, activity: Activity, method: string): string {
  const { fileNode, catalogPages, fillFactorPercent, droppedColumnCount, mayRead } = table;
  const { epoch, tableWrites, tableMaintenance } = activity;
  const traits = [fileNode, catalogPages, fillFactorPercent, droppedColumnCount, mayRead];
  return [tableWrites, method, epoch, tableMaintenance, ...traits].join("|");
}

/** The rows written since a `tableChangeMark`, over the table's rows. Null if that is not known. */
export function changedShareOf(
  table: CatalogTable,
  mark: string | null,
  now: Activity | null,
): number | null {
  const writes = (now?.tableWrites ?? Number.NaN) - Number.parseInt(mark ?? "", 10);
  return writes >= 0 ? writes / Math.max(table.catalogRows ?? 1, 1) : null;
}

/** Counters can miss a change, so they defer a scan for `maxAgeHours` at most, and only if read after the figures. */
export function isUnchanged(
  last: { mark: string | null; measuredAtMs: number | null },
  now: { mark: string; observedAtMs: number; nowMs: number },
  maxAgeHours: number,
): boolean {
  if (last.mark !== now.mark || last.measuredAtMs === null) return false;
  return now.observedAtMs >= last.measuredAtMs && now.nowMs - last.measuredAtMs < maxAgeHours * HOUR_MS;
}
