import { expect, test } from "vitest";
import { describeCost, formatPerThousand } from "./probe-words.ts";

const probe = (leaves, jumps, rebuilt, entries = 1000) => ({
  leavesPerThousand: leaves,
  jumpsPerThousand: jumps,
  rebuiltLeavesPerThousand: rebuilt,
  rebuiltJumpsPerThousand: 0.01,
  entries,
  isWhole: false,
});

test.each([
  [probe(10.9, 0, 2.73), "A range scan reads 4.0× as many leaf pages as it would after a rebuild."],
  [probe(4, 3.9, 2.73), "1.5× as many leaf pages as it would after a rebuild, and 98% of its steps jump"],
  [probe(2.9, 2.9, 2.73), "few leaf pages or none, but 100% of its steps jump"],
  [probe(2.5, 0.02, 2.73), "A rebuild would save a range scan few leaf pages or none."],
  [probe(null, null, null), "belongs to a dead tuple"],
  [probe(null, null, null, 0), "The probe met no live entries."],
])("the verdict of probe %#", (given, words) => {
  expect(describeCost(given)).toContain(words);
});

test("a count never reads as none unless it is", () => {
  expect([null, 0, 0.01, 2.73, 99.96, 1234.5].map(formatPerThousand)).toEqual([
    "unknown",
    "0.0",
    "<0.1",
    "2.7",
    "100",
    "1,235",
  ]);
});
