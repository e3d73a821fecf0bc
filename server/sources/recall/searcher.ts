import { ACCESS_METHODS, type SearchSetting } from "../../catalog/model/access-methods.ts";
import type { UsageCounters } from "../../catalog/model/usage.ts";
import { type Cost, isUnread } from "../../clusters/model.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { joined, numbers, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { type RunBudget, totalCost } from "../../runs/budget.ts";
import { guard } from "../rows/guard.ts";
import type { SampleTable, ServerFacts } from "../rows/model.ts";
import { type Counts, ownCounts, type PlanNode, scansOf } from "../rows/reader.ts";
import type { VectorIndex } from "./describe.ts";

// Sends a measurement's statements once their plans are confirmed, and keeps account of what they read and scan.

const TIMEOUT_MS = 60_000;
/** Enough that a piece of the table needs no temporary file. */
const SETTINGS = sql`SET LOCAL work_mem = '64MB'; SET LOCAL enable_tidscan = on; SET LOCAL enable_seqscan = off;
  SET LOCAL enable_bitmapscan = off; SET LOCAL enable_indexonlyscan = off;`;
const TABLE_SCANS = ["Sample Scan", "Tid Scan", "Tid Range Scan"];

function set(name: string, value: number): Sql {
  return sql`SET LOCAL ${raw(name)} = ${value};`;
}

/**
 * Ways to make the planner take one of several indexes on the same key, none of which changes what a search finds.
 * A kind of index looks costly at its highest setting. Where nothing costs anything, the newest index wins.
 */
function steerings(own: SearchSetting): Sql[] {
  const others = Object.values(ACCESS_METHODS).flatMap(({ searchSetting: other }) =>
    other && other !== own ? set(other.name, other.most) : [],
  );
  const free = ["seq_page", "random_page", "cpu_tuple", "cpu_index_tuple", "cpu_operator"].map((what) =>
    set(`${what}_cost`, 0),
  );
  const costly = joined(others, " ");
  return [costly, sql`${costly} ${set("seq_page_cost", 0)} ${set("random_page_cost", 0)}`, joined(free, " ")];
}

/** Why recall cannot be measured. The message is for the user. */
export class Unmeasurable extends Error {}

export class OutOfPages extends Error {}

export interface Searching {
  session: Session;
  capabilities: ServerFacts;
  runBudget: RunBudget;
}

/** Pages that a statement is expected to visit, by the OID of their relation. */
export type PlannedPages = [oid: number, pages: number][];

export class Searcher {
  readonly table: SampleTable;
  readonly index: VectorIndex;
  readonly ownUsage = new Map<number, UsageCounters>();
  cost: Cost = totalCost([]);
  /** False once some index scans may have gone uncounted. */
  isUsageComplete = true;
  /** The server has shown that it counts what is read. */
  hasCounted = false;
  readonly #context: Searching;
  readonly #setting: SearchSetting;
  readonly #countsBuffers: boolean;
  /** Of each relation, the pages not yet charged. Searches visit the same pages over and over, and each counts once. */
  readonly #uncharged: Map<number, number>;
  /** Searches planned since the last one was sent. */
  #explainCount = 0;

  constructor(context: Searching, table: SampleTable, index: VectorIndex, setting: SearchSetting) {
    this.table = table;
    this.index = index;
    this.#context = context;
    this.#setting = setting;
    this.#countsBuffers = !isUnread(context.capabilities, "bufferCounts");
    const heaps = [table, ...(table.toast ? [table.toast] : [])];
    const btrees = heaps
      .flatMap(({ indexes }) => indexes)
      .map(({ oid, sizeBytes }) => ({ oid, pages: sizeBytes / context.capabilities.blockBytes }));
    this.#uncharged = new Map([...heaps, ...btrees, index].map(({ oid, pages }) => [oid, pages]));
  }

