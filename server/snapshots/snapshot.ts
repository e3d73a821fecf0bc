import type { CatalogDatabase } from "../catalog/model/listing.ts";
import type { Spent } from "../clusters/model.ts";
import { type ConnectionSource, type Link, withLink } from "../platform/connections/link.ts";
import { RunBudget, type SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { ScanProgress } from "../sources/model.ts";
import { DatabaseWork } from "./measure-database.ts";
import { type Candidate, NO_OUTCOME, type Result, type TableResult } from "./model.ts";
import { byPriority, knownPages } from "./priority.ts";
import { chooseRoute, type RouteInput } from "./route.ts";
import type { ScanDepth } from "./scan-plan.ts";
import * as skips from "./skips.ts";
import { byDatabase, enterDatabase, type Survey, type SurveySink, surveyServer } from "./survey.ts";

export type SnapshotPlan = ScanDepth & SpendingPlan;

export interface SnapshotSink extends SurveySink {
  starting(candidate: Candidate): Promise<void>;
  /** Before stock pgstattuple reads an index that is larger than the budget. */
  startingFullScan(candidate: Candidate): Promise<void>;
  /** After each piece of a large index but the last. `cost` is what was spent since the last report. */
  advanced(candidate: Candidate, progress: ScanProgress, cost: Spent): Promise<void>;
  /** Every candidate is reported once, measured or not. */
  measured(results: Result[], cost: Spent): Promise<void>;
  /** The same for the tables that `listedTables` asked for. */
  measuredTables?(results: TableResult[], cost: Spent): Promise<void>;
}

/** Spends one run's budget on a surveyed server. */
class SnapshotRun {
  readonly #link: Link;
  readonly #survey: Survey;
  readonly #plan: SnapshotPlan;
  readonly #sink: SnapshotSink;
  readonly #runBudget: RunBudget;
  #reporting: Promise<void> = Promise.resolve();

  constructor(link: Link, survey: Survey, plan: SnapshotPlan, sink: SnapshotSink, runBudget: RunBudget) {
    this.#link = link;
    this.#survey = survey;
    this.#plan = plan;
    this.#sink = sink;
    this.#runBudget = runBudget;
  }

  async run(): Promise<void> {
    const { candidates } = this.#survey;
    try {
      await this.#skip(
        candidates.filter(({ prior }) => prior.isUnchanged),
        skips.UNCHANGED,
      );
      await this.#measure(
        byPriority(
          candidates.filter(({ prior }) => !prior.isUnchanged),
          Date.now(),
        ),
      );
    } finally {
      await this.#reporting;
    }
  }

  async #measure(inOrder: Candidate[]): Promise<void> {
    const overBudget: Candidate[][] = [];
    let outOfTime = false;
    let waiting = inOrder;
    // Costs are guessed before a round and known after it, so there may be room for another.
    for (
      let round = this.#affordable(waiting);
      round.size > 0 && !outOfTime;
      round = this.#affordable(waiting)
    ) {
      waiting = waiting.filter((candidate) => !round.has(candidate));
      for (const [database, candidates] of byDatabase([...round])) {
        const end: Unreached = outOfTime
          ? { left: candidates, outOfTime }
          : await this.#work(database, candidates, null);
        overBudget.push(end.left);
        outOfTime = end.outOfTime;
      }
    }
    const lateness = this.#runBudget.endsWithHours ? "hours" : "time";
    await this.#postpone([...overBudget.flat(), ...waiting], skips.postponed(outOfTime ? lateness : "pages"));
  }

  /** An index with no figures at all gets an estimate meanwhile, which costs no pages. */
  async #postpone(candidates: Candidate[], skip: Skip): Promise<void> {
    const hoursAreOver = this.#runBudget.endsWithHours && this.#runBudget.msLeft <= 0;
    const needsStandIn = ({ prior }: Candidate): boolean => prior.measuredAtMs === null && !hoursAreOver;
    await this.#skip(
      candidates.filter((candidate) => !needsStandIn(candidate)),
      skip,
    );
    for (const [database, unknown] of byDatabase(candidates.filter(needsStandIn)))
      await this.#work(database, unknown, skip.reason);
  }

  #routeInput(database: CatalogDatabase): RouteInput {
    const capabilities = this.#survey.capabilitiesOf(database);
    return {
      capabilities,
      depth: this.#plan,
      budget: this.#plan.budget,
      pagesPerRun: this.#runBudget.pagesPerRun,
    };
  }

  /** Those that fit the pages left. It goes in order of priority, so the most urgent index always fits. */
  #affordable(candidates: Candidate[]): Set<Candidate> {
    let pagesLeft = this.#runBudget.pagesLeft;
    const chosen = new Set<Candidate>();
    for (const candidate of candidates) {
      const size = { filePages: knownPages(candidate, this.#survey.blockBytes), tablePages: 0 };
      const route = chooseRoute(candidate, size, this.#routeInput(candidate.database));
      if (route.by === "stock" && route.isOversize ? pagesLeft <= 0 : route.pages > Math.max(0, pagesLeft))
        continue;
      chosen.add(candidate);
      pagesLeft -= route.pages;
    }
    return chosen;
  }

  async #work(
    database: CatalogDatabase,
    candidates: Candidate[],
    standInFor: string | null,
  ): Promise<Unreached> {
    const refusal = await enterDatabase(this.#link, database);
    if (refusal) {
      await this.#skip(candidates, { kind: "error", reason: refusal });
      return { left: [], outOfTime: false };
    }
    const [sink, runBudget] = [this.#sink, this.#runBudget];
    const measuring = {
      ...this.#routeInput(database),
      ...{ session: this.#link, runBudget, standInFor },
      startingFullScan: (candidate: Candidate) => sink.startingFullScan(candidate),
      advanced: (candidate: Candidate, progress: ScanProgress) =>
        sink.advanced(candidate, progress, runBudget.takeCost()),
    };
    const starting = (candidate: Candidate): Promise<void> =>
      this.#reporting.then(() => sink.starting(candidate));
    return new DatabaseWork(this.#link, measuring, {
      starting,
      measured: (results) => this.#report(results),
    }).run(candidates);
  }

  /** The sink works on one batch while the server reads the next. */
  async #report(results: Result[]): Promise<void> {
    await this.#reporting;
    if (results.length === 0) return;
    this.#reporting = this.#sink.measured(results, this.#runBudget.takeCost());
    // Not an unhandled rejection: the next `await` of it throws.
    this.#reporting.catch(() => undefined);
  }

  #skip(candidates: Candidate[], skip: Skip): Promise<void> {
    return this.#report(candidates.map((candidate) => ({ ...NO_OUTCOME, candidate, skip })));
  }
}

interface Unreached {
  left: Candidate[];
  outOfTime: boolean;
}

/** Measures a server's indexes. They reach the sink as they are done, so a later failure loses none. */
export function takeSnapshot(
  source: ConnectionSource,
  plan: SnapshotPlan,
  sink: SnapshotSink,
  signal: AbortSignal,
): Promise<void> {
  return withLink(source, signal, async (link) => {
    const survey = await surveyServer(link, sink, signal);
    const atMs = link.reachedAtMs ?? Date.now();
    const runBudget = new RunBudget(plan.budget, { ...plan, atMs, blockBytes: survey.blockBytes }, signal);
    await new SnapshotRun(link, survey, plan, sink, runBudget).run();
  });
}
