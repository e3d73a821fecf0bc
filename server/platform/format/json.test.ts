import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonPieces } from "./json.ts";

test("the pieces of a document join to what JSON.stringify writes", () => {
  const document = fc.record({ list: fc.array(fc.jsonValue()), other: fc.jsonValue(), at: fc.date() });
  fc.assert(
    fc.property(document, (fields) => {
      const value = JSON.parse(JSON.stringify(fields));
      Object.assign(value, { at: fields.at, absent: undefined });
      expect([...jsonPieces(value)].join("")).toBe(JSON.stringify(value, null, 2));
    }),
    { seed: 1 },
  );
});
