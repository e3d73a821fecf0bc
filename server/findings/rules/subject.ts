import type { CollationState } from "../../catalog/model/collations.ts";
import type { Figures } from "../../catalog/model/figures.ts";
import type { Conditions } from "../../catalog/model/horizon.ts";
import type { UpdatedTable } from "../../catalog/model/hot-updates.ts";
import type { IntegrityStatus } from "../../catalog/model/integrity.ts";
import type { CatalogTable, JudgedTraits, RewriteExtension } from "../../catalog/model/listing.ts";
import type { Recall } from "../../catalog/model/recall.ts";
import type { CounterWindow } from "../../catalog/model/table-counts.ts";
import type { TableSpace } from "../../catalog/model/table-space.ts";
import type { TableActivity, UsageCounters } from "../../catalog/model/usage.ts";
import type { RebuildOutlook } from "../../forecast/model.ts";
import type { Skip } from "../../runs/model.ts";
import type { Thresholds } from "../../thresholds/model.ts";
import type { Diagnosis, FindingKind, NotChecked, Severity } from "../model.ts";

/** All that is known of one index. */
export interface Subject extends JudgedTraits {
  definition: string | null;
  figures: Figures;
  /** Why the last try did not read its pages. Its figures may be from an earlier one. */
  skip: Skip | null;
  /** By the primary's counters. */
  activity: TableActivity | null;
  usage: UsageCounters | null;
  /** How long every node has been seen not to scan it. Null if some node has not been asked. */
  idleMs: number | null;
  /** The same, had no counter been reset. */
  unscannedMs: number | null;
  /** A scan has been seen since it has been watched. Its counters may hold older ones. */
  wasScanned?: boolean;
  /** Some node once gave its counters, and no longer does. */
  hasStaleCounters?: boolean;
  /** The primary's counter as it was last read. Unlike `usage`, it includes Leafwatch's own scans. */
  primaryScanCount?: number | null;
  /** Visits to its pages on the primary, since the counters began. */
  pageVisitCount?: number | null;
  /** By the server's own record, from PostgreSQL 16. The latest of all nodes. */
  lastScanAt?: string | null;
  /** For a vector index: the newest measurement of its present file, or why one that was asked for failed. */
  recall?: Recall | null;
  recallGap?: NotChecked | null;
  /** The `ef_search` or `probes` that the user has stated. */
  applicationSetting?: number | null;
  /** For a trained index: the first count of rows that was seen since its build. */
  firstRowCount?: number | null;
  /** For each node that has checked its present file for corruption. */
  integrity?: IntegrityStatus[] | null;
  /** A later run has found its table as it was. */
  isUnchanged: boolean;
  outlook: RebuildOutlook | null;
  thresholds: Thresholds;
  /** Its findings that are open already. */
  open: Partial<Record<FindingKind, Severity>>;
}

export interface CountedTable extends CatalogTable, UpdatedTable {
  /** What the statements that update it set, where pg_stat_statements is read. */
  updatedColumns?: { columns: string[]; rowCount: number }[];
}

/** The counters of a database's tables, by OID, and how far back its counters go. */
export interface Counted {
  tables: Map<number, CountedTable>;
  /** On the primary. */
  writes: CounterWindow;
  /** On the node where that is shortest. */
  scans: CounterWindow;
}

/** What the rules know of the database and its cluster. */
export interface RuleContext {
  /** Null if only a standby could be asked. */
  conditions: Conditions | null;
  /** False for `scan` and `check` without a store. */
  hasHistory: boolean;
  blockBytes: number;
  nodeCount: number;
  /** Null if collations have not been read. */
  collationState?: CollationState | null;
  /** The server that takes writes. Null if none is known, as without a store. */
  writerId?: number | null;
  /** Absent or null if no counters have been read. */
  counted?: Counted | null;
  /** Null if some node would not say how many standbys it has. */
  unregisteredStandbys: number | null;
}

/** All that is known of one table. Its counters are the primary's. */
export interface TableSubject extends CatalogTable, Pick<Subject, "skip" | "thresholds" | "open"> {
  space: TableSpace | null;
  /** The partitioned table or the hypertable that it is a part of. */
  rootOid: number | null;
  /** What its indexes, and its TOAST table's, would take after a rewrite. */
  rebuiltIndexBytes: number;
  /** The quoted name of a corrupt index of it, of its TOAST table or of one of its partitions. */
  corruptIndex?: string;
}

export interface TableContext extends RuleContext {
  database: string;
  rewriteExtensions: RewriteExtension[];
  indexes?: readonly Subject[];
}

export interface Raised extends Diagnosis {
  /** It often passes by itself, so it should open only once it has lasted. */
  mustPersist: boolean;
  /** When its evidence was taken, if that was apart from any snapshot. */
  observedAt?: string;
}

export interface Unchecked extends NotChecked {
  /** An open finding stays, since unknown is not healthy, unless its advice has lost its grounds. */
  withdrawsFinding?: boolean;
}

/** Every check passes, fails, or is not made. */
export type CheckResult = "clear" | Raised | Unchecked;

/** A kind that is left out does not apply to the subject. */
export type CheckResults = Partial<Record<FindingKind, CheckResult>>;

export function isRaised(result: CheckResult | undefined): result is Raised {
  return typeof result === "object" && "kind" in result;
}

export function isUnchecked(result: CheckResult | undefined): result is Unchecked {
  return typeof result === "object" && "reason" in result;
}

/** A fault stands, or its finding is open and no full check has passed. */
export function isCorrupt({ integrity, open }: Pick<Subject, "integrity" | "open">): boolean {
  if (integrity?.some(({ corruption }) => corruption)) return true;
  return open.corrupt !== undefined && !integrity?.some(({ fullPassAt }) => fullPassAt);
}

export function blindSpot(reason: string): Unchecked {
  return { reason, isBlindSpot: true };
}

export function knownLimit(reason: string): Unchecked {
  return { reason, isBlindSpot: false };
}

export function withdrawn(result: Unchecked): Unchecked {
  return { ...result, withdrawsFinding: true };
}

export const NOT_MEASURED: Unchecked = blindSpot("Not measured yet.");

/** An open finding closes only below this share of its threshold, so that it cannot flap. */
const CLOSING_SHARE = 0.75;

/** Noise inside the margin neither opens a finding nor closes one. */
export function reaches(
  { open }: Pick<Subject, "open">,
  kind: FindingKind,
  value: number,
  threshold: number,
  margin = 0,
): boolean {
  return open[kind] ? value + margin >= CLOSING_SHARE * threshold : value - margin >= threshold;
}

/** Something worth acting on: a warning, or critical by the bytes at stake. */
export function severityOf(
  { open, thresholds }: Pick<Subject, "open" | "thresholds">,
  kind: FindingKind,
  bytes: number | null,
): Severity {
  const bar = thresholds.criticalBytes * (open[kind] === "critical" ? CLOSING_SHARE : 1);
  return bytes !== null && bytes >= bar ? "critical" : "warning";
}

type Optional<Item> = Item | false | null | undefined;

export function present<Item>(...items: Optional<Item>[]): Item[] {
  return items.filter((item): item is Item => Boolean(item));
}

/** Rows with nothing to show are left out. */
export function evidence(rows: Record<string, Optional<string>>): Diagnosis["evidence"] {
  return Object.entries(rows).flatMap(([label, value]) => (value ? { label, value } : []));
}
