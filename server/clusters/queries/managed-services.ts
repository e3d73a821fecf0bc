import { sql } from "../../platform/connections/sql.ts";

// How managed services differ from a PostgreSQL of one's own.

/** The services keep these for themselves, and most refuse every login of a customer. */
export const SERVICE_DATABASES: ReadonlySet<string> = new Set([
  ...["rdsadmin", "cloudsqladmin", "alloydbadmin", "alloydbmetadata"],
  ...["azure_maintenance", "azure_sys", "_aiven", "_dodb"],
]);

/** Told by the role that each service keeps for itself. Settings are then changed in its console. */
export const IS_MANAGED = sql`EXISTS (SELECT FROM unnest(ARRAY['rdsadmin', 'cloudsqladmin', 'alloydbadmin', 'azure_pg_admin',
  'neon_superuser', 'supabase_admin', '_aiven', '_dodb']) AS name WHERE to_regrole(name) IS NOT NULL)`;

/** Only a superuser can put a function in pg_catalog, so no other user can make us run code under this name. */
export const IS_AURORA = sql`EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_replica_status' AND pronargs = 0
  AND pronamespace = 'pg_catalog'::regnamespace)`;

/**
 * Each reader's `name` and `lag_ms`. Readers share the writer's storage, so pg_stat_replication does not list
 * them. An instance that was removed stays listed, and stops reporting. The row is
 * read as JSON because its columns differ between Aurora's versions.
 */
export const AURORA_READERS = sql`(
  SELECT status ->> 'server_id' AS name, (status ->> 'replica_lag_in_msec')::float8 AS lag_ms
  FROM pg_catalog.aurora_replica_status() AS instance, to_jsonb(instance) AS status
  WHERE status ->> 'session_id' IS DISTINCT FROM 'MASTER_SESSION_ID'
    AND ((status ->> 'last_update_timestamp')::timestamptz < now() - interval '5 minutes') IS NOT TRUE)`;
