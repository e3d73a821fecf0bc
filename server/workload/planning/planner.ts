import { setImmediate as yieldToOthers } from "node:timers/promises";
import { loadParser, type Parse, type Parsed } from "../sql/parser.ts";
import { clean } from "../sql/safe-text.ts";
import { findAll, lastNameOf } from "../sql/tree.ts";
import { relationsOf } from "../sql/writes.ts";
import { readConstantFunctions, readRelations, readRolePaths } from "./catalog.ts";
import { type Hypothesis, type ItemResult, readTracking, TYPE_ERRORS } from "./explain.ts";
import { Guard } from "./guard.ts";
import {
  indexesOf,
  type NotPlanned,
  type PlanNode,
  type PlannedStatement,
  type PlanOutcome,
  type StatementToPlan,
  UNPLANNED_REASONS,
  type UnplannedKind,
  type UsedIndex,
  type Write,
} from "./model.ts";
import { arbitersOf, type Prepared, prepare, selectTextOf, writesOf } from "./prepare.ts";
import { type Resolution, resolveNames } from "./resolve.ts";
import { type Job, type PlanningContext, Sender } from "./sender.ts";

/** Parsing holds up the process, which also serves pages and renews leases. */
const LONGEST_PARSING_MS = 20;

/** A statement whose names are resolved. */
interface Draft {
  at: number;
  selectText: string;
  resolution: Resolution;
  writes: Write[];
  arbiters: UsedIndex[];
}

export interface Replanned {
  /** Null if it could not be planned this time. */
  plan: PlanNode | null;
  /** For each of the hypothesis's definitions, its name in this plan. Null for one that the server refused. */
  hypotheticalNames: (string | null)[];
}

function notPlanned(reasonKind: UnplannedKind, writes: Write[] = []): NotPlanned {
  return { isPlanned: false, reasonKind, reason: UNPLANNED_REASONS[reasonKind], writes };
}

function reasonFor({ error }: ItemResult, { relations }: Resolution): UnplannedKind {
  const { code = "", message = "" } = error ?? {};
  if (code === "42501") {
    const hasPolicy = [...relations.values()].some(({ hasRowSecurity }) => hasRowSecurity);
    return hasPolicy || message.includes("row-level security") ? "row-security" : "denied";
  }
  if (/^(42P01|42703|42704|3F000)$/.test(code)) return "missing";
  if (TYPE_ERRORS.includes(code)) return "types";
  if (code.startsWith("54")) return "too-large";
  return ({ "55P03": "locked", "57014": "timeout", "42601": "unparsable" } as const)[code] ?? "failed";
}

/** Plans the statements of one database, and executes none. */
export class Planner {
  readonly #context: PlanningContext;
  readonly #parse: Parse;
  /** Null if our role may not use PL/pgSQL. */
  readonly #sender: Sender | null;
  readonly #jobs = new WeakMap<PlannedStatement, Job>();

  constructor(context: PlanningContext, parse: Parse, sender: Sender | null) {
    this.#context = context;
    this.#parse = parse;
    this.#sender = sender;
  }

  /** Stops when the budget is spent. */
  async #forEach<Value>(values: Value[], work: (value: Value, at: number) => void): Promise<void> {
    let restedAtMs = performance.now();
    for (const [at, value] of values.entries()) {
      if (this.#context.runBudget.msLeft <= 0) return;
      work(value, at);
      if (performance.now() - restedAtMs < LONGEST_PARSING_MS) continue;
      await yieldToOthers();
      restedAtMs = performance.now();
    }
  }

