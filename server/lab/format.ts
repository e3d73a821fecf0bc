import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatPercent,
  formatRatio,
  formatRatioInterval,
  isTooWide,
  UNKNOWN,
} from "../platform/format/quantities.ts";
import { groupBy } from "../platform/model/grouping.ts";
import type {
  CacheState,
  CellPlan,
  Comparison,
  IndexType,
  InsertOrder,
  LabCell,
  LabRun,
  LabStatus,
  LabWorkload,
  Machine,
  MachineLoad,
  PublishedFigure,
} from "./model.ts";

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

const VERDICT_LABELS: Record<Comparison["verdict"], string> = {
  faster: "faster",
  slower: "slower",
  "no-difference": "no clear difference",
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
  return `${formatRatio(ratio)} (${formatRatioInterval(interval)})`;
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

/** Its interval holds 1 only because it holds nearly everything, which is no sign that the two sides are alike. */
export function isTooNoisy({ verdict, interval }: Pick<Comparison, "verdict" | "interval">): boolean {
  return verdict === "no-difference" && interval !== null && isTooWide(interval);
}

export function describeOutcome(cell: LabCell): string {
  if (cell.status === "measured") return isTooNoisy(cell) ? "too noisy" : VERDICT_LABELS[cell.verdict];
  return cell.status === "skipped" ? "skipped" : "not run";
}

export function describeLoad({ otherCpuPercent, stolenCpuPercent }: MachineLoad): string {
  const steal =
    stolenCpuPercent < 0.5 ? "" : `, and ${formatPercent(stolenCpuPercent, 0)} was lost to CPU steal`;
  return `other processes used ${formatPercent(otherCpuPercent, 0)} of the CPU time${steal}`;
}

/** What the patch gains or, if the run did not compare that, its first advice. Null if nothing is measured. */
export function headlineOf({ gains, advice }: LabRun): string | null {
  return gains[0] ?? advice[0] ?? null;
}

export function describeMachine(machine: Machine): string {
  const { processor, cores, memoryBytes, operatingSystem, fileSystem, loadAverage } = machine;
  return (
    `${processor ?? "Unknown processor"}, ${formatCounted(cores, "core")}, ${formatBytes(memoryBytes)} of memory, ` +
    `${operatingSystem}, file system ${fileSystem ?? UNKNOWN}, load ${loadAverage?.toFixed(2) ?? UNKNOWN} at the start.`
  );
}

/** A run as text, for a terminal or a mailing list. */
export interface LabReport {
  /** What the patch gains, and any warning. */
  headline: string[];
  opening: string[];
  tables: { title: string; heading: string[]; rows: string[][] }[];
  closing: string[];
}

function known<Value>(value: Value | null, format: (value: Value) => string): string {
  return value === null ? "" : format(value);
}

function readCalls({ baselineReadCalls: baseline, candidateReadCalls: candidate }: LabCell): string {
  return baseline || candidate ? `${formatCount(baseline)} / ${formatCount(candidate)}` : "";
}

function sampleError({ sampleError: error }: LabCell): string {
  return known(
    error,
    ({ densityPoints, densityMarginPoints }) =>
      `${densityPoints.toFixed(2)} (± ${densityMarginPoints.toFixed(2)})`,
  );
}

/** A column that is empty in every row of a table is left out of it. */
function columnsOf(cells: LabCell[], sources: string[]): [string, (cell: LabCell) => string][] {
  const [{ baseline, candidate }] = cells as [LabCell];
  const hasOneCandidate = cells.every((cell) => cell.candidate === candidate);
  return [
    ["Data", describeData],
    ["Cache", ({ cache }) => CACHE_STATE_LABELS[cache]],
    ["io_method", ({ ioMethod }) => ioMethod ?? ""],
    ["Against", (cell) => (hasOneCandidate ? "" : cell.candidate)],
    ["Stock", ({ stockMedianMs }) => known(stockMedianMs, formatRunTime)],
    [baseline, ({ baselineMedianMs }) => known(baselineMedianMs, formatRunTime)],
    [
      hasOneCandidate ? candidate : "Its time",
      ({ candidateMedianMs }) => known(candidateMedianMs, formatRunTime),
    ],
    ["File read", ({ fileReadMedianMs }) => known(fileReadMedianMs, formatRunTime)],
    ["Speed-up (95%)", (cell) => (cell.ratio === null ? "" : formatComparison(cell))],
    ["Verdict", describeOutcome],
    [
      "Published",
      ({ published }) =>
        known(published, (figure) => `${formatPublished(figure)} [${sources.indexOf(figure.source) + 1}]`),
    ],
    ["Read calls", readCalls],
    ["Read path", ({ candidateReadPath }) => candidateReadPath ?? ""],
    ["Density error", sampleError],
  ];
}

function describeRun(run: LabRun): string[] {
  const { request, status, doneCount, cellCount, error } = run;
  const versions =
    run.postgresVersions.length === 0
      ? ""
      : ` PostgreSQL ${run.postgresVersions.toSorted().join(", ")}, with data checksums and effective_io_concurrency = ${request.ioConcurrency}.`;
  const fewestRounds = Math.min(...run.cells.map(({ rounds }) => rounds));
  const method = `Times are medians of ${fewestRounds} or more interleaved runs. A speed-up is the baseline's time divided by the candidate's, with its 95% confidence interval.`;
  const load = run.load
    ? `While it ran, ${describeLoad(run.load)}.`
    : "CPU use by other processes is unknown.";
  const unfinished = `${LAB_STATUS_LABELS[status]} after ${formatCount(doneCount)} of ${formatCounted(cellCount, "cell")}. ${error ?? ""}`;
  return [
    `${describeMachine(run.machine)}${versions}`,
    ...(run.loadWarning || run.doneCount === 0 ? [] : [load]),
    method,
    ...(status === "succeeded" ? [] : [unfinished.trim()]),
  ];
}

export function labReport(run: LabRun): LabReport {
  const done = run.cells.filter(({ status }) => status !== "waiting");
  const titleOf = ({ workload, baseline }: LabCell): string =>
    `${WORKLOAD_LABELS[workload]}, against: ${baseline}`;
  const sources = [...new Set(done.flatMap(({ published }) => published?.source ?? []))];
  const tables = [...groupBy(done, titleOf)].map(([title, cells]) => {
    const columns = columnsOf(cells, sources).filter(([, text]) => cells.some((cell) => text(cell) !== ""));
    return {
      title,
      heading: columns.map(([name]) => name),
      rows: cells.map((cell) => columns.map(([, text]) => text(cell))),
    };
  });
  const skipped = done.filter(({ status }) => status === "skipped");
  const reasons = [...groupBy(skipped, ({ skipReason }) => skipReason ?? "")].map(
    ([reason, cells]) => `Skipped ${formatCounted(cells.length, "cell")}: ${reason}`,
  );
  return {
    headline: [...run.gains, ...(run.loadWarning ? [`Warning: ${run.loadWarning}`] : [])],
    opening: describeRun(run),
    tables,
    closing: [...sources.map((source, at) => `[${at + 1}] ${source}.`), ...reasons, ...run.advice],
  };
}
