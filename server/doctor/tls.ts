import { X509Certificate } from "node:crypto";
import type { Address } from "../platform/connections/model.ts";
import type { Transport } from "../platform/connections/transport.ts";
import { DAY_MS } from "../platform/model/time.ts";
import { type DoctorCheck, ok, warning } from "./verdict.ts";

const NOTICE_MS = 14 * DAY_MS;
const VERIFY = "choose the TLS mode verify-full in the server's settings, with its authority's certificate";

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
