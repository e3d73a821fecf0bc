import type pg from "pg";
import type { Queries, Store } from "../platform/store/store.ts";
import { QUEUE_SCHEMA, STORE_SCHEMA } from "../platform/store/version.ts";

// How the store itself is doing.

/** One connection and one snapshot, in which nothing can be written and no statement outlasts its caller's patience. */
export function readAtOnce<Result>(
  { db }: Store,
  timeoutMs: number,
  read: (tx: Queries) => Promise<Result>,
): Promise<Result> {
  return db.$transaction(
    async (tx) => {
      await tx.$executeRaw`SELECT set_config('transaction_read_only', 'on', true),
        set_config('statement_timeout', ${String(timeoutMs)}, true)`;
      return read(tx);
    },
    { isolationLevel: "RepeatableRead", maxWait: timeoutMs },
  );
}

/** Of Leafwatch's schemas alone, since their database may hold other things. */
export async function readStoreBytes(db: Queries): Promise<number> {
  const [{ bytes }] = await db.$queryRaw<[{ bytes: number }]>`
    SELECT coalesce(sum(pg_total_relation_size(c.oid)), 0)::float8 AS bytes FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind = 'r' AND n.nspname IN (${STORE_SCHEMA}, ${QUEUE_SCHEMA})`;
  return bytes;
}

/**
 * Throws if the database is not the store. It takes no lock on a table, so it leaves no waiting session behind, and
 * it goes past Prisma for the time-out, after which the pool drops the connection.
 */
export async function acceptsWrites({ pool }: Store, timeoutMs: number): Promise<boolean> {
  const { rows } = await pool.query({
    text: `SELECT current_setting('transaction_read_only') = 'off' AS writable, '${STORE_SCHEMA}.servers'::regclass`,
    query_timeout: timeoutMs,
  } as pg.QueryConfig);
  return rows[0].writable;
}

export interface StoreFacts {
  version: string;
  database: string;
  role: string;
  isWritable: boolean;
  /** The role may create schemas in the database. */
  mayCreate: boolean;
  nowMs: number;
}

/** It needs no table, so it works on an empty store and on any release's. */
export async function readStoreFacts(db: Queries): Promise<StoreFacts> {
  const [facts] = await db.$queryRaw<[StoreFacts]>`
    SELECT split_part(current_setting('server_version'), ' ', 1) AS version, current_database()::text AS database,
      current_user::text AS role, current_setting('transaction_read_only') = 'off' AS "isWritable",
      has_database_privilege(current_database(), 'CREATE') AS "mayCreate",
      1000 * extract(epoch FROM clock_timestamp())::float8 AS "nowMs"`;
  return facts;
}
