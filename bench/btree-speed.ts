import { statfs } from "node:fs/promises";
import { runInCacheState, touchBuffers } from "../server/lab/cache-state.ts";
import { recordEnvironment } from "../server/lab/environment.ts";
import { CACHE_STATE_LABELS, formatComparison } from "../server/lab/format.ts";
import { type LabCluster, withLabCluster } from "../server/lab/lab-cluster.ts";
import type { CacheState } from "../server/lab/model.ts";
import { type RelationFiles, settleRelation } from "../server/lab/relation-files.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { type TimedRun, timeFileRead, timeQuery } from "../server/lab/timed-run.ts";
import { sql } from "../server/platform/connections/sql.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatRatio,
} from "../server/platform/format/quantities.ts";
import { median } from "../server/platform/statistics.ts";
import { closerPass, firstPass } from "../server/snapshots/scan-plan.ts";
import { pieceCall, toPiece } from "../server/sources/extension.ts";
import type { Pass } from "../server/sources/model.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { describeEnvironment, judgeTarget } from "./markdown.ts";

const ROWS = 37_000_000;
const CACHED_ROWS = 8_000_000;
const PAGE_BYTES = 8192;
const SETTINGS = { io_method: "worker", shared_buffers: "2GB" };
const TENFOLD_ROWS = 29_000_000;
const TENFOLD_NEEDS_BYTES = 25 * 1024 ** 3;

const SCANS = {
  stock: "Stock `pgstatindex`",
  file: "File read",
  streamed: "`leafwatch_pgstatindex`",
  exact: "`leafwatch_btree`, exact",
  sampled: "`leafwatch_btree`, sampled",
};
type Scan = keyof typeof SCANS;

interface Cell {
  table: "Vacuumed" | "Half dead";
  state: CacheState;
  /** The least speed over stock, by scan. Null has no target. */
  targets: Partial<Record<Scan, number | null>>;
}

const CACHED_CELLS: Cell[] = [
  { table: "Vacuumed", state: "os-cache", targets: { file: null, streamed: 2.5, exact: 1.4 } },
  { table: "Vacuumed", state: "shared-buffers", targets: { streamed: null, exact: 0.5 } },
];

const CELLS: Cell[] = [
  { table: "Vacuumed", state: "cold", targets: { file: null, streamed: null, exact: 1 / 1.1, sampled: 15 } },
  { table: "Vacuumed", state: "os-cache", targets: { file: null, streamed: 2.5, exact: 1.4, sampled: 30 } },
  { table: "Vacuumed", state: "shared-buffers", targets: { streamed: null, exact: 0.5 } },
  { table: "Half dead", state: "cold", targets: { exact: null, sampled: 4 } },
];

async function timePass(
  cluster: LabCluster,
  index: RelationFiles,
  pass: Pass,
): Promise<[TimedRun, Pass | null]> {
  const call = pieceCall("public", "btree", sql`${index.name}::regclass`, { ...pass, range: null });
  // EXPLAIN drops the row, so it is kept in a setting.
  const run = await timeQuery(
    cluster,
    `SELECT set_config('bench.row', to_json(scan)::text, false) FROM ${call.text} scan`,
  );
  const [{ row } = { row: {} }] = await cluster.query<{ row: object }>(
    "SELECT current_setting('bench.row')::json AS row",
  );
  return [run, closerPass(index.sizeBytes / PAGE_BYTES, pass, toPiece(row))];
}

/** As a snapshot does it, with its second sample if the first falls short, but with no pauses. */
async function timeSnapshot(cluster: LabCluster, index: RelationFiles, exact: boolean): Promise<TimedRun> {
  const [first, closer] = await timePass(
    cluster,
    index,
    firstPass(index.sizeBytes / PAGE_BYTES, { exact, checksDeadRows: true }),
  );
  if (!closer) return first;
  const [second] = await timePass(cluster, index, closer);
  const both = (part: (run: TimedRun) => number | null | undefined): number =>
    (part(first) ?? 0) + (part(second) ?? 0);
  return {
    durationMs: both((run) => run.durationMs),
    readCalls: both((run) => run.readCalls),
    diskBytes: both((run) => run.diskBytes),
    buffers: {
      pagesHit: both((run) => run.buffers?.pagesHit),
      pagesRead: both((run) => run.buffers?.pagesRead),
    },
  };
}

function pagesOf({ buffers }: TimedRun): number {
  return buffers ? buffers.pagesHit + buffers.pagesRead : Number.NaN;
}

