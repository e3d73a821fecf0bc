import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import {
  type ConnectionOptions,
  createSecureContext,
  type PeerCertificate,
  type SecureContext,
} from "node:tls";
import { errorCode } from "../model/problem.ts";
import { invalid } from "./libpq/connection-keywords.ts";
import type { Connection, SslMode } from "./model.ts";

/** Where Debian, RPM systems, SUSE, and Alpine or macOS keep their roots. */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

export function mayUseTls(host: string, sslMode: SslMode): boolean {
  return !host.startsWith("/") && sslMode !== "disable";
}

/** Whether to use TLS on each attempt, in libpq's order. */
export function tlsAttempts({ host, sslMode }: Connection): boolean[] {
  if (!mayUseTls(host, sslMode)) return [false];
  if (sslMode === "allow") return [false, true];
  return sslMode === "prefer" ? [true, false] : [true];
}

/** Node.js has a list of its own, which lacks a company's authority. It serves where the system has none. */
function systemRoots(): string | undefined {
  const path = [process.env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find((bundle) => bundle && existsSync(bundle));
  return path && readFileSync(path, "utf8");
}

/** Node.js would pass over text that is no certificate, and the server would get the blame. */
function checkCertificate(text: string | null, what: string): void {
  try {
    if (text !== null) new X509Certificate(text);
  } catch {
    throw invalid(
      `The ${what} is not a certificate in PEM form.`,
      "Give all of its lines, from -----BEGIN CERTIFICATE----- to the end.",
    );
  }
}

function secureContext(authority: string | null, connection: Connection): SecureContext {
  const [cert, key] = [connection.sslCertificate || null, connection.sslKey || null];
  checkCertificate(authority, "CA certificate");
  checkCertificate(cert, "client certificate");
  if (cert && !key) throw invalid("There is a client certificate, but no key.", "Give its key too.");
  if (cert && key?.includes("ENCRYPTED"))
    throw invalid("The client key is encrypted.", "Give what `openssl pkey -in FILE` prints.");
  try {
    return createSecureContext({
      ca: authority ?? (connection.sslMode === "verify-full" ? systemRoots() : undefined),
      crl: authority?.match(/-----BEGIN X509 CRL-----[^-]*-----END X509 CRL-----/g) ?? undefined,
      ...(cert && key && { cert, key }),
    });
  } catch (error) {
    if (errorCode(error) === "ERR_OSSL_X509_KEY_VALUES_MISMATCH")
      throw invalid("The client key does not belong to the client certificate.", "Give the matching pair.");
    throw invalid(
      `The client key or a certificate cannot be used: ${(error as Error).message}.`,
      "Give all the lines of each, in PEM form.",
    );
  }
}

/** libpq's rule. Unlike that of Node.js, it also finds an address that is written as a name. */
function checkName(name: string, { raw }: PeerCertificate): Error | undefined {
  const certificate = new X509Certificate(raw);
  const { subjectAltName, subject } = certificate;
  const matches = isIP(name)
    ? (certificate.checkIP(name) ??
      certificate.checkHost(name, {
        subject: subjectAltName?.includes("IP Address:") ? "never" : "always",
        wildcards: false,
      }))
    : certificate.checkHost(name, { partialWildcards: false });
  if (matches) return undefined;
  return new Error(
    `it is a certificate for ${subjectAltName ?? subject?.replaceAll("\n", ", ")}, not for ${name}`,
  );
}

export function tlsOptions(connection: Connection): ConnectionOptions {
  const { sslMode, sslHostName, host } = connection;
  const authority = connection.sslRootCertificate || null;
  if (sslMode === "verify-ca" && !authority) {
    // Any public authority would sign a certificate for an impostor's own name.
    throw invalid(
      "sslmode verify-ca needs the certificate of the server's authority.",
      "Give that certificate, or use verify-full to trust the system's roots.",
    );
  }
  const name = sslHostName ?? host;
  return {
    secureContext: secureContext(authority, connection),
    // As in libpq, every mode verifies the chain once an authority is named.
    rejectUnauthorized: authority !== null || sslMode === "verify-full",
    checkServerIdentity: (_, peer) => (sslMode === "verify-full" ? checkName(name, peer) : undefined),
    ...(!isIP(name) && { servername: name }),
  };
}
