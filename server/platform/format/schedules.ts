import type { Schedule } from "../model/schedule.ts";
import { formatCounted } from "./quantities.ts";

export const UNIT_SECONDS = { second: 1, minute: 60, hour: 3600, day: 86_400 } as const;
export type IntervalUnit = keyof typeof UNIT_SECONDS;

/** In the largest unit that loses nothing. */
export function splitInterval(seconds: number): { count: number; unit: IntervalUnit } {
  const units = ["day", "hour", "minute"] as const;
  const unit = units.find((name) => seconds % UNIT_SECONDS[name] === 0) ?? "second";
  return { count: seconds / UNIT_SECONDS[unit], unit };
}

/** Follows a verb or a noun: "Snapshots every 5 minutes". */
export function formatSchedule(schedule: Schedule): string {
  if (schedule.kind === "cron") return `on cron ${schedule.expression} (${schedule.timeZone})`;
  const { count, unit } = splitInterval(schedule.seconds);
  return `every ${count === 1 ? unit : formatCounted(count, unit)}`;
}
