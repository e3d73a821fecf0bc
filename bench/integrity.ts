import { SAMPLE_DRAWS } from "../server/integrity/checks/extension.ts";
import { runInCacheState } from "../server/lab/cache-state.ts";
import { recordEnvironment } from "../server/lab/environment.ts";
import { CACHE_STATE_LABELS, formatComparison } from "../server/lab/format.ts";
import { type LabCluster, withLabCluster } from "../server/lab/lab-cluster.ts";
import type { CacheState } from "../server/lab/model.ts";
import { type RelationFiles, settleRelation } from "../server/lab/relation-files.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { queryRow, type TimedRun, timeQuery } from "../server/lab/timed-run.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatRatio,
} from "../server/platform/format/quantities.ts";
import { median } from "../server/platform/statistics.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { describeEnvironment, judgeTarget } from "./markdown.ts";

/** amcheck works for each entry, so wide keys make a gigabyte cheaper for it than integers would. */
const KEY_LENGTH = 96;
const ROWS_PER_GB = 8_100_000;
const TARGET_SPEED = 20;
/** A page that a check reads again, after it has left shared buffers, comes from the OS cache even in a cold run. */
const REREAD_SHARE = 0.15;
const STATES: CacheState[] = ["cold", "os-cache"];

const AMCHECK = "SELECT bt_index_check('keys_k', heapallindexed => true)";
const SAMPLE = `SELECT * FROM leafwatch_verify('keys_k', ${SAMPLE_DRAWS})`;

/** Both checks come back to pages that they have read, which says nothing of the cache that they began with. */
async function timeCheck(cluster: LabCluster, sql: string): Promise<TimedRun> {
  const run = await timeQuery(cluster, sql);
  return { ...run, buffers: run.buffers && { ...run.buffers, pagesHit: 0 } };
}

async function measureState(
  cluster: LabCluster,
  files: RelationFiles[],
  state: CacheState,
  { rounds, onProgress }: BenchOptions,
): Promise<string[]> {
  onProgress(`integrity: ${CACHE_STATE_LABELS[state]}, ${rounds} rounds`);
  const contender = (sql: string) => () =>
    runInCacheState(cluster, files, state, () => timeCheck(cluster, sql), REREAD_SHARE);
  const runs = await runInterleaved({ amcheck: contender(AMCHECK), sample: contender(SAMPLE) }, { rounds });
  const timesMs = (some: TimedRun[]): number[] => some.map(({ durationMs }) => durationMs);
  const describe = (some: TimedRun[]): string => {
    const pages = median(some.flatMap(({ buffers }) => buffers?.pagesRead ?? []));
    const diskBytes = median(some.flatMap((run) => run.diskBytes ?? []));
    const fromDisk = state === "cold" ? `, ${formatBytes(diskBytes)} from disk` : "";
    return `${formatDuration(median(timesMs(some)))}, ${formatCount(pages && Math.round(pages))} pages${fromDisk}`;
  };
  const comparison = compareRuns(timesMs(runs.amcheck), timesMs(runs.sample));
  return [
    ...[CACHE_STATE_LABELS[state], describe(runs.amcheck), describe(runs.sample)],
    formatComparison(comparison),
    judgeTarget(comparison, TARGET_SPEED),
  ];
}

async function measure(cluster: LabCluster, options: BenchOptions): Promise<string> {
  const environment = await recordEnvironment(cluster);
  const rowCount = Math.round((options.indexGb ?? 1.3) * ROWS_PER_GB);
  options.onProgress(`integrity: indexing ${formatCount(rowCount)} rows`);
  // The keys are in no order in the table, so each sampled entry and row costs a page of its own.
  await cluster.query(`CREATE EXTENSION amcheck; CREATE TABLE keys AS
    SELECT rpad(to_hex(hashint4extended(g, 0)), ${KEY_LENGTH}, 'x') COLLATE "C" AS k FROM (SELECT generate_series(1, ${rowCount}) AS g) numbers`);
  await cluster.query("VACUUM keys");
  await cluster.query("CREATE UNIQUE INDEX keys_k ON keys (k)");
  const [index, table] = [await settleRelation(cluster, "keys_k"), await settleRelation(cluster, "keys")];

  const sample = await queryRow<Record<string, string>>(cluster, SAMPLE);
  if (sample.fault_count !== "0") throw new Error("The sample found a fault in a new index.");
  const rows: string[][] = [];
  for (const state of STATES) rows.push(await measureState(cluster, [table, index], state, options));
  return [
    "### `leafwatch_verify` against amcheck",
    `A ${formatBytes(index.sizeBytes)} unique B-tree of ${formatCount(rowCount)} random keys of ${KEY_LENGTH} bytes, on a ${formatBytes(table.sizeBytes)} table. ` +
      `The sample was worth ${formatCount(Number(sample.entry_draws))} entries and ${formatCount(Number(sample.row_draws))} rows. Medians of ${options.rounds} rounds.`,
    markdownTable(
      [
        "Cache",
        "`bt_index_check` with `heapallindexed`",
        "Sampled check",
        "Speed",
        `Target ${formatRatio(TARGET_SPEED)}`,
      ],
      rows,
    ),
    describeEnvironment(environment),
  ].join("\n\n");
}

export const integrity: Benchmark = (options) =>
  withLabCluster({ ...options, settings: { shared_buffers: "512MB" } }, (cluster) =>
    measure(cluster, options),
  );
