import { belongs } from "../../clusters/membership.ts";
import type { Check } from "../../clusters/model.ts";
import { clusterOf } from "../../clusters/store/clusters.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { toNullableJson } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Reading } from "../statements/model.ts";
import type { NodeStatement } from "../statements/read.ts";
import { topStatements } from "../statements/top.ts";
import { startOfDay, WINDOW_DAYS } from "./window.ts";

/** The first key of an advisory lock. The second is the id of a cluster. */
const HISTORY_LOCK = 0x73746d74;
/** An older reading is not compared with. */
const FRESH_MS = (WINDOW_DAYS + 2) * DAY_MS;

export interface NodeState {
  serverId: number;
  clusterId: number;
  /** The same for all servers that lead to one node, as an endpoint may after a failover. */
  nodeKey: string | null;
  /** Both are null if there is no reading, or none within the window. */
  previous: Reading | null;
  previousAt: Date | null;
  /** Of the watched databases, by OID. */
  databaseIds: Map<number, number>;
  /** The `statementKey` of each stored statement. */
  storedKeys: Set<string>;
}

/** Null if the server's statements are not to be read. */
export async function readNodeState(db: Queries, serverId: number): Promise<NodeState | null> {
  const server = await db.server.findUnique({
    where: { id: serverId, readsStatements: true },
    include: { statementReading: true },
  });
  const cluster = server && (await clusterOf(db, serverId));
  const member = cluster?.members.find((one) => one.serverId === serverId);
  if (!server || !cluster || !member || !belongs(member, cluster.systemIdentifier)) return null;
  const { clusterId, nodeKey, statementReading: last } = server;
  const databases = await db.database.findMany({
    where: { clusterId, isWatched: true, droppedAt: null },
    select: { id: true, oid: true, statements: { select: { queryId: true } } },
  });
  const isFresh = last?.readAt && Date.now() - last.readAt.getTime() < FRESH_MS;
  return {
    ...{ serverId, clusterId, nodeKey },
    previous: isFresh ? JSON.parse(last.reading ?? "null") : null,
    previousAt: isFresh ? last.readAt : null,
    databaseIds: new Map(databases.map(({ id, oid }) => [Number(oid), id])),
    storedKeys: new Set(
      databases.flatMap(({ oid, statements }) => statements.map(({ queryId }) => `${oid} ${queryId}`)),
    ),
  };
}

export async function saveProblem(tx: Queries, serverId: number, check: Check | null): Promise<void> {
  const problem = toNullableJson(check);
  await tx.statementReading.upsert({
    where: { serverId },
    create: { serverId, problem },
    update: { problem },
  });
}

const COUNTERS = Prisma.raw("calls, total_ms, rows, blocks_hit, blocks_read, wal_bytes");

/** The statements as rows `given`. */
function given({ databaseIds }: NodeState, statements: NodeStatement[]): Prisma.Sql {
  const rows = statements.map((one) => ({ ...one, databaseId: databaseIds.get(one.databaseOid) }));
  return Prisma.sql`(SELECT * FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given ("databaseId" int, "queryId" bigint,
      text text, roles text[], calls float8, "totalMs" float8, rows float8, "blocksHit" float8, "blocksRead" float8, "walBytes" float8))
    AS given (database_id, query_id, text, roles, ${COUNTERS})`;
}

async function addToDay(tx: Queries, rows: Prisma.Sql, at: Date, isBaseline: boolean): Promise<void> {
  await tx.$executeRaw`
    WITH given AS (SELECT * FROM ${rows}), seen AS (
      INSERT INTO statements AS s (database_id, query_id, text, roles, first_seen_at, last_seen_at)
      SELECT database_id, query_id, text, roles, ${at}, ${at} FROM given
      ON CONFLICT (database_id, query_id) DO UPDATE SET last_seen_at = excluded.last_seen_at, roles = excluded.roles,
        text = coalesce(excluded.text, s.text), updates = CASE WHEN excluded.text <> s.text THEN NULL ELSE s.updates END
      RETURNING id, database_id, query_id
    )
    INSERT INTO statement_days AS d (statement_id, day, is_baseline, ${COUNTERS})
    SELECT id, ${startOfDay(at.getTime())}, ${isBaseline}, ${COUNTERS} FROM seen JOIN given USING (database_id, query_id)
    ON CONFLICT (statement_id, day, is_baseline) DO UPDATE SET calls = d.calls + excluded.calls,
      total_ms = d.total_ms + excluded.total_ms, rows = d.rows + excluded.rows, blocks_hit = d.blocks_hit + excluded.blocks_hit,
      blocks_read = d.blocks_read + excluded.blocks_read, wal_bytes = d.wal_bytes + excluded.wal_bytes`;
}

