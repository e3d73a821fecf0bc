import { parseServiceFile } from "../../platform/connections/libpq/service-file.ts";
import { describeError, isProblem } from "../../platform/model/problem.ts";
import type { FleetFile } from "../model/import.ts";
import type { Cell, Row } from "./fields.ts";
import { keywordCells } from "./keywords.ts";

const INI_HABIT = /^(["']).*\1$|\s[#;]/;
const TAKEN_WHOLE = "In a service file, quotes and what follows a # or ; are part of the value.";

export function readServices(text: string, { faults, notes }: FleetFile): Row[] {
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
