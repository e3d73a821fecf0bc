import type { Layout, MeasuredLayout } from "../../catalog/model/figures.ts";
import { fromJson } from "../../platform/store/columns.ts";
import type { IndexLayout } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";

/** A smaller index keeps only its newest layout. */
export const KEPT_FROM_BYTES = 1024 * 1024;
const MOST_KEPT = 32;

function toLayout({ layout, sampled, measuredAt }: IndexLayout): MeasuredLayout {
  return {
    ...fromJson<Layout>(layout),
    source: sampled ? "sampled" : "exact",
    measuredAt: measuredAt.toISOString(),
  };
}

export async function readLayouts(db: Queries, indexId: number): Promise<MeasuredLayout[]> {
  const newest = await db.indexLayout.findUnique({ where: { indexId } });
  if (!newest) return [];
  const where = { indexId, measuredAt: { lt: newest.measuredAt } };
  return [...(await db.pastLayout.findMany({ where, orderBy: { measuredAt: "asc" } })), newest].map(toLayout);
}

/**
 * Adds the newest layouts to the past ones. Where an index then has too many, it deletes the one whose
 * neighbours are closest together for its age. The first and the last always stay.
 */
export async function keepLayouts(tx: Queries, indexIds: number[]): Promise<void> {
  await tx.$executeRaw`INSERT INTO past_layouts SELECT * FROM index_layouts WHERE index_id = ANY (${indexIds}::int[])`;
  await tx.$executeRaw`
    DELETE FROM past_layouts WHERE (index_id, measured_at) IN (
      SELECT DISTINCT ON (index_id) index_id, measured_at FROM (
        SELECT index_id, measured_at, count(*) OVER whole AS kept,
          date_part('epoch', lead(measured_at) OVER in_turn - lag(measured_at) OVER in_turn)
            / date_part('epoch', max(measured_at) OVER whole - lag(measured_at) OVER in_turn) AS gap
        FROM past_layouts WHERE index_id = ANY (${indexIds}::int[])
        WINDOW whole AS (PARTITION BY index_id), in_turn AS (whole ORDER BY measured_at)
      ) AS spaced WHERE kept > ${MOST_KEPT} ORDER BY index_id, gap NULLS LAST)`;
}
