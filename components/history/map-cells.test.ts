import { expect, test } from "vitest";
import { describeBlocks, describeContents, mapCells } from "./map-cells.ts";

const describe = (pageMap, filePages) =>
  mapCells({ pageMap }, filePages).map((cell) => `${describeBlocks(cell)}: ${describeContents(cell)}`);

test("a cell says how much of it was read, and ends where the file does", () => {
  const pageMap = {
    cellPages: 4,
    leafPages: [2, 0, 0, 1],
    internalPages: [1, 0, 0, 0],
    freePages: [0, 0, 1, 1],
    leafDensityPercents: [90, null, null, 10],
  };
  expect(describe(pageMap, 14)).toEqual([
    "Blocks 0 to 3: 2 leaf pages, 90.0% full · 1 internal page",
    "Blocks 4 to 7: the scan read none of these pages",
    "Blocks 8 to 11: 1 free page (1 of 4 pages read)",
    "Blocks 12 to 13: 1 leaf page, 10.0% full · 1 free page",
  ]);
});

test("the metapage is not a page that was missed", () => {
  const pageMap = {
    cellPages: 1,
    leafPages: [0],
    internalPages: [0],
    freePages: [0],
    leafDensityPercents: [null],
  };
  expect(describe(pageMap, 1)).toEqual(["Block 0: the metapage"]);
});
