import { type Sql, sql } from "../../platform/connections/sql.ts";
import { DEFAULT_COLLATION_OID } from "../model/collations.ts";
import { FIRST_USER_OID } from "../model/structure.ts";

// Which collations an index's contents depend on. pg_depend cannot tell: it leaves out the default collation and
// those inside types, and lists some that nothing compares by.

const DEFAULT = sql`${DEFAULT_COLLATION_OID}::oid`;

/**
 * How the operator class `o` of the access method `am` compares. Equality is that of bytes, unless the collation is
 * nondeterministic. A class that is not known here is taken to sort.
 */
const CLASS_NEEDS = sql`CASE
  WHEN o.opcname ~ '(pattern|image|trgm|bigm)_ops$' OR (am.amname, o.opcname) = ('spgist', 'text_ops')
    OR (am.amname = 'gin' AND o.opcintype = 'jsonb'::regtype) THEN 'bytes'
  WHEN am.amname IN ('hash', 'bloom') OR o.opcname ~ 'bloom_ops$' THEN 'equality' ELSE 'order' END`;

/** What a class takes from the default collation, whichever the column has. */
const CLASS_NEEDS_OF_DEFAULT = sql`CASE WHEN o.opcname ~ 'trgm_ops$' THEN 'case' WHEN o.opcname = 'gin_hstore_ops' THEN 'order' END`;

/** Every call of a function on text carries a collation, though few functions use it. `p` is in pg_proc. */
const FUNCTION_NEEDS = sql`CASE WHEN p.oid >= ${FIRST_USER_OID} THEN 'function'
  WHEN p.proname ~ '^(text_?|bpchar_?|name|array_)(lt|le|gt|ge|larger|smaller)(name|text)?$|^(bt[a-z]+|bpchar)cmp$|^(width_bucket|array_sort)$' THEN 'order'
  WHEN p.proname ~ '^(lower|upper|initcap|casefold)$|icn?like$|regex' THEN 'case' ELSE 'equality' END`;

const FUNCTION_NEEDS_OF_DEFAULT = sql`CASE WHEN p.proname ~ 'to_ts(vector|query)$' THEN 'case'
  WHEN p.proname ~ '^jsonb_(lt|le|gt|ge|cmp)$' THEN 'order' END`;

const COMPARES_CONTAINERS = "^record_(lt|le|gt|ge)$|^(multi)?range_|^elem_contained_by";

// These match the stored trees, in which a node's own fields come before its first child's brace.
const CALL = ":(?:op)?funcid ([0-9]+) [^{}]*:inputcollid ([0-9]+)";
const GREATEST_OR_ROW_COMPARISON = "(?:MINMAXEXPR [^{}]*:inputcollid |:inputcollids [(]o )([0-9 ]*[0-9])";
const COLUMN_TYPE = ":vartype ([0-9]+)";

/** The types directly inside the type `t`, with the collation that it compares each by. */
const INNER_TYPES = sql`
  SELECT t.typbasetype, 0::oid WHERE t.typtype = 'd'
  UNION ALL SELECT t.typelem, 0 WHERE t.typelem <> 0 AND t.typlen = -1
  UNION ALL SELECT atttypid, attcollation FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
  UNION ALL SELECT rngsubtype, rngcollation FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)`;

/**
 * Common table expressions, to follow WITH RECURSIVE. `indexes` has the users' indexes that have pages, and `uses`
 * what each needs of a collation. They lock none of those relations. jsonb sorts its strings by the default
 * collation, and citext folds case by it.
 */
export const COLLATION_USES: Sql = sql`
  indexes AS MATERIALIZED (
    SELECT indexrelid AS index, indrelid, indclass, indcollation, indkey, indexprs, indpred, c.relfilenode, c.reltablespace
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indexrelid >= ${FIRST_USER_OID} AND c.relkind = 'i' AND c.relpersistence <> 't' AND c.relnamespace <> 'pg_toast'::regnamespace
  ), classes AS MATERIALIZED (
    SELECT o.oid, ${CLASS_NEEDS} AS needs, ${CLASS_NEEDS_OF_DEFAULT} AS of_default FROM pg_opclass o JOIN pg_am am ON am.oid = o.opcmethod
  ), keys AS MATERIALIZED (
    SELECT index, k.coll, needs, of_default, (SELECT atttypid FROM pg_attribute
      WHERE attrelid = CASE k.num WHEN 0 THEN index ELSE indrelid END AND attnum = CASE k.num WHEN 0 THEN k.position ELSE k.num END) AS type
    FROM indexes, unnest(indclass::oid[], indcollation::oid[], indkey::int2[]) WITH ORDINALITY AS k (class, coll, num, position)
    JOIN classes ON classes.oid = k.class
  ), trees AS MATERIALIZED (
    SELECT index, place, tree FROM indexes, LATERAL (VALUES ('expression', indexprs::text), ('predicate', indpred::text)) AS v (place, tree)
    WHERE tree IS NOT NULL
  ), calls AS MATERIALIZED (
    SELECT index, place, m[2]::oid AS coll, ${FUNCTION_NEEDS} AS needs, ${FUNCTION_NEEDS_OF_DEFAULT} AS of_default,
      CASE WHEN p.proname ~ ${COMPARES_CONTAINERS} THEN tree END AS tree
    FROM trees, regexp_matches(tree, ${CALL}, 'g') AS m JOIN pg_proc p ON p.oid = m[1]::oid
  ), compared AS MATERIALIZED (
    SELECT index, 'key' AS place, type, needs FROM keys
    UNION ALL
    SELECT index, place, t.oid, 'order' FROM calls, regexp_matches(tree, ${COLUMN_TYPE}, 'g') AS m
    JOIN pg_type t ON t.oid = m[1]::oid AND t.typtype IN ('c', 'r', 'm')
  ), parts (whole, type, coll) AS (
    SELECT DISTINCT type, type, 0::oid FROM compared
    UNION SELECT whole, part.* FROM parts JOIN pg_type t ON t.oid = parts.type, LATERAL (${INNER_TYPES}) AS part
  ), collated_parts AS MATERIALIZED (
    SELECT whole, coll, typname FROM parts JOIN pg_type t ON t.oid = type WHERE coll <> 0 OR typname IN ('jsonb', 'citext')
  ), mentions (index, place, coll, needs) AS (
    SELECT index, 'key', v.* FROM keys, LATERAL (VALUES (coll, needs), (${DEFAULT}, of_default)) AS v
    UNION ALL SELECT index, place, v.* FROM calls, LATERAL (VALUES (coll, needs), (${DEFAULT}, of_default)) AS v
    UNION ALL SELECT index, place, unnest(string_to_array(m[1], ' '))::oid, 'order'
      FROM trees, regexp_matches(tree, ${GREATEST_OR_ROW_COMPARISON}, 'g') AS m
    UNION ALL SELECT index, place, v.* FROM compared JOIN collated_parts ON whole = type, LATERAL (VALUES (coll, needs),
      (${DEFAULT}, CASE typname WHEN 'jsonb' THEN needs WHEN 'citext' THEN 'case' END)) AS v
  ), uses AS (
    SELECT DISTINCT index, place, coll, CASE needs WHEN 'equality' THEN 'order' ELSE needs END AS needs
    FROM mentions JOIN pg_collation c ON c.oid = coll
    WHERE needs <> 'bytes' AND NOT (needs = 'equality' AND c.collisdeterministic)
      AND NOT (c.collnamespace = 'pg_catalog'::regnamespace AND c.collname IN ('C', 'POSIX', 'ucs_basic'))
  )`;
