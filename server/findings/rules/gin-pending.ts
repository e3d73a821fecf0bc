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
const UNREAD = knownLimit("Reading the pending list needs pgstattuple or the leafwatch extension.");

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
    summary: `The pending list holds ${formatBytes(bytes)}, and every search must read all of it.`,
    cause:
      "New entries wait in an unsorted list until it grows past gin_pending_list_limit or the table is vacuumed.",
    causeKind: "pending-list",
    evidence: evidence({
      "Pending pages": formatCount(pendingPages),
      "Pending tuples": pendingTuples !== undefined && formatCount(pendingTuples),
    }),
    bytesAtStake: bytes,
    actions: [cleanPendingList(subject)],
    cautions: present(
      !hasHistory && "A single scan cannot tell whether the list stays this large.",
      "To keep the list short, lower the index's gin_pending_list_limit or turn fastupdate off. Either makes inserts slower.",
    ),
  };
}
