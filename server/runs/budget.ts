import { setTimeout as sleep } from "node:timers/promises";
import type { Budget, Cost, Spent } from "../clusters/model.ts";
import { errorCode } from "../platform/model/problem.ts";
import { isWithin, nextClosing } from "../platform/model/schedule.ts";

const MB = 1024 * 1024;
/** A timer cannot keep a shorter pause, so such debts are left to add up. */
const SHORTEST_PAUSE_MS = 5;
const UNLIMITED = Number.POSITIVE_INFINITY;

/** What a failed statement is taken to have read at most: 1 GB a second. */
const FASTEST_PAGES_PER_MS = 128;
/** The cap may have been raised since, and a user may be waiting. */
const LONGEST_INHERITED_PAUSE_MS = 60_000;

export interface SpendingPlan {
  budget: Budget;
  /** By an earlier attempt at the same run. */
  pagesVisited: number;
  /** By the run before. */
  owedUntilMs: number;
}

export class OutOfTime extends Error {}

function pagesPerSecond({ maxMbPerSecond }: Budget, blockBytes: number): number {
  return ((maxMbPerSecond ?? UNLIMITED) * MB) / blockBytes;
}

/** What a whole run may read: its pages, or fewer if the rate and the time limit do not let it reach them. */
export function pagesPerRun(budget: Budget, blockBytes: number): number {
  const reachable = pagesPerSecond(budget, blockBytes) * (budget.timeLimitSeconds ?? UNLIMITED);
  return Math.min(budget.maxPagesPerRun ?? UNLIMITED, Math.floor(reachable));
}

/** What is left of one run's budget. A statement reads at full speed, and the pause after it evens that out. */
export class RunBudget {
  readonly pagesPerRun: number;
  readonly pagesPerSecond: number;
  /** Set if the allowed hours end before the time limit does. */
  readonly endsWithHours: boolean;
  readonly #deadlineMs: number;
  readonly #signal: AbortSignal;
  readonly #originMs = Date.now() - performance.now();
  #pagesVisited: number;
  #freeAtMs: number;
  #hasBegun = false;
  #unreported: Cost = { pagesVisited: 0, pagesRead: 0, scanMs: 0 };

  constructor(
    budget: Budget,
    start: { atMs: number; pagesVisited: number; owedUntilMs: number; blockBytes: number },
    signal: AbortSignal,
  ) {
    const { maxMbPerSecond, timeLimitSeconds, allowedHours } = budget;
    const startedAt = new Date(start.atMs);
    const limitMs = start.atMs + 1000 * (timeLimitSeconds ?? UNLIMITED);
    let closingMs = UNLIMITED;
    if (allowedHours)
      closingMs = isWithin(allowedHours, startedAt) ? nextClosing(allowedHours, startedAt).getTime() : 0;
    this.pagesPerSecond = pagesPerSecond(budget, start.blockBytes);
    this.pagesPerRun = pagesPerRun(budget, start.blockBytes);
    this.endsWithHours = closingMs < limitMs;
    this.#deadlineMs = Math.min(limitMs, closingMs);
    this.#pagesVisited = start.pagesVisited;
    this.#freeAtMs = maxMbPerSecond
      ? Math.min(start.owedUntilMs, this.#steadyMs + LONGEST_INHERITED_PAUSE_MS)
      : 0;
    this.#signal = signal;
  }

  /** The time as it would be if no clock had been set since the start. One that is set back must not stretch a pause. */
  get #steadyMs(): number {
    return Math.floor(this.#originMs + performance.now());
  }

  get pagesLeft(): number {
    return Math.max(0, this.pagesPerRun - this.#pagesVisited);
  }

  get msLeft(): number {
    // The steady time stands still while a machine is suspended, and the allowed hours may end meanwhile.
    return this.#deadlineMs - Math.max(Date.now(), this.#steadyMs);
  }

  /** A run always gets one turn inside its hours, or a slow listing would starve every index. */
  begin(): void {
    const isLate = this.msLeft <= 0 || this.#freeAtMs >= this.#deadlineMs;
    if (isLate && (this.#hasBegun || this.endsWithHours)) throw new OutOfTime();
  }

  noteTurn(): void {
    this.#hasBegun = true;
  }

  /** Waits until earlier reads are paid for. Time spent idle is not saved up for a burst. */
  async read<Value>(
    plannedPages: number,
    work: () => Promise<Value>,
    costOf: (value: Value) => Cost,
  ): Promise<Value> {
    this.begin();
    const pauseMs = this.#freeAtMs - this.#steadyMs;
    if (pauseMs >= SHORTEST_PAUSE_MS) await sleep(pauseMs, undefined, { signal: this.#signal });
    const sentMs = this.#steadyMs;
    this.noteTurn();
    try {
      const value = await work();
      this.#charge(costOf(value), sentMs);
      return value;
    } catch (error) {
      // A statement that fails reports nothing, but has read all the same. One that waited for a lock has not.
      const scanMs = errorCode(error) === "55P03" ? 0 : this.#steadyMs - sentMs;
      const pages = Math.min(plannedPages, FASTEST_PAGES_PER_MS * scanMs);
      this.#charge({ pagesVisited: pages, pagesRead: pages, scanMs }, sentMs);
      throw error;
    }
  }

  #charge(cost: Cost, sentMs: number): void {
    this.#freeAtMs = Math.max(this.#freeAtMs, sentMs) + (1000 * cost.pagesRead) / this.pagesPerSecond;
    this.#pagesVisited += cost.pagesVisited;
    this.#unreported = totalCost([this.#unreported, cost]);
  }

  /** What has been spent since the last call. */
  takeCost(): Spent {
    const cost = this.#unreported;
    this.#unreported = totalCost([]);
    return { ...cost, owedUntilMs: this.#freeAtMs };
  }
}

export function totalCost(costs: Cost[]): Cost {
  const total = (part: keyof Cost): number => costs.reduce((sum, cost) => sum + cost[part], 0);
  return { pagesVisited: total("pagesVisited"), pagesRead: total("pagesRead"), scanMs: total("scanMs") };
}
