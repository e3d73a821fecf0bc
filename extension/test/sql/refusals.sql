CREATE FUNCTION outcome(function_name text, relation regclass) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT %I($1)', function_name) USING relation;
  RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
  RETURN SQLSTATE;
END $$;

CREATE TABLE plain_table (k int, tags int[]);
CREATE INDEX a_btree ON plain_table (k);
CREATE INDEX a_hash ON plain_table USING hash (k);
CREATE INDEX a_gin ON plain_table USING gin (tags);
CREATE INDEX a_brin ON plain_table USING brin (k);
CREATE VIEW a_view AS SELECT 1 AS k;
CREATE SEQUENCE a_sequence;
CREATE TABLE partitioned (k int) PARTITION BY RANGE (k);
CREATE INDEX partitioned_btree ON partitioned (k);
CREATE INDEX partitioned_hash ON partitioned USING hash (k);

-- A failed concurrent build leaves an invalid index.
INSERT INTO plain_table VALUES (0);
CREATE INDEX CONCURRENTLY invalid_btree ON plain_table ((1 / k));
CREATE INDEX CONCURRENTLY invalid_hash ON plain_table USING hash ((1 / k));

SELECT relation,
       outcome('leafwatch_pgstatindex', relation) AS btree,
       outcome('pgstatindex', relation) AS stock_btree,
       outcome('leafwatch_pgstathashindex', relation) AS hash,
       outcome('pgstathashindex', relation) AS stock_hash,
       outcome('leafwatch_btree', relation) AS survey,
       outcome('leafwatch_pages', relation) AS pages,
       outcome('leafwatch_range_probe', relation) AS probe,
       outcome('leafwatch_table', relation) AS heap
FROM unnest('{a_btree, a_hash, a_gin, a_brin, plain_table, a_view, a_sequence, partitioned,
              partitioned_btree, partitioned_hash, invalid_btree, invalid_hash, 0}'::regclass[]) AS relation;

SELECT leafwatch_pgstatindex('a_hash');
SELECT leafwatch_pgstathashindex('a_btree');
SELECT leafwatch_pgstatindex('partitioned_btree');
SELECT leafwatch_pgstatindex('invalid_btree');
