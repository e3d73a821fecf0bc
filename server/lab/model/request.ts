import { z } from "zod";
import { withoutGrouping } from "../../platform/model/inputs.ts";

export const LAB_WORKLOADS = [
  "pgstatindex",
  "pgstathashindex",
  "sample",
  "seq-scan",
  "analyze",
  "prewarm",
  "create-database",
  "range-scan",
  "planning",
] as const;
export type LabWorkload = (typeof LAB_WORKLOADS)[number];

export const INDEX_TYPES = ["primary-key", "timestamp", "float", "composite"] as const;
export type IndexType = (typeof INDEX_TYPES)[number];

export const INSERT_ORDERS = ["sequential", "random"] as const;
export type InsertOrder = (typeof INSERT_ORDERS)[number];

export const CACHE_STATES = ["cold", "os-cache", "shared-buffers"] as const;
export type CacheState = (typeof CACHE_STATES)[number];

export const IO_METHODS = ["sync", "worker", "io_uring"] as const;
export type IoMethod = (typeof IO_METHODS)[number];

const EXPONENTS: Record<string, number> = { "": 0, k: 3, m: 6 };

/** "50k", "2.5M", "20,000" or digits. Null for anything else. */
export function readCount(text: string): number | null {
  const [, digits, suffix = ""] = /^(\d+(?:\.\d+)?)([km]?)$/.exec(withoutGrouping(text).toLowerCase()) ?? [];
  return digits === undefined ? null : Number(`${digits}e${EXPONENTS[suffix]}`);
}

export const CANDIDATE_MAJORS = [17, 18] as const;
export const IO_COMBINE_LIMITS_KB = [16, 32, 64, 128, 256, 512, 1024] as const;

export const LAB_PRESETS = ["quick", "standard", "full"] as const;
export type LabPreset = (typeof LAB_PRESETS)[number];

const MIN_LAB_ROWS = 20_000;
const MAX_LAB_ROWS = 50_000_000;
/** PostgreSQL 18's own default. Earlier versions get it too, so that they differ in their code alone. */
export const DEFAULT_IO_CONCURRENCY = 16;

function axis<Value extends z.ZodType>(value: Value): z.ZodOptional<z.ZodArray<Value>> {
  return z
    .array(value)
    .min(1, "Choose at least one, or leave it out.")
    .max(12, "Choose at most 12.")
    .optional();
}

function whole(what: string, least: number, most: number): z.ZodInt {
  const error = `Give ${what} as a whole number from ${least.toLocaleString("en-US")} to ${most.toLocaleString("en-US")}.`;
  return z.int(error).min(least, error).max(most, error);
}

const COUNTS = {
  rows: whole("the rows", MIN_LAB_ROWS, MAX_LAB_ROWS),
  rangeEntries: whole("a range's entries", 1, 10_000),
};
export type CountAxis = keyof typeof COUNTS;

export function fitsAxis(axis: CountAxis, text: string): boolean {
  return !text.startsWith("0") && COUNTS[axis].safeParse(readCount(text)).success;
}

/** Commas and spaces separate counts. 20,000 stays whole, since 20 and 000 would not be valid. */
export function splitCounts(axis: CountAxis, text: string): string[] {
  return text.split(/,*[\s;][\s;,]*/).flatMap((word) => {
    const parts = word.split(",").filter(Boolean);
    const isOneCount = withoutGrouping(word) !== word && !parts.every((part) => fitsAxis(axis, part));
    return isOneCount ? word : parts;
  });
}

/** An axis that is given replaces the preset's values. It leaves alone the cells that have no such axis. */
export const labRequestInput = z.strictObject({
  preset: z.enum(LAB_PRESETS).default("quick"),
  workloads: axis(z.enum(LAB_WORKLOADS)),
  indexTypes: axis(z.enum(INDEX_TYPES)),
  rows: axis(COUNTS.rows),
  orders: axis(z.enum(INSERT_ORDERS)),
  caches: axis(z.enum(CACHE_STATES)),
  ioMethods: axis(z.enum(IO_METHODS)),
  majors: axis(z.literal(CANDIDATE_MAJORS)),
  ioCombineLimitsKb: axis(z.literal(IO_COMBINE_LIMITS_KB)),
  rangeEntries: axis(COUNTS.rangeEntries),
  /** Runs of each side in each cell. */
  rounds: whole("the rounds", 2, 200).optional(),
  /** `effective_io_concurrency` and `maintenance_io_concurrency`. */
  ioConcurrency: whole("the I/O concurrency", 1, 1000).default(DEFAULT_IO_CONCURRENCY),
  /** Runs each baseline against itself, to show how often noise alone passes for a difference. */
  selfCheck: z.boolean().default(false),
  /** On the disk to measure. Null is the data folder. */
  folder: z
    .string()
    .max(1000)
    .regex(/^\/[^\0]*$/, "Give the folder's full path, starting with /.")
    .nullable()
    .default(null),
});
export type LabRequest = z.output<typeof labRequestInput>;

export const LAB_EXPORT_FORMATS = ["json", "csv", "markdown"] as const;
export type LabExportFormat = (typeof LAB_EXPORT_FORMATS)[number];
export const labExportQuery = z.object({ format: z.enum(LAB_EXPORT_FORMATS).default("json") });
