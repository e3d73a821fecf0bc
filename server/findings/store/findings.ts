import { ADVISES_DROP, DATABASES_WITH_TOTALS } from "../../catalog/store/database-totals.ts";
import { withPartitionIds } from "../../catalog/store/tables.ts";
import { type Page, type PageQuery, pageWith } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { LATEST_TIME, toIso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { totalFindings } from "../format.ts";
import {
  type Diagnosis,
  type Finding,
  type FindingCounts,
  type FindingEvent,
  type FindingFilters,
  type FindingQuery,
  type FindingState,
  type FindingWithHistory,
  SHOWN_OF_COLLATION_CHANGE,
  sumFindingCounts,
  TRIVIAL_BYTES,
} from "../model.ts";

/** Of open findings that are neither snoozed nor dismissed, by cluster: those given, or all. */
export async function countFindings(db: Queries, clusterIds?: number[]): Promise<Map<number, FindingCounts>> {
  const wanted = clusterIds
    ? Prisma.sql`d.is_watched AND d.cluster_id = ANY (${clusterIds}::int[])`
    : Prisma.sql`d.is_watched`;
  const rows = await db.$queryRaw<({ id: number } & FindingCounts)[]>`
    SELECT id, sum(critical)::int AS critical, sum(warning)::int AS warning, sum(info)::int AS info FROM (
      SELECT d.cluster_id AS id, t.critical_count AS critical, t.warning_count AS warning, t.info_count AS info
      FROM ${DATABASES_WITH_TOTALS} WHERE ${wanted}
      UNION ALL
      SELECT d.cluster_id, -(f.severity = 'critical')::int, -(f.severity = 'warning')::int, -(f.severity = 'info')::int
      FROM findings f JOIN databases d ON d.id = f.database_id
      WHERE f.is_open AND (f.is_dismissed OR f.snoozed_until > now()) AND ${wanted}
    ) AS counted GROUP BY id`;
  return new Map(rows.map(({ id, ...counts }) => [id, counts]));
}

// Findings as pages show them.

const MOST_EVENTS = 200;

/** Findings as `f`, with their database `d`, and their index `i` or their table `t` if they have one. */
export const FINDINGS_WITH_SUBJECT = Prisma.sql`findings f JOIN databases d ON d.id = f.database_id
  LEFT JOIN indexes i ON i.id = f.index_id LEFT JOIN tables t ON t.id = f.table_id`;

/** These two are over `FINDINGS_WITH_SUBJECT`. */
export const SUBJECT_NAMES = Prisma.sql`f.index_id AS "indexId", d.name AS database,
  coalesce(i.schema_name, t.schema_name) AS schema, coalesce(i.name, t.name, d.name) AS name`;
export const IS_SUBJECT_DROPPED = Prisma.sql`(coalesce(i.dropped_at, t.dropped_at, d.dropped_at) IS NOT NULL)`;

/** For a query that has findings as `f`. */
export const SUBJECT_KIND = Prisma.sql`CASE WHEN f.index_id IS NOT NULL THEN 'index' WHEN f.table_id IS NOT NULL THEN 'table' ELSE 'database' END`;

/** For a query that has findings as `f`. */
export const FINDING_STATE = Prisma.sql`CASE WHEN f.waiting_since IS NOT NULL THEN 'waiting' WHEN NOT f.is_open THEN 'closed'
  WHEN f.is_dismissed THEN 'dismissed' WHEN f.snoozed_until > now() THEN 'snoozed' ELSE 'open' END`;

/**
 * The same, as conditions that the planner can estimate and an index can serve. A snooze or a dismissal is listed also
 * while its finding is closed, since it still keeps a policy and alerts away.
 */
const IN_STATE: Record<FindingState, Prisma.Sql> = {
  open: Prisma.sql`f.is_open AND NOT f.is_dismissed AND (f.snoozed_until IS NULL OR f.snoozed_until <= now())`,
  snoozed: Prisma.sql`(f.is_open OR NOT ${IS_SUBJECT_DROPPED}) AND NOT f.is_dismissed AND f.snoozed_until > now()`,
  dismissed: Prisma.sql`(f.is_open OR NOT ${IS_SUBJECT_DROPPED}) AND f.is_dismissed`,
  waiting: Prisma.sql`f.waiting_since IS NOT NULL`,
  closed: Prisma.sql`NOT f.is_open AND f.waiting_since IS NULL`,
};

const IS_RAISED = Prisma.sql`(f.is_open OR f.waiting_since IS NOT NULL)`;

/** The next five are over `FINDINGS_WITH_SUBJECT`, and never null. */
export const IS_BLOAT = Prisma.sql`(${IS_RAISED} AND f.kind = 'bloat')`;

export const IS_TABLE_BLOAT = Prisma.sql`(${IS_RAISED} AND f.kind = 'table-bloat')`;

const IS_DROP = Prisma.sql`(${IS_RAISED} AND ${ADVISES_DROP})`;

/** A build that failed early leaves an index of no size. */
export const IS_FREEING_DROP = Prisma.sql`(${IS_DROP} AND f.bytes_at_stake IS DISTINCT FROM 0)`;

/**
 * An unknown size is not small, and neither is that of a Citus index, whose shards are elsewhere. The structure is
 * costly to parse, so it is read last.
 */
export const IS_TRIVIAL = Prisma.sql`(f.severity = 'info' AND f.kind IN ('duplicate', 'redundant', 'unused') AND CASE
  WHEN f.bytes_at_stake IS NOT NULL THEN f.bytes_at_stake < ${TRIVIAL_BYTES}
  WHEN (SELECT size_bytes FROM index_states WHERE index_id = f.index_id) < ${TRIVIAL_BYTES}
    THEN (SELECT structure::json ->> 'tableKind' FROM indexes WHERE id = f.index_id) IS DISTINCT FROM 'distributed'
  ELSE false END)`;

export const FROM = Prisma.sql`FROM ${FINDINGS_WITH_SUBJECT}
  JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
  WHERE (f.opened_at IS NOT NULL OR f.waiting_since IS NOT NULL)`;

const COLUMNS = Prisma.sql`f.id, v.id AS "serverId", v.name AS "serverName", ${SUBJECT_KIND} AS "subjectKind", ${SUBJECT_NAMES},
  coalesce(i.table_id, t.id) AS "tableId", coalesce(i.table_name, t.name) AS table, coalesce(i.table_schema, t.schema_name) AS "tableSchema",
  ${FINDING_STATE} AS state, f.diagnosis,
  coalesce(f.waiting_since, f.opened_at) AS "openedAt", CASE WHEN f.waiting_since IS NULL THEN f.closed_at END AS "closedAt",
  f.observed_at AS "observedAt", f.is_dismissed AS "isDismissed",
  CASE WHEN f.snoozed_until > now() THEN f.snoozed_until END AS "snoozedUntil",
  CASE WHEN f.is_dismissed OR f.snoozed_until > now() THEN f.note END AS note,
  CASE WHEN f.is_dismissed OR f.snoozed_until > now()
    THEN left(encode(sha256(convert_to(concat_ws(' ', f.is_dismissed, extract(epoch FROM f.snoozed_until), f.note), 'UTF8')), 'hex'), 16)
  END AS "triageVersion",
  CASE WHEN ${IS_BLOAT} OR ${IS_TABLE_BLOAT} OR ${IS_DROP} THEN f.bytes_at_stake ELSE 0 END::float8 AS "reclaimableBytes", ${IS_TRIVIAL} AS "isTrivial"`;

const SELECT = Prisma.sql`SELECT ${COLUMNS} ${FROM}`;

/** A changed collation has no bytes at stake. It does most harm to a unique index, and none to an empty one. */
export const MOST_AT_STAKE_FIRST = Prisma.sql`f.bytes_at_stake DESC NULLS LAST, (f.kind = 'collation-changed' AND i.is_unique) DESC,
  CASE WHEN f.kind = 'collation-changed' THEN (SELECT size_bytes FROM index_states WHERE index_id = f.index_id) END DESC NULLS LAST, f.id`;
export const WORST_FIRST = Prisma.sql`f.severity, f.kind <> 'corrupt', ${MOST_AT_STAKE_FIRST}`;

const IS_UNFOLDED = Prisma.sql`(f.kind <> 'collation-changed' OR f.id IN (SELECT id FROM (
  SELECT f.id, row_number() OVER (PARTITION BY f.database_id ORDER BY ${WORST_FIRST}) FROM findings f JOIN indexes i ON i.id = f.index_id
  WHERE f.kind = 'collation-changed' AND ${IN_STATE.open}) AS ranked WHERE row_number <= ${SHOWN_OF_COLLATION_CHANGE}))`;

type Times = Record<"openedAt" | "observedAt", Date> & Record<"closedAt" | "snoozedUntil", Date | null>;
type Row = Omit<Finding, keyof Diagnosis | keyof Times> & Times & { diagnosis: Diagnosis };

function toFinding({ diagnosis, ...row }: Row): Finding {
  return {
    ...row,
    ...diagnosis,
    openedAt: row.openedAt.toISOString(),
    observedAt: row.observedAt.toISOString(),
    closedAt: toIso(row.closedAt),
    snoozedUntil: toIso(row.snoozedUntil),
  };
}

/** Every page shows how many are open in the fleet, so that count comes from the stored totals. */
async function countMatching(db: Queries, query: FindingQuery, where: Prisma.Sql): Promise<number> {
  const { serverId, database, indexId, tableId, kind, trivial, severity, state } = query;
  if (
    state === "open" &&
    (serverId ?? database ?? indexId ?? tableId ?? kind ?? trivial ?? query.collations) === undefined
  ) {
    const counts = sumFindingCounts((await countFindings(db)).values());
    return severity ? counts[severity] : totalFindings(counts);
  }
  const [{ total }] = await db.$queryRaw<
    [{ total: number }]
  >`SELECT count(*)::int AS total ${FROM} AND ${where}`;
  return total;
}

/** A condition over `FINDINGS_WITH_SUBJECT`. */
export function matching(filters: FindingFilters): Prisma.Sql {
  const { serverId, database, indexId, tableId, kind, severity, trivial, state } = filters;
  const conditions = [
    indexId === undefined ? Prisma.sql`d.is_watched` : Prisma.sql`${indexId} IN (i.id, i.parent_id)`,
  ];
  if (serverId !== undefined)
    conditions.push(Prisma.sql`d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})`);
  if (tableId !== undefined) {
    const ids = withPartitionIds(tableId);
    conditions.push(
      Prisma.sql`(f.table_id = ANY (${ids}) OR f.index_id = ANY (ARRAY(SELECT id FROM indexes WHERE table_id = ANY (${ids})
        UNION ALL SELECT parent_id FROM indexes WHERE table_id = ${tableId} AND parent_id IS NOT NULL AND dropped_at IS NULL)))`,
    );
  }
  if (database !== undefined) conditions.push(Prisma.sql`d.name = ${database}`);
  if (trivial === "only") conditions.push(IS_TRIVIAL);
  if (trivial === "exclude") conditions.push(Prisma.sql`NOT ${IS_TRIVIAL}`);
  if (filters.collations === "first") conditions.push(IS_UNFOLDED);
  if (kind) conditions.push(Prisma.sql`f.kind = ${kind}`);
  if (severity) conditions.push(Prisma.sql`f.severity = ${severity}::severity`);
  if (state !== "all") conditions.push(IN_STATE[state]);
  return Prisma.join(conditions, " AND ");
}

export async function listFindings(db: Queries, query: FindingQuery): Promise<Page<Finding>> {
  const { state, limit, offset } = query;
  const where = matching(query);
  const byClosing =
    state === "all" || state === "closed" ? Prisma.sql`"closedAt" DESC NULLS FIRST,` : Prisma.empty;
  const rows = await db.$queryRaw<Row[]>`${SELECT} AND ${where}
    ORDER BY ${byClosing} ${WORST_FIRST} LIMIT ${limit} OFFSET ${offset}`;
  return pageWith(rows.map(toFinding), query, () => countMatching(db, query, where));
}

/** Those of the ids that exist, worst first. */
export async function findFindings(db: Queries, ids: number[]): Promise<Finding[]> {
  const rows = await db.$queryRaw<Row[]>`${SELECT} AND f.id = ANY (${ids}::int[]) ORDER BY ${WORST_FIRST}`;
  return rows.map(toFinding);
}

export interface ScriptFinding extends Finding {
  /** The partitioned index that its index belongs to. */
  parentId: number | null;
  /** Its advice is to drop the index. */
  isDrop: boolean;
  systemIdentifier: string | null;
}

/** The same, but only in watched databases: elsewhere a finding's advice may be out of date. */
export async function findForScript(db: Queries, ids: number[]): Promise<ScriptFinding[]> {
  const rows = await db.$queryRaw<(Row & Omit<ScriptFinding, keyof Finding>)[]>`
    SELECT ${COLUMNS}, i.parent_id AS "parentId", ${IS_DROP} AS "isDrop",
      (SELECT system_identifier FROM clusters WHERE id = d.cluster_id) AS "systemIdentifier"
    ${FROM} AND d.is_watched AND f.id = ANY (${ids}::int[]) ORDER BY ${WORST_FIRST}`;
  return rows.map(({ parentId, isDrop, systemIdentifier, ...row }) => ({
    ...toFinding(row),
    parentId,
    isDrop,
    systemIdentifier,
  }));
}

export async function getFinding(db: Queries, findingId: number): Promise<FindingWithHistory> {
  const [row] = await db.$queryRaw<Row[]>`${SELECT} AND f.id = ${findingId}`;
  if (!row)
    throw new Problem("not-found", `There is no finding ${findingId}.`, {
      fix: "Its server may have been removed.",
    });
  const events = await listFindingEvents(db, findingId, { limit: MOST_EVENTS, offset: 0 });
  return { ...toFinding(row), events: events.items };
}

/** Newest first. */
export async function listFindingEvents(
  db: Queries,
  findingId: number,
  { limit, offset }: PageQuery,
): Promise<Page<FindingEvent>> {
  const where = { findingId };
  const rows = await db.findingEvent.findMany({ where, orderBy: { id: "desc" }, take: limit, skip: offset });
  const items = rows.map(({ kind, at, actor, detail }) => ({
    kind: kind as FindingEvent["kind"],
    at: at.toISOString(),
    actor,
    detail,
  }));
  return { items, total: await db.findingEvent.count({ where }), limit, offset };
}

/** A clock that was ahead must not put off the opening of a finding. */
export async function repairFindingTimes(db: Queries): Promise<void> {
  await db.$executeRaw`UPDATE findings SET waiting_since = now() WHERE waiting_since > ${LATEST_TIME}`;
}
