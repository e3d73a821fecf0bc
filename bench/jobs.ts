import { formatComparison } from "../server/lab/format.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import { formatBytes, formatDuration } from "../server/platform/format/quantities.ts";
import { median } from "../server/platform/statistics.ts";
import { measureOnce } from "../server/snapshots/command/measure-once.ts";
import { startServer } from "../test/postgres.ts";
import type { Benchmark } from "./benchmark.ts";

const ROWS = 8_000_000;
const MOST_ROUNDS = 12;

/** What `scan --exact --jobs` gains on one index, from connecting to the last figure. */
export const jobs: Benchmark = async (options) => {
  options.onProgress("jobs: loading");
  const server = await startServer({ settings: { shared_buffers: "16MB", maintenance_work_mem: "512MB" } });
  try {
    await server.query(`CREATE EXTENSION leafwatch; CREATE TABLE keys AS SELECT generate_series(1, ${ROWS}) AS k;
      CREATE INDEX keys_k ON keys (k) WITH (fillfactor = 30)`);
    await server.query("VACUUM keys");
    await server.query("CHECKPOINT");
    let sizeBytes: number | null = null;
    const scanWith = (count: number) => async (): Promise<number> => {
      const startedMs = performance.now();
      const wish = { index: ["keys_k"], exact: true, deadRows: true, jobs: count };
      const { chosen, outcomeOf } = await measureOnce(server.url, wish, new AbortController().signal);
      const figures = chosen[0] && outcomeOf(chosen[0].index).figures;
      if (figures?.entryCount !== ROWS) throw new Error(`${count} jobs did not count every entry.`);
      sizeBytes = figures.sizeBytes;
      return performance.now() - startedMs;
    };
    const rounds = Math.min(options.rounds, MOST_ROUNDS);
    const times = await runInterleaved({ 1: scanWith(1), 2: scanWith(2), 4: scanWith(4) }, { rounds });
    const alone = times[1] as number[];
    const rows = Object.entries(times).map(([count, runs]) => [
      count,
      formatDuration(median(runs)),
      runs === alone ? "" : formatComparison(compareRuns(alone, runs)),
    ]);
    return [
      "### An exact scan with several jobs",
      `One ${formatBytes(sizeBytes)} B-tree from the OS cache, with connecting and listing. Medians of ${rounds} rounds.`,
      markdownTable(["Jobs", "Time", "Speed over one job"], rows),
    ].join("\n\n");
  } finally {
    await server.stop();
  }
};
