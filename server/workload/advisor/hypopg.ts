import type { Session } from "../../platform/connections/session.ts";
import { identifier, sql } from "../../platform/connections/sql.ts";
import { indexesOf, type PlanNode, type PlannedStatement } from "../planning/model.ts";
import type { Planner } from "../planning/planner.ts";

export interface HypotheticalPlan {
  plan: PlanNode;
  /** The places, among the definitions, of the indexes that it scans. */
  used: number[];
  /** The places of those that HypoPG refused, as it does GIN and GiST. The plan was made without them. */
  refused: number[];
}

export interface HypoPg {
  /**
   * Each definition is a CREATE INDEX, without CONCURRENTLY and with qualified names. The indexes exist only inside
   * each batch's transaction, so this is safe behind a pooler. Null for a statement that could not be planned.
   */
  plan(statements: readonly PlannedStatement[], definitions: string[]): Promise<(HypotheticalPlan | null)[]>;
}

/** Null unless the extension is installed in the session's database, and our role may use it. */
export async function findHypoPg(session: Session, planner: Planner): Promise<HypoPg | null> {
  // Only a superuser can have made a function in C, whoever else may create things in its schema.
  const [found] = await session.read<{ schema: string }>(sql`
    SELECT nspname AS schema FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
    WHERE extname = 'hypopg' AND has_schema_privilege(n.oid, 'USAGE') AND (
      SELECT count(*) = 2 AND bool_and(lanname = 'c' AND has_function_privilege(p.oid, 'EXECUTE'))
      FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
      WHERE pronamespace = n.oid AND proname IN ('hypopg_create_index', 'hypopg_reset'))`);
  if (!found) return null;
  const schema = identifier(found.schema).text;
  const create = `SELECT /* leafwatch */ indexname FROM ${schema}.hypopg_create_index($1)`;
  const reset = `SELECT /* leafwatch */ ${schema}.hypopg_reset()`;
  return {
    async plan(statements, definitions) {
      const replanned = await planner.replan(statements, { create, reset, definitions });
      return replanned.map(({ plan, hypotheticalNames }) => {
        if (!plan) return null;
        const scanned = new Set(indexesOf(plan).map(({ name }) => name));
        const placesOf = (test: (name: string | null) => boolean): number[] =>
          hypotheticalNames.flatMap((name, at) => (test(name) ? at : []));
        return {
          plan,
          used: placesOf((name) => name !== null && scanned.has(name)),
          refused: placesOf((name) => name === null),
        };
      });
    },
  };
}
