import { expect, test } from "vitest";
import { readMentions } from "./affected.ts";
import { compare } from "./compare.ts";
import { formatChange } from "./format.ts";

const steady = (count, calls, blocks, ms, rows = 1) =>
  Array.from({ length: count }, () => ({
    calls,
    blocks: calls * blocks,
    totalMs: calls * ms,
    rows: calls * rows,
  }));
const statement = (before, after, more = {}) => ({
  ...{ statementId: 1, queryId: "1", predictedMsPerCall: null, predictedBlocksPerCall: null },
  ...{ before, after, isWrite: false, isTied: false, growth: 1, isLongAverage: false, ...more },
});
const judge = (affected, more = {}) =>
  compare({ affected, control: [], addsIndex: false, isOver: false, ...more });
const controlAt = (timeRatio) => [{ before: steady(4, 50, 5, 1), after: steady(4, 50, 5, timeRatio) }];

test("a result comes with the first interval that has enough calls, with the prediction beside it", () => {
  const predicted = { isTied: true, predictedBlocksPerCall: 5, predictedMsPerCall: 0.5 };
  const helped = (calls) => statement(steady(1, 20, 1000, 10), steady(1, calls, 4, 0.1), predicted);
  const bystander = statement(steady(1, 900, 3, 0.1), steady(1, 900, 3, 0.1));
  expect(judge([helped(9), bystander])).toMatchObject({ verdict: "waiting", blocksRatio: null });
  expect(judge([helped(9)], { isOver: true }).verdict).toBe("unknown");
  const served = statement(steady(1, 20, 4, 0.1), [], { isTied: true });
  expect(judge([served, bystander]).verdict).toBe("waiting");
  expect(judge([]).verdict).toBe("unknown");
  expect(judge([bystander]).verdict).toBe("unchanged");
  expect(judge([bystander, helped(10)])).toMatchObject({
    verdict: "improved",
    summary: "1 statement now touches 250× fewer blocks per call, and takes 100× less time.",
    ...{ blocksRatio: 0.004, predictedBlocksRatio: 0.005, predictedTimeRatio: 0.05 },
    statements: [{ after: { calls: 10, blocksPerCall: 4 } }, { after: { calls: 900 } }],
  });
});

test("time alone counts only well beyond the control, and more blocks in less time do not", () => {
  const slower = statement(steady(4, 50, 100, 2), steady(4, 50, 100, 20));
  expect(judge([slower], { control: controlAt(1.2) }).verdict).toBe("regressed");
  expect(judge([slower], { control: controlAt(6) }).verdict).toBe("unchanged");
  expect(judge([slower]).verdict).toBe("unchanged");
  expect(judge([statement(steady(4, 50, 100, 9), steady(4, 50, 3000, 6))]).verdict).toBe("unchanged");
});

test("a write may pay for a new index, but not more than that saves", () => {
  const write = (blocks, ms) =>
    statement(steady(4, 1000, 6, 0.05), steady(4, 1000, blocks, ms), { isWrite: true });
  const read = statement(steady(4, 100, 1000, 10), steady(4, 100, 4, 0.1));
  expect(judge([write(10, 0.08)], { addsIndex: true }).verdict).toBe("unchanged");
  expect(judge([write(40, 0.2)], { addsIndex: true }).verdict).toBe("regressed");
  expect(judge([write(40, 0.2), read], { addsIndex: true }).verdict).toBe("improved");
});

/** Skewed parameters, a table that grows, a busy machine and a changing number of calls. `harm` is the change's. */
function simulate(random, harm) {
  const between = (low, high) => low * (high / low) ** random();
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const [beforeCount, afterCount] = [Math.floor(between(1, 8)), Math.floor(between(1, 8))];
  const stepGrowth = between(1, 1.25);
  const slowdown = between(0.5, 20);
  const loads = Array.from({ length: 16 }, () => Math.exp(0.3 * normal()));
  function series(factor, grows) {
    const [blocks, skew, calls] = [between(3, 3000), 1.2 * random(), between(12, 60)];
    const interval = (step) => {
      const count = Math.ceil(calls * between(1, 2));
      let total = 0;
      for (let call = 0; call < count; call += 1) total += blocks * Math.exp(skew * normal());
      total *= (grows ? stepGrowth ** step : 1) * (step > 0 ? factor : 1);
      const totalMs = 0.01 * total * loads[step + 8] * Math.exp(0.2 * normal()) * (step > 0 ? slowdown : 1);
      return { calls: count, blocks: total, totalMs, rows: count };
    };
    return {
      before: Array.from({ length: beforeCount }, (_, at) => interval(-1 - at)),
      after: Array.from({ length: afterCount }, (_, at) => interval(1 + at)),
    };
  }
  const growth = stepGrowth ** (beforeCount + afterCount);
  const affected = [harm, 1, 1, 1].map((factor) => ({
    ...statement([], []),
    ...series(factor, true),
    growth,
  }));
  return judge(affected, { control: [series(1, false), series(1, false), series(1, false)] }).verdict;
}

test("noise, growth and a general slowdown raise no alarm, and a lost index does", () => {
  let state = 20;
  function random() {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  }
  const verdicts = (harm, length) => Array.from({ length }, () => simulate(random, harm));
  expect(verdicts(1, 500).filter((verdict) => verdict === "regressed")).toEqual([]);
  expect(verdicts(100, 100).filter((verdict) => verdict === "regressed").length).toBeGreaterThan(95);
});

test("a change says its direction, in two digits", () => {
  expect([0.01289, 0.8, 1.001, 1.3, 48.87].map((ratio) => formatChange(ratio, "fewer")).join()).toBe(
    "78× fewer,20% fewer,as many,30% more,49× as many",
  );
});

test("a statement's names are read as SQL folds them, and a row lock is no write", () => {
  const { names, isWrite } = readMentions(
    'SELECT * FROM Public.Orders JOIN "Line ""Item""" USING (id) FOR NO KEY UPDATE',
  );
  expect([names.has("orders"), names.has('Line "Item"'), isWrite]).toEqual([true, true, false]);
  expect(readMentions("WITH gone AS (DELETE FROM t RETURNING k) SELECT $1").isWrite).toBe(true);
});
