import type { ReactNode } from "react";
import { sourceNames } from "@/server/format/databases.ts";
import { formatNames, isScanned } from "@/server/format/labels.ts";
import { formatBytes, formatCount, formatPercent } from "@/server/format/quantities.ts";
import type { WatchedDatabase } from "@/server/model/database.ts";
import { hasIndexes, isRefused } from "@/server/model/database.ts";
import type { DemoStatus } from "@/server/model/demo.ts";
import type { Finding } from "@/server/model/finding.ts";
import type { MaintenancePause } from "@/server/model/maintenance.ts";
import { ownNode, scannedInstead } from "@/server/model/nodes.ts";
import type { OperationSummary } from "@/server/model/operation.ts";
import type { Page } from "@/server/model/paging.ts";
import type { Run } from "@/server/model/run.ts";
import type { Server } from "@/server/model/server.ts";
import type { ThresholdSettings } from "@/server/model/thresholds.ts";
import type { WatchedIndex, WatchedTable } from "@/server/model/watched-index.ts";
import { DemoNotice } from "../demo/demo-notice.tsx";
import { IndexBrowser } from "../indexes/index-browser.tsx";
import { type IndexView, indexQueryFor } from "../indexes/index-view.ts";
import { type Shortfalls, TotalGain } from "../indexes/total-gain.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { operationsIntervalMs, refreshIntervalMs } from "../live/refresh-interval.ts";
import { PauseNotice } from "../maintenance/pause-notice.tsx";
import { UnfinishedNotices } from "../operations/unfinished-notices.tsx";
import { RecentRuns } from "../runs/recent-runs.tsx";
import { ThresholdsCard } from "../thresholds/thresholds-card.tsx";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Stat, Stats } from "../ui/stats.tsx";
import { Age } from "../ui/time.tsx";
import { BetterSources } from "./better-sources.tsx";
import { ClusterCard } from "./cluster-card.tsx";
import { DatabaseList } from "./database-list.tsx";
import { ServerControls } from "./server-controls.tsx";
import { ServerNotice, ServerStatus } from "./server-status.tsx";
import { ServerVerdict } from "./server-verdict.tsx";
import { SizeMap } from "./size-map.tsx";
import { SnapshotBar } from "./snapshot-bar.tsx";
import { unlocks } from "./unlocks.ts";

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
  skippedCount: number;
  shortfalls: Shortfalls;
  databases: WatchedDatabase[];
  runs: Page<Run>;
  /** Under way, or with a clean-up pending. */
  unfinished: OperationSummary[];
  pause: MaintenancePause;
  nowMs: number;
}

function ServerFigures({ server, skippedCount, shortfalls, databases }: ServerScreenProps): ReactNode {
  const { measuredAt, leafDensityPercent } = server;
  if (measuredAt === null) return null;
  const { estimatedCount } = shortfalls;
  const sources = sourceNames(databases);
  const counts = [
    estimatedCount > 0 && `${formatCount(estimatedCount)} estimated`,
    skippedCount > 0 && `${formatCount(skippedCount)} skipped`,
  ];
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
        note={counts.filter(Boolean).join(" · ")}
      />
    </Stats>
  );
}

function ClusterNotice({ server }: { server: Server }): ReactNode {
  const warning = ownNode(server)?.warning;
  const scanned = scannedInstead(server);
  if (!scanned) return null;
  return (
    <Notice tone={warning ? "warning" : "neutral"} title={warning ?? "This node gives only its usage"}>
      The figures below belong to{" "}
      <a className="link" href="#cluster">
        its cluster
      </a>
      , where{" "}
      <Link className="link" href={`/servers/${scanned.serverId}`}>
        {scanned.name}
      </Link>{" "}
      is scanned.
    </Notice>
  );
}

export function ServerScreen(props: ServerScreenProps): ReactNode {
  const { server, view, indexes, tables, worst, ranked, skippedCount, databases, runs, nowMs } = props;
  const path = `/servers/${server.id}`;
  const canSample =
    !scannedInstead(server) && databases.some(({ isWatched, source }) => isWatched && isScanned(source));
  return (
    <>
      <ServerControls server={server} badges={<ServerStatus server={server} nowMs={nowMs} />}>
        <ServerVerdict
          {...{ server, worst, ranked, skippedCount }}
          unpredictedCount={props.shortfalls.unpredictedCount}
          refusedCount={databases.filter(isRefused).length}
        />
        {server.isDemo && <DemoNotice demo={props.demo} />}
        <ServerNotice server={server} nowMs={nowMs} />
        <ClusterNotice server={server} />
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
