-- Tables are measured as indexes are, and each database has its whole size.

ALTER TYPE source ADD VALUE 'rows' BEFORE 'pgstattuple';

-- By pg_database_size.
ALTER TABLE databases ADD COLUMN whole_bytes bigint;

-- `parent_id` is the table at the top of a partition's tree. Until the next listing, indexes tell the partitioning.
ALTER TABLE tables ADD COLUMN is_partitioned boolean NOT NULL DEFAULT false, ADD COLUMN parent_id integer;
UPDATE tables SET is_partitioned = true WHERE id IN (SELECT table_id FROM indexes WHERE is_partitioned AND dropped_at IS NULL);
UPDATE tables t SET parent_id = p.table_id FROM indexes c JOIN indexes p ON p.id = c.parent_id
WHERE c.table_id = t.id AND p.table_id <> t.id AND (c.dropped_at IS NULL OR t.dropped_at IS NOT NULL);
CREATE INDEX ON tables (parent_id) WHERE parent_id IS NOT NULL;

-- The latest state of each table. That of a partitioned table holds the sums of its partitions.
CREATE TABLE table_states (
  table_id integer PRIMARY KEY REFERENCES tables ON DELETE CASCADE,
  -- As it was last listed. The counters are the primary's.
  traits jsonb,
  counters jsonb,
  attempted_at timestamptz,
  skip_kind text,
  skip_reason text,
  measured_at timestamptz,
  unchanged_at timestamptz,
  -- The counters and settings under which it was measured.
  change_mark text,
  -- The newest measurement, without its nulls. A rewrite or a break in history clears it.
  space jsonb,
  -- Why the last diagnosis could not check it for bloat.
  unchecked jsonb,
  -- What lists sort and total by. Bloat that is smaller than its margin is stored as 0.
  size_bytes bigint,
  toast_bytes bigint,
  bloat_bytes bigint
) WITH (fillfactor = 70);

CREATE TABLE table_events (
  id bigserial PRIMARY KEY,
  table_id integer NOT NULL REFERENCES tables ON DELETE CASCADE,
  at timestamptz NOT NULL,
  kind text NOT NULL CHECK (kind IN ('rewritten', 'break')),
  detail text
);
CREATE INDEX ON table_events (table_id, at);

-- Wide columns come first, so that no row is padded. The numerics are often 0, which takes 3 bytes.
CREATE TABLE table_measurements (
  measured_at timestamptz NOT NULL,
  size_bytes bigint NOT NULL,
  rebuilt_bytes bigint,
  table_id integer NOT NULL REFERENCES tables ON DELETE CASCADE,
  source source,
  rebuilt_margin_bytes numeric(19),
  toast_bytes numeric(19) NOT NULL,
  dead_tuple_bytes numeric(19),
  live_rows numeric(19),
  PRIMARY KEY (table_id, measured_at)
) PARTITION BY RANGE (measured_at);

CREATE TABLE daily_table_measurements (
  day timestamptz NOT NULL,
  measured_at timestamptz NOT NULL,
  size_bytes bigint NOT NULL,
  rebuilt_bytes bigint,
  size_bytes_min bigint,
  size_bytes_max bigint,
  size_bytes_min_at timestamptz,
  size_bytes_max_at timestamptz,
  table_id integer NOT NULL REFERENCES tables ON DELETE CASCADE,
  count integer NOT NULL,
  source source,
  rebuilt_margin_bytes numeric(19),
  toast_bytes numeric(19) NOT NULL,
  dead_tuple_bytes numeric(19),
  live_rows numeric(19),
  PRIMARY KEY (table_id, day)
) PARTITION BY RANGE (day);

-- The sums are made again, with those of the tables. They expire when a snooze ends.
INSERT INTO stale_totals (database_id) SELECT database_id FROM database_totals;
DELETE FROM database_totals;
ALTER TABLE database_totals ADD COLUMN table_count integer NOT NULL, ADD COLUMN unsized_table_count integer NOT NULL,
  ADD COLUMN unpredicted_table_count integer NOT NULL,
  ADD COLUMN table_bytes bigint, ADD COLUMN toast_bytes bigint, ADD COLUMN table_bloat_bytes bigint,
  ADD COLUMN droppable_count integer NOT NULL, ADD COLUMN droppable_bytes bigint NOT NULL,
  ADD COLUMN droppable_bloat_bytes bigint NOT NULL, ADD COLUMN expires_at timestamptz,
  ADD COLUMN table_measured_at timestamptz, ADD COLUMN is_density_implied boolean;

