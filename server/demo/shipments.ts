import type pg from "pg";

// The advisor's story: a frequent query reads the whole table for want of an index.

const CUSTOMER_COUNT = 20_000;
const LOOKUPS_PER_STEP = 4;

const TABLE = `
  CREATE TABLE shipments (id integer NOT NULL, customer_id integer NOT NULL, carrier text NOT NULL,
    tracking_code text NOT NULL, shipped_at timestamptz NOT NULL);
  INSERT INTO shipments
  SELECT n, abs(hashint4(n) % ${CUSTOMER_COUNT}), (ARRAY['post', 'courier', 'freight'])[1 + n % 3], md5(n::text),
    now() - n * interval '3 minutes'
  FROM generate_series(1, 120000) n;
  ALTER TABLE shipments ADD PRIMARY KEY (id)`;

const SLOW_QUERY =
  "SELECT id, carrier, tracking_code, shipped_at FROM shipments WHERE customer_id = $1 ORDER BY shipped_at DESC LIMIT 10";

/** Apart from the rest of the shop, since a demo that an earlier release made lacks only this. */
export async function loadShipments(client: pg.Client): Promise<void> {
  const { rows } = await client.query("SELECT to_regclass('shipments') IS NULL AS is_missing");
  if (!rows[0].is_missing) return;
  await client.query(TABLE);
  await client.query("VACUUM ANALYZE shipments");
}

export async function lookUpShipments(client: pg.Client, step: number): Promise<void> {
  for (let lookup = 0; lookup < LOOKUPS_PER_STEP; lookup += 1)
    await client.query(SLOW_QUERY, [(step * LOOKUPS_PER_STEP + lookup) % CUSTOMER_COUNT]);
}
