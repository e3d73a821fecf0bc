import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mean, median, pairedRatio, standardDeviation, studentT95 } from "./statistics.ts";

const seeded = { seed: 20, numRuns: 200 };
const times = fc.array(fc.double({ min: 0.01, max: 1e6, noNaN: true }), { minLength: 2, maxLength: 30 });

describe("summaries", () => {
  test("are unknown without enough values", () => {
    expect([mean([]), median([]), standardDeviation([4])]).toEqual([null, null, null]);
  });

  test("match worked examples", () => {
    expect(mean([1, 2, 9])).toBe(4);
    expect([median([7]), median([100, 9, 20]), median([100, 9, 20, 1])]).toEqual([7, 20, 14.5]);
    expect(standardDeviation([1, 3, 5])).toBe(2);
  });

  test("the median splits the values in half, and leaves them in their order", () => {
    const property = fc.property(times, (values) => {
      const middle = median(Object.freeze(values));
      expect(values.filter((value) => value <= middle).length * 2).toBeGreaterThanOrEqual(values.length);
      expect(values.filter((value) => value >= middle).length * 2).toBeGreaterThanOrEqual(values.length);
    });
    fc.assert(property, seeded);
  });
});

describe("studentT95", () => {
  test.each([
    [1, 12.706],
    [2, 4.303],
    [3, 3.182],
    [4.9, 2.776],
    [9, 2.262],
    [30, 2.042],
    [120, 1.98],
    [Infinity, 1.96],
  ])("at %d degrees of freedom is the tables' %d", (degrees, critical) => {
    expect(studentT95(degrees)).toBeCloseTo(critical, 3);
  });

  test.each([0, -1, 0.5, NaN])("refuses %d", (degrees) => {
    expect(() => studentT95(degrees)).toThrow(RangeError);
  });
});

describe("pairedRatio", () => {
  test("claims no more than the pairs allow", () => {
    expect(pairedRatio([], [])).toBeNull();
    expect(pairedRatio([6], [3])).toEqual({ ratio: 2, interval: null });
    expect(() => pairedRatio([1, 2], [1])).toThrow(RangeError);
    expect(() => pairedRatio([1], [0])).toThrow(RangeError);
  });

  test("drift that slows both sides of a pair cancels", () => {
    const property = fc.property(times, (drift) => {
      const { interval } = pairedRatio(
        drift.map((time) => time * 1.5),
        drift,
      );
      expect(interval.low).toBeCloseTo(1.5, 9);
      expect(interval.high).toBeCloseTo(1.5, 9);
    });
    fc.assert(property, seeded);
  });

  test("one stalled run does not move it", () => {
    expect(pairedRatio([20, 20, 20, 20, 20], [10, 10, 500, 10, 10]).ratio).toBeCloseTo(2, 9);
  });

  test.each([3, 5, 24])("the interval of %i pairs holds the true ratio about 95 times in 100", (length) => {
    let state = 20;
    const uniform = () => {
      state = (state * 48271) % 2147483647;
      return state / 2147483647;
    };
    const runs = (ms) => Array.from({ length }, () => ms * Math.exp((uniform() + uniform() - 1) / 2));
    const intervals = Array.from({ length: 2000 }, () => pairedRatio(runs(20), runs(10)).interval);
    const share = intervals.filter(({ low, high }) => low <= 2 && 2 <= high).length / intervals.length;
    expect(share).toBeGreaterThan(0.93);
    expect(share).toBeLessThan(0.97);
  });
});
