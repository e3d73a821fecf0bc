import type { Cost } from "../clusters/model.ts";
import type { Session } from "../platform/connections/session.ts";
import { type RunBudget, totalCost } from "../runs/budget.ts";
import { scanPiece } from "../sources/extension.ts";
import {
  isBtreePiece,
  isPredictedPiece,
  type Pass,
  type PieceRequest,
  type ScanPiece,
  type ScanProgress,
} from "../sources/model.ts";
import { addCostOf, joinPieces } from "../sources/pieces.ts";
import type { Jobs } from "./jobs.ts";
import {
  closerPass,
  FIRST_PIECE_PAGES,
  followingPiecePages,
  nextPiece,
  PIECE_SECONDS,
  passPages,
  splitPiece,
  usefulJobs,
} from "./scan-plan.ts";

/** The index has a new file, so the pieces so far say nothing about it. */
export class IndexReplaced extends Error {}

export interface PiecewiseScan {
  jobs: Jobs;
  runBudget: RunBudget;
  /** Of the leafwatch extension. */
  schema: string;
  blockBytes: number;
  index: { oid: number; accessMethod: string; fileNode: number; filePages: number };
  /** Called after each piece but the last. */
  advanced(progress: ScanProgress): Promise<void>;
}

/** The server's counts include catalog pages, which are not the scan's. */
export function pieceCost(piece: ScanPiece): Cost {
  const edgeLeaves = isBtreePiece(piece) ? (piece.leftDeadLeaves ?? 0) + (piece.rightDeadLeaves ?? 0) : 0;
  const linkedPages = isPredictedPiece(piece) ? piece.linkedPages : 0;
  const tablePages = "visitedTablePages" in piece ? piece.visitedTablePages : 0;
  const pagesVisited = piece.scannedPages + edgeLeaves + linkedPages + tablePages;
  return { pagesVisited, pagesRead: piece.pagesRead, scanMs: piece.elapsedMs };
}

function isReplaced({ range }: PieceRequest, piece: ScanPiece, fileNode: number): boolean {
  if (range === null) return false;
  // Only a new file is ever shorter, and its number can be an old one come round again.
  return piece.fileNode !== fileNode || piece.endBlock < range.firstBlock + range.blockCount;
}

/** The jobs share one piece, so the budget paces them together as it does one. */
async function readPiece(
  { runBudget, schema, blockBytes, index }: PiecewiseScan,
  sessions: Session[],
  request: PieceRequest,
  done: ScanPiece | undefined,
): Promise<ScanPiece> {
  const parts = splitPiece(request, sessions.length);
  async function readParts(): Promise<ScanPiece[]> {
    const reads = parts.map((part, job) => scanPiece(sessions[job] as Session, schema, index, part, done));
    // A failure must leave no statement running.
    await Promise.allSettled(reads);
    return Promise.all(reads);
  }
  const pieces = await runBudget.read(
    passPages(request.range?.blockCount ?? index.filePages, request),
    readParts,
    (all) => totalCost(all.map(pieceCost)),
  );
  if (parts.some((part, job) => isReplaced(part, pieces[job] as ScanPiece, index.fileNode)))
    throw new IndexReplaced();
  return {
    ...pieces.reduce((joined, piece) => joinPieces(joined, piece, blockBytes)),
    elapsedMs: Math.max(...pieces.map(({ elapsedMs }) => elapsedMs)),
  };
}

async function runPass(
  scan: PiecewiseScan,
  sessions: Session[],
  pass: Pass,
  earlier: ScanProgress | null,
): Promise<ScanPiece> {
  const { runBudget, blockBytes, index } = scan;
  const filePages = earlier?.filePages ?? index.filePages;
  let done = earlier?.done;
  let piecePages = FIRST_PIECE_PAGES;
  for (;;) {
    piecePages = Math.min(piecePages, runBudget.pagesPerSecond * PIECE_SECONDS);
    const request = nextPiece(filePages, pass, done?.endBlock ?? 0, piecePages);
    const piece = await readPiece(scan, sessions, request, done);
    if (request.range === null) return piece;
    done = done ? joinPieces(done, piece, blockBytes) : piece;
    if (done.endBlock >= filePages) return { ...done, indexSize: filePages * blockBytes };
    await scan.advanced({ pass, filePages, done });
    piecePages = followingPiecePages(piecePages, piece.elapsedMs);
  }
}

function canResume(scan: PiecewiseScan, first: Pass, { pass, done }: ScanProgress): boolean {
  const isSameKind =
    (pass.samplePages === null) === (first.samplePages === null) && !pass.predicts === !first.predicts;
  return done.fileNode === scan.index.fileNode && isSameKind && pass.tablePages > 0 === first.tablePages > 0;
}

/** Scans one index in statements of a few seconds each, going on from `earlier` if that still holds. */
export async function scanInPieces(
  scan: PiecewiseScan,
  first: Pass,
  earlier: ScanProgress | null,
): Promise<ScanPiece> {
  const { filePages } = scan.index;
  const resumed = earlier && canResume(scan, first, earlier) ? earlier : null;
  const pass = resumed?.pass ?? first;
  const run = (one: Pass, from: ScanProgress | null): Promise<ScanPiece> =>
    scan.jobs.use(usefulJobs(filePages, one), (sessions) => runPass(scan, sessions, one, from));
  const result = await run(pass, resumed);
  const closer = closerPass(filePages, pass, result);
  const { pagesLeft, msLeft, pagesPerSecond } = scan.runBudget;
  if (!closer || passPages(filePages, closer) > Math.min(pagesLeft, (pagesPerSecond * msLeft) / 2000))
    return result;
  return addCostOf(result, await run(closer, null));
}
