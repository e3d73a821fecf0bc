-- The twins of pgstattuple's functions take an index in every form that those do, and that 1.0 did.
CREATE SCHEMA "A schema whose name and its index's are over 63 bytes";
CREATE TABLE "A schema whose name and its index's are over 63 bytes".named (k int CONSTRAINT "Named key" PRIMARY KEY);
CREATE TABLE by_name (k int PRIMARY KEY);
CREATE INDEX by_name_hash ON by_name USING hash (k);
SELECT 'by_name_pkey'::regclass::oid AS index_oid \gset

SELECT version FROM pg_class, leafwatch_pgstatindex(relname) WHERE relname = 'by_name_pkey'
UNION ALL SELECT version FROM leafwatch_pgstatindex('by_name_pkey')
UNION ALL SELECT version FROM leafwatch_pgstatindex('public.by_name_pkey'::text, false)
UNION ALL SELECT version FROM leafwatch_pgstatindex('by_name_pkey'::varchar)
UNION ALL SELECT version FROM leafwatch_pgstatindex(streaming => false, index => 'by_name_pkey')
UNION ALL SELECT version FROM leafwatch_pgstatindex(:index_oid)
UNION ALL SELECT version FROM leafwatch_pgstatindex(:index_oid::oid)
UNION ALL SELECT version FROM leafwatch_pgstatindex(:'index_oid')
UNION ALL SELECT version FROM leafwatch_pgstatindex('"A schema whose name and its index''s are over 63 bytes"."Named key"')
UNION ALL SELECT version FROM leafwatch_pgstathashindex('by_name_hash'::name)
UNION ALL SELECT version FROM leafwatch_pgstathashindex('by_name_hash');

SELECT leafwatch_pgstatindex(NULL) IS NULL AS no_index;
\set VERBOSITY sqlstate
SELECT leafwatch_pgstatindex('no_such_index'::name);
