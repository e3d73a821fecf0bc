import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { formatBytes, formatCount } from "../../platform/format/quantities.ts";
import type { Diagnosis } from "../model.ts";
import { liveTuples, packedBytes } from "./dead-share.ts";
import { evidence, type RuleContext, type Subject } from "./subject.ts";

// Why an index is bloated. Each cause comes with the figures that it was chosen by.

const CAUSES = {
  "dead-rows": "The largest part of the bloat is entries for dead tuples that VACUUM has not removed yet.",
  "free-pages":
    "Whole key ranges were deleted, as happens when a queue drains. Their pages can be reused, but the file does not shrink.",
  "unmerged-duplicates":
    "Equal keys are stored as separate entries. A rebuild deduplicates them into posting lists, which an insert does only when a page is full.",
  "surplus-entries":
    "The leaf pages hold more data than the live tuples need. The excess is either equal keys that a rebuild would deduplicate, or entries for dead tuples; pgstattuple cannot tell which.",
  "version-churn":
    "Each non-HOT update added an index entry. Pages split to hold those entries, and stay in the index after the old entries are removed.",
  deletes:
    "Deletes have left the pages partly empty. PostgreSQL does not merge such pages, and only keys in the same range can reuse the space.",
  "page-splits":
    "The bloat comes from page splits, not from deletes or updates. New keys arrive at the start or in the middle of the key range, where a full leaf page splits in two and only one half fills again. Further inserts will do the same.",
  "sparse-leaves":
    "The pages are largely empty, and the table's statistics do not show why. The usual cause is deletes or updates before the statistics were last reset.",
} as const;
type CauseKind = keyof typeof CAUSES;

/** Splits leave pages half full, so inserts alone make an index about twice its rebuilt size at most. */
const SPLIT_GROWTH = 2.2;
/** Of the entries that would fill the unused room, the share that counted changes must explain. */
const EXPLAINED_SHARE = 0.25;
const FEW_CHANGES_SHARE = 0.1;

export type Cause = Pick<Diagnosis, "cause" | "causeKind" | "evidence">;

function because(causeKind: CauseKind, rows: Parameters<typeof evidence>[0]): Cause {
  return { causeKind, cause: CAUSES[causeKind], evidence: evidence(rows) };
}

/** By the table's counters, for an index that has room for `growth` times what it holds. */
export function causeOfRoom(subject: Subject, growth: number): Cause {
  const { activity, structure, accessMethod } = subject;
  if (!activity) return because("sparse-leaves", { "Table statistics": "unknown" });
  const { rowsInserted, rowsDeleted, rowsMoved } = activity;
  const rows = liveTuples(subject, activity);
  const entries = structure.predicate === null ? rows : (activity.indexRows ?? rows);
  const counters = {
    "Live tuples": formatCount(rows),
    "Rows inserted": formatCount(rowsInserted),
    "Rows deleted": formatCount(rowsDeleted),
    "Non-HOT updates": formatCount(rowsMoved),
  };
  const changes = rowsDeleted + rowsMoved;
  if (changes >= Math.max(1, EXPLAINED_SHARE * entries * (growth - 1)))
    return because(rowsMoved > rowsDeleted ? "version-churn" : "deletes", counters);
  const isOnlyInserted = changes < FEW_CHANGES_SHARE * rows && rowsInserted >= rows / 2;
  const isFromSplits =
    isOnlyInserted && (growth <= SPLIT_GROWTH || !accessMethodOf({ accessMethod }).hasLeaves);
  return because(isFromSplits ? "page-splits" : "sparse-leaves", counters);
}

/** The largest part of the bloat decides. `deadBytes` is the part that is entries for dead tuples. */
export function causeOfBloat(
  subject: Subject,
  context: RuleContext,
  { sizeBytes, rebuiltBytes, deadBytes }: Record<"sizeBytes" | "rebuiltBytes" | "deadBytes", number>,
): Cause {
  const { source, freePageBytes, deletedPages, emptyPages, unmergedBytes } = subject.figures;
  const freeBytes = freePageBytes ?? context.blockBytes * ((deletedPages ?? 0) + (emptyPages ?? 0));
  const packed = source === "pgstattuple" || source === "rows" ? packedBytes(subject, context) : null;
  const surplusBytes = packed === null ? 0 : Math.max(0, packed - rebuiltBytes - deadBytes);
  const spaceBytes = sizeBytes - rebuiltBytes - deadBytes - freeBytes - surplusBytes - (unmergedBytes ?? 0);
  const parts: [CauseKind | null, string, number][] = [
    ["dead-rows", "Entries for dead tuples", deadBytes],
    ["free-pages", "Free pages", freeBytes],
    ["unmerged-duplicates", "Keys not deduplicated", unmergedBytes ?? 0],
    ["surplus-entries", "Excess entries", surplusBytes],
    [null, "Free space in pages", spaceBytes],
  ];
  const [kind] = parts.reduce((largest, part) => (part[2] > largest[2] ? part : largest));
  const amounts = Object.fromEntries(
    parts.map(([, label, bytes]) => [label, bytes >= context.blockBytes && formatBytes(bytes)]),
  );
  if (kind) return because(kind, amounts);
  const cause = causeOfRoom(subject, 1 + spaceBytes / Math.max(rebuiltBytes, 1));
  return { ...cause, evidence: [...evidence(amounts), ...cause.evidence] };
}
