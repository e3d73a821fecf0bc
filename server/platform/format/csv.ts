import { stringify } from "csv-stringify/sync";

/** Without it, Excel reads a file in the system's code page. It would only trip a script on a pipe. */
export const BYTE_ORDER_MARK = "\ufeff";

// Where a spreadsheet may start a formula. In many locales it splits at semicolons, and then the quotes around
// a value no longer hold it together, so a cell can also begin after a semicolon, a tab or a line break.
const FORMULA_START = String.raw`(?:(?<=^|[;\t\r\n])(?=(?:['"]|[^\S\t\r\n])*[=+\-@＝＋－＠])|^(?='*[\t\r]))`;
const UNGUARDED = new RegExp(FORMULA_START, "g");
const GUARDED = new RegExp(`${FORMULA_START}'`, "g");

/** Takes off each ' that was written to keep text from running as a formula. */
export function restoreCsvText(text: string): string {
  return text.replace(GUARDED, "");
}

function guard(text: string): string {
  return text.replace(UNGUARDED, "'");
}

/** Names with white space between them. New ones go at the end, since scripts may read by position. */
export function csvColumns(names: string): string[] {
  return names.trim().split(/\s+/);
}

/** Null is an empty cell, a number is never taken for text, and what is nested is written as JSON. */
export function csvRows(columns: readonly string[], rows: object[]): string {
  return stringify(rows, {
    columns,
    quoted_match: /^[#\s]|\s$|[;\t\r]/,
    cast: {
      boolean: String,
      number: (value) => (Number.isFinite(value) ? String(value) : ""),
      object: (value) => guard(JSON.stringify(value)),
      string: guard,
    },
  });
}

export function csvTable(columns: readonly string[], rows: object[]): string {
  return `${columns.join(",")}\n${csvRows(columns, rows)}`;
}
