import { Fragment, type ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatNames,
} from "@/server/platform/format/quantities.ts";
import { type Advice, blocksOf, type StatementPoint, type StoredStatement } from "@/server/workload/model.ts";
import { TimeChart } from "../charts/time-chart.tsx";
import { TimeRangePicker } from "../charts/time-range-picker.tsx";
import type { UnitName } from "../charts/units.ts";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader, serverTrail } from "../shell/page-header.tsx";
import { Card } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { TextLink } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Stat, Stats } from "../ui/stats.tsx";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { HIDDEN_TEXT } from "./statement-table.tsx";
import { SuggestedIndexes } from "./suggestion-list.tsx";
import { advisorHref } from "./workload-view.ts";
import { describeWindow, formatMean, formatWorkloadShare, perCall } from "./workload-words.ts";

interface StatementScreenProps {
  statement: StoredStatement;
  server: Server;
  advice: Advice;
  points: StatementPoint[];
  /** Absent for all of history. */
  from: string | undefined;
  nowMs: number;
}

const CHARTS: { label: string; unit: UnitName; read: (point: StatementPoint) => number | null }[] = [
  { label: "Time per call", unit: "duration", read: ({ totalMs, calls }) => perCall(totalMs, calls) },
  { label: "Blocks per call", unit: "count", read: (point) => perCall(blocksOf(point), point.calls) },
  {
    label: "Calls per minute",
    unit: "count",
    read: ({ calls, from, at }) => (60_000 * calls) / (Date.parse(at) - Date.parse(from)),
  },
  { label: "WAL per call", unit: "bytes", read: ({ walBytes, calls }) => perCall(walBytes, calls) },
];

function History({ points, from, nowMs }: StatementScreenProps): ReactNode {
  if (!points[0])
    return (
      <Notice tone="neutral" title="There is no history in this range">
        A point is stored when a snapshot finds new calls, and the statement is among the top ones.
      </Notice>
    );
  const span = {
    fromMs: Date.parse(from ?? points[0].from),
    toMs: Math.max(nowMs, ...points.map(({ at }) => Date.parse(at))),
  };
  return (
    <section aria-label="History" className="grid gap-3 md:grid-cols-2 md:*:last:odd:col-span-2">
      {CHARTS.filter(({ read }) => points.some(read)).map(({ label, unit, read }) => (
        <Card key={label} title={label}>
          <TimeChart
            {...{ label, unit, span }}
            heightPx={150}
            marks={[]}
            points={points.map((point, position) => {
              const value = read(point);
              return {
                atMs: Date.parse(point.at),
                value: value === null ? null : Number(value.toPrecision(4)),
                source: "pg_stat_statements",
                startsSegment: point.from !== points[position - 1]?.at,
              };
            })}
          />
        </Card>
      ))}
    </section>
  );
}

function Plan({ statement: { unplannedReason, indexes } }: StatementScreenProps): ReactNode {
  if (unplannedReason) return `It was not planned. ${unplannedReason}`;
  if (indexes === null) return "The advisor has not planned it.";
  if (indexes.length === 0) return "Its generic plan scans no index.";
  return (
    <>
      Its generic plan scans{" "}
      {indexes.map(({ id, name }, position) => (
        <Fragment key={id}>
          {position > 0 && ", "}
          <TextLink href={`/indexes/${id}/statements`}>{name}</TextLink>
        </Fragment>
      ))}
      .
    </>
  );
}

function Text({ statement: { text, isTextHidden } }: StatementScreenProps): ReactNode {
  if (text !== null) return <CodeBlock language="sql" text={text} scrolls={text.length > 1500} />;
  return (
    <Notice tone="neutral" title={isTextHidden ? "You may not see its text" : "Its text was not stored"}>
      {isTextHidden
        ? HIDDEN_TEXT
        : "It could not be cleared of literals. Look up its queryid in pg_stat_statements."}
    </Notice>
  );
}

export function StatementScreen(props: StatementScreenProps): ReactNode {
  const { statement, server, advice, nowMs } = props;
  const { id, queryId, database, roles, calls, totalMs, rows, walBytes, workloadPercent } = statement;
  const trail = serverTrail({ serverId: server.id, serverName: server.name });
  return (
    <>
      <PageHeader
        trail={[...trail, { href: advisorHref(server.id), label: "Advisor" }]}
        title={`Statement ${id}`}
        subtitle={`queryid ${queryId} in the database ${database}${roles.length > 0 ? `, run by ${formatNames(roles, 3)}` : ""}`}
        actions={<TimeRangePicker />}
      />
      <Verdict
        headline={
          calls === 0
            ? "It has not been called lately."
            : `It took ${formatWorkloadShare(workloadPercent)} of all the statements' time.`
        }
      >
        <Plan {...props} />
      </Verdict>
      <Text {...props} />
      <Stats
        footer={
          <>
            From pg_stat_statements{advice.window && `, counted ${describeWindow(advice.window)}`}. New calls
            were last seen <Age at={statement.lastSeenAt} />.
          </>
        }
      >
        <Stat label="Calls" value={formatCount(calls)} note={`${formatDuration(totalMs)} in all`} />
        <Stat label="Time per call" value={formatDuration(perCall(totalMs, calls))} />
        <Stat label="Blocks per call" value={formatMean(perCall(blocksOf(statement), calls))} />
        <Stat label="Rows per call" value={formatMean(perCall(rows, calls))} />
        <Stat label="WAL per call" value={formatBytes(perCall(walBytes, calls))} />
      </Stats>
      <SuggestedIndexes suggestions={advice.suggestions} />
      <History {...props} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </>
  );
}
