/** The space of one database, or of the watched databases of a server or the fleet, beyond their indexes. */
export interface SpaceTotals {
  /** The whole size, by `pg_database_size`. It leaves out WAL. Null if that of any database is unknown. */
  databaseBytes: number | null;
  /** Each partition counts, and the partitioned table does not. Null until a snapshot has listed the tables. */
  tableCount: number | null;
  /** With their TOAST tables, and without indexes. It leaves out the `unsizedTableCount` tables of unknown size. */
  tableBytes: number | null;
  unsizedTableCount: number;
  /** The TOAST tables' part of `tableBytes`. */
  toastBytes: number | null;
  /** What rewriting would free in the tables themselves. It leaves out the `unpredictedTableCount` tables of unknown bloat. */
  tableBloatBytes: number | null;
  unpredictedTableCount: number;
  /** The bloat of indexes and tables, and the size of the indexes that open findings advise dropping. No byte counts twice. */
  totalReclaimableBytes: number | null;
}

export const NO_SPACE_TOTALS: SpaceTotals = {
  databaseBytes: null,
  tableCount: null,
  tableBytes: null,
  unsizedTableCount: 0,
  toastBytes: null,
  tableBloatBytes: null,
  unpredictedTableCount: 0,
  totalReclaimableBytes: null,
};

export const SPACE_TOTAL_NAMES = Object.keys(NO_SPACE_TOTALS) as (keyof SpaceTotals)[];

export function spaceTotalsOf(totals: SpaceTotals = NO_SPACE_TOTALS): SpaceTotals {
  return Object.fromEntries(SPACE_TOTAL_NAMES.map((name) => [name, totals[name]])) as unknown as SpaceTotals;
}
