import type { UsageCounters } from "../../catalog/model/usage.ts";
import { type Cost, isUnread } from "../../clusters/model.ts";
import { readOne } from "../../platform/connections/session.ts";
import { numbers, type Sql, sql } from "../../platform/connections/sql.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { HOUR_MS } from "../../platform/model/time.ts";
import { type Counts, ownCounts } from "../../sources/rows/reader.ts";
import type { CheckContext } from "./method.ts";

// Sends a statement that does not report its own cost, and reads that from the session's counters.

const USUAL_TIMEOUT_MS = 60_000;
const SHORTEST_TIMEOUT_MS = 10_000;
const LONGEST_TIMEOUT_MS = 2 * HOUR_MS;
/** A slow disk's random read. */
const SLOWEST_MS_PER_PAGE = 5;

/** A statement's snapshot holds VACUUM back, so its time is limited even where the run's is not. */
function timeoutMs(pages: number, msLeft: number): number {
  const neededMs = Math.min(LONGEST_TIMEOUT_MS, USUAL_TIMEOUT_MS + pages * SLOWEST_MS_PER_PAGE);
  return Math.ceil(Math.min(neededMs, Math.max(SHORTEST_TIMEOUT_MS, msLeft)));
}

export interface CountedStatement {
  setUp: Sql;
  /** It has one row. */
  query: Sql;
  /** A subquery to run after it, which may use `scansSoFar`. */
  afterwards?: Sql;
  /** The size of each relation that it may read, by OID. A page that it visits again is charged once. */
  relationPages: Map<number, number>;
  plannedPages: number;
}

export interface Counted<Row> {
  found: Row;
  cost: Cost;
  /** Of the indexes that it scanned. */
  usage: Map<number, UsageCounters>;
}

const BEFORE = sql`current_setting('leafwatch_check.counts')::json`;

/** How often the statement has scanned one of its `relationPages`. */
export function scansSoFar(oid: number): Sql {
  return sql`(pg_stat_get_xact_numscans(${oid}) - (SELECT (counts ->> 3)::int8
    FROM json_array_elements(${BEFORE}) AS counts WHERE (counts ->> 0)::int8 = ${oid}))`;
}

async function send<Row>(
  { session, capabilities, runBudget }: CheckContext,
  { setUp, query, afterwards = sql`NULL`, relationPages, plannedPages }: CountedStatement,
): Promise<Counted<Row>> {
  const counts = isUnread(capabilities, "bufferCounts")
    ? sql`'[]'::json`
    : sql`to_json(ARRAY(SELECT ${ownCounts(sql`oid`)} FROM unnest(${numbers([...relationPages.keys()])}::oid[]) AS oid))`;
  // The first counters are read before the query is planned, since planning a predicate can scan an index.
  const { before, found, after, scanMs } = await readOne<
    Record<"before" | "after", Counts[]> & { found: Row; scanMs: number }
  >(
    session,
    sql`${setUp} SELECT set_config('leafwatch_check.counts', ${counts}::text, true);
      SELECT ${BEFORE} AS before, (SELECT to_json(found) FROM (${query}) AS found) AS found, ${afterwards}, ${counts} AS after,
        (1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()))::float8 AS "scanMs"`,
    timeoutMs(plannedPages, runBudget.msLeft),
  );
  const made = after.map(([oid, ...counted], at) => {
    const [fetched = 0, hit = 0, scanCount = 0, entriesRead = 0] = counted.map(
      (count, part) => count - (before[at]?.[part + 1] ?? 0),
    );
    return { oid, fetched, hit, scanCount, entriesRead };
  });
  const visited = sumOf(made, ({ oid, fetched }) => Math.min(fetched, relationPages.get(oid) ?? 0));
  // A server that counts nothing is taken to have had nothing cached.
  const pagesRead = visited > 0 ? sumOf(made, ({ fetched, hit }) => fetched - hit) : plannedPages;
  const scanned = made.filter(({ scanCount }) => scanCount > 0);
  return {
    found,
    cost: { pagesVisited: visited || plannedPages, pagesRead, scanMs },
    usage: new Map(scanned.map(({ oid, scanCount, entriesRead }) => [oid, { scanCount, entriesRead }])),
  };
}

/** `isPaced` is false only for a statement that must be sent even once the budget has ended. */
export function sendCounted<Row>(
  context: CheckContext,
  statement: CountedStatement,
  isPaced = true,
): Promise<Counted<Row>> {
  const work = (): Promise<Counted<Row>> => send<Row>(context, statement);
  return isPaced ? context.runBudget.read(statement.plannedPages, work, ({ cost }) => cost) : work();
}
