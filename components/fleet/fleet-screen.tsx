import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { SilencesNotice, UndeliveredNotice } from "@/components/alerts/alert-notices.tsx";
import { DemoOffer } from "@/components/demo/demo-offer.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { type HeldBack, HeldBackLinks } from "@/components/findings/finding-badges.tsx";
import { BlindSpots } from "@/components/findings/not-checked.tsx";
import { IndexTable } from "@/components/indexes/index-table.tsx";
import { isBloated, MostBloat, ReclaimableStat } from "@/components/indexes/reclaimable.tsx";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { PauseNotice, UnfinishedNotices } from "@/components/maintenance/notices.tsx";
import { formatReclaimed } from "@/components/maintenance/operation-words.ts";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { StreamingLinks } from "@/components/timings/streaming-links.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card } from "@/components/ui/card.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import type { Silence } from "@/server/alerts/model/alert.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import type { DemoStatus } from "@/server/demo/model.ts";
import { formatFindingCounts, summariseCorruption, totalFindings } from "@/server/findings/format.ts";
import type { Finding } from "@/server/findings/model.ts";
import type { FleetTotals, Server } from "@/server/fleet/model/server.ts";
import { type ClusterRows, fleetVerdict } from "@/server/fleet/model/server-state.ts";
import type { TrendPoint } from "@/server/fleet/model/trend.ts";
import { formatNothingToFix } from "@/server/indexes/format.ts";
import type { Droppable, WatchedIndex } from "@/server/indexes/model.ts";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { MaintenancePause } from "@/server/maintenance/model/settings.ts";
import { formatBytes, formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { DatabaseSizeStat } from "./database-size.tsx";
import { FixLink } from "./fix-link.tsx";
import { FleetTrend } from "./fleet-trend.tsx";
import { type FleetView, fleetHref } from "./fleet-view.ts";
import { ServerList } from "./server-list.tsx";
import { StartWith } from "./start-with.tsx";
import { WorstFindings } from "./worst-findings.tsx";

interface FleetScreenProps {
  totals: FleetTotals;
  droppable: Droppable;
  servers: Server[];
  /** Those with the most bloat. They are read only if there are no findings to show. */
  ranked: WatchedIndex[];
  /** The head of the open ones, worst first and without the trivial ones. */
  findings: Finding[];
  /** Null while there are findings to show. */
  heldBack: HeldBack | null;
  trend: TrendPoint[];
  view: FleetView;
  clusters: Page<ClusterRows>;
  /** Under way, or with a clean-up pending. */
  unfinished: OperationSummary[];
  pause: MaintenancePause;
  silences: Page<Silence>;
  channels: Channel[];
  demo: DemoStatus;
  nowMs: number;
}

const LISTED_INDEXES = 5;

function FleetFigures({ totals, droppable, servers, clusters }: FleetScreenProps): ReactNode {
  const oldest = servers.flatMap(({ measuredAt }) => measuredAt ?? []).sort()[0];
  const footer = oldest ? (
    <>
      From the newest measurement of each index and table. The server that is most out of date was measured{" "}
      <Age at={oldest} />.
    </>
  ) : (
    "Nothing has been measured yet."
  );
  return (
    <Stats footer={footer}>
      <ReclaimableStat {...totals} droppable={droppable} />
      <Stat
        label="Reclaimed so far"
        value={formatReclaimed(totals.reclaimedBytes)}
        note={
          <TextLink href="/operations">
            {totals.rebuildCount === 0
              ? "No rebuild yet"
              : `By ${formatCounted(totals.rebuildCount, "rebuild")}`}
          </TextLink>
        }
      />
      <DatabaseSizeStat totals={totals} />
      <Stat label="Index size" value={formatBytes(totals.sizeBytes)} />
      <Stat
        label="Indexes"
        value={formatCount(totals.indexCount)}
        note={totals.estimatedCount > 0 && `${formatCount(totals.estimatedCount)} estimated`}
      />
      <Stat
        label="Servers"
        value={formatCount(totals.serverCount)}
        note={
          clusters.total < servers.length &&
          `In ${formatCounted(clusters.total, "cluster")}, each counted once`
        }
      />
    </Stats>
  );
}

export function FleetScreen(props: FleetScreenProps): ReactNode {
  const { servers, clusters, findings, totals, trend, view, nowMs } = props;
  const ranked = props.ranked.filter(isBloated).slice(0, LISTED_INDEXES);
  return (
    <>
      <PageHeader
        title="Fleet"
        actions={
          <Needs role="admin">
            <ButtonLink variant="primary" icon={<Plus />} href="/servers/new">
              Add a server
            </ButtonLink>
          </Needs>
        }
      />
      <FleetVerdict {...props} />
      <PauseNotice pause={props.pause} />
      <UnfinishedNotices operations={props.unfinished} />
      <UndeliveredNotice channels={props.channels} />
      <SilencesNotice silences={props.silences} />
      <FleetFigures {...props} />
      <StreamingLinks servers={servers} />
      {findings.length > 0 && (
        <WorstFindings findings={findings} total={totalFindings(totals.findingCounts)} />
      )}
      {findings.length === 0 && ranked.length > 0 && (
        <Card
          title="Most bloat"
          description="The indexes that a rebuild would shrink most, on any server."
          actions={<ExportMenu label="Every index, on all servers" path="/indexes" />}
        >
          <IndexTable label="Most bloat" indexes={ranked} withServer withDatabase />
        </Card>
      )}
      <ServerList clusters={clusters} hrefFor={(page) => fleetHref({ ...view, page })} nowMs={nowMs} />
      <FleetTrend points={trend} range={view.range} nowMs={nowMs} />
      {!servers.some(({ isDemo }) => isDemo) && <DemoOffer demo={props.demo} />}
      <LiveRefresh intervalMs={refreshIntervalMs(servers, nowMs)} />
    </>
  );
}

function FleetVerdict({ totals, servers, findings, heldBack, ranked }: FleetScreenProps): ReactNode {
  const [worst] = findings;
  const verdict = fleetVerdict(servers);
  const { notChecked, waitingCount } = verdict;
  const quiet =
    totals.indexCount === null
      ? "Nothing has been measured yet."
      : formatNothingToFix(totals.findingCounts, verdict);
  return (
    <>
      {worst ? (
        <Verdict headline={<StartWith finding={worst} withServer />}>
          Open findings: {formatFindingCounts(totals.findingCounts)}.
          <HeldBackLinks counts={{ waiting: waitingCount, snoozed: 0, dismissed: 0 }} />
          <FixLink variant="primary" className="ml-3 align-middle" finding={worst} />
        </Verdict>
      ) : (
        <Verdict headline={quiet}>
          {totals.reclaimableBytes !== null && <MostBloat ranked={ranked} withServer />}
          {heldBack && <HeldBackLinks counts={heldBack} />}{" "}
          {totals.indexCount !== null && summariseCorruption(notChecked)}
        </Verdict>
      )}
      {(totals.indexCount !== null || servers.some(({ report }) => report)) && (
        <BlindSpots gaps={notChecked} linksServers />
      )}
    </>
  );
}
