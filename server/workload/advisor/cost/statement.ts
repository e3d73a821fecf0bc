import { sumOf } from "../../../platform/model/sums.ts";
import type { Access, Condition } from "../../accesses/model.ts";
import type { ExistingIndex, IndexShape, PlannerSettings, TableFacts, Value } from "../../facts/model.ts";
import { blocksOf, type Statement } from "../../model.ts";
import type { PlannedStatement } from "../../planning/model.ts";
import { clamp, type Effort, NO_EFFORT, plus } from "./effort.ts";
import { costQuery } from "./joins.ts";
import { type Query, readQuery } from "./query.ts";
import { type Assumptions, bestOrderedScan, bestScan } from "./scans.ts";
import { BREADTHS, type Breadth, Selectivities } from "./selectivity.ts";

// Ties the model of one statement to what pg_stat_statements measured of it.

export type IndexSet = Assumptions["indexesOf"];

const EXISTING: IndexSet = (table) => table.indexes;

/** For one call. */
export interface Prediction {
  pages: number;
  ms: number;
}

interface Scenario extends Omit<Assumptions, "indexesOf"> {
  weight: number;
}

const PRIOR_WEIGHTS = [0.3, 0.45, 0.25];
/** The model may be this far from the measured pages and still be right about the constants. */
const TOLERANCE = 1.5;
/** What a visit to a cached page costs, in the planner's units. */
const PAGE_CPU = 0.15;
/** What a statement takes however little it reads. */
const LEAST_MS = 0.02;
/** For a LIMIT whose rows are not the statement's own. */
const INNER_LIMIT_ROWS = 10;

const workOf = ({ pages, cpu }: Effort): number => cpu + PAGE_CPU * pages;

/** The values by which an index could serve the access. */
export function valuesOf({ conditions, alternatives, orders }: Access): Set<Value> {
  return new Set(
    [...conditions, ...alternatives.flat(2), ...orders.flatMap(({ keys }) => keys)].map(({ value }) => value),
  );
}

function subqueriesOf({ sources, subqueries }: Query): Query[] {
  return [
    ...Object.values(subqueries).flat(),
    ...sources.flatMap((one) => [...one.queries, ...one.subqueries]),
  ];
}

function isRepeated(query: Query): boolean {
  const { sources, subqueries } = query;
  return (
    subqueries.joinedRow.length + subqueries.resultRow.length > 0 ||
    sources.some((source) => source.isLateral || source.subqueries.length > 0) ||
    subqueriesOf(query).some(isRepeated)
  );
}

/** The conditions that decide how many rows a query gives. */
function subjectsOf({ sources, grouping, isLimited }: Query, isTop = true): (Condition | Access)[] {
  if (!isTop && (grouping || isLimited)) return [];
  return sources.flatMap(({ access, conditions, queries, join }) => {
    if (join === "optional" || join === "anti") return [];
    if (!access) return queries.flatMap((query) => subjectsOf(query, false));
    return [access, ...conditions, ...access.alternatives.flat(2)];
  });
}

export class StatementModel {
  readonly statement: Statement;
  readonly accesses: Access[];
  readonly tables: TableFacts[];
  readonly measured: Prediction;
  /** With the indexes that exist. It is less than what was measured where the model cannot explain all of that. */
  readonly pages: number;
  readonly #query: Query;
  readonly #scenarios: Scenario[];
  readonly #now: Effort;
  readonly #scale: number;

