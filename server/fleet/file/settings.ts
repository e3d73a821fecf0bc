import type { Settings } from "../model/import.ts";
import {
  orNone,
  readBoolean,
  readBytes,
  readDecimal,
  readHours,
  readPatterns,
  readSchedule,
  readSeconds,
  readWhole,
} from "./values.ts";

function hasUnit(text: string): boolean {
  return /[a-z]$/i.test(text);
}

/** How each setting is written, in a file or after a flag. */
export const SETTING_READERS = {
  tags: readPatterns,
  sslHostName: orNone(String),
  schedule: readSchedule,
  timeZone: String,
  paused: readBoolean,
  include: readPatterns,
  exclude: readPatterns,
  maxPagesPerRun: orNone(readWhole),
  maxMbPerSecond: orNone((text) => readDecimal(text.replace(/\s?MB\/s$/i, ""))),
  timeLimitSeconds: orNone((text) => (hasUnit(text) ? readSeconds(text) : readWhole(text))),
  allowedHours: orNone(readHours),
  maxAgeHours: (text) => (hasUnit(text) ? readSeconds(text) / 3600 : readDecimal(text)),
  fullScanHours: orNone(readHours),
  fullScanOnStandby: readBoolean,
  timingSchedule: orNone(readSchedule),
  timingMaxBytes: readBytes,
  preferredForScans: readBoolean,
  checksDeadRows: readBoolean,
} satisfies { [Name in keyof Settings]: (text: string) => Settings[Name] };

/** A name is shown everywhere, so a connection string in its place would give its password away. */
export function looksLikeConnection(text: string): boolean {
  return /:\/\/|password\s*=/i.test(text);
}
