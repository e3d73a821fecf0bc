import { join } from "node:path";
import { withSession } from "../server/platform/connections/session.ts";
import { raw } from "../server/platform/connections/sql.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import { relationsOf } from "../server/workload/accesses/plan-tree.ts";
import { readAccesses } from "../server/workload/accesses/read-accesses.ts";
import { proposeCandidates } from "../server/workload/candidates/propose.ts";
import { sampleSizes } from "../server/workload/candidates/sample-sizes.ts";
import type { Candidate } from "../server/workload/candidates/model.ts";
import { readFacts } from "../server/workload/facts/read-facts.ts";
import type { PlanNode } from "../server/workload/planning/model.ts";
import type { TestDatabase } from "./postgres.ts";

export async function loadShapes(database: TestDatabase, rows: number): Promise<void> {
  await database.psql(join(PACKAGE_ROOT, "test/fixtures/index-shapes.sql"), { variables: { rows: String(rows) } });
}

/** The accesses and the candidates of these normalized statements. */
export function study({ connection }: TestDatabase, ...texts: string[]) {
  return withSession(connection, undefined, async (session) => {
    const server = await readCapabilities(session);
    const plans: PlanNode[] = [];
    for (const text of texts) {
      const [row] = await session.read<{ "QUERY PLAN": [{ Plan: PlanNode }] }>(
        raw(`SET LOCAL search_path = public; SET LOCAL enable_mergejoin = off; EXPLAIN (GENERIC_PLAN, VERBOSE, FORMAT JSON) ${text}`),
      );
      plans.push(row["QUERY PLAN"][0].Plan);
    }
    const facts = await readFacts(session, server, relationsOf(plans));
    const accesses = plans.flatMap((plan) => readAccesses(plan, facts));
    const candidates = proposeCandidates(accesses, facts);
    const find = (clauses: string) => candidates.find((one) => nameOf(one) === clauses);
    return { facts, accesses, candidates, names: candidates.map(nameOf), find };
  });
}

export function nameOf({ table, clauses }: Candidate): string {
  return `${table.name} ${clauses.replace(/^USING (btree )?/, "")}`;
}

export async function sampledSize({ connection }: TestDatabase, candidate: Candidate) {
  return withSession(connection, undefined, async (session) => {
    const { sizes } = await sampleSizes(session, await readCapabilities(session), [candidate]);
    return sizes.get(candidate);
  });
}

/** Builds it, and drops it again. */
export async function builtSize(database: TestDatabase, { table, clauses }: Candidate): Promise<number> {
  const [{ bytes }] = await database.query(`CREATE INDEX built ON ${table.quotedName} ${clauses};
    SELECT pg_relation_size('built') + coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree('built')), 0) AS bytes`);
  await database.query("DROP INDEX built");
  return Number(bytes);
}
