import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import {
  DEFERRABLE_CAUTION,
  NO_OPERATION_ON_CATALOGS,
  TIMESCALEDB_CATALOG_CAUTION,
  UPSERT_CAUTION,
} from "../../findings/format.ts";
import type { OperationKind } from "../../findings/model.ts";
import { hasUnwritableName, UNWRITABLE_NAME } from "../../platform/format/sql-text.ts";
import {
  confinesIndexFunctions,
  copiesDeferrableKeyAsImmediate,
  isTooOld,
  isUntested,
  mayCorruptConcurrentBuilds,
  OLDEST_MAJOR,
} from "../../platform/model/versions.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { LoginFacts, Rights, ServerConditions } from "../model/server-state.ts";
import { failed, passed, warned } from "./results.ts";

// Whether this login may do this to these indexes at all.

export function connectionCheck({
  login,
  isDirect,
  isSameNode,
}: Pick<ServerConditions, "login" | "isDirect" | "isSameNode">): SafetyCheck {
  if (login.isStandby) return failed("connection", "This server is a standby.", "Run it on the primary.");
  if (!isDirect)
    return failed(
      "connection",
      "The connection goes through a pooler, so timeouts and cancel requests may not work.",
      "It needs a direct connection: give PostgreSQL's own host and port.",
    );
  if (isSameNode === null)
    return failed(
      "connection",
      "The server's start time cannot be read, so Leafwatch cannot confirm that both logins reach the same server.",
      "Grant both logins EXECUTE on pg_postmaster_start_time().",
    );
  if (!isSameNode)
    return failed(
      "connection",
      "The maintenance login reaches a different server than the monitoring login, or the server has just restarted.",
      "Check the login's host and port.",
    );
  if (login.isReadOnly)
    return failed(
      "connection",
      `Role ${login.quotedRole} is read-only here (default_transaction_read_only).`,
      "Use a separate login for maintenance.",
    );
  return passed("connection", `Connected directly to the primary, as ${login.quotedRole}.`);
}

export function releaseCheck(kind: OperationKind, { version, versionNumber }: LoginFacts): SafetyCheck {
  if (isTooOld(versionNumber))
    return failed("release", `PostgreSQL ${version} is older than ${OLDEST_MAJOR}.`, "Upgrade the server.");
  if (["trial-build", "summarize", "build"].includes(kind) && !confinesIndexFunctions(versionNumber))
    return failed(
      "release",
      `On PostgreSQL ${version}, an index's functions could use the maintenance login's rights.`,
      "Update the server to the newest minor release.",
    );
  if ((kind === "rebuild" || kind === "build") && mayCorruptConcurrentBuilds(versionNumber))
    return failed(
      "release",
      `On PostgreSQL ${version}, a concurrent ${kind} can leave rows out of the index.`,
      "Update the server to the newest minor release.",
    );
  if (isUntested(versionNumber))
    return warned("release", `Leafwatch is not tested with PostgreSQL ${version}.`);
  return passed("release", `PostgreSQL ${version} has no bug that Leafwatch knows to affect this operation.`);
}

export function indexFault(kind: OperationKind, index: CatalogIndex, login: LoginFacts): SafetyCheck | null {
  const { quotedName, accessMethod, isValid, structure } = index;
  if (hasUnwritableName(kind === "vacuum" ? structure.quotedTable : quotedName))
    return failed("index", UNWRITABLE_NAME, null);
  if (structure.tableKind === "catalog")
    return failed("index", NO_OPERATION_ON_CATALOGS, "Its finding gives the statement to run by hand.");
  if (kind === "vacuum") return null;
  if (!isValid)
    return failed(
      "index",
      `${quotedName} is invalid.`,
      "Follow its finding, which says whether to build it again or drop it.",
    );
  if (kind === "clean-pending-list" && !accessMethodOf({ accessMethod }).hasPendingList)
    return failed("index", `${quotedName} is not a GIN index, so it has no pending list.`, null);
  if (kind === "summarize" && !accessMethodOf({ accessMethod }).hasBlockRanges)
    return failed("index", `${quotedName} is not a BRIN index, so it has no ranges to summarize.`, null);
  if (kind !== "rebuild") return null;
  const byHand = "Run a plain REINDEX by hand, at a time when the table may be blocked.";
  if (structure.isExclusion)
    return failed(
      "index",
      `${quotedName} enforces an exclusion constraint, which PostgreSQL cannot rebuild concurrently.`,
      byHand,
    );
  if (structure.tableKind === "timescaledb-catalog")
    return failed("index", TIMESCALEDB_CATALOG_CAUTION, byHand);
  return structure.isDeferrable && copiesDeferrableKeyAsImmediate(login.versionNumber)
    ? failed("index", DEFERRABLE_CAUTION, byHand)
    : null;
}

