import { FEATURES } from "../../server/features.ts";
import { recordMachine } from "../../server/lab/environment.ts";
import { describeMachine, formatComparison } from "../../server/lab/format.ts";
import { compareRuns } from "../../server/lab/results/cells.ts";
import { runInterleaved } from "../../server/lab/sides.ts";
import type { Connection } from "../../server/platform/connections/model.ts";
import { markdownTable } from "../../server/platform/format/markup.ts";
import { formatBytes, formatCount, formatDuration } from "../../server/platform/format/quantities.ts";
import { withClient } from "../../server/platform/local-postgres/client.ts";
import { median } from "../../server/platform/statistics.ts";
import { readPartSizes, readTableSizes, retentionRules } from "../../server/storage/store/retention.ts";
import { startServer } from "../../test/postgres.ts";
import type { Benchmark, BenchOptions } from "../benchmark.ts";
import { type Product, withProductIn } from "../product.ts";
import { type Dashboard, startDashboard } from "./dashboard.ts";
import { FIRST_ID, INDEXES_PER_SERVER } from "./fleet-rows.ts";
import { generatedStore } from "./generate.ts";
import { makeSpecimen } from "./specimen.ts";

const SERVER_COUNT = 100;
const TARGET_RATIO = 1.5;
const TARGET_BYTES = 250;
const READER_COUNT = 20;
const WRITER_COUNT = 4;
const LOAD_MS = 30_000;
const WARM_UP_COUNT = 10;

/** The nth visit goes to another server or index, so that no single one's rows stay hot. */
const PAGES: Record<string, (nth: number, serverCount: number) => string> = {
  Fleet: () => "/",
  Server: (nth, serverCount) => `/servers/${FIRST_ID + (nth % serverCount)}`,
  Space: (nth, serverCount) => `/servers/${FIRST_ID + (nth % serverCount)}/space`,
  Index: (nth, serverCount) =>
    `/indexes/${FIRST_ID + (nth % serverCount) * INDEXES_PER_SERVER + ((nth * 37) % INDEXES_PER_SERVER)}`,
};

async function comparePages(
  small: Dashboard,
  large: Dashboard,
  { rounds, onProgress }: BenchOptions,
): Promise<string> {
  const rows: string[][] = [];
  for (const [name, pathOf] of Object.entries(PAGES)) {
    onProgress(`store: the ${name.toLowerCase()} page`);
    function visitor(dashboard: Dashboard, serverCount: number): () => Promise<number> {
      let nth = 0;
      return () => dashboard.timePage(pathOf(nth++, serverCount));
    }
    const visitors = { small: visitor(small, SERVER_COUNT / 10), large: visitor(large, SERVER_COUNT) };
    await runInterleaved(visitors, { rounds: WARM_UP_COUNT });
    const times = await runInterleaved(visitors, { rounds });
    const comparison = compareRuns(times.large, times.small);
    const medians = [times.small, times.large].map((runs) => formatDuration(median(runs)));
    rows.push([
      name,
      ...medians,
      formatComparison(comparison),
      (comparison.ratio ?? Number.NaN) <= TARGET_RATIO ? "yes" : "no",
    ]);
  }
  return markdownTable(["Page", "A tenth", "All", "All over a tenth", `At most ${TARGET_RATIO}×`], rows);
}

async function describeSizes({ context }: Product): Promise<string> {
  const { db } = context.store;
  const tables = await readTableSizes(db);
  async function bytesPerRow(table: string): Promise<[rowCount: number, bytes: number]> {
    const { rows } = await context.store.pool.query(`SELECT count(*)::float8 AS count FROM ${table}`);
    const sizeBytes = tables.find((one) => one.table === table)?.sizeBytes ?? Number.NaN;
    return [rows[0].count, Math.round(sizeBytes / rows[0].count)];
  }
  const [snapshotCount, snapshotBytes] = await bytesPerRow("measurements");
  const [, rollUpBytes] = await bytesPerRow("daily_measurements");
  const parts = await readPartSizes(db, retentionRules(FEATURES));
  const allBytes = parts.reduce(
    (sum, { part, sizeBytes }) => sum + (part === "page-maps" ? 0 : sizeBytes),
    0,
  );
  return [
    `Each of ${formatCount(snapshotCount)} snapshots takes ${snapshotBytes} bytes with its indexes; the target is at most ${TARGET_BYTES}. A daily roll-up takes ${rollUpBytes}. The whole store but its page maps comes to ${Math.round(allBytes / snapshotCount)} bytes a snapshot.`,
    markdownTable(
      ["Part", "Rows", "Size"],
      parts.map(({ part, rowCount, sizeBytes }) => [part, formatCount(rowCount), formatBytes(sizeBytes)]),
    ),
  ].join("\n\n");
}

