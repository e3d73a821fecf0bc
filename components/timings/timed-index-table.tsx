import type { ReactNode } from "react";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatRatio,
  formatRatioInterval,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { BUFFER_STATE_LABELS, type TimedIndex, type TimingSummary } from "@/server/timings/model.ts";
import { Link } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

const VERDICTS = {
  faster: "faster",
  slower: "slower",
  "no-difference": "within the noise",
  "too-few-pairs": "too few pairs",
};

function Name({
  index,
  withDatabase,
  isSummed,
}: {
  index: TimedIndex;
  withDatabase: boolean;
  isSummed: boolean;
}): ReactNode {
  const { indexId, database, schema, name, sizeBytes } = index;
  return (
    <>
      <Link
        href={`/indexes/${indexId}/streaming`}
        title={`${schema}.${name}`}
        className="wrap-anywhere block font-medium hover:underline sm:truncate"
      >
        {name}
      </Link>
      <p className="wrap-anywhere text-muted text-xs">
        {[formatBytes(sizeBytes), withDatabase && database, schema, !isSummed && "not in the total above"]
          .filter(Boolean)
          .join(" · ")}
      </p>
    </>
  );
}

/** The bars of every row share one scale. */
function Times({ summary, longestMs }: { summary: TimingSummary; longestMs: number }): ReactNode {
  const sides = [
    { label: "On", ms: summary.onMs, look: "bg-accent" },
    { label: "Off", ms: summary.offMs, look: "bg-baseline" },
  ];
  return sides.map(({ label, ms, look }) => (
    <div key={label} className="flex items-center gap-2 text-xs tabular-nums leading-[18px]">
      <span className="w-5 text-muted">{label}</span>{" "}
      <span className="w-14 text-right">{formatDuration(ms)}</span>{" "}
      <span className="w-28 max-sm:hidden xl:w-52" aria-hidden>
        <span
          className={`block h-2.5 min-w-0.5 rounded-xs ${look}`}
          style={{ width: `${(100 * ms) / longestMs}%` }}
        />
      </span>
    </div>
  ));
}

function SpeedUp({ summary: { ratio, interval, verdict } }: { summary: TimingSummary }): ReactNode {
  const isClear = verdict === "faster" || verdict === "slower";
  return (
    <div title={interval ? `95% confidence interval: ${formatRatioInterval(interval)}` : undefined}>
      <span className={isClear ? "font-semibold" : "text-muted"}>{formatRatio(ratio)}</span>{" "}
      <p className={verdict === "slower" ? "text-warning text-xs" : "text-muted text-xs"}>
        {VERDICTS[verdict]}
      </p>
    </div>
  );
}

function readCalls({ summary }: TimedIndex): ReactNode {
  if (!summary || summary.onReadCalls === null) return UNKNOWN;
  return (
    <div className="text-xs leading-[18px]">
      <p>
        {formatCount(summary.onReadCalls)} <span className="inline-block w-4 text-left text-muted">on</span>
      </p>{" "}
      <p>
        {formatCount(summary.offReadCalls)} <span className="inline-block w-4 text-left text-muted">off</span>
      </p>
    </div>
  );
}

interface TimedIndexTableProps {
  indexes: TimedIndex[];
  /** Those that the page's first sentence adds up. Null if it quotes no total. */
  summedIds: number[] | null;
}

export function TimedIndexTable({ indexes, summedIds }: TimedIndexTableProps): ReactNode {
  const withDatabase = new Set(indexes.map(({ database }) => database)).size > 1;
  const longestMs = Math.max(
    ...indexes.flatMap(({ summary }) => (summary ? [summary.onMs, summary.offMs] : [])),
  );
  const columns: Column<TimedIndex>[] = [
    {
      header: "Index",
      fill: true,
      cell: (index) => (
        <Name {...{ index, withDatabase }} isSummed={summedIds?.includes(index.indexId) ?? true} />
      ),
    },
    {
      header: "Time to read",
      cell: ({ summary }) => (summary ? <Times {...{ summary, longestMs }} /> : UNKNOWN),
    },
    {
      header: "Speed-up",
      term: "speed-up",
      numeric: true,
      cell: ({ summary }) => (summary ? <SpeedUp summary={summary} /> : UNKNOWN),
    },
    { header: "Read calls", term: "read calls", numeric: true, from: "md", cell: readCalls },
    {
      header: "Cache state",
      term: "cache state",
      from: "lg",
      cell: ({ summary }) =>
        summary ? BUFFER_STATE_LABELS[summary.bufferState] : "Changed between the scans",
    },
    { header: "Pairs", numeric: true, from: "lg", cell: ({ summary }) => summary?.pairCount ?? 0 },
    { header: "Timed", from: "xl", cell: ({ summary }) => summary && <Age at={summary.lastTimedAt} /> },
  ];
  return <Table label="Timed indexes" columns={columns} rows={indexes} rowKey={({ indexId }) => indexId} />;
}
