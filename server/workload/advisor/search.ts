import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import type { Access } from "../accesses/model.ts";
import type { Candidate } from "../candidates/model.ts";
import { makesNeedless, overlap } from "../candidates/overlap.ts";
import type { IndexShape, TableFacts } from "../facts/model.ts";
import { type StatementModel, valuesOf } from "./cost/statement.ts";
import type { Writes } from "./cost/writes.ts";
import { blocksHot, type Move, Selection } from "./selection.ts";
import { type Bars, LEAST_TABLE_PAGES, meritOf, netSavedPages, recurringCalls, surplusOf } from "./worth.ts";

// Chooses a small set of indexes for a whole workload. It adds or widens by pages saved per byte, as Extend does
// (Schlosser, Kossmann and Boissier, 2019), and then drops or narrows what does not earn its size.

export interface SearchInput {
  models: StatementModel[];
  candidates: Candidate[];
  writes: Map<TableFacts, Writes>;
  windowMs: number | null;
  /** The most that the chosen may take together. */
  roomBytes: number;
  /** Awaited between steps, so that a long search holds nothing else up. */
  pause(): Promise<void>;
}

/** An index that makes the workload's tables 1% larger must take this many percent off the pages that are left. */
const PERCENT_PER_PERCENT = 1;
/**
 * There is advice only if some index clears its bars this many times over. Those that just clear them then come
 * along, so that a second look finds none that noise could lift over the line.
 */
const OPENING_MERIT = 2;
const MOST_CANDIDATES_PER_TABLE = 100;
const MOST_REFINEMENTS = 4;

/** An OR is served only if each of its branches is, so their indexes are worth nothing one by one. */
function bundlesFor({ alternatives, table }: Access, candidates: Candidate[]): Candidate[][] {
  return alternatives.flatMap((branches) => {
    const bundle = new Set<Candidate>();
    for (const branch of branches) {
      const leads = ({ keys }: IndexShape): boolean => branch.some(({ value }) => value === keys[0]?.value);
      const [smallest] = candidates.filter(leads).sort((a, b) => a.sizeBytes - b.sizeBytes);
      if (smallest && !table.indexes.some(leads)) bundle.add(smallest);
    }
    return bundle.size > 1 ? [[...bundle]] : [];
  });
}

function isNarrower(other: Candidate, candidate: Candidate): boolean {
  return (
    other.table === candidate.table &&
    other.keys[0]?.value === candidate.keys[0]?.value &&
    other.columns.every((column) => candidate.columns.includes(column))
  );
}

class Search {
  readonly selection: Selection;
  readonly #input: SearchInput;
  readonly #options = new Map<TableFacts, Candidate[][]>();
  readonly #candidates: Map<TableFacts, Candidate[]>;
  readonly #bars: Bars;

  constructor(input: SearchInput) {
    this.#input = input;
    this.selection = new Selection(input.models, input.writes);
    this.#bars = { windowMs: input.windowMs, pagesPerByte: 0 };
    this.#candidates = groupBy(input.candidates, ({ table }) => table);
    for (const [table, all] of this.#candidates) {
      if (table.pages < LEAST_TABLE_PAGES) continue;
      const accesses = this.selection.modelsOf(table).flatMap((model) => model.accesses);
      const bundles = accesses.flatMap((access) => (access.table === table ? bundlesFor(access, all) : []));
      const singles = this.#mostPromising(table, all).map((candidate) => [candidate]);
      this.#options.set(table, [...singles, ...bundles.slice(0, MOST_CANDIDATES_PER_TABLE)]);
    }
  }

