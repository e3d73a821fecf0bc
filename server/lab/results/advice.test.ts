import fc from "fast-check";
import { expect, test } from "vitest";
import { labRequestInput, NO_RESULT } from "../model.ts";
import { planCells } from "../plan.ts";
import { adviseFromCells } from "./advice.ts";
import { compareRuns, judgeCell } from "./cells.ts";

/** Cells whose candidate is `ratioOf` times as fast, give or take 2%. */
function cellsOf(wish, ratioOf) {
  return planCells(labRequestInput.parse(wish)).map((plan, at) => {
    const baselineMs = [0, 1, 2, 3, 4, 5].map(
      (round) => 100 * ratioOf(plan) * (1 + 0.02 * Math.sin(at * at + round * 2.1)),
    );
    return judgeCell(plan, { ...NO_RESULT, baselineMs, candidateMs: Array(6).fill(100) }, wish.selfCheck);
  });
}

test.each([
  [{ sync: 1.1, worker: 1.3, io_uring: 1.6 }, "io_method = io_uring suits this machine, at 1.23×"],
  [{ sync: 1.5, worker: 1.1, io_uring: 1.2 }, "io_method = sync suits"],
  [{ sync: 1.1, worker: 1.3, io_uring: 1.33 }, "Keep io_method = worker"],
])("cold gains of %j", (gains, sentence) => {
  const cells = cellsOf({ workloads: ["pgstatindex"] }, ({ cache, ioMethod }) =>
    cache === "cold" ? gains[ioMethod] : 1,
  );
  expect(adviseFromCells(cells, false)[0]).toContain(sentence);
});

test("one method alone is no ground for a choice", () => {
  const cells = cellsOf({ workloads: ["pgstatindex"], ioMethods: ["sync"] }, () => 1.2);
  expect(adviseFromCells(cells, false)[0]).toContain("too little to choose");
});

test("a better combine limit is named, and so is the worst regression", () => {
  const cells = cellsOf({ workloads: ["seq-scan", "analyze", "prewarm"], caches: ["cold"] }, (plan) => {
    if (plan.experiment === "version") return plan.workload === "analyze" && plan.major === 17 ? 0.5 : 1.3;
    return plan.ioCombineLimitKb === 256 ? { "seq-scan": 2.3, analyze: 3, prewarm: 4 }[plan.workload] : 2;
  });
  expect(adviseFromCells(cells, false)).toEqual([
    expect.stringMatching(/io_combine_limit = 256kB ran at 1\.5.*io_max_combine_limit/),
    expect.stringMatching(/slower in 1 of 21 cells, at worst 0\.50×.*ANALYZE: PostgreSQL 17/),
  ]);
});

test("a self-check that finds differences says not to trust the machine, and has no published figures", () => {
  const cells = cellsOf({ selfCheck: true }, () => 1.2);
  expect(adviseFromCells(cells, true)).toEqual([expect.stringMatching(/ 0 of \d+ cells.*quieten/)]);
  expect(cells.filter(({ published }) => published)).toEqual([]);
});

test("a cell has the figure published for its very index, size and order", () => {
  const wish = { preset: "full", workloads: ["pgstatindex"], caches: ["cold"], ioMethods: ["worker"] };
  const published = Object.fromEntries(
    cellsOf(wish, () => 1).map((cell) => [
      `${cell.indexType} ${cell.rows / 1e6} ${cell.order}`,
      cell.published?.low.toFixed(2),
    ]),
  );
  expect(published).toMatchObject({
    "primary-key 50 random": "1.44",
    "timestamp 50 random": "0.95",
    "float 10 random": "1.90",
    "composite 1 sequential": "1.55",
    "primary-key 50 sequential": undefined,
  });
});

test.each([6, 8, 16])(
  "noise with stalls passes for a difference in under a tenth of cells of %i rounds",
  (rounds) => {
    const draws = fc.sample(fc.noBias(fc.integer({ min: 1, max: 999_999 })), {
      seed: rounds,
      numRuns: 1000 * rounds * 2,
    });
    const timeMs = () => {
      const uniform = draws.pop() / 1e6;
      return uniform > 0.95 ? 30 : 10 * (uniform / (1 - uniform)) ** 0.05;
    };
    const side = () => Array.from({ length: rounds }, timeMs);
    const verdicts = Array.from({ length: 1000 }, () => compareRuns(side(), side()).verdict);
    const alarms = verdicts.filter((verdict) => verdict !== "no-difference").length;
    expect(alarms).toBeGreaterThan(10);
    expect(alarms).toBeLessThan(100);
  },
);

test("advice from an unfinished run says so", () => {
  const [first, ...rest] = cellsOf({ workloads: ["pgstathashindex"], caches: ["cold"] }, () => 1.2);
  expect(adviseFromCells([judgeCell(first, null, false), ...rest], false).at(-1)).toBe(
    "This may change, with 1 cell not yet measured.",
  );
});
