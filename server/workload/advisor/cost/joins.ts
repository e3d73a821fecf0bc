import type { Condition } from "../../accesses/model.ts";
import { clamp, cpuEffort, type Effort, NO_EFFORT, placesHit, plus } from "./effort.ts";
import type { Query, Source } from "./query.ts";
import { type Assumptions, bestOrderedScan, bestScan } from "./scans.ts";
import { rowsKept, shareOf } from "./selectivity.ts";

// Plans a query as PostgreSQL would with a given set of indexes: the order of its joins, hash join or nested loop,
// and whether to sort or to walk an index until the LIMIT is reached.

export interface Outcome extends Effort {
  rows: number;
  /** Before grouping and LIMIT. */
  joinedRows: number;
}

/** Some of a query's sources, joined. */
interface Joined extends Effort {
  /** A bit for each source. */
  members: number;
  rows: number;
}

/** How many ways to join a given number of sources are followed further. */
const BEAM_WIDTH = 12;
/** One bit each. A query with more has the others read once. */
const MOST_SOURCES = 30;
const ANTI_JOIN_SHARE = 0.5;

const has = (members: number, position: number): boolean =>
  position < MOST_SOURCES && (members & (1 << position)) !== 0;

class QueryCosting {
  readonly #query: Query;
  readonly #under: Assumptions;
  /** How often the whole query is run in one call. */
  readonly #loops: number;
  readonly #alone: Outcome[];
  /** Of each source's subqueries, for one row. */
  readonly #filters: Effort[];

