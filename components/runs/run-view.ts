import { parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { pageParameter } from "../ui/paging.ts";

export const runView = defineView({
  server: parseAsInteger,
  show: parseAsStringLiteral(["all", "problems"]).withDefault("all"),
  page: pageParameter,
});
export type RunView = ViewOf<typeof runView>;

export const runsHref = (view: Partial<RunView>): string => runView.href("/runs", view);
