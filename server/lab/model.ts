import { z } from "zod";
import type { ReadPath } from "../catalog/model/figures.ts";
import { withoutGrouping } from "../platform/model/inputs.ts";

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

/** What differs between a cell's two sides. */
export type Experiment =
  "streaming" | "sampling" | "version" | "combine-limit" | "prefetch" | "decay" | "vacuum";

/** One comparison. An axis that does not apply to it is null. */
export interface CellPlan {
  /** The same in every run that has this cell. */
  key: string;
  workload: LabWorkload;
  experiment: Experiment;
  /** The two sides in words, such as "Streaming off" and "Streaming on". */
  baseline: string;
  candidate: string;
  rows: number;
  indexType: IndexType | null;
  /** For a range scan, sequential keys make a clustered table and random keys a scattered one. */
  order: InsertOrder | null;
  cache: CacheState;
  /** The candidate's. Null before PostgreSQL 18. */
  ioMethod: IoMethod | null;
  /** The candidate's. */
  major: number;
  /** The candidate's, in a sweep. The baseline reads 8 kB at a time. */
  ioCombineLimitKb: number | null;
  rangeEntries: number | null;
  rounds: number;
}

/** The worst of a cell's samples against the exact scan. */
export interface SampleError {
  densityPoints: number;
  /** The margin that the same sample stated. */
  densityMarginPoints: number;
  /** The predicted size after a rebuild, in points of today's size. */
  rebuiltPoints: number;
}

/** Summed over all of the machine's cores, while a cell was timed. */
export interface CpuTime {
  /** With the idle time. */
  totalMs: number;
  /** Used by processes that are not the lab's. It is counted in ticks, so it can be a little below 0. */
  otherMs: number;
  /** Taken from this virtual machine by its host. */
  stolenMs: number;
}

/** Shares of the time of all cores. */
export interface MachineLoad {
  otherCpuPercent: number;
  stolenCpuPercent: number;
}

/** Times are by round and unrounded. All are empty while the cell waits, and if it could not run. */
export interface CellResult {
  baselineMs: number[];
  candidateMs: number[];
  /** Stock pgstattuple, as a control. */
  stockMs: number[];
  /** A plain read of the files, as the limit. */
  fileReadMs: number[];
  /** The median run's. Null where they cannot be counted. */
  baselineReadCalls: number | null;
  candidateReadCalls: number | null;
  /** How most of a prefetching candidate's ranges read their table. A short one gets hints or nothing. */
  candidateReadPath: ReadPath | null;
  /** Of the index, table or database that the baseline reads. */
  sizeBytes: number | null;
  leafDensityPercent: number | null;
  leafFragmentationPercent: number | null;
  sampleError: SampleError | null;
  /** The candidate's server, as it reported them. */
  settings: Record<string, string>;
  skipReason: string | null;
  /** Null on other systems than Linux, and in runs of Leafwatch 0.1.0. */
  cpuTime: CpuTime | null;
}

export const NO_RESULT: CellResult = {
  baselineMs: [],
  candidateMs: [],
  stockMs: [],
  fileReadMs: [],
  baselineReadCalls: null,
  candidateReadCalls: null,
  candidateReadPath: null,
  sizeBytes: null,
  leafDensityPercent: null,
  leafFragmentationPercent: null,
  sampleError: null,
  settings: {},
  skipReason: null,
  cpuTime: null,
};

export interface Comparison {
  baselineMedianMs: number | null;
  candidateMedianMs: number | null;
  /** Baseline over candidate: above 1, the candidate was faster. */
  ratio: number | null;
  /** The 95% confidence interval of `ratio`. */
  interval: { low: number; high: number } | null;
  verdict: "faster" | "slower" | "no-difference" | "too-few-runs";
}

/** Somebody else's ratio for the same comparison. One figure has `low` equal to `high`. */
export interface PublishedFigure {
  low: number;
  high: number;
  /** Whose it is, and how their set-up differs. */
  source: string;
}

export interface LabCell extends CellPlan, CellResult, Comparison {
  status: "waiting" | "measured" | "skipped";
  stockMedianMs: number | null;
  fileReadMedianMs: number | null;
  published: PublishedFigure | null;
}

export interface Machine {
  processor: string | null;
  cores: number;
  memoryBytes: number;
  operatingSystem: string;
  fileSystem: string | null;
  /** Over the minute before the start. */
  loadAverage: number | null;
}

export interface LabProgress {
  doing: string;
  /** A guess, corrected by how long the work so far took. */
  remainingMs: number;
}

/** `interrupted`: its process ended first. Like a cancelled or failed run, it can be resumed. */
export type LabStatus = "running" | "succeeded" | "cancelled" | "interrupted" | "failed";

export interface LabRunSummary {
  id: number;
  status: LabStatus;
  request: LabRequest;
  startedAt: string;
  finishedAt: string | null;
  cellCount: number;
  /** Measured or skipped. */
  doneCount: number;
  /** Null unless it is running. */
  progress: LabProgress | null;
  cancelRequested: boolean;
  error: string | null;
  machine: Machine;
  /** Of the servers that it has started, such as "18.6". */
  postgresVersions: string[];
}

export interface LabRun extends LabRunSummary {
  cells: LabCell[];
  /** What the streaming patch gains, in a sentence for each cache state. Empty if the run did not compare that. */
  gains: string[];
  /** While the cells were timed. Null if it is unknown, or they took too short a time to tell. */
  load: MachineLoad | null;
  /** Null unless the machine is known to have been busy. */
  loadWarning: string | null;
  /** Sentences, the most useful first. They rest on the cells measured so far. */
  advice: string[];
}

/** What a request would take. */
export interface LabPreview {
  cellCount: number;
  estimatedMs: number;
  folder: string;
  neededBytes: number;
  freeBytes: number | null;
  /** Why it cannot start, with the fix. Null if it can. */
  refusal: string | null;
}

export function isResumable({ status }: Pick<LabRunSummary, "status">): boolean {
  return status !== "running" && status !== "succeeded";
}
