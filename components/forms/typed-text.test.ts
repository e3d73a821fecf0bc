import fc from "fast-check";
import { expect, test } from "vitest";
import { checkPatterns, decimal, patternsOf, patternsText } from "./typed-values.ts";

test("a number is read as Leafwatch writes it, and a decimal comma is never dropped", () => {
  expect(["20,000", " 1,048,576 ", "1,000.5", ".5"].map(decimal)).toEqual([20_000, 1_048_576, 1000.5, 0.5]);
  for (const text of ["1,5", "0,500", "1,0000", "1234,567", ",500", "1.000,5", ""])
    expect(decimal(text), text).toBeNaN();
});

test.each(["secret, postgres", "secret,postgres", "a; b", '"a", "b"'])(
  "%s is not taken for one pattern",
  (line) => {
    expect(Object.keys(checkPatterns({ include: "*", exclude: `fine\n${line}` }))).toEqual(["exclude"]);
  },
);

test("any stored pattern survives the form, and passes its check", () => {
  expect(patternsOf('my shop\n "a, b" \n\n')).toEqual(["my shop", "a, b"]);
  const pattern = fc.string({ unit: fc.constantFrom(...'a*,; "\t'), minLength: 1 });
  const property = fc.property(fc.array(pattern), (patterns) => {
    expect(patternsOf(patternsText(patterns))).toEqual(patterns);
    expect(checkPatterns({ exclude: patternsText(patterns) })).toEqual({});
  });
  fc.assert(property, { seed: 14 });
});
