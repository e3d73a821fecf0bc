import type { SpaceTotals } from "../../catalog/model/space-totals.ts";
import type {
  Budget,
  Cluster,
  ClusterMember,
  ConnectionReport,
  DatabaseFilter,
  Source,
} from "../../clusters/model.ts";
import type { FindingCounts, Verdict } from "../../findings/model.ts";
import type { Address } from "../../platform/connections/model.ts";
import type { Schedule } from "../../platform/model/schedule.ts";
import type { Run } from "../../runs/model.ts";

export interface Server extends SpaceTotals {
  id: number;
  name: string;
  tags: string[];
  connection: Address & { hasPassword: boolean; hasSslKey: boolean };
  schedule: Schedule;
  timingSchedule: Schedule | null;
  timingMaxBytes: number;
  recallSchedule: Schedule | null;
  integritySchedule: Schedule | null;
  readsStatements: boolean;
  viewersSeeQueryText: boolean;
  advisorSchedule: Schedule | null;
  advisorMaxBytes: number | null;
  databases: DatabaseFilter;
  preferredForScans: boolean;
  /** Its indexes and totals are those of the whole cluster. */
  cluster: Cluster;
  budget: Budget;
  checksDeadRows: boolean;
  paused: boolean;
  isDemo: boolean;
  createdAt: string;
  /** Null while paused. */
  nextSnapshotAt: string | null;
  report: ConnectionReport | null;
  /** The latest snapshot of the whole server that ended by itself. A cancelled one says nothing of its health. */
  lastRun: Run | null;
  /** Queued or running, oldest first. */
  activeRuns: Run[];
  /** When the newest measurement of any of its indexes or tables was taken. */
  measuredAt: string | null;
  /** Null until a snapshot has listed the indexes. */
  indexCount: number | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
  findingCounts: FindingCounts;
  /** Of its whole cluster. */
  verdict: Verdict;
  /** What the figures rest on, by size. Empty databases, as `postgres` often is, count only if all are empty. */
  sources: Source[];
  /** Of the watched ones, those that could not be listed on the last try. */
  refusedDatabaseCount: number;
  /** Databases that it includes, and that are watched through another server for the same node. */
  duplicateDatabaseCount: number;
  /** Weighted by leaf pages. */
  leafDensityPercent: number | null;
  /** That mean includes a density that a row sample implies. */
  isDensityImplied: boolean;
}

export interface FleetTotals extends SpaceTotals {
  serverCount: number;
  /** Null until some snapshot has listed indexes. */
  indexCount: number | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
  /** Indexes whose last attempt gave no page figures. */
  skippedCount: number | null;
  /** Indexes whose figures are only an estimate, and valid indexes, other than BRIN, whose bloat is unknown. */
  estimatedCount: number;
  unpredictedCount: number;
  findingCounts: FindingCounts;
  /** What Leafwatch's own rebuilds have reclaimed, and how many took effect. */
  reclaimedBytes: number;
  rebuildCount: number;
}

export function ownNode({ id, cluster }: Pick<Server, "id" | "cluster">): ClusterMember | undefined {
  return cluster.members.find(({ serverId }) => serverId === id);
}

export function otherNodes({ id, cluster }: Server): ClusterMember[] {
  return cluster.members.filter(({ serverId }) => serverId !== id);
}

/** The node that is scanned in this server's place, if one is. */
export function scannedInstead(server: Server): ClusterMember | undefined {
  return otherNodes(server).find(({ isScanned }) => isScanned);
}

/** Where operations run. The server itself, if no node is known to be the primary. */
export function primaryOf(server: Server): Pick<ClusterMember, "serverId" | "name"> {
  const primaries = server.cluster.members.filter(({ role }) => role === "primary");
  const primary = primaries.find(({ isReachable }) => isReachable) ?? primaries[0];
  return primary ?? { serverId: server.id, name: server.name };
}

/** All its indexes and tables are watched through another server for the same node. */
export function isOnlyDuplicate({ duplicateDatabaseCount, indexCount, tableCount }: Server): boolean {
  return duplicateDatabaseCount > 0 && !indexCount && !tableCount;
}
