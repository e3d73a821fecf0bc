import { z } from "zod";
import type { Cost } from "../../clusters/model.ts";
import { accessMethodOf, type SearchSetting } from "./access-methods.ts";

/** Recall is that of a search for this many nearest rows. */
export const NEIGHBOUR_COUNT = 10;

/** What searches through the index found at one value of its search setting. */
export interface RecallPoint {
  setting: number;
  /** The share of the nearest rows, by an exact search, that a search through the index finds too. */
  recallPercent: number;
  /** Half of a 95% interval. It is 0 if every row served as a query. */
  marginPoints: number;
  /** The median of one search, by the server's clock. */
  searchMs: number;
}

/** One measurement of a vector index. Its own figures are at the application's setting, or else the database's. */
export interface Recall extends RecallPoint, Cost {
  measuredAt: string;
  /** `hnsw.ef_search` or `ivfflat.probes`. */
  settingName: string;
  /** What a session gets unless it, or its role, sets another value. */
  databaseSetting: number;
  /** That value was given with ALTER DATABASE. */
  isSetForDatabase: boolean;
  quotedDatabase: string;
  /** By rising setting. It ends where recall is all but complete, or the budget does. */
  curve: RecallPoint[];
  /** Rows whose vectors served as queries. */
  queryCount: number;
  /** Rows with a vector that the index should hold. */
  rowCount: number;
  /** Those of them that were last written before the index was built. */
  olderRowCount: number;
  /** Without its TOAST table. */
  tableBytes: number;
  /** For IVFFlat: the rows in the list nearest to a query, over those in an average list. Even lists give about 1. */
  listSizeRatio: number | null;
}

/** The value of `hnsw.ef_search` or `ivfflat.probes` that an application searches with. */
export function settingInput({ name, most }: SearchSetting): z.ZodInt {
  const range = `Give ${name} as a whole number from 1 to ${most}.`;
  return z.int(range).min(1, range).max(most, range);
}

/** Null if the index is exact. */
export function searchSettingOf(index: { accessMethod: string }): SearchSetting | null {
  return accessMethodOf(index).searchSetting ?? null;
}

/** pgvector's defaults. */
export const BUILD_DEFAULTS = { lists: 100, m: 16, ef_construction: 64 };
export type BuildOption = keyof typeof BUILD_DEFAULTS;

/** `options` are storage options, as `name=value`. */
export function buildOption(options: string[], name: BuildOption): number {
  const given = options.find((option) => option.startsWith(`${name}=`))?.slice(name.length + 1);
  return Math.round(Number(given)) || BUILD_DEFAULTS[name];
}

/** The point for the application's setting, if one is stated, or else the database's. Undefined if it was not tried. */
export function pointInForce(recall: Recall, applicationSetting: number | null): RecallPoint | undefined {
  return recall.curve.find(({ setting }) => setting === (applicationSetting ?? recall.databaseSetting));
}
