import { NEIGHBOUR_COUNT } from "../../catalog/model/recall.ts";
import { type Drawn, drawQuery, type ExactPiece, exactQuery, type QueryRow } from "./queries.ts";
import { type PlannedPages, type Searcher, Unmeasurable } from "./searcher.ts";

// Draws rows to serve as queries, and finds their true nearest rows in one scan of the table.

/** Each query costs a distance for every row, so a large table gets half as many. */
const QUERY_COUNT = 200;
const LARGE_TABLE_ROWS = 100_000;
/** A draw grows tenfold while it finds too few rows, as for a partial index. */
const DRAW_PAGES = [500, 5000, 50_000];
/** A piece of the table is held in memory, and takes a second or two. */
const PIECE = { bytes: 16 * 1024 * 1024, rows: 20_000, pages: 4096 };
const ROW_OVERHEAD_BYTES = 48;
/** TOAST keeps a value in chunks of this size, and a page holds four. */
const CHUNK_BYTES = 2000;

export interface Draw {
  rows: QueryRow[];
  /** Every row of the index is among them. */
  isWhole: boolean;
  piecePages: number;
  /** What a scan of the whole table will visit. */
  planned: PlannedPages;
}

/** The TOAST table counts only as far as the drawn vectors were in it: it may hold mostly other columns. */
function toastPages(
  { table: { toast }, index, ownUsage, hasCounted }: Searcher,
  drawn: Drawn,
  rowCount: number,
): PlannedPages {
  const [btree] = toast?.indexes ?? [];
  if (!toast || !btree) return [];
  const chunksRead = ownUsage.get(btree.oid)?.entriesRead ?? 0;
  const mayBeUncounted = !hasCounted && (index.isExpression || (drawn.vectorBytes ?? 0) > CHUNK_BYTES);
  const chunks = mayBeUncounted ? toast.pages : (rowCount * chunksRead) / drawn.rows.length;
  return [toast.oid, btree.oid].map((oid) => [oid, chunks]);
}

export async function drawQueries(searcher: Searcher): Promise<Draw> {
  const { table } = searcher;
  const wanted = QUERY_COUNT / (table.pages * (table.rowsPerPage ?? 0) > LARGE_TABLE_ROWS ? 2 : 1);
  let drawn: Drawn = { rows: [], rowCount: 0, vectorBytes: null };
  let pages = 0;
  for (const mostPages of DRAW_PAGES) {
    if (drawn.rows.length === wanted || pages === table.pages) break;
    pages = Math.min(mostPages, table.pages);
    const query = drawQuery(searcher, (100 * pages) / table.pages, wanted);
    drawn = await searcher.readTable<Drawn>(query, [[table.oid, pages]]);
  }
  if (drawn.rows.length < 2) throw new TooFewRows();
  const rowsPerPage = Math.max(drawn.rowCount / pages, table.rowsPerPage ?? 0);
  const pieceRows = Math.min(PIECE.rows, PIECE.bytes / ((drawn.vectorBytes ?? 0) + ROW_OVERHEAD_BYTES));
  return {
    rows: drawn.rows,
    isWhole: pages === table.pages && drawn.rows.length < wanted,
    piecePages: Math.min(PIECE.pages, Math.ceil(pieceRows / rowsPerPage)),
    planned: [
      [table.oid, table.pages],
      ...toastPages(searcher, drawn, (drawn.rowCount * table.pages) / pages),
    ],
  };
}

export class TooFewRows extends Unmeasurable {
  constructor() {
    super("Fewer than two rows with a vector were found, so there is nothing to search for.");
  }
}

export interface Truth {
  /** The distances to each query's nearest rows, rising, by its `tid`. A query whose row has changed is left out. */
  nearest: Map<string, number[]>;
  rowCount: number;
  olderRowCount: number;
}

export async function searchExactly(
  searcher: Searcher,
  { rows, piecePages, planned }: Draw,
  progressed: (fraction: number) => Promise<void>,
): Promise<Truth> {
  const { pages } = searcher.table;
  const nearest = new Map(rows.map(({ tid }): [string, number[]] => [tid, []]));
  let [rowCount, olderRowCount] = [0, 0];
  for (let first = 0; first < pages; first += piecePages) {
    await progressed(first / pages);
    const share = Math.min(piecePages, pages - first) / pages;
    const piece = await searcher.readTable<ExactPiece>(
      exactQuery(searcher, rows, first, piecePages),
      planned.map(([oid, all]) => [oid, all * share]),
    );
    rowCount += piece.rowCount;
    olderRowCount += piece.olderRowCount;
    for (const [tid, known] of nearest) {
      const found = piece.nearest[tid]?.map(Number);
      if (found) nearest.set(tid, [...known, ...found].sort((a, b) => a - b).slice(0, NEIGHBOUR_COUNT));
      else nearest.delete(tid);
    }
  }
  return { nearest, rowCount, olderRowCount };
}
