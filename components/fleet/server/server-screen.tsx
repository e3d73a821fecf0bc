import type { ReactNode } from "react";
import { DemoNotice } from "@/components/demo/demo-notice.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import type { HeldBack } from "@/components/findings/finding-badges.tsx";
import { BlindSpots, KnownLimits } from "@/components/findings/not-checked.tsx";
import { type Shortfalls, TotalGain } from "@/components/indexes/gains.tsx";
import { IndexBrowser } from "@/components/indexes/index-browser.tsx";
import { type IndexView, indexQueryFor } from "@/components/indexes/index-view.ts";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { PauseNotice, UnfinishedNotices } from "@/components/maintenance/notices.tsx";
import { operationsIntervalMs } from "@/components/maintenance/operation-view.ts";
import { RecentRuns } from "@/components/runs/run-table.tsx";
import { ThresholdsCard } from "@/components/thresholds/thresholds-card.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import { isScanned, sourceNames } from "@/server/catalog/format.ts";
import { hasIndexes, type WatchedDatabase } from "@/server/catalog/model/listing.ts";
import type { DemoStatus } from "@/server/demo/model.ts";
import type { Finding, Gap } from "@/server/findings/model.ts";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import type { WatchedIndex, WatchedTable } from "@/server/indexes/model.ts";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { MaintenancePause } from "@/server/maintenance/model/settings.ts";
import { formatBytes, formatCount, formatNames, formatPercent } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { Run } from "@/server/runs/model.ts";
import type { ThresholdSettings } from "@/server/thresholds/model.ts";
import { BetterSources, unlocks } from "./better-sources.tsx";
import { ClusterCard } from "./cluster-card.tsx";
import { DatabaseList } from "./database-list.tsx";
import { ServerControls } from "./server-controls.tsx";
import { ClusterNotice, DuplicateNotice, ServerNotice, ServerStatus } from "./server-status.tsx";
import { ServerVerdict } from "./server-verdict.tsx";
import { SnapshotBar } from "./snapshot-bar.tsx";
import { Treemap } from "./treemap.tsx";
import { treemapTiles } from "./treemap-tiles.ts";

interface ServerScreenProps {
  server: Server;
  demo: DemoStatus;
  view: IndexView;
  indexes: Page<WatchedIndex>;
  tables: Page<WatchedTable> | null;
  largest: Page<WatchedIndex>;
  /** The worst open finding. */
  worst: Finding | undefined;
  thresholds: ThresholdSettings;
  /** Those that a rebuild would shrink most. */
  ranked: WatchedIndex[];
  heldBack: HeldBack;
  shortfalls: Shortfalls;
  databases: WatchedDatabase[];
  runs: Page<Run>;
  /** Under way, or with a clean-up pending. */
  unfinished: OperationSummary[];
  pause: MaintenancePause;
  nowMs: number;
}

/** `ServerNotice` already shows these. */
function isServerGap({ id }: Server, { scope, serverId }: Gap): boolean {
  return scope === "server" && serverId === id;
}

export function ServerScreen(props: ServerScreenProps): ReactNode {
  const { server, view, indexes, tables, worst, ranked, heldBack, databases, runs, nowMs } = props;
  const { notChecked } = server.verdict;
  const path = `/servers/${server.id}`;
  const canSample =
    !scannedInstead(server) && databases.some(({ isWatched, source }) => isWatched && isScanned(source));
  return (
    <>
      <ServerControls server={server} badges={<ServerStatus server={server} nowMs={nowMs} />}>
        <ServerVerdict {...{ server, worst, ranked, heldBack }} />
        {server.isDemo && <DemoNotice demo={props.demo} />}
        <ServerNotice server={server} nowMs={nowMs} />
        <BlindSpots gaps={notChecked.filter((gap) => !isServerGap(server, gap))} />
        {server.indexCount !== null && <KnownLimits gaps={notChecked} />}
        <ClusterNotice server={server} />
        <DuplicateNotice databases={databases} />
        <PauseNotice pause={props.pause} />
        <UnfinishedNotices operations={props.unfinished} />
      </ServerControls>
      <ServerFigures {...props} />
      <SnapshotBar server={server} canSample={canSample} />
      <SizeMap server={server} largest={props.largest} />
      {server.indexCount !== null && (
        <IndexBrowser
          title="Indexes"
          query={indexQueryFor(server.id, view)}
          {...{ path, view, indexes, tables }}
          databases={databases.filter(hasIndexes).map(({ name }) => name)}
        />
      )}
      <DatabaseList serverId={server.id} databases={databases} />
      <BetterSources server={server} unlocks={unlocks(databases)} />
      <ClusterCard server={server} />
      <ThresholdsCard scope="server" id={server.id} settings={props.thresholds} />
      <RecentRuns serverId={server.id} runs={runs} />
      <LiveRefresh
        intervalMs={Math.min(refreshIntervalMs([server], nowMs), operationsIntervalMs(props.unfinished))}
      />
    </>
  );
}

function ServerFigures({ server, shortfalls, databases }: ServerScreenProps): ReactNode {
  const { measuredAt, leafDensityPercent } = server;
  if (measuredAt === null) return null;
  const { estimatedCount } = shortfalls;
  const sources = sourceNames(server);
  return (
    <Stats
      footer={
        <>
          From each index's newest figures, the latest taken <Age at={measuredAt} />.
          {sources.length > 0 && ` Source: ${formatNames(sources, sources.length)}.`}
        </>
      }
      action={
        unlocks(databases).length > 0 && (
          <a className="link" href="#sources">
            Unlock a better source
          </a>
        )
      }
    >
      <TotalGain {...server} {...shortfalls} />
      <Stat label="Total size" value={formatBytes(server.sizeBytes)} />
      <Stat
        label="Mean leaf density"
        term="density"
        value={formatPercent(leafDensityPercent)}
        note={
          estimatedCount > 0 &&
          (leafDensityPercent === null ? "An estimate reads no pages" : "Without the estimated indexes")
        }
      />
      <Stat
        label="Indexes"
        value={formatCount(server.indexCount)}
        note={estimatedCount > 0 && `${formatCount(estimatedCount)} estimated`}
      />
    </Stats>
  );
}

function SizeMap({ server, largest }: { server: Server; largest: Page<WatchedIndex> }): ReactNode {
  const tiles = treemapTiles(server, largest);
  if (tiles.length < 2) return null;
  return (
    <Card
      title="Where the space is"
      description="Area is size, and colour is waste."
      term="bloat"
      actions={
        <ExportMenu
          label="Every index, largest first"
          path="/indexes"
          query={{ serverId: server.id, sort: "size" }}
        />
      }
    >
      <CardBody>
        <Treemap tiles={tiles} />
      </CardBody>
    </Card>
  );
}
