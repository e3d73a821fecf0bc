import type { ReactNode } from "react";
import { DemoNotice } from "@/components/demo/demo-notice.tsx";
import type { HeldBack } from "@/components/findings/finding-badges.tsx";
import { BlindSpots, KnownLimits } from "@/components/findings/not-checked.tsx";
import { IndexBrowser, type IndexList } from "@/components/indexes/index-browser.tsx";
import { ReclaimableStat } from "@/components/indexes/reclaimable.tsx";
import { UnscannedIndexes } from "@/components/indexes/unscanned-indexes.tsx";
import { CoverageLine } from "@/components/integrity/coverage-line.tsx";
import type { NodeCoverage } from "@/components/integrity/integrity-view.ts";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { refreshIntervalMs } from "@/components/live/refresh-interval.ts";
import { PauseNotice, UnfinishedNotices } from "@/components/maintenance/notices.tsx";
import { operationsIntervalMs } from "@/components/maintenance/operation-view.ts";
import { TextLink } from "@/components/ui/link.tsx";
import { MovedAnchors } from "@/components/ui/moved-anchors.tsx";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import { formatDensity, sourceNames } from "@/server/catalog/format.ts";
import { hasIndexes, type WatchedDatabase } from "@/server/catalog/model/listing.ts";
import type { DemoStatus } from "@/server/demo/model.ts";
import type { DatabaseUnscanned, Finding, Gap } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import type { Droppable, IndexCounts, WatchedIndex } from "@/server/indexes/model.ts";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { MaintenancePause } from "@/server/maintenance/model/settings.ts";
import { formatBytes, formatCount, formatNames } from "@/server/platform/format/quantities.ts";
import { DatabaseSizeStat } from "../database-size.tsx";
import { unlocks } from "./better-sources.tsx";
import { ChecksCard, isFault } from "./check-list.tsx";
import { ServerFrame } from "./server-frame.tsx";
import { ClusterNotice, DuplicateNotice } from "./server-status.tsx";
import { ServerVerdict } from "./server-verdict.tsx";
import { SnapshotBar } from "./snapshot-bar.tsx";

interface ServerScreenProps {
  server: Server;
  demo: DemoStatus;
  list: IndexList;
  /** The worst open finding, unless it is trivial. */
  worst: Finding | undefined;
  /** Those with the most bloat. They are read only if there is no `worst`. */
  ranked: WatchedIndex[];
  heldBack: HeldBack;
  /** Of all its indexes, whatever the list's filters. */
  counts: IndexCounts;
  droppable: Droppable;
  unscanned: DatabaseUnscanned[];
  databases: WatchedDatabase[];
  /** Under way, or with a clean-up pending. */
  unfinished: OperationSummary[];
  pause: MaintenancePause;
  nodes: [NodeCoverage, ...NodeCoverage[]];
  nowMs: number;
}

/** The frame already shows these. */
function isServerGap({ id }: Server, { scope, serverId }: Gap): boolean {
  return scope === "server" && serverId === id;
}

export function ServerScreen(props: ServerScreenProps): ReactNode {
  const { server, list, worst, ranked, heldBack, databases, nowMs } = props;
  const { notChecked } = server.verdict;
  const [databasesPath, settingsPath] = [`${list.path}/databases`, `${list.path}/settings`];
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <MovedAnchors
        to={{
          databases: databasesPath,
          sources: databasesPath,
          cluster: settingsPath,
          thresholds: settingsPath,
        }}
      />
      <div className="flex flex-col gap-2">
        <ServerVerdict {...{ server, worst, ranked, heldBack }} />
        {server.indexCount !== null && <KnownLimits gaps={notChecked} />}
      </div>
      {server.isDemo && <DemoNotice demo={props.demo} />}
      <BlindSpots gaps={notChecked.filter((gap) => !isServerGap(server, gap))} />
      <ClusterNotice server={server} />
      <DuplicateNotice databases={databases} />
      <PauseNotice pause={props.pause} />
      <UnfinishedNotices operations={props.unfinished} />
      <ConnectionFaults server={server} />
      <ServerFigures {...props} />
      <SnapshotBar server={server} />
      {Boolean(server.indexCount) && <CoverageLine nodes={props.nodes} />}
      {server.indexCount !== null && (
        <IndexBrowser
          title="Indexes"
          {...list}
          databases={databases.filter(hasIndexes).map(({ name }) => name)}
        />
      )}
      <UnscannedIndexes databases={props.unscanned} />
      <LiveRefresh
        intervalMs={Math.min(refreshIntervalMs([server], nowMs), operationsIntervalMs(props.unfinished))}
      />
    </ServerFrame>
  );
}

/** Leaves out what the notice of a failed snapshot has already said. */
function ConnectionFaults({ server: { report, lastRun } }: { server: Server }): ReactNode {
  const checks = report?.checks.filter((check) => isFault(check) && !lastRun?.error?.includes(check.summary));
  if (!report || !checks?.length) return null;
  return <ChecksCard title="Needs your attention" checks={checks} checkedAt={report.checkedAt} />;
}

function describeMeanDensity(
  { leafDensityPercent, isDensityImplied }: Server,
  estimatedCount: number,
): string {
  if (leafDensityPercent === null) return estimatedCount > 0 ? "An estimate reads no pages" : "";
  return [isDensityImplied && "With implied densities", estimatedCount > 0 && "Without the estimated indexes"]
    .filter(Boolean)
    .join(" · ");
}

function ServerFigures({ server, counts, droppable, databases }: ServerScreenProps): ReactNode {
  const { measuredAt } = server;
  if (measuredAt === null) return null;
  const { estimatedCount, toastCount, unpredictedCount } = counts;
  const sources = sourceNames(server);
  return (
    <Stats
      footer={
        <>
          From the newest measurement of each index and table. The latest was taken <Age at={measuredAt} />.
          {sources.length > 0 && ` Source: ${formatNames(sources, sources.length)}.`}
        </>
      }
      action={
        unlocks(databases).length > 0 && (
          <TextLink href={`/servers/${server.id}/databases#sources`}>Unlock a better source</TextLink>
        )
      }
    >
      <ReclaimableStat {...server} {...{ unpredictedCount, droppable }} />
      <DatabaseSizeStat totals={server} />
      {server.indexCount === 0 ? (
        <Stat label="Tables" value={formatCount(server.tableCount)} />
      ) : (
        <>
          <Stat label="Index size" value={formatBytes(server.sizeBytes)} />
          <Stat
            label="Mean leaf density"
            term="density"
            value={formatDensity(server)}
            note={describeMeanDensity(server, estimatedCount)}
          />
        </>
      )}
      <Stat
        label="Indexes"
        value={formatCount(server.indexCount)}
        note={[
          estimatedCount > 0 && `${formatCount(estimatedCount)} estimated`,
          toastCount > 0 && `${formatCount(toastCount)} on TOAST tables`,
        ]
          .filter(Boolean)
          .join(" · ")}
      />
    </Stats>
  );
}
