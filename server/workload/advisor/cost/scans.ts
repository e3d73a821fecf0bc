import type { Access, Condition, Order } from "../../accesses/model.ts";
import type { IndexShape, PlannerSettings, TableFacts, Value } from "../../facts/model.ts";
import { clamp, type Effort, NO_EFFORT, placesHit, plus } from "./effort.ts";
import { holdsAllColumns, type Match, matchIndex, orderedKeyCount } from "./matching.ts";
import {
  type Breadth,
  collisionShare,
  listLengthOf,
  rarestShareOf,
  rowsKept,
  type Shares,
  shareOf,
} from "./selectivity.ts";

// The ways to read one table. Each has the cost that PostgreSQL's planner would give it, and the pages that it
// would really touch. The planner takes a page that it has seen to be free, where the counters do not.

/** What a statement is costed under. */
export interface Assumptions {
  settings: PlannerSettings;
  breadth: Breadth;
  shares: Shares;
  /** What the statement's LIMIT is taken to be. */
  limitRows: number;
  indexesOf(table: TableFacts): readonly IndexShape[];
}

export interface ScanRequest {
  access: Access;
  conditions: Condition[];
  /** How often the scan is repeated in one call. */
  loops: number;
  /** The share of its rows after which it is stopped. */
  fraction: number;
}

/** For one loop. */
export interface Scan extends Effort {
  /** Null for a sequential scan. */
  index: IndexShape | null;
  /** The rows that it would fetch, before any filter, if it were not stopped. */
  fetchedRows: number;
}

const CHILDREN_PER_PAGE = 280;
/** The planner's charge for each level of a descent, in operators. */
const DESCENT_OPERATORS = 50;
/** How many keys a search of a GIN index looks up. A pattern has a trigram for each letter. */
const GIN_KEYS = { search: 1.5, pattern: 6 };

const LATE_ROWS_CHANCE = 0.3;

function pagesOf({ sizeBytes, table }: IndexShape): number {
  return Math.max(1, sizeBytes / table.blockBytes);
}

/** The pages from the root to a leaf, in one partition. */
export function levelsOf(index: IndexShape): number {
  const leaves = pagesOf(index) / Math.max(1, index.table.heaps.length);
  return leaves <= 2 ? 1 : 1 + Math.ceil(Math.log(leaves) / Math.log(CHILDREN_PER_PAGE));
}

/** The reads that so many random visits cause, after Mackert and Lohman, with a cache that may be too small. */
function readsFor(visits: number, pages: number, cachedPages: number): number {
  const withRoom = (2 * pages * visits) / (2 * pages + visits);
  if (pages <= cachedPages || withRoom <= cachedPages) return Math.ceil(Math.min(withRoom, pages));
  const untilFull = (2 * pages * cachedPages) / (2 * pages - cachedPages);
  return cachedPages + (visits - untilFull) * (1 - cachedPages / pages);
}

/** A value that most rows share looks correlated, though the other values lie anywhere. */
function clusteringOf(value: Value): number {
  const correlation = Math.abs(value.statistics?.correlation ?? 0);
  const collisions = Math.min(0.999, collisionShare(value));
  return Math.max(0, (correlation - collisions) / (1 - collisions)) ** 2;
}

/** What the index itself is read for, and the rows that it points to. */
interface Lookup extends Effort {
  index: IndexShape;
  match: Match;
  /** The descents, which a LIMIT does not shorten. */
  start: Effort;
  rows: number;
}

class ScanCosting {
  readonly #request: ScanRequest;
  readonly #under: Assumptions;
  readonly #table: TableFacts;
  /** Of the partitions that are not pruned. */
  readonly #pages: number;
  readonly #rows: number;
  readonly #cachedPages: number;
  readonly #rowCpu: number;

