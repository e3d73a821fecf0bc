import {
  createLoader,
  createSerializer,
  type inferParserType,
  parseAsInteger,
  parseAsStringLiteral,
} from "nuqs/server";
import { FINDING_KINDS, FINDING_STATES, type Finding, SEVERITIES } from "@/server/findings/model.ts";
import { pageParameter } from "../ui/paging.ts";

export const findingViewParameters = {
  server: parseAsInteger,
  kind: parseAsStringLiteral(FINDING_KINDS),
  severity: parseAsStringLiteral(SEVERITIES),
  state: parseAsStringLiteral([...FINDING_STATES, "all"]).withDefault("open"),
  page: pageParameter,
};

/** What the inbox shows, as the URL holds it. */
export type FindingView = inferParserType<typeof findingViewParameters>;

export const loadFindingView = createLoader(findingViewParameters);

const serialize = createSerializer(findingViewParameters);

export function findingsHref(view: Partial<FindingView>): string {
  return serialize("/findings", view);
}

/** Only an index has a page of its own, so any other subject leads to the finding. */
export function subjectHref({ id, indexId }: Pick<Finding, "id" | "indexId">): string {
  return indexId === null ? `/findings/${id}` : `/indexes/${indexId}`;
}
