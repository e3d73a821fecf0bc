import { isRebuildLeftover } from "../catalog/model/listing.ts";
import { indexExists } from "../catalog/queries/indexes.ts";
import { tableExists } from "../catalog/queries/tables.ts";
import { isStatementError, LOCK_TIMEOUT_MS, type Session } from "../platform/connections/session.ts";
import { formatDuration } from "../platform/format/quantities.ts";
import type { Skip } from "../runs/model.ts";

export const GONE: Skip = { kind: "gone", reason: "Dropped or rebuilt after it was listed." };

export function invalid(name: string): Skip {
  const cause = isRebuildLeftover(name)
    ? "left by a REINDEX CONCURRENTLY that was interrupted or is still running"
    : "its build failed or is still running";
  return { kind: "limit", reason: `Invalid: ${cause}, so it is not scanned.` };
}

export const LOCKED: Skip = {
  kind: "error",
  reason: `Locked by another session. Leafwatch waits ${formatDuration(LOCK_TIMEOUT_MS)} at most.`,
};

export const CONNECTION_LOST: Skip = { kind: "error", reason: "The connection was lost during its scan." };

export const UNCHANGED: Skip = {
  kind: "unchanged",
  reason: "Its table shows no writes and no vacuum since it was measured.",
};

export const AWAITS_FULL_SCAN: Skip = {
  kind: "postponed",
  reason: "Too large for the budget, so it waits for its next full scan.",
};

const LIMITS = {
  pages: "page budget was spent",
  time: "time limit was reached",
  hours: "allowed hours ended",
};

export function postponed(limit: keyof typeof LIMITS): Skip {
  return { kind: "postponed", reason: `The run's ${LIMITS[limit]}.` };
}

export const UNLOGGED_ON_STANDBY: Skip = {
  kind: "limit",
  reason: "Unlogged, so it has no pages on a standby. Measure it on the primary.",
};

export function needsExtension(accessMethod: string): Skip {
  return {
    kind: "limit",
    reason: `Size only: reading the pages of ${accessMethod} indexes needs the leafwatch extension.`,
  };
}

/** For a table that cannot be read. `reason` is a sentence. */
export function sizeOnly(reason: string): Skip {
  return { kind: "limit", reason };
}

export const TABLE_NOT_READABLE: Skip = sizeOnly(
  "This role may not read the table's rows. Grant it pg_read_all_data, or use version 1.1 of the leafwatch extension.",
);

export const KEEPS_CHANGING: Skip = {
  kind: "error",
  reason: "It was rebuilt during every attempt to scan it.",
};

async function explain(error: unknown, exists: () => Promise<boolean>): Promise<Skip> {
  if (!isStatementError(error)) throw error;
  // A dropped relation has no error code of its own.
  if (!(await exists())) return GONE;
  if (error.code === "55P03") return LOCKED;
  return { kind: "error", reason: `The server said: ${error.message} (${error.code}).` };
}

/** Turns one index's failure into its reason. Rethrows what ends the whole run. */
export function skipAfterFailure(session: Session, index: { oid: number }, error: unknown): Promise<Skip> {
  return explain(error, () => indexExists(session, index.oid));
}

export function skipAfterTableFailure(session: Session, oid: number, error: unknown): Promise<Skip> {
  return explain(error, () => tableExists(session, oid));
}
