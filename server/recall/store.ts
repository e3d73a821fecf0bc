import { accessMethodsSql } from "../catalog/model/access-methods.ts";
import type { Recall } from "../catalog/model/recall.ts";
import { CURRENT_RECALL } from "../catalog/store/recall.ts";
import { timeRange } from "../history/store/measurements.ts";
import type { HistoryQuery } from "../platform/model/series.ts";
import { fromJson, toJson } from "../platform/store/columns.ts";
import * as Prisma from "../platform/store/prisma.ts";
import { columns, type Versioned } from "../platform/store/settings-versions.ts";
import type { Queries } from "../platform/store/store.ts";
import type { PartitionRecall, SearchSettings } from "./model.ts";

const MOST_PARTITIONS = 50;

export async function saveRecall(db: Queries, indexId: number, recall: Recall): Promise<void> {
  await db.recallMeasurement.createMany({
    data: { indexId, measuredAt: recall.measuredAt, recall: toJson(recall) },
  });
}

/** The newest `maxPoints` of the range, oldest first. */
export async function readRecalls(db: Queries, indexId: number, query: HistoryQuery): Promise<Recall[]> {
  const rows = await db.recallMeasurement.findMany({
    where: { indexId, measuredAt: timeRange(query) },
    orderBy: { measuredAt: "desc" },
    take: query.maxPoints,
  });
  return rows.reverse().map(({ recall }) => fromJson<Recall>(recall));
}

export function readPartitionRecalls(db: Queries, parentId: number): Promise<PartitionRecall[]> {
  return db.$queryRaw`
    SELECT i.id AS "indexId", i.name, recall FROM indexes i, LATERAL (SELECT ${CURRENT_RECALL} AS recall OFFSET 0) AS newest
    WHERE i.parent_id = ${parentId} AND i.dropped_at IS NULL
    ORDER BY (recall ->> 'recallPercent')::float8, i.name LIMIT ${MOST_PARTITIONS}`;
}

export async function readSearchSettings(db: Queries, indexId: number): Promise<SearchSettings> {
  const [row] = await db.$queryRaw<SearchSettings[]>`
    SELECT i.application_setting AS "applicationSetting", p.application_setting AS "inheritedSetting"
    FROM indexes i LEFT JOIN indexes p ON p.id = i.parent_id WHERE i.id = ${indexId}`;
  return row ?? { applicationSetting: null, inheritedSetting: null };
}

export async function saveApplicationSetting(db: Queries, id: number, value: number | null): Promise<void> {
  await db.index.updateMany({ where: { id }, data: { applicationSetting: value } });
}

export const SEARCH_SETTINGS_VERSION: Versioned = {
  settings: (db, id) => db.index.findUnique({ where: { id }, select: columns("applicationSetting") }),
};

const VECTOR_INDEXES = Prisma.sql`indexes i JOIN databases d ON d.id = i.database_id JOIN servers v USING (cluster_id)
  WHERE v.is_scanned AND d.is_watched AND i.dropped_at IS NULL AND i.is_valid AND NOT i.is_partitioned
    AND i.access_method IN ${Prisma.raw(accessMethodsSql("isApproximate"))}`;

/** Longest unmeasured first, so that a short budget still reaches each in turn. None unless the server is scanned. */
export async function vectorIndexIds(db: Queries, serverId: number): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`SELECT i.id FROM ${VECTOR_INDEXES} AND v.id = ${serverId}
    ORDER BY (SELECT max(measured_at) FROM recall_measurements WHERE index_id = i.id) NULLS FIRST, i.id`;
  return rows.map(({ id }) => id);
}

export interface LowestRecall
  extends Record<"cluster_id" | "server" | "database" | "schema" | "index", string> {
  recall: Recall;
}

export function readLowestRecalls(db: Queries, count: number): Promise<LowestRecall[]> {
  return db.$queryRaw`SELECT * FROM (
      SELECT d.cluster_id::text, v.name AS server, d.name AS database, i.schema_name AS schema, i.name AS index,
        ${CURRENT_RECALL} AS recall FROM ${VECTOR_INDEXES} OFFSET 0) AS newest
    WHERE recall IS NOT NULL ORDER BY (recall ->> 'recallPercent')::float8, server, database, schema, index LIMIT ${count}`;
}
