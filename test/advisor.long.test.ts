import { expect, test } from "vitest";
import { TARGETS, tryAdvice } from "../bench/advisor/compare.ts";
import { withManagedServer } from "../bench/advisor/databases.ts";
import { BEST_SETS } from "../bench/advisor/sets.ts";
import { roundsOf } from "../bench/advisor/workload.ts";
import { WORKLOAD_NAMES, WORKLOADS } from "../bench/advisor/workloads/list.ts";
import { findGenerator, NO_GENERATOR } from "../bench/advisor/workloads/tpch.ts";

/** A small table, a rare query, and the columns whose updates are HOT. */
const UNDESERVING = /countries|customers .*phone|last_seen_at|used_bytes/;

/** A test of the held-out workload would tune the advisor against it. */
const TUNED = WORKLOAD_NAMES.filter((name) => name !== "help-desk");

test.for(TUNED)("the advice for %s is near the best set, and is final", async (name, { skip }) => {
  if (name === "tpch" && !findGenerator()) skip(NO_GENERATOR);
  const { none, advice, best, suggestedAgain, objections } = await withManagedServer((server) =>
    tryAdvice(server, WORKLOADS[name], BEST_SETS[name]),
  );
  expect(best.pages).toBeLessThan(none.pages / 2);
  expect.soft(advice.pages / best.pages).toBeLessThanOrEqual(TARGETS.pagesRatio);
  expect.soft(advice.addedBytes / best.addedBytes).toBeLessThanOrEqual(TARGETS.bytesRatio);
  expect.soft(advice.definitions.filter((definition) => UNDESERVING.test(definition))).toEqual([]);
  const queries = roundsOf(WORKLOADS[name])[0].filter(({ sql }) => !/^\s*(INSERT|UPDATE|DELETE)/.test(sql));
  for (const { statement } of queries)
    expect
      .soft(advice.pagesByStatement.get(statement), statement)
      .toBeLessThanOrEqual(1.05 * none.pagesByStatement.get(statement));
  expect({ suggestedAgain, objections }).toEqual({ suggestedAgain: [], objections: [] });
});
