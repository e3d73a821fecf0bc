import { earliestAllowed, nextTick } from "../../platform/model/schedule.ts";
import { isInFuture } from "../../platform/model/time.ts";
import type { Server } from "./server.ts";

export const STALE_GRACE_MS = 60_000;

type Scheduled = Pick<Server, "schedule" | "budget">;

/** A tick outside the allowed hours waits for them. */
function nextDue({ schedule, budget: { allowedHours } }: Scheduled, after: Date): Date | null {
  const tick = nextTick(schedule, after);
  return tick && earliestAllowed(allowedHours, tick);
}

/** Two scheduled snapshots in a row should have come since `freshMs`, with time to spare for a slow one. A time in the future is never fresh. */
export function isOverdue(server: Scheduled, freshMs: number, nowMs: number): boolean {
  if (isInFuture(freshMs, nowMs)) return true;
  const first = nextDue(server, new Date(freshMs));
  const second = first && nextDue(server, first);
  return second !== null && nowMs > second.getTime() + STALE_GRACE_MS;
}
