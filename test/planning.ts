import { withSession } from "../server/platform/connections/session.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import { planStatements } from "../server/workload/planning/planner.ts";
import { safeText } from "../server/workload/sql/safe-text.ts";

export const WITH_STATEMENTS = { shared_preload_libraries: "pg_stat_statements" };

/** The role that the manual asks for. */
export async function readerOf(database, user = "reader") {
  await database.query(`DO $$ BEGIN CREATE ROLE ${user} LOGIN PASSWORD 'pw' IN ROLE pg_monitor, pg_read_all_data;
    EXCEPTION WHEN duplicate_object THEN END $$`);
  return { ...database.connection, user, password: "pw" };
}

export function withPlanningContext(connection, work, context = {}) {
  return withSession(connection, undefined, async (session) =>
    work({
      session,
      capabilities: await readCapabilities(session),
      runBudget: { msLeft: 60_000 },
      ...context,
    }),
  );
}

/** A statement is its text, or `{ text, roles }`. */
export function plan(connection, statements, context = {}) {
  const given = statements.map((one) => (typeof one === "string" ? { text: one, roles: [] } : one));
  return withPlanningContext(connection, (whole) => planStatements(whole, given), context);
}

/** What the database's superuser has left in pg_stat_statements, without utility statements. */
export async function recordedStatements(database) {
  const rows = await database.query(`SELECT query FROM pg_stat_statements
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND userid = to_regrole(current_user)
      AND query !~ 'pg_stat_statements|/\\* leafwatch'`);
  const safe = await Promise.all(rows.map(({ query }) => safeText(query)));
  // From 17 some of those are normalized, and no longer parse.
  return rows.flatMap(({ query }, at) =>
    safe[at].refusal === "utility" || /^(SAVEPOINT|RELEASE|SET) /i.test(query) ? [] : query,
  );
}

/** Each that was not planned, with the reason. */
export async function unplannedOf(connection, texts) {
  const outcomes = await plan(connection, texts);
  return outcomes.flatMap(({ isPlanned, reasonKind }, at) =>
    isPlanned ? [] : `${reasonKind}: ${texts[at]}`,
  );
}
