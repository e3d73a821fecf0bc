import fc from "fast-check";
import { expect, test } from "vitest";
import { parseGoal } from "./goal.ts";
import { planCandidates } from "./planner.ts";

const MB = 2 ** 20;

// A model of a disk. Each relation has a size and a size after a rebuild, and the tests run the plan's steps on it.

const relation = (more) =>
  fc.record({ size: fc.integer({ min: 1, max: 900 }), rebuilt: fc.integer({ min: 1, max: 400 }), ...more });
const index = relation({ way: fc.constantFrom("rebuild", "rebuild", "blocking", "drop", "invalid", "none") });
const table = relation({
  way: fc.constantFrom("blocking", "blocking", "online", "none"),
  tail: fc.nat(50),
  indexes: fc.array(index, { maxLength: 4 }),
});
const plans = fc.record({
  tables: fc.array(table, { maxLength: 6 }),
  goalMb: fc.integer({ min: 1, max: 4000 }),
  allowsBlocking: fc.boolean(),
});

function part(relation, freedMb, copyMb) {
  const copyBytes = copyMb * MB;
  return {
    relation,
    reclaimableBytes: freedMb * MB,
    marginBytes: 0,
    copyBytes,
    sortBytes: 0,
    walBytes: copyBytes,
  };
}

function candidate(kind, subject, parts, blocksWrites = false, needs = []) {
  const action = { kind, subject, blocksWrites, cautions: [] };
  return { action, parts, needs, isAdvised: true, obstacle: null, turn: 0 };
}

const rebuilt = (one) => part(one, one.size - one.rebuilt, one.rebuilt);
const tailOf = (table) => Math.min(table.tail, table.size - table.rebuilt);

function candidatesOf(table) {
  const drops = table.indexes
    .filter(({ way }) => way === "drop" || way === "invalid")
    .map((index) => candidate("drop", index, [part(index, index.size, 0)]));
  const rebuilds = table.indexes
    .filter(({ way, size, rebuilt }) => (way === "rebuild" || way === "blocking") && size > rebuilt)
    .map((index) => candidate("rebuild", index, [rebuilt(index)], index.way === "blocking"));
  if (table.way === "none" || table.size <= table.rebuilt) return [...drops, ...rebuilds];
  const needs = drops.filter(({ action }) => action.subject.way === "invalid");
  return [
    ...[...drops, ...rebuilds, candidate("vacuum", table, [part(table, tailOf(table), 0)])],
    candidate("rewrite", table, [table, ...table.indexes].map(rebuilt), table.way === "blocking", needs),
  ];
}

function planOf(candidates, goalMb, allowsBlocking = false) {
  const database = { name: "shop", wholeBytes: 1000 * MB, listedAt: null, candidates };
  return planCandidates([database], { goal: goalMb && { bytes: goalMb * MB }, allowsBlocking });
}

/** Null if a rewrite meets an invalid index. */
function run(steps) {
  const sizes = new Map();
  const sizeOf = (one) => sizes.get(one) ?? one.size;
  const totals = [];
  let [freed, peak, writtenTwice] = [0, 0, 0];
  for (const { kind, subject } of steps) {
    const touched = [subject, ...(kind === "rewrite" ? subject.indexes : [])].filter(sizeOf);
    if (kind === "rewrite" && touched.some(({ way }) => way === "invalid")) return null;
    const after = (one) => (kind === "drop" ? 0 : kind === "vacuum" ? one.size - tailOf(one) : one.rebuilt);
    if (kind === "rebuild" || kind === "rewrite")
      peak = Math.max(peak, touched.reduce((sum, one) => sum + one.rebuilt, 0) - freed);
    for (const one of touched) {
      freed += sizeOf(one) - after(one);
      writtenTwice += Number(sizes.has(one));
      sizes.set(one, after(one));
    }
    totals.push(freed * MB);
  }
  return { freedBytes: freed * MB, peakBytes: peak * MB, totals, writtenTwice };
}

const holds = (check) =>
  fc.assert(
    fc.property(plans, ({ tables, goalMb, allowsBlocking }) => {
      const candidates = tables.flatMap(candidatesOf);
      check(planOf(candidates, goalMb, allowsBlocking), candidates);
    }),
    { seed: 17, numRuns: 200 },
  );

test("running the steps reclaims what each promises, within the peak, and touches no relation twice", () => {
  holds(({ steps, reclaimableBytes, peakExtraDiskBytes, goalBytes, isGoalMet, shortfallBytes }) => {
    expect(run(steps)).toEqual({
      ...{ freedBytes: reclaimableBytes, peakBytes: peakExtraDiskBytes, writtenTwice: 0 },
      totals: steps.map(({ runningTotalBytes }) => runningTotalBytes),
    });
    expect(shortfallBytes).toBe(isGoalMet ? 0 : goalBytes - reclaimableBytes);
  });
});

test("no step can be spared, and taking one first does not lower the peak", () => {
  holds(({ steps, goalBytes, peakExtraDiskBytes }) => {
    steps.forEach((step, at) => {
      expect(run(steps.toSpliced(at, 1))?.freedBytes ?? 0).toBeLessThan(goalBytes);
      const sooner = run([step, ...steps.toSpliced(at, 1)]);
      expect(sooner?.peakBytes ?? Infinity).toBeGreaterThanOrEqual(peakExtraDiskBytes);
    });
  });
});

test("a step blocks writes only if that is allowed and the goal needs it, and the others add what is said", () => {
  holds((plan, candidates) => {
    const [gentle, all] = [false, true].map((allows) => planOf(candidates, 1e9, allows));
    const most = (plan.allowsBlocking ? all : gentle).reclaimableBytes;
    expect(plan.isGoalMet).toBe(most >= plan.goalBytes);
    if (!plan.allowsBlocking || gentle.reclaimableBytes >= plan.goalBytes)
      expect(plan.steps.filter(({ blocksWrites }) => blocksWrites)).toEqual([]);
    expect(gentle.reclaimableBytes + gentle.blockingBytes).toBe(all.reclaimableBytes);
  });
});

test("a small goal is met by small steps, although a huge index is more bloated", () => {
  const indexes = [
    [100_000, 10_000],
    [60, 30],
    [50, 25],
    [20, 18],
  ].map(([size, rebuilt]) => ({ size, rebuilt, way: "rebuild" }));
  const { steps } = planOf(candidatesOf({ way: "none", indexes }), 50);
  expect(steps.map(({ subject }) => subject.size)).toEqual([50, 60]);
});

test("a goal is a size or a share, as people type them", () => {
  expect(["200GB", " 200 gb", "1.5 TB", "1,5GiB", "5000000", "30%", "12.5 %"].map(parseGoal)).toEqual([
    ...[200 * 2 ** 30, 200 * 2 ** 30, 1.5 * 2 ** 40, 1.5 * 2 ** 30, 5e6].map((bytes) => ({ bytes })),
    ...[{ percent: 30 }, { percent: 12.5 }],
  ]);
  expect(() => parseGoal("30")).toThrow("as in 30GB or 30%");
  for (const text of ["", "lots", "-1GB", "0GB", "0%", "101%", "%", "1,500 GB", "30%%", "99999999TB"])
    expect(() => parseGoal(text), text).toThrow(/^Give a s/);
});
