import type { ReactNode } from "react";
import { formatBudget } from "@/server/clusters/format.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCount, formatDuration, PAGE_BYTES } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { isActive, type Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { IndexTable } from "../indexes/index-table.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { Card } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Pager } from "../ui/pager.tsx";
import { Stat, Stats } from "../ui/stats.tsx";
import { Instant } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { CancelRun } from "./cancel-run.tsx";
import { RunStatusLabel } from "./run-activity.tsx";
import { RunOmissions } from "./run-omissions.tsx";
import { runViewHref } from "./run-view.ts";
import { describeCounts, describeKind, describeProgress, durationMs } from "./run-words.ts";

interface RunScreenProps {
  run: Run;
  server: Server;
  /** The one that the run was requested for. */
  index: WatchedIndex | null;
  /** Those that it stored figures for. */
  indexes: Page<WatchedIndex>;
}

function RunHeader({ run, index }: RunScreenProps): ReactNode {
  return (
    <PageHeader
      trail={[
        { href: "/runs", label: "Runs" },
        { href: runViewHref("/runs", { server: run.serverId }), label: run.serverName },
      ]}
      title={`Run ${run.id}`}
      badges={<RunStatusLabel run={run} />}
      subtitle={
        <>
          {describeKind(run)}
          {index && (
            <>
              ,{" "}
              <Link className="link" href={`/indexes/${index.id}`}>
                {index.name}
              </Link>
              ,
            </>
          )}{" "}
          on{" "}
          <Link className="link" href={`/servers/${run.serverId}`}>
            {run.serverName}
          </Link>{" "}
          · {run.trigger === "schedule" ? "scheduled" : "requested"} at <Instant at={run.queuedAt} />
        </>
      }
      actions={
        isActive(run) &&
        !run.cancelRequested && (
          <Needs role="operator">
            <CancelRun runId={run.id} />
          </Needs>
        )
      }
    />
  );
}

function RunVerdict({ run }: { run: Run }): ReactNode {
  if (isActive(run)) return <Verdict headline={describeProgress(run)} />;
  if (run.totalCount === null)
    return (
      <Verdict
        headline={`This run ${run.status === "failed" ? "failed" : "ended"} before it listed any index.`}
      />
    );
  return (
    <Verdict headline={`${describeCounts(run)}.`}>
      {run.usageOnly && "Another node of the cluster was the scanned one, so no index was read here. "}
      {(run.status === "failed" || run.status === "cancelled") &&
        "It ended early. What it had measured by then is kept."}
    </Verdict>
  );
}

function RunCost({ run, server }: RunScreenProps): ReactNode {
  const tookMs = durationMs(run);
  const footer = (
    <>
      The server's budget today: {formatBudget(server.budget)}{" "}
      <Needs role="admin">
        <Link className="link" href={`/servers/${server.id}/edit`}>
          Change it
        </Link>
      </Needs>
    </>
  );
  return (
    <Stats footer={footer}>
      <Stat
        label="Pages visited"
        term="pages visited"
        value={formatCount(run.pagesVisited)}
        note={formatBytes(run.pagesVisited * PAGE_BYTES)}
      />
      <Stat
        label="From OS cache or disk"
        value={formatCount(run.pagesRead)}
        note={`${formatBytes(run.pagesRead * PAGE_BYTES)}. Under pgstattuple every page counts.`}
      />
      <Stat
        label="Time scanning"
        value={formatDuration(run.scanMs)}
        note="By the server's clock, without pauses"
      />
      {tookMs !== null && <Stat label="Took" value={formatDuration(tookMs)} note="With listing and pauses" />}
    </Stats>
  );
}

export function RunScreen(props: RunScreenProps): ReactNode {
  const { run, indexes } = props;
  return (
    <>
      <RunHeader {...props} />
      <RunVerdict run={run} />
      {run.error && (
        <Notice tone="danger" title="Why it failed">
          {run.error}
        </Notice>
      )}
      {run.totalCount !== null && <RunCost {...props} />}
      <RunOmissions run={run} />
      {indexes.total > 0 && (
        <Card
          title="Indexes that it looked at"
          description="Each with its newest figures, which may come from a later run. Dropped ones are left out."
          actions={
            <ExportMenu
              label="All that it looked at"
              path="/indexes"
              query={{ serverId: run.serverId, runId: run.id, sort: "size" }}
            />
          }
        >
          <IndexTable label="Indexes" indexes={indexes.items} withDatabase />
          <Pager page={indexes} hrefFor={(page) => runViewHref(`/runs/${run.id}`, { page })} />
        </Card>
      )}
      {isActive(run) && <LiveRefresh intervalMs={1000} />}
    </>
  );
}
