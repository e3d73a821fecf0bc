import type { ReactNode } from "react";
import { describeCell, formatComparison, formatRunTime } from "@/server/lab/format/labels.ts";
import type { LabCell } from "@/server/lab/model/run.ts";
import { Card } from "../ui/card.tsx";
import { type Column, Table } from "../ui/table.tsx";

const COLUMNS: Column<LabCell>[] = [
  { header: "Candidate", cell: describeCell, fill: true },
  { header: "Against", cell: ({ baseline }) => baseline, from: "md" },
  {
    header: "Medians",
    cell: (cell) => `${formatRunTime(cell.baselineMedianMs)} → ${formatRunTime(cell.candidateMedianMs)}`,
    numeric: true,
    from: "sm",
  },
  {
    header: "Speed-up (95% interval)",
    cell: (cell) => <span className="font-medium text-danger">{formatComparison(cell)}</span>,
    numeric: true,
  },
];

/** Lists every slower cell, since the cards show only the cells that their selectors pick. */
export function Regressions({ cells }: { cells: LabCell[] }): ReactNode {
  const slower = cells
    .filter(({ verdict }) => verdict === "slower")
    .sort((a, b) => (a.ratio ?? 0) - (b.ratio ?? 0));
  if (slower.length === 0) return null;
  return (
    <Card title="Where the candidate was slower" description="Every such cell of this run, the worst first.">
      <Table label="Regressions" columns={COLUMNS} rows={slower} rowKey={({ key }) => key} capped />
    </Card>
  );
}
