export interface TimedScan {
  durationMs: number;
  /** Pages found in shared buffers. */
  pagesHit: number;
  /** Pages asked of the operating system, which may or may not have had them cached. */
  pagesRead: number;
  /** Requests for those pages, by the backend's own counters. Null before PostgreSQL 18, or if others moved them too. */
  readCalls: number | null;
}

/** Where a scan found its pages: nearly all in shared buffers, nearly none, or some. */
export type BufferState = "shared-buffers" | "outside-shared-buffers" | "mixed";

/** Two scans of one index, back to back, with streaming on and off. */
export interface TimingPair {
  measuredAt: string;
  first: "on" | "off";
  on: TimedScan;
  off: TimedScan;
  /** The server's `io_method`; null before PostgreSQL 18. */
  ioMethod: string | null;
  /** A watched server's OS cache can be neither seen nor dropped. */
  osCache: "unknown";
}

export interface StoredPair extends TimingPair {
  runId: number;
}

export interface JudgedPair extends StoredPair {
  /** Off time over on time: above 1, streaming was faster. */
  ratio: number;
  /** Null if the two scans met different states. Such a pair counts towards no summary. */
  bufferState: BufferState | null;
}

export type TimingVerdict = "faster" | "slower" | "no-difference" | "too-few-pairs";

/** Streaming on against off, for one index or for several. */
export interface Comparison {
  /** One scan's time: a geometric mean in which both orders weigh the same, so `offMs` over `onMs` is `ratio`. */
  onMs: number;
  offMs: number;
  /** One scan's read calls: the median. Null unless both sides were counted. */
  onReadCalls: number | null;
  offReadCalls: number | null;
  /** Off over on, with both orders weighing the same. Null until each order has run. */
  ratio: number | null;
  /** The 95% confidence interval of `ratio`. Null until each order has run twice. */
  interval: { low: number; high: number } | null;
  verdict: TimingVerdict;
}

/** Over the pairs that share the newest comparable pair's `io_method`, and its cache state or nearly so. */
export interface TimingSummary extends Comparison {
  bufferState: BufferState;
  osCache: "unknown";
  ioMethod: string | null;
  pairCount: number;
  medianOnMs: number;
  medianOffMs: number;
  /** The lowest and highest ratio of a single pair. */
  spread: { low: number; high: number };
  /** When the oldest and the newest of the pairs ran. */
  firstTimedAt: string;
  lastTimedAt: string;
}

export interface ListedPair extends JudgedPair {
  /** It is one of the pairs that the summary rests on. */
  isCounted: boolean;
}

export interface Timings {
  /** The server on which the index is timed. */
  serverId: number;
  /** The newest `maxPoints` pairs of the range, oldest first. */
  pairs: ListedPair[];
  summary: TimingSummary | null;
  /** The rebuild or the break in history before which pairs do not count: they timed another file. */
  countedSince: string | null;
  /** A rebuild was noticed after the last of the pairs. */
  isRebuiltSince: boolean;
  /** Why this index cannot be timed now. Null if it can. */
  unavailableReason: string | null;
}

export interface TimedIndex {
  indexId: number;
  database: string;
  schema: string;
  name: string;
  /** As it was last timed. */
  sizeBytes: number;
  /** Of its newest pairs since it was last rebuilt. Null if each one's two scans met different cache states. */
  summary: TimingSummary | null;
}

/** The sum over the indexes that were timed in one cache state and with one `io_method`. */
export interface TimingTotal extends Comparison {
  bufferState: BufferState;
  ioMethod: string | null;
  /** An index with too few pairs for an interval is left out, unless all are like that. */
  indexIds: number[];
  sizeBytes: number;
  pairCount: number;
  firstTimedAt: string;
  lastTimedAt: string;
}

export interface ServerTimings {
  /** The first is the one to quote: of those that had pages to read, the largest with an interval. */
  totals: TimingTotal[];
  /** The largest 200 that have been timed, largest first. */
  indexes: TimedIndex[];
  /** Why streaming has nothing to speed up on this server now. Null if it may have. */
  cannotHelpReason: string | null;
  /** Why the largest indexes cannot be timed now. Null if they can. */
  unavailableReason: string | null;
  /** What a request would time, and how much it would read. Null if `unavailableReason` is set. */
  nextRequest: { indexCount: number; pairCount: number; readBytes: number } | null;
  /** Indexes of 1 MB or more that a request leaves out: too large for the budget, or without the extension. */
  overBudgetCount: number;
  withoutExtensionCount: number;
  /** The server has a timing schedule, and it queues nothing for now. */
  isScheduleHeld: boolean;
}

/** What one run found in one cache state. */
export interface SpeedUpPoint {
  measuredAt: string;
  bufferState: BufferState;
  ioMethod: string | null;
  indexCount: number;
  pairCount: number;
  onMs: number;
  offMs: number;
  ratio: number;
}

/** How many of an index's newest pairs a server's figures rest on. */
export const RECENT_PAIR_COUNT = 20;

export const CANNOT_STREAM =
  "Timing streaming on against off needs the leafwatch extension on PostgreSQL 17 or later.";

export const NOT_TIMED = "Only B-tree and hash indexes can be timed.";

export const BUFFER_STATE_LABELS: Record<BufferState, string> = {
  "outside-shared-buffers": "Outside shared buffers",
  mixed: "Partly in shared buffers",
  "shared-buffers": "In shared buffers",
};
