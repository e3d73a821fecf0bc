import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { BlindSpots } from "@/components/findings/not-checked.tsx";
import { AddServerLink } from "@/components/fleet/add-server-link.tsx";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { Card, CardEmpty } from "@/components/ui/card.tsx";
import { onlyNames } from "@/components/ui/named.ts";
import { Notice } from "@/components/ui/notice.tsx";
import { Pager } from "@/components/ui/pager.tsx";
import { Instant, TimeZoneName } from "@/components/ui/time.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import { fleetVerdict } from "@/server/fleet/model/server-state.ts";
import type { IndexChange } from "@/server/fleet/model/trend.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ChangeFilters } from "./change-filters.tsx";
import { ChangeTable } from "./change-table.tsx";
import { type ChangeView, changesHref, type Period } from "./change-view.ts";

interface ChangesScreenProps {
  servers: Server[];
  view: ChangeView;
  period: Period;
  /** Null if the period has an error. */
  changes: Page<IndexChange> | null;
}

function NoChanges({ servers }: Pick<ChangesScreenProps, "servers">): ReactNode {
  if (servers.length > 0)
    return <CardEmpty>No snapshot between these dates found a change. Try a longer period.</CardEmpty>;
  return (
    <CardEmpty>
      Nothing is watched yet. <AddServerLink />, and its snapshots can be compared here.
    </CardEmpty>
  );
}

/** It does not refresh by itself: a comparison should hold still while it is read. */
export function ChangesScreen({ servers, view, period, changes }: ChangesScreenProps): ReactNode {
  const { from, to, error } = period;
  const { notChecked } = fleetVerdict(servers.filter(({ id }) => view.server === null || id === view.server));
  return (
    <>
      <PageHeader
        title="Changes"
        subtitle={
          <>
            What changed between two dates, with times in <TimeZoneName />.
          </>
        }
      />
      <ChangeFilters servers={onlyNames(servers)} period={period} />
      {error && <Notice tone="danger" role="alert" title={error} />}
      {changes && <BlindSpots gaps={notChecked} linksServers />}
      {changes && (
        <Card
          title="Largest first"
          description={
            <>
              {formatCounted(changes.total, "index", "indexes")} changed between <Instant at={from} /> and{" "}
              <Instant at={to} />.
            </>
          }
          actions={
            changes.total > 0 && (
              <ExportMenu label="Every change" path="/changes" query={{ serverId: view.server, from, to }} />
            )
          }
          footer="Each date uses the last measurement taken by then. A change in bloat that is smaller than the margin of error is ignored."
        >
          {changes.items.length > 0 ? (
            <ChangeTable changes={changes.items} />
          ) : (
            <NoChanges servers={servers} />
          )}
          <Pager page={changes} hrefFor={(page) => changesHref({ server: view.server, from, to, page })} />
        </Card>
      )}
    </>
  );
}
