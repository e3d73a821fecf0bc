import { expect, test } from "vitest";
import { abbreviate, formatChange } from "./workload-words.ts";

test("a long statement keeps its tables and conditions in a list, and stays short", () => {
  const columns = Array.from({ length: 40 }, (_, n) => `"public"."t"."c${n}"`).join(",\n  ");
  expect(abbreviate(`SELECT ${columns}\nFROM t WHERE k = $1`)).toBe("SELECT … FROM t WHERE k = $1");
  expect(abbreviate("SELECT a,\n b FROM t")).toBe("SELECT a, b FROM t");
  expect(abbreviate(`UPDATE ${"🌿".repeat(5000)}`)).toBe(`UPDATE ${"🌿".repeat(233)}…`);
});

test("a change says its direction, and an unknown one is never no change", () => {
  expect([null, 0, 0.8, 1.001, 1.3].map(formatChange)).toEqual([
    "unknown",
    "over 1,000× less",
    "20% less",
    "the same",
    "30% more",
  ]);
  expect([0.1, 3].map(formatChange).join()).toMatch(/^10\S*× less,3\S*× as much$/);
});
