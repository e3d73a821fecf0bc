import { type TimeRange, timeRangeHref } from "../charts/time-range.ts";

/** In the order shown. Each but the overview is a sub-page of that name. */
export const INDEX_TABS = {
  overview: "Overview",
  partitions: "Partitions",
  statements: "Statements",
  history: "History",
  pages: "Pages",
  integrity: "Integrity",
  streaming: "Streaming",
  recall: "Recall",
  details: "Details",
  thresholds: "Thresholds",
} as const;

export type IndexTab = keyof typeof INDEX_TABS;

export function indexTabHref(indexId: number, tab: IndexTab, range?: TimeRange): string {
  return timeRangeHref(`/indexes/${indexId}${tab === "overview" ? "" : `/${tab}`}`, { range });
}
