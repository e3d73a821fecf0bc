import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { IndexUse } from "../../catalog/model/suggestion.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { OutOfTime } from "../../runs/budget.ts";
import { relationsOf } from "../accesses/plan-tree.ts";
import { readAccesses } from "../accesses/read-accesses.ts";
import type { Candidate, SampledSize } from "../candidates/model.ts";
import { proposeCandidates } from "../candidates/propose.ts";
import { sampleSizes, unsampled } from "../candidates/sample-sizes.ts";
import { relationKey } from "../facts/model.ts";
import { readFacts } from "../facts/read-facts.ts";
import type { AdviceNote, DatabaseAdvice, Workload } from "../model.ts";
import type { PlannedStatement } from "../planning/model.ts";
import { type Planner, withPlanner } from "../planning/planner.ts";
import { type Confirmation, confirmChosen } from "./confirm.ts";
import type { AdviceContext } from "./context.ts";
import { StatementModel } from "./cost/statement.ts";
import { findHypoPg } from "./hypopg.ts";
import { noteHindrances, noteIncomplete, noteNested } from "./notes.ts";
import { chooseIndexes, type SearchInput } from "./search.ts";
import { type Choice, toSuggestions } from "./suggestions.ts";
import { readTableWrites, type Spans } from "./table-writes.ts";

/** The process also serves pages and renews leases. */
const LONGEST_TURN_MS = 20;
/** A size that is this near its estimate changes no choice. */
const SIZE_TOLERANCE = 0.15;
/** How often a surprise in a size or from HypoPG may bring in other candidates. */
const MOST_CHECKS = 2;
const MOST_RIVALS = 6;
/** About what the sample of one table reads. */
const SAMPLE_PAGES = 500;

function pauser(signal: AbortSignal): () => Promise<void> {
  let restedAtMs = performance.now();
  return async () => {
    if (performance.now() - restedAtMs < LONGEST_TURN_MS) return;
    await yieldToOthers();
    signal.throwIfAborted();
    restedAtMs = performance.now();
  };
}

function spansOf({ window }: Workload, { listing, startedAt }: AdviceContext): Spans {
  const since = (time: string | null): number | null =>
    time === null ? null : Date.parse(window.until) - Date.parse(time);
  return { windowMs: since(window.since), countersMs: since(listing.countersResetAt ?? startedAt) };
}

/** Once the budget is spent, the rest keep their sizes from the statistics. */
async function sample(context: AdviceContext, candidates: Candidate[]): Promise<Map<Candidate, SampledSize>> {
  const { session, capabilities, runBudget } = context;
  const sizes = new Map(candidates.map((one) => [one, unsampled(one)]));
  try {
    for (const [table, own] of groupBy(candidates, (candidate) => candidate.table)) {
      if (runBudget.pagesLeft < SAMPLE_PAGES) break;
      context.progress(`Sampling the rows of ${table.quotedName}`);
      const work = () => sampleSizes(session, capabilities, own, runBudget.pagesLeft);
      const sampled = await runBudget.read(SAMPLE_PAGES, work, ({ cost }) => cost);
      for (const [candidate, size] of sampled.sizes) sizes.set(candidate, size);
    }
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
  }
  return sizes;
}

/** Statistics cannot tell how often a pair of keys repeats, so another index with the same first key may be far smaller than it seems. */
function rivalsOf(chosen: Candidate, others: Candidate[]): Candidate[] {
  if (chosen.columns.length === 1) return [];
  const mayRepeat = ({ keys, included }: Candidate): boolean =>
    keys.length > 1 && included.length === 0 && keys.every(({ value }) => value.type.deduplicates);
  return others
    .filter((other) => other.keys[0]?.value === chosen.keys[0]?.value && mayRepeat(other))
    .sort((a, b) => a.keys.length - b.keys.length)
    .slice(0, MOST_RIVALS);
}

