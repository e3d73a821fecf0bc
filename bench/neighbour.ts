import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { formatComparison } from "../server/lab/format.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import { formatBytes, formatCount, formatDuration } from "../server/platform/format/quantities.ts";
import { median } from "../server/platform/statistics.ts";
import type { Run } from "../server/runs/model.ts";
import { startServer, type TestServer } from "../test/postgres.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { judgeTarget } from "./markdown.ts";
import { type Product, withProduct } from "./product.ts";

const CYCLE_SECONDS = 60;
const SCALE = 50;
const EXTRA_INDEXES = 6;
/** Each round takes two cycles. */
const MOST_ROUNDS = 4;
const TARGET = 0.95;
const SETTINGS = {
  shared_buffers: "1GB",
  max_wal_size: "20GB",
  checkpoint_timeout: "1d",
  autovacuum_naptime: "1min",
};

async function pgbench({ installation, connection }: TestServer, args: string[]): Promise<string> {
  const { host, port, user, password, database } = connection;
  const env = {
    PGHOST: host,
    PGPORT: String(port),
    PGUSER: user,
    PGPASSWORD: password ?? "",
    PGDATABASE: database,
  };
  return (await promisify(execFile)(join(installation.binDir, "pgbench"), args, { env })).stdout;
}

async function prepare(server: TestServer): Promise<void> {
  await pgbench(server, ["--initialize", "--quiet", `--scale=${SCALE}`]);
  await server.query("CREATE EXTENSION leafwatch");
  // On the table that pgbench updates, so that none is deferred and each needs the check of dead rows.
  for (let count = 0; count < EXTRA_INDEXES; count += 1)
    await server.query("CREATE INDEX ON pgbench_accounts (aid, filler)");
  await server.query("CHECKPOINT");
}

async function measure(server: TestServer, product: Product, options: BenchOptions): Promise<string> {
  const serverId = await product.add(server.connection);
  const runs: (Run & { durationMs: number })[] = [];
  async function msPerTransaction(): Promise<number> {
    const report = await pgbench(server, [
      "--client=4",
      "--protocol=prepared",
      "--no-vacuum",
      `--time=${CYCLE_SECONDS}`,
    ]);
    return 1000 / Number(/^tps = ([\d.]+)/m.exec(report)?.[1]);
  }
  async function watched(): Promise<number> {
    const load = msPerTransaction();
    await new Promise((resolve) => setTimeout(resolve, 5000));
    runs.push(await product.snapshot(serverId));
    return load;
  }
  const rounds = Math.min(options.rounds, MOST_ROUNDS);
  const times = await runInterleaved({ alone: msPerTransaction, watched }, { rounds });
  const comparison = compareRuns(times.alone, times.watched);
  const rates = (runsMs: number[]): string =>
    runsMs.map((ms) => formatCount(Math.round(1000 / ms))).join("; ");
  const typical = (part: (run: (typeof runs)[number]) => number): number =>
    Math.round(median(runs.map(part)) ?? 0);
  const { sizeBytes } = await product.api.getServer(serverId);
  return [
    "### pgbench beside snapshots",
    `pgbench at scale ${SCALE} with 4 clients, and ${formatBytes(sizeBytes)} of indexes. Each cycle is ${CYCLE_SECONDS} s, with one default snapshot or none. Leafwatch and its store share the machine. ` +
      `A snapshot measured ${typical((run) => run.measuredCount)} indexes and visited ${formatCount(typical((run) => run.pagesVisited))} pages in ${formatDuration(typical((run) => run.durationMs))}, of which the server scanned for ${formatDuration(typical((run) => run.scanMs))}.`,
    markdownTable(
      ["Alone, per second", "Watched, per second", "Kept", `Target ${TARGET}×`],
      [
        [
          rates(times.alone),
          rates(times.watched),
          formatComparison(comparison),
          judgeTarget(comparison, TARGET),
        ],
      ],
    ),
  ].join("\n\n");
}

export const neighbour: Benchmark = async (options) => {
  options.onProgress("pgbench: loading");
  const server = await startServer({ settings: SETTINGS });
  try {
    await prepare(server);
    return await withProduct(options, (product) => measure(server, product, options));
  } finally {
    await server.stop();
  }
};
