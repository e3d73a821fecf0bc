import { expect, test } from "vitest";
import { describeCoverage } from "./coverage-words.ts";

const amount = (indexCount: number) => ({ indexCount, sizeBytes: 8192 * indexCount });

test.each([
  [0, 0, 0, 0, 0, "No valid index is known, so nothing has been checked for corruption."],
  [9, 0, 0, 0, 0, "No index has been checked for corruption yet."],
  [9, 0, 0, 0, 4, "No index could be checked for corruption."],
  [9, 5, 3, 0, 1, "No corruption was found in 8 of 9 indexes. 1 has not been checked."],
  [9, 5, 4, 0, 0, "No corruption was found in any of its 9 indexes."],
  [9, 5, 0, 1, 0, "Of 9 indexes, 1 is corrupt and 5 passed. 3 have not been checked."],
  [2, 0, 0, 2, 0, "Of 2 indexes, 2 are corrupt and 0 passed."],
])(
  "%i indexes: %i full, %i sampled, %i corrupt, %i unchecked",
  (total, full, sampled, corrupt, unchecked, words) => {
    expect(
      describeCoverage({
        ...{ total: amount(total), full: amount(full), sampled: amount(sampled) },
        ...{ corrupt: amount(corrupt), unchecked: amount(unchecked) },
      }),
    ).toBe(words);
  },
);
