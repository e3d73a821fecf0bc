import { createRequire } from "node:module";
import type { DestinationStream, Logger } from "pino";
import { Problem } from "./model/problem.ts";

const LEVELS = ["debug", "info", "warn", "error", "silent"];

/** One JSON object a line, on standard error. */
export function createLog(
  env: Record<string, string | undefined>,
  destination: DestinationStream = process.stderr,
): Logger {
  const level = env.LEAFWATCH_LOG_LEVEL?.trim().toLowerCase() || "info";
  if (!LEVELS.includes(level)) {
    throw new Problem("invalid", `LEAFWATCH_LOG_LEVEL is "${level}".`, {
      fix: `Write one of ${LEVELS.join(", ")}.`,
    });
  }
  const { pino }: typeof import("pino") = createRequire(import.meta.url)("pino");
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination,
  );
}
