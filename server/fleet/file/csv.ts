import { CsvError, parse } from "csv-parse/sync";
import { restoreCsvText } from "../../platform/format/csv.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { FleetFile } from "../model/import.ts";
import { type Cell, type Field, fieldNamed, plainName, quoteName, type Row } from "./fields.ts";

type Report = Pick<FleetFile, "faults" | "notes">;

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_TITLE_LINES = 50;
const LENIENT = { trim: true, relax_quotes: true, relax_column_count: true, record_delimiter: "\n" };

function namesIn(line: string, delimiter: string): string[] {
  try {
    const [names = []] = parse(line, { ...LENIENT, delimiter });
    // Some programs mark the header as a comment.
    return names.map((name, at) => (at === 0 ? name.replace(/^#\s*(?=name$)/i, "") : name).trim());
  } catch {
    return [];
  }
}

interface Header {
  line: number;
  delimiter: string;
  names: string[];
}

/** It takes two known names to make a header, so that neither a title nor a row of data passes for one. */
function findHeader(lines: string[]): Header {
  for (const [at, text] of lines.slice(0, MAX_TITLE_LINES + 1).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = namesIn(text, delimiter);
      const fields = new Set(names.map((name) => fieldNamed(name, names) ?? "notes"));
      fields.delete("notes");
      if (fields.has("name") && fields.size > 1) return { line: at + 1, delimiter, names };
    }
  }
  throw new Problem("invalid", "The file has no header with name and another known column.", {
    fix: "Start it with a line such as name,connection or name,host,port,database,user,password.",
  });
}

function readColumns({ line, names }: Header, { faults }: Report): (Field | undefined)[] {
  const fields = names.map((name) => fieldNamed(name, names));
  for (const [at, field] of fields.entries()) {
    const column = `Column ${at + 1}${quoteName(names[at] ?? "")}`;
    const first = fields.indexOf(field);
    if (!field && names[at]) {
      faults.push({
        line,
        message: `${column} is unknown. Correct it, or put # before its name to ignore it.`,
      });
    } else if (field && first < at && field !== "notes" && field !== "reported") {
      faults.push({ line, message: `${column} gives ${field}, as column ${first + 1} does. Keep one.` });
    }
  }
  return fields;
}

interface CsvRecord {
  line: number;
  values: string[];
}

function readRecords(lines: string[], header: Header, { faults }: Report): CsvRecord[] {
  const records: CsvRecord[] = [];
  let line = header.line + 1;
  try {
    parse(lines.slice(header.line).join("\n"), {
      ...LENIENT,
      delimiter: header.delimiter,
      on_record(values: string[]) {
        if (values.some((value) => value.trim() !== "")) records.push({ line, values });
        line += values.join("").split("\n").length;
        return null;
      },
    });
  } catch (error) {
    // The parser's own message would quote the cell.
    if (!(error instanceof CsvError)) throw error;
    const message =
      'A quote is not closed, or text follows it. Write " inside quotes as "". The rest was not read.';
    faults.push({ line, message });
  }
  return records;
}

/** A separator too many or too few would cut a password short, or move it into a column that is shown. */
function shapeFault(
  values: string[],
  { names }: Header,
  passwordAt: number,
  usualWidth: number,
): string | null {
  const stray = values.findIndex((value, at) => value.trim() !== "" && !names[at]);
  if (stray >= 0)
    return `Cell ${stray + 1} has no header. Name its column, or quote the value that holds the separator.`;
  const counts = `It has ${formatCounted(values.length, "cell")}, and the header has ${names.length}.`;
  if (values.length <= passwordAt) return `${counts} Keep the separators of empty cells.`;
  if (passwordAt >= 0 && values.length > usualWidth)
    return `${counts} Remove the spare separator, or quote the value that holds it.`;
  return null;
}

/** The numbers in a cell that may have decimals. Counts of pages, bytes or seconds have them only before a unit. */
function decimalsIn({ field, value }: Cell): string[] {
  const text = String(value);
  if (field === "maxMbPerSecond" || field === "maxAgeHours") return text.match(/[\d.,]+/g) ?? [];
  const isInterval = /schedule$/i.test(field) && !/[*?]/.test(text);
  const takesUnit = isInterval || /Seconds$|Bytes$/.test(field);
  return (takesUnit && text.match(/[\d.,]+(?=\s*[a-z])/gi)) || [];
}

/** Where decimals follow a comma, cells are separated by something else and a point marks thousands. */
function refuseAmbiguousPoints(rows: Row[], { delimiter }: Header, { faults }: Report): void {
  const has = (pattern: RegExp) => (cell: Cell) => decimalsIn(cell).some((number) => pattern.test(number));
  const hasDecimalComma = rows.some(({ cells }) => cells.some(has(/^\d+,\d+$/)));
  if (delimiter === "," && !hasDecimalComma) return;
  const cause = hasDecimalComma ? "has a decimal comma too" : "is not separated by commas";
  for (const { field, line } of rows.flatMap(({ cells }) => cells.filter(has(/^[1-9]\d{0,2}\.\d{3}$/))))
    faults.push({
      line,
      message: `${field}: The point may mark thousands or decimals, since the file ${cause}. Leave it out, or write more or fewer than three decimals.`,
    });
}

export function readCsv(text: string, report: Report): Row[] {
  const lines = text.split("\n");
  const header = findHeader(lines);
  const fields = readColumns(header, report);
  const isDamaged = report.faults.length > 0;
  const records = readRecords(lines, header, report).filter(({ line, values }) => {
    const isComment = fields[0] !== "notes" && /^ *#/.test(lines[line - 1] ?? "");
    if (isComment) report.notes.push({ line, message: "It starts with #, and was ignored." });
    // Files that were joined repeat their header.
    return !isComment && !header.names.every((name, at) => plainName(name) === plainName(values[at] ?? ""));
  });
  // Some programs end every row with a separator.
  const narrowest = records.reduce((least, { values }) => Math.min(least, values.length), Infinity);
  const usualWidth = Math.max(header.names.length, narrowest);
  const rows = records.flatMap(({ line, values }): Row[] => {
    const message = shapeFault(values, header, fields.indexOf("password"), usualWidth);
    if (message) {
      report.faults.push({ line, message });
      return [];
    }
    const cells = values.flatMap((value, at) => {
      const field = fields[at];
      return field ? { field, value: field === "password" ? value : restoreCsvText(value), line } : [];
    });
    return [{ line, cells, isDamaged }];
  });
  refuseAmbiguousPoints(rows, header, report);
  return rows;
}
