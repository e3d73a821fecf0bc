import type { Check } from "@/server/clusters/model.ts";

const SOURCE_TOPICS: Check["topic"][] = ["extension", "pgstattuple", "statistics"];

function has({ commands }: Check, language: "sql" | "shell"): boolean {
  return commands.some((command) => command.language === language);
}

/** Something could be created to get better figures. An extension that is created but broken is a fault. */
export function isOptional(check: Check): boolean {
  return check.status === "warning" && SOURCE_TOPICS.includes(check.topic) && has(check, "sql");
}

/** It takes files on the database's host, which no managed service allows. */
export function needsOwnHost(check: Check): boolean {
  return isOptional(check) && has(check, "shell");
}

export function easiestFirst(a: Check, b: Check): number {
  const rank = (check: Check): number => Number(isOptional(check)) + Number(needsOwnHost(check));
  return rank(a) - rank(b);
}

export function isFault(check: Check): boolean {
  return check.status !== "ok" && !isOptional(check);
}
