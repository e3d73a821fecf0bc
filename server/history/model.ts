import { figuresWith, type Measurement } from "../catalog/model/figures.ts";
import type { Horizon } from "../catalog/model/horizon.ts";
import type { IndexEvent } from "../catalog/model/listing.ts";
import type { TableSpace } from "../catalog/model/table-space.ts";
import type { Summarised } from "../platform/model/series.ts";

export type TrendFigure = "sizeBytes" | "reclaimableBytes" | "bloatBytes";

/** Those whose extremes are kept. Two are worked out: waste from the sizes, and the access method's watched count. */
export const HISTORY_FIGURES = [
  ...new Set(["sizeBytes", "wastePercent", ...figuresWith("kept", "charted"), "watchedPages"] as const),
];

export type HistoryFigure = (typeof HISTORY_FIGURES)[number];

export interface HistoryPoint extends Measurement, Summarised<HistoryFigure> {
  /** Snapshots are missing before this point, the history breaks, or its source differs: draw no line up to it. */
  startsSegment: boolean;
}

export interface History {
  /** Real measurements, oldest first: the last of a rolled-up day, and beyond `maxPoints` of each equal stretch of time. */
  points: HistoryPoint[];
  /** How many measurements the points stand for. */
  total: number;
  events: IndexEvent[];
}

/**
 * Figures of one method can be compared. A sample and a full scan measure the same thing. An estimate's caveat
 * names what it rests on, such as hidden statistics, and it shifts by itself when that changes.
 */
export function methodOf({
  source,
  deadRowBytes,
  caveat,
}: Pick<Measurement, "source" | "deadRowBytes"> & { caveat?: string | null }): string {
  if (source === "estimate") return `${source} ${(caveat ?? "").replace(/[\d.]+ [kMGTP]?B/g, "")}`;
  return `${source === "sampled" ? "exact" : source} ${deadRowBytes === null}`;
}

/** Points of one line can be joined in a chart. A forecast needs only the method, since it takes no density. */
export function lineOf(point: Measurement): string {
  return `${methodOf(point)} ${point.isDensityImplied === true}`;
}

/** Where it stands for several readings, it is the one that reaches furthest back. */
export interface HorizonPoint extends Horizon, Summarised<"ageTransactions"> {
  /** Snapshots are missing before this point: draw no line up to it. */
  startsSegment: boolean;
}

/** Those of a table's figures that its history keeps. */
export const TABLE_HISTORY_FIGURES = [
  "source",
  "sizeBytes",
  "toastBytes",
  "rebuiltBytes",
  "rebuiltMarginBytes",
  "deadTupleBytes",
  "liveRows",
] as const;

export interface TablePoint
  extends Pick<TableSpace, (typeof TABLE_HISTORY_FIGURES)[number]>,
    Summarised<"sizeBytes"> {
  measuredAt: string;
  /** Snapshots are missing before this point, or the history breaks: draw no line up to it. */
  startsSegment: boolean;
}

export interface TableEvent {
  /** A `rewritten` table has a new file, as after VACUUM FULL, pg_repack or TRUNCATE. After a `break`, the figures are of another copy of it. */
  kind: "rewritten" | "break";
  /** When a snapshot noticed it. */
  at: string;
  /** For `break`, why. */
  detail: string | null;
}

export interface TableHistory {
  /** Real measurements, oldest first: the last of a rolled-up day, and beyond `maxPoints` of each equal stretch of time. */
  points: TablePoint[];
  /** How many measurements the points stand for. */
  total: number;
  events: TableEvent[];
}
