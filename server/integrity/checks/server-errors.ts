import type pg from "pg";
import type { CheckMethod, Fault, FaultKind, FaultPlace } from "../../catalog/model/integrity.ts";
import { isStatementError } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import { type CheckContext, type CheckTarget, Uncheckable } from "./method.ts";

// Reads a fault from a server's error. Its text may be translated and may quote a row, so it is told apart by its
// SQLSTATE and by the source file and routine that raised it, and only block numbers are taken from it.

const DATA_CORRUPTED = "XX001";
const INDEX_CORRUPTED = "XX002";
/** amcheck's own messages have no translations. */
const AMCHECK_FILE = /verify_(nbtree|gin)\.c$/;
const BTREE_FILE = /nbt\w+\.c$/;
const STORAGE_FILE = /\b(md|bufmgr)\.c$/;
const OUT_OF_ORDER =
  /^(high key|item order|cross page item order) invariant violated|" has (wrong tuple order on entry tree page|inconsistent records on page)[^"]*$/;

const DAMAGED_ELSEWHERE =
  "The server met damaged data outside the index, most likely in its table. The server's log names the file and the block.";

function kindOf({ routine, message }: pg.DatabaseError): FaultKind {
  if (routine === "bt_tuple_present_callback") return "missing-entry";
  if (routine === "bt_report_duplicate") return "duplicate-key";
  return OUT_OF_ORDER.test(message) ? "out-of-order" : "damaged-page";
}

function placesIn(text: string, pattern: RegExp, file: FaultPlace["file"]): FaultPlace[] {
  return [...text.matchAll(pattern)].map(([, block, item]) => ({
    file,
    block: Number(block),
    item: item === undefined ? null : Number(item),
  }));
}

function amcheckPlaces(kind: FaultKind, { message, detail = "" }: pg.DatabaseError): FaultPlace[] {
  if (kind === "missing-entry") return placesIn(message, /^heap tuple \((\d+),(\d+)\)/g, "table");
  if (kind === "duplicate-key")
    return placesIn(detail.split("point to heap")[1] ?? "", /tid=\((\d+),(\d+)\)/g, "table");
  // What stands between the quotes is a name, which could look like anything.
  const unnamed = `${message.replace(/".*"/s, "")} ${detail}`;
  return [
    ...placesIn(detail, /(?:[Ii]ndex|page) tid=\((\d+),(\d+)\)/g, "index"),
    ...placesIn(unnamed, /\b(?:[Bb]lock|page)[ =](\d+)(?:,? offset (\d+))?/g, "index"),
  ].slice(0, 1);
}

/** A translation may put a message's numbers in any order, so the block is known only if there is no other. */
function onlyBlock(text: string): number | null {
  const found = new Set(text.match(/\d+/g)?.map(Number));
  // A short read also tells how many bytes it got, which is none, and how many it wanted.
  if (found.size > 1) for (const bytes of [0, 8192]) found.delete(bytes);
  return found.size === 1 ? ([...found][0] ?? null) : null;
}

/** A relation's file, as `base/5/16384.1`, with the number that is its file node. */
const FILE_PATH = /(?:base|global|pg_tblspc)\/(?:[\w.]+\/)*(\d+)(?:\.\d+)?(?![\w/])/;

type Finding = Pick<Fault, "kind" | "places">;

function damagedPage(block: number | null): Finding {
  return { kind: "damaged-page", places: block === null ? [] : [{ file: "index", block, item: null }] };
}

async function storageFault(
  { session, capabilities }: CheckContext,
  { index }: CheckTarget,
  { message }: pg.DatabaseError,
): Promise<Finding | null> {
  const fileNode = Number(FILE_PATH.exec(message)?.[1]);
  const block = onlyBlock(message.replace(FILE_PATH, ""));
  const [now] = await session.read<Record<"indexNode" | "tableNode" | "tablePages", number>>(sql`
    SELECT pg_relation_filenode(indexrelid) AS "indexNode", pg_relation_filenode(indrelid) AS "tableNode",
      pg_relation_size(indrelid) / ${capabilities.blockBytes} AS "tablePages" FROM pg_index WHERE indexrelid = ${index.oid}`);
  if (fileNode === now?.indexNode) return damagedPage(block);
  // Only an entry can lead a scan past the end of the table.
  return fileNode === now?.tableNode && block !== null && block >= now.tablePages
    ? { kind: "wrong-row", places: [{ file: "table", block, item: null }] }
    : null;
}

async function findingOf(
  context: CheckContext,
  target: CheckTarget,
  error: pg.DatabaseError,
): Promise<Finding | null> {
  const { file = "", message } = error;
  if (AMCHECK_FILE.test(file)) return { kind: kindOf(error), places: amcheckPlaces(kindOf(error), error) };
  if (STORAGE_FILE.test(file)) return storageFault(context, target, error);
  // The statement may have used a catalog's or a TOAST table's index too. Each language has its own quotes.
  const quoted = /["«»„“”「]\s?(.*?)\s?["«»“”」](?!.*["«»“”」])/s.exec(message);
  return BTREE_FILE.test(file) && quoted?.[1] === target.index.name
    ? damagedPage(onlyBlock(message.replace(quoted[0], "")))
    : null;
}

/** The fault that the error stands for. It throws any error that does not mean that this index is corrupt. */
export async function faultOf(
  context: CheckContext,
  target: CheckTarget,
  method: CheckMethod,
  error: unknown,
): Promise<Fault> {
  if (!isStatementError(error) || ![DATA_CORRUPTED, INDEX_CORRUPTED].includes(error.code ?? "")) throw error;
  const finding = await findingOf(context, target, error);
  if (!finding) throw new Uncheckable(DAMAGED_ELSEWHERE);
  return { ...finding, method, count: 1, estimatedCount: null };
}
