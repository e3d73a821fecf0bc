import type { ReactNode } from "react";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { Advice } from "@/server/workload/model.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { labelOptions } from "../ui/named.ts";
import { Pager } from "../ui/pager.tsx";
import { Age } from "../ui/time.tsx";
import { UrlSegmented } from "../ui/url-filters.tsx";
import { HIDDEN_TEXT, StatementTable } from "./statement-table.tsx";
import { advisorHref, type StatementView, statementsHref, type TrendedStatement } from "./workload-view.ts";
import { describeWindow } from "./workload-words.ts";

const SHOWN = labelOptions({ all: "All", unplanned: "Not planned" });

/** How old a list's counters are, and what they miss. */
export function CountersNote({ advice: { window, nodes, isTextHidden } }: { advice: Advice }): ReactNode {
  if (!window) return "No statements have been read yet.";
  return (
    <>
      From pg_stat_statements, counted {describeWindow(window)} and last read <Age at={window.until} />.
      {nodes.some(({ evictionCount }) => evictionCount) &&
        " The server has evicted entries, so rare statements may be missing. Raise pg_stat_statements.max."}
      {isTextHidden && ` ${HIDDEN_TEXT}`}
    </>
  );
}

interface StatementsScreenProps {
  serverId: number;
  advice: Advice;
  view: StatementView;
  statements: Page<TrendedStatement>;
}

export function StatementsScreen({ serverId, advice, view, statements }: StatementsScreenProps): ReactNode {
  const isFiltered = view.show === "unplanned" && advice.advisedAt !== null;
  return (
    <Card
      title="Statements"
      description={
        <>
          {formatCounted(statements.total, "statement")}.{" "}
          <TextLink href={advisorHref(serverId)}>Back to the advice</TextLink>
        </>
      }
      actions={
        <>
          <UrlSegmented name="show" label="Show" options={SHOWN} />
          {statements.total > 0 && (
            <ExportMenu
              label="Every matching statement"
              path={`/servers/${serverId}/statements`}
              query={{ sort: view.sort, show: view.show }}
            />
          )}
        </>
      }
      footer={<CountersNote advice={advice} />}
    >
      <StatementTable
        statements={statements.items}
        empty={
          isFiltered
            ? "The advisor's last run planned every statement."
            : "There are no statements to list yet."
        }
        sortFor={(sort) => ({
          href: statementsHref(serverId, { ...view, sort, page: 1 }),
          order: sort === view.sort ? "desc" : null,
        })}
      />
      <Pager page={statements} hrefFor={(page) => statementsHref(serverId, { ...view, page })} />
    </Card>
  );
}
