import type pg from "pg";

/** One table of a small shop, and the way that it is used. */
export interface Scenario {
  /** Creates and fills the table, then builds its indexes, so that they start fresh. */
  setUp: string;
  /** A second's work. `$1` is the step's number, from 1. */
  step: string[];
  /** A table to vacuum every few steps, since deleted rows leave an index only then. */
  vacuum: string | null;
}

// Every table stops growing at some step, so the demo can run for days.

const SESSIONS = { atStart: 250_000, perStep: 500, atMost: 700_000 };

/** Inserts all over the key space split pages in waves, then settle near 70% dense and 50% fragmented. */
const randomKeys: Scenario = {
  setUp: `
    CREATE TABLE sessions (id uuid NOT NULL, customer_id integer NOT NULL, started_at timestamptz DEFAULT now());
    INSERT INTO sessions SELECT md5(n::text)::uuid, n % 50000 FROM generate_series(1, ${SESSIONS.atStart}) n;
    ALTER TABLE sessions ADD PRIMARY KEY (id);
    CREATE INDEX sessions_customer_hash ON sessions USING hash (customer_id)`,
  step: [
    `WITH batch AS (
       SELECT ${SESSIONS.atStart} + $1::bigint * ${SESSIONS.perStep} - i AS n
       FROM generate_series(0, ${SESSIONS.perStep - 1}) i
     ), expired AS (
       DELETE FROM sessions
       WHERE id = ANY (ARRAY(SELECT md5((n - ${SESSIONS.atMost})::text)::uuid FROM batch WHERE n > ${SESSIONS.atMost}))
     )
     INSERT INTO sessions SELECT md5(n::text)::uuid, n % 50000 FROM batch`,
  ],
  vacuum: null,
};

const JOBS = { backlog: 150_000, perStep: 500, failOneIn: 200, keepFailedFor: 900_000 };

/** Finished jobs are deleted, but each failed one that stays keeps an almost empty page in the index. */
const queue: Scenario = {
  setUp: `
    CREATE TABLE jobs (id bigint NOT NULL, task text DEFAULT 'send_email', queued_at timestamptz DEFAULT now());
    INSERT INTO jobs SELECT generate_series(1, ${JOBS.backlog});
    ALTER TABLE jobs ADD PRIMARY KEY (id)`,
  step: [
    `INSERT INTO jobs
     SELECT ${JOBS.backlog} + ($1::bigint - 1) * ${JOBS.perStep} + i FROM generate_series(1, ${JOBS.perStep}) i`,
    `DELETE FROM jobs
     WHERE id > ($1::bigint - 1) * ${JOBS.perStep} AND id <= $1 * ${JOBS.perStep}
       AND hashint8(id) % ${JOBS.failOneIn} <> 0`,
    `DELETE FROM jobs WHERE id <= $1::bigint * ${JOBS.perStep} - ${JOBS.keepFailedFor}`,
  ],
  vacuum: "jobs",
};

const AUDIT = { atStart: 400_000, perStep: 550, kept: 60_000 };

/** Purging by age empties one end of the primary key, and thins every page of the other B-tree. The GIN index keeps every key that it ever had. */
const purge: Scenario = {
  setUp: `
    CREATE TABLE audit_log (id bigint NOT NULL, resource text NOT NULL, logged_at timestamptz NOT NULL,
      order_ids integer[] NOT NULL);
    INSERT INTO audit_log
    SELECT n, '/shop/customers/' || n % 9973 || '/orders', clock_timestamp(), ARRAY[n]
    FROM generate_series(1, ${AUDIT.atStart}) n;
    ALTER TABLE audit_log ADD PRIMARY KEY (id);
    CREATE INDEX audit_log_resource_idx ON audit_log (resource, logged_at);
    CREATE INDEX audit_log_order_ids_idx ON audit_log USING gin (order_ids)`,
  step: [
    `DELETE FROM audit_log
     WHERE id > ($1::bigint - 1) * ${AUDIT.perStep}
       AND id <= least($1 * ${AUDIT.perStep}, ${AUDIT.atStart - AUDIT.kept})`,
  ],
  vacuum: "audit_log",
};

const ORDERS = { count: 200_000, perStep: 400 };

