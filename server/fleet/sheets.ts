import type { Server } from "../clusters/model/settings.ts";
import type { LabRunSummary } from "../lab/model/run.ts";
import type { WatchedDatabase } from "../model/database.ts";
import { fieldsOf, sheet, withSummary } from "../platform/exports/sheet.ts";
import { formatSchedule } from "../platform/format/schedules.ts";
import type { Run } from "../runs/model.ts";
import { ownNode } from "./model/server.ts";
import { serverState } from "./model/server-state.ts";
import type { IndexChange, TrendPoint } from "./model/trend.ts";

export const SERVERS = sheet<Server>(
  `id name state tags host port database user serverVersion role clusterId isScanned source indexCount sizeBytes
  reclaimableBytes leafDensityPercent criticalCount warningCount infoCount measuredAt schedule paused nextSnapshotAt
  lastRunStatus lastRunFinishedAt lastRunError`,
  (server) => ({
    ...fieldsOf(server.connection, ["host", "port", "database", "user"]),
    ...fieldsOf(server.report, ["serverVersion", "source"]),
    ...fieldsOf(ownNode(server) ?? null, ["role", "isScanned"]),
    ...fieldsOf(server.lastRun, ["status", "finishedAt", "error"], "lastRun"),
    state: serverState(server, Date.now()),
    tags: server.tags.join(", "),
    clusterId: server.cluster.id,
    schedule: formatSchedule(server.schedule),
    criticalCount: server.findingCounts.critical,
    warningCount: server.findingCounts.warning,
    infoCount: server.findingCounts.info,
  }),
);

export const DATABASES = sheet<WatchedDatabase>(
  "name isWatched source indexCount sizeBytes reclaimableBytes listedAt problem",
);

export const TREND = withSummary(sheet<TrendPoint>("at sizeBytes reclaimableBytes startsSegment"), [
  "sizeBytes",
  "reclaimableBytes",
]);

const READING = ["measuredAt", "source", "sizeBytes", "reclaimableBytes", "leafDensityPercent"] as const;

export const CHANGES = sheet<IndexChange>(
  `indexId serverId serverName database schema name tableSchema table sizeChangeBytes reclaimableChangeBytes events
  findingsOpened findingsClosed beforeMeasuredAt beforeSource beforeSizeBytes beforeReclaimableBytes
  beforeLeafDensityPercent afterMeasuredAt afterSource afterSizeBytes afterReclaimableBytes afterLeafDensityPercent
  isPartitioned`,
  ({ before, after, events }) => ({
    ...fieldsOf(before, READING, "before"),
    ...fieldsOf(after, READING, "after"),
    events: events.join(", "),
  }),
);

export const RUNS = sheet<Run>(
  `id serverId serverName kind trigger status indexId exact force usageOnly queuedAt startedAt finishedAt totalCount
  measuredCount skippedCount unchangedCount postponedCount pagesVisited pagesRead scanMs error skips`,
  ({ skips }) => ({ skips: skips.map(({ count, reason }) => `${count}: ${reason}`).join("\n") }),
);

export const LAB_RUNS = sheet<LabRunSummary>(
  `id status preset startedAt finishedAt cellCount doneCount postgresVersions processor cores memoryBytes
  operatingSystem fileSystem loadAverage error`,
  ({ machine, request, postgresVersions }) => ({
    ...machine,
    preset: request.preset,
    postgresVersions: postgresVersions.join(", "),
  }),
);
