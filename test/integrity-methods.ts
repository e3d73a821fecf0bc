import type { IntegrityCheck } from "../server/catalog/model/integrity.ts";
import { type VerifyOptions, verifyOnce } from "../server/integrity/command/verify-once.ts";
import type { Connection } from "../server/platform/connections/model.ts";

/** What `verify` finds, by the name of each index. */
export async function checksOf(
  connection: Connection,
  options: VerifyOptions = {},
): Promise<Record<string, IntegrityCheck>> {
  const { results, failure } = await verifyOnce(connection, options, new AbortController().signal);
  if (failure) throw failure;
  return Object.fromEntries([...results].map(([{ name }, { check }]) => [name, check]));
}

/** The kinds of fault of a corrupt index, the reason of an unchecked one, or "passed". */
export function outcomesOf(checks: Record<string, IntegrityCheck>): Record<string, string> {
  const outcomeOf = ({ faults, reason, result }: IntegrityCheck): string =>
    faults.map(({ kind }) => kind).join(" ") || (reason ?? result);
  return Object.fromEntries(Object.entries(checks).map(([name, check]) => [name, outcomeOf(check)]));
}

/** Makes the catalog say that every table is large, so that lookups take a sample of one with over 512 pages. */
export const SEEM_LARGE = `UPDATE pg_class SET reltuples = 1e7, relpages = greatest(1, relpages)
  WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`;
