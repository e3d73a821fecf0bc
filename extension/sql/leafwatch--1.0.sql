\echo Use "CREATE EXTENSION leafwatch" to load this file. \quit

-- The scans are PARALLEL RESTRICTED because a worker cannot read the session's temporary indexes.

CREATE FUNCTION leafwatch_pgstatindex(
    index regclass,
    streaming boolean DEFAULT true,
    OUT version integer,
    OUT tree_level integer,
    OUT index_size bigint,
    OUT root_block_no bigint,
    OUT internal_pages bigint,
    OUT leaf_pages bigint,
    OUT empty_pages bigint,
    OUT deleted_pages bigint,
    OUT avg_leaf_density double precision,
    OUT leaf_fragmentation double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT PARALLEL RESTRICTED;

COMMENT ON FUNCTION leafwatch_pgstatindex(regclass, boolean)
IS 'the row of pgstatindex, with or without streaming reads';
REVOKE ALL ON FUNCTION leafwatch_pgstatindex(regclass, boolean) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_pgstatindex(regclass, boolean) TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_pgstathashindex(
    index regclass,
    streaming boolean DEFAULT true,
    OUT version integer,
    OUT bucket_pages bigint,
    OUT overflow_pages bigint,
    OUT bitmap_pages bigint,
    OUT unused_pages bigint,
    OUT live_items bigint,
    OUT dead_items bigint,
    OUT free_percent double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT PARALLEL RESTRICTED;

COMMENT ON FUNCTION leafwatch_pgstathashindex(regclass, boolean)
IS 'the row of pgstathashindex, with or without streaming reads';
REVOKE ALL ON FUNCTION leafwatch_pgstathashindex(regclass, boolean) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_pgstathashindex(regclass, boolean) TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_btree(
    index regclass,
    sample_pages integer DEFAULT NULL,
    seed bigint DEFAULT NULL,
    first_block bigint DEFAULT NULL,
    block_count bigint DEFAULT NULL,
    streaming boolean DEFAULT true,
    table_pages integer DEFAULT NULL,
    edge_pages integer DEFAULT NULL,
    OUT version integer,
    OUT tree_level integer,
    OUT index_size bigint,
    OUT root_block_no bigint,
    OUT internal_pages bigint,
    OUT leaf_pages bigint,
    OUT empty_pages bigint,
    OUT deleted_pages bigint,
    OUT avg_leaf_density double precision,
    OUT leaf_fragmentation double precision,
    OUT density_margin double precision,
    OUT fragmentation_margin double precision,
    OUT rebuilt_bytes bigint,
    OUT rebuilt_margin_bytes bigint,
    OUT dead_row_bytes bigint,
    OUT sparse_leaf_bytes bigint,
    OUT free_page_bytes bigint,
    OUT unmerged_bytes bigint,
    OUT entries bigint,
    OUT dead_entries bigint,
    OUT leaf_sequentiality double precision,
    OUT sequential_links bigint,
    OUT forward_jumps bigint,
    OUT backward_jumps bigint,
    OUT leaf_free_bytes bigint,
    OUT zeroed_pages bigint,
    OUT left_dead_leaves bigint,
    OUT right_dead_leaves bigint,
    OUT left_walk_cut_short boolean,
    OUT right_walk_cut_short boolean,
    OUT density_histogram bigint[],
    OUT map_cell_pages bigint,
    OUT map_leaf_pages bigint[],
    OUT map_internal_pages bigint[],
    OUT map_free_pages bigint[],
    OUT map_leaf_density real[],
    OUT visited_table_pages bigint,
    OUT file_node oid,
    OUT start_block bigint,
    OUT end_block bigint,
    OUT sampled boolean,
    OUT used_seed bigint,
    OUT scanned_pages bigint,
    OUT read_path text,
    OUT pages_hit bigint,
    OUT pages_read bigint,
    OUT elapsed_ms double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C PARALLEL RESTRICTED;

COMMENT ON FUNCTION leafwatch_btree
IS 'density, waste and size after a rebuild of a B-tree, from every page or a sample';
REVOKE ALL ON FUNCTION leafwatch_btree FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_btree TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_pages(
    index regclass,
    sample_pages integer DEFAULT NULL,
    seed bigint DEFAULT NULL,
    first_block bigint DEFAULT NULL,
    block_count bigint DEFAULT NULL,
    streaming boolean DEFAULT true,
    OUT access_method text,
    OUT index_size bigint,
    OUT counts jsonb,
    OUT free_percent double precision,
    OUT free_margin double precision,
    OUT free_bytes bigint,
    OUT capacity_bytes bigint,
    OUT file_node oid,
    OUT start_block bigint,
    OUT end_block bigint,
    OUT sampled boolean,
    OUT used_seed bigint,
    OUT scanned_pages bigint,
    OUT read_path text,
    OUT pages_hit bigint,
    OUT pages_read bigint,
    OUT elapsed_ms double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C PARALLEL RESTRICTED;

COMMENT ON FUNCTION leafwatch_pages
IS 'page counts and free space of a BRIN, GIN, GiST, hash or SP-GiST index';
REVOKE ALL ON FUNCTION leafwatch_pages FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_pages TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_range_probe(
    index regclass,
    start_fraction double precision DEFAULT 0.5,
    max_entries integer DEFAULT 1000,
    streaming boolean DEFAULT true,
    visit_table boolean DEFAULT true,
    predict boolean DEFAULT true,
    max_leaves integer DEFAULT NULL,
    OUT entries bigint,
    OUT live_entries bigint,
    OUT leaf_pages bigint,
    OUT leaf_jumps bigint,
    OUT covered_leaf_pages double precision,
    OUT rebuilt_leaf_pages double precision,
    OUT rebuilt_leaf_jumps double precision,
    OUT table_visits bigint,
    OUT table_pages bigint,
    OUT reached_end boolean,
    OUT read_path text,
    OUT pages_hit bigint,
    OUT pages_read bigint,
    OUT elapsed_ms double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C PARALLEL RESTRICTED;

COMMENT ON FUNCTION leafwatch_range_probe
IS 'what a range scan reads over a stretch of a B-tree, now and after a rebuild';
REVOKE ALL ON FUNCTION leafwatch_range_probe FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_range_probe TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_read_path() RETURNS text
AS 'MODULE_PATHNAME'
LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION leafwatch_read_path()
IS 'how this server reads a whole index when streaming is asked for: stream or plain';
-- Explicit, in case default privileges withhold it.
GRANT EXECUTE ON FUNCTION leafwatch_read_path() TO PUBLIC;
