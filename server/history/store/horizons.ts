import type { Horizon } from "../../catalog/model/horizon.ts";
import type { Listing } from "../../catalog/model/listing.ts";
import { saveTableCounters } from "../../catalog/store/table-states.ts";
import type { HistoryQuery } from "../../platform/model/series.ts";
import { toNullableJson } from "../../platform/store/columns.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { HorizonPoint } from "../model.ts";
import { readSeries } from "./read-series.ts";
import { HORIZONS } from "./series.ts";

const UNKNOWN_OF_HOLDER = { since: null, detail: null, isActive: null };

/** Of the index's database. */
export async function readHorizons(
  db: Queries,
  indexId: number,
  query: HistoryQuery,
): Promise<Omit<HorizonPoint, "startsSegment">[]> {
  const index = await db.index.findUnique({ where: { id: indexId }, select: { databaseId: true } });
  const points = index
    ? await readSeries<Horizon, "ageTransactions">(db, HORIZONS, index.databaseId, query)
    : [];
  return points.map(({ at, row: { ageTransactions = 0, holder }, summary }) => ({
    at,
    ageTransactions,
    holder: holder ? { ...UNKNOWN_OF_HOLDER, ...holder } : null,
    summary,
  }));
}

/** Stores the WAL position, the tables' counters, the horizon and the other conditions, which only the primary can tell. */
export async function savePrimaryReading(
  tx: Queries,
  id: number,
  { walPosition, conditions, tables }: Listing,
): Promise<void> {
  await tx.database.updateMany({
    where: { id },
    data: { walPosition, conditions: toNullableJson(conditions) },
  });
  await saveTableCounters(tx, id, tables);
  if (!conditions?.horizon) return;
  const { ageTransactions, holder } = conditions.horizon;
  // By our clock, as measurements are, so that charts line up and the week has its partition.
  const data = { databaseId: id, at: new Date(), ageTransactions, holder: toNullableJson(holder) };
  await tx.horizon.createMany({ data, skipDuplicates: true });
}
