import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration } from "../../platform/format/quantities.ts";
import { describeError, errorCode, isProblem } from "../../platform/model/problem.ts";
import type { OperationEnding } from "../model/operation.ts";
import type { Activity } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";
import { readActivity } from "../queries/activity.ts";
import type { Answer } from "../queries/session.ts";
import type { OperationConnections } from "./connections.ts";
import { judgeActivity, StandbyTracker, stoppedBy } from "./guards.ts";
import { endingOf, failure } from "./plan.ts";

/** Well under the default `deadlock_timeout`, so that we give way before PostgreSQL picks a victim. */
const POLL_MS = 400;
/** A rebuild makes its copy at once, and we want to see it before anything can go wrong. */
const FIRST_POLL_MS = 5;
const TABLE_POLL_MS = 60;
const MOST_UNSEEN_MS = 10_000;
/** A cancel that arrives between two statements is lost. */
const CANCEL_AGAIN_MS = 500;
const HANG_UP_MS = 10_000;
/** The server's own time-outs come this much after ours, for when we are no longer there. */
const GRACE_MS = 2000;

const NO_ANSWER = "The server gave no answer.";
const DUPLICATES =
  "PostgreSQL could not create the unique index, because the table has duplicate keys (23505). The old index is corrupt, or it would have kept them out. Check it in full: its finding gives the query that lists them. Resolve them, and rebuild again.";

/** Classes of error about objects, resources, limits and the server itself. */
const WORDED_ERRORS = /^(0A|25|3F|4[02]|5[34578]|unavailable)/;

export interface GuardedStatement {
  statement: string;
  tableOid: number;
  limits: Limits;
  /** Until the window's end. */
  leftMs: number | null;
  /** An error from an index's expression could quote a row, so only the server's own kinds of error are worded. */
  mayQuoteRows?: boolean;
  /** If it throws, the statement is stopped. */
  observed(activity: Activity): Promise<void>;
}

export interface Watched extends Answer {
  /** Null if the statement ran to its end. */
  ending: OperationEnding | null;
  durationMs: number;
  waitedMs: number;
}

/** One statement under guard. */
class Watch {
  readonly #connections: OperationConnections;
  readonly #guarded: GuardedStatement;
  readonly #over = new AbortController();
  readonly #timers: NodeJS.Timeout[] = [];
  #stoppedBy: OperationEnding | null = null;
  #waitedMs = 0;
  #unseenReason = NO_ANSWER;

  constructor(connections: OperationConnections, guarded: GuardedStatement) {
    this.#connections = connections;
    this.#guarded = guarded;
  }

