import type { Cost } from "../clusters/model.ts";

/**
 * What a range scan reads of a B-tree, now and as predicted after a rebuild. Each figure is for a thousand
 * entries of live rows, or of any rows if the table was not visited. It is null if no such entry was met.
 */
export interface RangeProbe extends Cost {
  measuredAt: string;
  leavesPerThousand: number | null;
  /** Steps to a leaf that is not the next block of the file. */
  jumpsPerThousand: number | null;
  rebuiltLeavesPerThousand: number | null;
  rebuiltJumpsPerThousand: number | null;
  /** Changes of table block. Null if the table was not visited. */
  tableVisitsPerThousand: number | null;
  /** A small index is walked from end to end, as one stretch. */
  isWhole: boolean;
  stretchCount: number;
  /** Leaves walked. */
  leafPages: number;
  /** Entries that the prediction rests on, and those of them whose rows are alive. */
  entries: number;
  liveEntries: number | null;
}

export interface Probes {
  /** The newest `maxPoints` of the range, oldest first. */
  probes: RangeProbe[];
  /** The index is known to have been rebuilt after the last of them. */
  isRebuiltSince: boolean;
  /** Why this index cannot be probed now. Null if it can. */
  unavailableReason: string | null;
}

export const CANNOT_PROBE = "Probing needs the leafwatch extension in this index's database.";
export const ONLY_BTREES = "Only B-tree indexes have a key order to probe.";
