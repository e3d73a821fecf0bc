import { parseServiceFile } from "../../platform/connections/libpq/service-file.ts";
import { formatBytes, formatCount } from "../../platform/format/quantities.ts";
import { describeError, isProblem, Problem } from "../../platform/model/problem.ts";
import {
  type FleetFile,
  type FleetFormat,
  MAX_IMPORT_BYTES,
  MAX_IMPORT_SERVERS,
  nameKey,
} from "../model/import.ts";
import type { PathReader } from "./cell.ts";
import { readEntry } from "./entry.ts";
import { type Cell, keywordCells, type Row } from "./fields.ts";
import { tooLarge } from "./values.ts";

const INI_HABIT = /^(["']).*\1$|\s[#;]/;
const TAKEN_WHOLE = "In a service file, quotes and what follows a # or ; are part of the value.";

function readServices(text: string, { faults, notes }: FleetFile): Row[] {
  const keywords = text.split("\n").map((line) => line.split("=", 1)[0]?.trim().toLowerCase());
  return parseServiceFile(text).map(({ name, line, parameters }) => {
    const faultCount = faults.length;
    const cells = [...parameters].flatMap(([keyword, value]): Cell[] => {
      const at = keywords.indexOf(keyword, line) + 1 || line;
      if (INI_HABIT.test(value)) {
        // Only a password is likely to mean them.
        if (keyword === "password") notes.push({ line: at, message: TAKEN_WHOLE });
        else if (keyword !== "options" && keyword !== "application_name") {
          faults.push({ line: at, message: `${TAKEN_WHOLE} Remove them.` });
          return [];
        }
      }
      try {
        return keywordCells(new Map([[keyword, value]]), at);
      } catch (error) {
        if (!isProblem(error)) throw error;
        faults.push({ line: at, message: describeError(error) });
        return [];
      }
    });
    return {
      line,
      cells: [{ field: "name", value: name, line }, ...cells],
      isService: true,
      isDamaged: faults.length > faultCount,
    };
  });
}

const READERS = {
  csv: async () => (await import("./csv.ts")).readCsv,
  yaml: async () => (await import("./yaml.ts")).readYaml,
  service: async () => readServices,
};

export function formatOfName(fileName: string): FleetFormat | undefined {
  if (/\.[ct]sv$/i.test(fileName)) return "csv";
  if (/\.(ya?ml|json)$/i.test(fileName)) return "yaml";
  return /\.(conf|ini)$/i.test(fileName) ? "service" : undefined;
}

function formatOfText(text: string): FleetFormat {
  if (/^[ \t]*\[[^\]{\n]+\][ \t]*$/m.test(text)) return "service";
  return /^(servers:|[ \t]*- +(\{|\w+:)|[[{])/im.test(text) ? "yaml" : "csv";
}

interface ReadOptions {
  /** Without it, the text decides. */
  format?: FleetFormat;
  readPath?: PathReader;
}

/** Looks at neither the store nor the environment. It throws only for a file that cannot be read at all. */
export async function readFleetFile(
  bytes: Uint8Array,
  { format, readPath }: ReadOptions = {},
): Promise<FleetFile> {
  if (bytes.length > MAX_IMPORT_BYTES) throw tooLarge(formatBytes(MAX_IMPORT_BYTES));
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  const text = legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
  const file: FleetFile = { entries: [], faults: [], notes: [] };
  const read = await READERS[format ?? formatOfText(text)]();
  const rows = text.trim() === "" ? [] : read(text, file);
  if (rows.length > MAX_IMPORT_SERVERS) throw tooLarge(`${formatCount(MAX_IMPORT_SERVERS)} servers`);
  if (rows.length === 0 && file.faults.length === 0)
    throw new Problem("invalid", "The file lists no server.", {
      fix: "See `leafwatch servers import --help` for an example.",
    });
  const firstLines = new Map<string, number>();
  for (const row of rows) {
    const entry = await readEntry(row, file, readPath ?? null);
    if (!entry) continue;
    const first = firstLines.get(nameKey(entry.name));
    if (first)
      file.faults.push({
        line: row.line,
        message: `name: Line ${first} has the same one. Rename or remove one.`,
      });
    else firstLines.set(nameKey(entry.name), row.line);
    file.entries.push(entry);
  }
  return file;
}
