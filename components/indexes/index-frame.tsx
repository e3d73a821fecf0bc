import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { HistoryQuery } from "@/server/platform/model/series.ts";
import type { Run } from "@/server/runs/model.ts";
import type { TimeRange } from "../charts/time-range.ts";
import { TimeRangePicker } from "../charts/time-range-picker.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { UnfinishedNotices } from "../maintenance/notices.tsx";
import { operationsIntervalMs } from "../maintenance/operation-view.ts";
import { Notice } from "../ui/notice.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { Definition, IndexHeader, StaleNotice } from "./index-header.tsx";
import { INDEX_TABS, type IndexTab, indexTabHref } from "./index-tabs.ts";

/** What all tabs of an index share. */
export interface IndexPage {
  index: WatchedIndex;
  server: Server;
  /** Under way, or with a clean-up pending. */
  unfinished: OperationSummary[];
  /** False for a tab with nothing to show. */
  hasTab: Record<IndexTab, boolean>;
  offersTrial: boolean;
  range: TimeRange;
  /** What the range asks of the API. */
  query: HistoryQuery;
  nowMs: number;
}

export function activeRunOf({ index, server }: IndexPage, kind: Run["kind"]): Run | undefined {
  return server.activeRuns.find((run) => run.kind === kind && run.indexId === index.id);
}

/** For a link that leads to a tab which this index lacks. */
const WHY_EMPTY: Partial<Record<IndexTab, string>> = {
  partitions: "This index is not partitioned.",
  statements: "No statement names a TOAST table, so no plan shows its index.",
  history: "This index has not been measured yet.",
  pages: "Only a scan by the leafwatch extension or pgstattuple shows pages, and it must find some.",
  streaming:
    "Only a valid B-tree or hash index can be timed, and its database needs the leafwatch extension. For a partitioned index, open one of its partitions.",
  recall: "Only HNSW and IVFFlat indexes have a recall.",
  thresholds: "This index has been dropped.",
};

function followsRange({ index, hasTab }: IndexPage, tab: IndexTab): boolean {
  if (tab === "overview") return index.latest !== null;
  if (tab === "pages") return Boolean(index.latest?.counts);
  if (tab === "recall") return hasTab.recall && index.partitionCount === null;
  return hasTab[tab] && (tab === "history" || tab === "streaming");
}

interface IndexFrameProps {
  page: IndexPage;
  tab: IndexTab;
  children: ReactNode;
}

export function IndexFrame({ page, tab, children }: IndexFrameProps): ReactNode {
  const { index, server, unfinished, hasTab, range, nowMs } = page;
  const tabs = (Object.keys(INDEX_TABS) as IndexTab[])
    .filter((name) => hasTab[name] || name === tab)
    .map((name) => ({
      href: indexTabHref(index.id, name, range),
      label: INDEX_TABS[name],
      count: name === "partitions" ? index.partitionCount : null,
    }));
  return (
    <div className="flex flex-col gap-4">
      <div className="flex flex-col gap-2">
        <IndexHeader index={index} offersTrial={page.offersTrial} />
        <Definition index={index} />
      </div>
      <div className="flex gap-x-6 gap-y-3 max-md:flex-col md:h-8 md:items-end">
        <div className="min-w-0 grow">
          <Tabs label="Index" tabs={tabs} />
        </div>
        {followsRange(page, tab) && <TimeRangePicker />}
      </div>
      <UnfinishedNotices operations={unfinished} />
      {/* The overview puts this under its verdict. */}
      {tab !== "overview" && <StaleNotice {...{ index, server, nowMs }} />}
      {hasTab[tab] ? (
        children
      ) : (
        <Notice tone="neutral" title="There is nothing to show here">
          {WHY_EMPTY[tab]}
        </Notice>
      )}
      <LiveRefresh
        intervalMs={Math.min(refreshIntervalMs([server], nowMs), operationsIntervalMs(unfinished))}
      />
    </div>
  );
}
