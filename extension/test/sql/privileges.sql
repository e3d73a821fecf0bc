CREATE ROLE regress_leafwatch;
CREATE TABLE secret (k int PRIMARY KEY) WITH (autovacuum_enabled = off);
CREATE INDEX secret_hash ON secret USING hash (k);
INSERT INTO secret VALUES (1), (2);
DELETE FROM secret WHERE k = 1;

-- Owning the table is not enough.
ALTER TABLE secret OWNER TO regress_leafwatch;
SET ROLE regress_leafwatch;
SELECT leaf_pages FROM leafwatch_pgstatindex('secret_pkey');
SELECT live_items FROM leafwatch_pgstathashindex('secret_hash');
SELECT dead_entries FROM leafwatch_btree('secret_pkey');
SELECT live_entries FROM leafwatch_range_probe('secret_pkey', 0);
SELECT counts -> 'live_items' AS live_items FROM leafwatch_pages('secret_hash');
SELECT dead_entries FROM leafwatch_predict('secret_hash');
SELECT live_rows FROM leafwatch_table('secret');
SELECT leafwatch_read_path() IN ('stream', 'plain') AS anyone_may_ask;
RESET ROLE;

-- pg_stat_scan_tables is, with no right on the table.
ALTER TABLE secret OWNER TO CURRENT_USER;
GRANT pg_stat_scan_tables TO regress_leafwatch;
SET ROLE regress_leafwatch;
SELECT has_table_privilege('secret', 'SELECT') AS may_read_table;
SELECT leaf_pages FROM leafwatch_pgstatindex('secret_pkey');
SELECT live_items FROM leafwatch_pgstathashindex('secret_hash');
SELECT dead_entries FROM leafwatch_btree('secret_pkey');
SELECT live_entries FROM leafwatch_range_probe('secret_pkey', 0);
SELECT counts -> 'live_items' AS live_items FROM leafwatch_pages('secret_hash');
SELECT dead_entries FROM leafwatch_predict('secret_hash');
SELECT live_rows FROM leafwatch_table('secret');
RESET ROLE;
DROP ROLE regress_leafwatch;

-- The extension can move.
CREATE SCHEMA elsewhere;
ALTER EXTENSION leafwatch SET SCHEMA elsewhere;
SELECT leaf_pages FROM elsewhere.leafwatch_pgstatindex('secret_pkey');
ALTER EXTENSION leafwatch SET SCHEMA public;
