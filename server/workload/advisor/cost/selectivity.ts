import { sum, sumOf } from "../../../platform/model/sums.ts";
import type { Access, Condition } from "../../accesses/model.ts";
import { shareOfTest, type Test, type Value, type ValueStatistics } from "../../facts/model.ts";
import type { Write } from "../../planning/model.ts";
import { clamp } from "./effort.ts";

// pg_stat_statements hides the constants, and with them how many rows a condition keeps. So each statement is costed
// three times: for constants that keep few rows, some, and many.

export const BREADTHS = [0, 1, 2] as const;
export type Breadth = (typeof BREADTHS)[number];
type Spread = readonly [narrow: number, middle: number, broad: number];

/** The share of its table's rows that each condition keeps. An access stands for its filters that no index serves. */
export type Shares = Map<Condition | Access, number>;

const BOUNDED_RANGE: Spread = [0.002, 0.015, 0.15];
const OPEN_RANGE: Spread = [0.003, 0.05, 0.5];
const SEARCH: Spread = [0.0005, 0.004, 0.03];
const PATTERN: Spread = [0.0002, 0.003, 0.05];
const OTHER_FILTERS: Spread = [0.2, 0.5, 0.8];
const WITHOUT_STATISTICS: Spread = [0.0001, 0.001, 0.01];
const LIST_LENGTHS: Spread = [3, 8, 30];
const RANGE_JOIN_SHARE = 1 / 3;

const collisionShares = new WeakMap<ValueStatistics, number>();

/** The chance that two rows have the same value. */
export function collisionShare({ statistics }: Value): number {
  if (!statistics) return 0;
  const known = collisionShares.get(statistics);
  if (known !== undefined) return known;
  const { commonShares, nullShare, distinct } = statistics;
  const rest = Math.max(0, 1 - nullShare - sum(commonShares));
  const share =
    sumOf(commonShares, (one) => one ** 2) + rest ** 2 / Math.max(1, distinct - commonShares.length);
  collisionShares.set(statistics, share);
  return share;
}

/** A rare value, any value, and the value of any row. */
function equalSpread(value: Value): Spread {
  if (!value.statistics) return WITHOUT_STATISTICS;
  const { commonShares, nullShare, distinct } = value.statistics;
  const any = (1 - nullShare) / Math.max(1, distinct);
  const rest = Math.max(0, 1 - nullShare - sum(commonShares));
  const uncommonCount = distinct - commonShares.length;
  const rare = uncommonCount >= 1 && rest > 0 ? rest / uncommonCount : (commonShares.at(-1) ?? any);
  return [Math.min(rare, any), any, Math.max(any, collisionShare(value))];
}

/** A statement that moves rows out of the state that it looks for, as a queue's worker does, keeps that state from being the usual one. */
function drainedSpread(value: Value): Spread {
  const [usual = 0, next = 1] = value.statistics?.commonShares ?? [];
  const [rare, any, common] = equalSpread(value);
  return usual > 0.5 ? [rare, Math.min(any, next), Math.min(common, next)] : [rare, any, common];
}

function testSpread(test: Test): Spread {
  const share = shareOfTest(test);
  return share === null ? OPEN_RANGE : [share, share, share];
}

/** What those of the conditions that ask for certain values keep, if each asks for a rare one. */
export function rarestShareOf(conditions: Condition[]): number {
  let share = 1;
  for (const { kind, value, operator } of conditions) {
    if (kind === "test") share *= testSpread({ value, is: operator as Test["is"] })[0];
    else if (kind === "equal" || kind === "list") share *= equalSpread(value)[0];
  }
  return share;
}

export function listLengthOf({ kind, listLength }: Condition, breadth: Breadth): number {
  return kind === "list" ? (listLength ?? LIST_LENGTHS[breadth]) : 1;
}

function distinctOf(value: Value | null | undefined): number | undefined {
  return value?.statistics?.distinct;
}

/** For one row of the partner. */
function joinShare(condition: Condition, { table }: Access): number {
  const { kind, value, partner } = condition;
  if (kind === "range") return RANGE_JOIN_SHARE;
  if (kind !== "equal" && kind !== "list") return SEARCH[1];
  const own = distinctOf(value) ?? Math.min(table.rows, partner?.access?.table.rows ?? table.rows);
  const present = 1 - (value.statistics?.nullShare ?? 0);
  return (listLengthOf(condition, 1) * present) / Math.max(1, own, distinctOf(partner?.value) ?? 1);
}

