import { timeRange } from "../history/store/measurements.ts";
import type { HistoryQuery } from "../platform/model/series.ts";
import { fromJson, toJson } from "../platform/store/columns.ts";
import type { Queries } from "../platform/store/store.ts";
import type { RangeProbe } from "./model.ts";

export async function saveProbe(db: Queries, indexId: number, probe: RangeProbe): Promise<void> {
  await db.rangeProbe.createMany({ data: { indexId, measuredAt: probe.measuredAt, probe: toJson(probe) } });
}

/** The newest `maxPoints` of the range, oldest first. */
export async function readProbes(db: Queries, indexId: number, query: HistoryQuery): Promise<RangeProbe[]> {
  const rows = await db.rangeProbe.findMany({
    where: { indexId, measuredAt: timeRange(query) },
    orderBy: { measuredAt: "desc" },
    take: query.maxPoints,
  });
  return rows.reverse().map(({ probe }) => fromJson<RangeProbe>(probe));
}
