import { FIRST_STREAMING_MAJOR } from "../../platform/model/versions.ts";
import { runInCacheState } from "../cache-state.ts";
import { formatRows } from "../format.ts";
import type { LabCluster } from "../lab-cluster.ts";
import type { CellPlan, CellResult } from "../model.ts";
import { settleRelation } from "../relation-files.ts";
import type { Side, Sides } from "../sides.ts";
import { buffersOfRelation, type TimedRun, timeCommand, timeQuery } from "../timed-run.ts";
import { type Dataset, prepareMain, type Trial, type Workload } from "./workload.ts";

export const LAST_PLAIN_MAJOR = FIRST_STREAMING_MAJOR - 1;
export const UNCOMBINED_KB = 8;

type Scan = (cluster: LabCluster) => Promise<TimedRun>;

/** One integer a row, as published: 10M rows take 346 MB. Three servers hold it and the WAL of freezing it, and 16 has a table to evict with. */
function numbers({ rows }: CellPlan): Dataset {
  return {
    name: `Table, ${formatRows(rows)} rows`,
    diskBytes: 3 * 2 * rows * 38 + 200e6,
    residentBytes: 0,
    buildMs: 3 * (1500 + (rows / 1e6) * 600),
    async build(server) {
      await server.query(
        `CREATE TABLE numbers (n int); INSERT INTO numbers SELECT generate_series(1, ${rows})`,
      );
      await server.query("VACUUM (FREEZE) numbers");
      return [await settleRelation(server, "numbers")];
    },
  };
}

async function sideOn(trial: Trial, scan: Scan, major?: number): Promise<Side> {
  const { server, files } = await prepareMain(trial, major);
  return () => runInCacheState(server, files, trial.plan.cache, () => scan(server));
}

function withCombineLimit(scan: Scan, limitKb: number): Scan {
  return async (cluster) => {
    await cluster.query(`SET io_combine_limit = '${limitKb}kB'`);
    return scan(cluster).finally(() => cluster.query("RESET io_combine_limit"));
  };
}

async function sidesOf(trial: Trial, scan: Scan): Promise<Sides> {
  const limitKb = trial.plan.ioCombineLimitKb;
  if (limitKb === null)
    return { baseline: await sideOn(trial, scan, LAST_PLAIN_MAJOR), candidate: await sideOn(trial, scan) };
  return {
    baseline: await sideOn(trial, withCombineLimit(scan, UNCOMBINED_KB)),
    candidate: await sideOn(trial, withCombineLimit(scan, limitKb)),
  };
}

function tableWorkload(scan: Scan, msPerMillion: number): Workload {
  return {
    datasetOf: numbers,
    roundMs: ({ rows, experiment }) => (experiment === "version" ? 80 : 20) + 2 * (rows / 1e6) * msPerMillion,
    async measure(trial): Promise<CellResult> {
      const result = await trial.time(await sidesOf(trial, scan));
      return { ...result, sizeBytes: (await prepareMain(trial)).files.sizeBytes };
    },
  };
}

export const seqScan = tableWorkload((cluster) => timeQuery(cluster, "SELECT * FROM numbers"), 60);
export const analyze = tableWorkload(
  (cluster) => timeCommand(cluster, "ANALYZE numbers", buffersOfRelation("numbers")),
  35,
);
export const prewarm = tableWorkload((cluster) => timeQuery(cluster, "SELECT pg_prewarm('numbers')"), 35);
