import { formatWallClock, utcOffsetMs } from "@/server/platform/format/times.ts";
import { DAY_MS } from "@/server/platform/model/time.ts";

export const PERCENT_TICKS = [0, 25, 50, 75, 100];

function ticksFromZero(max: number, step: number): number[] {
  return Array.from({ length: Math.max(1, Math.ceil(max / step)) + 1 }, (_, position) => position * step);
}

/** From zero, in powers of two, which are the round numbers of kB and MB. */
export function byteTicks(maxBytes: number): number[] {
  return ticksFromZero(maxBytes, 2 ** Math.ceil(Math.log2(Math.max(maxBytes / 5, 2048))));
}

/** From zero, in steps of 1, 2 or 5 times a power of ten. */
export function decimalTicks(max: number): number[] {
  const rough = Math.max(max / 5, 0.01);
  const power = 10 ** Math.floor(Math.log10(rough));
  return ticksFromZero(max, power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10));
}

export function countTicks(max: number): number[] {
  return decimalTicks(Math.max(max, 4));
}

const MINUTE_MS = 60_000;
const TIME_STEPS_MS = [
  ...[1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 7, 14, 30, 90, 180].map((days) => days * DAY_MS),
];

export interface TimeSpan {
  fromMs: number;
  toMs: number;
}

function tickLabel(wallMs: number, stepMs: number): string {
  const [date = "", time = ""] = formatWallClock(wallMs, "UTC").split(" ");
  if (stepMs >= 30 * DAY_MS) return date;
  if (stepMs < MINUTE_MS) return time;
  if (wallMs % DAY_MS !== 0) return time.slice(0, 5);
  return new Date(wallMs).toLocaleDateString("en-US", { timeZone: "UTC", month: "short", day: "numeric" });
}

/** Labels by instant, at round times on the wall clock of `timeZone`. */
export function timeTicks({ fromMs, toMs }: TimeSpan, timeZone: string): Map<number, string> {
  const stepMs = TIME_STEPS_MS.find((step) => (toMs - fromMs) / step <= 7) ?? 365 * DAY_MS;
  const ticks = new Map<number, string>();
  const firstWallMs = Math.ceil((fromMs + utcOffsetMs(fromMs, timeZone)) / stepMs) * stepMs;
  for (let wallMs = firstWallMs; wallMs <= toMs + utcOffsetMs(toMs, timeZone); wallMs += stepMs) {
    // The offset is looked up twice because it can change between the guess and the tick itself.
    const atMs = wallMs - utcOffsetMs(wallMs - utcOffsetMs(wallMs, timeZone), timeZone);
    if (atMs >= fromMs && atMs <= toMs)
      ticks.set(atMs, tickLabel(atMs + utcOffsetMs(atMs, timeZone), stepMs));
  }
  return ticks;
}

export interface Mark {
  atMs: number;
  label: string;
}

/** About the width of a label on the narrowest chart, as a share of its time axis. */
const LABEL_SHARE = 0.25;

/** Where marks are too close for a label each, the first is labelled with their number, and the others not at all. */
export function withSpacedLabels(marks: Mark[], { fromMs, toMs }: TimeSpan): Mark[] {
  const groups: [Mark, ...Mark[]][] = [];
  for (const mark of marks.toSorted((a, b) => a.atMs - b.atMs)) {
    const group = groups.at(-1);
    if (group && mark.atMs - group[0].atMs < LABEL_SHARE * (toMs - fromMs)) group.push(mark);
    else groups.push([mark]);
  }
  return groups.flatMap(([first, ...others]) => [
    others.length > 0 ? { ...first, label: `${first.label} +${others.length}` } : first,
    ...others.filter(({ atMs }) => atMs !== first.atMs).map(({ atMs }) => ({ atMs, label: "" })),
  ]);
}

const TICK_GAP_PX = 4;

/** Where to draw ticks on an axis `widthPx` long. Those that would run together are drawn as one. */
export function tickOffsets(timesMs: number[], { fromMs, toMs }: TimeSpan, widthPx: number): number[] {
  const offsets: number[] = [];
  for (const atMs of timesMs.toSorted((a, b) => a - b)) {
    const offset = Math.round(((atMs - fromMs) / (toMs - fromMs)) * widthPx);
    if (offset >= (offsets.at(-1) ?? -TICK_GAP_PX) + TICK_GAP_PX && offset <= widthPx) offsets.push(offset);
  }
  return offsets;
}
