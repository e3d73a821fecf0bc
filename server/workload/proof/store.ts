import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { fromJson, toJson } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { IndexChanges } from "../../snapshots/recording/events.ts";
import type { Proof, Suggestion } from "../model.ts";
import { type StatementScope, visibleText } from "../store/statements.ts";
import type { Affected, Comparison, Interval, Series } from "./compare.ts";
import type { StoredProof } from "./model.ts";
import type { KeptIndex } from "./undo.ts";

/** How far each side reaches at most. A week takes in the jobs that run only on some days. */
export const SIDE_MS = 7 * DAY_MS;
/** On each side, for each statement. */
const MOST_INTERVALS = 24;

/**
 * A snapshot reads the statements after it has listed the indexes, so the gap begins where the earlier one ended. A
 * partition's index counts only when it is rebuilt, and then as its parent. A table that is new, dropped or rewritten
 * has changed too much to compare.
 *
 * A change that comes while the last one to its table still waits for calls is judged with it, since neither would
 * have a side of its own. Its `listed_before` then reaches back to that one.
 */
export async function noteChanges(
  tx: Queries,
  { databaseId, since, at, changes }: IndexChanges,
): Promise<void> {
  await tx.$executeRaw`
    WITH gap AS (
      SELECT coalesce(max(finished_at), ${since}) AS began_at FROM runs
      WHERE kind = 'snapshot' AND started_at <= ${since} AND finished_at BETWEEN ${since} AND ${at}
        AND server_id IN (SELECT v.id FROM servers v JOIN databases d USING (cluster_id) WHERE d.id = ${databaseId})
    )
    INSERT INTO proofs (index_id, change, listed_before, began_at, ended_at)
    SELECT DISTINCT coalesce(i.parent_id, i.id), given.change, least(${since}::timestamptz, (
        SELECT max(p.ended_at) FROM proofs p JOIN indexes other ON other.id = p.index_id JOIN tables its ON its.id = other.table_id
        WHERE NOT p.is_final AND p.result ->> 'verdict' = 'waiting' AND coalesce(its.parent_id, its.id) = coalesce(t.parent_id, t.id)
      )), began_at, ${at}::timestamptz
    FROM gap, json_to_recordset(${JSON.stringify(changes)}::json) AS given ("indexId" int, change text)
      JOIN indexes i ON i.id = "indexId" JOIN tables t ON t.id = i.table_id
    WHERE (i.parent_id IS NULL OR given.change = 'rebuilt') AND i.schema_name NOT IN ('pg_catalog', 'pg_toast')
      AND t.dropped_at IS NULL AND t.first_seen_at < ${at}
      AND NOT EXISTS (SELECT FROM table_events WHERE table_id = t.id AND at = ${at} AND kind IN ('rewritten', 'break'))
      AND EXISTS (SELECT FROM statements WHERE database_id = ${databaseId})`;
  // A snapshot in the middle of a partitioned build has taken the finished partitions' indexes for whole ones.
  await tx.$executeRaw`
    WITH parts AS (
      DELETE FROM proofs p USING indexes i, proofs whole
      WHERE i.id = p.index_id AND p.change = 'created' AND p.ended_at > ${new Date(at.getTime() - SIDE_MS)}
        AND whole.index_id = i.parent_id AND whole.change = 'created' AND whole.ended_at = ${at}
      RETURNING whole.id, p.listed_before, p.began_at
    )
    UPDATE proofs p SET listed_before = first.listed_before, began_at = first.began_at
    FROM (SELECT id, min(listed_before) AS listed_before, min(began_at) AS began_at FROM parts GROUP BY id) AS first
    WHERE p.id = first.id`;
}

export interface Watched {
  statementId: number;
  /** The sums from before the change, for a statement that has too few intervals of its own. */
  earlier: Interval | null;
}

/** What is settled at the first look, before the advisor's next run replaces the plans and the suggestions. */
export interface Subjects {
  affected: (Watched & Omit<Affected, keyof Series | "growth" | "isLongAverage"> & { tableIds: number[] })[];
  control: Watched[];
  /** A new index has not been measured yet, so they are chosen again once its definition is known. */
  isProvisional?: boolean;
  suggestionId: number | null;
  undoStatement: string | null;
}

export interface Change {
  id: number;
  indexId: number;
  schema: string;
  name: string;
  change: Proof["change"];
  beganAt: Date;
  endedAt: Date;
  /** The top of its table's partition tree. */
  tableId: number;
  /** The last change to the same table had no calls of its own before this one came. */
  followsAtOnce: boolean;
  isFinal: boolean;
  hasAlerted: boolean;
  /** Null before the first look. It is emptied once the result is final. */
  subjects: Subjects | null;
}

export function databasesWithOpenProofs(
  db: Queries,
  clusterId: number,
): Promise<{ id: number; name: string }[]> {
  return db.$queryRaw`SELECT id, name FROM databases WHERE cluster_id = ${clusterId} AND id IN (
    SELECT i.database_id FROM proofs p JOIN indexes i ON i.id = p.index_id WHERE NOT p.is_final)`;
}

