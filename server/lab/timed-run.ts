import { readFile } from "node:fs/promises";
import { hasAsynchronousIo } from "../platform/model/versions.ts";
import type { TimedScan } from "../timings/model.ts";
import type { LabCluster } from "./lab-cluster.ts";
import { type RelationFiles, readThrough } from "./relation-files.ts";

/** Running totals. Each is null where the system does not keep it. */
export interface Counters {
  /** What the kernel fetched from storage. */
  diskBytes: number | null;
  readCalls: number | null;
}

/** From the text of Linux's /proc/PID/io, of one process or several. */
function total(accounts: string | null, name: "read_bytes" | "syscr"): number | null {
  const counts = [...(accounts ?? "").matchAll(new RegExp(`^${name}: (\\d+)$`, "gm"))];
  return counts.length === 0 ? null : counts.reduce((sum, [, count]) => sum + Number(count), 0);
}

/** A session publishes its statistics when it next falls idle. */
async function flushStatistics(cluster: LabCluster): Promise<void> {
  await cluster.query("SELECT pg_stat_force_next_flush()");
}

/** With `io_uring`, a read is no system call. */
async function backendReadCalls(cluster: LabCluster): Promise<number | null> {
  await flushStatistics(cluster);
  const [row] = await cluster.query<{ calls: number | null }>(
    "SELECT sum(reads)::float8 AS calls FROM pg_stat_get_backend_io(pg_backend_pid()) WHERE object = 'relation'",
  );
  return row?.calls ?? null;
}

/** The server reads its own accounts, since it may run as another user. I/O workers read for the backend. */
async function serverCounters(cluster: LabCluster): Promise<Counters> {
  const [row] = await cluster.query<{ accounts: string | null }>(
    `SELECT string_agg(pg_read_file('/proc/' || pid || '/io', true), '') AS accounts
     FROM pg_stat_activity WHERE pid = pg_backend_pid() OR backend_type = 'io worker'`,
  );
  const accounts = row?.accounts ?? null;
  const readCalls = hasAsynchronousIo(cluster.major)
    ? await backendReadCalls(cluster)
    : total(accounts, "syscr");
  return { diskBytes: total(accounts, "read_bytes"), readCalls };
}

async function ownCounters(): Promise<Counters> {
  const accounts = await readFile("/proc/self/io", "utf8").catch(() => null);
  return { diskBytes: total(accounts, "read_bytes"), readCalls: null };
}

/** What `work` gives, and by how much the counters grew meanwhile. */
async function counted<Result>(
  read: () => Promise<Counters>,
  work: () => Promise<Result>,
): Promise<Result & Counters> {
  const before = await read();
  const result = await work();
  const after = await read();
  const growth = (name: keyof Counters): number | null =>
    before[name] === null || after[name] === null ? null : after[name] - before[name];
  return { ...result, diskBytes: growth("diskBytes"), readCalls: growth("readCalls") };
}

type Buffers = Pick<TimedScan, "pagesHit" | "pagesRead">;

export interface TimedRun extends Counters {
  durationMs: number;
  /** Null for a run that bypasses PostgreSQL. */
  buffers: Buffers | null;
}

interface Blocks {
  "Shared Hit Blocks": number;
  "Shared Read Blocks": number;
}

interface Explained {
  "Execution Time": number;
  "Planning Time": number;
  Plan: Blocks;
  Planning: Blocks;
}

function buffersOf(blocks: Blocks): Buffers {
  return { pagesHit: blocks["Shared Hit Blocks"], pagesRead: blocks["Shared Read Blocks"] };
}

export async function queryRow<Row extends object>(
  cluster: LabCluster,
  sql: string,
  values: unknown[] = [],
): Promise<Row> {
  return (await cluster.query<Row>(sql, values))[0] as Row;
}

async function explain(
  cluster: LabCluster,
  options: string,
  sql: string,
  values: unknown[],
): Promise<Explained> {
  const statement = `EXPLAIN (${options}, BUFFERS, FORMAT JSON) ${sql}`;
  return (await queryRow<{ "QUERY PLAN": [Explained] }>(cluster, statement, values))["QUERY PLAN"][0];
}

/** Adds what the server's processes read during `work`. */
export function onServer<Result>(
  cluster: LabCluster,
  work: () => Promise<Result>,
): Promise<Result & Counters> {
  return counted(() => serverCounters(cluster), work);
}

/** By the server's clock, without planning or the round trip. */
export function timeQuery(cluster: LabCluster, sql: string, values: unknown[] = []): Promise<TimedRun> {
  return onServer(cluster, async () => {
    const explained = await explain(cluster, "ANALYZE, TIMING OFF", sql, values);
    return { durationMs: explained["Execution Time"], buffers: buffersOf(explained.Plan) };
  });
}

export function timePlanning(cluster: LabCluster, sql: string): Promise<TimedRun> {
  return onServer(cluster, async () => {
    const explained = await explain(cluster, "SUMMARY", sql, []);
    return { durationMs: explained["Planning Time"], buffers: buffersOf(explained.Planning) };
  });
}

/** For `timeCommand`. `relation` is one of the lab's own plain names. */
export function buffersOfRelation(relation: string): string {
  return `SELECT hit::float8 AS "pagesHit", (fetched - hit)::float8 AS "pagesRead"
    FROM to_regclass('${relation}') AS id, pg_stat_get_blocks_hit(id) AS hit, pg_stat_get_blocks_fetched(id) AS fetched`;
}

/** For what EXPLAIN does not take: by our clock. `buffersSql` gives running totals of `pagesHit` and `pagesRead`. */
export async function timeCommand(cluster: LabCluster, sql: string, buffersSql: string): Promise<TimedRun> {
  const totals = (): Promise<Buffers> =>
    flushStatistics(cluster).then(() => queryRow<Buffers>(cluster, buffersSql));
  const before = await totals();
  const run = await onServer(cluster, () => clocked(() => cluster.query(sql)));
  const after = await totals();
  const buffers = {
    pagesHit: after.pagesHit - before.pagesHit,
    pagesRead: after.pagesRead - before.pagesRead,
  };
  return { ...run, buffers };
}

async function clocked(work: () => Promise<unknown>): Promise<{ durationMs: number }> {
  const startedMs = performance.now();
  await work();
  return { durationMs: performance.now() - startedMs };
}

/** Reading the files and nothing else: what a scan that is not in shared buffers can hope to approach. */
export async function timeFileRead(files: RelationFiles): Promise<TimedRun> {
  return { ...(await counted(ownCounters, () => clocked(() => readThrough(files)))), buffers: null };
}
