import { formatBytes, formatDuration } from "../../platform/format/quantities.ts";
import { matchesPattern } from "../../platform/model/inputs.ts";
import { describeSession } from "../format.ts";
import type { Guard, OperationEnding } from "../model/operation.ts";
import type { Activity, StandbyLag } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";

export function stoppedBy(guard: Guard, reason: string): OperationEnding {
  return { status: "stopped", guard, reason };
}

export function watchedStandbys(standbys: StandbyLag[], { ignoredStandbys }: Limits): StandbyLag[] {
  return standbys.filter(({ name }) => !ignoredStandbys.some((pattern) => matchesPattern(pattern, name)));
}

/** Whether its lag is known in a unit that has a limit. */
export function canBeJudged({ bytes, ms }: StandbyLag, { maxLagSeconds }: Limits): boolean {
  return bytes !== null || (ms !== null && maxLagSeconds !== null);
}

/** Names the first standby that lags too far, in a sentence. Null if every standby is within the limits. */
export function describeExcessLag(standbys: StandbyLag[], limits: Limits): string | null {
  const { maxLagBytes, maxLagSeconds } = limits;
  for (const { name, bytes, ms } of watchedStandbys(standbys, limits)) {
    if (maxLagBytes !== null && (bytes ?? 0) > maxLagBytes)
      return `Standby "${name}" is ${formatBytes(bytes)} behind, and the limit is ${formatBytes(maxLagBytes)}.`;
    if (maxLagSeconds !== null && (ms ?? 0) > 1000 * maxLagSeconds)
      return `Standby "${name}" is ${formatDuration(ms)} behind, and the limit is ${formatDuration(1000 * maxLagSeconds)}.`;
  }
  return null;
}

/** How long a standby may be out of sight where lag is limited only in bytes. */
const UNSEEN_SECONDS = 60;

/** A standby that hangs or is cut off loses its row, and its lag would go unseen just when it is worst. */
export class StandbyTracker {
  /** Standbys may share a name, so the key also has a number. */
  readonly #seen = new Map<string, { name: string; atMs: number }>();

  /** Null unless one that has been seen has not been seen for longer than it may lag. */
  check(standbys: StandbyLag[], limits: Limits, nowMs: number): OperationEnding | null {
    const counts = new Map<string, number>();
    for (const standby of watchedStandbys(standbys, limits)) {
      const { name } = standby;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      const key = `${counts.get(name)} ${name}`;
      if (canBeJudged(standby, limits) || !this.#seen.has(key)) this.#seen.set(key, { name, atMs: nowMs });
    }
    if (limits.maxLagSeconds === null && limits.maxLagBytes === null) return null;
    const limitMs = 1000 * (limits.maxLagSeconds ?? UNSEEN_SECONDS);
    const lost = [...this.#seen.values()].find(({ atMs }) => nowMs - atMs > limitMs);
    return lost
      ? stoppedBy("lag", `Standby "${lost.name}" has not been seen for ${formatDuration(nowMs - lost.atMs)}.`)
      : null;
  }
}

/** `xminHeldMs` is how long the statement's xmin has stood still. Null lets it go on. */
export function judgeActivity(
  activity: Activity,
  xminHeldMs: number,
  limits: Limits,
): OperationEnding | null {
  const { blocked, waitingFor, waitingMs, xminAge, standbys } = activity;
  // In a deadlock, PostgreSQL fails whichever session notices first, and that may be the application's.
  const deadlocked = blocked.find(({ pid }) => waitingFor.some((other) => other.pid === pid));
  if (deadlocked)
    return stoppedBy("blocking", `It was cancelled to avoid a deadlock with ${describeSession(deadlocked)}.`);
  const [victim] = blocked;
  if (victim && victim.waitingMs > 1000 * limits.maxBlockingSeconds)
    return stoppedBy(
      "blocking",
      `It had blocked ${describeSession(victim)} for ${formatDuration(victim.waitingMs)}.`,
    );
  const excessLag = describeExcessLag(standbys, limits);
  if (excessLag) return stoppedBy("lag", excessLag);
  if (limits.maxXminSeconds !== null && xminHeldMs > 1000 * limits.maxXminSeconds && (xminAge ?? 0) > 0)
    return stoppedBy(
      "xmin",
      `It had held back the xmin horizon, and with it VACUUM, for ${formatDuration(xminHeldMs)}.`,
    );
  if ((waitingMs ?? 0) > 1000 * limits.maxWaitSeconds) {
    const who = waitingFor.map(describeSession).join(" and ") || "a lock";
    return stoppedBy("waiting", `It had waited ${formatDuration(waitingMs)} for ${who}.`);
  }
  return null;
}
