import { HOUR_MS } from "../platform/model/time.ts";
import type { UsageCounters } from "./model/usage.ts";

// A row sample, a measurement of recall and the lookups of an integrity check all scan indexes, which raises the
// server's counters. This tells that from real use.

/**
 * A sample counts keys in whole multiples of this many scans. So a dashboard knows those of a command, which has no
 * store to record them in. It is a prime, which no round number of real scans is a multiple of.
 */
export const OWN_SCAN_MULTIPLE = 401;
/** Between two readings. More than this are a busy index's, even if they happen to be such a multiple. */
const MOST_UNRECORDED_SCANS = 100_000;
/** More than one sample ever makes of one index. */
const MOST_SCANS_PER_SAMPLE = 10_000;
/** By then a sample that never reported has ended, and its session has flushed its counts. */
const UNFINISHED_FOR_MS = 5 * 60_000;
/** Behind a pooler, an idle session of PostgreSQL 14 keeps its counts until it is used again or closed. */
const PENDING_FOR_MS = 2 * HOUR_MS;

/** What row samples have added to one index's counters on one node. */
export interface OwnScans {
  /** In the counters as they were last read. */
  seenScans: number;
  seenEntries: number;
  /** Made, but not yet seen: a session flushes its counts a moment later. */
  pendingScans: number;
  pendingEntries: number;
  /** Samples that have begun and not said what they did. They are running, or failed, or their worker died. */
  unfinishedCount: number;
  sampledAtMs: number;
}

export interface CounterReading {
  counters: UsageCounters;
  /** The `others` of the reading before. */
  lastOthers: UsageCounters;
  /** The server shows a reset or a crash, which may or may not have touched this index. */
  mayHaveRestarted: boolean;
  atMs: number;
}

export interface Separated {
  /** The counters as they would be without us. */
  others: UsageCounters;
  own: OwnScans;
  /** Some of the scans that were taken for ours may be real use. */
  isUnclear: boolean;
}

export function separateOwnScans(own: OwnScans, reading: CounterReading): Separated {
  const { counters, lastOthers, mayHaveRestarted, atMs } = reading;
  const growth = counters.scanCount - lastOthers.scanCount - own.seenScans;
  // Counts that are flushed just after a reset can lift the counter back over its last reading.
  const hasRestarted = growth < 0 || (mayHaveRestarted && counters.scanCount === own.pendingScans);
  const newScans = hasRestarted ? counters.scanCount : growth;
  const newEntries = counters.entriesRead - (hasRestarted ? 0 : lastOthers.entriesRead + own.seenEntries);
  // A flush arrives whole. If there is no room for it, the reset has taken it.
  const isLost = (hasRestarted || mayHaveRestarted) && newScans < own.pendingScans;
  const [awaitedScans, awaitedEntries] = isLost ? [0, 0] : [own.pendingScans, own.pendingEntries];

  const surplus = Math.max(0, newScans - awaitedScans);
  const unrecordedScans = surplus % OWN_SCAN_MULTIPLE === 0 && surplus <= MOST_UNRECORDED_SCANS ? surplus : 0;
  const scans = Math.min(
    newScans,
    awaitedScans + unrecordedScans + own.unfinishedCount * MOST_SCANS_PER_SAMPLE,
  );
  const entries = Math.max(0, scans === newScans ? newEntries : Math.min(newEntries, awaitedEntries));
  const seenScans = scans + (hasRestarted ? 0 : own.seenScans);
  const seenEntries = entries + (hasRestarted ? 0 : own.seenEntries);
  const ageMs = atMs - own.sampledAtMs;
  const isAwaited = scans < awaitedScans && ageMs < PENDING_FOR_MS;
  return {
    others: {
      scanCount: counters.scanCount - seenScans,
      entriesRead: Math.max(0, counters.entriesRead - seenEntries),
    },
    own: {
      ...{ seenScans, seenEntries, sampledAtMs: own.sampledAtMs },
      pendingScans: isAwaited ? awaitedScans - scans : 0,
      pendingEntries: isAwaited ? Math.max(0, awaitedEntries - entries) : 0,
      unfinishedCount: scans > awaitedScans || ageMs >= UNFINISHED_FOR_MS ? 0 : own.unfinishedCount,
    },
    // Unrecorded scans are only likely to be ours, which is no ground for dropping an index.
    isUnclear: scans > 0 && scans !== awaitedScans,
  };
}

export interface SampledIndex {
  schema: string;
  name: string;
}

/** Where one node's own scans are written down, before they are made and after. */
export interface OwnScanLedger {
  /** Answers with those that others use, which alone may be scanned. */
  begin<Index extends SampledIndex & { wasScannedLately: boolean }>(
    databaseOid: number,
    indexes: Index[],
  ): Promise<Index[]>;
  /** As `begin`, for scans that the user has asked for, whether or not others use the index. */
  announce(databaseOid: number, indexes: SampledIndex[]): Promise<void>;
  /** `isFinished` says that a sample which was begun made no scans but these. */
  finish(
    databaseOid: number,
    made: (SampledIndex & UsageCounters & { isFinished: boolean })[],
  ): Promise<void>;
}
