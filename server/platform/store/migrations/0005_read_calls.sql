-- Null where the watched server does not count read calls, and for every pair timed before this.
ALTER TABLE timing_pairs ADD on_read_calls bigint, ADD off_read_calls bigint;
