import type { ReactNode } from "react";
import { CACHE_STATE_LABELS, describeData, formatComparison } from "@/server/lab/format/labels.ts";
import type { LabCell, SampleError } from "@/server/lab/model/run.ts";
import { Card } from "../ui/card.tsx";
import { type Column, Table } from "../ui/table.tsx";

type Sampled = LabCell & { sampleError: SampleError };

const COLUMNS: Column<Sampled>[] = [
  { header: "Data", cell: describeData, fill: true },
  { header: "Cache", cell: ({ cache }) => CACHE_STATE_LABELS[cache] },
  { header: "io_method", cell: ({ ioMethod }) => ioMethod, from: "md" },
  { header: "Speed-up", cell: formatComparison, numeric: true, from: "md" },
  { header: "Density error", cell: ({ sampleError }) => sampleError.densityPoints.toFixed(2), numeric: true },
  {
    header: "Stated margin",
    cell: ({ sampleError }) => `± ${sampleError.densityMarginPoints.toFixed(2)}`,
    numeric: true,
  },
  {
    header: "Rebuilt size error",
    cell: ({ sampleError }) => sampleError.rebuiltPoints.toFixed(2),
    numeric: true,
  },
];

export function SampleErrors({ cells }: { cells: LabCell[] }): ReactNode {
  const sampled = cells.filter((cell): cell is Sampled => cell.sampleError !== null);
  if (sampled.length === 0) return null;
  return (
    <Card
      title="The sample's error"
      description="The worst of each cell's samples against the exact scan, in percentage points. An index no larger than the sample is read whole, and has none."
    >
      <Table label="Sample errors" columns={COLUMNS} rows={sampled} rowKey={({ key }) => key} capped />
    </Card>
  );
}
