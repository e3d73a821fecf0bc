import { z } from "zod";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** A time may be this far ahead of "now", which a page or a transaction reads before it reads the store. */
export const CLOCK_TOLERANCE_MS = 60_000;

/** Such a time came from a wrong clock, and says nothing about how old a thing is. */
export function isInFuture(atMs: number, nowMs: number): boolean {
  return atMs > nowMs + CLOCK_TOLERANCE_MS;
}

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
