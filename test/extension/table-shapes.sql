-- Tables that are hard to predict, in the schema of table-zoo.sql, which must be loaded in the same session.

-- Few rows to a page, so that where a page ends matters.
CREATE TABLE fresh_plain (body text);
ALTER TABLE fresh_plain ALTER body SET STORAGE PLAIN;
INSERT INTO fresh_plain SELECT repeat('x', 1000 + (random() * 6000)::int) FROM generate_series(1, 1000);

CREATE TABLE fresh_reserved (body text) WITH (fillfactor = 10);
INSERT INTO fresh_reserved SELECT repeat('x', (random() * 700)::int) FROM generate_series(1, 1200);

CREATE TABLE fresh_rewritten (body text) WITH (fillfactor = 30);
INSERT INTO fresh_rewritten SELECT repeat('x', (random() * 1900)::int) FROM generate_series(1, 1200);
VACUUM FULL fresh_rewritten;

CREATE TABLE fresh_main (body text);
ALTER TABLE fresh_main ALTER body SET STORAGE MAIN;
INSERT INTO fresh_main SELECT pg_temp.noise(g, (random() * 12000)::int) FROM generate_series(1, 500) g;

CREATE TABLE fresh_target (a text, b text) WITH (toast_tuple_target = 200);
INSERT INTO fresh_target SELECT pg_temp.noise(g, 300), pg_temp.noise(-g, 1000 + g * 7 % 1500) FROM generate_series(1, 1500) g;

-- A few rows own the TOAST table, and a sample of the rows misses them.
CREATE TABLE fresh_giants (id int, body text);
ALTER TABLE fresh_giants ALTER body SET STORAGE EXTERNAL;
INSERT INTO fresh_giants SELECT g, repeat('x', CASE WHEN g % 5000 = 0 THEN 800000 ELSE 150 END) FROM generate_series(1, 20000) g;

CREATE TABLE dropped_giants (id int, old_body text, body text);
ALTER TABLE dropped_giants ALTER old_body SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL;
INSERT INTO dropped_giants
SELECT g, CASE WHEN g % 5000 = 0 THEN repeat('x', 800000) END, repeat('x', CASE WHEN g % 100 = 0 THEN 3000 ELSE 150 END)
FROM generate_series(1, 20000) g;
ALTER TABLE dropped_giants DROP old_body;

CREATE TABLE raised_fillfactor (body text) WITH (fillfactor = 80);
INSERT INTO raised_fillfactor SELECT repeat('x', CASE WHEN g % 300 = 0 THEN 1900 ELSE 100 END) FROM generate_series(1, 20000) g;
ALTER TABLE raised_fillfactor RESET (fillfactor);

CREATE TABLE lowered_fillfactor AS SELECT g, md5(g::text) FROM generate_series(1, 30000) g;
ALTER TABLE lowered_fillfactor SET (fillfactor = 50);

-- With one column gone, a value that was out of line fits the row again.
CREATE TABLE comes_back (a text, b text) WITH (fillfactor = 50);
INSERT INTO comes_back SELECT pg_temp.noise(g, 1800), pg_temp.noise(-g, 400) FROM generate_series(1, 1500) g;
ALTER TABLE comes_back DROP b;

-- The rewrite compresses the summary, which the insert had no need to.
CREATE TABLE recompressed (summary text, body text);
INSERT INTO recompressed SELECT repeat('word ', 350), repeat(pg_temp.noise(g, 2400), 3) FROM generate_series(1, 1000) g;

CREATE TABLE wide_default AS SELECT g FROM generate_series(1, 1000) g;
SELECT format('ALTER TABLE wide_default ADD a text DEFAULT %L, ADD b text DEFAULT %L', pg_temp.noise(1, 3000), repeat('x', 9000)) \gexec

-- A sample sees none of its rows.
CREATE TABLE few_rows WITH (autovacuum_enabled = off) AS SELECT g, md5(g::text) FROM generate_series(1, 60000) g;
DELETE FROM few_rows WHERE g NOT BETWEEN 40000 AND 40500;
