import { formatPercent, PAGE_BYTES } from "../platform/format/quantities.ts";
import { Problem } from "../platform/model/problem.ts";
import { evictsBuffers } from "../platform/model/versions.ts";
import { CACHE_STATE_LABELS } from "./format.ts";
import type { LabCluster } from "./lab-cluster.ts";
import type { CacheState } from "./model.ts";
import { dropFromOsCache, type RelationFiles, readThrough } from "./relation-files.ts";
import type { TimedRun } from "./timed-run.ts";

const PAGES_OF = `pg_buffercache WHERE relfilenode = pg_relation_filenode($1::regclass)
  AND reldatabase = (SELECT oid FROM pg_database WHERE datname = current_database())`;

/** A page with the highest usage count survives six passes of the clock sweep. */
const MOST_PASSES = 7;

/** Before 17, pages leave shared buffers only when others push them out. A hundredth may stay. */
async function crowdOut(cluster: LabCluster, relation: string): Promise<void> {
  await cluster.query(`CREATE TABLE IF NOT EXISTS public.crowd WITH (fillfactor = 10) AS SELECT repeat('x', 500)
    FROM generate_series(1, (SELECT setting::int * 5 / 4 FROM pg_settings WHERE name = 'shared_buffers'))`);
  for (let pass = 0; pass < MOST_PASSES; pass += 1) {
    const [row] = await cluster.query<{ isOut: boolean }>(
      `SELECT count(*) * 8192 * 100 <= pg_relation_size($1::regclass) AS "isOut" FROM ${PAGES_OF}`,
      [relation],
    );
    if (row?.isOut) return;
    await cluster.query("SELECT pg_prewarm('public.crowd')");
  }
}

async function evictRelation(cluster: LabCluster, relation: string): Promise<void> {
  const way = evictsBuffers(cluster.major);
  if (way === null) return crowdOut(cluster, relation);
  const statement =
    way === "by-relation"
      ? "SELECT pg_buffercache_evict_relation($1::regclass)"
      : `SELECT count(pg_buffercache_evict(bufferid)) FROM ${PAGES_OF}`;
  await cluster.query(statement, [relation]);
}

/** From PostgreSQL 17. */
async function evictDatabase(cluster: LabCluster, database: string): Promise<void> {
  await cluster.query(
    `SELECT count(pg_buffercache_evict(bufferid)) FROM pg_buffercache
     WHERE reldatabase = (SELECT oid FROM pg_database WHERE datname = $1)`,
    [database],
  );
}

/** The kernel supplies a buffer's memory at its first use, which would slow whichever side came to new buffers. */
export async function touchBuffers(cluster: LabCluster, relation: string): Promise<void> {
  const [row] = await cluster.query<{ fillings: number }>(
    "SELECT pg_size_bytes(current_setting('shared_buffers'))::float8 / pg_relation_size($1::regclass) AS fillings",
    [relation],
  );
  // Crowding a relation out goes through every buffer by itself.
  const fillings = evictsBuffers(cluster.major) === null ? 1 : (row?.fillings ?? 0);
  for (let filled = 0; filled < fillings; filled += 1) {
    await cluster.query("SELECT pg_prewarm($1::regclass)", [relation]);
    await evictRelation(cluster, relation);
  }
}

/** The share of a run that may come from elsewhere, such as catalog pages. */
const TOLERANCE = 0.05;
const ATTEMPTS = 3;

async function enterCacheState(cluster: LabCluster, files: RelationFiles, state: CacheState): Promise<void> {
  if (state === "shared-buffers") {
    await cluster.query("SELECT pg_prewarm($1::regclass)", [files.name]);
    return;
  }
  await (files.database === null
    ? evictRelation(cluster, files.name)
    : evictDatabase(cluster, files.database));
  await (state === "cold" ? dropFromOsCache(files) : readThrough(files));
}

/** Why the counters of a run over `storedBytes`, or a sample of them, do not show `state`. Null if they do. */
export function findCacheMismatch(
  run: TimedRun,
  state: CacheState,
  storedBytes: number,
  tolerance = TOLERANCE,
): string | null {
  if (run.buffers !== null) {
    const hitShare = run.buffers.pagesHit / (run.buffers.pagesHit + run.buffers.pagesRead);
    if (Number.isNaN(hitShare)) return "it read no pages";
    if (Math.abs(hitShare - (state === "shared-buffers" ? 1 : 0)) > tolerance) {
      return `${formatPercent(hitShare * 100)} of its pages were in shared buffers`;
    }
  }
  if (state === "shared-buffers") return run.buffers === null ? "it does not use shared buffers" : null;
  if (run.diskBytes === null) return "this system does not count disk reads by process";
  const askedBytes = Math.min(storedBytes, (run.buffers?.pagesRead ?? storedBytes) * PAGE_BYTES);
  const diskShare = Math.min(run.diskBytes / askedBytes, 1);
  if (Math.abs(diskShare - (state === "cold" ? 1 : 0)) <= tolerance) return null;
  return `${formatPercent(diskShare * 100)} of its bytes came from disk`;
}

/** Sets the caches up and makes the run. One whose counters show another state is never returned. */
export async function runInCacheState(
  cluster: LabCluster,
  relations: RelationFiles | RelationFiles[],
  state: CacheState,
  run: () => Promise<TimedRun>,
  tolerance = TOLERANCE,
): Promise<TimedRun> {
  const all = [relations].flat();
  const storedBytes = all.reduce((sum, files) => sum + files.storedBytes, 0);
  for (let attempt = 1; ; attempt += 1) {
    for (const files of all) await enterCacheState(cluster, files, state);
    const timed = await run();
    const mismatch = findCacheMismatch(timed, state, storedBytes, tolerance);
    if (mismatch === null) return timed;
    if (attempt === ATTEMPTS) {
      throw new Problem(
        "unavailable",
        `A run meant as "${CACHE_STATE_LABELS[state]}" was not: ${mismatch}.`,
        {
          fix: "Use Linux, a scratch folder on a disk rather than tmpfs, and enough memory to cache the index.",
        },
      );
    }
  }
}