/** Two bounds of one value make one range. Several ranges of a table are together as narrow as one would be. */
function rangeSpread(condition: Condition, conditions: Condition[]): Spread {
  const ranges = conditions.filter(({ kind, partner }) => kind === "range" && !partner);
  const isBounded = ranges.some((one) => ranges.some((other) => other !== one && other.value === one.value));
  const power = 1 / Math.max(1, ranges.length);
  const [narrow, middle, broad] = isBounded ? BOUNDED_RANGE : OPEN_RANGE;
  // A page of results starts anywhere.
  if (condition.tieBreakers.length > 0) return [0.2, 0.5, 0.8];
  return [narrow ** power, middle ** power, broad ** power];
}

function spreadOf(condition: Condition, conditions: Condition[], access: Access, isSet: boolean): Spread {
  const { kind, value, operator, partner } = condition;
  if (partner) {
    const share = joinShare(condition, access);
    return [share, share, share];
  }
  if (kind === "range") return rangeSpread(condition, conditions);
  if (kind === "test") return testSpread({ value, is: operator as Test["is"] });
  if (kind === "search") return SEARCH;
  if (kind === "pattern") return PATTERN;
  const spread = isSet ? drainedSpread(value) : equalSpread(value);
  const share = (breadth: Breadth): number => spread[breadth] * listLengthOf(condition, breadth);
  return [share(0), share(1), share(2)];
}

/** The conditions of one statement, and how far each one's share is in doubt. */
export class Selectivities {
  readonly #spreads = new Map<Condition | Access, Spread>();

  constructor(accesses: Access[], writes: Write[]) {
    for (const access of accesses) {
      for (const conditions of [access.conditions, ...access.alternatives.flat()])
        for (const condition of conditions) {
          const least = 0.1 / Math.max(1, access.table.rows);
          const isSet = writes.some(
            ({ table, columns }) =>
              table.oid === access.table.oid && columns.some((name) => name === condition.value.column),
          );
          const spread = spreadOf(condition, conditions, access, isSet);
          const share = (breadth: Breadth): number => clamp(spread[breadth], least, 1);
          this.#spreads.set(condition, [share(0), share(1), share(2)]);
        }
      if (access.otherFilterCount > 0) this.#spreads.set(access, OTHER_FILTERS);
    }
  }

  sharesAt(breadth: Breadth): Shares {
    return new Map([...this.#spreads].map(([subject, spread]) => [subject, spread[breadth]]));
  }

  /** Makes the subjects together keep so many times the rows. Those most in doubt move most. */
  tilt(shares: Shares, subjects: (Condition | Access)[], factor: number): void {
    const doubtOf = (subject: Condition | Access): number => {
      const [narrow, , broad] = this.#spreads.get(subject) ?? [1, 1, 1];
      const isKnown = "kind" in subject && (subject.partner || subject.kind === "test");
      const isAtEnd = factor > 1 && shares.get(subject) === 1;
      return isKnown || isAtEnd || !shares.has(subject) ? 0 : (0.2 + Math.log(broad / narrow)) ** 2;
    };
    const doubts = subjects.map(doubtOf);
    const total = sum(doubts);
    for (const [at, subject] of subjects.entries()) {
      const doubt = doubts[at];
      if (doubt) shares.set(subject, Math.min(1, (shares.get(subject) ?? 1) * factor ** (doubt / total)));
    }
  }
}

/** Several columns that join to one table are its key, and not independent. */
export function shareOf(conditions: Condition[], shares: Shares): number {
  let share = 1;
  let joinedShare = 1;
  let keyShare: number | null = null;
  let first: Condition | null = null;
  for (const condition of conditions) {
    const own = shares.get(condition) ?? 1;
    if (!condition.partner || condition.kind !== "equal") share *= own;
    else {
      const { access } = condition.partner;
      joinedShare *= own;
      if (first && access && access === first.partner?.access)
        keyShare = Math.min(own, shares.get(first) ?? 1, 1 / Math.max(1, access.table.rows));
      first ??= condition;
    }
  }
  return share * Math.max(joinedShare, keyShare ?? 0);
}

/** The rows of an access that pass these conditions, and all its other filters. */
export function rowsKept(access: Access, conditions: Condition[], shares: Shares): number {
  let share = shareOf(conditions, shares) * (shares.get(access) ?? 1);
  for (const branches of access.alternatives)
    share *= Math.min(
      1,
      sumOf(branches, (branch) => shareOf(branch, shares)),
    );
  return access.table.rows * share;
}
