import { refreshTotals } from "../../catalog/store/database-totals.ts";
import { diagnoseCluster } from "../../findings/diagnose-cluster.ts";
import type { Verdict } from "../../findings/model.ts";
import { readDatabaseChecks } from "../../findings/store/checks.ts";
import type { Server } from "../../fleet/model/server.ts";
import { findServers } from "../../fleet/store/servers.ts";
import { saveClusterTotals, saveFleetTotals } from "../../fleet/store/trend.ts";
import { makeVerdict } from "../../fleet/verdict.ts";
import { defineEvent, type Services } from "../../platform/feature.ts";
import { LeaseLost } from "../../platform/queue/store/lease.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type Claim, confirmClaim, type Ending, readReach } from "../../runs/store/claims.ts";
import { rollUpTables } from "../../tables/store/partitioned.ts";
import { NO_OUTCOME } from "../model.ts";
import { rollUp } from "../roll-up.ts";
import { saveAttempts } from "../store/attempts.ts";
import { confirmParents, hasPartitioned, staleParents } from "../store/partitioned-indexes.ts";

/** A snapshot of a whole server has been judged. */
export const serverJudged = defineEvent<[tx: Queries, before: Pick<Verdict, "notChecked">, after: Server]>();

/** Gives a partitioned index or table a new point when some partition has one, or has come or gone. */
async function rollUpPartitions(tx: Queries, claim: Claim, clusterId: number, at: Date): Promise<void> {
  const attempts = (await staleParents(tx, clusterId)).map(({ id, partitions }) => ({
    ...{ ...NO_OUTCOME, figures: rollUp(partitions) },
    ...{ runId: claim.id, indexId: id, at, changeMark: null, tableWrites: null },
  }));
  await saveAttempts(tx, attempts);
  await confirmParents(tx, clusterId);
  await rollUpTables(tx, clusterId, at);
}

/** Updates roll-ups, totals and findings after a snapshot, however it ended, unless it never reached its server. */
export async function concludeSnapshot(services: Services, claim: Claim, { status }: Ending): Promise<void> {
  const { store } = services;
  const at = new Date();
  const concluded = await store.db.$transaction(async (tx) => {
    await confirmClaim(tx, claim);
    const reach = await readReach(tx, claim);
    if (reach && !reach.usageOnly) {
      if (await hasPartitioned(tx, reach.clusterId)) await rollUpPartitions(tx, claim, reach.clusterId, at);
      await refreshTotals(tx, reach.clusterId);
      await saveClusterTotals(tx, reach.clusterId, at);
    }
    return reach;
  });
  if (!concluded) return;
  const { clusterId, usageOnly } = concluded;
  if (!usageOnly) await saveFleetTotals(store, clusterId, at);
  const isWhole = status === "done" && claim.indexId === null;
  const databases = isWhole && (await readDatabaseChecks(store.db, [clusterId]));
  await diagnoseCluster(services, claim.serverId);
  await store.db.$transaction((tx) => refreshTotals(tx, clusterId));
  if (!databases) return;
  const nodes = await findServers(store.db, { cluster: { servers: { some: { id: claim.serverId } } } });
  const after = nodes.find(({ id }) => id === claim.serverId);
  if (!after) throw new LeaseLost();
  // Of what was not checked, a diagnosis changes only the databases' part.
  const before = makeVerdict({ ...after, ...after.verdict, nodes, databases }, Date.now());
  await store.db.$transaction(async (tx) => {
    await serverJudged.emit(services, tx, before, after);
    await confirmClaim(tx, claim);
  });
}
