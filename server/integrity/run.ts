import type { IntegrityCheck } from "../catalog/model/integrity.ts";
import type { CatalogIndex, CatalogTable } from "../catalog/model/listing.ts";
import type { OwnScanLedger } from "../catalog/own-scans.ts";
import { describeIndexes, findLockedIndexes, type IndexFile } from "../catalog/queries/files.ts";
import type { Cost, Spent } from "../clusters/model.ts";
import { type ConnectionSource, type Link, withLink } from "../platform/connections/link.ts";
import { nameReader } from "../platform/connections/names.ts";
import { ConnectionLost } from "../platform/connections/session.ts";
import { RunBudget, type SpendingPlan, totalCost } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { Candidate } from "../snapshots/model.ts";
import * as skips from "../snapshots/skips.ts";
import { byDatabase, enterDatabase, type SurveySink, surveyServer } from "../snapshots/survey.ts";
import { type CheckProgress, IndexCheck, type Observed, skipAfter, unchecked } from "./check-index.ts";
import type { CheckContext } from "./checks/method.ts";
import { chooseMethods, mostPagesOfRun } from "./choose-methods.ts";
import { readFileNode } from "./queries.ts";

/** A backend keeps the description of each relation that it has opened. */
const INDEXES_PER_CONNECTION = 2000;

const UNLOGGED_ON_STANDBY: Skip = {
  kind: "limit",
  reason: "Unlogged, so it has no pages on a standby. Check it on the primary.",
};
const INVALID: Skip = { kind: "limit", reason: "Invalid, so no query uses it, and it is not checked." };
export const CONNECTION_LOST: Skip = {
  kind: "error",
  reason: "The connection was lost during its check. The server's log may say why.",
};

const TOO_LONG: Skip = {
  kind: "limit",
  reason: "Its check does not fit into one run. Raise the budget, or ask for a full check.",
};

export interface CheckedIndex {
  candidate: Candidate;
  check: IntegrityCheck;
  /** Why it is `unchecked`. */
  skip: Skip | null;
  /** Null if the check did not get as far as reading this. */
  file: IndexFile | null;
}

export interface IntegritySink extends SurveySink {
  /** The node, as its checks name it. */
  server: Pick<IntegrityCheck, "serverId" | "serverName">;
  /** The indexes that this run is to check, in order. */
  choose(candidates: Candidate[]): Promise<Candidate[]>;
  /** Where an earlier run left a full check. */
  progressOf?(candidate: Candidate): Promise<CheckProgress | null>;
  starting(candidate: Candidate): Promise<void>;
  advanced(
    candidate: Candidate,
    fraction: number,
    progress: CheckProgress | null,
    cost: Spent,
  ): Promise<void>;
  /** A fault is confirmed, and the check goes on. `checked` follows with the whole of it. */
  faulted(candidate: Candidate, soFar: IntegrityCheck): Promise<void>;
  checked(result: CheckedIndex, cost: Spent): Promise<void>;
  /** The budget has ended before these. */
  postponed(candidates: Candidate[], skip: Skip, cost: Spent): Promise<void>;
  ownScans?: OwnScanLedger;
  /** The user has named the indexes. */
  hasNamedIndexes: boolean;
}

export interface IntegrityPlan extends SpendingPlan {
  isFull: boolean;
}

/** Without `observed`, no method was tried. */
interface Attempt {
  observed?: Observed;
  skip: Skip | null;
}

/** What the checks of one run share. */
interface RunState {
  isFull: boolean;
  /** What is left for amcheck beside the samples. */
  sparePages: number;
  hasBegun: boolean;
}

/** Checks the indexes of one database. */
class DatabaseChecker {
  readonly #link: Link;
  readonly #context: CheckContext;
  readonly #sink: IntegritySink;
  readonly #tables: Map<number, CatalogTable>;
  readonly #run: RunState;
  /** As of the last wait for a lock. It saves a wait for each index of a locked table. */
  #locked = new Set<number>();
  #file: IndexFile | null = null;
  #cost: Cost = totalCost([]);
  #canGoOn = false;

  constructor(
    link: Link,
    context: CheckContext,
    tables: Map<number, CatalogTable>,
    run: RunState,
    sink: IntegritySink,
  ) {
    this.#link = link;
    this.#context = context;
    this.#tables = tables;
    this.#run = run;
    this.#sink = sink;
  }

