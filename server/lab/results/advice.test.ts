import fc from "fast-check";
import { expect, test } from "vitest";
import { describeOutcome, formatComparison } from "../format.ts";
import { labRequestInput, NO_RESULT } from "../model.ts";
import { planCells } from "../plan.ts";
import { adviseFromCells } from "./advice.ts";
import { compareRuns, judgeCell } from "./cells.ts";
import { describeGains } from "./gains.ts";
import { loadDuring, warnOfLoad } from "./load.ts";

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
  expect(adviseFromCells(cells, false)[0]).toContain("To choose an io_method, compare");
  expect(adviseFromCells(cells.slice(0, 3), false).at(-1)).toBe(
    "The run made 3 comparisons, and found no clear slowdown.",
  );
});

test("a better combine limit is named, and so is the worst regression", () => {
  const cells = cellsOf({ workloads: ["seq-scan", "analyze", "prewarm"], caches: ["cold"] }, (plan) => {
    if (plan.experiment === "version") return plan.workload === "analyze" && plan.major === 17 ? 0.5 : 1.3;
    return plan.ioCombineLimitKb === 256 ? { "seq-scan": 2.3, analyze: 3, prewarm: 4 }[plan.workload] : 2;
  });
  expect(adviseFromCells(cells, false)).toEqual([
    expect.stringMatching(/io_combine_limit = 256kB ran at 1\.5.*io_max_combine_limit/),
    expect.stringMatching(
      /21 comparisons, and found 1 clear slowdown\. The worst ran at 0\.50×.*ANALYZE: PostgreSQL 17/,
    ),
  ]);
});

test("a self-check that finds differences says not to trust the machine, and has no published figures", () => {
  const cells = cellsOf({ selfCheck: true }, () => 1.2);
  expect(adviseFromCells(cells, true)).toEqual([expect.stringMatching(/ 0 of \d+ cells.*quieter machine/)]);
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

test("the gains add up the indexes for the default io_method, and not for the best, coldest first", () => {
  const wish = { workloads: ["pgstatindex"], indexTypes: ["float"], rows: [50_000] };
  const cells = cellsOf(wish, ({ cache, ioMethod }) =>
    ioMethod === "worker" ? { cold: 1.5, "os-cache": 0.5, "shared-buffers": 1 }[cache] : 9,
  ).map((cell) => ({
    ...cell,
    ...(cell.cache === "cold" && { baselineReadCalls: 1600, candidateReadCalls: 100 }),
  }));
  expect(describeGains(cells)).toEqual([
    expect.stringMatching(
      /^Reading 2 indexes from disk takes 200 ms with the streaming patch and (29\d|30\d) ms without: a speed-up of 1\.50× \(1\.4\d–1\.5\d\), with 94% fewer read calls \(io_method = worker\)\.$/,
    ),
    expect.stringMatching(/from the OS cache .*: streaming is slower, at 0\.50× the speed \(io_method/),
    expect.stringMatching(/from shared buffers .*: no clear difference \(io_method/),
  ]);
  expect(describeGains(cellsOf({ workloads: ["analyze"] }, () => 2))).toEqual([]);
});

test("one stall in two rounds is called too noisy, and gives no advice to keep a setting", () => {
  const cells = planCells(labRequestInput.parse({ workloads: ["pgstathashindex"], caches: ["cold"] })).map(
    (plan) => {
      const baselineMs = plan.ioMethod === "worker" ? [10, 10] : [10, 200];
      return judgeCell(plan, { ...NO_RESULT, baselineMs, candidateMs: [10, 10] }, false);
    },
  );
  const stalled = cells.find(({ ioMethod }) => ioMethod === "sync");
  expect(stalled.interval.high).toBeGreaterThan(8e8);
  expect([formatComparison(stalled), describeOutcome(stalled)]).toEqual(["4.47× (very wide)", "too noisy"]);
  expect(describeGains([stalled])[0]).toContain("too noisy to tell them apart");
  const pair = [stalled, cells.find(({ ioMethod }) => ioMethod === "worker")];
  expect(adviseFromCells(pair, false)[0]).toContain("To choose an io_method");
});

test("no times give a speed-up or an interval with an absurd figure, or one that hides the verdict", () => {
  const time = fc.double({ min: -3, max: 6, noNaN: true }).map((power) => 10 ** power);
  const figure = String.raw`(?!0\.00)(\d{1,2}\.\d\d|\d{3,4}|<0\.01|>9999)`;
  const interval = `${figure}–${figure}|${figure} or (more|less)|very wide`;
  const property = fc.property(fc.array(fc.tuple(time, time), { minLength: 2, maxLength: 8 }), (rounds) => {
    const comparison = compareRuns(
      rounds.map(([baseline]) => baseline),
      rounds.map(([, candidate]) => candidate),
    );
    const text = formatComparison(comparison);
    expect(text).toMatch(new RegExp(`^${figure}× \\((${interval})\\)$`));
    const implied = { wide: "no-difference", more: "faster", less: "slower" }[/([a-z]+)\)$/.exec(text)?.[1]];
    expect(comparison.verdict).toBe(implied ?? comparison.verdict);
  });
  fc.assert(property, { seed: 16, numRuns: 500 });
});

const QUIET = { totalMs: 4000, otherMs: 80, stolenMs: 0 };

test.each([
  ["a run of 0.1.0", [null, null], null, null],
  ["a moment", [{ totalMs: 100, otherMs: 90, stolenMs: 0 }], null, null],
  ["rounding", [{ ...QUIET, otherMs: -20 }], 0, null],
  ["a quiet machine", [QUIET, QUIET], 2, null],
  [
    "a neighbour",
    [QUIET, { ...QUIET, otherMs: 3920 }],
    50,
    "this run: other processes used 50% of the CPU time.",
  ],
  ["steal", [{ ...QUIET, stolenMs: 400 }], 2, "used 2% of the CPU time, and 10% was lost to CPU steal."],
  [
    "a burst",
    [QUIET, QUIET, QUIET, { ...QUIET, otherMs: 2000 }],
    14,
    "1 of 4 cells: other processes used 50%",
  ],
])("the load and the warning for %s", (_, cpuTimes, otherCpuPercent, warning) => {
  const [cell] = cellsOf({}, () => 1);
  const cells = cpuTimes.map((cpuTime) => ({ ...cell, cpuTime }));
  expect(loadDuring(cells)?.otherCpuPercent ?? null).toBe(otherCpuPercent);
  expect(warnOfLoad(cells)).toEqual(warning && expect.stringContaining(warning));
});
