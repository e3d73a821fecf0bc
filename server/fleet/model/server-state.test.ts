import { expect, test } from "vitest";
import type { Server } from "./server.ts";
import { serverState } from "./server-state.ts";

const FRIDAY = "2026-01-30T03:00:10Z";

function state(now: string, change: object = {}) {
  const server = {
    schedule: { kind: "interval", seconds: 3600 },
    budget: { allowedHours: null },
    cluster: { members: [] },
    activeRuns: [],
    verdict: { notChecked: [] },
    createdAt: "2026-01-01T00:00:00Z",
    measuredAt: FRIDAY,
    lastRun: { status: "succeeded", finishedAt: FRIDAY },
    ...change,
  };
  return serverState(server as Server, Date.parse(now));
}

test("a server is stale once two snapshots are missing", () => {
  expect(state("2026-01-30T04:30Z")).toBe("current");
  expect(state("2026-01-30T05:05Z")).toBe("stale");
  expect(state("2026-01-30T05:05Z", { paused: true })).toBe("paused");
});

test("a weekday schedule is not stale over the weekend", () => {
  const schedule = { kind: "cron", expression: "0 3 * * 1-5", timeZone: "UTC" };
  expect(state("2026-02-02T02:00Z", { schedule })).toBe("current");
  expect(state("2026-02-03T04:00Z", { schedule })).toBe("stale");
});

test("a server is not stale while it waits for its allowed hours", () => {
  const budget = { allowedHours: { from: "01:00", to: "03:30", timeZone: "UTC" } };
  expect(state("2026-01-31T01:30Z", { budget })).toBe("current");
  expect(state("2026-01-31T02:05Z", { budget })).toBe("stale");
});

test("a failed run, or the scan of one index, makes nothing fresh", () => {
  const now = "2026-01-31T00:00Z";
  expect(state(now, { measuredAt: now })).toBe("stale");
  expect(state(now, { measuredAt: now, activeRuns: [{ kind: "snapshot", indexId: null }] })).toBe("current");
  expect(state(now, { lastRun: { status: "failed", finishedAt: now } })).toBe("failing");
});
