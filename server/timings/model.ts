export interface TimedScan {
  durationMs: number;
  /** Pages found in shared buffers. */
  pagesHit: number;
  /** Pages asked of the operating system, which may or may not have had them cached. */
  pagesRead: number;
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

export interface JudgedPair extends TimingPair {
  /** Off time over on time: above 1, streaming was faster. */
  ratio: number;
  /** Null if the two scans met different states. Such a pair counts towards no summary. */
  bufferState: BufferState | null;
}

/** Over the pairs that share the newest comparable pair's buffer state and `io_method`. */
export interface TimingSummary {
  bufferState: BufferState;
  osCache: "unknown";
  ioMethod: string | null;
  pairCount: number;
  medianOnMs: number;
  medianOffMs: number;
  /** Off over on, with both orders weighing the same. Null until each order has run. */
  ratio: number | null;
  /** The lowest and highest ratio of a single pair. */
  spread: { low: number; high: number };
  /** The 95% confidence interval of `ratio`. Null until each order has run twice. */
  interval: { low: number; high: number } | null;
  verdict: "faster" | "slower" | "no-difference" | "too-few-pairs";
}

export interface Timings {
  /** The newest `maxPoints` pairs of the range, oldest first. */
  pairs: JudgedPair[];
  summary: TimingSummary | null;
  /** The rebuild or the break in history before which pairs do not count: they timed another file. */
  countedSince: string | null;
  /** A rebuild was noticed after the last of the pairs. */
  isRebuiltSince: boolean;
  /** Why this index cannot be timed now. Null if it can. */
  unavailableReason: string | null;
}

export const CANNOT_STREAM =
  "Timing streaming on against off needs the leafwatch extension on PostgreSQL 17 or later.";

export const NOT_TIMED = "Only B-tree and hash indexes can be timed.";

export const BUFFER_STATE_LABELS: Record<BufferState, string> = {
  "shared-buffers": "In shared buffers",
  "outside-shared-buffers": "Outside shared buffers",
  mixed: "Partly in shared buffers",
};