/** Oldest first. It locks the open ones, so that two nodes' snapshots cannot both raise an alert. */
export async function lockChanges(tx: Queries, databaseId: number, since: Date): Promise<Change[]> {
  await tx.$executeRaw`SELECT FROM proofs p JOIN indexes i ON i.id = p.index_id
    WHERE i.database_id = ${databaseId} AND NOT p.is_final ORDER BY p.id FOR UPDATE OF p`;
  return tx.$queryRaw`
    SELECT p.id, p.index_id AS "indexId", i.schema_name AS schema, i.name, p.change, p.began_at AS "beganAt", p.ended_at AS "endedAt",
      coalesce(t.parent_id, t.id) AS "tableId", p.is_final AS "isFinal", p.has_alerted AS "hasAlerted", p.subjects,
      (p.listed_before <= lag(p.ended_at) OVER (PARTITION BY coalesce(t.parent_id, t.id) ORDER BY p.ended_at, p.id)) IS TRUE AS "followsAtOnce"
    FROM proofs p JOIN indexes i ON i.id = p.index_id JOIN tables t ON t.id = i.table_id
    WHERE i.database_id = ${databaseId} AND (NOT p.is_final OR p.ended_at > ${since}) ORDER BY p.ended_at, p.id`;
}

export interface KnownStatement {
  id: number;
  queryId: string;
  text: string | null;
  /** Those that its last plan scans, and the tops of their tables' trees. */
  indexIds: number[];
  tableIds: number[];
}

/** The most time first. */
export function readKnownStatements(db: Queries, databaseId: number): Promise<KnownStatement[]> {
  return db.$queryRaw`
    SELECT s.id::float8, s.query_id::text AS "queryId", s.text, coalesce(used.ids, '{}') AS "indexIds", coalesce(used.tables, '{}') AS "tableIds"
    FROM statements s, LATERAL (
      SELECT array_agg(DISTINCT coalesce(i.parent_id, i.id)) AS ids, array_agg(DISTINCT coalesce(t.parent_id, t.id)) AS tables
      FROM statement_indexes u JOIN indexes i ON i.id = u.index_id JOIN tables t ON t.id = i.table_id WHERE u.statement_id = s.id) AS used
    WHERE s.database_id = ${databaseId}
    ORDER BY (SELECT sum(total_ms) FROM statement_days WHERE statement_id = s.id) DESC NULLS LAST, s.id`;
}

export function readTableNames(
  db: Queries,
  databaseId: number,
): Promise<{ tableId: number; name: string }[]> {
  return db.$queryRaw`SELECT coalesce(parent_id, id) AS "tableId", name FROM tables
    WHERE database_id = ${databaseId} AND dropped_at IS NULL`;
}

/** The index first, then its partitions as they were when it was last seen. */
export function readKeptIndexes(db: Queries, indexId: number): Promise<KeptIndex[]> {
  return db.$queryRaw`
    SELECT i.definition, i.structure::json, i.access_method AS "accessMethod", i.is_unique AS "isUnique", i.is_primary AS "isPrimary", i.is_partitioned AS "isPartitioned"
    FROM indexes own JOIN indexes i ON i.id = own.id OR i.parent_id = own.id AND i.dropped_at IS NOT DISTINCT FROM own.dropped_at
    WHERE own.id = ${indexId} ORDER BY i.id <> own.id, i.name`;
}

/** Those that stood at some time since then, the newest first. */
export async function readSuggestionsOf(
  db: Queries,
  tableId: number,
  since: Date,
): Promise<(Suggestion & { id: number; indexId: number | null })[]> {
  const where = { tableId, OR: [{ closedAt: null }, { closedAt: { gte: since } }] };
  const rows = await db.suggestion.findMany({ where, orderBy: { suggestedAt: "desc" } });
  return rows.map(({ id, indexId, suggestion }) => ({ ...fromJson<Suggestion>(suggestion), id, indexId }));
}

/** Only top statements have intervals, but every statement has sums by day. A day that began before `from` is left out. */
export async function readEarlierSums(
  db: Queries,
  ids: number[],
  { from, beganAt: until }: Sides,
): Promise<Map<number, Interval>> {
  const rows = await db.$queryRaw<(Interval & { id: number })[]>`
    SELECT id::float8, sum(calls) AS calls, sum(total_ms) AS "totalMs", sum(blocks) AS blocks, sum(rows) AS rows FROM (
      SELECT statement_id AS id, calls, total_ms, blocks_hit + blocks_read AS blocks, rows FROM statement_days
      WHERE day >= ${from}
      UNION ALL
      SELECT statement_id, -calls, -total_ms, -blocks_hit - blocks_read, -rows FROM statement_samples WHERE at > ${until}
    ) AS counted WHERE id IN (SELECT id FROM statements WHERE id = ANY (${ids}::bigint[]) AND first_seen_at <= ${until}) GROUP BY id`;
  return new Map(rows.map(({ id, ...sums }) => [id, sums]));
}

/** The calls that count: those from `from` until `beganAt`, and those from `endedAt` until `until`. */
export interface Sides {
  from: Date;
  beganAt: Date;
  endedAt: Date;
  until: Date;
}

