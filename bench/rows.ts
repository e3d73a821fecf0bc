import { runInCacheState } from "../server/lab/cache-state.ts";
import { recordEnvironment } from "../server/lab/environment.ts";
import { formatComparison } from "../server/lab/format.ts";
import { type LabCluster, withLabCluster } from "../server/lab/lab-cluster.ts";
import { settleRelation } from "../server/lab/relation-files.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { onServer, queryRow, type TimedRun, timeQuery } from "../server/lab/timed-run.ts";
import type { Session } from "../server/platform/connections/session.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatRatio,
} from "../server/platform/format/quantities.ts";
import { mean, median } from "../server/platform/statistics.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import { readSampleTables } from "../server/sources/rows/describe.ts";
import type { RowSample, SampleTable } from "../server/sources/rows/model.ts";
import { sampleRows } from "../server/sources/rows/sample.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { describeEnvironment, judgeTarget } from "./markdown.ts";

/** A leaf holds 15 of its entries, and a few pages more are internal. */
const ROWS_PER_GB = 1_970_000;
const TARGET_SPEED = 10;
const TARGET_GROWTH = 1.5;

/** As a role that may read rows and statistics, and no more. The time includes reading the catalog. */
async function sampleAsReader(cluster: LabCluster, table: string): Promise<[RowSample, durationMs: number]> {
  const { oid } = await queryRow<{ oid: number }>(cluster, "SELECT $1::regclass::oid", [table]);
  const session: Session = {
    read: async <Row>({ text }: { text: string }) =>
      (await cluster.query(
        `SET LOCAL ROLE reader; SET LOCAL max_parallel_workers_per_gather = 0; ${text}`,
      )) as Row[],
  };
  const server = await readCapabilities(session);
  const startedMs = performance.now();
  const described = (await readSampleTables(session, server, [oid])).get(oid) as SampleTable;
  const sample = await sampleRows(session, server, described);
  const durationMs = performance.now() - startedMs;
  if ([...sample.indexes.values()].some(({ rebuiltBytes }) => rebuiltBytes === null))
    throw new Error(`The row sample left an index of ${table} unknown.`);
  return [sample, durationMs];
}

/** Leaves that are a tenth full make a large index from few rows, as decay does. Keys that differ early sort fast. */
async function createTable(cluster: LabCluster, name: string, rows: number): Promise<void> {
  await cluster.query(`CREATE UNLOGGED TABLE ${name} AS
      SELECT rpad(to_hex(g + 0x10000000::int8), 32, '0') COLLATE "C" AS k, hashint4(g) % ${Math.ceil(rows / 10)} AS parent
      FROM (SELECT generate_series(1, ${rows}) AS g) AS numbers`);
  await cluster.query(`VACUUM ${name}`);
  await cluster.query(
    `CREATE INDEX ${name}_k ON ${name} (k) WITH (fillfactor = 10); ALTER INDEX ${name}_k RESET (fillfactor)`,
  );
}

async function measureSpeed(cluster: LabCluster, { rounds }: BenchOptions): Promise<string[]> {
  const [index, table] = [await settleRelation(cluster, "large_k"), await settleRelation(cluster, "large")];
  const timeSample = (): Promise<TimedRun> =>
    onServer(cluster, async () => {
      const [{ cost }, durationMs] = await sampleAsReader(cluster, "large");
      return {
        durationMs,
        buffers: { pagesHit: cost.pagesVisited - cost.pagesRead, pagesRead: cost.pagesRead },
      };
    });
  const runs = await runInterleaved(
    {
      stock: () =>
        runInCacheState(cluster, index, "cold", () =>
          timeQuery(cluster, "SELECT * FROM pgstatindex('large_k')"),
        ),
      rows: () => runInCacheState(cluster, table, "cold", timeSample),
    },
    { rounds },
  );
  const [stockMs, sampleMs] = [runs.stock, runs.rows].map((some) =>
    some.map(({ durationMs }) => durationMs),
  ) as [number[], number[]];
  const comparison = compareRuns(stockMs, sampleMs);
  return [
    `A ${formatBytes(index.sizeBytes)} B-tree on a ${formatBytes(table.sizeBytes)} table, cold. Medians of ${rounds} rounds.`,
    markdownTable(
      ["Scan", "Time", "Speed over stock", "Target"],
      [
        ["Stock `pgstatindex`", formatDuration(median(stockMs)), "", ""],
        [
          "Row sample",
          formatDuration(median(sampleMs)),
          formatComparison(comparison),
          `${formatRatio(TARGET_SPEED)}: ${judgeTarget(comparison, TARGET_SPEED)}`,
        ],
      ],
    ),
  ];
}

async function growthRow(cluster: LabCluster, label: string, { rounds }: BenchOptions): Promise<string[]> {
  const meanPages = async (table: string): Promise<number> => {
    const pages: number[] = [];
    while (pages.length < rounds) pages.push((await sampleAsReader(cluster, table))[0].cost.pagesVisited);
    return Math.round(mean(pages) ?? 0);
  };
  const [tenth, large] = [await meanPages("tenth"), await meanPages("large")];
  const verdict = `at most ${formatRatio(TARGET_GROWTH)}: ${large <= TARGET_GROWTH * tenth ? "yes" : "no"}`;
  return [label, formatCount(tenth), formatCount(large), formatRatio(large / tenth), verdict];
}

async function measure(cluster: LabCluster, options: BenchOptions): Promise<string> {
  const { onProgress, indexGb = 10 } = options;
  const environment = await recordEnvironment(cluster);
  const rows = 10 * Math.round((indexGb * ROWS_PER_GB) / 10);
  onProgress(`rows: indexing ${formatCount(rows)} rows, and a tenth of that`);
  await cluster.query("CREATE ROLE reader IN ROLE pg_monitor, pg_read_all_data");
  await createTable(cluster, "tenth", rows / 10);
  await createTable(cluster, "large", rows);
  onProgress(`rows: cold, ${options.rounds} rounds`);
  const speed = await measureSpeed(cluster, options);

  onProgress("rows: counting pages");
  const growth = [await growthRow(cluster, "One index of distinct keys", options)];
  for (const name of ["tenth", "large"]) {
    await cluster.query(`CREATE INDEX ON ${name} (parent)`);
    await cluster.query(`SELECT FROM ${name} WHERE parent = 1; SELECT pg_stat_force_next_flush()`);
  }
  growth.push(await growthRow(cluster, "And one in use, whose keys repeat", options));
  return [
    "### The row sample",
    ...speed,
    "Mean pages that a sample visits:",
    markdownTable(
      ["Table", `${formatCount(rows / 10)} rows`, `${formatCount(rows)} rows`, "Growth", "Target"],
      growth,
    ),
    describeEnvironment(environment),
  ].join("\n\n");
}

export const rowSample: Benchmark = (options) =>
  withLabCluster(options, (cluster) => measure(cluster, options));
