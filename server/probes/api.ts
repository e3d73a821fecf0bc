import { isScanned } from "../catalog/format.ts";
import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { readBreakTimes } from "../catalog/store/continuity.ts";
import { seriesExport } from "../history/api.ts";
import { readRebuildTimes } from "../history/store/measurements.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import { Problem } from "../platform/model/problem.ts";
import { type HistoryQuery, historyQuery } from "../platform/model/series.ts";
import type { Run } from "../runs/model.ts";
import { queueRun } from "../runs/store/runs.ts";
import { CANNOT_PROBE, ONLY_BTREES, type Probes, type RangeProbe } from "./model.ts";
import { readProbes } from "./store.ts";

/** By what is stored. The run checks again, on the server itself. */
function whyNotProbeable(index: WatchedIndex): string | null {
  if (index.droppedAt) return "This index has been dropped.";
  if (!accessMethodOf(index).hasKeyOrder) return ONLY_BTREES;
  if (index.partitionCount !== null) return "A partitioned index has no pages. Probe one of its partitions.";
  if (!index.isValid) return "An invalid index is never scanned.";
  if (!index.isWatched) return "This index's database is no longer watched.";
  return isScanned(index.bestSource) ? null : CANNOT_PROBE;
}

async function getProbes({ store }: Call, indexId: number, query: HistoryQuery): Promise<Probes> {
  // Probes from before a break in history are of another copy of the index, so they are left out.
  const brokenAt = (await readBreakTimes(store.db, indexId)).at(-1);
  const [index, all, [rebuiltAt]] = await Promise.all([
    getIndex(store.db, indexId),
    readProbes(store.db, indexId, query),
    readRebuildTimes(store.db, indexId, 1, brokenAt),
  ]);
  const probes = all.filter(({ measuredAt }) => measuredAt >= (brokenAt ?? ""));
  const probedAt = probes.at(-1)?.measuredAt;
  return {
    probes,
    isRebuiltSince: probedAt !== undefined && rebuiltAt !== undefined && rebuiltAt > probedAt,
    unavailableReason: whyNotProbeable(index),
  };
}

async function requestProbe({ store }: Call, indexId: number): Promise<Run> {
  const index = await getIndex(store.db, indexId);
  const reason = whyNotProbeable(index);
  if (reason) throw new Problem("conflict", reason);
  const { serverId } = index;
  return store.db.$transaction((tx) =>
    queueRun(tx, { serverId, kind: "probe", trigger: "request", indexId }),
  );
}

const PROBES = sheet<RangeProbe>(
  "index-{id}-probes",
  `measuredAt leavesPerThousand rebuiltLeavesPerThousand jumpsPerThousand rebuiltJumpsPerThousand
  tableVisitsPerThousand isWhole stretchCount leafPages entries liveEntries pagesVisited pagesRead scanMs`,
);

export const probeEndpoints = {
  requestProbe: forOperator("POST /indexes/{id}/probes", "Queue a range probe of a B-tree", requestProbe, {
    status: 202,
    title: "Runs",
  }),
  getProbes: forViewer("GET /indexes/{id}/probes", "A B-tree's range probes", getProbes, {
    query: historyQuery,
  }),
  exportProbes: seriesExport(
    "GET /indexes/{id}/probes/export",
    "Export range probes",
    PROBES,
    async (...given) => (await getProbes(...given)).probes,
  ),
};
