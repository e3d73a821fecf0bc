import { formatBytes, formatCount } from "../../platform/format/quantities.ts";
import { cleanPendingList } from "../actions/actions.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type RuleContext,
  reaches,
  type Subject,
} from "./subject.ts";

const IDLE_SHARE = 0.25;
const UNREAD = knownLimit("Reading its pending list takes pgstattuple or the leafwatch extension.");

export function ginPending(subject: Subject, { hasHistory, blockBytes }: RuleContext): CheckResult {
  const { pendingPages, pendingTuples } = subject.figures.counts ?? {};
  const { sizeBytes } = subject.figures;
  // PostgreSQL lets a list reach its limit, and cleans it one page later. Where inserts have stopped, less stays for good.
  const bar =
    subject.thresholds.ginPendingBytes *
    (subject.isUnchanged || subject.open["gin-pending"] ? IDLE_SHARE : 1);
  const isLong = (bytes: number): boolean =>
    bytes > 0 && reaches(subject, "gin-pending", bytes, bar, blockBytes);
  if (pendingPages === undefined) {
    if (sizeBytes === null) return NOT_MEASURED;
    return sizeBytes < subject.thresholds.tinyBytes || !isLong(sizeBytes) ? "clear" : UNREAD;
  }
  const bytes = pendingPages * blockBytes;
  if (!isLong(bytes)) return "clear";
  return {
    kind: "gin-pending",
    severity: "warning",
    isSuspected: !hasHistory,
    mustPersist: true,
    summary: `Its pending list holds ${formatBytes(bytes)}, all of which every search must read.`,
    cause:
      "New entries wait in an unsorted list until an insert takes it past gin_pending_list_limit, or the table is vacuumed.",
    causeKind: "pending-list",
    evidence: evidence({
      "Pending pages": formatCount(pendingPages),
      "Pending rows": pendingTuples !== undefined && formatCount(pendingTuples),
    }),
    bytesAtStake: bytes,
    actions: [cleanPendingList(subject)],
    cautions: present(
      !hasHistory && "One look cannot tell whether the list stays this large.",
      "To keep it short, lower the index's gin_pending_list_limit, or turn its fastupdate off. Both make inserts slower.",
    ),
  };
}
