import fc from "fast-check";
import { expect, test } from "vitest";
import { closerPass, firstPass, followingPiecePages, nextPiece, passPages } from "./scan-plan.ts";

const USUAL = { exact: false, checksDeadRows: true };

test("a snapshot's cost stops growing with the index", () => {
  expect(firstPass(4096, USUAL).samplePages).toBeNull();
  expect(passPages(2 ** 31, firstPass(2 ** 31, USUAL))).toBe(passPages(4097, firstPass(4097, USUAL)));
  expect(firstPass(2 ** 31, { exact: true, checksDeadRows: false })).toEqual({
    samplePages: null,
    tablePages: 0,
    edgePages: 0,
  });
});

test("a pass never plans more than its budget", () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 50_000 }),
    fc.integer({ min: 60, max: 20_000 }),
    fc.boolean(),
    (filePages, mostPages, followsLinks) =>
      passPages(filePages, firstPass(filePages, { ...USUAL, followsLinks }, mostPages)) <= mostPages,
  );
  expect(fc.check(property, { seed: 4 }).counterexample).toBeNull();
});

test("a pass that follows links plans for two visits to each page", () => {
  const depth = { exact: false, checksDeadRows: false, followsLinks: true };
  expect(passPages(400, firstPass(400, depth, 1000))).toBe(800);
  expect(firstPass(900, depth, 1000).samplePages).toBe(500);
});

test("pieces cover the file once, and share out the pass", () => {
  const sizes = fc.integer({ min: 1, max: 3_000_000 });
  const property = fc.property(
    sizes,
    fc.boolean(),
    fc.integer({ min: 1, max: 50_000 }),
    (filePages, exact, piecePages) => {
      const pass = firstPass(filePages, { exact, checksDeadRows: true });
      let block = 0;
      let sampled = 0;
      let count = 0;
      for (; block < filePages; count += 1) {
        const { range, samplePages, tablePages } = nextPiece(filePages, pass, block, piecePages);
        if (tablePages < 1 || (range && range.firstBlock !== block)) return false;
        block += range?.blockCount ?? filePages;
        sampled += samplePages ?? 0;
      }
      const wanted = pass.samplePages ?? 0;
      return block === filePages && sampled >= wanted && sampled <= wanted + count;
    },
  );
  expect(fc.check(property, { seed: 3 }).counterexample).toBeNull();
});

test("a wide margin brings one larger sample, or a full scan where that is hardly more", () => {
  const pass = firstPass(1e6, USUAL);
  const result = {
    leafPages: 1,
    indexSize: 1000,
    densityMargin: 0.9,
    rebuiltMarginBytes: 20,
    visitedTablePages: 0,
  };
  const closer = closerPass(1e6, pass, result);
  expect(closer.samplePages).toBe(4000);
  expect(closerPass(1e6, closer, result)).toBeNull();
  expect(closerPass(7500, pass, result).samplePages).toBeNull();
  expect(closerPass(1e6, pass, { ...result, rebuiltMarginBytes: 10 })).toBeNull();
  expect(closerPass(1e6, pass, { ...result, visitedTablePages: 4000 })).toBeNull();
  expect(closerPass(1e6, pass, { ...result, densityMargin: null }).samplePages).toBe(10_000);
});

test("pieces shrink at once on a slow disk, and grow by steps on a fast one", () => {
  expect(followingPiecePages(8000, 20_000)).toBe(800);
  expect(followingPiecePages(8000, 0)).toBe(16_000);
});
