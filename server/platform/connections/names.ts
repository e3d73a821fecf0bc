import { respell } from "../format/sql-text.ts";
import { isStatementError, type Session } from "./session.ts";
import { type Sql, sql } from "./sql.ts";

// One name that has no UTF-8 form would fail a whole result. So names leave a database of another
// encoding as escaped bytes, and are translated afterwards. One that cannot be is shown with escapes.

const ESCAPE = /\\(\\|[0-3][0-7]{2})/g;
const UNTRANSLATABLE = new Set(["22021", "22P05"]);

/** ASCII, with a backslash doubled and other bytes as \ooo. The cast takes the bytes without checking them. */
export function escapedBytes(text: Sql): Sql {
  return sql`encode(replace((${text})::text, chr(92), chr(92) || chr(92))::bytea, 'escape')`;
}

/** Null if the bytes are not UTF-8. */
export function decodeAsUtf8(escaped: string): string | null {
  const latin1 = escaped.replace(ESCAPE, (_, code: string) =>
    code === "\\" ? code : String.fromCharCode(Number.parseInt(code, 8)),
  );
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Buffer.from(latin1, "latin1"));
  } catch {
    return null;
  }
}

/** Lone surrogates stand in for the bytes, since no real text has them. */
const RAW_BYTES = /[\udc80-\udcff]/gu;
const RAW_BYTE_BASE = 0xdc00;

/**
 * For text with no UTF-8 form. In SQL, "caf\351" would name the object that really has a backslash in its name,
 * so there each string and quoted name gets escapes of its own kind. A bare name keeps its \ooo.
 */
function untranslated(escaped: string): string {
  if (!/["']/.test(escaped)) return escaped;
  const text = escaped.replace(ESCAPE, (_, code: string) => {
    const byte = Number.parseInt(code, 8);
    return code === "\\" ? code : String.fromCharCode(byte < 0x80 ? byte : RAW_BYTE_BASE + byte);
  });
  const hex = (character: string): string => `\\x${(character.charCodeAt(0) - RAW_BYTE_BASE).toString(16)}`;
  return respell(text, { characters: RAW_BYTES, inName: hex, inString: hex });
}

/** For names in shared catalogs, which can be in any database's encoding. */
export function readable(escaped: string): string {
  return decodeAsUtf8(escaped) ?? untranslated(escaped);
}

async function askServer(session: Session, escaped: string[]): Promise<(string | null)[]> {
  if (escaped.length === 0) return [];
  try {
    const rows = await session.read<{ text: string }>(sql`
      SELECT convert_from(decode(value, 'escape'), getdatabaseencoding()) AS text
      FROM json_array_elements_text(${JSON.stringify(escaped)}) WITH ORDINALITY ORDER BY ordinality`);
    return rows.map(({ text }) => text);
  } catch (error) {
    if (!isStatementError(error) || !UNTRANSLATABLE.has(error.code ?? "")) throw error;
    if (escaped.length === 1) return [null];
    const half = escaped.length >> 1;
    return [
      ...(await askServer(session, escaped.slice(0, half))),
      ...(await askServer(session, escaped.slice(half))),
    ];
  }
}

export interface NameReader {
  /** Wrap each name that a statement returns in this, and pass the rows to `translate`. */
  select(text: Sql): Sql;
  translate<Row>(rows: Row[], fields: (keyof Row)[]): Promise<Row[]>;
}

export function nameReader(session: Session, encoding: string): NameReader {
  if (encoding === "UTF8") return { select: (text) => text, translate: async (rows) => rows };
  return {
    select: escapedBytes,
    async translate(rows, fields) {
      const values = rows.flatMap((row) => fields.map((field) => String(row[field])));
      const escaped = [...new Set(values.filter((value) => value.includes("\\")))];
      // SQL_ASCII says nothing of what the bytes mean, and most often they are UTF-8.
      const texts = encoding === "SQL_ASCII" ? escaped.map(decodeAsUtf8) : await askServer(session, escaped);
      const translations = new Map<unknown, string>(
        escaped.map((value, at) => [value, texts[at] ?? untranslated(value)]),
      );
      return rows.map((row) => ({
        ...row,
        ...Object.fromEntries(fields.map((field) => [field, translations.get(row[field]) ?? row[field]])),
      }));
    },
  };
}
