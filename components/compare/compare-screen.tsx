import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { formatCoverage, formatTable } from "@/server/format/labels.ts";
import { formatBytes, formatCounted, formatPercent } from "@/server/format/quantities.ts";
import type { History } from "@/server/model/history.ts";
import type { Measurement } from "@/server/model/measurement.ts";
import type { WatchedIndex } from "@/server/model/watched-index.ts";
import { LineSample } from "../charts/line-styles.tsx";
import { OverlayChart } from "../charts/overlay-chart.tsx";
import type { Reading } from "../charts/series.ts";
import { TimeRangePicker } from "../charts/time-range-picker.tsx";
import type { UnitName } from "../charts/units.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { FindingBadges } from "../findings/finding-badges.tsx";
import { wastePercent, wasteReading } from "../indexes/waste.ts";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { FLEET_CRUMB, PageHeader } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Term } from "../ui/term.tsx";
import { Age, TimeZoneName } from "../ui/time.tsx";
import { CandidateSearch, FigurePicker } from "./compare-controls.tsx";
import { type CompareView, compareHref, MOST_COMPARED } from "./compare-view.ts";

const MIN_SPAN_MS = 10_000;
const REFRESH_MS = 10_000;

const FIGURES: Record<
  CompareView["figure"],
  { label: string; unit: UnitName; read: (point: Measurement) => Reading }
> = {
  waste: { label: "Waste", unit: "percent", read: wasteReading },
  density: {
    label: "Leaf density",
    unit: "percent",
    read: (point) => ({ value: point.leafDensityPercent, margin: point.densityMarginPoints }),
  },
  size: { label: "Size", unit: "bytes", read: (point) => ({ value: point.sizeBytes }) },
};

export interface Compared {
  index: WatchedIndex;
  history: History;
}

interface CompareScreenProps {
  view: CompareView;
  compared: Compared[];
  /** To add. */
  candidates: WatchedIndex[];
  from: string | undefined;
  nowMs: number;
}

function placeOf(index: WatchedIndex): string {
  return `${index.serverName} · ${index.database} · ${formatTable(index)}`;
}

function Overlay({ view, compared, from, nowMs }: CompareScreenProps): ReactNode {
  const { label, unit, read } = FIGURES[view.figure];
  const lines = compared.map(({ index, history }) => ({
    label: compared.some((other) => other.index !== index && other.index.name === index.name)
      ? `${index.name} (${placeOf(index)}${index.droppedAt ? ", dropped" : ""})`
      : index.name,
    points: history.points.map((point) => ({
      atMs: Date.parse(point.measuredAt),
      ...read(point),
      source: formatCoverage(point),
      startsSegment: point.startsSegment,
    })),
  }));
  const timesMs = lines.flatMap(({ points }) =>
    points.filter(({ value }) => value !== null).map(({ atMs }) => atMs),
  );
  const [first, ...others] = compared.map(({ index }, position) => ({
    label: lines[position]?.label ?? index.name,
    path: `/indexes/${index.id}/history`,
    query: { from },
  }));
  const span = {
    fromMs: from ? Date.parse(from) : Math.min(nowMs - MIN_SPAN_MS, ...timesMs),
    toMs: Math.max(nowMs, ...timesMs),
  };
  return (
    <Card
      title={label}
      description={
        <>
          On shared axes, with times in <TimeZoneName />.
          {view.figure !== "size" && <Term name={view.figure} />}
        </>
      }
      actions={
        <>
          <FigurePicker />
          <TimeRangePicker />
          {first && <ExportMenu {...first} others={others} />}
        </>
      }
    >
      {timesMs.length > 0 ? (
        <OverlayChart {...{ label, unit, lines, span }} />
      ) : (
        <CardEmpty>
          None of these has that figure in this range. Choose a longer range, or another figure.
        </CardEmpty>
      )}
    </Card>
  );
}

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
      header: "Waste",
      term: "waste",
      numeric: true,
      from: "sm",
      cell: ({ latest }) => formatPercent(wastePercent(latest)),
    },
    {
      header: "Density",
      term: "density",
      numeric: true,
      from: "md",
      cell: ({ latest }) => formatPercent(latest?.leafDensityPercent ?? null),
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

export function CompareScreen(props: CompareScreenProps): ReactNode {
  const { view, compared, candidates } = props;
  const indexes = compared.map(({ index }) => index);
  const ids = indexes.map(({ id }) => id);
  const leftOutCount = view.ids.length - ids.length;
  const columns = columnsWith(({ id, name }) => {
    const isShown = ids.includes(id);
    const verb = isShown ? "Remove" : "Add";
    const href = compareHref("/compare", {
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
        subtitle={`Up to ${MOST_COMPARED}, from any servers. Add them below, or tick them in a server's table.`}
      />
      {leftOutCount > 0 && (
        <Notice
          tone="neutral"
          title={`${formatCounted(leftOutCount, "index", "indexes")} in this link cannot be shown`}
        >
          A chart holds {MOST_COMPARED}, and the indexes of a removed server are gone.
        </Notice>
      )}
      {indexes.length > 0 && (
        <>
          <Overlay {...props} />
          <Card title="On the chart">
            <Table label="On the chart" columns={columns} rows={indexes} rowKey={({ id }) => id} />
          </Card>
        </>
      )}
      {ids.length < MOST_COMPARED ? (
        <Card
          title="Add an index"
          description="Those that a rebuild would shrink most come first."
          actions={<CandidateSearch />}
        >
          {candidates.length > 0 ? (
            <Table label="Indexes to add" columns={columns} rows={candidates} rowKey={({ id }) => id} />
          ) : (
            <CardEmpty>
              {view.search
                ? `Nothing else matches “${view.search}”. Try part of a name.`
                : "There is no other index to suggest. Search for one, or add a server."}
            </CardEmpty>
          )}
        </Card>
      ) : (
        <p className="text-muted text-sm">The chart is full. Remove an index to add another.</p>
      )}
      <LiveRefresh intervalMs={REFRESH_MS} />
    </>
  );
}
