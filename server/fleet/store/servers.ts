import { type SpaceTotals, spaceTotalsOf } from "../../catalog/model/space-totals.ts";
import {
  DATABASES_WITH_TOTALS,
  IS_COUNTED,
  SPACE_TOTALS,
  SUMMED_BLOAT_BYTES,
  SUMMED_SIZE_BYTES,
} from "../../catalog/store/database-totals.ts";
import { countDuplicates } from "../../catalog/store/watchers.ts";
import { budgetInput, type Source } from "../../clusters/model.ts";
import { toCluster, withMembers } from "../../clusters/store/clusters.ts";
import { serverNotFound } from "../../clusters/store/servers.ts";
import { sumFindingCounts } from "../../findings/model.ts";
import { readDatabaseChecks } from "../../findings/store/checks.ts";
import { countFindings } from "../../findings/store/findings.ts";
import type { Address } from "../../platform/connections/model.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { type Page, type PageQuery, pageWith } from "../../platform/model/paging.ts";
import { fromJson, toIso } from "../../platform/store/columns.ts";
import type { Prisma, Server as ServerRow } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import { isActive } from "../../runs/model.ts";
import { findCurrentRuns } from "../../runs/store/runs.ts";
import type { FleetTotals, Server } from "../model/server.ts";
import type { Node } from "../model/server-state.ts";
import { makeVerdict } from "../verdict.ts";

// Servers as pages show them, with the totals of their indexes and tables.

interface ClusterTotals
  extends SpaceTotals,
    Pick<
      Server,
      "indexCount" | "sizeBytes" | "reclaimableBytes" | "leafDensityPercent" | "isDensityImplied"
    > {
  clusterId: number;
  skippedCount: number;
  measuredAt: Date | null;
}

