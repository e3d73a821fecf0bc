import { expect, test } from "vitest";
import { countsSince, TABLE_COUNTS } from "../catalog/model/table-counts.ts";
import { spreadCounts } from "./activity.ts";

const interval = (sinceMs, untilMs, indexScanCount) => ({
  ...Object.fromEntries(TABLE_COUNTS.map((name) => [name, 0])),
  ...{ sinceMs, untilMs, indexScanCount },
});

test("nodes that are read a moment apart add up without a spike, and an idle stretch is zero", () => {
  const intervals = [interval(0, 1000, 100), interval(10, 1010, 100), interval(2000, 3000, 50)];
  const points = spreadCounts(intervals, 0, 3000, 10);
  expect(points.map(({ until, indexScanCount }) => [Date.parse(until), indexScanCount])).toEqual([
    [1000, 199],
    [2000, 1],
    [3000, 50],
  ]);
});

test("after a reset all that the server's counters hold is new, and the index scans go on", () => {
  const last = [10, 10, 10, 10, 10, 10, 10];
  expect(countsSince(last, [12, 10, 15, 10, 11, 10, 13], false)).toEqual([2, 0, 5, 0, 1, 0, 3]);
  expect(countsSince(last, [12, 0, 15, 0, 11, 0, 13], false)).toEqual([12, 0, 15, 0, 11, 0, 3]);
  expect(countsSince(last, [12, 10, 15, 10, 11, 10, 13], true)).toEqual([12, 10, 15, 10, 11, 10, 3]);
});
