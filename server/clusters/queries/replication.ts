import { readOne, type Session } from "../../platform/connections/session.ts";
import { sql } from "../../platform/connections/sql.ts";
import { IS_AURORA } from "./managed-services.ts";
import { OptionalReadings } from "./optional-readings.ts";

// Who needs a primary's WAL, and how far behind they are.

/** Decides which views and functions the statements below may name. */
export interface ReplicationKind {
  isAurora: boolean;
  isArchiving: boolean;
  /** Why the server does not give its WAL position. Null if it does. */
  positionRefusal: string | null;
}

export async function readReplicationKind(session: Session): Promise<ReplicationKind> {
  const kind = await readOne<Omit<ReplicationKind, "positionRefusal">>(
    session,
    sql`SELECT ${IS_AURORA} AS "isAurora", current_setting('archive_mode') <> 'off' AS "isArchiving"`,
  );
  const optional = new OptionalReadings();
  await optional.attempt("walPosition", () => session.read(sql`SELECT pg_current_wal_lsn()`));
  return { ...kind, positionRefusal: optional.reasonFor("walPosition") };
}
