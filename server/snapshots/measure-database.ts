import { type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import { describeIndexes, findLockedIndexes } from "../catalog/queries/files.ts";
import { findSuccessor } from "../catalog/queries/indexes.ts";
import type { Link } from "../platform/connections/link.ts";
import { nameReader } from "../platform/connections/names.ts";
import { ConnectionLost, isStatementError, nullIfRefused } from "../platform/connections/session.ts";
import { OutOfTime } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import { BATCHED_UP_TO_PAGES, type Job, type Measuring, measureBatch } from "./measure-batch.ts";
import { type Candidate, NO_OUTCOME, type Result } from "./model.ts";
import { IndexReplaced } from "./piecewise.ts";
import { knownPages } from "./priority.ts";
import * as skips from "./skips.ts";

const LARGEST_BATCH = 250;
/** A small database goes one index at a time, so that its progress shows. */
const FEWEST_BATCHES = 20;
const MOST_STARTS = 3;
/** A table with a thousand locked partitions must not cost a thousand waits. */
const MOST_LOCK_WAITS = 3;
/** A backend keeps the description of every relation that it has opened. Ending it gives that memory back. */
const INDEXES_PER_CONNECTION = 5000;

interface Reporter {
  /** Called before an index that is measured on its own. */
  starting(candidate: Candidate): Promise<void>;
  measured(results: Result[]): Promise<void>;
}

/** Works through one database's indexes in order. No index's failure costs another its figures. */
export class DatabaseWork {
  readonly #link: Link;
  readonly #measuring: Measuring;
  readonly #reporter: Reporter;
  readonly #starts = new Map<Candidate, number>();
  #batchSize = 1;
  #queue: Job[][] = [];
  #overBudget: Job[] = [];
  #lockWaits = 0;
  #openedCount = 0;

  constructor(link: Link, measuring: Measuring, reporter: Reporter) {
    this.#link = link;
    this.#measuring = measuring;
    this.#reporter = reporter;
  }

  /** Gives back the candidates that the budget did not reach, and whether that was for lack of time. */
  async run(candidates: Candidate[]): Promise<{ left: Candidate[]; outOfTime: boolean }> {
    this.#batchSize = Math.min(LARGEST_BATCH, Math.ceil(candidates.length / FEWEST_BATCHES));
    this.#queue = this.#batches(candidates.map((candidate) => ({ candidate, oid: candidate.index.oid })));
    this.#overBudget = [];
    let outOfTime = false;
    for (let batch = this.#queue.shift(); batch; batch = outOfTime ? undefined : this.#queue.shift()) {
      try {
        await this.#attempt(batch);
      } catch (error) {
        outOfTime = error instanceof OutOfTime;
        if (outOfTime) this.#queue.unshift(batch);
        else await this.#recover(batch, error);
      }
    }
    return {
      left: [...this.#overBudget, ...this.#queue.flat()].map(({ candidate }) => candidate),
      outOfTime,
    };
  }

  #batches(jobs: Job[]): Job[][] {
    const { capabilities, standInFor } = this.#measuring;
    const batches: Job[][] = [];
    let open: Job[] = [];
    for (const job of jobs) {
      const { index } = job.candidate;
      const isLarge = !standInFor && knownPages(job.candidate, capabilities.blockBytes) > BATCHED_UP_TO_PAGES;
      if (isLarge || (index.isUnlogged && capabilities.isStandby)) {
        batches.push([job]);
        continue;
      }
      if (open.length === 0) batches.push(open);
      if (open.push(job) === this.#batchSize) open = [];
    }
    return batches;
  }

  async #attempt(batch: Job[]): Promise<void> {
    const { runBudget, capabilities, standInFor } = this.#measuring;
    const [only] = batch.length === 1 ? batch : [];
    if (only?.candidate.index.isUnlogged && capabilities.isStandby)
      return this.#skip([only], skips.UNLOGGED_ON_STANDBY);
    if (!standInFor) runBudget.begin();
    if (only) await this.#reporter.starting(only.candidate);
    if (this.#openedCount >= INDEXES_PER_CONNECTION) {
      await this.#link.close();
      this.#openedCount = 0;
    }
    this.#openedCount += batch.length;
    const { results, later, missing, overBudget } = await measureBatch(this.#measuring, batch);
    runBudget.noteTurn();
    await this.#reporter.measured(results);
    this.#overBudget.push(...overBudget);
    // Halves, so that what was too much in one statement is never tried whole again.
    this.#queue.unshift(...halves(later));
    for (const job of missing) await this.#retryOrSkip(job, null);
  }

  async #recover(batch: Job[], error: unknown): Promise<void> {
    const [first] = batch as [Job];
    if (error instanceof IndexReplaced)
      return batch.length === 1 ? this.#startOver(first) : void this.#queue.unshift(...halves(batch));
    // Recorded as an attempt. Otherwise an index that ends the connection would come first in every run.
    if (error instanceof ConnectionLost && error.wasBusy) await this.#skip(batch, skips.CONNECTION_LOST);
    if (!isStatementError(error)) throw error;
    if (error.code === "55P03") this.#lockWaits += 1;
    if (batch.length === 1) await this.#retryOrSkip(first, error);
    else this.#queue.unshift(...halves(batch));
    if (error.code === "55P03") await this.#setLockedAside();
  }

  /** Moves locked indexes to the end of the queue, one to a batch. After too many lock waits it skips them. */
  async #setLockedAside(): Promise<void> {
    const lockedOids = await findLockedIndexes(this.#link);
    const locked = this.#queue.flat().filter(({ oid }) => lockedOids.has(oid));
    this.#queue = this.#queue
      .map((jobs) => jobs.filter(({ oid }) => !lockedOids.has(oid)))
      .filter(({ length }) => length > 0);
    if (this.#lockWaits >= MOST_LOCK_WAITS) await this.#skip(locked, skips.LOCKED);
    else for (const job of locked) this.#queue.push([job]);
  }

  async #retryOrSkip(job: Job, error: unknown): Promise<void> {
    // A concurrent rebuild hands the name to a new OID.
    const successor = await findSuccessor(this.#link, { ...job.candidate.index, oid: job.oid });
    if (successor !== null) return this.#startOver({ ...job, oid: successor });
    const skip = error ? await skips.skipAfterFailure(this.#link, job, error) : skips.GONE;
    const figures = skip === skips.GONE || skip === skips.LOCKED ? null : await this.#sizeAlone(job);
    await this.#reporter.measured([{ ...NO_OUTCOME, candidate: job.candidate, skip, figures }]);
  }

  async #sizeAlone({ oid }: Job): Promise<Figures | null> {
    const names = nameReader(this.#link, this.#measuring.capabilities.encoding);
    const file = (await describeIndexes(this.#link, names, [oid]).catch(nullIfRefused))?.get(oid);
    return file ? { ...NO_FIGURES, sizeBytes: file.sizeBytes } : null;
  }

  async #startOver(job: Job): Promise<void> {
    const starts = (this.#starts.get(job.candidate) ?? 1) + 1;
    this.#starts.set(job.candidate, starts);
    if (starts > MOST_STARTS) await this.#skip([job], skips.KEEPS_CHANGING);
    else this.#queue.unshift([job]);
  }

  #skip(jobs: Job[], skip: Skip): Promise<void> {
    return this.#reporter.measured(jobs.map(({ candidate }) => ({ ...NO_OUTCOME, candidate, skip })));
  }
}

function halves(jobs: Job[]): Job[][] {
  const half = Math.ceil(jobs.length / 2);
  return [jobs.slice(0, half), jobs.slice(half)].filter(({ length }) => length > 0);
}
