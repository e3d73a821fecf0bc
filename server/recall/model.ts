import { z } from "zod";
import type { Recall } from "../catalog/model/recall.ts";

export const searchSettingsInput = z.strictObject({
  /** The `hnsw.ef_search` or `ivfflat.probes` that the application sets. Null takes the database's own. */
  applicationSetting: z.int32("Give a whole number, or null.").nullable(),
});
export type SearchSettingsInput = z.output<typeof searchSettingsInput>;

export interface SearchSettings extends SearchSettingsInput {
  /** That of a partition's parent, which applies while it has none of its own. */
  inheritedSetting: number | null;
}

export interface PartitionRecall {
  indexId: number;
  name: string;
  /** Null if it has not been measured since it was built. */
  recall: Recall | null;
}

export interface RecallHistory {
  /** The newest `maxPoints` of the range, oldest first. */
  measurements: Recall[];
  /** The newest of all, whatever the range. */
  latest: Recall | null;
  /** The index is known to have been rebuilt after that. */
  isRebuiltSince: boolean;
  /** For a partitioned index: up to 50 of its partitions, from the lowest recall up. */
  partitions: PartitionRecall[];
  /** Why recall cannot be measured now. Null if it can. */
  unavailableReason: string | null;
}
