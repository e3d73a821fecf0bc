import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULT_BUDGET } from "../server/clusters/model.ts";
import { runInterleaved } from "../server/lab/sides.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatPercent,
} from "../server/platform/format/quantities.ts";
import { sum } from "../server/platform/model/sums.ts";
import { HOUR_MS } from "../server/platform/model/time.ts";
import { mean, standardDeviation, studentT95 } from "../server/platform/statistics.ts";
import type { RunKind } from "../server/runs/model.ts";
import { startServer, type TestDatabase, type TestServer } from "../test/postgres.ts";
import type { Benchmark } from "./benchmark.ts";
import { type Product, withProduct } from "./product.ts";

// What one cycle costs the watched server, by the kernel's and the server's own counters. Unlike a
// workload's throughput, they can tell a few milliseconds apart.

const MOST_ROUNDS = 7;
const ORDERS = 500_000;
const SMALL_TABLES = 50;
const VECTORS = 5000;
/** Linux reports CPU time in hundredths of a second. */
const TICK_MS = 10;
const SETTINGS = { shared_buffers: "32MB", shared_preload_libraries: "pg_stat_statements" };

interface Usage {
  cpuMs: number;
  buffersHit: number;
  buffersRead: number;
}

async function prepare(database: TestDatabase): Promise<void> {
  await database.query(`CREATE EXTENSION leafwatch; CREATE EXTENSION vector; CREATE EXTENSION pg_stat_statements;
    SELECT setseed(0.5);
    CREATE TABLE orders AS SELECT g AS id, (random() * 20000)::int AS customer, md5(g::text) AS reference,
      (random() * 1000)::int AS total FROM generate_series(1, ${ORDERS}) g;
    ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON orders (customer); CREATE INDEX ON orders (reference);
    CREATE TABLE products AS SELECT ARRAY(SELECT random() + 0 * g FROM generate_series(1, 32))::vector(32) AS embedding
      FROM generate_series(1, ${VECTORS}) g;
    CREATE INDEX ON products USING hnsw (embedding vector_l2_ops)`);
  for (let at = 0; at < SMALL_TABLES; at += 1)
    await database.query(`CREATE TABLE small_${at} (id int PRIMARY KEY, name text UNIQUE, rank int);
      INSERT INTO small_${at} SELECT g, md5(g::text), g FROM generate_series(1, 2000) g`);
  await database.query("VACUUM ANALYZE");
  // The visibility map must not spare the check for dead tuples.
  await database.query("DELETE FROM orders WHERE id % 50 = 0");
  await database.query("SELECT pg_stat_statements_reset(); CHECKPOINT");
  const client = await database.connect();
  for (let call = 0; call < 20; call += 1) {
    await client.query(`SELECT count(*) FROM orders WHERE total = ${call}`);
    await client.query(`SELECT * FROM orders WHERE customer = ${call} ORDER BY id DESC LIMIT 10`);
    for (let at = 0; at < SMALL_TABLES; at += 1)
      await client.query(`SELECT name FROM small_${at} WHERE ${at % 2 ? "id" : "rank"} = ${call}`);
  }
  await client.end();
}

/** Of the postmaster, its children that have ended, and those that still run, such as I/O workers. */
async function cpuMsOf(postmaster: string, children: string[]): Promise<number> {
  const fields = (await readFile(`/proc/${postmaster}/stat`, "utf8")).split(") ").at(-1)?.split(" ") ?? [];
  const endedMs = TICK_MS * (Number(fields[13]) + Number(fields[14]));
  const running = [postmaster, ...children].map((pid) => readFile(`/proc/${pid}/schedstat`, "utf8"));
  return endedMs + sum((await Promise.all(running)).map((text) => Number.parseInt(text, 10) / 1e6));
}

