import { filePages } from "../catalog/format.ts";
import {
  FIGURE_NAMES,
  FIGURES,
  type Figures,
  NO_FIGURES,
  type RollUpRule,
} from "../catalog/model/figures.ts";
import { SMALLEST_RANGED_TABLE_BYTES } from "../catalog/model/range-check.ts";
import type { Source } from "../clusters/model.ts";
import { isAnswer } from "../sources/estimate/estimate.ts";

// A partitioned index has no pages of its own, so its figures are made from those of its partitions.

type Rule = (values: never[], parts: Figures[], name: keyof Figures) => unknown;
type Amounts = (number | null)[];

const WEAKEST_FIRST: Source[] = ["estimate", "pgstattuple", "rows", "sampled", "exact"];

function sum(values: Amounts): number | null {
  return values.reduce((total, value) => (total === null || value === null ? null : total + value), 0);
}

/** Partitions are sampled independently, so their margins add in squares. */
function rootOfSquares(values: Amounts): number | null {
  const squares = sum(values.map((value) => value && value * value));
  return squares && Math.sqrt(squares);
}

/** A partition of no weight, such as an empty one, need not have the figure. */
function weighted(weightOf: (part: Figures) => number | null, add = sum): Rule {
  return (values: Amounts, parts) => {
    const weights = parts.map(weightOf);
    const total = add(
      values.map((value, at) => (weights[at] === 0 ? 0 : value && value * (weights[at] ?? 0))),
    );
    const totalWeight = sum(weights);
    return total === null || !totalWeight ? null : Number((total / totalWeight).toFixed(2));
  };
}

/** An implied density is of the whole file, whose leaves were not counted. */
function leafWeight(part: Figures): number | null {
  return part.leafPages ?? (part.isDensityImplied ? filePages(part) : null);
}

function tableWeight({ rangeCheck }: Figures): number | null {
  return rangeCheck && (rangeCheck.tableBytes < SMALLEST_RANGED_TABLE_BYTES ? 0 : rangeCheck.tableBytes);
}

function sumEach(values: Figures["counts"][]): Figures["counts"] {
  if (values.includes(null)) return null;
  const totals: Record<string, number> = {};
  for (const [name, count] of values.flatMap((counts) => Object.entries(counts ?? {})))
    totals[name] = (totals[name] ?? 0) + count;
  return totals;
}

/** Partitions with no prediction count as unchanged, unless they could hide too much for that. */
function prediction(parts: Figures[]): Pick<Figures, "rebuiltBytes" | "caveat"> {
  const unpredicted = parts.filter(({ rebuiltBytes }) => rebuiltBytes === null);
  const sizeBytes = sum(parts.map((part) => part.sizeBytes));
  const mostBytes = sum(parts.map((part) => part.rebuiltBytes ?? part.sizeBytes));
  const leastBytes = sum(parts.map((part) => part.rebuiltBytes ?? part.leastRebuiltBytes ?? 0)) ?? 0;
  const caveat = [...unpredicted, ...parts].find((part) => part.caveat)?.caveat ?? null;
  if (unpredicted.length === 0) return { rebuiltBytes: mostBytes, caveat };
  if (unpredicted.length === parts.length || !mostBytes || !isAnswer(leastBytes, mostBytes, sizeBytes ?? 0))
    return { rebuiltBytes: null, caveat };
  return {
    rebuiltBytes: mostBytes,
    caveat: `${unpredicted.length} of its ${parts.length} partitions have no predicted size, so the bloat may be higher.`,
  };
}

const RULES: Record<RollUpRule, Rule> = {
  sum,
  "sum each": sumEach,
  "margin of sum": (values) => {
    const margin = rootOfSquares(values);
    return margin && Math.round(margin);
  },
  "mean by leaves": weighted(leafWeight),
  // The last leaf links to none.
  "mean by links": weighted(({ leafPages }) => leafPages && leafPages - 1),
  "mean by entries": weighted(({ entryCount }) => entryCount),
  "mean by size": weighted(({ sizeBytes }) => sizeBytes),
  "mean by table": weighted(tableWeight),
  "margin by table": weighted(tableWeight, rootOfSquares),
  "margin by leaves": weighted(leafWeight, rootOfSquares),
  "margin by size": weighted(({ sizeBytes }) => sizeBytes, rootOfSquares),
  max: (values: Amounts) => values.reduce((a, b) => (a === null || b === null ? null : Math.max(a, b))),
  any: (values: (boolean | null)[]) => values.includes(true) || (values.includes(null) ? null : false),
  common: (values) => (new Set(values).size === 1 ? values[0] : null),
  weakest: (values: Source[]) => WEAKEST_FIRST.find((source) => values.includes(source)) ?? null,
  prediction: (_, parts, name) => prediction(parts)[name as "rebuiltBytes" | "caveat"],
};

/** From the newest figures of each partition. A total is unknown if any part of it is. */
export function rollUp(partitions: readonly (Figures | null)[]): Figures {
  if (partitions.length === 0) return { ...NO_FIGURES, sizeBytes: 0 };
  const parts = partitions.map((part) => part ?? NO_FIGURES);
  const entries = FIGURE_NAMES.map((name) => {
    const values = parts.map((part) => part[name]) as never[];
    return [name, RULES[FIGURES[name].rollUp](values, parts, name)];
  });
  return Object.fromEntries(entries);
}
