import type { ExistingIndex, IndexShape } from "../facts/model.ts";

/** An index that CREATE INDEX would accept, and that no existing one makes needless. */
export interface Candidate extends IndexShape {
  accessMethod: "btree" | "gin" | "hash";
  /** What follows the table's name in CREATE INDEX: `USING btree (a, b DESC) INCLUDE (c) WHERE d IS NULL`. */
  clauses: string;
  /** The names of all columns that it reads. An update of one of them cannot be HOT. */
  columns: string[];
  /** Those that it makes needless. Each may be dropped once it is built, and must be, or it is called redundant. */
  replaces: ExistingIndex[];
  /** Sentences on what was assumed, and on what to know before building it. */
  assumptions: string[];
  /** If there is any such sentence, it is advice for the user to complete, and must be in no runnable script. */
  toComplete: string[];
}

export interface SampledSize {
  sizeBytes: number;
  /** `statistics` if the rows could not be sampled. */
  source: "rows" | "statistics";
  /** Why it must not be suggested after all, such as values too long for a B-tree. */
  refusal: string | null;
  /** What to consider in place of one that is refused. */
  substitute?: Candidate | null;
}
