import { expect, test } from "vitest";
import { bandOf, projectedUntil, withGaps } from "./series.ts";

test("a new segment breaks the line, and a point that no line reaches is lone", () => {
  const points = [90, 80, 70, null, 60, 50].map((value, atMs) => ({
    atMs,
    value,
    source: "exact scan",
    startsSegment: atMs === 2,
  }));
  const drawn = withGaps(points);
  expect(drawn.map(({ value }) => value)).toEqual([90, 80, null, 70, null, 60, 50]);
  expect(
    drawn.filter(({ isLone, value }) => isLone.first && value !== null).map(({ value }) => value),
  ).toEqual([70]);
});

test("a band stays within what the figure can be", () => {
  expect(bandOf({ value: 99.5, margin: 1 }, 100)).toEqual([98.5, 100]);
  expect(bandOf({ value: 0, margin: 1 }, 100)).toEqual([0, 1]);
  expect(bandOf({ value: null, margin: 1 }, 100)).toBeNull();
});

test("a projection is cut at the end of the chart, between its points", () => {
  const projection = [0, 10, 20].map((atMs) => ({
    atMs,
    value: 2 * atMs,
    low: atMs,
    high: 3 * atMs,
    threshold: 40,
  }));
  expect(projectedUntil(projection, 15).slice(2)).toEqual([
    { atMs: 15, value: 30, low: 15, high: 45, threshold: 40 },
  ]);
  expect(projectedUntil(projection, 10)).toHaveLength(2);
  expect(projectedUntil(projection, 99)).toEqual(projection);
});
