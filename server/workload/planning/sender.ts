import { OWN_SCAN_MULTIPLE, type OwnScanLedger } from "../../catalog/own-scans.ts";
import { isUnread } from "../../clusters/model.ts";
import { isStatementError, type Session } from "../../platform/connections/session.ts";
import { countsNestedAsTopLevel } from "../../platform/model/versions.ts";
import type { RunBudget } from "../../runs/budget.ts";
import type { ServerFacts } from "../../sources/rows/model.ts";
import {
  type BatchResult,
  explainBatch,
  type Hypothesis,
  type Item,
  type ItemResult,
  type ScanCount,
  type Tracking,
} from "./explain.ts";
import { Guard, type Subject } from "./guard.ts";
import type { UnplannedKind } from "./model.ts";

// Sends statements to be planned: only those that the guard passes, in batches, within the budget.

const MOST_BATCH_ITEMS = 100;
const MOST_BATCH_CHARACTERS = 1_000_000;
/** A database whose code changes before each of this many batches in a row is given up. */
const MOST_STALE_BATCHES = 3;
/** Once this many statements in a row have waited in vain for the same tables, the rest do not wait. */
const MOST_LOCK_WAITS = 10;
/** Of pg_stat_statements.max, where each of our plans takes an entry. */
const MOST_ENTRIES_SHARE = 0.1;
/** Past the budget, if need be. */
const MOST_ROUNDING_MS = 10_000;

export interface PlanningContext {
  session: Session;
  capabilities: ServerFacts;
  runBudget: Pick<RunBudget, "msLeft">;
  /** Where a stored run writes down the index scans that its planning made. */
  ledger?: { ownScans: OwnScanLedger; databaseOid: number };
}

export interface Job {
  item: Item;
  subject: Subject;
}

export interface Sent {
  /** For each job, in order. */
  results: (ItemResult | UnplannedKind)[];
  /** For each result, the names that the hypothetical indexes had. They are made anew for each batch. */
  hypotheticalNames: (string | null)[][];
}

function tablesOf({ oids }: Item): string {
  return oids.toSorted().join();
}

export class Sender {
  readonly #context: PlanningContext;
  readonly #countsScans: boolean;
  readonly #mostEntries: number;
  readonly #entries = new Set<string>();
  readonly #lockWaits = new Map<string, number>();
  /** By index. */
  readonly #ownScans = new Map<string, ScanCount>();
  /** How often each was planned in a batch that scanned an index. */
  readonly #suspects = new Map<Job, number>();
  #guard: Guard;

  constructor(
    context: PlanningContext,
    guard: Guard,
    { hidesScans, track, tracksUtility, mostEntries }: Tracking,
  ) {
    const { capabilities } = context;
    this.#context = context;
    this.#guard = guard;
    this.#countsScans = !hidesScans && !isUnread(capabilities, "bufferCounts");
    const isRecorded =
      track === "all" ||
      (track === "top" && tracksUtility === "off" && countsNestedAsTopLevel(capabilities.versionNumber));
    this.#mostEntries = isRecorded ? MOST_ENTRIES_SHARE * Number(mostEntries) : Number.POSITIVE_INFINITY;
  }

  #refusalOf({ item, subject }: Job): UnplannedKind | null {
    const refusal = this.#guard.refusalOf(subject);
    if (refusal) return refusal;
    if ((this.#lockWaits.get(tablesOf(item)) ?? 0) >= MOST_LOCK_WAITS) return "locked";
    if (!this.#entries.has(item.text) && this.#entries.size >= this.#mostEntries) return "crowding";
    this.#entries.add(item.text);
    return null;
  }

  /** Answers whether the batch scanned an index. */
  #noteScans({ before, after }: BatchResult): boolean {
    const keyOf = ({ schema, name }: ScanCount): string => `${schema}\0${name}`;
    const earlier = new Map(before?.map((count) => [keyOf(count), count]));
    const grown = (after ?? []).filter(
      (count) => count.scanCount > (earlier.get(keyOf(count))?.scanCount ?? 0),
    );
    for (const count of grown) {
      const [last, total] = [earlier.get(keyOf(count)), this.#ownScans.get(keyOf(count))];
      const sum = (field: "scanCount" | "entriesRead"): number =>
        (total?.[field] ?? 0) + count[field] - (last?.[field] ?? 0);
      this.#ownScans.set(keyOf(count), {
        ...count,
        scanCount: sum("scanCount"),
        entriesRead: sum("entriesRead"),
      });
    }
    return grown.length > 0;
  }

