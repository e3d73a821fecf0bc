import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { escapedBytes, type NameReader } from "../../platform/connections/names.ts";
import { numbers, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { PlannerSettings, TableWrites, ValueType } from "./model.ts";

// Each statement covers any number of tables. Relations are looked up behind a LIMIT, so no join is left to plan badly.

export interface MemberRow {
  rootOid: number;
  oid: number;
  schema: string;
  name: string;
  quotedName: string;
  kind: string;
  isTemporary: boolean;
  pages: number;
  catalogPages: number;
  catalogRows: number | null;
  allVisiblePages: number;
  toastPages: number;
  mayReadStatistics: boolean;
  /** The first column of a partitioned table's key. Null for an expression. */
  partitionKey: string | null;
  strategy: "r" | "l" | "h" | null;
  writes: TableWrites | null;
}

const WRITES = sql`CASE WHEN current_setting('track_counts')::bool AND NOT pg_is_in_recovery() THEN json_build_object(
  'rowsInserted', pg_stat_get_tuples_inserted(t.oid), 'rowsUpdated', pg_stat_get_tuples_updated(t.oid),
  'rowsHotUpdated', pg_stat_get_tuples_hot_updated(t.oid), 'rowsDeleted', pg_stat_get_tuples_deleted(t.oid)) END`;

/** `isMeasured` takes today's size, which waits for the relation's lock. */
function pagesOf(oid: Sql, catalogPages: Sql, isMeasured: boolean): Sql {
  const measured = isMeasured ? sql`pg_relation_size(${oid}) / current_setting('block_size')::int` : null;
  return sql`coalesce(${measured}, ${catalogPages}::oid::int8, 0)`;
}

/** The named relations, with the whole tree of each that is a partition. */
export function membersQuery(
  relations: { schema: string; name: string }[],
  { select }: NameReader,
  { isMeasured, hasCounters }: { isMeasured: boolean; hasCounters: boolean },
): Sql {
  return sql`
    WITH RECURSIVE tree (root, member) AS (
      SELECT DISTINCT root, root FROM json_to_recordset(${JSON.stringify(relations)}) AS wanted (schema name, name name),
        LATERAL (SELECT CASE WHEN relispartition THEN pg_partition_root(oid)::oid ELSE oid END AS root FROM pg_class
          WHERE relname = wanted.name AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = wanted.schema) LIMIT 1) c
      UNION ALL
      SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = member JOIN pg_partitioned_table ON partrelid = member)
    SELECT root AS "rootOid", t.oid, ${select(sql`nspname`)} AS schema, ${select(sql`t.relname`)} AS name,
      ${select(sql`quote_ident(nspname) || '.' || quote_ident(t.relname)`)} AS "quotedName",
      t.relkind AS kind, t.relpersistence = 't' AS "isTemporary",
      ${pagesOf(sql`t.oid`, sql`t.relpages`, isMeasured)} AS pages, t.relpages::oid AS "catalogPages",
      nullif(t.reltuples, -1)::float8 AS "catalogRows", t.relallvisible::oid AS "allVisiblePages",
      ${pagesOf(sql`nullif(t.reltoastrelid, 0)`, sql`(SELECT relpages FROM pg_class WHERE oid = t.reltoastrelid)`, isMeasured)} AS "toastPages",
      has_any_column_privilege(t.oid, 'SELECT') AND NOT row_security_active(t.oid) AS "mayReadStatistics",
      (SELECT ${select(sql`attname`)} FROM pg_partitioned_table
        JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0] WHERE partrelid = t.oid) AS "partitionKey",
      (SELECT partstrat FROM pg_partitioned_table WHERE partrelid = t.oid) AS strategy,
      ${hasCounters ? WRITES : null}::json AS writes
    FROM tree, LATERAL (SELECT * FROM pg_class WHERE oid = member LIMIT 1) t,
      LATERAL (SELECT nspname FROM pg_namespace WHERE oid = t.relnamespace LIMIT 1) n
    ORDER BY root, t.oid`;
}

/** The default B-tree operator class of the type `of`. Rows, arrays and `jsonb` have one, but no use for it here. */
function defaultClass(of: string): Sql {
  const type = raw(of);
  return sql`SELECT opcfamily, opcintype FROM pg_opclass
    WHERE opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree') AND opcdefault
      AND opcintype <> ALL ('{jsonb,tsvector,tsquery}'::regtype[])
      AND opcintype = CASE WHEN ${type}.typtype = 'e' THEN 'anyenum'::regtype WHEN ${type}.oid = 'varchar'::regtype THEN 'text'::regtype
        WHEN ${type}.oid = 'cidr'::regtype THEN 'inet'::regtype ELSE ${type}.oid END`;
}

/** A WITH query that describes each of these types, or a domain's base type, as a `ValueType`. */
function typesOf(oids: Sql): Sql {
  return sql`base (oid, base_oid, modifier) AS (
      SELECT DISTINCT oid, oid, -1 FROM (${oids}) AS wanted (oid)
      UNION ALL SELECT base.oid, typbasetype, greatest(modifier, typtypmod) FROM base
        JOIN pg_type y ON y.oid = base_oid WHERE typtype = 'd'),
    types AS MATERIALIZED (
      SELECT base.oid, modifier, json_build_object('name', ${escapedBytes(sql`y.typname`)},
        'fixedBytes', CASE WHEN y.typlen > 0 THEN y.typlen END,
        'alignmentBytes', CASE y.typalign WHEN 'c' THEN 1 WHEN 's' THEN 2 WHEN 'i' THEN 4 ELSE 8 END,
        'isSortable', class.opcfamily IS NOT NULL, 'isText', y.typcategory = 'S',
        'deduplicates', EXISTS (SELECT FROM pg_amproc WHERE (amprocfamily, amproclefttype, amprocnum) = (opcfamily, opcintype, 4)),
        'isArray', y.typcategory = 'A' AND EXISTS (SELECT FROM pg_type e, LATERAL (${defaultClass("e")}) c WHERE e.oid = y.typelem),
        'element', (SELECT json_build_object('name', e.typname, 'fixedBytes', CASE WHEN e.typlen > 0 THEN e.typlen END)
          FROM pg_type e WHERE e.oid = y.typelem AND y.typcategory = 'A')
      ) AS type
      FROM base JOIN pg_type y ON y.oid = base_oid LEFT JOIN LATERAL (${defaultClass("y")}) class ON true WHERE y.typtype <> 'd')`;
}

export interface StatisticsRow {
  nullShare: number;
  averageBytes: number;
  /** Below zero, a share of the rows. */
  distinct: number;
  commonShares: number[] | null;
  correlation: number | null;
  meanElements: number | null;
  trueShare: number | null;
}

export interface ColumnRow {
  tableOid: number;
  number: number;
  name: string;
  quotedName: string;
  type: ValueType;
  modifier: number;
  isNullable: boolean;
  isDeterministic: boolean;
  isVirtual: boolean;
  /** The numbers of the columns whose update changes it too. 0 stands for any. */
  sourceNumbers: number[];
  /** Of the table's largest heap, and of a partitioned table as a whole. */
  own: StatisticsRow | null;
  inherited: StatisticsRow | null;
}

/** pg_stats is a security barrier, which a join would compute whole. The LIMIT makes it a look-up by name. */
function statistics(relation: Sql, isInherited: boolean): Sql {
  return sql`(SELECT json_build_object('nullShare', null_frac, 'averageBytes', avg_width, 'distinct', n_distinct,
      'commonShares', most_common_freqs, 'correlation', correlation,
      'meanElements', elem_count_histogram[cardinality(elem_count_histogram)],
      'trueShare', CASE WHEN a.atttypid = 'bool'::regtype
        THEN coalesce(most_common_freqs[array_position(most_common_vals::text::bool[], true)], 0) END)
    FROM pg_stats WHERE schemaname = ${relation}.nspname AND tablename = ${relation}.relname AND attname = a.attname
      AND inherited = ${isInherited} LIMIT 1)`;
}

function named(oid: Sql): Sql {
  return sql`LATERAL (SELECT relname, relkind, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace) AS nspname
    FROM pg_class WHERE oid = ${oid} LIMIT 1)`;
}

const BEFORE_EACH_UPDATE = 1 + 2 + 16;

/**
 * The columns that a heap's triggers set, in lower case, with those whose update fires them. A function in C, such as
 * moddatetime, is told its column as the first argument.
 */
const SET_BY_TRIGGERS = sql`(
  SELECT json_agg(json_build_object('target', lower(target), 'source', fired.attname)) AS sets
  FROM pg_trigger g CROSS JOIN LATERAL (
    SELECT found[1] AS target FROM pg_proc,
      regexp_matches(prosrc, '(?:[;\\n]|\\m(?:begin|then|else))\\s*new[.]"?([^\\s":=]+)"?\\s*:?=', 'gi') AS found
    WHERE pg_proc.oid = tgfoid
    UNION SELECT split_part(encode(tgargs, 'escape'), chr(92) || '000', 1)) AS targets
  LEFT JOIN pg_attribute fired ON fired.attrelid = tgrelid AND fired.attnum = ANY (tgattr)
  WHERE tgrelid = heap_oid AND tgenabled IN ('O', 'A') AND tgtype & ${BEFORE_EACH_UPDATE}::int = ${BEFORE_EACH_UPDATE}::int
  OFFSET 0)`;

const SOURCE_NUMBERS = sql`ARRAY(
  SELECT found[1]::int FROM pg_attrdef, regexp_matches(adbin::text, ':varattno (\\d+)', 'g') AS found
  WHERE a.attgenerated = 's' AND adrelid = a.attrelid AND adnum = a.attnum
  UNION ALL
  SELECT coalesce((SELECT attnum FROM pg_attribute WHERE attrelid = a.attrelid AND attname = source), 0)
  FROM json_to_recordset(triggers.sets) AS sets (target text, source name) WHERE target = lower(a.attname))`;

/** Each table comes with its largest heap, since autovacuum never analyzes a partitioned table itself. */
export function columnsQuery(
  tables: { oid: number; heapOid: number }[],
  { select }: NameReader,
  hasStatistics: boolean,
): Sql {
  return sql`
    WITH RECURSIVE columns AS MATERIALIZED (
      SELECT wanted.oid, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attnotnull, a.attcollation, a.attgenerated,
        ${SOURCE_NUMBERS} AS sources,
        ${hasStatistics ? statistics(sql`heap`, false) : null}::json AS own,
        CASE WHEN t.relkind = 'p' THEN ${hasStatistics ? statistics(sql`t`, true) : null}::json END AS inherited
      FROM unnest(${numbers(tables.map(({ oid }) => oid))}::oid[], ${numbers(tables.map(({ heapOid }) => heapOid))}::oid[])
          AS wanted (oid, heap_oid), ${named(sql`wanted.oid`)} t, ${named(sql`heap_oid`)} heap, LATERAL ${SET_BY_TRIGGERS} triggers,
        LATERAL (SELECT * FROM pg_attribute WHERE attrelid = wanted.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) a),
    ${typesOf(sql`SELECT atttypid FROM columns`)}
    SELECT columns.oid AS "tableOid", ${select(sql`attname`)} AS name, ${select(sql`quote_ident(attname)`)} AS "quotedName",
      attnum AS number, sources AS "sourceNumbers",
      type, greatest(atttypmod, modifier) AS modifier, NOT attnotnull AS "isNullable", attgenerated = 'v' AS "isVirtual",
      (SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation) IS NOT FALSE AS "isDeterministic", own, inherited
    FROM columns JOIN types ON types.oid = atttypid ORDER BY 1, attnum`;
}

export interface IndexPartRow {
  oid: number;
  /** The keys' positions from 1, and 0 for the predicate. */
  position: number;
  /** Null for a column. */
  expression: string | null;
  operatorClass: string | null;
}

/** What the listing of indexes lacks: texts, and the names of classes and collations that are not the defaults. */
export function indexPartsQuery(oids: number[], { select }: NameReader): Sql {
  const collation = sql`CASE WHEN i.indcollation[at - 1] NOT IN (0, coalesce(a.attcollation, 100))
    THEN 'COLLATE ' || i.indcollation[at - 1]::regcollation END`;
  const operatorClass = sql`(SELECT CASE WHEN opcnamespace <> 'pg_catalog'::regnamespace THEN opcnamespace::regnamespace || '.' ELSE '' END
      || quote_ident(opcname) FROM pg_opclass WHERE oid = i.indclass[at - 1] AND NOT opcdefault AND opcname <> 'varchar_ops')`;
  return sql`
    SELECT * FROM (
      SELECT wanted.oid, at AS position,
        ${select(sql`CASE WHEN at = 0 THEN pg_get_expr(i.indpred, i.indrelid)
          WHEN i.indkey[at - 1] = 0 THEN pg_get_indexdef(wanted.oid, at, false) END`)} AS expression,
        ${select(sql`nullif(concat_ws(' ', ${collation}, ${operatorClass}), '')`)} AS "operatorClass"
      FROM unnest(${numbers(oids)}::oid[]) AS wanted (oid)
      CROSS JOIN LATERAL (SELECT * FROM pg_index WHERE indexrelid = wanted.oid LIMIT 1) i
      CROSS JOIN generate_series(CASE WHEN i.indpred IS NULL THEN 1 ELSE 0 END, i.indnkeyatts) AS at
      LEFT JOIN LATERAL (SELECT attcollation FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = i.indkey[at - 1] LIMIT 1) a ON true
      OFFSET 0) AS parts
    WHERE expression IS NOT NULL OR "operatorClass" IS NOT NULL`;
}

export interface DatabaseRow {
  settings: PlannerSettings;
  tracksNested: boolean;
  /** These four are escaped. */
  trigramClass: string | null;
  usedConfigurations: string[];
  defaultConfiguration: string;
  volatileFunctions: string[];
  immutableFunctions: [escapedName: string, ValueType][] | null;
}

const TRIGRAM_CLASS = sql`(SELECT ${escapedBytes(sql`extnamespace::regnamespace || '.gin_trgm_ops'`)}
  FROM pg_extension WHERE extname = 'pg_trgm')`;

/** The catalog has an expression only as a tree in text. A constant's first four bytes are there as signed numbers. */
const USED_CONFIGURATIONS = sql`ARRAY(
  SELECT DISTINCT ${escapedBytes(sql`c.oid::regconfig`)}
  FROM (SELECT indexprs::text FROM pg_index WHERE indexprs IS NOT NULL UNION ALL SELECT adbin::text FROM pg_attrdef) AS trees (tree),
    regexp_matches(tree, ':consttype ' || 'regconfig'::regtype::oid || ' [^{}]*:constvalue 4 [[] (\\S+) (\\S+) (\\S+) (\\S+)', 'g') AS bytes,
    pg_ts_config c
  WHERE c.oid::int8 = (SELECT sum((byte::int8 & 255) << (8 * at::int - 8)) FROM unnest(bytes) WITH ORDINALITY AS b (byte, at)))`;

function cost(name: string): Sql {
  return sql`current_setting(${name})::float8`;
}

/** A plan names a function without its arguments' types, so a name counts only if all that have it agree. */
export const DATABASE_QUERY: Sql = sql`
  WITH RECURSIVE functions AS MATERIALIZED (
    SELECT proname, min(prorettype::int8)::oid AS result, bool_and(provolatile = 'v') AS is_volatile,
      bool_and(provolatile = 'i' AND prokind = 'f' AND NOT proretset AND oid >= ${FIRST_USER_OID})
        AND count(DISTINCT prorettype) = 1 AS is_immutable
    FROM pg_proc GROUP BY proname),
  ${typesOf(sql`SELECT result FROM functions WHERE is_immutable`)}
  SELECT json_build_object('seqPageCost', ${cost("seq_page_cost")}, 'randomPageCost', ${cost("random_page_cost")},
      'cpuTupleCost', ${cost("cpu_tuple_cost")}, 'cpuIndexTupleCost', ${cost("cpu_index_tuple_cost")},
      'cpuOperatorCost', ${cost("cpu_operator_cost")},
      'effectiveCacheBytes', pg_size_bytes(current_setting('effective_cache_size'))) AS settings,
    current_setting('pg_stat_statements.track', true) IS NOT DISTINCT FROM 'all' AS "tracksNested",
    ${TRIGRAM_CLASS} AS "trigramClass", ${USED_CONFIGURATIONS} AS "usedConfigurations",
    ${escapedBytes(sql`get_current_ts_config()`)} AS "defaultConfiguration",
    ARRAY(SELECT ${escapedBytes(sql`proname`)} FROM functions WHERE is_volatile) AS "volatileFunctions",
    (SELECT json_agg(json_build_array(${escapedBytes(sql`proname`)}, type))
      FROM functions JOIN types ON types.oid = result WHERE is_immutable) AS "immutableFunctions"`;
