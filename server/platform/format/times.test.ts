import { expect, test } from "vitest";
import { formatAge, formatDue, formatWallClock, utcOffsetMs } from "./times.ts";

const AT = "2026-01-31T23:30:05Z";
const AT_MS = Date.parse(AT);

test.each([
  [-5000, "just now"],
  [119_999, "119 s ago"],
  [120_000, "2 min ago"],
  [7_200_000, "2 h ago"],
  [3 * 86_400_000, "3 d ago"],
])("an age of %i ms reads %s", (ageMs, text) => {
  expect(formatAge(AT, AT_MS + ageMs)).toBe(text);
});

test("a due time turns overdue only after a minute", () => {
  expect([-5000, 30_000, 180_000].map((lateMs) => formatDue(AT, AT_MS + lateMs))).toEqual([
    "in 5 s",
    "now",
    "3 min overdue",
  ]);
});

test("the wall clock follows the zone over midnight", () => {
  expect(formatWallClock(AT, "Europe/Berlin")).toBe("2026-02-01 00:30:05");
  expect(utcOffsetMs(AT_MS + 400, "Asia/Kathmandu")).toBe(5.75 * 3_600_000);
});

test("a wait that has just begun reads as it was set", () => {
  const due = [1, 4, 24, 72, 720].map((hours) => formatDue(AT, AT_MS - hours * 3_600_000 + 1500));
  expect(due).toEqual(["in 60 min", "in 4 h", "in 24 h", "in 3 d", "in 30 d"]);
});
