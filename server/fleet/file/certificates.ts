import { errorCode } from "../../platform/model/problem.ts";
import { invalid } from "./values.ts";

/** Only the command line has one: a file that came any other way must not name files of this machine. */
export type PathReader = (path: string) => Promise<string>;

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----\s*/gs;

/** A certificate is stored and shown in the clear, and its file may hold the key too. */
export function withoutKeys(pem: string): string {
  return pem.replace(PRIVATE_KEY, "");
}

/** The value is PEM text or a path. */
export async function readPem(
  field: "sslRootCertificate" | "sslCertificate" | "sslKey",
  value: string,
  readPath: PathReader | null,
): Promise<string> {
  let pem = value;
  if (!value.includes("-----BEGIN ")) {
    if (!readPath) throw invalid("Give the PEM text. Only the command line reads a path.");
    pem = await readPath(value.trim()).catch((error: unknown) => {
      const cause = errorCode(error) ?? (error as Error).message;
      throw invalid(`The file cannot be read (${cause}). A path counts from the imported file's folder.`);
    });
  }
  if (field === "sslKey") {
    if (pem.includes("PRIVATE KEY-----") && !/ENCRYPTED\b/.test(pem)) return pem;
    throw invalid("Give a private key in PEM form, without a passphrase.");
  }
  if (pem.includes("CERTIFICATE-----")) return withoutKeys(pem);
  throw invalid("Give a certificate in PEM form.");
}
