import { z } from "zod";

const MB = 1024 * 1024;

const percent = z.number("Give a percentage.").min(1, "Give 1% or more.").max(100, "Give 100% or less.");
const bytes = z.int("Give a whole number of bytes.").min(0, "Give 0 or more bytes.");
const count = z.int("Give a whole number.").min(1, "Give 1 or more.");

const thresholds = z.strictObject({
  /** A rebuild must give back both this share and this amount. */
  bloatPercent: percent,
  bloatBytes: bytes,
  /** Of an index's entries. */
  deadPercent: percent,
  /** Leaves at one end of the key order that hold only dead entries. */
  deadEdgeLeaves: count,
  /** Of the links between leaves, those that jump. */
  scatteredPercent: percent,
  /** Entries that the mean scan must read to count as a long one. */
  longScanEntries: count,
  unusedDays: z.number("Give a number of days.").positive("Give more than 0 days."),
  ginPendingBytes: bytes,
  /** Below this, an index is too small for its size or use to matter. */
  tinyBytes: bytes,
  /** A warning with this much at stake is critical. */
  criticalBytes: bytes,
  /** How long a state that often passes by itself must last. */
  persistHours: z.number("Give a number of hours.").min(0, "Give 0 or more hours."),
});
export type Thresholds = z.output<typeof thresholds>;

/** What is left out is inherited. */
export const thresholdsInput = thresholds.partial();
export type ThresholdOverrides = z.output<typeof thresholdsInput>;

export const DEFAULT_THRESHOLDS: Thresholds = {
  bloatPercent: 40,
  bloatBytes: 10 * MB,
  deadPercent: 25,
  deadEdgeLeaves: 100,
  scatteredPercent: 30,
  longScanEntries: 1000,
  unusedDays: 30,
  ginPendingBytes: 4 * MB,
  tinyBytes: MB,
  criticalBytes: 1024 * MB,
  persistHours: 2,
};

/** An index inherits from its partitioned parent, that from the server's cluster, and that from the defaults. */
export interface ThresholdSettings {
  own: ThresholdOverrides;
  inherited: Thresholds;
}

export function inForce({ own, inherited }: ThresholdSettings): Thresholds {
  return { ...inherited, ...own };
}
