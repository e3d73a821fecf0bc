import fc from "fast-check";
import { expect, test } from "vitest";
import { changeQuery } from "../../../server/fleet/model/trend.ts";
import { periodOf } from "./change-view.ts";

const NOW_MS = Date.UTC(2026, 0, 31);

test("a preset ends now, and a date takes its place", () => {
  expect(periodOf({ range: "7d", from: null, to: null }, NOW_MS)).toEqual({
    from: "2026-01-24T00:00:00.000Z",
    to: "2026-01-31T00:00:00.000Z",
    error: null,
  });
  expect(periodOf({ range: "7d", from: "2026-01-02T05:45:00+05:45", to: null }, NOW_MS).from).toBe(
    "2026-01-02T00:00:00.000Z",
  );
});

test("whatever the address holds gives an error, or a period that the API takes", () => {
  const date = fc.date({ noInvalidDate: true, min: new Date("0000-01-01"), max: new Date("+010001-01-01") });
  const text = fc.option(
    fc.oneof(
      fc.string(),
      date.map((at) => at.toISOString()),
    ),
  );
  fc.assert(
    fc.property(text, text, (from, to) => {
      const { error, ...period } = periodOf({ range: "24h", from, to }, NOW_MS);
      if (error === null) expect(changeQuery.parse(period).from >= "1969").toBe(true);
    }),
    { seed: 5, numRuns: 500 },
  );
});
