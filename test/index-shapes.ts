import { join } from "node:path";
import { withSession } from "../server/platform/connections/session.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";
import { readListing } from "../server/snapshots/listing.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import { relationsOf } from "../server/workload/accesses/plan-tree.ts";
import { readAccesses } from "../server/workload/accesses/read-accesses.ts";
import type { Candidate } from "../server/workload/candidates/model.ts";
import { proposeCandidates } from "../server/workload/candidates/propose.ts";
import { sampleSizes } from "../server/workload/candidates/sample-sizes.ts";
import { readFacts } from "../server/workload/facts/read-facts.ts";
import { planStatements } from "../server/workload/planning/planner.ts";
import type { TestDatabase } from "./postgres.ts";

export async function loadShapes(database: TestDatabase, rows: number): Promise<void> {
  await database.psql(join(PACKAGE_ROOT, "test/fixtures/index-shapes.sql"), {
    variables: { rows: String(rows) },
  });
}

/** The accesses and the candidates of these normalized statements. */
export function study({ connection }: TestDatabase, ...texts: string[]) {
  return withSession(connection, undefined, async (session) => {
    const server = await readCapabilities(session);
    const context = { session, capabilities: server, runBudget: { msLeft: 60_000 } };
    const outcomes = await planStatements(
      context,
      texts.map((text) => ({ text, roles: [connection.user] })),
    );
    const plans = outcomes.map((outcome, at) => {
      if (!outcome.isPlanned) throw new Error(`${texts[at]}: ${outcome.reason}`);
      return outcome.plan;
    });
    const listing = await readListing(
      session,
      { oid: 0, name: connection.database, isEntry: true, refusal: null },
      server,
    );
    const facts = await readFacts(session, server, listing, relationsOf(plans));
    const accessesOf = plans.map((plan) => readAccesses(plan, facts));
    const accesses = accessesOf.flat();
    const candidates = proposeCandidates(accesses, facts);
    const find = (clauses: string) => candidates.find((one) => nameOf(one) === clauses);
    return { facts, plans, accessesOf, accesses, candidates, names: candidates.map(nameOf), find };
  });
}

export function nameOf({ table, clauses }: Candidate): string {
  return `${table.name} ${clauses.replace(/^USING (btree )?/, "")}`;
}

export async function sampledSize({ connection }: TestDatabase, candidate: Candidate, maxPages?: number) {
  return withSession(connection, undefined, async (session) => {
    const { sizes } = await sampleSizes(session, await readCapabilities(session), [candidate], maxPages);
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
