import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { Heap } from "./model.ts";

// Keeps other roles' code from running with our rights. The table is `t`, and `d` is a row of pg_depend.

/** A superuser, this role or a member of it: one that has our rights already. */
export function isTrustedRole(role: Sql): Sql {
  return sql`pg_has_role(${role}, current_user, 'MEMBER')`;
}

export function words(text: Sql): Sql {
  return sql`array_remove(regexp_split_to_array(lower(${text} COLLATE "C"), '[^a-z0-9_]+'), '')`;
}

/**
 * A trusted role owns it, and every function that it may call. The catalog records no calls from a body that is
 * kept as text, so each function whose name occurs there counts as called.
 */
export function isTrustedFunction(oid: Sql): Sql {
  return sql`(WITH RECURSIVE called (oid) AS (
      SELECT ${oid}::oid
      UNION
      SELECT callee.oid FROM called, LATERAL (
          SELECT p.oid, ${words(sql`p.prosrc`)} AS words FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
          WHERE p.oid = called.oid AND p.oid >= ${FIRST_USER_OID} AND l.lanname NOT IN ('c', 'internal') OFFSET 0) AS caller,
        LATERAL (SELECT oid FROM pg_proc WHERE oid >= ${FIRST_USER_OID} AND ${words(sql`proname::text`)} <@ caller.words
          UNION ALL SELECT coalesce((SELECT oprcode::oid FROM pg_operator WHERE oid = refobjid), refobjid) FROM pg_depend
          WHERE classid = 'pg_proc'::regclass AND objid = caller.oid
            AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)) AS callee)
    SELECT bool_and(${isTrustedRole(sql`(SELECT proowner FROM pg_proc WHERE oid = called.oid)`)}) FROM called)`;
}

/** An enum, an extension's base type, or an array of one. A domain, a range or a row can hold a user's function. */
const IS_TRUSTED_TYPE = sql`(SELECT typtype IN ('b', 'e') FROM pg_type
  WHERE oid = (SELECT coalesce(nullif(typelem, 0), oid) FROM pg_type WHERE oid = d.refobjid))`;

const IS_TRUSTED = sql`CASE d.refclassid WHEN 'pg_type'::regclass THEN ${IS_TRUSTED_TYPE}
  ELSE ${isTrustedFunction(sql`CASE d.refclassid WHEN 'pg_proc'::regclass THEN d.refobjid
    ELSE (SELECT oprcode::oid FROM pg_operator WHERE oid = d.refobjid) END`)} END`;

/** In an expression's tree, what follows a function's OID unless its first argument is a column. */
const WITHOUT_COLUMN = " (?![^{}]*:args [(]([{]RELABELTYPE :arg )?[{]VAR )";

/** The planner inlines a function in SQL, and calls one whose arguments are constants. It leaves any other alone. */
const IS_LEFT_UNCALLED = sql`d.refclassid = 'pg_proc'::regclass AND holder.tree !~ (':funcid ' || d.refobjid || ${WITHOUT_COLUMN})
  AND (SELECT l.lanname <> 'sql' AND p.pronargdefaults = 0
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.oid = d.refobjid)`;

/**
 * One row about the users' functions, operators and types in the table's indexes and statistics objects. Whatever a
 * query selects, the planner simplifies all of their expressions, so code that it would run rules out the table.
 */
export const USER_CODE: Sql = sql`(SELECT count(*) > 0 AS is_present,
    count(*) FILTER (WHERE NOT is_trusted AND NOT is_left_uncalled) > 0 AS runs_when_planned,
    coalesce(array_agg(DISTINCT oid) FILTER (WHERE NOT is_trusted), '{}') AS untrusted_oids
  FROM (SELECT holder.oid, (${IS_TRUSTED}) IS TRUE AS is_trusted, (${IS_LEFT_UNCALLED}) IS TRUE AS is_left_uncalled
    FROM (SELECT 'pg_class'::regclass, indexrelid, concat(indexprs, indpred) FROM pg_index
        WHERE indrelid = t.oid AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
      UNION ALL SELECT 'pg_statistic_ext'::regclass, oid, concat(stxexprs) FROM pg_statistic_ext WHERE stxrelid = t.oid
      ) AS holder (class, oid, tree),
      LATERAL (SELECT * FROM pg_depend WHERE classid = holder.class AND objid = holder.oid OFFSET 0) d
    WHERE d.refobjid >= ${FIRST_USER_OID} AND d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass, 'pg_type'::regclass)
    OFFSET 0) AS used)`;

/** An expression is sent back as text, which must still name the same columns, types and functions. */
export function fingerprintOf(userCode: Sql): Sql {
  return sql`md5(concat(t.oid, t.relkind, pg_relation_filenode(t.oid), ${userCode},
    ARRAY(SELECT concat_ws(' ', attname, atttypid) FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 ORDER BY attnum),
    ARRAY(SELECT oid FROM pg_statistic_ext WHERE stxrelid = t.oid ORDER BY oid),
    ARRAY(SELECT concat_ws(' ', pg_relation_filenode(indexrelid), pg_get_expr(indexprs, t.oid), pg_get_expr(indpred, t.oid))
      FROM pg_index WHERE indrelid = t.oid ORDER BY indexrelid)))`;
}

/**
 * Statements to send before any that names the table. They fail unless the name still means what was described.
 * A WITH query that nothing uses takes its lock and is never planned, and unlike LOCK it works on a materialized view.
 * With `row_security` off a policy raises an error, and without `constraint_exclusion` no CHECK is looked at.
 */
export function guard({ quotedName, fingerprint, hasUserCode }: Heap): Sql {
  // It is costly to plan. A table gets user code only with an index or a statistics object, which the rest shows.
  const userCode = hasUserCode ? sql`(SELECT code FROM ${USER_CODE} AS code)` : sql`NULL`;
  return sql`SET LOCAL row_security = off; SET LOCAL constraint_exclusion = off;
    WITH locked AS (SELECT FROM ONLY ${raw(quotedName)})
    SELECT 1 / count(*) FROM pg_class t WHERE t.oid = to_regclass(${quotedName}) AND ${fingerprintOf(userCode)} = ${fingerprint};`;
}
