import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import type { Session } from "../platform/connections/session.ts";
import { identifier, numbers, type Sql, sql } from "../platform/connections/sql.ts";

// Calls the functions of stock pgstattuple.

interface BtreeRow {
  tree_level: number;
  index_size: number;
  internal_pages: number;
  leaf_pages: number;
  empty_pages: number;
  deleted_pages: number;
  avg_leaf_density: number;
  leaf_fragmentation: number;
}

interface HashRow {
  bucket_pages: number;
  overflow_pages: number;
  bitmap_pages: number;
  unused_pages: number;
  live_items: number;
  dead_items: number;
  free_percent: number;
}

interface ScanCost {
  scan_ms: number;
  size_bytes: number;
  /** Null if the server does not count. */
  pages_fetched: number | null;
  pages_hit: number;
}

interface GinRow {
  pending_pages: number;
  pending_tuples: number;
}

function nanToNull(value: number): number | null {
  return Number.isNaN(value) ? null : value;
}

function btreeFigures(row: BtreeRow): Partial<Figures> {
  return {
    sizeBytes: row.index_size,
    treeLevel: row.tree_level,
    internalPages: row.internal_pages,
    leafPages: row.leaf_pages,
    emptyPages: row.empty_pages,
    deletedPages: row.deleted_pages,
    leafDensityPercent: nanToNull(row.avg_leaf_density),
    leafFragmentationPercent: nanToNull(row.leaf_fragmentation),
  };
}

function hashFigures(row: HashRow): Partial<Figures> {
  return {
    freePercent: row.free_percent,
    counts: {
      bucketPages: row.bucket_pages,
      overflowPages: row.overflow_pages,
      bitmapPages: row.bitmap_pages,
      unusedPages: row.unused_pages,
      liveItems: row.live_items,
      deadItems: row.dead_items,
    },
  };
}

function ginFigures(row: GinRow): Partial<Figures> {
  return { counts: { pendingPages: row.pending_pages, pendingTuples: row.pending_tuples } };
}

const ROW_READERS = { pgstatindex: btreeFigures, pgstathashindex: hashFigures, pgstatginindex: ginFigures };

function bufferCounts(oid: Sql): [fetched: Sql, hit: Sql] {
  return [sql`pg_stat_get_xact_blocks_fetched(${oid})`, sql`pg_stat_get_xact_blocks_hit(${oid})`];
}

export async function scanWithStock(
  session: Session,
  schema: string,
  accessMethod: string,
  oids: number[],
  timeoutMs: number,
  countsBuffers = true,
): Promise<Map<number, Figures>> {
  const { stockFunction } = accessMethodOf({ accessMethod });
  if (!stockFunction) throw new Error(`pgstattuple cannot read ${accessMethod} indexes.`);
  const [fetched, hit] = countsBuffers ? bufferCounts(sql`given.oid`) : [0, 0];
  // Passing the index through `started` makes the clock and the counters be read before each scan.
  const rows = await session.read<BtreeRow & HashRow & GinRow & ScanCost & { oid: number }>(
    sql`SELECT given.oid, scan.*, (1000 * extract(epoch FROM clock_timestamp() - started.at))::float8 AS scan_ms,
        pg_relation_size(given.oid) AS size_bytes,
        nullif(${fetched} - started.fetched, 0) AS pages_fetched,
        ${hit} - started.hit AS pages_hit
      FROM unnest(${numbers(oids)}::oid[]) AS given (oid),
        LATERAL (SELECT clock_timestamp() AS at, given.oid::regclass AS index, ${hit} AS hit, ${fetched} AS fetched OFFSET 0) AS started,
        ${identifier(schema, stockFunction)}(started.index) AS scan`,
    Math.round(timeoutMs),
  );
  return new Map(
    rows.map((row) => [
      row.oid,
      {
        ...NO_FIGURES,
        source: "pgstattuple",
        sizeBytes: row.size_bytes,
        scanMs: row.scan_ms,
        pagesHit: row.pages_fetched && row.pages_hit,
        pagesRead: row.pages_fetched && row.pages_fetched - row.pages_hit,
        ...ROW_READERS[stockFunction](row),
      },
    ]),
  );
}
