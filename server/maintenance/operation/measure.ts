import { isScanned } from "../../catalog/format.ts";
import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import type { CatalogIndex, Listing } from "../../catalog/model/listing.ts";
import type { NodeFacts } from "../../clusters/model.ts";
import type { ConnectionSource } from "../../platform/connections/link.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { RangeProbe } from "../../probes/model.ts";
import { probeIndexes } from "../../probes/run.ts";
import { type Candidate, NO_PRIOR_STATE } from "../../snapshots/model.ts";
import { type SnapshotPlan, takeSnapshot } from "../../snapshots/snapshot.ts";
import type { SurveySink } from "../../snapshots/survey.ts";
import type { Reading, Step } from "../model/operation.ts";
import type { Logins, PlanTerms } from "./plan.ts";

// Before and after an operation, its indexes are measured as in any snapshot, within the server's budget.

/** Somebody may be waiting for a preview. What is not reached by then gets an estimate. */
const MOST_SECONDS = 45;

type Selection = (indexes: CatalogIndex[]) => CatalogIndex[];

export interface Survey {
  node: NodeFacts;
  listing: Listing;
  /** By quoted name, which outlives a rebuild. */
  figures: Map<string, Figures>;
}

function surveySink(
  { database, bestStates }: PlanTerms,
  select: Selection,
  found: Partial<Survey>,
): SurveySink {
  return {
    unreachable: async () => undefined,
    async reached(_, node, databases) {
      found.node = node;
      const own = databases.filter(({ name, isEntry }) => (database === null ? isEntry : name === database));
      if (own.length > 0) return own;
      throw new Problem("not-found", `The server has no database "${database}".`, {
        fix: "Take a new snapshot.",
      });
    },
    refused: (_, reason) => Promise.reject(new Problem("unavailable", reason)),
    async listed(listing) {
      found.listing = listing;
      return select(listing.indexes).map(
        (index): Candidate => ({
          database: listing.database,
          index,
          prior: { ...NO_PRIOR_STATE, bestState: bestStates?.get(index.quotedName) ?? null },
        }),
      );
    },
  };
}

function spendingOf({ budget, checksDeadRows }: PlanTerms): SnapshotPlan {
  const timeLimitSeconds = Math.min(budget.timeLimitSeconds ?? MOST_SECONDS, MOST_SECONDS);
  return {
    budget: { ...budget, allowedHours: null, fullScanHours: null, timeLimitSeconds },
    ...{ exact: false, checksDeadRows, pagesVisited: 0, owedUntilMs: 0 },
  };
}

const ignore = async (): Promise<void> => undefined;

export async function measure(
  source: ConnectionSource,
  plan: PlanTerms,
  select: Selection,
  signal: AbortSignal,
): Promise<Survey> {
  const figures = new Map<string, Figures>();
  const found: Partial<Survey> = { figures };
  await takeSnapshot(
    source,
    spendingOf(plan),
    {
      ...surveySink(plan, select, found),
      ...{ starting: ignore, startingFullScan: ignore, advanced: ignore, ownScans: plan.ownScans },
      async measured(results) {
        for (const result of results)
          figures.set(result.candidate.index.quotedName, result.figures ?? NO_FIGURES);
      },
    },
    signal,
  );
  return found as Survey;
}

function namedIn(quotedNames: string[]): Selection {
  const wanted = new Set(quotedNames);
  return (indexes) => indexes.filter(({ quotedName }) => wanted.has(quotedName));
}

/** By quoted name. It leaves out what cannot be probed. */
async function probe(
  source: ConnectionSource,
  plan: PlanTerms,
  quotedNames: string[],
  signal: AbortSignal,
): Promise<Map<string, RangeProbe>> {
  const probes = new Map<string, RangeProbe>();
  if (quotedNames.length === 0) return probes;
  await probeIndexes(
    source,
    spendingOf(plan),
    {
      ...surveySink(plan, namedIn(quotedNames), {}),
      ...{ starting: ignore, finished: ignore },
      probed: async ({ index }, found) => void probes.set(index.quotedName, found),
    },
    signal,
  );
  return probes;
}

export function readingOf(figures: Figures, blockBytes: number): Reading {
  const { source, sizeBytes, rebuiltBytes, rebuiltMarginBytes, deadEntryPercent, counts } = figures;
  const { leafDensityPercent, leafFragmentationPercent, rangeCheck, unsummarizedPercent } = figures;
  const pendingBytes = counts?.pendingPages === undefined ? null : counts.pendingPages * blockBytes;
  return {
    ...{ source, sizeBytes, rebuiltBytes, rebuiltMarginBytes, leafDensityPercent, leafFragmentationPercent },
    ...{ deadEntryPercent, pendingBytes, probe: null },
    ...(rangeCheck &&
      unsummarizedPercent !== null && {
        unsummarizedBytes: Math.round((rangeCheck.tableBytes * unsummarizedPercent) / 100),
      }),
  };
}

export function sizeOnly(sizeBytes: number | null): Reading {
  return readingOf({ ...NO_FIGURES, sizeBytes }, 0);
}

const MOST_PROBES = 8;

/** Adds to the readings of the largest B-trees what a range scan of them costs, before any step runs. */
export async function measureRangeScans(
  logins: Logins,
  plan: PlanTerms,
  steps: Step[],
  signal: AbortSignal,
): Promise<void> {
  const largest = steps
    .filter(({ before }) => isScanned(before.source) && before.leafDensityPercent !== null)
    .sort((a, b) => (b.before.sizeBytes ?? 0) - (a.before.sizeBytes ?? 0))
    .slice(0, MOST_PROBES);
  const probes = await probe(
    logins.monitor,
    plan,
    largest.map(({ quotedName }) => quotedName),
    signal,
  );
  for (const step of largest) step.before.probe = probes.get(step.quotedName) ?? null;
}

/** Each step has its new size already, and keeps that: later writes are not the rebuild's doing. */
export async function measureAfter(
  logins: Logins,
  plan: PlanTerms,
  steps: Step[],
  signal: AbortSignal,
): Promise<void> {
  const names = (some: Step[]): string[] => some.map(({ quotedName }) => quotedName);
  const { figures, listing } = await measure(logins.monitor, plan, namedIn(names(steps)), signal);
  const probes = await probe(logins.monitor, plan, names(steps.filter(({ before }) => before.probe)), signal);
  for (const step of steps) {
    const found = figures.get(step.quotedName);
    if (!found) continue;
    const sizeBytes = step.after?.sizeBytes ?? found.sizeBytes;
    step.after = {
      ...readingOf(found, listing.blockBytes),
      sizeBytes,
      probe: probes.get(step.quotedName) ?? null,
    };
  }
}