  constructor(query: Query, under: Assumptions, loops: number) {
    this.#query = query;
    this.#under = under;
    this.#loops = loops;
    this.#filters = query.sources.map(({ access, conditions, subqueries, plannedRows }) =>
      this.#effortOf(subqueries, access ? rowsKept(access, conditions, under.shares) : plannedRows),
    );
    this.#alone = query.sources.map((source, at) => this.#read(source, at, [], 1, 1));
  }

  /** Of one run of each. */
  #effortOf(queries: Query[], runs: number): Effort {
    const loops = Math.max(1, this.#loops * runs);
    return queries.reduce((effort, one) => plus(effort, costQuery(one, this.#under, loops)), NO_EFFORT);
  }

  #read(source: Source, at: number, joins: Condition[], loops: number, fraction: number): Outcome {
    const { access, queries, plannedRows } = source;
    const filter = this.#filters[at] ?? NO_EFFORT;
    if (access) {
      const conditions = joins.length > 0 ? [...source.conditions, ...joins] : source.conditions;
      const rows = rowsKept(access, conditions, this.#under.shares);
      const scan = bestScan(
        { access, conditions, loops: Math.max(1, loops * this.#loops), fraction },
        this.#under,
      );
      return { ...plus(scan, filter, rows * fraction), rows, joinedRows: rows };
    }
    let effort = NO_EFFORT;
    let rows = queries.length > 0 ? 0 : plannedRows;
    for (const query of queries) {
      const outcome = costQuery(query, this.#under, Math.max(1, loops * this.#loops));
      effort = plus(effort, outcome);
      rows += outcome.rows;
    }
    return { ...plus(effort, filter, rows), rows, joinedRows: rows };
  }

  /** Its conditions on what is joined already, one for each value. */
  #joinsOf(source: Source, members: number): Condition[] {
    const joins: Condition[] = [];
    for (const { condition, partner } of source.joins) {
      const isTwin = ({ value, kind }: Condition): boolean => value === condition.value && kind === "equal";
      if (has(members, partner) && !joins.some(isTwin) && !source.conditions.some(isTwin))
        joins.push(condition);
    }
    return joins;
  }

  /** The conditions of what is joined already on this source. */
  #joinsTo(at: number, members: number): Condition[] {
    for (const [position, other] of this.#query.sources.entries()) {
      const joins = has(members, position) ? this.#joinsOf(other, 1 << at) : [];
      if (joins.length > 0) return joins;
    }
    return [];
  }

  #join(left: Joined, source: Source, at: number, keepsOrder: boolean): Joined & { isLinked: boolean } {
    const { cpuTupleCost, cpuOperatorCost } = this.#under.settings;
    const alone = this.#alone[at] ?? { ...NO_EFFORT, rows: 1 };
    const joins = this.#joinsOf(source, left.members);
    const links = joins.length > 0 ? joins : this.#joinsTo(at, left.members);
    const perRow = alone.rows * (source.isLateral ? 1 : shareOf(links, this.#under.shares));
    const kept = {
      inner: perRow,
      optional: Math.max(1, perRow),
      semi: Math.min(1, perRow),
      anti: ANTI_JOIN_SHARE,
    };
    const rows = left.rows * kept[source.join];
    const [fewer, more] = [Math.min(left.rows, alone.rows), Math.max(left.rows, alone.rows)];
    // A hash join does not keep the order, so each row is then compared with each.
    const matching = keepsOrder
      ? fewer * more * cpuTupleCost
      : fewer * cpuTupleCost + 1.5 * (fewer + more) * cpuOperatorCost;
    let step = plus(alone, cpuEffort(matching));
    if (source.isLateral) step = plus(NO_EFFORT, alone, left.rows);
    else if (joins.length > 0) {
      // Memoize answers a repeated key without the index.
      const keyCount = joins.length === 1 ? joins[0]?.partner?.value?.statistics?.distinct : undefined;
      const probes = Math.max(
        1,
        keyCount && left.rows > 2 * keyCount ? placesHit(left.rows, keyCount) : left.rows,
      );
      const stopsAtFirst = source.join === "semi" || source.join === "anti";
      const probe = this.#read(source, at, joins, probes, stopsAtFirst ? 1 / Math.max(1, perRow) : 1);
      const loop = plus(cpuEffort(left.rows * cpuOperatorCost), probe, probes);
      if (loop.cost < step.cost) step = loop;
    }
    const effort = plus(plus(left, step), cpuEffort(rows * cpuTupleCost));
    return {
      ...effort,
      rows,
      members: left.members | (1 << at),
      isLinked: links.length > 0 || source.isLateral,
    };
  }

  /** Adds one source at a time, in the order that costs least. */
  #joinRest(starts: Joined[], keepsOrder: boolean): Joined {
    const sources = this.#query.sources.slice(0, MOST_SOURCES);
    const width = sources.length > 10 ? 2 : BEAM_WIDTH;
    let level = starts;
    for (let count = 1; count < sources.length; count += 1) {
      const cheapest = new Map<number, Joined>();
      for (const left of level) {
        const all = sources.flatMap((source, at) =>
          has(left.members, at) ? [] : this.#join(left, source, at, keepsOrder),
        );
        const linked = all.filter(({ isLinked }) => isLinked);
        for (const joined of linked.length > 0 ? linked : all)
          if (!(joined.cost >= (cheapest.get(joined.members)?.cost ?? Number.NaN)))
            cheapest.set(joined.members, joined);
      }
      level = [...cheapest.values()].sort((a, b) => a.cost - b.cost).slice(0, width);
    }
    const [best = { ...NO_EFFORT, members: 0, rows: 1 }] = level;
    return { ...best, ...this.#alone.slice(MOST_SOURCES).reduce<Effort>((all, one) => plus(all, one), best) };
  }

  #canStart({ join, isLateral }: Source, at: number): boolean {
    return at < MOST_SOURCES && !isLateral && (join === "inner" || join === "semi");
  }

  #unordered(): Joined {
    const { sources } = this.#query;
    const starts = this.#alone.map((alone, at) => ({ ...alone, members: 1 << at }));
    const allowed = starts.filter((_, at) => sources[at] && this.#canStart(sources[at], at));
    return this.#joinRest(allowed.length > 0 ? allowed : starts.slice(0, 1), false);
  }

  /** The plan that gives its first rows soonest, in order if one is wanted. */
  #pipelined(fraction: number, joinedRows: number): Effort | null {
    const { sources, order, isSorted } = this.#query;
    if (!order) {
      if (isSorted || fraction === 1) return null;
      const starts = sources.flatMap((source, at) => {
        if (!this.#canStart(source, at)) return [];
        const first = (!source.access && this.#alone[at]) || this.#read(source, at, [], 1, fraction);
        return { ...first, rows: first.rows * fraction, members: 1 << at };
      });
      return starts.length > 0 ? this.#joinRest(starts, false) : null;
    }
    const { access, conditions } = order.source;
    const at = sources.indexOf(order.source);
    if (!access || at >= MOST_SOURCES) return null;
    const scan = bestOrderedScan(
      { access, conditions, loops: this.#loops, fraction },
      order.order,
      this.#under,
    );
    if (!scan) return null;
    const rows = fraction * (this.#alone[at]?.rows ?? 1);
    const start = { ...plus(scan, this.#filters[at] ?? NO_EFFORT, rows), rows, members: 1 << at };
    const { cost, pages, cpu } = this.#joinRest([start], true);
    // The planner takes the wanted rows to be spread evenly along the index. The more of its rows are filtered out,
    // the likelier that they are not, and that the walk goes on for much longer.
    const overrun = clamp(Math.sqrt(scan.fetchedRows / Math.max(1, joinedRows)), 1, 1 / fraction);
    return { cost, pages: pages * overrun, cpu: cpu * overrun };
  }

  cost(): Outcome {
    const { order, isSorted, isLimited, grouping, subqueries } = this.#query;
    const { settings, limitRows } = this.#under;
    const joined = this.#unordered();
    const joinedRows = joined.rows;
    const isExtreme = order?.order.purpose === "extreme";
    const wantedRows = isExtreme ? 1 : isLimited && !grouping ? limitRows : joinedRows;
    const fraction = joinedRows > wantedRows ? wantedRows / joinedRows : 1;
    const sorts = grouping ? false : isSorted || order !== null;
    const comparisons = sorts
      ? 2 * Math.log2(Math.max(2, Math.min(joinedRows, 2 * wantedRows)))
      : grouping
        ? 2
        : 0;
    let effort = plus(joined, cpuEffort(joinedRows * comparisons * settings.cpuOperatorCost));
    const pipelined = this.#pipelined(fraction, joinedRows);
    const isPipelined = pipelined !== null && pipelined.cost < effort.cost;
    if (isPipelined) effort = pipelined;

    let rows = joinedRows;
    if (grouping) {
      const isNearlyDistinct = grouping.rowsOut > Math.max(1, grouping.rowsIn / 2);
      rows = isNearlyDistinct
        ? rows * (grouping.rowsOut / grouping.rowsIn)
        : clamp(rows, 1, grouping.rowsOut);
    }
    if (isLimited) rows = Math.min(rows, limitRows);
    const filteredRows = joinedRows * (isPipelined ? fraction : 1);
    effort = plus(effort, this.#effortOf(subqueries.once, 1));
    effort = plus(effort, this.#effortOf(subqueries.joinedRow, filteredRows), filteredRows);
    effort = plus(effort, this.#effortOf(subqueries.resultRow, rows), rows);
    return { ...effort, rows, joinedRows };
  }
}

/** For one run of a query that is run `loops` times in a call. */
export function costQuery(query: Query, under: Assumptions, loops = 1): Outcome {
  return new QueryCosting(query, under, loops).cost();
}
