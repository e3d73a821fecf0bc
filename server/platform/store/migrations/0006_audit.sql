ALTER TABLE audit_entries
  -- The old and new value of each setting that changed.
  ADD changes jsonb,
  -- How many failed sign-ins the entry stands for.
  ADD count integer NOT NULL DEFAULT 1;

-- Failed sign-ins share one entry for each account, cause and hour.
CREATE UNIQUE INDEX audit_entries_failed_sign_ins
  ON audit_entries (actor, detail, date_trunc('hour', at AT TIME ZONE 'UTC'))
  WHERE action = 'failed-sign-in';
