import type { ReactNode } from "react";
import { formatSource } from "@/server/catalog/format.ts";
import type { OperationKind } from "@/server/findings/model.ts";
import type { OperationPreview, Reading, Step } from "@/server/maintenance/model/operation.ts";
import { formatBytes, formatPercent } from "@/server/platform/format/quantities.ts";
import { formatPerThousand } from "../probes/probe-words.ts";
import { Card } from "../ui/card.tsx";
import { type Column, Table } from "../ui/table.tsx";

type Read = (reading: Reading) => number | null;

interface Figure {
  label: string;
  format: (value: number | null) => string;
  read: Read;
  /** What the reading before a rebuild said that it would become. */
  predict?: Read;
  /** What a full bar stands for. Without it, the larger of the two. */
  scale?: number;
}

const SIZE: Figure = {
  label: "Size",
  format: formatBytes,
  read: (reading) => reading.sizeBytes,
  predict: (reading) => reading.rebuiltBytes,
};
const DENSITY: Figure = {
  label: "Leaf density",
  format: formatPercent,
  scale: 100,
  read: (reading) => reading.leafDensityPercent,
};
const FRAGMENTATION: Figure = {
  label: "Fragmentation",
  format: formatPercent,
  scale: 100,
  read: (reading) => reading.leafFragmentationPercent,
};
const DEAD: Figure = {
  label: "Dead entries",
  format: formatPercent,
  scale: 100,
  read: (reading) => reading.deadEntryPercent,
};
const PENDING: Figure = {
  label: "Pending list",
  format: formatBytes,
  read: (reading) => reading.pendingBytes,
};
const UNSUMMARIZED: Figure = {
  label: "Unsummarized part of the table",
  format: formatBytes,
  read: (reading) => reading.unsummarizedBytes ?? null,
};
const LEAVES: Figure = {
  label: "Range scan: leaf pages per 1,000 entries",
  format: formatPerThousand,
  read: ({ probe }) => probe?.leavesPerThousand ?? null,
  predict: ({ probe }) => probe?.rebuiltLeavesPerThousand ?? null,
};
const JUMPS: Figure = {
  label: "Range scan: jumps per 1,000 entries",
  format: formatPerThousand,
  read: ({ probe }) => probe?.jumpsPerThousand ?? null,
  predict: ({ probe }) => probe?.rebuiltJumpsPerThousand ?? null,
};

/** The first of each is what the operation is for, and is shown even if it is unknown. */
const FIGURES: Record<OperationKind, Figure[]> = {
  rebuild: [SIZE, DENSITY, FRAGMENTATION, LEAVES, JUMPS],
  vacuum: [DEAD, DENSITY, SIZE, LEAVES],
  "clean-pending-list": [PENDING, SIZE],
  "trial-build": [SIZE],
  build: [SIZE],
  summarize: [UNSUMMARIZED, SIZE],
};

interface BarsProps {
  before: number | null;
  after: number | null;
  scale: number | undefined;
}

function Bars({ before, after, scale }: BarsProps): ReactNode {
  if (before === null || after === null) return null;
  const width = (value: number): string => `${(100 * value) / (scale ?? (Math.max(before, after) || 1))}%`;
  return (
    <div className="flex w-64 flex-col gap-0.5 xl:w-96" aria-hidden>
      <div className="fill-hatched h-2 min-w-px rounded-xs text-baseline" style={{ width: width(before) }} />
      <div className="h-2 min-w-px rounded-xs bg-accent" style={{ width: width(after) }} />
    </div>
  );
}

function columnsFor(kind: OperationKind, before: Reading, after: Reading): Column<Figure>[] {
  const predicted: Column<Figure> = {
    header: "Predicted",
    numeric: true,
    from: "sm",
    cell: ({ format, predict }) => predict && format(predict(before)),
  };
  return [
    { header: "Figure", fill: true, cell: ({ label }) => label },
    {
      header: "Before (hatched) and after",
      from: "lg",
      cell: ({ read, scale }) => <Bars scale={scale} before={read(before)} after={read(after)} />,
    },
    { header: "Before", numeric: true, cell: ({ format, read }) => format(read(before)) },
    ...(kind === "rebuild" ? [predicted] : []),
    {
      header: "After",
      numeric: true,
      cell: ({ format, read }) => <span className="font-medium">{format(read(after))}</span>,
    },
  ];
}

/** The chosen step if it took effect, and otherwise the largest that did. */
function stepToCompare(steps: Step[], chosen: number | null): Step | undefined {
  const step = chosen === null ? undefined : steps[chosen - 1];
  if (step?.after) return step;
  return steps
    .filter(({ after }) => after !== null)
    .sort((a, b) => (b.before.sizeBytes ?? 0) - (a.before.sizeBytes ?? 0))[0];
}

interface BeforeAfterProps {
  preview: OperationPreview;
  chosenStep: number | null;
}

export function BeforeAfter({ preview: { kind, steps }, chosenStep }: BeforeAfterProps): ReactNode {
  const step = stepToCompare(steps, chosenStep);
  if (!step?.after || kind === "build") return null;
  const { before, after, quotedName } = step;
  const figures = FIGURES[kind].filter(
    ({ read }, position) => position === 0 || read(before) !== null || read(after) !== null,
  );
  const sources =
    before.source === after.source
      ? formatSource(after.source)
      : `${formatSource(before.source)} before, ${formatSource(after.source)} after`;
  const probing =
    before.probe || after.probe
      ? "The range scan figures come from a range probe. A jump is a step to a leaf page that is not the next block of the file."
      : kind === "rebuild" &&
        "Range scans were not probed. A probe needs a B-tree and the leafwatch extension, and covers only the eight largest partitions.";
  return (
    <Card
      id="comparison"
      title="Before and after"
      description={
        steps.length > 1 && (
          <span className="wrap-anywhere">Showing {quotedName}. Choose another under “Partitions”.</span>
        )
      }
      footer={
        <>
          Source: {sources}. {probing}
        </>
      }
    >
      <Table
        label="Before and after"
        columns={columnsFor(kind, before, after)}
        rows={figures}
        rowKey={({ label }) => label}
      />
    </Card>
  );
}
