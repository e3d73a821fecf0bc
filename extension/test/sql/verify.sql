-- Every index of a table, in full and by a sample.
CREATE FUNCTION verify_all(regclass)
RETURNS TABLE (index regclass, faults bigint, entries bigint, rows bigint, sampled_faults bigint) LANGUAGE sql AS $$
    SELECT indexrelid::regclass, whole.fault_count, whole.visible_entries, whole.checked_rows, part.fault_count
    FROM pg_index, leafwatch_verify(indexrelid) whole, leafwatch_verify(indexrelid, 20, 1) part
    WHERE indrelid = $1 ORDER BY indexrelid::regclass::text COLLATE "C" $$;
CREATE FUNCTION noise(seed int, pieces int) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(md5(seed || '/' || g), '') FROM generate_series(1, pieces) g $$;

-- Sound indexes of many kinds, over rows of every history.
CREATE TYPE verify_pair AS (a int, b text);
CREATE TABLE shapes_of_keys (id int PRIMARY KEY, gone text, few int, amount numeric, label name, long text, outside text,
    doc jsonb, tags text[], span numrange, pair verify_pair, address inet, bits varbit, spot point, hot int)
    WITH (autovacuum_enabled = off, fillfactor = 70);
ALTER TABLE shapes_of_keys ALTER outside SET STORAGE EXTERNAL;
INSERT INTO shapes_of_keys
SELECT g, 'x', nullif(g % 4, 0), round(g % 50, g % 3), 'n' || g % 70, repeat(g::text, CASE WHEN g % 20 = 0 THEN 3000 ELSE 1 END),
    noise(g, CASE WHEN g % 100 = 0 THEN 75 ELSE 1 END), jsonb_build_object('k', g, 'in', jsonb_build_array('a', g / 7.0, null, '{}'::jsonb)),
    CASE WHEN g % 9 > 0 THEN ARRAY['a' || g, NULL, 'b'] ELSE '{}' END, numrange(nullif(g % 5, 0), g % 7 + 4), (g % 9, nullif(g % 2, 0))::verify_pair,
    CASE WHEN g % 2 = 0 THEN inet '10.0.0.0' ELSE inet '::1' END + g, g::bit(11), point(g, 1), 0
FROM generate_series(1, 1500) g;
ALTER TABLE shapes_of_keys DROP gone, ADD added text DEFAULT 'since';
DELETE FROM shapes_of_keys WHERE id % 11 = 0;
UPDATE shapes_of_keys SET few = 9 WHERE id % 13 = 0;
CREATE INDEX keys_few ON shapes_of_keys (few DESC NULLS LAST, amount NULLS FIRST);
CREATE INDEX keys_merged ON shapes_of_keys (few);
CREATE INDEX keys_label ON shapes_of_keys (label, added) INCLUDE (spot, long);
CREATE INDEX keys_long ON shapes_of_keys (long);
CREATE INDEX keys_outside ON shapes_of_keys (outside);
CREATE INDEX keys_containers ON shapes_of_keys (span, pair, tags, doc, address, bits);
CREATE INDEX keys_partial ON shapes_of_keys ((100 / (few - 1)), (tags || added)) WHERE few > 1;
CREATE UNIQUE INDEX keys_nulls ON shapes_of_keys (nullif(id % 2 * id, 0));
UPDATE shapes_of_keys SET hot = 1 WHERE id % 5 = 0;
UPDATE shapes_of_keys SET amount = amount + 0.000 WHERE id % 7 = 0;
VACUUM shapes_of_keys;
BEGIN;
UPDATE shapes_of_keys SET hot = 2, id = id + id % 2 * 5000 WHERE id % 3 = 0;
SELECT sum(faults) FROM verify_all('shapes_of_keys');
ROLLBACK;
SELECT count(*) AS rows, count(*) FILTER (WHERE few > 1) AS in_partial FROM shapes_of_keys;
SELECT * FROM verify_all('shapes_of_keys');
SELECT sum(faults) FROM pg_class, verify_all(reltoastrelid) WHERE relname = 'shapes_of_keys';
SELECT sum(faults) FROM verify_all('pg_proc');

-- It counts as no scan.
BEGIN;
SELECT sum(pg_stat_get_xact_numscans(oid)) AS scans FROM pg_class WHERE relname IN ('shapes_of_keys', 'keys_long') \gset
SELECT fault_count FROM leafwatch_verify('keys_long');
SELECT sum(pg_stat_get_xact_numscans(oid)) - :scans AS new_scans FROM pg_class WHERE relname IN ('shapes_of_keys', 'keys_long');
COMMIT;

-- A deferred constraint lets its own transaction hold duplicates.
CREATE TABLE deferred_keys (k int UNIQUE DEFERRABLE INITIALLY DEFERRED);
SELECT fault_count, all_entries, all_rows, checked_rows FROM leafwatch_verify('deferred_keys_k_key', 3000);
BEGIN;
INSERT INTO deferred_keys VALUES (1), (1);
SELECT fault_count, checked_rows FROM leafwatch_verify('deferred_keys_k_key');
ROLLBACK;

-- While the index is switched off, three rows go, and one that repeats a key takes the first slot.
CREATE TEMP TABLE damaged (k int);
INSERT INTO damaged SELECT generate_series(1, 200);
CREATE UNIQUE INDEX damaged_k ON damaged (k);
UPDATE pg_index SET indisready = false WHERE indexrelid = 'damaged_k'::regclass;
SELECT fault_count FROM leafwatch_verify('damaged_k');
DELETE FROM damaged WHERE k IN (5, 6, 7);
VACUUM damaged;
INSERT INTO damaged VALUES (100);
UPDATE pg_index SET indisready = true WHERE indexrelid = 'damaged_k'::regclass;
SELECT jsonb_array_elements(faults) AS fault FROM leafwatch_verify('damaged_k');
SELECT wrong_row, dangling, missing, duplicate FROM leafwatch_verify('damaged_k', side => 'index', blocks => '{0, 1, 99}');
SELECT wrong_row, dangling, missing, duplicate, end_block FROM leafwatch_verify('damaged_k', side => 'table', first_block => 0, block_count => 9);

