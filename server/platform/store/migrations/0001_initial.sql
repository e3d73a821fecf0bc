-- Applied with search_path = leafwatch. schema.prisma must agree with the result; a test compares them.

CREATE TYPE run_kind AS ENUM ('snapshot', 'timing', 'probe');
CREATE TYPE run_trigger AS ENUM ('schedule', 'request');
CREATE TYPE run_status AS ENUM ('queued', 'running', 'succeeded', 'partial', 'failed', 'cancelled');
CREATE TYPE index_event_kind AS ENUM ('rebuilt', 'renamed', 'dropped', 'vacuumed', 'reset');
CREATE TYPE severity AS ENUM ('critical', 'warning', 'info');
CREATE TYPE source AS ENUM ('exact', 'sampled', 'pgstattuple', 'estimate');
CREATE TYPE read_path AS ENUM ('stream', 'prefetch', 'plain');

-- History belongs to a cluster and not to the server that was scanned, so that it can outlive a failover.
CREATE TABLE clusters (
  id serial PRIMARY KEY,
  system_identifier text,
  thresholds jsonb
);

CREATE TABLE servers (
  id serial PRIMARY KEY,
  cluster_id integer NOT NULL REFERENCES clusters ON DELETE CASCADE,
  name text NOT NULL UNIQUE,
  address jsonb NOT NULL,
  encrypted_password text CHECK (encrypted_password LIKE 'v1.%'),
  schedule jsonb NOT NULL,
  next_snapshot_at timestamptz,
  timing_schedule jsonb,
  next_timing_at timestamptz,
  timing_max_bytes bigint NOT NULL,
  budget jsonb NOT NULL,
  checks_dead_rows boolean NOT NULL,
  paused boolean NOT NULL,
  is_demo boolean NOT NULL,
  report jsonb,
  created_at timestamptz NOT NULL,
  encrypted_ssl_key text CHECK (encrypted_ssl_key LIKE 'v1.%'),
  database_filter jsonb NOT NULL,
  preferred_for_scans boolean NOT NULL,
  is_scanned boolean NOT NULL,
  -- What it said of itself when it was last reached.
  node jsonb,
  tags text[] DEFAULT '{}',
  -- Since when its present schedule should have been giving snapshots.
  expected_since timestamptz NOT NULL DEFAULT now(),
  -- What alerts last said was wrong with it.
  trouble json
);
CREATE INDEX ON servers (cluster_id);
CREATE UNIQUE INDEX servers_one_scanned ON servers (cluster_id) WHERE is_scanned;
CREATE UNIQUE INDEX servers_one_demo ON servers (is_demo) WHERE is_demo;

CREATE TABLE databases (
  id serial PRIMARY KEY,
  cluster_id integer NOT NULL REFERENCES clusters ON DELETE CASCADE,
  name text NOT NULL,
  -- A database that is no longer watched leaves the lists and keeps its history.
  is_watched boolean NOT NULL,
  oid bigint NOT NULL,
  source source,
  checks jsonb,
  problem text,
  listed_at timestamptz,
  dropped_at timestamptz,
  -- Where the primary's WAL stood when its counters were last read.
  wal_position double precision,
  -- The primary's last word on what holds VACUUM back.
  conditions jsonb,
  block_bytes integer,
  UNIQUE (cluster_id, name)
);

CREATE TABLE indexes (
  id serial PRIMARY KEY,
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  oid bigint NOT NULL,
  file_node bigint NOT NULL,
  schema_name text NOT NULL,
  name text NOT NULL,
  table_schema text NOT NULL,
  table_name text NOT NULL,
  access_method text NOT NULL,
  shape text NOT NULL,
  definition text,
  is_unique boolean NOT NULL,
  is_primary boolean NOT NULL,
  is_valid boolean NOT NULL,
  fill_factor_percent integer,
  first_seen_at timestamptz NOT NULL,
  dropped_at timestamptz,
  -- A partitioned index has a row too. Its measurements are those of its partitions, rolled up.
  is_partitioned boolean NOT NULL,
  parent_oid bigint,
  parent_id integer,
  -- JSON, kept as text so that a listing can be compared with it quickly.
  structure text NOT NULL,
  thresholds jsonb
);
CREATE INDEX ON indexes (database_id);
CREATE INDEX ON indexes (parent_id) WHERE parent_id IS NOT NULL;

