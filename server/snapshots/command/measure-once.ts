import { damageAsCheck, type PageDamage } from "../../catalog/model/damage.ts";
import type { IntegrityStatus } from "../../catalog/model/integrity.ts";
import { NO_INTEGRITY_STATUS } from "../../catalog/model/integrity.ts";
import type { CatalogIndex, CatalogTable, Listing } from "../../catalog/model/listing.ts";
import type { TableSpace } from "../../catalog/model/table-space.ts";
import { type Budget, type Check, NO_BUDGET, type Spent, type Unread } from "../../clusters/model.ts";
import { formatHostAndPort } from "../../platform/connections/format.ts";
import { resolveLocalConnection } from "../../platform/connections/libpq/local-connection.ts";
import { connectionSource } from "../../platform/connections/password-command.ts";
import { formatPercent } from "../../platform/format/quantities.ts";
import { keepHeapSmall } from "../../platform/heap.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { Problem } from "../../platform/model/problem.ts";
import { readPasswordCommand, workingDir } from "../../platform/settings.ts";
import { note, printableCommand, showProgress } from "../../platform/terminal/terminal.ts";
import type { Skip } from "../../runs/model.ts";
import type { ThresholdOverrides } from "../../thresholds/model.ts";
import { type Candidate, NO_OUTCOME, NO_PRIOR_STATE, type Outcome, type TableResult } from "../model.ts";
import { rollUp } from "../roll-up.ts";
import { type SnapshotSink, takeSnapshot } from "../snapshot.ts";
import { bareNames, selectIndexes } from "./index-names.ts";
import {
  checkRecallFlags,
  RECALL_NOT_ASKED,
  type RecallFlags,
  type ScannedRecall,
  scanRecall,
} from "./scan-recall.ts";

export interface MeasureOptions extends RecallFlags {
  index?: string[];
  exact?: boolean;
  jobs?: number;
  deadRows: boolean;
  maxMbPerSecond?: number;
  maxPages?: number;
  timeLimit?: number;
  threshold?: ThresholdOverrides;
  readsWholeTails?: boolean;
}

/** One database, measured once with no store. */
export interface MeasuredDatabase {
  listing: Listing;
  /** Null if the server would not say. */
  systemIdentifier: string | null;
  /** Those that stream from it. Null if it would not say. */
  standbyCount?: number | null;
  /** What the server would not tell of itself. */
  unread: Unread[];
  chosen: Candidate[];
  /** Of any listed index. A partitioned one has its partitions' figures, rolled up. */
  outcomeOf(index: CatalogIndex): Outcome;
  recallOf(index: CatalogIndex): ScannedRecall;
  /** Only `verify` checks for corruption. */
  integrityOf?(index: CatalogIndex): IntegrityStatus[] | null;
  /** Those with pages of their own. There are none where only some indexes were asked for. */
  chosenTables: CatalogTable[];
  /** Null if not even its size is known, as for a locked or a partitioned table. */
  spaceOf(table: CatalogTable): TableSpace | null;
  /** Why a table was not measured, or has only its size. */
  skipOf(table: CatalogTable): Skip | null;
  /** The damaged pages that were met, by the OID of their index or table. */
  damage?: Map<number, PageDamage>;
  /** Why it ended early. What was measured may have taken hours, so it is given all the same. */
  failure: unknown;
}

const ENDED_EARLY: Outcome = {
  ...NO_OUTCOME,
  skip: { kind: "error", reason: "Not measured: the scan ended early." },
};

function noteWarning({ topic, summary, fix, commands }: Check): void {
  const texts =
    topic === "statistics" ? ["leafwatch setup-script | psql …"] : commands.flatMap(printableCommand);
  note([`${summary} ${fix ?? ""}`.trim(), ...texts.map((text) => `  ${text}`)].join("\n"));
}

export function budgetOf({ maxMbPerSecond, maxPages, timeLimit }: Partial<MeasureOptions>): Budget {
  return {
    ...NO_BUDGET,
    maxMbPerSecond: maxMbPerSecond ?? null,
    maxPagesPerRun: maxPages ?? null,
    timeLimitSeconds: timeLimit ?? null,
  };
}

function rollUpPartitions(indexes: CatalogIndex[], outcomes: Map<CatalogIndex, Outcome>): void {
  const byParent = groupBy(indexes, ({ parentOid }) => parentOid);
  for (const parent of indexes.filter(({ isPartitioned }) => isPartitioned)) {
    const partitions = byParent.get(parent.oid) ?? [];
    const figures = rollUp(partitions.map((partition) => outcomes.get(partition)?.figures ?? null));
    outcomes.set(parent, { ...NO_OUTCOME, figures });
  }
}

