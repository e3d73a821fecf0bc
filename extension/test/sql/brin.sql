-- Every type with a minmax or minmax-multi class, in order: a search reads little of the table.
CREATE TABLE typed WITH (fillfactor = 10, autovacuum_enabled = off) AS
SELECT g::int2 AS int2, g AS int4, g::int8 AS int8, g::float4 AS float4, g::float8 AS float8, g / 7.0 AS numeric,
       g::oid AS oid, format('(%s,1)', g)::tid AS tid, chr(33 + g / 5)::"char" AS char, key::name AS name,
       key || repeat('x', 3000) AS text, key::char(9) AS bpchar, key::bytea AS bytea, g::bit(12) AS bit, g::bit(12)::varbit AS varbit,
       date '2020-01-01' + g AS date, time '00:00' + step AS time, timetz '00:00+00' + step AS timetz, step AS interval,
       timestamp '2020-01-01' + step AS timestamp, timestamptz '2020-01-01' + step AS timestamptz,
       inet '10.0.0.0' + g AS inet, lpad(key, 12, '0')::macaddr AS macaddr, lpad(key, 16, '0')::macaddr8 AS macaddr8,
       lpad(key, 32, '0')::uuid AS uuid, ('0/' || key)::pg_lsn AS pg_lsn
FROM generate_series(1, 200) g, lpad(g::text, 4, '0') key, make_interval(mins => g) step;
-- A bulk load leaves empty pages at the end, which a build on 16 does not summarize.
VACUUM typed;
DO $$
DECLARE class record;
BEGIN
  FOR class IN SELECT opcname, typname FROM pg_opclass JOIN pg_type ON pg_type.oid = opcintype WHERE opcname ~ '_minmax(_multi)?_ops$' LOOP
    EXECUTE format('CREATE INDEX %I ON typed USING brin (%I %I) WITH (pages_per_range = 5)', class.opcname, class.typname, class.opcname);
  END LOOP;
END $$;
SELECT count(*) AS classes, count(multi_opclass) AS replaceable,
       count(*) FILTER (WHERE read_percent BETWEEN 2 AND 10 AND rebuilt_read_percent = read_percent) AS sound
FROM pg_index, leafwatch_brin(indexrelid, seed => 1) WHERE indrelid = 'typed'::regclass;
DROP TABLE typed;

-- No user's code runs, and nothing counts as an index scan.
CREATE TABLE events WITH (autovacuum_enabled = off) AS
SELECT g, NULL::int AS never, g * 7919 % 10000 AS shuffled FROM generate_series(1, 10000) g;
ALTER TABLE events ADD added int DEFAULT 7;
CREATE FUNCTION trap(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE INDEX events_expression ON events USING brin (trap(g));
CREATE INDEX events_partial ON events USING brin (g) WHERE trap(g) > 0;
CREATE INDEX events_keys ON events USING brin (trap(g), g, never, shuffled, added) WITH (pages_per_range = 1);
CREATE OR REPLACE FUNCTION trap(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'called'; END$$;
CREATE ROLE regress_leafwatch_brin;
SET ROLE regress_leafwatch_brin;
SELECT read_percent FROM leafwatch_brin('events_keys');
RESET ROLE;
GRANT pg_stat_scan_tables TO regress_leafwatch_brin;
BEGIN;
SET LOCAL ROLE regress_leafwatch_brin;
SELECT read_percent, unsummarized_percent, not_checked
FROM unnest('{events_expression, events_partial}'::regclass[]) AS index, leafwatch_brin(index);
SELECT key, judged_column, read_percent > 50 AS reads_most, least_read_percent > 50 AS must, not_checked
FROM unnest('{NULL, 1, 3, 4, 5}'::int[]) AS key, leafwatch_brin('events_keys', seed => 1, key_column => key);
SELECT pg_stat_get_xact_numscans('events_keys'::regclass) AS scans, pg_current_xact_id_if_assigned() AS xid;
COMMIT;
DROP ROLE regress_leafwatch_brin;

-- A small budget is kept, and says what it could not see.
CREATE INDEX events_wide ON events USING brin (shuffled) WITH (pages_per_range = 10);
SELECT partly_read, visited_table_pages <= 32 AS is_kept FROM leafwatch_brin('events_wide', table_pages => 32);
SELECT sampled_ranges FROM leafwatch_brin('events_keys', sample_ranges => 10);

SELECT leafwatch_brin(NULL) IS NULL AS is_null;
SELECT leafwatch_brin('events');
SELECT leafwatch_brin('events_keys', key_column => 6);
SELECT leafwatch_brin('events_keys', table_pages => 0);
TRUNCATE events;
SELECT read_percent, unsummarized_percent, table_size FROM leafwatch_brin('events_wide');
DROP TABLE events;
DROP FUNCTION trap;
