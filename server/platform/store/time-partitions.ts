import { DAY_MS } from "../model/time.ts";
import * as Prisma from "./prisma.ts";
import type { Queries, Store } from "./store.ts";

// The store's own partitions: a week or a quarter of one history table each.

/** Other queries queue behind a DROP that waits for its lock, so it must give up soon. */
const LOCK_PATIENCE = "200ms";

/** For a query over `pg_class`: a partition's start and end, as text. */
const BOUNDS = Prisma.raw(`regexp_match(pg_get_expr(relpartbound, 0), '''(.*)''.*''(.*)''') AS bounds`);

export interface Partition {
  name: string;
  from: Date;
  until: Date;
}

export async function ensurePartition(db: Queries, table: string, moment: Date): Promise<void> {
  await db.$executeRaw`SELECT ensure_partition(${table}, ${moment})`;
}

/** Covers the next seven days, for all but the roll-ups. Each table has its own statement: holding locks for two could deadlock with a listing. */
export async function ensurePartitions(db: Queries, now: Date): Promise<void> {
  const later = new Date(now.getTime() + 7 * DAY_MS);
  const tables = await db.$queryRaw<{ table: string }[]>`
    SELECT relname::text AS table FROM pg_class parent
    WHERE relkind = 'p' AND relnamespace = current_schema()::regnamespace AND NOT starts_with(relname, 'daily_')
      AND EXISTS (SELECT FROM (VALUES (${now}::timestamptz), (${later}::timestamptz)) AS needed (moment) WHERE NOT EXISTS (
        SELECT FROM pg_inherits JOIN pg_class ON oid = inhrelid, ${BOUNDS}
        WHERE inhparent = parent.oid AND bounds[1]::timestamptz <= moment AND moment < bounds[2]::timestamptz OFFSET 0))`;
  for (const { table } of tables)
    await db.$executeRaw`SELECT ensure_partition(${table}, ${now}), ensure_partition(${table}, ${later})`;
}

/** Oldest first. */
export function listPartitions(db: Queries, table: string): Promise<Partition[]> {
  return db.$queryRaw`
    SELECT relname::text AS name, bounds[1]::timestamptz AS "from", bounds[2]::timestamptz AS until
    FROM pg_inherits JOIN pg_class ON oid = inhrelid, ${BOUNDS}
    WHERE inhparent = ${table}::regclass ORDER BY 2`;
}

/** False if the table is in use for longer than a moment, as it is by a backup. */
export async function dropPartition({ db }: Store, { name }: Partition): Promise<boolean> {
  try {
    await db.$transaction(async (tx) => {
      await tx.$executeRaw`SELECT set_config('lock_timeout', ${LOCK_PATIENCE}, true)`;
      await tx.$executeRaw`DROP TABLE IF EXISTS ${Prisma.raw(`"${name.replaceAll('"', '""')}"`)}`;
    });
    return true;
  } catch (error) {
    if (error instanceof Error && error.message.includes("55P03")) return false;
    throw error;
  }
}
