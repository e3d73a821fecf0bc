import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import { CODE_VERSION } from "./guard.ts";
import type { PlanNode, QualifiedName } from "./model.ts";

// Plans a batch of statements in one block of PL/pgSQL, whose text never changes. So a statement that fails writes
// nothing to the server's log, pg_stat_statements gains no entry for each, and a pooler's session is left as it was.

/** No further statement is begun after this long, so each has nearly all of the time-out. */
const BATCH_MS = 500;
const TIMEOUT_MS = 5000;
/** Many statements may name one locked table, and each waits in turn. */
const LOCK_TIMEOUT_MS = 100;

export interface Item {
  /** One SELECT. */
  text: string;
  /** The setting's value. */
  searchPath: string;
  /** Lists of the parameters' types, to try in order for as long as the server objects to types. */
  variants: string[][];
  /** As the text names them, and what those names must still mean. */
  names: string[];
  oids: number[];
}

/** Indexes that exist only for the planner, as SQL to run in the same transaction. */
export interface Hypothesis {
  /** Takes a CREATE INDEX as $1, and answers with the name that plans will show. */
  create: string;
  reset: string;
  definitions: string[];
}

export interface ScanCount extends QualifiedName {
  scanCount: number;
  entriesRead: number;
}

export interface ItemResult {
  plan: [{ Plan: PlanNode }] | null;
  /** The place of the last variant that was tried. */
  variant: number;
  /** Of the first variant. The message may quote names and a view's constants, so it is never passed on. */
  error: { code: string; message: string } | null;
}

export interface BatchResult {
  /** The code has changed since the guard read it, and nothing was planned. */
  isStale: boolean;
  /** For the first few items, or all. */
  results: ItemResult[];
  /** Null for a definition that the server refused. */
  hypotheticalNames: (string | null)[];
  /** This session's index scans that it has not yet reported, if they were asked for. */
  before: ScanCount[] | null;
  after: ScanCount[] | null;
}

/** An error about types: no such operator or function, several, a mismatch, or a null that a domain refuses. */
export const TYPE_ERRORS = [
  "42883",
  "42725",
  "42804",
  "42846",
  "42P18",
  "42P08",
  "42809",
  "42704",
  "22P02",
  "23502",
  "23514",
];

const SCAN_COUNTS = sql`(SELECT coalesce(json_agg(json_build_object(
    'schema', (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), 'name', c.relname,
    'scanCount', pg_stat_get_xact_numscans(c.oid), 'entriesRead', pg_stat_get_xact_tuples_returned(c.oid))), '[]')
  FROM pg_index i, LATERAL (SELECT * FROM pg_class WHERE oid = i.indexrelid OFFSET 0) c
  WHERE i.indexrelid >= ${FIRST_USER_OID} AND pg_stat_get_xact_numscans(i.indexrelid) > 0)`;

/**
 * The inner block always ends in an error, which releases its locks and restores the search_path. Under the
 * statement's path, every name of ours is qualified. A prepared statement outlives an error, and is freed after it.
 */
const PLAN_ITEM = sql`
  path := item ->> 'searchPath';
  names := ARRAY(SELECT jsonb_array_elements_text(item -> 'names'));
  oids := ARRAY(SELECT jsonb_array_elements_text(item -> 'oids')::oid);
  plan := NULL; error := NULL; variant := -1;
  FOR types IN SELECT jsonb_array_elements_text(item -> 'variants') LOOP
    variant := variant + 1;
    preparing := concat('PREPARE /* leafwatch */ leafwatch_plan ', types, ' AS ', item ->> 'text');
    explaining := concat('EXPLAIN /* leafwatch */ (VERBOSE, FORMAT JSON) EXECUTE leafwatch_plan ', item ->> 'nulls');
    is_prepared := false;
    BEGIN
      PERFORM set_config('search_path', path, true);
      EXECUTE preparing;
      is_prepared := true;
      IF ARRAY(SELECT pg_catalog.to_regclass(name)::pg_catalog.oid FROM pg_catalog.unnest(names) AS name) OPERATOR(pg_catalog.<>) oids THEN
        RAISE undefined_table;
      END IF;
      EXECUTE explaining INTO plan;
      RAISE SQLSTATE 'LW000';
    EXCEPTION WHEN OTHERS THEN
      state := SQLSTATE;
      IF plan IS NULL AND error IS NULL THEN error := json_build_object('code', SQLSTATE, 'message', SQLERRM); END IF;
    END;
    IF is_prepared THEN DEALLOCATE leafwatch_plan; END IF;
    EXIT WHEN plan IS NOT NULL OR NOT request -> 'typeErrors' ? state;
  END LOOP;
  results := results || json_build_object('plan', plan, 'variant', variant, 'error', error);`;

/** Where our role may, planning leaves no trace in the counters of indexes or in pg_stat_statements. */
const HIDE = sql`
  BEGIN PERFORM set_config('track_counts', 'off', true); EXCEPTION WHEN insufficient_privilege THEN END;
  IF current_setting('pg_stat_statements.track', true) <> '' THEN
    BEGIN PERFORM set_config('pg_stat_statements.track', 'none', true); EXCEPTION WHEN insufficient_privilege THEN END;
  END IF;`;

