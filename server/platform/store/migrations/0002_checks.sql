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

-- What each channel has been told of a topic: 'server 1', 'finding 2' or 'operation 3'. A row outlives its topic, so
-- that the channel can be told of a removal.
CREATE TABLE announcements (
  topic text NOT NULL,
  channel_id integer NOT NULL REFERENCES alert_channels ON DELETE CASCADE,
  -- A start was queued, and no end since.
  is_open boolean NOT NULL,
  -- The start in `event` was held back, and is still to be sent.
  is_owed boolean NOT NULL,
  -- A start has reached the receiver, or may have, and its end has not.
  is_heard boolean NOT NULL DEFAULT false,
  event json NOT NULL,
  origin json NOT NULL,
  changed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (topic, channel_id)
);

-- A channel counts as told of the present troubles that its routing takes.
WITH places AS (
  SELECT i.id, v.id AS server_id, format('%s.%s in %s', i.schema_name, i.name, d.name) AS label,
    jsonb_build_object('indexId', i.id, 'database', d.name, 'schema', i.schema_name, 'name', i.name,
      'findingId', NULL, 'operationId', NULL) AS subject,
    ARRAY(SELECT DISTINCT unnest(tags) FROM servers WHERE cluster_id = d.cluster_id) AS tags
  FROM indexes i JOIN databases d ON d.id = i.database_id JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
  WHERE d.is_watched
), troubles (topic, server_id, tags, kinds, severity, title, detail, path, subject, is_told) AS (
  SELECT 'server ' || id, id, tags, ARRAY[trouble ->> 'kind'],
    CASE trouble ->> 'kind' WHEN 'server-unreachable' THEN 'critical' ELSE 'warning' END::severity,
    CASE trouble ->> 'kind' WHEN 'server-unreachable' THEN 'The server cannot be reached' ELSE 'Snapshots have stopped' END,
    trouble ->> 'detail', '/servers/' || id, NULL::jsonb, trouble ->> 'isSilenced' <> 'true'
  FROM servers WHERE json_typeof(trouble) = 'object'
  UNION ALL
  SELECT 'finding ' || f.id, server_id, tags, '{finding-opened,finding-worsened}', worst_severity, 'Finding opened on ' || label,
    NULL, '/findings/' || f.id, subject || jsonb_build_object('findingId', f.id, 'summary', diagnosis ->> 'summary'), true
  FROM findings f JOIN places p ON p.id = f.index_id WHERE is_open
  UNION ALL
  SELECT 'operation ' || o.id, o.server_id, tags, '{clean-up-pending}', 'warning', format('Clean-up after the rebuild of %s is pending', label),
    NULL, '/operations/' || o.id, subject || jsonb_build_object('operationId', o.id, 'summary', clean_up ->> 'summary'), true
  FROM operations o JOIN places p ON p.id = o.index_id WHERE clean_up ->> 'status' = 'pending'
)
INSERT INTO announcements (topic, channel_id, is_open, is_owed, is_heard, event, origin)
SELECT topic, c.id, is_told, NOT is_told, is_told,
  json_build_object('kind', kinds[1], 'severity', severity, 'isResolved', false, 'title', title, 'detail', detail, 'path', path, 'subject', subject),
  json_build_object('serverId', v.id, 'serverName', v.name, 'tags', t.tags)
FROM troubles t JOIN servers v ON v.id = t.server_id
JOIN alert_channels c ON severity <= (routing ->> 'minSeverity')::severity
  AND (routing -> 'kinds' = 'null' OR routing -> 'kinds' ?| kinds) AND (routing -> 'tags' = '[]' OR routing -> 'tags' ?| t.tags);

-- Nothing is sent to a channel before this time, which Retry-After and Slack's rate limit set.
ALTER TABLE alert_channels ADD COLUMN resume_at timestamptz;

-- `items` are the events that an undelivered message is made of. Messages that share one of their `topics` go in order.
ALTER TABLE alert_deliveries ADD COLUMN items json, ADD COLUMN server_id integer,
  ADD COLUMN topics text[] DEFAULT '{}',
  ADD COLUMN starts text[] DEFAULT '{}',
  ADD COLUMN ends text[] DEFAULT '{}';
CREATE INDEX alert_deliveries_failed ON alert_deliveries (channel_id, id) WHERE status = 'failed';
UPDATE alert_deliveries SET server_id = (message #>> '{alerts,0,serverId}')::int, topics = ARRAY(
  SELECT coalesce('finding ' || (subject ->> 'findingId'), 'operation ' || (subject ->> 'operationId'),
    'index ' || (subject ->> 'indexId'), 'server ' || (alert ->> 'serverId'))
  FROM json_array_elements(message -> 'alerts') AS alert LEFT JOIN json_array_elements(alert -> 'subjects') AS subject ON true);

-- The quoted names of the partitions that an operation is limited to. Empty is all of them.
ALTER TABLE operations ADD COLUMN partitions text[] DEFAULT '{}';

-- Snoozes and dismissals are listed also while their findings are closed.
DROP INDEX findings_set_aside;
CREATE INDEX findings_set_aside ON findings (index_id) WHERE is_dismissed OR snoozed_until IS NOT NULL;

-- A time in the year 10000 could be stored, but not read back.
UPDATE findings SET snoozed_until = '9999-12-31 23:59:59Z' WHERE snoozed_until >= '10000-01-01 00:00Z';
UPDATE alert_silences SET until = '9999-12-31 23:59:59Z' WHERE until >= '10000-01-01 00:00Z';
UPDATE operations SET stop_at = '9999-12-31 23:59:59Z' WHERE stop_at >= '10000-01-01 00:00Z';
