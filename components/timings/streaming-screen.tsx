import type { ReactNode } from "react";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { nodeProblem } from "@/server/fleet/model/server-state.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatRatioInterval,
  withUnbrokenSizes,
} from "@/server/platform/format/quantities.ts";
import type { Run } from "@/server/runs/model.ts";
import { describeComparison, formatConditions } from "@/server/timings/format.ts";
import {
  RECENT_PAIR_COUNT,
  type ServerTimings,
  type SpeedUpPoint,
  type TimedIndex,
  type TimingTotal,
} from "@/server/timings/model.ts";
import { Needs } from "../accounts/access.tsx";
import { SpeedUpChart } from "../charts/speed-up-chart.tsx";
import { TimeRangePicker } from "../charts/time-range-picker.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { Card, CardEmpty } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import { pageOf } from "../ui/paging.ts";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { type StreamingView, streamingView } from "./streaming-view.ts";
import { TimeLargest } from "./time-largest.tsx";
import { TimedIndexTable } from "./timed-index-table.tsx";
import { TimingBasis } from "./timing-basis.tsx";

interface StreamingScreenProps {
  server: Server;
  timings: ServerTimings;
  points: SpeedUpPoint[];
  /** The latest timings, newest first. */
  runs: Run[];
  view: StreamingView;
  from: string | undefined;
  nowMs: number;
}

const INDEXES_PER_PAGE = 12;

function describeTotal(total: TimingTotal, isQuoted: boolean): string {
  const count = total.indexIds.length;
  const counted = formatCounted(count, "index", "indexes");
  const subject = isQuoted ? (count === 1 ? "this index" : `these ${counted}`) : counted;
  return withUnbrokenSizes(describeComparison(`${subject} (${formatBytes(total.sizeBytes)})`, total));
}

function StreamingVerdict({
  server,
  timings,
  quoted,
}: StreamingScreenProps & { quoted?: TimingTotal }): ReactNode {
  const { cannotHelpReason, unavailableReason, indexes } = timings;
  if (quoted)
    return (
      <Verdict headline={describeTotal(quoted, true)}>
        <TimingBasis of={quoted} />
      </Verdict>
    );
  const untimed =
    indexes.length > 0
      ? "No pair of scans can be compared yet. Time the indexes again."
      : "Streaming has not been timed on this server yet.";
  return (
    <Verdict headline={cannotHelpReason ?? untimed}>
      With streaming, PostgreSQL reads ahead and combines neighbouring pages into one read call.{" "}
      {cannotHelpReason && unavailableReason ? (
        <>
          The <TextLink href="/lab">lab</TextLink> shows what that gains on a private server, and{" "}
          <TextLink href={`/servers/${server.id}/databases#sources`}>Databases</TextLink> shows how this one
          is measured.
        </>
      ) : (
        "A timing scans an index with streaming on and off in turn. It only reads, and never clears the server's caches."
      )}
    </Verdict>
  );
}

/** What was left out, and what the schedule does. */
function Limits({ server, timings }: StreamingScreenProps): ReactNode {
  const { cannotHelpReason, unavailableReason, overBudgetCount, withoutExtensionCount, isScheduleHeld } =
    timings;
  const scanned = scannedInstead(server);
  const indexesAre = (count: number): string =>
    `${formatCount(count)} ${count === 1 ? "index is" : "indexes are"}`;
  const heldBecause = cannotHelpReason
    ? "Scheduled timings are on hold."
    : `Scheduled timings are on hold, because no index of up to ${formatBytes(server.timingMaxBytes)} is outside shared buffers.`;
  const notes = [
    scanned && `Timings run on ${scanned.name}, the node of this cluster that is scanned.`,
    !cannotHelpReason && unavailableReason,
    !unavailableReason &&
      overBudgetCount > 0 &&
      `${indexesAre(overBudgetCount)} too large to time within the server's budget.`,
    !unavailableReason &&
      withoutExtensionCount > 0 &&
      `${indexesAre(withoutExtensionCount)} in databases without the leafwatch extension, and cannot be timed.`,
    !cannotHelpReason && !server.timingSchedule && "This server is timed only on request.",
    isScheduleHeld && `${heldBecause} They resume when a snapshot finds that this has changed.`,
  ].filter(Boolean);
  const offersSettings = overBudgetCount > 0 || (!cannotHelpReason && !server.timingSchedule);
  if (notes.length === 0) return null;
  return (
    <p className="wrap-anywhere max-w-4xl text-muted text-sm">
      {notes.map((note) => `${note} `)}
      {offersSettings && (
        <Needs role="admin">
          <TextLink href={`/servers/${scanned?.serverId ?? server.id}/edit`}>
            {overBudgetCount > 0 ? "Change the budget" : "Set a schedule"}
          </TextLink>
        </Needs>
      )}
    </p>
  );
}

