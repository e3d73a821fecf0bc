import type { Context } from "../api/context.ts";
import { listDatabases } from "../catalog/store/databases.ts";
import type { Server } from "../clusters/model/settings.ts";
import { type Finding, type FindingState, findingQuery } from "../findings/model/finding.ts";
import { listFindings } from "../findings/store/findings.ts";
import type { TrendPoint } from "../fleet/model/trend.ts";
import { getServer } from "../fleet/store/servers.ts";
import { getTrend } from "../history/api.ts";
import { indexQuery, type WatchedIndex } from "../indexes/model.ts";
import { listIndexes } from "../indexes/store/indexes.ts";
import { operationsApi } from "../maintenance/api.ts";
import type { OperationSummary } from "../maintenance/model/operation.ts";
import type { WatchedDatabase } from "../model/database.ts";
import type { Actor } from "../platform/model/access.ts";
import type { Page } from "../platform/model/paging.ts";
import { DAY_MS } from "../platform/model/time.ts";

const MOST_FINDINGS = 100;
const MOST_INDEXES = 25;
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
  databases: WatchedDatabase[];
  operations: Page<OperationSummary>;
  trend: TrendPoint[];
}

export async function readReportFacts(
  context: Context,
  actor: Actor,
  serverId: number,
): Promise<ReportFacts> {
  const { db } = context.store;
  const nowMs = Date.now();
  const findings = (state: FindingState, limit: number): Promise<Page<Finding>> =>
    listFindings(db, findingQuery.parse({ serverId, state, limit }));

  const server = await getServer(db, serverId);
  const databases = (await listDatabases(db, server.cluster.id, { limit: 2 ** 31 - 1, offset: 0 })).items;
  const from = new Date(nowMs - TREND_DAYS * DAY_MS).toISOString();
  return {
    ...{ nowMs, server, databases },
    findings: await findings("open", MOST_FINDINGS),
    snoozedCount: (await findings("snoozed", 1)).total,
    dismissedCount: (await findings("dismissed", 1)).total,
    ranked: await listIndexes(db, indexQuery.parse({ serverId, limit: MOST_INDEXES })),
    operations: await operationsApi(context, actor).listOperations({
      serverId,
      limit: MOST_OPERATIONS,
      offset: 0,
    }),
    trend: (await getTrend(context, { serverId, from, maxPoints: 120 })).points,
  };
}
