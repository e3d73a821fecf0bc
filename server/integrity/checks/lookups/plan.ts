import type { FaultKind } from "../../../catalog/model/integrity.ts";
import { isUnread } from "../../../clusters/model.ts";
import { isStatementError } from "../../../platform/connections/session.ts";
import { errorCode } from "../../../platform/model/problem.ts";
import { REFUSALS, readSampleTables } from "../../../sources/rows/describe.ts";
import type { Btree, Heap, SampleTable } from "../../../sources/rows/model.ts";
import { PASSING_ERRORS } from "../../../sources/rows/sample.ts";
import {
  type CheckContext,
  type CheckPiece,
  type CheckTarget,
  type Obstacle,
  type PlanCheck,
  Uncheckable,
} from "../method.ts";
import { faultOf } from "../server-errors.ts";
import { describeIndex, type SearchableIndex } from "./describe.ts";
import { LookupReader, NotSteered } from "./reader.ts";
import { drawRows, SAMPLE_PAGES, type Sample, sampleExamined, sampleFaults, sampleQuery } from "./sample.ts";
import { hasExpression } from "./walk.ts";
import { type WholePass, wholeFaults, wholeQuery } from "./whole.ts";

// Checks a B-tree in plain SQL, for a role that may read its table.

/** Up to here, reading everything takes under a second. */
const SMALL = { rows: 250_000, pages: 10_000 };
/** Up to here, everything is read if keys repeat so often that a sample cannot look for enough rows. */
const MEDIUM = { rows: 2_000_000, pages: 50_000 };
const ENOUGH_DRAWS = 460;
/** The metapage, and a root that is the only leaf. */
const SINGLE_LEAF_PAGES = 2;
/** For a table that has no statistics. */
const MOST_ROWS_PER_PAGE = 226;
/** The guard before each statement fails by dividing by zero. */
const GUARD_FAILED = "22012";

const REASONS = {
  changed: "The table or one of its indexes changed during the check. Check it again.",
  untrusted:
    "Lookups in this index would run another role's function with this role's rights. amcheck or the leafwatch extension can check it.",
  uncounted:
    "Lookups would make the index look used, since the server does not show a session its own index scans. Grant the role SET on the parameter track_counts.",
};
export const SPARED =
  "Lookups would raise the idx_scan of an index that no query has used lately. To make them anyway, run a full check or check this index alone. A role that may set track_counts makes them uncounted.";
const EXPRESSION_NOTE =
  "SQL cannot read the keys that an index stores for an expression, so lookups can miss a wrong one that keeps its place in the order.";
const SAMPLE_NOTE =
  "Lookups cannot draw entries at random, so they rule out no share of entries that point at other rows.";

/** To estimate a range in a predicate, the planner reads an end of an index that begins with its column. */
function scannedFor(index: Btree, heap: Heap): Btree[] {
  const isReadByPlanner = ({ predicate, fields: [first] }: Btree): boolean =>
    index.hasRangePredicate && !predicate && !!first && !!index.predicate?.includes(first.sql);
  return heap.indexes.filter((one) => one === index || isReadByPlanner(one));
}

/** A unique index is in use whatever its counters say. */
async function hasUnused({ ledger }: CheckContext, schema: string, indexes: Btree[]): Promise<boolean> {
  const optional = indexes.flatMap((index) => (index.isUnique ? [] : { ...index, schema }));
  if (!ledger || optional.length === 0) return optional.some(({ wasScannedLately }) => !wasScannedLately);
  const { ownScans, databaseOid } = ledger;
  const inUse = await ownScans.begin(databaseOid, optional);
  const nothing = { scanCount: 0, entriesRead: 0, isFinished: true };
  if (inUse.length > 0)
    await ownScans.finish(
      databaseOid,
      inUse.map(({ name }) => ({ schema, name, ...nothing })),
    );
  return inUse.length < optional.length;
}

/** A grant on the table does not reach its TOAST table. */
export const TOAST_DENIED =
  "This role may not read TOAST tables. Grant it pg_read_all_data to check their indexes.";

type Described = { table: SampleTable; index: SearchableIndex };

async function describe(
  context: CheckContext,
  { index: listed }: CheckTarget,
): Promise<Described | Obstacle> {
  const { session, capabilities } = context;
  const { owningTableOid } = listed;
  const table = (await readSampleTables(session, capabilities, [owningTableOid])).get(owningTableOid);
  const heap = [table, table?.toast].find((one) => one?.indexes.some(({ oid }) => oid === listed.oid));
  const btree = heap?.indexes.find(({ oid }) => oid === listed.oid);
  if (!table || !heap || !btree) return { reason: REASONS.changed };
  if (heap !== table && heap.refusal === REFUSALS.denied) return { reason: TOAST_DENIED };
  if (heap.refusal) return { reason: heap.refusal };
  if (!btree.isTrusted) return { reason: REASONS.untrusted };
  const isUncounted = capabilities.tracksCounts && isUnread(capabilities, "bufferCounts");
  if (isUncounted && !table.mayHideScans && !listed.isUnique) return { reason: REASONS.uncounted };
  const mustSpare = context.sparesUnused && capabilities.tracksCounts && !table.mayHideScans;
  if (mustSpare && (await hasUnused(context, listed.schema, scannedFor(btree, heap))))
    return { reason: SPARED };
  const index = await describeIndex(context, heap, btree);
  if (!index) return { reason: new NotSteered().message };
  return index.keys.every(({ isTrusted }) => isTrusted) ? { table, index } : { reason: REASONS.untrusted };
}

