import { ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { auditHref } from "@/components/audit/audit-view.ts";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card, CardEmpty } from "@/components/ui/card.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { labelOptions, type Named } from "@/components/ui/named.ts";
import { Pager } from "@/components/ui/pager.tsx";
import { ServerFilter, UrlSelect } from "@/components/ui/url-filters.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import type { FleetTotals } from "@/server/fleet/model/server.ts";
import { OPERATION_KIND_LABELS, OPERATION_STATUS_LABELS } from "@/server/maintenance/format.ts";
import { isUnderWay, type OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { MaintenancePause } from "@/server/maintenance/model/settings.ts";
import { formatBytes, formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { PauseSwitch } from "./controls.tsx";
import { PauseNotice, UnfinishedNotices } from "./notices.tsx";
import { OperationTable } from "./operation-table.tsx";
import { type OperationView, operationsHref, operationsIntervalMs } from "./operation-view.ts";

const STATUSES = labelOptions({ unfinished: "Unfinished", ...OPERATION_STATUS_LABELS });

interface OperationsScreenProps {
  servers: Named[];
  view: OperationView;
  /** Of the index that the list is narrowed to. */
  indexName: string | null;
  operations: Page<OperationSummary>;
  /** On any server, whatever the filters. */
  unfinished: OperationSummary[];
  totals: FleetTotals;
  pause: MaintenancePause;
}

function describeTotal({ reclaimedBytes, rebuildCount }: FleetTotals): string {
  if (rebuildCount === 0) return "Leafwatch has not rebuilt an index yet.";
  const rebuilds = formatCounted(rebuildCount, "rebuild has", "rebuilds have");
  return reclaimedBytes < 0
    ? `${rebuilds} added ${formatBytes(-reclaimedBytes)}.`
    : `${rebuilds} reclaimed ${formatBytes(reclaimedBytes)}.`;
}

function NoOperations({ view: { page, ...filters } }: { view: OperationView }): ReactNode {
  if (Object.values(filters).some((value) => value !== null)) {
    return (
      <CardEmpty>
        Nothing matches these filters. <TextLink href="/operations">Clear them</TextLink>
      </CardEmpty>
    );
  }
  return (
    <CardEmpty>
      <Needs role="operator" otherwise="An operator can preview">
        Preview
      </Needs>{" "}
      a rebuild from <TextLink href="/findings">a finding</TextLink> or an index's page. Leafwatch changes
      nothing on a server until an admin allows it on that server's Maintenance tab.
    </CardEmpty>
  );
}

export function OperationsScreen(props: OperationsScreenProps): ReactNode {
  const { servers, view, indexName, operations, unfinished, totals, pause } = props;
  const description = (
    <>
      {formatCounted(operations.total, "operation")}
      {indexName !== null && (
        <>
          {" "}
          on <span className="wrap-anywhere">{indexName}</span>.{" "}
          <TextLink href={operationsHref({ ...view, index: null, page: 1 })}>Show every index</TextLink>
        </>
      )}
    </>
  );
  return (
    <>
      <PageHeader
        title="Rebuilds"
        subtitle="Every rebuild, VACUUM and other operation that Leafwatch was asked to run."
        actions={
          <>
            <ButtonLink icon={<ScrollText />} href={auditHref({ server: view.server })}>
              Audit log
            </ButtonLink>
            <PauseSwitch paused={pause.paused} />
          </>
        }
      />
      <Verdict headline={describeTotal(totals)} />
      <PauseNotice pause={pause} isBesideSwitch />
      <UnfinishedNotices operations={unfinished.filter((operation) => !isUnderWay(operation))} />
      <Card
        title="Newest first"
        description={description}
        actions={
          <>
            {servers.length > 0 && (
              <>
                <ServerFilter servers={servers} />
                <UrlSelect
                  name="kind"
                  label="Kind"
                  allLabel="All kinds"
                  options={labelOptions(OPERATION_KIND_LABELS)}
                />
                <UrlSelect name="status" label="Status" allLabel="Any status" options={STATUSES} />
              </>
            )}
            {operations.total > 0 && (
              <ExportMenu
                label="Every matching operation"
                path="/operations"
                query={{ serverId: view.server, indexId: view.index, kind: view.kind, status: view.status }}
              />
            )}
          </>
        }
      >
        {operations.items.length > 0 ? (
          <OperationTable operations={operations.items} />
        ) : (
          <NoOperations view={view} />
        )}
        <Pager page={operations} hrefFor={(page) => operationsHref({ ...view, page })} />
      </Card>
      <LiveRefresh intervalMs={operationsIntervalMs(unfinished)} />
    </>
  );
}
