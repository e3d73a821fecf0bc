import type pg from "pg";

/** Seeded choices, so that every pass sends the same statements in the same order. */
export interface Draw {
  /** From `low` to `high`, both included. */
  int(low: number, high: number): number;
  oneOf<Item>(items: readonly Item[]): Item;
}

export interface Statement {
  /** Calls in each round, or one call in the whole pass. */
  calls: number | "once";
  /** The text, then its parameters. `ordinal` counts this statement's calls from 0. */
  make(draw: Draw, ordinal: number): [sql: string, ...values: unknown[]];
}

export interface Workload {
  title: string;
  /** How many rounds make a pass. */
  rounds: number;
  load(client: pg.Client): Promise<unknown>;
  statements: Record<string, Statement>;
  /** What the search for the best set tries, each as the text after `CREATE INDEX ON`. */
  candidates: string[];
  /** Indexes of the schema that the search may drop. */
  droppable: string[];
}

export interface Call {
  statement: string;
  sql: string;
  values: unknown[];
}

/** Lehmer's generator, whose products stay exact in a double. */
function seededDraw(seed: number): Draw {
  const modulus = 2 ** 31 - 1;
  let state = seed;
  function int(low: number, high: number): number {
    state = (state * 48_271) % modulus;
    return low + Math.floor((state / modulus) * (high - low + 1));
  }
  return { int, oneOf: (items) => items[int(0, items.length - 1)] as (typeof items)[number] };
}

/** The calls of one pass, round by round. */
export function roundsOf({ rounds, statements }: Workload): Call[][] {
  const draw = seededDraw(20_250_101);
  const ordinals = new Map<string, number>();
  return Array.from({ length: rounds }, (_, round) =>
    Object.entries(statements)
      .flatMap(([name, { calls, make }]) =>
        Array.from({ length: calls === "once" ? Number(round === 0) : calls }, () => ({
          name,
          make,
          position: draw.int(0, 1e9),
        })),
      )
      .sort((a, b) => a.position - b.position)
      .map(({ name, make }) => {
        const ordinal = ordinals.get(name) ?? 0;
        ordinals.set(name, ordinal + 1);
        const [sql, ...values] = make(draw, ordinal);
        return { statement: name, sql, values };
      }),
  );
}

/** Resolves to the time that they took, in milliseconds. */
export async function runCalls(client: pg.Client, calls: Call[]): Promise<number> {
  const start = performance.now();
  for (const { sql, values } of calls) await client.query(sql, values);
  return performance.now() - start;
}

/**
 * ANALYZE samples as many rows as the most detailed column asks for. With one such column it reads them all,
 * so plans are the same after every load, while the other columns keep statistics of the default size.
 */
const ANALYZE_EVERY_ROW = `DO $$ DECLARE statement text; BEGIN
  FOR statement IN SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 500', relid::regclass, attname)
    FROM pg_stat_user_tables JOIN pg_attribute ON attrelid = relid AND attnum = 1
  LOOP EXECUTE statement; END LOOP;
END $$`;

/** Fills an empty database, and leaves no trace of that in `pg_stat_statements`. */
export async function loadWorkload(client: pg.Client, workload: Workload): Promise<void> {
  // A commit that is not yet flushed would keep VACUUM from marking pages as all-visible.
  await client.query("CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SET synchronous_commit = on");
  await client.query("SELECT setseed(0.5)");
  await workload.load(client);
  await client.query(ANALYZE_EVERY_ROW);
  await client.query("VACUUM (FREEZE, ANALYZE)");
  await client.query(`RESET synchronous_commit;
    SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database WHERE datname = current_database()`);
}

/** The time so many minutes into 2025, in UTC. */
export function minuteOf2025(minutes: number): string {
  return new Date(Date.UTC(2025, 0, 1, 0, minutes)).toISOString();
}
