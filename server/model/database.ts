import { z } from "zod";
import type { Source } from "../catalog/model/figures.ts";
import type { Check } from "../clusters/model/settings.ts";
import { intactText } from "../platform/connections/model.ts";

const patterns = z
  .array(intactText(200).min(1, "A pattern cannot be empty."))
  .max(100, "Give at most 100 patterns.");

/** In a pattern, `*` stands for any text and `?` for one character. Letter case matters. */
export const databaseFilterInput = z.strictObject({
  include: patterns.min(1, "Give at least one pattern, or * for every database.").default(["*"]),
  exclude: patterns.default([]),
});
export type DatabaseFilter = z.output<typeof databaseFilterInput>;

export const ALL_DATABASES: DatabaseFilter = databaseFilterInput.parse({});

/** By hand, since a regular expression of many stars can take exponential time. */
export function matchesPattern(pattern: string, name: string): boolean {
  const characters = [...name];
  // Entry n says whether the pattern so far matches the first n characters.
  let matches = [true, ...characters.map(() => false)];
  for (const symbol of pattern) {
    const first = matches.indexOf(true);
    if (first < 0) return false;
    const before = matches;
    matches = before.map((_, n) =>
      symbol === "*"
        ? n >= first
        : before[n - 1] === true && (symbol === "?" || symbol === characters[n - 1]),
    );
  }
  return matches.at(-1) === true;
}

export function isIncluded({ include, exclude }: DatabaseFilter, name: string): boolean {
  const matches = (pattern: string): boolean => matchesPattern(pattern, name);
  return include.some(matches) && !exclude.some(matches);
}

/** A database as the watched server's catalog has it now. */
export interface CatalogDatabase {
  oid: number;
  name: string;
  /** The one that the connection names. Behind a pooler, that name may be an alias. */
  isEntry: boolean;
  /** Why the catalog already shows that this role cannot connect. */
  refusal: string | null;
  /**
   * A template, one that takes no connections, or a managed service's own. Patterns do not reach it: it counts
   * only if it was watched before, or is included by its exact name.
   */
  isSetAside?: boolean;
}

export interface WatchedDatabase {
  name: string;
  /** False if the server's patterns leave it out, or another server watches it. Its history is kept. */
  isWatched: boolean;
  /** The server that watches it instead, where one node was added twice. */
  watchedThrough: { serverId: number; name: string } | null;
  /** The best source that it allowed when it was last listed. */
  source: Source | null;
  /** Why it could not be listed on the last try, with the fix. */
  problem: string | null;
  /** What stands between it and a better source. The commands are to be run in this database. */
  checks: Check[];
  listedAt: string | null;
  indexCount: number | null;
  sizeBytes: number | null;
  reclaimableBytes: number | null;
}

export function hasIndexes({ isWatched, indexCount }: WatchedDatabase): boolean {
  return isWatched && Boolean(indexCount);
}

export function isRefused({ isWatched, problem }: WatchedDatabase): boolean {
  return isWatched && problem !== null;
}