  async #draft(statements: readonly StatementToPlan[], outcomes: PlanOutcome[]): Promise<Draft[]> {
    const { session, capabilities } = this.#context;
    const readable: { at: number; role: string; parsed: Parsed }[] = [];
    await this.#forEach([...statements], ({ text, roles }, at) => {
      const safe = clean(this.#parse, text ?? "");
      const parsed = safe.text === null ? safe.refusal : this.#parse(safe.text);
      if (typeof parsed === "string") outcomes[at] = notPlanned(parsed === "utility" ? "unparsable" : parsed);
      else readable.push({ at, role: roles[0] ?? "", parsed });
    });
    const paths = await readRolePaths(session, new Set(readable.map(({ role }) => role)));
    const named = readable.flatMap(({ parsed }) => relationsOf(parsed.trees));
    const schemas = [
      ...named.map(({ schemaname = "pg_catalog" }) => schemaname),
      ...[...paths.values()].flatMap(({ schemas }) => schemas),
    ];
    const catalog = await readRelations(
      session,
      capabilities,
      new Set(named.map(({ relname = "" }) => relname)),
      new Set(schemas),
    );
    const calls = readable.flatMap(({ parsed }) => findAll("FuncCall", parsed.trees));
    const functions = await readConstantFunctions(
      session,
      new Set(calls.map(({ funcname }) => lastNameOf(funcname))),
    );

    const drafts: Draft[] = [];
    await this.#forEach(readable, ({ at, role, parsed }) => {
      const path = paths.get(role);
      const resolution = path ? resolveNames(parsed.trees, path, catalog) : "missing";
      if (typeof resolution === "string") {
        outcomes[at] = notPlanned(resolution);
        return;
      }
      const writes = writesOf(parsed, resolution);
      // The server would pass over such a schema in silence, and might find another table of that name.
      const isDenied = [...resolution.relations.values()].some(({ isSchemaUsable }) => !isSchemaUsable);
      outcomes[at] = notPlanned(isDenied ? "denied" : "budget", writes);
      if (isDenied) return;
      const arbiters = arbitersOf(parsed, resolution);
      drafts.push({
        at,
        resolution,
        writes,
        arbiters,
        selectText: selectTextOf(parsed, resolution, functions),
      });
    });
    return drafts;
  }

  #planned(
    { resolution, writes, arbiters }: Draft,
    { item, tree }: Prepared,
    plan: PlanNode,
    variant: number,
  ): PlannedStatement {
    const parameterTypes = item.variants[variant] ?? [];
    const scanned = indexesOf(plan);
    const isScanned = (index: UsedIndex): boolean =>
      scanned.some(({ schema, name }) => schema === index.schema && name === index.name);
    return {
      ...{
        isPlanned: true,
        text: item.text,
        tree,
        searchPath: resolution.searchPath,
        parameterTypes,
        plan,
        writes,
      },
      relations: [...new Set(resolution.relations.values())].map(({ oid, schema, name }) => ({
        oid,
        schema,
        name,
      })),
      indexes: [...scanned, ...arbiters.filter((index) => !isScanned(index))],
    };
  }

  /** Answers with those whose types the server objected to, and its complaint about each. */
  async #try(
    sender: Sender,
    drafts: [Draft, complaint?: string][],
    outcomes: PlanOutcome[],
  ): Promise<[Draft, string][]> {
    const jobs: (Job & Prepared & { draft: Draft })[] = [];
    await this.#forEach(drafts, ([draft, complaint]) => {
      const prepared = prepare(this.#parse, draft.selectText, draft.resolution, complaint);
      if (typeof prepared === "string") outcomes[draft.at] = notPlanned(prepared, draft.writes);
      else jobs.push({ ...prepared, draft, subject: { ...draft.resolution, tree: prepared.tree } });
    });
    const { results } = await sender.send(jobs);
    const complaints: [Draft, string][] = [];
    for (const [place, job] of jobs.entries()) {
      const { draft } = job;
      const result = results[place] ?? "budget";
      if (typeof result === "string") outcomes[draft.at] = notPlanned(result, draft.writes);
      else if (result.plan) {
        const planned = this.#planned(draft, job, result.plan[0].Plan, result.variant);
        job.item.variants = [planned.parameterTypes];
        this.#jobs.set(planned, job);
        outcomes[draft.at] = planned;
      } else {
        const reasonKind = reasonFor(result, draft.resolution);
        outcomes[draft.at] = notPlanned(reasonKind, draft.writes);
        if (reasonKind === "types") complaints.push([draft, result.error?.message ?? ""]);
      }
    }
    return complaints;
  }

  /** One outcome for each, in order. Put the costliest first: those at the end are left when time runs out. */
  async plan(statements: readonly StatementToPlan[]): Promise<PlanOutcome[]> {
    const outcomes: PlanOutcome[] = statements.map(() => notPlanned(this.#sender ? "budget" : "no-plpgsql"));
    if (!this.#sender || statements.length === 0) return outcomes;
    const drafts = await this.#draft(statements, outcomes);
    const complaints = await this.#try(
      this.#sender,
      drafts.map((draft) => [draft]),
      outcomes,
    );
    await this.#try(this.#sender, complaints, outcomes);
    return outcomes;
  }

  /** Plans again, with hypothetical indexes, what this planner has planned. */
  async replan(statements: readonly PlannedStatement[], hypothesis: Hypothesis): Promise<Replanned[]> {
    const jobs = statements.map((statement) => {
      const job = this.#jobs.get(statement);
      if (!job) throw new Error("The statement was planned by another planner.");
      return job;
    });
    const sent = await this.#sender?.send(jobs, hypothesis);
    return jobs.map((_, at) => {
      const result = sent?.results[at];
      const plan = typeof result === "object" ? (result.plan?.[0].Plan ?? null) : null;
      return { plan, hypotheticalNames: sent?.hypotheticalNames[at] ?? [] };
    });
  }
}

/** For the database that the session is in. When the work is done, the planner's own index scans are accounted for. */
export async function withPlanner<Result>(
  context: PlanningContext,
  work: (planner: Planner) => Promise<Result>,
): Promise<Result> {
  const tracking = await readTracking(context.session);
  const sender = tracking && new Sender(context, await Guard.read(context.session), tracking);
  try {
    return await work(new Planner(context, await loadParser(), sender));
  } finally {
    await sender?.settleScans();
  }
}

export function planStatements(
  context: PlanningContext,
  statements: readonly StatementToPlan[],
): Promise<PlanOutcome[]> {
  return withPlanner(context, (planner) => planner.plan(statements));
}