-- The latest state of each index. Every list reads this, and never the history.
CREATE TABLE index_states (
  index_id integer PRIMARY KEY REFERENCES indexes ON DELETE CASCADE,
  attempted_at timestamptz,
  skip_reason text,
  measured_at timestamptz,
  -- The newest row of measurements, without its nulls.
  figures jsonb,
  -- What lists sort and total by.
  source source,
  size_bytes bigint,
  reclaimable_bytes bigint,
  leaf_pages bigint,
  leaf_density_percent double precision,
  leaf_fragmentation_percent double precision,
  scan_ms double precision,
  recent_density_percents double precision[],
  -- The counters and settings under which it was measured. While they hold, it is not scanned again.
  change_mark text,
  table_writes bigint,
  unchanged_at timestamptz,
  -- These two speak of the present file, and go with a rebuild.
  best_bytes_per_row double precision,
  full_scan_at timestamptz
) WITH (fillfactor = 70);
CREATE INDEX index_states_by_gain ON index_states (reclaimable_bytes DESC NULLS LAST, size_bytes DESC NULLS LAST, index_id)
  WHERE reclaimable_bytes IS NOT NULL;

-- Sums over a database's indexes, so that a page about the fleet need not visit every index.
CREATE TABLE database_totals (
  database_id integer PRIMARY KEY REFERENCES databases ON DELETE CASCADE,
  index_count integer NOT NULL,
  -- A partitioned index counts as one here, and as its partitions elsewhere.
  top_level_count integer NOT NULL,
  skipped_count integer NOT NULL,
  estimated_count integer NOT NULL,
  unpredicted_count integer NOT NULL,
  size_bytes bigint,
  clear_gain_bytes bigint,
  leaf_pages bigint,
  density_times_leaves double precision,
  measured_at timestamptz,
  -- Open findings, snoozed and dismissed ones among them.
  critical_count integer NOT NULL,
  warning_count integer NOT NULL,
  info_count integer NOT NULL
) WITH (fillfactor = 50);

-- While a database has a row here, readers work its totals out afresh. Writers only insert, so none waits for another.
CREATE TABLE stale_totals (
  id bigserial PRIMARY KEY,
  database_id integer NOT NULL
);

-- The newest histogram and page map.
CREATE TABLE index_layouts (
  index_id integer PRIMARY KEY REFERENCES indexes ON DELETE CASCADE,
  measured_at timestamptz NOT NULL,
  sampled boolean NOT NULL,
  layout json NOT NULL
);

-- A few earlier ones for each index, further apart the older they are.
CREATE TABLE past_layouts (
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  measured_at timestamptz NOT NULL,
  sampled boolean NOT NULL,
  layout json NOT NULL,
  PRIMARY KEY (index_id, measured_at)
);

-- Each node counts for itself. The last readings tell a reset, and the totals outlive it.
CREATE TABLE index_usage (
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  last_scan_count bigint NOT NULL,
  last_entries_read bigint NOT NULL,
  counters_reset_at timestamptz,
  scan_count bigint NOT NULL,
  entries_read bigint NOT NULL,
  observed_since timestamptz NOT NULL,
  observed_at timestamptz NOT NULL,
  last_used_at timestamptz,
  table_writes bigint NOT NULL,
  table_maintenance bigint NOT NULL,
  activity json NOT NULL,
  vacuumed_at timestamptz,
  -- The last reading before which a scan happened, or may have gone unseen.
  disturbed_at timestamptz,
  PRIMARY KEY (index_id, server_id)
) WITH (fillfactor = 50);
CREATE INDEX ON index_usage (server_id);