  async run(signal: AbortSignal | undefined): Promise<Watched> {
    const { statement, limits, leftMs } = this.#guarded;
    const timeOuts = {
      statementMs: Math.min(
        1000 * limits.timeLimitSeconds,
        Math.max(0, leftMs ?? Number.POSITIVE_INFINITY) + GRACE_MS,
      ),
      lockMs: 1000 * limits.maxWaitSeconds + GRACE_MS,
    };
    if (signal?.aborted)
      return { ending: endingOf(signal), durationMs: 0, waitedMs: 0, warnings: [], row: null };
    signal?.addEventListener("abort", () => this.#stop(endingOf(signal)), { signal: this.#over.signal });
    if (leftMs !== null && leftMs < timeOuts.statementMs)
      this.#timers.push(setTimeout(() => this.#stop(stoppedBy("window", "The window ended.")), leftMs));
    const startedMs = performance.now();
    const sent = this.#connections.session.run(statement, timeOuts);
    const watching = this.#watch().catch((error: unknown) => this.#stop(failure(describeError(error))));
    const result = await sent.then(
      (answer) => ({ ending: null, ...answer }),
      (error: unknown) => ({
        ending: this.#stoppedBy ?? this.#explain(error, performance.now() - startedMs),
        warnings: [],
        row: null,
      }),
    );
    const durationMs = performance.now() - startedMs;
    this.#over.abort();
    await watching;
    this.#timers.forEach(clearTimeout);
    return { ...result, durationMs, waitedMs: Math.min(this.#waitedMs, durationMs) };
  }

  #explain(error: unknown, elapsedMs: number): OperationEnding {
    const limitMs = 1000 * this.#guarded.limits.timeLimitSeconds;
    if (errorCode(error) === "57014" && elapsedMs >= limitMs)
      return stoppedBy("time", `The server ended it at its time limit of ${formatDuration(limitMs)}.`);
    if (errorCode(error) === "55P03") return stoppedBy("waiting", "The server ended its wait for a lock.");
    // The error's detail names the key, and is never read.
    if (errorCode(error) === "23505") return failure(DUPLICATES);
    if (isProblem(error) && errorCode(error.cause) === "57P01")
      return failure("An administrator ended its session, or shut the server down.");
    if (this.#guarded.mayQuoteRows && !WORDED_ERRORS.test(errorCode(error) ?? ""))
      return failure(
        `PostgreSQL could not index a row (${errorCode(error)}). Its message may quote that row, so it is only in the server's log.`,
      );
    const text = describeError(error);
    return failure(
      errorCode(error) === "unavailable" ? text : `PostgreSQL said: ${text} (${errorCode(error)}).`,
    );
  }

  #stop(verdict: OperationEnding): void {
    if (this.#stoppedBy || this.#over.signal.aborted) return;
    this.#stoppedBy = verdict;
    const { cancel, hangUp } = this.#connections.session;
    const cancelIfRunning = (): void => void (this.#over.signal.aborted || cancel());
    cancelIfRunning();
    this.#timers.push(setInterval(cancelIfRunning, CANCEL_AGAIN_MS), setTimeout(hangUp, HANG_UP_MS));
  }

  async #poll(): Promise<Activity | null> {
    const { watcher, session, replication } = this.#connections;
    try {
      const activity = await readActivity(watcher, session.backend, this.#guarded.tableOid, replication);
      this.#unseenReason = activity ? NO_ANSWER : "Its backend is gone.";
      return activity;
    } catch (error) {
      this.#unseenReason = describeError(error);
      await watcher.close();
      return null;
    }
  }

  async #watch(): Promise<void> {
    const { signal } = this.#over;
    const unseen = (): OperationEnding =>
      stoppedBy("watcher", `Leafwatch could no longer monitor it. ${this.#unseenReason}`);
    const watchdog = setTimeout(() => this.#stop(unseen()), MOST_UNSEEN_MS);
    this.#timers.push(watchdog);
    let held = { xmin: null as string | null, sinceMs: 0 };
    let polledMs = performance.now();
    const { limits } = this.#guarded;
    const standbys = new StandbyTracker();
    for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(1.5 * pauseMs, POLL_MS)) {
      await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
      if (signal.aborted) return;
      const activity = await this.#poll();
      if (!activity) continue;
      if (activity.waitsForTable) pauseMs = Math.min(pauseMs, TABLE_POLL_MS);
      const nowMs = performance.now();
      watchdog.refresh();
      if (activity.xmin === null || activity.xmin !== held.xmin)
        held = { xmin: activity.xmin, sinceMs: nowMs };
      this.#waitedMs += Math.min(activity.waitingMs ?? 0, nowMs - polledMs);
      polledMs = nowMs;
      const verdict =
        judgeActivity(activity, nowMs - held.sinceMs, limits) ??
        standbys.check(activity.standbys, limits, nowMs);
      if (verdict) this.#stop(verdict);
      await this.#guarded.observed(activity);
    }
  }
}

/** Never throws: whatever ends the statement is in the result. */
export function runWatched(
  connections: OperationConnections,
  guarded: GuardedStatement,
  signal?: AbortSignal,
): Promise<Watched> {
  return new Watch(connections, guarded).run(signal);
}
