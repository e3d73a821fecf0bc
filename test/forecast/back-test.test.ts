import { expect, test } from "vitest";
import { backTest, HOUR_MS, inputUpTo, readRecordings, rebuildTest } from "../../bench/forecast.ts";
import { forecastIndex } from "../../server/forecast/forecast.ts";
import { mean } from "../../server/platform/statistics.ts";
import { SETS } from "./record.ts";

const heldOut = await readRecordings("held-out");
const trials = heldOut.map(backTest);
const rebuilt = await readRecordings("rebuilds");
const average = (values: number[]) => mean(values) ?? Number.NaN;

test("the held-out histories cover every workload and shape, and share no seed with tuning", async () => {
  const tuningSeeds = (await readRecordings("tuning")).map(({ seed }) => seed);
  expect(heldOut.map(({ seed }) => seed)).toEqual(SETS["held-out"]?.map(({ seed }) => seed));
  expect(heldOut.filter(({ seed }) => tuningSeeds.includes(seed))).toEqual([]);
  expect(heldOut.length).toBeGreaterThanOrEqual(20);
  expect(new Set(heldOut.map(({ workload }) => workload)).size).toBe(5);
  expect(new Set(trials.map(({ truth }) => truth)).size).toBe(3);
});

test("the first half gives the right shape in 9 of 10", () => {
  expect(average(trials.map(({ truth, named }) => Number(truth === named)))).toBeGreaterThanOrEqual(0.9);
});

test("so it does with a third of the measurements missing, and seconds apart", () => {
  const right = trials.map(({ recording, truth }) => {
    const input = inputUpTo(recording, 32, 2000);
    const points = input.points.filter((_, step) => step % 5 !== 3 && (step < 15 || step > 19));
    return Number(forecastIndex({ ...input, points }).shape === truth);
  });
  expect(average(right)).toBeGreaterThanOrEqual(0.9);
});

test("it errs less than no change and a straight line, and its bands hold", () => {
  const error = average(trials.map(({ errors }) => errors.forecast));
  expect(error).toBeLessThan(0.6 * average(trials.map(({ errors }) => errors.noChange)));
  expect(error).toBeLessThan(0.6 * average(trials.map(({ errors }) => errors.straightLine)));
  expect(average(trials.map(({ coverage }) => coverage))).toBeGreaterThanOrEqual(0.9);
  const crossings = trials.flatMap((trial) => trial.crossings);
  expect(average(crossings.map(({ isInBand }) => Number(isInBand)))).toBeGreaterThanOrEqual(0.8);
});

test.for(rebuilt.filter(({ workload }) => workload !== "append-only"))(
  "two rebuilds tell how long the third lasts: $workload, seed $seed",
  (recording) => {
    const outlook = (stepMs: number) => rebuildTest(recording, stepMs).outlook;
    const { steps } = rebuildTest(recording);
    const { lastsMs, ...hourly } = outlook(HOUR_MS);
    expect(hourly).toMatchObject({ earlierRebuilds: 2, willLast: false });
    // These random keys level off right at 15%, so noise decides when they first pass it.
    const tolerance = recording.workload === "random keys" ? 0.5 * steps : Math.max(2, 0.25 * steps);
    expect(Math.abs((lastsMs ?? 0) / HOUR_MS - steps)).toBeLessThanOrEqual(tolerance);
    expect(outlook(7 * 24 * HOUR_MS).willLast).toBe(true);
  },
);

test("a rebuild of an append-only index holds for as long as it was watched", () => {
  const recording = rebuilt.find(({ workload }) => workload === "append-only");
  expect(recording && forecastIndex(inputUpTo(recording, 119, 24 * HOUR_MS)).rebuild).toMatchObject({
    lastsMs: null,
    lastsAtLeastMs: 39 * 24 * HOUR_MS,
    willLast: true,
  });
});
