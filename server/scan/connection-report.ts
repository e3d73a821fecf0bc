import { isProblem } from "../model/problem.ts";
import type { Check, ConnectionReport } from "../model/server.ts";
import {
  FIRST_STREAMING_MAJOR,
  hasReadStreams,
  isTooOld,
  isUntested,
  NEWEST_MAJOR,
  OLDEST_MAJOR,
} from "../model/versions.ts";
import { type Capabilities, readCapabilities } from "../target/capabilities.ts";
import type { ConnectionSource } from "../target/link.ts";
import { withSession } from "../target/session.ts";
import { bestSource, ok, sourceChecks, warning } from "./source-checks.ts";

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
  const summary = `Streaming reads need PostgreSQL ${FIRST_STREAMING_MAJOR}. The figures are the same without them, and samples use prefetch hints, but there is no on and off to time.`;
  return [ok("streaming", summary)];
}

export function reportCapabilities(capabilities: Capabilities): ConnectionReport {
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
    ],
    unread: [],
  };
}

export function reportFailure(error: unknown): ConnectionReport {
  const summary = (error as Error).message;
  const fix = isProblem(error) ? error.fix : null;
  return {
    checkedAt: new Date().toISOString(),
    connected: false,
    serverVersion: null,
    source: null,
    canStream: false,
    checks: [{ topic: "connection", status: "failed", summary, fix, commands: [] }],
    unread: [],
  };
}

export function checkConnection(source: ConnectionSource): Promise<ConnectionReport> {
  return source()
    .then((connection) => withSession(connection, undefined, readCapabilities))
    .then(reportCapabilities, reportFailure);
}
