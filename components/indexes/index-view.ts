import {
  createLoader,
  createParser,
  createSerializer,
  type inferParserType,
  parseAsStringLiteral,
} from "nuqs/server";
import { FINDING_FILTERS, INDEX_SORTS, type IndexQuery, indexQuery } from "@/server/indexes/model.ts";
import { idsParameter } from "../compare/compare-view.ts";
import { pageParameter, pageQueryFor } from "../ui/paging.ts";

export const indexViewParameters = {
  search: createParser({
    parse: (text) => indexQuery.shape.search.safeParse(text).data ?? null,
    serialize: String,
  }).withDefault(""),
  database: createParser({
    parse: (text) => indexQuery.shape.database.safeParse(text).data ?? null,
    serialize: String,
  }).withDefault(""),
  state: parseAsStringLiteral(["present", "skipped", "dropped"]).withDefault("present"),
  finding: parseAsStringLiteral(FINDING_FILTERS),
  group: parseAsStringLiteral(["none", "table"]).withDefault("none"),
  /** The rows that are ticked for a comparison. */
  ticked: idsParameter,
  sort: parseAsStringLiteral(INDEX_SORTS).withDefault("reclaimable"),
  order: parseAsStringLiteral(["asc", "desc"]).withDefault("desc"),
  page: pageParameter,
};

/** What the index table shows, as the URL holds it. */
export type IndexView = inferParserType<typeof indexViewParameters>;

export const loadIndexView = createLoader(indexViewParameters);
export const indexViewHref = createSerializer(indexViewParameters);

export function indexQueryFor(serverId: number, view: IndexView): IndexQuery {
  const { page, search, database, finding, state, sort, order } = view;
  return {
    ...{ serverId, state, sort, order, ...pageQueryFor(page) },
    search: search.trim(),
    database: database || undefined,
    finding: finding ?? undefined,
  };
}
