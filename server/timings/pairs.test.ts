import fc from "fast-check";
import { expect, test } from "vitest";
import { judgePair, summarisePairs } from "./pairs.ts";

const scan = (durationMs, pagesHit = 0) => ({ durationMs, pagesHit, pagesRead: 100 - pagesHit });
const pair = (first, on, off, ioMethod = "worker") =>
  judgePair({ measuredAt: "", first, on, off, ioMethod, osCache: "unknown" });
const factor = (min, max) => fc.double({ min, max, noNaN: true });

test("whatever going first costs, and however uneven the orders, only the true gain is reported", () => {
  const orders = fc.array(fc.constantFrom("on", "off"), { maxLength: 20 });
  fc.assert(
    fc.property(factor(0.3, 3), factor(1, 50), orders, (gain, penalty, more) => {
      const pairs = ["on", "off", ...more].map((first) =>
        pair(
          first,
          scan(10 * (first === "on" ? penalty : 1)),
          scan(10 * gain * (first === "off" ? penalty : 1)),
        ),
      );
      expect(summarisePairs(pairs).ratio).toBeCloseTo(gain, 6);
    }),
    { seed: 2 },
  );
});

test("with no true difference, about one verdict in twenty claims one", () => {
  let state = 7;
  const uniform = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const noisy = () =>
    scan(10 * Math.exp(0.2 * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())));
  const verdicts = Array.from(
    { length: 2000 },
    () =>
      summarisePairs([0, 1, 2, 3, 4, 5].map((at) => pair(at % 2 ? "off" : "on", noisy(), noisy()))).verdict,
  );
  const share = verdicts.filter((verdict) => verdict !== "no-difference").length / verdicts.length;
  expect(share).toBeGreaterThan(0.03);
  expect(share).toBeLessThan(0.07);
});

test("one order alone gives no ratio", () => {
  const pairs = [1, 2, 3].map(() => pair("off", scan(10), scan(90)));
  expect(summarisePairs(pairs)).toMatchObject({ ratio: null, interval: null, verdict: "too-few-pairs" });
});

test("pairs from another cache state or io_method, and pairs that met two states, are left out", () => {
  const warmed = pair("off", scan(1, 100), scan(90, 0));
  const others = [pair("on", scan(1, 100), scan(1, 100)), pair("on", scan(10), scan(10), "sync")];
  const alike = ["on", "off", "on", "off"].map((first, at) => pair(first, scan(10), scan(5 + at / 10)));
  expect(warmed.bufferState).toBeNull();
  expect(summarisePairs([warmed])).toBeNull();
  expect(summarisePairs([...others, ...alike, warmed])).toMatchObject({
    pairCount: 4,
    bufferState: "outside-shared-buffers",
    spread: { low: 0.5, high: 0.53 },
    verdict: "slower",
  });
});
