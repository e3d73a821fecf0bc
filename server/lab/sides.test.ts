import { expect, test } from "vitest";
import { compareRuns } from "./results/cells.ts";
import { runInterleaved } from "./sides.ts";

function contenders(calls) {
  const record = (name) => async () => calls.push(name);
  return { a: record("a"), b: record("b"), c: record("c") };
}

test("six rounds run three contenders in all six orders, after a round that is not kept", async () => {
  const calls = [];
  const results = await runInterleaved(contenders(calls), { rounds: 6 });
  const orders = calls.join("").match(/.../g).slice(1);
  expect(orders.toSorted()).toEqual(["abc", "acb", "bac", "bca", "cab", "cba"]);
  expect(results.a.map((callNumber) => Math.ceil(callNumber / 3))).toEqual([2, 3, 4, 5, 6, 7]);
});

test("stops when cancelled", async () => {
  const calls = [];
  const controller = new AbortController();
  const onRound = () => controller.abort(new Error("cancelled"));
  const running = runInterleaved(contenders(calls), { rounds: 6, signal: controller.signal, onRound });
  await expect(running).rejects.toThrow("cancelled");
  expect(calls).toHaveLength(3);
});

test.each([
  [[20, 21, 19], [10, 10, 10], "faster"],
  [[10, 10, 10], [20, 21, 19], "slower"],
  [[30, 9, 14], [10, 10, 10], "no-difference"],
  [[20], [10], "too-few-runs"],
  [[], [], "too-few-runs"],
])("%j against %j is %s", (baselineMs, candidateMs, verdict) => {
  expect(compareRuns(baselineMs, candidateMs).verdict).toBe(verdict);
});
