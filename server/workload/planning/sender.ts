import { OWN_SCAN_MULTIPLE, type OwnScanLedger } from "../../catalog/own-scans.ts";
import { isUnread } from "../../clusters/model.ts";
import { isStatementError, type Session } from "../../platform/connections/session.ts";
import { countsNestedAsTopLevel } from "../../platform/model/versions.ts";
import type { RunBudget } from "../../runs/budget.ts";
import type { ServerFacts } from "../../sources/rows/model.ts";
import {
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

export class Sender {
  readonly #context: PlanningContext;
  readonly #countsScans: boolean;
  readonly #mostEntries: number;
  readonly #entries = new Set<string>();
  readonly #ownScans: ScanCount[] = [];
  /** How often each was planned, of those whose planning scans an index. */
  readonly #scanners = new Map<Job, number>();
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
    if (!this.#entries.has(item.text) && this.#entries.size >= this.#mostEntries) return "crowding";
    this.#entries.add(item.text);
    return null;
  }

  #noteScans(job: Job, { before, after }: ItemResult): void {
    const made = (after ?? []).flatMap((count) => {
      const last = before?.find(({ schema, name }) => schema === count.schema && name === count.name);
      const scanCount = count.scanCount - (last?.scanCount ?? 0);
      return scanCount > 0
        ? { ...count, scanCount, entriesRead: count.entriesRead - (last?.entriesRead ?? 0) }
        : [];
    });
    this.#ownScans.push(...made);
    if (made.length > 0) this.#scanners.set(job, (this.#scanners.get(job) ?? 0) + 1);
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
      const items = batch.map(({ job: { item } }) => ({
        ...item,
        countsScans: item.countsScans && this.#countsScans,
      }));
      try {
        const answer = await explainBatch(session, this.#guard.version, items, hypothesis);
        staleCount = answer.isStale ? staleCount + 1 : 0;
        if (staleCount > MOST_STALE_BATCHES)
          return { ...sent, results: sent.results.fill("failed", first.at) };
        if (answer.isStale) this.#guard = await Guard.read(session);
        for (const [place, { job, at }] of batch.entries()) {
          const result = answer.results[place];
          if (!result) break;
          sent.results[at] = result;
          sent.hypotheticalNames[at] = answer.hypotheticalNames;
          this.#noteScans(job, result);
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
    if (this.#scanners.size === 0) return;
    if (ledger) {
      const totals = new Map<string, ScanCount>();
      for (const { schema, name, scanCount, entriesRead } of this.#ownScans) {
        const total = totals.get(`${schema}\0${name}`) ?? { schema, name, scanCount: 0, entriesRead: 0 };
        total.scanCount += scanCount;
        total.entriesRead += entriesRead;
        totals.set(`${schema}\0${name}`, total);
      }
      const made = [...totals.values()].map((total) => ({ ...total, isFinished: false }));
      return ledger.ownScans.finish(ledger.databaseOid, made);
    }
    const endsAtMs = performance.now() + MOST_ROUNDING_MS;
    const repeats = [...this.#scanners].flatMap(([job, count]) =>
      Array<Job>(OWN_SCAN_MULTIPLE - 1 - ((count - 1) % OWN_SCAN_MULTIPLE)).fill(job),
    );
    await this.send(repeats, undefined, {
      get msLeft() {
        return endsAtMs - performance.now();
      },
    });
  }
}
