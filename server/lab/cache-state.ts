import { formatPercent, PAGE_BYTES } from "../platform/format/quantities.ts";
import { Problem } from "../platform/model/problem.ts";
import { evictDatabase, evictRelation } from "./eviction.ts";
import { CACHE_STATE_LABELS } from "./format/labels.ts";
import type { LabCluster } from "./lab-cluster.ts";
import type { CacheState } from "./model/request.ts";
import { dropFromOsCache, type RelationFiles, readThrough } from "./relation-files.ts";
import type { TimedRun } from "./timed-run.ts";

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
export function findCacheMismatch(run: TimedRun, state: CacheState, storedBytes: number): string | null {
  if (run.buffers !== null) {
    const hitShare = run.buffers.pagesHit / (run.buffers.pagesHit + run.buffers.pagesRead);
    if (Number.isNaN(hitShare)) return "it read no pages";
    if (Math.abs(hitShare - (state === "shared-buffers" ? 1 : 0)) > TOLERANCE) {
      return `${formatPercent(hitShare * 100)} of its pages were in shared buffers`;
    }
  }
  if (state === "shared-buffers") return run.buffers === null ? "it does not use shared buffers" : null;
  if (run.diskBytes === null) return "this system does not count disk reads by process";
  const askedBytes = Math.min(storedBytes, (run.buffers?.pagesRead ?? storedBytes) * PAGE_BYTES);
  const diskShare = Math.min(run.diskBytes / askedBytes, 1);
  if (Math.abs(diskShare - (state === "cold" ? 1 : 0)) <= TOLERANCE) return null;
  return `${formatPercent(diskShare * 100)} of its bytes came from disk`;
}

/** Sets the caches up and makes the run. One whose counters show another state is never returned. */
export async function runInCacheState(
  cluster: LabCluster,
  relations: RelationFiles | RelationFiles[],
  state: CacheState,
  run: () => Promise<TimedRun>,
): Promise<TimedRun> {
  const all = [relations].flat();
  const storedBytes = all.reduce((sum, files) => sum + files.storedBytes, 0);
  for (let attempt = 1; ; attempt += 1) {
    for (const files of all) await enterCacheState(cluster, files, state);
    const timed = await run();
    const mismatch = findCacheMismatch(timed, state, storedBytes);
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