  constructor(request: ScanRequest, under: Assumptions) {
    const { table, unprunedShare, otherFilterCount, alternatives } = request.access;
    const { cpuTupleCost, cpuOperatorCost, effectiveCacheBytes } = under.settings;
    this.#request = request;
    this.#under = under;
    this.#table = table;
    this.#pages = Math.max(1, table.pages * unprunedShare);
    this.#rows = Math.max(1, table.rows * unprunedShare);
    this.#cachedPages = effectiveCacheBytes / table.blockBytes;
    const filterCount = request.conditions.length + otherFilterCount + alternatives.flat().length;
    this.#rowCpu = cpuTupleCost + cpuOperatorCost * filterCount;
  }

  /** The cost of so many random visits in each loop. Later loops find the pages cached. */
  #randomCost(visits: number, pages: number): number {
    const { loops } = this.#request;
    return (readsFor(visits * loops, pages, this.#cachedPages) * this.#under.settings.randomPageCost) / loops;
  }

  /** A condition on the partition key has already taken its share, by pruning. */
  #rowsFor(conditions: Condition[], implied: Condition[] = []): number {
    const { shares } = this.#under;
    const keys = this.#table.partitionKeys;
    const isPruning = ({ value }: Condition): boolean => keys?.some((key) => key.value === value) ?? false;
    const rows = keys && conditions.some(isPruning) ? this.#table.rows : this.#rows;
    return Math.min(this.#rows, rows * shareOf(conditions, shares) * shareOf(implied, shares));
  }

  sequential(): Scan {
    const { fraction } = this.#request;
    const cpu = this.#rows * this.#rowCpu * fraction;
    const pages = Math.max(1, this.#pages * fraction);
    return {
      cost: pages * this.#under.settings.seqPageCost + cpu,
      pages,
      cpu,
      index: null,
      fetchedRows: this.#rows,
    };
  }

  lookUp(index: IndexShape, conditions = this.#request.conditions): Lookup | null {
    const { settings, breadth, shares } = this.#under;
    const { access } = this.#request;
    const match = matchIndex(index, access, conditions);
    if (!match) return null;
    const indexPages = pagesOf(index);
    const isWhole = index.accessMethod === "brin";
    const entries = this.#rowsFor(match.bounds, match.implied);
    const allEntries = Math.max(1, this.#table.rows * shareOf(match.implied, shares));
    let descents = Math.max(1, access.unprunedPartitions);
    for (const bound of match.bounds)
      descents *=
        index.accessMethod === "gin"
          ? GIN_KEYS[bound.kind === "pattern" ? "pattern" : "search"]
          : listLengthOf(bound, breadth);
    descents = Math.min(descents, indexPages);
    const levels = index.accessMethod === "hash" ? 1 : levelsOf(index);
    const startCpu =
      descents * (levels * DESCENT_OPERATORS + Math.log2(allEntries)) * settings.cpuOperatorCost;
    const startCost = startCpu + this.#randomCost(descents, indexPages);
    const leaves = isWhole ? indexPages : indexPages * Math.min(1, entries / allEntries);
    const cpu = entries * (settings.cpuIndexTupleCost + settings.cpuOperatorCost * match.tested.length);
    let rows = Math.max(this.#rowsFor(match.tested), match.tested.length === 0 ? entries : 0);
    // A BRIN index gives whole ranges of pages, and all of them if the value is not in the table's order.
    if (isWhole)
      rows +=
        (this.#rows - rows) * (1 - Math.max(0, ...match.bounds.map(({ value }) => clusteringOf(value))));
    const leavesCost = this.#randomCost(descents + Math.floor(leaves), indexPages) + startCpu - startCost;
    const start = { cost: startCost, pages: descents * levels, cpu: startCpu };
    return { index, match, rows, start, cost: leavesCost + cpu, pages: leaves, cpu };
  }

  /** The visits to the table's pages for so many of the rows that a lookup finds. */
  #visits({ index, match }: Lookup, rows: number, isInTableOrder: boolean): number {
    const { shares } = this.#under;
    const scattered = isInTableOrder ? placesHit(rows, this.#pages) : rows;
    let visits = scattered;
    for (const { value } of index.keys) {
      const own = match.tested.filter((condition) => condition.value === value);
      const clustering = clusteringOf(value);
      const lists = Math.max(1, ...own.map((one) => listLengthOf(one, this.#under.breadth)));
      // The rows lie in one stretch of the table. A walk in the key's order goes through it from one end.
      const stretch = Math.min(this.#pages, lists + this.#table.pages * shareOf(own, shares));
      const density = this.#rowsFor(match.tested) / stretch;
      const packed = Math.min(rows, 1 + rows * (placesHit(density * stretch, stretch) / (density * stretch)));
      visits = Math.min(visits, clustering * packed + (1 - clustering) * scattered);
      if (!isInTableOrder && !own.some(({ kind }) => kind !== "range")) break;
    }
    return visits;
  }

  /** An index scan, or an index-only scan where it can be one. */
  plain(lookup: Lookup): Scan {
    const { access, fraction, loops } = this.#request;
    const { settings } = this.#under;
    const { index, match, rows } = lookup;
    const isIndexOnly = holdsAllColumns(index, access, match);
    const visited = isIndexOnly ? 1 - this.#table.allVisibleShare : 1;
    const correlation =
      (index.keys[0]?.value.statistics?.correlation ?? 0) * (index.keys.length > 1 ? 0.75 : 1);
    const packedPages = Math.ceil((this.#pages * rows) / this.#rows);
    const scatteredCost = this.#randomCost(Math.max(1, rows), this.#pages);
    const packedCost =
      loops > 1
        ? this.#randomCost(packedPages, this.#pages)
        : settings.randomPageCost + (packedPages - 1) * settings.seqPageCost;
    const cpu = rows * (this.#rowCpu - settings.cpuOperatorCost * match.tested.length);
    const tableCost = visited * (scatteredCost + correlation ** 2 * (packedCost - scatteredCost));
    return {
      cost: lookup.start.cost + fraction * (lookup.cost + tableCost + cpu),
      pages:
        lookup.start.pages +
        fraction * lookup.pages +
        visited * this.#visits(lookup, fraction * rows, match.fixesAllKeys) +
        (isIndexOnly ? 1 / loops : 0),
      cpu: lookup.start.cpu + fraction * (lookup.cpu + cpu),
      ...{ index, fetchedRows: rows },
    };
  }

  /** A bitmap scan of what any of the lookups finds. */
  bitmap(lookups: Lookup[]): Scan {
    const { fraction, loops } = this.#request;
    const { randomPageCost, seqPageCost, cpuOperatorCost } = this.#under.settings;
    let effort = NO_EFFORT;
    let [rows, visits] = [0, 0];
    for (const lookup of lookups) {
      effort = plus(plus(effort, lookup.start), lookup);
      rows += lookup.rows;
      visits += this.#visits(lookup, lookup.rows, true);
    }
    const reads = readsFor(Math.max(1, rows) * loops, this.#pages, this.#cachedPages) / loops;
    const pageCost =
      randomPageCost - (reads < 2 ? 0 : (randomPageCost - seqPageCost) * Math.sqrt(reads / this.#pages));
    const cpu = Math.max(1, rows) * (this.#rowCpu + 0.1 * cpuOperatorCost);
    const table = { cost: reads * pageCost + cpu, pages: Math.min(visits, this.#pages), cpu };
    return { ...plus(effort, table, fraction), index: lookups[0]?.index ?? null, fetchedRows: rows };
  }

  /** For an OR, each of whose branches some index serves. */
  union(branches: Condition[][]): Scan | null {
    const lookups: Lookup[] = [];
    for (const branch of branches) {
      const conditions = [...branch, ...this.#request.conditions];
      let best: { lookup: Lookup; cost: number } | null = null;
      for (const index of this.#under.indexesOf(this.#table)) {
        const lookup = this.lookUp(index, conditions);
        if (!lookup?.match.tested.some((condition) => branch.includes(condition))) continue;
        const { cost } = this.bitmap([lookup]);
        if (!best || cost < best.cost) best = { lookup, cost };
      }
      if (!best) return null;
      lookups.push(best.lookup);
    }
    return this.bitmap(lookups);
  }

  /** An index that a generic plan cannot match is taken to find the rows, or a twin of it would seem to pay. */
  unmatched(index: IndexShape): Scan {
    const { access, conditions, fraction } = this.#request;
    const rows = fraction * rowsKept(access, conditions, this.#under.shares);
    const pages = levelsOf(index) + clamp(rows, 0, 10);
    return { cost: pages, pages, cpu: rows * this.#rowCpu, index, fetchedRows: rows };
  }
}

function cheaper<One extends Scan | null>(best: One, other: Scan | null): One | Scan {
  return other && (!best || other.cost < best.cost) ? other : best;
}

/** The scan that the planner would choose. */
export function bestScan(request: ScanRequest, under: Assumptions): Scan {
  const { access } = request;
  const costing = new ScanCosting(request, under);
  let best = costing.sequential();
  for (const index of under.indexesOf(access.table)) {
    const lookup = costing.lookUp(index);
    if (!lookup) continue;
    const isSelective = lookup.match.bounds.length + lookup.match.implied.length > 0;
    if (isSelective) best = cheaper(best, costing.bitmap([lookup]));
    const canScan = index.accessMethod !== "gin" && index.accessMethod !== "brin";
    if (isSelective ? canScan : holdsAllColumns(index, access, lookup.match))
      best = cheaper(best, costing.plain(lookup));
  }
  for (const branches of access.alternatives) best = cheaper(best, costing.union(branches));
  for (const index of access.unmatchedIndexes) best = cheaper(best, costing.unmatched(index));
  return best;
}

/**
 * The planner takes the wanted rows to be spread evenly along an index. Those of a rare value, such as the waiting
 * jobs of a queue, often lie at its far end, and a bound such as "due by now" does not shorten the way there.
 */
function withLateRows(scan: Scan, { index, match }: Lookup, request: ScanRequest, under: Assumptions): Scan {
  const filters = request.conditions.filter((one) => !match.tested.includes(one));
  const chance = LATE_ROWS_CHANCE * (1 - 2 * rarestShareOf(filters));
  if (chance <= 0) return scan;
  const isOpenRange = (one: Condition): boolean =>
    one.kind === "range" && !request.conditions.some((other) => other !== one && other.value === one.value);
  const conditions = request.conditions.filter((one) => !isOpenRange(one));
  const costing = new ScanCosting({ ...request, conditions, fraction: 0.5 }, under);
  const lookup = costing.lookUp(index);
  const late = lookup && costing.plain(lookup);
  if (!late || late.pages <= scan.pages) return scan;
  return { ...scan, ...plus(plus(scan, scan, -chance), late, chance), cost: scan.cost };
}

/** The cheapest scan that gives the rows in that order. Where it gives only the first keys, the ties are sorted. */
export function bestOrderedScan(request: ScanRequest, order: Order, under: Assumptions): Scan | null {
  const { access, conditions } = request;
  let best: Scan | null = null;
  for (const index of under.indexesOf(access.table)) {
    const count = orderedKeyCount(index, conditions, order);
    if (count === 0) continue;
    const isComplete = count === order.keys.length && order.isComplete;
    let tiedShare = isComplete ? 0 : 1;
    for (const { value } of order.keys.slice(0, count))
      if (!conditions.some((one) => one.value === value && one.kind === "equal"))
        tiedShare *= collisionShare(value);
    const fraction = Math.min(1, request.fraction + tiedShare);
    const costing = new ScanCosting({ ...request, fraction }, under);
    const lookup = costing.lookUp(index);
    best = cheaper(best, lookup && withLateRows(costing.plain(lookup), lookup, request, under));
  }
  return best;
}