async function measureCell(
  cluster: LabCluster,
  cell: Cell,
  { rounds, onProgress }: BenchOptions,
): Promise<string[][]> {
  onProgress(`btree: ${cell.table}, ${CACHE_STATE_LABELS[cell.state]}, ${rounds} rounds`);
  const index = await settleRelation(cluster, "keys_k");
  const table = await settleRelation(cluster, "keys");
  const runs: Record<Scan, () => Promise<TimedRun>> = {
    stock: () => timeQuery(cluster, "SELECT * FROM pgstatindex('keys_k')"),
    file: () => timeFileRead(index),
    streamed: () => timeQuery(cluster, "SELECT * FROM leafwatch_pgstatindex('keys_k')"),
    exact: () => timeSnapshot(cluster, index, true),
    sampled: () => timeSnapshot(cluster, index, false),
  };
  const scans = ["stock", ...Object.keys(cell.targets)] as Scan[];
  // Shared buffers cannot hold the table too, and no scan reads a vacuumed one.
  const readsTable = (scan: Scan): boolean =>
    cell.state !== "shared-buffers" && (scan === "exact" || scan === "sampled");
  const contenders = scans.map((scan): [Scan, () => Promise<TimedRun>] => [
    scan,
    () => runInCacheState(cluster, readsTable(scan) ? [table, index] : index, cell.state, runs[scan]),
  ]);
  const results = await runInterleaved(Object.fromEntries(contenders), { rounds });
  const timesMs = (scan: Scan): number[] => results[scan]?.map(({ durationMs }) => durationMs) ?? [];

  const row = (scan: Scan, baseline: Scan, target: number | null): string[] => {
    const comparison = compareRuns(timesMs(baseline), timesMs(scan));
    return [
      ...[cell.table, CACHE_STATE_LABELS[cell.state], SCANS[scan]],
      scan === "file" ? "" : formatCount(Math.round(median(results[scan]?.map(pagesOf) ?? []) ?? 0)),
      formatDuration(median(timesMs(scan))),
      scan === "stock"
        ? ""
        : `${formatComparison(comparison)}${baseline === "file" ? " over the file read" : ""}`,
      target === null ? "" : `${formatRatio(target)}: ${judgeTarget(comparison, target)}`,
    ];
  };
  const againstFile = cell.state === "cold" && scans.includes("file") ? [row("streamed", "file", 0.9)] : [];
  return [...scans.map((scan) => row(scan, "stock", cell.targets[scan] ?? null)), ...againstFile];
}

async function growIndex(cluster: LabCluster, table: string, rows: number): Promise<void> {
  await cluster.query(`CREATE TABLE ${table} (k uuid); CREATE INDEX ${table}_k ON ${table} (k);
    INSERT INTO ${table} SELECT md5(g::text)::uuid FROM generate_series(1, ${rows}) g`);
  await cluster.query(`VACUUM ${table}`);
}

async function sampledPages(cluster: LabCluster, name: string, rounds: number): Promise<string> {
  const index = await settleRelation(cluster, name);
  const pages: number[] = [];
  while (pages.length < rounds) pages.push(pagesOf(await timeSnapshot(cluster, index, false)));
  return `${formatCount(Math.round(pages.reduce((sum, count) => sum + count) / rounds))} of ${formatBytes(index.sizeBytes)}`;
}

async function measureGrowth(cluster: LabCluster, { rounds, onProgress }: BenchOptions): Promise<string> {
  onProgress("btree: a tenth of the size, and ten times");
  await growIndex(cluster, "tenth", ROWS / 10);
  const counts = [
    await sampledPages(cluster, "tenth_k", rounds),
    await sampledPages(cluster, "keys_k", rounds),
  ];
  const { bavail, bsize } = await statfs(cluster.dataDir);
  if (bavail * bsize < TENFOLD_NEEDS_BYTES)
    return `Mean pages that a sample touches: ${counts.join("; ")}. Ten times the size needs ${formatBytes(TENFOLD_NEEDS_BYTES)} of free disk.`;
  // Random keys would take ten times as long to insert.
  await cluster.query(`CREATE TABLE tenfold (k int); CREATE INDEX tenfold_k ON tenfold (k, lpad('', 400));
    INSERT INTO tenfold SELECT generate_series(1, ${TENFOLD_ROWS})`);
  await cluster.query("VACUUM (INDEX_CLEANUP OFF) tenfold");
  counts.push(await sampledPages(cluster, "tenfold_k", rounds));
  await cluster.query("DROP TABLE tenfold");
  return `Mean pages that a sample touches: ${counts.join("; ")} (wide, ascending keys). The target is at most 1.5× for ten times the size.`;
}

async function measure(
  cluster: LabCluster,
  rowCount: number,
  cells: Cell[],
  options: BenchOptions,
): Promise<string> {
  const environment = await recordEnvironment(cluster);
  options.onProgress(`btree: indexing ${formatCount(rowCount)} rows`);
  await growIndex(cluster, "keys", rowCount);
  const { sizeBytes } = await settleRelation(cluster, "keys_k");
  await touchBuffers(cluster, "keys_k");
  const rows: string[][] = [];
  const growth: string[] = [];
  for (const cell of cells) {
    if (cell.table === "Half dead") {
      growth.push(await measureGrowth(cluster, options));
      await cluster.query("DELETE FROM keys WHERE get_byte(uuid_send(k), 15) % 2 = 0");
    }
    rows.push(...(await measureCell(cluster, cell, options)));
  }
  return [
    "### `leafwatch_btree` against `pgstatindex`",
    `A ${formatBytes(sizeBytes)} B-tree, grown by inserting ${formatCount(rowCount)} random UUIDs. Medians of ${options.rounds} rounds.`,
    markdownTable(["Table", "Cache", "Scan", "Pages", "Time", "Speed over stock", "Target"], rows),
    ...growth,
    describeEnvironment(environment),
  ].join("\n\n");
}

function benchmarkOf(rowCount: number, cells: Cell[]): Benchmark {
  return (options) =>
    withLabCluster({ ...options, settings: SETTINGS }, (cluster) =>
      measure(cluster, rowCount, cells, options),
    );
}

export const btreeSpeed: Benchmark = benchmarkOf(ROWS, CELLS);
export const cachedBtreeSpeed: Benchmark = benchmarkOf(CACHED_ROWS, CACHED_CELLS);
