import type { ReadPath } from "../../catalog/model/figures.ts";
import { Problem } from "../../platform/model/problem.ts";
import { runInCacheState } from "../cache-state.ts";
import { formatRows } from "../format.ts";
import type { LabCluster } from "../lab-cluster.ts";
import type { CellPlan, CellResult } from "../model.ts";
import { type RelationFiles, settleRelation } from "../relation-files.ts";
import type { Side } from "../sides.ts";
import { buffersOfRelation, onServer, queryRow, type TimedRun, timeCommand } from "../timed-run.ts";
import { grownIndex, INTEGER_KEY } from "./keys.ts";
import { type Dataset, prepareMain, type Trial, type Workload } from "./workload.ts";

const ROW_BYTES = 128;
/** With more of a table's pages in one run, its ranges would warm the cache for each other. */
const VISITED_SHARE = 0.04;
const MOST_RANGES = 200;
/** A scattered range of this many entries for each page of the table comes back to 15% of its pages. */
const MOST_ENTRIES_PER_PAGE = 1 / 3;

function indexedTable({ rows, order }: CellPlan): Dataset {
  return {
    name: `Indexed table, ${formatRows(rows)} ${order}`,
    diskBytes: rows * (2 * ROW_BYTES + 60),
    residentBytes: rows * (ROW_BYTES + 23),
    buildMs: (rows / 1e6) * 2000,
    async build(server) {
      await server.query(`CREATE TABLE items AS SELECT ${INTEGER_KEY[order ?? "random"]} AS k, repeat('x', 87) AS filler
        FROM (SELECT generate_series(1, ${rows}) AS g) AS s; CREATE INDEX items_k ON items (k)`);
      await server.query("VACUUM (FREEZE) items");
      return [await settleRelation(server, "items"), await settleRelation(server, "items_k")];
    },
  };
}

/** The mean time of a range. A page that a range comes back to counts once, or a cold run would look warm. */
async function timeRanges(
  cluster: LabCluster,
  starts: number[],
  entries: number,
  streaming: boolean,
): Promise<TimedRun & { readPath: ReadPath }> {
  const run = await onServer(cluster, () =>
    queryRow<{ durationMs: number; pages: number; pagesRead: number; readPath: ReadPath }>(
      cluster,
      `SELECT avg(elapsed_ms) AS "durationMs", sum(leaf_pages + table_pages)::float8 AS pages,
         sum(pages_read)::float8 AS "pagesRead", mode() WITHIN GROUP (ORDER BY read_path) AS "readPath"
       FROM unnest($1::float8[]) AS start, leafwatch_range_probe('items_k', start, $2, streaming => $3, predict => false)`,
      [starts, entries, streaming],
    ),
  );
  const pagesRead = Math.min(run.pagesRead, run.pages);
  return { ...run, buffers: { pagesHit: run.pages - pagesRead, pagesRead } };
}

async function timePrefetching(trial: Trial): Promise<CellResult> {
  const { server, relations } = await trial.prepare();
  const { sizeBytes } = relations[0] as RelationFiles;
  const entries = trial.plan.rangeEntries as number;
  const { order, cache } = trial.plan;
  if (
    order === "random" &&
    cache !== "shared-buffers" &&
    entries > (MOST_ENTRIES_PER_PAGE * sizeBytes) / 8192
  ) {
    throw new Problem(
      "unavailable",
      "The table is so small that this range would warm the cache for itself.",
      {
        fix: "Ask for more rows, or a shorter range.",
      },
    );
  }
  // One short range is over too soon to be timed.
  const count = Math.min(Math.ceil((VISITED_SHARE * sizeBytes) / 8192 / entries), MOST_RANGES);
  const starts = Array.from({ length: count }, (_, at) => (at + 0.5) / count);
  let candidateReadPath: ReadPath | null = null;
  const side =
    (streaming: boolean): Side =>
    () =>
      runInCacheState(server, relations, cache, async () => {
        const run = await timeRanges(server, starts, entries, streaming);
        if (streaming) candidateReadPath = run.readPath;
        return run;
      });
  const result = await trial.time({ baseline: side(false), candidate: side(true) });
  return { ...result, sizeBytes, candidateReadPath };
}

/** Random keys are spread evenly over all of bigint, so this is their middle half. */
const COUNT_HALF = `SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
  SELECT count(*) FROM keys WHERE k BETWEEN -(1::bigint << 62) AND 1::bigint << 62`;

/** Hides every other index of the table from the planner. Null shows them all again. */
async function offerOnly(cluster: LabCluster, index: string | null): Promise<void> {
  await cluster.query(
    "UPDATE pg_index SET indisvalid = coalesce(indexrelid = $1::regclass, true) WHERE indrelid = 'keys'::regclass",
    [index],
  );
}

/** A real index-only scan: the probe spends far less on an entry than a query does, and would overstate the gain. */
async function timeDecay(trial: Trial): Promise<CellResult> {
  const { server, files } = await prepareMain(trial);
  await server.query("CREATE INDEX IF NOT EXISTS keys_fresh ON keys (k)");
  await server.query("VACUUM (FREEZE, INDEX_CLEANUP off, PARALLEL 0) keys");
  const side =
    (index: RelationFiles): Side =>
    async () => {
      await offerOnly(server, index.name);
      const run = (): Promise<TimedRun> => timeCommand(server, COUNT_HALF, buffersOfRelation(index.name));
      return runInCacheState(server, index, trial.plan.cache, run).finally(() => offerOnly(server, null));
    };
  const sides = { baseline: side(files), candidate: side(await settleRelation(server, "keys_fresh")) };
  return { ...(await trial.time(sides)), sizeBytes: files.sizeBytes };
}

export const rangeScan: Workload = {
  datasetOf: (plan) => (plan.experiment === "decay" ? grownIndex(plan) : indexedTable(plan)),
  roundMs: ({ rows, cache, experiment }) =>
    (cache === "shared-buffers" ? 10 : 40) + (rows / 1e6) * (experiment === "decay" ? 130 : 40),
  measure: (trial) => (trial.plan.experiment === "decay" ? timeDecay(trial) : timePrefetching(trial)),
};
