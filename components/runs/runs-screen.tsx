import type { ReactNode } from "react";
import { AddServerLink } from "@/components/fleet/add-server-link.tsx";
import { labelOptions } from "@/components/ui/named.ts";
import { ServerFilter, UrlSegmented } from "@/components/ui/url-filters.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { RUN_KIND_TRAITS, type Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader } from "../shell/page-header.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { onlyNames } from "../ui/named.ts";
import { Pager } from "../ui/pager.tsx";
import { RunTable } from "./run-table.tsx";
import { type RunView, runsHref } from "./run-view.ts";

const KIND_NAMES = Object.values(RUN_KIND_TRAITS).map(({ label }) => label.toLowerCase());
const SHOWN = labelOptions({ all: "All", problems: "Failed or partial" });

interface RunsScreenProps {
  servers: Server[];
  view: RunView;
  runs: Page<Run>;
  nowMs: number;
}

function NoRuns({ servers, view }: RunsScreenProps): ReactNode {
  if (servers.length === 0) {
    return (
      <CardEmpty>
        Nothing has run yet. <AddServerLink />, and its first snapshot starts at once.
      </CardEmpty>
    );
  }
  return (
    <CardEmpty>
      {view.show === "problems" ? (
        "No run has failed or ended partly done."
      ) : (
        <>
          Nothing has run yet.{" "}
          <Needs role="operator">“Snapshot now” on a server's page takes the first snapshot.</Needs>
        </>
      )}
    </CardEmpty>
  );
}

export function RunsScreen(props: RunsScreenProps): ReactNode {
  const { servers, view, runs, nowMs } = props;
  const shownServers = servers.filter(({ id }) => view.server === null || id === view.server);
  return (
    <>
      <PageHeader
        title="Runs"
        subtitle={`What each ${formatNames(KIND_NAMES, KIND_NAMES.length)} read, what it skipped, and what it cost.`}
      />
      <Card
        title="Newest first"
        description={formatCounted(runs.total, "run")}
        actions={
          <>
            {servers.length > 0 && (
              <>
                <ServerFilter servers={onlyNames(servers)} />
                <UrlSegmented name="show" label="Show" options={SHOWN} />
              </>
            )}
            {runs.total > 0 && (
              <ExportMenu
                label="Every matching run"
                path="/runs"
                query={{ serverId: view.server, show: view.show }}
              />
            )}
          </>
        }
      >
        {runs.items.length > 0 ? <RunTable runs={runs.items} withServer /> : <NoRuns {...props} />}
        <Pager page={runs} hrefFor={(page) => runsHref({ ...view, page })} />
      </Card>
      <LiveRefresh intervalMs={refreshIntervalMs(shownServers, nowMs)} />
    </>
  );
}
