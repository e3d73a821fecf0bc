# Another session's temporary index or table is refused, as pgstattuple refuses it.

setup
{
  CREATE FUNCTION refusal(function_name text, index_name name) RETURNS text LANGUAGE plpgsql AS $$
  BEGIN
    EXECUTE format('SELECT %I(oid::regclass) FROM pg_class WHERE relname = $1', function_name) USING index_name;
    RETURN 'ok';
  EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
  END $$;
}

teardown { DROP FUNCTION refusal; }

session owner
setup
{
  CREATE TEMP TABLE private (k int PRIMARY KEY);
  CREATE INDEX private_hash ON private USING hash (k);
}
step drop  { DROP TABLE private; }

session scanner
step btree { SELECT refusal('leafwatch_pgstatindex', 'private_pkey') AS ours, refusal('pgstatindex', 'private_pkey') AS stock; }
step hash  { SELECT refusal('leafwatch_pgstathashindex', 'private_hash') AS ours, refusal('pgstathashindex', 'private_hash') AS stock; }
step heap  { SELECT refusal('leafwatch_table', 'private') AS ours, refusal('pgstattuple_approx', 'private') AS stock; }

permutation btree hash heap drop
