import { expect, test } from "vitest";
import { NO_FIGURES } from "../catalog/model/figures.ts";
import { markSegments } from "./segments.ts";

function starts(seconds, sources = []) {
  const measurements = seconds.map((second, at) => ({
    ...NO_FIGURES,
    source: sources[at] ?? "exact",
    measuredAt: new Date(second * 1000).toISOString(),
  }));
  return markSegments(measurements).flatMap(({ startsSegment }, at) => (startsSegment ? [seconds[at]] : []));
}

test("an outage is a gap, also when one point follows it", () => {
  expect(starts([0, 10, 20, 30, 200, 210, 220])).toEqual([200]);
  expect(starts([0, 10, 20, 30, 200])).toEqual([200]);
});

test("a slower schedule and an extra snapshot are not gaps", () => {
  expect(starts([0, 2, 4, 6, 606, 1206, 1806, 2406])).toEqual([]);
  expect(starts([0, 600, 1200, 1201, 1800, 2400])).toEqual([]);
});

test("a change of source starts a segment", () => {
  expect(starts([0, 10, 20, 30], ["pgstattuple", "pgstattuple"])).toEqual([20]);
});
