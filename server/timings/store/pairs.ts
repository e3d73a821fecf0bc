import { timeRange } from "../../history/store/measurements.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import type { HistoryQuery } from "../../platform/model/series.ts";
import type { TimingPair as PairRow } from "../../platform/store/generated/client.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { StoredPair, TimedScan, TimingPair } from "../model.ts";

export async function savePair(db: Queries, runId: number, indexId: number, pair: TimingPair): Promise<void> {
  const { measuredAt, first, on, off, ioMethod } = pair;
  await db.timingPair.createMany({
    data: {
      ...{ runId, indexId, measuredAt, ioMethod, onFirst: first === "on" },
      ...{ onMs: on.durationMs, onPagesHit: on.pagesHit, onPagesRead: on.pagesRead },
      ...{ offMs: off.durationMs, offPagesHit: off.pagesHit, offPagesRead: off.pagesRead },
      ...{ onReadCalls: on.readCalls, offReadCalls: off.readCalls },
    },
  });
}

function toScan(durationMs: number, hit: bigint, read: bigint, calls: bigint | null): TimedScan {
  return {
    durationMs,
    pagesHit: Number(hit),
    pagesRead: Number(read),
    readCalls: calls === null ? null : Number(calls),
  };
}

function toPair(row: PairRow): StoredPair {
  return {
    runId: Number(row.runId),
    measuredAt: row.measuredAt.toISOString(),
    first: row.onFirst ? "on" : "off",
    on: toScan(row.onMs, row.onPagesHit, row.onPagesRead, row.onReadCalls),
    off: toScan(row.offMs, row.offPagesHit, row.offPagesRead, row.offReadCalls),
    ioMethod: row.ioMethod,
    osCache: "unknown",
  };
}

/** The newest `maxPoints` of the range, oldest first. */
export async function readPairs(db: Queries, indexId: number, query: HistoryQuery): Promise<StoredPair[]> {
  const rows = await db.timingPair.findMany({
    where: { indexId, measuredAt: timeRange(query) },
    orderBy: { measuredAt: "desc" },
    take: query.maxPoints,
  });
  return rows.reverse().map(toPair);
}

const PAIR = Prisma.sql`p.index_id AS "indexId", p.run_id AS "runId", p.measured_at AS "measuredAt", p.on_first AS "onFirst",
  p.on_ms AS "onMs", p.on_pages_hit AS "onPagesHit", p.on_pages_read AS "onPagesRead", p.on_read_calls AS "onReadCalls",
  p.off_ms AS "offMs", p.off_pages_hit AS "offPagesHit", p.off_pages_read AS "offPagesRead",
  p.off_read_calls AS "offReadCalls", p.io_method AS "ioMethod"`;

type PairsByIndex = Map<number, StoredPair[]>;

function byIndex(rows: PairRow[]): PairsByIndex {
  return new Map([...groupBy(rows, ({ indexId }) => indexId)].map(([id, own]) => [id, own.map(toPair)]));
}

/** Each index's newest pairs, oldest first. Those from before a rebuild or a break timed another file, and are left out. */
export async function readRecentPairs(db: Queries, indexIds: number[], count: number): Promise<PairsByIndex> {
  return byIndex(
    await db.$queryRaw<PairRow[]>`
      SELECT ${PAIR} FROM unnest(${indexIds}::int[]) AS i (id), LATERAL (
        SELECT * FROM timing_pairs WHERE index_id = i.id AND measured_at >= (
          SELECT coalesce(max(at), '-infinity') FROM index_events WHERE index_id = i.id AND kind IN ('rebuilt', 'break'))
        ORDER BY measured_at DESC LIMIT ${count}
      ) AS p ORDER BY p.measured_at`,
  );
}

const SAMPLED_PERIODS = 60;
/** The most that one run makes. */
const PAIRS_PER_PERIOD = 6;

/** Each index's last few pairs in each of 60 equal periods, so that years of history cost no more than a day. */
export async function samplePairs(
  db: Queries,
  indexIds: number[],
  { from, to }: Pick<HistoryQuery, "from" | "to">,
): Promise<PairsByIndex> {
  return byIndex(
    await db.$queryRaw<PairRow[]>`
      WITH ids AS (SELECT unnest(${indexIds}::int[]) AS id),
      ends AS (
        SELECT greatest(min((SELECT min(measured_at) FROM timing_pairs WHERE index_id = id)), ${from ?? null}::timestamptz) AS first,
          least(max((SELECT max(measured_at) FROM timing_pairs WHERE index_id = id)), ${to ?? null}::timestamptz) + interval '1 ms' AS last
        FROM ids
      ),
      periods AS MATERIALIZED (
        SELECT first + (last - first) * n / ${SAMPLED_PERIODS}::int AS since, first + (last - first) * (n + 1) / ${SAMPLED_PERIODS}::int AS until
        FROM ends, generate_series(0, ${SAMPLED_PERIODS}::int - 1) AS n
      )
      SELECT ${PAIR} FROM ids, periods, LATERAL (
        SELECT * FROM timing_pairs WHERE index_id = id AND measured_at >= since AND measured_at < until
        ORDER BY measured_at DESC LIMIT ${PAIRS_PER_PERIOD}
      ) AS p ORDER BY p.measured_at`,
  );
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
