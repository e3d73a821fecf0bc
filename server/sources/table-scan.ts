import { type TableSpace, UNMEASURED_TABLE } from "../catalog/model/table-space.ts";
import type { Cost } from "../clusters/model.ts";
import type { Session } from "../platform/connections/session.ts";
import { identifier, numbers, type Sql, sql } from "../platform/connections/sql.ts";
import { camelCased } from "../platform/model/field-names.ts";
import { type RunBudget, totalCost } from "../runs/budget.ts";
import { newSeed, PIECE_TIMEOUT_MS } from "./extension.ts";

// Measures tables through `leafwatch_table`, which needs `capabilities.scansTables`.

/** VACUUM leaves an empty tail alone unless it has this many pages, or is this share of its file. */
const TRUNCATES_FROM = { pages: 1000, share: 1 / 16 };

const OTHER_ACCESS_METHOD = "Only tables of the heap access method can be measured.";
const UNLOGGED_ON_STANDBY = "An unlogged table cannot be read on a standby.";

export interface TableScanner {
  session: Session;
  /** Of the leafwatch extension. */
  schema: string;
  blockBytes: number;
}

export interface ScannedTable {
  space: TableSpace;
  cost: Cost;
}

/** A row of `leafwatch_table`. */
interface TablePiece {
  tableSize: number;
  rebuiltBytes: number;
  rebuiltMarginBytes: number;
  liveRows: number;
  deadTupleBytes: number;
  droppedColumnBytes: number;
  emptyTailBytes: number;
  toastSize: number;
  toastRebuiltBytes: number;
  toastEmptyTailBytes: number;
  visitedTailPages: number;
  fileNode: number;
  startBlock: number;
  endBlock: number;
  sampled: boolean;
  scannedPages: number;
  pagesRead: number;
  elapsedMs: number;
}

/**
 * The most that a scan visits. `samplePages` is drawn from each of the two files, and null reads every page.
 * Half as many again may be read at the end of a sampled file, so a scan never visits over three times as many.
 */
export function tableScanPages(
  { ownPages, toastPages }: Record<"ownPages" | "toastPages", number>,
  samplePages: number | null,
): number {
  const most = (pages: number): number =>
    samplePages === null || pages <= samplePages ? pages : Math.ceil(1.5 * samplePages);
  return most(ownPages) + most(toastPages);
}

function pieceCost({ scannedPages, visitedTailPages, pagesRead, elapsedMs }: TablePiece): Cost {
  return { pagesVisited: scannedPages + visitedTailPages, pagesRead, scanMs: elapsedMs };
}

/** What VACUUM cuts off a file with this empty tail: all of it, or nothing. */
export function truncatedBytes(tailBytes: number, fileBytes: number, blockBytes: number): number {
  const fewestPages = Math.min(
    TRUNCATES_FROM.pages,
    Math.floor((TRUNCATES_FROM.share * fileBytes) / blockBytes),
  );
  return tailBytes >= fewestPages * blockBytes ? tailBytes : 0;
}

function toSpace(piece: TablePiece, blockBytes: number): TableSpace {
  const { tableSize, toastSize, toastRebuiltBytes, emptyTailBytes, toastEmptyTailBytes } = piece;
  const wholePages = (bytes: number): number => blockBytes * Math.ceil(bytes / blockBytes);
  return {
    source: piece.sampled ? "sampled" : "exact",
    sizeBytes: tableSize,
    rebuiltBytes: wholePages(piece.rebuiltBytes - toastRebuiltBytes) + wholePages(toastRebuiltBytes),
    rebuiltMarginBytes: piece.rebuiltMarginBytes,
    toastBytes: toastSize,
    toastRebuiltBytes: wholePages(toastRebuiltBytes),
    liveRows: piece.liveRows,
    deadTupleBytes: piece.deadTupleBytes,
    droppedColumnBytes: piece.droppedColumnBytes,
    emptyTailBytes:
      truncatedBytes(emptyTailBytes - toastEmptyTailBytes, tableSize - toastSize, blockBytes) +
      truncatedBytes(toastEmptyTailBytes, toastSize, blockBytes),
    caveat: null,
    scannedPages: piece.scannedPages,
    scanMs: piece.elapsedMs,
  };
}

