import {
  formatCount,
  formatCounted,
  formatDuration,
  formatShare,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import type { StoredSuggestion, WorkloadWindow } from "@/server/workload/model.ts";

const MOST_BRIEF_CHARACTERS = 240;

/** For a row of a list. An ORM's list of columns would hide the tables and the conditions, which tell statements apart. */
export function abbreviate(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  const fromAt = line.search(/ FROM /i);
  const isLongList = /^SELECT /i.test(line) && fromAt > 60;
  const brief = isLongList ? `${line.slice(0, "SELECT ".length)}…${line.slice(fromAt)}` : line;
  const characters = [...brief.slice(0, 2 * MOST_BRIEF_CHARACTERS + 2)];
  return characters.length > MOST_BRIEF_CHARACTERS
    ? `${characters.slice(0, MOST_BRIEF_CHARACTERS).join("")}…`
    : brief;
}

export function perCall(total: number | null, calls: number): number | null {
  return total === null || calls === 0 ? null : total / calls;
}

/** A mean, with a decimal only where it matters. */
export function formatMean(value: number | null): string {
  return formatCount(value === null ? null : Number(value.toFixed(value < 10 ? 1 : 0)));
}

export function formatWorkloadShare(percent: number | null): string {
  return percent === null ? UNKNOWN : formatShare(percent, 100);
}

/** To follow a verb: "counted over 7 d". */
export function describeWindow({ since, until }: WorkloadWindow): string {
  if (since === null) return "since the server's counters were last reset";
  return `over ${formatSpan(Math.max(0, Date.parse(until) - Date.parse(since))).replace(" ", "\u00a0")}`;
}

/** "shipments (customer_id, shipped_at DESC)". */
export function describeIndex({ schema, table, index }: StoredSuggestion): string {
  const { accessMethod, keys, included = [], predicate } = index;
  return [
    schema === "public" ? table : `${schema}.${table}`,
    accessMethod !== "btree" && `USING ${accessMethod}`,
    `(${keys.join(", ")})`,
    included.length > 0 && `INCLUDE (${included.join(", ")})`,
    predicate && `WHERE ${predicate}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeWrites({ addedEntries, endedHotUpdates }: StoredSuggestion["writeCost"]): string {
  if (addedEntries === null) return "The server does not count this table's writes.";
  if (addedEntries === 0 && endedHotUpdates === 0)
    return "The table had no writes that would reach the index.";
  const entries = formatCounted(Math.round(addedEntries), "more index entry", "more index entries");
  if (endedHotUpdates === null) return `${entries}.`;
  return endedHotUpdates === 0
    ? `${entries}. HOT updates would stay HOT.`
    : `${entries}, and ${formatCounted(Math.round(endedHotUpdates), "update")} would no longer be HOT.`;
}

export function formatAddedTime(addedMs: number | null): string {
  return addedMs === 0 ? "none" : formatDuration(addedMs);
}
