import type { ReactNode } from "react";
import { ServerNotice } from "@/components/fleet/server/server-status.tsx";
import type { FindingEvent, FindingWithHistory } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { describeSubject } from "@/server/indexes/format.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { Instant, TimeZoneName } from "../ui/time.tsx";
import { FindingCard } from "./finding-card.tsx";
import { subjectHref } from "./finding-view.ts";

const EVENT_LABELS: Record<FindingEvent["kind"], string> = {
  opened: "Opened",
  worsened: "Worsened",
  eased: "Improved",
  closed: "Closed",
  snoozed: "Snoozed",
  dismissed: "Dismissed",
  restored: "Restored",
};

function History({ finding: { id, events } }: { finding: FindingWithHistory }): ReactNode {
  return (
    <Card
      title="History"
      actions={<ExportMenu label="The whole history" path={`/findings/${id}/events`} />}
      description={
        <>
          Newest first, with times in <TimeZoneName />.
        </>
      }
    >
      <ol className="text-sm">
        {events.map(({ kind, at, actor, detail }) => (
          <li key={`${at} ${kind}`} className="flex gap-x-6 border-t px-4 py-2 max-sm:flex-col">
            <span className="text-muted">
              <Instant at={at} />
            </span>
            <span className="shrink-0 font-medium sm:w-36">
              {EVENT_LABELS[kind]}
              {actor && <span className="font-normal text-muted"> by {actor}</span>}
            </span>
            <span className="wrap-anywhere min-w-0">{detail}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}

interface FindingScreenProps {
  finding: FindingWithHistory;
  server: Server;
  nowMs: number;
}

export function FindingScreen({ finding, server, nowMs }: FindingScreenProps): ReactNode {
  return (
    <>
      <PageHeader
        title={finding.name}
        trail={[
          { href: "/findings", label: "Findings" },
          { href: `/servers/${server.id}`, label: server.name },
        ]}
        subtitle={describeSubject(finding)}
        actions={
          <>
            {finding.indexId !== null && <ButtonLink href={subjectHref(finding)}>Open the index</ButtonLink>}
            {finding.tableId !== null && (
              <ButtonLink href={`/tables/${finding.tableId}`}>Open the table</ButtonLink>
            )}
          </>
        }
      />
      <ServerNotice server={server} nowMs={nowMs} />
      <FindingCard finding={finding} nowMs={nowMs} isOwnPage />
      <History finding={finding} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </>
  );
}
