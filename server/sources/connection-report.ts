import { readDatabases } from "../catalog/queries/databases.ts";
import {
  type Check,
  type ConnectionReport,
  describeUnread,
  isBlindSpot,
  type NodeFacts,
  type Unread,
} from "../clusters/model.ts";
import { readNodeFacts } from "../clusters/queries/node.ts";
import { OptionalReadings } from "../clusters/queries/optional-readings.ts";
import { type ConnectionSource, withLink } from "../platform/connections/link.ts";
import { isStatementError, type Session, withSession } from "../platform/connections/session.ts";
import { isProblem } from "../platform/model/problem.ts";
import {
  FIRST_STREAMING_MAJOR,
  hasReadStreams,
  isTooOld,
  isUntested,
  NEWEST_MAJOR,
  OLDEST_MAJOR,
} from "../platform/model/versions.ts";
import { type Capabilities, readCapabilities } from "./capabilities.ts";
import { integrityCheck } from "./integrity-access.ts";
import { bestSource, ok, sourceChecks, warning } from "./source-checks.ts";
import { checkStatements } from "./statement-access.ts";

function versionCheck({ version, versionNumber, isStandby }: Capabilities): Check {
  const found = `PostgreSQL ${version}, ${isStandby ? "a standby" : "a primary"}.`;
  const supported = `Leafwatch is tested with ${OLDEST_MAJOR} to ${NEWEST_MAJOR}.`;
  if (isTooOld(versionNumber)) return warning("version", `${found} ${supported}`, "Upgrade the server.");
  return isUntested(versionNumber) ? warning("version", `${found} ${supported}`, null) : ok("version", found);
}

function streamingCheck({ readPath, ioMethod, versionNumber }: Capabilities): Check[] {
  if (readPath === "stream") {
    return [ok("streaming", `Scans use streaming reads${ioMethod ? `, with io_method = ${ioMethod}` : ""}.`)];
  }
  if (readPath === null || hasReadStreams(versionNumber)) return [];
  const summary = `Streaming reads need PostgreSQL ${FIRST_STREAMING_MAJOR}. This version gives the same figures, and samples use prefetch hints, but streaming on and off cannot be compared.`;
  return [ok("streaming", summary)];
}

function reportCapabilities(capabilities: Capabilities, unreadOfNode: Unread[]): ConnectionReport {
  const unread = [...unreadOfNode, ...capabilities.unread];
  return {
    checkedAt: new Date().toISOString(),
    connected: true,
    serverVersion: capabilities.version,
    source: bestSource(capabilities),
    canStream: capabilities.readPath === "stream",
    checks: [
      ok("connection", `Connected to database "${capabilities.database}" as "${capabilities.role}".`),
      versionCheck(capabilities),
      ...sourceChecks(capabilities),
      ...streamingCheck(capabilities),
      integrityCheck(capabilities, capabilities.verifiesIndexes),
      ...unread.filter(isBlindSpot).map((one) => warning("readings", describeUnread(one), null)),
    ],
    unread,
  };
}

export interface Contact {
  /** In the session's own database. */
  capabilities: Capabilities;
  node: NodeFacts;
  report: ConnectionReport;
}

export async function readContact(session: Session): Promise<Contact> {
  const capabilities = await readCapabilities(session);
  const optional = new OptionalReadings();
  const node = await readNodeFacts(session, optional);
  return { capabilities, node, report: reportCapabilities(capabilities, optional.unread) };
}

export function reportFailure(error: unknown): ConnectionReport {
  const summary = (error as Error).message;
  const fix = isProblem(error) ? error.fix : null;
  return {
    checkedAt: new Date().toISOString(),
    connected: false,
    ...(isStatementError(isProblem(error) ? error.cause : error) && { wasRefused: true }),
    serverVersion: null,
    source: null,
    canStream: false,
    checks: [{ topic: "connection", status: "failed", summary, fix, commands: [] }],
    unread: [],
  };
}

/** It may connect to other databases, one after another. */
export function checkStatementAccess(
  source: ConnectionSource,
  signal = new AbortController().signal,
): Promise<Check> {
  return withLink(source, signal, async (link) => checkStatements(link, await readDatabases(link)));
}

/** Throws if it is aborted, which must not be reported as a failure to connect. */
export function checkConnection(
  source: ConnectionSource,
  signal?: AbortSignal,
  readsStatements = false,
): Promise<ConnectionReport> {
  return source()
    .then((connection) => withSession(connection, signal, readContact))
    .then(async ({ report }) =>
      readsStatements
        ? { ...report, checks: [...report.checks, await checkStatementAccess(source, signal)] }
        : report,
    )
    .catch(reportFailure)
    .finally(() => signal?.throwIfAborted());
}
