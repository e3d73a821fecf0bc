import type { SafetyCheck } from "../../model/operation.ts";

type Topic = SafetyCheck["topic"];

export function passed(topic: Topic, summary: string): SafetyCheck {
  return { topic, status: "ok", summary, fix: null };
}

export function warned(topic: Topic, summary: string, fix: string | null = null): SafetyCheck {
  return { topic, status: "warning", summary, fix };
}

export function failed(topic: Topic, summary: string, fix: string | null): SafetyCheck {
  return { topic, status: "failed", summary, fix };
}

/** Each failed check with its fix. Null if none has failed. */
export function refusalOf(checks: SafetyCheck[]): string | null {
  const failures = checks.filter(({ status }) => status === "failed");
  return failures.map(({ summary, fix }) => `${summary} ${fix ?? ""}`.trim()).join(" ") || null;
}