  #takeCost(): Spent {
    const spent = this.#context.runBudget.takeCost();
    this.#cost = totalCost([this.#cost, spent]);
    return spent;
  }

  #toCheck({ fileNode }: CatalogIndex, observed: Observed): IntegrityCheck {
    const { isStandby } = this.#context.capabilities;
    const checkedAt = new Date().toISOString();
    return { ...observed, checkedAt, fileNode, ...this.#sink.server, isStandby, ...this.#cost };
  }

  async #isReplaced({ oid, fileNode }: CatalogIndex): Promise<boolean> {
    return (await readFileNode(this.#link, oid)) !== fileNode;
  }

  async #whyNotBegin(index: CatalogIndex): Promise<Skip | null> {
    if (!index.isValid || !index.structure.isReady) return INVALID;
    if (index.isUnlogged && this.#context.capabilities.isStandby) return UNLOGGED_ON_STANDBY;
    this.#context.runBudget.begin();
    if (this.#locked.has(index.oid)) this.#locked = await findLockedIndexes(this.#link);
    return this.#locked.has(index.oid) ? skips.LOCKED : null;
  }

  async #attempt(candidate: Candidate): Promise<Attempt> {
    const [context, sink, run] = [this.#context, this.#sink, this.#run];
    const { index } = candidate;
    const { encoding, blockBytes } = context.capabilities;
    const refusal = await this.#whyNotBegin(index);
    if (refusal) return { skip: refusal };
    await sink.starting(candidate);
    const file = (await describeIndexes(this.#link, nameReader(this.#link, encoding), [index.oid])).get(
      index.oid,
    );
    if (file?.fileNode !== index.fileNode) return { skip: skips.GONE };
    this.#file = file;
    const target = {
      ...{ index, table: this.#tables.get(index.owningTableOid) },
      ...{ indexPages: file.sizeBytes / blockBytes, tablePages: file.tableBytes / blockBytes },
    };
    const choice = await chooseMethods(context, target, run);
    for (const { plan, isExtra } of choice.steps) if (isExtra) run.sparePages -= plan.pages;
    const earlier = run.isFull ? ((await sink.progressOf?.(candidate)) ?? null) : null;
    return new IndexCheck(context, index, choice, earlier, {
      advanced: (fraction, progress) => {
        this.#canGoOn = run.isFull && progress !== null;
        return sink.advanced(candidate, fraction, progress, this.#takeCost());
      },
      faulted: async (soFar) => {
        if (!(await this.#isReplaced(index))) await sink.faulted(candidate, this.#toCheck(index, soFar));
      },
    }).run();
  }

  /** Only a server that cannot be reached again ends the run. */
  async #attemptSafely(candidate: Candidate): Promise<Attempt> {
    try {
      const ended = await this.#attempt(candidate).catch((error: unknown) => ({
        skip: skipAfter(error, this.#context),
      }));
      if (ended.skip === skips.LOCKED) this.#locked = await findLockedIndexes(this.#link);
      // What was read may be partly of one file and partly of another.
      const mayBeMixed = ended.skip === null || ended.skip.kind === "error";
      return mayBeMixed && (await this.#isReplaced(candidate.index)) ? { skip: skips.GONE } : ended;
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      await this.#link.close();
      return { skip: CONNECTION_LOST };
    }
  }

  /** An index that had a whole run and can keep nothing of it would be first in every run, and starve the rest. */
  #wouldNeverEnd(): boolean {
    const hasHadWholeRun = !this.#run.hasBegun && !this.#context.runBudget.endsWithHours;
    return hasHadWholeRun && !this.#canGoOn && this.#sink.progressOf !== undefined;
  }

  /** Reports the index to the sink, or answers with why the budget has left it to a later run. */
  async check(candidate: Candidate, refusal: string | null): Promise<Skip | null> {
    const { index } = candidate;
    this.#file = null;
    this.#cost = totalCost([]);
    this.#canGoOn = false;
    let ended: Attempt = refusal
      ? { skip: { kind: "error", reason: refusal } }
      : await this.#attemptSafely(candidate);
    if (ended.skip?.kind === "postponed") {
      if (!this.#wouldNeverEnd()) return ended.skip;
      ended = { skip: TOO_LONG };
    }
    const { observed, skip } = ended;
    const cost = this.#takeCost();
    this.#run.hasBegun = true;
    const check = this.#toCheck(index, observed ?? unchecked(index, skip?.reason ?? ""));
    await this.#sink.checked({ candidate, check, skip, file: this.#file }, cost);
    return null;
  }
}

/** Checks each index that the sink chooses, within one budget. One that fails does not stop the rest. */
export function checkIndexes(
  source: ConnectionSource,
  plan: IntegrityPlan,
  sink: IntegritySink,
  signal: AbortSignal,
): Promise<void> {
  return withLink(source, signal, async (link) => {
    const { candidates, blockBytes, capabilitiesOf, tablesOf } = await surveyServer(link, sink, signal);
    const atMs = link.reachedAtMs ?? Date.now();
    const runBudget = new RunBudget(plan.budget, { ...plan, atMs, blockBytes }, signal);
    // amcheck may have half of the pages, so that it cannot keep the samples from most of the indexes.
    const run = {
      isFull: plan.isFull,
      sparePages: mostPagesOfRun({ runBudget }, false) / 2,
      hasBegun: plan.pagesVisited > 0,
    };
    const groups = byDatabase(await sink.choose(candidates));
    const { ownScans } = sink;
    const sparesUnused = !plan.isFull && !sink.hasNamedIndexes;
    let doneCount = 0;
    for (const [database, group] of groups) {
      const refusal = await enterDatabase(link, database);
      const ledger = ownScans && { ownScans, databaseOid: database.oid };
      const context = {
        session: link,
        capabilities: capabilitiesOf(database),
        runBudget,
        ledger,
        sparesUnused,
      };
      const checker = new DatabaseChecker(link, context, tablesOf(database), run, sink);
      for (const candidate of group) {
        const shortfall = await checker.check(candidate, refusal);
        if (shortfall)
          return sink.postponed(
            [...groups.values()].flat().slice(doneCount),
            shortfall,
            runBudget.takeCost(),
          );
        doneCount += 1;
        if (doneCount % INDEXES_PER_CONNECTION === 0) await link.close();
      }
    }
  });
}
