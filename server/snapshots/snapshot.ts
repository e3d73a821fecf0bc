import type { CatalogDatabase } from "../catalog/model/listing.ts";
import type { OwnScanLedger } from "../catalog/own-scans.ts";
import type { Spent } from "../clusters/model.ts";
import { type ConnectionSource, type Link, withLink } from "../platform/connections/link.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { RunBudget, type SpendingPlan } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { ScanProgress } from "../sources/model.ts";
import { Jobs, type JobsSink } from "./jobs.ts";
import { DatabaseWork } from "./measure-database.ts";
import {
  type AnyCandidate,
  type Candidate,
  isTable,
  NO_OUTCOME,
  type Result,
  type TableCandidate,
  type TableResult,
  tableOidOf,
} from "./model.ts";
import { byPriority, knownPages } from "./priority.ts";
import {
  chooseRoute,
  chooseTableRoute,
  mostRowSamplePages,
  type RouteInput,
  usesRowSample,
} from "./route.ts";
import { RowSamples } from "./row-samples.ts";
import type { ScanDepth } from "./scan-plan.ts";
import * as skips from "./skips.ts";
import { byDatabase, enterDatabase, type Survey, type SurveySink, surveyServer } from "./survey.ts";

export type SnapshotPlan = ScanDepth & SpendingPlan & { jobCount?: number };

export interface SnapshotSink extends SurveySink, Pick<JobsSink, "fewerJobs"> {
  starting(candidate: Candidate): Promise<void>;
  /** Before stock pgstattuple reads an index that is larger than the budget. */
  startingFullScan(candidate: Candidate): Promise<void>;
  /** After each piece of a large index but the last. `cost` is what was spent since the last report. */
  advanced(candidate: Candidate, progress: ScanProgress, cost: Spent): Promise<void>;
  /** Every candidate is reported once, measured or not. */
  measured(results: Result[], cost: Spent): Promise<void>;
  startingTable?(candidate: TableCandidate): Promise<void>;
  /** As `measured`, for the tables that `listedTables` asked for. */
  measuredTables?(results: TableResult[], cost: Spent): Promise<void>;
  /** Without it, the server's own record decides which indexes a row sample may count keys through. */
  ownScans?: OwnScanLedger;
}

/** Spends one run's budget on a surveyed server. */
class SnapshotRun {
  readonly #link: Link;
  readonly #survey: Survey;
  readonly #plan: SnapshotPlan;
  readonly #sink: SnapshotSink;
  readonly #runBudget: RunBudget;
  readonly #jobs: Jobs;
  readonly #samples = new Map<CatalogDatabase, RowSamples>();
  #reporting: Promise<void> = Promise.resolve();

  constructor(link: Link, survey: Survey, plan: SnapshotPlan, sink: SnapshotSink, runBudget: RunBudget) {
    this.#link = link;
    this.#survey = survey;
    this.#plan = plan;
    this.#sink = sink;
    this.#runBudget = runBudget;
    this.#jobs = new Jobs(link, plan.jobCount ?? 1, sink);
  }

