import type { CatalogDatabase } from "../catalog/model/listing.ts";
import { FIRST_USER_OID } from "../catalog/model/structure.ts";
import type { Check } from "../clusters/model.ts";
import type { Link } from "../platform/connections/link.ts";
import { isStatementError, nullIfRefused, readOne, type Session } from "../platform/connections/session.ts";
import { identifier, sql } from "../platform/connections/sql.ts";
import { isProblem } from "../platform/model/problem.ts";
import { READABLE_TABLE_SHARE } from "./capabilities.ts";
import { ok, warning } from "./source-checks.ts";

// Where pg_stat_statements can be read, and the commands that would allow it. Any one database shows all of them.

/** A server with many databases is not searched to its end at every snapshot. */
const MOST_SEARCHED = 50;
const NOT_LOADED_CODE = "55000";

export interface StatementsView {
  database: CatalogDatabase;
  schema: string;
  /** They differ by the extension's version, which an upgrade of the server leaves as it was. */
  columns: string[];
}

export interface StatementAccess {
  /** Null if it cannot be read. Otherwise the link is left in its database. */
  view: StatementsView | null;
  check: Check;
}

interface Created extends Omit<StatementsView, "database"> {
  quotedSchema: string;
  mayUseSchema: boolean;
  mayExecute: boolean;
}

interface RoleFacts {
  quotedRole: string;
  seesAllRoles: boolean;
  readsAllTables: boolean;
  track: string | null;
  computesIds: boolean;
}

const run = (...texts: string[]): Check["commands"] => texts.map((text) => ({ language: "sql", text }));

/** It goes through pg_extension, so no look-alike function can mislead it. */
async function readCreated(session: Session): Promise<Created | undefined> {
  const rows = await session.read<Created>(sql`
    SELECT n.nspname AS schema, quote_ident(n.nspname) AS "quotedSchema", p.proargnames AS columns,
      has_schema_privilege(n.oid, 'USAGE') AS "mayUseSchema", has_function_privilege(p.oid, 'EXECUTE') AS "mayExecute"
    FROM pg_extension e
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.classid, d.deptype) = ('pg_extension'::regclass, e.oid, 'pg_proc'::regclass, 'e')
    JOIN pg_proc p ON p.oid = d.objid AND p.proname = 'pg_stat_statements' JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE e.extname = 'pg_stat_statements'`);
  return rows[0];
}

/** Null if the server would not say. A setting that is only written in a file does not show in pg_settings. */
async function isLibraryLoaded(session: Session): Promise<boolean | null> {
  const rows = await session
    .read(sql`SELECT FROM pg_settings WHERE name = 'pg_stat_statements.max'`)
    .catch(nullIfRefused);
  return rows && rows.length > 0;
}

const CREATE = "CREATE EXTENSION IF NOT EXISTS pg_stat_statements;";

// ALTER SYSTEM is not offered: it would replace the libraries that are there, which this role may not see.
const NOT_LOADED = warning(
  "statements",
  "The library pg_stat_statements is not loaded, so the server counts no statements.",
  "Add pg_stat_statements to shared_preload_libraries, in postgresql.conf or your service's parameters, and restart the server. Then run this in any one database, as a superuser or as a managed service's admin.",
  run(CREATE),
);

function judgeReadable(facts: RoleFacts, { name }: CatalogDatabase): Check {
  const { quotedRole, seesAllRoles, readsAllTables, track, computesIds } = facts;
  const lacks = [
    !computesIds && {
      summary: "compute_query_id is off, so no statement is counted.",
      command: "ALTER SYSTEM SET compute_query_id = auto;",
    },
    track === "none" && {
      summary: "pg_stat_statements.track is none, so no statement is counted.",
      command: "ALTER SYSTEM SET pg_stat_statements.track = top;",
    },
    !seesAllRoles && {
      summary: "This role sees only its own statements.",
      command: `GRANT pg_read_all_stats TO ${quotedRole};`,
    },
    !readsAllTables && {
      summary: "This role may not read every table, and a statement on such a table cannot be planned.",
      command: `GRANT pg_read_all_data TO ${quotedRole};`,
    },
  ].filter((lack) => lack !== false);
  if (lacks.length === 0) return ok("statements", `pg_stat_statements can be read in database "${name}".`);
  const reload = !computesIds || track === "none" ? ["SELECT pg_catalog.pg_reload_conf();"] : [];
  return warning(
    "statements",
    lacks.map(({ summary }) => summary).join(" "),
    "Run this as a superuser, or as a managed service's admin.",
    run(...lacks.map(({ command }) => command), ...reload),
  );
}

