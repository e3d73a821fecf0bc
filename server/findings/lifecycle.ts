import { DAY_MS } from "../platform/model/time.ts";
import type { Thresholds } from "../thresholds/model.ts";
import { type Diagnosis, type FindingEvent, SEVERITIES, type Severity } from "./model/finding.ts";
import { type CheckResult, isRaised, isUnchecked } from "./rules/subject.ts";

/** What is stored of a finding that has been raised at some time. */
export interface Standing {
  isOpen: boolean;
  severity: Severity;
  closedAtMs: number | null;
  /** Since when it has been raised without a break, while it waits to open. */
  waitingSinceMs: number | null;
}

export type Step =
  /** With no event, only its words are brought up to date. */
  | { to: "open"; diagnosis: Diagnosis; event: FindingEvent["kind"] | null }
  | { to: "waiting"; diagnosis: Diagnosis }
  | { to: "closed" }
  /** It passed before it could open. */
  | { to: "forgotten" };

/** A figure that passes its threshold again this soon may only be hovering round it. */
const RELAPSE_MS = 7 * DAY_MS;

export function isRelapse(standing: Standing | undefined, nowMs: number): boolean {
  return standing?.closedAtMs != null && nowMs - standing.closedAtMs < RELAPSE_MS;
}

/** A figure that passes these too is no longer near its threshold. They lie a quarter higher, and under 100%. */
export function wellPast(thresholds: Thresholds): Thresholds {
  const share = (percent: number): number => percent + Math.min(percent, 100 - percent) / 4;
  return {
    ...thresholds,
    bloatPercent: share(thresholds.bloatPercent),
    deadPercent: share(thresholds.deadPercent),
    scatteredPercent: share(thresholds.scatteredPercent),
    deadEdgeLeaves: 1.25 * thresholds.deadEdgeLeaves,
  };
}

/** What a check's result does to a finding. Null changes nothing. */
export function nextStep(
  standing: Standing | undefined,
  result: CheckResult,
  observedAtMs: number,
  persistMs: number,
): Step | null {
  if (isUnchecked(result) && !result.withdrawsFinding) return null;
  if (!isRaised(result)) {
    if (standing?.isOpen) return { to: "closed" };
    return standing?.waitingSinceMs == null ? null : { to: "forgotten" };
  }
  const { mustPersist, ...diagnosis } = result;
  if (standing?.isOpen) {
    const change = SEVERITIES.indexOf(diagnosis.severity) - SEVERITIES.indexOf(standing.severity);
    return { to: "open", diagnosis, event: change === 0 ? null : change < 0 ? "worsened" : "eased" };
  }
  // Judging the same figures again later does not show that a fault has lasted.
  const waitedMs = Math.max(0, observedAtMs - (standing?.waitingSinceMs ?? observedAtMs));
  return mustPersist && waitedMs < persistMs
    ? { to: "waiting", diagnosis }
    : { to: "open", diagnosis, event: "opened" };
}
