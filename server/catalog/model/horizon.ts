/** `hidden`: this role may not see what the session does. */
export type HolderTask = "index-build" | "backup" | "replication" | "background" | "leafwatch" | "hidden";

/** What keeps the oldest dead tuples of a database from being removed. */
export interface HorizonHolder {
  kind: "transaction" | "prepared-transaction" | "slot" | "standby-feedback";
  /** The process id, the slot's name, the prepared transaction's identifier, or the standby's name. */
  name: string;
  /** The name as an SQL literal. */
  literal: string;
  /** The transaction id that it holds on to. */
  xid: string;
  /** When the transaction began or was prepared. */
  since: string | null;
  /** A session's role, application and state. */
  detail: string | null;
  /** For a slot: whether anything is connected to it. */
  isActive: boolean | null;
  /** For a session that is no ordinary client, and that nobody should be advised to end. */
  task?: HolderTask;
}

export interface Horizon {
  at: string;
  /** How many transactions back the oldest snapshot reaches. */
  ageTransactions: number;
  /** Null when nothing holds the horizon back. */
  holder: HorizonHolder | null;
}

/** What only the primary can tell of a database. */
export interface Conditions {
  /** Null if the server would not tell. So is `abandonedOids`. */
  horizon: Horizon | null;
  hasAutovacuum: boolean;
  /** Autovacuum needs track_counts too. Like the next, it is missing from what 0.1.0 stored. */
  tracksCounts?: boolean;
  /** False on a managed service, and where allow_alter_system is off. */
  allowsAlterSystem?: boolean;
  /** Invalid indexes on tables where no index is being built or dropped. */
  abandonedOids: number[] | null;
  /** As in `server_version_num`. */
  versionNumber: number;
}

/** Sums of the statistics counters of some tables. */
export interface DeadTupleCounts {
  /** An estimate, which a VACUUM replaces with the number that it had to leave. */
  deadTuples: number;
  updatesAndDeletes: number;
  vacuumCount: number;
}
