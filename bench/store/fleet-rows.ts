import type { Copy } from "./copy-rows.ts";
import { SPECIMEN_INDEXES } from "./specimen.ts";

// What makes a fleet of a store that holds one real snapshot of one server. All of it is SQL.

export const INDEXES_PER_SERVER = 1000;
export const SNAPSHOTS_PER_INDEX = 200;
const DATABASES_PER_SERVER = 4;
const INDEXES_PER_DATABASE = INDEXES_PER_SERVER / DATABASES_PER_SERVER;

/** The real rows have lower ids. */
export const FIRST_ID = 1000;

const SCALED = [
  "size_bytes",
  "rebuilt_bytes",
  "dead_row_bytes",
  "sparse_leaf_bytes",
  "free_page_bytes",
  "rebuilt_margin_bytes",
  "unmerged_bytes",
  "entry_count",
  "leaf_pages",
];
const SCALED_OF_TABLES = ["size_bytes", "rebuilt_bytes", "rebuilt_margin_bytes", "live_rows"];
const LAST_HOUR = SNAPSHOTS_PER_INDEX - 1;

/** One an hour, which is the default schedule, up to the real snapshot. */
function hoursBefore(time: string, hour: string | number): string {
  return `${time} - (${LAST_HOUR} - ${hour}) * interval '1 hour'`;
}

/** `plan` says which real index each generated one copies, and how many times larger it is. */
export function planOf(serverCount: number): string {
  return `CREATE TEMPORARY TABLE plan AS
    SELECT p.*, min(p.id) OVER (PARTITION BY p.database_id, copy, t.table_id) AS table_id FROM (
      SELECT ${FIRST_ID} + n AS id, ${FIRST_ID} + n / ${INDEXES_PER_DATABASE} AS database_id,
        ${FIRST_ID} + n / ${INDEXES_PER_SERVER} AS server_id, n % ${INDEXES_PER_DATABASE} / ${SPECIMEN_INDEXES} AS copy,
        (SELECT array_agg(id ORDER BY id) FROM indexes)[1 + n % ${SPECIMEN_INDEXES}] AS real_id,
        (2 ^ (abs(hashint4(n) % 1000) / 100.0))::int AS scale
      FROM generate_series(0, ${serverCount * INDEXES_PER_SERVER - 1}) AS n
    ) AS p JOIN indexes t ON t.id = p.real_id;
    CREATE TEMPORARY TABLE real_measurements AS TABLE measurements;
    CREATE TEMPORARY TABLE table_plan AS
      SELECT p.id, p.scale, i.table_id AS real_id FROM plan p JOIN indexes i ON i.id = p.real_id WHERE p.id = p.table_id;
    CREATE TEMPORARY TABLE real_table_measurements AS TABLE table_measurements;
    ANALYZE plan, real_measurements, table_plan, real_table_measurements`;
}

