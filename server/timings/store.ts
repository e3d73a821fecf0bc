import { timeRange } from "../history/store/measurements.ts";
import type { HistoryQuery } from "../platform/model/series.ts";
import type { TimingPair as PairRow } from "../platform/store/generated/client.ts";
import type { Queries } from "../platform/store/store.ts";
import type { TimingPair } from "./model.ts";

export async function savePair(db: Queries, runId: number, indexId: number, pair: TimingPair): Promise<void> {
  const { measuredAt, first, on, off, ioMethod } = pair;
  await db.timingPair.createMany({
    data: {
      ...{ runId, indexId, measuredAt, ioMethod, onFirst: first === "on" },
      ...{ onMs: on.durationMs, onPagesHit: on.pagesHit, onPagesRead: on.pagesRead },
      ...{ offMs: off.durationMs, offPagesHit: off.pagesHit, offPagesRead: off.pagesRead },
    },
  });
}

function toPair(row: PairRow): TimingPair {
  return {
    measuredAt: row.measuredAt.toISOString(),
    first: row.onFirst ? "on" : "off",
    on: { durationMs: row.onMs, pagesHit: Number(row.onPagesHit), pagesRead: Number(row.onPagesRead) },
    off: { durationMs: row.offMs, pagesHit: Number(row.offPagesHit), pagesRead: Number(row.offPagesRead) },
    ioMethod: row.ioMethod,
    osCache: "unknown",
  };
}

/** The newest `maxPoints` of the range, oldest first. */
export async function readPairs(db: Queries, indexId: number, query: HistoryQuery): Promise<TimingPair[]> {
  const rows = await db.timingPair.findMany({
    where: { indexId, measuredAt: timeRange(query) },
    orderBy: { measuredAt: "desc" },
    take: query.maxPoints,
  });
  return rows.reverse().map(toPair);
}

export async function lastTimedAtMs(db: Queries, indexIds: number[]): Promise<Map<number, number>> {
  const rows = await db.$queryRaw<{ id: number; at: Date | null }[]>`
    SELECT id, (SELECT max(measured_at) FROM timing_pairs WHERE index_id = id) AS at FROM unnest(${indexIds}::int[]) AS id`;
  return new Map(rows.map(({ id, at }) => [id, at?.getTime() ?? 0]));
}

/** When the index got a new file, up to `to`. */
export async function readFileChanges(
  db: Queries,
  indexId: number,
  to: string | undefined,
): Promise<Record<"rebuiltAts" | "brokenAts", string[]>> {
  const events = await db.indexEvent.findMany({
    where: { indexId, kind: { in: ["rebuilt", "break"] }, at: { lte: to } },
  });
  const timesOf = (wanted: string): string[] =>
    events.filter(({ kind }) => kind === wanted).map(({ at }) => at.toISOString());
  return { rebuiltAts: timesOf("rebuilt"), brokenAts: timesOf("break") };
}