  async run(): Promise<void> {
    const candidates = [...this.#survey.candidates, ...this.#survey.tables];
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

  async #measure(inOrder: AnyCandidate[]): Promise<void> {
    const overBudget: AnyCandidate[][] = [];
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
          : await this.#work(database, this.#together(candidates), null);
        overBudget.push(end.left);
        outOfTime = end.outOfTime;
      }
    }
    const lateness = this.#runBudget.endsWithHours ? "hours" : "time";
    await this.#postpone([...overBudget.flat(), ...waiting], skips.postponed(outOfTime ? lateness : "pages"));
  }

  /** An index with no figures at all gets an estimate meanwhile, and such a table its size. Neither costs pages. */
  async #postpone(candidates: AnyCandidate[], skip: Skip): Promise<void> {
    const hoursAreOver = this.#runBudget.endsWithHours && this.#runBudget.msLeft <= 0;
    const needsStandIn = ({ prior }: AnyCandidate): boolean => prior.measuredAtMs === null && !hoursAreOver;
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
      tables: this.#survey.tablesOf(database),
    };
  }

  #samplesOf(database: CatalogDatabase): RowSamples {
    const known = this.#samples.get(database);
    if (known) return known;
    const given = this.#routeInput(database);
    const wanted = this.#survey.candidates.filter(
      (one) => one.database === database && !one.prior.isUnchanged && usesRowSample(one.index, given),
    );
    const samples = new RowSamples({
      ...{ ...given, database, session: this.#link, runBudget: this.#runBudget },
      indexOids: new Set(wanted.map(({ index }) => index.oid)),
      ownScans: this.#sink.ownScans,
    });
    this.#samples.set(database, samples);
    return samples;
  }

  /** What it is expected to cost: pages of its own, and those of the row sample that it shares with its table. */
  #guess(candidate: AnyCandidate): { pages: number; samplePages: number | null; isOversize: boolean } {
    const given = this.#routeInput(candidate.database);
    const filePages = knownPages(candidate, this.#survey.blockBytes);
    const tablePages = given.tables.get(tableOidOf(candidate))?.catalogPages ?? 0;
    const samplePages = Math.min(tablePages, mostRowSamplePages(given.capabilities, given.pagesPerRun));
    if (isTable(candidate)) {
      const { by, pages } = chooseTableRoute(candidate.table, { ownPages: filePages, toastPages: 0 }, given);
      return {
        pages: by === "rows" ? 0 : pages,
        samplePages: by === "rows" ? samplePages : null,
        isOversize: false,
      };
    }
    const route = chooseRoute(candidate, { filePages, tablePages: 0 }, given);
    return {
      pages: route.pages,
      samplePages: route.by !== "nothing" && usesRowSample(candidate.index, given) ? samplePages : null,
      isOversize: route.by === "stock" && route.isOversize,
    };
  }

  /** Those that fit the pages left. It goes in order of priority, so the most urgent always fits. */
  #affordable(candidates: AnyCandidate[]): Set<AnyCandidate> {
    let pagesLeft = this.#runBudget.pagesLeft;
    const chosen = new Set<AnyCandidate>();
    const paidSamples = new Set<string>();
    for (const candidate of candidates) {
      const { pages, samplePages, isOversize } = this.#guess(candidate);
      const { database } = candidate;
      const sample = `${database.oid} ${tableOidOf(candidate)}`;
      const isPaid = paidSamples.has(sample) || this.#samples.get(database)?.of(tableOidOf(candidate));
      const cost = pages + (isPaid ? 0 : (samplePages ?? 0));
      if (isOversize ? pagesLeft <= 0 : cost > Math.max(0, pagesLeft)) continue;
      chosen.add(candidate);
      if (samplePages !== null) paidSamples.add(sample);
      pagesLeft -= cost;
    }
    return chosen;
  }

  /** Those that share a row sample follow the most urgent of them, so that their figures are of one moment. */
  #together(candidates: AnyCandidate[]): AnyCandidate[] {
    const keyOf = (one: AnyCandidate): unknown =>
      this.#guess(one).samplePages === null ? one : tableOidOf(one);
    return [...groupBy(candidates, keyOf).values()].flat();
  }

  async #work(
    database: CatalogDatabase,
    candidates: AnyCandidate[],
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
      ...{ session: this.#link, runBudget, standInFor, samples: this.#samplesOf(database) },
      jobs: this.#jobs,
      startingFullScan: (candidate: Candidate) => sink.startingFullScan(candidate),
      advanced: (candidate: Candidate, progress: ScanProgress) =>
        sink.advanced(candidate, progress, runBudget.takeCost()),
    };
    const starting = (candidate: AnyCandidate): Promise<void> =>
      this.#reporting.then(() =>
        isTable(candidate) ? sink.startingTable?.(candidate) : sink.starting(candidate),
      );
    return new DatabaseWork(this.#link, measuring, {
      starting,
      measured: (results) => this.#reportIndexes(results),
      measuredTables: (results) => this.#reportTables(results),
      skipped: (some, skip) => this.#skip(some, skip),
    }).run(candidates);
  }

  /** The sink works on one batch while the server reads the next. */
  async #report(send: (cost: Spent) => Promise<void>): Promise<void> {
    await this.#reporting;
    this.#reporting = send(this.#runBudget.takeCost());
    // Not an unhandled rejection: the next `await` of it throws.
    this.#reporting.catch(() => undefined);
  }

  async #reportIndexes(results: Result[]): Promise<void> {
    if (results.length > 0) await this.#report((cost) => this.#sink.measured(results, cost));
  }

  async #reportTables(results: TableResult[]): Promise<void> {
    if (results.length > 0) await this.#report(async (cost) => this.#sink.measuredTables?.(results, cost));
  }

  async #skip(candidates: AnyCandidate[], skip: Skip): Promise<void> {
    await this.#reportIndexes(
      candidates.flatMap((candidate) => (isTable(candidate) ? [] : { candidate, ...NO_OUTCOME, skip })),
    );
    await this.#reportTables(
      candidates.filter(isTable).map((candidate) => ({ candidate, space: null, skip })),
    );
  }
}

interface Unreached {
  left: AnyCandidate[];
  outOfTime: boolean;
}

/** Measures a server's indexes and tables. They reach the sink as they are done, so a later failure loses none. */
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