export async function readSeries(db: Queries, ids: number[], sides: Sides): Promise<Map<number, Series>> {
  const rows = await db.$queryRaw<(Series & { id: number })[]>`
    WITH intervals AS NOT MATERIALIZED (
      SELECT statement_id, from_at, at,
        json_build_object('calls', calls, 'totalMs', total_ms, 'blocks', blocks_hit + blocks_read, 'rows', rows) AS sums
      FROM statement_samples
    )
    SELECT id::float8,
      to_json(ARRAY(SELECT sums FROM intervals WHERE statement_id = id AND from_at >= ${sides.from} AND at <= ${sides.beganAt}
        ORDER BY at DESC LIMIT ${MOST_INTERVALS})) AS before,
      to_json(ARRAY(SELECT sums FROM intervals WHERE statement_id = id AND from_at >= ${sides.endedAt} AND at <= ${sides.until}
        ORDER BY at LIMIT ${MOST_INTERVALS})) AS after
    FROM unnest(${ids}::bigint[]) AS id`;
  return new Map(rows.map(({ id, ...series }) => [id, series]));
}

/** By table: its largest size on either side, over the smallest of its last sizes before the change. */
export async function readGrowth(
  db: Queries,
  tableIds: number[],
  sides: Sides,
): Promise<Map<number, number>> {
  const rows = await db.$queryRaw<{ id: number; growth: number | null }[]>`
    SELECT id, (SELECT max(size_bytes) FROM table_measurements WHERE table_id = id AND measured_at BETWEEN ${sides.beganAt} AND ${sides.until})::float8
      / (SELECT greatest(min(size_bytes), 8192) FROM (
        SELECT size_bytes FROM table_measurements WHERE table_id = id AND measured_at <= ${sides.beganAt}
        ORDER BY measured_at DESC LIMIT 7) AS last HAVING count(*) > 0) AS growth
    FROM unnest(${tableIds}::int[]) AS id`;
  return new Map(rows.map(({ id, growth }) => [id, growth ?? 1]));
}

export type Result = Comparison & Pick<StoredProof, "suggestionId" | "undoStatement" | "otherChanges">;

export async function saveProof(
  tx: Queries,
  change: Change,
  subjects: Subjects,
  result: Result,
): Promise<void> {
  const { id, isFinal, hasAlerted } = change;
  const ids = isFinal
    ? []
    : [...subjects.affected, ...subjects.control].map(({ statementId }) => statementId);
  await tx.proof.update({
    where: { id },
    data: {
      isFinal,
      hasAlerted,
      result: toJson(result),
      statementIds: ids,
      subjects: toJson(isFinal ? {} : subjects),
    },
  });
}

const NOT_LOOKED_AT: Result = {
  verdict: "waiting",
  summary: "It is too early to tell. The next snapshots will show the effect.",
  ...{ statements: [], control: null, suggestionId: null, undoStatement: null, otherChanges: [] },
  ...{ blocksRatio: null, timeRatio: null, predictedBlocksRatio: null, predictedTimeRatio: null },
};

/** Newest first. Those of a partition's index are its parent's. */
export async function listProofs(
  db: Queries,
  scope: StatementScope,
  indexId: number | null,
  { limit, offset }: PageQuery,
): Promise<Page<StoredProof>> {
  const { clusterId, serverId } = scope;
  const own =
    indexId === null
      ? null
      : await db.index.findUnique({ where: { id: indexId }, select: { parentId: true } });
  const where: Prisma.ProofWhereInput = {
    index: { database: { clusterId, isWatched: true } },
    ...(indexId !== null && { indexId: { in: [indexId, own?.parentId ?? indexId] } }),
  };
  const total = await db.proof.count({ where });
  if (total === 0) return { items: [], total, limit, offset };
  const rows = await db.proof.findMany({
    where,
    omit: { subjects: true, statementIds: true },
    include: { index: { select: { schema: true, name: true, database: { select: { name: true } } } } },
    ...{ orderBy: { id: "desc" }, take: limit, skip: offset },
  });
  const resultOf = (row: (typeof rows)[number]): Result =>
    fromJson<Result | null>(row.result) ?? NOT_LOOKED_AT;
  const ids = rows.flatMap((row) => resultOf(row).statements.map(({ statementId }) => statementId));
  const texts = await db.$queryRaw<{ id: number; text: string | null }[]>`
    SELECT s.id::float8, ${visibleText(scope)} AS text FROM statements s WHERE s.id = ANY (${ids}::bigint[])`;
  const textOf = new Map(texts.map(({ id, text }) => [id, text]));
  const items = rows.map((row): StoredProof => {
    const { schema, name, database } = row.index;
    const result = resultOf(row);
    return {
      ...{ id: row.id, serverId, indexId: row.indexId, database: database.name, schema, name },
      change: row.change as Proof["change"],
      ...{ changedAfter: row.beganAt.toISOString(), changedAt: row.endedAt.toISOString(), ...result },
      statements: result.statements.map((one) => ({ ...one, text: textOf.get(one.statementId) ?? null })),
    };
  });
  return { items, total, limit, offset };
}
