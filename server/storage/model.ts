import { z } from "zod";
import type { StorePart } from "../platform/store/model.ts";

/** A day is rolled up during the next one. */
const MIN_RAW_DAYS = 2;
/** Each week is a partition, and a chart of all history locks every one. */
const MAX_RAW_DAYS = 366;
const MAX_ROLL_UP_DAYS = 3660;

export const retentionInput = z
  .strictObject({
    rawDays: z
      .int("Give a whole number of days.")
      .min(MIN_RAW_DAYS, `Keep snapshots for at least ${MIN_RAW_DAYS} days.`)
      .max(MAX_RAW_DAYS, `Keep snapshots for at most ${MAX_RAW_DAYS} days. Roll-ups can be kept for longer.`),
    rollUpDays: z
      .int("Give a whole number of days.")
      .max(MAX_ROLL_UP_DAYS, `Keep roll-ups for at most ${MAX_ROLL_UP_DAYS} days.`),
  })
  .refine(({ rawDays, rollUpDays }) => rollUpDays >= rawDays, {
    path: ["rollUpDays"],
    error: "Keep roll-ups for at least as long as snapshots.",
  });

/** For how many days, at the least, snapshots are kept in full, and their daily roll-ups and events. */
export type Retention = z.output<typeof retentionInput>;

export const DEFAULT_RETENTION: Retention = { rawDays: 30, rollUpDays: 1096 };

/** How the daily round of rolling up and deleting has gone. */
export interface Pruning {
  /** When a round last came to its end. */
  finishedAt: string | null;
  /** These two are null unless a round has failed since then. */
  failedAt: string | null;
  error: string | null;
}

export interface PartSize {
  part: StorePart;
  /** With its indexes. */
  sizeBytes: number;
  /** From PostgreSQL's statistics, so it is approximate. */
  rowCount: number;
}

export interface Storage {
  retention: Retention;
  pruning: Pruning;
  /** Of Leafwatch's tables. The write-ahead log comes on top. */
  sizeBytes: number;
  parts: PartSize[];
  /** The oldest snapshot that is still kept in full. Null if there are none. */
  snapshotsSince: string | null;
}
