import { randomInt } from "node:crypto";
import { FAULT_KINDS, type Fault } from "../../catalog/model/integrity.ts";
import { followingPiecePages, PIECE_SECONDS, statementPages } from "../../snapshots/scan-plan.ts";
import { type Capabilities, lacksNewFiles } from "../../sources/capabilities.ts";
import { type VerifyRequest, type VerifyRow, verify } from "./extension-call.ts";
import {
  type CheckContext,
  type CheckPiece,
  type CheckPosition,
  type CheckTarget,
  type PlanCheck,
  Uncheckable,
} from "./method.ts";

// Our extension's check of a B-tree, cut into statements of a few seconds.

/** A fault in 1 of 1,000 entries passes this many draws less than 1 time in 20. */
export const SAMPLE_DRAWS = 3000;
const FEWEST_PIECE_DRAWS = 100;
/** A leaf, its sibling and a row for the index's side, and a table page and a leaf for the other, with some to spare. */
const PAGES_PER_DRAW = 6;
/** In a full check each page is read once for itself, and again for its neighbour or its rows. */
const VISITS_PER_PAGE = 3;
/** Until a piece has shown better: every entry of a leaf may lead to another page of the table. */
const PAGES_PER_BLOCK = 400;

const UNSEARCHABLE =
  "The index was built before PostgreSQL 12, and has too many equal keys to search it for each row. Rebuild it, which also makes it smaller.";

function obstacleOf({ extensions: { leafwatch }, verifiesIndexes }: Capabilities): string | null {
  if (verifiesIndexes) return null;
  if (leafwatch.version === null) return "The leafwatch extension is not created in this database.";
  if (leafwatch.version === "1.0")
    return "Version 1.0 of the leafwatch extension cannot check indexes. Run ALTER EXTENSION leafwatch UPDATE.";
  if (leafwatch.fault || lacksNewFiles(leafwatch))
    return "The files of the leafwatch extension are missing or out of date on this server. Install them again.";
  return "This role may not call leafwatch_verify. Grant it pg_stat_scan_tables, and USAGE on the extension's schema.";
}

/** One way to cut a check into calls. */
interface Course {
  pages: number;
  call(position: CheckPosition | null): { request: VerifyRequest; pages: number };
  after(position: CheckPosition | null, request: VerifyRequest, row: VerifyRow): CheckPiece["next"];
}

function visitedPages({ pagesHit, pagesRead }: VerifyRow): number {
  return pagesHit + pagesRead;
}

function wholeCourse(pages: number): Course {
  return { pages, call: () => ({ request: {}, pages }), after: () => null };
}

/** Each call samples the whole index, so their draws add up. A side that one call has read whole is left out of the rest. */
function sampledCourse({ runBudget }: CheckContext, fullPages: number): Course {
  const totalDraws = Math.min(SAMPLE_DRAWS, Math.floor(runBudget.pagesPerRun / PAGES_PER_DRAW));
  const start = {
    ...{ doneDraws: 0, pagesPerDraw: Math.min(PAGES_PER_DRAW, fullPages / totalDraws) },
    ...{ hasAllEntries: 0, hasAllRows: 0 },
  };
  return {
    pages: Math.min(totalDraws * PAGES_PER_DRAW, fullPages),
    call(position) {
      const { doneDraws, pagesPerDraw, hasAllEntries, hasAllRows } = { ...start, ...position };
      const affordable = Math.min(statementPages(runBudget), runBudget.pagesLeft) / pagesPerDraw;
      const draws = Math.ceil(Math.min(totalDraws - doneDraws, Math.max(affordable, FEWEST_PIECE_DRAWS)));
      const side = hasAllEntries ? "table" : hasAllRows ? "index" : undefined;
      return { request: { draws, side, seed: randomInt(2 ** 47) }, pages: draws * pagesPerDraw };
    },
    after(position, { draws = 0, side }, row) {
      const doneDraws = (position?.doneDraws ?? 0) + draws;
      const hasAllEntries = Number(row.allEntries || side === "table");
      const hasAllRows = Number(row.allRows || side === "index");
      if (doneDraws >= totalDraws || (hasAllEntries && hasAllRows) || runBudget.pagesLeft === 0) return null;
      return {
        position: { doneDraws, pagesPerDraw: visitedPages(row) / draws, hasAllEntries, hasAllRows },
        fraction: doneDraws / totalDraws,
      };
    },
  };
}

/**
 * The index goes first, to wherever its end is by then, since splits move old entries to new pages. The table is read
 * as far as it reached when its turn came, since old rows stay where they are.
 */
