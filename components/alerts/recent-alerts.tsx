import type { ReactNode } from "react";
import { NameLink, TextLink } from "@/components/ui/link.tsx";
import { nameColumn } from "@/components/ui/table.tsx";
import { ServerFilter, UrlSelect } from "@/components/ui/url-filters.tsx";
import { firstNamed, formatSummary } from "@/server/alerts/format.ts";
import type { Alert } from "@/server/alerts/model/alert.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { SeverityStatus } from "../findings/finding-badges.tsx";
import { Card } from "../ui/card.tsx";
import type { Named } from "../ui/named.ts";
import { Notice } from "../ui/notice.tsx";
import { Pager } from "../ui/pager.tsx";
import { Status, Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { UndeliveredNotice } from "./alert-notices.tsx";
import { type AlertView, alertsHref, KIND_OPTIONS } from "./alert-views.ts";
import { AlertsFrame } from "./alerts-frame.tsx";

function Level({ alert }: { alert: Alert }): ReactNode {
  return alert.isResolved ? (
    <Status tone="good">Resolved</Status>
  ) : (
    <SeverityStatus severity={alert.severity} />
  );
}

function listNames(alert: Alert): string {
  const { named, restCount } = firstNamed(alert, 3);
  const names = named.map(([name]) => name);
  return formatNames(names, names.length, names.length + restCount);
}

function What({ alert }: { alert: Alert }): ReactNode {
  const { title, path, detail, count, subjects, isSilenced, serverName, at } = alert;
  return (
    <div className="wrap-anywhere">
      <p>
        <NameLink href={path}>{title}</NameLink> {isSilenced && <Tag>silenced</Tag>}
      </p>
      <p className="line-clamp-3 text-muted">
        {count > 1 ? listNames(alert) : subjects[0] && formatSummary(subjects[0])} {detail}
      </p>
      <p className="text-muted text-xs md:hidden">
        {serverName} · <Age at={at} />
      </p>
    </div>
  );
}

const COLUMNS: Column<Alert>[] = [
  { header: "Severity", cell: (alert) => <Level alert={alert} /> },
  { header: "Alert", fill: true, cell: (alert) => <What alert={alert} /> },
  nameColumn("Server", ({ serverName }) => serverName),
  { header: "Raised", numeric: true, from: "md", cell: ({ at }) => <Age at={at} /> },
];

function NoChannelNotice({ channels }: { channels: Channel[] }): ReactNode {
  if (channels.some(({ enabled }) => enabled)) return null;
  return (
    <Notice tone="neutral" title="Alerts are not sent anywhere">
      <Needs role="admin" otherwise="Ask an admin for a channel">
        <TextLink href={channels.length > 0 ? "/alerts/channels" : "/alerts/channels/new"}>
          {channels.length > 0 ? "Enable a channel" : "Add a channel"}
        </TextLink>
      </Needs>{" "}
      to get them by email, in Slack or at a webhook.
    </Notice>
  );
}

interface RecentAlertsProps {
  alerts: Page<Alert>;
  view: AlertView;
  servers: Named[];
  channels: Channel[];
}

export function RecentAlerts({ alerts, view, servers, channels }: RecentAlertsProps): ReactNode {
  const isFiltered = view.server !== null || view.kind !== null;
  return (
    <AlertsFrame>
      <NoChannelNotice channels={channels} />
      <UndeliveredNotice channels={channels} />
      <Card
        title="Newest first"
        description={`${formatCounted(alerts.total, "alert")} in the last 90 days`}
        actions={
          <>
            {(isFiltered || alerts.total > 0) && (
              <>
                <ServerFilter servers={servers} />
                <UrlSelect name="kind" label="Kind" allLabel="All kinds" options={KIND_OPTIONS} />
              </>
            )}
            {alerts.total > 0 && (
              <ExportMenu
                label="Every matching alert"
                path="/alerts"
                query={{ serverId: view.server, kind: view.kind }}
              />
            )}
          </>
        }
      >
        <Table
          label="Alerts"
          columns={COLUMNS}
          rows={alerts.items}
          rowKey={({ id }) => id}
          empty={
            isFiltered
              ? "No alert matches these filters."
              : "No alerts yet. An alert is raised when a finding opens, worsens or closes, an index nears its bloat threshold, a server stops answering, or a rebuild ends."
          }
        />
        <Pager page={alerts} hrefFor={(page) => alertsHref({ ...view, page })} />
      </Card>
    </AlertsFrame>
  );
}
