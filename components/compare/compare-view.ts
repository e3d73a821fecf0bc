import { createParser, parseAsStringLiteral } from "nuqs/server";
import { defineView, textParameter, type ViewOf } from "@/components/ui/view.ts";
import { indexQuery } from "@/server/indexes/model.ts";
import { rangeParameter } from "../charts/time-range.ts";

export const MOST_COMPARED = 6;

const isId = (text: string): boolean => /^[1-9]\d*$/.test(text) && Number(text) < 2 ** 31;

export const idsParameter = createParser({
  parse: (text) => [...new Set(text.split(",").filter(isId).map(Number))],
  serialize: (ids) => ids.join(","),
  eq: (a, b) => a.join() === b.join(),
}).withDefault([]);

export const compareView = defineView({
  ids: idsParameter,
  figure: parseAsStringLiteral(["waste", "density", "size"]).withDefault("waste"),
  range: rangeParameter,
  /** Narrows the indexes that are offered for adding. */
  search: textParameter(indexQuery.shape.search),
});
export type CompareView = ViewOf<typeof compareView>;
