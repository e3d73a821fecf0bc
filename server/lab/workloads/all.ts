import { runInCacheState } from "../cache-state.ts";
import { formatRows } from "../format.ts";
import type { LabCluster } from "../lab-cluster.ts";
import type { CellPlan, LabWorkload } from "../model.ts";
import { type RelationFiles, settleRelation } from "../relation-files.ts";
import type { Side } from "../sides.ts";
import { timePlanning } from "../timed-run.ts";
import { createDatabase } from "./create-database.ts";
import { pgstathashindex, pgstatindex, sample } from "./index-scans.ts";
import { rangeScan } from "./range-scan.ts";
import { analyze, prewarm, seqScan } from "./table-scans.ts";
import type { Dataset, Workload } from "./workload.ts";

const CONSUMED_SHARE = 0.97;
const TABLES = ["neglected", "vacuumed"] as const;

function lastConsumed(rows: number): number {
  return Math.floor(rows * CONSUMED_SHARE);
}

async function buildQueue(
  cluster: LabCluster,
  table: (typeof TABLES)[number],
  rows: number,
): Promise<RelationFiles> {
  await cluster.query(`CREATE TABLE ${table} AS SELECT generate_series(1, ${rows}) AS id;
    ALTER TABLE ${table} ADD PRIMARY KEY (id); DELETE FROM ${table} WHERE id <= ${lastConsumed(rows)}`);
  await cluster.query(
    table === "vacuumed" ? `VACUUM (ANALYZE, INDEX_CLEANUP ON) ${table}` : `ANALYZE ${table}`,
  );
  // As a consumer would. It marks the dead entries, so that planning steps over them and no longer visits their rows.
  await cluster.query(`SET LOCAL enable_seqscan = off; SELECT min(id) FROM ${table}`);
  return settleRelation(cluster, `${table}_pkey`);
}

function queues({ rows }: CellPlan): Dataset {
  return {
    name: `Two queues, ${formatRows(rows)} rows`,
    diskBytes: rows * 250,
    residentBytes: rows * 50,
    buildMs: (rows / 1e6) * 4000,
    build: async (server) => [
      await buildQueue(server, TABLES[0], rows),
      await buildQueue(server, TABLES[1], rows),
    ],
  };
}

const planning: Workload = {
  datasetOf: queues,
  roundMs: ({ rows }) => 10 + (rows / 1e6) * 8,
  async measure(trial) {
    const { server, relations } = await trial.prepare();
    const { rows, cache } = trial.plan;
    // A bound at the histogram's end makes the planner look up the real minimum.
    const side =
      (table: string): Side =>
      () =>
        runInCacheState(server, relations, cache, () =>
          timePlanning(server, `SELECT * FROM ${table} WHERE id < ${lastConsumed(rows) + 3}`),
        );
    const result = await trial.time({ baseline: side(TABLES[0]), candidate: side(TABLES[1]) });
    return { ...result, sizeBytes: relations[0]?.sizeBytes ?? null };
  },
};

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
