export type Role = "primary" | "standby";

/** What a running PostgreSQL says of itself. */
export interface NodeFacts {
  /** Shared by a primary, its standbys and its restored copies. Null if this role may not ask. */
  systemIdentifier: string | null;
  role: Role;
  /** Tells one node from another, and changes with a restart. Null if the server would not say. */
  startedAt: string | null;
  /** Where a standby streams from. Null if it does not, or this role may not see. */
  upstream: { host: string; port: number } | null;
  /** How many physical standbys stream from it, with an Aurora writer's readers. Null if it would not say. */
  standbyCount: number | null;
}

/** Whether two connections reach the same running server. Null if one of them could not tell when it started. */
export function isSameInstance(a: NodeFacts | null, b: NodeFacts | null): boolean | null {
  return a?.startedAt && b?.startedAt ? a.startedAt === b.startedAt : null;
}

export interface ClusterMember {
  serverId: number;
  name: string;
  /** As last seen. Null if it has never been reached. */
  role: Role | null;
  isReachable: boolean;
  /** The one node whose indexes are measured. The others give their usage. */
  isScanned: boolean;
  /** Why it may not belong here, with what to do. */
  warning: string | null;
}

/** A primary and its standbys. They share one history. */
export interface Cluster {
  id: number;
  systemIdentifier: string | null;
  members: ClusterMember[];
}
