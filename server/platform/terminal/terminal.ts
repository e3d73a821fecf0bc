import type { Logger } from "pino";
import stringWidth from "string-width";
import { respell } from "../format/sql-text.ts";

/** Control characters, line separators, and the marks that reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

function codeOf(character: string): string {
  return character.charCodeAt(0).toString(16).padStart(4, "0");
}

/** Names come from other people's databases, and must not be able to drive the terminal. Not for SQL. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${codeOf(character)}`);
}

/** The lines of SQL that means the same when it is pasted: such characters go in U&"…" and E'…'. */
export function printableSql(sql: string): string[] {
  const inName = (character: string): string => `\\${codeOf(character)}`;
  return respell(sql, { characters: UNPRINTABLE, inName, inString: printable }).split("\n").map(printable);
}

/** A sentence that may end in "run: " and a statement. */
export function printableFix(fix: string): string {
  const [, words = fix, sql = ""] = /^(.*?\brun: )(.*)$/is.exec(fix) ?? [];
  return printable(words) + printableSql(sql).join(" ");
}

export function printableCommand({ language, text }: { language: "sql" | "shell"; text: string }): string[] {
  return language === "sql" ? printableSql(text.trimEnd()) : text.trimEnd().split("\n").map(printable);
}

const ERASE_LINE = "\r\u001b[K";

/** Standard output holds only results, so all else goes to standard error. */
export function note(text: string): void {
  process.stderr.write(
    `${process.stderr.isTTY ? ERASE_LINE : ""}${text.split("\n").map(printable).join("\n")}\n`,
  );
}

/** A line that the next one replaces. Logs and pipes get none. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY) return;
  const characters = [...printable(text)];
  while (characters.length > 0 && stringWidth(characters.join("")) >= (process.stderr.columns || 80))
    characters.pop();
  process.stderr.write(ERASE_LINE + characters.join(""));
}

const TICK_MS = 1000;

/** For work that cannot tell how far it is. The seconds count up, so that a wait does not look like a hang. */
export async function withProgress<Result>(text: string, work: Promise<Result>): Promise<Result> {
  const startMs = performance.now();
  const seconds = (): number => Math.round((performance.now() - startMs) / 1000);
  const ticking = setInterval(() => showProgress(`${text} (${seconds()} s)`), TICK_MS).unref();
  showProgress(text);
  try {
    return await work;
  } finally {
    clearInterval(ticking);
    showProgress("");
  }
}

export function print(text: string): void {
  showProgress("");
  process.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
}

const WRITE_LENGTH = 65_536;

/** For a result too large to hold as one text. It waits for a slow reader, and stops if the reader has left. */
export async function printPieces(pieces: Iterable<string>): Promise<void> {
  showProgress("");
  let text = "";
  for (const piece of pieces) {
    if (text.length >= WRITE_LENGTH) {
      if (await new Promise((resolve) => process.stdout.write(text, resolve))) return;
      text = "";
    }
    text += piece;
  }
  print(text);
}

export interface Column<Row> {
  title: string;
  align: "left" | "right";
  cell(row: Row): string;
}

export function formatTable<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string {
  const filled = columns.map(({ title, align, cell }) => {
    const texts = [title, ...rows.map((row) => printable(cell(row)))];
    return { align, texts, width: texts.reduce((widest, text) => Math.max(widest, stringWidth(text)), 0) };
  });
  const line = (at: number): string =>
    filled
      .map(({ align, texts, width }) => {
        const text = texts[at] ?? "";
        const gap = " ".repeat(width - stringWidth(text));
        return align === "left" ? text + gap : gap + text;
      })
      .join("  ")
      .trimEnd();
  return Array.from({ length: rows.length + 1 }, (_, at) => line(at)).join("\n");
}

/** For a service: a line for a person at a terminal, and otherwise an entry in its log. */
export function noteOrLog(log: Logger): (line: string) => void {
  return process.stderr.isTTY ? note : (line) => log.info(line);
}
