import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import { isStatementError, type Session } from "../../platform/connections/session.ts";
import { readSampleTables } from "./describe.ts";
import { indexFigures, sizeOnly, tableSpace, toastBound } from "./figures.ts";
import type { Btree, Heap, RowSample, SampleTable, ServerFacts } from "./model.ts";
import { RowReader } from "./reader.ts";
import { INDEX_PAGES, type IndexStudy, mostPages, type Study, type Subject, studyHeap } from "./study.ts";
import { type IndexReading, isCompressible, mayNeedToast } from "./widths.ts";

/** Pages visited for each page of TOASTed values that an index needs: each is looked up, and fetched more than once. */
const VISITS_PER_TOAST_PAGE = 8;
/** A sample of fewer pages would tell nothing. */
export const FEWEST_PAGES = 20;
/** A lock, a time-out, a conflict with recovery and a deadlock. They may pass, and their messages quote no value. */
export const PASSING_ERRORS = ["55P03", "57014", "40001", "40P01"];
const UNTRUSTED_INDEX =
  "The row sample left it out, since it uses another role's function, which would run with this role's rights.";

export interface SampleOptions {
  /** The most pages to visit. A smaller sample has wider margins. */
  maxPages?: number;
  /**
   * Whether others have scanned this index lately, so that counting keys through it misleads nobody. By default the
   * server's own record decides. An index that was never scanned is left alone whatever this says.
   */
  isInUse?: (indexOid: number) => boolean;
  /** Whether to make its index scans known to any dashboard by their number, which costs pages. It does by default. */
  roundsScans?: boolean;
}

function toastVisits({ toast }: SampleTable): number {
  return (toast?.pages ?? 0) * VISITS_PER_TOAST_PAGE;
}

/** The most that `sampleRows` plans to visit. Most samples take far less: 1,000 pages, or all of a smaller table. */
export function rowSamplePages(table: SampleTable, maxPages = Number.POSITIVE_INFINITY): number {
  if (table.refusal) return 0;
  const { toast, indexes } = table;
  const mayFetch = indexes.some(
    ({ fields, computedFrom }) => computedFrom.length > 0 || fields.some(isCompressible),
  );
  const fetchedPages = mayFetch ? Math.min(INDEX_PAGES, toastVisits(table)) : 0;
  return Math.min(maxPages, mostPages(table) + (toast ? mostPages(toast) : 0) + fetchedPages);
}

function unmeasured(indexes: Btree[], caveat: string | null): [number, Figures][] {
  return indexes.map(({ oid, sizeBytes }) => [oid, { ...NO_FIGURES, sizeBytes, caveat }]);
}

function refused(table: SampleTable, refusal: string, { cost, ownUsage, blockBytes }: RowReader): RowSample {
  const indexes = new Map(unmeasured([...table.indexes, ...(table.toast?.indexes ?? [])], refusal));
  return { space: { ...sizeOnly(table, blockBytes), caveat: refusal }, indexes, refusal, cost, ownUsage };
}

function reading(index: Btree): IndexReading {
  return { index, isOutOfReach: null, compressions: new Map() };
}

function subject(heap: Heap, sizeBytes: number): Subject {
  const readings = heap.indexes.filter(({ isTrusted }) => isTrusted).map(reading);
  return { heap, readings, sizeBytes, hasToast: false, needsAllRows: () => false, sparedPages: 0 };
}

/**
 * An entry that depends on a TOASTed value costs a fetch through the TOAST table's index. Where that could cost too
 * much, such rows are passed over, and the indexes that had any get a smaller sample of their own.
 */