async function openMeter(server: TestServer, database: TestDatabase): Promise<() => Promise<Usage>> {
  const [postmaster = ""] = (await readFile(join(server.dataDir, "postmaster.pid"), "utf8")).split("\n");
  const client = await server.connect();
  const { rows: background } = await client.query(
    "SELECT pid::text FROM pg_stat_activity WHERE backend_type <> 'client backend'",
  );
  const pids: string[] = background.map(({ pid }) => pid);
  const childCount = async (): Promise<number> =>
    (await readFile(`/proc/${postmaster}/task/${postmaster}/children`, "utf8")).trim().split(" ").length;
  return async () => {
    // A backend's time and buffers are counted once it has ended. Ours stays, and is left out.
    while ((await childCount()) > pids.length + 1) await sleep(10);
    const { rows } = await client.query(
      `SELECT blks_hit::float8 AS "buffersHit", blks_read::float8 AS "buffersRead" FROM pg_stat_database WHERE datname = $1`,
      [database.connection.database],
    );
    return { ...rows[0], cpuMs: await cpuMsOf(postmaster, pids) };
  };
}

function withInterval(valuesMs: number[]): string {
  const marginMs =
    (studentT95(valuesMs.length - 1) * (standardDeviation(valuesMs) ?? 0)) / Math.sqrt(valuesMs.length);
  return `${formatCount(Math.round(mean(valuesMs) ?? 0))} ± ${Math.round(marginMs)} ms`;
}

async function measure(
  server: TestServer,
  database: TestDatabase,
  product: Product,
  rounds: number,
): Promise<string> {
  const serverId = await product.add(database.connection);
  // Pauses cost the server nothing, and would only make the benchmark long.
  await product.api.changeServer(serverId, { budget: { ...DEFAULT_BUDGET, maxMbPerSecond: null } });
  const readUsage = await openMeter(server, database);
  /** Forcing the snapshot stands for writes to every table since the last one. */
  const cycle =
    (check: RunKind | null, { readsStatements = false, force = true } = {}) =>
    async (): Promise<Usage> => {
      await product.api.changeServer(serverId, { readsStatements });
      const before = await readUsage();
      await product.scheduled(serverId, "snapshot", force);
      if (check) {
        const { measuredCount } = await product.scheduled(serverId, check);
        if (measuredCount === 0) throw new Error(`The run of kind ${check} did nothing.`);
      }
      const after = await readUsage();
      return {
        cpuMs: after.cpuMs - before.cpuMs,
        buffersHit: after.buffersHit - before.buffersHit,
        buffersRead: after.buffersRead - before.buffersRead,
      };
    };
  const usages = await runInterleaved(
    {
      "Default: every check off": cycle(null),
      "The same, with no table changed": cycle(null, { force: false }),
      "With timings": cycle("timing"),
      "With recall": cycle("recall"),
      "With integrity": cycle("integrity"),
      "With statements": cycle(null, { readsStatements: true }),
      "With statements and the advisor": cycle("advisor", { readsStatements: true }),
    },
    { rounds },
  );
  const byDefault = usages["Default: every check off"];
  const rows = Object.entries(usages).map(([name, runs]) => {
    const meanOf = (part: keyof Usage): number => mean(runs.map((run) => run[part])) ?? 0;
    return [
      name,
      formatDuration(meanOf("cpuMs")),
      runs === byDefault
        ? ""
        : withInterval(runs.map(({ cpuMs }, round) => cpuMs - (byDefault[round] as Usage).cpuMs)),
      formatPercent((100 * meanOf("cpuMs")) / HOUR_MS, 3),
      ...(["buffersHit", "buffersRead"] as const).map((part) => formatCount(Math.round(meanOf(part)))),
    ];
  });
  const { sizeBytes } = await product.api.getServer(serverId);
  return [
    "### What a cycle costs the watched server",
    `${SMALL_TABLES + 2} tables with ${formatBytes(sizeBytes)} of indexes. Means of ${rounds} rounds.`,
    markdownTable(
      ["Cycle", "CPU time", "Over the default", "Of one core, if hourly", "Buffers hit", "Buffers read"],
      rows,
    ),
  ].join("\n\n");
}

export const cycleCost: Benchmark = async (options) => {
  options.onProgress("cost: loading");
  const server = await startServer({ settings: SETTINGS, pgvector: true });
  try {
    const database = await server.createDatabase();
    await prepare(database);
    const rounds = Math.min(options.rounds, MOST_ROUNDS);
    return await withProduct(options, (product) => measure(server, database, product, rounds));
  } finally {
    await server.stop();
  }
};
