import type { UsageCounters } from "../../../catalog/model/usage.ts";
import { OWN_SCAN_MULTIPLE } from "../../../catalog/own-scans.ts";
import { isUnread } from "../../../clusters/model.ts";
import { isStatementError, nullIfRefused, readOne } from "../../../platform/connections/session.ts";
import { joined, raw, type Sql, sql } from "../../../platform/connections/sql.ts";
import { guard } from "../../../sources/rows/guard.ts";
import type { SampleTable } from "../../../sources/rows/model.ts";
import type { PlanNode } from "../../../sources/rows/reader.ts";
import { type CheckContext, Uncheckable } from "../method.ts";
import { type Counted, scansSoFar, sendCounted } from "../statement-costs.ts";
import { allScans, describeIndex, type SearchableIndex } from "./describe.ts";
import { entries, isNull, whichever } from "./walk.ts";

// Sends a statement once its plan is confirmed, and sees to it that its index scans are not taken for use.

const SETTINGS = sql`SET LOCAL work_mem = '32MB'; SET LOCAL enable_tidscan = on; SET LOCAL enable_indexscan = on;
  SET LOCAL enable_indexonlyscan = on; SET LOCAL enable_hashagg = on; SET LOCAL enable_hashjoin = on;
  SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
  SET LOCAL enable_incremental_sort = off; SET LOCAL enable_memoize = off;`;

function free(...costs: string[]): Sql {
  return raw(costs.map((cost) => `SET LOCAL ${cost}_cost = 0;`).join(" "));
}

/** Of indexes that serve alike, the planner takes the smallest, or the one with the fewest entries, or the newest. */
const STEERINGS = [
  free(),
  free("cpu_tuple", "cpu_index_tuple", "cpu_operator"),
  free("seq_page", "random_page"),
  free("seq_page", "random_page", "cpu_tuple", "cpu_index_tuple", "cpu_operator"),
];

export class NotSteered extends Uncheckable {
  constructor() {
    super(
      "The planner would not use this index for lookups, most likely because another has the same keys. amcheck or the leafwatch extension can check it.",
    );
  }
}

/** A filter would hide the very rows that are looked for, and a sort their order. */
function usesOnly(name: string, node: PlanNode, isUnderLimit = false): boolean {
  const type = node["Node Type"];
  if (node["Relation Name"] && !type.startsWith("Tid "))
    return isUnderLimit && node["Index Name"] === name && !node.Filter;
  const passesOn = type === "Limit" || (isUnderLimit && type === "Result");
  return (node.Plans ?? []).every((child) => usesOnly(name, child, passesOn));
}

const FIRST = raw('"leafwatch first entry"');

/** Scans that fetch one entry each, until `made` is a whole multiple. They begin past any dead entries at the start. */
function rounding(index: SearchableIndex, made: Sql): Sql {
  const limit = sql`least(1, ${FIRST}.scan)`;
  const first = sql`${FIRST}.k0`;
  const scans = whichever([
    [
      sql`NOT ${isNull(first)}`,
      sql`SELECT FROM ${entries(index, { bounds: [[0, "atLeast", first]], limit })} AS entry`,
    ],
    [isNull(first), sql`SELECT FROM ${entries(index, { limit })} AS entry`],
  ]);
  return sql`(SELECT count(*) FROM (
      SELECT k0, generate_series(1, ${OWN_SCAN_MULTIPLE - 1} - (${made} - 1) % ${OWN_SCAN_MULTIPLE}) AS scan
      FROM (SELECT) AS one_row LEFT JOIN ${entries(index, { limit: 1 })} AS entry ON true OFFSET 0) AS ${FIRST},
    LATERAL ${scans} AS scans)`;
}

interface Steered {
  setUp: Sql;
  /** How often the query will have been planned once it is sent. */
  plannings: number;
}

const NOTHING = sql`SELECT`;

export class LookupReader {
  readonly #context: CheckContext;
  readonly #table: SampleTable;
  readonly #index: SearchableIndex;
  readonly #relationPages: Map<number, number>;
  /** A command has no ledger, so it makes its scans known by their number. */
  readonly #rounds: boolean;
  readonly #afterwards: Sql;
  readonly #confirmed = new Map<string, Steered>();

  constructor(context: CheckContext, table: SampleTable, index: SearchableIndex) {
    const { capabilities, ledger } = context;
    this.#context = context;
    this.#table = table;
    this.#index = index;
    this.#rounds = !ledger && !table.mayHideScans && !isUnread(capabilities, "bufferCounts");
    this.#afterwards = this.#rounds ? rounding(index, scansSoFar(index.oid)) : sql`NULL`;
    const relations = [table, ...(table.toast ? [table.toast] : [])].flatMap((heap) => [
      heap,
      ...heap.indexes.map(({ oid, sizeBytes }) => ({ oid, pages: sizeBytes / capabilities.blockBytes })),
    ]);
    this.#relationPages = new Map(relations.map(({ oid, pages }) => [oid, pages]));
  }

