import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { formatBytes, formatCount } from "../../platform/format/quantities.ts";
import type { Diagnosis } from "../model.ts";
import { liveRowsOf, packedBytes } from "./dead-share.ts";
import { evidence, type RuleContext, type Subject } from "./subject.ts";

// Why an index is bloated. Each cause comes with the figures that it was chosen by.

const CAUSES = {
  "dead-rows": "The largest part of the gain is entries of dead rows, which VACUUM has not removed yet.",
  "free-pages":
    "Whole ranges of keys are gone, as when a queue drains. Their pages are free for reuse, but the file does not shrink.",
  "unmerged-duplicates":
    "Equal keys are stored one by one. A rebuild merges them into posting lists, which inserts do only when a page is full.",
  "surplus-entries":
    "Its leaves hold more than the live rows need: duplicates that a rebuild would merge, or entries of dead rows. pgstattuple cannot tell which.",
  "version-churn":
    "Updates that were not HOT have each added an entry. The pages that split to hold them stay after the old entries are removed.",
  deletes:
    "Deletes have left room in its pages. PostgreSQL never merges them, and only keys that belong on a page can reuse its room.",
  "page-splits":
    "Next to nothing was deleted or updated. New keys arrive at the start or inside of the key order, where a full leaf splits in two and only one half fills again. New rows will go on doing that.",
  "sparse-leaves":
    "The index holds far less than it has room for, and the table's counters do not show why. Deletes or updates before their last reset are the usual reason.",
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
export function causeOfRoom({ activity, structure, accessMethod }: Subject, growth: number): Cause {
  if (!activity) return because("sparse-leaves", { "Table counters": "unknown" });
  const { rowsInserted, rowsDeleted, rowsMoved } = activity;
  const rows = liveRowsOf(activity);
  const entries = structure.predicate === null ? rows : (activity.indexRows ?? rows);
  const counters = {
    "Rows now": formatCount(rows),
    "Rows inserted": formatCount(rowsInserted),
    "Rows deleted": formatCount(rowsDeleted),
    "Updates that were not HOT": formatCount(rowsMoved),
  };
  const changes = rowsDeleted + rowsMoved;
  if (changes >= Math.max(1, EXPLAINED_SHARE * entries * (growth - 1)))
    return because(rowsMoved > rowsDeleted ? "version-churn" : "deletes", counters);
  const isOnlyInserted = changes < FEW_CHANGES_SHARE * rows && rowsInserted >= rows / 2;
  const isFromSplits = accessMethodOf({ accessMethod }).hasLeaves && isOnlyInserted && growth <= SPLIT_GROWTH;
  return because(isFromSplits ? "page-splits" : "sparse-leaves", counters);
}

/** The gain's largest part decides. `deadBytes` is the part that is entries of dead rows. */
export function causeOfBloat(
  subject: Subject,
  context: RuleContext,
  { sizeBytes, rebuiltBytes, deadBytes }: Record<"sizeBytes" | "rebuiltBytes" | "deadBytes", number>,
): Cause {
  const { source, freePageBytes, deletedPages, emptyPages, unmergedBytes } = subject.figures;
  const freeBytes = freePageBytes ?? context.blockBytes * ((deletedPages ?? 0) + (emptyPages ?? 0));
  const packed = source === "pgstattuple" ? packedBytes(subject, context) : null;
  const surplusBytes = packed === null ? 0 : Math.max(0, packed - rebuiltBytes - deadBytes);
  const roomBytes = sizeBytes - rebuiltBytes - deadBytes - freeBytes - surplusBytes - (unmergedBytes ?? 0);
  const parts: [CauseKind | null, string, number][] = [
    ["dead-rows", "Dead rows", deadBytes],
    ["free-pages", "Free pages", freeBytes],
    ["unmerged-duplicates", "Unmerged duplicates", unmergedBytes ?? 0],
    ["surplus-entries", "Entries beyond the live rows' need", surplusBytes],
    [null, "Unused room", roomBytes],
  ];
  const [kind] = parts.reduce((largest, part) => (part[2] > largest[2] ? part : largest));
  const amounts = Object.fromEntries(
    parts.map(([, label, bytes]) => [label, bytes >= context.blockBytes && formatBytes(bytes)]),
  );
  if (kind) return because(kind, amounts);
  const cause = causeOfRoom(subject, 1 + roomBytes / Math.max(rebuiltBytes, 1));
  return { ...cause, evidence: [...evidence(amounts), ...cause.evidence] };
}