/**
 * Whether another server that leads to the same node has counted a part of the time since this one's last reading.
 * So any of them takes over when the others stop. One that has been removed may have led there too.
 */
async function isCountedByTwin(tx: Queries, state: NodeState): Promise<boolean> {
  const { serverId, clusterId, nodeKey, previousAt } = state;
  const isTwin = Prisma.sql`v.id <> ${serverId} AND v.node_key = ${nodeKey}`;
  const rows = await (previousAt
    ? tx.$queryRaw<object[]>`
      SELECT 1 FROM databases d JOIN statements s ON s.database_id = d.id
      JOIN statement_samples m ON m.statement_id = s.id AND m.at > ${previousAt} LEFT JOIN servers v ON v.id = m.server_id
      WHERE d.cluster_id = ${clusterId} AND s.last_seen_at > ${previousAt} AND (v.id IS NULL OR ${isTwin}) LIMIT 1`
    : tx.$queryRaw<object[]>`
      SELECT 1 FROM servers v JOIN statement_readings r ON r.server_id = v.id
      WHERE v.cluster_id = ${clusterId} AND ${isTwin} AND r.read_at > ${new Date(Date.now() - FRESH_MS)} LIMIT 1`);
  return rows.length > 0;
}

export async function saveReading(
  tx: Queries,
  state: NodeState,
  reading: Reading,
  { counted, baseline, lifetime }: Record<"counted" | "baseline" | "lifetime", NodeStatement[]>,
): Promise<void> {
  const { serverId, clusterId, previousAt } = state;
  // Two nodes would lock the same statements in different orders.
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(${HISTORY_LOCK}::int, ${clusterId}::int)`;
  const at = new Date();
  const start = {
    firstReadAt: at,
    countedSince: reading.resetAtMs === null ? null : new Date(reading.resetAtMs),
  };
  await tx.statementReading.update({
    where: { serverId },
    data: {
      readAt: at,
      evictionCount: reading.evictionCount,
      reading: JSON.stringify(reading),
      ...(!previousAt && start),
    },
    select: { serverId: true },
  });
  if (await isCountedByTwin(tx, state)) return;
  await addToDay(tx, given(state, baseline), at, true);
  await addToDay(tx, given(state, counted), at, false);
  await tx.$executeRaw`
    INSERT INTO statement_samples (statement_id, at, from_at, server_id, ${COUNTERS})
    SELECT s.id, ${at}, ${previousAt ?? at}, ${serverId}, ${COUNTERS}
    FROM ${given(state, topStatements(counted, lifetime))} JOIN statements s USING (database_id, query_id) ON CONFLICT DO NOTHING`;
  // A new index takes its statements out of the top ones, just when their cost is to be proved.
  await tx.$executeRaw`
    INSERT INTO statement_samples (statement_id, at, from_at, server_id, ${COUNTERS})
    SELECT s.id, ${at}, ${previousAt ?? at}, ${serverId}, ${COUNTERS}
    FROM ${given(state, counted)} JOIN statements s USING (database_id, query_id)
    WHERE s.id IN (SELECT unnest(statement_ids) FROM proofs WHERE NOT is_final) ON CONFLICT DO NOTHING`;
}

/** The first advice does not wait a day for its schedule. It still keeps to the allowed hours. */
export async function hastenFirstAdvice(tx: Queries, serverId: number): Promise<void> {
  await tx.$executeRaw`
    UPDATE servers v SET next_advisor_at = ${new Date()} WHERE id = ${serverId} AND advisor_schedule IS NOT NULL
      AND EXISTS (SELECT FROM databases d JOIN statements s ON s.database_id = d.id WHERE d.cluster_id = v.cluster_id)
      AND NOT EXISTS (SELECT FROM runs JOIN servers fellow ON fellow.id = runs.server_id
        WHERE fellow.cluster_id = v.cluster_id AND kind = 'advisor' AND status <> 'failed')`;
}
