import { readFile } from "node:fs/promises";
import { hasAsynchronousIo } from "../platform/model/versions.ts";
import type { LabCluster } from "./lab-cluster.ts";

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
export async function flushStatistics(cluster: LabCluster): Promise<void> {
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
export async function serverCounters(cluster: LabCluster): Promise<Counters> {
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

export async function ownCounters(): Promise<Counters> {
  const accounts = await readFile("/proc/self/io", "utf8").catch(() => null);
  return { diskBytes: total(accounts, "read_bytes"), readCalls: null };
}

/** What `work` gives, and by how much the counters grew meanwhile. */
export async function counted<Result>(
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
