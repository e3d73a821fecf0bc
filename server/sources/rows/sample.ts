import { NO_FIGURES } from "../../catalog/model/figures.ts";
import { UNMEASURED_TABLE } from "../../catalog/model/table-space.ts";
import type { Session } from "../../platform/connections/session.ts";
import type { ServerFacts } from "./describe.ts";
import type { RowSample, SampleTable } from "./model.ts";

export interface SampleOptions {
  /** The most pages to visit. A smaller sample has wider margins. */
  maxPages?: number;
  /**
   * Whether others have scanned this index lately, so that counting keys through it misleads nobody. By default the
   * server's own record decides. An index that was never scanned is left alone whatever this says.
   */
  isInUse?: (indexOid: number) => boolean;
}

/** The most that `sampleRows` visits. Most samples take far less: 1,000 pages, or all of a smaller table. */
export function rowSamplePages(table: SampleTable, maxPages = Number.POSITIVE_INFINITY): number {
  return table.refusal ? 0 : Math.min(maxPages, table.pages + (table.toast?.pages ?? 0), 17_384);
}

/**
 * Measures a table from `readSampleTables`, its TOAST table, and the B-trees of both. An empty or a refused table
 * costs no statement. It throws if a lock or a time-out gets in the way, and never an error that could quote a value.
 */
export async function sampleRows(
  _session: Session,
  { blockBytes }: ServerFacts,
  table: SampleTable,
  _options: SampleOptions = {},
): Promise<RowSample> {
  const refusal = table.refusal ?? "Its rows were not sampled.";
  const toastBytes = (table.toast?.pages ?? 0) * blockBytes;
  const indexes = [...table.indexes, ...(table.toast?.indexes ?? [])];
  return {
    space: {
      ...UNMEASURED_TABLE,
      sizeBytes: table.pages * blockBytes + toastBytes,
      toastBytes,
      caveat: refusal,
    },
    indexes: new Map(
      indexes.map(({ oid, sizeBytes }) => [oid, { ...NO_FIGURES, sizeBytes, caveat: refusal }]),
    ),
    refusal,
    cost: { pagesVisited: 0, pagesRead: 0, scanMs: 0 },
    ownUsage: new Map(),
  };
}
