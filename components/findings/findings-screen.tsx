import type { ReactNode } from "react";
import { AddServerLink } from "@/components/fleet/add-server-link.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { labelOptions } from "@/components/ui/named.ts";
import { ServerFilter, UrlSegmented, UrlSelect } from "@/components/ui/url-filters.tsx";
import {
  FINDING_KIND_LABELS,
  FINDING_STATE_LABELS,
  formatQuiet,
  PRODUCT_GAPS,
  SEVERITY_LABELS,
  summariseLimits,
} from "@/server/findings/format.ts";
import type { Finding, Verdict } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { fleetVerdict } from "@/server/fleet/model/server-state.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader } from "../shell/page-header.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { onlyNames } from "../ui/named.ts";
import { Pager } from "../ui/pager.tsx";
import { type HeldBack, HeldBackLinks } from "./finding-badges.tsx";
import { FindingTable } from "./finding-table.tsx";
import { type FindingView, findingsHref } from "./finding-view.ts";
import { BlindSpots } from "./not-checked.tsx";

const STATES = labelOptions({ ...FINDING_STATE_LABELS, all: "All" });

interface FindingsScreenProps {
  servers: Server[];
  view: FindingView;
  findings: Page<Finding>;
  heldBack: HeldBack;
  nowMs: number;
}

function verdictOf({ servers, view }: FindingsScreenProps): Verdict {
  return fleetVerdict(servers.filter(({ id }) => view.server === null || id === view.server));
}

function NoFindings(props: FindingsScreenProps): ReactNode {
  const { servers, view } = props;
  const { server, kind, severity, state } = view;
  if (servers.length === 0)
    return (
      <>
        Nothing is watched yet. <AddServerLink />, and its first snapshot looks for faults.
      </>
    );
  if (kind || severity)
    return (
      <>
        No finding matches these filters.{" "}
        <TextLink href={findingsHref({ server, state })}>Show every kind and severity</TextLink>.
      </>
    );
  if (state !== "open" && state !== "all") return `No finding is ${state}.`;
  return `${formatQuiet(verdictOf(props))} ${summariseLimits(PRODUCT_GAPS)}`;
}

export function FindingsScreen(props: FindingsScreenProps): ReactNode {
  const { servers, view, findings, heldBack, nowMs } = props;
  const showsOpen = view.state === "open" || view.state === "all";
  return (
    <>
      <PageHeader title="Findings" subtitle="Which indexes need attention, why, and what to do." />
      {showsOpen && <BlindSpots gaps={verdictOf(props).notChecked} linksServers />}
      {servers.length > 0 && (
        <div className="flex flex-wrap items-center gap-2">
          <div className="grow">
            <UrlSegmented name="state" label="State" options={STATES} />
          </div>
          <ServerFilter servers={onlyNames(servers)} />
          <UrlSelect
            name="kind"
            label="Kind"
            allLabel="All kinds"
            options={labelOptions(FINDING_KIND_LABELS)}
          />
          <UrlSelect
            name="severity"
            label="Severity"
            allLabel="All severities"
            options={labelOptions(SEVERITY_LABELS)}
          />
        </div>
      )}
      <Card
        title={view.state === "closed" ? "Newest first" : "Worst first"}
        description={
          <>
            {formatCounted(findings.total, view.state === "all" ? "finding" : `${view.state} finding`)}.
            {view.state === "open" && <HeldBackLinks counts={heldBack} server={view.server} />}
          </>
        }
        actions={
          findings.total > 0 && (
            <ExportMenu
              label="Every matching finding"
              path="/findings"
              query={{ serverId: view.server, kind: view.kind, severity: view.severity, state: view.state }}
            />
          )
        }
      >
        {findings.items.length > 0 ? (
          <FindingTable findings={findings.items} />
        ) : (
          <CardEmpty>
            <NoFindings {...props} />
          </CardEmpty>
        )}
        <Pager page={findings} hrefFor={(page) => findingsHref({ ...view, page })} />
      </Card>
      <LiveRefresh intervalMs={refreshIntervalMs(servers, nowMs)} />
    </>
  );
}
