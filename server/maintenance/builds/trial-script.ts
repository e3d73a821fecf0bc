import { buildTraitsOf } from "../../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { sql } from "../../platform/connections/sql.ts";

/** What the script returns. The second build has the rows of the first, and as many blocks again. */
export interface TrialReadings {
  tablePages: number;
  samplePages: number;
  /** The sum of the squared differences between the row counts of neighbouring sampled blocks. */
  squaredSteps: number;
  /** The rows of the larger sample that meet the predicate. */
  indexedRows: number;
  builds: { rows: number; entries: number; sizeBytes: number; ms: number }[];
}

/**
 * Names and the definition come from the catalog once the table is locked, so they cannot be out of date.
 *
 * GIN packs row addresses by the distance between them. So for it, rows are padded until a page of the sample holds
 * as many as the page that they came from.
 *
 * An error's text can quote a row, so only its code leaves the function, for us and for the server's log.
 */
const BODY = `
DECLARE
  i pg_index;
  source text;
  columns text;
  row_bytes text;
  definition text;
  page_bytes int := current_setting('block_size');
  table_pages bigint;
  blocks bigint[];
  squared_steps float8;
  in_block text := $$ctid >= format('(%s,0)', drawn.block)::tid AND ctid < format('(%s,0)', drawn.block + 1)::tid$$;
  copy text;
  copied bigint;
  row_count bigint := 0;
  started timestamptz;
  builds jsonb := '[]';
BEGIN
  SELECT * INTO STRICT i FROM pg_index WHERE indexrelid = index_oid;
  source := i.indrelid::regclass;
  EXECUTE format('WITH locked AS (SELECT FROM ONLY %s) SELECT', source);
  PERFORM FROM pg_class WHERE oid = i.indrelid AND oid = to_regclass(source) AND pg_get_userbyid(relowner) = current_user;
  IF NOT FOUND THEN RAISE object_not_in_prerequisite_state; END IF;

  SELECT string_agg(format('t.%I, ', attname), '' ORDER BY attnum),
      string_agg(format(' - coalesce(pg_column_size(t.%I), 0)', attname), '') INTO columns, row_bytes
    FROM pg_attribute WHERE attrelid = i.indrelid AND attnum > 0 AND (attnum = ANY (i.indkey) OR attnum IN (
      SELECT refobjsubid FROM pg_depend
      WHERE (classid, objid, refclassid, refobjid) = ('pg_class'::regclass, index_oid, 'pg_class'::regclass, i.indrelid)));
  SELECT substr(pg_get_indexdef(oid), 1 + length(
      format('CREATE %sINDEX %I ON %s', CASE WHEN i.indisunique THEN 'UNIQUE ' END, relname, source))) INTO STRICT definition
    FROM pg_class WHERE oid = index_oid;

  table_pages := pg_relation_size(i.indrelid) / page_bytes;
  sample_pages := least(sample_pages, table_pages);
  blocks := ARRAY(SELECT first + floor(random() * ((n + 1) * table_pages / sample_pages - first))
    FROM generate_series(0, sample_pages - 1) AS n, LATERAL (SELECT n * table_pages / sample_pages) AS stretch (first) ORDER BY n);
  EXECUTE format('SELECT sum(step ^ 2) FROM (SELECT found - lag(found) OVER (ORDER BY block) FROM unnest($1) AS drawn (block),
      LATERAL (SELECT count(*) FROM ONLY %s t WHERE %s) AS counted (found)) AS steps (step)', source, in_block)
    INTO squared_steps USING blocks;

  copy := format('SELECT sampled.* FROM unnest($1) WITH ORDINALITY AS drawn (block, place), LATERAL (
      SELECT %s %s AS "leafwatch padding" FROM ONLY %s t WHERE %s OFFSET 0) AS sampled WHERE drawn.place %% 2 = $2',
    columns, CASE WHEN is_padded THEN format($$repeat(' ', least(1900, %s / count(*) OVER ())::int - 36 %s)$$, page_bytes - 24, row_bytes)
      ELSE 'NULL::text' END, source, in_block);
  EXECUTE format('CREATE TEMPORARY TABLE leafwatch_trial USING heap AS %s WITH NO DATA', copy) USING blocks, 0;
  FOR half IN 0..1 LOOP
    EXECUTE 'INSERT INTO pg_temp.leafwatch_trial ' || copy USING blocks, half;
    GET DIAGNOSTICS copied = ROW_COUNT;
    row_count := row_count + copied;
    started := clock_timestamp();
    EXECUTE 'CREATE INDEX leafwatch_trial_index ON pg_temp.leafwatch_trial' || definition;
    builds := builds || jsonb_build_object('rows', row_count, 'ms', 1000 * date_part('epoch', clock_timestamp() - started),
      'entries', (SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = to_regclass('pg_temp.leafwatch_trial_index')),
      'sizeBytes', pg_relation_size(to_regclass('pg_temp.leafwatch_trial_index')));
    DROP INDEX pg_temp.leafwatch_trial_index;
  END LOOP;
  IF i.indpred IS NOT NULL THEN
    -- An index counts the rows, since a query would run the predicate without the restrictions of a build.
    EXECUTE 'CREATE INDEX leafwatch_trial_index ON pg_temp.leafwatch_trial ((0)) WHERE ' || pg_get_expr(i.indpred, i.indrelid);
    SELECT greatest(reltuples, 0) INTO row_count FROM pg_class WHERE oid = to_regclass('pg_temp.leafwatch_trial_index');
  END IF;
  RETURN jsonb_build_object('indexedRows', row_count,
    'tablePages', table_pages, 'samplePages', sample_pages, 'squaredSteps', coalesce(squared_steps, 0), 'builds', builds);
EXCEPTION WHEN query_canceled OR assert_failure OR OTHERS THEN
  RAISE USING ERRCODE = SQLSTATE, MESSAGE = CASE
    WHEN SQLSTATE IN ('42883', '42P01', '42704') THEN 'a name was not found: the index''s functions must name the schema of what they use, or set a search_path of their own'
    WHEN SQLSTATE = '57014' THEN 'the trial build was cancelled'
    WHEN SQLSTATE = '53100' THEN 'the disk is full'
    WHEN SQLSTATE = '42501' THEN 'the table''s owner lacks a privilege that the trial build needs'
    WHEN SQLSTATE = '54000' THEN 'the trial build exceeded a limit, such as maintenance_work_mem'
    ELSE 'the trial build raised an error, whose text is withheld because it may quote a row' END;
END`;

/**
 * One message, which ends in ROLLBACK: nothing is ever committed, wherever it is interrupted.
 *
 * The index's expressions are the table owner's code, so all of it runs as that owner. SET ROLE alone would not do,
 * since the code could reset it. Inside a SECURITY DEFINER function it cannot.
 */
export function trialScript(index: CatalogIndex, samplePages: number): string {
  return sql`BEGIN; SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL client_min_messages = error;
    SET LOCAL row_security = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_tidscan = on; SET LOCAL jit = off;
    SET LOCAL max_parallel_workers_per_gather = 0;
    SELECT set_config('role', pg_get_userbyid((SELECT relowner FROM pg_class WHERE oid = ${index.structure.tableOid}::oid)), true);
    CREATE FUNCTION pg_temp.leafwatch_trial(index_oid oid, sample_pages bigint, is_padded bool) RETURNS jsonb
      LANGUAGE plpgsql SECURITY DEFINER AS ${BODY};
    SELECT pg_temp.leafwatch_trial(${index.oid}::oid, ${samplePages}, ${buildTraitsOf(index).packsRowAddresses}) AS readings;
    ROLLBACK`.text;
}