-- The pieces read so far of a large index, for whichever run comes to it next.
CREATE TABLE unfinished_scans (
  index_id integer PRIMARY KEY REFERENCES indexes ON DELETE CASCADE,
  saved_at timestamptz NOT NULL,
  progress jsonb NOT NULL
);

CREATE TABLE index_events (
  id bigserial PRIMARY KEY,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  at timestamptz NOT NULL,
  kind index_event_kind NOT NULL,
  detail text
);
CREATE INDEX ON index_events (index_id, at);
CREATE INDEX index_events_but_vacuums ON index_events (index_id, at) WHERE kind <> 'vacuumed';

CREATE TABLE findings (
  id serial PRIMARY KEY,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  kind text NOT NULL,
  is_open boolean NOT NULL,
  severity severity NOT NULL,
  -- Since it last opened. Whoever heard of that is to hear of its end.
  worst_severity severity NOT NULL,
  bytes_at_stake bigint,
  diagnosis json NOT NULL,
  observed_at timestamptz NOT NULL,
  -- Null until it has lasted long enough to open.
  opened_at timestamptz,
  closed_at timestamptz,
  waiting_since timestamptz,
  -- A user's word outlasts a closing.
  snoozed_until timestamptz,
  is_dismissed boolean NOT NULL DEFAULT false,
  note text,
  UNIQUE (index_id, kind)
) WITH (fillfactor = 70);
CREATE INDEX findings_worst_first ON findings (severity, bytes_at_stake DESC NULLS LAST, id) WHERE is_open;
CREATE INDEX findings_set_aside ON findings (index_id) WHERE is_open AND (is_dismissed OR snoozed_until IS NOT NULL);

CREATE TABLE finding_events (
  id bigserial PRIMARY KEY,
  finding_id integer NOT NULL REFERENCES findings ON DELETE CASCADE,
  at timestamptz NOT NULL,
  kind text NOT NULL,
  actor text,
  detail text
);
CREATE INDEX ON finding_events (finding_id, at);

CREATE TABLE runs (
  id bigserial PRIMARY KEY,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  kind run_kind NOT NULL,
  trigger run_trigger NOT NULL,
  status run_status NOT NULL,
  index_id integer,
  exact boolean NOT NULL DEFAULT false,
  -- Counts claims. A worker writes only while this is still the number that it claimed.
  attempt integer NOT NULL DEFAULT 0,
  queued_at timestamptz NOT NULL,
  started_at timestamptz,
  finished_at timestamptz,
  total_count integer,
  measured_count integer NOT NULL DEFAULT 0,
  skipped_count integer NOT NULL DEFAULT 0,
  failed_count integer NOT NULL DEFAULT 0,
  current_name text,
  current_fraction double precision,
  cancel_requested boolean NOT NULL DEFAULT false,
  error text,
  force boolean NOT NULL DEFAULT false,
  usage_only boolean NOT NULL DEFAULT false,
  unchanged_count integer NOT NULL DEFAULT 0,
  postponed_count integer NOT NULL DEFAULT 0,
  pages_visited bigint NOT NULL DEFAULT 0,
  pages_read bigint NOT NULL DEFAULT 0,
  scan_ms double precision NOT NULL DEFAULT 0,
  -- When its reads are paid for at the capped rate.
  owed_until timestamptz
);
CREATE INDEX ON runs (server_id, id);
CREATE INDEX runs_active ON runs (server_id) WHERE status IN ('queued', 'running');
CREATE UNIQUE INDEX runs_one_active ON runs (server_id, kind, coalesce(index_id, 0), exact, force)
  WHERE status IN ('queued', 'running') AND NOT cancel_requested;

