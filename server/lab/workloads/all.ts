import type { CellPlan, LabWorkload } from "../model.ts";
import { createDatabase } from "./create-database.ts";
import { pgstathashindex, pgstatindex, sample } from "./index-scans.ts";
import { planning } from "./planning.ts";
import { rangeScan } from "./range-scan.ts";
import { analyze, prewarm, seqScan } from "./table-scans.ts";
import type { Dataset, Workload } from "./workload.ts";

export const WORKLOADS: Record<LabWorkload, Workload> = {
  pgstatindex,
  pgstathashindex,
  sample,
  "seq-scan": seqScan,
  analyze,
  prewarm,
  "create-database": createDatabase,
  "range-scan": rangeScan,
  planning,
};

export interface Batch {
  dataset: Dataset;
  plans: CellPlan[];
}

/** So that each dataset is built once, and a server restarts once for each `io_method`. */
export function batchesOf(plans: readonly CellPlan[]): Batch[] {
  const batches = new Map<string, Batch>();
  for (const plan of plans) {
    const dataset = WORKLOADS[plan.workload].datasetOf(plan);
    const batch = batches.get(dataset.name) ?? { dataset, plans: [] };
    batches.set(dataset.name, batch);
    batch.plans.push(plan);
  }
  const byMethod = (a: CellPlan, b: CellPlan): number => (b.ioMethod ?? "").localeCompare(a.ioMethod ?? "");
  return [...batches.values()].map((batch) => ({ ...batch, plans: batch.plans.sort(byMethod) }));
}
