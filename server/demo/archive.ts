import type pg from "pg";

// A second database, which stands for a managed server: it has no extension, so it is measured by the row sample.

const TABLES = `
  CREATE TABLE page_views (id integer PRIMARY KEY, url text COLLATE "C" NOT NULL);
  INSERT INTO page_views SELECT n, '/search?q=' || repeat(md5(n::text), 15) FROM generate_series(1, 30000) n;
  CREATE INDEX page_views_url_idx ON page_views (url);
  DELETE FROM page_views WHERE id % 10 <> 0;

  CREATE TABLE invoices (id integer PRIMARY KEY, total_cents integer NOT NULL, rendered_html text);
  INSERT INTO invoices SELECT n, n % 977 * 100, repeat('<tr></tr>', 150) FROM generate_series(1, 10000) n;
  ALTER TABLE invoices DROP COLUMN rendered_html`;

/** The tables change owner afterwards, so a load that was interrupted is finished, and a fault that was mended stays so. */
export async function loadArchive(client: pg.Client): Promise<void> {
  const { rows } = await client.query(
    "SELECT tableowner = current_user AS is_unfinished FROM pg_tables WHERE tablename = 'invoices'",
  );
  if (rows.length === 0) await client.query(TABLES);
  else if (!rows[0].is_unfinished) return;
  // Counters that arrived after the VACUUM would report the deleted rows as still dead.
  await client.query("SELECT pg_stat_force_next_flush()");
  await client.query("VACUUM (ANALYZE, INDEX_CLEANUP ON, PARALLEL 0) page_views, invoices");
}