-- Between two pieces, a split moves a wrong entry to a recycled page that the first piece has passed.
CREATE TABLE moving (k int) WITH (autovacuum_enabled = off);
INSERT INTO moving SELECT generate_series(100, 400000, 100);
CREATE INDEX moving_k ON moving (k);
CREATE INDEX keeps_the_table_indexed ON moving (k);
UPDATE pg_index SET indisready = false WHERE indexrelid = 'moving_k'::regclass;
DELETE FROM moving WHERE k = 329000;
VACUUM moving;
INSERT INTO moving VALUES (0);
UPDATE pg_index SET indisready = true WHERE indexrelid = 'moving_k'::regclass;
DELETE FROM moving WHERE k BETWEEN 1 AND 200000;
VACUUM moving;
SELECT pg_current_xact_id() AS passes_the_deletion \gset
VACUUM moving;
SELECT fault_count AS in_first, start_lsn FROM leafwatch_verify('moving_k', side => 'index', block_count => 8) \gset
INSERT INTO moving SELECT generate_series(300001, 300099);
SELECT :in_first AS in_first, wrong_row + dangling AS in_second
FROM leafwatch_verify('moving_k', side => 'index', first_block => 8, changed_since => :'start_lsn');

-- A sample passes over the pages that VACUUM left empty, and so finds the few rows that there are.
CREATE TEMP TABLE drained WITH (fillfactor = 10) AS SELECT g AS k, repeat('x', 500) FROM generate_series(1, 600) g;
DELETE FROM drained WHERE k < 598;
CREATE INDEX drained_k ON drained (k);
VACUUM drained;
SELECT fault_count, checked_rows, all_rows, scanned_table_pages < 10 AS reads_few FROM leafwatch_verify('drained_k', 10, 1);

-- Built in one order, and searched in the other.
CREATE TABLE reversed AS SELECT generate_series(1, 5000) AS k;
CREATE INDEX reversed_k ON reversed (k);
SELECT fault_count, all_entries, entry_draws >= 100 AS entries_suffice, all_rows, row_draws >= 100 AS rows_suffice, estimated_entries
FROM leafwatch_verify('reversed_k', 100, 1);
UPDATE pg_index SET indoption = '1' WHERE indexrelid = 'reversed_k'::regclass;
\c
SELECT out_of_order >= 4900 AS out_of_order, unreachable >= 4900 AS unreachable, missing >= 4900 AS missing, wrong_row
FROM leafwatch_verify('reversed_k');

-- An index's function runs as the table's owner, and nothing that it says comes out.
CREATE ROLE regress_leafwatch_owner;
CREATE TABLE guarded AS SELECT 'secret'::text AS k;
CREATE FUNCTION chatty(k text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN k; END';
CREATE INDEX guarded_k ON guarded (chatty(k));
ALTER TABLE guarded OWNER TO regress_leafwatch_owner;
CREATE OR REPLACE FUNCTION chatty(k text) RETURNS text LANGUAGE plpgsql IMMUTABLE SET client_min_messages = debug1 AS $$
BEGIN
    RAISE DEBUG '%', k;
    RAISE INFO '%', k;
    RAISE WARNING '%', k;
    RETURN CASE WHEN current_user = 'regress_leafwatch_owner' AND current_schemas(false) = '{pg_catalog}' THEN k END;
END $$;
SELECT fault_count, checked_rows FROM leafwatch_verify('guarded_k');
CREATE OR REPLACE FUNCTION chatty(k text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN RAISE query_canceled USING MESSAGE = k, DETAIL = k, HINT = k; END $$;
SELECT fault_count FROM leafwatch_verify('guarded_k');
CREATE OR REPLACE FUNCTION chatty(k text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN PERFORM pg_sleep(600); RETURN k; END $$;
SET statement_timeout = 50;
SELECT fault_count FROM leafwatch_verify('guarded_k');
RESET statement_timeout;
DO $$ BEGIN RAISE NOTICE 'notices are back'; END $$;
SET ROLE regress_leafwatch_owner;
SELECT fault_count FROM leafwatch_verify('guarded_k');
RESET ROLE;
GRANT pg_stat_scan_tables TO regress_leafwatch_owner;
SET ROLE regress_leafwatch_owner;
SELECT fault_count FROM leafwatch_verify('keys_few');
RESET ROLE;

-- Arguments.
SELECT leafwatch_verify(NULL) IS NULL AS is_null;
SELECT fault_count FROM leafwatch_verify('guarded');
SELECT fault_count FROM leafwatch_verify('keys_few', 0);
SELECT fault_count FROM leafwatch_verify('keys_few', side => 'both');
SELECT fault_count FROM leafwatch_verify('keys_few', first_block => 1);
SELECT fault_count FROM leafwatch_verify('keys_few', 10, side => 'index', blocks => '{1}');
SELECT fault_count FROM leafwatch_verify('keys_few', side => 'index', blocks => '{-1}');
SELECT fault_count FROM leafwatch_verify('keys_few', side => 'index', blocks => '{NULL}');
SELECT checked_entries, end_block = index_pages AS at_end FROM leafwatch_verify('keys_few', 10, side => 'index', first_block => 9999);

DROP TABLE shapes_of_keys, deferred_keys, moving, reversed, guarded;
DROP ROLE regress_leafwatch_owner;
