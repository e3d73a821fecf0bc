import type pg from "pg";
import { runInterleaved } from "../../server/lab/sides.ts";
import { withClient } from "../../server/platform/local-postgres/client.ts";
import { sum, sumOf } from "../../server/platform/model/sums.ts";
import type { TestDatabase, TestServer } from "../../test/postgres.ts";
import type { Outcome } from "./best-set.ts";
import { copyDatabase, listIndexes, loadTemplate, readPages } from "./databases.ts";
import { type IndexSet, scriptOf } from "./index-set.ts";
import { advise, listObjections, runLeafwatch } from "./leafwatch.ts";
import { roundsOf, runCalls, type Workload } from "./workload.ts";

/** The advice against the best set, and the time for ten times the statements. */
export const TARGETS = { pagesRatio: 1.3, bytesRatio: 1.5, scaleRatio: 12 };

export interface Measured extends Outcome {
  pagesByStatement: Map<string, number>;
  /** Without the first round. */
  roundsMs: number[];
  /** The indexes that were built, as PostgreSQL defines them. */
  definitions: string[];
}

const follow = (database: TestDatabase, script: string): Promise<unknown> =>
  database.psql([], { input: script });

/**
 * A copy on which the workload has run once, so that `pg_stat_statements` knows it. A script from `advise` connects
 * to its database by name, so it has the name of the copy that will later follow the script.
 */
export async function observe(
  server: TestServer,
  template: TestDatabase,
  workload: Workload,
): Promise<TestDatabase> {
  const observed = await copyDatabase(server, template, "advice");
  await withClient(observed.connection, (client) => runCalls(client, roundsOf(workload).flat()));
  return observed;
}

/** Runs each script on a copy of its name, and then the workload on all of them, a round at a time. */
export async function measureScripts<Name extends string>(
  server: TestServer,
  template: TestDatabase,
  workload: Workload,
  scripts: Record<Name, string>,
): Promise<Record<Name, Measured>> {
  const rounds = roundsOf(workload);
  const before = await listIndexes(template);
  const copies: { name: Name; client: pg.Client; after: typeof before }[] = [];
  for (const name of Object.keys(scripts) as Name[]) {
    const copy = await copyDatabase(server, template, name);
    await follow(copy, scripts[name]);
    copies.push({ name, client: await copy.connect(), after: await listIndexes(copy) });
  }
  const contenders = copies.map(({ name, client }) => {
    const left = [...rounds];
    return [name, () => runCalls(client, left.shift() ?? [])] as const;
  });
  const timesMs = await runInterleaved(Object.fromEntries(contenders), { rounds: rounds.length - 1 });

  const results = {} as Record<Name, Measured>;
  for (const { name, client, after } of copies) {
    const pagesByStatement = await readPages(client, rounds.flat());
    await client.end();
    results[name] = {
      pages: sum([...pagesByStatement.values()]),
      addedBytes: sumOf(after, ({ sizeBytes }) => sizeBytes) - sumOf(before, ({ sizeBytes }) => sizeBytes),
      addedCount: after.length - before.length,
      pagesByStatement,
      roundsMs: timesMs[name] as number[],
      definitions: after
        .map(({ definition }) => definition)
        .filter((definition) => !before.some((index) => index.definition === definition)),
    };
  }
  return results;
}

export interface Trial extends Record<"none" | "advice" | "best", Measured> {
  /** By a second `advise`: right after the script, and once the workload has run with the new indexes. */
  suggestedAgain: string[];
  objections: string[];
}

/** Follows the advice as a user would, and compares it with no indexes and with the best set. */
export async function tryAdvice(server: TestServer, workload: Workload, best: IndexSet): Promise<Trial> {
  const template = await loadTemplate(server, workload);
  const observed = await observe(server, template, workload);
  const advice = await runLeafwatch("advise", observed, "sql");
  await follow(observed, advice);
  const atOnce = await advise(observed);

  const scripts = { none: "", advice, best: scriptOf(best) };
  const measured = await measureScripts(server, template, workload, scripts);
  const advised = server.database("advice");
  const again = [atOnce, await advise(advised)].flatMap(({ suggestions }) => suggestions);
  return {
    ...measured,
    suggestedAgain: again.map(({ actions }) => actions[0]?.statement ?? ""),
    objections: await listObjections(advised),
  };
}
