import { sql } from "./sql.ts";

// Aurora's readers share the writer's storage. They stream no WAL, so pg_stat_replication does not list them.

/** Only a superuser can put a function in pg_catalog, so no other user can make us run code under this name. */
export const IS_AURORA = sql`EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_replica_status' AND pronargs = 0
  AND pronamespace = 'pg_catalog'::regnamespace)`;

/**
 * Each reader's `name` and `lag_ms`. An instance that was removed stays listed, and stops reporting. The row is
 * read as JSON because its columns differ between Aurora's versions.
 */
export const AURORA_READERS = sql`(
  SELECT status ->> 'server_id' AS name, (status ->> 'replica_lag_in_msec')::float8 AS lag_ms
  FROM pg_catalog.aurora_replica_status() AS instance, to_jsonb(instance) AS status
  WHERE status ->> 'session_id' IS DISTINCT FROM 'MASTER_SESSION_ID'
    AND ((status ->> 'last_update_timestamp')::timestamptz < now() - interval '5 minutes') IS NOT TRUE)`;