  /** What the budget would be charged for them. */
  pagesOf(planned: PlannedPages): number {
    return planned.reduce((sum, [oid, pages]) => sum + Math.min(pages, this.#uncharged.get(oid) ?? 0), 0);
  }

  /** The statement's only row. It uses no index of the table. */
  async readTable<Row>(query: Sql, planned: PlannedPages): Promise<Row> {
    const setUp = sql`${SETTINGS} SET LOCAL enable_indexscan = off; SET LOCAL enable_sort = on; ${guard(this.table)}`;
    if ((await this.#otherScans(setUp, query)).length > 0)
      throw new Unmeasurable(
        "The planner would not read the table by its pages, so no exact search was made.",
      );
    return this.#paced(planned, () => this.#send<Row>(setUp, query, planned));
  }

  /** The statement's only row. It uses this index and no other. `more` has further settings. */
  async search<Row>(query: Sql, value: number, planned: PlannedPages, more = sql``): Promise<Row> {
    const setUp = await this.#steer(query, value, more);
    return this.#paced(planned, () => this.#send<Row>(setUp, query, planned, true));
  }

  /** Throws unless a search would use this index. */
  async confirmSearch(query: Sql, value: number): Promise<void> {
    await this.#steer(query, value, sql``);
  }

  /** For searches that repeat earlier ones, and must be made even once the budget has ended. */
  async searchAgain(query: Sql, value: number): Promise<void> {
    await this.#send(await this.#steer(query, value, sql``), query, [], true);
  }

  async #steer(query: Sql, value: number, more: Sql): Promise<Sql> {
    const hiding = raw(this.table.mayHideScans ? "SET LOCAL track_counts = off;" : "");
    let scans: PlanNode[] = [];
    for (const steering of steerings(this.#setting)) {
      const setUp = sql`${SETTINGS} SET LOCAL enable_indexscan = on; SET LOCAL enable_sort = off; ${hiding}
        ${steering} ${set(this.#setting.name, value)} ${more} ${guard(this.table)}`;
      scans = await this.#otherScans(setUp, query);
      this.#explainCount += 1;
      const [scan] = scans;
      if (scans.length === 1 && scan?.["Index Name"] === this.index.name && "Order By" in scan) return setUp;
    }
    const rival = scans[0]?.["Index Name"];
    throw new Unmeasurable(
      rival && rival !== this.index.name
        ? `The planner takes the index ${rival} for the same searches, and could not be steered to this one. The application's searches are likely to use that index too.`
        : "The planner would not use this index for a search of the nearest rows.",
    );
  }

  /** Those of the plan that do not go by the table's pages. */
  async #otherScans(setUp: Sql, query: Sql): Promise<PlanNode[]> {
    const explained = await readOne<{ "QUERY PLAN": [{ Plan: PlanNode }] }>(
      this.#context.session,
      sql`${setUp} EXPLAIN (FORMAT JSON, COSTS false) ${query}`,
    );
    return scansOf(explained["QUERY PLAN"][0].Plan).filter(
      (scan) => !TABLE_SCANS.includes(scan["Node Type"]),
    );
  }

  async #paced<Row>(planned: PlannedPages, send: () => Promise<[Row, Cost]>): Promise<Row> {
    const { runBudget } = this.#context;
    const pages = Math.max(1, this.pagesOf(planned));
    if (pages > runBudget.pagesLeft) throw new OutOfPages();
    return (await runBudget.read(pages, send, ([, cost]) => cost))[0];
  }

  /** The first counters are read by a statement of their own, since planning a predicate can scan a B-tree. */
  async #send<Row>(setUp: Sql, query: Sql, planned: PlannedPages, isSearch = false): Promise<[Row, Cost]> {
    const counts = this.#countsBuffers
      ? sql`to_json(ARRAY(SELECT ${ownCounts(sql`oid`)} FROM unnest(${numbers([...this.#uncharged.keys()])}::oid[]) AS oid))`
      : sql`'[]'::json`;
    const wasComplete = this.isUsageComplete;
    this.isUsageComplete = false;
    const { before, found, after, scanMs } = await readOne<
      Record<"before" | "after", Counts[]> & { found: Row; scanMs: number }
    >(
      this.#context.session,
      sql`${setUp} SELECT set_config('leafwatch_recall.counts', ${counts}::text, true);
        SELECT current_setting('leafwatch_recall.counts')::json AS before,
          (SELECT to_json(found) FROM (${query}) AS found) AS found, ${counts} AS after,
          (1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()))::float8 AS "scanMs"`,
      TIMEOUT_MS,
    );
    this.isUsageComplete = wasComplete && this.#countsBuffers;
    const made = after.map(
      ([oid, ...counted], at) =>
        [oid, ...counted.map((count, part) => count - (before[at]?.[part + 1] ?? 0))] as Counts,
    );
    this.#noteScans(made, isSearch ? this.#explainCount + 1 : 1);
    if (isSearch) this.#explainCount = 0;
    const cost = { ...this.#charge(made, planned), scanMs };
    this.cost = totalCost([this.cost, cost]);
    return [found, cost];
  }

  #noteScans(made: Counts[], plannings: number): void {
    for (const [oid, , , scans, entries] of made.filter(([, , , scans]) => scans > 0)) {
      // Only the planner scans the table's B-trees, and it did the same for each EXPLAIN.
      const times = this.table.indexes.some((btree) => btree.oid === oid) ? plannings : 1;
      const { scanCount = 0, entriesRead = 0 } = this.ownUsage.get(oid) ?? {};
      this.ownUsage.set(oid, {
        scanCount: scanCount + times * scans,
        entriesRead: entriesRead + times * entries,
      });
    }
  }

  /** Every read counts against the rate limit, repeated or not. Where nothing was counted, the planned pages are taken to have been read. */
  #charge(made: Counts[], planned: PlannedPages): Omit<Cost, "scanMs"> {
    const isCounted = made.some(([, fetched]) => fetched > 0);
    this.hasCounted ||= isCounted;
    const visits = isCounted
      ? made.map(([oid, fetched, hit]) => ({ oid, fetched, read: fetched - hit }))
      : planned.map(([oid, fetched]) => ({ oid, fetched: Math.ceil(fetched), read: null }));
    let [pagesVisited, pagesRead] = [0, 0];
    for (const { oid, fetched, read } of visits) {
      const uncharged = this.#uncharged.get(oid) ?? 0;
      const fresh = Math.min(fetched, uncharged);
      this.#uncharged.set(oid, uncharged - fresh);
      pagesVisited += fresh;
      pagesRead += read ?? fresh;
    }
    return { pagesVisited, pagesRead };
  }
}
