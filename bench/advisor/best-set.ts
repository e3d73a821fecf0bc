import { withClient } from "../../server/platform/local-postgres/client.ts";
import { sum, sumOf } from "../../server/platform/model/sums.ts";
import type { TestDatabase, TestServer } from "../../test/postgres.ts";
import { copyDatabase, explain, listIndexes, loadTemplate, readPages } from "./databases.ts";
import { createStatement, type IndexSet, tableOf } from "./index-set.ts";
import { type Call, roundsOf, runCalls, type Workload } from "./workload.ts";

// Finds a workload's best set by building indexes and running its statements. It shares no code with the advisor.

const SHARE_PER_INDEX = 0.02;
const SHARE_PER_GROWTH = 0.5;

/** A trial runs only the first rounds, and scales their pages up. */
const SAMPLED_ROUNDS = 2;

export interface Outcome {
  pages: number;
  addedBytes: number;
  addedCount: number;
}

/**
 * Lower is better. An index must save 2% of the pages that are still touched, and 1% more for each 2% that it adds
 * to the size of the tables and their indexes.
 */
function scoreOf({ pages, addedBytes, addedCount }: Outcome, loadedBytes: number): number {
  return Math.log(pages) + SHARE_PER_INDEX * addedCount + (SHARE_PER_GROWTH * addedBytes) / loadedBytes;
}

async function measureLoadedBytes(database: TestDatabase): Promise<number> {
  const [row] = await database.query("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables");
  return Number(row?.sum);
}

async function listReferencingTables(database: TestDatabase): Promise<string[]> {
  const rows = await database.query("SELECT conrelid::regclass::text FROM pg_constraint WHERE contype = 'f'");
  return rows.map(({ conrelid }) => String(conrelid));
}

interface Index {
  name: string;
  definition: string;
}

const wordsOf = (text: string): string[] => text.match(/\w+/g) ?? [];
const without = <Item>(items: Item[], others: Item[]): Item[] =>
  items.filter((item) => !others.includes(item));

/** Measures sets of indexes, each on a copy of the database that has the best so far. */
class Trials {
  readonly #server: TestServer;
  readonly #database: TestDatabase;
  /** A DELETE may read these too, for their foreign keys. */
  #referencingTables: string[] = [];
  readonly #pass: Call[];
  readonly #sample: Call[];
  readonly #firstCalls: Call[];
  /** A statement's pages, under the indexes of its tables, and for a query also under its plans. */
  readonly #pages = new Map<string, number>();
  readonly #sizeBytes = new Map<Index, number>();
  best: Index[];

  constructor(server: TestServer, database: TestDatabase, workload: Workload, existing: Index[]) {
    const rounds = roundsOf(workload);
    this.#server = server;
    this.#database = database;
    this.#pass = rounds.flat();
    this.#sample = rounds.slice(0, SAMPLED_ROUNDS).flat();
    this.#firstCalls = Object.keys(workload.statements).flatMap(
      (name) => callsOf(this.#sample, name)[0] ?? [],
    );
    this.best = existing;
  }

