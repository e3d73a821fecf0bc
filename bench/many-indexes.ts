import { readIndexes } from "../server/catalog/queries/indexes.ts";
import { formatComparison } from "../server/lab/format.ts";
import { compareRuns } from "../server/lab/results/cells.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { nameReader } from "../server/platform/connections/names.ts";
import { withSession } from "../server/platform/connections/session.ts";
import { sql } from "../server/platform/connections/sql.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import {
  formatCount,
  formatDuration,
  formatPercent,
  formatRatio,
} from "../server/platform/format/quantities.ts";
import { median } from "../server/platform/statistics.ts";
import { startServer, type TestDatabase, type TestServer } from "../test/postgres.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { type Product, withProduct } from "./product.ts";
import { INDEXES_PER_TABLE, makeSmallIndexes } from "./small-indexes.ts";

const INDEX_COUNTS = [1000, 10_000];
/** Each table then has a row sample of its own, and a round of 10,000 indexes is too long to repeat. */
const MOST_WITHOUT_EXTENSION = 1000;
const ROWS_PER_TABLE = 1000;
/** A round takes seconds. */
const MOST_ROUNDS = 6;
const SETTINGS = { shared_buffers: "1GB", autovacuum: "off" };

async function makeDatabase(server: TestServer, indexCount: number): Promise<TestDatabase> {
  const database = await makeSmallIndexes(server, indexCount, ROWS_PER_TABLE);
  await database.query("CREATE EXTENSION pgstattuple");
  await database.query("VACUUM ANALYZE");
  // Indexes are built outside shared buffers. Both sides should find them inside.
  await database.query(
    "CREATE EXTENSION pg_prewarm; SELECT count(pg_prewarm(oid)) FROM pg_class WHERE relkind = 'i'",
  );
  return database;
}

/** On a new connection, as a snapshot is. */
async function timeLoop({ connection }: TestDatabase): Promise<number> {
  const startedMs = performance.now();
  await withSession(connection, undefined, async (session) => {
    await readIndexes(session, nameReader(session, "UTF8"));
    await session.read(sql`SELECT s.* FROM pg_class c, public.pgstatindex(c.oid::regclass) s
      WHERE c.relkind = 'i' AND c.relnamespace = 'public'::regnamespace`);
  });
  return performance.now() - startedMs;
}

interface Measured {
  rows: string[][];
  snapshotMs: number;
}

async function measure(
  product: Product,
  server: TestServer,
  indexCount: number,
  options: BenchOptions,
): Promise<Measured> {
  options.onProgress(`indexes: ${formatCount(indexCount)}`);
  const database = await makeDatabase(server, indexCount);
  const serverId = await product.add(database.connection);
  const first = await product.snapshot(serverId);
  const idle = await product.snapshot(serverId);
  const snapshot = async (): Promise<number> =>
    (await product.snapshot(serverId, { force: true })).durationMs;
  const rounds = { rounds: Math.min(options.rounds, MOST_ROUNDS) };
  const sides = { loop: () => timeLoop(database), snapshot };
  const ours = await runInterleaved(sides, rounds);
  await database.query("DROP EXTENSION leafwatch");
  const stock = indexCount <= MOST_WITHOUT_EXTENSION ? [await runInterleaved(sides, rounds)] : [];
  await product.api.removeServer(serverId);

  const cells = ({ loop, snapshot: times }: typeof ours): string[] => [
    ...[loop, times].map((runs) => formatDuration(median(runs))),
    formatComparison(compareRuns(times, loop)),
  ];
  const idleCell = `${formatPercent((100 * idle.pagesVisited) / first.pagesVisited)} of ${formatCount(first.pagesVisited)}, in ${formatDuration(idle.durationMs)}`;
  return {
    rows: [
      [formatCount(indexCount), "leafwatch", ...cells(ours), idleCell],
      ...stock.map((runs) => [formatCount(indexCount), "pgstattuple and row sample", ...cells(runs)]),
    ],
    snapshotMs: median(ours.snapshot) ?? Number.NaN,
  };
}

export const manyIndexes: Benchmark = async (options) => {
  const server = await startServer({ settings: SETTINGS });
  const results: Measured[] = [];
  try {
    await withProduct(options, async (product) => {
      for (const indexCount of INDEX_COUNTS)
        results.push(await measure(product, server, indexCount, options));
    });
  } finally {
    await server.stop();
  }
  const [few, many] = results as [Measured, Measured];
  return [
    "### A snapshot of many small indexes",
    `Tables of ${formatCount(ROWS_PER_TABLE)} rows with ${INDEXES_PER_TABLE} indexes each, in shared buffers. The target is at most 2.5× the time of one SQL loop of \`pgstatindex\` plus the listing.`,
    markdownTable(
      ["Indexes", "Source", "Loop", "Snapshot", "Snapshot over loop", "Pages read when idle"],
      results.flatMap(({ rows }) => rows),
    ),
    `Ten times the indexes take ${formatRatio(many.snapshotMs / few.snapshotMs)} the time.`,
  ].join("\n\n");
};
