export interface Check {
  topic:
    | "connection"
    | "version"
    | "extension"
    | "pgstattuple"
    | "statistics"
    | "privileges"
    | "readings"
    | "streaming";
  status: "ok" | "warning" | "failed";
  /** What was found, in a sentence. */
  summary: string;
  fix: string | null;
  /** What to run, in order, to apply the fix. */
  commands: { language: "sql" | "shell"; text: string }[];
}

/** What a server allowed when it was last contacted. */
export interface ConnectionReport {
  checkedAt: string;
  connected: boolean;
  /** Such as "18.6". */
  serverVersion: string | null;
  /** The best source in the connection's own database. Null if it could not be reached. */
  source: Source | null;
  /** Whether streaming on and off are different code there, so that timing them means something. */
  canStream: boolean;
  checks: Check[];
  /** What it would not tell of itself. */
  unread: Unread[];
}

/**
 * Where figures come from: `exact` and `sampled` are the leafwatch extension reading every page or
 * some, `pgstattuple` is the stock extension, and `estimate` is the catalog.
 */
export type Source = "exact" | "sampled" | "pgstattuple" | "estimate";

/**
 * What a server may refuse to tell. Without one of these, a snapshot still measures. A reading is a blind spot
 * if a finding could be missed, or be wrong, for want of it.
 */
export const OPTIONAL_READINGS = {
  counters: { label: "Index scans and dead tuples", isBlindSpot: true },
  standbys: { label: "Standbys", isBlindSpot: true },
  replay: { label: "Changes on the primary", isBlindSpot: true },
  horizon: { label: "What holds VACUUM back", isBlindSpot: false },
  builds: { label: "Index builds in progress", isBlindSpot: false },
  systemIdentifier: { label: "System identifier", isBlindSpot: false },
  startTime: { label: "Restarts", isBlindSpot: false },
  upstream: { label: "Upstream server", isBlindSpot: false },
  walPosition: { label: "WAL position", isBlindSpot: false },
  lineage: { label: "Signs of a restore", isBlindSpot: false },
  statisticsResets: { label: "Signs of lost counters", isBlindSpot: false },
  availableExtensions: { label: "Extensions that could be created", isBlindSpot: false },
  // An estimate that needed them is unknown, which is a blind spot of its own index.
  columnStatistics: { label: "Column statistics", isBlindSpot: false },
  bufferCounts: { label: "Cache hits of a scan", isBlindSpot: false },
} as const;
export type OptionalReading = keyof typeof OPTIONAL_READINGS;

export interface Unread {
  reading: OptionalReading;
  /** What the server said, and the fix if there is one. */
  reason: string;
}

export function isUnread({ unread }: { unread: Unread[] }, wanted: OptionalReading): boolean {
  return unread.some(({ reading }) => reading === wanted);
}

export function isBlindSpot({ reading }: Unread): boolean {
  return OPTIONAL_READINGS[reading].isBlindSpot;
}

export function describeUnread({ reading, reason }: Unread): string {
  return `${OPTIONAL_READINGS[reading].label}: not checked. ${reason}`;
}
