import { z } from "zod";
import { OPERATION_KINDS } from "../../findings/model.ts";
import type { OtherSession } from "./operation.ts";

// What an operation learns of its server: before it starts, while it runs, and after it was interrupted.

/** What the maintenance login may do with one index, or for a build with one table. */
export interface Rights {
  oid: number;
  quotedOwner: string;
  /** It is the owner, or a member of that role, or a superuser. */
  isOwner: boolean;
  /** MAINTAIN, from PostgreSQL 17. */
  mayMaintain: boolean;
  ownsSchema: boolean;
  mayUseSchema: boolean;
  mayCreateInSchema?: boolean;
}

export interface LoginFacts {
  quotedRole: string;
  versionNumber: number;
  version: string;
  isSuperuser: boolean;
  databaseOid: number;
  ownsDatabase: boolean;
  isStandby: boolean;
  isReadOnly: boolean;
  /** It can see other roles' sessions, and standbys' positions. */
  readsAllStats: boolean;
  encoding: string;
  sortMemoryBytes: number;
}

/** A session of the same database that has a snapshot, or a lock on one of the tables in question. */
export interface ConcurrentSession extends OtherSession {
  hasSnapshot: boolean;
  /** Concurrently, with no expression or predicate. Other concurrent builds do not wait for its snapshot. */
  buildsPlainIndex: boolean;
  locksTable: boolean;
  /** A lock that keeps maintenance out. */
  conflictingLock: string | null;
  autovacuum: "plain" | "wraparound" | null;
  /** It is running another operation of Leafwatch's. */
  isRival: boolean;
}

export interface StandbyLag {
  name: string;
  /** Null if this role may not see it, and for an Aurora reader, which tells its lag only in time. */
  bytes: number | null;
  /** Null also while the standby has nothing to replay. */
  ms: number | null;
}

export interface Slot {
  name: string;
  isActive: boolean;
  retainedBytes: number;
  /** How much more WAL it can stand before the server gives it up. Null without such a limit. */
  safeBytes: number | null;
}

export interface Archiver {
  isFailing: boolean;
  /** Null if its counters name no segment, and this role may not list the files that wait. */
  backlogBytes: number | null;
}

export interface Disk {
  device: number;
  freeBytes: number;
}

export interface ServerConditions {
  login: LoginFacts;
  isDirect: boolean;
  /** The two logins reach the same running server. Null if that cannot be told. */
  isSameNode: boolean | null;
  /** Whether the watching connection can see other roles' sessions. */
  seesAll: boolean;
  hasRival: boolean;
  rights: Rights[];
  otherSessions: ConcurrentSession[];
  standbys: StandbyLag[];
  slots: Slot[];
  /** Null where archiving is off. */
  archiver: Archiver | null;
  /** Null unless the server is on this machine. */
  disks: { index: Disk; sort: Disk; wal: Disk | null } | null;
}

/** A process id alone could by now be another session's. */
export interface Backend {
  pid: number;
  startedAt: string;
}

/** A running statement, as the watching connection sees it. */
export interface Activity {
  phase: string | null;
  fraction: number | null;
  xmin: string | null;
  /** Transactions begun since `xmin`. */
  xminAge: number | null;
  waitingMs: number | null;
  /** It waits to lock the table, and so has created nothing yet. */
  waitsForTable: boolean;
  waitingFor: OtherSession[];
  /** Sessions that wait for it, the longest first. */
  blocked: (OtherSession & { waitingMs: number })[];
  /** The indexes of the table that it has locked against other maintenance, the invalid first. None until it has a copy. */
  heldIndexOids: number[];
  /** The index that its CREATE INDEX CONCURRENTLY has made, from the moment when others can see that. */
  builtIndexOid?: number | null;
  standbys: StandbyLag[];
}

/** Recorded before a statement is sent. It is all that another process needs to clean up after it. */
export const intentInput = z.object({
  kind: z.enum(OPERATION_KINDS),
  systemIdentifier: z.string().nullable(),
  database: z.object({ oid: z.int(), name: z.string() }),
  backend: z.object({ pid: z.int(), startedAt: z.string() }),
  formedAt: z.iso.datetime(),
  tableOid: z.int(),
  /** 0 for a build. */
  indexOid: z.int(),
  name: z.string(),
  quotedName: z.string(),
  /** The table's indexes beforehand. None of them is ours to drop, save the one that we replace. */
  existingOids: z.array(z.int()),
  /** The new copy or the new index, once our backend has been seen to hold it. */
  copyOid: z.int().nullable(),
  /** While it waited, somebody else's rebuild may have left a copy. */
  waitedForTable: z.boolean(),
});
export type Intent = z.output<typeof intentInput>;

export interface TableIndex {
  oid: number;
  name: string;
  quotedName: string;
  isValid: boolean;
}
