import { UNMEASURED_TABLE } from "../../catalog/model/table-space.ts";
import type { HistoryQuery } from "../../platform/model/series.ts";
import type { Queries } from "../../platform/store/store.ts";
import { TABLE_HISTORY_FIGURES, type TableEvent, type TableHistory, type TablePoint } from "../model.ts";
import { findBreaks, findGaps } from "../segments.ts";
import { timeRange } from "./measurements.ts";
import { readSeries } from "./read-series.ts";
import { TABLE_MEASUREMENTS } from "./series.ts";

type KeptFigures = Pick<TablePoint, (typeof TABLE_HISTORY_FIGURES)[number]>;

function keptFigures(row: Partial<KeptFigures>): KeptFigures {
  const all = { ...UNMEASURED_TABLE, ...row };
  return Object.fromEntries(TABLE_HISTORY_FIGURES.map((name) => [name, all[name]])) as KeptFigures;
}

export async function readTableHistory(
  db: Queries,
  tableId: number,
  query: HistoryQuery,
): Promise<TableHistory> {
  const [stored, events, breaks] = await Promise.all([
    readSeries<KeptFigures, "sizeBytes">(db, TABLE_MEASUREMENTS, tableId, query),
    db.tableEvent.findMany({
      where: { tableId, at: timeRange(query) },
      orderBy: { at: "desc" },
      take: query.maxPoints,
    }),
    db.tableEvent.findMany({ where: { tableId, kind: "break" } }),
  ]);
  const times = stored.map(({ at }) => at);
  const breakTimes = breaks.map(({ at }) => at.toISOString());
  const [followsGap, followsBreak] = [findGaps(times), findBreaks(times, breakTimes)];
  return {
    points: stored.map(({ at, row, summary }, position) => ({
      measuredAt: at,
      ...keptFigures(row),
      summary,
      startsSegment: followsGap[position] === true || followsBreak[position] === true,
    })),
    total: stored.reduce((sum, { summary }) => sum + (summary?.count ?? 1), 0),
    events: events
      .reverse()
      .map(({ kind, at, detail }) => ({ kind: kind as TableEvent["kind"], at: at.toISOString(), detail })),
  };
}
