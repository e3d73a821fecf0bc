import fc from "fast-check";
import { expect, test } from "vitest";
import { describeComparison } from "./format.ts";
import { judgePair, summarisePairs } from "./pairs.ts";
import { speedUpsByRun, sumTimings } from "./totals.ts";

const scan = (durationMs, pagesHit = 0, readCalls = null) => ({
  durationMs,
  pagesHit,
  pagesRead: 100 - pagesHit,
  readCalls,
});
const pair = (first, on, off, ioMethod = "worker") =>
  judgePair({ runId: 1, measuredAt: "", first, on, off, ioMethod, osCache: "unknown" });
const ORDERS = ["on", "off", "on", "off", "on", "off"];
const timed = (indexId, sizeBytes, pairs) => ({ indexId, sizeBytes, summary: summarisePairs(pairs) });
const steady = (on, off, count = 4) => ORDERS.slice(0, count).map((first) => pair(first, on, off));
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
      const { ratio, onMs, offMs } = summarisePairs(pairs);
      expect(ratio).toBeCloseTo(gain, 6);
      expect(offMs / onMs).toBeCloseTo(gain, 6);
    }),
    { seed: 2 },
  );
});

function noisyScans() {
  let state = 7;
  const uniform = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return (ms = 10) =>
    scan(ms * Math.exp(0.2 * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())));
}

test("with no true difference, about one verdict in twenty claims one", () => {
  const noisy = noisyScans();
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

const runAt = (runId, hits) =>
  hits.map((hit, at) => ({ ...pair(ORDERS[at], scan(10, hit), scan(20, hit + 2)), runId }));

test("the warming that a run causes does not split its pairs, and a real change of cache does", () => {
  const warming = runAt(1, [4, 8, 12, 16]);
  expect(summarisePairs(warming)).toMatchObject({ pairCount: 4, bufferState: "mixed" });
  expect(warming.map(({ bufferState }) => bufferState)).toEqual([
    "outside-shared-buffers",
    "outside-shared-buffers",
    "mixed",
    "mixed",
  ]);
  expect(summarisePairs(runAt(1, [0, 0, 95, 95]))).toMatchObject({
    pairCount: 2,
    bufferState: "shared-buffers",
  });
});

test("a run just across the border of a cache state keeps the earlier pairs, and one far across does not", () => {
  const earlier = runAt(1, [6, 6, 6, 6, 6, 6]);
  expect(summarisePairs([...earlier, ...runAt(2, [11, 11])])).toMatchObject({
    pairCount: 8,
    bufferState: "outside-shared-buffers",
    verdict: "faster",
  });
  expect(summarisePairs([...earlier, ...runAt(2, [25, 25])])).toMatchObject({
    pairCount: 2,
    bufferState: "mixed",
  });
  // A run's last pair is its warmest, and does not speak for it.
  expect(summarisePairs([...runAt(1, [50, 50]), ...runAt(2, [3, 11])])).toMatchObject({
    pairCount: 2,
    bufferState: "outside-shared-buffers",
  });
});

test("a scan that found every page cached is not said to have saved read calls", () => {
  expect(describeComparison("it", summarisePairs(steady(scan(1, 100, 0), scan(1, 95, 5))))).toBe(
    "Reading it takes 1.0 ms with streaming and 1.0 ms without: a difference within the noise.",
  );
});

test("a total finds a gain that its indexes are too noisy to show one by one", () => {
  const noisy = noisyScans();
  const runs = Array.from({ length: 200 }, () =>
    Array.from({ length: 10 }, (_, id) =>
      timed(
        id,
        1,
        ORDERS.slice(0, 4).map((first) => pair(first, noisy(10), noisy(12.5))),
      ),
    ),
  );
  const fasterShare = (all) => all.filter(({ verdict }) => verdict === "faster").length / all.length;
  expect(fasterShare(runs.flat().map(({ summary }) => summary))).toBeLessThan(0.3);
  expect(fasterShare(runs.map((indexes) => sumTimings(indexes)[0]))).toBeGreaterThan(0.95);
});

test.for([[[10, 10, 10, 10, 10]], [[100, 10, 1]]])(
  "with no true difference, at most about one total in twenty claims one (%j ms)",
  ([times]) => {
    const noisy = noisyScans();
    const pairsOf = (ms) => ORDERS.slice(0, 4).map((first) => pair(first, noisy(ms), noisy(ms)));
    const verdicts = Array.from(
      { length: 1000 },
      () => sumTimings(times.map((ms, id) => timed(id, 1, pairsOf(ms))))[0].verdict,
    );
    const share = verdicts.filter((verdict) => verdict !== "no-difference").length / verdicts.length;
    expect(share).toBeGreaterThan(0.01);
    expect(share).toBeLessThan(0.08);
  },
);

test("only like cache states are summed, and the largest that read pages leads, whatever it shows", () => {
  const indexes = [
    timed(1, 900, steady(scan(1, 100, 0), scan(1, 100, 0))),
    timed(2, 10, steady(scan(10, 50, 4), scan(90, 50, 50))),
    timed(3, 30, steady(scan(30, 0, 7), scan(20, 0, 100))),
    timed(4, 20, steady(scan(20, 0, 7), scan(20, 0, 100))),
    timed(5, 500, steady(scan(1, 0, 7), scan(99, 0, 100), 2)),
  ];
  const totals = sumTimings(indexes);
  expect(totals.map(({ indexIds }) => indexIds)).toEqual([[3, 4], [2], [1]]);
  expect(totals[0]).toMatchObject({ sizeBytes: 50, pairCount: 8, verdict: "slower" });
  expect(describeComparison("them", totals[0])).toBe(
    "Reading them takes 50.0 ms with streaming and 40.0 ms without: streaming is slower here, taking 1.25× as long, though with 93% fewer read calls (14 against 200).",
  );
  expect(describeComparison("it", totals[2])).toBe(
    "Reading it takes 1.0 ms with streaming and 1.0 ms without: a difference within the noise.",
  );
  const uncounted = timed(6, 1, steady(scan(10), scan(50)));
  expect(describeComparison("them", sumTimings([indexes[3], uncounted])[0])).toBe(
    "Reading them takes 30.0 ms with streaming and 70.0 ms without: a 2.33× speed-up.",
  );
  expect(describeComparison("it", sumTimings([indexes[4]])[0])).toContain("too few pairs");
});

test("a run has one point for each cache state, weighted by time", () => {
  const points = speedUpsByRun([
    steady(scan(10), scan(40)),
    steady(scan(30), scan(40)),
    steady(scan(1, 100), scan(1, 100)),
  ]);
  expect(points).toMatchObject([
    { bufferState: "outside-shared-buffers", indexCount: 2, pairCount: 8, ratio: expect.closeTo(2) },
    { bufferState: "shared-buffers", indexCount: 1, ratio: 1 },
  ]);
});
