import { createHash } from "node:crypto";
import { type IndexUse, suggestionKey } from "../../catalog/model/suggestion.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { Problem } from "../../platform/model/problem.ts";
import { fromJson, toJson } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type {
  Advice,
  AdviceQuery,
  AdvisedDatabase,
  DatabaseAdvice,
  StoredSuggestion,
  Suggestion,
  SuggestionTotals,
  UnplannedGroup,
  UnplannedStatement,
  Workload,
  WorkloadWindow,
} from "../model.ts";
import { type StatementScope, visibleText } from "./statements.ts";

type Coverage = Omit<AdvisedDatabase, "name" | "advisedAt">;

const totalMsOf = (all: { totalMs: number }[]): number => all.reduce((sum, { totalMs }) => sum + totalMs, 0);

function groupUnplanned(unplanned: UnplannedStatement[]): UnplannedGroup[] {
  return [...groupBy(unplanned, ({ reason }) => reason)]
    .map(([reason, same]) => ({
      ...{ reasonKind: same[0]?.reasonKind ?? "", reason },
      ...{ statementCount: same.length, totalMs: totalMsOf(same) },
    }))
    .sort((a, b) => b.totalMs - a.totalMs);
}

/** A statement that could not be planned this time keeps the indexes of its last plan. */
async function savePlans(
  tx: Queries,
  databaseId: number,
  { statements }: Workload,
  { unplanned, served }: { unplanned: UnplannedStatement[]; served: IndexUse[] },
): Promise<void> {
  const reasons = new Map(unplanned.map(({ queryId, reason }) => [queryId, reason]));
  const results = statements.map(({ queryId }) => ({ queryId, reason: reasons.get(queryId) }));
  await tx.$executeRaw`
    WITH saved AS (
      UPDATE statements s SET is_planned = is_planned OR reason IS NULL, unplanned_reason = reason
      FROM json_to_recordset(${JSON.stringify(results)}::json) AS given ("queryId" bigint, reason text)
      WHERE (s.database_id, s.query_id) = (${databaseId}, "queryId") RETURNING s.id, reason
    )
    DELETE FROM statement_indexes WHERE statement_id IN (SELECT id FROM saved WHERE reason IS NULL)`;
  const [indexes, stored] = [
    await tx.index.findMany({ where: { databaseId, droppedAt: null }, select: { id: true, oid: true } }),
    await tx.statement.findMany({ where: { databaseId }, select: { id: true, queryId: true } }),
  ];
  const indexIds = new Map<unknown, number>(indexes.map(({ id, oid }) => [Number(oid), id]));
  const statementIds = new Map(stored.map(({ id, queryId }) => [String(queryId), id]));
  const data = served.flatMap(({ queryId, indexOid, fallbackOid }) => {
    const [statementId, indexId] = [statementIds.get(queryId), indexIds.get(indexOid)];
    const fallbackId = indexIds.get(fallbackOid) ?? null;
    const isFallbackKnown = fallbackOid === null || fallbackId !== null;
    return statementId && indexId ? { statementId, indexId, fallbackId, isFallbackKnown } : [];
  });
  await tx.statementIndex.createMany({ data, skipDuplicates: true });
}

/**
 * One that is suggested again keeps its id. One that is not is withdrawn, unless a statement that it helps could not
 * be planned this time, which shows nothing.
 */
async function saveSuggestions(
  tx: Queries,
  databaseId: number,
  window: WorkloadWindow,
  { suggestions, unplanned }: DatabaseAdvice,
  at: Date,
): Promise<void> {
  const earlier = await tx.suggestion.findMany({ where: { table: { databaseId }, closedAt: null } });
  const renewed = new Map<number, number>();
  for (const one of suggestions) {
    const table = await tx.table.findFirst({ where: { databaseId, oid: one.tableOid, droppedAt: null } });
    if (!table) continue;
    const key = { tableId: table.id, digest: createHash("sha256").update(suggestionKey(one)).digest("hex") };
    const news = { suggestion: toJson({ ...one, window }), savedMs: one.benefit.savedMs, suggestedAt: at };
    const { id } = await tx.suggestion.upsert({
      where: { tableId_digest: key },
      create: { ...key, ...news, firstSuggestedAt: at },
      update: { ...news, closedAt: null, indexId: null },
    });
    renewed.set(id, table.id);
  }
  const unknown = new Set(unplanned.map(({ queryId }) => queryId));
  const advisedTables = new Set(renewed.values());
  const stands = ({ id, tableId, suggestion }: (typeof earlier)[number]): boolean =>
    renewed.has(id) ||
    (!advisedTables.has(tableId) &&
      unknown.has(fromJson<Suggestion>(suggestion).statements[0]?.queryId ?? ""));
  const ids = earlier.flatMap((one) => (stands(one) ? [] : one.id));
  await tx.suggestion.updateMany({ where: { id: { in: ids } }, data: { closedAt: at } });
}

export async function saveAdvice(
  tx: Queries,
  databaseId: number,
  workload: Workload,
  advice: DatabaseAdvice,
  at: Date,
): Promise<void> {
  const { window, statements } = workload;
  const coverage: Coverage = {
    ...{ window, statementCount: statements.length, totalMs: totalMsOf(statements) },
    unplanned: groupUnplanned(advice.unplanned),
    notes: advice.notes ?? [],
  };
  const news = { advisedAt: at, coverage: toJson(coverage) };
  await tx.databaseAdvice.upsert({ where: { databaseId }, create: { databaseId, ...news }, update: news });
  await savePlans(tx, databaseId, workload, advice);
  await saveSuggestions(tx, databaseId, window, advice, at);
}

const watchedIn = (clusterId: number): Prisma.DatabaseWhereInput => ({
  clusterId,
  isWatched: true,
  droppedAt: null,
});

