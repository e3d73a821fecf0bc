import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_FIGURES } from "../../server/catalog/model/figures.ts";
import { sizeParts } from "./size-parts.ts";

test("the drawn parts fill today's size exactly, also when leaves are overfull", () => {
  const bytes = fc.integer({ min: 1, max: 1e9 });
  const property = fc.property(
    bytes,
    bytes,
    fc.option(bytes),
    bytes,
    (inTree, rebuiltBytes, deadRowBytes, freePageBytes) => {
      const sparseLeafBytes = inTree - rebuiltBytes - (deadRowBytes ?? 0);
      const parts = sizeParts({ ...NO_FIGURES, rebuiltBytes, deadRowBytes, sparseLeafBytes, freePageBytes });
      const drawn = parts.map(({ drawnBytes }) => drawnBytes);
      expect(Math.min(...drawn)).toBeGreaterThanOrEqual(0);
      expect(drawn.reduce((sum, part) => sum + part)).toBeCloseTo(inTree + freePageBytes, 2);
      expect(parts[1].bytes).toBe(deadRowBytes);
    },
  );
  fc.assert(property, { seed: 1 });
});
