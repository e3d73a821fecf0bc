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