-- The indexes that an unfinished run is done with, so that whoever takes it over repeats none.
CREATE TABLE run_visits (
  id bigserial PRIMARY KEY,
  run_id bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
  index_ids integer[]
);
CREATE INDEX ON run_visits (run_id);

-- What a run left out, by reason.
CREATE TABLE run_skips (
  id bigserial PRIMARY KEY,
  run_id bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
  kind text NOT NULL,
  reason text NOT NULL,
  count integer NOT NULL,
  examples text[]
);
CREATE INDEX ON run_skips (run_id);

-- Millions of measurements share a few sentences. The id is a hash of the text.
CREATE TABLE caveats (
  id bigint PRIMARY KEY,
  text text NOT NULL
);

-- Wide columns come first, so that no row is padded. A count that overflows its column is stored as unknown.
CREATE TABLE measurements (
  measured_at timestamptz NOT NULL,
  run_id bigint NOT NULL,
  size_bytes bigint,
  rebuilt_bytes bigint,
  caveat_id bigint,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  internal_pages integer,
  leaf_pages integer,
  empty_pages integer,
  deleted_pages integer,
  scanned_pages integer,
  pages_hit integer,
  pages_read integer,
  visited_table_pages integer,
  source source,
  read_path read_path,
  leaf_density_percent real,
  leaf_fragmentation_percent real,
  free_percent real,
  scan_ms real,
  density_margin_points real,
  fragmentation_margin_points real,
  sequential_percent real,
  forward_jump_percent real,
  dead_entry_percent real,
  free_margin_points real,
  -- A hash of methodOf. Figures of one method can be compared.
  method smallint NOT NULL,
  left_dead_leaves smallint,
  right_dead_leaves smallint,
  tree_level smallint,
  left_walk_cut_short boolean,
  right_walk_cut_short boolean,
  -- Often small or 0, which a numeric holds in 3 bytes.
  rebuilt_margin_bytes numeric(19),
  dead_row_bytes numeric(19),
  sparse_leaf_bytes numeric(19),
  free_page_bytes numeric(19),
  unmerged_bytes numeric(19),
  entry_count numeric(19),
  counts jsonb,
  PRIMARY KEY (index_id, measured_at)
) PARTITION BY RANGE (measured_at);

CREATE TABLE timing_pairs (
  measured_at timestamptz NOT NULL,
  run_id bigint NOT NULL,
  on_ms double precision NOT NULL,
  on_pages_hit bigint NOT NULL,
  on_pages_read bigint NOT NULL,
  off_ms double precision NOT NULL,
  off_pages_hit bigint NOT NULL,
  off_pages_read bigint NOT NULL,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  on_first boolean NOT NULL,
  io_method text,
  PRIMARY KEY (index_id, measured_at)
) PARTITION BY RANGE (measured_at);

-- Made only on request, so there are too few to partition.
CREATE TABLE range_probes (
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  measured_at timestamptz NOT NULL,
  probe json NOT NULL,
  PRIMARY KEY (index_id, measured_at)
);

CREATE TABLE horizons (
  at timestamptz NOT NULL,
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  age_transactions integer NOT NULL,
  holder jsonb,
  PRIMARY KEY (database_id, at)
) PARTITION BY RANGE (at);

-- A cluster's totals after each snapshot, so that a trend need not add up every index's history.
CREATE TABLE cluster_totals (
  at timestamptz NOT NULL,
  size_bytes bigint,
  reclaimable_bytes bigint,
  cluster_id integer NOT NULL REFERENCES clusters ON DELETE CASCADE,
  -- A hash of the databases and their sources.
  basis integer NOT NULL,
  PRIMARY KEY (cluster_id, at)
) PARTITION BY RANGE (at);

-- The sum of every cluster's newest totals. A row is overwritten until some cluster has its second turn.
CREATE TABLE fleet_totals (
  at timestamptz NOT NULL,
  began_at timestamptz NOT NULL,
  size_bytes bigint,
  reclaimable_bytes bigint,
  basis integer NOT NULL,
  PRIMARY KEY (at)
) PARTITION BY RANGE (at);

