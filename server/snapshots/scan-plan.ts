import { isBtreePiece, type Pass, type PieceRequest, type ScanPiece } from "../sources/model.ts";

// How much of an index a snapshot reads, and in what pieces.

/** 32 MB of ordinary pages. Up to here a sample would save little. */
const WHOLE_UP_TO_PAGES = 4096;
/** Random keys, whose leaves differ the most of all usual patterns, need about 900 for one point. */
export const FIRST_SAMPLE_PAGES = 1000;
const LARGEST_SAMPLE_PAGES = 10_000;
const WANTED_MARGIN_POINTS = 1;
const TOLERATED_MARGIN_POINTS = 1.3;

const TABLE_PAGES = { usual: 4000, exact: 12_000 };
/** A small index is not worth many times its own size in table pages. */
const TABLE_PAGES_PER_INDEX_PAGE = { usual: 8, exact: 32 };
const FEWEST_TABLE_PAGES = 500;
const EDGE_PAGES = 1000;
const EDGE_PAGES_PER_INDEX_PAGE = 4;

/** A statement holds back VACUUM and a standby's replay for as long as it runs. */
export const PIECE_SECONDS = 2;
/** Before anything is known of the disk. It lets a usual pass be one piece. */
export const FIRST_PIECE_PAGES = WHOLE_UP_TO_PAGES + TABLE_PAGES.usual + 2 * EDGE_PAGES;
const FEWEST_PIECE_PAGES = 128;
/** Fewer are read sooner than a connection is made. */
const FEWEST_JOB_PAGES = 2048;

/** What several small relations may add up to in one statement. */
export function statementPages({ pagesPerSecond }: { pagesPerSecond: number }): number {
  return Math.min(FIRST_PIECE_PAGES, pagesPerSecond * PIECE_SECONDS);
}

export interface ScanDepth {
  exact: boolean;
  checksDeadRows: boolean;
  /** Reads all of a table's empty tail, however long, as an exact scan does. */
  readsWholeTails?: boolean;
}

/** It shrinks to `mostPages`, so that a small budget gives wider margins and never no figures. */
export function firstPass(
  filePages: number,
  { exact, checksDeadRows, followsLinks }: ScanDepth & Pick<Pass, "followsLinks">,
  mostPages = Number.POSITIVE_INFINITY,
): Pass {
  const effort = exact ? "exact" : "usual";
  const proportionate = Math.max(FEWEST_TABLE_PAGES, TABLE_PAGES_PER_INDEX_PAGE[effort] * filePages);
  const tablePages = checksDeadRows
    ? Math.min(TABLE_PAGES[effort], proportionate, Math.floor(0.4 * mostPages))
    : 0;
  const edgePages = checksDeadRows
    ? Math.min(EDGE_PAGES, EDGE_PAGES_PER_INDEX_PAGE * filePages, Math.floor(0.1 * mostPages))
    : 0;
  const indexPages = Math.floor((mostPages - tablePages - 2 * edgePages) / (followsLinks ? 2 : 1));
  const isWhole = exact || filePages <= Math.min(WHOLE_UP_TO_PAGES, indexPages);
  const samplePages = isWhole ? null : Math.min(FIRST_SAMPLE_PAGES, indexPages);
  return { samplePages, tablePages, edgePages, ...(followsLinks && { followsLinks }) };
}

/** The margin that more pages of the index would narrow. */
function samplingMarginPoints(pass: Pass, result: ScanPiece): number {
  if (!isBtreePiece(result)) return result.freeMargin ?? 0;
  const limitedByTable = pass.tablePages > 0 && result.visitedTablePages >= 0.9 * pass.tablePages;
  const rebuiltPoints = limitedByTable ? 0 : (100 * result.rebuiltMarginBytes) / result.indexSize;
  // A sample that met no leaf says nothing of their density.
  return Math.max(result.densityMargin ?? Number.POSITIVE_INFINITY, rebuiltPoints);
}

/** A larger sample, if the first was not precise enough. There is never a third. */
export function closerPass(filePages: number, pass: Pass, result: ScanPiece): Pass | null {
  const marginPoints = samplingMarginPoints(pass, result);
  if (pass.samplePages !== FIRST_SAMPLE_PAGES || marginPoints <= TOLERATED_MARGIN_POINTS) return null;
  const needed = pass.samplePages * (marginPoints / WANTED_MARGIN_POINTS) ** 2;
  const samplePages = Math.ceil(Math.min(needed, LARGEST_SAMPLE_PAGES));
  return { ...pass, samplePages: 2 * samplePages < filePages ? samplePages : null };
}

/** The most pages that a pass visits. */
export function passPages(
  filePages: number,
  { samplePages, tablePages, edgePages, followsLinks }: Pass,
): number {
  return (samplePages ?? filePages) * (followsLinks ? 2 : 1) + tablePages + 2 * edgePages;
}

/** The next call, which visits about `piecePages` pages of index and table together. */
export function nextPiece(
  filePages: number,
  pass: Pass,
  firstBlock: number,
  piecePages: number,
): PieceRequest {
  const indexPages = pass.samplePages ?? filePages;
  const share = Math.max(piecePages / passPages(filePages, pass), FEWEST_PIECE_PAGES / indexPages);
  const blocksLeft = filePages - firstBlock;
  // A small remainder joins this piece.
  const blockCount = blocksLeft <= 1.2 * share * filePages ? blocksLeft : Math.ceil(share * filePages);
  if (blockCount === filePages) return { ...pass, range: null };
  const part = (pages: number): number => Math.ceil((pages * blockCount) / filePages);
  return {
    ...pass,
    samplePages: pass.samplePages && part(pass.samplePages),
    tablePages: part(pass.tablePages),
    edgePages: firstBlock === 0 ? pass.edgePages : 0,
    range: { firstBlock, blockCount },
  };
}

/** How many jobs a pass can keep busy. A prediction is carried from each piece to the next, so it has one. */
export function usefulJobs(filePages: number, { samplePages, predicts }: Pass): number {
  return samplePages !== null || predicts ? 1 : Math.max(1, Math.floor(filePages / FEWEST_JOB_PAGES));
}

/** Cuts a piece into consecutive ranges, one for each job. Together they visit what it would. */
export function splitPiece(request: PieceRequest, jobCount: number): PieceRequest[] {
  const { range, tablePages, edgePages } = request;
  if (range === null) return [request];
  const count = Math.min(jobCount, Math.ceil(range.blockCount / FEWEST_PIECE_PAGES));
  const start = (job: number): number => range.firstBlock + Math.floor((range.blockCount * job) / count);
  return Array.from({ length: count }, (_, job) => ({
    ...request,
    tablePages: Math.ceil(tablePages / count),
    edgePages: job === 0 ? edgePages : 0,
    range: { firstBlock: start(job), blockCount: start(job + 1) - start(job) },
  }));
}

/** Aims at `PIECE_SECONDS` by the last piece's speed. It grows gently, since cached pages say little of the next. */
export function followingPiecePages(piecePages: number, elapsedMs: number): number {
  return piecePages * Math.min(2, (1000 * PIECE_SECONDS) / elapsedMs);
}
