import type { Schedule } from "../model/schedule.ts";
import { isInFuture } from "../model/time.ts";
import { formatCounted } from "./quantities.ts";

const SPAN_UNITS = [
  { name: "d", ms: 86_400_000, fromMs: 2 * 86_400_000 },
  { name: "h", ms: 3_600_000, fromMs: 2 * 3_600_000 },
  { name: "min", ms: 60_000, fromMs: 2 * 60_000 },
] as const;

function unitOf(spanMs: number): { name: string; ms: number } {
  return SPAN_UNITS.find(({ fromMs }) => spanMs >= fromMs) ?? { name: "s", ms: 1000 };
}

/** One unit, rounded down by default. A unit starts at two, so that "1 h" never stands for 119 minutes. */
export function formatSpan(spanMs: number, round = Math.floor): string {
  const unit = unitOf(spanMs);
  return `${round(spanMs / unit.ms)} ${unit.name}`;
}

/** In the unit of the span that it stands beside, unless it would come to under 1 or over 999 of those. */
export function formatSpanBeside(otherMs: number, spanMs: number, round = Math.floor): string {
  const unit = unitOf(otherMs);
  const count = spanMs / unit.ms;
  return count >= 1 && count <= 999 ? `${round(count)} ${unit.name}` : formatSpan(spanMs, round);
}

export function formatAge(at: string, nowMs: number): string {
  const ageMs = nowMs - Date.parse(at);
  if (isInFuture(Date.parse(at), nowMs)) return `${formatSpan(-ageMs)} in the future`;
  return ageMs < 1000 ? "just now" : `${formatSpan(ageMs)} ago`;
}

export function formatDue(at: string, nowMs: number): string {
  const waitMs = Date.parse(at) - nowMs;
  // Rounded down, a wait of 4 hours would read "3 h" from its first second.
  if (waitMs >= 1000) return `in ${formatSpan(waitMs, Math.round)}`;
  return waitMs > -60_000 ? "now" : `${formatSpan(-waitMs)} overdue`;
}

const formats = new Map<string, Intl.DateTimeFormat>();

function wallClockFormat(timeZone: string): Intl.DateTimeFormat {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en-US", {
      timeZone,
      hourCycle: "h23",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
    });
  formats.set(timeZone, format);
  return format;
}

/** "2026-01-31 12:00:00". Built from parts, since Node.js and browsers punctuate differently. */
export function formatWallClock(at: string | number, timeZone: string): string {
  const parts = wallClockFormat(timeZone).formatToParts(new Date(at));
  const { year, month, day, hour, minute, second } = Object.fromEntries(
    parts.map(({ type, value }) => [type, value]),
  );
  return `${year}-${month}-${day} ${hour}:${minute}:${second}`;
}

export function utcOffsetMs(atMs: number, timeZone: string): number {
  const wallMs = Date.parse(`${formatWallClock(atMs, timeZone).replace(" ", "T")}Z`);
  return wallMs - Math.floor(atMs / 1000) * 1000;
}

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
