import { splitInterval } from "../../platform/format/times.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Hours, Schedule } from "../../platform/model/schedule.ts";
import type { WrittenHours, WrittenSchedule } from "../model/import.ts";

// Settings as text, in both directions. Ranges are left to the model. No message repeats the text.

export function invalid(message: string): Problem {
  return new Problem("invalid", message);
}

export function tooLarge(limit: string): Problem {
  return new Problem("too-large", `The file holds more than ${limit}.`, {
    fix: "Split it, and import each part.",
  });
}

const NONE = /^(none|off|never|unlimited)$/i;

export function orNone<Value>(read: (text: string) => Value): (text: string) => Value | null {
  return (text) => (NONE.test(text) ? null : read(text));
}

export function readBoolean(text: string): boolean {
  if (/^(yes|y|true|t|on|1)$/i.test(text)) return true;
  if (/^(no|n|false|f|off|0)$/i.test(text)) return false;
  throw invalid("Write yes or no.");
}

/** Case, and a hyphen written as a space or an underscore, do not matter. */
export function oneOf(choices: readonly string[]): (text: string) => string {
  return (text) => {
    const choice = text.toLowerCase().replace(/[ _]/g, "-");
    if (choices.includes(choice)) return choice;
    throw invalid(`Use one of ${choices.join(", ")}.`);
  };
}

/** A whole number has no decimals, so any mark between groups of three digits separates thousands. */
export function readWhole(text: string): number {
  if (/^[1-9]\d{0,2}([,.'’_\s])\d{3}(\1\d{3})*$/.test(text)) return Number(text.replace(/\D/g, ""));
  if (/^\d+([.,]0{1,2})?$/.test(text)) return Number.parseInt(text, 10);
  throw invalid("Write a whole number.");
}

export function readDecimal(text: string): number {
  if (/^[1-9]\d{0,2},\d{3}$/.test(text))
    throw invalid(
      "The comma may mark thousands or decimals. Leave it out, or write more or fewer than three decimals.",
    );
  if (/^(\d+([.,]\d+)?|\.\d+)(e[+-]?\d+)?$/i.test(text)) return Number(text.replace(",", "."));
  throw invalid("Write a number.");
}

export function readBytes(text: string): number {
  const [, count, prefix] = /^([\d.,]+)\s*([kmgt])i?b$/i.exec(text) ?? [];
  if (count && prefix)
    return Math.round(readDecimal(count) * 1024 ** ("kmgt".indexOf(prefix.toLowerCase()) + 1));
  if (/\p{L}/u.test(text)) throw invalid("Write a size such as 256MB, or a number of bytes.");
  return readWhole(text);
}

const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?|hourly)$/, 3600],
  [/^(d|days?|daily)$/, 86_400],
  [/^(w|weeks?|weekly)$/, 7 * 86_400],
];

/** Such as "90s", "1h30m", "2 days" or "hourly". */
export function readSeconds(text: string): number {
  const counted = text.toLowerCase().replace(/^(?=[a-z]{3})/, "1");
  let seconds = 0;
  const rest = counted.replace(/([\d.,]+)\s*([a-z]+)\s*/gy, (part, count: string, word: string) => {
    const unit = UNITS.find(([names]) => names.test(word));
    if (unit) seconds += readDecimal(count) * unit[1];
    return unit ? "" : part;
  });
  if (rest !== "" || text === "")
    throw invalid("Write a duration with its unit, such as 90s, 15m, 1h or 2d.");
  // 1.1 × 3600 is not a whole number in floating point.
  return Math.round(seconds * 1000) / 1000;
}

/** "15m", "every hour", "0 3 * * *" or "0 3 * * * Europe/Berlin". */
export function readSchedule(text: string): WrittenSchedule {
  const cron =
    /^(@(?:hourly|daily|midnight|weekly|monthly|yearly|annually)|[\d*?][\d*?,/-]*\s+[\d*?]\S*(?:\s+\S+){3})(?:\s+([a-z+-]\S*))?$/i.exec(
      text,
    );
  if (cron?.[1]) return { kind: "cron", expression: cron[1], timeZone: cron[2] };
  try {
    return { kind: "interval", seconds: readSeconds(text.replace(/^every\s+/i, "")) };
  } catch {
    throw invalid(
      'Write an interval with its unit, such as 15m or 1h, or five cron fields, such as "0 3 * * *".',
    );
  }
}

export function writeSchedule(schedule: Schedule): string {
  if (schedule.kind === "cron") return `${schedule.expression} ${schedule.timeZone}`;
  const { count, unit } = splitInterval(schedule.seconds);
  return `${count}${unit.charAt(0)}`;
}

export function readHours(text: string): WrittenHours {
  const [, from, to, timeZone] =
    /^(\d\d?:\d\d)\s*(?:[-–—]|to)\s*(\d\d?:\d\d)(?:\s+(\S+))?$/i.exec(text) ?? [];
  if (!from || !to) throw invalid("Write hours such as 22:00-06:00, or 22:00-06:00 Europe/Berlin.");
  return { from: from.padStart(5, "0"), to: to === "24:00" ? "00:00" : to.padStart(5, "0"), timeZone };
}

export function writeHours({ from, to, timeZone }: Hours): string {
  return `${from}-${to} ${timeZone}`;
}

/** Separated by commas, semicolons or lines. A JSON array can hold those marks too. */
export function readPatterns(text: string): string[] {
  if (/^none$/i.test(text)) return [];
  if (!text.startsWith("[")) return text.split(/[,;\n]/).flatMap((pattern) => pattern.trim() || []);
  try {
    const patterns: unknown[] = JSON.parse(text);
    if (patterns.every((pattern) => typeof pattern === "string")) return patterns;
  } catch {}
  throw invalid('Separate the patterns with commas, or write a JSON array such as ["a,b", "c*"].');
}

export function writePatterns(patterns: string[]): string {
  if (patterns.length === 0) return "none";
  const isPlain = patterns.every((pattern) => !/^[[\s]|[,;\p{Cc}]|\s$|^none$/iu.test(pattern));
  return isPlain ? patterns.join(",") : JSON.stringify(patterns);
}
