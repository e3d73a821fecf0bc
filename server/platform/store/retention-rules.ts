import type { StorePart } from "./model.ts";
import { raw } from "./prisma.ts";
import type { Queries } from "./store.ts";

const ROWS_PER_BATCH = 5000;

/** What is older than these has had its time. */
export interface Cutoffs {
  now: Date;
  snapshots: Date;
  rollUps: Date;
}

type Literals = Record<keyof Cutoffs, string>;

type Rule = { part: StorePart } & (
  | { dropsPartitionsBefore: "snapshots" | "rollUps" }
  /** A condition on a row `r`, in SQL. It is given each cutoff as a literal. */
  | { deletes: (cutoffs: Literals) => string; rowsPerBatch?: number }
  /** Why nothing needs to be deleted by age. */
  | { stays: string }
);

/** By table, in the order in which they are applied. A test fails for a table without one. */
export type RetentionRules = Record<string, Rule>;

export const FOLLOWS_INDEX = "It has a fixed number of rows for each index, which go with the index.";
export const USERS_OWN = "Users add and remove its rows.";

/** In small transactions, passing over rows that are in use. */
export async function deleteExpiredRows(
  db: Queries,
  rules: RetentionRules,
  cutoffs: Cutoffs,
  signal: AbortSignal,
): Promise<number> {
  const literals = Object.fromEntries(
    Object.entries(cutoffs).map(([name, at]) => [name, `'${at.toISOString()}'::timestamptz`]),
  ) as Literals;
  let total = 0;
  for (const [table, rule] of Object.entries(rules)) {
    if (!("deletes" in rule)) continue;
    const limit = rule.rowsPerBatch ?? ROWS_PER_BATCH;
    for (let count = limit; count === limit; total += count) {
      signal.throwIfAborted();
      count = await db.$executeRaw`DELETE FROM ${raw(table)} WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ${raw(table)} r WHERE ${raw(rule.deletes(literals))} LIMIT ${limit} FOR UPDATE OF r SKIP LOCKED))`;
    }
  }
  return total;
}
