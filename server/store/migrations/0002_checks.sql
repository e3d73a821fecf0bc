-- What could not be checked is stored beside what was found.

-- The readings that the server refused.
ALTER TABLE databases ADD COLUMN unread jsonb NOT NULL DEFAULT '[]';
UPDATE servers SET report = report || '{"unread": []}' WHERE jsonb_typeof(report) = 'object';

-- Counts of the indexes that miss a check, by reason. Null until the database has been diagnosed.
ALTER TABLE databases ADD COLUMN unchecked jsonb;

-- Which checks an index passed, and why others were not made. JSON, kept as text to be compared quickly.
CREATE TABLE index_checks (
  index_id integer PRIMARY KEY REFERENCES indexes ON DELETE CASCADE,
  checks text NOT NULL
);

-- A failure to read an index is a blind spot. A kind whose pages are never read is not.
ALTER TABLE index_states ADD COLUMN skip_kind text;
UPDATE index_states SET skip_kind = CASE WHEN skip_reason ~ '^(Size only|Invalid|Unlogged)' THEN 'limit' ELSE 'error' END
WHERE skip_reason IS NOT NULL;

CREATE INDEX findings_waiting ON findings (index_id) WHERE waiting_since IS NOT NULL;

-- The stored findings came from earlier rules, so each server is due at once.
UPDATE servers SET next_snapshot_at = now() WHERE next_snapshot_at > now();
