import type { WatchedDatabase } from "../catalog/model/listing.ts";
import { listDatabases } from "../catalog/store/databases.ts";
import { type Finding, type FindingState, findingQuery } from "../findings/model.ts";
import { listFindings } from "../findings/store/findings.ts";
import { getTrend } from "../fleet/api.ts";
import type { Server } from "../fleet/model/server.ts";
import type { TrendPoint } from "../fleet/model/trend.ts";
import { getServer } from "../fleet/store/servers.ts";
import { indexCountQuery, indexQuery, type WatchedIndex } from "../indexes/model.ts";
import { listIndexes } from "../indexes/store/indexes.ts";
import { countIndexes, sumDroppable } from "../indexes/store/totals.ts";
import type { OperationSummary } from "../maintenance/model/operation.ts";
import { listOperations } from "../maintenance/store/operations.ts";
import type { Call } from "../platform/feature.ts";
import { EVERYTHING, type Page } from "../platform/model/paging.ts";
import { DAY_MS } from "../platform/model/time.ts";
import type { Reclaimable } from "../tables/format.ts";
import { type MeasuredTable, tableQuery } from "../tables/model.ts";
import { listMeasuredTables } from "../tables/store/list.ts";

const MOST_FINDINGS = 100;
const MOST_INDEXES = 25;
const MOST_TABLES = 10;
const MOST_OPERATIONS = 10;
export const TREND_DAYS = 90;

export interface ReportFacts {
  nowMs: number;
  server: Server;
  findings: Page<Finding>;
  snoozedCount: number;
  dismissedCount: number;
  /** Those that a rebuild would shrink most. */
  ranked: Page<WatchedIndex>;
  /** Those that a rewrite would shrink most. */
  tables: Page<MeasuredTable>;
  reclaimable: Reclaimable;
  databases: WatchedDatabase[];
  operations: Page<OperationSummary>;
  trend: TrendPoint[];
}

export async function readReportFacts(call: Call, serverId: number): Promise<ReportFacts> {
  const { db } = call.store;
  const nowMs = Date.now();
  const findings = (state: FindingState, limit: number): Promise<Page<Finding>> =>
    listFindings(db, findingQuery.parse({ serverId, state, limit }));

  const server = await getServer(db, serverId);
  const databases = (await listDatabases(db, server.cluster.id, EVERYTHING)).items;
  const from = new Date(nowMs - TREND_DAYS * DAY_MS).toISOString();
  return {
    ...{ nowMs, server, databases },
    findings: await findings("open", MOST_FINDINGS),
    snoozedCount: (await findings("snoozed", 1)).total,
    dismissedCount: (await findings("dismissed", 1)).total,
    ranked: await listIndexes(db, indexQuery.parse({ serverId, limit: MOST_INDEXES })),
    tables: await listMeasuredTables(db, tableQuery.parse({ serverId, limit: MOST_TABLES })),
    reclaimable: {
      ...server,
      unpredictedCount: (await countIndexes(db, indexCountQuery.parse({ serverId }))).unpredictedCount,
      droppable: await sumDroppable(db, { serverId }),
    },
    operations: await listOperations(db, {
      serverId,
      limit: MOST_OPERATIONS,
      offset: 0,
    }),
    trend: (await getTrend(call, { serverId, from, maxPoints: 120 })).points,
  };
}