/** Throws if it ends before the indexes are listed. */
export async function measureOnce(
  connectionText: string,
  options: MeasureOptions,
  interrupt: AbortSignal,
): Promise<MeasuredDatabase> {
  checkRecallFlags(options);
  const { jobs: jobCount = 1 } = options;
  if (jobCount > 1 && !options.exact)
    throw new Problem("invalid", "--jobs applies only to an exact scan.", { fix: "Add --exact." });
  keepHeapSmall();
  const connection = await resolveLocalConnection(connectionText, workingDir(process.env));
  const outcomes = new Map<CatalogIndex, Outcome>();
  const tableResults = new Map<CatalogTable, TableResult>();
  const damage = new Map<number, PageDamage>();
  const damaged = async (page: PageDamage): Promise<void> => void damage.set(page.oid, page);
  let chosenTables: CatalogTable[] = [];
  let found: Pick<MeasuredDatabase, "listing" | "chosen"> | undefined;
  let unread: Unread[] = [];
  let systemIdentifier: string | null = null;
  let standbyCount: number | null = null;
  let total = 0;
  const recalls = new Map<CatalogIndex, ScannedRecall>();
  const spent = { atMs: Date.now(), pagesVisited: 0, owedUntilMs: 0 };
  function spend({ pagesVisited, owedUntilMs }: Spent): void {
    spent.pagesVisited += pagesVisited;
    spent.owedUntilMs = owedUntilMs;
  }
  const progress = (doing: string): void =>
    showProgress(`${outcomes.size + tableResults.size} of ${total + chosenTables.length}${doing}`);
  const sink: SnapshotSink = {
    unreachable: async () => undefined,
    async reached(report, node, databases) {
      systemIdentifier = node.systemIdentifier;
      standbyCount = node.standbyCount;
      unread = report.unread;
      spent.atMs = Date.now();
      report.checks.filter(({ status }) => status === "warning").forEach(noteWarning);
      if (jobCount > 1 && report.source !== "exact")
        note("Only the leafwatch extension can read ranges of an index, so --jobs has no effect here.");
      showProgress("Listing the indexes");
      return databases.filter(({ isEntry }) => isEntry);
    },
    refused: (_, reason) => Promise.reject(new Error(reason)),
    chooseCatalogs: async () => ({ wanted: (options.index ?? []).flatMap(bareNames), listedElsewhere: [] }),
    async listed(listing) {
      const { database, indexes } = listing;
      const selected = options.index ? selectIndexes(indexes, options.index) : indexes;
      found = { listing, chosen: selected.map((index) => ({ database, index, prior: NO_PRIOR_STATE })) };
      const wanted = found.chosen.filter(({ index }) => !index.isPartitioned);
      total = wanted.length;
      return wanted;
    },
    async listedTables({ database, tables }) {
      if (!options.index) chosenTables = tables.filter(({ isPartitioned }) => !isPartitioned);
      return chosenTables.map((table) => ({ database, table, prior: NO_PRIOR_STATE }));
    },
    async measuredTables(results, cost) {
      spend(cost);
      for (const result of results) tableResults.set(result.candidate.table, result);
    },
    starting: async ({ index }) => progress(`, reading ${index.quotedName}`),
    startingTable: async ({ table }) => progress(`, reading ${table.quotedName}`),
    damaged,
    fewerJobs: (count, reason) => note(`Going on with ${count} of ${jobCount} jobs. ${reason}`),
    startingFullScan: async () => undefined,
    async advanced({ index }, { done, filePages }, cost) {
      spend(cost);
      progress(`, ${formatPercent((100 * done.endBlock) / filePages, 0)} of ${index.quotedName}`);
    },
    async measured(results, cost) {
      spend(cost);
      // No command shows the page maps.
      for (const result of results) outcomes.set(result.candidate.index, { ...result, layout: null });
      progress("");
    },
  };

  const { exact = false, deadRows: checksDeadRows, readsWholeTails = false } = options;
  const depth = { exact, checksDeadRows, readsWholeTails };
  const plan = { ...depth, jobCount, budget: budgetOf(options), pagesVisited: 0, owedUntilMs: 0 };
  const source = connectionSource(connection, readPasswordCommand(process.env));
  showProgress(`Connecting to ${formatHostAndPort(connection)}`);
  async function measure(): Promise<void> {
    await takeSnapshot(source, plan, sink, interrupt);
    const indexes = found?.chosen.map(({ index }) => index) ?? [];
    if (options.recall)
      await scanRecall(source, { ...options, ...plan, ...spent, damaged }, indexes, recalls, interrupt);
  }
  const failure = await measure().then(
    () => null,
    (error: unknown) => error,
  );
  if (!found) throw failure;
  for (const { index } of found.chosen) if (!outcomes.has(index)) outcomes.set(index, ENDED_EARLY);
  rollUpPartitions(found.listing.indexes, outcomes);
  return {
    ...{ ...found, systemIdentifier, standbyCount, unread, failure, chosenTables, damage },
    integrityOf({ oid }) {
      const page = damage.get(oid);
      return page
        ? [{ ...NO_INTEGRITY_STATUS, corruption: damageAsCheck(page, { serverId: null, serverName: null }) }]
        : null;
    },
    outcomeOf: (index) => outcomes.get(index) ?? NO_OUTCOME,
    recallOf: (index) => recalls.get(index) ?? RECALL_NOT_ASKED,
    spaceOf: (table) => tableResults.get(table)?.space ?? null,
    skipOf: (table) => (tableResults.get(table) ?? ENDED_EARLY).skip,
  };
}
