import type { OperationKind } from "../../findings/model.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { describeSession } from "../format.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { ConcurrentSession, ServerConditions } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";
import { failed, passed, warned } from "./results.ts";

// Which other sessions stand in an operation's way.

/** A younger transaction is ordinary traffic. */
const NOTABLE_MS = 5000;
/** Our lock request cancels a plain autovacuum. One that has run for longer than this is left to finish. */
const EXPENDABLE_AUTOVACUUM_MS = 60_000;

export function transactionCheck(
  kind: OperationKind,
  conditions: ServerConditions,
  limits: Limits,
): SafetyCheck {
  const { otherSessions, seesAll, login } = conditions;
  const limitMs = 1000 * (limits.maxTransactionSeconds ?? Number.POSITIVE_INFINITY);
  const old = otherSessions.filter(
    ({ transactionMs, hasSnapshot, buildsPlainIndex, locksTable, autovacuum, isRival, conflictingLock }) =>
      (transactionMs ?? 0) > Math.min(NOTABLE_MS, limitMs) &&
      !autovacuum &&
      !isRival &&
      !conflictingLock &&
      (kind === "vacuum" ? hasSnapshot : locksTable || (hasSnapshot && !buildsPlainIndex)),
  );
  const [oldest] = old;
  if (oldest) {
    const others = old.length > 1 ? ` and ${formatCounted(old.length - 1, "younger one")}` : "";
    const who = `${describeSession(oldest)}${others}`;
    const fix = "Let that transaction end first.";
    if (kind === "vacuum")
      return warned("transactions", `VACUUM must keep the rows that ${who} can still see.`, fix);
    const summary = `The ${kind} would wait for ${who}.`;
    const tooOld = old.filter(({ transactionMs }) => (transactionMs ?? 0) > limitMs);
    if (tooOld.length === 0) return warned("transactions", summary, fix);
    // A snapshot delays every rebuild in the database, and a lock only those on its table.
    return failed("transactions", summary, fix, !tooOld.some(({ hasSnapshot }) => hasSnapshot));
  }
  if (seesAll) return passed("transactions", "No old transaction is in the way.");
  return warned(
    "transactions",
    "The age of other roles' transactions is hidden from this login.",
    `Run: GRANT pg_read_all_stats TO ${login.quotedRole};`,
  );
}

/** Whether it is an autovacuum that we may cancel. One whose age is hidden may be old, or be preventing wraparound. */
export function givesWay({ autovacuum, transactionMs }: ConcurrentSession): boolean {
  return autovacuum === "plain" && transactionMs !== null && transactionMs < EXPENDABLE_AUTOVACUUM_MS;
}

/** A preview only warns of another operation, since one that is queued waits its turn. */
export function maintenanceCheck(
  { otherSessions, hasRival }: ServerConditions,
  isStarting: boolean,
): SafetyCheck {
  const rival = "Leafwatch is running another operation on this server, and runs one at a time.";
  if (hasRival && isStarting) return failed("maintenance", rival, "Let it end first.");
  const holders = otherSessions.filter(({ conflictingLock, isRival }) => conflictingLock && !isRival);
  const stubborn = holders.find((holder) => !givesWay(holder));
  if (stubborn) {
    const doing =
      stubborn.autovacuum === "wraparound"
        ? "is vacuuming it to prevent wraparound"
        : `holds a ${stubborn.conflictingLock}`;
    return failed(
      "maintenance",
      `The table is busy: ${describeSession(stubborn)} ${doing}.`,
      "Let it finish first.",
      true,
    );
  }
  if (hasRival) return warned("maintenance", rival);
  if (holders.length > 0)
    return warned("maintenance", "Autovacuum is running on the table, and PostgreSQL will cancel it.");
  return passed("maintenance", "No other maintenance is running on the table.");
}