/** Searches by estimated sizes, checks what was chosen against the server, and searches again if that surprises. */
async function choose(
  context: AdviceContext,
  planner: Planner,
  input: SearchInput,
  planned: Map<StatementModel, PlannedStatement>,
): Promise<Choice> {
  const hypoPg = await findHypoPg(context.session, planner);
  const sizes = new Map<Candidate, SampledSize>();
  const checked = new Set<Candidate>();
  let confirmations = new Map<Candidate, Confirmation>();
  const byTable = groupBy(input.candidates, ({ table }) => table);
  let { candidates } = input;
  for (let turn = 1; ; turn += 1) {
    context.progress("Choosing indexes");
    const selection = await chooseIndexes({ ...input, candidates });
    const chosen = selection.candidates;
    let isSurprised = false;
    const rivals = chosen.flatMap((one) => rivalsOf(one, byTable.get(one.table) ?? []));
    const unchecked = [...new Set([...chosen, ...rivals])].filter((one) => !checked.has(one));
    for (const [candidate, size] of await sample(context, unchecked)) {
      isSurprised ||= Math.abs(size.sizeBytes / candidate.sizeBytes - 1) > SIZE_TOLERANCE;
      candidate.sizeBytes = size.sizeBytes;
      sizes.set(candidate, size);
    }
    for (const candidate of unchecked) checked.add(candidate);
    if (hypoPg) confirmations = await confirmChosen(hypoPg, selection, planned);
    const isRejected = (one: Candidate): boolean =>
      Boolean(sizes.get(one)?.refusal) || confirmations.get(one) === "refuted";
    const fits = sumOf(chosen, ({ sizeBytes }) => sizeBytes) <= input.roomBytes;
    if (fits && !isSurprised && !chosen.some(isRejected)) return { selection, sizes, confirmations };
    const substitutes = unchecked.flatMap((one) => sizes.get(one)?.substitute ?? []);
    candidates = [...new Set([...candidates, ...substitutes])].filter(
      (one) => !isRejected(one) && (turn < MOST_CHECKS || checked.has(one)),
    );
  }
}

/** Indexes that would be chosen if the user supplied what pg_stat_statements hides. */
async function findIncomplete(
  input: SearchInput,
  chosen: Candidate[],
  incomplete: Candidate[],
): Promise<AdviceNote[]> {
  if (incomplete.length === 0) return [];
  const selection = await chooseIndexes({ ...input, candidates: [...chosen, ...incomplete] });
  return selection.candidates.flatMap((one) =>
    one.toComplete.length > 0 ? noteIncomplete(one, selection) : [],
  );
}

function usesOf({ listing }: AdviceContext, planned: Map<StatementModel, PlannedStatement>): IndexUse[] {
  const oids = new Map(listing.indexes.map(({ schema, name, oid }) => [relationKey(schema, name), oid]));
  return [...planned].flatMap(([model, { indexes }]) =>
    indexes.flatMap(({ schema, name }): IndexUse | [] => {
      const indexOid = oids.get(relationKey(schema, name));
      if (indexOid === undefined) return [];
      const use = { queryId: model.statement.queryId, indexOid };
      for (const access of model.accesses) {
        const index = access.usedIndexes.find(({ names }) => names.includes(name));
        if (index) return { ...use, fallbackOid: model.successorOf(access, index)?.catalog.oid ?? null };
      }
      return use;
    }),
  );
}

/** `roomBytes` is the most that the suggested indexes may take together. */
export function adviseDatabase(
  context: AdviceContext,
  workload: Workload,
  roomBytes: number,
): Promise<DatabaseAdvice> {
  return withPlanner(context, async (planner) => {
    const pause = pauser(context.signal);
    context.progress("Planning the statements");
    const outcomes = await planner.plan(workload.statements);
    const all = workload.statements.flatMap((statement, at) => {
      const outcome = outcomes[at];
      return outcome ? { statement, outcome, writes: outcome.writes } : [];
    });
    const plans = outcomes.flatMap((outcome) => (outcome.isPlanned ? outcome.plan : []));
    const facts = await readFacts(context.session, context.capabilities, context.listing, relationsOf(plans));

    const planned = new Map<StatementModel, PlannedStatement>();
    const unplanned: DatabaseAdvice["unplanned"] = [];
    for (const { statement, outcome } of all) {
      await pause();
      const { queryId, calls, totalMs } = statement;
      if (outcome.isPlanned) {
        const accesses = readAccesses(outcome.plan, facts);
        planned.set(new StatementModel(statement, outcome, accesses, facts.settings), outcome);
      } else
        unplanned.push({ queryId, calls, totalMs, reasonKind: outcome.reasonKind, reason: outcome.reason });
    }

    const models = [...planned.keys()];
    const proposed = proposeCandidates(
      models.flatMap(({ accesses }) => accesses),
      facts,
    );
    const spans = spansOf(workload, context);
    const input: SearchInput = {
      ...{ models, roomBytes, pause, windowMs: spans.windowMs },
      candidates: proposed.filter(({ toComplete }) => toComplete.length === 0),
      writes: readTableWrites(all, facts, spans),
    };
    const choice = await choose(context, planner, input, planned);
    const incomplete = proposed.filter(({ toComplete }) => toComplete.length > 0);
    return {
      suggestions: await toSuggestions(context, workload, choice),
      unplanned,
      served: usesOf(context, planned),
      notes: [
        ...(await findIncomplete(input, choice.selection.candidates, incomplete)),
        ...noteHindrances(models, choice.selection),
        ...(facts.tracksNested ? [] : noteNested(planned)),
      ],
    };
  });
}
