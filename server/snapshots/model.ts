import type { Source } from "../catalog/model/figures.ts";
import type { CatalogIndex, Outcome } from "../catalog/model/listing.ts";
import type { CatalogDatabase } from "../model/database.ts";
import type { ScanProgress } from "../sources/model/piece.ts";

/** What earlier runs left behind about an index. */
export interface Memory {
  /** When it last had its turn, whatever came of that. */
  triedAtMs: number | null;
  measuredAtMs: number | null;
  source: Source | null;
  sizeBytes: number | null;
  /** Rows written since it was measured, over the table's rows. Null if that is not known. */
  changedShare: number | null;
  /** Nothing has happened that could change its figures, as far as counters can tell. */
  isUnchanged: boolean;
  bestBytesPerRow: number | null;
  /** When a scan of this file that is larger than the budget was last begun, whatever came of it. */
  fullScanAtMs: number | null;
  /** Where a scan of it stopped, if that was recently. */
  unfinished: ScanProgress | null;
}

export const NO_MEMORY: Memory = {
  triedAtMs: null,
  measuredAtMs: null,
  source: null,
  sizeBytes: null,
  changedShare: null,
  isUnchanged: false,
  bestBytesPerRow: null,
  fullScanAtMs: null,
  unfinished: null,
};

/** An index that a run may spend its budget on. */
export interface Candidate {
  database: CatalogDatabase;
  index: CatalogIndex;
  memory: Memory;
}

export interface Result extends Outcome {
  candidate: Candidate;
}
