import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { allConditions, canServe } from "../accesses/matching.ts";
import { type Access, type Condition, type Order, testOf } from "../accesses/model.ts";
import {
  type DatabaseFacts,
  type Key,
  keyOn,
  shareOfTest,
  type TableFacts,
  type Test,
  type Value,
} from "../facts/model.ts";
import { isShort, makeCandidate, mayInclude, type Wish } from "./make-candidate.ts";
import type { Candidate } from "./model.ts";
import { widthOf } from "./size.ts";

// The indexes that are worth costing for a table's accesses.

const MOST_EQUAL_KEYS = 4;
const MOST_KEYS = 6;
const MOST_INCLUDED = 5;
/** A predicate that keeps more rows than this saves too little to narrow what the index can serve. */
const PARTIAL_SHARE = 0.5;
/** Below this, an index-only scan visits the table for most rows anyway. */
const ALL_VISIBLE_SHARE = 0.5;
/** An index whose entries are wider than this share of a row is a second copy of the table. */
const COVERING_WIDTH_SHARE = 0.5;
/** Only so many of a table's sets of equality conditions shape the order of the others' keys. */
const MOST_SHARED_SETS = 12;

function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}

/** The most selective first, so that the index also serves statements that have only that condition. */
function valuesOf(conditions: Condition[], isWanted: (condition: Condition) => boolean): Value[] {
  const distinct = ({ statistics }: Value): number => statistics?.distinct ?? 0;
  return unique(conditions.filter(isWanted).map(({ value }) => value)).sort(
    (a, b) => distinct(b) - distinct(a) || (a.sql < b.sql ? -1 : 1),
  );
}

function isJoin({ partner }: Condition): boolean {
  return partner?.kind === "join";
}

function isFixed(condition: Condition): boolean {
  const { kind, operator } = condition;
  return !isJoin(condition) && (kind === "equal" || (kind === "test" && operator !== "not null"));
}

/** A B-tree reads backwards too, so of an order and its mirror image the plainer one is taken. */
function keysOfOrder({ keys }: Order): Key[] {
  if (!keys[0]?.hasNullsFirst) return keys;
  return keys.map((key) => ({ ...key, isDescending: !key.isDescending, hasNullsFirst: !key.hasNullsFirst }));
}

function plainKeys(values: Value[]): Key[] {
  return values.map((value) => keyOn(value));
}

class Proposer {
  readonly #table: TableFacts;
  readonly #facts: DatabaseFacts;
  readonly #accesses: Access[];
  readonly #sharedSets: Value[][];
  readonly #found = new Set<Candidate>();

  constructor(table: TableFacts, accesses: Access[], facts: DatabaseFacts) {
    this.#table = table;
    this.#facts = facts;
    this.#accesses = accesses;
    const sets = accesses.flatMap(({ conditions }) => [
      valuesOf(conditions, isFixed),
      ...valuesOf(conditions, isJoin).map((value) => [value]),
    ]);
    const alike = groupBy(
      sets.filter((set) => set.length > 0),
      (set) => set.map(({ sql }) => sql).join(),
    );
    this.#sharedSets = [...alike.values()]
      .sort((a, b) => b.length - a.length)
      .slice(0, MOST_SHARED_SETS)
      .map(([set = []]) => set);
  }

