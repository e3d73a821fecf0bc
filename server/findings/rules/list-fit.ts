import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { buildOption, type Recall } from "../../catalog/model/recall.ts";
import { formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { vectorBytes } from "../../sources/kinds/vectors.ts";
import { liveRowsOf } from "./dead-share.ts";
import type { Subject } from "./subject.ts";

// Whether an IVFFlat index's lists suit its rows. Their number and their centres are fixed when it is built.

/** A smaller table is searched quickly and well with almost any lists. */
const FEWEST_ROWS = 5000;
const FEWEST_ROWS_FOR_MORE_LISTS = 20_000;
/** Advice ranges from rows / 1,000 to a few times the root of the rows. This much further out is a misfit. */
const MISFIT_FACTOR = 5;
/** A build wants 50 rows for each list to place the centres. */
const FEWEST_TRAINING_ROWS_PER_LIST = 10;
/** An entry's header and pointer. */
const ENTRY_OVERHEAD_BYTES = 12;
const SMALLEST_VECTOR_BYTES = 8;
/** From here, the size of a query's list bears out that the rows came after the centres. */
const LOPSIDED_FROM_RATIO = 1.5;

export interface Misfit {
  causeKind: "built-on-few-rows" | "too-many-lists" | "too-few-lists" | "uneven-lists";
  summary: string;
  cause: string;
}

/** pgvector's own advice, to two digits. */
function advisedLists(rows: number): number {
  return Number(Math.max(1, Math.round(Math.min(rows / 1000, Math.sqrt(rows)))).toPrecision(2));
}

/** The catalog counts rows whose vector is null too, so the size of the file is a further bound. */
export function indexedRows({ activity, structure, figures }: Subject): number | null {
  if (!activity) return null;
  const counted = structure.predicate === null ? liveRowsOf(activity) : (activity.indexRows ?? null);
  const keyBytes = (activity.trainedKey && vectorBytes(activity.trainedKey)) ?? SMALLEST_VECTOR_BYTES;
  const most =
    figures.entryCount ?? (figures.sizeBytes ?? Number.POSITIVE_INFINITY) / (ENTRY_OVERHEAD_BYTES + keyBytes);
  return counted === null ? null : Math.round(Math.min(counted, most));
}

/** Without history, the catalog still has the build's count until the next VACUUM or ANALYZE. */
export function rowsAtBuild({ firstRowCount, activity }: Subject): number | null {
  return firstRowCount ?? activity?.indexRows ?? null;
}

function countMisfit(lists: number, rows: number): Misfit | null {
  const facts = `${formatCounted(lists, "list")} for about ${formatCount(rows)} rows`;
  if (rows >= FEWEST_ROWS && lists > MISFIT_FACTOR * Math.sqrt(rows))
    return {
      causeKind: "too-many-lists",
      summary: `The index has ${facts}, which is too many.`,
      cause:
        "Each list holds so few rows that the nearest ones are spread over many lists, and a search probes only some.",
    };
  if (rows < FEWEST_ROWS_FOR_MORE_LISTS || MISFIT_FACTOR * lists > advisedLists(rows)) return null;
  return {
    causeKind: "too-few-lists",
    summary: `The index has ${facts}, which is too few.`,
    cause:
      "A search reads every row of each list that it probes, so it is slow at any setting that gives a good recall.",
  };
}

/** An UPDATE also makes a row newer than the index, so this counts only if the lists are uneven as well. */
function rowsOlderThanIndex(recall: Recall | undefined): number | null {
  return recall && (recall.listSizeRatio ?? 0) >= LOPSIDED_FROM_RATIO ? recall.olderRowCount : null;
}

/** `recall` is the measurement that counted the rows, if one did. */
export function findMisfit(subject: Subject, rows: number | null, recall?: Recall): Misfit | null {
  if (!accessMethodOf(subject).isTrained || rows === null || rows < FEWEST_ROWS) return null;
  const lists = buildOption(subject.structure.options, "lists");
  const isFew = (count: number | null): count is number =>
    count !== null && count <= FEWEST_TRAINING_ROWS_PER_LIST * lists && rows >= MISFIT_FACTOR * count;
  const [built, older] = [rowsAtBuild(subject), rowsOlderThanIndex(recall)];
  const fixed = "IVFFlat places the centres of its lists when it is built, and never moves them.";
  if (isFew(built))
    return {
      causeKind: "built-on-few-rows",
      summary: `The index was built on about ${formatCounted(built, "row")} for ${formatCounted(lists, "list")}, and now has about ${formatCount(rows)}.`,
      cause: `${fixed} There were too few rows to place them well.`,
    };
  if (!isFew(older)) return countMisfit(lists, rows);
  return {
    causeKind: "built-on-few-rows",
    summary: `The index's ${formatCounted(lists, "list")} are uneven, and ${formatCount(rows - older)} of its ${formatCount(rows)} rows were written after it was built.`,
    cause: `${fixed} The lists are uneven and most rows came later, so there were probably too few to place them well.`,
  };
}

/** The index's own number, unless that no longer fits. */
export function listsFor({ structure }: Subject, rows: number): number {
  const lists = buildOption(structure.options, "lists");
  return countMisfit(lists, rows) ? advisedLists(rows) : lists;
}
