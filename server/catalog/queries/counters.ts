import { readOne, type Session } from "../../platform/connections/session.ts";
import { raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { countsNewPageUpdates } from "../../platform/model/versions.ts";
import { accessMethodsSql } from "../model/access-methods.ts";

// The cumulative statistics of indexes and their tables.

const TRAINED_KEY = sql`CASE WHEN c.relam = ANY (ARRAY(SELECT oid FROM pg_am WHERE amname IN ${raw(accessMethodsSql("isTrained"))}))
  THEN (SELECT json_build_object('keyType', (SELECT typname FROM pg_type WHERE oid = atttypid), 'keyModifier', atttypmod)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum = 1) END`;

/** A TOAST table with no options of its own takes its owner's. */
const activity = (hasLastScan: boolean): Sql => sql`json_build_object(
  'rowsInserted', pg_stat_get_tuples_inserted(h.oid), 'rowsDeleted', pg_stat_get_tuples_deleted(h.oid),
  'rowsMoved', pg_stat_get_tuples_updated(h.oid) - pg_stat_get_tuples_hot_updated(h.oid),
  'liveRows', pg_stat_get_live_tuples(h.oid), 'deadRows', pg_stat_get_dead_tuples(h.oid),
  'catalogRows', nullif(h.reltuples, -1), 'indexRows', nullif(c.reltuples, -1), 'indexPages', c.relpages,
  'heapBytes', CASE WHEN t.reltuples >= 0 THEN t.relpages::oid::int8 * current_setting('block_size')::int END,
  'trainedKey', ${TRAINED_KEY}, 'pageVisitCount', pg_stat_get_blocks_fetched(c.oid),
  'lastScanAt', ${hasLastScan ? sql`pg_stat_get_lastscan(c.oid)` : sql`NULL`},
  'vacuumedAt', greatest(pg_stat_get_last_vacuum_time(h.oid), pg_stat_get_last_autovacuum_time(h.oid)),
  'hasAutovacuum', coalesce(h.reloptions, t.reloptions) IS NULL OR coalesce((SELECT option_value::bool
    FROM pg_options_to_table(coalesce(h.reloptions, t.reloptions)) WHERE option_name = 'autovacuum_enabled'), true))`;

/** A column for a query that has pg_index as `i`, the index as `c`, its table as `h`, and the owner of that as `t`. */
export const indexCounters = (
  hasLastScan: boolean,
): Sql => sql`CASE WHEN current_setting('track_counts')::bool AND c.relkind = 'i' THEN json_build_object(
  'activity', ${activity(hasLastScan)}, 'scanCount', pg_stat_get_numscans(c.oid), 'entriesRead', pg_stat_get_tuples_returned(c.oid),
  'tableWrites', pg_stat_get_tuples_inserted(i.indrelid) + pg_stat_get_tuples_updated(i.indrelid)
    + pg_stat_get_tuples_deleted(i.indrelid),
  'tableMaintenance', pg_stat_get_vacuum_count(i.indrelid) + pg_stat_get_autovacuum_count(i.indrelid)
    + pg_stat_get_analyze_count(i.indrelid) + pg_stat_get_autoanalyze_count(i.indrelid)) END`;

export const COUNTERS: Sql = indexCounters(false);

export function newPageUpdates(tableOid: Sql, versionNumber: number): Sql {
  return countsNewPageUpdates(versionNumber)
    ? sql`pg_stat_get_tuples_newpage_updated(${tableOid})`
    : sql`NULL`;
}

const RESET_AT = sql`(SELECT to_json(pg_stat_get_db_stat_reset_time(oid)) FROM pg_database WHERE datname = current_database())`;

/** Calls every function that the listing and the estimates count with, on one index of the catalog. */
export const countersTrial = (
  versionNumber: number,
): Sql => sql`(SELECT json_build_array(${COUNTERS}, ${RESET_AT},
    pg_stat_get_mod_since_analyze(h.oid), ${newPageUpdates(sql`h.oid`, versionNumber)})
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_class h ON h.oid = i.indrelid JOIN pg_class t ON t.oid = h.oid
  WHERE i.indexrelid = 'pg_am_oid_index'::regclass)`;

export async function readCountersResetAt(session: Session): Promise<string | null> {
  return (await readOne<{ at: string | null }>(session, sql`SELECT ${RESET_AT} AS at`)).at;
}
