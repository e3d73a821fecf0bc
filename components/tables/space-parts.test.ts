import fc from "fast-check";
import { expect, test } from "vitest";
import { UNMEASURED_TABLE } from "../../server/catalog/model/table-space.ts";
import { spaceParts } from "./space-parts.ts";

test("the parts are never negative, add up to the size, and call free only what was seen to be", () => {
  const bytes = fc.nat(1000);
  const figures = {
    sizeBytes: fc.integer({ min: 1, max: 1000 }),
    rebuiltBytes: bytes,
    deadTupleBytes: fc.option(bytes),
    droppedColumnBytes: fc.option(bytes),
  };
  fc.assert(
    fc.property(fc.record(figures), (space) => {
      const parts = spaceParts({ ...UNMEASURED_TABLE, toastBytes: 0, ...space });
      const amounts = parts.map((part) => part.bytes);
      expect(Math.min(...amounts)).toBeGreaterThanOrEqual(0);
      expect(amounts.reduce((sum, amount) => sum + amount)).toBe(space.sizeBytes);
      const isSeen = space.deadTupleBytes !== null && space.droppedColumnBytes !== null;
      expect(parts.at(-1).label).toBe(isSeen ? "Free space" : "Bloat");
    }),
    { seed: 17 },
  );
});
