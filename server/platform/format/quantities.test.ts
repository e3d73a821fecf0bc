import { expect, test } from "vitest";
import { formatBytes, formatDuration, formatMarginPoints, formatPercent, formatShare } from "./quantities.ts";

test.each([
  [0, "0 B"],
  [8192, "8 kB"],
  [1024 ** 2 - 1, "1.0 MB"],
  [99.96 * 1024 ** 2, "100 MB"],
  [262144 * 8192, "2.0 GB"],
  [null, "unknown"],
])("%s bytes read %s", (bytes, text) => expect(formatBytes(bytes)).toBe(text));

test.each([
  [0.123, "0.12 ms"],
  [999.6, "1.0 s"],
  [59_990, "1 min 0 s"],
  [3_599_900, "1 h 0 min"],
  [null, "unknown"],
])("%s ms read %s", (ms, text) => expect(formatDuration(ms)).toBe(text));

test("an unknown percentage is not zero", () => {
  expect([formatPercent(null), formatPercent(0)]).toEqual(["unknown", "0.0%"]);
});

test("rounding hides neither a small share nor a small margin", () => {
  expect([0, 1, 500, 999, 1000].map((part) => formatShare(part, 1000))).toEqual([
    "0%",
    "<1%",
    "50%",
    ">99%",
    "100%",
  ]);
  expect([0.01, 0.3, 0.31].map(formatMarginPoints)).toEqual(["± 0.1", "± 0.3", "± 0.4"]);
});