async function readWhileWriting(
  dashboard: Dashboard,
  product: Product,
  specimen: Connection,
): Promise<string> {
  const serverIds: number[] = [];
  while (serverIds.length < WRITER_COUNT) {
    // A database that is added twice is scanned once, so each writer gets a copy.
    const database = `writer_${Date.now()}_${serverIds.length}`;
    await withClient(specimen, (client) =>
      client.query(`CREATE DATABASE ${database} TEMPLATE ${specimen.database}`),
    );
    serverIds.push(await product.add({ ...specimen, database }));
  }
  const endMs = performance.now() + LOAD_MS;
  const paths = Object.values(PAGES);
  const timesMs: number[] = [];
  let [visitCount, errorCount, writtenCount] = [0, 0, 0];
  async function reader(): Promise<void> {
    while (performance.now() < endMs) {
      visitCount += 1;
      const path = paths[visitCount % paths.length]?.(visitCount, SERVER_COUNT) ?? "/";
      await dashboard.timePage(path).then(
        (ms) => timesMs.push(ms),
        () => errorCount++,
      );
    }
  }
  async function writer(serverId: number): Promise<void> {
    while (performance.now() < endMs) {
      const { measuredCount } = await product.snapshot(serverId, { force: true });
      writtenCount += measuredCount;
    }
  }
  const reading = Promise.all(Array.from({ length: READER_COUNT }, reader)).then(
    () => (1000 * timesMs.length) / (performance.now() - endMs + LOAD_MS),
  );
  try {
    await Promise.all([reading, ...serverIds.map(writer)]);
  } finally {
    for (const serverId of serverIds) await product.api.removeServer(serverId);
  }
  return `${READER_COUNT} readers, asking without a pause for ${formatDuration(LOAD_MS)}, were served ${(await reading).toFixed(1)} pages a second, while real snapshots wrote ${formatCount(writtenCount)} measurements: ${formatCount(errorCount)} failed. The median took ${formatDuration(median(timesMs))}, and the slowest ${formatDuration(Math.max(...timesMs))}.`;
}

export const largeStore: Benchmark = async (options) => {
  const server = await startServer();
  const started: Dashboard[] = [];
  try {
    const { connection } = await makeSpecimen(server);
    const small = await generatedStore(SERVER_COUNT / 10, connection, options);
    const large = await generatedStore(SERVER_COUNT, connection, options);
    for (const { dataDir } of [small, large]) started.push(await startDashboard(dataDir));
    const machine = await recordMachine(large.dataDir);
    const [smallDashboard, largeDashboard] = started as [Dashboard, Dashboard];
    const pages = await comparePages(smallDashboard, largeDashboard, options);
    options.onProgress("store: sizes, and readers beside writers");
    const rest = await withProductIn(large.dataDir, options.onProgress, async (product) => [
      await describeSizes(product),
      await readWhileWriting(largeDashboard, product, connection),
    ]);
    return [
      "### A large store",
      `Generated data: one real snapshot, multiplied to ${SERVER_COUNT} servers and ${formatCount(SERVER_COUNT * INDEXES_PER_SERVER)} indexes, and to a tenth as many of each. Pages are timed to their last byte, and medians are of ${options.rounds} rounds. ${describeMachine(machine)}`,
      pages,
      ...rest,
      `Rolling up all its days took ${formatDuration(large.rollUpMs)}.`,
    ].join("\n\n");
  } finally {
    for (const dashboard of started) await dashboard.stop();
    await server.stop();
  }
};