  async send(jobs: Job[], hypothesis?: Hypothesis, budget = this.#context.runBudget): Promise<Sent> {
    const { session } = this.#context;
    const sent: Sent = { results: jobs.map(() => "budget"), hypotheticalNames: [] };
    let [next, staleCount, aloneUntil] = [0, 0, 0];
    while (next < jobs.length && budget.msLeft > 0) {
      const batch: { job: Job; at: number }[] = [];
      const mostItems = next < aloneUntil ? 1 : MOST_BATCH_ITEMS;
      for (let characters = 0; batch.length < mostItems && characters < MOST_BATCH_CHARACTERS; next += 1) {
        const job = jobs[next];
        if (!job) break;
        const refusal = this.#refusalOf(job);
        sent.results[next] = refusal ?? "budget";
        if (refusal) continue;
        batch.push({ job, at: next });
        characters +=
          job.item.text.length + 8 * job.item.variants.length * (job.item.variants[0]?.length ?? 0);
      }
      const [first] = batch;
      if (!first) continue;
      const items = batch.map(({ job }) => job.item);
      try {
        const options = { codeVersion: this.#guard.version, countsScans: this.#countsScans, hypothesis };
        const answer = await explainBatch(session, items, options);
        const hasScanned = this.#noteScans(answer);
        staleCount = answer.isStale ? staleCount + 1 : 0;
        if (staleCount > MOST_STALE_BATCHES)
          return { ...sent, results: sent.results.fill("failed", first.at) };
        if (answer.isStale) this.#guard = await Guard.read(session);
        for (const [place, { job, at }] of batch.entries()) {
          const result = answer.results[place];
          if (!result) break;
          sent.results[at] = result;
          sent.hypotheticalNames[at] = answer.hypotheticalNames;
          const tables = tablesOf(job.item);
          this.#lockWaits.set(
            tables,
            result.error?.code === "55P03" ? (this.#lockWaits.get(tables) ?? 0) + 1 : 0,
          );
          if (hasScanned && result.plan) this.#suspects.set(job, (this.#suspects.get(job) ?? 0) + 1);
        }
        next = batch[answer.results.length]?.at ?? next;
      } catch (error) {
        if (!isStatementError(error)) throw error;
        // One plan that has no form in UTF-8, for instance, fails the whole answer.
        if (batch.length > 1) [aloneUntil, next] = [next, first.at];
        else sent.results[first.at] = error.code === "57014" ? "timeout" : "failed";
      }
    }
    return sent;
  }

  /**
   * Accounts for the index scans that could not be prevented. Without a ledger, they are brought to a whole multiple
   * of `OWN_SCAN_MULTIPLE`, by which a dashboard knows them.
   */
  async settleScans(): Promise<void> {
    const { ledger } = this.#context;
    if (this.#ownScans.size === 0) return;
    if (ledger) {
      const made = [...this.#ownScans.values()].map((total) => ({ ...total, isFinished: false }));
      return ledger.ownScans.finish(ledger.databaseOid, made);
    }
    const endsAtMs = performance.now() + MOST_ROUNDING_MS;
    const budget = {
      get msLeft() {
        return endsAtMs - performance.now();
      },
    };
    const countOf = (job: Job): number => this.#suspects.get(job) ?? 0;
    // Halves the suspects until it is known which of them scan.
    const roundUp = async (jobs: Job[]): Promise<void> => {
      const counts = jobs.map(countOf);
      await this.send(jobs, undefined, budget);
      const [first, ...others] = jobs.filter((job, at) => countOf(job) !== counts[at]);
      if (!first) return;
      if (others.length > 0) {
        await roundUp([first, ...others.splice(0, Math.floor((others.length - 1) / 2))]);
        return roundUp(others);
      }
      const missing = (OWN_SCAN_MULTIPLE - (countOf(first) % OWN_SCAN_MULTIPLE)) % OWN_SCAN_MULTIPLE;
      await this.send(Array<Job>(missing).fill(first), undefined, budget);
    };
    await roundUp([...this.#suspects.keys()]);
  }
}
