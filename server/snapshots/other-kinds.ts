import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { Figures } from "../catalog/model/figures.ts";
import type { CatalogIndex } from "../catalog/model/listing.ts";
import type { IndexFile } from "../catalog/queries/files.ts";
import type { Session } from "../platform/connections/session.ts";
import type { RunBudget } from "../runs/budget.ts";
import { SMALLEST_PAGES } from "../sources/kinds/figures.ts";
import type { Prediction } from "../sources/kinds/model.ts";
import { KIND_SAMPLE_PAGES, predictWithoutExtension } from "../sources/kinds/predict.ts";
import type { Candidate, Outcome } from "./model.ts";
import type { Route, RouteInput } from "./route.ts";

// Predicts other kinds of index than B-tree from their rows, beside whatever reads their pages.

/** Entries in a pending list can take less space than a build gives them, so such a state is no best. */
const MOST_PENDING_SHARE = 0.1;

export interface KindJob {
  candidate: Candidate;
  file: IndexFile;
  route: Route;
}

function isOtherKind({ candidate, route }: KindJob): boolean {
  const { isPredicted, hasLeaves } = accessMethodOf(candidate.index);
  return isPredicted && !hasLeaves && route.by !== "nothing" && route.by !== "size";
}

function isByExtension({ route }: KindJob): boolean {
  return route.by === "extension" && route.pass.predicts === true;
}

function mayRead(index: CatalogIndex, { tables }: RouteInput): boolean {
  return tables.get(index.owningTableOid)?.mayRead === true;
}

/** The most that its row sample will read. It leaves half of a small budget for others. */
export function kindSamplePages(job: KindJob, given: RouteInput): number {
  const { candidate, file, route } = job;
  const { blockBytes } = given.capabilities;
  if (!isOtherKind(job) || isByExtension(job) || !mayRead(candidate.index, given)) return 0;
  if (file.sizeBytes <= SMALLEST_PAGES * blockBytes) return 0;
  const ownPages = route.by === "stock" && route.isOversize ? 0 : route.pages;
  const affordable = Math.floor((given.pagesPerRun - ownPages) / 2);
  return Math.max(0, Math.min(KIND_SAMPLE_PAGES, file.tableBytes / blockBytes, affordable));
}

/** By OID. Those that the extension predicts are only counted, for their best-known state. */
export async function predictFromRows(
  given: RouteInput & { session: Session; runBudget: RunBudget },
  jobs: KindJob[],
): Promise<Map<number, Prediction>> {
  const { session, runBudget, capabilities } = given;
  const all = new Map<number, Prediction>();
  const kinds = jobs.filter(isOtherKind);
  const sampled = kinds.filter((job) => kindSamplePages(job, given) > 0);
  for (const group of [sampled, kinds.filter((job) => !sampled.includes(job))]) {
    if (group.length === 0) continue;
    const pages = group.reduce((sum, job) => sum + kindSamplePages(job, given), 0);
    const wanted = group.map((job) => ({
      oid: job.file.oid,
      bestState: isByExtension(job) ? null : job.candidate.prior.bestState,
    }));
    const predict = (): ReturnType<typeof predictWithoutExtension> =>
      predictWithoutExtension(session, capabilities, wanted, Math.min(pages, runBudget.pagesLeft));
    const { predictions } = await (pages > 0
      ? runBudget.read(pages, predict, ({ cost }) => cost)
      : predict());
    for (const [oid, prediction] of predictions) all.set(oid, prediction);
  }
  return all;
}

/** The source is that of the size after a rebuild, where there is one. All that the pages showed is kept. */
function join(pages: Figures, predicted: Figures, blockBytes: number): Figures {
  const { rebuiltBytes, rebuiltMarginBytes, leastRebuiltBytes, caveat } = predicted;
  const isTiny = (pages.sizeBytes ?? 0) <= SMALLEST_PAGES * blockBytes;
  const source = rebuiltBytes === null || isTiny ? pages.source : predicted.source;
  return { ...pages, source, rebuiltBytes, rebuiltMarginBytes, leastRebuiltBytes, caveat };
}

export function withPrediction(
  job: KindJob,
  { figures }: Outcome,
  { figures: predicted, bestState }: Prediction,
  blockBytes: number,
): Partial<Outcome> {
  if (!figures?.source) return { figures: predicted, bestState };
  if (!isByExtension(job)) {
    const pendingBytes = (figures.counts?.pendingPages ?? 0) * blockBytes;
    const isSettled = pendingBytes <= MOST_PENDING_SHARE * (figures.sizeBytes ?? 0);
    return { figures: join(figures, predicted, blockBytes), bestState: isSettled ? bestState : null };
  }
  // What the extension expects of a rebuild is a healthy state, to go by should the extension be dropped.
  const { rebuiltBytes, deadRowBytes } = figures;
  if (!bestState || rebuiltBytes === null || deadRowBytes === null) return {};
  return { bestState: { ...bestState, sizeBytes: rebuiltBytes, isFresh: true } };
}
