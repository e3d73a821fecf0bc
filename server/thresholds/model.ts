import { z } from "zod";

const MB = 1024 * 1024;

const percent = z.number("Give a percentage.").min(1, "Give 1% or more.").max(100, "Give 100% or less.");
const bytes = z.int("Give a whole number of bytes.").min(0, "Give 0 or more bytes.");
const count = z.int("Give a whole number.").min(1, "Give 1 or more.");

const thresholds = z.strictObject({
  bloatPercent: percent.describe("Bloat must be at least this share of the size of the index or the table."),
  bloatBytes: bytes.describe("Bloat must also be at least this many bytes."),
  deadPercent: percent.describe("The share of an index's entries that point to dead tuples."),
  deadEdgeLeaves: count.describe("Leaf pages at one end of the key order that hold only dead entries."),
  scatteredPercent: percent.describe(
    "The share of links between leaf pages that jump to another part of the file.",
  ),
  longScanEntries: count.describe(
    "Fragmentation matters only if the average index scan reads this many entries.",
  ),
  unusedDays: z
    .number("Give a number of days.")
    .positive("Give more than 0 days.")
    .describe("How long an index must go without an index scan on any node."),
  ginPendingBytes: bytes.describe("The size that a GIN index's pending list must stay above."),
  brinOverlapPercent: percent.describe(
    "The share of its table that a narrow search through a BRIN index must read needlessly.",
  ),
  brinOverlapBytes: bytes.describe("The search must also read at least this many bytes needlessly."),
  recallPercent: percent
    .max(99, "Give 99% or less.")
    .describe("The share of the 10 nearest rows that a search through a vector index must find."),
  tinyBytes: bytes.describe(
    "A smaller index or table is never reported for bloat, dead entries, fragmentation or lack of use.",
  ),
  criticalBytes: bytes.describe("A warning about space becomes critical when this much is reclaimable."),
  persistHours: z
    .number("Give a number of hours.")
    .min(0, "Give 0 or more hours.")
    .describe("How long a condition that often clears by itself must last before its finding opens."),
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
  brinOverlapPercent: 10,
  brinOverlapBytes: 4 * MB,
  recallPercent: 90,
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
