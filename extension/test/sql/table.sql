-- Temporary, so that no other session's snapshot keeps VACUUM FULL from dropping the dead tuples.
CREATE TEMP TABLE notes (k int, old_body text, body text) WITH (fillfactor = 70);
ALTER TABLE notes ALTER old_body SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL;

CREATE TEMP VIEW pages AS
SELECT table_size / 8192 AS now, rebuilt_bytes / 8192 AS rebuilt, toast_size / 8192 AS toast,
       toast_rebuilt_bytes / 8192 AS toast_rebuilt, empty_tail_bytes / 8192 AS tail, live_rows,
       dead_tuple_bytes, dropped_column_bytes, rebuilt_margin_bytes AS margin
FROM leafwatch_table('notes');

TABLE pages;
INSERT INTO notes
SELECT k, repeat('o', CASE WHEN k % 50 = 0 THEN 5000 ELSE 50 END), repeat('b', CASE WHEN k % 70 = 0 THEN 3000 ELSE 30 END)
FROM generate_series(1, 4000) AS k;
TABLE pages;
DELETE FROM notes WHERE k % 3 = 0 OR k > 3000;
ALTER TABLE notes DROP old_body, ADD state text DEFAULT 'new';
TABLE pages;

-- A sample, and ranges.
SELECT sampled, scanned_pages, rebuilt_margin_bytes > 0 AS has_margin, tail_sampled, visited_tail_pages
FROM leafwatch_table('notes', 10, seed => 1);
SELECT sum(live_rows) AS live_rows, sum(scanned_pages) AS own_pages
FROM generate_series(0, 200, 25) AS first, leafwatch_table('notes', first_block => first, block_count => 25);
SELECT table_size / 8192 AS toast, toast_size FROM pg_class, leafwatch_table(reltoastrelid) WHERE relname = 'notes';

VACUUM FULL notes;
TABLE pages;

-- A sample that meets no live row cannot rule them out.
DELETE FROM notes WHERE k <> 1000;
SELECT live_rows, rebuilt_margin_bytes > table_size / 4 AS is_wide FROM leafwatch_table('notes', 4, seed => 1);

-- Tables of no columns, and catalogs.
CREATE TEMP TABLE nothing AS SELECT FROM generate_series(1, 1000);
SELECT live_rows, rebuilt_bytes / 8192 AS rebuilt FROM leafwatch_table('nothing');
SELECT live_rows = (SELECT count(*) FROM pg_rewrite) AS counted FROM leafwatch_table('pg_rewrite');

SELECT leafwatch_table(NULL) IS NULL AS no_table;
SELECT leafwatch_table('notes', 10, first_block => 0);
SELECT leafwatch_table('notes', 0);
SELECT leafwatch_table('pages');
CREATE TEMP TABLE parent (k int) PARTITION BY RANGE (k);
SELECT leafwatch_table('parent');
