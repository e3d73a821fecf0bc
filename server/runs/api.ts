import { clusterIdOf } from "../clusters/store/servers.ts";
import { listExport } from "../platform/exports/endpoints.ts";
import { fieldsOf, sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import { type Run, type RunQuery, runQuery, type SkipGroup } from "./model.ts";
import { cancelRuns, getRun, listRuns } from "./store/runs.ts";

async function listMatchingRuns({ store }: Call, query: RunQuery): Promise<Page<Run>> {
  if (query.serverId !== undefined) await clusterIdOf(store.db, query.serverId);
  return listRuns(store.db, query);
}

function listSkips(skips: SkipGroup[]): string {
  return skips.map(({ count, reason }) => `${count}: ${reason}`).join("\n");
}

const RUNS = sheet<Run>(
  "runs",
  `id serverId serverName kind trigger status indexId exact force usageOnly queuedAt startedAt finishedAt totalCount
  measuredCount skippedCount unchangedCount postponedCount pagesVisited pagesRead scanMs error skips
  tableMeasuredCount tableSkippedCount tableUnchangedCount tablePostponedCount tableSkips`,
  ({ skips, tables }) => ({
    ...fieldsOf(tables, ["measuredCount", "skippedCount", "unchangedCount", "postponedCount"], "table"),
    skips: listSkips(skips),
    tableSkips: listSkips(tables.skips),
  }),
);

export const runEndpoints = {
  listRuns: forViewer("GET /runs", "List runs, newest first", listMatchingRuns, { query: runQuery }),
  getRun: forViewer("GET /runs/{id}", "One run, with its progress", ({ store }, id) => getRun(store.db, id), {
    hasLongId: true,
  }),
  cancelRun: forOperator(
    "POST /runs/{id}/cancel",
    "Cancel a run",
    async ({ store }, id) => {
      await cancelRuns(store.db, { id });
      return getRun(store.db, id);
    },
    { hasLongId: true },
  ),
  exportRuns: listExport("GET /runs/export", "Export runs", RUNS, listMatchingRuns, runQuery),
};
