import { type Fault, type FaultKind, type FaultPlace, MOST_PLACES } from "../../catalog/model/integrity.ts";
import { isStatementError, readOne } from "../../platform/connections/session.ts";
import { identifier, numbers, sql } from "../../platform/connections/sql.ts";
import { camelCased } from "../../platform/model/field-names.ts";
import { PIECE_TIMEOUT_MS } from "../../sources/extension.ts";
import { type CheckContext, type CheckTarget, Uncheckable } from "./method.ts";

// One call of `leafwatch_verify`, and the faults in its row or in its error.

export type Side = FaultPlace["file"];

/** With none of these, it reads everything. */
export interface VerifyRequest {
  draws?: number;
  seed?: number;
  side?: Side;
  firstBlock?: number;
  blockCount?: number;
  blocks?: number[];
  changedSinceLsn?: number;
}

type Symptom =
  "out_of_order" | "broken_link" | "unreachable" | "wrong_row" | "dangling" | "missing" | "duplicate";

export interface VerifyRow {
  counts: Record<Symptom, number>;
  faults: ({ kind: Symptom } & Partial<Record<`${Side}_${"block" | "item"}`, number>>)[];
  checkedEntries: number;
  orderedEntries: number;
  allEntries: boolean;
  entryDraws: number;
  estimatedEntries: number | null;
  checkedRows: number;
  skippedRows: number;
  allRows: boolean;
  rowDraws: number;
  estimatedRows: number | null;
  indexPages: number;
  tablePages: number;
  lsn: number;
  pagesHit: number;
  pagesRead: number;
  elapsedMs: number;
}

/** `side` is the file whose pages show it. `among` is what it was looked for in, if a sample tells its extent. */
const SYMPTOMS: Record<
  Symptom,
  { kind: FaultKind; side: Side; among?: "orderedEntries" | "checkedEntries" | "checkedRows" }
> = {
  out_of_order: { kind: "out-of-order", side: "index", among: "orderedEntries" },
  broken_link: { kind: "damaged-page", side: "index" },
  wrong_row: { kind: "wrong-row", side: "index", among: "checkedEntries" },
  dangling: { kind: "wrong-row", side: "index", among: "checkedEntries" },
  unreachable: { kind: "missing-entry", side: "index", among: "checkedEntries" },
  missing: { kind: "missing-entry", side: "table", among: "checkedRows" },
  duplicate: { kind: "duplicate-key", side: "table", among: "checkedRows" },
};

function extentOf(row: VerifyRow, symptom: Symptom): number | null {
  const { side, among } = SYMPTOMS[symptom];
  const count = row.counts[symptom];
  const [isWhole, total] =
    side === "index" ? [row.allEntries, row.estimatedEntries] : [row.allRows, row.estimatedRows];
  if (isWhole) return count;
  return among && total !== null ? Math.max(count, Math.round((count * total) / row[among])) : null;
}

/** An unreachable entry is also its row's missing one, so it counts only where no search for the row tells that. */
function faultsIn(row: VerifyRow, request: VerifyRequest): Fault[] {
  const hasRowsToTell = row.counts.missing > 0 || request.firstBlock !== undefined;
  const faults = new Map<FaultKind, Fault>();
  for (const symptom of Object.keys(SYMPTOMS) as Symptom[]) {
    if (row.counts[symptom] === 0 || (symptom === "unreachable" && hasRowsToTell)) continue;
    const { kind, side } = SYMPTOMS[symptom];
    const [earlier, extent] = [faults.get(kind), extentOf(row, symptom)];
    const places = row.faults.flatMap((fault) => {
      const [block, item = null] = [fault[`${side}_block`], fault[`${side}_item`]];
      return fault.kind === symptom && block !== undefined ? { file: side, block, item } : [];
    });
    faults.set(kind, {
      ...{ kind, method: "extension", count: (earlier?.count ?? 0) + row.counts[symptom] },
      estimatedCount: extent === null ? null : (earlier?.estimatedCount ?? 0) + extent,
      places: [...(earlier?.places ?? []), ...places].slice(0, MOST_PLACES),
    });
  }
  return [...faults.values()];
}

/** The extension's messages have no translations. */
const DAMAGED_PAGE = /^(index|table) "(.*)" has a damaged page at block (\d+)$/s;
const WITHHELD = /^the check of index ".*" failed with SQLSTATE/s;
/** An unknown function, table or type. */
const UNRESOLVED_NAME = ["42883", "42P01", "42704"];
const LOCK_NOT_AVAILABLE = "55P03";

/** A damaged page ends the call. Throws any error but that for a page of this index. */
function damageIn(error: unknown, { index }: CheckTarget): Fault {
  if (!isStatementError(error)) throw error;
  const { message, code = "" } = error;
  if (WITHHELD.test(message) && code !== LOCK_NOT_AVAILABLE)
    throw new Uncheckable(
      UNRESOLVED_NAME.includes(code)
        ? "A function of this index names an object without its schema, and so fails under a safe search path. Give the function a search_path with ALTER FUNCTION."
        : `The check failed with SQLSTATE ${code}, most likely in a function or a data type of the index. To see the message, which may quote a key, select the index's expressions from its table as the table's owner.`,
    );
  const [, file, name, block] = DAMAGED_PAGE.exec(message) ?? [];
  if (block === undefined) throw error;
  // The only other index that is read is that of the table's TOAST table.
  if (file === "table" || (name !== index.name && name?.startsWith("pg_toast_")))
    throw new Uncheckable(
      `Block ${block} of ${file} "${name}" is damaged, so this index cannot be compared with its table. Rebuilding this index would not mend that.`,
    );
  const places: FaultPlace[] = [{ file: "index", block: Number(block), item: null }];
  return { kind: "damaged-page", method: "extension", count: 1, estimatedCount: null, places };
}

/** `row` is null if a damaged page ended the call. */
export async function verify(
  { session, capabilities, runBudget }: CheckContext,
  target: CheckTarget,
  request: VerifyRequest,
  plannedPages: number,
): Promise<{ row: VerifyRow | null; faults: Fault[] }> {
  const { draws, seed, side, firstBlock, blockCount, blocks, changedSinceLsn } = request;
  const name = identifier(capabilities.extensions.leafwatch.schema ?? "", "leafwatch_verify");
  const statement = sql`SELECT to_json(checked) AS found, (start_lsn - '0/0')::float8 AS lsn
    FROM ${name}(${target.index.oid}::oid::regclass, sample_draws => ${draws ?? null}, seed => ${seed ?? null},
      side => ${side ?? null}, first_block => ${firstBlock ?? null}, block_count => ${blockCount ?? null},
      blocks => ${blocks ? numbers(blocks) : null}::int8[],
      changed_since => '0/0'::pg_lsn + ${changedSinceLsn ?? null}::numeric) AS checked`;
  const read = async (): Promise<VerifyRow> => {
    const { found, lsn } = await readOne<{ found: object; lsn: number }>(
      session,
      statement,
      PIECE_TIMEOUT_MS,
    );
    return { ...camelCased(found), counts: found, lsn } as unknown as VerifyRow;
  };
  try {
    const row = await runBudget.read(plannedPages, read, ({ pagesHit, pagesRead, elapsedMs }) => ({
      ...{ pagesVisited: pagesHit + pagesRead, pagesRead, scanMs: elapsedMs },
    }));
    return { row, faults: faultsIn(row, request) };
  } catch (error) {
    return { row: null, faults: [damageIn(error, target)] };
  }
}
