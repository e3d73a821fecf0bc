import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import { nodeProblem } from "@/server/fleet/model/server-state.ts";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import { formatCount, formatCounted, formatNames, formatShare } from "@/server/platform/format/quantities.ts";
import { formatSchedule } from "@/server/platform/format/times.ts";
import { groupBy } from "@/server/platform/model/grouping.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { sumOf } from "@/server/platform/model/sums.ts";
import { isActive } from "@/server/runs/model.ts";
import type { Advice, WorkloadNode } from "@/server/workload/model.ts";
import type { StoredProof } from "@/server/workload/proof/model.ts";
import { Needs } from "../accounts/access.tsx";
import { CheckItem } from "../fleet/server/check-list.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { FASTEST_MS, refreshIntervalMs } from "../live/refresh-interval.ts";
import { operationHref } from "../maintenance/operation-view.ts";
import { ButtonLink } from "../ui/button.tsx";
import { Card, PANEL } from "../ui/card.tsx";
import { FoldedSection } from "../ui/fold.tsx";
import { TextLink } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Pager } from "../ui/pager.tsx";
import { pageQueryFor } from "../ui/paging.ts";
import { Table } from "../ui/table.tsx";
import { AdviceNotes } from "./advice-notes.tsx";
import { AdviseBar } from "./advise-bar.tsx";
import { AdvisorSettings } from "./advisor-settings.tsx";
import { AdvisorVerdict, totalMsOf } from "./advisor-verdict.tsx";
import { RecentChanges } from "./proofs.tsx";
import { StatementTable } from "./statement-table.tsx";
import { CountersNote } from "./statements-screen.tsx";
import { SuggestionList } from "./suggestion-list.tsx";
import { advisorHref, pagedView, statementsHref, type TrendedStatement } from "./workload-view.ts";

export const SUGGESTIONS_PER_PAGE = 5;

interface AdvisorScreenProps {
  server: Server;
  /** The node that plans, whose schedule applies. */
  advisor: Server;
  /** With the suggestions of this page. */
  advice: Advice;
  page: number;
  top: Page<TrendedStatement>;
  proofs: Page<StoredProof>;
  /** Those that are queued or running. */
  builds: OperationSummary[];
  nowMs: number;
}

/** While this server cannot be reached, its own notice says why. */
function troubledNodes({ server, advice }: AdvisorScreenProps): WorkloadNode[] {
  const isUnreachable = server.report?.connected === false;
  return advice.nodes.filter(
    ({ serverId, problem }) => problem && !(isUnreachable && serverId === server.id),
  );
}

function NodeProblems(props: AdvisorScreenProps): ReactNode {
  const troubled = troubledNodes(props);
  if (troubled.length === 0) return null;
  return (
    <Card title="Needs your attention">
      <ul>
        {troubled.map(
          ({ serverId, name, problem }) =>
            problem && (
              <CheckItem key={serverId} check={problem}>
                {props.advice.nodes.length > 1 && <p className="font-medium">On {name}:</p>}
              </CheckItem>
            ),
        )}
      </ul>
    </Card>
  );
}

function Builds({ builds }: AdvisorScreenProps): ReactNode {
  if (builds.length === 0) return null;
  return (
    <Notice tone="neutral" title={`${formatCounted(builds.length, "build is", "builds are")} under way`}>
      <span className="wrap-anywhere flex flex-wrap gap-x-4">
        {builds.map(({ id, name }) => (
          <TextLink key={id} href={operationHref(id)}>
            {name}
          </TextLink>
        ))}
      </span>
    </Notice>
  );
}

function Suggestions({
  server,
  advice: { suggestions, suggestionTotals },
  page,
}: AdvisorScreenProps): ReactNode {
  if (suggestions.length === 0) return null;
  const shown = {
    items: suggestions,
    total: suggestionTotals.count,
    ...pageQueryFor(page, SUGGESTIONS_PER_PAGE),
  };
  return (
    <section aria-label="Suggested indexes" className="flex flex-col gap-2 [&>nav]:border-0 [&>nav]:py-0">
      <SuggestionList suggestions={shown.items} opensFirst />
      <Pager page={shown} hrefFor={(page) => pagedView.href(advisorHref(server.id), { page })} />
    </section>
  );
}

