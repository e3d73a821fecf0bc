import { type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import { UNMEASURED_TABLE } from "../catalog/model/table-space.ts";
import {
  describeIndexes,
  findLockedIndexes,
  findLockedTables,
  readTableSizes,
} from "../catalog/queries/files.ts";
import { findSuccessor } from "../catalog/queries/indexes.ts";
import type { Link } from "../platform/connections/link.ts";
import { nameReader } from "../platform/connections/names.ts";
import { ConnectionLost, isStatementError, nullIfRefused } from "../platform/connections/session.ts";
import { OutOfTime } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import {
  BATCHED_UP_TO_PAGES,
  type BatchEnd,
  type Job as JobOf,
  type Measuring,
  measureBatch,
} from "./measure-batch.ts";
import { measureTables } from "./measure-tables.ts";
import {
  type AnyCandidate,
  isTable,
  NO_OUTCOME,
  type Result,
  relationOf,
  type TableCandidate,
  type TableResult,
} from "./model.ts";
import { IndexReplaced } from "./piecewise.ts";
import { knownPages } from "./priority.ts";
import { chooseRoute } from "./route.ts";
import { statementPages } from "./scan-plan.ts";
import * as skips from "./skips.ts";

const LARGEST_BATCH = 250;
/** A small database goes one index at a time, so that its progress shows. */
const FEWEST_BATCHES = 20;
const MOST_STARTS = 3;
/** A table with a thousand locked partitions must not cost a thousand waits. */
const MOST_LOCK_WAITS = 3;
/** A backend keeps the description of every relation that it has opened. Ending it gives that memory back. */
const RELATIONS_PER_CONNECTION = 5000;

type Job = JobOf<AnyCandidate>;

interface Reporter {
  /** Called before an index or a table that is measured on its own. */
  starting(candidate: AnyCandidate): Promise<void>;
  measured(results: Result[]): Promise<void>;
  measuredTables(results: TableResult[]): Promise<void>;
  skipped(candidates: AnyCandidate[], skip: Skip): Promise<void>;
}

/** Works through one database's indexes and tables in order. No failure of one costs another its figures. */
export class DatabaseWork {
  readonly #link: Link;
  readonly #measuring: Measuring;
  readonly #reporter: Reporter;
  readonly #starts = new Map<AnyCandidate, number>();
  #batchSize = 1;
  #queue: Job[][] = [];
  #overBudget: Job[] = [];
  #lockedTableOids: Set<number> | null = null;
  #lockWaits = 0;
  #openedCount = 0;

  constructor(link: Link, measuring: Measuring, reporter: Reporter) {
    this.#link = link;
    this.#measuring = measuring;
    this.#reporter = reporter;
  }

  /** Gives back the candidates that the budget did not reach, and whether that was for lack of time. */
  async run(candidates: AnyCandidate[]): Promise<{ left: AnyCandidate[]; outOfTime: boolean }> {
    this.#batchSize = Math.min(LARGEST_BATCH, Math.ceil(candidates.length / FEWEST_BATCHES));
    this.#queue = this.#batches(
      candidates.map((candidate) => ({ candidate, oid: relationOf(candidate).oid })),
    );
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

  /** What its own route should take by the catalog's sizes. A batch that takes too much is described twice. */
  #expectedPages({ candidate }: Job): number {
    const measuring = this.#measuring;
    if (measuring.standInFor) return 0;
    const filePages = knownPages(candidate, measuring.capabilities.blockBytes);
    if (isTable(candidate)) return filePages;
    const tablePages = measuring.tables.get(candidate.index.owningTableOid)?.catalogPages ?? 0;
    return chooseRoute(candidate, { filePages, tablePages }, measuring).pages;
  }

  /** A batch holds indexes or tables, and stands where its most urgent member does. */
  #batches(jobs: Job[]): Job[][] {
    const { capabilities, runBudget, standInFor } = this.#measuring;
    const batches: Job[][] = [];
    const open: Partial<Record<"indexes" | "tables", { jobs: Job[]; pages: number }>> = {};
    for (const job of jobs) {
      const isLarge = !standInFor && knownPages(job.candidate, capabilities.blockBytes) > BATCHED_UP_TO_PAGES;
      if (isLarge || (relationOf(job.candidate).isUnlogged && capabilities.isStandby)) {
        batches.push([job]);
        continue;
      }
      const kind = isTable(job.candidate) ? "tables" : "indexes";
      const pages = this.#expectedPages(job);
      let batch = open[kind];
      if (
        !batch ||
        batch.jobs.length === this.#batchSize ||
        batch.pages + pages > statementPages(runBudget)
      ) {
        batch = { jobs: [], pages: 0 };
        open[kind] = batch;
        batches.push(batch.jobs);
      }
      batch.jobs.push(job);
      batch.pages += pages;
    }
    return batches;
  }

  async #attempt(batch: Job[]): Promise<void> {
    const { runBudget, capabilities, standInFor } = this.#measuring;
    const [only] = batch.length === 1 ? batch : [];
    if (only && relationOf(only.candidate).isUnlogged && capabilities.isStandby)
      return this.#skip([only], skips.UNLOGGED_ON_STANDBY);
    if (!standInFor) runBudget.begin();
    if (only) await this.#reporter.starting(only.candidate);
    if (this.#openedCount >= RELATIONS_PER_CONNECTION) {
      await this.#link.close();
      this.#openedCount = 0;
    }
    this.#openedCount += batch.length;
    const { later, missing, overBudget } = await this.#measure(batch);
    this.#overBudget.push(...overBudget);
    // Halves, so that what was too much in one statement is never tried whole again.
    this.#queue.unshift(...halves(later));
    for (const job of missing) await this.#retryOrSkip(job, null);
  }

  async #measure(batch: Job[]): Promise<Omit<BatchEnd<AnyCandidate>, "results">> {
    const measuring = this.#measuring;
    if (batch.some(({ candidate }) => isTable(candidate))) {
      const end = await measureTables(
        measuring,
        await this.#skipLockedTables(batch as JobOf<TableCandidate>[]),
      );
      measuring.runBudget.noteTurn();
      await this.#reporter.measuredTables(end.results);
      return end;
    }
    const end = await measureBatch(measuring, batch as JobOf[]);
    measuring.runBudget.noteTurn();
    await this.#reporter.measured(end.results);
    return end;
  }

  /** Even a table's size would wait for its lock. Locks are read again only where one is known of. */
  async #skipLockedTables(batch: JobOf<TableCandidate>[]): Promise<JobOf<TableCandidate>[]> {
    const isLocked = ({ oid }: Job): boolean => this.#lockedTableOids?.has(oid) ?? true;
    if (batch.some(isLocked)) this.#lockedTableOids = await findLockedTables(this.#link);
    const locked = batch.filter(isLocked);
    await this.#skip(locked, skips.LOCKED);
    // They must not be reported again if the rest of the batch fails.
    for (const job of locked) batch.splice(batch.indexOf(job), 1);
    return batch;
  }

  async #recover(batch: Job[], error: unknown): Promise<void> {
    const [first] = batch as [Job];
    if (error instanceof IndexReplaced)
      return batch.length === 1 ? this.#startOver(first) : void this.#queue.unshift(...halves(batch));
    // Recorded as an attempt. Otherwise an index that ends the connection would come first in every run.
    if (error instanceof ConnectionLost && error.wasBusy) await this.#skip(batch, skips.CONNECTION_LOST);
    if (!isStatementError(error)) throw error;
    if (error.code === "55P03") {
      this.#lockWaits += 1;
      this.#lockedTableOids = null;
    }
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
    const { candidate } = job;
    if (isTable(candidate)) {
      const skip = error ? await skips.skipAfterTableFailure(this.#link, job.oid, error) : skips.GONE;
      const sizes =
        skip === skips.GONE || skip === skips.LOCKED
          ? null
          : await readTableSizes(this.#link, [job.oid]).catch(nullIfRefused);
      const size = sizes?.get(job.oid);
      return this.#reporter.measuredTables([
        { candidate, skip, space: size ? { ...UNMEASURED_TABLE, ...size } : null },
      ]);
    }
    // A concurrent rebuild hands the name to a new OID.
    const successor = await findSuccessor(this.#link, { ...candidate.index, oid: job.oid });
    if (successor !== null) {
      this.#measuring.samples.forget(candidate.index.owningTableOid);
      return this.#startOver({ ...job, oid: successor });
    }
    const skip = error ? await skips.skipAfterFailure(this.#link, job, error) : skips.GONE;
    const figures = skip === skips.GONE || skip === skips.LOCKED ? null : await this.#sizeAlone(job);
    await this.#reporter.measured([{ ...NO_OUTCOME, candidate, skip, figures }]);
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
    return this.#reporter.skipped(
      jobs.map(({ candidate }) => candidate),
      skip,
    );
  }
}

function halves(jobs: Job[]): Job[][] {
  const half = Math.ceil(jobs.length / 2);
  return [jobs.slice(0, half), jobs.slice(half)].filter(({ length }) => length > 0);
}
