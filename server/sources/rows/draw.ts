import { sum } from "../../platform/model/sums.ts";
// Which blocks a sample reads, and what a sum over them says of the whole table.

/** Two neighbours show whether a key goes on from one block into the next, and cost a disk little more than one. */
export const RUN_PAGES = 2;

export interface Draw {
  /** Each starts a stretch of `spanPages`. */
  blocks: number[];
  spanPages: number;
  /** The share of the table's rows that it finds. 1 is all of them. */
  share: number;
}

export function pagesOf({ blocks, spanPages }: Draw): number {
  return blocks.length * spanPages;
}

/**
 * All of a table that has at most `samplePages`, or else one run from each of many equal stretches of it. Unlike
 * TABLESAMPLE, that takes a fixed number of blocks and cannot miss a large cluster of rows.
 */
export function drawBlocks(tablePages: number, samplePages: number): Draw {
  if (tablePages <= samplePages) return { blocks: [0], spanPages: tablePages, share: 1 };
  const tableRuns = Math.ceil(tablePages / RUN_PAGES);
  const runs = Math.floor(samplePages / RUN_PAGES);
  const start = (stretch: number): number => Math.floor((stretch * tableRuns) / runs);
  const blocks = Array.from({ length: runs }, (_, stretch) => {
    const run = start(stretch) + Math.floor(Math.random() * (start(stretch + 1) - start(stretch)));
    return [RUN_PAGES * run, RUN_PAGES * run + 1];
  });
  return { blocks: blocks.flat(), spanPages: 1, share: runs / tableRuns };
}

export const Z_95 = 1.96;
/** What happened in none of n trials happens in fewer than 3 of n, with 95% confidence. */
export const UNSEEN_EVENTS = 3;

/**
 * The 95% margin of a table's total, from its parts in each run. The differences between neighbouring runs give
 * the variance. A sample that looks the same everywhere, or finds nothing, may still have missed a few runs that
 * hold `fullPage` in each page.
 */
export function marginOfTotal({ share }: Draw, byRun: number[], fullPage: number): number {
  if (share === 1) return 0;
  const steps = byRun.slice(1).map((value, at) => (value - (byRun[at] ?? 0)) ** 2 / 2);
  const margin = Math.hypot(Z_95 * Math.sqrt(sum(steps)), UNSEEN_EVENTS * RUN_PAGES * fullPage);
  return (margin * Math.sqrt(1 - share)) / share;
}
