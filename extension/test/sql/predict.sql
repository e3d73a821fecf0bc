-- Checks each prediction against a real rebuild, to within 5 points of today's size or a page.
CREATE FUNCTION pg_temp.rebuild(index regclass, OUT bloat_percent numeric, OUT as_predicted boolean, OUT adds_up boolean)
LANGUAGE plpgsql AS $$
DECLARE
    scan record := leafwatch_predict(index, seed => 1);
BEGIN
    EXECUTE format('REINDEX INDEX %s', index);
    bloat_percent := round(100 - 100.0 * pg_relation_size(index) / scan.index_size, -1);
    as_predicted := abs(scan.rebuilt_bytes - pg_relation_size(index)) <= greatest(0.05 * scan.index_size, 8192);
    adds_up := scan.rebuilt_bytes + scan.dead_row_bytes + scan.sparse_page_bytes + scan.free_page_bytes = scan.index_size;
END $$;

-- Temporary, so that no other session's snapshot keeps dead tuples.
CREATE TEMP TABLE offers (id int, tags int[], shelves int[], seller int);
CREATE INDEX offers_pending ON offers USING gin (shelves);
INSERT INTO offers SELECT n, ARRAY[n, -1 - n % 77], ARRAY[n % 2, 2 + n % 5], n % 30 FROM generate_series(1, 20000) AS n;
ANALYZE offers;
CREATE INDEX offers_lists ON offers USING gin (tags);
CREATE INDEX offers_trees ON offers USING gin (shelves);
CREATE INDEX offers_unique ON offers USING hash (id);
CREATE INDEX offers_repeats ON offers USING hash (seller);
CREATE INDEX offers_partial ON offers USING hash (id) WHERE id < 100;
CREATE TEMP VIEW indexes AS SELECT indexrelid::regclass AS index FROM pg_index WHERE indrelid = 'offers'::regclass ORDER BY 1;

-- Fresh.  A hash index has buckets for rows that it does not hold.
SELECT * FROM indexes, pg_temp.rebuild(index);

-- Ranges give what one call gives, and only if they follow on from block 0.
SELECT index, rest.rebuilt_bytes = whole.rebuilt_bytes AND rest.entries = whole.entries AS same,
       (leafwatch_predict(index, first_block => 3)).rebuilt_bytes AS without_earlier,
       (leafwatch_predict(index, first_block => 4, earlier => head.carried)).rebuilt_bytes AS after_a_gap
FROM indexes, leafwatch_predict(index) AS whole, leafwatch_predict(index, block_count => 3) AS head,
     leafwatch_predict(index, first_block => 3, earlier => head.carried) AS rest;

-- Dead tuples count before VACUUM, unless the table is left alone.
DELETE FROM offers WHERE id <= 15000;
ANALYZE offers;
SELECT entries, dead_entries, dead_row_bytes > index_size / 2 AS mostly_dead, visited_table_pages > 0 AS visited
FROM leafwatch_predict('offers_unique');
SELECT entries, dead_entries, dead_row_bytes, visited_table_pages FROM leafwatch_predict('offers_lists', table_pages => 0);
SELECT visited_table_pages BETWEEN 1 AND 20 AS within_budget FROM leafwatch_predict('offers_lists', seed => 1, table_pages => 20);
SELECT sampled, abs(rebuilt_bytes - (leafwatch_predict('offers_lists')).rebuilt_bytes) <= rebuilt_margin_bytes AS within_margin
FROM leafwatch_predict('offers_lists', 40, seed => 1);

-- VACUUM leaves GIN's keys, its posting trees, and all buckets.
VACUUM offers;
SELECT * FROM indexes, pg_temp.rebuild(index);

TRUNCATE offers;
SELECT * FROM indexes, pg_temp.rebuild(index);

CREATE INDEX offers_brin ON offers USING brin (id);
CREATE INDEX offers_btree ON offers (id);
SELECT access_method, rebuilt_bytes, entries FROM leafwatch_predict('offers_brin');
SELECT leafwatch_predict(NULL) IS NULL AS no_index;
SELECT leafwatch_predict('offers_btree');
SELECT leafwatch_predict('offers_lists', table_pages => -1);
SELECT leafwatch_predict('offers_lists', earlier => '{1, 2}');
SELECT leafwatch_predict('offers_lists', earlier => carried[2:] || 'NaN'::float8) FROM leafwatch_predict('offers_lists');
