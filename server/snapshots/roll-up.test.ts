import { expect, test } from "vitest";
import { NO_FIGURES } from "../catalog/model/figures.ts";
import { rollUp } from "./roll-up.ts";

const part = (figures) => ({
  ...NO_FIGURES,
  source: "exact",
  rebuiltMarginBytes: 0,
  densityMarginPoints: 0,
  ...figures,
});
const dense = part({ sizeBytes: 300, rebuiltBytes: 300, leafPages: 3, leafDensityPercent: 90 });
const sparse = part({
  source: "sampled",
  sizeBytes: 100,
  rebuiltBytes: 20,
  leafPages: 1,
  leafDensityPercent: 10,
  densityMarginPoints: 2,
});
const empty = part({ sizeBytes: 8, rebuiltBytes: 8, leafPages: 0, densityMarginPoints: null });

test("sizes add up, densities are weighted by leaves, and the weakest source is named", () => {
  expect(rollUp([dense, sparse, empty])).toMatchObject({
    source: "sampled",
    sizeBytes: 408,
    rebuiltBytes: 328,
    leafDensityPercent: 70,
    densityMarginPoints: 0.5,
    caveat: null,
  });
});

test("one walk that was cut short makes the count a lower bound, and read paths that differ name none", () => {
  const cut = part({ leftDeadLeaves: 9, leftWalkCutShort: true, readPath: "stream" });
  const whole = part({ leftDeadLeaves: 2, leftWalkCutShort: false, readPath: "plain" });
  expect(rollUp([whole, cut])).toMatchObject({ leftDeadLeaves: 11, leftWalkCutShort: true, readPath: null });
  expect(rollUp([whole, null])).toMatchObject({ leftDeadLeaves: null, leftWalkCutShort: null });
});

test("what a partition lacks is unknown for the whole, or is said", () => {
  const estimated = { ...NO_FIGURES, source: "estimate", sizeBytes: 50 };
  expect(rollUp([sparse, estimated])).toMatchObject({
    source: "estimate",
    rebuiltBytes: 70,
    leafDensityPercent: null,
    caveat: expect.stringContaining("1 of its 2 partitions"),
  });
  expect(rollUp([estimated]).rebuiltBytes).toBeNull();
  expect(rollUp([dense, { ...estimated, sizeBytes: 300 }]).rebuiltBytes).toBeNull();
  expect(rollUp([dense, null])).toMatchObject({ sizeBytes: null, rebuiltBytes: null });
});