-- Roll-ups. Each row stands for `count` rows of one UTC day, and copies one of them: the last, or for a horizon
-- the oldest. An extreme and its time are null where the copied row is itself that extreme.
CREATE TABLE daily_measurements (
  day timestamptz NOT NULL,
  measured_at timestamptz NOT NULL,
  size_bytes bigint,
  rebuilt_bytes bigint,
  rebuilt_margin_bytes bigint,
  dead_row_bytes bigint,
  caveat_id bigint,
  size_bytes_min bigint,
  size_bytes_max bigint,
  size_bytes_min_at timestamptz,
  size_bytes_max_at timestamptz,
  waste_percent_min_at timestamptz,
  waste_percent_max_at timestamptz,
  leaf_density_percent_min_at timestamptz,
  leaf_density_percent_max_at timestamptz,
  leaf_fragmentation_percent_min_at timestamptz,
  leaf_fragmentation_percent_max_at timestamptz,
  free_percent_min_at timestamptz,
  free_percent_max_at timestamptz,
  watched_pages_min_at timestamptz,
  watched_pages_max_at timestamptz,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  count integer NOT NULL,
  scanned_pages integer,
  source source,
  leaf_density_percent real,
  leaf_fragmentation_percent real,
  free_percent real,
  density_margin_points real,
  fragmentation_margin_points real,
  free_margin_points real,
  waste_percent_min real,
  waste_percent_max real,
  leaf_density_percent_min real,
  leaf_density_percent_max real,
  leaf_fragmentation_percent_min real,
  leaf_fragmentation_percent_max real,
  free_percent_min real,
  free_percent_max real,
  watched_pages_min double precision,
  watched_pages_max double precision,
  method smallint NOT NULL,
  counts jsonb,
  PRIMARY KEY (index_id, day)
) PARTITION BY RANGE (day);

CREATE TABLE daily_horizons (
  day timestamptz NOT NULL,
  at timestamptz NOT NULL,
  age_transactions_min_at timestamptz,
  age_transactions_max_at timestamptz,
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  count integer NOT NULL,
  age_transactions integer NOT NULL,
  age_transactions_min integer,
  age_transactions_max integer,
  holder jsonb,
  PRIMARY KEY (database_id, day)
) PARTITION BY RANGE (day);

CREATE TABLE daily_cluster_totals (
  day timestamptz NOT NULL,
  at timestamptz NOT NULL,
  size_bytes bigint,
  reclaimable_bytes bigint,
  size_bytes_min bigint,
  size_bytes_max bigint,
  reclaimable_bytes_min bigint,
  reclaimable_bytes_max bigint,
  size_bytes_min_at timestamptz,
  size_bytes_max_at timestamptz,
  reclaimable_bytes_min_at timestamptz,
  reclaimable_bytes_max_at timestamptz,
  cluster_id integer NOT NULL REFERENCES clusters ON DELETE CASCADE,
  count integer NOT NULL,
  basis integer NOT NULL,
  PRIMARY KEY (cluster_id, day)
) PARTITION BY RANGE (day);

CREATE TABLE daily_fleet_totals (
  day timestamptz NOT NULL,
  at timestamptz NOT NULL,
  size_bytes bigint,
  reclaimable_bytes bigint,
  size_bytes_min bigint,
  size_bytes_max bigint,
  reclaimable_bytes_min bigint,
  reclaimable_bytes_max bigint,
  size_bytes_min_at timestamptz,
  size_bytes_max_at timestamptz,
  reclaimable_bytes_min_at timestamptz,
  reclaimable_bytes_max_at timestamptz,
  count integer NOT NULL,
  basis integer NOT NULL,
  PRIMARY KEY (day)
) PARTITION BY RANGE (day);

