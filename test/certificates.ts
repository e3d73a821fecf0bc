import { execFile } from "node:child_process";
import { chmod, chown, copyFile, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { serverUser } from "../server/platform/local-postgres/program.ts";
import type { TestServer } from "./postgres.ts";

export interface Certificate {
  certificatePath: string;
  keyPath: string;
  /** PEM text. */
  certificate: string;
  key: string;
}

export interface CertificateOptions {
  commonName: string;
  /** As OpenSSL writes them: `DNS:localhost,IP:127.0.0.1`. */
  altNames?: string;
  /** Without one it signs itself. */
  issuer?: Certificate;
  isAuthority?: boolean;
}

/** Runs the `openssl` that is on PATH. */
export async function openssl(...args: string[]): Promise<void> {
  await promisify(execFile)("openssl", args);
}

/** Writes NAME.crt and NAME.key in the folder. */
export async function makeCertificate(
  folder: string,
  name: string,
  { commonName, altNames, issuer, isAuthority = false }: CertificateOptions,
): Promise<Certificate> {
  const [certificatePath, keyPath] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  await openssl(
    ...["req", "-x509", "-config", "/dev/null", "-days", "2", "-subj", `/CN=${commonName}`, "-nodes"],
    ...["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", keyPath, "-out", certificatePath],
    ...["-addext", `basicConstraints=critical,CA:${isAuthority}`],
    ...(altNames ? ["-addext", `subjectAltName=${altNames}`] : []),
    ...(issuer ? ["-CA", issuer.certificatePath, "-CAkey", issuer.keyPath] : []),
  );
  await chmod(keyPath, 0o600);
  const [certificate, key] = [await readFile(certificatePath, "utf8"), await readFile(keyPath, "utf8")];
  return { certificatePath, keyPath, certificate, key };
}

/** Writes the issuer's revocation list, with this certificate on it, and gives its path. */
export async function revoke(revoked: Certificate, issuer: Certificate): Promise<string> {
  const base = revoked.certificatePath;
  await writeFile(`${base}.index`, "");
  await writeFile(`${base}.conf`, `[ca]\ndefault_ca=own\n[own]\ndatabase=${base}.index\ndefault_md=sha256\n`);
  const asIssuer = [
    "ca",
    "-config",
    `${base}.conf`,
    "-cert",
    issuer.certificatePath,
    "-keyfile",
    issuer.keyPath,
  ];
  await openssl(...asIssuer, "-revoke", base);
  await openssl(...asIssuer, "-gencrl", "-crldays", "2", "-out", `${base}.crl`);
  return `${base}.crl`;
}

/** Restarts the server with TLS. It takes client certificates that `clientAuthority` signed. */
export async function serveTls(
  server: TestServer,
  own: Certificate,
  clientAuthority: Certificate,
): Promise<void> {
  const user = serverUser();
  const files = {
    "server.crt": own.certificatePath,
    "server.key": own.keyPath,
    "clients.crt": clientAuthority.certificatePath,
  };
  for (const [name, source] of Object.entries(files)) {
    await copyFile(source, join(server.dataDir, name));
    if (user) await chown(join(server.dataDir, name), user.uid, user.gid);
  }
  await server.restart({ ssl: "on", ssl_ca_file: "clients.crt" });
}
