import type { SafetyCheck } from "../model/operation.ts";

type Topic = SafetyCheck["topic"];

export function passed(topic: Topic, summary: string): SafetyCheck {
  return { topic, status: "ok", summary, fix: null };
}

export function warned(topic: Topic, summary: string, fix: string | null = null): SafetyCheck {
  return { topic, status: "warning", summary, fix };
}

const INDEX_TOPICS: Topic[] = ["index", "rights", "gain"];

export function failed(
  topic: Topic,
  summary: string,
  fix: string | null,
  isIndexSpecific: boolean = INDEX_TOPICS.includes(topic),
): SafetyCheck {
  return { topic, status: "failed", summary, fix, ...(isIndexSpecific && { isIndexSpecific }) };
}

/** Each failed check with its fix. Null if none has failed. */
export function refusalOf(checks: SafetyCheck[]): string | null {
  const failures = checks.filter(({ status }) => status === "failed");
  return failures.map(({ summary, fix }) => `${summary} ${fix ?? ""}`.trim()).join(" ") || null;
}
