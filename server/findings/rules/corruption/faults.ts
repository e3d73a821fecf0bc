import { FAULT_KINDS, type Fault, type FaultKind } from "../../../catalog/model/integrity.ts";
import { formatCount, formatCounted, formatNames } from "../../../platform/format/quantities.ts";
import type { Diagnosis } from "../../model.ts";
import { evidence, present, type Subject } from "../subject.ts";

// What each kind of fault is, and what queries may have got wrong because of it.

interface FaultWords {
  label: string;
  /** What is counted, with its verb: for one, and for several. */
  counted: [one: string, many: string];
  harm: string;
  /** If the index serves a foreign key's check of the referencing table. */
  toReferencing: string | null;
  /** If foreign keys refer to its key. */
  toReferenced: string | null;
}

const UNSEEN_ROWS = {
  toReferencing:
    "A foreign key's check or cascade may have missed rows of this table, and left them orphaned.",
  toReferenced: "Foreign keys that refer to this table may have rejected valid rows.",
};

const WORDS: Record<FaultKind, FaultWords> = {
  "wrong-row": {
    label: "Entries that point at the wrong row",
    counted: ["entry points at the wrong row", "entries point at the wrong rows"],
    harm: "Queries through the index may have returned rows that do not match their conditions, and UPDATE and DELETE may have changed or deleted those other rows.",
    toReferencing: "A foreign key's cascade may have deleted or changed unrelated rows of this table.",
    toReferenced: "Foreign keys that refer to this table may have accepted keys that do not exist.",
  },
  "missing-entry": {
    label: "Rows that a search misses",
    counted: ["row cannot be found through it", "rows cannot be found through it"],
    harm: "Queries through the index may have left out rows that exist, and UPDATE and DELETE may have skipped them.",
    ...UNSEEN_ROWS,
  },
  "out-of-order": {
    label: "Entries out of order",
    counted: ["entry is out of order", "entries are out of order"],
    harm: "Searches may have missed rows, ORDER BY and merge joins may have given wrong results, and a query, UPDATE or DELETE on a range may have taken in rows outside it.",
    ...UNSEEN_ROWS,
  },
  "duplicate-key": {
    label: "Duplicate keys",
    counted: ["key is duplicated", "keys are duplicated"],
    harm: "The planner trusts the key to be unique, so joins may have returned too few or too many rows, and UPDATE or DELETE by key may have changed only one copy, or more rows than intended.",
    toReferencing: null,
    toReferenced: "Rows that refer to a duplicated key match more than one row.",
  },
  "damaged-page": {
    label: "Damaged pages",
    counted: ["page is damaged", "pages are damaged"],
    harm: "Queries and writes that reach a damaged page may have failed, or missed its rows without an error.",
    ...UNSEEN_ROWS,
  },
};

function breaksSearches({ kind }: Fault): boolean {
  return kind === "missing-entry" || kind === "out-of-order";
}

/** One fault of each kind, in the order of `FAULT_KINDS`. Two methods may have counted the same entries. */
export function mergeFaults(faults: Fault[]): Fault[] {
  return FAULT_KINDS.flatMap((kind) => {
    const own = faults.filter((fault) => fault.kind === kind);
    const [widest] = own.toSorted((a, b) => (b.estimatedCount ?? b.count) - (a.estimatedCount ?? a.count));
    if (!widest) return [];
    // Duplicates are found through the index, so one that misses rows misses duplicates too.
    const isFloor = kind === "duplicate-key" && faults.some(breaksSearches);
    const estimatedCount = isFloor ? null : widest.estimatedCount;
    return { ...widest, estimatedCount, places: own.flatMap(({ places }) => places) };
  });
}

/** An estimate from a sample has no more than two digits that mean anything. */
function extentOf({ count, estimatedCount }: Fault): [hedge: string, count: number] {
  if (estimatedCount === null) return ["at least ", Math.max(1, count)];
  const rounded = Number(Math.round(estimatedCount).toPrecision(2));
  return Math.round(estimatedCount) > count ? ["about ", Math.max(count, rounded)] : ["", count];
}

/** "about 1,000 entries point at the wrong rows and 10 keys are duplicated". */
export function describeFaults(faults: Fault[]): string {
  const parts = faults.map((fault) => {
    const [hedge, count] = extentOf(fault);
    return `${hedge}${formatCounted(count, ...WORDS[fault.kind].counted)}`;
  });
  return formatNames(parts, parts.length);
}

export function describeHarm(faults: Fault[], { isUnique, structure }: Subject): string {
  const isSearchBroken = faults.some(breaksSearches);
  const hasDuplicates = faults.some(({ kind }) => kind === "duplicate-key");
  const words = faults.map(({ kind }) => WORDS[kind]);
  const sentences = present(
    ...words.map(({ harm }) => harm),
    isUnique && isSearchBroken && !hasDuplicates && "Duplicate keys may have got in.",
    ...words.map(({ toReferencing }) => structure.foreignKeys.length > 0 && toReferencing),
    ...words.map(({ toReferenced }) => isUnique && structure.hasDependents && toReferenced),
  );
  return [...new Set(sentences)].join(" ");
}

export function blocksOf(faults: Fault[], file: "index" | "table"): number[] {
  const blocks = faults.flatMap(({ places }) =>
    places.flatMap((one) => (one.file === file ? one.block : [])),
  );
  return [...new Set(blocks)].sort((a, b) => a - b);
}

const MOST_BLOCKS = 10;

export function faultEvidence(faults: Fault[]): Diagnosis["evidence"] {
  const blocks = (file: "index" | "table"): string | false => {
    const own = blocksOf(faults, file).map(String);
    const isCut = own.length > MOST_BLOCKS || faults.some(({ count, places }) => count > places.length);
    return (
      own.length > 0 && `${own.slice(0, MOST_BLOCKS).join(", ")}${isCut ? " (of the first faults)" : ""}`
    );
  };
  return [
    ...faults.map((fault) => {
      const [hedge, count] = extentOf(fault);
      const whole =
        hedge === "about " ? `, of about ${formatCount(count)}` : hedge && ", of an unknown number";
      return { label: WORDS[fault.kind].label, value: `${formatCount(fault.count)} seen${whole}` };
    }),
    ...evidence({ "Index blocks": blocks("index"), "Table blocks": blocks("table") }),
  ];
}
