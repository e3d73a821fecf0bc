import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_PRIOR_STATE } from "./model.ts";
import { byPriority } from "./priority.ts";

const NOW = 1.8e12;
const HOUR = 3_600_000;
const candidate = (name, catalogPages, prior = {}) => ({
  index: { name, catalogPages },
  prior: { ...NO_PRIOR_STATE, ...prior },
});
const order = (...candidates) => byPriority(candidates, NOW).map(({ index }) => index.name);

test("the unseen come first, and otherwise the larger, the more changed and the longer waiting", () => {
  const seen = { triedAtMs: NOW - HOUR, changedShare: 0.01 };
  const usual = candidate("usual", 1000, seen);
  expect(order(usual, candidate("unseen", 1))).toEqual(["unseen", "usual"]);
  expect(order(usual, candidate("larger", 9000, seen))).toEqual(["larger", "usual"]);
  expect(order(usual, candidate("changed", 1000, { ...seen, changedShare: 0.5 }))).toEqual([
    "changed",
    "usual",
  ]);
  expect(order(usual, candidate("waiting", 1000, { ...seen, triedAtMs: NOW - 2 * HOUR }))).toEqual([
    "waiting",
    "usual",
  ]);
});

test("with room for one index a run, none is starved", () => {
  const index = fc.record({
    pages: fc.integer({ min: 1, max: 2 ** 31 }),
    changedShare: fc.double({ min: 0, max: 50, noNaN: true }),
  });
  fc.assert(
    fc.property(fc.array(index, { minLength: 2, maxLength: 6 }), (indexes) => {
      const all = indexes.map(({ pages, changedShare }, at) =>
        candidate(at, pages, { changedShare, triedAtMs: NOW }),
      );
      for (let run = 1; run <= 32 * all.length; run += 1)
        byPriority(all, NOW + run * HOUR)[0].prior.triedAtMs = NOW + run * HOUR;
      expect(all.filter(({ prior }) => prior.triedAtMs === NOW)).toEqual([]);
    }),
    { seed: 4 },
  );
});
