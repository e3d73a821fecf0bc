CREATE FUNCTION counts(index regclass, start_fraction float8, max_entries int, max_leaves int DEFAULT NULL)
RETURNS TABLE (entries bigint, live bigint, leaves bigint, jumps bigint, covered numeric, rebuilt numeric,
               visits bigint, pages bigint, at_end boolean)
LANGUAGE sql AS $$
  SELECT entries, live_entries, leaf_pages, leaf_jumps, round(covered_leaf_pages::numeric, 2),
         round(rebuilt_leaf_pages::numeric, 2), table_visits, table_pages, reached_end
  FROM leafwatch_range_probe($1, $2, $3, max_leaves => $4)
$$;

CREATE TABLE ranged (k int PRIMARY KEY, shuffled int) WITH (autovacuum_enabled = off);
SELECT * FROM counts('ranged_pkey', 0.5, 10);
INSERT INTO ranged SELECT k, k * 7919 % 10000 FROM generate_series(1, 10000) k;
CREATE INDEX ranged_shuffled ON ranged (shuffled);

-- The one jump of a fresh index is over its root.
SELECT * FROM counts('ranged_pkey', 0, 100000);
SELECT * FROM counts('ranged_pkey', 0, 10000);
SELECT * FROM counts('ranged_pkey', 0, 9999);
SELECT * FROM counts('ranged_pkey', 1, 10);
SELECT * FROM counts('ranged_pkey', 0.5, 1000);
SELECT * FROM counts('ranged_shuffled', 0.5, 1000);
SELECT * FROM counts('ranged_pkey', 0, 10000, max_leaves => 2);

-- In shared buffers, only a long stretch looks ahead.
SELECT entries, read_path <> 'plain' AS looked_ahead
FROM unnest('{3, 19, 2000}'::int[]) n, leafwatch_range_probe('ranged_shuffled', 0, n);
SELECT read_path FROM leafwatch_range_probe('ranged_shuffled', streaming => false);

-- Dead rows count until VACUUM, and sparse leaves after it.
DELETE FROM ranged WHERE k % 4 > 0;
SELECT * FROM counts('ranged_pkey', 0, 100000);
VACUUM (INDEX_CLEANUP ON) ranged;
SELECT * FROM counts('ranged_pkey', 0, 100000);
REINDEX INDEX ranged_pkey;
SELECT * FROM counts('ranged_pkey', 0, 100000);

-- What was not asked for is null, and a null argument is its default.
SELECT entries, live_entries, table_visits, table_pages, rebuilt_leaf_pages, rebuilt_leaf_jumps
FROM leafwatch_range_probe('ranged_pkey', 0, 2147483647, visit_table => false, predict => false);
SELECT entries, live_entries FROM leafwatch_range_probe('ranged_pkey', NULL, NULL, NULL, NULL, NULL, NULL);
SELECT leafwatch_range_probe(NULL) IS NULL AS null_row;

CREATE TEMP TABLE own AS SELECT k, repeat('x', 500) AS filler FROM generate_series(1, 1000) k;
CREATE INDEX own_k ON own (k);
SELECT * FROM counts('own_k', 0, 2000);

SELECT leafwatch_range_probe('ranged_pkey', -0.1);
SELECT leafwatch_range_probe('ranged_pkey', 1.1);
SELECT leafwatch_range_probe('ranged_pkey', 'NaN');
SELECT leafwatch_range_probe('ranged_pkey', max_entries => 0);
SELECT leafwatch_range_probe('ranged_pkey', max_entries => 1000001);
SELECT leafwatch_range_probe('ranged_pkey', max_leaves => 0);
