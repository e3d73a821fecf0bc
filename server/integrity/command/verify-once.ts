import type { PageDamage } from "../../catalog/model/damage.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { formatHostAndPort } from "../../platform/connections/format.ts";
import { resolveLocalConnection } from "../../platform/connections/libpq/local-connection.ts";
import type { Connection } from "../../platform/connections/model.ts";
import { connectionSource } from "../../platform/connections/password-command.ts";
import { formatPercent } from "../../platform/format/quantities.ts";
import { readPasswordCommand, workingDir } from "../../platform/settings.ts";
import { note, showProgress } from "../../platform/terminal/terminal.ts";
import type { Skip } from "../../runs/model.ts";
import { bareNames, selectIndexes } from "../../snapshots/command/index-names.ts";
import {
  budgetOf,
  type MeasuredDatabase,
  type MeasureOptions,
} from "../../snapshots/command/measure-once.ts";
import { NO_PRIOR_STATE } from "../../snapshots/model.ts";
import { type CheckedIndex, checkIndexes, type IntegritySink } from "../run.ts";

export interface VerifyOptions
  extends Pick<MeasureOptions, "index" | "maxMbPerSecond" | "maxPages" | "timeLimit"> {
  full?: boolean;
  /** Check the small indexes of the system catalogs too. */
  allCatalogs?: boolean;
}

/** One database, checked once with no store. */
export interface VerifiedDatabase
  extends Pick<MeasuredDatabase, "listing" | "chosen" | "unread" | "failure" | "damage"> {
  results: Map<CatalogIndex, CheckedIndex>;
  /** Why the chosen indexes that have no result were not reached. */
  shortfall: Skip;
}

const ENDED_EARLY: Skip = { kind: "error", reason: "The command ended early." };

/** Throws if it ends before the indexes are listed. */
export async function verifyOnce(
  target: string | Connection,
  options: VerifyOptions,
  interrupt: AbortSignal,
): Promise<VerifiedDatabase> {
  const connection =
    typeof target === "string" ? await resolveLocalConnection(target, workingDir(process.env)) : target;
  const results = new Map<CatalogIndex, CheckedIndex>();
  const damage = new Map<number, PageDamage>();
  let found: Pick<VerifiedDatabase, "listing" | "chosen"> | undefined;
  let unread: VerifiedDatabase["unread"] = [];
  let shortfall = ENDED_EARLY;
  let total = 0;
  const progress = async (doing: string): Promise<void> =>
    showProgress(`${results.size} of ${total}, ${doing}`);
  const sink: IntegritySink = {
    server: { serverId: null, serverName: null },
    hasNamedIndexes: options.index !== undefined,
    damagedOnlyIn: "table",
    damaged: async (page) => void damage.set(page.oid, page),
    unreachable: async () => undefined,
    async reached(report, _, databases) {
      unread = report.unread;
      showProgress("Listing the indexes");
      return databases.filter(({ isEntry }) => isEntry);
    },
    refused: (_, reason) => Promise.reject(new Error(reason)),
    chooseCatalogs: async () => ({
      wanted: (options.index ?? []).flatMap(bareNames),
      listedElsewhere: [],
      wantsAll: options.allCatalogs,
    }),
    async listed(listing) {
      const { database, indexes } = listing;
      const selected = options.index ? selectIndexes(indexes, options.index) : indexes;
      found = { listing, chosen: selected.map((index) => ({ database, index, prior: NO_PRIOR_STATE })) };
      return found.chosen.filter(({ index }) => !index.isPartitioned);
    },
    async choose(candidates) {
      total = candidates.length;
      return candidates.toSorted((a, b) => Number(b.index.isUnique) - Number(a.index.isUnique));
    },
    starting: ({ index }) => progress(`checking ${index.quotedName}`),
    advanced: ({ index }, fraction) => progress(`${formatPercent(100 * fraction, 0)} of ${index.quotedName}`),
    async faulted(candidate, check) {
      if (!results.has(candidate.index))
        note(`${candidate.index.quotedName} is corrupt. Reading the rest of it.`);
      results.set(candidate.index, { candidate, check, skip: null, file: null });
    },
    async checked(result) {
      const { index } = result.candidate;
      // A fault that was confirmed stands, even if the connection was lost afterwards.
      if (!results.has(index) || result.skip?.kind !== "error") results.set(index, result);
    },
    async postponed(_, skip) {
      shortfall = skip;
    },
  };

  const plan = { isFull: options.full === true, budget: budgetOf(options), pagesVisited: 0, owedUntilMs: 0 };
  const source = connectionSource(connection, readPasswordCommand(process.env));
  showProgress(`Connecting to ${formatHostAndPort(connection)}`);
  const failure = await checkIndexes(source, plan, sink, interrupt).then(
    () => null,
    (error: unknown) => (interrupt.aborted ? new Error("Interrupted.") : error),
  );
  if (!found) throw failure;
  return { ...found, unread, failure, damage, results, shortfall };
}
