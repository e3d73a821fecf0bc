import { expect, test } from "vitest";
import type { LabCell } from "../../server/lab/model.ts";
import { selectCells } from "./cell-selection.ts";

const CELLS = [1, 10].flatMap((rows) =>
  [null, "sync", "worker"].map((ioMethod) => ({ key: `${rows}/${ioMethod}`, rows, cache: "cold", ioMethod })),
) as LabCell[];

function select(wanted: Parameters<typeof selectCells>[2], most: number) {
  const { cells, selectors } = selectCells(
    CELLS,
    ["rows", "cache", "ioMethod"],
    wanted,
    (left) => left.length <= most,
  );
  return [cells.map(({ key }) => key), selectors.map(({ axis, chosen }) => `${axis}=${chosen}`)];
}

test("axes are fixed only until the cells fit", () => {
  expect(select({ rows: "10" }, 6)[1]).toEqual([]);
  expect(select({ rows: "10", ioMethod: "sync" }, 3)).toEqual([
    ["10/null", "10/sync", "10/worker"],
    ["rows=10"],
  ]);
});

test("a cell without the axis stays, and an axis with one value has no selector", () => {
  expect(select({ rows: "10", ioMethod: "sync" }, 2)).toEqual([
    ["10/null", "10/sync"],
    ["rows=10", "ioMethod=sync"],
  ]);
});

test("a choice that the run lacks falls back", () => {
  expect(select({ rows: "7", ioMethod: "io_uring" }, 2)[1]).toEqual(["rows=1", "ioMethod=worker"]);
});

test("a card does not open on cells that were all skipped", () => {
  const cells = CELLS.map(
    (cell) => ({ ...cell, status: cell.rows === 1 ? "skipped" : "waiting" }) as LabCell,
  );
  expect(selectCells(cells, ["rows"], {}).selectors).toEqual([
    { axis: "rows", values: ["1", "10"], chosen: "10" },
  ]);
});
