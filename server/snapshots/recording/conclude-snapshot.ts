import { refreshTotals } from "../../catalog/store/database-totals.ts";
import { clusterOf } from "../../clusters/store/clusters.ts";
import { diagnoseCluster } from "../../findings/diagnose-cluster.ts";
import type { Verdict } from "../../findings/model.ts";
import type { Server } from "../../fleet/model/server.ts";
import { getServer } from "../../fleet/store/servers.ts";
import { saveClusterTotals, saveFleetTotals } from "../../fleet/store/trend.ts";
import { defineEvent, type Services } from "../../platform/feature.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type Claim, confirmClaim, type Ending } from "../../runs/store/claims.ts";
import { getRun } from "../../runs/store/runs.ts";
import { rollUpTables } from "../../tables/store/partitioned.ts";
import { NO_OUTCOME } from "../model.ts";
import { rollUp } from "../roll-up.ts";
import { saveAttempts } from "../store/attempts.ts";
import { confirmParents, staleParents } from "../store/partitioned-indexes.ts";

/** A snapshot of a whole server has been judged. */
export const serverJudged = defineEvent<[tx: Queries, before: Verdict, after: Server]>();

/** Gives a partitioned index a new point when some partition has one, or has come or gone. */
async function rollUpPartitions(tx: Queries, claim: Claim, clusterId: number, at: Date): Promise<void> {
  const attempts = (await staleParents(tx, clusterId)).map(({ id, partitions }) => ({
    ...{ ...NO_OUTCOME, figures: rollUp(partitions) },
    ...{ runId: claim.id, indexId: id, at, changeMark: null, tableWrites: null },
  }));
  await saveAttempts(tx, attempts);
  await confirmParents(tx, clusterId);
}

/** Updates roll-ups, totals and findings after a snapshot, however it ended, unless it never reached its server. */
export async function concludeSnapshot(services: Services, claim: Claim, { status }: Ending): Promise<void> {
  const { store } = services;
  const at = new Date();
  const concluded = await store.db.$transaction(async (tx) => {
    await confirmClaim(tx, claim);
    const { totalCount, usageOnly } = await getRun(tx, claim.id);
    const cluster = await clusterOf(tx, claim.serverId);
    if (totalCount === null || !cluster) return null;
    if (!usageOnly) {
      await rollUpPartitions(tx, claim, cluster.id, at);
      await rollUpTables(tx, cluster.id, at);
      await refreshTotals(tx, cluster.id);
      await saveClusterTotals(tx, cluster.id, at);
    }
    return { clusterId: cluster.id, usageOnly };
  });
  if (!concluded) return;
  const { clusterId, usageOnly } = concluded;
  if (!usageOnly) await saveFleetTotals(store, clusterId, at);
  const before = status === "done" && claim.indexId === null && (await getServer(store.db, claim.serverId));
  await diagnoseCluster(services, claim.serverId);
  await store.db.$transaction((tx) => refreshTotals(tx, clusterId));
  if (!before) return;
  const after = await getServer(store.db, claim.serverId);
  await store.db.$transaction(async (tx) => {
    await serverJudged.emit(services, tx, before.verdict, after);
    await confirmClaim(tx, claim);
  });
}
