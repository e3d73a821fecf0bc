import type { WatchedDatabase } from "../catalog/model/listing.ts";
import { SPACE_TOTAL_NAMES } from "../catalog/model/space-totals.ts";
import { fieldsOf, sheet, withSummary } from "../platform/exports/sheet.ts";
import { formatSchedule } from "../platform/format/times.ts";
import { ownNode, type Server } from "./model/server.ts";
import { serverState } from "./model/server-state.ts";
import type { IndexChange, TrendPoint } from "./model/trend.ts";

export const SERVERS = sheet<Server>(
  "servers",
  `id name state tags host port database user serverVersion role clusterId isScanned source indexCount sizeBytes
  reclaimableBytes leafDensityPercent criticalCount warningCount infoCount measuredAt schedule paused nextSnapshotAt
  lastRunStatus lastRunFinishedAt lastRunError ${SPACE_TOTAL_NAMES.join(" ")} isDensityImplied`,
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
  "server-{id}-databases",
  `name isWatched source indexCount sizeBytes reclaimableBytes listedAt problem ${SPACE_TOTAL_NAMES.join(" ")}`,
);

const INDEX_TREND = withSummary(sheet<TrendPoint>("trend", "at sizeBytes reclaimableBytes startsSegment"), [
  "sizeBytes",
  "reclaimableBytes",
]);

/** Programs may read columns by position, so these come last. */
export const TREND = {
  ...INDEX_TREND,
  columns: [...INDEX_TREND.columns, "databaseBytes", "tableBloatBytes", "bloatBytes"],
};

const READING = ["measuredAt", "source", "sizeBytes", "reclaimableBytes", "leafDensityPercent"] as const;

export const CHANGES = sheet<IndexChange>(
  "changes",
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
