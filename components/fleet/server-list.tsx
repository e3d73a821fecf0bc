import { CornerDownRight } from "lucide-react";
import type { ReactNode } from "react";
import { sourceNames } from "@/server/catalog/format.ts";
import { totalFindings } from "@/server/findings/format.ts";
import { isOnlyDuplicate, ownNode, type Server } from "@/server/fleet/model/server.ts";
import { type ClusterRows, nodeProblem } from "@/server/fleet/model/server-state.ts";
import { formatAddress } from "@/server/platform/connections/format.ts";
import { formatBytes, formatCount, UNKNOWN } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { FindingCountsLink } from "../findings/finding-badges.tsx";
import { Card } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import { Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age, Due } from "../ui/time.tsx";
import { ServerStatus } from "./server/server-status.tsx";

interface Row extends Server {
  /** Only the first row of a cluster shows its figures. */
  isFirst: boolean;
}

function measured({ measuredAt }: Server): ReactNode {
  return measuredAt ? <Age at={measuredAt} /> : <span className="text-muted">never</span>;
}

function whyNoFigures(row: Row): string | null {
  if (!row.isFirst) return "usage only";
  return isOnlyDuplicate(row) ? "added twice" : null;
}

function source(row: Row): ReactNode {
  const note = whyNoFigures(row);
  if (note) return <span className="text-muted">{note}</span>;
  const names = sourceNames(row);
  return names.length > 1 ? (
    <div className="text-xs">
      {names.map((name) => (
        <p key={name}>{name}</p>
      ))}
    </div>
  ) : (
    (names[0] ?? UNKNOWN)
  );
}

function findings({ id, findingCounts, isFirst }: Row): ReactNode {
  return isFirst && <FindingCountsLink counts={findingCounts} serverId={id} />;
}

function name(row: Row, nowMs: number): ReactNode {
  const { connection, cluster, isFirst } = row;
  const role = ownNode(row)?.role;
  const trouble = nodeProblem(row, nowMs);
  return (
    <div className="flex gap-1.5">
      {!isFirst && (
        <CornerDownRight
          className="mt-0.5 size-3.5 shrink-0 text-baseline"
          role="img"
          aria-label="In the cluster above:"
        />
      )}
      <div className="min-w-0 grow">
        <div className="flex items-center gap-x-2 max-sm:flex-wrap">
          <Link href={`/servers/${row.id}`} className="truncate font-medium hover:underline">
            {row.name}
          </Link>
          {role && (cluster.members.length > 1 || role === "standby") && <Tag>{role}</Tag>}
          <span className="grow basis-0 truncate text-muted text-xs max-sm:hidden">
            {row.isDemo ? "a local PostgreSQL" : formatAddress(connection)}
          </span>
        </div>
        {trouble?.state === "failing" && (
          <p className="wrap-anywhere line-clamp-2 text-danger text-xs">{trouble.reason}</p>
        )}
        {trouble?.state === "misplaced" && <p className="text-warning text-xs">{trouble.reason}</p>}
        <div className="md:hidden">{findings(row)}</div>
        <p className="text-muted text-xs lg:hidden">
          {whyNoFigures(row) ?? (sourceNames(row).join(", ") || "no source yet")}
          {isFirst && row.measuredAt && <span className="sm:hidden"> · {measured(row)}</span>}
        </p>
      </div>
    </div>
  );
}

function figure(header: string, from: Column<Row>["from"], cell: (server: Server) => ReactNode): Column<Row> {
  return { header, numeric: true, from, cell: (row) => whyNoFigures(row) === null && cell(row) };
}

const FINDINGS: Column<Row> = { header: "Findings", from: "md", cell: findings };

const FIGURES: Column<Row>[] = [
  figure("Reclaimable", "sm", (server) => formatBytes(server.totalReclaimableBytes)),
  figure("Indexes", "xl", (server) => formatCount(server.indexCount)),
  figure("Database size", "md", (server) => formatBytes(server.databaseBytes)),
  { header: "Source", from: "lg", term: "source", cell: source },
  figure("Last measured", "sm", measured),
  {
    header: "Next snapshot",
    numeric: true,
    from: "xl",
    cell: ({ nextSnapshotAt }) =>
      nextSnapshotAt ? <Due at={nextSnapshotAt} /> : <span className="text-muted">paused</span>,
  },
];

interface ServerListProps {
  clusters: Page<ClusterRows>;
  hrefFor: (page: number) => string;
  nowMs: number;
}

export function ServerList({ clusters, hrefFor, nowMs }: ServerListProps): ReactNode {
  const rows = clusters.items.flatMap((nodes) =>
    nodes.map((server, position): Row => ({ ...server, isFirst: position === 0 })),
  );
  const columns: Column<Row>[] = [
    { header: "Server", fill: true, cell: (row) => name(row, nowMs) },
    { header: "State", cell: (server) => <ServerStatus server={server} nowMs={nowMs} /> },
    ...(rows.some(({ findingCounts }) => totalFindings(findingCounts) > 0) ? [FINDINGS] : []),
    ...FIGURES,
  ];
  return (
    <Card
      title="Servers"
      description="Those that need attention come first."
      actions={<ExportMenu label="Every server" path="/servers" />}
      footer={
        rows.length > clusters.items.length &&
        "The nodes of a cluster share one set of figures, shown beside the scanned node."
      }
    >
      {/* A cluster can have any number of nodes, so only a height keeps the page short. */}
      <div className="*:max-h-112">
        <Table label="Servers" columns={columns} rows={rows} rowKey={(server) => server.id} />
      </div>
      <Pager page={clusters} hrefFor={hrefFor} />
    </Card>
  );
}
