import type { Source } from "../../clusters/model.ts";
import type { RangeCheck } from "./range-check.ts";

/** How pages were fetched: a read stream, look-ahead hints, or one block at a time. */
export type ReadPath = "stream" | "prefetch" | "plain";

/** The type of a figure, by its unit. A margin in `points` is in percentage points. */
interface Units extends Record<"bytes" | "pages" | "leaves" | "count" | "percent" | "points" | "ms", number> {
  flag: boolean;
  text: string;
  source: Source;
  readPath: ReadPath;
  counts: Record<string, number>;
  rangeCheck: RangeCheck;
}

/** How a partitioned index gets a figure from its partitions. `server/snapshots/roll-up.ts` has each rule. */
export type RollUpRule =
  | "sum"
  | "sum each"
  | "margin of sum"
  | `mean by ${"leaves" | "links" | "entries" | "size" | "table"}`
  | `margin by ${"leaves" | "size" | "table"}`
  | "max"
  | "any"
  | "common"
  | "weakest"
  | "prediction";

interface FigureDefinition {
  unit: keyof Units;
  rollUp: RollUpRule;
  /**
   * How long the store keeps it. Each step includes those before it, and needs columns of the figure's name:
   * `snapshots` in `measurements`, `daily` in `daily_measurements`, and `charted` there for each day's extremes.
   */
  kept: "newest" | "snapshots" | "daily" | "charted";
  /**
   * An export has the main figures among its first columns, and the raw ones later. Scripts may read columns by
   * position, so a new figure is `last`, and goes below the others that are.
   */
  csv: "main" | "raw" | "last" | null;
}

/** Every figure of a measurement, in the order of the exports' columns. The comments go into the OpenAPI document. */
export const FIGURES = {
  /** Null when only the size is known. */
  source: { unit: "source", rollUp: "weakest", kept: "daily", csv: "main" },
  sizeBytes: { unit: "bytes", rollUp: "sum", kept: "charted", csv: "main" },
  /** The size after REINDEX. It can be above `sizeBytes`. */
  rebuiltBytes: { unit: "bytes", rollUp: "prediction", kept: "daily", csv: "main" },
  rebuiltMarginBytes: { unit: "bytes", rollUp: "margin of sum", kept: "daily", csv: "main" },
  /**
   * From pgstattuple or an estimate: the smallest size that a rebuild could leave, which may be known where
   * `rebuiltBytes` is not. Only the newest measurement keeps it.
   */
  leastRebuiltBytes: { unit: "bytes", rollUp: "sum", kept: "newest", csv: null },
  /** Null for an index without leaf pages (`leafPages` is 0: it is empty), and for other kinds than B-tree. */
  leafDensityPercent: { unit: "percent", rollUp: "mean by leaves", kept: "charted", csv: "main" },
  densityMarginPoints: { unit: "points", rollUp: "margin by leaves", kept: "daily", csv: "main" },
  /** Leaf pages whose right sibling lies earlier in the file. */
  leafFragmentationPercent: { unit: "percent", rollUp: "mean by leaves", kept: "charted", csv: "main" },
  fragmentationMarginPoints: { unit: "points", rollUp: "margin by leaves", kept: "daily", csv: "main" },
  /** Why `rebuiltBytes` may mislead or is missing, in a sentence or two. */
  caveat: { unit: "text", rollUp: "prediction", kept: "daily", csv: "main" },

  /** These three add up to `sizeBytes - rebuiltBytes`. Leaf pages fuller than `fillfactor` make the second negative. */
  deadRowBytes: { unit: "bytes", rollUp: "sum", kept: "daily", csv: "raw" },
  sparseLeafBytes: { unit: "bytes", rollUp: "sum", kept: "snapshots", csv: "raw" },
  freePageBytes: { unit: "bytes", rollUp: "sum", kept: "snapshots", csv: "raw" },
  /** The part of `sparseLeafBytes` that is duplicates not yet merged into posting lists. */
  unmergedBytes: { unit: "bytes", rollUp: "sum", kept: "snapshots", csv: "raw" },
  entryCount: { unit: "count", rollUp: "sum", kept: "snapshots", csv: "raw" },
  deadEntryPercent: { unit: "percent", rollUp: "mean by entries", kept: "snapshots", csv: "raw" },
  /** Sibling links that lead up to four blocks ahead, and those that jump further. The rest point backwards. */
  sequentialPercent: { unit: "percent", rollUp: "mean by links", kept: "snapshots", csv: "raw" },
  forwardJumpPercent: { unit: "percent", rollUp: "mean by links", kept: "snapshots", csv: "raw" },
  /** Leaf pages at the start and the end of the key order that hold only dead entries. */
  leftDeadLeaves: { unit: "leaves", rollUp: "sum", kept: "snapshots", csv: "raw" },
  rightDeadLeaves: { unit: "leaves", rollUp: "sum", kept: "snapshots", csv: "raw" },
  /** The walk met its limit, so that count is a lower bound. */
  leftWalkCutShort: { unit: "flag", rollUp: "any", kept: "snapshots", csv: "raw" },
  rightWalkCutShort: { unit: "flag", rollUp: "any", kept: "snapshots", csv: "raw" },
  treeLevel: { unit: "count", rollUp: "max", kept: "snapshots", csv: "raw" },
  internalPages: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },
  leafPages: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },
  emptyPages: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },
  deletedPages: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },

  /** For other kinds than B-tree: the share of the index's usable space that is free. */
  freePercent: { unit: "percent", rollUp: "mean by size", kept: "charted", csv: "raw" },
  freeMarginPoints: { unit: "points", rollUp: "margin by size", kept: "daily", csv: "raw" },
  /** For other kinds than B-tree: counts by name, such as `bucketPages`. */
  counts: { unit: "counts", rollUp: "sum each", kept: "daily", csv: "raw" },

  readPath: { unit: "readPath", rollUp: "common", kept: "snapshots", csv: "raw" },
  /** The index pages that the figures rest on, and the table pages visited to find dead tuples. */
  scannedPages: { unit: "pages", rollUp: "sum", kept: "daily", csv: "raw" },
  visitedTablePages: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },
  /** All pages touched: found in shared buffers, and asked of the operating system. */
  pagesHit: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },
  pagesRead: { unit: "pages", rollUp: "sum", kept: "snapshots", csv: "raw" },
  /** Time spent scanning, by the server's clock, without pauses. */
  scanMs: { unit: "ms", rollUp: "sum", kept: "snapshots", csv: "raw" },

  /** True where no index page was read, and `leafDensityPercent` is what a row sample's live rows imply. */
  isDensityImplied: { unit: "flag", rollUp: "any", kept: "daily", csv: "last" },

  /** For BRIN: the share of the table that a search for one value reads. */
  searchReadPercent: { unit: "percent", rollUp: "mean by table", kept: "charted", csv: "last" },
  /** Of `searchReadPercent`, or without it of `rebuiltReadPercent`, or else of `unsummarizedPercent`. */
  searchReadMarginPoints: { unit: "points", rollUp: "margin by table", kept: "daily", csv: "last" },
  /** What that search would read after REINDEX, and if the table were sorted by the column. */
  rebuiltReadPercent: { unit: "percent", rollUp: "mean by table", kept: "charted", csv: "last" },
  leastReadPercent: { unit: "percent", rollUp: "mean by table", kept: "daily", csv: "last" },
  /** For BRIN: the share of the table in ranges without a summary, not counting the last range. */
  unsummarizedPercent: { unit: "percent", rollUp: "mean by table", kept: "charted", csv: "last" },
  /** For BRIN. Only the newest measurement keeps it. */
  rangeCheck: { unit: "rangeCheck", rollUp: "common", kept: "newest", csv: null },
} satisfies Record<string, FigureDefinition>;

