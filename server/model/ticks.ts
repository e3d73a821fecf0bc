import { nextTick, type Schedule } from "../platform/model/schedule.ts";
import { type Hours, isWithin, nextOpening } from "./hours.ts";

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