export function presentRows(serverCount: number): Copy[] {
  const servers = `generate_series(${FIRST_ID}, ${FIRST_ID + serverCount - 1}) AS server_number`;
  const hours = `generate_series(0, ${LAST_HOUR}) AS hour`;
  const databases = "(SELECT DISTINCT database_id AS id, server_id FROM plan) AS p";
  const ofIndex = (table: string, changes: Copy["changes"] = {}): Copy => ({
    table,
    from: `plan p JOIN ${table} t ON t.index_id = p.real_id ORDER BY p.id`,
    changes: { index_id: "p.id", ...changes },
  });
  const scaledFigures = (column: string, names: string[]): string[] =>
    names.map((name) => `'${name}', (t.${column} ->> '${name}')::bigint * scale`);
  return [
    {
      table: "clusters",
      from: `clusters t, ${servers}`,
      changes: { id: "server_number", system_identifier: "server_number" },
    },
    {
      table: "servers",
      from: `servers t, ${servers}`,
      changes: {
        id: "server_number",
        cluster_id: "server_number",
        node_key: "server_number::text",
        name: `'generated ' || server_number - ${FIRST_ID - 1}`,
      },
    },
    {
      table: "databases",
      from: `databases t, ${databases} WHERE t.is_watched`,
      changes: {
        id: "p.id",
        cluster_id: "p.server_id",
        name: "'generated_' || p.id",
        whole_bytes: "t.whole_bytes * 1500",
      },
    },
    {
      table: "unscanned_indexes",
      from: `unscanned_indexes t, ${databases}`,
      changes: { database_id: "p.id" },
    },
    {
      table: "tables",
      from: "plan p JOIN indexes i ON i.id = p.real_id JOIN tables t ON t.id = i.table_id WHERE p.id = p.table_id",
      changes: { id: "p.id", database_id: "p.database_id", name: "t.name || '_' || copy" },
    },
    {
      table: "indexes",
      from: "plan p JOIN indexes t ON t.id = p.real_id ORDER BY p.id",
      changes: {
        ...{
          id: "p.id",
          database_id: "p.database_id",
          table_id: "p.table_id",
          oid: "p.id",
          first_seen_at: hoursBefore("t.first_seen_at", 0),
        },
        ...{ name: "t.name || '_' || copy", table_name: "t.table_name || '_' || copy" },
      },
    },
    {
      table: "table_states",
      from: "table_plan p JOIN table_states t ON t.table_id = p.real_id ORDER BY p.id",
      changes: {
        table_id: "p.id",
        ...Object.fromEntries(["size_bytes", "bloat_bytes"].map((name) => [name, `t.${name} * scale`])),
        space: `t.space || jsonb_strip_nulls(jsonb_build_object(${scaledFigures("space", SCALED_OF_TABLES)}))`,
      },
    },
    ofIndex("index_states", {
      ...{ size_bytes: "t.size_bytes * scale", leaf_pages: "t.leaf_pages * scale" },
      reclaimable_bytes: "t.reclaimable_bytes * scale",
      figures: `t.figures || jsonb_strip_nulls(jsonb_build_object(${scaledFigures("figures", SCALED)}))`,
      recent_density_percents: "array_remove(array_fill(t.leaf_density_percent, '{30}'), NULL)",
    }),
    ofIndex("index_usage", { server_id: "p.server_id" }),
    ofIndex("index_layouts"),
    ofIndex("index_checks"),
    ofIndex("findings", {
      ...{ id: null, is_open: "true", opened_at: "t.observed_at", waiting_since: "NULL" },
      database_id: "p.database_id",
      bytes_at_stake: "t.bytes_at_stake * scale",
    }),
    {
      table: "index_events",
      from: `${hours}, plan p WHERE (hour + p.id) % 24 = 0 OR (hour = 100 AND p.id % 20 = 0) ORDER BY hour, p.id`,
      changes: {
        ...{ id: null, index_id: "p.id", at: hoursBefore("now()", "hour"), detail: "NULL" },
        kind: "CASE WHEN (hour + p.id) % 24 = 0 THEN 'vacuumed' ELSE 'rebuilt' END::index_event_kind",
      },
    },
    {
      table: "runs",
      from: `runs t, ${hours}, ${servers} ORDER BY hour, server_number`,
      changes: {
        ...{
          id: null,
          server_id: "server_number",
          total_count: `${INDEXES_PER_SERVER}`,
          measured_count: `${INDEXES_PER_SERVER}`,
        },
        ...Object.fromEntries(
          ["queued_at", "started_at", "finished_at"].map((name) => [name, hoursBefore(`t.${name}`, "hour")]),
        ),
      },
    },
    {
      table: "horizons",
      from: `horizons t, ${hours}, ${databases} ORDER BY hour, p.id`,
      changes: {
        database_id: "p.id",
        at: hoursBefore("t.at", "hour"),
        age_transactions: "abs(hashint4(hour + p.id) % 5000)",
      },
    },
    {
      table: "cluster_totals",
      from: `cluster_totals t, ${hours}, ${servers} ORDER BY hour, server_number`,
      changes: {
        cluster_id: "server_number",
        at: hoursBefore("t.at", "hour"),
        reclaimable_bytes: "t.reclaimable_bytes * (hour + 1)",
      },
    },
    {
      table: "fleet_totals",
      from: `fleet_totals t, ${hours} WHERE hour < ${LAST_HOUR}`,
      changes: {
        ...{ at: hoursBefore("t.at", "hour"), began_at: hoursBefore("t.began_at", "hour") },
        reclaimable_bytes: "t.reclaimable_bytes * (hour + 1) / 200",
      },
    },
  ];
}

/** One round of snapshots. They go in by time, as real ones do, so that the key's pages split as they really would. */
export function snapshotRows(hour: number): Copy[] {
  const shortfall = `(${LAST_HOUR - hour} * (abs(hashint4(p.id) % 100) + abs(hashint4(p.id + ${hour}) % 3)) / 100000.0::float8)`;
  const ofIndexes = {
    table: "measurements",
    from: "plan p JOIN real_measurements t ON t.index_id = p.real_id ORDER BY p.id",
    changes: {
      ...Object.fromEntries(SCALED.map((name) => [name, `t.${name} * scale`])),
      index_id: "p.id",
      measured_at: hoursBefore("t.measured_at", hour),
      size_bytes: `t.size_bytes * scale * (1 - ${shortfall})`,
      leaf_density_percent: `t.leaf_density_percent + (100 - t.leaf_density_percent) * ${shortfall}`,
    },
  };
  const ofTables = {
    table: "table_measurements",
    from: "table_plan p JOIN real_table_measurements t ON t.table_id = p.real_id ORDER BY p.id",
    changes: {
      ...Object.fromEntries(SCALED_OF_TABLES.map((name) => [name, `t.${name} * scale`])),
      table_id: "p.id",
      measured_at: hoursBefore("t.measured_at", hour),
    },
  };
  return [ofIndexes, ofTables];
}
