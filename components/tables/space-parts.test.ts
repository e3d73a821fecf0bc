import fc from "fast-check";
import { expect, test } from "vitest";
import { UNMEASURED_TABLE } from "../../server/catalog/model/table-space.ts";
import { spaceParts } from "./space-parts.ts";

test("the parts are never negative, add up to the size, and leave unknown what was not seen", () => {
  const bytes = fc.nat(1000);
  const figures = {
    sizeBytes: fc.integer({ min: 1, max: 1000 }),
    rebuiltBytes: bytes,
    deadTupleBytes: fc.option(bytes),
    droppedColumnBytes: fc.option(bytes),
  };
  fc.assert(
    fc.property(fc.record(figures), (space) => {
      const amounts = spaceParts({ ...UNMEASURED_TABLE, toastBytes: 0, ...space }).map((part) => part.bytes);
      expect(Math.min(...amounts)).toBeGreaterThanOrEqual(0);
      expect(amounts.reduce((sum, amount) => sum + amount)).toBe(space.sizeBytes);
      expect(amounts[1] === null).toBe(space.deadTupleBytes === null);
    }),
    { seed: 17 },
  );
});
