import type { Conditions, HolderTask, HorizonHolder } from "../../catalog/model/horizon.ts";
import type { Action } from "../model.ts";
import type { Subject } from "../rules/subject.ts";

// How to let VACUUM work again. A statement may be pasted hours later, so it repeats what was seen as its
// condition, and does nothing once that has changed.

const NO_LOCK = "None.";

/** For a choice that takes knowledge which Leafwatch lacks. */
function readOnlyAction(purpose: string, statement: string): Action {
  return { purpose, statement, lock: NO_LOCK, undo: "It only reads.", undoStatement: null };
}

function irreversibleAction(purpose: string, statement: string, loss: string): Action {
  return { purpose, statement, lock: NO_LOCK, undo: `It cannot be undone: ${loss}.`, undoStatement: null };
}

const ROLLS_BACK = "the transaction rolls back, and its client must try again";

const LEAVE_RUNNING: Record<HolderTask, string> = {
  "index-build":
    "It is building an index. Let it finish: a concurrent build that is ended leaves an invalid index.",
  backup: "It is a backup. Let it finish.",
  replication: "It works for logical replication, and would start over if it were ended. Let it finish.",
  background: "It is a background process of the server, and would be started again. Let it finish.",
  leafwatch: "It is a scan or an operation of Leafwatch's. Let it finish, or cancel it in Leafwatch.",
  hidden: "This role may not see what it does. Look as a member of pg_read_all_stats before you end it.",
};

function releaseSession({ name, xid, since, task }: HorizonHolder): Action {
  const which = `pid = ${name} AND '${xid}' IN (backend_xmin::text, backend_xid::text)`;
  if (task || !since)
    return readOnlyAction(
      task ? LEAVE_RUNNING[task] : "See what it does, and have its owner end the transaction.",
      `SELECT pid, backend_type, usename, state, xact_start, query FROM pg_stat_activity WHERE ${which};`,
    );
  return irreversibleAction(
    "Have its owner end the transaction. Failing that, end the session.",
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${which} AND xact_start = '${since}';`,
    ROLLS_BACK,
  );
}

/** Many sessions of a standby can share one xmin. Pasted on the primary, this ends none. */
function releaseStandby({ xid }: HorizonHolder, seenAt: string): Action {
  return irreversibleAction(
    "On the standby, let the oldest query finish, or end it.",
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
      "Ask its transaction manager how it must end, since other servers may have committed their part. This prints both statements, to be run in its database.",
      [
        "SELECT database, owner, prepared,",
        "  format('COMMIT PREPARED %L;', gid) AS to_commit, format('ROLLBACK PREPARED %L;', gid) AS to_roll_back",
        `FROM pg_prepared_xacts WHERE gid = ${literal} AND transaction::text = '${xid}';`,
      ].join("\n"),
    );
  if (kind === "slot" && !isActive)
    return irreversibleAction(
      "Bring its standby back. If that is gone for good, drop the slot. This does nothing if the standby has been back since.",
      `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ${literal} AND NOT active AND xmin::text = '${xid}';`,
      "a standby that used the slot may need a new base backup",
    );
  return releaseStandby(holder, seenAt);
}

export function enableAutovacuum({ structure, schema }: Subject, conditions: Conditions): Action {
  const unless = "unless a schedule of your own takes its place";
  const undo = "Turn it off again.";
  if (conditions.hasAutovacuum) {
    const option = `${schema === "pg_toast" ? "toast." : ""}autovacuum_enabled`;
    const set = (value: string): string => `ALTER TABLE ${structure.quotedTable} SET (${option} = ${value});`;
    const lock = "SHARE UPDATE EXCLUSIVE on the table, for a moment.";
    return {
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
      `${purpose} This server takes no ALTER SYSTEM, so set it in the service's parameters. This shows whether it has taken effect.`,
      `SHOW ${setting};`,
    );
  const set = (value: string): string => `ALTER SYSTEM SET ${setting} = ${value};\nSELECT pg_reload_conf();`;
  return { purpose, statement: set("on"), lock: NO_LOCK, undo, undoStatement: set("off") };
}
