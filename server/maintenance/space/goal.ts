import { readBytes, readDecimal } from "../../fleet/file/values.ts";
import { PAGE_BYTES } from "../../platform/format/quantities.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { SpaceGoal } from "./model.ts";

function invalid(message: string): Problem {
  return new Problem("invalid", message, { fields: { free: message } });
}

function read(reader: (text: string) => number, text: string): number {
  try {
    return reader(text);
  } catch {
    throw invalid("Give a size such as 200GB or 1.5 TB, or a share such as 30%.");
  }
}

export function parseGoal(typed: string): SpaceGoal {
  const text = typed.trim();
  if (text.endsWith("%")) {
    const percent = read(readDecimal, text.slice(0, -1).trimEnd());
    if (percent > 0 && percent <= 100) return { percent };
    throw invalid("Give a share above 0% and up to 100%.");
  }
  const bytes = read(readBytes, text);
  if (bytes === 0 || !Number.isSafeInteger(bytes)) throw invalid("Give a size above 0 and under 8,192 TB.");
  // Nobody wants 30 bytes.
  if (bytes < PAGE_BYTES && /\d$/.test(text)) throw invalid(`Add a unit, as in ${text}GB or ${text}%.`);
  return { bytes };
}
