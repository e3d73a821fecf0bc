import { touchBuffers } from "../server/lab/cache-state.ts";
import { recordEnvironment } from "../server/lab/environment.ts";
import { CACHE_STATE_LABELS, formatComparison } from "../server/lab/format.ts";
import { type LabCluster, withLabCluster } from "../server/lab/lab-cluster.ts";
import { CACHE_STATES, type CacheState, type CellResult } from "../server/lab/model.ts";
import { type RelationFiles, settleRelation } from "../server/lab/relation-files.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { skipIfUnavailable, timeSides } from "../server/lab/sides.ts";
import { indexScanSides, type StockFunction } from "../server/lab/workloads/index-scans.ts";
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

const ROWS = 8_000_000;
const SETTINGS = { io_method: "worker", shared_buffers: "1GB" };

type IndexScanCell = CellResult & { state: CacheState };

interface Subject {
  stockFunction: StockFunction;
  description: string;
  /** Makes the index `keys_k`. */
  buildSql: string;
  /** Streaming's least speed over stock. */
  targets: Record<CacheState, number> | null;
}

const CREATE_TABLE = "CREATE TABLE keys (k uuid)";
const FILL_TABLE = `INSERT INTO keys SELECT md5(g::text)::uuid FROM generate_series(1, ${ROWS}) g`;

const BTREE: Subject = {
  stockFunction: "pgstatindex",
  description: "B-tree, grown by inserting",
  buildSql: `${CREATE_TABLE}; CREATE INDEX keys_k ON keys (k); ${FILL_TABLE}`,
  targets: { cold: 1.2, "os-cache": 2.5, "shared-buffers": 0.95 },
};

const HASH: Subject = {
  stockFunction: "pgstathashindex",
  description: "hash index, built over",
  buildSql: `${CREATE_TABLE}; ${FILL_TABLE}; CREATE INDEX keys_k ON keys USING hash (k)`,
  targets: null,
};

function tableRow(cell: IndexScanCell, { targets }: Subject): string[] {
  const streamed = compareRuns(cell.stockMs, cell.candidateMs);
  const times = [cell.stockMs, cell.baselineMs, cell.candidateMs, cell.fileReadMs].map((runsMs) =>
    runsMs.length === 0 ? "–" : formatDuration(median(runsMs)),
  );
  const ratios = [compareRuns(cell.stockMs, cell.baselineMs), streamed].map(formatComparison);
  const target = targets
    ? [formatRatio(targets[cell.state]), judgeTarget(streamed, targets[cell.state])]
    : [];
  return [CACHE_STATE_LABELS[cell.state], ...times, ...ratios, ...target];
}

function resultTable(cells: IndexScanCell[], subject: Subject): string {
  const heading = ["Cache", "Stock", "Off", "On", "File read", "Off over stock", "On over stock"];
  const rows = cells.map((cell) => tableRow(cell, subject));
  const skipped = cells.flatMap(({ state, skipReason }) =>
    skipReason === null ? [] : [`${CACHE_STATE_LABELS[state]} was skipped. ${skipReason}`],
  );
  return [markdownTable(subject.targets ? [...heading, "Target", "Met"] : heading, rows), ...skipped].join(
    "\n\n",
  );
}

async function buildIndex(cluster: LabCluster, subject: Subject): Promise<RelationFiles> {
  await cluster.query(subject.buildSql);
  const index = await settleRelation(cluster, "keys_k");
  await touchBuffers(cluster, index.name);
  return index;
}

async function measure(cluster: LabCluster, subject: Subject, options: BenchOptions): Promise<string> {
  const { stockFunction, description } = subject;
  const { rounds, onProgress } = options;
  const environment = await recordEnvironment(cluster);
  onProgress(`${stockFunction}: indexing ${formatCount(ROWS)} rows`);
  const index = await buildIndex(cluster, subject);
  const cells: IndexScanCell[] = [];
  for (const state of CACHE_STATES) {
    onProgress(`${stockFunction}: ${CACHE_STATE_LABELS[state]}, ${rounds} rounds`);
    const sides = indexScanSides(cluster, { stockFunction, index, state });
    cells.push({ state, ...(await timeSides(sides, { rounds }).catch(skipIfUnavailable)) });
  }
  return [
    `### \`leafwatch_${stockFunction}\` against \`${stockFunction}\``,
    `A ${formatBytes(index.sizeBytes)} ${description} ${formatCount(ROWS)} random UUIDs. ` +
      `Median times of ${rounds} rounds, and speed over stock with its 95% interval.`,
    resultTable(cells, subject),
    describeEnvironment(environment),
  ].join("\n\n");
}

function benchmarkOf(subject: Subject): Benchmark {
  return (options) =>
    withLabCluster({ ...options, settings: SETTINGS }, (cluster) => measure(cluster, subject, options));
}

export const btreeStreaming: Benchmark = benchmarkOf(BTREE);
export const hashStreaming: Benchmark = benchmarkOf(HASH);