function notGranted({ quotedRole }: RoleFacts, { name }: CatalogDatabase, created: Created): Check {
  const { quotedSchema, mayUseSchema, mayExecute } = created;
  return warning(
    "statements",
    `pg_stat_statements is created in database "${name}", but this role may not call it.`,
    "Run this in that database, as a superuser or as a managed service's admin.",
    run(
      ...(mayUseSchema ? [] : [`GRANT USAGE ON SCHEMA ${quotedSchema} TO ${quotedRole};`]),
      ...(mayExecute
        ? []
        : [`GRANT EXECUTE ON FUNCTION ${quotedSchema}.pg_stat_statements(boolean) TO ${quotedRole};`]),
    ),
  );
}

/** For a statement on the view that has failed. Its message may quote a byte of a text, but no more. */
export function readingFailed(error: Error & { code?: string }): Check {
  if (error.code === NOT_LOADED_CODE) return NOT_LOADED;
  return warning(
    "statements",
    `pg_stat_statements could not be read: ${error.message.replace(/\.$/, "")}.`,
    null,
  );
}

/** The link must be in the entry database. `isWatched` says which others to look in first. */
export async function findStatementsView(
  link: Link,
  databases: CatalogDatabase[],
  isWatched: (database: CatalogDatabase) => boolean = () => true,
): Promise<StatementAccess> {
  if ((await isLibraryLoaded(link)) === false) return { view: null, check: NOT_LOADED };
  const facts = await readOne<RoleFacts>(
    link,
    sql`SELECT quote_ident(current_user) AS "quotedRole", pg_has_role('pg_read_all_stats', 'USAGE') AS "seesAllRoles",
      ${READABLE_TABLE_SHARE} = 1 OR NOT EXISTS (SELECT FROM pg_class WHERE oid >= ${FIRST_USER_OID} AND relkind = 'r') AS "readsAllTables",
      current_setting('pg_stat_statements.track', true) AS track,
      current_setting('compute_query_id', true) IS DISTINCT FROM 'off' AS "computesIds"`,
  );
  const rank = (one: CatalogDatabase): number =>
    [one.isEntry, one.name === "postgres", isWatched(one), true].indexOf(true);
  const searched = databases
    .filter(({ refusal, isSetAside }) => !refusal && !isSetAside)
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_SEARCHED);
  let refused: Check | null = null;
  for (const database of searched) {
    await link.use(database);
    const created = await readCreated(link).catch((error: unknown) => {
      if (database.isEntry || !isStatementError(isProblem(error) ? error.cause : error)) throw error;
    });
    if (created?.mayUseSchema && created.mayExecute)
      return {
        view: { database, schema: created.schema, columns: created.columns },
        check: judgeReadable(facts, database),
      };
    if (created) refused ??= notGranted(facts, database, created);
  }
  const missing = warning(
    "statements",
    "The extension pg_stat_statements is not created in a database that this role can connect to.",
    "Run this in the connection's own database, as a superuser or as a managed service's admin.",
    run(CREATE),
  );
  const { commands } = judgeReadable(facts, searched[0] as CatalogDatabase);
  const check = refused ?? missing;
  return { view: null, check: { ...check, commands: [...check.commands, ...commands] } };
}

/** For the connection test and `doctor`. It calls the function too, without the texts. */
export async function checkStatements(link: Link, databases: CatalogDatabase[]): Promise<Check> {
  try {
    const { view, check } = await findStatementsView(link, databases);
    if (view)
      await link.read(sql`SELECT count(*) FROM ${identifier(view.schema, "pg_stat_statements")}(false)`);
    return check;
  } catch (error) {
    if (!isStatementError(error)) throw error;
    return readingFailed(error);
  }
}

/** For `setup-script`, which knows nothing of the server. */
export function statementsScript(role: string): string {
  return sql`-- Lets one role read every role's statements, and plan them. It can then read every table.
-- pg_stat_statements must also be in shared_preload_libraries, which takes a restart.
BEGIN;
CREATE EXTENSION IF NOT EXISTS pg_stat_statements;
GRANT pg_read_all_stats, pg_read_all_data TO ${identifier(role)};
COMMIT;
`.text;
}
