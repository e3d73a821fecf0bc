import { readAccessSettings } from "../platform/http/access-settings.ts";
import { createLog } from "../platform/log.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { type DoctorCheck, failure, ok } from "./verdict.ts";

const READERS = [readStoreSettings, readAccessSettings, createLog];

/** Names only: a value may be a secret. */
export function checkSettings(env: NodeJS.ProcessEnv): DoctorCheck[] {
  const faults = READERS.flatMap((read) => {
    try {
      read(env);
      return [];
    } catch (error) {
      return failure("settings", error);
    }
  });
  // Two readers may trip over one setting.
  if (faults.length > 0) return [...new Map(faults.map((fault) => [fault.summary, fault])).values()];
  const names = Object.keys(env).filter((name) => name.startsWith("LEAFWATCH_") && env[name]);
  return [
    ok("settings", names.length > 0 ? `Set here: ${names.sort().join(", ")}.` : "All are at their defaults."),
  ];
}
