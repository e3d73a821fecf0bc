import fc from "fast-check";
import { expect, test } from "vitest";
import { isIncluded } from "../../clusters/model.ts";
import { matchesPattern } from "./inputs.ts";

test("a pattern means what the same regular expression means", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(text("a", "B", ".", "𝄞", "*", "?"), text("a", "b", "B", ".", "𝄞"), (pattern, name) => {
      const expression = new RegExp(
        `^${pattern.replaceAll(".", "\\.").replaceAll("?", ".").replaceAll("*", ".*")}$`,
        "u",
      );
      expect(matchesPattern(pattern, name)).toBe(expression.test(name));
    }),
    { seed: 4, numRuns: 2000 },
  );
});

test("an exclusion beats an inclusion", () => {
  const filter = { include: ["shop_*", "crm"], exclude: ["*_test"] };
  expect(["shop_eu", "crm", "shop_test", "CRM"].map((name) => isIncluded(filter, name))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
