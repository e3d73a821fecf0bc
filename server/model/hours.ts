import { z } from "zod";
import { timeZoneInput } from "../platform/model/schedule.ts";

const clockTime = z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'Write a time as HH:MM, such as "22:30".');

/** The same stretch of every day. One that ends before it starts runs past midnight. */
export const hoursInput = z
  .strictObject({ from: clockTime, to: clockTime, timeZone: timeZoneInput })
  .refine(({ from, to }) => from !== to, { path: ["to"], error: "The end must differ from the start." });
export type Hours = z.output<typeof hoursInput>;

const MINUTE_MS = 60_000;
/** Clocks are changed on a quarter of an hour. */
const QUARTER_MINUTES = 15;

const clocks = new Map<string, Intl.DateTimeFormat>();

/** As HH:MM, which sorts as text. */
function wallClock(timeZone: string, moment: Date | number): string {
  const clock =
    clocks.get(timeZone) ??
    new Intl.DateTimeFormat("en-GB", { timeZone, timeStyle: "short", hourCycle: "h23" });
  clocks.set(timeZone, clock);
  return clock.format(moment);
}

/** By the clock on the wall: an hour that is skipped holds no window, and one that is repeated holds it twice. */
export function isWithin({ from, to, timeZone }: Hours, moment: Date | number): boolean {
  const time = wallClock(timeZone, moment);
  return from < to ? from <= time && time < to : from <= time || time < to;
}

function nextChange(hours: Hours, after: Date, toOpen: boolean): Date {
  const minutesOf = (time: string): number => Number(time.slice(3));
  const start = Math.floor(after.getTime() / MINUTE_MS);
  const shift = (start % 60) - minutesOf(wallClock(hours.timeZone, after)) + 60;
  // Nothing can change at any other minute of a quarter.
  const offsets = [0, minutesOf(hours.from), minutesOf(hours.to)].map(
    (one) => (one + shift) % QUARTER_MINUTES,
  );
  let wasOpen = isWithin(hours, after);
  for (let minute = start + 1; ; minute += 1) {
    if (!offsets.includes(minute % QUARTER_MINUTES)) continue;
    const isOpen = isWithin(hours, minute * MINUTE_MS);
    if (isOpen === toOpen && wasOpen !== toOpen) return new Date(minute * MINUTE_MS);
    wasOpen = isOpen;
  }
}

export function nextOpening(hours: Hours, after: Date): Date {
  return nextChange(hours, after, true);
}

export function nextClosing(hours: Hours, after: Date): Date {
  return nextChange(hours, after, false);
}
