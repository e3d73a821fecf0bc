import { isDeepStrictEqual } from "node:util";
import { DEFAULT_PORT } from "../../platform/connections/libpq/connection-fields.ts";
import { describeError, isProblem } from "../../platform/model/problem.ts";
import type { FleetEntry, FleetFile } from "../model/import.ts";
import { type PathReader, readCell } from "./cell.ts";
import { ADDRESS_KEYWORDS, type Cell, connectionCells, type Row } from "./fields.ts";
import { invalid, readBoolean } from "./values.ts";

/** A "role" column holds either the login or this. `servers list` prints this. */
const NODE_ROLE =
  /^(primary|standby|replica|read[ -]?replica|secondary|master|slave|leader|follower|writer|reader)$/i;
const HOST_AND_PORT = /^(\[[^\]]+\]|[^\s:/,]+):(\d+)$/;

function isBlank({ value }: Cell): boolean {
  return typeof value === "string" && value.trim() === "";
}

/** Turns the cells that stand for others into those. */
function expand(cell: Cell): Cell[] {
  const { field, keyword, value, line } = cell;
  if (field === "notes" || field === "reported" || isBlank(cell)) return [];
  if (field === "host" && Array.isArray(value)) return [{ field, value: value.join(","), line }];
  if (typeof value !== "string" || keyword) return [cell];
  const text = value.trim();
  if (field === "role") return NODE_ROLE.test(text) ? [] : [{ field: "user", value, line }];
  if (field === "enabled") return [{ field: "paused", value: String(!readBoolean(text)), line }];
  if (field === "connection") return connectionCells(text, line).filter((part) => !isBlank(part));
  const [, host, port] = (field === "host" && HOST_AND_PORT.exec(text)) || [];
  if (!host || !port) return [cell];
  return [
    { field: "host", value: host, line },
    { field: "port", value: port, line },
  ];
}

/** Reads what it can of a row, so that one pass finds all that is wrong with it. */
export async function readEntry(
  row: Row,
  { faults, notes }: FleetFile,
  readPath: PathReader | null,
): Promise<FleetEntry | null> {
  const faultCount = faults.length;
  const blame = ({ field, line }: Cell, error: unknown): [] => {
    if (!isProblem(error)) throw error;
    faults.push({ line, message: `${field}: ${describeError(error)}` });
    return [];
  };
  const cells = row.cells.flatMap((cell) => {
    try {
      return expand(cell);
    } catch (error) {
      return blame(cell, error);
    }
  });
  const parameters: Record<string, string> = {};
  const values: Record<string, unknown> = {};
  const lines: Record<string, number> = {};
  for (const cell of cells) {
    const { field, keyword, line } = cell;
    if (keyword === "passfile") notes.push({ line, message: "Its passfile was not read." });
    else if (keyword) parameters[keyword] = String(cell.value);
    if (keyword) continue;
    try {
      const value = await readCell(cell, readPath);
      if (field in values && !isDeepStrictEqual(values[field], value))
        throw invalid("It is given twice, with different values. Keep one.");
      values[field] = value;
      lines[field] = line;
    } catch (error) {
      blame(cell, error);
    }
  }

  if (values.sslRootCertificate === "system") {
    parameters.sslrootcert = "system";
    values.sslRootCertificate = null;
  }
  for (const [field, keyword] of Object.entries(ADDRESS_KEYWORDS)) {
    if (field in values) parameters[keyword] = String(values[field]);
    delete values[field];
  }
  // Where libpq's rules hold, to leave the port out is to choose the default, not to keep the stored one.
  const isLibpq = row.isService || row.cells.some((cell) => cell.field === "connection" && !isBlank(cell));
  if (isLibpq && (parameters.host || parameters.hostaddr)) parameters.port ??= String(DEFAULT_PORT);

  const { name, ...settings } = values;
  const isComplete = !row.isDamaged && faults.length === faultCount;
  if (typeof name === "string") return { line: row.line, name, parameters, settings, lines, isComplete };
  if (!cells.some(({ field }) => field === "name"))
    faults.push({ line: row.line, message: "name: Give the server a name." });
  return null;
}
