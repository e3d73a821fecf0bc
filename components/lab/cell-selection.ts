import type { LabCell } from "@/server/lab/model.ts";
import { groupBy } from "@/server/platform/model/grouping.ts";

export type SelectorAxis = "workload" | "rows" | "cache" | "ioMethod";

export interface Selector {
  axis: SelectorAxis;
  values: string[];
  chosen: string;
}

export interface Selection {
  cells: LabCell[];
  selectors: Selector[];
}

/** PostgreSQL's default, and the one that most published figures used. */
const USUAL_VALUE = "worker";

export function distinct<Value>(values: Value[]): Value[] {
  return [...new Set(values)];
}

/** In order of first appearance. */
export function groupsOf<Item>(items: Item[], nameOf: (item: Item) => string): [string, Item[]][] {
  return [...groupBy(items, nameOf)];
}

function valuesOf(cells: LabCell[], axis: SelectorAxis): string[] {
  return distinct(cells.flatMap((cell) => (cell[axis] === null ? [] : [String(cell[axis])])));
}

/**
 * Fixes one axis after another until the cells fit, so a small run needs no selector. A choice that
 * the run does not have falls back to one that it can measure. A cell that lacks an axis is kept.
 */
export function selectCells(
  all: LabCell[],
  axes: SelectorAxis[],
  wanted: Partial<Record<SelectorAxis, string | null>>,
  fits: (cells: LabCell[]) => boolean = () => false,
): Selection {
  let cells = all;
  const selectors: Selector[] = [];
  for (const axis of axes) {
    if (fits(cells)) break;
    const values = valuesOf(cells, axis);
    const possible = valuesOf(
      cells.filter(({ status }) => status !== "skipped"),
      axis,
    );
    const usual = possible.includes(USUAL_VALUE) ? USUAL_VALUE : (possible[0] ?? values[0]);
    const chosen = values.find((value) => value === wanted[axis]) ?? usual;
    if (!chosen || values.length < 2) continue;
    selectors.push({ axis, values, chosen });
    cells = cells.filter((cell) => cell[axis] === null || String(cell[axis]) === chosen);
  }
  return { cells, selectors };
}
