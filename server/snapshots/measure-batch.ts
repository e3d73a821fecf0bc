import { accessMethodOf, BTREE_FILL_FACTOR_PERCENT } from "../catalog/model/access-methods.ts";
import { type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import { describeIndexes, type IndexFile } from "../catalog/queries/files.ts";
import { type Cost, isUnread } from "../clusters/model.ts";
import { nameReader } from "../platform/connections/names.ts";
import { isStatementError, type Session } from "../platform/connections/session.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { HOUR_MS } from "../platform/model/time.ts";
import { type RunBudget, totalCost } from "../runs/budget.ts";
import { correctDensityFormula } from "../sources/estimate/correction.ts";
import { estimateRebuilt } from "../sources/estimate/estimate.ts";
import { readIndexStatistics } from "../sources/estimate/queries.ts";
import { scanWhole } from "../sources/extension.ts";
import type { IndexStatistics, ScanPiece, ScanProgress } from "../sources/model.ts";
import { scanWithStock } from "../sources/pgstattuple.ts";
import { pieceFigures, pieceLayout } from "../sources/pieces.ts";
import { measureRanges, rangePages } from "./block-ranges.ts";
import type { Jobs } from "./jobs.ts";
import { type AnyCandidate, type Candidate, NO_OUTCOME, type Outcome, type Result } from "./model.ts";
import { kindSamplePages, predictFromRows, withPrediction } from "./other-kinds.ts";
import { pieceCost, scanInPieces } from "./piecewise.ts";
import { chooseRoute, type Route, type RouteInput, usesRowSample } from "./route.ts";
import type { RowSamples } from "./row-samples.ts";
import { statementPages } from "./scan-plan.ts";
import * as skips from "./skips.ts";
import { withRowSample } from "./with-row-sample.ts";

// Measures several indexes of one database with a few statements. A failure of any fails them all.

/** An index of more pages gets statements of its own. */
export const BATCHED_UP_TO_PAGES = 256;
const SHORTEST_STOCK_TIMEOUT_MS = 60_000;
const LONGEST_STOCK_TIMEOUT_MS = 6 * HOUR_MS;
/** For a layout of another version, and for another access method of the same name. */
const REFUSALS = ["0A000", "42809"];
const UNKNOWN_LAYOUT = "The leafwatch extension does not know the page layout of this index.";

export interface Measuring extends RouteInput {
  session: Session;
  jobs: Jobs;
  runBudget: RunBudget;
  samples: RowSamples;
  /** Set once the budget is spent: indexes then get an estimate or their size, and this reason. */
  standInFor: string | null;
  startingFullScan(candidate: Candidate): Promise<void>;
  advanced(candidate: Candidate, progress: ScanProgress): Promise<void>;
}

export interface Job<One extends AnyCandidate = Candidate> {
  candidate: One;
  /** The listed one, or its successor after a concurrent rebuild. */
  oid: number;
}

interface Routed<By extends Route["by"] = Route["by"]> extends Job {
  file: IndexFile;
  route: Route & { by: By };
  /** What the overlap of its ranges may take beside the route. */
  rangePages: number;
}

export interface BatchEnd<One extends AnyCandidate = Candidate, Its = Result> {
  results: Its[];
  /** Too large to share this batch's statements, so they are queued again. */
  later: Job<One>[];
  /** No longer there under that OID. */
  missing: Job<One>[];
  overBudget: Job<One>[];
}

function routedTo<By extends Route["by"]>(routed: Routed[], ...ways: By[]): Routed<By>[] {
  return routed.filter((job): job is Routed<By> => ways.includes(job.route.by as By));
}

function result({ candidate, file }: Routed, outcome: Partial<Outcome>): Result {
  return { candidate, ...NO_OUTCOME, definition: file.definition, ...outcome };
}

function plannedPages(jobs: Routed[]): number {
  return jobs.reduce((sum, { route }) => sum + route.pages, 0);
}

function byMethod<Item extends Job>(jobs: Item[]): Map<string, Item[]> {
  return groupBy(jobs, ({ candidate }) => candidate.index.accessMethod);
}

async function withExtension(measuring: Measuring, jobs: Routed<"extension">[]): Promise<Result[]> {
  const { session, runBudget, capabilities } = measuring;
  const { blockBytes } = capabilities;
  const [first] = jobs;
  if (!first) return [];
  const { schema } = first.route;
  const pieces = new Map<number, ScanPiece>();
  if (jobs.length === 1) {
    const { candidate, file, route } = first;
    const index = {
      ...file,
      accessMethod: candidate.index.accessMethod,
      filePages: file.sizeBytes / blockBytes,
    };
    const advanced = (progress: ScanProgress): Promise<void> => measuring.advanced(candidate, progress);
    const scan = { jobs: measuring.jobs, runBudget, schema, blockBytes, index, advanced };
    pieces.set(file.oid, await scanInPieces(scan, route.pass, candidate.prior.unfinished));
  }
  for (const [method, group] of jobs.length > 1 ? byMethod(jobs) : []) {
    const wanted = group.map(({ oid, route }) => ({ oid, pass: route.pass }));
    const scanned = await runBudget.read(
      plannedPages(group),
      () => scanWhole(session, schema, method, wanted),
      (byOid) => totalCost([...byOid.values()].map(pieceCost)),
    );
    for (const [oid, piece] of scanned) pieces.set(oid, piece);
  }
  return jobs.map((job) => {
    const piece = pieces.get(job.oid) as ScanPiece;
    return result(job, { figures: pieceFigures(piece, blockBytes), layout: pieceLayout(piece) });
  });
}

/** The extension refuses a page layout that it does not know. A batch is halved until that index is alone. */
async function withExtensionOrRows(measuring: Measuring, jobs: Routed<"extension">[]): Promise<Result[]> {
  try {
    return await withExtension(measuring, jobs);
  } catch (error) {
    const [only] = jobs.length === 1 ? jobs : [];
    if (!only?.route.pass.predicts || !isStatementError(error) || !REFUSALS.includes(error.code ?? ""))
      throw error;
    const job: Routed = { ...only, route: { by: "rows", pages: 0 } };
    const found = (await predictFromRows(measuring, [job])).get(job.oid);
    if (!found) throw error;
    const caveat = [UNKNOWN_LAYOUT, found.figures.caveat].filter(Boolean).join(" ");
    return [result(job, { figures: { ...found.figures, caveat }, bestState: found.bestState })];
  }
}

/** A server that does not count its reads is taken to have had nothing cached. */
function stockCost({ pagesHit, pagesRead, scanMs }: Figures, plannedPages: number): Cost {
  const pagesVisited = pagesHit === null || pagesRead === null ? plannedPages : pagesHit + pagesRead;
  return { pagesVisited, pagesRead: pagesRead ?? pagesVisited, scanMs: scanMs ?? 0 };
}

type Statistics = Map<number, IndexStatistics>;

async function withStock(
  measuring: Measuring,
  jobs: Routed<"stock">[],
  known: Statistics,
): Promise<Result[]> {
  const { session, runBudget, capabilities } = measuring;
  const { blockBytes } = capabilities;
  const results: Result[] = [];
  for (const [method, group] of byMethod(jobs)) {
    const { schema, isOversize } = (group[0] as Routed<"stock">).route;
    const timeoutMs = Math.min(
      LONGEST_STOCK_TIMEOUT_MS,
      isOversize ? Number.POSITIVE_INFINITY : Math.max(SHORTEST_STOCK_TIMEOUT_MS, runBudget.msLeft),
    );
    const pages = plannedPages(group);
    const oids = group.map(({ oid }) => oid);
    const scanned = await runBudget.read(
      pages,
      async () => {
        if (isOversize) await measuring.startingFullScan((group[0] as Job).candidate);
        return scanWithStock(
          session,
          schema,
          method,
          oids,
          timeoutMs,
          !isUnread(capabilities, "bufferCounts"),
        );
      },
      (byOid) => totalCost(group.map(({ oid, route }) => stockCost(byOid.get(oid) as Figures, route.pages))),
    );
    for (const job of group) {
      const figures = { ...(scanned.get(job.oid) as Figures), scannedPages: job.route.pages };
      const statistics = known.get(job.oid);
      const fillFactorPercent = job.candidate.index.fillFactorPercent ?? BTREE_FILL_FACTOR_PERCENT;
      const rebuilt =
        statistics && correctDensityFormula({ figures, statistics, fillFactorPercent, blockBytes });
      results.push(result(job, { figures: { ...figures, ...rebuilt } }));
    }
  }
  return results;
}

function estimated(
  { capabilities }: Measuring,
  job: Routed<"estimate">,
  statistics: IndexStatistics | undefined,
): Result {
  const { candidate, file, route } = job;
  if (!statistics) return { ...NO_OUTCOME, candidate, skip: skips.GONE };
  const { sizeBytes } = file;
  const { caveat, bytesPerRow, ...rebuilt } = estimateRebuilt({
    ...{ statistics, sizeBytes, blockBytes: capabilities.blockBytes },
    fillFactorPercent: candidate.index.fillFactorPercent ?? BTREE_FILL_FACTOR_PERCENT,
    bestBytesPerRow: candidate.prior.bestBytesPerRow,
  });
  const caveats = [route.why, caveat].filter(Boolean).join(" ") || null;
  const figures: Figures = { ...NO_FIGURES, source: "estimate", sizeBytes, ...rebuilt, caveat: caveats };
  return result(job, { figures, bytesPerRow, isStandIn: route.why !== null });
}

function standInRoute(candidate: Candidate, reason: string): Route {
  return accessMethodOf(candidate.index).isEstimated && candidate.index.isValid
    ? { by: "estimate", why: "Estimated, until a run has enough budget left to read it.", pages: 0 }
    : { by: "size", skip: { kind: "postponed", reason }, pages: 0 };
}

/** Chooses each job's route, and sets aside the jobs that are gone or do not fit this batch or the budget. */
function admit(measuring: Measuring, jobs: Job[], files: Map<number, IndexFile>): [Routed[], BatchEnd] {
  const { runBudget, capabilities, standInFor } = measuring;
  const end: BatchEnd = { results: [], later: [], missing: [], overBudget: [] };
  const routed: Routed[] = [];
  let pages = 0;
  for (const job of jobs) {
    const file = files.get(job.oid);
    if (!file) {
      end.missing.push(job);
      continue;
    }
    const size = {
      filePages: file.sizeBytes / capabilities.blockBytes,
      tablePages: file.tableBytes / capabilities.blockBytes,
    };
    const route = standInFor
      ? standInRoute(job.candidate, standInFor)
      : chooseRoute(job.candidate, size, measuring);
    const forRanges = standInFor ? 0 : rangePages(job.candidate.index, file, route.pages, measuring);
    const jobPages =
      route.pages + forRanges + kindSamplePages({ candidate: job.candidate, file, route }, measuring);
    const fits =
      route.by === "stock" && route.isOversize
        ? runBudget.pagesLeft > 0
        : pages + jobPages <= runBudget.pagesLeft;
    const isTooMuch =
      jobPages > 0 && (size.filePages > BATCHED_UP_TO_PAGES || pages + jobPages > statementPages(runBudget));
    if (jobs.length > 1 && isTooMuch) end.later.push(job);
    else if (!fits) end.overBudget.push(job);
    else {
      routed.push({ candidate: job.candidate, oid: job.oid, file, route, rangePages: forRanges });
      pages += jobPages;
    }
  }
  return [routed, end];
}

function needsRowSample(measuring: Measuring, { candidate, route }: Routed): boolean {
  return (route.by === "stock" || route.by === "estimate") && usesRowSample(candidate.index, measuring);
}

function sampledFigures(measuring: Measuring, job: Routed): Figures | undefined {
  if (!needsRowSample(measuring, job)) return undefined;
  return measuring.samples.of(job.candidate.index.owningTableOid)?.indexes.get(job.oid);
}

/** Gives back the jobs whose tables it had no pages or no time for. */
async function takeRowSamples(measuring: Measuring, jobs: Routed[]): Promise<Routed[]> {
  const { samples } = measuring;
  const needy = jobs.filter((job) => needsRowSample(measuring, job));
  const withinBudget = jobs.filter(({ route }) => !(route.by === "stock" && route.isOversize));
  await samples.take(
    needy.map(({ candidate }) => candidate.index.owningTableOid),
    plannedPages(withinBudget) +
      jobs.reduce((sum, job) => sum + job.rangePages + kindSamplePages(job, measuring), 0),
  );
  return needy.filter(({ candidate }) => !samples.of(candidate.index.owningTableOid));
}

async function withRanges(
  measuring: Measuring,
  jobs: Map<Candidate, Routed>,
  results: Result[],
): Promise<Result[]> {
  for (const one of results) {
    const job = jobs.get(one.candidate) as Routed;
    const ranges = await measureRanges(one.candidate.index, job.file, job.rangePages, measuring);
    if (ranges && one.figures) one.figures = { ...one.figures, ...ranges };
  }
  return results;
}

export async function measureBatch(measuring: Measuring, jobs: Job[]): Promise<BatchEnd> {
  const { session, capabilities, standInFor } = measuring;
  const files = await describeIndexes(
    session,
    nameReader(session, capabilities.encoding),
    jobs.map(({ oid }) => oid),
  );
  const [admitted, end] = admit(measuring, jobs, files);
  const unsampled = standInFor ? [] : await takeRowSamples(measuring, admitted);
  (jobs.length > 1 ? end.later : end.overBudget).push(...unsampled);
  const routed = admitted.filter((job) => !unsampled.includes(job));
  const hasAnswer = (job: Routed): boolean => (sampledFigures(measuring, job)?.rebuiltBytes ?? null) !== null;
  const predicted = routedTo(routed, "estimate", "stock").filter(
    (job) => accessMethodOf(job.candidate.index).isEstimated && !hasAnswer(job),
  );
  const statistics: Statistics =
    predicted.length > 0
      ? await readIndexStatistics(
          session,
          capabilities.statistics,
          predicted.map(({ oid }) => oid),
          capabilities.unread,
        )
      : new Map();
  const predictions = await predictFromRows(measuring, routed);

  const jobOf = new Map(routed.map((job) => [job.candidate, job]));
  const results = [
    ...routedTo(routed, "nothing").map((job) => result(job, { skip: job.route.skip })),
    ...routedTo(routed, "size").map((job) =>
      result(job, { skip: job.route.skip, figures: { ...NO_FIGURES, sizeBytes: job.file.sizeBytes } }),
    ),
    ...routedTo(routed, "estimate").map((job) =>
      hasAnswer(job) ? result(job, {}) : estimated(measuring, job, statistics.get(job.oid)),
    ),
    ...routedTo(routed, "rows").map((job) =>
      result(job, predictions.has(job.oid) ? {} : { skip: skips.GONE }),
    ),
    ...(await withStock(measuring, routedTo(routed, "stock"), statistics)),
    ...(await withExtensionOrRows(measuring, routedTo(routed, "extension"))),
  ].map((one) => {
    const job = jobOf.get(one.candidate) as Routed;
    const prediction = predictions.get(job.oid);
    if (prediction) return { ...one, ...withPrediction(job, one, prediction, capabilities.blockBytes) };
    const sample = needsRowSample(measuring, job) && measuring.samples.of(one.candidate.index.owningTableOid);
    return sample ? { ...one, ...withRowSample(one, sample.indexes.get(job.oid), sample.skip) } : one;
  });
  if (!standInFor) return { ...end, results: await withRanges(measuring, jobOf, results) };
  const skip = { kind: "postponed", reason: standInFor } as const;
  return { ...end, results: results.map((one) => ({ ...one, isStandIn: true, skip })) };
}