type Definitions = typeof FIGURES;
type Values = { [Name in keyof Definitions]: Units[Definitions[Name]["unit"]] | null };

/** One measurement of one index. What was not measured is null. A margin is half of a 95% interval. */
export interface Figures extends Values {}

export const FIGURE_NAMES = Object.keys(FIGURES) as (keyof Figures)[];

export const NO_FIGURES = Object.fromEntries(FIGURE_NAMES.map((name) => [name, null])) as unknown as Figures;

type FigureWith<Key extends keyof FigureDefinition, Value> = {
  [Name in keyof Figures]: Definitions[Name][Key] extends Value ? Name : never;
}[keyof Figures];

/** The figures that have one of these values in a column of the table. */
export function figuresWith<Key extends keyof FigureDefinition, const Value extends FigureDefinition[Key]>(
  key: Key,
  ...values: Value[]
): FigureWith<Key, Value>[] {
  return FIGURE_NAMES.filter((name) => values.includes(FIGURES[name][key] as Value)) as FigureWith<
    Key,
    Value
  >[];
}

export interface Measurement extends Figures {
  measuredAt: string;
}

/** The bloat in bytes: 0 if it would not shrink the index. */
export function reclaimableBytes({
  sizeBytes,
  rebuiltBytes,
}: Pick<Figures, "sizeBytes" | "rebuiltBytes">): number | null {
  return sizeBytes === null || rebuiltBytes === null ? null : Math.max(0, sizeBytes - rebuiltBytes);
}

/** A B-tree's file in at most 256 equal cells. The counts are of pages that the scan read. */
export interface PageMap {
  /** Cell `n` starts at block `n * cellPages`. */
  cellPages: number;
  leafPages: number[];
  internalPages: number[];
  /** Deleted, half-dead or never used. */
  freePages: number[];
  /** Null where no leaf was read. */
  leafDensityPercents: (number | null)[];
}

export interface Layout {
  /** Leaf pages in 20 steps of density: 0 to 5%, 5 to 10%, and so on. A sample is scaled to the whole index. */
  densityHistogram: number[];
  pageMap: PageMap;
}

export interface MeasuredLayout extends Layout {
  measuredAt: string;
  source: "exact" | "sampled";
}
