import { z } from "zod";
import { hoursInput } from "../../platform/model/schedule.ts";

function whole(unit: string, least: number): z.ZodNumber {
  return z
    .number(`Give a number of ${unit}.`)
    .int(`Give a whole number of ${unit}.`)
    .min(least, `Allow at least ${least} ${unit}.`);
}

/** What a server may be asked to do. Null lifts a limit. */
export const budgetInput = z.strictObject({
  /** Of indexes and tables, cached or not. The default is 2 GB. */
  maxPagesPerRun: whole("pages", 1000).nullable().default(262_144),
  /** Megabytes of 1,048,576 bytes, read from outside shared buffers. */
  maxMbPerSecond: z
    .number("Give a number of MB/s.")
    .min(0.1, "Allow at least 0.1 MB/s.")
    .nullable()
    .default(50),
  timeLimitSeconds: whole("seconds", 5).max(86_400, "Allow at most a day.").nullable().default(600),
  /** When schedules may run. A request is served at any time. */
  allowedHours: hoursInput.nullable().default(null),
  /** An index whose table shows no change is scanned again after this long. 0 scans it every time. */
  maxAgeHours: z.number("Give a number of hours.").min(0, "Give 0 or more hours.").default(24),
  /** Stock pgstattuple cannot sample. These let it read an index that is too large for the budget, once a day. */
  fullScanHours: hoursInput.nullable().default(null),
  fullScanOnStandby: z.boolean().default(false),
});
export type Budget = z.output<typeof budgetInput>;

export const DEFAULT_BUDGET: Budget = budgetInput.parse({});
export const NO_BUDGET: Budget = {
  ...DEFAULT_BUDGET,
  maxPagesPerRun: null,
  maxMbPerSecond: null,
  timeLimitSeconds: null,
  maxAgeHours: 0,
};

/** What reading cost a server. */
export interface Cost {
  /** Pages of indexes and tables, wherever they were found. */
  pagesVisited: number;
  /** Pages asked of the operating system. */
  pagesRead: number;
  /** By the server's clock, without pauses. */
  scanMs: number;
}

export interface Spent extends Cost {
  /** Until when to pause, so that the reads so far stay under the rate limit. It binds the next run too. */
  owedUntilMs: number;
}
