import { lockClusters } from "../clusters/store/locks.ts";
import { fromJson, toJson } from "../platform/store/columns.ts";
import { columns, type Versioned } from "../platform/store/settings-versions.ts";
import type { Queries } from "../platform/store/store.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides, type ThresholdSettings } from "./model.ts";

export async function readClusterThresholds(db: Queries, id: number): Promise<ThresholdSettings> {
  const row = await db.cluster.findUnique({ where: { id } });
  return { own: fromJson(row?.thresholds ?? {}), inherited: DEFAULT_THRESHOLDS };
}

export async function readIndexThresholds(db: Queries, indexId: number): Promise<ThresholdSettings> {
  const [row] = await db.$queryRaw<Record<"own" | "parent" | "cluster", ThresholdOverrides | null>[]>`
    SELECT i.thresholds AS own, p.thresholds AS parent, c.thresholds AS cluster FROM indexes i
    JOIN databases d ON d.id = i.database_id JOIN clusters c ON c.id = d.cluster_id LEFT JOIN indexes p ON p.id = i.parent_id
    WHERE i.id = ${indexId}`;
  return { own: row?.own ?? {}, inherited: { ...DEFAULT_THRESHOLDS, ...row?.cluster, ...row?.parent } };
}

export async function saveClusterThresholds(db: Queries, id: number, own: ThresholdOverrides): Promise<void> {
  await db.cluster.updateMany({ where: { id }, data: { thresholds: toJson(own) } });
}

export async function saveIndexThresholds(db: Queries, id: number, own: ThresholdOverrides): Promise<void> {
  await db.index.updateMany({ where: { id }, data: { thresholds: toJson(own) } });
}

export const SERVER_THRESHOLDS_VERSION: Versioned = {
  settings: (db, id) =>
    db.server.findUnique({ where: { id } }).cluster({ select: columns("id", "thresholds") }),
  lock: lockClusters,
};

export const INDEX_THRESHOLDS_VERSION: Versioned = {
  settings: (db, id) => db.index.findUnique({ where: { id }, select: columns("thresholds") }),
};
