import { Footprints } from "lucide-react";
import type { ReactNode } from "react";
import { RunCard } from "@/components/runs/run-card.tsx";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { Probes, RangeProbe } from "@/server/probes/model.ts";
import type { Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Notice } from "../ui/notice.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { describeCost, describeCoverage, formatPerThousand } from "./probe-words.ts";

function Comparison({ label, now, rebuilt }: { label: string; now: number; rebuilt: number }): ReactNode {
  return (
    <div className="min-w-0">
      <dt className="text-muted text-sm">{label}</dt>
      <dd className="tabular-nums">
        <span className="font-semibold text-2xl tracking-tight">{formatPerThousand(now)}</span>{" "}
        <span className="text-muted text-sm">now, {formatPerThousand(rebuilt)} after a rebuild</span>
      </dd>
    </div>
  );
}

function Figures({ probe }: { probe: RangeProbe }): ReactNode {
  const { leavesPerThousand, jumpsPerThousand, tableVisitsPerThousand, liveEntries } = probe;
  if (leavesPerThousand === null) return null;
  const per = `per 1,000 ${liveEntries === null ? "entries" : "live entries"}`;
  return (
    <>
      <dl className="flex flex-wrap gap-x-12 gap-y-3">
        <Comparison
          label={`Leaf pages ${per}`}
          now={leavesPerThousand}
          rebuilt={probe.rebuiltLeavesPerThousand ?? 0}
        />
        <Comparison
          label={`Jumps ${per}`}
          now={jumpsPerThousand ?? 0}
          rebuilt={probe.rebuiltJumpsPerThousand ?? 0}
        />
      </dl>
      <p className="text-muted text-sm">
        A jump is a step to a leaf page that is not the next block of the file. It costs time only when that
        page is not cached.{" "}
        {tableVisitsPerThousand === null
          ? "The table was not visited, so entries of dead tuples count as live."
          : `Fetching the rows adds ${formatPerThousand(tableVisitsPerThousand)} visits to table pages. Rebuilding the index does not reduce those.`}
      </p>
    </>
  );
}

function Newest({ probes: { probes, isRebuiltSince, unavailableReason } }: { probes: Probes }): ReactNode {
  const probe = probes.at(-1);
  if (!probe) {
    if (unavailableReason) return null;
    return (
      <p className="text-muted text-sm">
        Not probed yet.{" "}
        <Needs role="operator" otherwise="A probe">
          “Probe it now”
        </Needs>{" "}
        reads a few short key ranges, within the server's budget. It writes nothing and returns no key values.
      </p>
    );
  }
  return (
    <>
      {isRebuiltSince && <Notice tone="neutral" title="The index has been rebuilt since this probe" />}
      <p className="font-medium text-[15px]">{describeCost(probe)}</p>
      <Figures probe={probe} />
      <p className="text-muted text-xs">
        Measured <Age at={probe.measuredAt} />. Source: range probe of {describeCoverage(probe)}.
      </p>
    </>
  );
}

const figure = (header: string, read: (probe: RangeProbe) => number | null): Column<RangeProbe> => ({
  header,
  numeric: true,
  cell: (probe) => formatPerThousand(read(probe)),
});

const EARLIER_COLUMNS: Column<RangeProbe>[] = [
  { header: "Earlier probes", fill: true, cell: ({ measuredAt }) => <Age at={measuredAt} /> },
  figure("Leaf pages", (probe) => probe.leavesPerThousand),
  { ...figure("Leaf pages after rebuild", (probe) => probe.rebuiltLeavesPerThousand), from: "sm" },
  figure("Jumps", (probe) => probe.jumpsPerThousand),
  { ...figure("Jumps after rebuild", (probe) => probe.rebuiltJumpsPerThousand), from: "sm" },
];

const WORDS = {
  title: "What decay costs a query",
  description: "The leaf pages that a range scan reads, now and as predicted after a rebuild.",
  start: "Probe it now",
  cancelled: "The probe was cancelled",
  failed: "The index could not be probed",
};

interface ProbeCardProps {
  index: WatchedIndex;
  probes: Probes;
  knownRun: Run | undefined;
}

export function ProbeCard({ index, probes, knownRun }: ProbeCardProps): ReactNode {
  const path = `/indexes/${index.id}/probes`;
  const hasPages = index.partitionCount === null && !index.droppedAt;
  if (!accessMethodOf(index).hasKeyOrder || (!hasPages && probes.probes.length === 0)) return null;

  const earlier = probes.probes.slice(0, -1).reverse();
  return (
    <RunCard
      {...{ path, knownRun }}
      words={WORDS}
      icon={<Footprints />}
      unavailableReason={probes.unavailableReason}
      exportMenu={probes.probes.length > 0 && <ExportMenu label="Every probe" path={path} />}
      summary={<Newest probes={probes} />}
    >
      {earlier.length > 0 && (
        <Table
          label="Earlier probes"
          columns={EARLIER_COLUMNS}
          rows={earlier}
          rowKey={(row) => row.measuredAt}
        />
      )}
    </RunCard>
  );
}
