import type { CellPlan } from "../../server/model/lab.ts";

export type SelectorAxis = "workload" | "rows" | "cache" | "ioMethod";

export interface Selector {
  axis: SelectorAxis;
  values: string[];
  chosen: string;
}

export interface Selection<Cell> {
  cells: Cell[];
  selectors: Selector[];
}

/** PostgreSQL's default, and the one that most published figures used. */
const USUAL_VALUE = "worker";

export function distinct<Value>(values: Value[]): Value[] {
  return [...new Set(values)];
}

/** In order of first appearance. */
export function groupsOf<Item>(items: Item[], nameOf: (item: Item) => string): [string, Item[]][] {
  return distinct(items.map(nameOf)).map((name) => [name, items.filter((item) => nameOf(item) === name)]);
}

/**
 * Fixes one axis after another until the cells fit, so a small run needs no selector. A choice that
 * the run does not have falls back to one that it has. A cell that lacks an axis is kept.
 */
export function selectCells<Cell extends CellPlan>(
  all: Cell[],
  axes: SelectorAxis[],
  wanted: Partial<Record<SelectorAxis, string | null>>,
  fits: (cells: Cell[]) => boolean = () => false,
): Selection<Cell> {
  let cells = all;
  const selectors: Selector[] = [];
  for (const axis of axes) {
    if (fits(cells)) break;
    const values = distinct(cells.flatMap((cell) => (cell[axis] === null ? [] : [String(cell[axis])])));
    const chosen = [wanted[axis], USUAL_VALUE, values[0]].find((value) => value && values.includes(value));
    if (!chosen || values.length < 2) continue;
    selectors.push({ axis, values, chosen });
    cells = cells.filter((cell) => cell[axis] === null || String(cell[axis]) === chosen);
  }
  return { cells, selectors };
}
