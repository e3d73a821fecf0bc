import { createPrivateKey } from "node:crypto";
import { join, resolve } from "node:path";
import type { Connection, SslMode } from "../model.ts";
import { invalid } from "./connection-keywords.ts";
import type { ConnectionParameters } from "./connection-string.ts";
import { type LocalFile, readLocalFile, type UserEnvironment } from "./local-files.ts";

export type Certificates = Pick<Connection, "sslRootCertificate" | "sslCertificate" | "sslKey">;

const DEFAULT_NAMES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
};

/** libpq also takes DER, the form that JDBC's users have. */
const KEY_FORMS = [
  { format: "pem" },
  { format: "der", type: "pkcs8" },
  { format: "der", type: "pkcs1" },
  { format: "der", type: "sec1" },
] as const;

/** PEM is ASCII, so the encoding of the comments around it does not matter. */
function pemText({ bytes }: LocalFile): string {
  return new TextDecoder().decode(bytes);
}

async function readAuthority(
  path: string,
  revocationsPath: string,
  sslMode: SslMode,
): Promise<string | null> {
  const authority = await readLocalFile(path, "CA certificate");
  if (authority) {
    const revocations = await readLocalFile(revocationsPath, "revocation list");
    return revocations ? `${pemText(authority)}\n${pemText(revocations)}` : pemText(authority);
  }
  if (!sslMode.startsWith("verify")) return null;
  throw invalid(
    `sslmode ${sslMode} needs the certificate of the server's authority, and there is no file ${path}.`,
    "Name its file in sslrootcert, or trust the system's roots with sslrootcert=system.",
  );
}

async function readKey(path: string, passphrase: string): Promise<string> {
  const file = await readLocalFile(path, "client key");
  if (!file)
    throw invalid(`There is a client certificate, but no key ${path}.`, "Name the key's file in sslkey.");
  // libpq lets root share a key with a group.
  if (file.stats.mode & (file.stats.uid === 0 ? 0o037 : 0o077))
    throw invalid(
      `The client key ${path} is not used, because others have access to it.`,
      "Run chmod 600 on it.",
    );
  for (const form of KEY_FORMS) {
    try {
      const key = createPrivateKey({ ...form, key: file.bytes, passphrase });
      return key.export({ type: "pkcs8", format: "pem" }).toString();
    } catch {}
  }
  throw file.bytes.includes("ENCRYPTED")
    ? invalid(`The client key ${path} could not be decrypted.`, "Give its password in sslpassword.")
    : invalid(`The client key ${path} holds no private key that can be read.`, "Check the path in sslkey.");
}

/** The files that the parameters name, or else those in ~/.postgresql. As in libpq, most may be absent. */
export async function readCertificates(
  parameters: ConnectionParameters,
  sslMode: SslMode,
  { workingDir, homeDir }: UserEnvironment,
): Promise<Certificates> {
  const path = (keyword: keyof typeof DEFAULT_NAMES): string =>
    resolve(workingDir, parameters.get(keyword) || join(homeDir, ".postgresql", DEFAULT_NAMES[keyword]));
  const trustsSystem = parameters.get("sslrootcert") === "system";
  const certificate =
    parameters.get("sslcertmode") === "disable"
      ? null
      : await readLocalFile(path("sslcert"), "client certificate");
  return {
    sslRootCertificate: trustsSystem
      ? null
      : await readAuthority(path("sslrootcert"), path("sslcrl"), sslMode),
    sslCertificate: certificate && pemText(certificate),
    sslKey: certificate && (await readKey(path("sslkey"), parameters.get("sslpassword") ?? "")),
  };
}
