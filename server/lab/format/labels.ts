import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatRatio,
  UNKNOWN,
} from "../../platform/format/quantities.ts";
import type { CacheState, IndexType, InsertOrder, LabWorkload } from "../model/request.ts";
import type { CellPlan, Comparison, LabCell, LabStatus, Machine, PublishedFigure } from "../model/run.ts";

export const CACHE_STATE_LABELS: Record<CacheState, string> = {
  cold: "Cold",
  "os-cache": "OS cache",
  "shared-buffers": "Shared buffers",
};

export const INDEX_TYPE_LABELS: Record<IndexType, string> = {
  "primary-key": "Primary key",
  timestamp: "Timestamp",
  float: "Float",
  composite: "Composite",
};

export const WORKLOAD_LABELS: Record<LabWorkload, string> = {
  pgstatindex: "pgstatindex",
  pgstathashindex: "pgstathashindex",
  sample: "Sampled scan",
  "seq-scan": "Sequential scan",
  analyze: "ANALYZE",
  prewarm: "pg_prewarm",
  "create-database": "CREATE DATABASE",
  "range-scan": "Range scan",
  planning: "Planning",
};

export const LAB_STATUS_LABELS: Record<LabStatus, string> = {
  running: "Running",
  succeeded: "Finished",
  cancelled: "Cancelled",
  interrupted: "Interrupted",
  failed: "Failed",
};

export const VERDICT_LABELS: Record<Comparison["verdict"], string> = {
  faster: "faster",
  slower: "slower",
  "no-difference": "no difference",
  "too-few-runs": "too few runs",
};

const TABLE_LAYOUTS: Record<InsertOrder, string> = { sequential: "clustered", random: "scattered" };

/** "10M", "50k", or every digit where it is not round. */
export function formatRows(rows: number): string {
  if (rows % 1_000_000 === 0) return `${rows / 1_000_000}M`;
  return rows % 1000 === 0 && rows < 1_000_000 ? `${rows / 1000}k` : formatCount(rows);
}

/** As `formatDuration`, but a range scan or a plan takes microseconds. */
export function formatRunTime(ms: number | null): string {
  return ms !== null && ms < 0.0995 ? `${(ms * 1000).toFixed(1)} µs` : formatDuration(ms);
}

export function formatComparison({ ratio, interval }: Pick<Comparison, "ratio" | "interval">): string {
  if (interval === null) return formatRatio(ratio);
  return `${formatRatio(ratio)} (${interval.low.toFixed(2)}–${interval.high.toFixed(2)})`;
}

export function formatPublished({ low, high }: PublishedFigure): string {
  return low === high ? formatRatio(low) : `${low.toFixed(2)}–${formatRatio(high)}`;
}

/** The data that a cell reads, such as "Primary key, 1M random". */
export function describeData({ experiment, indexType, rows, order, rangeEntries }: CellPlan): string {
  if (experiment === "prefetch" && order !== null && rangeEntries !== null)
    return `${formatCounted(rangeEntries, "entry", "entries")}, ${formatRows(rows)} ${TABLE_LAYOUTS[order]}`;
  const size = `${formatRows(rows)} ${order ?? "rows"}`;
  return indexType === null ? size : `${INDEX_TYPE_LABELS[indexType]}, ${size}`;
}

export function describeCell(cell: CellPlan): string {
  const conditions = [describeData(cell), CACHE_STATE_LABELS[cell.cache], cell.ioMethod].filter(Boolean);
  return `${WORKLOAD_LABELS[cell.workload]}: ${cell.candidate}; ${conditions.join(", ")}`;
}

export function describeOutcome({ status, verdict }: LabCell): string {
  if (status === "measured") return VERDICT_LABELS[verdict];
  return status === "skipped" ? "skipped" : "not run";
}

export function describeMachine(machine: Machine): string {
  const { processor, cores, memoryBytes, operatingSystem, fileSystem, loadAverage } = machine;
  return (
    `${processor ?? "Unknown processor"}, ${formatCounted(cores, "core")}, ${formatBytes(memoryBytes)} of memory, ` +
    `${operatingSystem}, file system ${fileSystem ?? UNKNOWN}, load ${loadAverage?.toFixed(2) ?? UNKNOWN} at the start.`
  );
}