interface Answer {
  oid: number;
  toastOid: number;
  /** Why the extension would refuse the table. Only its two sizes are read then. */
  refusal: string | null;
  ownBytes: number | null;
  toastBytes: number | null;
  piece: TablePiece;
}

/** Leaves out the tables that are gone. `options` are the function's arguments after the table. */
async function ask(
  { session, schema }: TableScanner,
  tables: { oid: number; samplePages: number | null }[],
  options: Sql,
): Promise<Answer[]> {
  // OFFSET keeps the call from being made for each column.
  const rows = await session.read<Omit<Answer, "piece">>(
    sql`SELECT oid, "toastOid", refusal, "ownBytes", "toastBytes", (piece).* FROM (
      SELECT c.oid, c.reltoastrelid AS "toastOid", refusal,
        CASE WHEN refusal IS NOT NULL THEN pg_relation_size(c.oid) END AS "ownBytes",
        CASE WHEN refusal IS NOT NULL THEN pg_relation_size(nullif(c.reltoastrelid, 0)) END AS "toastBytes",
        ${identifier(schema, "leafwatch_table")}(CASE WHEN refusal IS NULL THEN c.oid::regclass END, ${options}, seed => ${newSeed()}) AS piece
      FROM unnest(${numbers(tables.map(({ oid }) => oid))}::oid[],
        ${numbers(tables.map(({ samplePages }) => samplePages ?? 0))}::int[]) AS given (oid, sample_pages)
      JOIN pg_class c ON c.oid = given.oid
      JOIN pg_am am ON am.oid = c.relam,
      LATERAL (SELECT CASE WHEN am.amhandler <> 'heap_tableam_handler'::regproc THEN ${OTHER_ACCESS_METHOD}
        WHEN c.relpersistence = 'u' AND pg_is_in_recovery() THEN ${UNLOGGED_ON_STANDBY} END AS refusal) AS judged
      OFFSET 0) AS scanned`,
    PIECE_TIMEOUT_MS,
  );
  return rows.map((row) => ({ piece: camelCased(row) as unknown as TablePiece, ...row }));
}

function toScanned({ refusal, ownBytes, toastBytes, piece }: Answer, blockBytes: number): ScannedTable {
  if (refusal === null) return { space: toSpace(piece, blockBytes), cost: pieceCost(piece) };
  const sizes = { sizeBytes: (ownBytes ?? 0) + (toastBytes ?? 0), toastBytes: toastBytes ?? 0 };
  return { space: { ...UNMEASURED_TABLE, ...sizes, caveat: refusal }, cost: totalCost([]) };
}

/**
 * Measures tables in one statement, so keep their `tableScanPages` to a few seconds' worth. Each is unlocked before
 * the next is opened, and a failure of any fails them all. One that is gone is left out.
 */
export async function scanTables(
  scanner: TableScanner,
  tables: { oid: number; samplePages: number | null }[],
): Promise<Map<number, ScannedTable>> {
  const answers = await ask(scanner, tables, sql`sample_pages => nullif(given.sample_pages, 0)`);
  return new Map(answers.map((answer) => [answer.oid, toScanned(answer, scanner.blockBytes)]));
}

/** The pages at the end of a range that hold no live row. */
export interface EmptyEnd {
  emptyPages: number;
  cost: Cost;
}

/** `oid` is a table's or a TOAST table's. If the range is no longer there, none of it counts as empty. */
export async function scanEmptyEnd(
  scanner: TableScanner,
  oid: number,
  firstBlock: number,
  pages: number,
): Promise<EmptyEnd> {
  const range = sql`first_block => ${firstBlock}, block_count => ${pages}`;
  const [answer] = await ask(scanner, [{ oid, samplePages: null }], range);
  if (!answer || answer.refusal !== null) return { emptyPages: 0, cost: totalCost([]) };
  const { piece } = answer;
  const isThere = piece.endBlock === firstBlock + pages;
  return { emptyPages: isThere ? piece.emptyTailBytes / scanner.blockBytes : 0, cost: pieceCost(piece) };
}

