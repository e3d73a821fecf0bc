import { formatCount, formatRatio, formatShare } from "../../platform/format/quantities.ts";
import { formatComparison, formatRunTime, isTooNoisy } from "../format.ts";
import { CACHE_STATES, type CacheState, type Comparison, type IoMethod, type LabCell } from "../model.ts";
import { compareRuns } from "./cells.ts";

const WHERE: Record<CacheState, string> = {
  cold: "from disk",
  "os-cache": "from the OS cache",
  "shared-buffers": "from shared buffers",
};

/** The first that was measured is reported. PostgreSQL's default leads, so that the best case is not picked. */
const REPORTED_METHODS: IoMethod[] = ["worker", "sync", "io_uring"];

/** The time to read all of the indexes, round by round. */
function compareTotals(cells: LabCell[]): Comparison {
  const length = Math.min(...cells.map(({ baselineMs }) => baselineMs.length));
  const totals = (side: "baselineMs" | "candidateMs"): number[] =>
    Array.from({ length }, (_, round) => cells.reduce((sum, cell) => sum + (cell[side][round] as number), 0));
  return compareRuns(totals("baselineMs"), totals("candidateMs"));
}

function describeSavedCalls(cells: LabCell[]): string {
  if (cells.some((cell) => cell.baselineReadCalls === null || cell.candidateReadCalls === null)) return "";
  const [off, on] = (["baselineReadCalls", "candidateReadCalls"] as const).map((side) =>
    cells.reduce((sum, cell) => sum + (cell[side] ?? 0), 0),
  ) as [number, number];
  return on < off ? `, with ${formatShare(off - on, off)} fewer read calls` : "";
}

function describeEffect(comparison: Comparison): string {
  const { verdict, ratio } = comparison;
  if (verdict === "faster") return `a speed-up of ${formatComparison(comparison)}`;
  if (verdict === "slower") return `streaming is slower, at ${formatRatio(ratio)} the speed`;
  return verdict === "no-difference" && !isTooNoisy(comparison)
    ? "no clear difference"
    : "too noisy to tell them apart";
}

function describeGain(cells: LabCell[]): string {
  const [{ cache, ioMethod }] = cells as [LabCell];
  const comparison = compareTotals(cells);
  const indexes = cells.length === 1 ? "one index" : `${formatCount(cells.length)} indexes`;
  const times = `${formatRunTime(comparison.candidateMedianMs)} with the streaming patch and ${formatRunTime(comparison.baselineMedianMs)} without`;
  return `Reading ${indexes} ${WHERE[cache]} takes ${times}: ${describeEffect(comparison)}${describeSavedCalls(cells)} (io_method = ${ioMethod}).`;
}

/** What the patch gains: a sentence for each cache state, the coldest first. */
export function describeGains(cells: LabCell[]): string[] {
  const streamed = cells.filter(({ experiment, ratio }) => experiment === "streaming" && ratio !== null);
  return CACHE_STATES.flatMap((cache) => {
    const reported = REPORTED_METHODS.map((method) =>
      streamed.filter((cell) => cell.cache === cache && cell.ioMethod === method),
    ).find(({ length }) => length > 0);
    return reported ? describeGain(reported) : [];
  });
}
