import type { Page } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { HistoryQuery } from "../../platform/model/series.ts";
import { iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type {
  IndexStatements,
  ServedStatement,
  Statement,
  StatementPoint,
  StatementQuery,
  StoredStatement,
  WorkloadWindow,
} from "../model.ts";
import { countedIn, SUMS } from "./window.ts";

const MOST_SERVED = 100;

/** What one reader may see of one cluster's statements. */
export interface StatementScope {
  clusterId: number;
  /** The scanned node, which the cluster's pages belong to. */
  serverId: number;
  window: WorkloadWindow | null;
  isTextHidden: boolean;
}

/** Every answer takes its query text from this expression, on the statement `s`. */
export function visibleText({ isTextHidden }: StatementScope): Prisma.Sql {
  return Prisma.sql`CASE WHEN NOT ${isTextHidden} THEN s.text END`;
}

const NAMED_INDEX = Prisma.sql`json_build_object('id', i.id, 'schema', i.schema_name, 'name', i.name)`;

const ORDERS = {
  time: `"totalMs"`,
  calls: "calls",
  blocks: `"blocksHit" + "blocksRead"`,
  wal: `"walBytes"`,
} satisfies Record<StatementQuery["sort"], string>;

async function selectStatements(
  db: Queries,
  scope: StatementScope,
  where: Prisma.Sql,
  { sort, limit, offset }: Pick<StatementQuery, "sort" | "limit" | "offset">,
): Promise<Page<StoredStatement>> {
  const { clusterId, serverId, window, isTextHidden } = scope;
  const order = Prisma.raw(`${ORDERS[sort]} DESC NULLS LAST, id`);
  const [{ items, total }] = await db.$queryRaw<[{ items: StoredStatement[]; total: number }]>`
    WITH whole AS (
      SELECT s.id, d.name AS database, s.unplanned_reason AS "unplannedReason", counted.*,
        100 * "totalMs" / nullif(sum("totalMs") OVER (), 0) AS "workloadPercent"
      FROM statements s JOIN databases d ON d.id = s.database_id, ${countedIn(window)}
      WHERE d.cluster_id = ${clusterId} AND d.is_watched AND d.dropped_at IS NULL
    ), chosen AS (SELECT * FROM whole WHERE ${where})
    SELECT (SELECT count(*)::int FROM chosen) AS total, (SELECT coalesce(json_agg(item ORDER BY ${order}), '[]') FROM (
      SELECT page.*, s.query_id::text AS "queryId", ${serverId}::int AS "serverId", ${visibleText(scope)} AS text,
        ${isTextHidden}::boolean AS "isTextHidden", CASE WHEN ${isTextHidden} THEN '{}' ELSE s.roles END AS roles,
        ${iso("s.first_seen_at")} AS "firstSeenAt", ${iso("s.last_seen_at")} AS "lastSeenAt",
        CASE WHEN s.is_planned THEN (SELECT coalesce(json_agg(${NAMED_INDEX} ORDER BY i.name), '[]') FROM indexes i
          WHERE i.dropped_at IS NULL AND i.id IN (SELECT coalesce(used.parent_id, used.id)
            FROM statement_indexes JOIN indexes used ON used.id = index_id WHERE statement_id = s.id)) END AS indexes
      FROM (SELECT * FROM chosen ORDER BY ${order} LIMIT ${limit} OFFSET ${offset}) AS page JOIN statements s USING (id)
    ) AS item) AS items`;
  return { items, total, limit, offset };
}

/** Those that were called in the window. */
export function listStatements(
  db: Queries,
  scope: StatementScope,
  query: StatementQuery,
): Promise<Page<StoredStatement>> {
  const where = Prisma.sql`calls > 0 AND database = coalesce(${query.database ?? null}, database)
    AND (${query.show === "all"} OR "unplannedReason" IS NOT NULL)`;
  return selectStatements(db, scope, where, query);
}

function statementNotFound(id: number): Problem {
  return new Problem("not-found", `There is no statement ${id} in a watched database.`, {
    fix: "A statement that is no longer called is deleted with its history.",
  });
}

export async function clusterOfStatement(db: Queries, id: number): Promise<number> {
  const where = { id, database: { isWatched: true, droppedAt: null } };
  const row = await db.statement.findFirst({ where, select: { database: { select: { clusterId: true } } } });
  if (!row) throw statementNotFound(id);
  return row.database.clusterId;
}

export async function getStatement(db: Queries, scope: StatementScope, id: number): Promise<StoredStatement> {
  const { items } = await selectStatements(db, scope, Prisma.sql`id = ${id}`, {
    sort: "time",
    limit: 1,
    offset: 0,
  });
  if (!items[0]) throw statementNotFound(id);
  return items[0];
}

/** A partitioned index serves what its partitions serve. */
export async function readServed(
  db: Queries,
  scope: StatementScope,
  indexId: number,
): Promise<Pick<IndexStatements, "statements" | "total" | "plannedAt">> {
  const uses = await db.$queryRaw<Pick<ServedStatement, "id" | "fallback" | "isFallbackKnown">[]>`
    SELECT DISTINCT ON (u.statement_id) u.statement_id::float8 AS id, u.is_fallback_known AS "isFallbackKnown",
      (SELECT ${NAMED_INDEX} FROM indexes i WHERE i.id = u.fallback_id AND i.dropped_at IS NULL) AS fallback
    FROM statement_indexes u WHERE u.index_id = ANY (${indexId}::int || ARRAY(SELECT id FROM indexes WHERE parent_id = ${indexId}))
    ORDER BY u.statement_id, u.index_id`;
  const fallbacks = new Map(uses.map((use) => [use.id, use]));
  const where = Prisma.sql`id = ANY (${[...fallbacks.keys()]}::bigint[])`;
  const { items, total } = await selectStatements(db, scope, where, {
    sort: "time",
    limit: MOST_SERVED,
    offset: 0,
  });
  const advice = await db.databaseAdvice.findFirst({
    where: { database: { indexes: { some: { id: indexId } } } },
  });
  return {
    statements: items.map((one) => ({
      ...one,
      fallback: null,
      isFallbackKnown: false,
      ...fallbacks.get(one.id),
    })),
    total,
    plannedAt: advice?.advisedAt.toISOString() ?? null,
  };
}

/** For the advisor: those of a database that were called in the window, with their text. */
export function readStatements(
  db: Queries,
  databaseId: number,
  window: WorkloadWindow,
): Promise<Statement[]> {
  return db.$queryRaw`SELECT s.query_id::text AS "queryId", s.text, s.roles, counted.*
    FROM statements s, ${countedIn(window)}
    WHERE s.database_id = ${databaseId} AND calls > 0 ORDER BY "totalMs" DESC, s.query_id`;
}

/**
 * Nodes are read at different times. So each point ends at a reading of the node with the most samples, and another
 * node's sample is shared out over the points that it overlaps.
 */
export function readPoints(db: Queries, statementId: number, query: HistoryQuery): Promise<StatementPoint[]> {
  return db.$queryRaw`
    WITH samples AS (
      SELECT * FROM statement_samples WHERE statement_id = ${statementId} AND at > from_at
        AND at >= coalesce(${query.from ?? null}::timestamptz, '-infinity') AND at <= coalesce(${query.to ?? null}::timestamptz, 'infinity')
    ), leading_spans AS (
      SELECT tstzrange(from_at, at) AS span FROM samples WHERE server_id = (SELECT mode() WITHIN GROUP (ORDER BY server_id) FROM samples)
    ), spans AS (
      SELECT span FROM leading_spans UNION ALL
      SELECT unnest(range_agg(tstzrange(from_at, at) ) - (SELECT range_agg(span) FROM leading_spans)) FROM samples
    ), shared AS (
      SELECT span, share * calls AS calls, share * total_ms AS total_ms, share * rows AS rows, share * blocks_hit AS blocks_hit,
        share * blocks_read AS blocks_read, share * wal_bytes AS wal_bytes, point
      FROM (SELECT span, ntile(${query.maxPoints}::int) OVER (ORDER BY span) AS point FROM spans) AS numbered
      JOIN samples ON from_at < upper(span) AND at > lower(span),
      LATERAL (SELECT date_part('epoch', least(at, upper(span)) - greatest(from_at, lower(span))) / date_part('epoch', at - from_at) AS share) AS overlap
    )
    SELECT ${iso("min(lower(span))")} AS "from", ${iso("max(upper(span))")} AS at, ${SUMS} FROM shared GROUP BY point ORDER BY point`;
}
