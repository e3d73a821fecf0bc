-- The workload from pg_stat_statements, and the advisor's results.
ALTER TYPE run_kind ADD VALUE 'advisor';
ALTER TABLE servers ADD COLUMN reads_statements boolean NOT NULL DEFAULT false,
  ADD COLUMN viewers_see_query_text boolean NOT NULL DEFAULT false,
  ADD COLUMN advisor_schedule jsonb, ADD COLUMN next_advisor_at timestamptz, ADD COLUMN advisor_max_bytes bigint;
UPDATE servers SET advisor_schedule = '{"kind": "interval", "seconds": 86400}', next_advisor_at = now() + interval '1 day';

-- A node's last counters, which the next reading is compared with.
CREATE TABLE statement_readings (
  server_id integer PRIMARY KEY REFERENCES servers ON DELETE CASCADE,
  -- When its history began, and since when the server had been counting by then.
  first_read_at timestamptz,
  counted_since timestamptz,
  read_at timestamptz,
  eviction_count float8,
  problem json,
  reading text
);

CREATE TABLE statements (
  id bigserial PRIMARY KEY,
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  query_id bigint NOT NULL,
  -- The only query text in the store.
  text text,
  roles text[],
  first_seen_at timestamptz NOT NULL,
  last_seen_at timestamptz NOT NULL,
  is_planned boolean NOT NULL DEFAULT false,
  unplanned_reason text,
  UNIQUE (database_id, query_id)
);

-- Every statement's sums over all nodes, by day in UTC. A baseline is what had been counted before its first reading.
CREATE TABLE statement_days (
  statement_id bigint NOT NULL REFERENCES statements ON DELETE CASCADE,
  day timestamptz NOT NULL,
  calls float8 NOT NULL,
  total_ms float8 NOT NULL,
  rows float8 NOT NULL,
  blocks_hit float8 NOT NULL,
  blocks_read float8 NOT NULL,
  wal_bytes float8,
  is_baseline boolean NOT NULL,
  PRIMARY KEY (statement_id, day, is_baseline)
);

-- What one node counted for a top statement between two readings. It outlives the node.
CREATE TABLE statement_samples (
  statement_id bigint NOT NULL REFERENCES statements ON DELETE CASCADE,
  at timestamptz NOT NULL,
  from_at timestamptz NOT NULL,
  calls float8 NOT NULL,
  total_ms float8 NOT NULL,
  rows float8 NOT NULL,
  blocks_hit float8 NOT NULL,
  blocks_read float8 NOT NULL,
  wal_bytes float8,
  server_id integer NOT NULL,
  PRIMARY KEY (statement_id, at, server_id)
);

-- The indexes that each statement's last plan scans, and the index that would take over from each.
CREATE TABLE statement_indexes (
  statement_id bigint NOT NULL REFERENCES statements ON DELETE CASCADE,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  fallback_id integer,
  is_fallback_known boolean NOT NULL,
  PRIMARY KEY (statement_id, index_id)
);
CREATE INDEX ON statement_indexes (index_id);

CREATE TABLE database_advice (
  database_id integer PRIMARY KEY REFERENCES databases ON DELETE CASCADE,
  advised_at timestamptz NOT NULL,
  coverage json NOT NULL
);

CREATE TABLE suggestions (
  id serial PRIMARY KEY,
  table_id integer NOT NULL REFERENCES tables ON DELETE CASCADE,
  -- Of its definition.
  digest text NOT NULL,
  suggestion json NOT NULL,
  saved_ms float8 NOT NULL,
  first_suggested_at timestamptz NOT NULL,
  suggested_at timestamptz NOT NULL,
  closed_at timestamptz,
  -- The index that covers it, if that is why it closed.
  index_id integer,
  UNIQUE (table_id, digest)
);

-- A node's last counters of a database's tables, by OID, which its next reading is compared with.
CREATE TABLE table_usage (
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  observed_since timestamptz NOT NULL,
  observed_at timestamptz NOT NULL,
  counter_window jsonb NOT NULL,
  counts text NOT NULL,
  PRIMARY KEY (database_id, server_id)
);
CREATE INDEX ON table_usage (server_id);

-- What one node counted for a table between two readings, unless that was nothing. A numeric 0 takes 3 bytes.
CREATE TABLE table_counts (
  since timestamptz NOT NULL,
  until timestamptz NOT NULL,
  table_id integer NOT NULL REFERENCES tables ON DELETE CASCADE,
  sequential_scan_count numeric(19) NOT NULL,
  index_scan_count numeric(19) NOT NULL,
  insert_count numeric(19) NOT NULL,
  update_count numeric(19) NOT NULL,
  delete_count numeric(19) NOT NULL,
  hot_update_count numeric(19) NOT NULL,
  new_page_update_count numeric(19) NOT NULL,
  PRIMARY KEY (table_id, until)
) PARTITION BY RANGE (until);

ALTER TABLE index_usage ADD COLUMN entries_written bigint, ADD COLUMN is_written_bound boolean NOT NULL DEFAULT false;

-- As of the database's last diagnosis.
CREATE TABLE unscanned_indexes (
  database_id integer PRIMARY KEY REFERENCES databases ON DELETE CASCADE,
  list text NOT NULL
);

-- The build of a new index names its table, and its index only once a snapshot has seen that.
ALTER TABLE operations ALTER index_id DROP NOT NULL, ADD COLUMN table_id integer REFERENCES tables ON DELETE CASCADE,
  ADD COLUMN build_order json;
CREATE INDEX ON operations (table_id);

-- An index was created, dropped or rebuilt between two listings, and what that did to the statements.
CREATE TABLE proofs (
  id serial PRIMARY KEY,
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  change text NOT NULL,
  listed_before timestamptz NOT NULL,
  -- Calls between these two count for neither side.
  began_at timestamptz NOT NULL,
  ended_at timestamptz NOT NULL,
  -- Until it is final, these have their intervals kept even if they are not among the top statements.
  statement_ids bigint[] DEFAULT '{}',
  subjects json,
  result json,
  is_final boolean NOT NULL DEFAULT false,
  has_alerted boolean NOT NULL DEFAULT false
);
CREATE INDEX ON proofs (index_id);

-- The tables that a statement updates, with the columns that it sets. Null until it is parsed for that.
ALTER TABLE statements ADD COLUMN updates json;