  constructor(
    statement: Statement,
    { plan, writes }: Pick<PlannedStatement, "plan" | "writes">,
    accesses: Access[],
    settings: PlannerSettings,
  ) {
    const calls = Math.max(1, statement.calls);
    this.statement = statement;
    this.accesses = accesses;
    this.tables = [...new Set(accesses.map(({ table }) => table))];
    this.measured = { pages: blocksOf(statement) / calls, ms: statement.totalMs / calls };
    this.#query = readQuery(plan, accesses);
    const selectivities = new Selectivities(accesses, writes);
    const scenarios = BREADTHS.map((breadth) => this.#fitRows(selectivities, breadth, settings));
    const measuredPages = Math.max(1, this.measured.pages);
    const mayBeStale = this.#mayBeStale();
    const efforts = scenarios.map((scenario) => costQuery(this.#query, { ...scenario, indexesOf: EXISTING }));
    for (const [at, scenario] of scenarios.entries()) {
      const ratio = Math.max(1, efforts[at]?.pages ?? 1) / measuredPages;
      scenario.weight /= Math.max(1, ratio / TOLERANCE, mayBeStale ? 1 : 1 / ratio / TOLERANCE) ** 2;
    }
    const total = sumOf(scenarios, ({ weight }) => weight);
    for (const scenario of scenarios) scenario.weight /= total;
    this.#scenarios = scenarios;
    this.#now = efforts.reduce<Effort>((all, one, at) => plus(all, one, scenarios[at]?.weight), NO_EFFORT);
    // A scan can have been repeated more often, or pruned less. Other surplus is of writes or of TOAST.
    const unpruned = Math.max(1, ...accesses.map(({ unprunedShare }) => 1 / Math.max(0.001, unprunedShare)));
    const mostScale = mayBeStale ? 1 : isRepeated(this.#query) ? Number.POSITIVE_INFINITY : unpruned;
    this.#scale = clamp(measuredPages / Math.max(1, this.#now.pages), 0.5, mostScale);
    this.pages = Math.min(measuredPages, this.#scale * this.#now.pages);
  }

  /**
   * The counters may be from before an index was built, and the catalog does not say when that was. So where one
   * serves the statement, more pages than the model explains are no evidence that it serves badly.
   */
  #mayBeStale(): boolean {
    return this.accesses.some((access) => {
      const values = valuesOf(access);
      return access.table.indexes.some(
        ({ isUnique, keys }) => !isUnique && keys.some(({ value }) => values.has(value)),
      );
    });
  }

  /** The rows per call tell how much the conditions keep, or after grouping or a LIMIT how much at least. */
  #fitRows(selectivities: Selectivities, breadth: Breadth, settings: PlannerSettings): Scenario {
    const { isLimited, grouping } = this.#query;
    const rows = this.statement.rows / Math.max(1, this.statement.calls);
    const limitRows = clamp(Math.ceil(rows), 1, isLimited ? Number.POSITIVE_INFINITY : INNER_LIMIT_ROWS);
    const shares = selectivities.sharesAt(breadth);
    const scenario = { settings, breadth, shares, limitRows, weight: PRIOR_WEIGHTS[breadth] ?? 0 };
    // A mean that is no whole number shows calls that fell short of their LIMIT, or else different limits.
    const isShort = isLimited && (rows < 1 || (!Number.isInteger(rows) && breadth < 2));
    const least = Math.max(rows, 0.1);
    const most =
      grouping || (isLimited && !isShort) ? Number.POSITIVE_INFINITY : least * (isShort ? 1 + breadth : 1);
    const subjects = subjectsOf(this.#query);
    for (let turn = 0; turn < 2 && subjects.length > 0; turn += 1) {
      const { joinedRows } = costQuery(this.#query, { ...scenario, indexesOf: () => [] });
      const factor = clamp(joinedRows, grouping && rows <= 1 ? 0 : least, most) / joinedRows;
      if (!Number.isFinite(factor) || Math.abs(factor - 1) < 0.05) break;
      selectivities.tilt(shares, subjects, factor);
    }
    return scenario;
  }

  /** As expected over the constants that it may be called with. What the model does not explain is left out. */
  predict(indexesOf: IndexSet): Prediction {
    let effort = NO_EFFORT;
    for (const scenario of this.#scenarios)
      effort = plus(effort, costQuery(this.#query, { ...scenario, indexesOf }), scenario.weight);
    const change = this.#scale * (effort.pages - this.#now.pages);
    const pages = change < 0 ? Math.min(this.pages, this.#scale * effort.pages) : this.pages + change;
    const { ms } = this.measured;
    const fixedMs = Math.min(ms, LEAST_MS);
    const workRatio = pages === this.pages ? 1 : workOf(effort) / Math.max(PAGE_CPU, workOf(this.#now));
    const explainedMs = (ms - fixedMs) * Math.min(1, this.pages / Math.max(1, this.measured.pages));
    return { pages, ms: ms + explainedMs * (workRatio - 1) };
  }

  /** Whether the hidden constants leave little doubt, so that a generic plan is the real one. */
  get isLikeGenericPlan(): boolean {
    const [narrow, , broad] = this.#scenarios;
    const isClose = ([subject, share]: [Condition | Access, number]): boolean =>
      (broad?.shares.get(subject) ?? 1) < 3 * share && (!("kind" in subject) || subject.kind === "equal");
    return !this.#query.isLimited && [...(narrow?.shares ?? [])].every(isClose);
  }

  /** The index that would serve the access if this one were dropped. */
  successorOf(access: Access, dropped: ExistingIndex): ExistingIndex | null {
    const [, scenario] = this.#scenarios;
    if (!scenario) return null;
    const isBound = ({ partner, value }: Condition): boolean =>
      partner?.kind !== "join" || dropped.keys.some((key) => key.value === value);
    const indexesOf = (table: TableFacts): IndexShape[] => table.indexes.filter((one) => one !== dropped);
    const request = { access, conditions: access.conditions.filter(isBound), loops: 1, fraction: 1 };
    const [order] = access.orders;
    const under = { ...scenario, indexesOf };
    const chosen = bestScan(request, under).index ?? (order && bestOrderedScan(request, order, under)?.index);
    return access.table.indexes.find((index) => index === chosen && index !== dropped) ?? null;
  }
}
