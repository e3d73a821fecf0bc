import { type Diagnosis, type FindingEvent, SEVERITIES, type Severity } from "../../model/finding.ts";
import { DAY_MS } from "../../model/time.ts";
import { type CheckResult, isRaised, isUnchecked } from "./subject.ts";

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

/** What comes back this soon may be part of a cycle, and has to last before it opens again. */
const RELAPSE_MS = 7 * DAY_MS;

/** What a verdict does to a finding. Null changes nothing. */
export function nextStep(
  standing: Standing | undefined,
  verdict: CheckResult,
  nowMs: number,
  persistMs: number,
): Step | null {
  if (isUnchecked(verdict) && !verdict.withdrawsFinding) return null;
  if (!isRaised(verdict)) {
    if (standing?.isOpen) return { to: "closed" };
    return standing?.waitingSinceMs == null ? null : { to: "forgotten" };
  }
  const { mustPersist, ...diagnosis } = verdict;
  if (standing?.isOpen) {
    const change = SEVERITIES.indexOf(diagnosis.severity) - SEVERITIES.indexOf(standing.severity);
    return { to: "open", diagnosis, event: change === 0 ? null : change < 0 ? "worsened" : "eased" };
  }
  const isRelapse = standing?.closedAtMs != null && nowMs - standing.closedAtMs < RELAPSE_MS;
  const waitedMs = nowMs - (standing?.waitingSinceMs ?? nowMs);
  if (!(mustPersist || isRelapse) || waitedMs >= persistMs) return { to: "open", diagnosis, event: "opened" };
  return standing?.waitingSinceMs == null ? { to: "waiting", diagnosis } : null;
}
