import type { Figures, Layout } from "../catalog/model/figures.ts";
import type { CatalogDatabase, CatalogIndex, CatalogTable } from "../catalog/model/listing.ts";
import type { TableSpace } from "../catalog/model/table-space.ts";
import type { Source } from "../clusters/model.ts";
import type { Skip } from "../runs/model.ts";
import type { BestState } from "../sources/kinds/model.ts";
import type { ScanProgress } from "../sources/model.ts";

/** What earlier runs left behind about an index or a table. */
export interface PriorState {
  /** When it last had its turn, whatever came of that. */
  triedAtMs: number | null;
  measuredAtMs: number | null;
  source: Source | null;
  isDensityImplied: boolean | null;
  sizeBytes: number | null;
  /** Rows written since it was measured, over the table's rows. Null if that is not known. */
  changedShare: number | null;
  /** Nothing has happened that could change its figures, as far as counters can tell. */
  isUnchanged: boolean;
  bestBytesPerRow: number | null;
  /** The same for other kinds than B-tree. */
  bestState: BestState | null;
  /** When a scan of this file that is larger than the budget was last begun, whatever came of it. */
  fullScanAtMs: number | null;
  /** Where a scan of it stopped, if that was recently. */
  unfinished: ScanProgress | null;
}

export const NO_PRIOR_STATE: PriorState = {
  triedAtMs: null,
  measuredAtMs: null,
  source: null,
  isDensityImplied: null,
  sizeBytes: null,
  changedShare: null,
  isUnchanged: false,
  bestBytesPerRow: null,
  bestState: null,
  fullScanAtMs: null,
  unfinished: null,
};

/** An index that a run may spend its budget on. */
export interface Candidate {
  database: CatalogDatabase;
  index: CatalogIndex;
  prior: PriorState;
}

export interface Result extends Outcome {
  candidate: Candidate;
}

/** What came of one attempt at one index. An index that was skipped may still have its size, or an estimate. */
export interface Outcome {
  figures: Figures | null;
  layout: Layout | null;
  definition: string | null;
  skip: Skip | null;
  /** The figures only stand in for a scan that the budget did not allow. */
  isStandIn: boolean;
  /** From an estimate, to compare later states with. */
  bytesPerRow: number | null;
  /** From `predictWithoutExtension`. Null leaves the stored one as it is. */
  bestState: BestState | null;
}

export const NO_OUTCOME: Outcome = {
  figures: null,
  layout: null,
  definition: null,
  skip: null,
  isStandIn: false,
  bytesPerRow: null,
  bestState: null,
};

/** A table that a run may spend its budget on. */
export interface TableCandidate {
  database: CatalogDatabase;
  table: CatalogTable;
  prior: PriorState;
}

/** What came of one attempt at one table. A table that was skipped may still have its size. */
export interface TableResult {
  candidate: TableCandidate;
  space: TableSpace | null;
  skip: Skip | null;
}

export type AnyCandidate = Candidate | TableCandidate;

export function isTable(candidate: AnyCandidate): candidate is TableCandidate {
  return "table" in candidate;
}

export function relationOf(candidate: AnyCandidate): CatalogIndex | CatalogTable {
  return isTable(candidate) ? candidate.table : candidate.index;
}

/** The table itself, or the one that owns the index. */
export function tableOidOf(candidate: AnyCandidate): number {
  return isTable(candidate) ? candidate.table.oid : candidate.index.owningTableOid;
}