export function indexCheck(kind: OperationKind, indexes: CatalogIndex[], login: LoginFacts): SafetyCheck {
  const fault = indexes.map((index) => indexFault(kind, index, login)).find(Boolean);
  if (fault) return fault;
  if (kind !== "rebuild") return passed("index", "The index supports this operation.");
  // A deferrable key cannot be the arbiter of an upsert.
  return indexes.some(({ isUnique, structure }) => isUnique && !structure.isDeferrable)
    ? warned("index", UPSERT_CAUTION, "If the application does that, pick a quiet time.")
    : passed("index", "The index can be rebuilt concurrently.");
}

function rightsFault(
  kind: OperationKind,
  index: CatalogIndex,
  rights: Rights,
  login: LoginFacts,
): SafetyCheck | null {
  const { quotedRole: role, isSuperuser, ownsDatabase } = login;
  const { isOwner, mayMaintain, ownsSchema, mayUseSchema, quotedOwner } = rights;
  const becomeOwner = `Log in as its owner, or run: GRANT ${quotedOwner} TO ${role};`;
  const isToast = index.schema === "pg_toast";
  if (isSuperuser) return null;
  if (isToast && kind !== "vacuum")
    return failed("rights", "Only a superuser can name an index in pg_toast.", "Log in as a superuser.");
  if (!mayUseSchema && !isToast)
    return failed(
      "rights",
      `Role ${role} may not use the schema of ${index.quotedName}.`,
      "Grant it USAGE on the schema.",
    );
  if (isOwner || (kind === "vacuum" && (mayMaintain || ownsDatabase))) return null;
  if (kind !== "rebuild" || !mayMaintain)
    return failed("rights", `Role ${role} does not own ${index.quotedName}.`, becomeOwner);
  if (ownsSchema) return null;
  return failed(
    "rights",
    `Role ${role} could start the rebuild, but could not drop the invalid index that is left if it is interrupted.`,
    becomeOwner,
  );
}

export function rightsCheck(
  kind: OperationKind,
  indexes: CatalogIndex[],
  { rights, login }: ServerConditions,
): SafetyCheck {
  const byOid = new Map(rights.map((one) => [one.oid, one]));
  const faults = indexes.map((index) => {
    const own = byOid.get(index.oid);
    return own
      ? rightsFault(kind, index, own, login)
      : failed(
          "index",
          `${index.quotedName} has just been dropped or rebuilt by somebody else.`,
          "Look at it again.",
        );
  });
  const may = kind === "rebuild" ? "rebuild the index, and clean up if that is interrupted" : "run it";
  return faults.find(Boolean) ?? passed("rights", `Role ${login.quotedRole} may ${may}.`);
}

/** `rights` are those on the table and its partitions. MAINTAIN does not allow CREATE INDEX. */
export function buildRightsCheck({ rights, login }: ServerConditions): SafetyCheck {
  const { quotedRole: role } = login;
  const foreign = rights.find(({ isOwner }) => !isOwner);
  if (foreign)
    return failed(
      "rights",
      `Role ${role} does not own the table, and only its owner can create an index on it.`,
      `Log in as its owner, or run: GRANT ${foreign.quotedOwner} TO ${role};`,
    );
  if (rights.some(({ mayUseSchema, mayCreateInSchema }) => !mayUseSchema || !mayCreateInSchema))
    return failed(
      "rights",
      `Role ${role} may not create an index in the table's schema.`,
      "Grant it USAGE and CREATE on the schema.",
    );
  return passed("rights", `Role ${role} may build the index, and clean up if that is interrupted.`);
}
