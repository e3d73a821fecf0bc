import type { ReactNode } from "react";
import { IndexEvents } from "@/components/history/index-events.tsx";
import { IndexHistory } from "@/components/history/index-history.tsx";
import { IndexLayout } from "@/components/history/index-layout.tsx";
import { UnfinishedNotices } from "@/components/maintenance/notices.tsx";
import { PastOperations } from "@/components/maintenance/operation-table.tsx";
import { operationsIntervalMs } from "@/components/maintenance/operation-view.ts";
import { FoldedSection } from "@/components/ui/fold.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { isScanned } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { MeasuredLayout } from "@/server/catalog/model/figures.ts";
import type { Finding } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import type { Forecast } from "@/server/forecast/model.ts";
import type { History, HorizonPoint } from "@/server/history/model.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { Run } from "@/server/runs/model.ts";
import { inForce, type ThresholdSettings } from "@/server/thresholds/model.ts";
import type { Timings } from "@/server/timings/model.ts";
import { Needs } from "../accounts/access.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { ThresholdsCard } from "../thresholds/thresholds-card.tsx";
import { TimingCard } from "../timings/timing-card.tsx";
import { Card, CardBody, CardEmpty } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { ExactScan } from "./exact-scan.tsx";
import { IndexBrowser, type IndexList } from "./index-browser.tsx";
import { IndexFindings } from "./index-findings.tsx";
import { IndexHeader, IndexNotices } from "./index-header.tsx";
import { KeyFigures } from "./key-figures.tsx";
import { IndexUsage, PageCounts, RawFigures, ScanCost } from "./raw-figures.tsx";
import { SizeBreakdown } from "./size-breakdown.tsx";

interface IndexScreenProps {
  index: WatchedIndex;
  server: Server;
  history: History;
  /** The worst of each state, out of `findingCount`. */
  findings: Finding[];
  findingCount: number;
  forecast: Forecast;
  horizons: HorizonPoint[];
  thresholds: ThresholdSettings;
  layouts: MeasuredLayout[];
  timings: Timings;
  /** The card on what decay costs a range scan. */
  rangeScanCost: ReactNode;
  /** The newest few. */
  operations: Page<OperationSummary>;
  /** Under way, or with a clean-up pending. */
  unfinished: OperationSummary[];
  /** For a partitioned index. */
  partitions: IndexList | null;
  from: string | undefined;
  nowMs: number;
}

function Definition({ text }: { text: string | null }): ReactNode {
  return (
    <Card title="Definition">
      {text === null ? (
        <CardEmpty>Unknown: its table was locked whenever Leafwatch asked.</CardEmpty>
      ) : (
        <CardBody>
          <CodeBlock language="sql" text={text} />
        </CardBody>
      )}
    </Card>
  );
}

/** The ways to newer or better figures. */
function Renewal({ index, knownRun }: { index: WatchedIndex; knownRun: Run | undefined }): ReactNode {
  const { id, serverId, bestSource, latest } = index;
  if (!index.isValid || index.droppedAt || !index.isWatched || !accessMethodOf(index).extensionFunction)
    return null;
  return (
    <>
      {!isScanned(bestSource) && (
        <TextLink href={`/servers/${serverId}/databases#sources`}>Unlock a better source</TextLink>
      )}
      {latest?.source === "estimate" && bestSource !== "estimate" && (
        <Needs role="admin">
          <TextLink href={`/servers/${serverId}/edit#budget`}>Change the budget</TextLink>
        </Needs>
      )}
      <Needs role="operator">
        <ExactScan indexId={id} source={bestSource ?? "estimate"} knownRun={knownRun} />
      </Needs>
    </>
  );
}

export function IndexScreen(props: IndexScreenProps): ReactNode {
  const { index, server, history, layouts, timings, unfinished, partitions, from, nowMs } = props;
  const { latest } = index;
  const thresholds = inForce(props.thresholds);
  const activeRun = (kind: Run["kind"]): Run | undefined =>
    server.activeRuns.find((run) => run.kind === kind && run.indexId === index.id);
  const renewal = <Renewal index={index} knownRun={activeRun("snapshot")} />;
  const showsTiming =
    accessMethodOf(index).isTimed &&
    (timings.pairs.length > 0 || (!partitions && isScanned(index.bestSource) && !index.droppedAt));
  return (
    <>
      <IndexHeader index={index} />
      <UnfinishedNotices operations={unfinished} />
      <IndexFindings {...props} thresholds={thresholds} />
      <IndexNotices {...{ index, server, nowMs }} />
      {latest ? (
        <KeyFigures index={index} latest={latest} action={renewal} />
      ) : (
        <div className="flex flex-wrap items-center gap-x-6 gap-y-2 text-muted text-xs empty:hidden">
          {renewal}
        </div>
      )}
      {partitions && <IndexBrowser title="Partitions" {...partitions} />}
      {latest && <IndexHistory {...props} thresholds={thresholds} />}
      {latest && <SizeBreakdown latest={latest} />}
      {latest && <PageCounts latest={latest} history={history} />}
      {latest && !isEmptyIndex(latest) && <IndexLayout index={index} layouts={layouts} />}
      {props.rangeScanCost}
      <div className="grid gap-4 lg:auto-cols-fr lg:grid-flow-col">
        {(index.definition !== null || !partitions) && <Definition text={index.definition} />}
        <IndexUsage usage={index.usage} />
      </div>
      <PastOperations indexId={index.id} operations={props.operations} />
      <IndexEvents indexId={index.id} {...{ history, from }} />
      {showsTiming && (
        <FoldedSection
          title="Timings"
          note="Scans with streaming on against off"
          isOpen={timings.pairs.length > 0 || activeRun("timing") !== undefined}
        >
          <TimingCard indexId={index.id} {...{ timings, from }} knownRun={activeRun("timing")} />
        </FoldedSection>
      )}
      {latest && (
        <FoldedSection title="The last measurement" note="What it cost, and its raw figures">
          <ScanCost latest={latest} />
          <RawFigures index={index} latest={latest} />
        </FoldedSection>
      )}
      <ThresholdsCard scope="index" id={index.id} settings={props.thresholds} />
      <LiveRefresh
        intervalMs={Math.min(refreshIntervalMs([server], nowMs), operationsIntervalMs(unfinished))}
      />
    </>
  );
}
