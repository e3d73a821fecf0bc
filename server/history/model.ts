import { z } from "zod";
import type { Measurement } from "../catalog/model/figures.ts";
import type { Summarised } from "../platform/model/summary.ts";
import { DAY_MS } from "../platform/model/time.ts";

export const instant: z.ZodISODateTime = z.iso
  .datetime({ offset: true, error: "Give a time such as 2026-01-31T12:00:00Z." })
  // PostgreSQL refuses an offset of 16 hours or more, which ISO 8601 allows.
  .overwrite((time) => new Date(time).toJSON() ?? time)
  // An offset can carry a time into the year 10000, which Prisma stores and cannot read back.
  .refine((time) => !(Date.parse(time) >= Date.UTC(10_000, 0)), "Give a time before the year 10000 in UTC.");

/** More than the longest retention, with the partition that is being aged out. */
export const MAX_RANGE_DAYS = 4000;
const MAX_POINTS = 2000;

/** An end of a range. */
export const rangeEnd = instant.refine(
  (time) => !(Date.parse(time) < 0 || Date.parse(time) >= Date.UTC(3000, 0)),
  "Give a time between the years 1970 and 2999.",
);

export function checkRange({ from, to }: { from?: string; to?: string }, context: z.RefinementCtx): void {
  if (!from) return;
  const complain = (message: string): void => context.addIssue({ code: "custom", path: ["from"], message });
  const lengthMs = (to ? Date.parse(to) : Date.now()) - Date.parse(from);
  if (to && lengthMs <= 0) complain("The start must come before the end.");
  if (lengthMs > MAX_RANGE_DAYS * DAY_MS)
    complain(
      `A range can be at most ${MAX_RANGE_DAYS} days long, which is more than is ever kept. Start it later.`,
    );
}

const POINTS_FAULT = `Give a whole number from 10 to ${MAX_POINTS}. For more detail, ask for a shorter range.`;

/** Without `from`, history starts at the first measurement; without `to`, it ends now. */
export const historyQuery = z
  .object({
    from: rangeEnd.optional(),
    to: rangeEnd.optional(),
    maxPoints: z.coerce
      .number(POINTS_FAULT)
      .int(POINTS_FAULT)
      .min(10, POINTS_FAULT)
      .max(MAX_POINTS, POINTS_FAULT)
      .default(400),
  })
  .superRefine(checkRange);
export type HistoryQuery = z.output<typeof historyQuery>;

/** For each kind other than B-tree, the one of its `counts` that says most about its health. */
export const WATCHED_COUNTS = {
  gin: "pendingPages",
  hash: "overflowPages",
  gist: "deletedPages",
  spgist: "emptyPages",
  brin: "summaryPages",
} as const;

/** Those whose extremes are kept. `watchedPages` is the count that `WATCHED_COUNTS` names. */
export const HISTORY_FIGURES = [
  "sizeBytes",
  "wastePercent",
  "leafDensityPercent",
  "leafFragmentationPercent",
  "freePercent",
  "watchedPages",
] as const;
export type HistoryFigure = (typeof HISTORY_FIGURES)[number];

export interface HistoryPoint extends Measurement, Summarised<HistoryFigure> {
  /** Snapshots are missing before this point, the history breaks, or its source differs: draw no line up to it. */
  startsSegment: boolean;
}

export interface IndexEvent {
  /** After a `break`, as when a server is restored, the figures are of another copy of the index. */
  kind: "rebuilt" | "renamed" | "dropped" | "vacuumed" | "reset" | "break";
  /** When a snapshot noticed it. For `vacuumed`, the end of the last VACUUM before a snapshot. */
  at: string;
  /** For `renamed`, the earlier name. For `reset`, the server whose counters started again. For `break`, why. */
  detail: string | null;
}

export interface History {
  /** Real measurements, oldest first: the last of a rolled-up day, and beyond `maxPoints` of each equal stretch of time. */
  points: HistoryPoint[];
  /** How many measurements the points stand for. */
  total: number;
  events: IndexEvent[];
}

/**
 * Figures of one method can be compared. A sample and a full scan measure the same thing. An estimate's caveat
 * names what it rests on, such as hidden statistics, and it shifts by itself when that changes.
 */
export function methodOf({
  source,
  deadRowBytes,
  caveat,
}: Pick<Measurement, "source" | "deadRowBytes"> & { caveat?: string | null }): string {
  if (source === "estimate") return `${source} ${(caveat ?? "").replace(/[\d.]+ [kMGTP]?B/g, "")}`;
  return `${source === "sampled" ? "exact" : source} ${deadRowBytes === null}`;
}
