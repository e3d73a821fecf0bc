import {
  createLoader,
  createParser,
  createSerializer,
  type inferParserType,
  parseAsStringLiteral,
} from "nuqs/server";
import { indexQuery } from "@/server/indexes/model.ts";
import { rangeParameter } from "../charts/time-range.ts";

export const MOST_COMPARED = 6;

const isId = (text: string): boolean => /^[1-9]\d*$/.test(text) && Number(text) < 2 ** 31;

export const idsParameter = createParser({
  parse: (text) => [...new Set(text.split(",").filter(isId).map(Number))],
  serialize: (ids) => ids.join(","),
  eq: (a, b) => a.join() === b.join(),
}).withDefault([]);

export const compareParameters = {
  ids: idsParameter,
  figure: parseAsStringLiteral(["waste", "density", "size"]).withDefault("waste"),
  range: rangeParameter,
  /** For an index to add. */
  search: createParser({
    parse: (text) => indexQuery.shape.search.safeParse(text).data ?? null,
    serialize: String,
  }).withDefault(""),
};

export type CompareView = inferParserType<typeof compareParameters>;

export const loadCompareView = createLoader(compareParameters);
export const compareHref = createSerializer(compareParameters);
