import type { Pruning, Retention } from "../storage/model.ts";

export const STORE_PARTS = [
  "snapshots",
  "roll-ups",
  "events",
  "page-maps",
  "runs",
  "alerts",
  "records",
  "current",
] as const;
export type StorePart = (typeof STORE_PARTS)[number];

export interface PartSize {
  part: StorePart;
  /** With its indexes. */
  sizeBytes: number;
  /** From PostgreSQL's statistics, so it is approximate. */
  rowCount: number;
}

export interface Storage {
  retention: Retention;
  pruning: Pruning;
  /** Of Leafwatch's tables. The write-ahead log comes on top. */
  sizeBytes: number;
  parts: PartSize[];
  /** The oldest snapshot that is still kept in full. Null if there are none. */
  snapshotsSince: string | null;
}

export interface StorageApi {
  getStorage(): Promise<Storage>;
  getRetention(): Promise<Retention>;
  /** What a shorter time leaves out begins to be deleted within a minute. */
  setRetention(retention: Retention): Promise<Retention>;
}
