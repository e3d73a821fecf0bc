import { type PartSize, STORE_PARTS } from "../model/storage-api.ts";
import { toIso } from "../platform/store/columns.ts";
import { RETENTION_RULES } from "../platform/store/retention-rules.ts";
import type { Queries } from "../platform/store/store.ts";

export interface TableSize extends Omit<PartSize, "part"> {
  table: string;
}

/** A table's partitions count towards it. A crash resets `n_live_tup`, and only ANALYZE moves `reltuples`. */
export function readTableSizes(db: Queries): Promise<TableSize[]> {
  return db.$queryRaw`
    SELECT coalesce(parent.relname, c.relname)::text AS table,
      coalesce(sum(pg_total_relation_size(c.oid)), 0)::float8 AS "sizeBytes",
      sum(greatest(pg_stat_get_live_tuples(c.oid), c.reltuples::bigint))::float8 AS "rowCount"
    FROM pg_class c LEFT JOIN pg_inherits ON inhrelid = c.oid LEFT JOIN pg_class parent ON parent.oid = inhparent
    WHERE c.relkind = 'r' AND c.relnamespace = current_schema()::regnamespace GROUP BY 1`;
}

export async function readPartSizes(db: Queries): Promise<PartSize[]> {
  const tables = await readTableSizes(db);
  return STORE_PARTS.map((part) => {
    const own = tables.filter(({ table }) => RETENTION_RULES[table]?.part === part);
    const sum = (figure: "sizeBytes" | "rowCount"): number =>
      own.reduce((total, one) => total + one[figure], 0);
    return { part, sizeBytes: sum("sizeBytes"), rowCount: sum("rowCount") };
  });
}

/** Every snapshot leaves a mark in the fleet's totals, which unlike measurements are in order of time. */
export async function readSnapshotsSince(db: Queries): Promise<string | null> {
  const oldest = await db.fleetTotal.findFirst({ orderBy: { at: "asc" } });
  return toIso(oldest?.beganAt ?? null);
}
