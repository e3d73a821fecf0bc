-- Unlike best_bytes_per_row it outlasts a rebuild, since it names the file that it is of.
ALTER TABLE index_states ADD COLUMN best_state jsonb;

-- How much of its table a search through a BRIN index reads.
ALTER TABLE measurements
  ADD COLUMN search_read_percent real,
  ADD COLUMN search_read_margin_points real,
  ADD COLUMN rebuilt_read_percent real,
  ADD COLUMN least_read_percent real,
  ADD COLUMN unsummarized_percent real;
ALTER TABLE daily_measurements
  ADD COLUMN search_read_percent real,
  ADD COLUMN search_read_margin_points real,
  ADD COLUMN rebuilt_read_percent real,
  ADD COLUMN least_read_percent real,
  ADD COLUMN unsummarized_percent real,
  ADD COLUMN search_read_percent_min real, ADD COLUMN search_read_percent_min_at timestamptz,
  ADD COLUMN search_read_percent_max real, ADD COLUMN search_read_percent_max_at timestamptz,
  ADD COLUMN rebuilt_read_percent_min real, ADD COLUMN rebuilt_read_percent_min_at timestamptz,
  ADD COLUMN rebuilt_read_percent_max real, ADD COLUMN rebuilt_read_percent_max_at timestamptz,
  ADD COLUMN unsummarized_percent_min real, ADD COLUMN unsummarized_percent_min_at timestamptz,
  ADD COLUMN unsummarized_percent_max real, ADD COLUMN unsummarized_percent_max_at timestamptz;

-- The recall of vector indexes.
ALTER TYPE run_kind ADD VALUE 'recall';
ALTER TABLE servers ADD COLUMN recall_schedule jsonb, ADD COLUMN next_recall_at timestamptz;
ALTER TABLE indexes
  ADD COLUMN application_setting integer,
  -- For an index that is trained when it is built: the first count of its rows that was seen, and of which file.
  ADD COLUMN first_row_count double precision,
  ADD COLUMN counted_file_node bigint;

CREATE TABLE recall_measurements (
  index_id integer NOT NULL REFERENCES indexes ON DELETE CASCADE,
  measured_at timestamptz NOT NULL,
  recall json NOT NULL,
  PRIMARY KEY (index_id, measured_at)
);
