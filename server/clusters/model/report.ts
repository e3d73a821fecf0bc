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
