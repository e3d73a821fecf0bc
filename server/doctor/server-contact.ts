import { X509Certificate } from "node:crypto";
import { formatServerSource } from "../catalog/format.ts";
import { type Check, describeUnread, isBlindSpot, isSameInstance } from "../clusters/model.ts";
import { readNodeFacts } from "../clusters/queries/node.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import type { Server } from "../fleet/model/server.ts";
import { connectionCheck, releaseCheck } from "../maintenance/checks/access-checks.ts";
import { openMaintenanceSession } from "../maintenance/queries/session.ts";
import { readMaintenance } from "../maintenance/store/settings.ts";
import { loadLogins } from "../maintenance/stored-plan.ts";
import type { Transport } from "../platform/connections/client.ts";
import type { Address } from "../platform/connections/model.ts";
import { connectionSource } from "../platform/connections/password-command.ts";
import { openSession, type Session } from "../platform/connections/session.ts";
import type { Services } from "../platform/feature.ts";
import { DAY_MS } from "../platform/model/time.ts";
import type { Capabilities } from "../sources/capabilities.ts";
import { checkStatementAccess, readContact } from "../sources/connection-report.ts";
import { attempt, type DoctorCheck, ok, skipped, warning } from "./checks.ts";

// What only the server itself can tell. Nothing of it is stored.

export type Access = Pick<Services, "store" | "vault" | "passwordCommand">;

function checkExtensionVersion({ extensions }: Capabilities, checks: Check[]): DoctorCheck[] {
  const { version } = extensions.leafwatch;
  const update = checks.find(({ topic }) => topic === "update");
  return version === null
    ? []
    : [{ ...ok("extension-version", `Version ${version}.`), ...update, topic: "extension-version" }];
}

async function checkMaintenance(
  access: Access,
  server: Server,
  monitor: Session,
  { isStandby, database }: Capabilities,
): Promise<DoctorCheck[]> {
  if (!(await readMaintenance(access.store.db, server.id)).enabled)
    return [ok("maintenance", "Not enabled, so Leafwatch changes nothing here.")];
  if (isStandby) return [skipped("maintenance", "Operations run on the primary, and this is a standby.")];
  const { maintenance } = await loadLogins(access, server.id, database);
  const session = await openMaintenanceSession(await maintenance());
  try {
    const isSameNode = isSameInstance(await readNodeFacts(session), await readNodeFacts(monitor));
    const release = releaseCheck("rebuild", session.login);
    return [
      connectionCheck({ ...session, isSameNode }),
      ...(release.status === "failed" ? [release] : []),
    ].map((check) => ({ ...check, topic: "maintenance", commands: [] }));
  } finally {
    await session.close();
  }
}

/** Throws if the server cannot be reached. */
export async function contactServer(access: Access, server: Server): Promise<DoctorCheck[]> {
  const { connection } = await loadTarget(access.store.db, access.vault, server.id);
  const connect = connectionSource(connection, access.passwordCommand);
  const session = await openSession(await connect());
  try {
    const { capabilities, report } = await readContact(session);
    const { checks, source, unread } = report;
    const best = `The best source in this database: ${formatServerSource(source)}.`;
    return [
      ...checks.slice(0, 1),
      ...(await attempt("tls", () => judgeTls(session.transport(), connection, new Date()))),
      ...checks.slice(1).filter(({ topic }) => topic !== "update"),
      // Blind spots are among the warnings above.
      ...unread.flatMap((one) => (isBlindSpot(one) ? [] : skipped("readings", describeUnread(one)))),
      ...checkExtensionVersion(capabilities, checks),
      source === "estimate"
        ? warning(
            "source",
            best,
            "Leafwatch can read neither rows nor index pages. Grant the role pg_read_all_data, or create one of the extensions, as shown above.",
          )
        : ok("source", best),
      ...(server.readsStatements ? await attempt("statements", () => checkStatementAccess(connect)) : []),
      ...(await attempt("maintenance", () => checkMaintenance(access, server, session, capabilities))),
    ];
  } finally {
    await session.close();
  }
}

const NOTICE_MS = 14 * DAY_MS;
const VERIFY = "choose the TLS mode verify-full in the server's settings, with the CA certificate";

type TlsSettings = Pick<Address, "sslMode" | "sslRootCertificate" | "sslCertificate">;

function expiry(whose: string, endsAt: Date | null, now: Date): DoctorCheck[] {
  if (!endsAt || endsAt.getTime() - now.getTime() > NOTICE_MS) return [];
  const day = endsAt.toISOString().slice(0, 10);
  return [
    warning("tls", `${whose} certificate ${endsAt < now ? "expired" : "expires"} on ${day}.`, "Renew it."),
  ];
}

/** A connection that stays on this machine needs no TLS. */
export function judgeTls({ isLocal, tls }: Transport, settings: TlsSettings, now: Date): DoctorCheck[] {
  if (!tls && isLocal) return [ok("tls", "Not encrypted, but the connection stays on this machine.")];
  if (!tls)
    return [warning("tls", "The connection is not encrypted.", `Turn on ssl on the server, and ${VERIFY}.`)];
  const { sslMode, sslRootCertificate, sslCertificate } = settings;
  const isVerified = sslMode === "verify-full" || Boolean(sslRootCertificate);
  const checked = sslMode === "verify-full" ? "certificate and name are" : "certificate is";
  const summary = `Encrypted with ${tls.protocol}. The server's ${checked} ${isVerified ? "" : "not "}verified.`;
  return [
    isVerified || isLocal
      ? ok("tls", summary)
      : warning("tls", summary, `To rule out an impostor, ${VERIFY}.`),
    ...expiry("The server's", isVerified ? tls.certificateEndsAt : null, now),
    ...expiry(
      "The client",
      sslCertificate ? new Date(new X509Certificate(sslCertificate).validTo) : null,
      now,
    ),
  ];
}
