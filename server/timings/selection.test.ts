import fc from "fast-check";
import { expect, test } from "vitest";
import { isInSharedBuffers, selectLargest } from "./selection.ts";

test("a request stays within the budget, and starts with the largest index that fits", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 5000 }), { maxLength: 30 });
  fc.assert(
    fc.property(sizes, fc.integer({ min: 0, max: 100_000 }), (given, budgetBytes) => {
      const indexes = given.toSorted((a, b) => b - a).map((sizeBytes, id) => ({ id, sizeBytes }));
      const { indexIds, pairCount, readBytes, overBudgetCount } = selectLargest(indexes, budgetBytes);
      expect(readBytes).toBe(
        (2 * pairCount + 1) * indexIds.reduce((sum, id) => sum + indexes[id].sizeBytes, 0),
      );
      expect(readBytes).toBeLessThanOrEqual(budgetBytes);
      expect(pairCount).toBeGreaterThanOrEqual(4);
      expect(indexIds.length).toBeLessThanOrEqual(10);
      expect(indexIds[0]).toBe(indexes[overBudgetCount]?.id);
    }),
    { seed: 5 },
  );
});

const HOUR_MS = 3_600_000;
const scan = (hours, pagesHit, pagesRead) => ({
  atMs: hours * HOUR_MS,
  indexPages: 1000,
  tablePages: 3000,
  pagesHit,
  pagesRead,
});
const CACHED_PAIR = { atMs: 5 * HOUR_MS, pagesHit: 2000, pagesRead: 0 };

test.for([
  ["a snapshot read nothing", scan(1, 4000, 0), null, true],
  ["it was only estimated", scan(1, null, null), null, false],
  ["a timing found it cached since", scan(1, 0, 4000), CACHED_PAIR, true],
  ["a later snapshot read it", scan(6, 0, 4000), CACHED_PAIR, false],
  ["a later snapshot may have read only table pages", scan(6, 1000, 3000), CACHED_PAIR, true],
  ["that doubt has lasted a day", scan(30, 1000, 3000), CACHED_PAIR, false],
])("whether an index is in shared buffers, when %s", ([, lastScan, lastPair, expected]) => {
  expect(isInSharedBuffers({ lastScan, lastPair })).toBe(expected);
});
