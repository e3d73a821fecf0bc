import type { UsageCounters } from "../../catalog/model/usage.ts";
import { type Cost, isUnread } from "../../clusters/model.ts";
import { nullIfRefused, readOne, type Session } from "../../platform/connections/session.ts";
import { numbers, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { recordsLastScan } from "../../platform/model/versions.ts";
import type { Draw } from "./draw.ts";
import { guard } from "./guard.ts";
import type { Btree, Heap, SampleTable, ServerFacts } from "./model.ts";
import type { ScanValues } from "./widths.ts";

// Sends a sample's statements, and keeps account of what they read.

const TIMEOUT_MS = 60_000;
/** Enough that the largest sample needs no temporary file. */
const SETTINGS = sql`SET LOCAL work_mem = '32MB'; SET LOCAL enable_tidscan = on; SET LOCAL enable_hashagg = on;
  SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;`;

function indexScans(areAllowed: boolean): Sql {
  return sql`SET LOCAL enable_indexscan = ${areAllowed}; SET LOCAL enable_indexonlyscan = ${areAllowed};`;
}

/** The table gets no alias, since an index's expression may name its whole row. No table is likely to have this name. */
const BLOCK = raw('"leafwatch block"');

/** A FROM item with a row for each of the draw's blocks. `DRAWN_AT` is its position, from 0. */
export function drawnBlocks({ blocks }: Draw): Sql {
  return sql`unnest(${numbers(blocks)}::int8[]) WITH ORDINALITY AS ${BLOCK} ("leafwatch first", "leafwatch at")`;
}

export const DRAWN_AT: Sql = sql`(${BLOCK}."leafwatch at"::int - 1)`;

export function inBlocks(first: Sql, pages: number): Sql {
  return sql`ctid >= format('(%s,0)', ${first})::tid AND ctid < format('(%s,0)', ${first} + ${pages})::tid`;
}

/** A lateral subquery for the rows of one of `drawnBlocks`. */
export function blockRows(heap: Heap, values: ScanValues, { spanPages }: Draw): Sql {
  return sql`(SELECT ${values.selectList} FROM ONLY ${raw(heap.quotedName)}
    WHERE ${inBlocks(sql`${BLOCK}."leafwatch first"`, spanPages)} OFFSET 0)`;
}

export type Counts = [oid: number, fetched: number, hit: number, scans: number, entries: number];

export function ownCounts(oid: Sql): Sql {
  return sql`json_build_array(${oid}::int8, pg_stat_get_xact_blocks_fetched(${oid}), pg_stat_get_xact_blocks_hit(${oid}),
    pg_stat_get_xact_numscans(${oid}), pg_stat_get_xact_tuples_returned(${oid}))`;
}

/** Calls what a sample needs to keep account of its reads and its index scans. */
export function ownCountsTrial(versionNumber: number): Sql {
  const lastScan = recordsLastScan(versionNumber) ? sql`pg_stat_get_lastscan(0)` : sql`NULL`;
  return sql`json_build_array(${ownCounts(sql`0`)}, ${lastScan})`;
}

export interface PlanNode {
  "Node Type": string;
  "Relation Name"?: string;
  "Index Name"?: string;
  Filter?: string;
  Plans?: PlanNode[];
}

export function scansOf(node: PlanNode): PlanNode[] {
  return [...(node["Relation Name"] ? [node] : []), ...(node.Plans ?? []).flatMap(scansOf)];
}

function leadsWithKeysOf(other: Btree, index: Btree): boolean {
  const keys = ({ fields }: Btree): string =>
    JSON.stringify(
      fields
        .slice(0, index.keyCount)
        .map(({ sql }) => sql)
        .sort(),
    );
  return keys(other) === keys(index);
}

export class RowReader {
  readonly cost: Cost = { pagesVisited: 0, pagesRead: 0, scanMs: 0 };
  readonly ownUsage = new Map<number, UsageCounters>();
  readonly blockBytes: number;
  /** Whether key counts come in whole multiples of `OWN_SCAN_MULTIPLE`. */
  readonly roundsScans: boolean;
  readonly #session: Session;
  readonly #table: SampleTable;
  readonly #countsBuffers: boolean;
  readonly #maxPages: number;
  readonly #isInUse: (index: Btree) => boolean;

  constructor(
    session: Session,
    server: ServerFacts,
    table: SampleTable,
    limits: { maxPages: number; roundsScans: boolean; isInUse: (index: Btree) => boolean },
  ) {
    this.blockBytes = server.blockBytes;
    this.roundsScans = limits.roundsScans && !table.mayHideScans;
    this.#session = session;
    this.#table = table;
    this.#countsBuffers = !isUnread(server, "bufferCounts");
    this.#maxPages = limits.maxPages;
    this.#isInUse = limits.isInUse;
  }

  get pagesLeft(): number {
    return Math.max(0, this.#maxPages - this.cost.pagesVisited);
  }

  /** Whether a scan of the index would mislead nobody, and could be planned without a look at any other. */
  mayScan(index: Btree): boolean {
    if (this.#table.mayHideScans) return !index.hasRangePredicate;
    return index.wasScanned && this.#isInUse(index) && !index.hasRangePredicate;
  }

  /** The statement's only row. It uses no index of the table. */
  read<Row>(heap: Heap, query: Sql, plannedPages: number): Promise<Row> {
    // The planner expects few rows of a tally, and would sort them to group them.
    const setUp = sql`${SETTINGS} ${guard(heap)} ${indexScans(false)} SET LOCAL enable_sort = off;`;
    return this.#send(setUp, query, plannedPages);
  }

  /** Null if it fails, or the planner would use anything but this index, or one like it that may be scanned too. */
  async readThrough<Row>(heap: Heap, index: Btree, query: Sql, plannedPages: number): Promise<Row | null> {
    const hiding = raw(this.#table.mayHideScans ? "SET LOCAL track_counts = off;" : "");
    const setUp = sql`${SETTINGS} ${indexScans(true)} ${hiding} ${guard(heap)}`;
    const explained = await readOne<{ "QUERY PLAN": [{ Plan: PlanNode }] }>(
      this.#session,
      sql`${setUp} EXPLAIN (FORMAT JSON, COSTS false) ${query}`,
    ).catch(nullIfRefused);
    const allowed = heap.indexes.filter((other) => this.mayScan(other) && leadsWithKeysOf(other, index));
    const isAllowed = (scan: PlanNode): boolean =>
      scan["Node Type"] === "Tid Range Scan" ||
      (!scan.Filter && allowed.some(({ name }) => name === scan["Index Name"]));
    if (!explained || !scansOf(explained["QUERY PLAN"][0].Plan).every(isAllowed)) return null;
    return this.#send<Row>(setUp, query, plannedPages).catch(nullIfRefused);
  }

  /** A select list is computed from left to right, so the counters are read on both sides of the query. */
  async #send<Row>(setUp: Sql, query: Sql, plannedPages: number): Promise<Row> {
    const heaps = [this.#table, ...(this.#table.toast ? [this.#table.toast] : [])];
    const indexOids = heaps.flatMap(({ indexes }) => indexes.map(({ oid }) => oid));
    const oids = this.#countsBuffers ? [...heaps.map(({ oid }) => oid), ...indexOids] : [];
    const counts = this.#countsBuffers
      ? sql`ARRAY(SELECT ${ownCounts(sql`oid`)} FROM unnest(${numbers(oids)}::oid[]) AS oid)`
      : sql`'{}'::json[]`;
    const { before, found, after, scanMs } = await readOne<{
      before: Counts[];
      found: Row;
      after: Counts[];
      scanMs: number;
    }>(
      this.#session,
      sql`${setUp} SELECT ${counts} AS before, (SELECT to_json(found) FROM (${query}) AS found) AS found, ${counts} AS after,
        (1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()))::float8 AS "scanMs"`,
      TIMEOUT_MS,
    );
    let [visited, hits] = [0, 0];
    for (const [at, counted] of after.entries()) {
      const [, fetched, hit, scans, entries] = counted.map(
        (count, part) => count - (before[at]?.[part] ?? 0),
      ) as Counts;
      visited += fetched;
      hits += hit;
      const [oid] = counted;
      if (scans === 0 || !indexOids.includes(oid)) continue;
      const { scanCount = 0, entriesRead = 0 } = this.ownUsage.get(oid) ?? {};
      this.ownUsage.set(oid, { scanCount: scanCount + scans, entriesRead: entriesRead + entries });
    }
    // A server that does not count its reads is taken to have had nothing cached.
    this.cost.pagesVisited += visited || plannedPages;
    this.cost.pagesRead += (visited || plannedPages) - hits;
    this.cost.scanMs += scanMs;
    return found;
  }
}
