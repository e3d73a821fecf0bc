import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { queueRun } from "../../runs/store/runs.ts";
import { markDatabaseStale } from "./database-totals.ts";
import { UNJUDGED } from "./databases.ts";

/** A database as one cluster lists it, on a node that was added more than once. */
interface Watcher {
  id: number;
  clusterId: number;
  watchedInId: number | null;
  hasHistory: boolean;
  name: string;
  oid: number;
  /** The cluster's scanned server. */
  serverId: number;
  paused: boolean;
  /** Why its login was last refused there. */
  problem: string | null;
}

/**
 * Groups those that mean the same database, with the one that watches it first: the oldest server that is
 * neither paused nor refused. A match of name or of OID is enough, since a change may have reached only one.
 */
function rankWatchers(watchers: Watcher[], leavingServerId: number | undefined): Watcher[][] {
  const faults = ({ serverId, paused, problem }: Watcher): number =>
    4 * Number(serverId === leavingServerId) + 2 * Number(paused) + Number(problem !== null);
  const groups = new Map<string | number, Watcher[]>();
  for (const one of watchers.toSorted((a, b) => faults(a) - faults(b) || a.serverId - b.serverId)) {
    const found = [groups.get(one.name), groups.get(one.oid)];
    const group = found.find((others) => others?.every(({ serverId }) => serverId !== one.serverId)) ?? [];
    group.push(one);
    groups.set(one.name, group).set(one.oid, group);
  }
  return [...new Set(groups.values())];
}

/** Of this cluster and all that share a node with it. None in the usual case, where there is nothing to choose. */
function readWatchers(tx: Queries, clusterId: number): Promise<Watcher[]> {
  return tx.$queryRaw`
    WITH RECURSIVE related (id) AS (
      SELECT ${clusterId}::int
      UNION
      SELECT other.cluster_id FROM related JOIN servers own ON own.cluster_id = related.id JOIN servers other USING (node_key)
    )
    SELECT d.id, d.cluster_id AS "clusterId", d.name, d.oid::float8, d.problem, d.watched_in_id AS "watchedInId",
      d.listed_at IS NOT NULL AS "hasHistory", v.id AS "serverId", v.paused
    FROM related JOIN databases d ON d.cluster_id = related.id JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
    WHERE d.dropped_at IS NULL AND (d.watched_in_id IS NOT NULL OR d.is_watched AND (SELECT count(*) FROM related) > 1)`;
}

/** Counters belong to a node, so they go to the new cluster's server for that node, if it has one. */
async function moveCounters(tx: Queries, from: Watcher, clusterId: number): Promise<void> {
  const ofDatabase = {
    index_usage: Prisma.sql`index_id IN (SELECT id FROM indexes WHERE database_id = ${from.id})`,
    node_readings: Prisma.sql`database_id = ${from.id}`,
  };
  for (const [table, condition] of Object.entries(ofDatabase)) {
    await tx.$executeRaw`
      UPDATE ${Prisma.raw(table)} SET server_id = new_id FROM (
        SELECT min(giver.id) AS old_id, min(taker.id) AS new_id FROM servers giver JOIN servers taker USING (node_key)
        WHERE giver.cluster_id = ${from.clusterId} AND taker.cluster_id = ${clusterId} GROUP BY node_key
      ) AS pairs WHERE server_id = old_id AND ${condition}`;
    await tx.$executeRaw`DELETE FROM ${Prisma.raw(table)}
      WHERE ${condition} AND server_id NOT IN (SELECT id FROM servers WHERE cluster_id = ${clusterId})`;
  }
}

/** The database moves with its history and findings, and an empty row takes its place. */
async function handOver(tx: Queries, from: Watcher, to: Watcher): Promise<void> {
  const placeOf = ({ clusterId, name, oid, problem }: Watcher) => ({ clusterId, name, oid, problem });
  await tx.database.deleteMany({ where: { id: to.id } });
  await tx.database.updateMany({ where: { id: from.id }, data: placeOf(to) });
  await tx.database.createMany({ data: { ...placeOf(from), isWatched: false, watchedInId: to.clusterId } });
  await moveCounters(tx, from, to.clusterId);
  await markDatabaseStale(tx, from.id);
}

interface ElectionOptions {
  /** It is taking a snapshot, so it needs no other. */
  runningServerId?: number;
  /** It is about to be removed. */
  leavingServerId?: number;
}

/**
 * Chooses the server through which each database is watched. One that has a history of its own there, from
 * before it was known as the same node, goes on with that. The caller has called `lockClusters`.
 */
export async function electWatchers(
  tx: Queries,
  clusterId: number,
  options: ElectionOptions = {},
): Promise<void> {
  const takerIds = new Set<number>();
  const setWatchedIn = (id: number, watchedInId: number | null): Promise<unknown> =>
    tx.database.updateMany({
      where: { id },
      data: { watchedInId, isWatched: watchedInId === null, ...UNJUDGED },
    });
  const groups = rankWatchers(await readWatchers(tx, clusterId), options.leavingServerId);
  for (const [chosen, ...others] of groups) {
    if (!chosen) continue;
    const holder = others.find(({ watchedInId, hasHistory }) => watchedInId === null && hasHistory);
    const giver = chosen.hasHistory ? undefined : holder;
    if (giver) await handOver(tx, giver, chosen);
    else if (chosen.watchedInId !== null) await setWatchedIn(chosen.id, null);
    for (const other of others)
      if (other !== giver && other.watchedInId !== chosen.clusterId)
        await setWatchedIn(other.id, chosen.clusterId);
    if ((giver || chosen.watchedInId !== null) && !chosen.paused) takerIds.add(chosen.serverId);
  }
  takerIds.delete(options.runningServerId ?? 0);
  for (const serverId of takerIds)
    await queueRun(tx, { serverId, kind: "snapshot", trigger: "schedule", indexId: null });
}

/** OIDs of the databases that another server watches. One that refused this login is tried again, so is not among them. */
export async function watchedElsewhere(db: Queries, clusterId: number): Promise<Set<number>> {
  const where = { clusterId, droppedAt: null, watchedInId: { not: null }, problem: null };
  return new Set(
    (await db.database.findMany({ where, select: { oid: true } })).map(({ oid }) => Number(oid)),
  );
}

/** False if another server watches it. It locks the row, so that it is neither handed over nor listed meanwhile. */
export async function holdDatabase(tx: Queries, id: number, clusterId: number): Promise<boolean> {
  const rows = await tx.$queryRaw<unknown[]>`
    SELECT id FROM databases WHERE (id, cluster_id) = (${id}, ${clusterId}) AND watched_in_id IS NULL FOR NO KEY UPDATE`;
  return rows.length > 0;
}

/** By cluster, the databases that another watches. */
export async function countDuplicates(db: Queries, clusterIds: number[]): Promise<Map<number, number>> {
  const where = { clusterId: { in: clusterIds }, droppedAt: null, watchedInId: { not: null } };
  const rows = await db.database.groupBy({ by: ["clusterId"], where, _count: true });
  return new Map(rows.map(({ clusterId, _count }) => [clusterId, _count]));
}