CREATE TABLE maintenance_settings (
  server_id integer PRIMARY KEY REFERENCES servers ON DELETE CASCADE,
  settings jsonb NOT NULL,
  encrypted_password text CHECK (encrypted_password LIKE 'v1.%'),
  -- The hosts and the role that the password was typed for. It is sent nowhere else.
  destination jsonb
);

-- What holds for the whole installation, by name.
CREATE TABLE switches (
  name text PRIMARY KEY,
  value jsonb NOT NULL
);

-- This table is its own queue. A job queue would run a dead worker's job again.
CREATE TABLE operations (
  id serial PRIMARY KEY,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  kind text NOT NULL,
  status text NOT NULL,
  trigger text NOT NULL,
  actor text NOT NULL,
  is_dry_run boolean NOT NULL,
  stop_at timestamptz,
  min_gain_percent double precision,
  queued_at timestamptz NOT NULL,
  started_at timestamptz,
  finished_at timestamptz,
  -- Counts claims. A worker writes only while this is still the number that it claimed.
  attempt integer NOT NULL DEFAULT 0,
  -- Until then it is one worker's, or a pending clean-up waits for its next try.
  held_until timestamptz,
  cancel_requested boolean NOT NULL DEFAULT false,
  progress json,
  preview json,
  -- Written before a statement is sent, and erased when nothing of it can be left on the server.
  intent json,
  clean_up json,
  reason text,
  guard text,
  predicted_bytes bigint,
  reclaimed_bytes bigint
);
CREATE INDEX ON operations (server_id, id);
CREATE INDEX ON operations (index_id);
CREATE INDEX operations_with_effect ON operations (reclaimed_bytes) WHERE reclaimed_bytes IS NOT NULL;
CREATE INDEX operations_unfinished ON operations (id) WHERE status IN ('queued', 'running') OR intent IS NOT NULL;

-- No foreign keys: an entry outlives what it speaks of.
CREATE TABLE audit_entries (
  id bigserial PRIMARY KEY,
  at timestamptz NOT NULL,
  actor text NOT NULL,
  server_id integer,
  server_name text,
  operation_id integer,
  action text NOT NULL,
  subject text,
  statement text,
  outcome text NOT NULL,
  detail text
);
CREATE INDEX ON audit_entries (server_id, id);
CREATE INDEX ON audit_entries (operation_id);

CREATE TABLE alert_channels (
  id serial PRIMARY KEY,
  name text NOT NULL UNIQUE,
  kind text NOT NULL,
  enabled boolean NOT NULL,
  routing jsonb NOT NULL,
  digest jsonb,
  next_digest_at timestamptz,
  smtp jsonb,
  -- All of the URL that may be shown.
  origin text,
  encrypted_url text CHECK (encrypted_url LIKE 'v1.%'),
  -- The signing secret, or the SMTP password.
  encrypted_secret text CHECK (encrypted_secret LIKE 'v1.%')
);

-- No foreign key: an alert outlives its server.
CREATE TABLE alerts (
  id bigserial PRIMARY KEY,
  at timestamptz NOT NULL,
  server_id integer NOT NULL,
  kind text NOT NULL,
  severity severity NOT NULL,
  content json NOT NULL
);

-- Both the queue and the log.
CREATE TABLE alert_deliveries (
  id bigserial PRIMARY KEY,
  message_id text NOT NULL,
  channel_id integer NOT NULL REFERENCES alert_channels ON DELETE CASCADE,
  message json NOT NULL,
  -- While this is set, more alerts of one diagnosis may join the message.
  batch text,
  -- Written before the first try, and sent as it is on every try.
  body text,
  status text NOT NULL DEFAULT 'pending',
  created_at timestamptz NOT NULL DEFAULT now(),
  -- Counts claims. A worker writes only while this is still the number that it claimed.
  try_count integer NOT NULL DEFAULT 0,
  held_until timestamptz,
  next_try_at timestamptz NOT NULL,
  give_up_at timestamptz NOT NULL,
  last_tried_at timestamptz,
  outcome text,
  was_refused boolean NOT NULL DEFAULT false
);
CREATE INDEX ON alert_deliveries (channel_id, last_tried_at);
CREATE INDEX alert_deliveries_pending ON alert_deliveries (channel_id, id) WHERE status = 'pending';

