import type { Queries } from "../platform/store/store.ts";

// The work that waits and the work that has ended, for /metrics and `doctor`. Times are the store's.

/** As long as the workers themselves wait before they take one for dead. */
const LIVE_SECONDS = 15;

export interface Backlog {
  workerCount: number;
  queuedRunCount: number;
  runningRunCount: number;
  /** A run that waits behind another of its server is not late. 0 if none waits. */
  runWaitSeconds: number;
  queuedOperationCount: number;
  runningOperationCount: number;
  pendingDeliveryCount: number;
  /** 0 if none waits. */
  deliveryWaitSeconds: number;
}

/** Each condition is that of a partial index, so that no ended run, operation or delivery is read. */
export async function readBacklog(db: Queries): Promise<Backlog> {
  const [backlog] = await db.$queryRaw<[Backlog]>`
    WITH active AS (
      SELECT status, queued_at, bool_or(status = 'running') OVER (PARTITION BY server_id) AS is_busy
      FROM runs WHERE status IN ('queued', 'running') AND NOT cancel_requested
    )
    SELECT * FROM (
      SELECT count(*)::int AS "workerCount" FROM workers WHERE seen_at >= now() - make_interval(secs => ${LIVE_SECONDS})
    ) AS workers, (
      SELECT count(*) FILTER (WHERE status = 'queued')::int AS "queuedRunCount",
        count(*) FILTER (WHERE status = 'running')::int AS "runningRunCount",
        greatest(extract(epoch FROM now() - min(queued_at) FILTER (WHERE NOT is_busy)), 0)::float8 AS "runWaitSeconds"
      FROM active
    ) AS runs, (
      SELECT count(*) FILTER (WHERE status = 'queued')::int AS "queuedOperationCount",
        count(*) FILTER (WHERE status = 'running')::int AS "runningOperationCount"
      FROM operations WHERE status IN ('queued', 'running')
    ) AS operations, (
      SELECT count(*)::int AS "pendingDeliveryCount",
        greatest(extract(epoch FROM now() - min(created_at)), 0)::float8 AS "deliveryWaitSeconds"
      FROM alert_deliveries WHERE status = 'pending' AND channel_id IN (SELECT id FROM alert_channels WHERE enabled)
    ) AS deliveries`;
  return backlog;
}

export interface PendingCleanUp {
  operationId: number;
  serverId: number;
  database: string;
  summary: string | null;
  statement: string | null;
}

export function readPendingCleanUps(db: Queries): Promise<PendingCleanUp[]> {
  return db.$queryRaw`
    SELECT o.id AS "operationId", o.server_id AS "serverId", d.name AS database,
      o.clean_up ->> 'summary' AS summary, o.clean_up ->> 'statement' AS statement
    FROM operations o JOIN indexes i ON i.id = o.index_id JOIN databases d ON d.id = i.database_id
    WHERE o.intent IS NOT NULL AND o.status NOT IN ('queued', 'running') ORDER BY o.id`;
}

export interface Tally {
  subject: "run" | "operation" | "delivery";
  /** Empty for deliveries. */
  kind: string;
  status: string;
  count: number;
  reclaimedBytes: number;
}

export function readTallies(db: Queries): Promise<Tally[]> {
  return db.$queryRaw`SELECT subject, kind, status, count::float8, reclaimed_bytes::float8 AS "reclaimedBytes" FROM tallies`;
}