/** Each update moves an entry to the end of the index, and leaves a hole that no later key fits in. */
const updateChurn: Scenario = {
  setUp: `
    CREATE TABLE orders (id integer NOT NULL, revision integer NOT NULL, updated_at timestamptz NOT NULL);
    INSERT INTO orders SELECT n, 1, clock_timestamp() FROM generate_series(1, ${ORDERS.count}) n;
    ALTER TABLE orders ADD PRIMARY KEY (id);
    CREATE INDEX orders_updated_at_idx ON orders (updated_at, id)`,
  step: [
    `UPDATE orders SET revision = revision + 1, updated_at = clock_timestamp()
     WHERE id = ANY (ARRAY(
       SELECT 1 + abs(hashint8($1::bigint * ${ORDERS.perStep} + i) % ${ORDERS.count})
       FROM generate_series(1, ${ORDERS.perStep}) i))`,
  ],
  vacuum: "orders",
};

const PRODUCTS = { count: 150_000, perStep: 100 };

/** The control: just as busy, but its updates touch no indexed column and fit on their page. */
const healthy: Scenario = {
  setUp: `
    CREATE TABLE products (id integer NOT NULL, in_stock integer NOT NULL) WITH (fillfactor = 80);
    INSERT INTO products SELECT n, 100 FROM generate_series(1, ${PRODUCTS.count}) n;
    ALTER TABLE products ADD PRIMARY KEY (id)`,
  step: [
    `UPDATE products SET in_stock = (in_stock + 99) % 101
     WHERE id = ANY (ARRAY(
       SELECT 1 + abs(hashint8($1::bigint * ${PRODUCTS.perStep} + i) % ${PRODUCTS.count})
       FROM generate_series(1, ${PRODUCTS.perStep}) i))`,
  ],
  vacuum: null,
};

export const SCENARIOS: readonly Scenario[] = [randomKeys, queue, purge, updateChurn, healthy];

// What the shop already suffers from when the demo starts. The workload leaves these tables alone.

const UNIQUE_VIOLATION = "23505";

/** Long keys make a large index from few rows, which keeps the start quick. */
export const FAULTY_TABLES = `
  CREATE TABLE search_cache (cache_key text COLLATE "C" NOT NULL, age_days integer NOT NULL);
  INSERT INTO search_cache SELECT repeat(md5(n::text), 12), n % 90 FROM generate_series(1, 90000) n;
  CREATE INDEX search_cache_key_idx ON search_cache (cache_key);
  DELETE FROM search_cache WHERE age_days >= 7;

  CREATE TABLE customers (id integer NOT NULL, email text NOT NULL);
  INSERT INTO customers SELECT n, 'customer' || n % 49999 || '@example.com' FROM generate_series(1, 50000) n;
  ALTER TABLE customers ADD PRIMARY KEY (id);
  CREATE INDEX customers_id_idx ON customers (id)`;

/**
 * The server adds nothing to an index that is not ready, and does not enforce it. So the last 300 cards have no
 * entry, and three of them repeat an earlier card's code.
 */
export const CORRUPT_TABLE = `
  CREATE TABLE gift_cards (id integer NOT NULL, code text COLLATE "C" NOT NULL, balance_cents integer DEFAULT 2500);
  INSERT INTO gift_cards SELECT n, upper(left(md5(n::text), 12)) FROM generate_series(1, 9700) n;
  CREATE UNIQUE INDEX gift_cards_code_key ON gift_cards (code);
  UPDATE pg_index SET indisready = false, indisvalid = false WHERE indexrelid = 'gift_cards_code_key'::regclass;
  INSERT INTO gift_cards
  SELECT n, upper(left(md5((CASE WHEN n % 100 = 0 THEN n / 100 ELSE n END)::text), 12))
  FROM generate_series(9701, 10000) n;
  UPDATE pg_index SET indisready = true, indisvalid = true WHERE indexrelid = 'gift_cards_code_key'::regclass`;

/** What cannot run in a transaction. It is safe to repeat. */
export async function finishFaults(client: pg.Client): Promise<void> {
  // Counters that arrived after the VACUUM would report the deleted rows as still dead.
  await client.query("SELECT pg_stat_force_next_flush()");
  await client.query("VACUUM (INDEX_CLEANUP ON, TRUNCATE false, PARALLEL 0) search_cache");
  // Two customers share an address, so this build fails and leaves its index invalid.
  await client
    .query("CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS customers_email_key ON customers (email)")
    .catch((error: pg.DatabaseError) => {
      if (error.code !== UNIQUE_VIOLATION) throw error;
    });
}
