import type { Cost } from "../clusters/model.ts";
import type { Session } from "../platform/connections/session.ts";
import type { RunBudget } from "../runs/budget.ts";
import { scanPiece } from "../sources/extension.ts";
import {
  isBtreePiece,
  isPredictedPiece,
  type Pass,
  type ScanPiece,
  type ScanProgress,
} from "../sources/model.ts";
import { addCostOf, joinPieces } from "../sources/pieces.ts";
import {
  closerPass,
  FIRST_PIECE_PAGES,
  followingPiecePages,
  nextPiece,
  PIECE_SECONDS,
  passPages,
} from "./scan-plan.ts";

/** The index has a new file, so the pieces so far say nothing about it. */
export class IndexReplaced extends Error {}

export interface PiecewiseScan {
  session: Session;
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

async function runPass(scan: PiecewiseScan, pass: Pass, earlier: ScanProgress | null): Promise<ScanPiece> {
  const { session, runBudget, schema, blockBytes, index } = scan;
  const filePages = earlier?.filePages ?? index.filePages;
  let done = earlier?.done;
  let piecePages = FIRST_PIECE_PAGES;
  for (;;) {
    piecePages = Math.min(piecePages, runBudget.pagesPerSecond * PIECE_SECONDS);
    const request = nextPiece(filePages, pass, done?.endBlock ?? 0, piecePages);
    const piece = await runBudget.read(
      passPages(request.range?.blockCount ?? filePages, request),
      () => scanPiece(session, schema, index, request, done),
      pieceCost,
    );
    if (request.range === null) return piece;
    if (piece.fileNode !== index.fileNode) throw new IndexReplaced();
    done = done ? joinPieces(done, piece, blockBytes) : piece;
    if (done.endBlock >= filePages) return { ...done, indexSize: filePages * blockBytes };
    // Only a new file is ever shorter, and its number can be an old one come round again.
    if (piece.endBlock < request.range.firstBlock + request.range.blockCount) throw new IndexReplaced();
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
  const result = await runPass(scan, pass, resumed);
  const closer = closerPass(filePages, pass, result);
  const { pagesLeft, msLeft, pagesPerSecond } = scan.runBudget;
  if (!closer || passPages(filePages, closer) > Math.min(pagesLeft, (pagesPerSecond * msLeft) / 2000))
    return result;
  return addCostOf(result, await runPass(scan, closer, null));
}