async function studyTable(reader: RowReader, table: SampleTable, toast: Study | null): Promise<Study> {
  const { blockBytes } = reader;
  const { sizeBytes } = sizeOnly(table, blockBytes);
  const mayFetch = !table.toast?.pages || table.toast.indexes.every(({ wasScanned }) => wasScanned);
  const affordedShare = (): number => Math.min(INDEX_PAGES, reader.pagesLeft / 2) / toastVisits(table);
  const fetchesAll = toastVisits(table) === 0 || (mayFetch && affordedShare() >= 1);
  const whole = subject(table, sizeBytes);
  const study = await studyHeap(reader, {
    ...whole,
    readings: whole.readings.map(({ index }) => ({
      ...reading(index),
      isOutOfReach: fetchesAll ? null : mayNeedToast(table, index, blockBytes),
    })),
    hasToast: table.toast !== null,
    needsAllRows: (rewritten) =>
      toastBound(table, rewritten, toast, blockBytes).unexplainedBytes > 0.01 * sizeBytes,
  });
  const passedOver = study.indexes.filter(({ rebuilt }) => rebuilt.isOutOfReach);
  const drawPages = Math.floor((table.pages * affordedShare()) / passedOver.length);
  if (passedOver.length === 0 || !mayFetch || drawPages < FEWEST_PAGES) return study;
  const readings = passedOver.map((one) => reading(one.reading.index));
  const { indexes } = await studyHeap(reader, {
    ...subject(table, Number.POSITIVE_INFINITY),
    readings,
    drawPages,
  });
  return { ...study, indexes: [...study.indexes.filter((one) => !passedOver.includes(one)), ...indexes] };
}

async function sample(reader: RowReader, table: SampleTable): Promise<RowSample> {
  if (table.refusal) return refused(table, table.refusal, reader);
  const { blockBytes, cost, ownUsage } = reader;
  const { toast } = table;
  const toastStudy =
    toast && (!toast.refusal || toast.pages === 0)
      ? await studyHeap(reader, {
          ...subject(toast, sizeOnly(table, blockBytes).sizeBytes),
          sparedPages: Math.min(mostPages(table), reader.pagesLeft / 2),
        })
      : null;
  const study = await studyTable(reader, table, toastStudy);
  const figuresOf = (one: IndexStudy): [number, Figures] => [
    one.reading.index.oid,
    indexFigures(one, blockBytes),
  ];
  const indexes = new Map([
    ...unmeasured(
      table.indexes.filter(({ isTrusted }) => !isTrusted),
      UNTRUSTED_INDEX,
    ),
    ...study.indexes.map(figuresOf),
    ...(toastStudy?.indexes.map(figuresOf) ?? unmeasured(toast?.indexes ?? [], toast?.refusal ?? null)),
  ]);
  const space = { ...tableSpace(table, study, toastStudy, blockBytes), scanMs: cost.scanMs };
  return { space, indexes, refusal: null, cost, ownUsage };
}

/**
 * Measures a table from `readSampleTables`, its TOAST table, and the B-trees of both. An empty or a refused table
 * costs no statement. It throws if a lock or a time-out gets in the way, and never an error that could quote a value.
 */
export async function sampleRows(
  session: Session,
  server: ServerFacts,
  described: SampleTable,
  { maxPages = Number.POSITIVE_INFINITY, isInUse, roundsScans = true }: SampleOptions = {},
): Promise<RowSample> {
  const reader = new RowReader(session, server, described, {
    maxPages,
    roundsScans,
    isInUse: (index) => isInUse?.(index.oid) ?? index.wasScannedLately,
  });
  const attempt = async (table: SampleTable, mayRetry: boolean): Promise<RowSample> => {
    try {
      return await sample(reader, table);
    } catch (error) {
      if (!isStatementError(error) || PASSING_ERRORS.includes(error.code ?? "")) throw error;
      const now = mayRetry ? (await readSampleTables(session, server, [table.oid])).get(table.oid) : null;
      if (
        now &&
        (now.fingerprint !== table.fingerprint || now.refusal || now.quotedName !== table.quotedName)
      )
        return attempt(now, false);
      // The message could quote a value.
      return refused(table, `The table's rows could not be sampled: SQLSTATE ${error.code}.`, reader);
    }
  };
  return attempt(described, true);
}
