import { accessMethodOf, type SearchSetting } from "../../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { buildOption, NEIGHBOUR_COUNT, type RecallPoint } from "../../catalog/model/recall.ts";
import { sql } from "../../platform/connections/sql.ts";
import { mean, median, standardDeviation, studentT95 } from "../../platform/statistics.ts";
import { OutOfTime } from "../../runs/budget.ts";
import type { Draw, Truth } from "./exact.ts";
import { countQuery, type QueryRow, type Searches, searchQuery } from "./queries.ts";
import { OutOfPages, type PlannedPages, type Searcher, Unmeasurable } from "./searcher.ts";

// Searches through the index at several values of its setting, and compares what they find with the truth.

/** A higher setting has nothing to add to this recall, and nobody would choose a search that takes longer. */
const ENOUGH_PERCENT = 99.5;
const SLOWEST_SEARCH_MS = 500;
const STATEMENT_MS = 2000;
const FIRST_BATCH = 20;
const FEWEST_QUERIES = 20;
/** A search that fails altogether may be this many times 1/n of all, and still not be among n. */
const UNSEEN_FAILURES = 3;
/** The size of lists is judged by this many queries, each counted up to this many times the average. */
const LIST_QUERIES = 20;
const LARGEST_LIST_RATIO = 8;

/** Any row as near as the last of the true ones is a hit, so that the order among ties does not matter. */
export function recallOf(truth: number[], found: number[]): number {
  const farthest = truth.at(-1) ?? Number.NEGATIVE_INFINITY;
  return Math.min(truth.length, found.filter((distance) => distance <= farthest).length) / truth.length;
}

/** `recalls` are shares, one for each query. */
export function summarise(recalls: number[], isWhole: boolean): Omit<RecallPoint, "setting" | "searchMs"> {
  const count = recalls.length;
  const margin = (): number =>
    Math.max(
      (studentT95(count - 1) * (standardDeviation(recalls) ?? 0)) / Math.sqrt(count),
      UNSEEN_FAILURES / count,
    );
  return { recallPercent: 100 * (mean(recalls) ?? 0), marginPoints: isWhole ? 0 : 100 * margin() };
}

/** How one kind of index searches. */
export interface SearchPlan {
  /** Null for a graph. */
  lists: number | null;
  /** Rising values of the setting, each twice the last. */
  ladder: number[];
  /** At most, for one search in an index of this size. */
  pagesPerSearch(value: number, indexPages: number): number;
}

function doublings(first: number, last: number): number[] {
  return first >= last ? [last] : [first, ...doublings(2 * first, last)];
}

export function searchPlan(index: CatalogIndex, { most }: SearchSetting): SearchPlan {
  const { options } = index.structure;
  if (!accessMethodOf(index).isTrained) {
    const links = 2 * buildOption(options, "m");
    return { lists: null, ladder: doublings(20, most), pagesPerSearch: (value) => links * (value + 10) };
  }
  const lists = buildOption(options, "lists");
  // Every search also reads all the centres, and queries fall more often into the larger lists.
  return {
    lists,
    ladder: doublings(1, lists),
    pagesPerSearch: (value, pages) => lists + (2 * pages * value) / lists,
  };
}

export function isShortfall(error: unknown): boolean {
  return error instanceof OutOfTime || error instanceof OutOfPages || error instanceof Unmeasurable;
}

export class Curve {
  readonly points = new Map<number, RecallPoint>();
  /** The queries whose rows are still as they were drawn. */
  rows: QueryRow[];
  readonly #searcher: Searcher;
  readonly #plan: SearchPlan;
  readonly #draw: Draw;
  readonly #truth: Truth;
  #batch = FIRST_BATCH;

  constructor(searcher: Searcher, plan: SearchPlan, draw: Draw, truth: Truth) {
    this.#searcher = searcher;
    this.#plan = plan;
    this.#draw = draw;
    this.#truth = truth;
    this.rows = draw.rows.filter(({ tid }) => truth.nearest.get(tid)?.length);
  }

  #planned(value: number, searchCount: number): PlannedPages {
    const { oid, pages } = this.#searcher.index;
    return [[oid, searchCount * this.#plan.pagesPerSearch(value, pages)]];
  }

  async measure(setting: number): Promise<RecallPoint> {
    // A graph returns no more rows than its setting, and one of them is the query's own.
    const value = this.#plan.lists === null && setting <= NEIGHBOUR_COUNT ? setting + 1 : setting;
    const searches: Searches["searches"] = [];
    for (let done = 0; done < this.rows.length; ) {
      const rows = this.rows.slice(done, done + this.#batch);
      const query = searchQuery(this.#searcher, rows);
      const found = await this.#searcher.search<Searches>(query, value, this.#planned(value, rows.length));
      searches.push(...found.searches);
      done += rows.length;
      // The next setting may take twice as long.
      this.#batch = Math.ceil(
        STATEMENT_MS / (2 * (mean(found.searches.map(({ searchMs }) => searchMs)) || 1)),
      );
    }
    const answered = new Set(searches.map(({ tid }) => tid));
    if (answered.size < Math.min(FEWEST_QUERIES, this.#draw.rows.length))
      throw new Unmeasurable("Most of the rows that served as queries changed during the measurement.");
    this.rows = this.rows.filter(({ tid }) => answered.has(tid));
    const recalls = searches.map(({ tid, distances }) =>
      recallOf(this.#truth.nearest.get(tid) ?? [], distances.map(Number)),
    );
    const point = {
      setting,
      ...summarise(recalls, this.#draw.isWhole && answered.size === this.#draw.rows.length),
      searchMs: median(searches.map(({ searchMs }) => searchMs)) ?? 0,
    };
    this.points.set(setting, point);
    return point;
  }

  /** The ladder, and `others` that are of interest, as far as the budget and the planner allow. */
  async extend(others: number[], progressed: (fraction: number) => Promise<void>): Promise<void> {
    const settings = [...new Set([...this.#plan.ladder, ...others])].sort((a, b) => a - b);
    let isEnough = false;
    for (const [at, setting] of settings.entries()) {
      if (isEnough && !others.includes(setting)) continue;
      await progressed(at / settings.length);
      try {
        const { recallPercent, searchMs } = this.points.get(setting) ?? (await this.measure(setting));
        isEnough ||= recallPercent >= ENOUGH_PERCENT || searchMs > SLOWEST_SEARCH_MS;
      } catch (error) {
        if (!isShortfall(error)) throw error;
      }
    }
  }

  /** A search of one list returns all of its rows, unless an iterative scan goes on to the next. */
  async listSizeRatio(): Promise<number | null> {
    if (this.#plan.lists === null) return null;
    const meanRows = Math.max(1, this.#truth.rowCount / this.#plan.lists);
    const rows = this.rows.slice(0, LIST_QUERIES);
    const oneList = sql`SELECT set_config(name, 'off', true) FROM unnest(ARRAY['ivfflat.iterative_scan']) AS name
      WHERE current_setting(name, true) <> '';`;
    try {
      const query = countQuery(this.#searcher, rows, Math.ceil(LARGEST_LIST_RATIO * meanRows));
      const planned = this.#planned(1, rows.length);
      const found = await this.#searcher.search<{ meanRows: number | null }>(query, 1, planned, oneList);
      return found.meanRows && found.meanRows / meanRows;
    } catch (error) {
      if (!isShortfall(error)) throw error;
      return null;
    }
  }
}
