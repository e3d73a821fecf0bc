import { parseAsBoolean, parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { defineView, textParameter, type ViewOf } from "@/components/ui/view.ts";
import {
  FINDING_KINDS,
  FINDING_STATES,
  type Finding,
  type FindingFilters,
  findingFilters,
  SEVERITIES,
} from "@/server/findings/model.ts";
import { pageParameter } from "../ui/paging.ts";

export const findingView = defineView({
  server: parseAsInteger,
  database: textParameter(findingFilters.shape.database),
  kind: parseAsStringLiteral(FINDING_KINDS),
  severity: parseAsStringLiteral(SEVERITIES),
  state: parseAsStringLiteral([...FINDING_STATES, "all"]).withDefault("open"),
  /** Shows the trivial ones among the open findings. */
  trivial: parseAsBoolean.withDefault(false),
  page: pageParameter,
});
export type FindingView = ViewOf<typeof findingView>;

/** What the totals and the export cover. */
export function matchFilters({ server, database, kind, severity, state }: FindingView): FindingFilters {
  return {
    serverId: server ?? undefined,
    database: database || undefined,
    kind: kind ?? undefined,
    severity: severity ?? undefined,
    state,
  };
}

/** Only open findings are folded away: whoever looks among the others is looking for a particular one. */
export function listFilters(view: FindingView): FindingFilters {
  const isOpen = view.state === "open";
  return {
    ...matchFilters(view),
    trivial: isOpen && !view.trivial ? "exclude" : "include",
    collations: isOpen && !view.kind && !view.severity ? "first" : undefined,
  };
}

export function findingsHref(view: Partial<FindingView>): string {
  return findingView.href("/findings", view);
}

/** A database has no page of its own, so it leads to the finding. */
export function subjectHref({ id, indexId, tableId }: Pick<Finding, "id" | "indexId" | "tableId">): string {
  if (indexId !== null) return `/indexes/${indexId}`;
  return tableId === null ? `/findings/${id}` : `/tables/${tableId}`;
}
