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
