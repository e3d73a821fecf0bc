import type { ReactNode } from "react";
import { formatBytes, formatCount, formatDuration } from "@/server/platform/format/quantities.ts";
import { blocksOf, type StoredStatement } from "@/server/workload/model.ts";
import { Sparkline } from "../charts/sparkline.tsx";
import { Link } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import type { StatementView, TrendedStatement } from "./workload-view.ts";
import { abbreviate, formatMean, formatWorkloadShare, perCall } from "./workload-words.ts";

interface StatementLinkProps {
  /** Null once it is no longer kept. */
  id: number | null;
  queryId: string;
  text: string | null;
}

/** Without its text, a statement goes by the `queryid` under which pg_stat_statements has it. */
export function StatementLink({ id, queryId, text }: StatementLinkProps): ReactNode {
  const look = "wrap-anywhere line-clamp-2 font-mono text-xs leading-5";
  const name = text === null ? `queryid ${queryId}` : abbreviate(text);
  if (id === null) return <span className={look}>{name}</span>;
  return (
    <Link href={`/statements/${id}`} className={`${look} min-h-6 content-center hover:underline`}>
      {name}
    </Link>
  );
}

export const HIDDEN_TEXT =
  "Query text is hidden from viewers. An admin can allow it on the server's Advisor tab.";

export const STATEMENT_COLUMNS = {
  time: { header: "Total time", numeric: true, cell: ({ totalMs }) => formatDuration(totalMs) },
  calls: { header: "Calls", numeric: true, from: "sm", cell: ({ calls }) => formatCount(calls) },
  mean: {
    header: "Time per call",
    numeric: true,
    from: "md",
    cell: ({ totalMs, calls }) => formatDuration(perCall(totalMs, calls)),
  },
  blocks: { header: "Blocks", numeric: true, from: "lg", cell: (one) => formatMean(blocksOf(one)) },
  wal: { header: "WAL", numeric: true, from: "lg", cell: ({ walBytes }) => formatBytes(walBytes) },
} satisfies Record<string, Column<StoredStatement>>;

function trend({ points }: TrendedStatement): ReactNode {
  const times = points.flatMap(({ totalMs, calls }) => perCall(totalMs, calls) ?? []);
  const mostMs = Math.max(...times);
  if (times.length < 2 || mostMs === 0) return null;
  const [first, last] = [times[0], times.at(-1)].map((ms) => formatDuration(ms ?? null));
  return (
    <Sparkline
      percents={times.map((ms) => (100 * ms) / mostMs)}
      label={`From ${first} to ${last} per call`}
    />
  );
}

interface StatementTableProps {
  statements: TrendedStatement[];
  empty?: string;
  sortFor?: (sort: StatementView["sort"]) => Column<StoredStatement>["sort"];
}

export function StatementTable({ statements, empty, sortFor }: StatementTableProps): ReactNode {
  const sorted = (sort: StatementView["sort"]): Column<StoredStatement> => ({
    ...STATEMENT_COLUMNS[sort],
    sort: sortFor?.(sort),
  });
  const hasDatabases = new Set(statements.map(({ database }) => database)).size > 1;
  const columns: Column<TrendedStatement>[] = [
    {
      header: "Statement",
      fill: true,
      cell: (one) => (
        <div className="flex items-center gap-x-2 max-sm:flex-wrap">
          <StatementLink {...one} />
          {hasDatabases && (
            <span className="max-w-32 shrink-0 truncate text-muted text-xs">{one.database}</span>
          )}
          {one.unplannedReason && <Tag>not planned</Tag>}
        </div>
      ),
    },
    sorted("time"),
    { header: "Share", numeric: true, from: "sm", cell: (one) => formatWorkloadShare(one.workloadPercent) },
    sorted("calls"),
    STATEMENT_COLUMNS.mean,
    ...(statements.some(trend) ? [{ header: "Its trend", from: "xl", cell: trend } as const] : []),
    sorted("blocks"),
    sorted("wal"),
  ];
  return <Table label="Statements" rows={statements} rowKey={({ id }) => id} {...{ columns, empty }} />;
}