-- How much work has ever ended, for the counters of /metrics. It outlives pruning and removed servers.
CREATE TABLE tallies (
  subject text NOT NULL,
  kind text NOT NULL,
  status text NOT NULL,
  count bigint NOT NULL,
  reclaimed_bytes bigint NOT NULL,
  PRIMARY KEY (subject, kind, status)
);

-- Runs at commit and one transaction at a time, so that these few shared rows can cause no deadlock.
CREATE FUNCTION tally_ending() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  ended jsonb := to_jsonb(NEW);
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('leafwatch tallies'));
  INSERT INTO tallies AS t
  VALUES (TG_ARGV[0], coalesce(ended ->> 'kind', ''), NEW.status, 1, greatest((ended ->> 'reclaimed_bytes')::bigint, 0))
  ON CONFLICT (subject, kind, status)
  DO UPDATE SET count = t.count + 1, reclaimed_bytes = t.reclaimed_bytes + excluded.reclaimed_bytes;
  RETURN NULL;
END
$$;
CREATE CONSTRAINT TRIGGER tally AFTER UPDATE OF status ON runs INITIALLY DEFERRED FOR EACH ROW
  WHEN (OLD.status IN ('queued', 'running') AND NEW.status NOT IN ('queued', 'running'))
  EXECUTE FUNCTION tally_ending('run');
CREATE CONSTRAINT TRIGGER tally AFTER UPDATE OF status ON operations INITIALLY DEFERRED FOR EACH ROW
  WHEN (OLD.status IN ('queued', 'running') AND NEW.status NOT IN ('queued', 'running'))
  EXECUTE FUNCTION tally_ending('operation');
CREATE CONSTRAINT TRIGGER tally AFTER UPDATE OF status ON alert_deliveries INITIALLY DEFERRED FOR EACH ROW
  WHEN (OLD.status = 'pending' AND NEW.status <> 'pending')
  EXECUTE FUNCTION tally_ending('delivery');

CREATE TABLE alert_silences (
  id serial PRIMARY KEY,
  server_id integer REFERENCES servers ON DELETE CASCADE,
  tag text,
  kind text,
  index_pattern text,
  until timestamptz NOT NULL,
  note text NOT NULL,
  actor text NOT NULL,
  created_at timestamptz NOT NULL
);

-- Up to which measurement an index's forecast has been looked at, and whether its crossing has been announced.
CREATE TABLE forecast_watches (
  index_id integer PRIMARY KEY REFERENCES indexes ON DELETE CASCADE,
  measured_at timestamptz,
  is_raised boolean NOT NULL
);

CREATE TABLE lab_runs (
  id serial PRIMARY KEY,
  status text NOT NULL,
  request jsonb NOT NULL,
  machine jsonb NOT NULL,
  postgres_versions text[],
  started_at timestamptz NOT NULL,
  finished_at timestamptz,
  -- Counts starts. A process writes only while this is still the number that it began with.
  attempt integer NOT NULL DEFAULT 1,
  -- A running lab that stops updating this was interrupted.
  seen_at timestamptz NOT NULL DEFAULT now(),
  progress jsonb,
  cancel_requested boolean NOT NULL DEFAULT false,
  error text
);
-- Two at once would measure each other.
CREATE UNIQUE INDEX lab_runs_one_running ON lab_runs (status) WHERE status = 'running';

CREATE TABLE lab_cells (
  lab_run_id integer NOT NULL REFERENCES lab_runs ON DELETE CASCADE,
  position integer NOT NULL,
  plan json NOT NULL,
  -- Null while it waits.
  result json,
  PRIMARY KEY (lab_run_id, position)
);

