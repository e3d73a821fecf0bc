import { type Sql, sql } from "../../platform/connections/sql.ts";
import type { Heap } from "./model.ts";

// Keeps other roles' code from running with our rights. The table is `t`.

/** OIDs below this were made by initdb. */
const FIRST_USER_OID = 16_384;

function isSuperuser(role: Sql): Sql {
  return sql`(SELECT rolsuper FROM pg_roles WHERE oid = ${role})`;
}

/** Only compiled code is trusted, since a superuser's function in SQL may call anybody's. */
function isTrustedFunction(oid: Sql): Sql {
  return sql`(SELECT p.oid < ${FIRST_USER_OID} OR l.lanname IN ('c', 'internal') AND ${isSuperuser(sql`p.proowner`)}
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.oid = ${oid})`;
}

/** An enum, an extension's base type, or an array of one. A domain, a range or a row can hold a user's function. */
const IS_TRUSTED_TYPE = sql`(SELECT typtype IN ('b', 'e') FROM pg_type
  WHERE oid = (SELECT coalesce(nullif(typelem, 0), oid) FROM pg_type WHERE oid = d.refobjid))`;

/**
 * Whatever a query selects, the planner inlines and folds the expressions of all of the table's indexes and
 * statistics objects. So one untrusted function in any of them rules out the whole table.
 */
export const HOLDS_UNTRUSTED_CODE: Sql = sql`(SELECT count(*) > 0
  FROM (SELECT 'pg_class'::regclass, indexrelid FROM pg_index
      WHERE indrelid = t.oid AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
    UNION ALL SELECT 'pg_statistic_ext'::regclass, oid FROM pg_statistic_ext WHERE stxrelid = t.oid) AS holder (class, oid),
    LATERAL (SELECT * FROM pg_depend WHERE classid = holder.class AND objid = holder.oid OFFSET 0) d
  WHERE d.refobjid >= ${FIRST_USER_OID} AND CASE d.refclassid
    WHEN 'pg_proc'::regclass THEN ${isTrustedFunction(sql`d.refobjid`)}
    WHEN 'pg_operator'::regclass THEN (SELECT ${isSuperuser(sql`o.oprowner`)} AND ${isTrustedFunction(sql`o.oprcode`)}
      FROM pg_operator o WHERE o.oid = d.refobjid)
    WHEN 'pg_type'::regclass THEN ${IS_TRUSTED_TYPE}
    ELSE true END IS NOT TRUE)`;

/** An expression is sent back as text, which must still name the same columns, types and functions. */
export const FINGERPRINT: Sql = sql`md5(concat(t.oid, t.relkind, pg_relation_filenode(t.oid), ${HOLDS_UNTRUSTED_CODE},
  ARRAY(SELECT concat_ws(' ', attname, atttypid) FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 ORDER BY attnum),
  ARRAY(SELECT concat_ws(' ', pg_relation_filenode(indexrelid), pg_get_expr(indexprs, t.oid), pg_get_expr(indpred, t.oid))
    FROM pg_index WHERE indrelid = t.oid ORDER BY indexrelid)))`;

/**
 * Statements to send before any that names the table. They fail unless the name still means what was described.
 * A WITH query that nothing uses takes its lock and is never planned, and unlike LOCK it works on a materialized view.
 * With `row_security` off a policy raises an error, and without `constraint_exclusion` no CHECK is looked at.
 */
export function guard({ quotedName, fingerprint }: Heap): Sql {
  return sql`SET LOCAL row_security = off; SET LOCAL constraint_exclusion = off;
    WITH locked AS (SELECT FROM ONLY ${{ text: quotedName }})
    SELECT 1 / count(*) FROM pg_class t WHERE t.oid = to_regclass(${quotedName}) AND ${FINGERPRINT} = ${fingerprint};`;
}
