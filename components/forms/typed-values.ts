import { withoutGrouping } from "@/server/platform/model/inputs.ts";

/** NaN for anything but a decimal such as 0.5 or 20,000: `Number` alone would take "" and "0x10". */
export function decimal(text: string): number {
  const plain = withoutGrouping(text.trim());
  return /^\d*\.?\d+$/.test(plain) ? Number(plain) : Number.NaN;
}

/** JSON turns NaN into null, which would lift a limit, so what is no number is sent as typed and refused. */
export function numberOrText(text: string): number | string {
  return Number.isFinite(decimal(text)) ? decimal(text) : text;
}

export function commaSeparated(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}

// Patterns are typed one on each line. A name can hold a comma, so a line that has one must be in double quotes.

const QUOTED = /^"((?:[^"]|"")+)"$/;
const SEPARATOR = /[,;\t]/;

function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}

export function quotePattern(pattern: string): string {
  return `"${pattern.replaceAll('"', '""')}"`;
}

export function patternsOf(text: string): string[] {
  return linesOf(text).map((line) => QUOTED.exec(line)?.[1]?.replaceAll('""', '"') ?? line);
}

export function patternsText(patterns: string[]): string {
  const needsQuotes = (pattern: string): boolean =>
    SEPARATOR.test(pattern) || QUOTED.test(pattern) || pattern !== pattern.trim();
  return patterns.map((pattern) => (needsQuotes(pattern) ? quotePattern(pattern) : pattern)).join("\n");
}

/** Takes the text of each request field, and gives a message for those with a line that looks like a list. */
export function checkPatterns(texts: Record<string, string>): Record<string, string> {
  const errors: Record<string, string> = {};
  for (const [field, text] of Object.entries(texts)) {
    const line = linesOf(text).find((one) => SEPARATOR.test(one) && !QUOTED.test(one));
    if (line)
      errors[field] =
        `Put each pattern on a line of its own. If this is one name, write ${quotePattern(line)}.`;
  }
  return errors;
}
