import { expect, test } from "vitest";
import { abbreviate } from "./workload-words.ts";

test("a long statement keeps its tables and conditions in a list, and stays short", () => {
  const columns = Array.from({ length: 40 }, (_, n) => `"public"."t"."c${n}"`).join(",\n  ");
  expect(abbreviate(`SELECT ${columns}\nFROM t WHERE k = $1`)).toBe("SELECT … FROM t WHERE k = $1");
  expect(abbreviate("SELECT a,\n b FROM t")).toBe("SELECT a, b FROM t");
  expect(abbreviate(`UPDATE ${"🌿".repeat(5000)}`)).toBe(`UPDATE ${"🌿".repeat(233)}…`);
});
