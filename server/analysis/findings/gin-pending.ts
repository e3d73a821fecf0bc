import { formatBytes, formatCount } from "../../format/quantities.ts";
import { cleanPendingList } from "./actions.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  present,
  reaches,
  type Subject,
  type Surroundings,
} from "./subject.ts";

const IDLE_SHARE = 0.25;

export function ginPending(subject: Subject, { hasHistory, blockBytes }: Surroundings): CheckResult {
  const { pendingPages, pendingTuples } = subject.figures.counts ?? {};
  if (pendingPages === undefined) return knownLimit("Its pages were not read.");
  const bytes = pendingPages * blockBytes;
  // PostgreSQL lets a list reach its limit, and cleans it one page later. Where inserts have stopped, less stays for good.
  const bar =
    subject.thresholds.ginPendingBytes *
    (subject.isUnchanged || subject.open["gin-pending"] ? IDLE_SHARE : 1);
  if (bytes === 0 || !reaches(subject, "gin-pending", bytes, bar, blockBytes)) return "clear";
  return {
    kind: "gin-pending",
    severity: "warning",
    isSuspected: !hasHistory,
    mustPersist: true,
    summary: `Its pending list holds ${formatBytes(bytes)}, all of which every search must read.`,
    cause:
      "New entries wait in an unsorted list until it passes gin_pending_list_limit, or autovacuum comes. Neither has happened.",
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