function OtherTotals({ totals }: { totals: TimingTotal[] }): ReactNode {
  if (totals.length === 0) return null;
  return (
    <ul
      aria-label="Totals in other conditions"
      className="flex flex-col gap-1 border-t px-4 py-3 text-muted text-sm"
    >
      {totals.map((total) => (
        <li key={total.indexIds[0]}>
          <span className="font-medium text-ink">{formatConditions(total)}.</span>{" "}
          {describeTotal(total, false)} From {formatCounted(total.pairCount, "pair")}, the newest{" "}
          <Age at={total.lastTimedAt} />.
          {total.interval &&
            ` The speed-up's 95% confidence interval is ${formatRatioInterval(total.interval)}.`}
        </li>
      ))}
    </ul>
  );
}

function SpeedUpCard({ server, points, view, from, nowMs }: StreamingScreenProps): ReactNode {
  const isOneMoment = new Set(points.map(({ bufferState }) => bufferState)).size === points.length;
  if (view.range === "all" && isOneMoment) return null;
  const [first] = points;
  return (
    <Card
      title="Speed-up over time"
      description="Each point is one run's total in one cache state. Above 1×, streaming was faster."
      actions={
        <>
          {first && (
            <ExportMenu
              label="Every point in this range"
              path={`/servers/${server.id}/speed-ups`}
              query={{ from }}
            />
          )}
          <TimeRangePicker />
        </>
      }
    >
      {first ? (
        <SpeedUpChart points={points} span={{ fromMs: Date.parse(from ?? first.measuredAt), toMs: nowMs }} />
      ) : (
        <CardEmpty>No timings in this range.</CardEmpty>
      )}
    </Card>
  );
}

export function StreamingScreen(props: StreamingScreenProps): ReactNode {
  const { server, timings, runs, view, nowMs } = props;
  const quoted = timings.cannotHelpReason ? undefined : timings.totals[0];
  const isSummed = ({ indexId }: TimedIndex): number => Number(quoted?.indexIds.includes(indexId) ?? false);
  const summedFirst = timings.indexes.toSorted((a, b) => isSummed(b) - isSummed(a));
  const listed = pageOf(summedFirst, view.page, INDEXES_PER_PAGE);
  const path = `/servers/${server.id}`;
  return (
    <>
      <StreamingVerdict {...props} quoted={quoted} />
      <TimeLargest
        serverId={server.id}
        next={timings.nextRequest}
        runs={runs.filter(({ indexId }) => indexId === null)}
        shownProblems={[nodeProblem(server, nowMs)?.reason]}
      />
      <Limits {...props} />
      {listed.total > 0 && (
        <Card
          title="Streaming on and off"
          description="The time to read each index from end to end, as pgstatindex does. Queries read indexes differently."
          actions={<ExportMenu label="Every timed index" path={`${path}/timings`} />}
          footer={`A pair is two scans, one with streaming on and one off. Each row uses up to ${RECENT_PAIR_COUNT} of the newest pairs, and none from before the index's last rebuild. Only rows in the same cache state are added up. The slowest rows weigh most, so one noisy row can leave a total within the noise.`}
        >
          <TimedIndexTable indexes={listed.items} summedIds={quoted?.indexIds ?? null} />
          <Pager
            page={listed}
            hrefFor={(page) => streamingView.href(`${path}/streaming`, { ...view, page })}
          />
          <OtherTotals totals={timings.totals.filter((total) => total !== quoted)} />
        </Card>
      )}
      <SpeedUpCard {...props} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </>
  );
}
