export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** A time may be this far ahead of "now", which a page or a transaction reads before it reads the store. */
export const CLOCK_TOLERANCE_MS = 60_000;

/** Such a time came from a wrong clock, and says nothing about how old a thing is. */
export function isInFuture(atMs: number, nowMs: number): boolean {
  return atMs > nowMs + CLOCK_TOLERANCE_MS;
}