  async measure(indexes: Index[]): Promise<Outcome> {
    if (this.#pages.size === 0) this.#referencingTables = await listReferencingTables(this.#database);
    const keyOf = ({ statement, sql }: Call): string => {
      const reached = [...wordsOf(sql), ...(/^\s*DELETE/.test(sql) ? this.#referencingTables : [])];
      const onItsTables = indexes.filter(({ definition }) => reached.includes(tableOf(definition)));
      return [statement, ...onItsTables.map(({ name }) => name).sort()].join();
    };
    const unknown = this.#firstCalls.filter((call) => !this.#pages.has(keyOf(call)));
    if (unknown.length > 0) {
      const copy = await copyDatabase(this.#server, this.#database, "trial");
      await this.#change(copy, indexes);
      const pages = await this.#run(copy, unknown);
      for (const call of unknown) this.#pages.set(keyOf(call), pages.get(call.statement) as number);
    }
    return {
      pages: sumOf(this.#firstCalls, (call) => this.#pages.get(keyOf(call)) as number),
      addedBytes: sum(indexes.map((index) => this.#sizeBytes.get(index) as number)),
      addedCount: indexes.length,
    };
  }

  async keep(indexes: Index[]): Promise<void> {
    await this.#change(this.#database, indexes);
    this.best = indexes;
  }

  async #change(database: TestDatabase, indexes: Index[]): Promise<void> {
    await withClient(database.connection, async (client) => {
      // An index is named without the schema of its table.
      await client.query(`SELECT set_config('search_path', string_agg(DISTINCT quote_ident(schemaname), ','), false)
        FROM pg_stat_user_tables`);
      for (const { name } of without(this.best, indexes)) await client.query(`DROP INDEX ${name}`);
      for (const { name, definition } of without(indexes, this.best))
        await client.query(createStatement(definition, name));
      for (const index of without(indexes, [...this.#sizeBytes.keys()])) {
        const { rows } = await client.query(
          "SELECT coalesce(sum(pg_relation_size(relid)), pg_relation_size($1)) AS bytes FROM pg_partition_tree($1)",
          [index.name],
        );
        this.#sizeBytes.set(index, Number(rows[0].bytes));
      }
    });
  }

  /** Runs the writes, and those queries whose plans have not been seen. */
  #run(database: TestDatabase, firstCalls: Call[]): Promise<Map<string, number>> {
    return withClient(database.connection, async (client) => {
      const pages = new Map<string, number>();
      const planKeys = new Map<string, string>();
      for (const { statement, sql } of firstCalls) {
        if (/^\s*(INSERT|UPDATE|DELETE)/.test(sql)) continue;
        let key = "";
        for (const call of callsOf(this.#sample, statement)) key += await explain(client, call);
        planKeys.set(statement, key);
        const known = this.#pages.get(key);
        if (known !== undefined) pages.set(statement, known);
      }
      const wanted = firstCalls.map(({ statement }) => statement).filter((name) => !pages.has(name));
      const calls = this.#sample.filter(({ statement }) => wanted.includes(statement));
      await client.query("SELECT pg_stat_statements_reset()");
      await runCalls(client, calls);
      for (const [name, sampled] of await readPages(client, calls)) {
        const scaled = (sampled * callsOf(this.#pass, name).length) / callsOf(calls, name).length;
        const key = planKeys.get(name);
        pages.set(name, scaled);
        if (key) this.#pages.set(key, scaled);
      }
      return pages;
    });
  }
}

const callsOf = (calls: Call[], name: string): Call[] => calls.filter(({ statement }) => statement === name);

/** Whether one could stand in for the other: they are on one table and share a column. */
function areRivals(one: Index, other: Index): boolean {
  const columnsOf = ({ definition }: Index): string[] => wordsOf(definition.slice(definition.indexOf("(")));
  return (
    tableOf(one.definition) === tableOf(other.definition) &&
    columnsOf(one).some((column) => column !== "INCLUDE" && columnsOf(other).includes(column))
  );
}

/** The sets that differ from `best` by `index`: without it, with it, or with it in a rival's place. */
function stepsOf(best: Index[], index: Index): Index[][] {
  if (best.includes(index)) return [without(best, [index])];
  const rivals = best.filter((other) => areRivals(index, other));
  return [best, ...rivals.map((rival) => without(best, [rival]))].map((kept) => [...kept, index]);
}

/** An OR of two columns gains nothing from an index on either one alone. */
function pairsOf(best: Index[], candidates: Index[]): Index[][] {
  const free = candidates.filter((index) => !best.some((other) => areRivals(index, other)));
  return free.flatMap((one, at) =>
    free
      .slice(at + 1)
      .filter((other) => tableOf(one.definition) === tableOf(other.definition) && !areRivals(one, other))
      .map((other) => [one, other]),
  );
}

/** Adds, swaps and removes indexes, until no such step improves the score. */
export async function findBestSet(
  server: TestServer,
  workload: Workload,
  onProgress: (line: string) => void,
): Promise<IndexSet> {
  const database = await loadTemplate(server, workload);
  const loadedBytes = await measureLoadedBytes(database);
  const existing = (await listIndexes(database))
    .filter(({ name }) => workload.droppable.includes(name))
    .map(({ name, definition }) => ({ name, definition: definition.replace(/^.*? ON public\./, "") }));
  const candidates = workload.candidates.map((definition, at) => ({ name: `candidate_${at}`, definition }));
  const trials = new Trials(server, database, workload, existing);
  let bestScore = scoreOf(await trials.measure(existing), loadedBytes);

  async function attempt(indexes: Index[]): Promise<void> {
    const outcome = await trials.measure(indexes);
    if (scoreOf(outcome, loadedBytes) >= bestScore) return;
    bestScore = scoreOf(outcome, loadedBytes);
    const list = (some: Index[]): string => some.map(({ definition }) => definition).join(", ") || "none";
    const [added, removed] = [without(indexes, trials.best), without(trials.best, indexes)];
    onProgress(`${Math.round(outcome.pages)} pages. Added: ${list(added)}. Removed: ${list(removed)}.`);
    await trials.keep(indexes);
  }

  for (let lastScore = Infinity; bestScore < lastScore; ) {
    lastScore = bestScore;
    for (const index of [...candidates, ...existing])
      for (const step of stepsOf(trials.best, index)) await attempt(step);
    if (bestScore < lastScore) continue;
    for (const pair of pairsOf(trials.best, candidates))
      await attempt([...new Set([...trials.best, ...pair])]);
  }
  return {
    create: without(trials.best, existing).map(({ definition }) => definition),
    drop: without(existing, trials.best).map(({ name }) => name),
  };
}
