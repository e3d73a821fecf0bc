import type { Proof, ProvenStatement } from "../model.ts";

export interface StoredProof extends Proof {
  id: number;
  serverId: number;
  database: string;
  /** The index's own. */
  schema: string;
  name: string;
  /** The change fell between this time and `changedAt`. Calls in between count for neither side. */
  changedAfter: string;
  /** The suggestion that the index matches, whoever built it. */
  suggestionId: number | null;
  /** Other changes at the same time, to tables that its statements use. The result is that of all together. */
  otherChanges: { indexId: number; name: string; change: Proof["change"] }[];
  /** The largest change first, and at most 50. `text` is null if the reader may not see it. */
  statements: (ProvenStatement & { text: string | null })[];
}
