import { FIRST_SAMPLE_PAGES } from "../../snapshots/scan-plan.ts";
import { runInCacheState } from "../cache-state.ts";
import type { LabCluster } from "../lab-cluster.ts";
import type { CacheState, CellPlan, CellResult, SampleError } from "../model.ts";
import type { RelationFiles } from "../relation-files.ts";
import type { Side, Sides } from "../sides.ts";
import { onServer, queryRow, timeFileRead, timeQuery } from "../timed-run.ts";
import { grownIndex, hashIndex } from "./keys.ts";
import { prepareMain, type Trial, type Workload } from "./workload.ts";

export type StockFunction = "pgstatindex" | "pgstathashindex";

/** Streaming off against on, beside stock pgstattuple and, unless no file is read, a plain read of the files. */
export function indexScanSides(
  cluster: LabCluster,
  { stockFunction, index, state }: { stockFunction: StockFunction; index: RelationFiles; state: CacheState },
): Sides {
  const checked =
    (run: Side): Side =>
    () =>
      runInCacheState(cluster, index, state, run);
  const scan = (call: string): Side =>
    checked(() => timeQuery(cluster, `SELECT * FROM ${call}`, [index.name]));
  return {
    stock: scan(`${stockFunction}($1::regclass)`),
    baseline: scan(`leafwatch_${stockFunction}($1::regclass, streaming => false)`),
    candidate: scan(`leafwatch_${stockFunction}($1::regclass, streaming => true)`),
    ...(state !== "shared-buffers" && { fileRead: checked(() => timeFileRead(index)) }),
  };
}

function scanMs({ rows, cache, indexType }: CellPlan): number {
  const perMillion = (cache === "shared-buffers" ? 5 : 20) * (indexType === "composite" ? 1.8 : 1);
  return 8 + (rows / 1e6) * perMillion;
}

async function timeStreaming(trial: Trial, stockFunction: StockFunction): Promise<CellResult> {
  const { server, files } = await prepareMain(trial);
  const result = await trial.time(
    indexScanSides(server, { stockFunction, index: files, state: trial.plan.cache }),
  );
  return { ...result, sizeBytes: files.sizeBytes };
}

export const pgstatindex: Workload = {
  datasetOf: grownIndex,
  roundMs: (plan) => 4 * scanMs(plan),
  async measure(trial) {
    const result = await timeStreaming(trial, "pgstatindex");
    const figures = await queryRow<Partial<CellResult>>(
      (await trial.prepare()).server,
      `SELECT avg_leaf_density AS "leafDensityPercent", leaf_fragmentation AS "leafFragmentationPercent"
       FROM leafwatch_pgstatindex('keys_k')`,
    );
    return { ...result, ...figures };
  },
};

export const pgstathashindex: Workload = {
  datasetOf: hashIndex,
  roundMs: (plan) => 4 * scanMs(plan),
  measure: (trial) => timeStreaming(trial, "pgstathashindex"),
};

interface Survey {
  durationMs: number;
  pagesHit: number;
  pagesRead: number;
  densityPercent: number;
  marginPoints: number;
  rebuiltPercent: number;
}

/** The index alone: the table's pages would be the same on both sides. */
function survey(cluster: LabCluster, samplePages: number | null): Promise<Survey> {
  return queryRow<Survey>(
    cluster,
    `SELECT elapsed_ms AS "durationMs", pages_hit::float8 AS "pagesHit", pages_read::float8 AS "pagesRead",
       avg_leaf_density AS "densityPercent", density_margin AS "marginPoints",
       100 * rebuilt_bytes::float8 / index_size AS "rebuiltPercent"
     FROM leafwatch_btree('keys_k', $1, table_pages => 0, edge_pages => 0)`,
    [samplePages],
  );
}

function worstError(exact: Survey | undefined, samples: Survey[]): SampleError | null {
  if (!exact) return null;
  const errorOf = (sample: Survey, name: keyof Survey): number => Math.abs(sample[name] - exact[name]);
  const [worst] = samples.toSorted((a, b) => errorOf(b, "densityPercent") - errorOf(a, "densityPercent"));
  if (!worst) return null;
  return {
    densityPoints: errorOf(worst, "densityPercent"),
    densityMarginPoints: worst.marginPoints,
    rebuiltPoints: Math.max(...samples.map((sample) => errorOf(sample, "rebuiltPercent"))),
  };
}

export const sample: Workload = {
  datasetOf: grownIndex,
  roundMs: (plan) => 2 * scanMs(plan) + 20,
  async measure(trial) {
    const { server, files } = await prepareMain(trial);
    const side =
      (samplePages: number | null, seen: Survey[]): Side =>
      () =>
        runInCacheState(server, files, trial.plan.cache, async () => {
          const run = await onServer(server, () => survey(server, samplePages));
          seen.push(run);
          return { ...run, buffers: run };
        });
    const [exact, samples]: [Survey[], Survey[]] = [[], []];
    const result = await trial.time({
      baseline: side(null, exact),
      candidate: side(Math.min(FIRST_SAMPLE_PAGES, Math.ceil(files.sizeBytes / 8192 / 2)), samples),
    });
    return { ...result, sizeBytes: files.sizeBytes, sampleError: worstError(exact[0], samples) };
  },
};
