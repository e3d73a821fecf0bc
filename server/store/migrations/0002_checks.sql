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

-- A history breaks where a server is restored or replaced. `lineage` holds what the next listing is compared with.
ALTER TYPE index_event_kind ADD VALUE 'break';
ALTER TABLE indexes ADD COLUMN broken_at timestamptz;
ALTER TABLE databases ADD COLUMN broken_at timestamptz, ADD COLUMN lineage jsonb;
UPDATE databases d SET lineage = (
  SELECT jsonb_build_object('listed', reading, 'primary', CASE WHEN v.node ->> 'role' = 'primary' THEN reading END, 'pendingBreak', NULL)
  FROM servers v, jsonb_build_object(
    'serverId', v.id, 'systemIdentifier', v.node -> 'systemIdentifier', 'role', v.node -> 'role', 'startedAt', v.node -> 'startedAt',
    'databaseOid', d.oid, 'major', (d.conditions ->> 'versionNumber')::int / 10000,
    'walPosition', CASE WHEN v.node ->> 'role' = 'primary' THEN d.wal_position END,
    'readAt', NULL, 'walSegmentBytes', NULL, 'timeline', NULL, 'recoveryEndPosition', NULL, 'lastReplayedAt', NULL, 'nextTransactionId', NULL,
    'sharedResetSeconds', NULL, 'commitCount', NULL, 'hasCounters', true, 'wasStandby', false) AS reading
  WHERE v.cluster_id = d.cluster_id AND v.is_scanned AND jsonb_typeof(v.node) = 'object')
WHERE listed_at IS NOT NULL;

-- What each server last showed of a database. The next reading tells from it whether counters were lost.
CREATE TABLE node_readings (
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  server_id integer NOT NULL REFERENCES servers ON DELETE CASCADE,
  reading jsonb NOT NULL,
  PRIMARY KEY (database_id, server_id)
);
CREATE INDEX ON node_readings (server_id);

-- Servers with one key are the same node. Each of its databases is watched in one cluster, which the others name.
ALTER TABLE servers ADD COLUMN node_key text;
UPDATE servers SET node_key = node ->> 'startedAt';
ALTER TABLE databases ADD COLUMN watched_in_id integer REFERENCES clusters ON DELETE SET NULL;

-- Each server has a time limit of its own for connecting.
UPDATE servers SET address = address || '{"connectTimeoutSeconds": 45}';

-- Earlier figures from pgstattuple and from estimates have no lower end, so they are taken again. An estimate of
-- no gain that came with a caveat could not rule one out.
UPDATE index_states SET change_mark = NULL WHERE source IN ('estimate', 'pgstattuple');
WITH unknown AS (
  UPDATE index_states SET reclaimable_bytes = NULL, figures = figures - 'rebuilt_bytes'
  WHERE source = 'estimate' AND reclaimable_bytes = 0 AND figures ? 'caveat' RETURNING index_id
)
INSERT INTO stale_totals (database_id) SELECT DISTINCT database_id FROM indexes WHERE id IN (TABLE unknown);
