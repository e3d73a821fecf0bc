import fc from "fast-check";
import { expect, test } from "vitest";
import { SETTING_READERS } from "./cell.ts";
import { readPatterns, readSchedule, writePatterns, writeSchedule } from "./values.ts";

const every = (seconds) => ({ kind: "interval", seconds });

test.each([
  ["schedule", "15m", every(900)],
  ["schedule", "Every 2 Hours", every(7200)],
  ["schedule", "1h30m", every(5400)],
  ["schedule", "1,1 h", every(3960)],
  ["schedule", "daily", every(86_400)],
  ["schedule", "0 3 * * MON", { kind: "cron", expression: "0 3 * * MON" }],
  ["schedule", "@daily Asia/Tokyo", { kind: "cron", expression: "@daily", timeZone: "Asia/Tokyo" }],
  ["timingSchedule", "None", null],
  ["paused", "TRUE", true],
  ["paused", "n", false],
  ...["100,000", "100.000", "100 000", "100'000", "100000.0"].map((text) => [
    "maxPagesPerRun",
    text,
    100_000,
  ]),
  ["maxMbPerSecond", "12,5", 12.5],
  ["maxMbPerSecond", "0,125", 0.125],
  ["maxMbPerSecond", "50 MB/s", 50],
  ["timeLimitSeconds", "5m", 300],
  ["timeLimitSeconds", "90", 90],
  ["maxAgeHours", "2d", 48],
  ["timingMaxBytes", "1.5 GB", 1.5 * 2 ** 30],
  ["allowedHours", "8:00 – 24:00 UTC", { from: "08:00", to: "00:00", timeZone: "UTC" }],
  ["exclude", "a*; b ,c", ["a*", "b", "c"]],
  ["exclude", '["a,b"]', ["a,b"]],
])("%s reads %j", (setting, text, value) => {
  expect(SETTING_READERS[setting](text)).toEqual(value);
});

test.each([
  ["schedule", "15", "with its unit"],
  ["schedule", "1 month", "with its unit"],
  ["schedule", "@hunter", "with its unit"],
  ["paused", "maybe", "yes or no"],
  ["maxPagesPerRun", "12.5", "whole number"],
  ["maxMbPerSecond", "1,250", "thousands or decimals"],
  ["timingMaxBytes", "5 parsecs", "such as 256MB"],
  ["allowedHours", "10pm-6am", "22:00-06:00"],
  ["include", "[1]", "JSON array"],
])("%s refuses %j", (setting, text, message) => {
  expect(() => SETTING_READERS[setting](text)).toThrow(message);
});

test("any interval and any patterns read back as they were written", () => {
  const pattern = fc.oneof(fc.string({ minLength: 1 }), fc.constantFrom("none", "[a]", " a", "a\nb", "é*"));
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 366 * 86_400 }), fc.array(pattern), (seconds, patterns) => {
      expect(readSchedule(writeSchedule(every(seconds)))).toEqual(every(seconds));
      expect(readPatterns(writePatterns(patterns))).toEqual(patterns);
    }),
    { seed: 4, numRuns: 1000 },
  );
});
