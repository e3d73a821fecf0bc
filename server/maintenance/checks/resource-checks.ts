import { formatBytes, formatCounted, formatDuration } from "../../platform/format/quantities.ts";
import type { SafetyCheck, Step } from "../model/operation.ts";
import type { ServerConditions } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";
import { canBeJudged, describeExcessLag, watchedStandbys } from "../operation/guards.ts";
import { diskBytesOf, type StepCost } from "./cost.ts";
import { failed, passed, warned } from "./results.ts";

// Whether the server can afford an operation now.

export function lagCheck({ standbys, login }: ServerConditions, limits: Limits): SafetyCheck {
  const watched = watchedStandbys(standbys, limits);
  if (watched.length === 0) return passed("lag", "No standby is connected, apart from any that are ignored.");
  if (limits.maxLagBytes === null && limits.maxLagSeconds === null)
    return warned("lag", "No limit is set on replication lag.");
  if (watched.some(({ bytes, ms }) => bytes === null && ms === null))
    return failed(
      "lag",
      "This server has standbys, and their lag is hidden from this login.",
      `Run: GRANT pg_read_all_stats TO ${login.quotedRole};`,
    );
  if (!watched.every((standby) => canBeJudged(standby, limits)))
    return failed(
      "lag",
      "Aurora reports replica lag only as a time, but the only lag limit set is in bytes.",
      "Set maxLagSeconds.",
    );
  const excessLag = describeExcessLag(standbys, limits);
  if (excessLag)
    return failed("lag", excessLag, "Let it catch up. If it lags on purpose, add it to ignoredStandbys.");
  const worst = watched.some(({ bytes }) => bytes === null)
    ? formatDuration(Math.max(...watched.map(({ ms }) => ms ?? 0)))
    : formatBytes(Math.max(...watched.map(({ bytes }) => bytes ?? 0)));
  return passed("lag", `Replay is at most ${worst} behind, on ${formatCounted(watched.length, "standby")}.`);
}

/** An inactive slot or a failing archiver would also retain all the WAL that the operation writes. */
export function walCheck(
  { slots, archiver, login }: ServerConditions,
  walBytes: number,
  limits: Limits,
): SafetyCheck {
  const holders = slots.map(({ name, isActive, retainedBytes, safeBytes }) => ({
    who: `${isActive ? "Slot" : "Inactive slot"} "${name}"`,
    fix: isActive
      ? "Let its consumer catch up."
      : "Start its consumer, or drop the slot if it is not needed.",
    ...{ isStopped: !isActive, retainedBytes, safeBytes },
  }));
  if (archiver && archiver.backlogBytes !== null)
    holders.push({
      who: archiver.isFailing ? "The archiver is failing, and" : "The archiver",
      fix: archiver.isFailing
        ? "Fix archive_command: the server's log says why it fails."
        : "Let it catch up.",
      ...{ isStopped: archiver.isFailing, retainedBytes: archiver.backlogBytes, safeBytes: null },
    });
  const limit = limits.maxRetainedWalBytes ?? Number.POSITIVE_INFINITY;
  const checks = holders.flatMap(({ who, fix, isStopped, retainedBytes, safeBytes }) => {
    const added = isStopped ? walBytes : 0;
    const holds = `${who} holds ${formatBytes(retainedBytes)} of WAL${added > 0 ? `, and would keep ${formatBytes(added)} more` : ""}.`;
    if (retainedBytes + added > limit)
      return failed("wal", `${holds} The limit is ${formatBytes(limit)}.`, fix, retainedBytes < limit);
    if (safeBytes !== null && safeBytes < walBytes)
      return (isStopped ? failed : warned)(
        "wal",
        `${holds} That could exceed max_slot_wal_keep_size and invalidate the slot.`,
        fix,
      );
    return isStopped ? warned("wal", holds, fix) : [];
  });
  if (archiver?.backlogBytes === null)
    checks.push(
      (archiver.isFailing && limits.maxRetainedWalBytes !== null ? failed : warned)(
        "wal",
        `How much WAL waits for the archiver${archiver.isFailing ? ", which is failing," : ""} is hidden from this login.`,
        `Run: GRANT pg_monitor TO ${login.quotedRole};`,
      ),
    );
  return (
    checks.find(({ status }) => status === "failed") ??
    checks[0] ??
    passed("wal", "No slot or archiver is holding WAL back.")
  );
}

function sizeLimitFault(steps: Step[], { maxIndexBytes }: Limits): SafetyCheck | null {
  if (maxIndexBytes === null) return null;
  // A new index has only its predicted size.
  const sizeOf = ({ before }: Step): number | null => before.sizeBytes ?? before.rebuiltBytes;
  const large = steps.find((step) => (sizeOf(step) ?? Number.POSITIVE_INFINITY) > maxIndexBytes);
  if (!large) return null;
  const found = `The size of ${large.quotedName} is ${formatBytes(sizeOf(large))}`;
  return failed(
    "room",
    `${found}, and the limit is ${formatBytes(maxIndexBytes)}.`,
    "Check that there is enough free disk space, then raise maxIndexBytes.",
    true,
  );
}

/** `peak` is the step that needs the most. */
export function roomCheck(
  { disks }: ServerConditions,
  steps: Step[],
  peak: StepCost,
  limits: Limits,
): SafetyCheck {
  const overLimit = sizeLimitFault(steps, limits);
  if (overLimit) return overLimit;
  if (peak.copyBytes === null)
    return failed(
      "room",
      "The index's size could not be read, so the disk space that it needs is unknown.",
      "Try again.",
      true,
    );
  const wal = peak.walBytes === 0 ? "" : `, and up to ${formatBytes(peak.walBytes)} for WAL`;
  const needs = `It needs ${formatBytes(diskBytesOf(peak))} of disk${wal}.`;
  if (!disks) {
    const fix =
      limits.maxIndexBytes === null
        ? "Check it yourself. To refuse indexes above a size, set maxIndexBytes."
        : null;
    return warned("room", `Leafwatch cannot see the free disk space. ${needs}`, fix);
  }
  const uses = [
    { ...disks.index, bytes: peak.copyBytes },
    { ...disks.sort, bytes: peak.sortBytes },
    { ...(disks.wal ?? disks.sort), bytes: peak.walBytes ?? 0 },
  ];
  const neededOn = (device: number): number =>
    uses.reduce((sum, use) => sum + (use.device === device ? use.bytes : 0), limits.minFreeBytes);
  const full = uses.find(({ device, freeBytes }) => freeBytes < neededOn(device));
  const free = `${needs} ${formatBytes(disks.index.freeBytes)} are free.`;
  if (!full)
    return disks.wal || peak.walBytes === 0
      ? passed("room", free)
      : warned(
          "room",
          `${free} The free space for pg_wal is unknown.`,
          "If it has a disk of its own, check that yourself.",
        );
  const reserve = `${formatBytes(limits.minFreeBytes)} must stay free`;
  return failed(
    "room",
    `${needs} Only ${formatBytes(full.freeBytes)} are free, and ${reserve}.`,
    "Make room first.",
    full.freeBytes > limits.minFreeBytes,
  );
}
