import { parseAsStringLiteral } from "nuqs/server";
import { STATEMENT_ORDERS, type StatementPoint, type StoredStatement } from "@/server/workload/model.ts";
import { pageParameter } from "../ui/paging.ts";
import { defineView, type ViewOf } from "../ui/view.ts";

/** The page of the suggestions, or of the statements that an index serves. */
export const pagedView = defineView({ page: pageParameter });

export const statementView = defineView({
  sort: parseAsStringLiteral(STATEMENT_ORDERS).withDefault("time"),
  show: parseAsStringLiteral(["all", "unplanned"]).withDefault("all"),
  page: pageParameter,
});
export type StatementView = ViewOf<typeof statementView>;

export const advisorHref = (serverId: number): string => `/servers/${serverId}/advisor`;

export const statementsHref = (serverId: number, view: Partial<StatementView> = {}): string =>
  statementView.href(`${advisorHref(serverId)}/statements`, view);

export interface TrendedStatement extends StoredStatement {
  points: StatementPoint[];
}
