import { describeHolder } from "../../catalog/format.ts";
import type { Horizon, HorizonHolder } from "../../catalog/model/horizon.ts";
import type { TableActivity } from "../../catalog/model/usage.ts";
import { formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { formatSpan } from "../../platform/format/times.ts";
import { enableAutovacuum, release } from "../actions/holdback.ts";
import type { Action } from "../model.ts";
import type { RuleContext } from "./subject.ts";

// Why VACUUM has not removed a table's dead rows.

const OLD_MS = 60_000;
const OLD_TRANSACTIONS = 1_000_000;
/** Autovacuum returns every minute or so to a table that it cannot clean. */
const RECENT_VACUUM_MS = 5 * 60_000;

/** An index or a table, as far as its vacuuming goes. */
export interface Vacuumed {
  schema: string;
  structure: { quotedTable: string };
  activity: Pick<TableActivity, "hasAutovacuum" | "vacuumedAt"> | null;
}

export interface Holdback {
  /** `vacuum-due`: nothing is in the way. */
  kind: HorizonHolder["kind"] | "autovacuum-off" | "vacuum-due" | "unknown";
  /** VACUUM cannot remove the dead tuples now. */
  isBlocked?: true;
  cause: string;
  actions: Action[];
  cautions: string[];
}

/** A busy server always has an oldest snapshot, and it may have begun after the rows died. So a running session is blamed only if it is very old or a VACUUM has run during it. */
export function isToBlame({ at, ageTransactions, holder }: Horizon, vacuumedAt: string | null): boolean {
  if (!holder || ageTransactions === 0) return false;
  if (holder.isActive === false || ageTransactions >= OLD_TRANSACTIONS) return true;
  const [nowMs, vacuumedMs] = [Date.parse(at), vacuumedAt ? Date.parse(vacuumedAt) : 0];
  if (!holder.since) return nowMs - vacuumedMs < RECENT_VACUUM_MS;
  const isAbandoned = holder.kind === "prepared-transaction" && nowMs - Date.parse(holder.since) >= OLD_MS;
  return isAbandoned || vacuumedMs > Date.parse(holder.since);
}

export function findHoldback(
  subject: Vacuumed,
  { conditions }: RuleContext,
  dead = "dead entries",
): Holdback {
  if (!conditions) {
    const cause = "A standby cannot show what is holding VACUUM back. Check the primary.";
    return { kind: "unknown", cause, actions: [], cautions: [] };
  }
  const { horizon, hasAutovacuum } = conditions;
  const { activity } = subject;
  const isOff = !hasAutovacuum || activity?.hasAutovacuum === false;
  const off = `Autovacuum is turned off for ${hasAutovacuum ? "this table" : "the whole server"}.`;
  const enable = isOff ? [enableAutovacuum(subject, conditions)] : [];
  if (!horizon) {
    const cause = `Leafwatch could not read what is holding VACUUM back.${isOff ? ` ${off}` : ""}`;
    return { kind: isOff ? "autovacuum-off" : "unknown", cause, actions: enable, cautions: [] };
  }
  if (horizon.holder && isToBlame(horizon, activity?.vacuumedAt ?? null)) {
    const reach = formatCounted(horizon.ageTransactions, "transaction");
    return {
      kind: horizon.holder.kind,
      isBlocked: true,
      cause: `${describeHolder(horizon.holder, horizon.at)}${horizon.holder.since ? "," : ""} holds the xmin horizon back by ${reach}. VACUUM cannot remove tuples that were deleted or updated since.${isOff ? ` ${off}` : ""}`,
      actions: [release(horizon.holder, horizon.at), ...enable],
      cautions: [],
    };
  }
  const cautions = horizon.holder
    ? [
        `If VACUUM does not remove the ${dead}, check the oldest snapshot: ${describeHolder(horizon.holder, horizon.at).replace(/^./, (first) => first.toLowerCase())}.`,
      ]
    : [];
  if (isOff) return { kind: "autovacuum-off", cause: off, actions: enable, cautions };
  const cause =
    "Nothing is known to be holding VACUUM back. Autovacuum has not kept up with the dead tuples.";
  return { kind: "vacuum-due", cause, actions: [], cautions };
}

export function holdbackEvidence(
  { activity }: Vacuumed,
  { conditions }: RuleContext,
): Record<string, string | null> {
  if (!conditions?.horizon) return {};
  const { at, holder, ageTransactions } = conditions.horizon;
  const sinceVacuum =
    activity?.vacuumedAt && `${formatSpan(Date.parse(at) - Date.parse(activity.vacuumedAt))} earlier`;
  return {
    "Last vacuum": activity && (sinceVacuum || "none recorded"),
    "Age of the xmin horizon": formatCount(ageTransactions),
    "Oldest snapshot": holder && ageTransactions > 0 ? describeHolder(holder, at) : null,
  };
}
