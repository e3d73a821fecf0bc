import { Cron } from "croner";
import { z } from "zod";

const MIN_INTERVAL_SECONDS = 2;
const MAX_INTERVAL_SECONDS = 366 * 24 * 3600;

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}

export const timeZoneInput = z
  .string()
  .trim()
  .refine(isTimeZone, 'Unknown time zone. Use an IANA name, such as "Europe/Berlin" or "UTC".');

function cronFault(expression: string): string | null {
  const example = 'Write five fields, such as "0 3 * * *" for 03:00 every day.';
  if (!expression.startsWith("@") && expression.split(/\s+/).length !== 5) return example;
  try {
    return new Cron(expression, { timezone: "UTC" }).nextRun() ? null : `That date never comes. ${example}`;
  } catch (error) {
    const cause = (error as Error).message.replace(/^CronPattern: /, "").replace(/\.$/, "");
    return `Not a cron expression (${cause}). ${example}`;
  }
}

export const scheduleInput = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("interval"),
    seconds: z
      .int("Give the interval as a whole number of seconds.")
      .min(MIN_INTERVAL_SECONDS, `The shortest interval is ${MIN_INTERVAL_SECONDS} seconds.`)
      .max(MAX_INTERVAL_SECONDS, "The longest interval is a year."),
  }),
  z.strictObject({
    kind: z.literal("cron"),
    expression: z
      .string()
      .trim()
      .max(200)
      .superRefine((expression, context) => {
        const message = cronFault(expression);
        if (message) context.addIssue({ code: "custom", message });
      }),
    timeZone: timeZoneInput,
  }),
]);
export type Schedule = z.output<typeof scheduleInput>;

/** The first tick after `after`. Counting from now is what makes missed ticks collapse into one run. */
export function nextTick(schedule: Schedule, after: Date): Date | null {
  if (schedule.kind === "interval") return new Date(after.getTime() + schedule.seconds * 1000);
  return new Cron(schedule.expression, { timezone: schedule.timeZone }).nextRun(after);
}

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

// The rules for a schedule's stored next tick.

/** What is due waits for the opening, or a daily schedule that falls outside the hours would never run. */
export function earliestAllowed(hours: Hours | null, at: Date): Date {
  return hours && !isWithin(hours, at) ? nextOpening(hours, at) : at;
}

/** A tick that was waiting for the old hours to open is due as soon as the new ones allow. Any other stays. */
export function tickAfterNewHours(
  tick: Date | null,
  schedule: Schedule | null,
  hours: { before: Hours | null; after: Hours | null },
  now: Date,
): Date | null {
  if (!tick || !schedule) return tick;
  const isTick = (at: Date | null): boolean => at?.getTime() === tick.getTime();
  const wasWaiting = isTick(earliestAllowed(hours.before, now)) && !isTick(nextTick(schedule, now));
  return wasWaiting ? earliestAllowed(hours.after, now) : tick;
}

/** Whether the tick is later than the schedule and the hours could have set it by `now`. Only a wrong clock does that. */
export function isTooFarOff(
  tick: Date | null,
  schedule: Schedule | null,
  hours: Hours | null,
  now: Date,
): boolean {
  const latest = schedule && nextTick(schedule, now);
  return tick !== null && latest !== null && tick > latest && tick > earliestAllowed(hours, now);
}