  /** Trying each candidate on each statement of a busy table would take quadratic time, so its heaviest decide. */
  #mostPromising(table: TableFacts, candidates: Candidate[]): Candidate[] {
    if (candidates.length <= MOST_CANDIDATES_PER_TABLE) return candidates;
    const weightOf = (model: StatementModel): number => recurringCalls(model) * model.pages;
    const heaviest = this.selection.modelsOf(table).sort((a, b) => weightOf(b) - weightOf(a));
    const promising = new Set(candidates.filter(({ columns }) => columns.length === 1));
    for (const model of heaviest.slice(0, MOST_CANDIDATES_PER_TABLE)) {
      const values = new Set(model.accesses.flatMap((access) => [...valuesOf(access)]));
      const tried = candidates
        .filter(({ keys }) => keys.every(({ value }) => values.has(value)))
        .map((one) => {
          const { pages } = model.predict((of) => (of === table ? [...of.indexes, one] : of.indexes));
          return { one, pages, perByte: (model.pages - pages) / one.sizeBytes };
        })
        .filter(({ perByte }) => perByte > 0);
      const fastest = tried.toSorted((a, b) => a.pages - b.pages).slice(0, 2);
      const thriftiest = tried.toSorted((a, b) => b.perByte - a.perByte).slice(0, 2);
      for (const { one } of [...fastest, ...thriftiest]) promising.add(one);
      if (promising.size >= MOST_CANDIDATES_PER_TABLE) break;
    }
    return [...promising];
  }

  /** It also removes the chosen ones that it covers. Null if it adds nothing, or does not fit. */
  #moveFor(table: TableFacts, wanted: Candidate[], unwanted: Candidate | null = null): Move | null {
    const chosen = this.selection.on(table);
    const added = wanted.filter(
      (one) => !chosen.some((other) => other === one || (other !== unwanted && makesNeedless(other, one))),
    );
    const removed = chosen.filter((other) => other === unwanted || added.some((one) => overlap(one, other)));
    const bytes = sumOf(added, ({ sizeBytes }) => sizeBytes) - sumOf(removed, ({ sizeBytes }) => sizeBytes);
    return added.length > 0 && this.selection.sizeBytes + bytes <= this.#input.roomBytes
      ? { table, added, removed }
      : null;
  }

  #bestMove(table: TableFacts): { move: Move; perByte: number } | null {
    let best = null;
    for (const option of this.#options.get(table) ?? []) {
      const move = this.#moveFor(table, option);
      if (!move) continue;
      const effect = this.selection.effectOf(move);
      const isWorth =
        move.removed.length === 0
          ? meritOf(table, effect, this.#bars) >= 1
          : netSavedPages(effect) > 0 && surplusOf(effect, this.#bars) > 0 && !blocksHot(table, effect);
      const perByte = netSavedPages(effect) / Math.max(table.blockBytes, effect.addedBytes);
      if (isWorth && perByte > (best?.perByte ?? 0)) best = { move, perByte };
    }
    return best;
  }

  /** A table's best move is worked out again only when its turn comes, and only if a joined table has changed. */
  async grow(): Promise<void> {
    const moves = new Map<TableFacts, { move: Move; perByte: number }>();
    const stale = new Set(this.#options.keys());
    const refresh = async (table: TableFacts): Promise<void> => {
      await this.#input.pause();
      const best = this.#bestMove(table);
      stale.delete(table);
      if (best) moves.set(table, best);
      else moves.delete(table);
    };
    while (stale.size > 0 || moves.size > 0) {
      let next = null;
      for (const one of moves.values()) if (!next || one.perByte > next.perByte) next = one;
      if (!next) {
        for (const table of [...stale]) await refresh(table);
        continue;
      }
      const { table, added } = next.move;
      if (!stale.has(table) && this.#moveFor(table, added)) {
        this.selection.apply(next.move);
        for (const model of this.selection.modelsOf(table))
          for (const joined of model.tables) stale.add(joined);
      }
      await refresh(table);
    }
  }

  #setPrice(): void {
    const { models } = this.#input;
    const pagesLeft = sumOf(
      models,
      (model) =>
        recurringCalls(model) * (model.measured.pages - model.pages + this.selection.predict(model).pages),
    );
    const bytes = sumOf(
      [...new Set(models.flatMap(({ tables }) => tables))],
      ({ pages, blockBytes, indexes }) => pages * blockBytes + sumOf(indexes, ({ sizeBytes }) => sizeBytes),
    );
    this.#bars.pagesPerByte = (PERCENT_PER_PERCENT * pagesLeft) / Math.max(1, bytes);
  }

  meritOf(chosen: Candidate): number {
    return meritOf(chosen.table, this.selection.effectOfChosen(chosen), this.#bars);
  }

  /** The exchange for a narrower candidate, or for another with some of its keys, that is most worth making. */
  #bestExchange(chosen: Candidate): Move | null {
    const { table, keys } = chosen;
    const isAkin = (other: Candidate): boolean =>
      other.keys.some(({ value }) => keys.some((key) => key.value === value));
    const akin = (this.#options.get(table) ?? []).flat().filter(isAkin);
    const narrower = this.#candidates.get(table)?.filter((other) => isNarrower(other, chosen)) ?? [];
    let best = { move: null as Move | null, surplus: 0 };
    for (const other of new Set([...narrower, ...akin])) {
      const move = this.#moveFor(table, [other], chosen);
      const effect = move && this.selection.effectOf(move);
      const surplus = effect && !blocksHot(table, effect) ? surplusOf(effect, this.#bars) : 0;
      if (surplus > best.surplus) best = { move, surplus };
    }
    return best.move;
  }

  /** Gives whether anything changed. The weakest go first, since that may make the others needed. */
  async #review(mayExchange: boolean): Promise<boolean> {
    const ranked = this.selection.candidates.map((chosen) => ({ chosen, merit: this.meritOf(chosen) }));
    let hasChanged = false;
    for (const { chosen } of ranked.sort((a, b) => a.merit - b.merit)) {
      const { table } = chosen;
      if (!this.selection.on(table).includes(chosen)) continue;
      await this.#input.pause();
      const exchange = mayExchange ? this.#bestExchange(chosen) : null;
      const move = exchange ?? (this.meritOf(chosen) < 1 ? { table, added: [], removed: [chosen] } : null);
      if (move) this.selection.apply(move);
      hasChanged ||= move !== null;
    }
    return hasChanged;
  }

  async refine(): Promise<void> {
    for (let turn = 0; turn < MOST_REFINEMENTS; turn += 1) {
      this.#setPrice();
      if (!(await this.#review(true))) return;
    }
    while (await this.#review(false));
  }
}

export async function chooseIndexes(input: SearchInput): Promise<Selection> {
  const search = new Search(input);
  // The second pass knows the price of a byte, and uses the room that the first has freed.
  for (let pass = 0; pass < 2; pass += 1) {
    await search.grow();
    await search.refine();
  }
  const isOpened = search.selection.candidates.some((chosen) => search.meritOf(chosen) >= OPENING_MERIT);
  return isOpened ? search.selection : new Selection(input.models, input.writes);
}
