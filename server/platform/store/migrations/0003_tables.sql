-- Tables are stored as indexes are, and a finding is about an index, a table or a database.

-- Tables, partitioned tables and materialized views. A TOAST table counts as part of the table that owns it.
CREATE TABLE tables (
  id serial PRIMARY KEY,
  database_id integer NOT NULL REFERENCES databases ON DELETE CASCADE,
  -- Null until the next listing, for a table that was known only by its TOAST index.
  oid bigint,
  schema_name text NOT NULL,
  name text NOT NULL,
  first_seen_at timestamptz NOT NULL,
  dropped_at timestamptz
);
CREATE INDEX ON tables (database_id);

-- A table whose indexes are all dropped counts as dropped, unless the next listing finds it.
INSERT INTO tables (database_id, oid, schema_name, name, first_seen_at, dropped_at)
SELECT database_id,
  (array_agg(CASE WHEN schema_name <> 'pg_toast' THEN (structure::json ->> 'tableOid')::bigint END
    ORDER BY dropped_at DESC NULLS FIRST, schema_name = 'pg_toast'))[1],
  table_schema, table_name, min(first_seen_at), CASE WHEN every(dropped_at IS NOT NULL) THEN max(dropped_at) END
FROM indexes GROUP BY database_id, table_schema, table_name ORDER BY min(id);

ALTER TABLE indexes ADD COLUMN table_id integer;
UPDATE indexes i SET table_id = t.id FROM tables t
WHERE (t.database_id, t.schema_name, t.name) = (i.database_id, i.table_schema, i.table_name);
ALTER TABLE indexes ALTER COLUMN table_id SET NOT NULL, ADD FOREIGN KEY (table_id) REFERENCES tables ON DELETE CASCADE;
CREATE INDEX ON indexes (table_id);

-- A finding with neither an index nor a table is about its database.
ALTER TABLE findings ADD COLUMN database_id integer, ADD COLUMN table_id integer, ALTER COLUMN index_id DROP NOT NULL;
UPDATE findings f SET database_id = i.database_id FROM indexes i WHERE i.id = f.index_id;
ALTER TABLE findings ALTER COLUMN database_id SET NOT NULL,
  ADD FOREIGN KEY (database_id) REFERENCES databases ON DELETE CASCADE,
  ADD FOREIGN KEY (table_id) REFERENCES tables ON DELETE CASCADE,
  ADD CHECK (index_id IS NULL OR table_id IS NULL),
  ADD UNIQUE (table_id, kind);
CREATE UNIQUE INDEX ON findings (database_id, kind) WHERE index_id IS NULL AND table_id IS NULL;
CREATE INDEX ON findings (database_id);
