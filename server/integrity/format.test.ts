import fc from "fast-check";
import { expect, test } from "vitest";
import { FAULT_KINDS } from "../catalog/model/integrity.ts";
import { formatMethods, formatRuledOut, oneInRuledOut } from "./format.ts";

const NOTHING = { entryCount: null, rowCount: null, entryDraws: null, rowDraws: null };
const AMCHECK = { method: "amcheck", isFull: true, sees: ["missing-entry", "out-of-order"], ...NOTHING };
const sample = (entryDraws, rowDraws) => ({
  ...{ method: "extension", isFull: false, sees: FAULT_KINDS },
  ...{ entryCount: 50 * entryDraws, rowCount: 50 * rowDraws, entryDraws, rowDraws },
});

test("a share that is ruled out would pass 1 time in 20 at most, and little more could be claimed", () => {
  const passChance = (oneIn, draws) => (1 - 1 / oneIn) ** draws;
  fc.assert(
    fc.property(fc.oneof(fc.nat(400), fc.nat(1e8)), (draws) => {
      const oneIn = oneInRuledOut(draws);
      if (oneIn !== null) expect(passChance(oneIn, draws)).toBeLessThanOrEqual(0.05);
      expect(passChance(Math.floor(1.1 * (oneIn ?? 1)) + 1, draws)).toBeGreaterThan(0.05);
      expect(oneInRuledOut(draws + 1) ?? 0).toBeGreaterThanOrEqual(oneIn ?? 0);
    }),
    { seed: 19, numRuns: 500 },
  );
});

test("a pass claims what its draws show, and nothing about a fault that no method sees", () => {
  const ruledOut = (...methods) => formatRuledOut({ methods });
  expect(ruledOut(sample(3000, 300))).toBe(
    "Fewer than 1 entry in 1,000 is wrong, and fewer than 1 row in 100 lacks an entry, each with 95% confidence.",
  );
  expect(ruledOut(sample(2990, 300), AMCHECK)).toBe(
    "Fewer than 1 entry in 990 is wrong, with 95% confidence. Every row has an entry.",
  );
  expect(ruledOut(AMCHECK)).toBe("Every row has an entry.");
  expect(ruledOut({ ...sample(3000, 3000), sees: ["missing-entry"] })).not.toContain("wrong");
  expect(ruledOut(sample(2, 0))).toContain("too small");
  expect(formatMethods({ methods: [sample(1, 1), AMCHECK] })).toBe(
    "Sampled by the leafwatch extension, and read in full by amcheck",
  );
});
