import fc from "fast-check";
import { expect, test } from "vitest";
import { hoursInput, isWithin, nextOpening } from "./schedule.ts";

test("a moment is within the hours exactly when the local clock says so", () => {
  const minutes = fc.integer({ min: 0, max: 1439 });
  const clock = (minute) => new Date(minute * 60_000).toISOString().slice(11, 16);
  const zones = fc.constantFrom("UTC", "Asia/Kolkata", "Pacific/Kiritimati", "America/Phoenix");
  const moments = fc.integer({ min: 1.7e9, max: 1.9e9 });
  fc.assert(
    fc.property(minutes, minutes, zones, moments, (start, end, timeZone, seconds) => {
      fc.pre(start !== end);
      const [from, to, moment] = [clock(start), clock(end), new Date(seconds * 1000)];
      const now = moment.toLocaleTimeString("en-GB", { timeZone }).slice(0, 5);
      expect(isWithin({ from, to, timeZone }, moment)).toBe(
        from < to ? from <= now && now < to : now >= from || now < to,
      );
    }),
    { seed: 4 },
  );
});

test("the hours open at their start and close at their end, also on the nights when the clocks change", () => {
  const hours = { from: "22:00", to: "06:00", timeZone: "Europe/Berlin" };
  const within = (time) => isWithin(hours, new Date(time));
  expect(
    ["2026-03-28T20:59:59Z", "2026-03-28T21:00:00Z", "2026-03-29T03:59:59Z", "2026-03-29T04:00:00Z"].map(
      within,
    ),
  ).toEqual([false, true, true, false]);
  expect(["2026-10-25T04:59:59Z", "2026-10-25T05:00:00Z"].map(within)).toEqual([true, false]);
  expect(nextOpening(hours, new Date("2026-03-29T04:00:00Z")).toISOString()).toBe("2026-03-29T20:00:00.000Z");
});

test.each([{ from: "24:00" }, { from: "6:00" }, { to: "22:00" }, { timeZone: "Mars" }])(
  "%o is refused",
  (change) => {
    expect(hoursInput.safeParse({ from: "22:00", to: "06:00", timeZone: "UTC", ...change }).success).toBe(
      false,
    );
  },
);
