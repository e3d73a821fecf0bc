import type { Check } from "../clusters/model.ts";
import { type Sql, sql } from "../platform/connections/sql.ts";
import { amcheckChecksGin, amcheckChecksUniqueness } from "../platform/model/versions.ts";

// Which checks for corruption a database allows, and the commands that would allow more.

export interface AmcheckAccess {
  /** Its files are on the server. Null if the server would not say. */
  available: boolean | null;
  /** Both are null unless it was created in this database. */
  schema: string | null;
  quotedSchema: string | null;
  mayUseSchema: boolean;
  /** Of the overloads of `bt_index_check`, the longest that exists and the longest that this role may call. 0 is none. */
  createdArguments: number;
  grantedArguments: number;
  hasGinCheck: boolean;
  mayCheckGin: boolean;
}

/** The overloads that take an index, `heapallindexed` and `checkunique`. */
const MOST_ARGUMENTS = 3;

/** All of `AmcheckAccess` but `available`. It goes through pg_extension, so no look-alike function can mislead it. */
export const AMCHECK_ACCESS: Sql = sql`(SELECT json_build_object('schema', min(n.nspname::text), 'quotedSchema', quote_ident(min(n.nspname::text)),
    'mayUseSchema', coalesce(bool_or(has_schema_privilege(n.oid, 'USAGE')), false),
    'createdArguments', coalesce(max(p.pronargs) FILTER (WHERE p.proname = 'bt_index_check'), 0),
    'grantedArguments', coalesce(max(p.pronargs) FILTER (WHERE p.proname = 'bt_index_check' AND has_function_privilege(p.oid, 'EXECUTE')), 0),
    'hasGinCheck', count(*) FILTER (WHERE p.proname = 'gin_index_check') > 0,
    'mayCheckGin', count(*) FILTER (WHERE p.proname = 'gin_index_check' AND has_function_privilege(p.oid, 'EXECUTE')) > 0)
  FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
  JOIN pg_depend d ON (d.refclassid, d.refobjid, d.classid, d.deptype) = ('pg_extension'::regclass, e.oid, 'pg_proc'::regclass, 'e')
  JOIN pg_proc p ON p.oid = d.objid AND p.pronamespace = n.oid AND p.pronargs <= ${MOST_ARGUMENTS}
  WHERE e.extname = 'amcheck')`;

interface Facts {
  amcheck: AmcheckAccess;
  versionNumber: number;
  quotedRole: string;
}

const SHOWN = "`leafwatch doctor` and the connection test show the statements.";

/** Why amcheck cannot check this kind of index, with the cure. Null if it can. */
export function amcheckObstacle({ amcheck, versionNumber }: Facts, kind: "btree" | "gin"): string | null {
  if (kind === "gin" && !amcheckChecksGin(versionNumber))
    return "amcheck checks GIN indexes only from PostgreSQL 18.";
  if (amcheck.schema === null)
    return amcheck.available === false
      ? "amcheck is not installed on the server. It comes with PostgreSQL's contrib modules."
      : `amcheck is not created in this database. Create it, and grant it to this role: ${SHOWN}`;
  if (kind === "gin" && !amcheck.hasGinCheck)
    return "This version of amcheck cannot check GIN indexes. Run ALTER EXTENSION amcheck UPDATE, and grant gin_index_check to this role.";
  const isGranted =
    amcheck.mayUseSchema && (kind === "gin" ? amcheck.mayCheckGin : amcheck.grantedArguments > 0);
  return isGranted ? null : `This role may not call amcheck. Grant it EXECUTE: ${SHOWN}`;
}

/** What is still to be run for the strongest checks that block no writes. */
function amcheckStatements({ amcheck, versionNumber, quotedRole }: Facts): string[] {
  const { quotedSchema, mayUseSchema, createdArguments, grantedArguments, hasGinCheck, mayCheckGin } =
    amcheck;
  if (quotedSchema === null && amcheck.available === false) return [];
  const checksGin = amcheckChecksGin(versionNumber);
  const argumentCount = amcheckChecksUniqueness(versionNumber) ? MOST_ARGUMENTS : MOST_ARGUMENTS - 1;
  const functions = [
    grantedArguments < argumentCount && `bt_index_check(regclass${", boolean".repeat(argumentCount - 1)})`,
    checksGin && !mayCheckGin && "gin_index_check(regclass)",
  ].flatMap((name) => (name ? `${quotedSchema ? `${quotedSchema}.` : ""}${name}` : []));
  const isOutdated = createdArguments < argumentCount || (checksGin && !hasGinCheck);
  return [
    quotedSchema === null ? "CREATE EXTENSION amcheck;" : isOutdated && "ALTER EXTENSION amcheck UPDATE;",
    quotedSchema !== null && !mayUseSchema && `GRANT USAGE ON SCHEMA ${quotedSchema} TO ${quotedRole};`,
    functions.length > 0 && `GRANT EXECUTE ON FUNCTION ${functions.join(", ")} TO ${quotedRole};`,
  ].filter((statement) => statement !== false);
}

const UPDATE_FIRST =
  "Update PostgreSQL to its latest minor release first, since older ones let a role that may call amcheck run code as a table's owner (CVE-2026-14673).";

/** For `setup-script`, which knows neither the server's version nor amcheck's schema. The role stays outside the dollar quotes. */
export function amcheckScript(role: string): string {
  return sql`-- Lets one role check indexes with those functions of amcheck that block no writes.
-- ${{ text: UPDATE_FIRST }}
BEGIN;
CREATE EXTENSION IF NOT EXISTS amcheck;
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL leafwatch_setup.grantee = ${role};

DO $$
DECLARE
  grantee text := current_setting('leafwatch_setup.grantee');
  checker record;
BEGIN
  FOR checker IN
    SELECT p.oid::regprocedure AS name, p.pronamespace::regnamespace AS schema
    FROM pg_extension e JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = ('pg_extension'::regclass, e.oid, 'e')
    JOIN pg_proc p ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
    WHERE e.extname = 'amcheck' AND p.proname IN ('bt_index_check', 'gin_index_check')
  LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %s TO %I', checker.schema, grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %I', checker.name, grantee);
  END LOOP;
END $$;
COMMIT;
`.text;
}

/** None of the methods is needed to watch a server, so one that is lacking is offered and is no warning. */
export function integrityCheck(facts: Facts & { readableTableShare: number }, hasExtension: boolean): Check {
  const { readableTableShare } = facts;
  const methods = [
    hasExtension && "the leafwatch extension",
    amcheckObstacle(facts, "btree") === null && "amcheck",
    !hasExtension &&
      readableTableShare > 0 &&
      `lookups in plain SQL${readableTableShare < 1 ? ", where this role may read the table" : ""}`,
  ].filter((method) => method !== false);
  const statements = amcheckStatements(facts);
  const offers = [
    !hasExtension &&
      readableTableShare < 1 &&
      "Lookups find entries that point at other rows, which amcheck cannot, and need the right to read the table.",
    statements.length > 0 &&
      `For amcheck's strongest checks, run this as a superuser, or as a managed service's admin. ${UPDATE_FIRST}`,
  ].filter((offer) => offer !== false);
  return {
    topic: "integrity",
    status: "ok",
    summary:
      methods.length > 0
        ? `Indexes can be checked for corruption by ${methods.join(" and ")}.`
        : "Collations are watched, but this role has no way to check an index for corruption.",
    fix: offers.join(" ") || null,
    commands: statements.map((text) => ({ language: "sql", text })),
  };
}
