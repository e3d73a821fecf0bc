import { ACCESS_METHODS } from "../../catalog/model/access-methods.ts";
import { figuresWith } from "../../catalog/model/figures.ts";
import { HISTORY_FIGURES, type HistoryFigure, TABLE_HISTORY_FIGURES, type TrendFigure } from "../model.ts";

// What is stored at every snapshot and rolled up by day. All names and expressions here are SQL.

export interface Series<Figure extends string = string> {
  table: string;
  dailyTable: string;
  /** Whose rows they are. The fleet has no table. */
  owner: { table: string; column: string } | null;
  time: string;
  /** What a roll-up copies from the row that stands for its day. */
  copied: string[];
  /** Those whose extremes are kept, from a row `r` of either table and its `owner`. */
  figures: Record<Figure, string>;
  /** The row where this column is highest stands for a stretch of time. Without it, the last does. */
  peak?: string;
}

/** A figure's column in `measurements` and `daily_measurements`. A text is stored once, and referred to by its id. */
export function columnOf(figure: string): string {
  return figure === "caveat" ? "caveat_id" : figure.replace(/[A-Z]/g, "_$&").toLowerCase();
}

const WATCHED_COUNT_NAME = `CASE owner.access_method ${Object.entries(ACCESS_METHODS)
  .map(([name, { watchedCount }]) => (watchedCount ? `WHEN '${name}' THEN '${watchedCount.name}'` : ""))
  .join(" ")} END`;

const DERIVED_FIGURES: Partial<Record<HistoryFigure, string>> = {
  wastePercent: `CASE WHEN r.rebuilt_bytes >= r.size_bytes AND r.size_bytes > 0 THEN 0
    ELSE 100 * (1 - r.rebuilt_bytes::float8 / nullif(r.size_bytes, 0)) END`,
  watchedPages: `r.counts ->> ${WATCHED_COUNT_NAME}`,
};

export const MEASUREMENTS: Series<HistoryFigure> = {
  table: "measurements",
  dailyTable: "daily_measurements",
  owner: { table: "indexes", column: "index_id" },
  time: "measured_at",
  copied: ["method", ...figuresWith("kept", "daily", "charted").map(columnOf)],
  figures: Object.fromEntries(
    HISTORY_FIGURES.map((name) => [name, DERIVED_FIGURES[name] ?? `r.${columnOf(name)}`]),
  ) as Record<HistoryFigure, string>,
};

export const TABLE_MEASUREMENTS: Series<"sizeBytes"> = {
  table: "table_measurements",
  dailyTable: "daily_table_measurements",
  owner: { table: "tables", column: "table_id" },
  time: "measured_at",
  copied: TABLE_HISTORY_FIGURES.map(columnOf),
  figures: { sizeBytes: "r.size_bytes" },
};

export const HORIZONS: Series<"ageTransactions"> = {
  table: "horizons",
  dailyTable: "daily_horizons",
  owner: { table: "databases", column: "database_id" },
  time: "at",
  copied: ["age_transactions", "holder"],
  figures: { ageTransactions: "r.age_transactions" },
  peak: "age_transactions",
};

export const CLUSTER_TOTALS: Series<TrendFigure> = {
  table: "cluster_totals",
  dailyTable: "daily_cluster_totals",
  owner: { table: "clusters", column: "cluster_id" },
  time: "at",
  copied: ["size_bytes", "reclaimable_bytes", "database_bytes", "table_bloat_bytes", "basis"],
  figures: {
    sizeBytes: "r.size_bytes",
    reclaimableBytes: "r.reclaimable_bytes",
    bloatBytes:
      "coalesce(r.reclaimable_bytes + r.table_bloat_bytes, r.reclaimable_bytes, r.table_bloat_bytes)",
  },
};

export const FLEET_TOTALS: Series<TrendFigure> = {
  ...CLUSTER_TOTALS,
  table: "fleet_totals",
  dailyTable: "daily_fleet_totals",
  owner: null,
};

export const ALL_SERIES: Series[] = [
  MEASUREMENTS,
  TABLE_MEASUREMENTS,
  HORIZONS,
  CLUSTER_TOTALS,
  FLEET_TOTALS,
];

/** Each figure's expression, under the name that its columns in the daily table begin with. */
export function figureColumns({ figures }: Series): { name: string; value: string }[] {
  return Object.entries(figures).map(([figure, value]) => ({
    name: columnOf(figure),
    value: `(${value})::float8`,
  }));
}

/** A time as a float8, which keeps every microsecond. So it can share an array with a value. */
export function seconds(time: string): string {
  return `date_part('epoch', ${time})`;
}

/** Aggregates to the least value and its time, which is negated so that the latest of equals wins. */
export function lowest(value: string, timeSeconds: string): string {
  return `min(ARRAY[${value}, -${timeSeconds}]) FILTER (WHERE ${value} IS NOT NULL)`;
}

export function highest(value: string, timeSeconds: string): string {
  return `max(ARRAY[${value}, ${timeSeconds}]) FILTER (WHERE ${value} IS NOT NULL)`;
}

/** Aggregates to the time of the row that stands for the others. */
export function chosenTime({ peak }: Series, time: string): string {
  return peak ? `(array_agg(${time} ORDER BY ${peak} DESC, ${time} DESC))[1]` : `max(${time})`;
}
