\echo Use "ALTER EXTENSION leafwatch UPDATE" to load this file. \quit

CREATE FUNCTION leafwatch_table(
    relation regclass,
    sample_pages integer DEFAULT NULL,
    seed bigint DEFAULT NULL,
    first_block bigint DEFAULT NULL,
    block_count bigint DEFAULT NULL,
    streaming boolean DEFAULT true,
    OUT table_size bigint,
    OUT rebuilt_bytes bigint,
    OUT rebuilt_margin_bytes bigint,
    OUT live_rows bigint,
    OUT dead_tuple_bytes bigint,
    OUT dropped_column_bytes bigint,
    OUT empty_tail_bytes bigint,
    OUT toast_size bigint,
    OUT toast_rebuilt_bytes bigint,
    OUT toast_empty_tail_bytes bigint,
    OUT tail_sampled boolean,
    OUT visited_tail_pages bigint,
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

COMMENT ON FUNCTION leafwatch_table
IS 'size after VACUUM FULL of a table and its TOAST table, from every page or a sample';
REVOKE ALL ON FUNCTION leafwatch_table FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_table TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_predict(
    index regclass,
    sample_pages integer DEFAULT NULL,
    seed bigint DEFAULT NULL,
    first_block bigint DEFAULT NULL,
    block_count bigint DEFAULT NULL,
    streaming boolean DEFAULT true,
    table_pages integer DEFAULT NULL,
    earlier double precision[] DEFAULT NULL,
    OUT access_method text,
    OUT index_size bigint,
    OUT counts jsonb,
    OUT free_percent double precision,
    OUT free_margin double precision,
    OUT free_bytes bigint,
    OUT capacity_bytes bigint,
    OUT rebuilt_bytes bigint,
    OUT rebuilt_margin_bytes bigint,
    OUT dead_row_bytes bigint,
    OUT sparse_page_bytes bigint,
    OUT free_page_bytes bigint,
    OUT entries bigint,
    OUT dead_entries bigint,
    OUT carried double precision[],
    OUT linked_pages bigint,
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

COMMENT ON FUNCTION leafwatch_predict
IS 'size after a rebuild of a GIN, GiST, hash, SP-GiST, HNSW or IVFFlat index, from every page or a sample';
REVOKE ALL ON FUNCTION leafwatch_predict FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_predict TO pg_stat_scan_tables;

CREATE FUNCTION leafwatch_brin(
    index regclass,
    sample_ranges integer DEFAULT NULL,
    seed bigint DEFAULT NULL,
    table_pages integer DEFAULT NULL,
    key_column integer DEFAULT NULL,
    streaming boolean DEFAULT true,
    OUT judged_column integer,
    OUT read_percent double precision,
    OUT read_margin double precision,
    OUT summarized_read_percent double precision,
    OUT rebuilt_read_percent double precision,
    OUT multi_read_percent double precision,
    OUT multi_opclass text,
    OUT least_read_percent double precision,
    OUT partly_read boolean,
    OUT unsummarized_percent double precision,
    OUT unsummarized_margin double precision,
    OUT table_size bigint,
    OUT pages_per_range bigint,
    OUT sampled_ranges bigint,
    OUT ranges_read bigint,
    OUT visited_table_pages bigint,
    OUT not_checked text,
    OUT used_seed bigint,
    OUT read_path text,
    OUT pages_hit bigint,
    OUT pages_read bigint,
    OUT elapsed_ms double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C PARALLEL RESTRICTED;

COMMENT ON FUNCTION leafwatch_brin
IS 'how much of its table a search through a BRIN index reads, and how little it could';
REVOKE ALL ON FUNCTION leafwatch_brin FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_brin TO pg_stat_scan_tables;

-- It takes a snapshot of its own, which a parallel query does not allow.
CREATE FUNCTION leafwatch_verify(
    index regclass,
    sample_draws integer DEFAULT NULL,
    seed bigint DEFAULT NULL,
    first_block bigint DEFAULT NULL,
    block_count bigint DEFAULT NULL,
    streaming boolean DEFAULT true,
    side text DEFAULT NULL,
    blocks bigint[] DEFAULT NULL,
    changed_since pg_lsn DEFAULT NULL,
    OUT fault_count bigint,
    OUT out_of_order bigint,
    OUT broken_link bigint,
    OUT unreachable bigint,
    OUT wrong_row bigint,
    OUT dangling bigint,
    OUT missing bigint,
    OUT duplicate bigint,
    OUT faults jsonb,
    OUT checked_entries bigint,
    OUT all_entries boolean,
    OUT entry_draws bigint,
    OUT estimated_entries bigint,
    OUT scanned_index_pages bigint,
    OUT ordered_entries bigint,
    OUT visible_entries bigint,
    OUT checked_rows bigint,
    OUT all_rows boolean,
    OUT row_draws bigint,
    OUT estimated_rows bigint,
    OUT scanned_table_pages bigint,
    OUT skipped_rows bigint,
    OUT index_pages bigint,
    OUT table_pages bigint,
    OUT end_block bigint,
    OUT file_node oid,
    OUT start_lsn pg_lsn,
    OUT used_seed bigint,
    OUT read_path text,
    OUT pages_hit bigint,
    OUT pages_read bigint,
    OUT elapsed_ms double precision)
AS 'MODULE_PATHNAME'
LANGUAGE C PARALLEL UNSAFE;

COMMENT ON FUNCTION leafwatch_verify
IS 'whether a B-tree is in order and agrees with its table, from every page or a sample';
REVOKE ALL ON FUNCTION leafwatch_verify FROM PUBLIC;
GRANT EXECUTE ON FUNCTION leafwatch_verify TO pg_stat_scan_tables;

-- These two take text, and so a name, as pgstattuple's functions do.  A quoted literal now resolves to
-- them, so it must mean what it did as a regclass: regclassin takes an OID too, which a cast does not.
--
-- They run with the caller's rights, and the regclass functions decide who may scan.  Rights of their own
-- would lock out each role that was granted only those.

CREATE FUNCTION leafwatch_pgstatindex(
    index text,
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
LANGUAGE sql STRICT PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT * FROM leafwatch_pgstatindex(pg_catalog.regclassin(pg_catalog.textout($1)), $2);
END;

COMMENT ON FUNCTION leafwatch_pgstatindex(text, boolean)
IS 'the row of pgstatindex, for an index given by name';
GRANT EXECUTE ON FUNCTION leafwatch_pgstatindex(text, boolean) TO PUBLIC;

CREATE FUNCTION leafwatch_pgstathashindex(
    index text,
    streaming boolean DEFAULT true,
    OUT version integer,
    OUT bucket_pages bigint,
    OUT overflow_pages bigint,
    OUT bitmap_pages bigint,
    OUT unused_pages bigint,
    OUT live_items bigint,
    OUT dead_items bigint,
    OUT free_percent double precision)
LANGUAGE sql STRICT PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT * FROM leafwatch_pgstathashindex(pg_catalog.regclassin(pg_catalog.textout($1)), $2);
END;

COMMENT ON FUNCTION leafwatch_pgstathashindex(text, boolean)
IS 'the row of pgstathashindex, for an index given by name';
GRANT EXECUTE ON FUNCTION leafwatch_pgstathashindex(text, boolean) TO PUBLIC;
