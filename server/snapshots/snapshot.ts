import type { CatalogDatabase } from "../catalog/model/listing.ts";
import type { Spent } from "../clusters/model.ts";
import { type ConnectionSource, type Link, withLink } from "../platform/connections/link.ts";
import { Allowance, type SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { ScanProgress } from "../sources/model/piece.ts";
import { DatabaseWork } from "./measure-database.ts";
import { type Candidate, NO_OUTCOME, type Result } from "./model.ts";
import { byPriority, knownPages } from "./priority.ts";
import { type Circumstances, chooseRoute } from "./route.ts";
import type { ScanWish } from "./scan-plan.ts";
import * as skips from "./skips.ts";
import { byDatabase, enterDatabase, type Survey, type SurveySink, surveyServer } from "./survey.ts";

export type SnapshotPlan = ScanWish & SpendingPlan;

export interface SnapshotSink extends SurveySink {
  starting(candidate: Candidate): Promise<void>;
  /** Before stock pgstattuple reads an index that is larger than the budget. */
  startingFullScan(candidate: Candidate): Promise<void>;
  /** After each piece of a large index but the last. `cost` is what was spent since the last report. */
  advanced(candidate: Candidate, progress: ScanProgress, cost: Spent): Promise<void>;
  /** Every candidate is reported once, measured or not. */
  measured(results: Result[], cost: Spent): Promise<void>;
}

/** Spends one run's budget on a surveyed server. */
class Spending {
  readonly #link: Link;
  readonly #survey: Survey;
  readonly #plan: SnapshotPlan;
  readonly #sink: SnapshotSink;
  readonly #allowance: Allowance;
  #reporting: Promise<void> = Promise.resolve();

  constructor(link: Link, survey: Survey, plan: SnapshotPlan, sink: SnapshotSink, allowance: Allowance) {
    this.#link = link;
    this.#survey = survey;
    this.#plan = plan;
    this.#sink = sink;
    this.#allowance = allowance;
  }

  async run(): Promise<void> {
    const { candidates } = this.#survey;
    try {
      await this.#skip(
        candidates.filter(({ memory }) => memory.isUnchanged),
        skips.UNCHANGED,
      );
      await this.#measure(
        byPriority(
          candidates.filter(({ memory }) => !memory.isUnchanged),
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
    const lateness = this.#allowance.endsWithHours ? "hours" : "time";
    await this.#postpone([...overBudget.flat(), ...waiting], skips.postponed(outOfTime ? lateness : "pages"));
  }

  /** An index with no figures at all gets an estimate meanwhile, which costs no pages. */
  async #postpone(candidates: Candidate[], skip: Skip): Promise<void> {
    const hoursAreOver = this.#allowance.endsWithHours && this.#allowance.msLeft <= 0;
    const needsStandIn = ({ memory }: Candidate): boolean => memory.measuredAtMs === null && !hoursAreOver;
    await this.#skip(
      candidates.filter((candidate) => !needsStandIn(candidate)),
      skip,
    );
    for (const [database, unknown] of byDatabase(candidates.filter(needsStandIn)))
      await this.#work(database, unknown, skip.reason);
  }

  #circumstances(database: CatalogDatabase): Circumstances {
    const capabilities = this.#survey.capabilitiesOf(database);
    return {
      capabilities,
      wish: this.#plan,
      budget: this.#plan.budget,
      pagesPerRun: this.#allowance.pagesPerRun,
    };
  }

  /** In order of priority, so the most deserving index always has a whole budget before it. */
  #affordable(candidates: Candidate[]): Set<Candidate> {
    let pagesLeft = this.#allowance.pagesLeft;
    const chosen = new Set<Candidate>();
    for (const candidate of candidates) {
      const size = { filePages: knownPages(candidate, this.#survey.blockBytes), tablePages: 0 };
      const route = chooseRoute(candidate, size, this.#circumstances(candidate.database));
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
    const [sink, allowance] = [this.#sink, this.#allowance];
    const measuring = {
      ...this.#circumstances(database),
      ...{ session: this.#link, allowance, standInFor },
      startingFullScan: (candidate: Candidate) => sink.startingFullScan(candidate),
      advanced: (candidate: Candidate, progress: ScanProgress) =>
        sink.advanced(candidate, progress, allowance.takeCost()),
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
    this.#reporting = this.#sink.measured(results, this.#allowance.takeCost());
    // Its failure is thrown by whoever waits next.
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
    const allowance = new Allowance(plan.budget, { ...plan, atMs, blockBytes: survey.blockBytes }, signal);
    await new Spending(link, survey, plan, sink, allowance).run();
  });
}