/** A cluster whose indexes were never listed is left out. */
export function totalsByCluster(db: Queries, clusterIds: number[]): Promise<ClusterTotals[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", sum(t.index_count)::int AS "indexCount", sum(t.skipped_count)::int AS "skippedCount",
      max(greatest(t.measured_at, t.table_measured_at)) AS "measuredAt", bool_or(t.is_density_implied) IS TRUE AS "isDensityImplied",
      ${SUMMED_SIZE_BYTES}::float8 AS "sizeBytes", ${SUMMED_BLOAT_BYTES}::float8 AS "reclaimableBytes",
      sum(t.density_times_leaves) / nullif(sum(t.leaf_pages), 0)::float8 AS "leafDensityPercent", ${SPACE_TOTALS}
    FROM ${DATABASES_WITH_TOTALS} WHERE ${IS_COUNTED} AND d.cluster_id = ANY (${clusterIds}::int[])
    GROUP BY d.cluster_id`;
}

interface DatabaseGroup {
  clusterId: number;
  source: Source | null;
  isFilled: boolean;
  refusedCount: number;
}

function groupDatabases(db: Queries, clusterIds: number[]): Promise<DatabaseGroup[]> {
  return db.$queryRaw`
    SELECT d.cluster_id AS "clusterId", d.source::text, sum(t.index_count + t.table_count) > 0 AS "isFilled", count(d.problem)::int AS "refusedCount"
    FROM ${DATABASES_WITH_TOTALS} WHERE d.is_watched AND d.dropped_at IS NULL AND d.cluster_id = ANY (${clusterIds}::int[])
    GROUP BY d.cluster_id, d.source ORDER BY sum(t.size_bytes) DESC NULLS LAST, d.source`;
}

function coverageOf(groups: DatabaseGroup[]): Pick<Server, "sources" | "refusedDatabaseCount"> {
  const filled = groups.filter(({ isFilled }) => isFilled);
  return {
    sources: (filled.length > 0 ? filled : groups).flatMap(({ source }) => source ?? []),
    refusedDatabaseCount: groups.reduce((sum, { refusedCount }) => sum + refusedCount, 0),
  };
}

function byCluster<Item extends { clusterId: number }>(items: Item[]): (clusterId: number) => Item[] {
  const groups = groupBy(items, ({ clusterId }) => clusterId);
  return (clusterId) => groups.get(clusterId) ?? [];
}

/** `rows` holds every node of their clusters. */
async function toNodes(db: Queries, rows: ServerRow[]): Promise<Node[]> {
  const clusterIds = rows.map(({ clusterId }) => clusterId);
  const serverIds = rows.map(({ id }) => id);
  const [allTotals, allRuns, clusters, findingCounts, groups, duplicates] = await Promise.all([
    totalsByCluster(db, clusterIds),
    findCurrentRuns(db, serverIds),
    db.cluster.findMany({ where: { id: { in: clusterIds } }, select: { id: true, systemIdentifier: true } }),
    countFindings(db, clusterIds),
    groupDatabases(db, clusterIds),
    countDuplicates(db, clusterIds),
  ]);
  const [totalsOf, groupsOf, membersOf] = [byCluster(allTotals), byCluster(groups), byCluster(rows)];
  const runsOf = groupBy(allRuns, ({ serverId }) => serverId);
  const identifiers = new Map(clusters.map(({ id, systemIdentifier }) => [id, systemIdentifier]));
  return rows.map((row) => {
    const [totals] = totalsOf(row.clusterId);
    const runs = runsOf.get(row.id) ?? [];
    const cluster = { id: row.clusterId, systemIdentifier: identifiers.get(row.clusterId) ?? null };
    return {
      id: row.id,
      name: row.name,
      tags: row.tags,
      connection: {
        ...fromJson<Address>(row.address),
        hasPassword: row.encryptedPassword !== null,
        hasSslKey: row.encryptedSslKey !== null,
      },
      schedule: fromJson(row.schedule),
      timingSchedule: fromJson(row.timingSchedule),
      timingMaxBytes: Number(row.timingMaxBytes),
      recallSchedule: fromJson(row.recallSchedule),
      integritySchedule: fromJson(row.integritySchedule),
      readsStatements: row.readsStatements,
      viewersSeeQueryText: row.viewersSeeQueryText,
      advisorSchedule: fromJson(row.advisorSchedule),
      advisorMaxBytes: row.advisorMaxBytes === null ? null : Number(row.advisorMaxBytes),
      databases: fromJson(row.databaseFilter),
      preferredForScans: row.preferredForScans,
      cluster: toCluster(withMembers(cluster, membersOf(row.clusterId))),
      budget: budgetInput.parse(row.budget),
      checksDeadRows: row.checksDeadRows,
      paused: row.paused,
      isDemo: row.isDemo,
      createdAt: row.createdAt.toISOString(),
      nextSnapshotAt: row.paused ? null : toIso(row.nextSnapshotAt),
      report: fromJson(row.report),
      lastRun: runs.findLast((run) => run.kind === "snapshot" && !isActive(run)) ?? null,
      activeRuns: runs.filter(isActive),
      measuredAt: toIso(totals?.measuredAt ?? null),
      indexCount: totals?.indexCount ?? null,
      sizeBytes: totals?.sizeBytes ?? null,
      reclaimableBytes: totals?.reclaimableBytes ?? null,
      ...spaceTotalsOf(totals),
      findingCounts: findingCounts.get(row.clusterId) ?? sumFindingCounts([]),
      ...coverageOf(groupsOf(row.clusterId)),
      duplicateDatabaseCount: duplicates.get(row.clusterId) ?? 0,
      leafDensityPercent: totals?.leafDensityPercent ?? null,
      isDensityImplied: totals?.isDensityImplied ?? false,
    };
  });
}

/** A verdict rests on every node of a cluster, so the others are read too. */
async function toServers(db: Queries, rows: ServerRow[]): Promise<Server[]> {
  const clusterIds = rows.map(({ clusterId }) => clusterId);
  const where = { clusterId: { in: clusterIds }, id: { notIn: rows.map(({ id }) => id) } };
  const [all, allDatabases] = await Promise.all([
    db.server.findMany({ where }).then((others) => toNodes(db, [...rows, ...others])),
    readDatabaseChecks(db, clusterIds),
  ]);
  const nodesOf = groupBy(
    all.toSorted((a, b) => a.id - b.id),
    ({ cluster }) => cluster.id,
  );
  const databasesOf = byCluster(allDatabases);
  return all.slice(0, rows.length).map((node) => {
    const [nodes, databases] = [nodesOf.get(node.cluster.id) ?? [], databasesOf(node.cluster.id)];
    const waitingCount = databases.reduce((sum, database) => sum + database.waitingCount, 0);
    const { findingCounts } = node;
    return { ...node, verdict: makeVerdict({ nodes, databases, findingCounts, waitingCount }, Date.now()) };
  });
}

/** By name. */
export async function findServers(db: Queries, where: Prisma.ServerWhereInput): Promise<Server[]> {
  return toServers(db, await db.server.findMany({ where, orderBy: { name: "asc" } }));
}

export async function listServers(db: Queries, query: PageQuery): Promise<Page<Server>> {
  const rows = await db.server.findMany({ orderBy: { name: "asc" }, take: query.limit, skip: query.offset });
  return pageWith(await toServers(db, rows), query, () => db.server.count());
}

export async function getServer(db: Queries, serverId: number): Promise<Server> {
  const [server] = await findServers(db, { id: serverId });
  if (!server) throw serverNotFound(serverId);
  return server;
}

export async function getFleetTotals(db: Queries): Promise<FleetTotals> {
  const [totals] = await db.$queryRaw<[Omit<FleetTotals, "findingCounts">]>`
    SELECT (SELECT count(*)::int FROM servers) AS "serverCount",
      sum(t.index_count)::int AS "indexCount", sum(t.skipped_count)::int AS "skippedCount",
      coalesce(sum(t.estimated_count), 0)::int AS "estimatedCount", coalesce(sum(t.unpredicted_count), 0)::int AS "unpredictedCount",
      sum(t.size_bytes)::float8 AS "sizeBytes", ${SUMMED_BLOAT_BYTES}::float8 AS "reclaimableBytes",
      (SELECT coalesce(sum(reclaimed_bytes), 0)::float8 FROM operations WHERE reclaimed_bytes IS NOT NULL) AS "reclaimedBytes",
      (SELECT count(*)::int FROM operations WHERE reclaimed_bytes IS NOT NULL) AS "rebuildCount", ${SPACE_TOTALS}
    FROM ${DATABASES_WITH_TOTALS} WHERE ${IS_COUNTED}`;
  return { ...totals, findingCounts: sumFindingCounts((await countFindings(db)).values()) };
}

export function allServers(db: Queries): Promise<Server[]> {
  return findServers(db, {});
}
