import { hasIndexes, isRefused, type WatchedDatabase } from "@/server/catalog/model/listing.ts";
import type { Check } from "@/server/clusters/model.ts";
import { easiestFirst } from "./check-kinds.ts";

export interface Unlock {
  check: Check;
  /** Where its commands are to be run. */
  databaseNames: string[];
}

/** Databases that need the very same commands share one entry. */
export function unlocks(databases: WatchedDatabase[]): Unlock[] {
  const found = new Map<string, Unlock>();
  for (const { name, checks } of databases.filter(
    (database) => hasIndexes(database) && !isRefused(database),
  )) {
    for (const check of checks) {
      const key = JSON.stringify(check);
      if (!found.has(key)) found.set(key, { check, databaseNames: [] });
      found.get(key)?.databaseNames.push(name);
    }
  }
  return [...found.values()].sort((a, b) => easiestFirst(a.check, b.check));
}
