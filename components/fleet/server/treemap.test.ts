import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_FIGURES } from "../../../server/catalog/model/figures.ts";
import { squarify } from "./treemap.tsx";
import { MOST_TILES, treemapTiles } from "./treemap-tiles.ts";

test("tiles have their share of the area, stay on the map and never overlap", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 1000 }), { minLength: 1, maxLength: 40 });
  fc.assert(
    fc.property(sizes, fc.constantFrom(1, 4), (sizes, aspect) => {
      const total = sizes.reduce((a, b) => a + b);
      const boxes = squarify(sizes, aspect);
      const shared = (a, b, from, length) =>
        Math.max(0, Math.min(a[from] + a[length], b[from] + b[length]) - Math.max(a[from], b[from]));
      const overlap = (a, b) => shared(a, b, "left", "width") * shared(a, b, "top", "height");
      for (const [position, size] of sizes.entries()) {
        const box = boxes[position];
        expect(overlap(box, { left: 0, top: 0, width: 100, height: 100 })).toBeCloseTo(
          (1e4 * size) / total,
          5,
        );
        expect(Math.max(0, ...boxes.slice(0, position).map((other) => overlap(box, other)))).toBeCloseTo(
          0,
          5,
        );
      }
    }),
    { seed: 1 },
  );
});

const index = (sizeBytes, rebuiltBytes, rest = {}) => ({
  latest: { ...NO_FIGURES, source: "exact", sizeBytes, rebuiltBytes, ...rest },
});

test("unknown bloat has its own colour, and small indexes share a tile", () => {
  const items = [
    index(4000, 1000),
    index(3000, 1000, { rebuiltMarginBytes: 2500 }),
    index(2000, null),
    index(1000, null, { source: "estimate", caveat: "Statistics are hidden." }),
    index(10, 1),
    { latest: null },
  ];
  const tiles = treemapTiles({ id: 1, sizeBytes: 10_010, indexCount: 6 }, items);
  expect(tiles.map(({ kind }) => kind)).toEqual(["most", "low", "unknown", "unknown", "rest"]);
  expect(tiles.at(-1)).toMatchObject({ name: "2 other indexes", figures: ["10 B"] });
});

test("of 100,000 indexes the largest stay visible, and the rest says that it is shrunk", () => {
  const items = Array.from({ length: MOST_TILES }, () => index(8192, 8192));
  const tiles = treemapTiles({ id: 1, sizeBytes: 8192 * 100_000, indexCount: 100_000 }, items);
  expect(tiles).toHaveLength(MOST_TILES + 1);
  expect(tiles.at(-1)).toMatchObject({ figures: ["781 MB", "not to scale"], drawnBytes: 8192 * 40 });
});
