import { expect, test } from "vitest";
import { expectedDuration } from "./duration.ts";
import { windowCheck } from "./window-check.ts";

const STEP = { kind: "rebuild", accessMethod: "hnsw", database: "shop", quotedName: "own", workBytes: 1000 };
const timing = (workMs, change = {}) => ({ ...STEP, workBytes: 500, workMs, isFinished: true, ...change });
const MINUTE_MS = 60_000;

test("a duration comes from the index, then its access method, then its trial, and never from another method", () => {
  const timings = [
    timing(1),
    timing(20, { quotedName: "other" }),
    timing(300, { kind: "trial-build" }),
    timing(7, { accessMethod: "btree" }),
    timing(7, { kind: "vacuum" }),
    timing(7, { kind: "trial-build", database: "another" }),
  ];
  const from = (first) => expectedDuration(STEP, timings.slice(first));
  expect([0, 1, 2, 3].map(from)).toMatchObject([
    { expectedMs: 2, source: "index" },
    { expectedMs: 40, source: "access-method" },
    { expectedMs: 600, source: "trial-build" },
    { expectedMs: null, source: null },
  ]);
  expect(expectedDuration({ ...STEP, workBytes: 1e9 }, timings.slice(0, 2)).expectedMs).toBe(null);
});

test("an interrupted rebuild refutes a shorter estimate, until one finishes", () => {
  const stopped = timing(900, { workBytes: 1000, isFinished: false });
  expect(expectedDuration(STEP, [stopped, timing(10)])).toMatchObject({ expectedMs: null, atLeastMs: 900 });
  expect(expectedDuration(STEP, [timing(10), stopped])).toMatchObject({ expectedMs: 20, atLeastMs: 0 });
});

test("an unknown duration never passes, and a policy starts it only with time to spare", () => {
  const check = (leftMinutes, terms = {}, duration = {}) =>
    windowCheck([{ workBytes: 1e6, duration: { expectedMs: null, atLeastMs: 0, ...duration } }], {
      ...{ kind: "rebuild", accessMethod: "hnsw", leftMs: leftMinutes * MINUTE_MS },
      ...{ policyWindowMs: 20 * MINUTE_MS, ...terms },
    });
  expect(check(5)).toMatchObject({
    status: "failed",
    isIndexSpecific: true,
    fix: expect.stringContaining("run a trial build"),
  });
  expect(check(11).status).toBe("warning");
  expect(check(5, { policyWindowMs: null }).status).toBe("warning");
  expect(check(5, { accessMethod: "btree" }).status).toBe("warning");
  expect(check(0.01, { accessMethod: "btree" }).status).toBe("failed");
  expect(check(20, {}, { atLeastMs: 19.9 * MINUTE_MS }).summary).toContain("had not finished");
  expect([4, 6].map((minutes) => check(5, {}, { expectedMs: minutes * MINUTE_MS }).status)).toEqual([
    "ok",
    "failed",
  ]);
});