-- The next four are better-auth's. To it, an "account" is one way for a user to sign in.
CREATE TABLE users (
  id serial PRIMARY KEY,
  name text NOT NULL,
  email text NOT NULL UNIQUE,
  email_verified boolean NOT NULL,
  image text,
  role text NOT NULL CHECK (role IN ('admin', 'operator', 'viewer')),
  is_disabled boolean NOT NULL DEFAULT false,
  last_sign_in_at timestamptz,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL
);

CREATE TABLE sessions (
  id serial PRIMARY KEY,
  user_id integer NOT NULL REFERENCES users ON DELETE CASCADE,
  -- No use by itself: a cookie must also be signed with the secret key.
  token text NOT NULL UNIQUE,
  expires_at timestamptz NOT NULL,
  ip_address text,
  user_agent text,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (user_id);

CREATE TABLE accounts (
  id serial PRIMARY KEY,
  user_id integer NOT NULL REFERENCES users ON DELETE CASCADE,
  provider_id text NOT NULL,
  account_id text NOT NULL,
  -- An scrypt hash.
  password text,
  -- A provider's tokens are not kept, so these stay null.
  access_token text,
  refresh_token text,
  id_token text,
  access_token_expires_at timestamptz,
  refresh_token_expires_at timestamptz,
  scope text,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL,
  UNIQUE (provider_id, account_id)
);
CREATE INDEX ON accounts (user_id);

CREATE TABLE verifications (
  id serial PRIMARY KEY,
  identifier text NOT NULL,
  value text NOT NULL,
  expires_at timestamptz NOT NULL,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX ON verifications (identifier);

CREATE TABLE api_tokens (
  id serial PRIMARY KEY,
  user_id integer NOT NULL REFERENCES users ON DELETE CASCADE,
  name text NOT NULL,
  role text NOT NULL CHECK (role IN ('admin', 'operator', 'viewer')),
  -- SHA-256 of the token, and as much of its start as tells it from the others.
  hash text NOT NULL UNIQUE,
  prefix text NOT NULL,
  created_at timestamptz NOT NULL,
  expires_at timestamptz,
  last_used_at timestamptz
);
CREATE INDEX ON api_tokens (user_id);

-- In the store, so that neither a restart nor a second dashboard gives a guesser more tries.
CREATE TABLE sign_in_attempts (
  key text PRIMARY KEY,
  count integer NOT NULL,
  resets_at timestamptz NOT NULL
);

-- A worker that stops updating its row is dead, and its jobs are handed on.
CREATE TABLE workers (
  id text PRIMARY KEY,
  seen_at timestamptz NOT NULL
);

-- Gives a table the partition that holds the moment: a UTC week, or a quarter for what is kept for years.
CREATE FUNCTION ensure_partition(parent text, moment timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET timezone = 'UTC' AS $$
DECLARE
  is_lasting boolean := starts_with(parent, 'daily_') OR parent = 'timing_pairs';
  start timestamptz := date_trunc(CASE WHEN is_lasting THEN 'quarter' ELSE 'week' END, moment);
  child text := parent || to_char(start, '_YYYY_MM_DD');
BEGIN
  IF to_regclass(child) IS NOT NULL THEN RETURN; END IF;
  PERFORM pg_advisory_xact_lock(hashtext('leafwatch partitions'));
  -- The cache behind to_regclass may not have heard of what the lock's last holder made.
  PERFORM FROM pg_class WHERE relname = child AND relnamespace = current_schema()::regnamespace;
  IF FOUND THEN RETURN; END IF;
  -- Unlike PARTITION OF, attaching neither waits for a reader nor holds one up.
  EXECUTE format('CREATE TABLE %I (LIKE %I)', child, parent);
  EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
    parent, child, start, start + CASE WHEN is_lasting THEN interval '3 months' ELSE interval '7 days' END);
END
$$;
