import { sumOf } from "../../platform/model/sums.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import type { TableFacts } from "../facts/model.ts";
import { clamp } from "./cost/effort.ts";
import type { StatementModel } from "./cost/statement.ts";
import { blocksHot, type Effect, type StatementChange } from "./selection.ts";

// When an index is worth having.

/** A table of fewer pages is read in a fraction of a millisecond. */
export const LEAST_TABLE_PAGES = 100;
/** Statements that are together called less often are rare. So are those called less than every fourth day. */
const LEAST_CALLS = 6;
const LEAST_CALLS_PER_DAY = 0.25;
/** A saving of so many scans of the table makes up for few calls, as where a subquery scans it for each row. */
const SCANS_OF_FEW_CALLS = 25;
/** Over the window, an index must save this share of the scan that builds it. */
const LEAST_PAYBACK = 0.5;
export const NOTICED_SPEED_UP = 1.2;
/** The most that turning a scan into a lookup counts for, over trimming a statement by the same pages. */
const MOST_DOUBLINGS = 6;
/** A statement takes about as long as so many visits to a page, however few it makes. */
const OVERHEAD_PAGES = 20;

export interface Bars {
  windowMs: number | null;
  /** What a byte of index must save. */
  pagesPerByte: number;
}

/** How surely so many calls will come again. One may be a migration or somebody's question, and counts for nothing. */
export function recurringShare(calls: number): number {
  return clamp((calls - 1) / LEAST_CALLS, 0, 1);
}

export function recurringCalls({ statement: { calls } }: StatementModel): number {
  return calls * recurringShare(calls);
}

/** Pages that a statement would touch beyond today's count twice: nobody thanks an advisor for a slower query. */
function savedPages({ model, before, after }: StatementChange): number {
  const burden = (pages: number): number => pages + Math.max(0, pages - model.pages);
  return recurringCalls(model) * (burden(before.pages) - burden(after.pages));
}

export function speedUpOf({ before, after }: StatementChange): number {
  return Math.max(1, before.pages) / Math.max(1, after.pages);
}

const addedWritePages = ({ writesBefore, writesAfter }: Effect): number =>
  writesAfter.pages - writesBefore.pages;

export function netSavedPages(effect: Effect): number {
  return sumOf(effect.changes, savedPages) - addedWritePages(effect);
}

/** The net saving, counted once for each time that it halves the statements' work. */
function weightedPages(effect: Effect): number {
  const size = (change: StatementChange): number => Math.abs(savedPages(change));
  const halvings = ({ before, after }: StatementChange): number =>
    Math.abs(Math.log2((before.pages + OVERHEAD_PAGES) / (after.pages + OVERHEAD_PAGES)));
  const doublings = sumOf(effect.changes, (change) => size(change) * halvings(change));
  return (
    netSavedPages(effect) * clamp(doublings / Math.max(1, sumOf(effect.changes, size)), 1, MOST_DOUBLINGS)
  );
}

/** For an exchange of one chosen index for another. It is worth making above 0. */
export function surplusOf(effect: Effect, { pagesPerByte }: Bars): number {
  return weightedPages(effect) - pagesPerByte * effect.addedBytes;
}

/** For one more index: by how many times it clears the bar that it clears least. It is worth having from 1. */
export function meritOf(table: TableFacts, effect: Effect, { windowMs, pagesPerByte }: Bars): number {
  const saved = sumOf(effect.changes, savedPages);
  if (saved <= 0 || blocksHot(table, effect)) return 0;
  const helped = effect.changes.filter((change) => speedUpOf(change) >= NOTICED_SPEED_UP);
  const leastCalls = Math.max(LEAST_CALLS, ((windowMs ?? 0) / DAY_MS) * LEAST_CALLS_PER_DAY);
  const scans = sumOf(helped, savedPages) / table.pages;
  const calls = sumOf(helped, ({ model }) => recurringCalls(model));
  return Math.min(
    Math.max(calls, (LEAST_CALLS * scans) / SCANS_OF_FEW_CALLS) / leastCalls,
    scans / LEAST_PAYBACK,
    saved / Math.max(1, addedWritePages(effect)),
    weightedPages(effect) / Math.max(1, pagesPerByte * effect.addedBytes),
  );
}

/** Neither is the table small, nor are so many calls rare. */
export function isWorthALook({ pages }: Pick<TableFacts, "pages">, calls: number): boolean {
  return pages >= LEAST_TABLE_PAGES && calls >= LEAST_CALLS;
}