  /** Throws `NotSteered` unless the query would use this index. */
  async confirm(query: Sql): Promise<void> {
    // Planning such a predicate can scan another index, which only a `read` can account for.
    if (this.#index.hasRangePredicate) return;
    this.#confirmed.set(query.text, await this.#steer(this.#index, query, this.#afterwards));
  }

  /** The query's only row. It reads the table by its pages and through this index, or throws `NotSteered`. */
  async read<Row>(query: Sql, plannedPages: number, schema: string): Promise<Row> {
    const { ledger } = this.#context;
    const [index, afterwards] = [this.#index, this.#afterwards];
    const { setUp, plannings } =
      this.#confirmed.get(query.text) ?? (await this.#steer(index, query, afterwards));
    const isRecorded = ledger && !this.#table.mayHideScans;
    if (isRecorded) await ledger.ownScans.announce(ledger.databaseOid, [{ schema, name: index.name }]);
    const statement = { setUp, query, afterwards, plannedPages, relationPages: this.#relationPages };
    const { found, usage } = await sendCounted<Row>(this.#context, statement).catch(
      async (error: unknown) => {
        if (this.#rounds && isStatementError(error) && index.scanCount !== null)
          await this.#round(index, sql`greatest(1, ${allScans(index.oid)} - ${index.scanCount})`);
        throw error;
      },
    );
    const scanned = this.#scannedIndexes(usage, plannings, schema);
    if (isRecorded) await ledger.ownScans.finish(ledger.databaseOid, scanned);
    if (this.#rounds) await this.#roundOthers(scanned);
    return found;
  }

  async #steer(index: SearchableIndex, query: Sql, afterwards: Sql): Promise<Steered> {
    const hiding = raw(this.#table.mayHideScans ? "SET LOCAL track_counts = off;" : "");
    const bindings = joined(
      index.keys.map(({ binding }) => raw(binding)),
      " AND ",
    );
    for (const [at, steering] of STEERINGS.entries()) {
      const setUp = sql`${SETTINGS} ${hiding} ${guard(index.heap)} SELECT 1 / ((${bindings}) IS TRUE)::int; ${steering}`;
      const explained = await readOne<{ "QUERY PLAN": [{ Plan: PlanNode }] }>(
        this.#context.session,
        sql`${setUp} EXPLAIN (FORMAT JSON, COSTS false) SELECT (SELECT to_json(found) FROM (${query}) AS found), ${afterwards}`,
      );
      if (usesOnly(index.name, explained["QUERY PLAN"][0].Plan)) return { setUp, plannings: at + 2 };
    }
    throw new NotSteered();
  }

  /** Only the planner scans the table's other indexes, to estimate a predicate, and it did the same for each EXPLAIN. */
  #scannedIndexes(usage: Counted<unknown>["usage"], plannings: number, schema: string): Scanned[] {
    const { heap, oid: ownOid } = this.#index;
    return heap.indexes.flatMap(({ oid, name }) => {
      const { scanCount = 0, entriesRead = 0 } = usage.get(oid) ?? {};
      const times = oid === ownOid ? 1 : plannings;
      const isFinished = oid === ownOid && !isUnread(this.#context.capabilities, "bufferCounts");
      const counts = { scanCount: times * scanCount, entriesRead: times * entriesRead };
      return isFinished || scanCount > 0 ? { oid, schema, name, ...counts, isFinished } : [];
    });
  }

  async #roundOthers(scanned: Scanned[]): Promise<void> {
    const { heap, oid: ownOid } = this.#index;
    for (const btree of heap.indexes.filter(({ oid, isTrusted }) => oid !== ownOid && isTrusted)) {
      const made = scanned.find(({ oid }) => oid === btree.oid)?.scanCount;
      const other = made ? await describeIndex(this.#context, heap, btree) : null;
      if (made && other?.keys.every(({ isTrusted }) => isTrusted))
        await this.#round(other, sql`${made} + ${scansSoFar(other.oid)}`);
    }
  }

  /** Does its best: the check's own result or error matters more. */
  async #round(index: SearchableIndex, made: Sql): Promise<void> {
    const afterwards = rounding(index, made);
    try {
      const { setUp } = await this.#steer(index, NOTHING, afterwards);
      const statement = {
        setUp,
        query: NOTHING,
        afterwards,
        plannedPages: 0,
        relationPages: this.#relationPages,
      };
      await sendCounted(this.#context, statement, false);
    } catch (error) {
      if (!(error instanceof NotSteered)) nullIfRefused(error);
    }
  }
}

interface Scanned extends UsageCounters {
  oid: number;
  schema: string;
  name: string;
  isFinished: boolean;
}