function NotPlanned({ server, advice: { databases } }: AdvisorScreenProps): ReactNode {
  const ofDatabases = databases.flatMap(({ unplanned }) => unplanned);
  if (ofDatabases.length === 0) return null;
  const groups = [...groupBy(ofDatabases, ({ reason }) => reason)]
    .map(([reason, alike]) => ({
      reason,
      count: sumOf(alike, ({ statementCount }) => statementCount),
      totalMs: sumOf(alike, ({ totalMs }) => totalMs),
    }))
    .sort((a, b) => b.totalMs - a.totalMs);
  const shareOf = (ms: number): string => formatShare(ms, totalMsOf(databases));
  const count = sumOf(groups, (one) => one.count);
  const totalMs = sumOf(groups, (one) => one.totalMs);
  return (
    <FoldedSection
      title="Not planned"
      note={`${formatCounted(count, "statement")}, with ${shareOf(totalMs)} of the time`}
      isOpen={totalMs > totalMsOf(databases) / 5}
    >
      <Card
        title="Why they were not planned"
        description="No index is suggested for these, and no index's page lists them."
        actions={<ButtonLink href={statementsHref(server.id, { show: "unplanned" })}>List them</ButtonLink>}
      >
        <Table
          capped
          label="Reasons"
          rows={groups}
          rowKey={({ reason }) => reason}
          columns={[
            { header: "Reason", fill: true, cell: ({ reason }) => <p className="wrap-anywhere">{reason}</p> },
            { header: "Statements", numeric: true, from: "sm", cell: (one) => formatCount(one.count) },
            { header: "Share", numeric: true, cell: (one) => shareOf(one.totalMs) },
          ]}
        />
      </Card>
    </FoldedSection>
  );
}

function UnreadNodes({ advice: { nodes } }: AdvisorScreenProps): ReactNode {
  const unread = nodes.filter(({ isOn }) => !isOn);
  if (!unread[0]) return null;
  const names = unread.map(({ name }) => name);
  return (
    <p className="wrap-anywhere text-muted text-sm">
      The statements of {formatNames(names, 3)} are not read, so the advice leaves them out.{" "}
      <Needs role="admin">
        <TextLink href={`${advisorHref(unread[0].serverId)}#settings`}>Turn that on</TextLink>
      </Needs>
    </p>
  );
}

function describeWhen({ advisorSchedule, paused }: Server): string {
  if (!advisorSchedule) return "Runs only on request";
  return `${formatSchedule(advisorSchedule)}${paused ? ", paused" : ""}`;
}

export function AdvisorScreen(props: AdvisorScreenProps): ReactNode {
  const { server, advisor, advice, top, nowMs } = props;
  const { lastRun } = advice;
  const isBusy = props.builds.length > 0 || (lastRun !== null && isActive(lastRun));
  return (
    <>
      <AdvisorVerdict advice={advice} maxBytes={advisor.advisorMaxBytes} />
      <UnreadNodes {...props} />
      <NodeProblems {...props} />
      <AdviseBar
        serverId={server.id}
        run={lastRun}
        schedule={describeWhen(advisor)}
        shownProblems={[
          nodeProblem(server, nowMs)?.reason,
          ...troubledNodes(props).map(({ problem }) => problem?.summary),
        ]}
      />
      <Builds {...props} />
      <Suggestions {...props} />
      <AdviceNotes databases={advice.databases} isOpen={advice.suggestions.length === 0} />
      <NotPlanned {...props} />
      <RecentChanges
        proofs={props.proofs}
        isOpen={advice.suggestions.length === 0 || props.proofs.total < 3}
      />
      {top.total > 0 && (
        <Card
          title="Top statements"
          actions={
            top.total > top.items.length && (
              <ButtonLink href={statementsHref(server.id)}>
                All {formatCounted(top.total, "statement")}
              </ButtonLink>
            )
          }
          footer={<CountersNote advice={advice} />}
        >
          <StatementTable statements={top.items} />
        </Card>
      )}
      <Needs role="admin">
        <FoldedSection
          title={<span id="settings">Settings</span>}
          note="Whether statements are read, who sees their text, the schedule and the storage budget"
          isOpen={!server.readsStatements}
        >
          <div className={PANEL}>
            <AdvisorSettings key={server.id} server={server} />
          </div>
        </FoldedSection>
      </Needs>
      <LiveRefresh intervalMs={isBusy ? FASTEST_MS : refreshIntervalMs([server], nowMs)} />
    </>
  );
}
