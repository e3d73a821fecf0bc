import fc from "fast-check";
import { expect, test } from "vitest";
import { isWithin } from "../platform/model/schedule.ts";
import { windowAround } from "./policy-rules.ts";

test("a window in the hour that the clocks skip does not open that day", () => {
  const hours = { from: "02:00", to: "03:00", timeZone: "Europe/Berlin" };
  expect(windowAround(hours, new Date("2030-03-30T12:00:00Z"))).toEqual({
    opensAt: new Date("2030-04-01T00:00:00Z"),
    closesAt: new Date("2030-04-01T01:00:00Z"),
  });
});

test("a window is open exactly while its hours hold, also around a change of clocks", () => {
  const clock = fc.constantFrom("00:00", "01:30", "02:00", "02:07", "02:30", "03:00", "04:00", "22:16");
  const changes = fc.constantFrom(
    ["Europe/Berlin", "2030-03-29"],
    ["Europe/Berlin", "2030-10-25"],
    ["America/New_York", "2030-03-08"],
    ["Australia/Lord_Howe", "2030-10-04"],
    ["Asia/Kathmandu", "2030-01-01"],
  );
  const minutes = fc.integer({ min: 0, max: 96 * 60 });
  fc.assert(
    fc.property(clock, clock, changes, minutes, (from, to, [timeZone, day], later) => {
      fc.pre(from !== to);
      const hours = { from, to, timeZone };
      const now = new Date(Date.parse(day) + later * 60_000);
      const { opensAt, closesAt } = windowAround(hours, now);
      expect([closesAt > now, opensAt <= now]).toEqual([true, isWithin(hours, now)]);
      const edges = [opensAt - 1, opensAt, closesAt - 1, closesAt];
      expect(edges.map((at) => isWithin(hours, at))).toEqual([false, true, true, false]);
    }),
    { seed: 7, numRuns: 300 },
  );
});
