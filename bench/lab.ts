import { tmpdir } from "node:os";
import {
  CACHE_STATE_LABELS,
  describeData,
  describeOutcome,
  formatComparison,
  formatRunTime,
} from "../server/lab/format.ts";
import {
  type CellPlan,
  type CellResult,
  IO_METHODS,
  type LabCell,
  labRequestInput,
} from "../server/lab/model.ts";
import { planCells } from "../server/lab/plan.ts";
import { judgeCell } from "../server/lab/results/cells.ts";
import { type LabSink, runLab } from "../server/lab/run-lab.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import { formatDuration, formatRatio } from "../server/platform/format/quantities.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { judgeTarget } from "./markdown.ts";

const LEAST_TIE_SHARE = 0.9;

async function measure(
  wish: object,
  options: BenchOptions,
  keep = (_: CellPlan): boolean => true,
): Promise<LabCell[]> {
  const request = labRequestInput.parse(wish);
  const plans = planCells(request).filter(keep);
  const results = new Map<CellPlan, CellResult>();
  const sink: LabSink = {
    progressed: () => undefined,
    started: async (version) => options.onProgress(`lab: PostgreSQL ${version}`),
    finished: async (plan, result) => void results.set(plan, result),
  };
  await runLab(
    plans,
    { ...request, folder: options.parentDir ?? tmpdir() },
    sink,
    new AbortController().signal,
  );
  return plans.map((plan) => judgeCell(plan, results.get(plan) ?? null, request.selfCheck));
}

function targetOf({ rangeEntries, cache }: LabCell): number {
  if (rangeEntries === 10) return 1 / 1.05;
  return cache === "cold" ? 1.5 : 0.95;
}

export const rangePrefetching: Benchmark = async (options) => {
  const wish = {
    workloads: ["range-scan"],
    orders: ["random"],
    ioMethods: IO_METHODS,
    rounds: 2 * options.rounds,
  };
  const cells = await measure(wish, options, ({ experiment }) => experiment === "prefetch");
  const rows = cells.map((cell) => {
    const target = targetOf(cell);
    return [
      ...[describeData(cell), CACHE_STATE_LABELS[cell.cache], cell.ioMethod ?? ""],
      ...[cell.baselineMedianMs, cell.candidateMedianMs].map(formatRunTime),
      cell.skipReason ?? formatComparison(cell),
      `${formatRatio(target)}: ${judgeTarget(cell, target)}`,
    ];
  });
  const heading = ["Range", "Cache", "io_method", "Off", "On", "Speed-up", "Target"];
  return `### Prefetching a range's table blocks\n\n${markdownTable(heading, rows)}`;
};

export const selfCheck: Benchmark = async (options) => {
  const startedMs = performance.now();
  const cells = (await measure({ selfCheck: true }, options)).filter(({ status }) => status === "measured");
  const outcomes = cells.map(describeOutcome);
  const ties = cells.filter(({ verdict }) => verdict === "no-difference").length;
  const counts = [...new Set(outcomes)].map(
    (name) => `${outcomes.filter((outcome) => outcome === name).length} ${name}`,
  );
  return [
    "### Each baseline of the quick preset against itself",
    `${cells.length} cells in ${formatDuration(performance.now() - startedMs)}: ${counts.join(", ")}. ` +
      `Target, no difference in 9 of 10: ${ties >= LEAST_TIE_SHARE * cells.length ? "yes" : "no"}.`,
  ].join("\n\n");
};
