import pTimeout from "p-timeout";
import type { Check } from "../clusters/model.ts";
import { isProblem, Problem } from "../platform/model/problem.ts";
import { storeProblem } from "../platform/store/failures.ts";

/** Topics are public: scripts pick checks by them. */
export type Topic =
  | Check["topic"]
  | ("node" | "settings" | "data-folder" | "disk" | "postgresql")
  | ("store" | "store-version" | "clock" | "key" | "workers" | "queue" | "deliveries" | "pruning")
  | ("accounts" | "servers")
  | (
      | "tls"
      | "extension-version"
      | "source"
      | "databases"
      | "cluster"
      | "snapshots"
      | "maintenance"
      | "clean-ups"
    );

export interface DoctorCheck extends Pick<Check, "summary" | "fix" | "commands"> {
  topic: Topic;
  /** `skipped` is what could not be looked at. It is never a pass. */
  status: Check["status"] | "skipped";
}

/** Longer than a statement's own time-out, whose message says more. */
const LIMIT_SECONDS = 60;

export function ok(topic: Topic, summary: string): DoctorCheck {
  return { topic, status: "ok", summary, fix: null, commands: [] };
}

export function skipped(topic: Topic, summary: string): DoctorCheck {
  return { ...ok(topic, summary), status: "skipped" };
}

export function warning(
  topic: Topic,
  summary: string,
  fix: string,
  commands: Check["commands"] = [],
): DoctorCheck {
  return { topic, status: "warning", summary, fix, commands };
}

export const failed: typeof warning = (...given) => ({ ...warning(...given), status: "failed" });

export function failure(topic: Topic, thrown: unknown): DoctorCheck {
  const error = storeProblem(thrown) ?? thrown;
  const fix = (isProblem(error) && error.fix) || "Fix that, and run `leafwatch doctor` again.";
  return failed(topic, (error instanceof Error ? error.message : String(error)).trim(), fix);
}

export function inTime<Result>(work: Promise<Result>, connectSeconds = 0): Promise<Result> {
  const seconds = LIMIT_SECONDS + connectSeconds;
  const message = new Problem("unavailable", `There was no answer within ${seconds} seconds.`, {
    fix: "Look for a lock that is held, a stalled disk, or a firewall that drops packets.",
  });
  return pTimeout(work, { milliseconds: 1000 * seconds, message });
}

/** A check that throws or hangs has failed, and the others go on. */
export async function attempt(
  topic: Topic,
  check: () => DoctorCheck | DoctorCheck[] | Promise<DoctorCheck | DoctorCheck[]>,
): Promise<DoctorCheck[]> {
  try {
    return [await inTime(Promise.resolve(check()))].flat();
  } catch (error) {
    return [failure(topic, error)];
  }
}

export function hasFailed(found: DoctorCheck[]): boolean {
  return found.some(({ status }) => status === "failed");
}
