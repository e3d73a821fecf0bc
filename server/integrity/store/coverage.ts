import { CHECK_METHODS, type CheckMethod } from "../../catalog/model/integrity.ts";
import { IS_CHECK_CURRENT } from "../../catalog/store/integrity.ts";
import { MOST_EXAMPLES } from "../../findings/model.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { fromJson, iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type Amount, COVERAGE_PARTS, type Coverage, type CoveragePart } from "../model.ts";
import { checkableIndexes } from "./turns.ts";

// How much a node has checked. The sums are stored, so that no page or metric adds up a fleet's indexes.

const MOST_CORRUPT_NAMED = 20;
const MOST_REASONS = 10;
const SPAN_DAYS = { day: 1, week: 7, month: 30 };

type Sums = Omit<Coverage, "passedWithin">;

/** The passes of one hour. They are kept apart from the sums, since what counts as recent changes with no write. */
type HourOfPasses = Amount & { endMs: number };

interface Group extends Amount, Pick<Coverage, "oldestPassAt" | "lastCheckedAt" | "dueCount"> {
  part: CoveragePart;
  methods: CheckMethod[] | null;
}

interface Counted extends Pick<Coverage, "corruptIndexes" | "reasons"> {
  groups: Group[];
  passes: HourOfPasses[];
}

function added(amounts: Amount[]): Amount {
  return {
    indexCount: amounts.reduce((sum, { indexCount }) => sum + indexCount, 0),
    sizeBytes: amounts.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
  };
}

async function count(db: Queries, serverId: number, parentId: number | null): Promise<Counted> {
  const amount = Prisma.sql`count(*) AS "indexCount", coalesce(sum(size_bytes), 0) AS "sizeBytes"`;
  const largest = (condition: Prisma.Sql, limit: number): Prisma.Sql => Prisma.sql`ARRAY(
    SELECT json_build_object('indexId', id, 'name', schema_name || '.' || name) FROM known WHERE ${condition}
    ORDER BY size_bytes DESC NULLS LAST, id LIMIT ${limit})`;
  const [{ counted }] = await db.$queryRaw<[{ counted: Counted }]>`
    WITH known AS MATERIALIZED (
      SELECT i.id, i.schema_name, i.name, c.is_due, c.unchecked_reason AS reason, part,
        (SELECT size_bytes FROM index_states WHERE index_id = i.id),
        CASE WHEN part <> 'neverChecked' THEN c.checked_at END AS checked_at,
        CASE WHEN part IN ('full', 'sampled') THEN c.passed_at END AS passed_at,
        CASE WHEN part IN ('full', 'sampled') THEN c.pass_methods END AS methods
      FROM ${checkableIndexes(serverId)}, LATERAL (
        SELECT CASE WHEN ${IS_CHECK_CURRENT} IS NOT TRUE THEN 'neverChecked' WHEN c.corruption IS NOT NULL THEN 'corrupt'
          WHEN c.passed_at IS NULL THEN 'unchecked' WHEN c.is_pass_full THEN 'full' ELSE 'sampled' END AS part) AS sorted
      ${parentId === null ? Prisma.empty : Prisma.sql`WHERE i.parent_id = ${parentId}`}
    )
    SELECT json_build_object(
      'groups', ARRAY(SELECT to_json(one) FROM (
        SELECT part, methods, ${amount}, count(*) FILTER (WHERE is_due) AS "dueCount",
          ${iso("min(passed_at) AT TIME ZONE 'UTC'")} AS "oldestPassAt", ${iso("max(checked_at) AT TIME ZONE 'UTC'")} AS "lastCheckedAt"
        FROM known GROUP BY part, methods) AS one),
      'passes', ARRAY(SELECT to_json(one) FROM (
        SELECT 1000 * date_part('epoch', max(passed_at)) AS "endMs", ${amount} FROM known
        WHERE passed_at > now() - make_interval(days => ${SPAN_DAYS.month}::int) GROUP BY date_trunc('hour', passed_at)) AS one),
      'corruptIndexes', ${largest(Prisma.sql`part = 'corrupt'`, MOST_CORRUPT_NAMED)},
      'reasons', ARRAY(SELECT json_build_object('reason', common.reason, 'count', count,
          'examples', ${largest(Prisma.sql`part = 'unchecked' AND reason = common.reason`, MOST_EXAMPLES)})
        FROM (SELECT reason, count(*) FROM known WHERE part = 'unchecked' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${MOST_REASONS}) AS common
        ORDER BY count DESC, common.reason)) AS counted`;
  return counted;
}

function recordOf<Key extends string>(keys: readonly Key[], of: (key: Key) => Amount[]): Record<Key, Amount> {
  return Object.fromEntries(keys.map((key) => [key, added(of(key))])) as Record<Key, Amount>;
}

function toSums({ groups, corruptIndexes, reasons }: Counted): Sums {
  const times = (name: "oldestPassAt" | "lastCheckedAt"): string[] =>
    groups.flatMap((group) => group[name] ?? []).sort();
  return {
    total: added(groups),
    ...recordOf(COVERAGE_PARTS, (wanted) => groups.filter(({ part }) => part === wanted)),
    byMethod: recordOf(CHECK_METHODS, (method) => groups.filter(({ methods }) => methods?.includes(method))),
    oldestPassAt: times("oldestPassAt")[0] ?? null,
    lastCheckedAt: times("lastCheckedAt").at(-1) ?? null,
    dueCount: groups.reduce((sum, { dueCount }) => sum + dueCount, 0),
    ...{ corruptIndexes, reasons },
  };
}

function toCoverage(sums: Sums, passes: HourOfPasses[]): Coverage {
  const passedWithin = recordOf(["day", "week", "month"] as const, (span) =>
    passes.filter(({ endMs }) => Date.now() - endMs < SPAN_DAYS[span] * DAY_MS),
  );
  return { ...sums, passedWithin };
}

/** Added up now. With a parent, of its partitions alone. */
export async function countCoverage(
  db: Queries,
  serverId: number,
  parentId: number | null,
): Promise<Coverage> {
  const counted = await count(db, serverId, parentId);
  return toCoverage(toSums(counted), counted.passes);
}

export async function refreshCoverage(db: Queries, serverId: number): Promise<void> {
  const counted = await count(db, serverId, null);
  await db.$executeRaw`INSERT INTO integrity_totals (server_id, sums, passes)
    SELECT id, ${JSON.stringify(toSums(counted))}::json, ${JSON.stringify(counted.passes)}::json FROM servers WHERE id = ${serverId}
    ON CONFLICT (server_id) DO UPDATE SET sums = excluded.sums, passes = excluded.passes`;
}

export async function readCoverage(db: Queries, serverId: number): Promise<Coverage> {
  const row = await db.integrityTotal.findUnique({ where: { serverId } });
  return row ? toCoverage(fromJson(row.sums), fromJson(row.passes)) : countCoverage(db, serverId, null);
}

export function readFleetCoverage(
  db: Queries,
): Promise<{ cluster_id: string; server: string; sums: Sums }[]> {
  return db.$queryRaw`SELECT v.cluster_id::text, v.name AS server, t.sums
    FROM integrity_totals t JOIN servers v ON v.id = t.server_id ORDER BY v.name`;
}
