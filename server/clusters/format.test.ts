import { expect, test } from "vitest";
import { formatBudget } from "./format.ts";
import { DEFAULT_BUDGET, NO_BUDGET } from "./model.ts";

test("a budget reads as sentences, with its pages as bytes too", () => {
  expect(formatBudget(DEFAULT_BUDGET)).toBe(
    "A run reads at most 262,144 pages (2.0 GB), at up to 50 MB/s, and stops after 10 minutes. Schedules run at any hour. An unchanged index is measured again after 24 hours.",
  );
  const night = { from: "22:00", to: "06:00", timeZone: "UTC" };
  expect(formatBudget({ ...NO_BUDGET, fullScanHours: night, fullScanOnStandby: true })).toMatch(
    /any number of pages, at full speed, and has no time limit.*every snapshot.*from 22:00 to 06:00 \(UTC\) or on a standby/,
  );
});
