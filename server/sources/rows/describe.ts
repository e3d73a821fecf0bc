import { BTREE_FILL_FACTOR_PERCENT } from "../../catalog/model/access-methods.ts";
import { isUnread } from "../../clusters/model.ts";
import { type NameReader, nameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import { grantsSettings, recordsLastScan } from "../../platform/model/versions.ts";
import { ALLOWS_DEDUPLICATION, IS_EQUAL_IMAGE } from "../estimate/queries.ts";
import { fingerprintOf, USER_CODE } from "./guard.ts";
import type { Heap, SampleTable, ServerFacts } from "./model.ts";

// Reads from the catalog what a row sample needs. The table is `t`, its `USER_CODE` is `code`, and an index `i` and `c`.

export const REFUSALS = {
  notHeap: "Its rows cannot be sampled, since the table does not use the heap access method.",
  unlogged: "Its rows cannot be sampled on a standby, since the table is unlogged.",
  denied: "This role may not read the table's rows. Grant it pg_read_all_data, or SELECT on the table.",
  rowSecurity: "Row security may hide some of the table's rows from this role, so they were not sampled.",
  untrusted:
    "The table's rows were not sampled: an index or a statistics object on it uses another role's function, operator or type, whose code would run with this role's rights. To sample them, run `leafwatch scan` or `leafwatch plan` as the role that owns that code.",
};

const REFUSAL = sql`CASE
  WHEN t.relam <> (SELECT oid FROM pg_am WHERE amname = 'heap') THEN ${REFUSALS.notHeap}
  WHEN t.relpersistence = 'u' AND pg_is_in_recovery() THEN ${REFUSALS.unlogged}
  WHEN NOT (has_schema_privilege(t.relnamespace, 'USAGE') AND has_table_privilege(t.oid, 'SELECT')) THEN ${REFUSALS.denied}
  WHEN row_security_active(t.oid) THEN ${REFUSALS.rowSecurity}
  WHEN code.runs_when_planned THEN ${REFUSALS.untrusted} END`;

/** An option is kept as typed, and the server takes more spellings than a cast does. */
function numericOption(options: Sql, name: string): Sql {
  return sql`(SELECT round(option_value::numeric)::int FROM pg_options_to_table(${options})
    WHERE option_name = ${name} AND option_value ~ '^[1-9][0-9]*([.][0-9]*)?$')`;
}

const STORAGE = sql`'lengthBytes', a.attlen, 'storage', a.attstorage,
  'alignmentBytes', CASE a.attalign WHEN 'c' THEN 1 WHEN 's' THEN 2 WHEN 'i' THEN 4 ELSE 8 END`;

/** The columns of a TOAST table are never null, although they are not declared so. */
function columns({ select }: NameReader): Sql {
  return sql`(SELECT coalesce(json_agg(json_build_object(
      'sql', ${select(sql`quote_ident(a.attname)`)}, ${STORAGE}, 'isNullable', NOT a.attnotnull AND t.relkind <> 't',
      'isStored', NOT a.attisdropped AND a.attgenerated <> 'v', 'isDropped', a.attisdropped,
      'hasMissingValue', a.atthasmissing) ORDER BY a.attnum), '[]')
    FROM pg_attribute a WHERE a.attrelid = t.oid AND a.attnum > 0)`;
}

function fields({ select }: NameReader): Sql {
  return sql`(SELECT json_agg(json_build_object(
      'sql', ${select(sql`pg_get_indexdef(c.oid, a.attnum, false)`)}, ${STORAGE}, 'isExpression', i.indkey[a.attnum - 1] = 0,
      'isNullable', t.relkind <> 't' AND NOT EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = t.oid AND attnum = i.indkey[a.attnum - 1] AND attnotnull),
      'quotedCollation', ${select(sql`nullif(i.indcollation[a.attnum - 1], 0)::regcollation::text`)},
      'form', CASE WHEN a.atttypid = 'bytea'::regtype THEN 'bytea'
        WHEN (SELECT typcategory FROM pg_type WHERE oid = a.atttypid) = 'S' THEN 'text' ELSE 'other' END,
      'usesPglz', a.attcompression = 'p' OR a.attcompression = '' AND current_setting('default_toast_compression') = 'pglz'
    ) ORDER BY a.attnum) FROM pg_attribute a WHERE a.attrelid = c.oid)`;
}

/** The catalog has an expression only as a tree in text. This is each number that follows a label in it. */
function numbersAfter(label: string, tree: Sql): Sql {
  return sql`SELECT found[1]::oid FROM regexp_matches(${tree}, ${`:${label} ([0-9]+)`}, 'g') AS found`;
}

const HAS_RANGE_PREDICATE = sql`i.indpred IS NOT NULL AND (i.indpred::text ~ '[{](FUNCEXPR|ROWCOMPAREEXPR) ' OR EXISTS (
  SELECT FROM pg_operator WHERE oid = ANY (ARRAY(${numbersAfter("opno", sql`i.indpred::text`)}))
    AND oprrest NOT IN (0, 'eqsel'::regproc, 'neqsel'::regproc)))`;

/** No index counts as scanned where our own scans of it could not be told apart afterwards. */
function usage(server: ServerFacts): Sql {
  const isCounted = !isUnread(server, "counters") && !isUnread(server, "bufferCounts");
  const wasScanned = isCounted ? sql`pg_stat_get_numscans(c.oid) > 0` : sql`false`;
  const lately =
    isCounted && recordsLastScan(server.versionNumber)
      ? sql`coalesce(pg_stat_get_lastscan(c.oid) > now() - interval '1 day', false)`
      : wasScanned;
  return sql`'wasScanned', ${wasScanned}, 'wasScannedLately', ${lately}`;
}

/** An index of another kind is described as a B-tree on the same columns would be. */
type Kinds = "btrees" | "others";

function indexes(names: NameReader, server: ServerFacts, kinds: Kinds): Sql {
  const { select } = names;
  return sql`(SELECT coalesce(json_agg(json_build_object(
      'oid', c.oid::int8, 'name', ${select(sql`c.relname`)}, 'sizeBytes', pg_relation_size(c.oid),
      'fillFactorPercent', coalesce(${numericOption(sql`c.reloptions`, "fillfactor")}, ${BTREE_FILL_FACTOR_PERCENT}),
      'fields', ${fields(names)}, 'keyCount', i.indnkeyatts, 'predicate', ${select(sql`pg_get_expr(i.indpred, t.oid)`)},
      'deduplicates', NOT i.indisunique AND i.indnatts = i.indnkeyatts AND ${ALLOWS_DEDUPLICATION} AND ${IS_EQUAL_IMAGE} IS NOT FALSE,
      'computedFrom', ARRAY(${numbersAfter("varattno", sql`concat(i.indexprs, i.indpred)`)})::int[],
      'isUnique', i.indisunique, 'isTrusted', c.oid <> ALL (code.untrusted_oids),
      'hasRangePredicate', ${HAS_RANGE_PREDICATE}, ${usage(server)}) ORDER BY c.oid), '[]')
    FROM pg_index i, LATERAL (SELECT * FROM pg_class WHERE oid = i.indexrelid LIMIT 1) c
    WHERE i.indrelid = t.oid AND i.indisvalid AND (c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')) = ${kinds === "btrees"})`;
}

interface HeapRow extends Heap, Pick<SampleTable, "mayHideScans"> {
  toastOid: number;
}

function heapsQuery(oids: number[], names: NameReader, server: ServerFacts, kinds: Kinds): Sql {
  const mayHideScans = grantsSettings(server.versionNumber)
    ? sql`has_parameter_privilege('track_counts', 'SET')`
    : sql`current_setting('is_superuser')::bool`;
  return sql`
    SELECT t.oid, t.reltoastrelid AS "toastOid", pg_relation_size(t.oid) / ${server.blockBytes} AS pages,
      ${names.select(sql`t.relnamespace::regnamespace || '.' || quote_ident(t.relname)`)} AS "quotedName",
      CASE WHEN t.relpages > 0 AND t.reltuples >= 0 THEN t.reltuples::float8 / t.relpages END AS "rowsPerPage",
      coalesce(${numericOption(sql`t.reloptions`, "fillfactor")}, 100) AS "fillFactorPercent",
      ${numericOption(sql`t.reloptions`, "toast_tuple_target")} AS "toastTargetBytes",
      ${columns(names)} AS columns, ${indexes(names, server, kinds)} AS indexes,
      ${REFUSAL} AS refusal, code.is_present AS "hasUserCode", ${mayHideScans} AS "mayHideScans",
      ${fingerprintOf(sql`CASE WHEN code.is_present THEN code END`)} AS fingerprint
    FROM unnest(${numbers(oids)}::oid[]) AS wanted (oid),
      LATERAL (SELECT ARRAY[oid, reltoastrelid] FROM pg_class
        WHERE oid = wanted.oid AND relkind IN ('r', 'm') AND relpersistence <> 't' LIMIT 1) AS pair (oids),
      LATERAL (SELECT * FROM pg_class WHERE oid = ANY (pair.oids) OFFSET 0) t,
      LATERAL ${USER_CODE} AS code`;
}

async function translate(heap: HeapRow, names: NameReader): Promise<HeapRow> {
  const [named = heap] = await names.translate([heap], ["quotedName"]);
  const indexes = await names.translate(heap.indexes, ["name", "predicate"]);
  for (const index of indexes) index.fields = await names.translate(index.fields, ["sql", "quotedCollation"]);
  return { ...named, indexes, columns: await names.translate(heap.columns, ["sql"]) };
}

/**
 * One statement for any number of tables, which locks each of them for a moment. Those that are gone or have no
 * rows of their own, as a partitioned table, are left out.
 */
export async function readSampleTables(
  session: Session,
  server: ServerFacts,
  oids: number[],
  kinds: Kinds = "btrees",
): Promise<Map<number, SampleTable>> {
  const names = nameReader(session, server.encoding);
  const heaps = new Map<number, HeapRow>();
  for (const row of await session.read<HeapRow>(heapsQuery(oids, names, server, kinds))) {
    // What was dropped while we waited for its lock has no size.
    row.indexes = row.indexes.filter(({ sizeBytes }) => sizeBytes !== null);
    if (row.pages !== null) heaps.set(row.oid, await translate(row, names));
  }
  const toastOids = new Set([...heaps.values()].map(({ toastOid }) => toastOid));
  return new Map(
    oids.flatMap((oid) => {
      const heap = heaps.get(oid);
      return heap && !toastOids.has(oid) ? [[oid, { ...heap, toast: heaps.get(heap.toastOid) ?? null }]] : [];
    }),
  );
}
