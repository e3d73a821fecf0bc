-- Checks for corruption. They are kept by node, since each has its own files and its own collation library.
ALTER TYPE run_kind ADD VALUE 'integrity';
ALTER TABLE servers ADD COLUMN integrity_schedule jsonb, ADD COLUMN next_integrity_at timestamptz;

CREATE TABLE integrity_states (
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  -- Of the newest check. The columns up to pass_methods count only while the index has this file.
  file_node bigint,
  checked_at timestamptz,
  unchecked_reason text,
  corruption json,
  last_pass json,
  passed_at timestamptz,
  full_pass_at timestamptz,
  is_pass_full boolean NOT NULL DEFAULT false,
  pass_methods text[] DEFAULT '{}',
  -- A full check is waiting for a run, and where one has stopped.
  is_due boolean NOT NULL DEFAULT false,
  progress json,
  PRIMARY KEY (index_id, server_id)
);
CREATE INDEX ON integrity_states (server_id, is_due);

CREATE TABLE integrity_checks (
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  started_at timestamptz NOT NULL,
  checked_at timestamptz NOT NULL,
  report json NOT NULL,
  PRIMARY KEY (index_id, server_id, started_at)
);
CREATE INDEX ON integrity_checks (server_id);

CREATE TABLE integrity_totals (
  server_id integer PRIMARY KEY REFERENCES servers ON DELETE CASCADE,
  sums json NOT NULL,
  passes json NOT NULL
);

-- How many of its indexes a check for corruption had passed or failed at the last diagnosis.
ALTER TABLE databases ADD COLUMN verified_count integer NOT NULL DEFAULT 0;

DROP INDEX findings_worst_first;
CREATE INDEX findings_worst_first ON findings (severity, (kind <> 'corrupt'), bytes_at_stake DESC NULLS LAST, id) WHERE is_open;

-- Our own record of each database's collations, and of the indexes that they have changed under.
CREATE TABLE collation_records (
  database_id integer PRIMARY KEY REFERENCES databases ON DELETE CASCADE,
  record text NOT NULL
);

ALTER TABLE node_readings ADD COLUMN collations jsonb, ADD COLUMN checksums jsonb;

-- The last damaged page that a scan met.
ALTER TABLE table_states ADD COLUMN damage jsonb;
