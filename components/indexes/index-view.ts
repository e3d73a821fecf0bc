import { createParser, parseAsStringLiteral } from "nuqs/server";
import { defineView, textParameter, type ViewOf } from "@/components/ui/view.ts";
import { FINDING_FILTERS, INDEX_SORTS, type IndexQuery, indexQuery } from "@/server/indexes/model.ts";
import { idsParameter } from "../compare/compare-view.ts";
import { pageParameter, pageQueryFor } from "../ui/paging.ts";

/** With what stands above it, a page of the list takes two screens. */
const ROWS_PER_PAGE = 15;

export const indexView = defineView({
  search: textParameter(indexQuery.shape.search),
  database: textParameter(indexQuery.shape.database),
  state: parseAsStringLiteral(["present", "skipped", "dropped"]).withDefault("present"),
  finding: parseAsStringLiteral(FINDING_FILTERS),
  group: parseAsStringLiteral(["none", "table"]).withDefault("none"),
  empty: parseAsStringLiteral(["hide", "show"]).withDefault("hide"),
  /** The rows that are ticked for a comparison. */
  ticked: idsParameter,
  sort: parseAsStringLiteral(INDEX_SORTS).withDefault("findings"),
  order: parseAsStringLiteral(["asc", "desc"]).withDefault("desc"),
  offset: createParser({
    parse: (text) => (/^\d{1,8}$/.test(text) ? Number(text) : null),
    serialize: String,
  }).withDefault(0),
  /** Only in addresses of 0.1.0. */
  page: pageParameter,
});
export type IndexView = ViewOf<typeof indexView>;

/** 0.1.0 sorted by bloat unless told otherwise, hid nothing, and had pages of 50 rows. */
export function fromOldAddress(view: IndexView): IndexView {
  const { page, order } = view;
  const sort = view.sort === "findings" && (page > 1 || order === "asc") ? "reclaimable" : view.sort;
  return { ...view, sort, ...(page > 1 && { page: 1, offset: pageQueryFor(page).offset, empty: "show" }) };
}

/** A search, a filter by finding, or a list of skipped or dropped indexes shows all that it finds. */
export function canHideEmpty({ search, finding, state }: IndexView): boolean {
  return search.trim() === "" && finding === null && state === "present";
}

export function indexQueryFor(serverId: number, view: IndexView): IndexQuery {
  const { offset, search, database, finding, state, sort, order } = view;
  return {
    ...{ serverId, state, sort, order, offset, limit: ROWS_PER_PAGE },
    search: search.trim(),
    database: database || undefined,
    finding: finding ?? undefined,
    empty: canHideEmpty(view) ? view.empty : undefined,
  };
}
