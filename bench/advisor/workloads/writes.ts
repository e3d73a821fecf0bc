import { minuteOf2025, type Workload } from "../workload.ts";

const QUEUES = ["alerts", "exports", "firmware", "mail"];
const NOW = 100_000;

const SCHEMA = `
CREATE TABLE accounts WITH (fillfactor = 80) AS
SELECT g AS id, 'Account ' || md5(g::text) AS name, floor(random() * 1e6)::bigint AS used_bytes
FROM generate_series(1, 4000) g;
ALTER TABLE accounts ADD PRIMARY KEY (id);

CREATE TABLE devices WITH (fillfactor = 80) AS
SELECT g::bigint AS id, 1 + floor(random() * 4000)::int AS account_id, md5(g::text) AS serial,
  floor(random() * 100)::int AS battery_percent, repeat('x', 60) AS label,
  timestamptz '2025-01-01Z' + random() * ${NOW} * interval '1 min' AS last_seen_at
FROM generate_series(1, 20000) g;
ALTER TABLE devices ADD PRIMARY KEY (id), ADD UNIQUE (serial), ADD FOREIGN KEY (account_id) REFERENCES accounts;

CREATE TABLE readings AS
SELECT g::bigint AS id, 1 + floor(random() * 20000)::bigint AS device_id, random() * 100 AS value,
  timestamptz '2025-01-01Z' + g * interval '1 min' AS taken_at
FROM generate_series(1, ${NOW}) g;
ALTER TABLE readings ADD PRIMARY KEY (id);

CREATE TABLE jobs AS
SELECT g::bigint AS id, (ARRAY['${QUEUES.join("', '")}'])[1 + g % 4] AS queue,
  CASE WHEN g > 29500 THEN 'ready' ELSE 'done' END AS state, timestamptz '2025-01-01Z' + g * interval '1 min' AS run_at,
  0 AS attempts, jsonb_build_object('device', g, 'token', md5(g::text)) AS payload
FROM generate_series(1, 30000) g;
ALTER TABLE jobs ADD PRIMARY KEY (id)`;

/**
 * Devices that report in, and a queue of jobs. The reports on silent devices, large accounts and high readings
 * each tempt an index whose writes cost more than it saves.
 */
export const writes: Workload = {
  title: "Write-heavy",
  rounds: 7,
  load: (client) => client.query(SCHEMA),
  statements: {
    heartbeat: {
      calls: 600,
      make: (draw, ordinal) => [
        "UPDATE devices SET last_seen_at = $1, battery_percent = $2 WHERE id = $3",
        minuteOf2025(NOW + ordinal),
        draw.int(0, 99),
        draw.int(1, 20_000),
      ],
    },
    meter: {
      calls: 250,
      make: (draw) => [
        "UPDATE accounts SET used_bytes = used_bytes + $1 WHERE id = $2",
        draw.int(1, 5000),
        draw.int(1, 4000),
      ],
    },
    reading: {
      calls: 500,
      make: (draw, ordinal) => [
        "INSERT INTO readings VALUES ($1, $2, $3, $4)",
        NOW + 1 + ordinal,
        draw.int(1, 20_000),
        draw.int(0, 9999) / 100,
        minuteOf2025(NOW + ordinal),
      ],
    },
    enqueue: {
      calls: 40,
      make: (draw, ordinal) => [
        "INSERT INTO jobs VALUES ($1, $2, 'ready', $3, 0, $4)",
        30_001 + ordinal,
        draw.oneOf(QUEUES),
        minuteOf2025(30_001 + ordinal),
        { device: draw.int(1, 20_000) },
      ],
    },
    claim: {
      calls: 40,
      make: (_, ordinal) => [
        `UPDATE jobs SET state = 'running', attempts = attempts + 1
         WHERE id = (SELECT id FROM jobs WHERE queue = $1 AND state = 'ready' AND run_at <= $2
                     ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED)
         RETURNING id, payload`,
        QUEUES[(ordinal + 1) % QUEUES.length],
        minuteOf2025(NOW),
      ],
    },
    finish: {
      calls: 40,
      make: (_, ordinal) => ["UPDATE jobs SET state = 'done' WHERE id = $1", 29_480 + ordinal],
    },
    devicesOfAccount: {
      calls: 20,
      make: (draw) => [
        "SELECT id, label, last_seen_at FROM devices WHERE account_id = $1 ORDER BY last_seen_at DESC",
        draw.int(1, 4000),
      ],
    },
    latestReadings: {
      calls: 15,
      make: (draw) => [
        "SELECT value, taken_at FROM readings WHERE device_id = $1 ORDER BY taken_at DESC LIMIT 10",
        draw.int(1, 20_000),
      ],
    },
    silentDevices: {
      calls: 3,
      make: (draw) => [
        "SELECT id, account_id FROM devices WHERE last_seen_at < $1 ORDER BY last_seen_at LIMIT 50",
        minuteOf2025(draw.int(1000, 5000)),
      ],
    },
    largeAccounts: {
      calls: 3,
      make: () => ["SELECT id, name FROM accounts ORDER BY used_bytes DESC LIMIT 10"],
    },
    highReadings: {
      calls: 1,
      make: (draw) => ["SELECT device_id, value FROM readings WHERE value > $1", 99.9 + draw.int(0, 9) / 100],
    },
  },
  candidates: [
    "accounts (used_bytes)",
    "devices (account_id)",
    "devices (account_id, last_seen_at)",
    "devices (last_seen_at)",
    "readings (device_id)",
    "readings (device_id, taken_at)",
    "readings (device_id, taken_at) INCLUDE (value)",
    "readings (value)",
    "jobs (state)",
    "jobs (state, run_at)",
    "jobs (queue, state)",
    "jobs (queue, state, run_at)",
    "jobs (queue, run_at) WHERE state = 'ready'",
    "jobs (run_at) WHERE state = 'ready'",
  ],
  droppable: [],
};
