import type { Cost } from "../clusters/model.ts";
import { readOne, type Session } from "../platform/connections/session.ts";
import { identifier, sql } from "../platform/connections/sql.ts";
import { sumOf } from "../platform/model/sums.ts";
import type { RangeProbe } from "./model.ts";

// Samples a B-tree with short walks along its leaves, in stretches that are spread evenly over the key order.

const STRETCH_COUNT = 16;
const STRETCH_LEAVES = 32;
const STRETCH_ENTRIES = 1000;
/** With fewer, the share of dead rows is too rough. */
const FEWEST_STRETCH_ENTRIES = 100;
/** The metapage, the children of a narrow root, a deep tree's levels, and some catalog pages. */
const DESCENT_PAGES = 20;
const ALL_ENTRIES = 2 ** 31 - 1;

/** The most index pages that a probe visits: one walk from the start, and two for each stretch. */
const INDEX_PAGES = 3 * STRETCH_COUNT * STRETCH_LEAVES + (2 * STRETCH_COUNT + 1) * DESCENT_PAGES;

/** A row of `leafwatch_range_probe`. */
interface Walk {
  entries: number;
  live_entries: number | null;
  leaf_pages: number;
  leaf_jumps: number;
  covered_leaf_pages: number;
  rebuilt_leaf_pages: number;
  rebuilt_leaf_jumps: number;
  table_visits: number | null;
  reached_end: boolean;
  pages_hit: number;
  pages_read: number;
  elapsed_ms: number;
}

/** Two walks from one place. `chain` only follows leaves, which is cheap. `rows` also checks entries against the table. */
interface Stretch {
  chain: Walk;
  rows: Walk;
}

interface ProbeOptions {
  /** Without it, entries of dead rows count as alive. */
  visitTable: boolean;
  /** Of index and table together, and at least `fewestProbePages`. To stay within it, fewer rows are checked. */
  maxPages?: number;
  /** Runs each statement, and may first wait for a budget. */
  pace?: <Value>(
    plannedPages: number,
    work: () => Promise<Value>,
    costOf: (value: Value) => Cost,
  ) => Promise<Value>;
}

export function fewestProbePages(visitTable: boolean): number {
  return INDEX_PAGES + (visitTable ? STRETCH_COUNT * FEWEST_STRETCH_ENTRIES : 0);
}

function costOf(...walks: Walk[]): Cost {
  return {
    pagesVisited: sumOf(walks, (walk) => walk.pages_hit + walk.pages_read),
    pagesRead: sumOf(walks, (walk) => walk.pages_read),
    scanMs: sumOf(walks, (walk) => walk.elapsed_ms),
  };
}

/**
 * Positions are spread evenly over leaves, not over entries, so each stretch stands for the same number of
 * leaves. Adding up the stretches' own counts would give a sparse part of the index many times its weight.
 */
function summarise(stretches: Stretch[], isWhole: boolean): Omit<RangeProbe, keyof Cost | "measuredAt"> {
  const perLeaf = (count: (rows: Walk) => number): number =>
    sumOf(stretches, ({ chain, rows }) =>
      chain.entries > 0 && rows.entries > 0
        ? ((count(rows) / rows.entries) * chain.entries) / chain.covered_leaf_pages
        : 0,
    ) / stretches.length;
  const livePerLeaf = perLeaf((rows) => rows.live_entries ?? rows.entries);
  const perThousand = (count: number): number | null =>
    livePerLeaf > 0 ? (1000 * count) / livePerLeaf : null;

  const leafPages = sumOf(stretches, ({ chain }) => chain.leaf_pages);
  // A stretch's last leaf has a link too, which it did not follow.
  const links = isWhole ? leafPages : leafPages - stretches.length;
  const hasVisitedTable = stretches.every(({ rows }) => rows.live_entries !== null);
  return {
    leavesPerThousand: perThousand(1),
    jumpsPerThousand: perThousand(sumOf(stretches, ({ chain }) => chain.leaf_jumps) / Math.max(links, 1)),
    rebuiltLeavesPerThousand: perThousand(perLeaf((rows) => rows.rebuilt_leaf_pages)),
    rebuiltJumpsPerThousand: perThousand(perLeaf((rows) => rows.rebuilt_leaf_jumps)),
    tableVisitsPerThousand: hasVisitedTable ? perThousand(perLeaf((rows) => rows.table_visits ?? 0)) : null,
    isWhole,
    stretchCount: stretches.length,
    leafPages,
    entries: sumOf(stretches, ({ rows }) => rows.entries),
    liveEntries: hasVisitedTable ? sumOf(stretches, ({ rows }) => rows.live_entries ?? 0) : null,
  };
}

/** Probes a B-tree through the extension in `schema`, a short statement for each walk. */
export async function probeIndex(
  session: Session,
  schema: string,
  oid: number,
  { visitTable, maxPages = Number.POSITIVE_INFINITY, pace = (_, work) => work() }: ProbeOptions,
): Promise<RangeProbe> {
  const walks: Walk[] = [];
  /** Without `maxEntries` it only follows the leaves. */
  async function walk(fraction: number, maxLeaves: number, maxEntries?: number): Promise<Walk> {
    const takesRows = maxEntries !== undefined;
    const statement = sql`SELECT * FROM ${identifier(schema, "leafwatch_range_probe")}(${oid}::oid::regclass,
      start_fraction => ${fraction}::float8, max_entries => ${maxEntries ?? ALL_ENTRIES}, max_leaves => ${maxLeaves},
      visit_table => ${takesRows && visitTable}, predict => ${takesRows})`;
    const plannedPages = DESCENT_PAGES + maxLeaves + (visitTable ? (maxEntries ?? 0) : 0);
    const row = await pace(plannedPages, () => readOne<Walk>(session, statement), costOf);
    walks.push(row);
    return row;
  }

  const affordable = Math.floor((maxPages - INDEX_PAGES) / STRETCH_COUNT);
  const stretchEntries = visitTable ? Math.min(STRETCH_ENTRIES, affordable) : STRETCH_ENTRIES;
  const [mostLeaves, mostEntries] = [STRETCH_COUNT * STRETCH_LEAVES, STRETCH_COUNT * stretchEntries];
  const head = await walk(0, mostLeaves);
  const isSmall = head.reached_end && head.entries <= mostEntries;
  const stretches: Stretch[] = [];
  if (isSmall) {
    const whole = await walk(0, mostLeaves, mostEntries);
    stretches.push({ chain: whole, rows: whole });
  } else {
    // In a short index, longer stretches would overlap.
    const leaves = Math.max(2, Math.ceil(head.leaf_pages / STRETCH_COUNT));
    for (let at = 0; at < STRETCH_COUNT; at += 1) {
      const fraction = (at + 0.5) / STRETCH_COUNT;
      stretches.push({
        chain: await walk(fraction, leaves),
        rows: await walk(fraction, leaves, stretchEntries),
      });
    }
  }
  return { measuredAt: new Date().toISOString(), ...summarise(stretches, isSmall), ...costOf(...walks) };
}