  /** A wider index also takes over the INCLUDE columns of the one that it extends, so that it can replace it. */
  #add(wish: Wish): void {
    const extended = this.#table.indexes.filter(
      ({ keys, included, isReplaceable }) =>
        isReplaceable && included.length > 0 && keys.every(({ value }, at) => wish.keys[at]?.value === value),
    );
    const included = [...(wish.included ?? []), ...extended.flatMap((index) => index.included)];
    const candidate = makeCandidate(this.#table, { ...wish, included }) ?? makeCandidate(this.#table, wish);
    if (candidate) this.#found.add(candidate);
  }

  #findsOneRow(values: Value[]): boolean {
    return this.#table.indexes.some(
      ({ isUnique, predicate, keys }) =>
        isUnique &&
        !predicate &&
        keys.every(({ value, operatorClass }) => !operatorClass && values.includes(value)),
    );
  }

  /** Equality keys can go in any order: that of another access or of an existing index lets one index serve both. */
  #arrangements(values: Value[]): Value[][] {
    if (values.length < 2) return [values];
    const existing = this.#table.indexes.map(({ keys }) => keys.map(({ value }) => value));
    const starts = [...this.#sharedSets, ...existing].map((set) =>
      set.filter((value) => values.includes(value)),
    );
    const arranged = [[], ...starts].map((start) => unique([...start, ...values]).slice(0, MOST_EQUAL_KEYS));
    return [...new Map(arranged.map((order) => [order.map(({ sql }) => sql).join(), order])).values()];
  }

  #covering(needed: string[], keys: Key[], tests: Test[]): Value[] {
    const table = this.#table;
    const held = [...keys, ...tests.filter(({ is }) => is !== "not null")].map(({ value }) => value);
    const missing = needed
      .flatMap((name) => table.columns.get(name) ?? [])
      .filter((value) => !held.includes(value));
    const entryBytes = sumOf([...held, ...missing], (value) => widthOf(value, table));
    const pays =
      table.allVisibleShare >= ALL_VISIBLE_SHARE &&
      missing.length <= MOST_INCLUDED &&
      // The planner wants an expression's columns in the index too, which would hold each value twice.
      keys.every(({ value }) => value.column !== null) &&
      missing.every((value) => mayInclude(value, table)) &&
      entryBytes <= (COVERING_WIDTH_SHARE * table.pages * table.blockBytes) / table.rows;
    return pays ? missing : [];
  }

  #addBtree(wanted: Key[], tests: Test[], { neededColumns }: Access): void {
    const keys = wanted.slice(0, MOST_KEYS);
    if (keys.length === 0) return;
    this.#add({ keys, tests });
    const included = neededColumns ? this.#covering(neededColumns, keys, tests) : [];
    if (included.length > 0) this.#add({ keys, tests, included });
  }

  /** Equality first, then one thing that a B-tree can do after it: a list, a range or an order. */
  #proposeBtrees(access: Access, all: Condition[], tests: Test[]): void {
    const conditions = all.filter(
      ({ value, kind }) =>
        isShort(value, this.#table) && !(kind === "test" && tests.some((test) => test.value === value)),
    );
    const fixed = valuesOf(conditions, isFixed);
    const lists = valuesOf(conditions, ({ kind }) => kind === "list");
    const ranges = conditions
      .filter(({ kind }) => kind === "range")
      .map((one) => plainKeys([one.value, ...one.tieBreakers]));
    const tails = [[], ...lists.map((value) => [keyOn(value)]), ...ranges];
    if (lists[0]) tails.push(...ranges.map((range) => [...plainKeys(lists.slice(0, 1)), ...range]));
    const orders = access.orders.map((order) =>
      keysOfOrder({ ...order, keys: order.keys.filter(({ value }) => !fixed.includes(value)) }),
    );
    const add = (start: Value[], tail: Key[]): void =>
      this.#addBtree([...plainKeys(start), ...tail], tests, access);

    for (const value of fixed) add([value], []);
    const starts = [
      ...this.#arrangements(fixed),
      [],
      ...(fixed.length > 1 ? fixed.slice(0, 2).map((value) => [value]) : []),
    ];
    for (const start of starts) for (const tail of [...tails, ...orders]) add(start, tail);
    if (fixed.length > 2) add(fixed.slice(0, 2), []);

    const joins = conditions.filter((one) => isJoin(one) && (one.kind === "equal" || one.kind === "list"));
    const byPartner = groupBy(joins, ({ partner }) => partner?.access ?? partner?.aliases[0]);
    const sets = [...byPartner.values(), joins].map((some) => valuesOf(some, () => true));
    for (const joined of [...sets, ...unique(sets.flat()).map((value) => [value])]) {
      if (joined.length === 0 || this.#findsOneRow([...joined, ...fixed])) continue;
      for (const start of [...this.#arrangements(joined), [...joined, ...fixed], [...fixed, ...joined]])
        for (const tail of tails) add(start, tail);
    }
    // With nothing else to search by, the predicate does the work, and the smallest key will do.
    if (tests[0] && fixed.length + lists.length + ranges.length + joins.length === 0)
      add([tests[0].value], []);
  }

  /** jsonb_path_ops is smaller and more selective, but cannot tell whether a key exists. */
  #ginClassOf(value: Value): string | null {
    if (value.type.name !== "jsonb") return null;
    const key = keyOn(value, "jsonb_path_ops");
    const searches = this.#accesses
      .flatMap(allConditions)
      .filter((one) => one.value === value && one.kind === "search");
    return searches.every((condition) => canServe("gin", key, condition)) ? key.operatorClass : null;
  }

  #proposeOtherKind(condition: Condition): void {
    const { value, kind, operator } = condition;
    const { trigramClass } = this.#facts;
    const isServed = this.#table.indexes.some(
      ({ accessMethod, keys, predicate, isOnAllPartitions }) =>
        isOnAllPartitions &&
        !predicate &&
        accessMethod !== "btree" &&
        keys.some((key) => canServe(accessMethod, key, condition)),
    );
    if (isServed) return;
    // A search for arrays that are contained in a value reads much of a GIN index.
    if (kind === "search" && operator !== "<@")
      this.#add({ accessMethod: "gin", keys: [keyOn(value, this.#ginClassOf(value))] });
    else if (kind === "pattern" && trigramClass)
      this.#add({ accessMethod: "gin", keys: [keyOn(value, trigramClass)] });
    else if (operator === "~~")
      this.#add({
        keys: [keyOn(value, "text_pattern_ops")],
        toComplete: `pg_stat_statements hides the pattern that ${value.sql} is matched with. This index helps only if it has a fixed start, as in 'abc%'. Any other needs the extension pg_trgm.`,
      });
    // A hash index holds no values, so none is too long for it.
    else if (operator === "=" && !isShort(value, this.#table))
      this.#add({ accessMethod: "hash", keys: [keyOn(value)] });
  }

  #proposeFor(access: Access, conditions: Condition[]): void {
    if (this.#findsOneRow(valuesOf(conditions, (one) => one.kind === "equal" && !isJoin(one)))) return;
    for (const condition of conditions) this.#proposeOtherKind(condition);
    this.#proposeBtrees(access, conditions, []);
    const tests = conditions
      .flatMap((one) => testOf(one) ?? [])
      .filter((test) => (shareOfTest(test) ?? 1) <= PARTIAL_SHARE);
    if (tests.length > 0) this.#proposeBtrees(access, conditions, tests);
  }

  /** One index with the INCLUDE columns of several that have the same keys. */
  #mergeCovering(): void {
    const covering = [...this.#found].filter(({ included }) => included.length > 0);
    const alike = groupBy(covering, ({ keys, predicate }) =>
      JSON.stringify([keys.map(({ value }) => value.sql), predicate?.sql]),
    );
    for (const group of alike.values()) {
      const { keys, predicate } = group[0] as Candidate;
      const tests = predicate?.tests ?? [];
      const needed = unique(group.flatMap(({ columns }) => columns));
      this.#add({ keys, tests, included: this.#covering(needed, keys, tests) });
    }
  }

  propose(): Candidate[] {
    for (const access of this.#accesses) {
      this.#proposeFor(access, access.conditions);
      // The branches of an OR are combined as bitmaps, which have no order and always visit the table.
      const unordered = { ...access, orders: [], neededColumns: null };
      for (const branch of access.alternatives.flat())
        this.#proposeFor(unordered, [...access.conditions, ...branch]);
    }
    this.#mergeCovering();
    return [...this.#found];
  }
}

function signatureOf({ conditions, alternatives, orders, neededColumns }: Access): string {
  const written = ({ value, kind, operator, tieBreakers, partner }: Condition): unknown[] => [
    ...[value.sql, kind, operator, partner?.kind, partner?.aliases],
    tieBreakers.map(({ sql }) => sql),
  ];
  return JSON.stringify([
    [conditions, ...alternatives.flat()].map((some) => some.map(written)),
    orders.map(({ keys }) =>
      keys.map(({ value, isDescending, hasNullsFirst }) => [value.sql, isDescending, hasNullsFirst]),
    ),
    neededColumns,
  ]);
}

/** For the accesses of any number of tables. Each candidate comes once. */
export function proposeCandidates(accesses: Access[], facts: DatabaseFacts): Candidate[] {
  const open = accesses.filter(
    ({ table, unmatchedIndexes }) => !table.refusal && unmatchedIndexes.length === 0,
  );
  return [...groupBy(open, ({ table }) => table)].flatMap(([table, own]) => {
    const different = new Map(own.map((access) => [signatureOf(access), access]));
    return new Proposer(table, [...different.values()], facts).propose();
  });
}
