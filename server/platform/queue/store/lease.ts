import type { Logger } from "pino";
import type { Stoppable } from "../../feature.ts";
import { CLOCK_TOLERANCE_MS } from "../../model/time.ts";
import * as Prisma from "../../store/prisma.ts";
import type { Queries } from "../../store/store.ts";
import { repeat } from "../repeat.ts";

// Work in a row of the store belongs to one process at a time. A claim raises the row's `attempt` and holds it until
// `held_until`, by the store's clock. The holder renews that, and names its attempt in every write. So a process that
// was taken for dead, and comes back, can store nothing.

/** A row, and the attempt number that its holder claimed. */
export interface Lease {
  id: number;
  attempt: number;
}

/** Another process has taken the work over, or its row has ended or is gone. */
export class LeaseLost extends Error {}

/** The leases of one table. */
export interface Leases {
  durationMs: number;
  /** The `held_until` of a lease that begins now. */
  end: Prisma.Sql;
  /** The assignments of an UPDATE that claims a row. */
  claim: Prisma.Sql;
  /** The same for a Prisma model. `Date` follows the store's clock. */
  claimData(): { attempt: { increment: 1 }; heldUntil: Date };
  /** The condition that a lease has run out. One that only a wrong clock can have set has too. */
  hasLapsed: Prisma.Sql;
  /** The condition that fences a write. */
  heldBy(lease: Lease): Prisma.Sql;
  /** Throws `LeaseLost`. */
  renew(db: Queries, lease: Lease, ms?: number): Promise<void>;
}

interface LeaseTerms {
  durationMs: number;
  /** If `renew` is ever asked for longer. */
  longestMs?: number;
  /** The condition that a row's work has not been ended by somebody else. */
  isOpen?: string;
}

export function defineLeases(table: string, terms: LeaseTerms): Leases {
  const { durationMs, longestMs = durationMs, isOpen = "true" } = terms;
  const after = (ms: number): string => `(now() + interval '${ms} ms')`;
  const heldBy = ({ id, attempt }: Lease): Prisma.Sql =>
    Prisma.sql`id = ${id} AND attempt = ${attempt} AND ${Prisma.raw(isOpen)}`;
  return {
    durationMs,
    end: Prisma.raw(after(durationMs)),
    claim: Prisma.raw(`attempt = attempt + 1, held_until = ${after(durationMs)}`),
    claimData: () => ({ attempt: { increment: 1 }, heldUntil: new Date(Date.now() + durationMs) }),
    hasLapsed: Prisma.raw(
      `(held_until <= now() OR held_until > clock_timestamp() + interval '${longestMs + CLOCK_TOLERANCE_MS} ms')`,
    ),
    heldBy,
    async renew(db, lease, ms = durationMs) {
      const count = await db.$executeRaw`UPDATE ${Prisma.raw(table)} SET held_until = ${Prisma.raw(after(ms))}
        WHERE ${heldBy(lease)} AND held_until IS NOT NULL`;
      if (count === 0) throw new LeaseLost();
    },
  };
}

/**
 * A fenced write through a Prisma model. In a transaction it keeps the row locked, so the lease covers the
 * transaction's other writes too. Throws `LeaseLost`.
 */
export async function updateLeased<Where extends object, Data>(
  model: { updateMany(args: { where: Lease & Where; data: Data }): Promise<{ count: number }> },
  { id, attempt }: Lease,
  where: Where,
  data: Data,
): Promise<void> {
  const { count } = await model.updateMany({ where: { ...where, id, attempt }, data });
  if (count === 0) throw new LeaseLost();
}

/**
 * `taken`: a heartbeat found the lease lost. With the other two it has lapsed, and may be taken at any moment:
 * this process was `frozen` for that long, or the store was `unreachable`.
 */
export type LeaseLoss = "taken" | "frozen" | "unreachable";

interface Heartbeat {
  /** Its name in the log. */
  job: string;
  pauseMs: number;
  /** Renews the lease, or throws `LeaseLost`. */
  beat(): Promise<void>;
  /** May be called more than once. */
  onLost(loss: LeaseLoss): void;
}

/** Runs a holder's heartbeat, and tells it when the lease is lost. */
export function keepLease({ durationMs }: Leases, log: Logger, heartbeat: Heartbeat): Stoppable {
  const { job, pauseMs, beat, onLost } = heartbeat;
  let renewedMs = performance.now();
  let awakeMs = renewedMs;
  // After a freeze, this short timer fires before the holder's time-outs, which would blame the watched server.
  const watchdog = setInterval(() => {
    const nowMs = performance.now();
    if (nowMs - awakeMs > durationMs) onLost("frozen");
    else if (nowMs - renewedMs > durationMs) onLost("unreachable");
    awakeMs = nowMs;
  }, pauseMs);
  const beating = repeat(job, pauseMs, log, async () => {
    const sentMs = performance.now();
    try {
      await beat();
      renewedMs = sentMs;
    } catch (error) {
      if (!(error instanceof LeaseLost)) throw error;
      onLost("taken");
    }
  });
  return { stop: () => beating.stop().finally(() => clearInterval(watchdog)) };
}
