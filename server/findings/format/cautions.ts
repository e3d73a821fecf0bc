export const DEFERRABLE_CAUTION =
  "It enforces a deferrable constraint. Before PostgreSQL 18.6, a concurrent rebuild's copy may check that at once, and fail valid statements.";
export const UPSERT_CAUTION =
  "It is unique. While the copy is swapped in, two INSERT … ON CONFLICT of one key at the same moment can fail with a duplicate key.";
export const TIMESCALEDB_CATALOG_CAUTION =
  "It is part of TimescaleDB's catalog. A concurrent rebuild changes its OID, and open sessions then fail.";
