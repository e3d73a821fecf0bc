import { z } from "zod";
import { DAY_MS, instant } from "./time.ts";

export interface Extremes {
  min: number;
  minAt: string;
  max: number;
  maxAt: string;
}

/** What a point of a series stands for, beyond itself. */
export interface Summary<Figure extends string> {
  /** How many snapshots, itself among them. */
  count: number;
  /** It comes from a daily roll-up, which holds only the figures that charts and forecasts use. */
  isDaily: boolean;
  /** Of all those snapshots. Null for a figure that none of them has. */
  extremes: Record<Figure, Extremes | null>;
}

export interface Summarised<Figure extends string> {
  /** Null for a single snapshot, stored in full. */
  summary: Summary<Figure> | null;
}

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
