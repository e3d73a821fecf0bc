import { stat } from "node:fs/promises";
import { invalid } from "./connection-keywords.ts";
import { readLocalText } from "./local-files.ts";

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