ALTER TABLE runs ADD COLUMN measured_table_count integer NOT NULL DEFAULT 0, ADD COLUMN skipped_table_count integer NOT NULL DEFAULT 0,
  ADD COLUMN unchanged_table_count integer NOT NULL DEFAULT 0, ADD COLUMN postponed_table_count integer NOT NULL DEFAULT 0;
ALTER TABLE run_skips ADD COLUMN is_of_tables boolean NOT NULL DEFAULT false;

ALTER TABLE cluster_totals ADD COLUMN database_bytes bigint, ADD COLUMN table_bloat_bytes bigint;
ALTER TABLE fleet_totals ADD COLUMN database_bytes bigint, ADD COLUMN table_bloat_bytes bigint;
ALTER TABLE daily_cluster_totals ADD COLUMN database_bytes bigint, ADD COLUMN table_bloat_bytes bigint,
  ADD COLUMN bloat_bytes_min bigint, ADD COLUMN bloat_bytes_min_at timestamptz,
  ADD COLUMN bloat_bytes_max bigint, ADD COLUMN bloat_bytes_max_at timestamptz;
UPDATE daily_cluster_totals SET bloat_bytes_min = reclaimable_bytes_min, bloat_bytes_min_at = reclaimable_bytes_min_at,
  bloat_bytes_max = reclaimable_bytes_max, bloat_bytes_max_at = reclaimable_bytes_max_at;
ALTER TABLE daily_fleet_totals ADD COLUMN database_bytes bigint, ADD COLUMN table_bloat_bytes bigint,
  ADD COLUMN bloat_bytes_min bigint, ADD COLUMN bloat_bytes_min_at timestamptz,
  ADD COLUMN bloat_bytes_max bigint, ADD COLUMN bloat_bytes_max_at timestamptz;
UPDATE daily_fleet_totals SET bloat_bytes_min = reclaimable_bytes_min, bloat_bytes_min_at = reclaimable_bytes_min_at,
  bloat_bytes_max = reclaimable_bytes_max, bloat_bytes_max_at = reclaimable_bytes_max_at;

-- The part of the server's counters that row samples caused. Every other column leaves it out.
ALTER TABLE index_usage ADD COLUMN own_scans jsonb;

-- Those that can rewrite a table while it is in use.
ALTER TABLE databases ADD COLUMN rewrite_extensions text[] DEFAULT '{}';

-- Each listing asks which system catalogs are listed already.
CREATE INDEX tables_in_catalog ON tables (database_id) WHERE schema_name = 'pg_catalog';

-- An action declares what it does. A drop that does not check itself first is left to the user's decision.
UPDATE findings SET diagnosis = jsonb_set(diagnosis::jsonb, '{actions}', (
  SELECT jsonb_agg(jsonb_build_object(
    'effect', effect, 'isAlternative', false, 'language', 'sql',
    'blocksWrites', statement ~ '(?n)^REINDEX INDEX (?!CONCURRENTLY )| DEFERRABLE( INITIALLY DEFERRED)?;$',
    'needsDecision', effect = 'drop' AND NOT action ? 'precondition'
      OR statement ~ '^(SELECT pg_(terminate_backend|drop_replication_slot)\(|ROLLBACK PREPARED |ALTER SYSTEM )|autovacuum_enabled = on\);$'
  ) || action ORDER BY position)
  FROM jsonb_array_elements(diagnosis::jsonb -> 'actions') WITH ORDINALITY AS listed (action, position),
    LATERAL (SELECT action ->> 'statement' AS statement) AS written,
    LATERAL (SELECT CASE
      WHEN diagnosis ->> 'causeKind' = 'incomplete-partitions' THEN 'other'
      WHEN statement LIKE 'REINDEX %' THEN 'rebuild'
      WHEN statement LIKE 'VACUUM %' THEN 'vacuum'
      WHEN kind IN ('duplicate', 'redundant', 'unused', 'invalid') THEN 'drop'
      ELSE 'other' END AS effect) AS declared
))::json
WHERE json_array_length(diagnosis -> 'actions') > 0;

ALTER TABLE measurements ADD COLUMN is_density_implied boolean;
ALTER TABLE daily_measurements ADD COLUMN is_density_implied boolean;