/** Those that have gone longest without advice come first, so that the budget starves none. */
export async function databasesInTurn(
  db: Queries,
  clusterId: number,
): Promise<{ id: number; oid: number }[]> {
  const rows = await db.database.findMany({
    where: watchedIn(clusterId),
    select: { id: true, oid: true, advice: { select: { advisedAt: true } } },
    orderBy: { id: "asc" },
  });
  const turnOf = ({ advice }: (typeof rows)[number]): number => advice?.advisedAt.getTime() ?? 0;
  return rows.sort((a, b) => turnOf(a) - turnOf(b)).map(({ id, oid }) => ({ id, oid: Number(oid) }));
}

export async function readAdvisedDatabases(db: Queries, clusterId: number): Promise<AdvisedDatabase[]> {
  const rows = await db.databaseAdvice.findMany({
    where: { database: watchedIn(clusterId) },
    include: { database: { select: { name: true } } },
    orderBy: { database: { name: "asc" } },
  });
  return rows.map(({ database, advisedAt, coverage }) => ({
    ...{ name: database.name, advisedAt: advisedAt.toISOString() },
    ...fromJson<Coverage>(coverage),
  }));
}

async function readSuggestions(
  db: Queries,
  scope: StatementScope,
  where: Prisma.SuggestionWhereInput,
): Promise<StoredSuggestion[]> {
  const findings = { where: { kind: "missing-index", indexId: null }, select: { id: true } };
  const rows = await db.suggestion.findMany({
    where,
    include: { table: { select: { findings, database: { select: { id: true, name: true } } } } },
    orderBy: [{ savedMs: "desc" }, { id: "asc" }],
  });
  const queryIds = rows.flatMap(({ suggestion }) =>
    fromJson<Suggestion>(suggestion).statements.map(({ queryId }) => queryId),
  );
  const helped = await db.$queryRaw<{ key: string; id: number; text: string | null }[]>`
    SELECT s.database_id || ' ' || s.query_id AS key, s.id::float8, ${visibleText(scope)} AS text
    FROM statements s JOIN databases d ON d.id = s.database_id
    WHERE d.cluster_id = ${scope.clusterId} AND s.query_id = ANY (${queryIds}::text[]::bigint[])`;
  const byKey = new Map(helped.map(({ key, ...statement }) => [key, statement]));
  return rows.map(({ id, tableId, indexId, closedAt, table, ...row }) => {
    const suggestion = fromJson<Suggestion & { window: WorkloadWindow }>(row.suggestion);
    return {
      ...{ ...suggestion, id, tableId, indexId, serverId: scope.serverId, database: table.database.name },
      findingId: table.findings[0]?.id ?? null,
      state: closedAt === null ? "open" : indexId === null ? "withdrawn" : "followed",
      firstSuggestedAt: row.firstSuggestedAt.toISOString(),
      suggestedAt: row.suggestedAt.toISOString(),
      statements: suggestion.statements.map((one) => ({
        ...one,
        ...(byKey.get(`${table.database.id} ${one.queryId}`) ?? { id: null, text: null }),
      })),
    };
  });
}

type OpenSuggestions = Pick<Advice, "suggestions" | "suggestionTotals">;

/** There may be thousands, so the store adds them up, and only those asked for are read whole. */
export async function readOpenSuggestions(
  db: Queries,
  scope: StatementScope & { advisorId: number | null },
  { limit, offset = 0, statementId }: AdviceQuery,
): Promise<OpenSuggestions> {
  const [{ ids, ...suggestionTotals }] = await db.$queryRaw<[SuggestionTotals & { ids: number[] }]>`
    SELECT coalesce(array_agg(g.id ORDER BY g.saved_ms DESC, g.id), '{}') AS ids, count(*)::int,
      coalesce(sum(g.saved_ms), 0) AS "savedMs", count(*) FILTER (WHERE benefit ->> 'basis' = 'estimate')::int AS "estimatedCount",
      CASE WHEN count("sizeBytes") = count(*) THEN coalesce(sum("sizeBytes"), 0) END AS "sizeBytes"
    FROM suggestions g JOIN tables t ON t.id = g.table_id JOIN databases d ON d.id = t.database_id,
      json_to_record(g.suggestion) AS one ("sizeBytes" float8, benefit json, statements json)
    WHERE ${scope.advisorId !== null} AND g.closed_at IS NULL AND t.dropped_at IS NULL
      AND d.cluster_id = ${scope.clusterId} AND d.is_watched AND d.dropped_at IS NULL
      AND (${statementId === undefined} OR EXISTS (
        SELECT FROM statements s, json_array_elements(one.statements) AS helped
        WHERE s.id = ${statementId ?? null}::bigint AND s.database_id = d.id AND s.query_id::text = helped ->> 'queryId'))`;
  const chosen = ids.slice(offset).slice(0, limit);
  const suggestions = chosen.length > 0 ? await readSuggestions(db, scope, { id: { in: chosen } }) : [];
  return { suggestions, suggestionTotals };
}

function suggestionNotFound(id: number): Problem {
  return new Problem("not-found", `There is no suggestion ${id}.`, {
    fix: "Its server may have been removed.",
  });
}

export async function clusterOfSuggestion(db: Queries, id: number): Promise<number> {
  const database = await db.database.findFirst({
    where: { tables: { some: { suggestions: { some: { id } } } } },
    select: { clusterId: true },
  });
  if (!database) throw suggestionNotFound(id);
  return database.clusterId;
}

export async function getSuggestion(
  db: Queries,
  scope: StatementScope,
  id: number,
): Promise<StoredSuggestion> {
  const [suggestion] = await readSuggestions(db, scope, { id });
  if (!suggestion) throw suggestionNotFound(id);
  return suggestion;
}