function fullCourse({ runBudget }: CheckContext, pages: number): Course {
  const firstBlocks = statementPages(runBudget) / PAGES_PER_BLOCK;
  const start = { block: 0, blocks: firstBlocks, pagesPerBlock: PAGES_PER_BLOCK };
  return {
    pages,
    call(position) {
      const { block, blocks, pagesPerBlock, lsn, tableEnd } = { ...start, ...position } as typeof start &
        Partial<CheckPosition>;
      const mostPages = Math.min(runBudget.pagesPerSecond * PIECE_SECONDS, runBudget.pagesLeft);
      const blockCount = Math.ceil(Math.max(1, Math.min(blocks, mostPages / pagesPerBlock)));
      const side = tableEnd === undefined ? "index" : "table";
      return {
        request: { side, firstBlock: block, blockCount, changedSinceLsn: lsn },
        pages: blockCount * pagesPerBlock,
      };
    },
    after(position, { side, firstBlock = 0, blockCount = 1 }, row) {
      const { lsn = row.lsn, tableEnd = row.tablePages } = position ?? {};
      const block = firstBlock + blockCount;
      const onward = {
        ...{ block, blocks: followingPiecePages(blockCount, row.elapsedMs) },
        pagesPerBlock: visitedPages(row) / blockCount,
      };
      if (side === "table")
        return block < tableEnd
          ? { position: { ...onward, tableEnd }, fraction: (1 + block / tableEnd) / 2 }
          : null;
      return block < row.indexPages
        ? { position: { ...onward, lsn }, fraction: block / row.indexPages / 2 }
        : { position: { ...start, tableEnd }, fraction: 0.5 };
    },
  };
}

/** Reads the suspect blocks in full. A page that is damaged only as the end of a link needs the first call again. */
async function lookAgain(
  context: CheckContext,
  target: CheckTarget,
  suspected: Fault[],
  first: ReturnType<Course["call"]>,
): Promise<Fault[]> {
  const places = suspected.flatMap((fault) => fault.places);
  const seen: Fault[] = [];
  const isSeen = ({ kind }: Fault): boolean => seen.some((fault) => fault.kind === kind);
  for (const side of ["index", "table"] as const) {
    const blocks = [...new Set(places.flatMap(({ file, block }) => (file === side ? block : [])))];
    if (blocks.length > 0)
      seen.push(...(await verify(context, target, { side, blocks }, blocks.length * PAGES_PER_BLOCK)).faults);
  }
  if (!suspected.some(isSeen))
    seen.push(...(await verify(context, target, first.request, first.pages)).faults);
  return suspected.filter(isSeen);
}

export const planExtension: PlanCheck = async (context, target, { isFull }) => {
  const { index, indexPages, tablePages } = target;
  if (index.accessMethod !== "btree") return null;
  const reason = obstacleOf(context.capabilities);
  if (reason !== null) return { reason };

  const fullPages = VISITS_PER_PAGE * (indexPages + tablePages);
  const isOneCall = fullPages <= Math.min(statementPages(context.runBudget), context.runBudget.pagesLeft);
  const inFull = isOneCall ? wholeCourse(fullPages) : fullCourse(context, fullPages);
  const course = isFull ? inFull : sampledCourse(context, fullPages);
  let last = course.call(null);
  return {
    ...{ pages: course.pages, isFull, isResumable: !(isFull && isOneCall) },
    sees: FAULT_KINDS.filter((kind) => kind !== "duplicate-key" || index.isUnique),
    async read(position) {
      last = course.call(position);
      const { row, faults } = await verify(context, target, last.request, last.pages);
      if (!row) return { entryCount: null, rowCount: null, entryDraws: 0, rowDraws: 0, faults, next: null };
      if (isFull && row.skippedRows > 0 && faults.length === 0) throw new Uncheckable(UNSEARCHABLE);
      const { side } = last.request;
      const rowDraws = isFull || row.allRows || side === "index" ? null : row.rowDraws;
      return {
        ...{ entryCount: row.checkedEntries, rowCount: row.checkedRows - row.skippedRows, faults },
        entryDraws: isFull || row.allEntries || side === "table" ? null : row.entryDraws,
        rowDraws: row.skippedRows > 0 ? 0 : rowDraws,
        // One sample's estimate is of the whole index, so another's must not be added to it.
        next: !isFull && faults.length > 0 ? null : course.after(position, last.request, row),
      };
    },
    confirm: (faults) => lookAgain(context, target, faults, last),
  };
};