const ADDITIVE = [
  ...(["rebuiltBytes", "toastRebuiltBytes", "liveRows", "deadTupleBytes", "droppedColumnBytes"] as const),
  ...(["scannedPages", "pagesRead", "elapsedMs"] as const),
];

/** `later` starts where `earlier` ends. */
function joinPieces(earlier: TablePiece, later: TablePiece, blockBytes: number): TablePiece {
  const joined = { ...later, startBlock: earlier.startBlock };
  for (const column of ADDITIVE) joined[column] += earlier[column];
  if (later.emptyTailBytes === (later.endBlock - later.startBlock) * blockBytes)
    joined.emptyTailBytes += earlier.emptyTailBytes;
  return joined;
}

export interface PiecewiseTableScan extends TableScanner {
  runBudget: Pick<RunBudget, "read">;
  /** The pages of the next statement, given the last one's. That is null before the first. */
  piecePages(last: { pages: number; elapsedMs: number } | null): number;
}

/** Null if the file is dropped or replaced meanwhile. */
async function scanFile(scan: PiecewiseTableScan, oid: number): Promise<Answer | null> {
  const { runBudget, blockBytes } = scan;
  let done: TablePiece | null = null;
  let last: { pages: number; elapsedMs: number } | null = null;
  // Pages added later are left out, so that writers cannot prolong the scan.
  let filePages = Number.POSITIVE_INFINITY;
  for (;;) {
    const firstBlock: number = done?.endBlock ?? 0;
    const pages = Math.min(Math.ceil(scan.piecePages(last)), filePages - firstBlock);
    const range = sql`first_block => ${firstBlock}, block_count => ${pages}`;
    const [answer] = await runBudget.read(
      pages,
      () => ask(scan, [{ oid, samplePages: null }], range),
      (answers) => totalCost(answers.map((one) => toScanned(one, blockBytes).cost)),
    );
    if (!answer || answer.refusal !== null) return answer ?? null;
    const { piece } = answer;
    // VACUUM may also have cut off pages that are counted already.
    if (done && (piece.fileNode !== done.fileNode || piece.startBlock < firstBlock)) return null;
    done = done ? joinPieces(done, piece, blockBytes) : piece;
    filePages = Math.min(filePages, (piece.tableSize - piece.toastSize) / blockBytes);
    if (done.endBlock >= filePages) {
      const hasGrown = piece.tableSize - piece.toastSize > filePages * blockBytes;
      const tableSize = filePages * blockBytes + piece.toastSize;
      return { ...answer, piece: { ...done, tableSize, emptyTailBytes: hasGrown ? 0 : done.emptyTailBytes } };
    }
    last = { pages, elapsedMs: piece.elapsedMs };
  }
}

/**
 * Reads every page of a large table in short statements, and charges each to the budget.
 * Null if the table is dropped, rewritten or truncated meanwhile.
 */
export async function scanTableInPieces(scan: PiecewiseTableScan, oid: number): Promise<TableSpace | null> {
  const own = await scanFile(scan, oid);
  if (!own) return null;
  if (own.refusal !== null || own.piece.toastSize === 0) return toScanned(own, scan.blockBytes).space;
  // The rows' pointers have given the TOAST table's size after a rewrite. Its own pages add what is dead or empty.
  const toast = (await scanFile(scan, own.toastOid))?.piece;
  if (!toast) return null;
  const whole = { ...own.piece, toastSize: toast.tableSize, toastEmptyTailBytes: toast.emptyTailBytes };
  whole.tableSize += toast.tableSize - own.piece.toastSize;
  for (const column of ["deadTupleBytes", "emptyTailBytes", "scannedPages", "elapsedMs"] as const)
    whole[column] += toast[column];
  return toSpace(whole, scan.blockBytes);
}
