import { parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { FINDING_KINDS, FINDING_STATES, type Finding, SEVERITIES } from "@/server/findings/model.ts";
import { pageParameter } from "../ui/paging.ts";

export const findingView = defineView({
  server: parseAsInteger,
  kind: parseAsStringLiteral(FINDING_KINDS),
  severity: parseAsStringLiteral(SEVERITIES),
  state: parseAsStringLiteral([...FINDING_STATES, "all"]).withDefault("open"),
  page: pageParameter,
});
export type FindingView = ViewOf<typeof findingView>;

export function findingsHref(view: Partial<FindingView>): string {
  return findingView.href("/findings", view);
}

/** A database has no page of its own, so it leads to the finding. */
export function subjectHref({ id, indexId, tableId }: Pick<Finding, "id" | "indexId" | "tableId">): string {
  if (indexId !== null) return `/indexes/${indexId}`;
  return tableId === null ? `/findings/${id}` : `/tables/${tableId}`;
}
