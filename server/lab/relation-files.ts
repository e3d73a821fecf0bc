import { execFile } from "node:child_process";
import { readSync } from "node:fs";
import { open, stat } from "node:fs/promises";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { promisify } from "node:util";
import { Problem } from "../platform/model/problem.ts";
import type { LabCluster } from "./lab-cluster.ts";

/** What PostgreSQL reads at a time with the default `io_combine_limit`. */
const READ_BYTES = 128 * 1024;
const READS_BETWEEN_YIELDS = 256;

export interface RelationFiles {
  /** As written in SQL. */
  name: string;
  /** Null unless it lies in another database than the lab's session. */
  database: string | null;
  paths: string[];
  sizeBytes: number;
  /** Less than the size if the files have holes, as a hash index's do. */
  storedBytes: number;
}

/** Writes the relation out in full, because the OS drops only clean pages. It must not change later. */
export async function settleRelation(cluster: LabCluster, name: string): Promise<RelationFiles> {
  await cluster.query("CHECKPOINT");
  const segments = await cluster.query<{ path: string }>(
    `SELECT current_setting('data_directory') || '/' || pg_relation_filepath($1::regclass)
              || CASE WHEN segment = 0 THEN '' ELSE '.' || segment END AS path
     FROM generate_series(0, (pg_relation_size($1::regclass) - 1)
                               / pg_size_bytes(current_setting('segment_size'))) AS segment`,
    [name],
  );
  const files: RelationFiles = {
    name,
    database: null,
    paths: segments.map(({ path }) => path),
    sizeBytes: 0,
    storedBytes: 0,
  };
  for (const path of files.paths) {
    const file = await open(path);
    await file.sync().finally(() => file.close());
    const { size, blocks } = await stat(path);
    files.sizeBytes += size;
    files.storedBytes += Math.min(size, blocks * 512);
  }
  return files;
}

/** Reads synchronously: a trip through the thread pool costs about as much as a cached read. */
export async function readThrough(files: RelationFiles): Promise<void> {
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  for (const path of files.paths) {
    const file = await open(path);
    try {
      for (let reads = 1; readSync(file.fd, buffer) > 0; reads += 1) {
        if (reads % READS_BETWEEN_YIELDS === 0) await yieldToEvents();
      }
    } finally {
      await file.close();
    }
  }
}

/** For these files alone, by posix_fadvise(DONTNEED), which Node.js does not offer. */
export async function dropFromOsCache(files: RelationFiles): Promise<void> {
  for (const path of files.paths) {
    // A missing file is a fault of ours, and no limit of this machine.
    await stat(path);
    await promisify(execFile)("dd", [`if=${path}`, "iflag=nocache", "count=0"]).catch((cause) => {
      throw new Problem("unavailable", "The OS cache cannot be dropped here.", {
        fix: "Cold runs need Linux, with GNU dd on PATH.",
        cause,
      });
    });
  }
}
