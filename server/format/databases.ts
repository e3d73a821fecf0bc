import { hasIndexes, type WatchedDatabase } from "../model/database.ts";
import { formatServerSource } from "./labels.ts";

/** What the figures rest on. An empty database, as `postgres` often is, has no say unless all are empty. */
export function sourceNames(databases: WatchedDatabase[]): string[] {
  const counted = databases.some(hasIndexes)
    ? databases.filter(hasIndexes)
    : databases.filter(({ isWatched }) => isWatched);
  return [...new Set(counted.flatMap(({ source }) => (source ? formatServerSource(source) : [])))];
}