const PLAN_BATCH = sql`DO /* leafwatch */ $batch$
  DECLARE
    request jsonb := current_setting('leafwatch_planning.request');
    ends_at timestamptz := clock_timestamp() + ${BATCH_MS} * interval '1 ms';
    is_stale bool := ${CODE_VERSION} <> request ->> 'codeVersion';
    results json[] := '{}'; hypothetical_names text[] := '{}';
    item jsonb; path text; names text[]; oids oid[]; types text; variant int; preparing text; explaining text;
    is_prepared bool; plan json; error json; state text; before json; after json; definition text; index_name text;
  BEGIN
    IF NOT is_stale THEN
      ${HIDE}
      IF (request ->> 'countsScans')::bool THEN before := ${SCAN_COUNTS}; END IF;
      BEGIN
        IF request ? 'reset' THEN EXECUTE request ->> 'reset'; END IF;
        FOR definition IN SELECT jsonb_array_elements_text(request -> 'definitions') LOOP
          BEGIN
            EXECUTE request ->> 'create' INTO index_name USING definition;
          EXCEPTION WHEN OTHERS THEN index_name := NULL;
          END;
          hypothetical_names := hypothetical_names || index_name;
        END LOOP;
        FOR item IN SELECT jsonb_array_elements(request -> 'items') LOOP
          ${PLAN_ITEM}
          EXIT WHEN clock_timestamp() > ends_at;
        END LOOP;
      EXCEPTION WHEN query_canceled OR OTHERS THEN
        results := results || json_build_object('plan', NULL, 'variant', 0, 'error', json_build_object('code', SQLSTATE, 'message', ''));
        BEGIN DEALLOCATE leafwatch_plan; EXCEPTION WHEN invalid_sql_statement_name THEN END;
      END;
      IF request ? 'reset' THEN EXECUTE request ->> 'reset'; END IF;
      IF before IS NOT NULL THEN after := ${SCAN_COUNTS}; END IF;
    END IF;
    PERFORM set_config('leafwatch_planning.answer',
      json_build_object('isStale', is_stale, 'results', results, 'hypotheticalNames', hypothetical_names,
        'before', before, 'after', after)::text, true);
  END $batch$`;

/**
 * Pruning would drop every partition, since the arguments are null. To cost a merge join, the planner reads the ends
 * of indexes, which counts as a scan of each. Without `constraint_exclusion` it looks at no CHECK.
 */
const SETTINGS = sql`SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_partition_pruning = off;
  SET LOCAL enable_mergejoin = off; SET LOCAL row_security = off; SET LOCAL constraint_exclusion = off;
  SET LOCAL client_min_messages = error; SET LOCAL lock_timeout = ${LOCK_TIMEOUT_MS};`;

export async function explainBatch(
  session: Session,
  items: Item[],
  {
    codeVersion,
    countsScans,
    hypothesis,
  }: { codeVersion: string; countsScans: boolean; hypothesis?: Hypothesis },
): Promise<BatchResult> {
  const listed = (parts: string[]): string => (parts.length > 0 ? `(${parts.join(",")})` : "");
  const request = {
    ...{ codeVersion, countsScans, typeErrors: TYPE_ERRORS, ...hypothesis },
    items: items.map((item) => ({
      ...item,
      variants: item.variants.map(listed),
      nulls: listed(item.variants[0]?.map(() => "NULL") ?? []),
    })),
  };
  const { answer } = await readOne<{ answer: string }>(
    session,
    sql`${SETTINGS} SELECT /* leafwatch */ FROM set_config('leafwatch_planning.request', ${JSON.stringify(request)}, true);
      ${PLAN_BATCH}; SELECT /* leafwatch */ current_setting('leafwatch_planning.answer') AS answer`,
    TIMEOUT_MS,
  );
  return JSON.parse(answer);
}

export interface Tracking {
  /** Our role can turn `track_counts` off, or it is off already. */
  hidesScans: boolean;
  /** Of pg_stat_statements, once our role has turned off what it may. Null if that is not loaded. */
  track: string | null;
  tracksUtility: string | null;
  mostEntries: string | null;
}

/** Null if our role may not use PL/pgSQL. */
export async function readTracking(session: Session): Promise<Tracking | null> {
  const usable = await session.read(
    sql`SELECT FROM pg_language WHERE lanname = 'plpgsql' AND has_language_privilege(oid, 'USAGE')`,
  );
  if (usable.length === 0) return null;
  return readOne<Tracking>(
    session,
    sql`DO /* leafwatch */ $hide$ BEGIN ${HIDE} END $hide$;
      SELECT /* leafwatch */ NOT current_setting('track_counts')::bool AS "hidesScans", current_setting('pg_stat_statements.track', true) AS track,
        current_setting('pg_stat_statements.track_utility', true) AS "tracksUtility", current_setting('pg_stat_statements.max', true) AS "mostEntries"`,
  );
}
