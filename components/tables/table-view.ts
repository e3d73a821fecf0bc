import { parseAsStringLiteral } from "nuqs/server";
import { TABLE_SORTS, tableQuery } from "@/server/tables/model.ts";
import { pageParameter } from "../ui/paging.ts";
import { defineView, textParameter, type ViewOf } from "../ui/view.ts";

export const TABLES_PER_PAGE = 10;

export const tableListView = defineView({
  search: textParameter(tableQuery.shape.search),
  database: textParameter(tableQuery.shape.database),
  state: parseAsStringLiteral(tableQuery.shape.state.unwrap().options).withDefault("present"),
  sort: parseAsStringLiteral(TABLE_SORTS).withDefault("bloat"),
  order: parseAsStringLiteral(["asc", "desc"]).withDefault("desc"),
  page: pageParameter,
});
export type TableListView = ViewOf<typeof tableListView>;
