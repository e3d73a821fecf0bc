import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { IndexTable } from "@/components/indexes/index-table.tsx";
import { indexTabHref } from "@/components/indexes/index-tabs.ts";
import { integrityHref } from "@/components/integrity/integrity-view.ts";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { Card } from "@/components/ui/card.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Pager } from "@/components/ui/pager.tsx";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Instant } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import { advisorHref } from "@/components/workload/workload-view.ts";
import { formatBudget } from "@/server/clusters/format.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCount, formatDuration, PAGE_BYTES } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { isActive, RUN_KIND_TRAITS, type Run } from "@/server/runs/model.ts";
import { CancelRun } from "./cancel-run.tsx";
import { RunStatusLabel } from "./run-activity.tsx";
import { RunOmissions } from "./run-omissions.tsx";
import { runsHref, runView } from "./run-view.ts";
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
        { href: runsHref({ server: run.serverId }), label: run.serverName },
      ]}
      title={`Run ${run.id}`}
      badges={<RunStatusLabel run={run} />}
      subtitle={
        <>
          {describeKind(run)}
          {index && (
            <>
              , <TextLink href={`/indexes/${index.id}`}>{index.name}</TextLink>,
            </>
          )}{" "}
          on <TextLink href={`/servers/${run.serverId}`}>{run.serverName}</TextLink> ·{" "}
          {run.trigger === "schedule" ? "scheduled" : "requested"} at <Instant at={run.queuedAt} />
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
      {run.kind === "integrity" && (
        <>
          <TextLink
            href={run.indexId === null ? integrityHref(run.serverId) : indexTabHref(run.indexId, "integrity")}
          >
            See what the checks found
          </TextLink>
          .{" "}
        </>
      )}
      {run.kind === "advisor" && (
        <>
          <TextLink href={advisorHref(run.serverId)}>See the advice</TextLink>.{" "}
        </>
      )}
      {run.usageOnly &&
        !RUN_KIND_TRAITS[run.kind].readsAnyNode &&
        "Indexes are scanned on another node of the cluster, so none was read here. "}
      {(run.status === "failed" || run.status === "cancelled") &&
        "It ended early. What it had measured by then is kept."}
    </Verdict>
  );
}

function RunCost({ run, server }: RunScreenProps): ReactNode {
  const tookMs = durationMs(run);
  const footer = (
    <>
      This is the server's current budget. {formatBudget(server.budget)}{" "}
      <Needs role="admin">
        <TextLink href={`/servers/${server.id}/edit`}>Change it</TextLink>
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
        note={`${formatBytes(run.pagesRead * PAGE_BYTES)}. For pgstattuple, this includes pages in shared buffers.`}
      />
      <Stat
        label="Measured in"
        value={formatDuration(run.scanMs)}
        note="By the server's clock, without pauses"
      />
      {tookMs !== null && (
        <Stat label="Took" value={formatDuration(tookMs)} note="Including the catalog queries and pauses" />
      )}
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
          title="Indexes in this run"
          description="Each index shows its latest figures, which may come from a later run. Dropped indexes are left out."
          actions={
            <ExportMenu
              label="Every index in this run"
              path="/indexes"
              query={{ serverId: run.serverId, runId: run.id, sort: "size" }}
            />
          }
        >
          <IndexTable label="Indexes" indexes={indexes.items} withDatabase />
          <Pager page={indexes} hrefFor={(page) => runView.href(`/runs/${run.id}`, { page })} />
        </Card>
      )}
      {isActive(run) && <LiveRefresh intervalMs={1000} />}
    </>
  );
}
