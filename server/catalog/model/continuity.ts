import type { NodeFacts } from "../../clusters/model.ts";

/** How far a node has come. Each figure is null if the server would not say. WAL positions are in bytes. */
export interface NodeProgress {
  /** By the server's clock. */
  readAt: string | null;
  major: number | null;
  walSegmentBytes: number | null;
  /** Null on a standby. */
  timeline: number | null;
  /** Where a primary's recovery ended. Null if it started from a clean shutdown. */
  recoveryEndPosition: number | null;
  /** When the last transaction that recovery replayed had been committed. */
  lastReplayedAt: string | null;
  /** With its epoch, so it does not wrap around. */
  nextTransactionId: number | null;
  /** When the archiver's and the background writer's statistics were reset. Both move when all statistics are discarded. */
  sharedResetSeconds: number[] | null;
  /** Transactions that this database's statistics have counted. */
  commitCount: number | null;
}

/** What one server showed when it listed one database. */
export interface NodeReading
  extends NodeProgress,
    Pick<NodeFacts, "systemIdentifier" | "role" | "startedAt"> {
  serverId: number;
  databaseOid: number;
  walPosition: number | null;
  hasCounters: boolean;
  /** It is a standby, or was one before its current turn as the primary. */
  wasStandby: boolean;
}

/** What a database's next listing is compared with, to tell whether its history goes on. */
export interface Lineage {
  /** From the listing that the stored indexes come from. */
  listed: NodeReading | null;
  primary: NodeReading | null;
  /** A break that the primary has shown, and that the scanned standby is yet to record. */
  pendingBreak: string | null;
}
