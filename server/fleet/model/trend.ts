import type { z } from "zod";
import type { Source } from "../../clusters/model.ts";
import type { TrendFigure } from "../../history/model.ts";
import type { WatchedIndex } from "../../indexes/model.ts";
import { idParameter, pageQuery } from "../../platform/model/paging.ts";
import { checkRange, historyQuery, rangeEnd, type Summarised } from "../../platform/model/series.ts";

const serverId = idParameter.optional();

/** Without `serverId`, the whole fleet. */
export const trendQuery = historyQuery.safeExtend({ serverId });
export type TrendQuery = z.output<typeof trendQuery>;

/** Totals of the newest figures at that time. */
export interface TrendPoint extends Summarised<TrendFigure> {
  at: string;
  /** These two are of the indexes. */
  sizeBytes: number | null;
  reclaimableBytes: number | null;
  /** The whole size of the watched databases. */
  databaseBytes: number | null;
  tableBloatBytes: number | null;
  /** The bloat of indexes and tables together, as far as it is known. */
  bloatBytes: number | null;
  /** Servers, databases or sources have changed, or a history has broken, which moves the totals by itself: draw no line up to it. */
  startsSegment: boolean;
}

export const changeQuery = pageQuery
  .extend({ serverId, from: rangeEnd, to: rangeEnd })
  .superRefine(checkRange);
export type ChangeQuery = z.output<typeof changeQuery>;

/** The newest measurement up to a date. Of a day that has been rolled up, only the last is left. */
export interface DatedReading {
  measuredAt: string;
  source: Source | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
  leafDensityPercent: number | null;
}

/** An index that changed between two dates. A partition stands for itself. */
export interface IndexChange
  extends Pick<
    WatchedIndex,
    "serverId" | "serverName" | "database" | "schema" | "name" | "table" | "tableSchema"
  > {
  indexId: number;
  /** It is listed for a finding of its own. Its figures are the totals of its partitions, which are listed too. */
  isPartitioned: boolean;
  /** Null if it was not there, or not measured yet. */
  before: DatedReading | null;
  /** Null if it had been dropped. */
  after: DatedReading | null;
  /** Null across a break in history. */
  sizeChangeBytes: number | null;
  /** Null unless both were measured by one method. */
  reclaimableChangeBytes: number | null;
  /** `first-seen` is a new index, one that was made again, or one that Leafwatch began to watch. */
  events: ("first-seen" | "rebuilt" | "renamed" | "dropped" | "history-break")[];
  findingsOpened: number;
  findingsClosed: number;
}
