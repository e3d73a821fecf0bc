import { wouldBeCalledBlocksHot } from "../../catalog/model/hot-updates.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import type { Candidate } from "../candidates/model.ts";
import type { IndexShape, TableFacts } from "../facts/model.ts";
import { type Prediction, type StatementModel, valuesOf } from "./cost/statement.ts";
import { type WriteLoad, type Writes, writeLoad } from "./cost/writes.ts";

// A set of chosen candidates, and what a change to it would do to the workload.

/** All are of one table. */
export interface Move {
  table: TableFacts;
  added: Candidate[];
  removed: Candidate[];
}

export interface StatementChange {
  model: StatementModel;
  before: Prediction;
  after: Prediction;
}

export interface Effect {
  changes: StatementChange[];
  writesBefore: WriteLoad;
  writesAfter: WriteLoad;
  /** Less those of the existing indexes that would be dropped. */
  addedBytes: number;
}

const NO_WRITES: Writes = { insertedRows: 0, updates: [] };

function isTouched({ accesses }: StatementModel, { table, keys, columns, predicate }: Candidate): boolean {
  return accesses.some((access) => {
    if (access.table !== table) return false;
    const values = valuesOf(access);
    const isServed = [...keys, ...(predicate?.tests ?? [])].some(({ value }) => values.has(value));
    return isServed || access.neededColumns?.every((column) => columns.includes(column));
  });
}

function withCandidates(table: TableFacts, chosen: Candidate[]): IndexShape[] {
  const kept = table.indexes.filter((index) => !chosen.some(({ replaces }) => replaces.includes(index)));
  return [...kept, ...chosen];
}

export class Selection {
  readonly #models: Map<TableFacts, { model: StatementModel }[]>;
  readonly #writes: Map<TableFacts, Writes>;
  readonly #chosen = new Map<TableFacts, Candidate[]>();
  readonly #touched = new Map<Candidate, { id: number; models: Set<StatementModel> }>();
  /** By the candidates that can change the statement's plan. */
  readonly #predictions = new Map<StatementModel, Map<string, Prediction>>();
  #sizeBytes = 0;

  constructor(models: StatementModel[], writes: Map<TableFacts, Writes>) {
    const uses = models.flatMap((model) => model.tables.map((table) => ({ table, model })));
    this.#models = groupBy(uses, ({ table }) => table);
    this.#writes = writes;
  }

  get candidates(): Candidate[] {
    return [...this.#chosen.values()].flat();
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  on(table: TableFacts): Candidate[] {
    return this.#chosen.get(table) ?? [];
  }

  modelsOf(table: TableFacts): StatementModel[] {
    return this.#models.get(table)?.map(({ model }) => model) ?? [];
  }

  #touchedBy(candidate: Candidate): { id: number; models: Set<StatementModel> } {
    let touched = this.#touched.get(candidate);
    if (!touched) {
      const models = this.modelsOf(candidate.table).filter((model) => isTouched(model, candidate));
      touched = { id: this.#touched.size, models: new Set(models) };
      this.#touched.set(candidate, touched);
    }
    return touched;
  }

  #after({ table, added, removed }: Move): Candidate[] {
    return [...this.on(table).filter((one) => !removed.includes(one)), ...added];
  }

  /** With the chosen candidates, or as it would be after the move. */
  predict(model: StatementModel, move?: Move): Prediction {
    const candidates = model.tables
      .flatMap((table) => (table === move?.table ? this.#after(move) : this.on(table)))
      .filter((candidate) => this.#touchedBy(candidate).models.has(model));
    if (candidates.length === 0) return { pages: model.pages, ms: model.measured.ms };
    const key = candidates
      .map((candidate) => this.#touchedBy(candidate).id)
      .sort()
      .join();
    const known = this.#predictions.get(model) ?? new Map<string, Prediction>();
    this.#predictions.set(model, known);
    let prediction = known.get(key);
    if (!prediction) {
      const byTable = groupBy(candidates, ({ table }) => table);
      const sets = new Map([...byTable].map(([table, own]) => [table, withCandidates(table, own)]));
      prediction = model.predict((table) => sets.get(table) ?? table.indexes);
      known.set(key, prediction);
    }
    return prediction;
  }

  effectOf(move: Move): Effect {
    const { table, added, removed } = move;
    const models = new Set([...added, ...removed].flatMap((one) => [...this.#touchedBy(one).models]));
    const changes = [...models]
      .map((model) => ({ model, before: this.predict(model), after: this.predict(model, move) }))
      .filter(({ before, after }) => before.pages !== after.pages);
    const [before, after] = [withCandidates(table, this.on(table)), withCandidates(table, this.#after(move))];
    const writes = this.#writes.get(table) ?? NO_WRITES;
    const bytesOf = (indexes: IndexShape[]): number => sumOf(indexes, ({ sizeBytes }) => sizeBytes);
    return {
      changes,
      writesBefore: writeLoad(table, writes, before),
      writesAfter: writeLoad(table, writes, after),
      addedBytes: bytesOf(after) - bytesOf(before),
    };
  }

  /** What a chosen candidate does, beside all the others. */
  effectOfChosen(candidate: Candidate): Effect {
    const loss = this.effectOf({ table: candidate.table, added: [], removed: [candidate] });
    return {
      changes: loss.changes.map(({ model, before, after }) => ({ model, before: after, after: before })),
      writesBefore: loss.writesAfter,
      writesAfter: loss.writesBefore,
      addedBytes: -loss.addedBytes,
    };
  }

  apply(move: Move): void {
    const bytesOf = (candidates: Candidate[]): number => sumOf(candidates, ({ sizeBytes }) => sizeBytes);
    this.#sizeBytes += bytesOf(move.added) - bytesOf(move.removed);
    this.#chosen.set(move.table, this.#after(move));
  }
}

export function helpedBy({ changes }: Effect): StatementChange[] {
  return changes.filter((change) => change.after.pages < 0.95 * change.before.pages);
}

/** Whether an index with this effect would end HOT updates, and be scanned too seldom to make up for that. */
export function blocksHot({ pages }: TableFacts, { changes, writesBefore, writesAfter }: Effect): boolean {
  return (
    writesAfter.hotUpdates < writesBefore.hotUpdates &&
    wouldBeCalledBlocksHot({
      scanCount: sumOf(changes, ({ model }) => model.statement.calls),
      updateCount: writesAfter.updates,
      hotUpdateCount: writesAfter.hotUpdates,
      tablePages: pages,
    })
  );
}
