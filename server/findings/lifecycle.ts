import { defineEvent } from "../platform/feature.ts";
import { HOUR_MS } from "../platform/model/time.ts";
import type { Queries } from "../platform/store/store.ts";
import { type Diagnosis, FILE_KINDS, PAGE_KINDS, SEVERITIES } from "./model.ts";
import { type CheckResults, isRaised, type Raised, type Unchecked } from "./rules/subject.ts";
import {
  type Ending,
  endFindings,
  type FindingNews,
  type Raising,
  raiseFindings,
  type StoredFinding,
  type SubjectIds,
} from "./store/lifecycle.ts";

// What the rules' results do to the stored findings.

/** Findings of a server have opened, worsened or closed, in this transaction. One diagnosis of a cluster has one `batch`. */
export const findingsChanged =
  defineEvent<[tx: Queries, serverId: number, news: FindingNews[], batch: string]>();

/** No more changes of this batch will follow. */
export const batchEnded = defineEvent<[db: Queries, batch: string]>();

/** How the checks of an index, a table or a database ended. */
export interface SubjectResults extends SubjectIds {
  results: CheckResults;
  /** How long a fault that often passes by itself must last before it opens. */
  persistHours: number;
  /** Its figures are known to have held up to this time. Null if it has none. */
  currentAt: string | null;
  rebuiltAtMs: number | null;
}

function keyOf({ indexId, tableId }: SubjectIds, kind: string): string {
  return `${indexId} ${tableId} ${kind}`;
}

/** A finding that is open already has an event only if its severity changes. */
function openingEvent(stored: StoredFinding | undefined, { severity }: Diagnosis): Raising["event"] {
  if (!stored?.isOpen) return "opened";
  const change = SEVERITIES.indexOf(severity) - SEVERITIES.indexOf(stored.severity);
  return change === 0 ? null : change < 0 ? "worsened" : "eased";
}

function toRaising(
  { indexId, tableId, persistHours, currentAt }: SubjectResults,
  { mustPersist, observedAt: ownAt, ...diagnosis }: Raised,
  stored: StoredFinding | undefined,
  listedAt: string,
): Raising {
  const observedAt = ownAt ?? (PAGE_KINDS.includes(diagnosis.kind) ? (currentAt ?? listedAt) : listedAt);
  // The wait goes by the evidence: judging the same figures again later does not show that a fault has lasted.
  const waitedMs = stored?.waitingSinceMs ? Math.max(0, Date.parse(observedAt) - stored.waitingSinceMs) : 0;
  const isOpen = stored?.isOpen || !mustPersist || waitedMs >= persistHours * HOUR_MS;
  const event = isOpen ? openingEvent(stored, diagnosis) : null;
  return { id: stored?.id ?? null, indexId, tableId, diagnosis, observedAt, isOpen, event };
}

/** Unknown is not healthy, so a finding stays, unless it has lost its grounds or is about a file that is gone. */
function staysUnchecked(stored: StoredFinding, result: Unchecked, { rebuiltAtMs }: SubjectResults): boolean {
  const isOfOldFile = FILE_KINDS.includes(stored.kind) && (rebuiltAtMs ?? 0) > stored.observedAtMs;
  return !result.withdrawsFinding && !isOfOldFile;
}

function whyEnded({ kind }: StoredFinding, { reason }: Unchecked): string {
  return kind === "corrupt"
    ? "The index was rebuilt. Check it again to be sure that it is sound."
    : `This can no longer be checked. ${reason}`;
}

/** Stores the results of a whole database, whose row the caller has locked. A finding without a result ends. */
export async function recordResults(
  tx: Queries,
  database: { id: number; listedAt: Date; findings: StoredFinding[] },
  all: SubjectResults[],
): Promise<FindingNews[]> {
  const listedAt = database.listedAt.toISOString();
  const rest = new Map(database.findings.map((finding) => [keyOf(finding, finding.kind), finding]));
  const raisings: Raising[] = [];
  const endings: Ending[] = [];
  for (const subject of all) {
    for (const [kind, result] of Object.entries(subject.results)) {
      if (!result || result === "clear") continue;
      const key = keyOf(subject, kind);
      const stored = rest.get(key);
      rest.delete(key);
      if (isRaised(result)) raisings.push(toRaising(subject, result, stored, listedAt));
      else if (stored && !staysUnchecked(stored, result, subject))
        endings.push({ ...stored, reason: whyEnded(stored, result) });
    }
  }
  for (const stored of rest.values()) {
    const reason = stored.isSubjectDropped
      ? `The ${stored.subjectKind} was dropped.`
      : "The problem is no longer found.";
    endings.push({ ...stored, reason });
  }
  const now = new Date();
  return [
    ...(await raiseFindings(tx, database.id, raisings, now)),
    ...(await endFindings(tx, database.id, endings, now)),
  ];
}
