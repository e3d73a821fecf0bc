import { tmpdir } from "node:os";
import { recordMachine } from "../server/lab/environment.ts";
import { CACHE_STATE_LABELS, formatComparison } from "../server/lab/format.ts";
import type { LabCluster } from "../server/lab/lab-cluster.ts";
import { dropFromOsCache, readThrough, settleRelation } from "../server/lab/relation-files.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { timeQuery } from "../server/lab/timed-run.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import { formatBytes, formatCount, formatDuration } from "../server/platform/format/quantities.ts";
import { FIRST_STREAMING_MAJOR } from "../server/platform/model/versions.ts";
import { FIRST_SAMPLE_PAGES } from "../server/snapshots/scan-plan.ts";
import { startServer } from "../test/postgres.ts";
import type { Benchmark } from "./benchmark.ts";

const MAJOR = FIRST_STREAMING_MAJOR - 1;
/** That version cannot evict a relation. With so few buffers, a sample finds next to nothing in them. */
const SETTINGS = { shared_buffers: "2MB", autovacuum: "off" };

/** What `PrefetchBuffer` is worth to a sample where there are no read streams. */
export const prefetch: Benchmark = async ({ rounds, onProgress, parentDir = tmpdir() }) => {
  if ((await recordMachine(parentDir)).fileSystem === "tmpfs")
    throw new Error(`${parentDir} is in memory, so no read from it is cold. Give --dir a folder on a disk.`);
  onProgress(`prefetch: PostgreSQL ${MAJOR}`);
  const server = await startServer({ major: MAJOR, settings: SETTINGS, parentDir });
  try {
    const client = await server.connect();
    const cluster: LabCluster = {
      major: MAJOR,
      dataDir: server.dataDir,
      query: async (sql, values) => (await client.query(sql, values)).rows,
    };
    await cluster.query(`CREATE EXTENSION leafwatch; CREATE TABLE keys AS SELECT generate_series(1, 6000000) AS k;
      CREATE INDEX keys_k ON keys (k) WITH (fillfactor = 10)`);
    const index = await settleRelation(cluster, "keys_k");
    const rows: string[][] = [];
    for (const state of ["cold", "os-cache"] as const) {
      const sample = (streaming: boolean) => async (): Promise<number> => {
        await (state === "cold" ? dropFromOsCache(index) : readThrough(index));
        const call = "SELECT * FROM leafwatch_btree('keys_k', $1, streaming => $2, table_pages => 0)";
        return (await timeQuery(cluster, call, [FIRST_SAMPLE_PAGES, streaming])).durationMs;
      };
      const { plain, hinted } = await runInterleaved(
        { plain: sample(false), hinted: sample(true) },
        { rounds },
      );
      const comparison = compareRuns(plain, hinted);
      const times = [comparison.baselineMedianMs, comparison.candidateMedianMs].map(formatDuration);
      rows.push([CACHE_STATE_LABELS[state], ...times, formatComparison(comparison)]);
    }
    return [
      `### Prefetch hints on PostgreSQL ${MAJOR}`,
      `A sample of ${formatCount(FIRST_SAMPLE_PAGES)} pages of a ${formatBytes(index.sizeBytes)} B-tree. Medians of ${rounds} rounds.`,
      markdownTable(["Cache", "Plain", "Prefetch", "Speed over plain"], rows),
    ].join("\n\n");
  } finally {
    await server.stop();
  }
};
