import { accessMethodsSql } from "../../catalog/model/access-methods.ts";
import { isUnread, type Unread } from "../../clusters/model.ts";
import type { Session } from "../../platform/connections/session.ts";
import { identifier, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { ColumnSample, IndexStatistics, StatisticsAccess } from "../model.ts";
import {
  columnSamplesQuery,
  RESULT_COLUMNS,
  STATISTICS_FUNCTION,
  STATISTICS_SCHEMA,
} from "./setup-script.ts";

/** The statistics of these indexes' columns, through the set-up script's function if the role may call it. */
function columnSamples(access: StatisticsAccess, oids: Sql): Sql {
  return access === "function"
    ? sql`${identifier(STATISTICS_SCHEMA, STATISTICS_FUNCTION)}(${oids})`
    : { text: `(${columnSamplesQuery(oids.text)})` };
}

/** Reads those of one index of the catalog, to learn whether the server allows it. */
export function samplesTrial(access: StatisticsAccess): Sql {
  return sql`(SELECT count(*) FROM ${columnSamples(access, sql`ARRAY['pg_am_oid_index'::regclass::oid]`)} AS samples)`;
}

const STATISTICS_BATCH_INDEXES = 1000;

/** A look-alike counts as absent. One that is not SECURITY DEFINER would run its maker's code with our rights. */
export async function findStatisticsAccess(session: Session): Promise<StatisticsAccess> {
  const types = `{${["oid[]", ...Object.values(RESULT_COLUMNS)].join(",")}}`;
  const [found] = await session.read<{ mayCall: boolean }>(sql`
    SELECT has_schema_privilege(n.oid, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE') AS "mayCall"
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname = ${STATISTICS_SCHEMA} AND p.proname = ${STATISTICS_FUNCTION} AND p.pronargs = 1
      AND p.proallargtypes = ${types}::regtype[]::oid[] AND p.prosecdef AND p.proowner = n.nspowner`);
  if (!found) return "absent";
  return found.mayCall ? "function" : "needs-grant";
}

export const DEFAULT_TARGET: Sql = sql`current_setting('default_statistics_target')::int`;

export const ALLOWS_DEDUPLICATION: Sql = sql`coalesce((SELECT option_value::bool FROM pg_options_to_table(c.reloptions)
  WHERE option_name = 'deduplicate_items'), true)`;

/** Support function 4 of a B-tree operator class says whether equal values are the same bytes. */
export const IS_EQUAL_IMAGE: Sql = sql`(
  SELECT CASE WHEN bool_or(NOT answer) THEN false WHEN count(answer) = count(*) THEN true END
  FROM generate_series(0, i.indnkeyatts - 1) AS key (at),
  LATERAL (
    SELECT CASE
      WHEN p.amproc IS NULL THEN false
      WHEN p.amproc = 'btequalimage'::regproc THEN true
      WHEN p.amproc = 'btvarstrequalimage'::regproc
        THEN (SELECT collisdeterministic FROM pg_collation WHERE oid = i.indcollation[key.at])
      END AS answer
    FROM pg_opclass o
    LEFT JOIN pg_amproc p
      ON (p.amprocfamily, p.amproclefttype, p.amprocrighttype, p.amprocnum) = (o.opcfamily, o.opcintype, o.opcintype, 4)
    WHERE o.oid = i.indclass[key.at] LIMIT 1) AS class)`;

/** The columns of a TOAST table are never null, although they are not declared so. */
const COLUMNS = sql`(
  SELECT json_agg(json_build_object(
    'isKey', a.attnum <= i.indnkeyatts, 'isExpression', source.attnum IS NULL,
    'fixedBytes', CASE WHEN a.attlen > 0 THEN a.attlen END,
    'alignmentBytes', CASE a.attalign WHEN 'c' THEN 1 WHEN 's' THEN 2 WHEN 'i' THEN 4 ELSE 8 END,
    'isNullable', t.relkind <> 't' AND source.attnotnull IS NOT TRUE, 'isConverted', a.attlen = -2,
    'statisticsTarget', coalesce(nullif(coalesce(source.attstattarget, a.attstattarget), -1), ${DEFAULT_TARGET})
  ) ORDER BY a.attnum)
  FROM pg_attribute a
  LEFT JOIN LATERAL (
    SELECT attnum, attnotnull, coalesce(attstattarget, -1) AS attstattarget FROM pg_attribute
    WHERE attrelid = i.indrelid AND attnum = i.indkey[a.attnum - 1] LIMIT 1) source ON true
  WHERE a.attrelid = i.indexrelid)`;

/** Deletes, updates that were not HOT, and inserts that were rolled back. */
const ENTRIES_ORPHANED = sql`pg_stat_get_tuples_updated(t.oid) - pg_stat_get_tuples_hot_updated(t.oid)
  + greatest(pg_stat_get_tuples_deleted(t.oid), pg_stat_get_tuples_inserted(t.oid) - pg_stat_get_live_tuples(t.oid))`;

/** No row where the counters cannot be told from ones that were never kept. */
export const COUNTERS: Sql = sql`
  SELECT * FROM (
    SELECT pg_stat_get_live_tuples(t.oid) AS live, least(pg_stat_get_dead_tuples(t.oid), ${ENTRIES_ORPHANED}) AS dead,
      pg_stat_get_mod_since_analyze(t.oid) AS changed,
      pg_stat_get_analyze_count(t.oid) + pg_stat_get_autoanalyze_count(t.oid) > 0 AS is_analyzed,
      pg_stat_get_vacuum_count(t.oid) + pg_stat_get_autovacuum_count(t.oid) > 0 AS is_vacuumed) AS kept
  WHERE current_setting('track_counts')::bool AND NOT pg_is_in_recovery()
    AND (is_analyzed OR is_vacuumed OR changed > 0)`;

export const NO_COUNTERS: Sql = sql`SELECT 0 AS live, 0 AS dead, 0 AS changed, false AS is_analyzed WHERE false`;

function hasToastedValues(hasCounters: boolean): Sql {
  return sql`t.reltoastrelid <> 0 AND (
    SELECT CASE WHEN relpages > 0 OR ${hasCounters && sql`pg_stat_get_tuples_inserted(oid) > 0`} THEN true
      WHEN reltuples = 0 OR counters.live IS NOT NULL THEN false END
    FROM pg_class WHERE oid = t.reltoastrelid)`;
}

/** The catalog has an expression only as a tree in text, whose nodes are named in capitals. */
const COMPUTES_VALUES = sql`coalesce(i.indexprs::text ~ '[{](FUNCEXPR|OPEXPR|COERCEVIAIO) '
  AND i.indexprs::text !~ '[{](COALESCEEXPR|CASEEXPR|NULLIFEXPR|MINMAXEXPR|FIELDSELECT) ', false)`;

const ESTIMATED_METHODS = sql`ARRAY(SELECT oid FROM pg_am WHERE amname IN ${raw(accessMethodsSql("isEstimated"))})`;

const NO_SAMPLES = sql`(SELECT 0::oid, 0, 0, 0, 0, NULL::real[] WHERE false)`;

/** Relations are looked up by OID behind a LIMIT, and samples in one object, so no join is left to plan badly. */
export function indexStatisticsQuery(access: StatisticsAccess, oids: number[], unread: Unread[] = []): Sql {
  const wanted = sql`${`{${oids.join(",")}}`}::oid[]`;
  const samples = isUnread({ unread }, "columnStatistics") ? NO_SAMPLES : columnSamples(access, wanted);
  const hasCounters = !isUnread({ unread }, "counters");
  return sql`
    WITH sampled AS (
      SELECT oid, jsonb_object_agg(number, jsonb_build_object('nullShare', nulls, 'averageBytes', width,
        'distinct', kinds, 'commonShares', coalesce(shares, '{}'))) AS samples
      FROM ${samples} AS s (oid, number, nulls, width, kinds, shares) GROUP BY oid)
    SELECT wanted.oid, (SELECT jsonb_object_agg(oid, samples) FROM sampled) -> wanted.oid::text AS samples,
      ${COLUMNS} AS columns,
      CASE WHEN c.reltuples >= 0 THEN c.reltuples::float8 END AS "indexRows", c.relpages AS "indexPages",
      CASE WHEN t.reltuples >= 0 THEN t.reltuples::float8 END AS "tableRows",
      300 * ${DEFAULT_TARGET} AS "sampleRows",
      counters.live::float8 AS "liveRows", counters.dead::float8 AS "deadRows",
      counters.changed::float8 AS "rowsChangedSinceAnalyze", counters.is_analyzed AS "isAnalyzed",
      i.indisunique AS "isUnique", i.indpred IS NOT NULL AS "isPartial", t.relkind = 't' AS "isToast",
      ${ALLOWS_DEDUPLICATION} AS "allowsDeduplication",
      ${IS_EQUAL_IMAGE} AS "isEqualImage", ${COMPUTES_VALUES} AS "computesValues",
      ${hasToastedValues(hasCounters)} AS "hasToastedValues",
      (SELECT count(*)::int FROM pg_attribute
        WHERE attrelid = t.oid AND attnum > 0 AND attstorage <> 'p' AND NOT attisdropped) AS "toastableColumns"
    FROM unnest(${wanted}) AS wanted (oid)
    CROSS JOIN LATERAL (SELECT * FROM pg_index WHERE indexrelid = wanted.oid LIMIT 1) i
    CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = wanted.oid LIMIT 1) c
    CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = i.indrelid LIMIT 1) t
    LEFT JOIN LATERAL (${hasCounters ? COUNTERS : NO_COUNTERS}) counters ON true
    WHERE c.relkind = 'i' AND c.relam = ANY (${ESTIMATED_METHODS})`;
}

interface StatisticsRow extends IndexStatistics {
  oid: number;
  /** By column number, from 1. */
  samples: Record<number, ColumnSample> | null;
}

/** One statement for each 1,000 indexes, which locks none of them. Dropped ones and other kinds than B-tree are left out. */
export async function readIndexStatistics(
  session: Session,
  access: StatisticsAccess,
  oids: number[],
  unread: Unread[] = [],
): Promise<Map<number, IndexStatistics>> {
  const found = new Map<number, IndexStatistics>();
  for (let first = 0; first < oids.length; first += STATISTICS_BATCH_INDEXES) {
    const query = indexStatisticsQuery(access, oids.slice(first, first + STATISTICS_BATCH_INDEXES), unread);
    for (const { oid, samples, ...statistics } of await session.read<StatisticsRow>(query)) {
      const columns = statistics.columns.map((column, at) => ({
        ...column,
        sample: samples?.[at + 1] ?? null,
      }));
      found.set(oid, { ...statistics, columns });
    }
  }
  return found;
}
