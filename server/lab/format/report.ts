import { formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import type { LabCell, LabRun } from "../model/run.ts";
import {
  CACHE_STATE_LABELS,
  describeData,
  describeMachine,
  describeOutcome,
  formatComparison,
  formatPublished,
  formatRunTime,
  LAB_STATUS_LABELS,
  WORKLOAD_LABELS,
} from "./labels.ts";

/** A run as text, for a terminal or a mailing list. */
export interface LabReport {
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
  const method = `Times are medians of ${fewestRounds} interleaved runs or more. A speed-up is baseline over candidate, with its 95% interval.`;
  const unfinished = `${LAB_STATUS_LABELS[status]} after ${formatCount(doneCount)} of ${formatCounted(cellCount, "cell")}. ${error ?? ""}`;
  return [
    `${describeMachine(run.machine)}${versions}`,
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
    opening: describeRun(run),
    tables,
    closing: [...sources.map((source, at) => `[${at + 1}] ${source}.`), ...reasons, ...run.advice],
  };
}
