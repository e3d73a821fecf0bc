import { evictsBuffers } from "../platform/model/versions.ts";
import type { LabCluster } from "./lab-cluster.ts";

const PAGES_OF = `pg_buffercache WHERE relfilenode = pg_relation_filenode($1::regclass)
  AND reldatabase = (SELECT oid FROM pg_database WHERE datname = current_database())`;

/** A page that was used often outlasts six turns of the clock. */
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

export async function evictRelation(cluster: LabCluster, relation: string): Promise<void> {
  const way = evictsBuffers(cluster.major);
  if (way === null) return crowdOut(cluster, relation);
  const statement =
    way === "by-relation"
      ? "SELECT pg_buffercache_evict_relation($1::regclass)"
      : `SELECT count(pg_buffercache_evict(bufferid)) FROM ${PAGES_OF}`;
  await cluster.query(statement, [relation]);
}

/** From PostgreSQL 17. */
export async function evictDatabase(cluster: LabCluster, database: string): Promise<void> {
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
