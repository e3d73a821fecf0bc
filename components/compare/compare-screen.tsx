import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { LineSample } from "@/components/charts/line-styles.tsx";
import { FindingBadges } from "@/components/findings/finding-badges.tsx";
import { bloatPercent } from "@/components/indexes/bloat.ts";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { FLEET_CRUMB, PageHeader } from "@/components/shell/page-header.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card } from "@/components/ui/card.tsx";
import { Link } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Tag } from "@/components/ui/status.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import { formatCoverage, formatDensity } from "@/server/catalog/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCounted, formatPercent } from "@/server/platform/format/quantities.ts";
import { CompareChart, type CompareChartProps, placeOf } from "./compare-chart.tsx";
import { CandidateSearch } from "./compare-controls.tsx";
import { compareView, MOST_COMPARED } from "./compare-view.ts";

function columnsWith(action: (index: WatchedIndex) => ReactNode, ids: number[]): Column<WatchedIndex>[] {
  return [
    {
      header: "Index",
      fill: true,
      cell: (index) => (
        <div className="flex flex-wrap items-center gap-x-2">
          {ids.includes(index.id) && <LineSample position={ids.indexOf(index.id)} />}
          <Link href={`/indexes/${index.id}`} className="wrap-anywhere font-medium hover:underline">
            {index.name}
          </Link>
          {index.droppedAt && <Tag>dropped</Tag>}
          <FindingBadges findings={index.findings} />
          <span className="truncate text-muted text-xs">{placeOf(index)}</span>
        </div>
      ),
    },
    {
      header: "Bloat",
      term: "bloat",
      numeric: true,
      from: "sm",
      cell: ({ latest }) => formatPercent(bloatPercent(latest)),
    },
    {
      header: "Density",
      term: "density",
      numeric: true,
      from: "md",
      cell: ({ latest }) => formatDensity(latest),
    },
    {
      header: "Size",
      numeric: true,
      from: "sm",
      cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null),
    },
    {
      header: "Source",
      from: "lg",
      cell: ({ latest }) => (
        <span className="text-muted text-xs">
          {latest ? (
            <>
              {formatCoverage(latest)} · <Age at={latest.measuredAt} />
            </>
          ) : (
            "never measured"
          )}
        </span>
      ),
    },
    { header: "Chart", numeric: true, cell: action },
  ];
}

const REFRESH_MS = 10_000;

interface CompareScreenProps extends CompareChartProps {
  /** The indexes that are offered for adding. */
  candidates: WatchedIndex[];
}

export function CompareScreen(props: CompareScreenProps): ReactNode {
  const { view, compared, candidates } = props;
  const indexes = compared.map(({ index }) => index);
  const ids = indexes.map(({ id }) => id);
  const leftOutCount = view.ids.length - ids.length;
  const columns = columnsWith(({ id, name }) => {
    const isShown = ids.includes(id);
    const verb = isShown ? "Remove" : "Add";
    const href = compareView.href("/compare", {
      ...view,
      ids: isShown ? ids.filter((other) => other !== id) : [...ids, id],
    });
    return (
      <ButtonLink
        href={href}
        scroll={false}
        variant="quiet"
        icon={isShown ? <X /> : <Plus />}
        aria-label={`${verb} ${name}`}
        className="-my-1 align-middle"
      >
        {verb}
      </ButtonLink>
    );
  }, ids);
  return (
    <>
      <PageHeader
        trail={[FLEET_CRUMB]}
        title="Compare indexes"
        subtitle={`Compare up to ${MOST_COMPARED} indexes, from any servers. Add them below, or tick them in a server's list of indexes.`}
      />
      {leftOutCount > 0 && (
        <Notice
          tone="neutral"
          title={`${formatCounted(leftOutCount, "index", "indexes")} in this link cannot be shown`}
        >
          A chart shows at most {MOST_COMPARED} indexes, and none from a server that was removed.
        </Notice>
      )}
      {indexes.length > 0 && (
        <>
          <CompareChart {...props} />
          <Card title="On the chart">
            <Table label="On the chart" columns={columns} rows={indexes} rowKey={({ id }) => id} />
          </Card>
        </>
      )}
      {ids.length < MOST_COMPARED ? (
        <Card
          title="Add an index"
          description="The indexes with the most bloat come first."
          actions={<CandidateSearch />}
        >
          <Table
            label="Indexes to add"
            columns={columns}
            rows={candidates}
            rowKey={({ id }) => id}
            empty={
              view.search
                ? `Nothing else matches “${view.search}”. Try part of a name.`
                : "There is no other index to suggest. Search for one, or add a server."
            }
          />
        </Card>
      ) : (
        <p className="text-muted text-sm">The chart is full. Remove an index to add another.</p>
      )}
      <LiveRefresh intervalMs={REFRESH_MS} />
    </>
  );
}
