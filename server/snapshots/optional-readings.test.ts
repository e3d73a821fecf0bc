import { readdir, readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { clinic, table } from "../../test/findings.ts";
import { maintain, useOperator } from "../../test/operations.ts";
import { revoke, unsupport } from "../../test/stand-ins.ts";
import { OPTIONAL_READINGS } from "../clusters/model.ts";

const fixture = useOperator({ settings: { autovacuum: "off", archive_mode: "on", archive_command: "true" } });

const counters = { unread: ["counters"] };

/**
 * What a snapshot then leaves unread, and which checks then refuse an operation. A right is checked even where an
 * idle server gives no cause to run the view or function, and an error is not raised there: hence `ifRaising`.
 */
const OPTIONAL = {
  pg_available_extensions: { unread: ["availableExtensions"] },
  pg_control_system: { unread: ["systemIdentifier"] },
  pg_postmaster_start_time: { unread: ["startTime"], refuses: ["connection"] },
  pg_database_size: { unread: ["databaseSize"] },
  pg_stats: { unread: ["columnStatistics"] },
  pg_current_wal_flush_lsn: { unread: ["walPosition"] },
  pg_current_wal_lsn: { refuses: ["wal"] },
  pg_stat_activity: {
    unread: ["horizon", "standbys"],
    refuses: ["connection"],
  },
  pg_stat_replication: { unread: ["standbys"], refuses: ["lag"] },
  pg_stat_archiver: { unread: ["statisticsResets"], refuses: ["wal"] },
  pg_stat_bgwriter: { unread: ["statisticsResets"] },
  pg_stat_get_db_xact_commit: { unread: ["statisticsResets"] },
  pg_stat_get_db_checksum_failures: { unread: ["checksums"] },
  pg_stat_get_db_checksum_last_failure: { unread: ["checksums"] },
  // Each index that depends on the collation is then not checked.
  pg_collation_actual_version: {},
  pg_database_collation_actual_version: {},
  pg_walfile_name: { unread: ["lineage"] },
  pg_last_xact_replay_timestamp: { unread: ["lineage"] },
  pg_current_snapshot: { unread: ["lineage"] },
  pg_snapshot_xmax: { unread: ["lineage"] },
  pg_replication_slots: { unread: ["horizon"], refuses: ["wal"] },
  pg_prepared_xacts: { unread: ["horizon"], refuses: ["transactions", "maintenance"] },
  pg_locks: { unread: ["builds"], refuses: ["transactions", "maintenance"] },
  pg_stat_progress_vacuum: { unread: ["horizon"], refuses: ["transactions", "maintenance"] },
  pg_stat_progress_create_index: {
    unread: ["builds", "horizon"],
    refuses: ["transactions", "maintenance"],
    ifRaising: { unread: [] },
  },
  pg_stat_get_xact_blocks_fetched: { unread: ["bufferCounts"] },
  pg_stat_get_xact_blocks_hit: { unread: ["bufferCounts"] },
  pg_stat_get_xact_numscans: { unread: ["bufferCounts"] },
  pg_stat_get_xact_tuples_returned: { unread: ["bufferCounts"] },
  pg_stat_get_lastscan: { unread: ["bufferCounts"] },
  pg_stat_get_numscans: counters,
  pg_stat_get_db_stat_reset_time: counters,
  pg_stat_get_tuples_returned: counters,
  pg_stat_get_tuples_inserted: counters,
  pg_stat_get_tuples_updated: counters,
  pg_stat_get_tuples_hot_updated: counters,
  pg_stat_get_tuples_newpage_updated: counters,
  pg_stat_get_blocks_fetched: counters,
  pg_stat_get_tuples_deleted: counters,
  pg_stat_get_live_tuples: counters,
  pg_stat_get_dead_tuples: counters,
  pg_stat_get_mod_since_analyze: counters,
  pg_stat_get_vacuum_count: counters,
  pg_stat_get_autovacuum_count: counters,
  pg_stat_get_analyze_count: counters,
  pg_stat_get_autoanalyze_count: counters,
  pg_stat_get_last_vacuum_time: counters,
  pg_stat_get_last_autovacuum_time: counters,
  // The free disk is then unknown, as on any other machine.
  pg_settings: {},
  pg_tablespace_location: {},
  // Asked only of a catalog of TimescaleDB's or Citus's, which then counts as unreadable, and for a trial build.
  pg_roles: {},
  // Only a standby is asked. Aurora's test has one.
  pg_stat_wal_receiver: {},
  pg_is_wal_replay_paused: {},
  pg_last_wal_receive_lsn: {},
  // It is asked only which relation a damaged page belongs to.
  pg_filenode_relation: {},
  // Only a timing asks, and its read calls are then unknown.
  pg_stat_get_backend_io: {},
  pg_stat_force_next_flush: {},
  // These are called only in an operation that waits, fails or is cancelled.
  pg_terminate_backend: {},
  pg_cancel_backend: {},
  pg_ls_archive_statusdir: {},
  pg_last_wal_replay_lsn: { unread: ["walPosition"], ifRaising: { unread: ["lineage"] } },
  pg_blocking_pids: { refuses: ["connection"], ifRaising: { refuses: [] } },
  // It is taken once an operation starts, which has a test of its own.
  pg_try_advisory_lock: {},
  // It is only printed, for the user to run.
  pg_reload_conf: {},
};

/** They only describe the catalogs or the session. No service withholds them, and nothing works without them. */
const REQUIRED = `pg_backend_pid pg_get_expr pg_get_indexdef pg_get_userbyid pg_has_role pg_is_in_recovery
  pg_options_to_table pg_partition_root pg_relation_filenode pg_relation_size pg_size_bytes
  pg_column_compression pg_column_size`.split(/\s+/);

test("every view and function that Leafwatch names is listed here", async () => {
  const folder = new URL("../", import.meta.url);
  const files = (await readdir(folder, { recursive: true })).filter((name) => /(?<!\.test)\.ts$/.test(name));
  const texts = await Promise.all(files.map((name) => readFile(new URL(name, folder), "utf8")));
  // All that is said to a watched server is written with this tag, or belongs to the estimate.
  const source = texts
    .filter((text, at) => text.includes('/sql.ts"') || files[at].startsWith("sources/estimate/"))
    .join("\n");
  const code = source.replace(/\/\*.*?\*\/|^\s*\/\/[^\n]*/gms, "");
  const named = await fixture.server.query(
    `SELECT relname AS name FROM pg_class WHERE relkind = 'v' AND relname = ANY ($1)
     UNION SELECT proname FROM pg_proc WHERE proname = ANY ($1)`,
    [code.match(/(?<!::)\bpg_\w+/g)],
  );
  const optional = named.flatMap(({ name }) => (REQUIRED.includes(name) ? [] : name));
  expect(optional.sort()).toEqual(Object.keys(OPTIONAL).sort());
});

let ward, site;

beforeAll(async () => {
  ward = await clinic(fixture, { extension: "pgstattuple" });
  const { user } = ward.connection;
  await ward.run(
    `${table("t", 5000)} CREATE INDEX t_k ON t (k); ALTER TABLE t OWNER TO ${user};
     REVOKE SELECT ON t FROM ${user}; GRANT pg_read_all_settings TO ${user}`,
    "VACUUM ANALYZE t",
  );
  await fixture.leafwatch.api.removeServer(ward.id);
});

beforeEach(async () => {
  site ??= await maintain(fixture.leafwatch, ward.connection);
});

async function examine() {
  const { leafwatch } = fixture;
  expect(await leafwatch.snapshot(site.serverId)).toMatchObject({ status: "succeeded", measuredCount: 1 });
  expect(await leafwatch.index(site.serverId, "t_k")).toMatchObject({
    latest: { source: "pgstattuple", leafDensityPercent: expect.any(Number) },
  });
  const server = await leafwatch.api.getServer(site.serverId);
  const [stored] = await leafwatch.sql("SELECT unread FROM databases WHERE cluster_id = $1 AND is_watched", [
    server.cluster.id,
  ]);
  const { checks } = await site.preview("t_k");
  return {
    server,
    unread: [...server.report.unread, ...stored.unread],
    refuses: checks.flatMap(({ status, topic }) => (status === "failed" ? topic : [])),
  };
}

async function expectAlone(name, deny) {
  const { ifRaising, ...listed } = OPTIONAL[name];
  const { unread = [], refuses = [] } = { ...listed, ...(deny === unsupport && ifRaising) };
  const undo = await deny(ward.database, name);
  const found = await examine().finally(undo);
  expect([...new Set(found.unread.map(({ reading }) => reading))].sort()).toEqual(unread);
  for (const { reason } of found.unread) expect(reason).toContain(name);
  // A view raises its error only once a plan reads it, so which check meets it first depends on other sessions.
  if (deny === revoke) expect(found.refuses).toEqual(refuses);
  else expect(found.refuses.length > 0).toBe(refuses.length > 0);
  const { status, notChecked } = found.server.verdict;
  const readings = unread.map((reading) => OPTIONAL_READINGS[reading]);
  const named = notChecked.filter(({ scope }) => scope === "reading").map(({ subject }) => subject);
  expect(named.sort()).toEqual(readings.map(({ label }) => label).sort());
  expect(status).toBe(readings.some(({ isBlindSpot }) => isBlindSpot) ? "unknown" : "ok");
}

test("with nothing denied, all is read and an operation may start", async () => {
  expect(await examine()).toMatchObject({ unread: [], refuses: [], server: { verdict: { status: "ok" } } });
});

/** Of the names whose loss has the same effects, the long suite tries all but the first. */
const firstLike = (name) =>
  Object.keys(OPTIONAL).find((other) => isDeepStrictEqual(OPTIONAL[other], OPTIONAL[name]));

describe.each(Object.keys(OPTIONAL))("%s", (name) => {
  test("is revoked", { tags: firstLike(name) === name ? [] : ["long"] }, () => expectAlone(name, revoke));
  const isQuick = /^pg_(locks|stats|stat_replication|stat_get_numscans)$/.test(name);
  test("raises an error", { tags: isQuick ? [] : ["long"] }, () => expectAlone(name, unsupport));
});

test("an operation that cannot show its rivals that it has the server is refused", async ({
  onTestFinished,
}) => {
  onTestFinished(await revoke(ward.database, "pg_try_advisory_lock"));
  expect(await site.run("t_k")).toMatchObject({
    status: "refused",
    reason: expect.stringContaining("pg_try_advisory_lock"),
  });
});

test("counters that are no longer kept are not judged, and their idle time starts again", async () => {
  const { id, database, run, found } = await clinic(fixture, { thresholds: { unusedDays: 1 } });
  await run(`${table("t", 20000)} CREATE INDEX t_k ON t (k)`);
  await found();
  await fixture.leafwatch.sql(
    "UPDATE index_usage SET observed_since = now() - interval '2 days', disturbed_at = NULL WHERE server_id = $1",
    [id],
  );
  expect(await found()).toEqual(["t_k unused"]);
  const alter = `ALTER DATABASE "${database.connection.database}"`;
  await database.query(`${alter} SET track_counts = off`);
  expect(await found()).toEqual([]);
  expect((await fixture.leafwatch.api.testServer(id)).checks).toContainEqual(
    expect.objectContaining({ status: "warning", summary: expect.stringContaining("track_counts is off") }),
  );
  await database.query(`${alter} RESET track_counts`);
  expect(await found()).toEqual([]);
});
