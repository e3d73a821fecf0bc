import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { readOne, type Session } from "../platform/connections/session.ts";
import { identifier, numbers, type Sql, sql } from "../platform/connections/sql.ts";
import { camelCased } from "../platform/model/field-names.ts";
import { isPredictedPiece, type Pass, type PieceRequest, type ScanPiece } from "./model.ts";

// What is asked of our extension: its scans of indexes.

/** A piece aims at seconds. This only catches a disk that has all but stopped. */
export const PIECE_TIMEOUT_MS = 60_000;

/** It is drawn here and not by the server, so that a statement which is repeated reads the same pages. */
export function newSeed(): number {
  return Math.floor(Math.random() * 2 ** 31);
}

export function toPiece(json: object): ScanPiece {
  const piece = camelCased(json);
  if (piece.counts) piece.counts = camelCased(piece.counts);
  // JSON has an oid as text.
  piece.fileNode = Number(piece.fileNode);
  return piece as unknown as ScanPiece;
}

type Arguments = Pick<PieceRequest, "samplePages" | "range" | "predicts"> &
  Record<"tablePages" | "edgePages", number | Sql> & { earlier?: ScanPiece };

export function pieceCall(schema: string, accessMethod: string, index: Sql, request: Arguments): Sql {
  const { samplePages, tablePages, edgePages, range, predicts, earlier } = request;
  const shared = sql`${index}, sample_pages => ${samplePages}, seed => ${newSeed()},
    first_block => ${range?.firstBlock ?? null}, block_count => ${range?.blockCount ?? null}`;
  if (predicts) {
    const carried = earlier && isPredictedPiece(earlier) ? `{${earlier.carried.join()}}` : null;
    return sql`${identifier(schema, "leafwatch_predict")}(${shared}, table_pages => ${tablePages}, earlier => ${carried}::float8[])`;
  }
  return accessMethodOf({ accessMethod }).extensionFunction === "leafwatch_btree"
    ? sql`${identifier(schema, "leafwatch_btree")}(${shared}, table_pages => ${tablePages}, edge_pages => ${edgePages})`
    : sql`${identifier(schema, "leafwatch_pages")}(${shared})`;
}

/** Reads every page of several small indexes of one kind. Each is unlocked before the next is opened. */
export async function scanWhole(
  session: Session,
  schema: string,
  accessMethod: string,
  indexes: { oid: number; pass: Pass }[],
): Promise<Map<number, ScanPiece>> {
  const call = pieceCall(schema, accessMethod, sql`given.oid::regclass`, {
    samplePages: null,
    range: null,
    predicts: indexes.every(({ pass }) => pass.predicts),
    tablePages: sql`given.table_pages`,
    edgePages: sql`given.edge_pages`,
  });
  const each = (part: (index: (typeof indexes)[number]) => number): Sql => numbers(indexes.map(part));
  // Plain rows cost the server half of what JSON does. OFFSET keeps the call from being made for each column.
  const rows = await session.read<{ oid: number }>(
    sql`SELECT oid, (piece).* FROM (
      SELECT given.oid, ${call} AS piece
      FROM unnest(${each(({ oid }) => oid)}::oid[], ${each(({ pass }) => pass.tablePages)}::int[],
        ${each(({ pass }) => pass.edgePages)}::int[]) AS given (oid, table_pages, edge_pages) OFFSET 0) AS scanned`,
    PIECE_TIMEOUT_MS,
  );
  return new Map(rows.map((row) => [row.oid, toPiece(row)]));
}

/** `earlier` is the pieces so far, joined. */
export async function scanPiece(
  session: Session,
  schema: string,
  index: { oid: number; accessMethod: string },
  request: PieceRequest,
  earlier?: ScanPiece,
): Promise<ScanPiece> {
  const call = pieceCall(schema, index.accessMethod, sql`${index.oid}::oid::regclass`, {
    ...request,
    earlier,
  });
  const statement = sql`SELECT to_json(scan) AS piece FROM ${call} AS scan`;
  return toPiece((await readOne<{ piece: object }>(session, statement, PIECE_TIMEOUT_MS)).piece);
}
