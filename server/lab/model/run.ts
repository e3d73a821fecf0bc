import type { ReadPath } from "../../catalog/model/figures.ts";
import type { CacheState, IndexType, InsertOrder, IoMethod, LabRequest, LabWorkload } from "./request.ts";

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
