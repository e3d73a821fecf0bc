import { isWithin, nextOpening } from "./hours.ts";
import { nextTick } from "./schedule.ts";
import type { Server } from "./server.ts";

export const STALE_GRACE_MS = 60_000;

type Scheduled = Pick<Server, "schedule" | "budget">;

/** A tick outside the allowed hours waits for them. */
function nextDue({ schedule, budget: { allowedHours } }: Scheduled, after: Date): Date | null {
  const tick = nextTick(schedule, after);
  return tick && allowedHours && !isWithin(allowedHours, tick) ? nextOpening(allowedHours, tick) : tick;
}

/** Two scheduled snapshots in a row should have come since `freshMs`, with time to spare for a slow one. */
export function isOverdue(server: Scheduled, freshMs: number, nowMs: number): boolean {
  const first = nextDue(server, new Date(freshMs));
  const second = first && nextDue(server, first);
  return second !== null && nowMs > second.getTime() + STALE_GRACE_MS;
}
