import { parseAsStringLiteral } from "nuqs/server";
import { defineView, textParameter, type ViewOf } from "@/components/ui/view.ts";
import { FINDING_FILTERS, INDEX_SORTS, type IndexQuery, indexQuery } from "@/server/indexes/model.ts";
import { idsParameter } from "../compare/compare-view.ts";
import { pageParameter, pageQueryFor } from "../ui/paging.ts";

export const indexView = defineView({
  search: textParameter(indexQuery.shape.search),
  database: textParameter(indexQuery.shape.database),
  state: parseAsStringLiteral(["present", "skipped", "dropped"]).withDefault("present"),
  finding: parseAsStringLiteral(FINDING_FILTERS),
  group: parseAsStringLiteral(["none", "table"]).withDefault("none"),
  /** The rows that are ticked for a comparison. */
  ticked: idsParameter,
  sort: parseAsStringLiteral(INDEX_SORTS).withDefault("reclaimable"),
  order: parseAsStringLiteral(["asc", "desc"]).withDefault("desc"),
  page: pageParameter,
});
export type IndexView = ViewOf<typeof indexView>;

export function indexQueryFor(serverId: number, view: IndexView): IndexQuery {
  const { page, search, database, finding, state, sort, order } = view;
  return {
    ...{ serverId, state, sort, order, ...pageQueryFor(page) },
    search: search.trim(),
    database: database || undefined,
    finding: finding ?? undefined,
  };
}
