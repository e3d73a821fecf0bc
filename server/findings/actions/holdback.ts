import type { Conditions, HolderTask, HorizonHolder } from "../../catalog/model/horizon.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";

// How to let VACUUM work again. A statement may be pasted hours later, so it repeats what was seen as its
// condition, and does nothing once that has changed.

const NO_LOCK = "None.";
const DECISION = { ...ROUTINE_SQL, effect: "other", needsDecision: true } as const;

/** For a choice that takes knowledge which Leafwatch lacks. */
function readOnlyAction(purpose: string, statement: string): Action {
  return {
    ...ROUTINE_SQL,
    effect: "other",
    purpose,
    statement,
    lock: NO_LOCK,
    undo: "There is nothing to undo: the statement only reads.",
    undoStatement: null,
  };
}

function irreversibleAction(purpose: string, statement: string, loss: string): Action {
  return {
    ...DECISION,
    purpose,
    statement,
    lock: NO_LOCK,
    undo: `This cannot be undone: ${loss}.`,
    undoStatement: null,
  };
}

const ROLLS_BACK = "the transaction rolls back, and its client must retry it";

const LEAVE_RUNNING: Record<HolderTask, string> = {
  "index-build":
    "The session is building an index. Let it finish: terminating a concurrent build leaves an invalid index.",
  backup: "The session is taking a backup. Let it finish.",
  replication:
    "The session belongs to logical replication, and would start over if it were terminated. Let it finish.",
  background: "This is a background process, which the server would only restart. Let it finish.",
  leafwatch: "The session is a Leafwatch scan or operation. Let it finish, or cancel it in Leafwatch.",
  hidden:
    "Leafwatch's role cannot see what the session is doing. Check it as a member of pg_read_all_stats before you terminate it.",
};

function releaseSession({ name, xid, since, task }: HorizonHolder): Action {
  const which = `pid = ${name} AND '${xid}' IN (backend_xmin::text, backend_xid::text)`;
  if (task || !since)
    return readOnlyAction(
      task ? LEAVE_RUNNING[task] : "See what the session is doing, and ask its owner to end the transaction.",
      `SELECT pid, backend_type, usename, state, xact_start, query FROM pg_stat_activity WHERE ${which};`,
    );
  return irreversibleAction(
    "Ask the session's owner to end the transaction. Failing that, terminate the session.",
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${which} AND xact_start = '${since}';`,
    ROLLS_BACK,
  );
}

/** Many sessions of a standby can share one xmin. Pasted on the primary, this ends none. */
function releaseStandby({ xid }: HorizonHolder, seenAt: string): Action {
  return irreversibleAction(
    "On the standby, let the oldest query finish, or terminate it.",
    [
      "SELECT pg_terminate_backend(pid) FROM (",
      "  SELECT pid FROM pg_stat_activity",
      `  WHERE pg_is_in_recovery() AND backend_xmin::text = '${xid}' AND xact_start < '${seenAt}'`,
      "    AND backend_type = 'client backend' AND application_name NOT IN ('pg_dump', 'pg_dumpall')",
      "  ORDER BY xact_start LIMIT 1) AS oldest;",
    ].join("\n"),
    ROLLS_BACK,
  );
}

export function release(holder: HorizonHolder, seenAt: string): Action {
  const { kind, literal, xid, isActive } = holder;
  if (kind === "transaction") return releaseSession(holder);
  if (kind === "prepared-transaction")
    return readOnlyAction(
      "Find out from the transaction manager whether to commit or roll back, because other servers may have committed their part. This query prints both statements. Run the right one in the transaction's database.",
      [
        "SELECT database, owner, prepared,",
        "  format('COMMIT PREPARED %L;', gid) AS to_commit, format('ROLLBACK PREPARED %L;', gid) AS to_roll_back",
        `FROM pg_prepared_xacts WHERE gid = ${literal} AND transaction::text = '${xid}';`,
      ].join("\n"),
    );
  if (kind === "slot" && !isActive)
    return irreversibleAction(
      "Reconnect the slot's standby. If the standby is gone for good, drop the slot. The statement does nothing if the standby has reconnected since the last snapshot.",
      `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ${literal} AND NOT active AND xmin::text = '${xid}';`,
      "a standby that used the slot may need a new base backup",
    );
  return releaseStandby(holder, seenAt);
}

export function enableAutovacuum(
  { structure, schema }: { schema: string; structure: { quotedTable: string } },
  conditions: Conditions,
): Action {
  const unless = "unless you run VACUUM on a schedule of your own";
  const undo = "Turn it off again.";
  if (conditions.hasAutovacuum) {
    const option = `${schema === "pg_toast" ? "toast." : ""}autovacuum_enabled`;
    const set = (value: string): string => `ALTER TABLE ${structure.quotedTable} SET (${option} = ${value});`;
    const lock = "SHARE UPDATE EXCLUSIVE on the table, briefly.";
    return {
      ...DECISION,
      purpose: `Turn autovacuum on, ${unless}.`,
      statement: set("on"),
      lock,
      undo,
      undoStatement: set("off"),
    };
  }
  const setting = conditions.tracksCounts === false ? "track_counts" : "autovacuum";
  const purpose =
    setting === "autovacuum"
      ? `Turn autovacuum on, ${unless}.`
      : "Turn track_counts on: autovacuum cannot run without it.";
  if (conditions.allowsAlterSystem === false)
    return readOnlyAction(
      `${purpose} This server does not allow ALTER SYSTEM, so change the setting in your provider's parameters. The statement shows whether the change has taken effect.`,
      `SHOW ${setting};`,
    );
  const set = (value: string): string => `ALTER SYSTEM SET ${setting} = ${value};\nSELECT pg_reload_conf();`;
  return { ...DECISION, purpose, statement: set("on"), lock: NO_LOCK, undo, undoStatement: set("off") };
}
