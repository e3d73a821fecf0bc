import { createPrivateKey } from "node:crypto";
import type { Stats } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { errorCode } from "../../model/problem.ts";
import type { Connection, SslMode } from "../model.ts";
import { invalid } from "./connection-keywords.ts";
import type { ConnectionParameters } from "./connection-string.ts";

/** The variables and folders of the user who runs a command. */
export interface UserEnvironment {
  env: NodeJS.ProcessEnv;
  workingDir: string;
  homeDir: string;
}

export interface LocalFile {
  path: string;
  bytes: Buffer;
  stats: Stats;
}

export interface LocalText extends LocalFile {
  text: string;
}

/** Null if there is no such file. `what` names it in errors, as in "service file". */
async function readLocalFile(path: string, what: string): Promise<LocalFile | null> {
  try {
    return { path, stats: await stat(path), bytes: await readFile(path) };
  } catch (error) {
    const code = errorCode(error);
    if (code === "ENOENT" || code === "ENOTDIR") return null;
    throw invalid(`The ${what} ${path} cannot be read (${code}).`, "Check its path and its permissions.");
  }
}

export async function readLocalText(path: string, what: string): Promise<LocalText | null> {
  const file = await readLocalFile(path, what);
  try {
    return file && { ...file, text: new TextDecoder("utf-8", { fatal: true }).decode(file.bytes) };
  } catch {
    throw invalid(`The ${what} ${path} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

export interface PasswordKey {
  /** Any of these may stand in the file. */
  hostNames: string[];
  port: number;
  database: string;
  user: string;
}

const FIELD = String.raw`((?:\\.|[^:\\])*)`;
/** The password ends at the next bare colon, and may end in a lone backslash. */
const ENTRY = new RegExp(String.raw`^${FIELD}:${FIELD}:${FIELD}:${FIELD}:((?:\\.|[^:])*)`, "s");

function withoutEscapes(field: string): string {
  return field.replace(/\\(.)/gs, "$1");
}

/** The password on the first line that fits. Spaces count, as they do to libpq. */
function findPassword(text: string, { hostNames, port, database, user }: PasswordKey): string | null {
  const wanted = [hostNames, [String(port)], [database], [user]];
  for (const line of text.split(/\r\n?|\n/)) {
    const fields = line.startsWith("#") ? undefined : ENTRY.exec(line)?.slice(1);
    const fits = (field: string, at: number): boolean =>
      field === "*" || wanted[at]?.includes(withoutEscapes(field)) === true;
    if (fields?.slice(0, 4).every(fits)) return withoutEscapes(fields[4] ?? "") || null;
  }
  return null;
}

/** A look-up in the file. It throws, as this does, if the file cannot be used. */
export async function readPasswordFile(path: string): Promise<(key: PasswordKey) => string | null> {
  // Reading a pipe could take for ever, and libpq reads none.
  if (!(await stat(path).catch(() => null))?.isFile()) return () => null;
  const file = await readLocalText(path, "password file");
  if (file && file.stats.mode & 0o077)
    throw invalid(
      `The password file ${path} is not used, because others have access to it.`,
      "Run chmod 600 on it.",
    );
  return (key) => findPassword(file?.text ?? "", key);
}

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
