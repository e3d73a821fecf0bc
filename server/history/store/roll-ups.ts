import { DAY_MS } from "../../platform/model/time.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { ensurePartition } from "../../platform/store/time-partitions.ts";
import { chosenTime, figureColumns, highest, lowest, type Series, seconds } from "./series.ts";

const { raw, sql } = Prisma;

/** Keeps each statement to a fraction of a second. */
const OWNERS_PER_BATCH = 2000;

export interface IdRange {
  first: number;
  last: number;
}

function idBatches(db: Queries, table: string): Promise<IdRange[]> {
  return db.$queryRaw`
    SELECT min(id) AS first, max(id) AS last
    FROM (SELECT id, (row_number() OVER (ORDER BY id) - 1) / ${OWNERS_PER_BATCH}::int AS batch FROM ${raw(table)}) AS ids
    GROUP BY batch ORDER BY batch`;
}

/** Pairs of a daily table's column and its value, from the aggregates `a` and the chosen row `r`. */
function dailyValues(series: Series): [column: string, value: string][] {
  const extreme = (name: string, value: string, time: string): [string, string][] => {
    const unlessChosen = (what: string): string =>
      `CASE WHEN ${time} <> ${seconds("a.chosen_at")} THEN ${what} END`;
    return [
      [name, unlessChosen(value)],
      [`${name}_at`, unlessChosen(`to_timestamp(${time})`)],
    ];
  };
  return [
    ["count", "a.count"],
    ...[series.time, ...series.copied].map((column): [string, string] => [column, `r.${column}`]),
    ...figureColumns(series).flatMap(({ name }) => [
      ...extreme(`${name}_min`, `a.${name}_low[1]`, `-a.${name}_low[2]`),
      ...extreme(`${name}_max`, `a.${name}_high[1]`, `a.${name}_high[2]`),
    ]),
  ];
}

function rollUpBatch(db: Queries, series: Series, day: Date, ids: IdRange | null): Promise<number> {
  const { table, dailyTable, owner, time, peak } = series;
  const figures = figureColumns(series);
  const values = dailyValues(series);
  const key = owner ? `${owner.column}, ` : "";
  const owned = raw(owner ? `r.${owner.column} = owner.id` : "true");
  const owners = owner
    ? sql`SELECT * FROM ${raw(owner.table)} WHERE id BETWEEN ${ids?.first} AND ${ids?.last}`
    : sql`SELECT`;
  const inDay = sql`r.${raw(time)} >= ${day} AND r.${raw(time)} < ${new Date(day.getTime() + DAY_MS)}`;
  const read = [`${time} AS at`, `${seconds(time)} AS second`, ...(peak ? [peak] : [])];
  const extremes = figures.map(
    ({ name }) =>
      `${lowest(`${name}_value`, "second")} AS ${name}_low, ${highest(`${name}_value`, "second")} AS ${name}_high`,
  );
  // OFFSET 0 has each figure worked out once for a row, and the chosen row looked up by its key.
  return db.$executeRaw`
    INSERT INTO ${raw(dailyTable)} AS old (${raw(key)}day, ${raw(values.map(([column]) => column).join())})
    SELECT ${raw(owner ? "owner.id," : "")} ${day}::timestamptz, ${raw(values.map(([, value]) => value).join())}
    FROM (${owners}) AS owner,
    LATERAL (
      SELECT count(*), ${raw(chosenTime(series, "at"))} AS chosen_at, ${raw(extremes.join())} FROM (
        SELECT ${raw([...read, ...figures.map(({ name, value }) => `${value} AS ${name}_value`)].join())}
        FROM ${raw(table)} r WHERE ${owned} AND ${inDay} OFFSET 0) AS snapshots
    ) AS a,
    LATERAL (SELECT * FROM ${raw(table)} r WHERE ${owned} AND ${inDay} AND r.${raw(time)} = a.chosen_at OFFSET 0) AS r
    ON CONFLICT (${raw(key)}day) DO UPDATE SET ${raw(values.map(([column]) => `${column} = excluded.${column}`).join())}
    WHERE excluded.count > old.count`;
}

/** Safe to repeat, and to cut short. It replaces a roll-up only by one of more snapshots. */
export async function rollUpDay(db: Queries, series: Series, day: Date, signal: AbortSignal): Promise<void> {
  await ensurePartition(db, series.dailyTable, day);
  for (const ids of series.owner ? await idBatches(db, series.owner.table) : [null]) {
    signal.throwIfAborted();
    await rollUpBatch(db, series, day, ids);
  }
}

/** The days between two midnights that have snapshots which no roll-up has counted. */
export async function daysNotRolledUp(db: Queries, series: Series, from: Date, until: Date): Promise<Date[]> {
  const time = raw(series.time);
  const rows = await db.$queryRaw<{ day: Date }[]>`
    SELECT day FROM (
      SELECT date_bin('1 day', ${time}, 'epoch') AS day, count(*) FROM ${raw(series.table)}
      WHERE ${time} >= ${from} AND ${time} < ${until} GROUP BY 1
    ) AS stored LEFT JOIN (
      SELECT day, sum(count) AS count FROM ${raw(series.dailyTable)} WHERE day >= ${from} AND day < ${until} GROUP BY 1
    ) AS counted USING (day)
    WHERE stored.count IS DISTINCT FROM counted.count ORDER BY day`;
  return rows.map(({ day }) => day);
}

/** A busy table has a VACUUM at every snapshot. Of each day's, the last is kept. */
export async function thinVacuums(db: Queries, from: Date, until: Date, signal: AbortSignal): Promise<void> {
  for (const { first, last } of await idBatches(db, "indexes")) {
    signal.throwIfAborted();
    await db.$executeRaw`DELETE FROM index_events WHERE id = ANY (ARRAY(
      SELECT e.id FROM indexes i, LATERAL (
        SELECT id, row_number() OVER (PARTITION BY date_bin('1 day', at, 'epoch') ORDER BY at DESC) AS place
        FROM index_events WHERE index_id = i.id AND kind = 'vacuumed' AND at >= ${from} AND at < ${until}) AS e
      WHERE i.id BETWEEN ${first} AND ${last} AND place > 1))`;
  }
}
