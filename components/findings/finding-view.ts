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

/** Only an index has a page of its own, so any other subject leads to the finding. */
export function subjectHref({ id, indexId }: Pick<Finding, "id" | "indexId">): string {
  return indexId === null ? `/findings/${id}` : `/indexes/${indexId}`;
}
