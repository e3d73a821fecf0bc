import { formatCount } from "../../format/quantities.ts";
import { formatSpan } from "../../format/times.ts";
import type { Action } from "../../model/finding.ts";
import type { Horizon, HorizonHolder } from "../../model/horizon.ts";
import type { Subject, Surroundings } from "./subject.ts";

// Why VACUUM has not removed a table's dead rows.

const OLD_MS = 60_000;
const OLD_TRANSACTIONS = 1_000_000;
/** Autovacuum returns every minute or so to a table that it cannot clean. */
const RECENT_VACUUM_MS = 5 * 60_000;
const NO_LOCK = "None.";

export interface Holdback {
  /** `vacuum-due`: nothing is in the way. */
  kind: HorizonHolder["kind"] | "autovacuum-off" | "vacuum-due" | "unknown";
  cause: string;
  actions: Action[];
  cautions: string[];
}

function describeHolder({ kind, name, detail, since, isActive }: HorizonHolder, at: string): string {
  const age = since ? ` for ${formatSpan(Date.parse(at) - Date.parse(since))}` : "";
  if (kind === "transaction")
    return `The transaction of process ${name}${detail ? ` (${detail})` : ""}, open${age}`;
  if (kind === "prepared-transaction") return `The prepared transaction "${name}", waiting${age}`;
  if (kind === "slot") return `The ${isActive ? "" : "inactive "}replication slot "${name}"`;
  return `Feedback from the standby "${name}"`;
}

/** A busy server always has an oldest snapshot. A report that began after the rows died is not in their way, so age alone blames no session. */
function isToBlame({ at, ageTransactions, holder }: Horizon, vacuumedAt: string | null): boolean {
  if (!holder || ageTransactions === 0) return false;
  if (holder.isActive === false || ageTransactions >= OLD_TRANSACTIONS) return true;
  const [nowMs, vacuumedMs] = [Date.parse(at), vacuumedAt ? Date.parse(vacuumedAt) : 0];
  if (!holder.since) return nowMs - vacuumedMs < RECENT_VACUUM_MS;
  const isAbandoned = holder.kind === "prepared-transaction" && nowMs - Date.parse(holder.since) >= OLD_MS;
  return isAbandoned || vacuumedMs > Date.parse(holder.since);
}

function release({ kind, name, literal, xid, isActive }: HorizonHolder): Action {
  const lasting = { lock: NO_LOCK, undoStatement: null };
  if (kind === "prepared-transaction") {
    return {
      purpose:
        "Ask its transaction manager whether it should commit. If not, roll it back, in its own database.",
      statement: `ROLLBACK PREPARED ${literal};`,
      undo: "It cannot be undone: the transaction's changes are lost.",
      ...lasting,
    };
  }
  if (kind === "slot" && !isActive) {
    return {
      purpose: "Bring its standby back. If that is gone for good, drop the slot.",
      statement: `SELECT pg_drop_replication_slot(${literal});`,
      undo: "It cannot be undone: a standby that used the slot may need a new base backup.",
      ...lasting,
    };
  }
  // Naming the transaction id keeps stale advice from hitting whatever has that process id by then.
  const which = `${kind === "transaction" ? `pid = ${name} AND ` : ""}'${xid}' IN (backend_xmin::text, backend_xid::text)`;
  return {
    purpose:
      kind === "transaction"
        ? "Have its owner end the transaction. Failing that, end the session."
        : "On the standby, let the oldest query finish, or end it.",
    statement: `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${which};`,
    undo: "It cannot be undone: the transaction rolls back, and its client must try again.",
    ...lasting,
  };
}

function enableAutovacuum({ structure, schema }: Subject, isOffForServer: boolean): Action {
  const purpose = "Turn autovacuum on, unless a schedule of your own takes its place.";
  const undo = "Turn it off again.";
  if (isOffForServer) {
    const set = (value: string): string =>
      `ALTER SYSTEM SET autovacuum = ${value};\nSELECT pg_reload_conf();`;
    return { purpose, statement: set("on"), lock: NO_LOCK, undo, undoStatement: set("off") };
  }
  const option = `${schema === "pg_toast" ? "toast." : ""}autovacuum_enabled`;
  const set = (value: string): string => `ALTER TABLE ${structure.quotedTable} SET (${option} = ${value});`;
  const lock = "SHARE UPDATE EXCLUSIVE on the table, for a moment.";
  return { purpose, statement: set("on"), lock, undo, undoStatement: set("off") };
}

export function findHoldback(subject: Subject, { conditions }: Surroundings): Holdback {
  if (!conditions) {
    const cause = "A standby cannot tell what holds VACUUM back. Look at the primary too.";
    return { kind: "unknown", cause, actions: [], cautions: [] };
  }
  const { horizon, hasAutovacuum } = conditions;
  if (!horizon)
    return {
      kind: "unknown",
      cause: "The server would not say what holds VACUUM back.",
      actions: [],
      cautions: [],
    };
  const { activity } = subject;
  const isOff = !hasAutovacuum || activity?.hasAutovacuum === false;
  const off = `Autovacuum is turned off for ${hasAutovacuum ? "this table" : "the whole server"}.`;
  const enable = isOff ? [enableAutovacuum(subject, !hasAutovacuum)] : [];
  if (horizon.holder && isToBlame(horizon, activity?.vacuumedAt ?? null)) {
    const reach = `${formatCount(horizon.ageTransactions)} ${horizon.ageTransactions === 1 ? "transaction" : "transactions"}`;
    return {
      kind: horizon.holder.kind,
      cause: `${describeHolder(horizon.holder, horizon.at)}${horizon.holder.since ? "," : ""} holds the xmin horizon ${reach} back. VACUUM cannot remove rows that died after that.${isOff ? ` ${off}` : ""}`,
      actions: [release(horizon.holder), ...enable],
      cautions: [],
    };
  }
  const cautions = horizon.holder
    ? [
        `If VACUUM leaves them, look at the oldest snapshot: ${describeHolder(horizon.holder, horizon.at).replace(/^./, (first) => first.toLowerCase())}.`,
      ]
    : [];
  if (isOff) return { kind: "autovacuum-off", cause: off, actions: enable, cautions };
  const cause = "Nothing is known to hold VACUUM back: rows have died faster than autovacuum came for them.";
  return { kind: "vacuum-due", cause, actions: [], cautions };
}

export function holdbackEvidence(
  { activity }: Subject,
  { conditions }: Surroundings,
): Record<string, string | null> {
  if (!conditions?.horizon) return {};
  const { at, holder, ageTransactions } = conditions.horizon;
  const sinceVacuum =
    activity?.vacuumedAt && `${formatSpan(Date.parse(at) - Date.parse(activity.vacuumedAt))} earlier`;
  return {
    "Last vacuum": activity && (sinceVacuum || "none counted"),
    "Age of the xmin horizon": formatCount(ageTransactions),
    "Oldest snapshot": holder && ageTransactions > 0 ? describeHolder(holder, at) : null,
  };
}
