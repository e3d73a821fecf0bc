import { judgeSpeedUp, median, pairedRatio } from "../../platform/statistics.ts";
import {
  type CellPlan,
  type CellResult,
  type Comparison,
  type IndexType,
  type LabCell,
  NO_RESULT,
  type PublishedFigure,
} from "../model.ts";

/** The runs of one round share a position in the two lists. */
export function compareRuns(baselineMs: readonly number[], candidateMs: readonly number[]): Comparison {
  const { ratio = null, interval = null } = pairedRatio(baselineMs, candidateMs) ?? {};
  return {
    baselineMedianMs: median(baselineMs),
    candidateMedianMs: median(candidateMs),
    ratio,
    interval,
    verdict: interval ? judgeSpeedUp(interval) : "too-few-runs",
  };
}

function statusOf(result: CellResult | null): LabCell["status"] {
  if (result === null) return "waiting";
  return result.skipReason === null ? "measured" : "skipped";
}

/** A self-check compares nothing that anybody has published. */
export function judgeCell(plan: CellPlan, result: CellResult | null, isSelfCheck: boolean): LabCell {
  const known = { ...NO_RESULT, ...result };
  return {
    ...plan,
    status: statusOf(result),
    ...compareRuns(known.baselineMs, known.candidateMs),
    stockMedianMs: median(known.stockMs),
    fileReadMedianMs: median(known.fileReadMs),
    published: isSelfCheck ? null : publishedFigure(plan),
    ...known,
  };
}

const PATCH =
  "Xuneng Zhou, pgsql-hackers, October 2025: a Hetzner AX162-R with effective_io_concurrency = 500. A range covers all its indexes";
const STREAMING_IO = "Streaming I/O in PostgreSQL 17, against 16";
const CREATE_DATABASE =
  "Nazir Bilal Yavuz: a 6 GB template took 13 s both ways, with 16 times fewer read calls";
const PREFETCHING = "Peter Geoghegan, index prefetching v28, June 2026";

const PATCH_COLUMNS = [
  "1000000 sequential",
  "10000000 sequential",
  "1000000 random",
  "10000000 random",
  "50000000 random",
];

/** Milliseconds before and after the patch, cold with `worker`. */
// biome-ignore format: a table
const PATCH_TIMES: Record<IndexType, [number, number][]> = {
  "primary-key": [[31.5, 19.6], [184, 119], [41.9, 23.5], [236, 148], [953.4, 663.1]],
  timestamp:     [[13.4, 10.5], [85.0, 45.6], [32.1, 18.8], [188, 117], [493.0, 518.6]],
  float:         [[13.7, 11.4], [84.0, 45.0], [14.0, 10.9], [85.8, 45.2], [263.2, 176.5]],
  composite:     [[26.7, 17.2], [89.8, 51.2], [42.3, 24.1], [245, 162], [1052.5, 716.5]],
};

/** A scan of fewer rows is over before look-ahead gets going. */
const FEWEST_COMPARABLE_ROWS = 500_000;

function exactly(ratio: number, source: string): PublishedFigure {
  return { low: ratio, high: ratio, source };
}

/** The patch's "warm" is a prewarmed index, so the OS cache has no published figure. Nor has `io_uring`, cold. */
function patchFigure({ indexType, rows, order, cache, ioMethod }: CellPlan): PublishedFigure | null {
  if (cache === "shared-buffers") return { low: 0.75, high: 1.04, source: PATCH };
  if (cache !== "cold" || indexType === null) return null;
  if (ioMethod === "sync") return { low: 1.06, high: 1.23, source: PATCH };
  const times = ioMethod === "worker" && PATCH_TIMES[indexType][PATCH_COLUMNS.indexOf(`${rows} ${order}`)];
  return times ? exactly(times[0] / times[1], PATCH) : null;
}

function publishedFigure(plan: CellPlan): PublishedFigure | null {
  const { workload, experiment, major, cache, order, rangeEntries } = plan;
  if (plan.rows < FEWEST_COMPARABLE_ROWS) return null;
  if (workload === "pgstatindex") return patchFigure(plan);
  if (workload === "create-database") return exactly(1, CREATE_DATABASE);
  if (workload === "planning") return exactly(3.0 / 0.14, `${PREFETCHING}: 3.0 ms against 0.14 ms`);
  if (experiment === "version" && major === 17) {
    if (workload === "seq-scan") return exactly(476 / 410, `${STREAMING_IO}: 476 ms and 410 ms for 10M rows`);
    if (workload === "analyze") return exactly(1.1, `${STREAMING_IO}: about 10% faster`);
  }
  if (experiment === "prefetch" && cache === "cold" && order === "random" && (rangeEntries ?? 0) >= 1000)
    return { low: 20, high: 25, source: `${PREFETCHING}: its best cases` };
  return null;
}