const NOTHING_FOUND: CheckPiece = {
  ...{ entryCount: 0, rowCount: 0, entryDraws: null, rowDraws: null },
  ...{ faults: [], next: null },
};

export const planLookups: PlanCheck = async (context, target, wanted) => {
  const { index: listed, indexPages } = target;
  if (listed.accessMethod !== "btree") return null;
  const described = await describe(context, target);
  if ("reason" in described) return described;
  const { table, index } = described;
  const { heap } = index;
  const reader = new LookupReader(context, table, index);
  const unique = { isUnique: listed.isUnique, nullsAreEqual: listed.structure.nullsAreEqual };
  const toastPages = heap === table && index.computedFrom.length > 0 ? (table.toast?.pages ?? 0) : 0;
  const wholePages = indexPages + heap.pages + toastPages;
  const samplePages = Math.min(wholePages, SAMPLE_PAGES);
  const isWithin = ({ rows, pages }: typeof SMALL): boolean =>
    wholePages <= pages && heap.pages * (heap.rowsPerPage ?? MOST_ROWS_PER_PAGE) <= rows;
  const isFull = wanted.isFull || isWithin(SMALL);
  const isEmpty = heap.pages === 0 && indexPages < SINGLE_LEAF_PAGES;
  // The second look takes the same rows.
  const draw = drawRows(heap.pages);
  let searched = index;

  async function sample(): Promise<CheckPiece> {
    const found = await reader.read<Sample>(sampleQuery(searched, unique, draw), samplePages, listed.schema);
    return { ...sampleExamined(found), faults: sampleFaults(found, draw), next: null };
  }

  async function whole(isFirstLook: boolean): Promise<CheckPiece> {
    const found = await reader.read<WholePass>(
      wholeQuery(index, unique, isFirstLook),
      wholePages,
      listed.schema,
    );
    const entryCount = found.compared?.entryCount ?? found.ownKeys?.count ?? 0;
    const entryDraws = hasExpression(index) ? 0 : null;
    return { ...NOTHING_FOUND, entryDraws, entryCount, rowCount: found.rowCount, faults: wholeFaults(found) };
  }

  /** A walk along the leaves meets no upper page, and cannot read an expression's own keys. Searches do both. */
  async function wholeAndSearches(isFirstLook: boolean): Promise<CheckPiece> {
    if (isEmpty) return NOTHING_FOUND;
    const piece = await whole(isFirstLook);
    if (piece.faults.length > 0 || (indexPages <= SINGLE_LEAF_PAGES && !hasExpression(index))) return piece;
    const { faults } = await sample().catch((error: unknown) => {
      if (error instanceof NotSteered) return piece;
      throw error;
    });
    return { ...piece, faults };
  }

  async function sampleOrMore(isFirstLook: boolean): Promise<CheckPiece> {
    const piece = await sample();
    const isEnough = piece.faults.length > 0 || (piece.rowDraws ?? 0) >= ENOUGH_DRAWS;
    return isEnough || !isWithin(MEDIUM) || wholePages > context.runBudget.pagesLeft
      ? piece
      : whole(isFirstLook);
  }

  /** Twins cost the same in a search for rare nulls, so the planner may take this one only without that search. */
  async function confirmSample(): Promise<void> {
    await reader.confirm(sampleQuery(index, unique, draw)).catch((error: unknown) => {
      if (!(error instanceof NotSteered)) throw error;
      searched = { ...index, keys: index.keys.map((key) => ({ ...key, isNullable: false })) };
      return reader.confirm(sampleQuery(searched, unique, draw));
    });
  }

  async function look(isFirstLook: boolean): Promise<CheckPiece> {
    try {
      return await (isFull ? wholeAndSearches : sampleOrMore)(isFirstLook);
    } catch (error) {
      if (errorCode(error) === GUARD_FAILED) throw new Uncheckable(REASONS.changed);
      const faults = [await faultOf(context, target, "lookups", error)];
      return { entryCount: null, rowCount: null, entryDraws: 0, rowDraws: 0, faults, next: null };
    }
  }

  try {
    // Each EXPLAIN takes an entry in pg_stat_statements, and nothing is sent for an empty index.
    if (!isFull) await confirmSample();
    else if (!isEmpty) await reader.confirm(wholeQuery(index, unique, true));
  } catch (error) {
    if (error instanceof NotSteered) return { reason: error.message };
    if (errorCode(error) === GUARD_FAILED) return { reason: REASONS.changed };
    if (!isStatementError(error) || PASSING_ERRORS.includes(error.code ?? "")) throw error;
    return { reason: `Lookups in this index could not be planned: SQLSTATE ${error.code}.` };
  }
  // What a full check sees, it vouches for.
  const missesWrongKeys = isFull && hasExpression(index);
  const sees: FaultKind[] = ["missing-entry", "out-of-order"];
  if (!missesWrongKeys) sees.unshift("wrong-row");
  if (listed.isUnique) sees.push("duplicate-key");
  return {
    ...{
      isFull,
      isResumable: false,
      sees,
      note: missesWrongKeys ? EXPRESSION_NOTE : isFull ? undefined : SAMPLE_NOTE,
    },
    pages: samplePages + (isFull ? wholePages : 0),
    read: () => look(true),
    confirm: async () => (await look(false)).faults,
  };
};
