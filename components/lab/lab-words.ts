import { CACHE_STATE_LABELS, formatRows, INDEX_TYPE_LABELS, WORKLOAD_LABELS } from "@/server/lab/format.ts";
import {
  DEFAULT_IO_CONCURRENCY,
  type LabPreset,
  type LabRequest,
  type LabRunSummary,
  type Machine,
} from "@/server/lab/model.ts";
import { formatCount, formatCounted, formatDuration } from "@/server/platform/format/quantities.ts";

export const PRESET_LABELS: Record<LabPreset, string> = {
  quick: "Quick",
  standard: "Standard",
  full: "Full",
};

function listed<Value>(
  values: Value[] | undefined,
  label: (value: Value) => string,
  frame: (list: string) => string = (list) => list,
): string[] {
  return values ? [frame(values.map(label).join(", "))] : [];
}

/** The preset, and each way in which the request departs from it. */
export function describeRequest(request: LabRequest): string {
  const { rounds, ioConcurrency, selfCheck } = request;
  return [
    PRESET_LABELS[request.preset],
    ...(selfCheck ? ["self-check"] : []),
    ...listed(request.workloads, (workload) => WORKLOAD_LABELS[workload]),
    ...listed(request.indexTypes, (type) => INDEX_TYPE_LABELS[type]),
    ...listed(request.rows, formatRows, (list) => `${list} rows`),
    ...listed(request.orders, String, (list) => `${list} keys`),
    ...listed(request.caches, (cache) => CACHE_STATE_LABELS[cache]),
    ...listed(request.ioMethods, String),
    ...listed(request.majors, String, (list) => `PostgreSQL ${list}`),
    ...listed(request.ioCombineLimitsKb, String, (list) => `${list} kB reads`),
    ...listed(request.rangeEntries, formatRows, (list) => `ranges of ${list}`),
    ...(rounds ? [`${rounds} rounds`] : []),
    ...(ioConcurrency === DEFAULT_IO_CONCURRENCY ? [] : [`I/O concurrency ${ioConcurrency}`]),
  ].join(" · ");
}

export function nameMachine({ processor, cores, fileSystem }: Machine): string {
  return [processor ?? "Unknown processor", formatCounted(cores, "core"), fileSystem]
    .filter(Boolean)
    .join(", ");
}

export function describeDone({ doneCount, cellCount }: LabRunSummary): string {
  return `${formatCount(doneCount)} of ${formatCounted(cellCount, "cell")}`;
}

/** No more digits than a guess deserves. */
export function formatGuess(ms: number): string {
  if (ms < 57_500) return `${Math.max(1, Math.round(ms / 5000)) * 5} s`;
  return formatDuration(Math.round(ms / 60_000) * 60_000).replace(/ 0 \w+$/, "");
}
