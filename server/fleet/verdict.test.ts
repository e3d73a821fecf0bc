import fc from "fast-check";
import { expect, test } from "vitest";
import { FINDING_KINDS } from "../findings/model.ts";
import { mergeUnchecked } from "../findings/unchecked.ts";
import { makeVerdict } from "./verdict.ts";

const group = fc.record({
  kinds: fc.subarray([...FINDING_KINDS].slice(0, 2), { minLength: 1 }),
  reason: fc.nat(60).map(String),
  isBlindSpot: fc.nat(30).map((draw) => draw === 0),
  count: fc.integer({ min: 1, max: 9 }),
  examples: fc.constant(["public.i"]),
});
const rarely = (value, otherwise) => fc.nat(9).map((draw) => (draw === 0 ? value : otherwise));
const database = fc.record({
  name: fc.string(),
  problem: rarely("Refused.", null),
  unread: rarely([{ reading: "counters", reason: "Denied." }], []),
  unchecked: fc.oneof(
    { weight: 9, arbitrary: fc.array(group, { maxLength: 30 }) },
    { weight: 1, arbitrary: fc.constant(null) },
  ),
});

test("however many reasons there are, merging loses no index and no blind spot", () => {
  const total = (groups, isBlindSpot) =>
    groups.reduce((sum, one) => sum + (one.isBlindSpot === isBlindSpot ? one.count : 0), 0);
  const property = fc.property(fc.array(group, { maxLength: 200, size: "max" }), (groups) => {
    const merged = mergeUnchecked(groups);
    expect([total(merged, true), total(merged, false)]).toEqual([total(groups, true), total(groups, false)]);
    expect(merged.length).toBeLessThan(50);
  });
  fc.assert(property, { seed: 13 });
});

test("a verdict is OK exactly when nothing was missed, and always names corruption", () => {
  const findingCounts = { critical: 0, warning: 0, info: 1 };
  const property = fc.property(fc.array(database, { maxLength: 4 }), (databases) => {
    const { status, notChecked } = makeVerdict({ nodes: [], databases, findingCounts, waitingCount: 0 }, 0);
    const hasMissed = databases.some(
      ({ problem, unread, unchecked }) =>
        problem || unread.length > 0 || !unchecked || unchecked.some(({ isBlindSpot }) => isBlindSpot),
    );
    expect(status).toBe(hasMissed ? "unknown" : "ok");
    expect(notChecked.map(({ subject }) => subject)).toContain("Corruption");
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
});
