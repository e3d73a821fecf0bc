import { camelCased } from "../../platform/model/field-names.ts";
import type { Extremes, HistoryQuery, Summarised, Summary } from "../../platform/model/series.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { chosenTime, figureColumns, highest, lowest, type Series, seconds } from "./series.ts";

const { raw, sql } = Prisma;

/** A range with more snapshots is read from daily roll-ups. A single day never has as many. */
const MOST_SNAPSHOTS_READ = 50_000;

export interface SeriesPoint<Row, Figure extends string> extends Summarised<Figure> {
  at: string;
  /** The stored row. What is unknown is left out. */
  row: Partial<Row>;
}

/** A value, and its time in seconds. */
type Timed = [number, number] | null;
type Stretch = [atSeconds: number, count: number, isDaily: boolean, row: object, ...extremes: Timed[]];

function toIso(atSeconds: number): string {
  return new Date(Math.round(Math.abs(atSeconds) * 1000)).toISOString();
}

function toExtremes(low: Timed | undefined, high: Timed | undefined): Extremes | null {
  if (!low || !high) return null;
  // Percentages are measured in hundredths, and a `real` adds noise below that.
  const tidy = (value: number): number => (Number.isInteger(value) ? value : Math.round(100 * value) / 100);
  return { min: tidy(low[0]), minAt: toIso(low[1]), max: tidy(high[0]), maxAt: toIso(high[1]) };
}

/** One statement, so that a week which is dropped meanwhile is seen either in full or rolled up. */
function stretchesQuery(series: Series, ownerId: number | null, query: HistoryQuery): Prisma.Sql {
  const { owner, peak } = series;
  const [table, dailyTable, time] = [raw(series.table), raw(series.dailyTable), raw(`r.${series.time}`)];
  const figures = figureColumns(series);
  const [from, to] = [
    sql`${query.from ?? "-infinity"}::timestamptz`,
    sql`${query.to ?? "infinity"}::timestamptz`,
  ];
  const owned = owner ? sql`r.${raw(owner.column)} = ${ownerId}` : sql`true`;
  const wanted = sql`${owned} AND ${time} BETWEEN ${from} AND ${to}`;
  const most = Math.max(MOST_SNAPSHOTS_READ, query.maxPoints);
  const at = seconds(`r.${series.time}`);
  const list = (columns: string[]): Prisma.Sql => raw(columns.map((column) => `, ${column}`).join(""));
  const peaks = peak ? [`r.${peak}`] : [];
  const ofSnapshot = figures.map(
    ({ name, value }) =>
      `${value} AS ${name}_min, ${at} AS ${name}_min_at, ${value} AS ${name}_max, ${at} AS ${name}_max_at`,
  );
  const ofDay = figures.flatMap(({ name, value }) =>
    [`r.${name}_min`, `r.${name}_max`].map(
      (end) => `coalesce(${end}, ${value}), coalesce(${seconds(`${end}_at`)}, ${at})`,
    ),
  );
  const extremes = figures.map(
    ({ name }) =>
      `${lowest(`${name}_min`, `${name}_min_at`)} AS ${name}_low, ${highest(`${name}_max`, `${name}_max_at`)} AS ${name}_high`,
  );
  const none = figures.map(() => "NULL, NULL");
  return sql`
    WITH owner AS MATERIALIZED (${owner ? sql`SELECT * FROM ${raw(owner.table)} WHERE id = ${ownerId}` : sql`SELECT`}),
    edge AS MATERIALIZED (
      SELECT CASE WHEN EXISTS (SELECT FROM ${table} r WHERE ${wanted} OFFSET ${most}::bigint)
        THEN coalesce((SELECT max(day) + interval '24 hours' FROM ${dailyTable} r WHERE ${owned}), '-infinity')
        ELSE coalesce((SELECT date_bin('1 day', min(${time}), 'epoch') FROM ${table} r WHERE ${owned}), 'infinity')
      END AS days_until
    ), stored AS MATERIALIZED (
      SELECT ${time} AS at, false AS is_daily, 1 AS count ${list([...peaks, ...ofSnapshot])}
      FROM owner, ${table} r WHERE ${wanted} AND ${time} >= (TABLE edge)
      UNION ALL
      SELECT ${time}, true, r.count ${list([...peaks, ...ofDay])}
      FROM owner, ${dailyTable} r WHERE ${wanted} AND r.day BETWEEN ${from} - interval '24 hours' AND ${to} AND r.day < (TABLE edge)
    ), span AS (
      SELECT count(*) <= ${query.maxPoints}::bigint AS is_whole, ${raw(seconds("min(at)"))} AS first, ${raw(seconds("max(at)"))} AS last FROM stored
    ), stretches AS (
      SELECT ${raw(chosenTime(series, "at"))} AS at, sum(count) AS count ${list(extremes)}
      FROM stored, span, LATERAL (SELECT ${raw(seconds("at"))} AS second) AS timed WHERE is_daily OR NOT is_whole
      GROUP BY CASE WHEN is_whole OR second = last THEN second
        ELSE width_bucket(second, first, last, ${query.maxPoints}::int - 1) END
      UNION ALL
      SELECT at, count ${list(none)} FROM stored, span WHERE is_whole AND NOT is_daily
    )
    SELECT json_agg(json_build_array(${raw(seconds("s.at"))}, s.count, s.at < days_until, json_strip_nulls(CASE WHEN s.at < days_until
        THEN (SELECT to_json(copy) FROM (SELECT ${raw(series.copied.join())} FROM ${dailyTable} r
          WHERE ${owned} AND r.day = date_bin('1 day', s.at, 'epoch')) AS copy)
        ELSE (SELECT to_json(r) FROM ${table} r WHERE ${owned} AND ${time} = s.at) END)
      ${list(
        figures.map(
          ({ name }) => `CASE WHEN s.count > 1 OR s.at < days_until THEN ${name}_low END,
        CASE WHEN s.count > 1 OR s.at < days_until THEN ${name}_high END`,
        ),
      )}) ORDER BY s.at)::text AS json
    FROM stretches s, edge`;
}

/**
 * At most `maxPoints` points, oldest first: snapshots as far back as they are kept, and daily roll-ups before
 * that. Where there are more, the newest stands alone, and each of the others stands for an equal stretch of time.
 */
export async function readSeries<Row, Figure extends string>(
  db: Queries,
  series: Series<Figure>,
  ownerId: number | null,
  query: HistoryQuery,
): Promise<SeriesPoint<Row, Figure>[]> {
  const [{ json }] = await db.$queryRaw<[{ json: string | null }]>(stretchesQuery(series, ownerId, query));
  const names = Object.keys(series.figures);
  return (JSON.parse(json ?? "[]") as Stretch[]).map(([atSeconds, count, isDaily, row, ...ends]) => {
    const extremes = (): Summary<Figure>["extremes"] =>
      Object.fromEntries(
        names.map((name, place) => [name, toExtremes(ends[2 * place], ends[2 * place + 1])]),
      ) as Summary<Figure>["extremes"];
    return {
      at: toIso(atSeconds),
      row: camelCased(row) as Partial<Row>,
      summary: count > 1 || isDaily ? { count, isDaily, extremes: extremes() } : null,
    };
  });
}
