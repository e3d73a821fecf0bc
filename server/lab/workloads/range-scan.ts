import { formatRows } from "../../format/lab.ts";
import type { CellPlan, CellResult } from "../../model/lab.ts";
import { runInCacheState } from "../cache-state.ts";
import type { LabCluster } from "../lab-cluster.ts";
import { type RelationFiles, settleRelation } from "../relation-files.ts";
import type { Side } from "../sides.ts";
import { onServer, queryRow, type TimedRun } from "../timed-run.ts";
import { grownIndex, INTEGER_KEY } from "./keys.ts";
import { type Dataset, prepareMain, type Trial, type Workload } from "./workload.ts";

const ROW_BYTES = 128;
/** With more of a table's pages in one run, its ranges would warm the cache for each other. */
const VISITED_SHARE = 0.04;
const MOST_RANGES = 200;

function indexedTable({ rows, order }: CellPlan): Dataset {
  return {
    name: `Indexed table, ${formatRows(rows)} ${order}`,
    diskBytes: rows * (ROW_BYTES + 55),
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

interface Ranges {
  index: string;
  /** Positions in the key order, from 0 to 1. */
  starts: number[];
  entries: number;
  streaming: boolean;
  visitsTable: boolean;
}

/** The mean time of a range. A page that a range comes back to counts once, or a cold run would look warm. */
async function timeRanges(cluster: LabCluster, ranges: Ranges): Promise<TimedRun> {
  const { index, starts, entries, streaming, visitsTable } = ranges;
  const run = await onServer(cluster, () =>
    queryRow<{ durationMs: number; pages: number; pagesRead: number }>(
      cluster,
      `SELECT avg(elapsed_ms) AS "durationMs", sum(leaf_pages + coalesce(table_pages, 0))::float8 AS pages,
         sum(pages_read)::float8 AS "pagesRead"
       FROM unnest($2::float8[]) AS start,
         leafwatch_range_probe($1::regclass, start, $3, streaming => $4, visit_table => $5, predict => false)`,
      [index, starts, entries, streaming, visitsTable],
    ),
  );
  const pagesRead = Math.min(run.pagesRead, run.pages);
  return { ...run, buffers: { pagesHit: run.pages - pagesRead, pagesRead } };
}

async function timePrefetching(trial: Trial): Promise<CellResult> {
  const { server, relations } = await trial.prepare();
  const { sizeBytes } = relations[0] as RelationFiles;
  const entries = trial.plan.rangeEntries as number;
  // One short range is over too soon to be timed.
  const count = Math.min(Math.ceil((VISITED_SHARE * sizeBytes) / 8192 / entries), MOST_RANGES);
  const starts = Array.from({ length: count }, (_, at) => (at + 0.5) / count);
  const side =
    (streaming: boolean): Side =>
    () =>
      runInCacheState(server, relations, trial.plan.cache, () =>
        timeRanges(server, { index: "items_k", starts, entries, streaming, visitsTable: true }),
      );
  return { ...(await trial.time({ baseline: side(false), candidate: side(true) })), sizeBytes };
}

/** The middle half of the keys, as an index-only scan reads them. */
async function timeDecay(trial: Trial): Promise<CellResult> {
  const { server, files } = await prepareMain(trial);
  await server.query("CREATE INDEX IF NOT EXISTS keys_fresh ON keys (k)");
  const range = {
    starts: [0.25],
    entries: Math.floor(trial.plan.rows / 2),
    streaming: false,
    visitsTable: false,
  };
  const side =
    (index: RelationFiles): Side =>
    () =>
      runInCacheState(server, index, trial.plan.cache, () =>
        timeRanges(server, { ...range, index: index.name }),
      );
  const sides = { baseline: side(files), candidate: side(await settleRelation(server, "keys_fresh")) };
  return { ...(await trial.time(sides)), sizeBytes: files.sizeBytes };
}

export const rangeScan: Workload = {
  datasetOf: (plan) => (plan.experiment === "decay" ? grownIndex(plan) : indexedTable(plan)),
  roundMs: ({ rows, cache, experiment }) =>
    (cache === "shared-buffers" ? 10 : 40) +
    (rows / 1e6) * (experiment === "decay" && cache === "cold" ? 150 : 40),
  measure: (trial) => (trial.plan.experiment === "decay" ? timeDecay(trial) : timePrefetching(trial)),
};
