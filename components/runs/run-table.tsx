import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card, CardEmpty } from "@/components/ui/card.tsx";
import { Link } from "@/components/ui/link.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import { formatCount, formatCounted, formatDuration } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { isActive, type Run } from "@/server/runs/model.ts";
import { CancelRun } from "./cancel-run.tsx";
import { RunStatusLabel } from "./run-activity.tsx";
import { runsHref } from "./run-view.ts";
import { describeCounts, describeKind, describeProgress, durationMs } from "./run-words.ts";

function Result({ run }: { run: Run }): ReactNode {
  if (!isActive(run)) return <p className="wrap-anywhere line-clamp-3">{run.error ?? describeCounts(run)}</p>;
  return (
    <div className="flex items-center justify-between gap-2">
      <span className="truncate">{describeProgress(run)}</span>
      {!run.cancelRequested && <CancelRun runId={run.id} />}
    </div>
  );
}

const SERVER: Column<Run> = {
  header: "Server",
  from: "md",
  cell: ({ serverId, serverName }) => (
    <Link
      href={`/servers/${serverId}`}
      title={serverName}
      className="block max-w-44 truncate hover:underline"
    >
      {serverName}
    </Link>
  ),
};

export function RunTable({ runs, withServer }: { runs: Run[]; withServer?: boolean }): ReactNode {
  const columns: Column<Run>[] = [
    {
      header: "Run",
      cell: ({ id }) => (
        <Link href={`/runs/${id}`} aria-label={`Run ${id}`} className="link font-medium tabular-nums">
          #{id}
        </Link>
      ),
    },
    { header: "Status", cell: (run) => <RunStatusLabel run={run} /> },
    ...(withServer ? [SERVER] : []),
    { header: "Kind", from: "lg", cell: describeKind },
    { header: "Trigger", from: "xl", cell: (run) => (run.trigger === "schedule" ? "Schedule" : "Request") },
    {
      header: "Result",
      fill: true,
      cell: (run) => (
        <>
          <Result run={run} />
          <p className="wrap-anywhere text-muted text-xs md:hidden">
            {withServer && `${run.serverName} · `}
            <Age at={run.queuedAt} />
          </p>
        </>
      ),
    },
    {
      header: "Pages",
      numeric: true,
      from: "sm",
      term: "pages visited",
      cell: (run) => run.startedAt && formatCount(run.pagesVisited),
    },
    {
      header: "Took",
      numeric: true,
      from: "sm",
      cell: (run) => durationMs(run) !== null && formatDuration(durationMs(run)),
    },
    { header: "Queued", numeric: true, from: "md", cell: (run) => <Age at={run.queuedAt} /> },
  ];
  return <Table label="Runs" columns={columns} rows={runs} rowKey={(run) => run.id} />;
}

export function RecentRuns({ serverId, runs }: { serverId: number; runs: Page<Run> }): ReactNode {
  const shown =
    runs.total > runs.items.length &&
    `The newest ${runs.items.length} of ${formatCounted(runs.total, "run")}.`;
  return (
    <Card
      title="Recent runs"
      description={shown}
      actions={
        runs.total > 0 && (
          <>
            <ExportMenu label="All runs of this server" path="/runs" query={{ serverId }} />
            <ButtonLink href={runsHref({ server: serverId })}>All runs of this server</ButtonLink>
          </>
        )
      }
    >
      {runs.items.length > 0 ? (
        <RunTable runs={runs.items} />
      ) : (
        <CardEmpty>
          Nothing has run yet. <Needs role="operator">“Snapshot now” takes the first snapshot.</Needs>
        </CardEmpty>
      )}
    </Card>
  );
}
