import fc from "fast-check";
import { expect, test } from "vitest";
import { byteTicks, countTicks, decimalTicks, tickOffsets, timeTicks, withSpacedLabels } from "./axes.ts";

test("value axes start at zero and reach the largest value in a few steps", () => {
  const property = fc.property(
    fc.integer({ min: 0, max: 2 ** 31 }),
    fc.constantFrom(byteTicks, countTicks, decimalTicks),
    (max, ticksFor) => {
      const ticks = ticksFor(max);
      expect(ticks[0]).toBe(0);
      expect(ticks.at(-1)).toBeGreaterThanOrEqual(max);
      expect(ticks.length).toBeLessThanOrEqual(6);
    },
  );
  fc.assert(property, { seed: 1 });
});

test("day ticks stay on local midnight when the clocks change", () => {
  const span = { fromMs: Date.parse("2026-03-27T12:00Z"), toMs: Date.parse("2026-03-31T12:00Z") };
  expect(
    [...timeTicks(span, "Europe/Berlin")].map(([atMs, label]) => [
      new Date(atMs).toISOString().slice(5, 16),
      label,
    ]),
  ).toEqual([
    ["03-27T23:00", "Mar 28"],
    ["03-28T23:00", "Mar 29"],
    ["03-29T22:00", "Mar 30"],
    ["03-30T22:00", "Mar 31"],
  ]);
});

test("marks close together keep their lines and share one label", () => {
  const marks = [10, 10, 15, 80].map((atMs) => ({ atMs, label: "Rebuilt" }));
  expect(withSpacedLabels(marks, { fromMs: 0, toMs: 100 })).toEqual([
    { atMs: 10, label: "Rebuilt +2" },
    { atMs: 15, label: "" },
    { atMs: 80, label: "Rebuilt" },
  ]);
});

test("ticks keep apart, however many there are, and stay on the axis", () => {
  const span = { fromMs: 0, toMs: 1000 };
  const everyMs = Array.from({ length: 1001 }, (_, atMs) => atMs);
  expect(tickOffsets(everyMs, span, 20)).toEqual([0, 4, 8, 12, 16, 20]);
  expect(tickOffsets([1500, 500, -500], span, 20)).toEqual([10]);
});
